/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What lies inside a packet, as the unpack stage has found it.
 *
 * Level 0 is the packet, or the whole datagram if it is the fragment that completes one. The levels
 * above are what its tunnels carry. A view is a struct wpl_pkt with bytes, headers, time and frame,
 * and lasts until the slice ends. Verdicts go on the packet itself.
 *
 * A view with WPL_HDR_FRAGMENT completes nothing, and is the last. Its payload comes again with the
 * whole datagram.
 */
#ifndef WPL_DP_VIEWS_H
#define WPL_DP_VIEWS_H

#include "stage.h"

#define WPL_MAX_LEVELS 4u

/* The bits of pkt->views. */
enum wpl_view_flags {
	WPL_VIEW_INNER = 3, /* the number of levels above 0 */
	WPL_VIEW_REASSEMBLED =
		1 << 2, /* level 0 is not the packet itself; in a view: it is joined */
	WPL_VIEW_KNOWN_ONLY = 1 << 3,  /* it may belong to a flow, but not open one */
	WPL_VIEW_PROVISIONAL = 1 << 4, /* a flow that it opens is not yet allowed */
	WPL_VIEW_UNDECIDED = 1 << 5,   /* the firewall's late half is to judge it */
};

/* Above level 0, this word of `meta` is the nearest VXLAN or Geneve network identifier, or 0. */
#define WPL_VIEW_NETWORK 0

WPL_DP uint32_t wpl_levels(const struct wpl_pkt *pkt)
{
	return 1 + (pkt->views & WPL_VIEW_INNER);
}

WPL_DP uint32_t wpl_pkt_index(const struct wpl_ctx *ctx, const struct wpl_pkt *pkt)
{
	return (uint32_t)(pkt - ctx->slice->pkts);
}

/* slice->views has WPL_SLICE entries for each level. */
WPL_DP struct wpl_pkt *wpl_view(const struct wpl_ctx *ctx, struct wpl_pkt *pkt, uint32_t level)
{
	if (WPL_LIKELY(!level && !(pkt->views & WPL_VIEW_REASSEMBLED)))
		return pkt;
	return &ctx->slice->views[level * WPL_SLICE + wpl_pkt_index(ctx, pkt)];
}

#endif
