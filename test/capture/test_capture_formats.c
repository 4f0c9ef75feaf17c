/* SPDX-License-Identifier: BSD-3-Clause */

/* The reader on each form of pcap and pcapng, sound and damaged, with libpcap as the reference. */
#include <stdlib.h>
#include <string.h>

#include "files.h"

enum form {
	BIG_ENDIAN_FORM = 1,
	NANO = 2,
	PCAPNG = 4,
	N_FORMS = 8,
};

/* `ends` gets the offsets at which the file could end: [0] before any packet, and after each. */
static struct blob encode(const struct packets *list, uint32_t form, size_t *ends)
{
	struct blob blob = {.big_endian = form & BIG_ENDIAN_FORM};
	bool nano = form & NANO;

	if (form & PCAPNG) {
		put_section(&blob);
		put_interface(&blob, packet_link(list->at), nano ? 9 : 6, 0);
	} else {
		put_pcap_header(&blob, nano, WPL_MAX_FRAME_BYTES, packet_link(list->at));
	}
	for (uint32_t i = 0; i < list->count; i++) {
		if (ends)
			ends[i] = blob.len;
		if (form & PCAPNG)
			put_packet_block(&blob, 0, list->at[i].time_ns / (nano ? 1 : 1000),
			                 &list->at[i]);
		else
			put_pcap_record(&blob, nano, &list->at[i]);
	}
	if (ends)
		ends[list->count] = blob.len;
	return blob;
}

static const struct packets *read_as_libpcap(const char *path)
{
	const struct reading *got = read_all(path, NULL);

	assert_int_equal(got->status, CAPTURE_END);
	assert_true(libpcap_agrees(path, &got->packets));
	return &got->packets;
}

static void test_every_form_gives_the_same_packets(void **state)
{
	(void)state;
	for (uint32_t form = 0; form < N_FORMS; form++) {
		struct packets list = numbered_packets(60, WPL_MAX_FRAME_BYTES);
		struct blob packed = {0};
		struct blob blob;

		for (uint32_t i = 0; i < list.count && (form & NANO); i++)
			list.at[i].time_ns += 17 * i;
		blob = encode(&list, form, NULL);
		/* Two members, as `cat a.gz b.gz` makes, and the padding of a tape archive. */
		put_gzip(&packed, blob.bytes, blob.len / 3);
		put_gzip(&packed, blob.bytes + blob.len / 3, blob.len - blob.len / 3);
		put_bytes(&packed, NULL, 500);
		save_blob("plain", &blob);
		save_blob("packed", &packed);

		assert_packets(read_as_libpcap("plain"), &list, list.count);
		assert_packets(&read_all("packed", NULL)->packets, &list, list.count);
		assert_int_equal(read_all("packed", NULL)->status, CAPTURE_END);
		packets_free(&list);
	}
}

static void test_outside_captures_read_as_with_libpcap(void **state)
{
	glob_t found = outside_captures();
	size_t whole = 0;

	(void)state;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const struct reading *got = read_all(found.gl_pathv[i], NULL);

		assert_int_equal(got->status, CAPTURE_END);
		if (libpcap_agrees(found.gl_pathv[i], &got->packets))
			whole++;
		else
			print_message("libpcap refuses %s\n", found.gl_pathv[i]);
	}
	assert_true(whole > found.gl_pathc / 2);
	globfree(&found);
}

static void test_link_headers_in_the_other_byte_order(void **state)
{
	static const uint32_t links[] = {0, 12, 101, 108, 113, 117, 189, 220, 228, 239, 276};
	struct packets list = {0};

	(void)state;
	packets_add_hex(&list, 1, "000c 0000 0008 0001 01020304 0000 000c (0a0b0c0d)*20");
	for (size_t i = 0; i < sizeof(links) / sizeof(links[0]); i++) {
		for (uint32_t form = 0; form < N_FORMS; form++) {
			struct blob blob;

			list.at->link = links[i];
			blob = encode(&list, form, NULL);
			save_blob("in", &blob);
			assert_int_equal(read_as_libpcap("in")->count, 1);
		}
	}
	packets_free(&list);
}

static void test_old_pcap_files_read_as_with_libpcap(void **state)
{
	struct packets list = {0};
	struct blob blob = {0};

	(void)state;
	packets_add_hex(&list, 1, "(0102)*50");
	put_pcap_header(&blob, false, 64, 1);
	put_pcap_record(&blob, false, list.at);
	put_pcap_record(&blob, false, list.at);
	save_blob("longer than the snap length", &blob);
	assert_int_equal(read_as_libpcap("longer than the snap length")->at[1].len, 64);

	put_pcap_header(&blob, false, 0, 1);
	blob.bytes[6] = 2;
	put_number(&blob, 8, 1);
	put_number(&blob, 4, 1000);
	put_number(&blob, 4, 100);
	put_bytes(&blob, list.at->bytes, 100);
	save_blob("version 2.2", &blob);
	assert_int_equal(read_as_libpcap("version 2.2")->at->wire_len, 1000);

	put_pcap_header(&blob, false, 65535, 1);
	blob.bytes[0] = 0x34;
	blob.bytes[1] = 0xcd;
	put_pcap_record(&blob, false, list.at);
	put_bytes(&blob, NULL, 8);
	save_blob("patched", &blob);
	assert_int_equal(read_as_libpcap("patched")->at->bytes[99], 0);
	packets_free(&list);
}

static void test_pcapng_clocks_and_kinds_of_block(void **state)
{
	struct packets list = numbered_packets(1, 61);
	struct blob blob = {.big_endian = true};
	const struct packets *got;
	size_t start;

	(void)state;
	put_section(&blob);
	put_interface(&blob, 1, 3, 1000);
	put_interface(&blob, 1, 0x80 | 10, -5);
	put_interface(&blob, 1, 12, 0);
	put_packet_block(&blob, 0, 1500, list.at);
	start = begin_block(&blob, 0x40000bad); /* a custom block, larger than one read */
	put_bytes(&blob, NULL, 1 << 20);
	end_block(&blob, start);
	put_packet_block(&blob, 1, 10 * 1024 + 256, list.at);
	put_packet_block(&blob, 2, 7000000001999, list.at);
	start = begin_block(&blob, 3);
	put_number(&blob, 4, list.at->len);
	put_bytes(&blob, list.at->bytes, list.at->len);
	end_block(&blob, start);
	start = blob.len;
	put_packet_block(&blob, 1u << 16, 6 * 1024, list.at);
	blob.bytes[start + 3] = 2; /* the obsolete kind, whose interface has 16 bits */
	save_blob("in", &blob);

	got = read_as_libpcap("in");
	assert_int_equal(got->count, 5);
	assert_int_equal(got->at[0].time_ns, 1001500000000);
	assert_int_equal(got->at[1].time_ns, 5250000000);
	assert_int_equal(got->at[2].time_ns, 7000000001);
	assert_int_equal(got->at[4].time_ns, 1000000000);
	packets_free(&list);
}

static void test_pcapng_sections_may_differ_in_order_and_links(void **state)
{
	struct packets list = numbered_packets(4, 80);
	const struct reading *got;
	struct blob blob = {0};

	(void)state;
	list.at[1].link = 113;
	list.at[2].link = WPL_LINK_SWAPPED;
	put_section(&blob);
	put_interface(&blob, 113, 9, 0);
	put_interface(&blob, 1, 9, 0);
	put_packet_block(&blob, 1, list.at[0].time_ns, &list.at[0]);
	put_packet_block(&blob, 0, list.at[1].time_ns, &list.at[1]);
	blob.big_endian = true;
	put_section(&blob);
	put_interface(&blob, 0, 9, 0);
	put_packet_block(&blob, 0, list.at[2].time_ns, &list.at[2]);
	put_interface(&blob, 1, 9, 0);
	put_packet_block(&blob, 1, list.at[3].time_ns, &list.at[3]);
	put_packet_block(&blob, 2, 0, list.at);
	save_blob("in", &blob);

	got = read_all("in", NULL);
	assert_packets(&got->packets, &list, 4);
	assert_int_equal(got->links_declared, 3);
	assert_int_equal(got->status, CAPTURE_CORRUPT);
	assert_message(&got->error, "in", "after 4 whole packets: interface 2 is not described");
	packets_free(&list);
}

static void test_a_file_cut_at_any_byte_gives_its_whole_packets(void **state)
{
	const size_t section_bytes = 28;
	struct packets list = numbered_packets(4, 70);
	size_t ends[5];

	(void)state;
	for (uint32_t form = 0; form < N_FORMS; form++) {
		struct blob blob = encode(&list, form, ends);
		uint32_t whole = 0;

		for (size_t len = 4; len < blob.len; len++) {
			const struct reading *got;
			bool clean;

			whole += len == ends[whole + 1];
			clean = len == ends[whole] || ((form & PCAPNG) && len == section_bytes);
			save("in", blob.bytes, len);
			got = read_all("in", NULL);
			assert_packets(&got->packets, &list, whole);
			assert_int_equal(got->status, clean ? CAPTURE_END : CAPTURE_CUT_SHORT);
			if (!clean)
				assert_message(&got->error, "in", "cut short");
		}
		free(blob.bytes);
	}
	packets_free(&list);
}

static void test_gzip_data_that_is_cut_or_damaged_is_an_error(void **state)
{
	struct packets list = numbered_packets(8, 70);
	struct blob blob = encode(&list, 0, NULL);
	const struct reading *got;
	struct blob packed = {0};

	(void)state;
	put_gzip(&packed, blob.bytes, blob.len);
	for (size_t len = 2; len < packed.len; len++) {
		save("in", packed.bytes, len);
		got = read_all("in", NULL);
		assert_int_equal(got->status, CAPTURE_CUT_SHORT);
		assert_packets(&got->packets, &list,
		               len + 8 >= packed.len ? 8 : got->packets.count);
	}
	packed.bytes[packed.len - 8] ^= 1;
	save_blob("in", &packed);
	got = read_all("in", NULL);
	assert_int_equal(got->status, CAPTURE_CORRUPT);
	assert_message(&got->error, "in", "gzip data is damaged");
	free(blob.bytes);
	packets_free(&list);
}

static void test_a_frame_over_the_limit_is_an_error(void **state)
{
	struct packets list = numbered_packets(2, WPL_MAX_FRAME_BYTES + 1);

	(void)state;
	for (uint32_t form = 0; form < N_FORMS; form++) {
		struct blob blob = encode(&list, form, NULL);
		const struct reading *got;

		save_blob("in", &blob);
		got = read_all("in", NULL);
		assert_packets(&got->packets, &list, 1);
		assert_message(&got->error, "in", "packet 2 claims 262145 bytes");
	}
	packets_free(&list);
}

static void test_randomly_damaged_files_end_or_name_their_fault(void **state)
{
	struct packets list = numbered_packets(4, 30);
	uint64_t random = rig_seed();

	(void)state;
	for (uint32_t round = 0; round < 2000; round++) {
		struct blob blob = encode(&list, round % N_FORMS, NULL);
		const struct reading *got;

		for (uint32_t changes = 0; changes <= round % 3; changes++) {
			uint64_t bits = rig_random(&random);

			blob.bytes[(bits >> 8) % blob.len] = (uint8_t)bits;
		}
		save_blob("in", &blob);
		got = read_all("in", NULL);
		assert_int_not_equal(got->status, CAPTURE_FAILED);
		if (got->status != CAPTURE_END)
			assert_message(&got->error, "in", " ");
	}
	packets_free(&list);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCRATCH_TEST(test_every_form_gives_the_same_packets),
		SCRATCH_TEST(test_outside_captures_read_as_with_libpcap),
		SCRATCH_TEST(test_link_headers_in_the_other_byte_order),
		SCRATCH_TEST(test_old_pcap_files_read_as_with_libpcap),
		SCRATCH_TEST(test_pcapng_clocks_and_kinds_of_block),
		SCRATCH_TEST(test_pcapng_sections_may_differ_in_order_and_links),
		SCRATCH_TEST(test_a_file_cut_at_any_byte_gives_its_whole_packets),
		SCRATCH_TEST(test_gzip_data_that_is_cut_or_damaged_is_an_error),
		SCRATCH_TEST(test_a_frame_over_the_limit_is_an_error),
		SCRATCH_TEST(test_randomly_damaged_files_end_or_name_their_fault),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
