/* SPDX-License-Identifier: BSD-3-Clause */

/* Tunnel headers. Each step moves a struct wpl_walk to what the tunnel carries, or says false. */
#ifndef WPL_UNPACK_TUNNEL_DP_H
#define WPL_UNPACK_TUNNEL_DP_H

#include "dp/decode.h"
#include "unpack_image.h"

enum wpl_tunnel_proto {
	WPL_TUNNEL_IPV4 = 4,
	WPL_TUNNEL_IPV6 = 41,
	WPL_TUNNEL_GRE = 47,
};

enum wpl_gre_type {
	WPL_GRE_ERSPAN_III = 0x22eb,
	WPL_GRE_WCCP = 0x883e,
	WPL_GRE_ERSPAN = 0x88be,
};

enum wpl_gre_flags {
	WPL_GRE_CHECKSUM = 0x8000,
	WPL_GRE_ROUTING = 0x4000,
	WPL_GRE_KEY = 0x2000,
	WPL_GRE_SEQUENCE = 0x1000,
	WPL_GRE_ACK = 0x0080,
	WPL_GRE_VERSION = 0x0007,
};

/* GRE's source routes, and GTP's extension headers. */
#define WPL_TUNNEL_MAX_OPTIONS 32u

/* By its protocol and ports alone. */
WPL_DP bool wpl_tunnel_is_likely(const struct wpl_unpack_image *image,
                                 const struct wpl_headers *hdr)
{
	if (hdr->proto != WPL_IP_UDP)
		return hdr->proto == WPL_TUNNEL_GRE || hdr->proto == WPL_TUNNEL_IPV4 ||
		       hdr->proto == WPL_TUNNEL_IPV6;
	return hdr->dport == image->vxlan_port || hdr->dport == image->geneve_port ||
	       hdr->dport == image->gtp_port;
}

WPL_DP bool wpl_tunnel_skip_routes(struct wpl_walk *walk)
{
	for (uint32_t n = 0; n < WPL_TUNNEL_MAX_OPTIONS; n++) {
		uint32_t bytes;

		if (!wpl_walk_need(walk, 4))
			return false;
		bytes = wpl_walk_u8(walk, 3);
		walk->at += 4 + bytes;
		if (!bytes)
			return true;
	}
	wpl_decode_fail(walk->hdr, WPL_DECODE_TOO_DEEP);
	return false;
}

/* RFC 1701 and 2890; version 1 is PPTP's (RFC 2637). ERSPAN: draft-foschiano-erspan. */
WPL_DP bool wpl_tunnel_gre(struct wpl_walk *walk)
{
	uint32_t flags, version;

	if (!wpl_walk_need(walk, 4))
		return false;
	flags = wpl_walk_be16(walk, 0);
	version = flags & WPL_GRE_VERSION;
	wpl_walk_on(walk,
	            4 + (flags & (WPL_GRE_CHECKSUM | WPL_GRE_ROUTING) ? 4 : 0) +
	                    (flags & WPL_GRE_KEY ? 4 : 0) + (flags & WPL_GRE_SEQUENCE ? 4 : 0) +
	                    (version && (flags & WPL_GRE_ACK) ? 4 : 0),
	            wpl_walk_be16(walk, 2));
	if (version > 1 || (version && !(flags & WPL_GRE_SEQUENCE)) ||
	    ((flags & WPL_GRE_ROUTING) && !wpl_tunnel_skip_routes(walk)))
		return false;

	switch (walk->type) {
	case WPL_GRE_ERSPAN: /* type I has neither a sequence number nor a header */
		return wpl_walk_on(walk, flags & WPL_GRE_SEQUENCE ? 8 : 0, WPL_ETHER_BRIDGED);
	case WPL_GRE_ERSPAN_III: {
		bool ip;

		if (!wpl_walk_need(walk, 12))
			return false;
		ip = (wpl_walk_u8(walk, 10) >> 2 & 31) == 2;
		wpl_walk_on(walk, wpl_walk_u8(walk, 11) & 1 ? 20 : 12, WPL_ETHER_BRIDGED);
		return !ip || wpl_walk_raw(walk);
	}
	case WPL_GRE_WCCP: /* version 2 adds a word */
		return wpl_walk_need(walk, 1) &&
		       wpl_walk_on(walk, wpl_walk_u8(walk, 0) >> 4 == 4 ? 0 : 4, WPL_ETHER_IPV4);
	default:
		return walk->type >= WPL_ETHER_MIN;
	}
}

WPL_DP uint32_t wpl_tunnel_network(const struct wpl_walk *walk)
{
	return wpl_walk_be16(walk, 4) << 8 | wpl_walk_u8(walk, 6);
}

/* RFC 7348. */
WPL_DP bool wpl_tunnel_vxlan(struct wpl_walk *walk, uint32_t *network)
{
	if (!wpl_walk_has(walk, 8) || !(wpl_walk_u8(walk, 0) & 0x08))
		return false;
	*network = wpl_tunnel_network(walk);
	return wpl_walk_on(walk, 8, WPL_ETHER_BRIDGED);
}

/* RFC 8926. */
WPL_DP bool wpl_tunnel_geneve(struct wpl_walk *walk, uint32_t *network)
{
	if (!wpl_walk_has(walk, 8) || wpl_walk_u8(walk, 0) >> 6 ||
	    wpl_walk_be16(walk, 2) < WPL_ETHER_MIN)
		return false;
	*network = wpl_tunnel_network(walk);
	return wpl_walk_on(walk, 8 + 4 * wpl_walk_u8(walk, 0), wpl_walk_be16(walk, 2));
}

/* 3GPP TS 29.281: version 1, and only the message that carries a user's packet. */
WPL_DP bool wpl_tunnel_gtp(struct wpl_walk *walk)
{
	uint32_t flags;

	if (!wpl_walk_has(walk, 8) || (wpl_walk_be16(walk, 0) & 0xf0ff) != 0x30ff)
		return false;
	flags = wpl_walk_u8(walk, 0);
	walk->at += flags & 7 ? 12 : 8;
	/* The byte before each extension header names it. */
	for (uint32_t n = 0; flags & 4; n++) {
		if (!wpl_walk_need(walk, 1))
			return false;
		if (!walk->pkt->data[walk->at - 1])
			break;
		if (n == WPL_TUNNEL_MAX_OPTIONS || !wpl_walk_u8(walk, 0)) {
			wpl_decode_fail(walk->hdr, wpl_walk_u8(walk, 0) ? WPL_DECODE_TOO_DEEP
			                                                : WPL_DECODE_BAD_LINK);
			return false;
		}
		walk->at += 4 * wpl_walk_u8(walk, 0);
	}
	return wpl_walk_raw(walk);
}

WPL_DP bool wpl_tunnel_step(const struct wpl_unpack_image *image, const struct wpl_headers *outer,
                            struct wpl_walk *walk, uint32_t *network)
{
	if (outer->proto == WPL_TUNNEL_GRE)
		return wpl_tunnel_gre(walk);
	if (outer->proto != WPL_IP_UDP)
		return wpl_walk_on(
			walk, 0, outer->proto == WPL_TUNNEL_IPV4 ? WPL_ETHER_IPV4 : WPL_ETHER_IPV6);
	if (!(outer->flags & WPL_HDR_L4))
		return false;
	walk->at = outer->payload;
	if (outer->dport == image->vxlan_port)
		return wpl_tunnel_vxlan(walk, network);
	if (outer->dport == image->geneve_port)
		return wpl_tunnel_geneve(walk, network);
	return wpl_tunnel_gtp(walk);
}

/* Where the datagram ended on the wire. */
WPL_DP struct wpl_extent wpl_tunnel_extent(const struct wpl_pkt *outer)
{
	struct wpl_extent extent = {outer->hdr.end, outer->hdr.end};

	if (outer->hdr.flags & WPL_HDR_CUT)
		extent.wire = wpl_frame_extent(outer).wire;
	return extent;
}

/*
 * Move the walk to the frame or IP packet inside `outer`. If there is none, walk->hdr->error tells
 * whether there should have been.
 */
WPL_DP bool wpl_tunnel_enter(const struct wpl_unpack_image *image, struct wpl_walk *walk,
                             uint32_t *network)
{
	struct wpl_headers *hdr = walk->hdr;

	if (!wpl_tunnel_step(image, &walk->pkt->hdr, walk, network))
		return false;
	wpl_decode_layers(walk->pkt, hdr, walk->extent, walk->at, walk->type);
	if (hdr->error || !wpl_decode_addresses(walk->pkt, hdr, walk->extent))
		return false;
	if (walk->type != WPL_ETHER_BRIDGED)
		walk->at = hdr->l3;
	return true;
}

/* Make `inner` the view of what the walk has come to. It shares the outer view's bytes. */
WPL_DP void wpl_tunnel_show(const struct wpl_walk *walk, uint32_t network, struct wpl_pkt *inner)
{
	*inner = *walk->pkt;
	inner->data += walk->at;
	inner->shift += (int32_t)walk->at;
	inner->len = walk->extent.captured - walk->at;
	inner->wire_len = walk->extent.wire - walk->at;
	inner->have = wpl_min(inner->have - walk->at, inner->len);
	inner->link = walk->type == WPL_ETHER_BRIDGED ? WPL_LINK_ETHERNET : (uint32_t)WPL_LINK_RAW;
	inner->meta[WPL_VIEW_NETWORK] = network;
}

#endif
