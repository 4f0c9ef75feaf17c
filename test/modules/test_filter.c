/* SPDX-License-Identifier: BSD-3-Clause */

/* The filter in an engine, against libpcap's verdicts on the same files. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <pcap/pcap.h>

#include "support/samples.h"

/* libpcap 1.10.5 renamed it. */
#ifndef DLT_MATCHING_MAX
#define DLT_MATCHING_MAX DLT_HIGH_MATCHING_MAX
#endif

#define MAX_FILES 1024

static const char *const expressions[] = {
	"",
	"tcp",
	"udp or sctp",
	"ip6",
	"arp or rarp",
	"icmp or icmp6",
	"not ip and not ip6",
	"port 80",
	"tcp dst port 443 or udp src port 53",
	"portrange 1000-2000",
	"net 192.168.0.0/16 and not src net 10.0.0.0/8",
	"host 10.0.0.1 or host ::1",
	"dst net 2001::/16",
	"ip proto 47 or esp or ah or igmp",
	"ip multicast or ip6 multicast or ip broadcast",
	"ether broadcast or ether multicast",
	"ether src 00:00:5e:00:53:01",
	"llc or stp",
	"vlan",
	"vlan 100 and tcp port 80",
	"vlan and vlan and (ip or ip6)",
	"mpls and ip",
	"mpls 16 and mpls and ip6",
	"pppoes and ip",
	"vlan and vlan and pppoes and tcp",
	"geneve and icmp",
	"outbound",
	"less 64",
	"greater 1000",
	"len % 3 = 1",
	"tcp[tcpflags] & (tcp-syn|tcp-ack) = tcp-syn",
	"icmp[icmptype] != icmp-echoreply",
	"icmp6[icmp6type] >= 133",
	"ip[6:2] & 0x3fff != 0",
	"ip[0] & 0xf > 5",
	"tcp[((tcp[12] & 0xf0) >> 2):4] = 0x47455420",
	"tcp and (ip[2:2] - ((ip[0] & 0xf) << 2) - ((tcp[12] & 0xf0) >> 2)) != 0",
	"tcp[0:2] > tcp[2:2] or udp[0:2] <= udp[2:2]",
	"(ip[12:4] ^ ip[16:4]) * 7 & 0x100 = 0 or -ip[8] | 3 = 0xffffffc3",
	/* Divisors that are zero in some packets, and shifts by 32 or more. */
	"ip[2:2] / ip[6] > 0 or ip6",
	"not ip[3] % ip[7] = 1",
	"1 << ip[9] > 64 or 0xffffffff >> ip[8] = 0",
	/* Past the bytes that are fetched at first, past an mbuf, and past every end. */
	"link[127:2] & 1 = 0",
	"link[2046:4] != 1",
	"not link[60000] = 1",
	"link[len - 1] & 1 = 0",
	"link[len - 2:2] > link[len / 2:2]",
	"link[len - 4:4] != 0 or link[len] = 0",
	"link[0xfffffffe:4] = 0 or ip",
	"link[0xffffffff - link[0]:4] = 0 or udp",
	/* Programs that jump backwards. */
	"ip protochain 17",
	"ip6 protochain 6",
	"not protochain 58",
};

#define N_EXPRESSIONS (sizeof(expressions) / sizeof(expressions[0]))

/* Append libpcap's verdicts on a file. False if the expression makes no sense on its link. */
static bool judge(const char *path, const char *expression, bool **verdict)
{
	char why[PCAP_ERRBUF_SIZE];
	pcap_t *file = pcap_open_offline(path, why);
	struct bpf_program bpf;
	struct pcap_pkthdr *header;
	const u_char *bytes;
	bool compiled;
	bool sensible;

	assert_non_null(file);
	compiled = pcap_compile(file, &bpf, expression, 1, 0) == 0;
	sensible = compiled || strstr(pcap_geterr(file), "rejects all packets");
	while (pcap_next_ex(file, &header, &bytes) == 1)
		*(*verdict)++ = compiled && pcap_offline_filter(&bpf, header, bytes);
	if (compiled)
		pcap_freecode(&bpf);
	pcap_close(file);
	return sensible;
}

static void check_outputs(const struct rig *rig, const struct packets *list, const bool *matches,
                          const char *expression)
{
	assert_int_equal(rig->n_outputs, list->count);
	for (uint32_t i = 0; i < list->count; i++) {
		const struct rig_output *output = &rig->outputs[i];
		const char *reason = output->result.reason;

		if (matches[i] != !reason)
			fail_msg("'%s': packet %u (link %u, %u bytes) got %s", expression, i,
			         packet_link(&list->at[i]), list->at[i].len,
			         reason ? reason : "through");
		assert_string_equal(output->result.stage, "filter");
		if (reason)
			assert_string_equal(reason, "filter.no_match");
		else
			assert_true(output->len == list->at[i].len &&
			            memcmp(output->bytes, list->at[i].bytes, output->len) == 0);
	}
}

/* One engine takes these files through every expression. Returns how many divided the packets. */
static uint32_t check_files(char *const *paths, size_t n_paths)
{
	struct rig *rig = rig_create(NULL, NULL);
	struct packets list = {0};
	uint32_t dividing = 0;
	bool *matches;

	for (size_t i = 0; i < n_paths; i++)
		packets_add_capture(&list, paths[i]);
	matches = calloc(list.count, sizeof(*matches));
	rig_load(rig->engine, "filter", "");
	rig_run(rig, list.at, list.count);

	for (const char *const *at = expressions; at < expressions + N_EXPRESSIONS; at++) {
		bool *end = matches;
		bool sensible = true;

		for (size_t i = 0; i < n_paths; i++)
			sensible &= judge(paths[i], *at, &end);
		assert_int_equal(end - matches, list.count);
		if (wpl_engine_load(rig->engine, "filter", at, 1) != (sensible ? 0 : -EINVAL))
			fail_msg("'%s' on %s: %s", *at, paths[0],
			         sensible ? wpl_engine_error(rig->engine) : "was accepted");
		if (!sensible)
			continue;
		rig_run(rig, list.at, list.count);
		check_outputs(rig, &list, matches, *at);
		dividing += memchr(matches, true, list.count) && memchr(matches, false, list.count);
	}
	rig_destroy(rig);
	packets_free(&list);
	free(matches);
	return dividing;
}

/* The same for a list of packets, which it frees. */
static uint32_t check_packets(struct packets *list)
{
	char *paths[MAX_FILES] = {0};
	size_t n_paths = 0;
	uint32_t dividing;

	for (uint32_t i = 0; i < list->count; i++) {
		if (!packets_link_is_new(list, i))
			continue;
		paths[n_paths] = strdup(rig_file(""));
		packets_save(list, packet_link(&list->at[i]), paths[n_paths++]);
	}
	dividing = check_files(paths, n_paths);
	while (n_paths)
		free(paths[--n_paths]);
	packets_free(list);
	return dividing;
}

/* The link type of a file that libpcap reads to its end, or -1. */
static int link_of_file(const char *path)
{
	char why[PCAP_ERRBUF_SIZE];
	pcap_t *file = pcap_open_offline(path, why);
	struct pcap_pkthdr *header;
	const u_char *bytes;
	int result;

	if (!file)
		return -1;
	while ((result = pcap_next_ex(file, &header, &bytes)) == 1)
		continue;
	result = result == PCAP_ERROR_BREAK ? pcap_datalink(file) : -1;
	pcap_close(file);
	return result;
}

static void test_every_expression_on_every_outside_capture(void **state)
{
	glob_t found = outside_captures();
	int links[MAX_FILES];

	(void)state;
	assert_in_range(found.gl_pathc, 1, MAX_FILES);
	for (size_t i = 0; i < found.gl_pathc; i++)
		links[i] = link_of_file(found.gl_pathv[i]);
	for (int link = 0; link <= DLT_MATCHING_MAX; link++) {
		char *paths[MAX_FILES];
		size_t count = 0;

		for (size_t i = 0; i < found.gl_pathc; i++) {
			if (links[i] == link)
				paths[count++] = found.gl_pathv[i];
		}
		if (count)
			print_message("%s: %zu files, divided by %u of %zu expressions\n",
			              pcap_datalink_val_to_name(link), count,
			              check_files(paths, count), N_EXPRESSIONS);
	}
	globfree(&found);
}

static void test_ethernet_samples_cut_at_each_byte(void **state)
{
	struct packets whole = {0};
	struct packets list = {0};

	(void)state;
	for (size_t i = 0; i < n_samples; i++) {
		if (samples[i].link == WPL_LINK_ETHERNET)
			packets_add_hex(&whole, samples[i].link, samples[i].hex);
	}
	packets_add_cuts(&list, &whole, 400);
	packets_free(&whole);
	assert_true(check_packets(&list) >= 40);
}

static void test_all_links_in_one_engine(void **state)
{
	struct packets list = {0};

	(void)state;
	packets_add_samples(&list);
	assert_true(check_packets(&list) >= 30);
}

static void test_deep_offsets_in_jumbo_frames(void **state)
{
	static const uint32_t lengths[] = {127,  128,  129,   2047,  2048,   2049,  2050,
	                                   4097, 9018, 60000, 60001, 131073, 262144};
	static uint8_t bytes[WPL_MAX_FRAME_BYTES];
	uint64_t random = rig_seed();
	struct packets list = {0};

	(void)state;
	for (size_t i = 0; i < 8 * sizeof(lengths) / sizeof(lengths[0]); i++) {
		uint32_t len = lengths[i / 8];

		for (uint32_t at = 0; at < len; at++)
			bytes[at] = rig_random(&random) % 3;
		packets_add(&list, WPL_LINK_ETHERNET, bytes, len, len);
	}
	/* A chain of 1,001 extension headers, which `protochain` follows to its end. */
	packets_add_hex(&list, WPL_LINK_ETHERNET,
	                "(02)*12 86dd 60000000 1f5c 3c 40 (20)*32 (3c00 0104 00000000)*1000 "
	                "0600 0104 00000000 (50)*20");
	assert_true(check_packets(&list) >= 6);
}

static void test_a_chain_without_end_is_given_up(void **state)
{
	static const char *const policies[] = {"drop", "forward"};
	struct packets list = {0};

	(void)state;
	/* libpcap's program goes round for ever: each authentication header leads to itself. */
	packets_add_hex(&list, WPL_LINK_ETHERNET,
	                "(02)*12 0800 4500 0400 0001 0000 4033 0000 (0a)*8 (33)*1004");
	for (size_t i = 0; i < 2; i++) {
		struct rig *rig = rig_create(NULL, (const char *[]){"on_fault", policies[i], NULL});

		rig_load(rig->engine, "filter", "ip protochain 6");
		rig_run(rig, list.at, 1);
		assert_int_equal(rig_counter(rig->engine, "filter.gave_up"), i == 0);
		assert_int_equal(rig_counter(rig->engine, "fault.forwarded"), i == 1);
		rig_destroy(rig);
	}
	packets_free(&list);
}

static void test_a_bad_expression_is_named_and_leaves_the_old_one(void **state)
{
	static const char *const bad[][2] = {
		{"tcp port", "syntax error"},          {"port 70000", "70000"},
		{"ip[0] / 0 = 1", "division by zero"}, {"tcp and udp", "rejects all packets"},
		{"inbound", "link type 1 (EN10MB)"},
	};
	struct rig *rig = rig_create(NULL, NULL);
	struct packets list = {0};

	(void)state;
	packets_add_samples(&list);
	rig_load(rig->engine, "filter", "tcp");
	rig_run(rig, list.at, 1);
	for (size_t i = 0; i < sizeof(bad) / sizeof(bad[0]); i++) {
		assert_int_equal(wpl_engine_load(rig->engine, "filter", bad[i], 1), -EINVAL);
		assert_non_null(strstr(wpl_engine_error(rig->engine), bad[i][0]));
		assert_non_null(strstr(wpl_engine_error(rig->engine), bad[i][1]));
		rig_run(rig, list.at, 2);
		check_outputs(rig, &(struct packets){list.at, 2}, (bool[]){true, false}, "tcp");
	}
	rig_destroy(rig);
	packets_free(&list);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_every_expression_on_every_outside_capture),
		cmocka_unit_test(test_ethernet_samples_cut_at_each_byte),
		cmocka_unit_test(test_all_links_in_one_engine),
		cmocka_unit_test(test_deep_offsets_in_jumbo_frames),
		cmocka_unit_test(test_a_chain_without_end_is_given_up),
		cmocka_unit_test(test_a_bad_expression_is_named_and_leaves_the_old_one),
	};

	return cmocka_run_group_tests_name(rig_init(), tests, NULL, NULL);
}
