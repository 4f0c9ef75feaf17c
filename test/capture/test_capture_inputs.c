/* SPDX-License-Identifier: BSD-3-Clause */

/* Where the reader takes its bytes from: several files, folders and pipes. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "files.h"

static struct packets list;

static struct blob part(uint32_t from, uint32_t to)
{
	struct blob blob = {0};

	put_pcap_header(&blob, false, 65535, 1);
	for (uint32_t i = from; i < to; i++)
		put_pcap_record(&blob, false, &list.at[i]);
	return blob;
}

static void save_part(const char *path, uint32_t from, uint32_t to, size_t bytes_lost)
{
	struct blob blob = part(from, to);

	blob.len -= bytes_lost;
	save_blob(path, &blob);
}

static void test_a_folder_is_read_in_order_of_its_numbers(void **state)
{
	const struct reading *got;

	(void)state;
	assert_int_equal(mkdir("ring", 0700) | mkdir("ring/old", 0700), 0);
	save_part("ring/trace.pcap", 0, 2, 0);
	save_part("ring/trace.pcap9", 2, 3, 0);
	save_part("ring/trace.pcap10", 3, 3, 0);
	save_part("ring/without a suffix", 3, 5, 0);
	save_part("ring/.hidden.pcap", 0, 1, 0);
	save("ring/notes.txt", "not a capture", 13);
	save_part("last", 5, 6, 0);

	got = read_all("ring/", "last", NULL);
	assert_int_equal(got->status, CAPTURE_END);
	assert_packets(&got->packets, &list, 6);
	assert_int_equal(got->links_declared, 1);
	assert_int_equal(got->warnings, 2);

	save("ring/z.PCAP", "not a capture", 13);
	assert_message(&read_all("ring", NULL)->error, "ring/z.PCAP", "not a pcap or pcapng");
	assert_message(&read_all("ring/old", NULL)->error, "ring/old", "holds no pcap");
}

static void test_files_after_a_damaged_one_are_still_read(void **state)
{
	const struct reading *got;

	(void)state;
	save_part("a", 0, 3, 1);
	save_part("b", 2, 2, 10);
	save_part("c", 2, 6, 0);
	got = read_all("a", "b", "c", NULL);
	assert_packets(&got->packets, &list, 6);
	assert_int_equal(got->status, CAPTURE_CUT_SHORT);
	assert_message(&got->error, "b", "cut short in the middle of its header");
	assert_int_equal(got->warnings, 1);
}

static void test_a_bad_file_is_found_before_any_packet(void **state)
{
	static const struct {
		const char *content;
		enum capture_status status;
		const char *words;
	} cases[] = {
		{NULL, CAPTURE_MISSING, "No such file or directory; check the path"},
		{"", CAPTURE_EMPTY, "is empty"},
		{"x", CAPTURE_FOREIGN, "not a pcap or pcapng"},
		{"allow tcp from any to any\n", CAPTURE_FOREIGN, "editcap"},
		{"\x28\xb5\x2f\xfd", CAPTURE_FOREIGN, "zstdcat"},
		{"BZh9", CAPTURE_FOREIGN, "bzcat"},
	};

	(void)state;
	save_part("good", 0, 2, 0);
	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		const struct reading *got;

		if (cases[i].content)
			save("bad", cases[i].content, strlen(cases[i].content));
		got = read_all("good", "bad", NULL);
		assert_int_equal(got->status, cases[i].status);
		assert_int_equal(got->packets.count, 0);
		assert_message(&got->error, "bad", cases[i].words);
	}
}

/* A byte at a time, with pauses in the magic number, the header and a packet. */
static void trickle(const struct blob *blob)
{
	int fd = open("fifo", O_WRONLY);

	for (size_t at = 0; at < blob->len; at++) {
		usleep(at == 1 || at == 12 || at == 90 ? 120000 : 20);
		if (write(fd, blob->bytes + at, 1) != 1)
			_exit(1);
	}
	_exit(0);
}

static void test_a_slow_pipe_loses_nothing(void **state)
{
	struct blob blobs[3] = {part(0, 6)};

	(void)state;
	put_section(&blobs[1]);
	put_interface(&blobs[1], 1, 9, 0);
	for (uint32_t i = 0; i < 6; i++) {
		put_packet_block(&blobs[1], 0, list.at[i].time_ns, &list.at[i]);
		end_block(&blobs[1], begin_block(&blobs[1], 5));
	}
	put_gzip(&blobs[2], blobs[1].bytes, blobs[1].len);
	assert_int_equal(mkfifo("fifo", 0600), 0);
	for (size_t i = 0; i < 3; i++) {
		const struct reading *got;
		pid_t child = fork();
		int status;

		if (child == 0)
			trickle(&blobs[i]);
		got = read_all("fifo", NULL);
		assert_true(waitpid(child, &status, 0) == child && status == 0);
		assert_int_equal(got->status, CAPTURE_END);
		assert_packets(&got->packets, &list, 6);
		assert_true(got->idles > 0);
		free(blobs[i].bytes);
	}
}

/* As the shell's <(...) gives it. */
static void test_a_pipe_whose_writer_has_gone_ends(void **state)
{
	struct blob blob = part(0, 6);
	char path[32];
	int ends[2];

	(void)state;
	assert_int_equal(pipe(ends), 0);
	assert_int_equal(write(ends[1], blob.bytes, blob.len), blob.len);
	close(ends[1]);
	snprintf(path, sizeof(path), "/dev/fd/%d", ends[0]);
	assert_packets(&read_all(path, NULL)->packets, &list, 6);
	close(ends[0]);
	free(blob.bytes);
}

static void test_progress_and_identity_of_the_inputs(void **state)
{
	struct capture_reader_opts opts = {.paths = (const char *[]){"a", "b"}, .n_paths = 2};
	struct capture_progress progress;
	struct capture_reader *reader;
	struct capture_packet packet;
	struct capture_error error;

	(void)state;
	save_part("a", 0, 0, 0);
	save_part("b", 1, 2, 0);
	save_part("c", 0, 0, 0);
	assert_int_equal(symlink("b", "alias"), 0);
	assert_int_equal(capture_reader_open(&opts, &reader, &error), CAPTURE_OK);
	assert_true(capture_reader_reads(reader, "alias"));
	assert_false(capture_reader_reads(reader, "c"));
	while (capture_reader_next(reader, &packet, &error) != CAPTURE_END)
		continue;
	progress = capture_reader_progress(reader);
	assert_int_equal(progress.bytes_total, 24 + 24 + 16 + list.at[1].len);
	assert_int_equal(progress.bytes_read, progress.bytes_total);
	assert_string_equal(progress.path, "b");
	capture_reader_close(reader);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCRATCH_TEST(test_a_folder_is_read_in_order_of_its_numbers),
		SCRATCH_TEST(test_files_after_a_damaged_one_are_still_read),
		SCRATCH_TEST(test_a_bad_file_is_found_before_any_packet),
		SCRATCH_TEST(test_a_slow_pipe_loses_nothing),
		SCRATCH_TEST(test_a_pipe_whose_writer_has_gone_ends),
		SCRATCH_TEST(test_progress_and_identity_of_the_inputs),
	};

	list = numbered_packets(6, 100);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
