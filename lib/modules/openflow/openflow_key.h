/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A packet as OpenFlow sees it, which is less than the decoder does: one VLAN tag, then a type, and
 * only headers that are whole. What is missing matches as zero, as it does in Open vSwitch.
 */
#ifndef WPL_OPENFLOW_KEY_H
#define WPL_OPENFLOW_KEY_H

#include "openflow_image.h"

#define WPL_ARP_BYTES 28u

/* Which of its headers count. */
struct wpl_openflow_shape {
	uint32_t type;
	uint32_t l3; /* 0: neither IP nor ARP */
	uint32_t l4; /* 0: no whole transport header */
};

WPL_DP bool wpl_openflow_is_icmp(const struct wpl_headers *hdr)
{
	return hdr->proto == WPL_IP_ICMP || hdr->proto == WPL_IP_ICMPV6;
}

/* The shortest messages of ICMPv6 have a checksum, but count as having no type. */
WPL_DP bool wpl_openflow_has_ports(const struct wpl_headers *hdr)
{
	return hdr->payload >= hdr->l4 + 8;
}

WPL_DP bool wpl_openflow_has_arp(struct wpl_pkt *pkt, uint32_t at)
{
	return wpl_pkt_need(pkt, at + WPL_ARP_BYTES) && wpl_be32(pkt->data + at) == 0x00010800 &&
	       wpl_be16(pkt->data + at + 4) == 0x0604;
}

/* Of a frame that has a whole Ethernet header, before any rewrite. */
WPL_DP struct wpl_openflow_shape wpl_openflow_shape_of(struct wpl_pkt *pkt)
{
	const struct wpl_headers *hdr = &pkt->hdr;
	uint32_t at = WPL_ETHER_HEADER_BYTES + (wpl_frame_is_tagged(pkt) ? 4 : 0);
	struct wpl_openflow_shape shape = {wpl_be16(pkt->data + at - 2), 0, 0};

	if (WPL_UNLIKELY(shape.type < WPL_ETHER_MIN)) {
		bool snap = at + 8 <= pkt->len && wpl_be32(pkt->data + at) == 0xaaaa0300 &&
		            !wpl_be16(pkt->data + at + 4);

		shape.type = wpl_max(snap ? wpl_be16(pkt->data + at + 6) : 0, WPL_OF_TYPE_NONE);
		at += 8;
	}
	if (hdr->l3 == at && hdr->l4 && hdr->ether_type == shape.type &&
	    hdr->error != WPL_DECODE_BAD_IPV4 && hdr->error != WPL_DECODE_BAD_IPV6) {
		shape.l3 = at;
		shape.l4 = hdr->flags & WPL_HDR_L4 ? hdr->l4 : 0;
	} else if ((shape.type == WPL_ETHER_ARP || shape.type == WPL_OF_TYPE_RARP) &&
	           wpl_openflow_has_arp(pkt, at)) {
		shape.l3 = at;
	}
	return shape;
}

WPL_DP void wpl_openflow_put(uint64_t *key, enum wpl_openflow_place place, uint64_t value)
{
	key[place / 64] |= value << place % 64;
}

WPL_DP void wpl_openflow_put_arp(uint64_t *key, const uint8_t *arp)
{
	wpl_openflow_put(key, WPL_OF_AT_PROTO, arp[6] ? 0 : arp[7]);
	wpl_openflow_put(key, WPL_OF_AT_ARP_SHA, wpl_mac_at(arp + 8));
	wpl_openflow_put(key, WPL_OF_AT_NW_SRC, wpl_be32(arp + 14));
	wpl_openflow_put(key, WPL_OF_AT_ARP_THA, wpl_mac_at(arp + 18));
	wpl_openflow_put(key, WPL_OF_AT_NW_DST, wpl_be32(arp + 24));
}

WPL_DP void wpl_openflow_put_ip(uint64_t *key, const struct wpl_headers *hdr, const uint8_t *ip)
{
	bool later = hdr->flags & WPL_HDR_LATER_FRAGMENT;

	wpl_openflow_put(key, WPL_OF_AT_FRAGMENT,
	                 (hdr->flags & WPL_HDR_FRAGMENT ? WPL_OF_FRAGMENT_ANY : 0) |
	                         (later ? WPL_OF_FRAGMENT_LATER : 0));
	if (hdr->ip_version == 4) {
		wpl_openflow_put(key, WPL_OF_AT_TOS, ip[1]);
		wpl_openflow_put(key, WPL_OF_AT_TTL, ip[8]);
		wpl_openflow_put(key, WPL_OF_AT_PROTO, hdr->proto);
		wpl_openflow_put(key, WPL_OF_AT_NW_SRC, hdr->src[0]);
		wpl_openflow_put(key, WPL_OF_AT_NW_DST, hdr->dst[0]);
		return;
	}
	wpl_openflow_put(key, WPL_OF_AT_TOS, wpl_be16(ip) >> 4 & 0xff);
	wpl_openflow_put(key, WPL_OF_AT_LABEL, wpl_be32(ip) & 0xfffff);
	wpl_openflow_put(key, WPL_OF_AT_TTL, ip[7]);
	wpl_openflow_put(key, WPL_OF_AT_PROTO, later ? (uint8_t)WPL_IP_FRAGMENT : hdr->proto);
	WPL_CLASSIFY_UNROLL
	for (uint32_t i = 0; i < 2; i++) {
		key[WPL_OF_AT_IPV6_SRC / 64 + i] =
			(uint64_t)hdr->src[2 - 2 * i] << 32 | hdr->src[3 - 2 * i];
		key[WPL_OF_AT_IPV6_DST / 64 + i] =
			(uint64_t)hdr->dst[2 - 2 * i] << 32 | hdr->dst[3 - 2 * i];
	}
}

WPL_DP void wpl_openflow_key_of(struct wpl_pkt *pkt, uint64_t *key)
{
	struct wpl_openflow_shape shape = wpl_openflow_shape_of(pkt);
	const struct wpl_headers *hdr = &pkt->hdr;
	const uint8_t *data = pkt->data;

	WPL_CLASSIFY_UNROLL
	for (uint32_t i = 0; i < WPL_OF_KEY_WORDS; i++)
		key[i] = 0;
	wpl_openflow_put(key, WPL_OF_AT_TYPE, shape.type);
	wpl_openflow_put(key, WPL_OF_AT_IN_PORT, pkt->in_port);
	wpl_openflow_put(key, WPL_OF_AT_ETH_DST, wpl_mac_at(data));
	wpl_openflow_put(key, WPL_OF_AT_ETH_SRC, wpl_mac_at(data + 6));
	if (wpl_frame_is_tagged(pkt))
		wpl_openflow_put(key, WPL_OF_AT_TCI, wpl_be16(data + 14) | WPL_OF_TAGGED);
	if (!shape.l3)
		return;
	if (!hdr->ip_version) {
		wpl_openflow_put_arp(key, data + shape.l3);
		return;
	}
	wpl_openflow_put_ip(key, hdr, data + shape.l3);
	if (shape.l4 && hdr->proto == WPL_IP_TCP)
		wpl_openflow_put(key, WPL_OF_AT_TCP_FLAGS, wpl_be16(data + shape.l4 + 12) & 0xfff);
	/* Not even a first fragment has ports, so that all of a datagram's take the same way. */
	if (wpl_openflow_has_ports(hdr) && !(hdr->flags & WPL_HDR_FRAGMENT)) {
		wpl_openflow_put(key, WPL_OF_AT_TP_SRC, hdr->sport);
		wpl_openflow_put(key, WPL_OF_AT_TP_DST, hdr->dport);
	}
}

#endif
