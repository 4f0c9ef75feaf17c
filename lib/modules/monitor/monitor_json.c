/* SPDX-License-Identifier: BSD-3-Clause */

/* The monitor's report. It is streamed, since it may have millions of rows. */
#include <arpa/inet.h>
#include <inttypes.h>
#include <stdlib.h>

#include "monitor.h"

#define ETHER_TYPE(type) (WPL_MONITOR_FIRST_ETHER_TYPE + (type))

const char *const wpl_monitor_list_names[WPL_N_LISTS] = {"protocols", "networks", "hosts",
                                                         "conversations"};

/* clang-format off */
static const struct {
	uint32_t number;
	const char *name;
} protocol_names[] = {
	{1, "icmp"}, {2, "igmp"}, {4, "ipip"}, {6, "tcp"}, {17, "udp"}, {33, "dccp"},
	{41, "ipv6-in-ip"}, {46, "rsvp"}, {47, "gre"}, {50, "esp"}, {51, "ah"}, {58, "icmp6"},
	{88, "eigrp"}, {89, "ospf"}, {103, "pim"}, {112, "vrrp"}, {115, "l2tp"}, {132, "sctp"},
	{136, "udplite"},
	{ETHER_TYPE(0), "llc-or-unknown"}, {ETHER_TYPE(0x0800), "unreadable-ipv4"},
	{ETHER_TYPE(0x0806), "arp"}, {ETHER_TYPE(0x8035), "rarp"},
	{ETHER_TYPE(0x86dd), "unreadable-ipv6"}, {ETHER_TYPE(0x8809), "slow-protocols"},
	{ETHER_TYPE(0x880b), "ppp"}, {ETHER_TYPE(0x8847), "mpls"},
	{ETHER_TYPE(0x8863), "pppoe-discovery"}, {ETHER_TYPE(0x888e), "eapol"},
	{ETHER_TYPE(0x88cc), "lldp"}, {ETHER_TYPE(0x88e5), "macsec"}, {ETHER_TYPE(0x88f7), "ptp"},
};
/* clang-format on */

struct writer {
	FILE *out;
	double seconds; /* between the samples; 0: no rates */
};

static void write_protocol(FILE *out, uint32_t number)
{
	uint32_t ether_type = number - WPL_MONITOR_FIRST_ETHER_TYPE;
	bool is_ip = number < WPL_MONITOR_FIRST_ETHER_TYPE;
	const char *name = NULL;

	for (size_t i = 0; i < sizeof(protocol_names) / sizeof(*protocol_names); i++)
		if (protocol_names[i].number == number)
			name = protocol_names[i].name;
	if (name)
		fprintf(out, "\"name\":\"%s\"", name);
	else if (is_ip)
		fprintf(out, "\"name\":\"ip-%u\"", number);
	else
		fprintf(out, "\"name\":\"ether-0x%04x\"", ether_type);
	fprintf(out, ",\"%s\":%u,", is_ip ? "ip_proto" : "ether_type", is_ip ? number : ether_type);
}

static void write_address(FILE *out, const char *key, const struct wpl_prefix *address)
{
	char text[INET6_ADDRSTRLEN];
	uint32_t words_be[4];

	for (uint32_t i = 0; i < 4; i++)
		words_be[i] = htonl(address->words[i]);
	inet_ntop(address->ip_version == 4 ? AF_INET : AF_INET6, words_be, text, sizeof(text));
	fprintf(out, "\"%s\":\"%s\",", key, text);
}

static void write_traffic(FILE *out, const char *way, struct wpl_traffic traffic)
{
	fprintf(out, "\"%spackets\":%" PRIu64 ",\"%sbytes\":%" PRIu64, way, traffic.packets, way,
	        traffic.bytes);
}

static void write_rates(const struct writer *writer, const char *way, struct wpl_traffic recent)
{
	if (writer->seconds > 0)
		fprintf(writer->out, ",\"%spps\":%.0f,\"%sbps\":%.0f", way,
		        (double)recent.packets / writer->seconds, way,
		        (double)recent.bytes * 8 / writer->seconds);
}

static void write_row(const struct writer *writer, enum wpl_monitor_list list,
                      const struct wpl_monitor_row *row)
{
	FILE *out = writer->out;
	bool two_ways = list == WPL_LIST_HOSTS || list == WPL_LIST_NETWORKS;

	if (list == WPL_LIST_PROTOCOLS) {
		write_protocol(out, row->number);
	} else if (list == WPL_LIST_NETWORKS) {
		fprintf(out, "\"network\":\"%s\",\"hosts\":%u,",
		        wpl_prefix_format(&row->ends[0]).text, row->number);
	} else if (list == WPL_LIST_HOSTS) {
		write_address(out, "ip", &row->ends[0]);
	} else {
		write_address(out, "src", &row->ends[0]);
		write_address(out, "dst", &row->ends[1]);
	}
	write_traffic(out, two_ways ? "tx_" : "", row->traffic[0]);
	write_rates(writer, two_ways ? "tx_" : "", row->recent[0]);
	if (two_ways) {
		fputc(',', out);
		write_traffic(out, "rx_", row->traffic[1]);
		write_rates(writer, "rx_", row->recent[1]);
	}
}

static void write_totals(const struct writer *writer, const struct wpl_monitor_query *query)
{
	const struct wpl_monitor_sample *now = query->now;
	FILE *out = writer->out;

	write_traffic(out, "", now->total);
	if (query->before)
		write_rates(writer, "", wpl_traffic_less(now->total, query->before->total));
	fprintf(out, ",\"unique_ips\":%" PRIu64 ",\"unique_ips_exact\":%s,\"ipv4\":{",
	        now->counts[WPL_MONITOR_HOSTS] + now->other_addresses,
	        now->other_addresses ? "false" : "true");
	write_traffic(out, "", now->versions[0]);
	fputs("},\"ipv6\":{", out);
	write_traffic(out, "", now->versions[1]);
	fputs("},\"other\":{\"hosts\":{", out);
	write_traffic(out, "tx_", now->other_sent);
	fputc(',', out);
	write_traffic(out, "rx_", now->other_received);
	fputs("},\"conversations\":{", out);
	write_traffic(out, "", now->other);
	fputs("}}", out);
}

bool wpl_monitor_write(const struct wpl_monitor_query *query, FILE *out)
{
	struct writer writer = {out, 0};
	bool well = true;

	if (query->before)
		writer.seconds = (double)(query->now->taken_ns - query->before->taken_ns) / 1e9;
	fputc('{', out);
	write_totals(&writer, query);
	for (uint32_t list = 0; list < WPL_N_LISTS && well; list++) {
		struct wpl_monitor_rows ranked;

		if (!(query->lists >> list & 1))
			continue;
		well = wpl_monitor_rank(query, list, &ranked);
		if (query->limit != UINT32_MAX)
			fprintf(out, ",\"n_%s\":%u", wpl_monitor_list_names[list], ranked.matches);
		fprintf(out, ",\"%s\":[", wpl_monitor_list_names[list]);
		for (uint32_t i = 0; i < ranked.count; i++) {
			fputs(i ? ",{" : "{", out);
			write_row(&writer, list, &ranked.rows[i]);
			fputc('}', out);
		}
		fputc(']', out);
		free(ranked.rows);
	}
	fputs("}\n", out);
	return well;
}
