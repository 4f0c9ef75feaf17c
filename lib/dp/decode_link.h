/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The decoder below IP: link headers, tags, labels and PPP.
 *
 * Each layer is named by an ether type, and a step over it yields the next. The walk ends with
 * hdr->ether_type and hdr->l3 at the first layer that it does not open, or with an error.
 */
#ifndef WPL_DP_DECODE_LINK_H
#define WPL_DP_DECODE_LINK_H

#include "decode_base.h"

/* Tags, labels and other layers between the link header and IP. */
#define WPL_MAX_LINK_LAYERS 32u

enum wpl_link_type {
	WPL_LINK_NULL = 0,
	WPL_LINK_PPP = 9,
	WPL_LINK_RAW_12 = 12, /* DLT_RAW of most systems, which some programs put in files */
	WPL_LINK_RAW_14 = 14, /* and OpenBSD's */
	WPL_LINK_PPP_HDLC = 50,
	WPL_LINK_PPPOE = 51,
	WPL_LINK_RAW = 101,
	WPL_LINK_CISCO_HDLC = 104,
	WPL_LINK_LOOP = 108,
	WPL_LINK_COOKED = 113,
	WPL_LINK_IPV4 = 228,
	WPL_LINK_IPV6 = 229,
	WPL_LINK_COOKED_V2 = 276,
};

/* On any other link, every packet decodes to WPL_DECODE_BAD_LINK. */
WPL_DP bool wpl_link_is_decoded(uint32_t link)
{
	switch (link & WPL_LINK_TYPE_MASK) {
	case WPL_LINK_NULL:
	case WPL_LINK_ETHERNET:
	case WPL_LINK_PPP:
	case WPL_LINK_RAW_12:
	case WPL_LINK_RAW_14:
	case WPL_LINK_PPP_HDLC:
	case WPL_LINK_PPPOE:
	case WPL_LINK_RAW:
	case WPL_LINK_CISCO_HDLC:
	case WPL_LINK_LOOP:
	case WPL_LINK_COOKED:
	case WPL_LINK_IPV4:
	case WPL_LINK_IPV6:
	case WPL_LINK_COOKED_V2:
		return true;
	default:
		return false;
	}
}

/* A layer of ether type `type` begins at `at`. The steps below return false to end the walk. */
struct wpl_walk {
	struct wpl_pkt *pkt;
	struct wpl_headers *hdr;
	struct wpl_extent extent;
	uint32_t at;
	uint32_t type;
};

WPL_DP struct wpl_walk wpl_walk_from(struct wpl_pkt *pkt, struct wpl_headers *hdr,
                                     struct wpl_extent extent, uint32_t at, uint32_t type)
{
	struct wpl_walk walk = {pkt, hdr, extent, at, type};

	return walk;
}

WPL_DP bool wpl_walk_need(struct wpl_walk *walk, uint32_t bytes)
{
	return wpl_decode_need(walk->pkt, walk->hdr, walk->extent, walk->at + bytes,
	                       WPL_DECODE_BAD_LINK);
}

/* For bytes that a sound frame may lack: only their loss to the snap length is an error. */
WPL_DP bool wpl_walk_has(struct wpl_walk *walk, uint32_t bytes)
{
	return wpl_decode_need(walk->pkt, walk->hdr, walk->extent, walk->at + bytes, WPL_DECODE_OK);
}

WPL_DP uint32_t wpl_walk_u8(const struct wpl_walk *walk, uint32_t offset)
{
	return walk->pkt->data[walk->at + offset];
}

WPL_DP uint32_t wpl_walk_be16(const struct wpl_walk *walk, uint32_t offset)
{
	return wpl_be16(walk->pkt->data + walk->at + offset);
}

WPL_DP bool wpl_walk_on(struct wpl_walk *walk, uint32_t bytes, uint32_t type)
{
	walk->at += bytes;
	walk->type = type;
	return true;
}

/* A header of fixed size that ends with an ether type. */
WPL_DP bool wpl_walk_shim(struct wpl_walk *walk, uint32_t bytes)
{
	return wpl_walk_need(walk, bytes) &&
	       wpl_walk_on(walk, bytes, wpl_walk_be16(walk, bytes - 2));
}

WPL_DP bool wpl_ether_is_ip(uint32_t type)
{
	return type == WPL_ETHER_IPV4 || type == WPL_ETHER_IPV6;
}

WPL_DP bool wpl_ether_is_vlan(uint32_t type)
{
	return type == WPL_ETHER_VLAN || type == WPL_ETHER_QINQ || type == WPL_ETHER_QINQ_9100 ||
	       type == WPL_ETHER_QINQ_9200 || type == WPL_ETHER_QINQ_9300;
}

WPL_DP bool wpl_walk_vlan(struct wpl_walk *walk)
{
	struct wpl_headers *hdr = walk->hdr;

	if (!wpl_walk_need(walk, 4))
		return false;
	if (hdr->n_vlans == 0)
		hdr->vlan[0] = (uint16_t)wpl_walk_be16(walk, 0);
	else if (hdr->n_vlans == 1)
		hdr->vlan[1] = (uint16_t)wpl_walk_be16(walk, 0);
	hdr->n_vlans++;
	return wpl_walk_on(walk, 4, wpl_walk_be16(walk, 2));
}

/* IEEE 802.2. IP has a service access point of its own, and rides in SNAP (RFC 1042, 802.1H). */
WPL_DP bool wpl_walk_llc(struct wpl_walk *walk)
{
	uint32_t saps;

	walk->type = WPL_ETHER_LLC;
	if (!wpl_walk_need(walk, 3))
		return false;
	saps = wpl_walk_be16(walk, 0) & 0xfefe;
	if (saps >> 8 == 0x06 && wpl_walk_u8(walk, 2) == 3)
		return wpl_walk_on(walk, 3, WPL_ETHER_IPV4);
	if (saps != 0xaaaa || !wpl_walk_need(walk, 8) || wpl_walk_be16(walk, 3) != 0)
		return false;
	if (wpl_walk_u8(walk, 5) != 0 && wpl_walk_u8(walk, 5) != 0xf8)
		return false;
	return wpl_walk_on(walk, 8, wpl_walk_be16(walk, 6));
}

/* RFC 1661, with or without the address and control bytes, and with a protocol of either size. */
WPL_DP bool wpl_walk_ppp(struct wpl_walk *walk)
{
	uint32_t bytes = 0;
	uint32_t protocol;

	if (!wpl_walk_need(walk, 2))
		return false;
	if (wpl_walk_be16(walk, 0) == 0xff03) {
		bytes = 2;
		if (!wpl_walk_need(walk, 4))
			return false;
	}
	protocol = wpl_walk_u8(walk, bytes++);
	if (!(protocol & 1))
		protocol = protocol << 8 | wpl_walk_u8(walk, bytes++);

	switch (protocol) {
	case 0x0021:
		return wpl_walk_on(walk, bytes, WPL_ETHER_IPV4);
	case 0x0057:
		return wpl_walk_on(walk, bytes, WPL_ETHER_IPV6);
	case 0x0281:
	case 0x0283:
		return wpl_walk_on(walk, bytes, WPL_ETHER_MPLS);
	case 0x0031: /* bridging (RFC 3518): flags, then MAC type 1 for Ethernet */
		return wpl_walk_need(walk, bytes + 2) && wpl_walk_u8(walk, bytes + 1) == 1 &&
		       wpl_walk_on(walk, bytes + 2, WPL_ETHER_BRIDGED);
	case 0x002d:
	case 0x002f: /* IP, but with Van Jacobson's compression, which takes the link's history */
		wpl_decode_fail(walk->hdr, WPL_DECODE_TOO_DEEP);
		return false;
	default:
		return false;
	}
}

/* Whether an Ethernet header, `offset` bytes on, would have a type that leads somewhere. */
WPL_DP bool wpl_walk_sees_ethernet(struct wpl_walk *walk, uint32_t offset)
{
	uint32_t type;

	if (!wpl_walk_has(walk, offset + 14))
		return false;
	type = wpl_walk_be16(walk, offset + 12);
	return wpl_ether_is_ip(type) || wpl_ether_is_vlan(type) || type == WPL_ETHER_ARP ||
	       type == WPL_ETHER_MPLS || type == WPL_ETHER_PPPOE || type == WPL_ETHER_PBB;
}

/* Whether an IP header here would have a length that fits. Six bytes are present. */
WPL_DP bool wpl_walk_sees_ip(const struct wpl_walk *walk, uint32_t version)
{
	uint32_t room = walk->extent.wire - walk->at;

	if (version == 6)
		return 40 + wpl_walk_be16(walk, 4) <= room;
	return (wpl_walk_u8(walk, 0) & 15) >= 5 && wpl_walk_be16(walk, 2) >= 20 &&
	       wpl_walk_be16(walk, 2) <= room;
}

/*
 * Nothing names what lies below a label stack, so go by its first four bits, as routers do (RFC
 * 4928, 4385). A pseudowire without a control word begins with a MAC address, which can be
 * anything.
 */
WPL_DP bool wpl_walk_below_labels(struct wpl_walk *walk)
{
	uint32_t nibble;

	if (!wpl_walk_need(walk, 1))
		return false;
	nibble = wpl_walk_u8(walk, 0) >> 4;
	if (nibble == 4 || nibble == 6) {
		if (wpl_walk_has(walk, 6) && !wpl_walk_sees_ip(walk, nibble) &&
		    wpl_walk_sees_ethernet(walk, 0))
			return wpl_walk_on(walk, 0, WPL_ETHER_BRIDGED);
		return wpl_walk_on(walk, 0, nibble == 4 ? WPL_ETHER_IPV4 : WPL_ETHER_IPV6);
	}
	if (nibble == 0 && wpl_walk_sees_ethernet(walk, 4))
		return wpl_walk_on(walk, 4, WPL_ETHER_BRIDGED);
	if (nibble == 1 && wpl_walk_has(walk, 4) && wpl_walk_be16(walk, 0) == 0x1000) {
		if (wpl_walk_be16(walk, 2) == 0x0021)
			return wpl_walk_on(walk, 4, WPL_ETHER_IPV4);
		if (wpl_walk_be16(walk, 2) == 0x0057)
			return wpl_walk_on(walk, 4, WPL_ETHER_IPV6);
	}
	return wpl_walk_sees_ethernet(walk, 0) && wpl_walk_on(walk, 0, WPL_ETHER_BRIDGED);
}

WPL_DP bool wpl_walk_label(struct wpl_walk *walk)
{
	bool bottom;

	if (!wpl_walk_need(walk, 4))
		return false;
	bottom = wpl_walk_u8(walk, 2) & 1;
	walk->at += 4;
	return !bottom || wpl_walk_below_labels(walk);
}

WPL_DP bool wpl_walk_step(struct wpl_walk *walk)
{
	if (wpl_ether_is_vlan(walk->type))
		return wpl_walk_vlan(walk);
	if (walk->type < WPL_ETHER_MIN || walk->type == WPL_ETHER_JUMBO_LLC)
		return wpl_walk_llc(walk);

	switch (walk->type) {
	case WPL_ETHER_MPLS:
	case WPL_ETHER_MPLS_MULTICAST:
		return wpl_walk_label(walk);
	case WPL_ETHER_PPPOE:
		return wpl_walk_need(walk, 6) && wpl_walk_on(walk, 6, WPL_ETHER_PPP);
	case WPL_ETHER_PPP:
		return wpl_walk_ppp(walk);
	case WPL_ETHER_BRIDGED:
		return wpl_walk_shim(walk, 14);
	case WPL_ETHER_PBB:
		return wpl_walk_shim(walk, 18);
	case WPL_ETHER_E_TAG:
		return wpl_walk_shim(walk, 8);
	case WPL_ETHER_VN_TAG:
	case WPL_ETHER_HSR:
	case WPL_ETHER_R_TAG:
		return wpl_walk_shim(walk, 6);
	default:
		return false;
	}
}

WPL_DP void wpl_walk_end(const struct wpl_walk *walk)
{
	walk->hdr->ether_type = (uint16_t)walk->type;
	walk->hdr->l3 = walk->at;
}

/* Walk on from a layer of this ether type. Nothing is passed by address, to stay in registers. */
WPL_DP_COLD void wpl_decode_layers(struct wpl_pkt *pkt, struct wpl_headers *hdr,
                                   struct wpl_extent extent, uint32_t at, uint32_t type)
{
	struct wpl_walk walk = wpl_walk_from(pkt, hdr, extent, at, type);

	for (uint32_t depth = 1; wpl_walk_step(&walk); depth++) {
		if (depth > WPL_MAX_LINK_LAYERS) {
			wpl_decode_fail(hdr, WPL_DECODE_TOO_DEEP);
			break;
		}
	}
	wpl_walk_end(&walk);
}

/* Linux cooked headers give some small numbers a meaning of their own; none is a length. */
WPL_DP bool wpl_walk_cooked(struct wpl_walk *walk, uint32_t bytes, uint32_t type_at,
                            uint32_t device_at)
{
	const uint32_t netlink_device = 824;
	uint32_t type;
	bool netlink;

	if (!wpl_walk_need(walk, bytes))
		return false;
	type = wpl_walk_be16(walk, type_at);
	netlink = wpl_walk_be16(walk, device_at) == netlink_device;
	walk->at += bytes;
	if (netlink || (type < WPL_ETHER_MIN && type != 3 && type != 4))
		return false;
	return wpl_walk_on(walk, 0, type == 3 ? (uint32_t)WPL_ETHER_BRIDGED : type);
}

WPL_DP bool wpl_walk_raw(struct wpl_walk *walk)
{
	uint32_t version;

	if (!wpl_walk_need(walk, 1))
		return false;
	version = wpl_walk_u8(walk, 0) >> 4;
	if (version == 4 || version == 6)
		return wpl_walk_on(walk, 0, version == 4 ? WPL_ETHER_IPV4 : WPL_ETHER_IPV6);
	wpl_decode_fail(walk->hdr, WPL_DECODE_BAD_LINK);
	return false;
}

/*
 * An address family, or on some systems an ether type. Converted files often have it in the wrong
 * byte order, so that is told from the value and not from WPL_LINK_SWAPPED.
 */
WPL_DP bool wpl_walk_loopback(struct wpl_walk *walk)
{
	uint32_t family;

	if (!wpl_walk_need(walk, 4))
		return false;
	family = wpl_walk_be16(walk, 2);
	if (wpl_walk_be16(walk, 0) && !wpl_ether_is_ip(family))
		family = wpl_walk_u8(walk, 1) << 8 | wpl_walk_u8(walk, 0);
	walk->at += 4;
	switch (family) {
	case 2:
	case WPL_ETHER_IPV4:
		return wpl_walk_on(walk, 0, WPL_ETHER_IPV4);
	case 24: /* NetBSD, OpenBSD */
	case 28: /* FreeBSD */
	case 30: /* macOS */
	case WPL_ETHER_IPV6:
		return wpl_walk_on(walk, 0, WPL_ETHER_IPV6);
	default: /* Linux, Solaris and Windows number IPv6 as the BSDs do other protocols */
		return (family == 10 || family == 23 || family == 26) && wpl_walk_has(walk, 1) &&
		       wpl_walk_u8(walk, 0) >> 4 == 6 && wpl_walk_on(walk, 0, WPL_ETHER_IPV6);
	}
}

/* Serial links carry PPP or Cisco's framing, which its address byte gives away. */
WPL_DP bool wpl_walk_serial(struct wpl_walk *walk)
{
	if (!wpl_walk_need(walk, 1))
		return false;
	if ((wpl_walk_u8(walk, 0) & 0x7f) == 0x0f)
		return wpl_walk_shim(walk, 4);
	return wpl_walk_on(walk, 0, WPL_ETHER_PPP);
}

WPL_DP bool wpl_walk_link_header(struct wpl_walk *walk)
{
	switch (walk->pkt->link & WPL_LINK_TYPE_MASK) {
	case WPL_LINK_ETHERNET:
		return wpl_walk_shim(walk, 14);
	case WPL_LINK_COOKED:
		return wpl_walk_cooked(walk, 16, 14, 2);
	case WPL_LINK_COOKED_V2:
		return wpl_walk_cooked(walk, 20, 0, 8);
	case WPL_LINK_RAW:
	case WPL_LINK_RAW_12:
	case WPL_LINK_RAW_14:
	case WPL_LINK_IPV4:
	case WPL_LINK_IPV6:
		return wpl_walk_raw(walk);
	case WPL_LINK_NULL:
	case WPL_LINK_LOOP:
		return wpl_walk_loopback(walk);
	case WPL_LINK_PPP:
	case WPL_LINK_PPP_HDLC:
		return wpl_walk_serial(walk);
	case WPL_LINK_PPPOE:
		return wpl_walk_need(walk, 2) &&
		       wpl_walk_on(walk, 0,
		                   wpl_walk_u8(walk, 1) ? WPL_ETHER_PPPOE_DISCOVERY
		                                        : WPL_ETHER_PPPOE);
	case WPL_LINK_CISCO_HDLC:
		return wpl_walk_shim(walk, 4);
	default:
		wpl_decode_fail(walk->hdr, WPL_DECODE_BAD_LINK);
		return false;
	}
}

WPL_DP_COLD void wpl_decode_any_link(struct wpl_pkt *pkt, struct wpl_extent extent)
{
	struct wpl_walk walk = wpl_walk_from(pkt, &pkt->hdr, extent, 0, WPL_ETHER_LLC);

	if (wpl_walk_link_header(&walk) && !wpl_ether_is_ip(walk.type))
		wpl_decode_layers(pkt, &pkt->hdr, extent, walk.at, walk.type);
	else
		wpl_walk_end(&walk);
}

/* Fill in the link's part of pkt->hdr, which is zero. IP behind one tag or none stays inline. */
WPL_DP void wpl_decode_link(struct wpl_pkt *pkt, struct wpl_extent extent)
{
	struct wpl_headers *hdr = &pkt->hdr;

	if (WPL_LIKELY(pkt->link == WPL_LINK_ETHERNET && wpl_decode_peek(pkt, extent, 18))) {
		const uint8_t *frame = pkt->data;
		uint16_t type = wpl_be16(frame + 12);

		if (WPL_LIKELY(wpl_ether_is_ip(type))) {
			hdr->ether_type = type;
			hdr->l3 = 14;
			return;
		}
		if (type == WPL_ETHER_VLAN && wpl_ether_is_ip(wpl_be16(frame + 16))) {
			hdr->vlan[0] = wpl_be16(frame + 14);
			hdr->n_vlans = 1;
			hdr->ether_type = wpl_be16(frame + 16);
			hdr->l3 = 18;
			return;
		}
	}
	wpl_decode_any_link(pkt, extent);
}

#endif
