/* SPDX-License-Identifier: BSD-3-Clause */

#include "eve/eve.h"

#include <inttypes.h>
#include <netinet/in.h>
#include <time.h>

#include "text/unicode.h"

#define NS_PER_SECOND 1000000000u

void wpl_eve_string(FILE *out, const void *text, size_t len)
{
	const uint8_t *bytes = text;

	putc_unlocked('"', out);
	for (size_t at = 0; at < len;) {
		uint8_t byte = bytes[at];
		size_t sequence = byte < 0x80 ? 0 : wpl_utf8_sequence(bytes + at, len - at);

		if (wpl_utf8_control(bytes + at, sequence))
			fprintf(out, "\\u%04X", wpl_utf8_control(bytes + at, sequence));
		else if (sequence)
			fwrite(bytes + at, 1, sequence, out);
		else if (byte == '"' || byte == '\\')
			fprintf(out, "\\%c", byte);
		else if (byte < ' ' || byte > '~')
			fprintf(out, "\\u%04X", byte);
		else
			putc_unlocked(byte, out);
		at += sequence ? sequence : 1;
	}
	putc_unlocked('"', out);
}

void wpl_eve_time(FILE *out, uint64_t time_ns)
{
	time_t seconds = (time_t)(time_ns / NS_PER_SECOND);
	char date[32], zone[8];
	struct tm local;

	localtime_r(&seconds, &local);
	strftime(date, sizeof(date), "%Y-%m-%dT%H:%M:%S", &local);
	strftime(zone, sizeof(zone), "%z", &local);
	fprintf(out, "\"%s.%06u%s\"", date, (unsigned int)(time_ns % NS_PER_SECOND / 1000), zone);
}

void wpl_eve_address(FILE *out, const uint32_t words[4], uint32_t ip_version)
{
	if (ip_version == 4) {
		fprintf(out, "\"%u.%u.%u.%u\"", words[0] >> 24, words[0] >> 16 & 0xff,
		        words[0] >> 8 & 0xff, words[0] & 0xff);
		return;
	}
	/* Suricata writes every group in full. */
	for (uint32_t i = 0; i < 4; i++)
		fprintf(out, "%c%04x:%04x", i ? ':' : '"', words[i] >> 16, words[i] & 0xffff);
	putc_unlocked('"', out);
}

static const char *protocol_name(uint8_t proto)
{
	static const char *const names[256] = {
		[0] = "HOPOPT",      [1] = "ICMP",       [2] = "IGMP",       [4] = "IPv4",
		[6] = "TCP",         [17] = "UDP",       [33] = "DCCP",      [41] = "IPv6",
		[43] = "IPv6-Route", [44] = "IPv6-Frag", [46] = "RSVP",      [47] = "GRE",
		[50] = "ESP",        [51] = "AH",        [58] = "IPv6-ICMP", [59] = "IPv6-NoNxt",
		[60] = "IPv6-Opts",  [88] = "EIGRP",     [89] = "OSPFIGP",   [103] = "PIM",
		[112] = "VRRP",      [115] = "L2TP",     [132] = "SCTP",     [136] = "UDPLite",
	};

	return names[proto];
}

static void write_tuple(FILE *out, const struct wpl_tuple *tuple)
{
	bool ports = tuple->proto == IPPROTO_TCP || tuple->proto == IPPROTO_UDP ||
	             tuple->proto == IPPROTO_SCTP;

	if (tuple->vlan[1])
		fprintf(out, ",\"vlan\":[%u,%u]", tuple->vlan[0], tuple->vlan[1]);
	else if (tuple->vlan[0])
		fprintf(out, ",\"vlan\":[%u]", tuple->vlan[0]);
	if (!tuple->ip_version)
		return;
	fputs(",\"src_ip\":", out);
	wpl_eve_address(out, tuple->src, tuple->ip_version);
	if (ports)
		fprintf(out, ",\"src_port\":%u", tuple->sport);
	fputs(",\"dest_ip\":", out);
	wpl_eve_address(out, tuple->dst, tuple->ip_version);
	if (ports)
		fprintf(out, ",\"dest_port\":%u", tuple->dport);
	if (protocol_name(tuple->proto))
		fprintf(out, ",\"proto\":\"%s\"", protocol_name(tuple->proto));
	else
		fprintf(out, ",\"proto\":\"%u\"", tuple->proto);
	if (tuple->proto == IPPROTO_ICMP || tuple->proto == IPPROTO_ICMPV6)
		fprintf(out, ",\"icmp_type\":%u,\"icmp_code\":%u", tuple->sport, tuple->dport);
}

void wpl_eve_begin(FILE *out, const struct wpl_event *event, const char *type, uint64_t flow_id,
                   const struct wpl_tuple *tuple)
{
	fputs("{\"timestamp\":", out);
	wpl_eve_time(out, event->time_ns);
	if (flow_id)
		fprintf(out, ",\"flow_id\":%" PRIu64, flow_id);
	if (!event->offline)
		fprintf(out, ",\"in_iface\":\"port%u\"", event->in_port);
	else if (event->frame)
		fprintf(out, ",\"pcap_cnt\":%" PRIu64, event->frame);
	fprintf(out, ",\"event_type\":\"%s\"", type);
	if (tuple)
		write_tuple(out, tuple);
}
