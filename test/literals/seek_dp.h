/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef TEST_LITERALS_SEEK_DP_H
#define TEST_LITERALS_SEEK_DP_H

#include "dp/stage.h"
#include "literals/literals_dp.h"
#include "seek.h"

#define WPL_CATALOG seek_catalog
#define WPL_MODULES(X) X(seek)

WPL_DP void wpl_seek_run(const struct wpl_ctx *ctx)
{
	WPL_EACH_PACKET_GROUP(ctx, pkt) {
		uint32_t start = SEEK_HEADER + pkt->data[SEEK_LEAD];
		uint32_t hash = SEEK_NOTHING;
		struct wpl_literal_scan scan;

		wpl_literals_begin(&scan, (const struct wpl_literal_set *)wpl_image(ctx),
		                   pkt->data + start, pkt->len - start - pkt->data[SEEK_TRAIL],
		                   wpl_be32(pkt->data + SEEK_OFFSET));
		for (uint32_t id; (id = wpl_literals_next(&scan)) != WPL_NONE;)
			hash = SEEK_MIX(hash, id);
		/* Each thread has its turn to be the one that is believed. */
		if (wpl_group_rank() == pkt->frame % WPL_GROUP)
			wpl_decide(ctx, pkt, hash);
	}
}

#endif
