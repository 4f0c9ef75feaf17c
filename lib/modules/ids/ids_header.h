/* SPDX-License-Identifier: BSD-3-Clause */

/* What one thread can tell of a rule from a packet's headers: screens, addresses, ports, fields. */
#ifndef WPL_IDS_HEADER_H
#define WPL_IDS_HEADER_H

#include "ids_image.h"
#include "modules/flow/apps.h"

/* A view of a packet. Offsets count from `bytes`, which is at the IP header. */
struct wpl_ids_packet {
	struct wpl_ids_ends ends;
	WPL_FAR(const uint8_t) bytes;
	uint32_t l4; /* 0: there is no whole transport header */
	uint32_t payload;
	uint32_t end;
	uint16_t fragment;  /* IPv4's word of flags and offset */
	uint16_t completer; /* the offset of the fragment that stands for this whole datagram */
};

#define WPL_IDS_ANY_LENGTH UINT32_MAX

WPL_DP bool wpl_ids_screen_passes(const struct wpl_ids_screen *screen,
                                  const struct wpl_ids_ends *ends, uint32_t len)
{
	uint32_t capped = wpl_min(len, UINT16_MAX);

	if ((screen->barred[0] >> ends->ports[0] % 32 | screen->barred[1] >> ends->ports[1] % 32) &
	    1)
		return false;
	return !(screen->traits & ~ends->traits) && ends->ports[1] >= screen->ports[1][0] &&
	       ends->ports[1] <= screen->ports[1][1] && ends->ports[0] >= screen->ports[0][0] &&
	       ends->ports[0] <= screen->ports[0][1] &&
	       (len == WPL_IDS_ANY_LENGTH ||
	        (capped >= screen->lengths[0] && capped <= screen->lengths[1])) &&
	       (!screen->app || screen->app == ends->app);
}

WPL_DP bool wpl_ids_below(const uint32_t *left, const uint32_t *right, uint32_t words)
{
	uint32_t i = 0;

	while (i + 1 < words && left[i] == right[i])
		i++;
	return left[i] < right[i];
}

/* `value` has 1 word or 4. */
WPL_DP_CALL bool wpl_ids_ranges_hold(const struct wpl_ids_ranges *set, const uint32_t *value,
                                     uint32_t words)
{
	const uint32_t *bounds = (const uint32_t *)(set + 1) + (words == 1 ? 0 : 2 * set->n_short);
	uint32_t low = 0, high = words == 1 ? set->n_short : set->n_long;

	while (low < high) {
		uint32_t middle = (low + high) / 2;
		const uint32_t *range = bounds + 2 * words * middle;

		if (wpl_ids_below(value, range, words))
			high = middle;
		else if (wpl_ids_below(range + words, value, words))
			low = middle + 1;
		else
			return true;
	}
	return false;
}

WPL_DP bool wpl_ids_has_address(const struct wpl_ids_image *image, uint32_t set,
                                const struct wpl_ids_ends *ends, uint32_t end)
{
	return !set || wpl_ids_ranges_hold((const struct wpl_ids_ranges *)wpl_ids_at(image, set),
	                                   ends->addresses[end], ends->traits & WPL_IDS_V4 ? 1 : 4);
}

WPL_DP bool wpl_ids_has_port(const struct wpl_ids_image *image, uint32_t set, uint32_t port)
{
	return !set ||
	       wpl_ids_ranges_hold((const struct wpl_ids_ranges *)wpl_ids_at(image, set), &port, 1);
}

/* As in Snort 3, a flow of a listed service matches on any port, and one of another on none. */
WPL_DP_CALL bool wpl_ids_header_matches(const struct wpl_ids_image *image,
                                        const struct wpl_ids_rule *rule,
                                        const struct wpl_ids_ends *ends)
{
	bool served = false;

	WPL_ROLLED
	for (uint32_t i = 0; i < rule->n_services; i++)
		served |= rule->services[i] == ends->app;
	if (rule->n_services && ends->app > WPL_APP_FAILED && !served &&
	    !(rule->flags & WPL_IDS_OTHER_SERVICES))
		return false;
	WPL_ROLLED
	for (uint32_t turned = 0; turned <= (rule->flags & WPL_IDS_EITHER_WAY ? 1u : 0u);
	     turned++) {
		bool matches = true;

		WPL_ROLLED
		for (uint32_t end = 0; end < 2 && matches; end++)
			matches = (served || wpl_ids_has_port(image, rule->ports[end],
			                                      ends->ports[end ^ turned])) &&
			          wpl_ids_has_address(image, rule->addresses[end], ends,
			                              end ^ turned);
		if (matches)
			return true;
	}
	return false;
}

/* An option of IPv4 or TCP, which have one layout, or NULL. */
WPL_DP const uint8_t *wpl_ids_option(const uint8_t *at, const uint8_t *end, uint32_t kind)
{
	while (at < end) {
		uint32_t len = *at < 2 ? 1 : at + 1 < end ? at[1] : 0;

		if (!len || len > (uint32_t)(end - at))
			break;
		if (*at == kind || kind == WPL_IDS_ANY_IP_OPTION)
			return at;
		if (!*at)
			break;
		at += len;
	}
	return NULL;
}

/* Whether the ICMP message is one of those that have an identifier and a sequence number. */
WPL_DP bool wpl_ids_icmp_counts(const struct wpl_ids_packet *packet)
{
	uint32_t type = packet->bytes[packet->l4];

	if (packet->l4 + 8 > packet->end)
		return false;
	if (packet->ends.traits & WPL_IDS_V6)
		return type == 128 || type == 129;
	return type == 0 || type == 8 || (type >= 13 && type <= 18);
}

/* The field of the packet that the op names, or -1 if the packet has none. */
WPL_DP_CALL int64_t wpl_ids_field(const struct wpl_ids_packet *packet, const struct wpl_ids_op *op)
{
	const uint8_t *ip = packet->bytes, *l4 = ip + packet->l4, *option;
	const struct wpl_ids_ends *ends = &packet->ends;
	bool v4 = ends->traits & WPL_IDS_V4;

	if (op->slot >= WPL_IDS_TCP_FLAGS && !packet->l4)
		return -1;
	switch (op->slot) {
	case WPL_IDS_DSIZE:
		return packet->end - packet->payload;
	case WPL_IDS_TTL:
		return ip[v4 ? 8 : 7];
	case WPL_IDS_TOS:
		return v4 ? ip[1] : -1;
	case WPL_IDS_IP_ID:
		return v4 ? wpl_be16(ip + 4) : -1;
	case WPL_IDS_IP_PROTO:
		return ends->proto;
	case WPL_IDS_IP_OPTION:
		return v4 && wpl_ids_option(ip + 20, ip + wpl_min((*ip & 15u) * 4, packet->end),
		                            op->data)
		               ? op->data
		               : WPL_NONE;
	case WPL_IDS_FRAGMENT_BITS:
		return v4 ? (int64_t)(packet->fragment >> 13) : -1;
	case WPL_IDS_FRAGMENT_OFFSET:
		if (packet->completer && packet->completer >= op->data &&
		    packet->completer <= op->size)
			return packet->completer;
		return v4 ? packet->fragment & 0x1fff : -1;
	case WPL_IDS_SAME_IP:
		return !wpl_ids_below(ends->addresses[0], ends->addresses[1], v4 ? 1 : 4) &&
		       !wpl_ids_below(ends->addresses[1], ends->addresses[0], v4 ? 1 : 4);
	case WPL_IDS_TCP_FLAGS:
		return l4[13];
	case WPL_IDS_TCP_SEQ:
		return wpl_be32(l4 + 4);
	case WPL_IDS_TCP_ACK:
		return wpl_be32(l4 + 8);
	case WPL_IDS_TCP_WINDOW:
		return wpl_be16(l4 + 14);
	case WPL_IDS_TCP_MSS:
		option = wpl_ids_option(l4 + 20, ip + packet->payload, 2);
		return option && option[1] == 4 ? wpl_be16(option + 2) : -1;
	case WPL_IDS_ICMP_TYPE:
		return l4[0];
	case WPL_IDS_ICMP_CODE:
		return l4[1];
	default:
		return wpl_ids_icmp_counts(packet)
		               ? wpl_be16(l4 + (op->slot == WPL_IDS_ICMP_ID ? 4 : 6))
		               : -1;
	}
}

WPL_DP bool wpl_ids_field_matches(const struct wpl_ids_op *op, int64_t value)
{
	uint32_t bits = (uint32_t)value & op->size;

	if (value < 0)
		return false;
	if (op->code == WPL_IDS_OP_FIELD)
		return (value >= op->data && value <= op->size) == !(op->flags & WPL_IDS_NOT);
	if (op->compare == '=')
		return bits == op->data;
	if (op->compare == '*')
		return bits & op->data;
	return ((bits & op->data) == op->data) == (op->compare == '+');
}

/* The entries of the address index that may hold an end of the packet. */
WPL_DP uint32_t wpl_ids_listed(const struct wpl_ids_image *image, const struct wpl_ids_ends *ends,
                               uint32_t end, const struct wpl_ids_listed **listed)
{
	const uint32_t *slot;

	if (!image->by_address[end])
		return 0;
	slot = (const uint32_t *)wpl_ids_at(image, image->by_address[end]) +
	       (ends->addresses[end][0] >> 16);
	*listed = (const struct wpl_ids_listed *)wpl_ids_at(image, slot[0]);
	return (slot[1] - slot[0]) / (uint32_t)sizeof(**listed);
}

/* The entry's screen if it does hold that end, or NULL. */
WPL_DP const struct wpl_ids_screen *wpl_ids_listed_screen(const struct wpl_ids_image *image,
                                                          const struct wpl_ids_listed *listed,
                                                          const struct wpl_ids_ends *ends,
                                                          uint32_t end)
{
	uint16_t low = (uint16_t)ends->addresses[end][0];

	return low >= listed->low && low <= listed->high
	               ? (const struct wpl_ids_screen *)wpl_ids_at(image, listed->screen)
	               : NULL;
}

WPL_DP bool wpl_ids_is_listed(const struct wpl_ids_image *image, const struct wpl_ids_ends *ends)
{
	const struct wpl_ids_listed *listed = NULL;

	for (uint32_t end = 0; end < 2; end++)
		for (uint32_t left = wpl_ids_listed(image, ends, end, &listed); left--;)
			if (wpl_ids_listed_screen(image, &listed[left], ends, end))
				return true;
	return false;
}

/* False if the packet alone shows that the rule cannot match it. */
WPL_DP_CALL bool wpl_ids_headers_allow(const struct wpl_ids_image *image, uint32_t candidate,
                                       const struct wpl_ids_packet *packet)
{
	const struct wpl_ids_rule *rule = wpl_ids_rule(image, candidate >> 8);
	const struct wpl_ids_op *ops = wpl_ids_ops(image, rule);

	for (uint32_t i = 0; i < rule->clauses; i++)
		if (ops[i].code <= WPL_IDS_OP_BITS && ops[i].slot < WPL_IDS_APP &&
		    !wpl_ids_field_matches(&ops[i], wpl_ids_field(packet, &ops[i])))
			return false;
	return rule->n_services || wpl_ids_header_matches(image, rule, &packet->ends);
}

/* Whether any rule may match a packet without payload, whatever its flow's state. */
WPL_DP bool wpl_ids_may_match_empty(const struct wpl_ids_image *image,
                                    const struct wpl_ids_packet *packet)
{
	uint32_t first = image->groups[packet->ends.direction][WPL_IDS_GROUP_EMPTY].others;
	const struct wpl_ids_screen *screens =
		(const struct wpl_ids_screen *)wpl_ids_at(image, first);
	const struct wpl_ids_listed *listed = NULL;

	for (uint32_t i = 0, count = first ? screens->following + 1 : 0; i < count; i++)
		if (wpl_ids_screen_passes(&screens[i], &packet->ends, 0) &&
		    wpl_ids_headers_allow(image, screens[i].candidate, packet))
			return true;
	for (uint32_t end = 0; end < 2; end++)
		for (uint32_t left = wpl_ids_listed(image, &packet->ends, end, &listed); left--;) {
			const struct wpl_ids_screen *screen =
				wpl_ids_listed_screen(image, &listed[left], &packet->ends, end);

			if (screen && wpl_ids_screen_passes(screen, &packet->ends, 0) &&
			    wpl_ids_headers_allow(image, screen->candidate, packet))
				return true;
		}
	return false;
}

#endif
