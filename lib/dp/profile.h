/* SPDX-License-Identifier: BSD-3-Clause */

/* Where the time goes. A sample of slices and jobs is timed, so the profile is always on. */
#ifndef WPL_DP_PROFILE_H
#define WPL_DP_PROFILE_H

#include "stage.h"

WPL_DP struct wpl_profile_cell *wpl_profile_cell(const struct wpl_ctx *ctx, uint32_t part)
{
	return &ctx->frame->profile[ctx->copy * WPL_N_PARTS + part];
}

/* One thread adds the time since `from` to a part, and gets the time. */
WPL_DP_COLD uint64_t wpl_profile_add(struct wpl_profile_cell *cell, uint64_t from)
{
	uint64_t now = wpl_clock_ns();

	wpl_tally(&cell->ns, now - from);
	wpl_tally(&cell->samples, 1);
	return now;
}

/* The team has finished this part of its slice. A tick's time is all one part. */
WPL_DP void wpl_profile_mark(const struct wpl_ctx *ctx, uint32_t part)
{
	struct wpl_slice *slice = ctx->slice;

	if (WPL_LIKELY(!slice->sampled) || wpl_rank() || (slice->tick && part != WPL_PART_VERDICTS))
		return;
	slice->marked_ns = wpl_profile_add(
		wpl_profile_cell(ctx, slice->tick ? (uint32_t)WPL_PART_TICKS : part),
		slice->marked_ns);
}

/* Before a stage: count its packets, and the warps that they would fill at a thread each. */
WPL_DP void wpl_profile_count(const struct wpl_ctx *ctx)
{
	struct wpl_profile_cell *cell = wpl_profile_cell(ctx, WPL_PART_STAGES + ctx->stage_index);

	if (WPL_LIKELY(!ctx->slice->sampled))
		return;
	WPL_EACH(warp, (ctx->slice->count + WPL_WARP - 1) / WPL_WARP) {
		uint32_t packets = 0;

		for (uint32_t place = warp * WPL_WARP;
		     place < wpl_min((warp + 1) * WPL_WARP, ctx->slice->count); place++)
			packets += wpl_scheduled(ctx, place) != NULL;
		wpl_tally(&cell->packets, packets);
		wpl_tally(&cell->warps, packets != 0);
	}
	wpl_sync();
	if (wpl_rank() == 0 && !ctx->slice->tick)
		ctx->slice->marked_ns = wpl_clock_ns();
}

#endif
