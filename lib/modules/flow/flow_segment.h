/* SPDX-License-Identifier: BSD-3-Clause */

/* Before the turn: reading each view's key and TCP fields, and verifying checksums. */
#ifndef WPL_FLOW_SEGMENT_H
#define WPL_FLOW_SEGMENT_H

#include "flow_image.h"

enum wpl_tcp_flags {
	WPL_TCP_FIN = 1 << 0,
	WPL_TCP_SYN = 1 << 1,
	WPL_TCP_RST = 1 << 2,
	WPL_TCP_ACK = 1 << 4,
	WPL_TCP_CONTROL = WPL_TCP_FIN | WPL_TCP_SYN | WPL_TCP_RST | WPL_TCP_ACK,
};

#define WPL_MAX_WSCALE 14u

/* The type of a request's reply, or of a reply's request; any other type answers itself. */
WPL_DP uint32_t wpl_icmp_counterpart(uint32_t proto, uint32_t type)
{
	bool v6 = proto == WPL_IP_ICMPV6;

	if (v6 ? type == 128 || type == 129 : type == 0 || type == 8)
		return type ^ (v6 ? 1 : 8);
	if (v6 ? (type >= 133 && type <= 136) || type == 139 || type == 140
	       : type == 9 || type == 10 || (type >= 13 && type <= 18))
		return type % 2 ? type + 1 : type - 1;
	return type;
}

WPL_DP uint64_t wpl_end_hash(uint64_t key, const uint32_t *address, uint32_t port, bool v6)
{
	uint64_t hash = wpl_flow_mix(key ^ ((uint64_t)address[0] << 32 | port));

	if (v6) {
		hash = wpl_flow_mix(hash ^ ((uint64_t)address[1] << 32 | address[2]));
		hash = wpl_flow_mix(hash ^ address[3]);
	}
	return hash;
}

WPL_DP void wpl_segment_key(const struct wpl_flows *flows, const struct wpl_pkt *view,
                            uint32_t level, struct wpl_flow_segment *segment)
{
	const struct wpl_headers *hdr = &view->hdr;
	uint64_t key = flows->ctx->frame->hash_key;
	bool v6 = hdr->ip_version == 6;

	segment->port[0] = hdr->sport;
	segment->port[1] = hdr->dport;
	if (wpl_flow_kind_of(hdr->proto) == WPL_KIND_ICMP)
		segment->port[1] = (uint16_t)wpl_icmp_counterpart(hdr->proto, hdr->sport);
	segment->scope = level << WPL_SCOPE_LEVEL_SHIFT | (v6 ? WPL_SCOPE_IPV6 : 0);
	if (flows->image->vlan)
		segment->scope |= (hdr->vlan[0] & 0xfffu) | (hdr->vlan[1] & 0xfffu) << 12;
	segment->zone = hdr->proto | (level ? view->meta[WPL_VIEW_NETWORK] << 8 : 0);
	/* The sum is the same for both directions. */
	segment->bucket =
		(uint32_t)wpl_flow_mix((wpl_end_hash(key, hdr->src, segment->port[0], v6) +
	                                wpl_end_hash(key, hdr->dst, segment->port[1], v6)) ^
	                               ((uint64_t)segment->scope << 32 | segment->zone)) &
		(flows->image->n_buckets - 1);
}

WPL_DP uint32_t wpl_tcp_wscale(const uint8_t *option, const uint8_t *end)
{
	while (end - option >= 3 && option[0]) {
		if (option[0] == 3 && option[1] == 3)
			return wpl_min(option[2], WPL_MAX_WSCALE);
		if (option[0] != 1 && option[1] < 2)
			break;
		option += option[0] == 1 ? 1 : option[1];
	}
	return WPL_NO_WSCALE;
}

/* Where the datagram would end had no snap length cut it. */
WPL_DP uint32_t wpl_whole_end(const struct wpl_pkt *view)
{
	const struct wpl_headers *hdr = &view->hdr;
	const uint8_t *ip = view->data + hdr->l3;

	if (WPL_LIKELY(!(hdr->flags & WPL_HDR_CUT)))
		return hdr->end;
	return wpl_max(hdr->end, hdr->l3 + (hdr->ip_version == 4 ? wpl_be16(ip + 2)
	                                                         : 40u + wpl_be16(ip + 4)));
}

/* Some access routers count an Ethernet frame's padding in the IP length, but not in PPPoE's. */
WPL_DP uint32_t wpl_without_padding(const struct wpl_pkt *view, uint32_t end)
{
	const uint32_t shim = 10; /* the ether type, PPPoE's header and PPP's protocol */
	uint32_t l3 = view->hdr.l3, carried;

	if (WPL_LIKELY(l3 < 12 + shim) || (view->views & WPL_VIEW_REASSEMBLED) ||
	    wpl_be32(view->data + l3 - shim) != ((uint32_t)WPL_ETHER_PPPOE << 16 | 0x1100))
		return end;
	carried = l3 - 2 + wpl_be16(view->data + l3 - 4);
	return carried == view->hdr.payload && end - l3 <= 46 ? carried : end;
}

/* False if the view can have no flow. */
WPL_DP bool wpl_segment_read(const struct wpl_flows *flows, struct wpl_pkt *view, uint32_t level,
                             struct wpl_flow_segment *segment)
{
	const struct wpl_headers *hdr = &view->hdr;
	bool has_ports =
		hdr->proto == WPL_IP_TCP || hdr->proto == WPL_IP_UDP || hdr->proto == WPL_IP_SCTP;

	if (!hdr->ip_version || !hdr->l4 || (has_ports && !(hdr->flags & WPL_HDR_PORTS)))
		return false;
	wpl_segment_key(flows, view, level, segment);
	segment->flags = WPL_SEG_PRESENT;
	segment->len = 0;
	if (hdr->flags & WPL_HDR_FRAGMENT) {
		segment->flags |= WPL_SEG_PEEKS;
		return true;
	}
	if (hdr->proto != WPL_IP_TCP)
		segment->flags |= WPL_SEG_PLAIN;
	if (!(hdr->flags & WPL_HDR_L4) || hdr->payload > hdr->end)
		return true;
	segment->flags |= WPL_SEG_HEADER;
	if (flows->wants & WPL_WANT_STREAMS)
		wpl_pkt_need(view, hdr->end);
	if (hdr->proto == WPL_IP_UDP)
		segment->len = hdr->end - hdr->payload;
	if (hdr->proto != WPL_IP_TCP)
		return true;

	const uint8_t *tcp = view->data + hdr->l4;

	segment->seq = wpl_be32(tcp + 4);
	segment->ack = wpl_be32(tcp + 8);
	segment->window = wpl_be16(tcp + 14);
	segment->len = hdr->tcp_flags & WPL_TCP_RST
	                       ? 0
	                       : wpl_without_padding(view, wpl_whole_end(view)) - hdr->payload;
	if (hdr->tcp_flags & WPL_TCP_SYN)
		segment->wscale = (uint8_t)wpl_tcp_wscale(tcp + 20, view->data + hdr->payload);
	if ((hdr->tcp_flags & WPL_TCP_CONTROL) == WPL_TCP_ACK && !(hdr->flags & WPL_HDR_CUT))
		segment->flags |= WPL_SEG_PLAIN;
	return true;
}

/* With a source route, the checksum covers an address other than the header's. */
WPL_DP bool wpl_is_source_routed(const struct wpl_pkt *view)
{
	const uint8_t *ip = view->data + view->hdr.l3, *end = view->data + view->hdr.l4;
	uint32_t next = ip[6];

	if (view->hdr.ip_version == 4) {
		for (ip += 20; end - ip >= 2 && ip[0]; ip += ip[0] == 1 ? 1 : wpl_max(ip[1], 2))
			if (ip[0] == 131 || ip[0] == 137)
				return true;
		return false;
	}
	for (ip += 40; end - ip >= 8;) {
		uint32_t len = next == WPL_IP_FRAGMENT ? 8
		               : next == WPL_IP_AH     ? (ip[1] + 2u) * 4
		                                       : (ip[1] + 1u) * 8;

		if (next == WPL_IP_ROUTING && ip[3])
			return true;
		next = ip[0];
		ip += len;
	}
	return false;
}

WPL_DP uint32_t wpl_fold_sum(uint64_t sum)
{
	sum = (sum & UINT32_MAX) + (sum >> 32);
	sum = (sum & 0xffff) + (sum >> 16);
	sum = (sum & 0xffff) + (sum >> 16);
	return (uint32_t)((sum & 0xffff) + (sum >> 16));
}

/* This thread's share of the words in so many aligned lines of 16 bytes. */
WPL_DP uint64_t wpl_sum_lines(const uint8_t *bytes, uint32_t n_lines)
{
	uint64_t sum = 0;

#if WPL_ON_GPU
	for (uint32_t first = wpl_squad_rank(); first < n_lines;
	     first += WPL_SQUAD_LOADS * WPL_SQUAD) {
		uint4 lines[WPL_SQUAD_LOADS] = {};

		for (uint32_t k = 0; k < WPL_SQUAD_LOADS; k++)
			if (first + k * WPL_SQUAD < n_lines)
				lines[k] = ((const uint4 *)bytes)[first + k * WPL_SQUAD];
		for (uint32_t k = 0; k < WPL_SQUAD_LOADS; k++)
			sum += (uint64_t)lines[k].x + lines[k].y + lines[k].z + lines[k].w;
	}
#else
	for (uint32_t i = 0; i < 4 * n_lines; i++)
		sum += ((const uint32_t *)bytes)[i];
#endif
	return sum;
}

/* A squad's sum of the bytes as big-endian words, read as aligned little-endian ones. */
WPL_DP uint32_t wpl_ones_sum(const uint8_t *bytes, uint32_t len)
{
	uint32_t front = wpl_min((uint32_t)(-(uintptr_t)bytes % 16), len);
	uint32_t n_lines = (len - front) / 16, total;
	uint64_t sum = wpl_sum_lines(bytes + front, n_lines);

	for (uint32_t i = wpl_squad_rank(); i < len - 16 * n_lines; i += WPL_SQUAD) {
		const uint8_t *odd = bytes + (i < front ? i : i + 16 * n_lines);

		sum += (uint32_t)*odd << (uintptr_t)odd % 2 * 8;
	}
	total = wpl_fold_sum(wpl_squad_sum(wpl_fold_sum(sum)));
	return (uintptr_t)bytes % 2 ? total : (total >> 8 | total << 8) & 0xffff;
}

/* A squad calls it, for a whole TCP segment whose bytes are present. */
WPL_DP bool wpl_tcp_checksum_holds(const struct wpl_pkt *view)
{
	const struct wpl_headers *hdr = &view->hdr;
	uint32_t len = hdr->end - hdr->l4;
	uint64_t sum = (uint64_t)wpl_ones_sum(view->data + hdr->l4, len) + len + WPL_IP_TCP;

	for (uint32_t i = 0; i < 4; i++)
		sum += (uint64_t)hdr->src[i] + hdr->dst[i];
	return wpl_fold_sum(sum) == 0xffff || wpl_is_source_routed(view);
}

WPL_DP bool wpl_has_tcp_checksum(const struct wpl_flow_level *level, uint32_t i)
{
	return (level->segments[i].flags & WPL_SEG_HEADER) &&
	       level->visits[i].view->hdr.proto == WPL_IP_TCP &&
	       !(level->visits[i].view->hdr.flags & WPL_HDR_CUT);
}

WPL_DP void wpl_verify_checksums(const struct wpl_flows *flows, struct wpl_flow_level *level)
{
	uint32_t count = flows->ctx->slice->count;

	WPL_EACH(i, count)
		if (wpl_has_tcp_checksum(level, i))
			wpl_pkt_need(level->visits[i].view, level->visits[i].view->hdr.end);
	wpl_sync();
	WPL_EACH_BY_SQUAD(i, count) {
		if (!wpl_has_tcp_checksum(level, i) ||
		    wpl_tcp_checksum_holds(level->visits[i].view) || wpl_squad_rank())
			continue;
		level->segments[i].flags &= (uint8_t) ~(WPL_SEG_HEADER | WPL_SEG_PLAIN);
		level->visits[i].flags |= WPL_VISIT_BAD_CHECKSUM;
		wpl_count(flows->ctx, WPL_FLOW_C_BAD_CHECKSUM, 1);
	}
}

#endif
