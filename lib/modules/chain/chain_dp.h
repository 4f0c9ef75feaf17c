/* SPDX-License-Identifier: BSD-3-Clause */

/* The chain stage gives each packet the path of the first expression that it matches. */
#ifndef WPL_CHAIN_DP_H
#define WPL_CHAIN_DP_H

#include "chain_image.h"
#include "modules/filter/filter_dp.h"

WPL_DP void wpl_chain_run(const struct wpl_ctx *ctx)
{
	const struct wpl_chain_image *image = (const struct wpl_chain_image *)wpl_image(ctx);

	WPL_EACH_PACKET(ctx, pkt) {
		uint32_t path = 0;

		for (; path < image->n_chains && image->filters[path]; path++) {
			uint32_t verdict = wpl_filter_packet(
				(const struct wpl_filter_image *)((const uint8_t *)image +
			                                          image->filters[path]),
				pkt);

			if (verdict == WPL_FILTER_ACCEPT)
				break;
			if (verdict == WPL_FILTER_FAULT)
				wpl_fault(ctx, pkt, WPL_CHAIN_GAVE_UP);
		}
		if (path == image->n_chains)
			wpl_count(ctx, WPL_CHAIN_UNMATCHED, 1);
		ctx->slice->paths[pkt - ctx->slice->pkts] = ctx->generation->paths[path];
	}
}

#endif
