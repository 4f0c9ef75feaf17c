/* SPDX-License-Identifier: BSD-3-Clause */

/* The unpack stage's data path. unpack_image.h has the design. */
#ifndef WPL_UNPACK_DP_H
#define WPL_UNPACK_DP_H

#include "defrag_dp.h"
#include "tunnel_dp.h"

WPL_DP bool wpl_unpack_opens_tunnels(const struct wpl_ctx *ctx)
{
	return (ctx->generation->wants & WPL_WANT_VIEWS) && wpl_unpack_image_of(ctx)->depth;
}

/* Give the packet one more level, if its view at this one is a tunnel that carries IP. */
WPL_DP bool wpl_unpack_tunnel(const struct wpl_ctx *ctx, struct wpl_pkt *pkt, uint32_t level)
{
	const struct wpl_unpack_image *image = wpl_unpack_image_of(ctx);
	struct wpl_pkt *outer = wpl_view(ctx, pkt, level), *inner;
	uint32_t network = level ? outer->meta[WPL_VIEW_NETWORK] : 0;
	struct wpl_headers found;
	struct wpl_walk walk;

	if (!wpl_tunnel_is_likely(image, &outer->hdr) || !outer->hdr.l4 ||
	    (outer->hdr.flags & WPL_HDR_FRAGMENT))
		return false;
	wpl_headers_clear(&found);
	walk = wpl_walk_from(outer, &found, wpl_tunnel_extent(outer), outer->hdr.l4, 0);
	if (!wpl_tunnel_enter(image, &walk, &network) || level == image->depth) {
		/* The decoder says the same of PPP's header compression, which hides nothing new.
		 */
		if (found.ip_version ||
		    (found.error == WPL_DECODE_TOO_DEEP && found.ether_type != WPL_ETHER_PPP))
			wpl_unpack_fault(ctx, pkt, WPL_TUNNEL_TOO_DEEP);
		else if (found.error)
			wpl_count(ctx, WPL_TUNNEL_MALFORMED, 1);
		return false;
	}
	pkt->views++;
	inner = wpl_view(ctx, pkt, level + 1);
	wpl_tunnel_show(&walk, network, inner);
	wpl_unpack_decode(inner);
	wpl_count(ctx, WPL_TUNNEL_OPENED, 1);
	return true;
}

/* It takes a copy of the context, which in its caller then stays in registers. */
WPL_DP_CALL void wpl_unpack_levels(struct wpl_ctx copy)
{
	const struct wpl_ctx *ctx = &copy;
	bool entered = false, deeper = true;

	if (wpl_rank() == 0)
		ctx->slice->views = wpl_unpack_scratch_of(ctx)->views;
	wpl_sync();
	for (uint32_t level = 0; deeper; level++) {
		entered = wpl_defrag_level(ctx, level, entered);
		deeper = false;
		WPL_EACH(i, wpl_unpack_opens_tunnels(ctx) ? ctx->slice->count : 0) {
			struct wpl_pkt *pkt = &ctx->slice->pkts[i];

			if (wpl_pkt_is_here(ctx, pkt) && wpl_levels(pkt) > level)
				deeper |= wpl_unpack_tunnel(ctx, pkt, level);
		}
		deeper = wpl_sync_any(deeper);
	}
	if (entered && wpl_rank() == 0)
		wpl_release(); /* the next wpl_defrag_enter() then sees the table */
}

WPL_DP void wpl_unpack_run(const struct wpl_ctx *ctx)
{
	const struct wpl_unpack_image *image = wpl_unpack_image_of(ctx);
	bool tunnels = wpl_unpack_opens_tunnels(ctx), any = false;

	WPL_EACH(i, ctx->slice->count) {
		const struct wpl_pkt *pkt = &ctx->slice->pkts[i];

		if (WPL_UNLIKELY((pkt->hdr.flags & WPL_HDR_FRAGMENT) ||
		                 (tunnels && wpl_tunnel_is_likely(image, &pkt->hdr))))
			any |= wpl_pkt_is_here(ctx, pkt);
	}
	if (WPL_UNLIKELY(wpl_sync_any(any)))
		wpl_unpack_levels(*ctx);
	if (wpl_rank() == 0)
		wpl_milestone_pass(ctx, &wpl_unpack_state_of(ctx)->done);
}

#endif
