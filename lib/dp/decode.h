/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The one decoder that every module relies on. One thread decodes a packet, and has no state.
 *
 * It fills in whatever it can reach, and an error does not take that back: a packet with a wrong
 * length still has its addresses and ports. So a packet is one of three things:
 *
 *  - ip_version is set: IP. With an error, some later field is missing or not to be trusted.
 *  - No ip_version and no error: not IP. ether_type and l3 name the layer that was not opened.
 *  - No ip_version and an error: unknown. It may be IP, so a firewall must not let it by.
 *
 * l4 is set once the IP headers are whole; in a later fragment it is where the data begins. All
 * bytes before l4 and before payload may be read without wpl_pkt_need(). n_vlans counts every tag,
 * also those that `vlan` has no room for. Checksums are not verified, and tunnels not opened.
 */
#ifndef WPL_DP_DECODE_H
#define WPL_DP_DECODE_H

#include "decode_ip.h"
#include "decode_link.h"

/* A damaged capture may claim fewer bytes on the wire than it holds. */
WPL_DP struct wpl_extent wpl_frame_extent(const struct wpl_pkt *pkt)
{
	struct wpl_extent extent = {pkt->len, wpl_max(pkt->len, pkt->wire_len)};

	return extent;
}

WPL_DP void wpl_headers_clear(struct wpl_headers *hdr)
{
#if WPL_ON_GPU
	*hdr = wpl_headers(); /* in words; memset() would go byte by byte */
#else
	memset(hdr, 0, sizeof(*hdr));
#endif
}

/* Fill in all of pkt->hdr from the packet's link, data, len and wire_len. */
WPL_DP void wpl_decode(struct wpl_pkt *pkt)
{
	struct wpl_extent extent = wpl_frame_extent(pkt);

	wpl_headers_clear(&pkt->hdr);
	wpl_decode_link(pkt, extent);
	wpl_decode_ip(pkt, &pkt->hdr, extent);
}

/* The same as far as src, dst and ip_version, which is all that steering needs. */
WPL_DP void wpl_decode_network(struct wpl_pkt *pkt)
{
	struct wpl_extent extent = wpl_frame_extent(pkt);

	wpl_headers_clear(&pkt->hdr);
	wpl_decode_link(pkt, extent);
	wpl_decode_addresses(pkt, &pkt->hdr, extent);
}

/*
 * Decode what the datagram `outer` carries from offset `at` on, given its ether type
 * (WPL_ETHER_BRIDGED for an Ethernet frame). Nothing past outer->end is read. What goes on in
 * another fragment counts as cut short. `inner` may be `outer`.
 */
WPL_DP void wpl_decode_inner(struct wpl_pkt *pkt, const struct wpl_headers *outer, uint32_t at,
                             uint32_t ether_type, struct wpl_headers *inner)
{
	struct wpl_extent extent = {outer->end, outer->end};

	if (outer->flags & WPL_HDR_FRAGMENT)
		extent.wire = wpl_max(outer->end, outer->l4 + UINT16_MAX);
	else if (outer->flags & WPL_HDR_CUT)
		extent.wire = wpl_frame_extent(pkt).wire;
	wpl_headers_clear(inner);
	if (!wpl_decode_need(pkt, inner, extent, at, WPL_DECODE_BAD_LINK))
		return;
	wpl_decode_layers(pkt, inner, extent, at, ether_type);
	wpl_decode_ip(pkt, inner, extent);
}

#endif
