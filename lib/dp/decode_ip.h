/* SPDX-License-Identifier: BSD-3-Clause */

/* The decoder from IP upwards: IPv4, IPv6 with its extension headers, and the transports. */
#ifndef WPL_DP_DECODE_IP_H
#define WPL_DP_DECODE_IP_H

#include "decode_base.h"

#define WPL_MAX_IPV6_EXTENSIONS 32u

/* Read the fixed IP header at hdr->l3 as far as its addresses. False if there is none to go on. */
WPL_DP bool wpl_decode_addresses(struct wpl_pkt *pkt, struct wpl_headers *hdr,
                                 struct wpl_extent extent)
{
	bool v4 = hdr->ether_type == WPL_ETHER_IPV4;
	enum wpl_decode_error malformed = v4 ? WPL_DECODE_BAD_IPV4 : WPL_DECODE_BAD_IPV6;
	const uint8_t *ip = pkt->data + hdr->l3;

	if (!v4 && hdr->ether_type != WPL_ETHER_IPV6)
		return false;
	if (!wpl_decode_need(pkt, hdr, extent, hdr->l3 + (v4 ? 20 : 40), malformed))
		return false;
	if (WPL_UNLIKELY(ip[0] >> 4 != (v4 ? 4 : 6))) {
		wpl_decode_fail(hdr, malformed);
		return false;
	}
	if (WPL_LIKELY(v4)) {
		hdr->src[0] = wpl_be32(ip + 12);
		hdr->dst[0] = wpl_be32(ip + 16);
	} else {
		for (size_t word = 0; word < 4; word++) {
			hdr->src[word] = wpl_be32(ip + 8 + 4 * word);
			hdr->dst[word] = wpl_be32(ip + 24 + 4 * word);
		}
	}
	hdr->ip_version = v4 ? 4 : 6;
	return true;
}

/*
 * Narrow the extent to a datagram of `bytes` from `start`. One that claims more than the frame had
 * is malformed, but is still decoded as far as it goes.
 */
WPL_DP struct wpl_extent wpl_decode_datagram(struct wpl_headers *hdr, struct wpl_extent extent,
                                             uint32_t start, uint32_t bytes,
                                             enum wpl_decode_error malformed)
{
	if (WPL_LIKELY(bytes <= extent.wire - start))
		extent.wire = start + bytes;
	else
		wpl_decode_fail(hdr, malformed);
	if (WPL_LIKELY(extent.captured >= extent.wire))
		extent.captured = extent.wire;
	else
		hdr->flags |= WPL_HDR_CUT;
	hdr->end = extent.captured;
	return extent;
}

/* These two narrow the extent and find hdr->l4. False if they did not get that far. */
WPL_DP bool wpl_decode_ipv4(struct wpl_pkt *pkt, struct wpl_headers *hdr, struct wpl_extent *extent)
{
	uint32_t l3 = hdr->l3;
	const uint8_t *ip = pkt->data + l3;
	uint32_t header_bytes = (ip[0] & 15u) * 4;
	uint32_t bytes = wpl_be16(ip + 2);
	uint32_t fragment = wpl_be16(ip + 6) & 0x3fffu;

	hdr->proto = ip[9];
	if (WPL_UNLIKELY(fragment))
		hdr->flags |= WPL_HDR_FRAGMENT | (fragment & 0x1fff ? WPL_HDR_LATER_FRAGMENT : 0);
	else if (WPL_UNLIKELY(bytes == 0)) /* left to segmentation offload, or too large to say */
		bytes = extent->wire - l3;
	if (WPL_UNLIKELY(header_bytes < 20 || bytes < header_bytes)) {
		wpl_decode_fail(hdr, WPL_DECODE_BAD_IPV4);
		return false;
	}
	*extent = wpl_decode_datagram(hdr, *extent, l3, bytes, WPL_DECODE_BAD_IPV4);
	if (!wpl_decode_need(pkt, hdr, *extent, l3 + header_bytes, WPL_DECODE_BAD_IPV4))
		return false;
	hdr->l4 = l3 + header_bytes;
	return true;
}

/*
 * The length of an IPv6 payload whose length field is zero: that of its jumbo option (RFC 2675), or
 * else the rest of the frame, as with segmentation offload and BIG TCP.
 */
WPL_DP_COLD uint32_t wpl_decode_jumbo(struct wpl_pkt *pkt, struct wpl_extent extent, uint32_t start,
                                      uint32_t next)
{
	const uint32_t jumbo_option = 0xc2;
	const uint8_t *data = pkt->data;
	uint32_t end;

	if (next == WPL_IP_NO_NEXT)
		return 0;
	if (next != WPL_IP_HOP_BY_HOP || !wpl_decode_peek(pkt, extent, start + 2))
		return extent.wire - start;
	end = wpl_min(start + 8 + 8u * data[start + 1], extent.captured);
	wpl_pkt_need(pkt, end);
	for (uint32_t at = start + 2; at + 6 <= end; at += data[at] ? 2u + data[at + 1] : 1) {
		if (data[at] == jumbo_option && data[at + 1] == 4)
			return wpl_be32(data + at + 2);
	}
	return extent.wire - start;
}

/* ESP hides what follows it, and the mobility and HIP headers end a chain, so they are not here. */
WPL_DP bool wpl_ipv6_is_extension(uint32_t next)
{
	return next == WPL_IP_HOP_BY_HOP || next == WPL_IP_ROUTING || next == WPL_IP_FRAGMENT ||
	       next == WPL_IP_AH || next == WPL_IP_DEST_OPTIONS || next == WPL_IP_SHIM6;
}

WPL_DP bool wpl_decode_ipv6(struct wpl_pkt *pkt, struct wpl_headers *hdr, struct wpl_extent *extent)
{
	const uint8_t *data = pkt->data;
	uint32_t at = hdr->l3 + 40;
	uint32_t bytes = wpl_be16(data + hdr->l3 + 4);
	uint32_t next = data[hdr->l3 + 6];

	if (WPL_UNLIKELY(bytes == 0))
		bytes = wpl_decode_jumbo(pkt, *extent, at, next);
	*extent = wpl_decode_datagram(hdr, *extent, at, bytes, WPL_DECODE_BAD_IPV6);

	for (uint32_t depth = 0;
	     wpl_ipv6_is_extension(next) && !(hdr->flags & WPL_HDR_LATER_FRAGMENT); depth++) {
		if (depth == WPL_MAX_IPV6_EXTENSIONS) {
			wpl_decode_fail(hdr, WPL_DECODE_TOO_DEEP);
			return false;
		}
		if (!wpl_decode_need(pkt, hdr, *extent, at + 8, WPL_DECODE_BAD_IPV6))
			return false;
		if (next == WPL_IP_FRAGMENT) {
			uint32_t fragment = wpl_be16(data + at + 2) & 0xfff9u;

			/* With no offset and no more to come, it is atomic (RFC 6946). */
			if (fragment)
				hdr->flags |= WPL_HDR_FRAGMENT |
				              (fragment >> 3 ? WPL_HDR_LATER_FRAGMENT : 0);
			bytes = 8;
		} else {
			bytes = 8 + data[at + 1] * (next == WPL_IP_AH ? 4u : 8u);
		}
		next = data[at];
		at += bytes;
	}
	if (!wpl_decode_need(pkt, hdr, *extent, at, WPL_DECODE_BAD_IPV6))
		return false;
	hdr->proto = (uint8_t)next;
	hdr->l4 = at;
	return true;
}

WPL_DP bool wpl_transport_need(struct wpl_pkt *pkt, struct wpl_headers *hdr,
                               struct wpl_extent extent, uint32_t bytes)
{
	return wpl_decode_need(pkt, hdr, extent, hdr->l4 + bytes, WPL_DECODE_BAD_TRANSPORT);
}

/* The transport header has this size, if it is all there. */
WPL_DP bool wpl_transport_header(struct wpl_pkt *pkt, struct wpl_headers *hdr,
                                 struct wpl_extent extent, uint32_t bytes)
{
	if (!wpl_transport_need(pkt, hdr, extent, bytes))
		return false;
	hdr->payload = hdr->l4 + bytes;
	hdr->flags |= WPL_HDR_L4;
	return true;
}

WPL_DP void wpl_decode_tcp(struct wpl_pkt *pkt, struct wpl_headers *hdr, struct wpl_extent extent)
{
	const uint8_t *tcp = pkt->data + hdr->l4;
	uint32_t bytes = 20;

	if (wpl_decode_peek(pkt, extent, hdr->l4 + 14)) {
		bytes = (tcp[12] >> 4) * 4u;
		hdr->tcp_flags = tcp[13];
	}
	if (WPL_LIKELY(bytes >= 20))
		wpl_transport_header(pkt, hdr, extent, bytes);
	else
		wpl_decode_fail(hdr, WPL_DECODE_BAD_TRANSPORT);
}

WPL_DP void wpl_decode_udp(struct wpl_pkt *pkt, struct wpl_headers *hdr, struct wpl_extent extent)
{
	uint32_t room = extent.wire - hdr->l4;
	uint32_t bytes;

	if (!wpl_transport_header(pkt, hdr, extent, 8))
		return;
	bytes = wpl_be16(pkt->data + hdr->l4 + 4);
	if (WPL_LIKELY(bytes >= 8 && bytes <= room))
		return;
	/* A first fragment holds less than the length says; a jumbogram's length is zero. */
	if (bytes >= 8 ? !(hdr->flags & WPL_HDR_FRAGMENT) : bytes != 0 || room <= UINT16_MAX)
		wpl_decode_fail(hdr, WPL_DECODE_BAD_TRANSPORT);
}

WPL_DP void wpl_decode_icmp(struct wpl_pkt *pkt, struct wpl_headers *hdr, struct wpl_extent extent)
{
	/* The second word counts as header, but a few ICMPv6 messages end before it does. */
	bool brief = hdr->proto == WPL_IP_ICMPV6 && extent.wire - hdr->l4 < 8;

	if (wpl_decode_peek(pkt, extent, hdr->l4 + 2)) {
		hdr->sport = pkt->data[hdr->l4];
		hdr->dport = pkt->data[hdr->l4 + 1];
	}
	wpl_transport_header(pkt, hdr, extent, brief ? 4 : 8);
}

WPL_DP void wpl_decode_transport(struct wpl_pkt *pkt, struct wpl_headers *hdr,
                                 struct wpl_extent extent)
{
	uint32_t proto = hdr->proto;

	if (proto == WPL_IP_TCP || proto == WPL_IP_UDP || proto == WPL_IP_SCTP) {
		if (wpl_decode_peek(pkt, extent, hdr->l4 + 4)) {
			uint32_t ports = wpl_be32(pkt->data + hdr->l4);

			hdr->sport = (uint16_t)(ports >> 16);
			hdr->dport = (uint16_t)ports;
			hdr->flags |= WPL_HDR_PORTS;
		}
		if (proto == WPL_IP_TCP)
			wpl_decode_tcp(pkt, hdr, extent);
		else if (proto == WPL_IP_UDP)
			wpl_decode_udp(pkt, hdr, extent);
		else
			wpl_transport_header(pkt, hdr, extent, 12);
	} else if (proto == WPL_IP_ICMP || proto == WPL_IP_ICMPV6) {
		wpl_decode_icmp(pkt, hdr, extent);
	}
}

/* Everything from hdr->l3 on, if hdr->ether_type says that it is IP. */
WPL_DP void wpl_decode_ip(struct wpl_pkt *pkt, struct wpl_headers *hdr, struct wpl_extent extent)
{
	if (!wpl_decode_addresses(pkt, hdr, extent))
		return;
	if (!(hdr->ip_version == 4 ? wpl_decode_ipv4(pkt, hdr, &extent)
	                           : wpl_decode_ipv6(pkt, hdr, &extent)))
		return;
	if (WPL_LIKELY(!(hdr->flags & WPL_HDR_LATER_FRAGMENT)))
		wpl_decode_transport(pkt, hdr, extent);
}

#endif
