/* SPDX-License-Identifier: BSD-3-Clause */

/* The writer, whose files libpcap reads back. */
#include <pcap/pcap.h>

#include "capture/writer.h"
#include "files.h"

static struct capture_error error;

/* Returns the first error, or else the result of the close. */
static enum capture_status write_all(const char *path, struct capture_link declared,
                                     const struct packets *list)
{
	struct capture_writer *writer;
	enum capture_status status = capture_writer_open(path, &writer, &error);
	enum capture_status closed;

	if (status == CAPTURE_OK)
		capture_writer_declare(writer, declared);
	for (uint32_t i = 0; i < list->count && status == CAPTURE_OK; i++) {
		const struct rig_packet *at = &list->at[i];
		struct capture_packet packet = {at->bytes, at->time_ns, at->len, at->wire_len,
		                                packet_link(at)};

		status = capture_writer_put(writer, &packet, &error);
	}
	closed = capture_writer_close(writer, &error);
	return status == CAPTURE_OK ? closed : status;
}

static void test_packets_keep_their_bytes_times_lengths_and_link(void **state)
{
	static const uint32_t links[] = {1, 0, WPL_LINK_SWAPPED, 101, 113, 276};
	struct packets list = numbered_packets(100, WPL_MAX_FRAME_BYTES);

	(void)state;
	for (size_t link = 0; link < sizeof(links) / sizeof(links[0]); link++) {
		for (uint32_t i = 0; i < list.count; i++) {
			list.at[i].link = links[link];
			list.at[i].time_ns += 7 * i;
		}
		assert_int_equal(write_all("out", (struct capture_link){.link = 9}, &list),
		                 CAPTURE_OK);
		assert_true(libpcap_agrees("out", &list));
	}
	packets_free(&list);
}

static void test_without_packets_the_header_has_the_declared_link(void **state)
{
	const struct capture_link declared = {DLT_LINUX_SLL, LT_FCS_DATALINK_EXT(2u)};
	char why[PCAP_ERRBUF_SIZE];
	pcap_t *file;

	(void)state;
	assert_int_equal(write_all("out", declared, &(struct packets){0}), CAPTURE_OK);
	assert_non_null(file = pcap_open_offline("out", why));
	assert_int_equal(pcap_datalink(file), declared.link);
	assert_int_equal(pcap_datalink_ext(file), declared.fcs_bits);
	pcap_close(file);
}

static void test_loopback_headers_take_the_files_byte_order(void **state)
{
	struct packets wanted = {0};
	struct packets list = {0};

	(void)state;
	packets_add_hex(&list, 0, "02000000 45");
	packets_add_hex(&list, WPL_LINK_SWAPPED, "00000002 46");
	packets_add_hex(&wanted, 0, "02000000 45");
	packets_add_hex(&wanted, 0, "02000000 46");
	assert_int_equal(write_all("out", (struct capture_link){0}, &list), CAPTURE_OK);
	assert_true(libpcap_agrees("out", &wanted));
	packets_free(&wanted);
	packets_free(&list);
}

static void test_a_second_link_type_is_refused_and_the_file_stays_sound(void **state)
{
	struct packets list = numbered_packets(3, 60);

	(void)state;
	list.at[2].link = 101;
	assert_int_equal(write_all("out", (struct capture_link){0}, &list), CAPTURE_MIXED_LINKS);
	assert_message(&error, "out", "101 (RAW) follows those of 1 (EN10MB)");
	assert_packets(&read_all("out", NULL)->packets, &list, 2);
	packets_free(&list);
}

static void test_an_output_that_cannot_be_written_is_an_error(void **state)
{
	const struct capture_link ethernet = {.link = 1};
	struct packets list = numbered_packets(3, WPL_MAX_FRAME_BYTES);

	(void)state;
	assert_int_equal(write_all("no/such", ethernet, &list), CAPTURE_MISSING);
	assert_message(&error, "no/such", "check the path");
	assert_int_equal(write_all(".", ethernet, &list), CAPTURE_MISSING);
	assert_message(&error, ".", "name a file");
	assert_int_equal(write_all("/dev/full", ethernet, &list), CAPTURE_FAILED);
	assert_int_equal(write_all("/dev/full", ethernet, &(struct packets){0}), CAPTURE_FAILED);
	assert_message(&error, "/dev/full", "No space left on device; make room");
	packets_free(&list);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCRATCH_TEST(test_packets_keep_their_bytes_times_lengths_and_link),
		SCRATCH_TEST(test_without_packets_the_header_has_the_declared_link),
		SCRATCH_TEST(test_loopback_headers_take_the_files_byte_order),
		SCRATCH_TEST(test_a_second_link_type_is_refused_and_the_file_stays_sound),
		SCRATCH_TEST(test_an_output_that_cannot_be_written_is_an_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
