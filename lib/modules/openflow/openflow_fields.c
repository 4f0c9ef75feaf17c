/* SPDX-License-Identifier: BSD-3-Clause */

/* The fields that flows match and set, under the names that Open vSwitch has for them. */
#include <errno.h>
#include <stdlib.h>
#include <strings.h>

#include "openflow_flow.h"

#define ETHER(end)                                                                                 \
	{                                                                                          \
		WPL_OF_SET_ETHER, end                                                              \
	}
#define TAG(end)                                                                                   \
	{                                                                                          \
		WPL_OF_SET_TCI, end                                                                \
	}
#define ARP(end)                                                                                   \
	{                                                                                          \
		WPL_OF_SET_ARP, end                                                                \
	}
#define IPV4(end)                                                                                  \
	{                                                                                          \
		WPL_OF_SET_IPV4, end                                                               \
	}
#define IPV6(end)                                                                                  \
	{                                                                                          \
		WPL_OF_SET_IPV6, end                                                               \
	}
#define PORTS(end)                                                                                 \
	{                                                                                          \
		WPL_OF_SET_PORTS, end                                                              \
	}
#define READ_ONLY                                                                                  \
	{                                                                                          \
		WPL_OF_END, 0                                                                      \
	}
#define FIELD(name, format, width, place, needs, ...)                                              \
	{                                                                                          \
		name, WPL_OF_##format, width, WPL_OF_AT_##place, WPL_OF_NEEDS_##needs,             \
		{                                                                                  \
			__VA_ARGS__                                                                \
		}                                                                                  \
	}

/* clang-format off */
static const struct wpl_openflow_field fields[] = {
	FIELD("in_port", PORT, 16, IN_PORT, NOTHING, READ_ONLY),
	FIELD("dl_dst", MAC, 48, ETH_DST, NOTHING, ETHER(48)),
	FIELD("dl_src", MAC, 48, ETH_SRC, NOTHING, ETHER(96)),
	FIELD("dl_type", NUMBER, 16, TYPE, NOTHING, READ_ONLY),
	FIELD("dl_vlan", VLAN, 12, TCI, NOTHING, TAG(32)),
	FIELD("dl_vlan_pcp", PRIORITY, 3, TCI + 13, NOTHING, TAG(19)),
	FIELD("vlan_vid", NUMBER, 13, TCI, NOTHING, TAG(32)),
	FIELD("vlan_tci", NUMBER, 16, TCI, NOTHING, TAG(32)),
	FIELD("nw_src", IPV4, 32, NW_SRC, IPV4_OR_ARP, IPV4(128)),
	FIELD("nw_dst", IPV4, 32, NW_DST, IPV4_OR_ARP, IPV4(160)),
	FIELD("ipv6_src", IPV6, 128, IPV6_SRC, IPV6, IPV6(192)),
	FIELD("ipv6_dst", IPV6, 128, IPV6_DST, IPV6, IPV6(320)),
	FIELD("ipv6_label", NUMBER, 20, LABEL, IPV6, IPV6(32)),
	FIELD("nw_proto", NUMBER, 8, PROTO, IP_OR_ARP, READ_ONLY),
	FIELD("nw_tos", TOS, 8, TOS, IP, IPV4(16), IPV6(12)),
	FIELD("ip_dscp", NUMBER, 6, TOS + 2, IP, IPV4(14), IPV6(10)),
	FIELD("nw_ecn", NUMBER, 2, TOS, IP, IPV4(16), IPV6(12)),
	FIELD("nw_ttl", NUMBER, 8, TTL, IP, IPV4(72), IPV6(64)),
	FIELD("nw_frag", FRAGMENTS, 2, FRAGMENT, IP, READ_ONLY),
	FIELD("tp_src", NUMBER, 16, TP_SRC, PORTS, PORTS(16)),
	FIELD("tp_dst", NUMBER, 16, TP_DST, PORTS, PORTS(32)),
	FIELD("tcp_flags", TCP_FLAGS, 12, TCP_FLAGS, TCP, READ_ONLY),
	FIELD("icmp_type", NUMBER, 8, TP_SRC, ICMP, PORTS(16)),
	FIELD("icmp_code", NUMBER, 8, TP_DST, ICMP, PORTS(32)),
	FIELD("arp_op", NUMBER, 8, PROTO, ARP, ARP(64)),
	FIELD("arp_sha", MAC, 48, ARP_SHA, ARP, ARP(112)),
	FIELD("arp_spa", IPV4, 32, NW_SRC, ARP, ARP(144)),
	FIELD("arp_tha", MAC, 48, ARP_THA, ARP, ARP(192)),
	FIELD("arp_tpa", IPV4, 32, NW_DST, ARP, ARP(224)),
};

static const char *const aliases[][2] = {
	{"in_port_oxm", "in_port"}, {"eth_dst", "dl_dst"}, {"eth_src", "dl_src"},
	{"eth_type", "dl_type"}, {"vlan_pcp", "dl_vlan_pcp"}, {"ip_src", "nw_src"},
	{"ip_dst", "nw_dst"}, {"ipv4_src", "nw_src"}, {"ipv4_dst", "nw_dst"},
	{"ipv6_flabel", "ipv6_label"}, {"ip_proto", "nw_proto"}, {"ip_tos", "nw_tos"},
	{"ip_ecn", "nw_ecn"}, {"ip_ttl", "nw_ttl"}, {"ip_frag", "nw_frag"},
	{"tcp_src", "tp_src"}, {"tcp_dst", "tp_dst"}, {"udp_src", "tp_src"}, {"udp_dst", "tp_dst"},
	{"sctp_src", "tp_src"}, {"sctp_dst", "tp_dst"},
	{"icmpv4_type", "icmp_type"}, {"icmpv4_code", "icmp_code"},
	{"icmpv6_type", "icmp_type"}, {"icmpv6_code", "icmp_code"},
};
/* clang-format on */

const struct wpl_openflow_field *wpl_openflow_field(const char *name)
{
	for (size_t i = 0; i < sizeof(fields) / sizeof(*fields); i++)
		if (*name == *fields[i].name && !strcmp(name, fields[i].name))
			return &fields[i];
	for (size_t i = 0; i < sizeof(aliases) / sizeof(*aliases); i++)
		if (!strcmp(name, aliases[i][0]))
			return wpl_openflow_field(aliases[i][1]);
	return NULL;
}

bool wpl_openflow_parse_number(const char *word, const char *what, uint64_t max, uint64_t *value,
                               struct wpl_why *why)
{
	char *end;

	errno = 0;
	*value = strtoull(word, &end, 0);
	if (*word < '0' || *word > '9' || *end)
		return wpl_refuse(why, "%s cannot be %s: write a number", what,
		                  wpl_quote(word).text);
	return (!errno && *value <= max) ||
	       wpl_refuse(why, "%s %s is too large (0-%llu)", what, wpl_quote(word).text,
	                  (unsigned long long)max);
}

static __uint128_t ones(uint32_t width)
{
	return width ? ~(__uint128_t)0 >> (128 - width) : 0;
}

static bool parse_address(const struct wpl_openflow_field *field, const char *word,
                          __uint128_t *value, struct wpl_why *why)
{
	struct wpl_prefix address;

	if (!wpl_parse_address(word, &address, why))
		return false;
	if (address.length != field->width)
		return wpl_refuse(why, "%s takes an IPv%u address, not %s", field->name,
		                  field->width == 32 ? 4 : 6, wpl_quote(word).text);
	*value = 0;
	for (uint32_t i = 0; i < field->width / 32; i++)
		*value = *value << 32 | address.words[i];
	return true;
}

static bool parse_value(const struct wpl_openflow_field *field, const char *word, bool is_mask,
                        __uint128_t *value, struct wpl_why *why)
{
	uint64_t number = 0;
	bool parsed;

	if (field->format == WPL_OF_IPV4 || field->format == WPL_OF_IPV6) {
		if (!is_mask || strpbrk(word, ".:"))
			return parse_address(field, word, value, why);
		parsed = wpl_parse_number(word, "prefix length", field->width, &number, why);
		*value = parsed ? ones(field->width) & ~ones(field->width - (uint32_t)number) : 0;
		return parsed;
	}
	/* A mask may be as wide as the field is on the wire. */
	parsed = field->format == WPL_OF_MAC
	                 ? wpl_parse_mac48(word, &number, why)
	                 : wpl_openflow_parse_number(
				   word, field->name,
				   (uint64_t)ones(is_mask ? (field->width + 7) / 8 * 8
	                                                  : field->width),
				   &number, why);
	*value = number & ones(field->width);
	return parsed;
}

/* syn|ack gives all flags; +syn-ack only those that it names. */
static bool parse_tcp_flags(const char *text, struct wpl_openflow_bits *bits, struct wpl_why *why)
{
	static const char *const names[] = {"fin", "syn", "rst", "psh",   "ack",   "urg",
	                                    "ece", "cwr", "ns",  "[200]", "[400]", "[800]"};
	const char *signs = *text == '+' || *text == '-' ? "+-" : "|";

	bits->mask = *signs == '|' ? ones(12) : 0;
	for (const char *at = text; *at;) {
		bool set = *at != '-';
		size_t len, flag = 0;

		at += at != text || *signs != '|';
		len = strcspn(at, signs);
		while (flag < 12 &&
		       (strlen(names[flag]) != len || strncasecmp(at, names[flag], len) != 0))
			flag++;
		if (flag == 12)
			return wpl_refuse(
				why, "tcp_flags cannot be %s: write +syn-ack, syn|ack or a number",
				wpl_quote(text).text);
		bits->value |= (uint32_t)set << flag;
		bits->mask |= 1u << flag;
		at += len;
	}
	return true;
}

static bool parse_fragments(const char *text, struct wpl_openflow_bits *bits, struct wpl_why *why)
{
	enum {
		ANY = WPL_OF_FRAGMENT_ANY,
		LATER = WPL_OF_FRAGMENT_LATER
	};
	static const struct {
		const char *name;
		uint8_t value, mask;
	} choices[] = {{"no", 0, ANY | LATER},
	               {"yes", ANY, ANY},
	               {"first", ANY, ANY | LATER},
	               {"later", ANY | LATER, ANY | LATER},
	               {"not_later", 0, LATER}};

	for (size_t i = 0; i < sizeof(choices) / sizeof(*choices); i++) {
		if (!strcasecmp(text, choices[i].name)) {
			*bits = (struct wpl_openflow_bits){choices[i].value, choices[i].mask};
			return true;
		}
	}
	return wpl_refuse(why, "nw_frag cannot be %s: use no, yes, first, later or not_later",
	                  wpl_quote(text).text);
}

bool wpl_openflow_parse_bits(const struct wpl_openflow_field *field, char *text,
                             struct wpl_openflow_bits *bits, struct wpl_why *why)
{
	char *mask = strchr(text, '/');

	*bits = (struct wpl_openflow_bits){0, ones(field->width)};
	if (!*text)
		return wpl_refuse(why, "%s needs a value", field->name);
	if (field->format == WPL_OF_FRAGMENTS)
		return parse_fragments(text, bits, why);
	if (field->format == WPL_OF_TCP_FLAGS && (*text < '0' || *text > '9'))
		return parse_tcp_flags(text, bits, why);
	if (mask)
		*mask++ = 0;
	if (!parse_value(field, text, false, &bits->value, why) ||
	    (mask && !parse_value(field, mask, true, &bits->mask, why)))
		return false;
	if (field->format == WPL_OF_TOS)
		bits->mask &= 0xfc;
	bits->value &= bits->mask;
	return true;
}
