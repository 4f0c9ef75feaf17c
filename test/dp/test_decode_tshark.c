/* SPDX-License-Identifier: BSD-3-Clause */

/* The decoder against tshark: both describe each packet's outermost headers in the same words. */
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>

#include "dp/decode.h"
#include "support/samples.h"

#define TSHARK                                                                                     \
	"tshark -n -o ip.defragment:FALSE -o ipv6.defragment:FALSE "                               \
	"-o tcp.desegment_tcp_streams:FALSE -T fields -E occurrence=f -e frame.protocols "         \
	"-e ip.src -e ip.dst -e ipv6.src -e ipv6.dst -e tcp.srcport -e tcp.dstport -e tcp.len "    \
	"-e tcp.flags -e udp.srcport -e udp.dstport -e sctp.srcport -e sctp.dstport "              \
	"-e icmp.type -e icmp.code -e icmpv6.type -e icmpv6.code"

enum column {
	PROTOCOLS = 0,
	IPV4 = 1,
	IPV6 = 3,
	TCP_LEN = 7,
	TCP_FLAGS = 8,
	N_COLUMNS = 17,
};

static const struct transport {
	const char *name;
	uint8_t proto;
	uint8_t column; /* of the source port or type; the other number follows */
} transports[] = {
	{"tcp", 6, 5}, {"udp", 17, 9}, {"sctp", 132, 11}, {"icmp", 1, 13}, {"icmpv6", 58, 15},
};

#define N_TRANSPORTS (sizeof(transports) / sizeof(transports[0]))

static bool is_layer(const char *layer, const char *name)
{
	return layer && strcmp(layer, name) == 0;
}

static bool is_extension(const char *layer)
{
	return layer && (strncmp(layer, "ipv6.", 5) == 0 || is_layer(layer, "ah"));
}

static void describe_theirs(char *line, bool partial, FILE *out)
{
	char *columns[N_COLUMNS];
	const char *layer;
	uint32_t tags = 0;
	bool v6;

	for (size_t i = 0; i < N_COLUMNS; i++)
		assert_non_null(columns[i] = strsep(&line, "\t\n"));
	while ((layer = strsep(&columns[PROTOCOLS], ":")) && !is_layer(layer, "ip") &&
	       !is_layer(layer, "ipv6"))
		tags += is_layer(layer, "vlan") || is_layer(layer, "ieee8021ad");
	fprintf(out, "%u tags", tags);
	if (!layer)
		return;
	v6 = is_layer(layer, "ipv6");
	fprintf(out, ", %s > %s", columns[v6 ? IPV6 : IPV4], columns[(v6 ? IPV6 : IPV4) + 1]);
	do
		layer = strsep(&columns[PROTOCOLS], ":");
	while (v6 && is_extension(layer));
	for (const struct transport *t = transports; t < transports + N_TRANSPORTS; t++) {
		if (is_layer(layer, t->name))
			fprintf(out, ", %s %s %s", t->name, columns[t->column],
			        columns[t->column + 1]);
	}
	if (is_layer(layer, "tcp"))
		fprintf(out, ", flags %lx, %s bytes", strtoul(columns[TCP_FLAGS], NULL, 16) & 0xff,
		        partial ? "some" : columns[TCP_LEN]);
}

static void print_address(const uint32_t *words, uint8_t version, FILE *out)
{
	uint32_t wire[] = {htonl(words[0]), htonl(words[1]), htonl(words[2]), htonl(words[3])};
	char text[INET6_ADDRSTRLEN];

	fputs(inet_ntop(version == 4 ? AF_INET : AF_INET6, wire, text, sizeof(text)), out);
}

static void describe_ours(const struct wpl_headers *hdr, bool partial, FILE *out)
{
	fprintf(out, "%u tags", hdr->n_vlans);
	if (!hdr->ip_version)
		return;
	fputs(", ", out);
	print_address(hdr->src, hdr->ip_version, out);
	fputs(" > ", out);
	print_address(hdr->dst, hdr->ip_version, out);
	if (!(hdr->flags & (WPL_HDR_L4 | WPL_HDR_PORTS)))
		return;
	for (const struct transport *t = transports; t < transports + N_TRANSPORTS; t++) {
		if (hdr->proto == t->proto)
			fprintf(out, ", %s %u %u", t->name, hdr->sport, hdr->dport);
	}
	if (hdr->proto == WPL_IP_TCP && partial)
		fprintf(out, ", flags %x, some bytes", hdr->tcp_flags);
	else if (hdr->proto == WPL_IP_TCP)
		fprintf(out, ", flags %x, %u bytes", hdr->tcp_flags, hdr->end - hdr->payload);
}

static bool agree(const struct rig_packet *packet, char *line)
{
	struct wpl_pkt pkt = {.data = (uint8_t *)packet->bytes,
	                      .len = packet->len,
	                      .wire_len = packet->wire_len,
	                      .link = packet_link(packet)};
	char texts[2][256];
	FILE *ours = fmemopen(texts[0], sizeof(texts[0]), "w");
	FILE *theirs = fmemopen(texts[1], sizeof(texts[1]), "w");
	bool partial;

	wpl_decode(&pkt);
	/* Where PPPoE and IP disagree on the length, tshark believes the first and we the second.
	 */
	partial = packet->len < packet->wire_len || (pkt.hdr.flags & WPL_HDR_FRAGMENT) ||
	          strstr(line, ":pppoes:");
	describe_ours(&pkt.hdr, partial, ours);
	describe_theirs(line, partial, theirs);
	fclose(ours);
	fclose(theirs);
	if (strcmp(texts[0], texts[1]) == 0)
		return true;
	print_error("link %u, %u bytes:\n  ours:   %s\n  tshark: %s\n", pkt.link, pkt.len, texts[0],
	            texts[1]);
	return false;
}

static FILE *start_tshark(const struct packets *list, uint32_t link)
{
	const char *path = rig_file("");
	char command[1024];

	packets_save(list, link, path);
	snprintf(command, sizeof(command), "%s -r '%s' 2>/dev/null", TSHARK, path);
	return popen(command, "r");
}

/* tshark is slow to start, so it gets one file for each link. Frees the list. */
static void compare(struct packets *list)
{
	uint32_t differences = 0;
	char line[4096];

	for (uint32_t first = 0; first < list->count; first++) {
		FILE *tshark;

		if (!packets_link_is_new(list, first))
			continue;
		tshark = start_tshark(list, packet_link(&list->at[first]));
		for (uint32_t i = first; i < list->count; i++) {
			if (list->at[i].link != list->at[first].link)
				continue;
			assert_non_null(fgets(line, sizeof(line), tshark));
			differences += !agree(&list->at[i], line);
		}
		assert_int_equal(pclose(tshark), 0);
	}
	print_message("%u packets compared\n", list->count);
	assert_int_equal(differences, 0);
	packets_free(list);
}

static void test_sound_samples(void **state)
{
	struct packets list = {0};

	(void)state;
	for (size_t i = 0; i < n_samples; i++) {
		if (!samples[i].error)
			packets_add_hex(&list, samples[i].link, samples[i].hex);
	}
	compare(&list);
}

static void test_outside_captures(void **state)
{
	glob_t found = outside_captures();
	struct packets list = {0};

	(void)state;
	for (size_t i = 0; i < found.gl_pathc; i++)
		packets_add_capture(&list, found.gl_pathv[i]);
	globfree(&found);
	compare(&list);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_sound_samples),
		cmocka_unit_test(test_outside_captures),
	};

	if (system("command -v tshark >/dev/null") != 0) {
		puts("not installed: tshark");
		return 77;
	}
	return cmocka_run_group_tests(tests, NULL, NULL);
}
