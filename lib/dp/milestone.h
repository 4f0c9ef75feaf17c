/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A point that every slice of a lane passes, for order that few slices need.
 *
 * A turn (stage.h) makes each slice wait for the one before it. Passing a milestone is one store,
 * and only a slice that cares waits, for all earlier ones at once. The frame keeps one itself:
 * lane->state->ended.
 */
#ifndef WPL_DP_MILESTONE_H
#define WPL_DP_MILESTONE_H

#include "stage.h"

/* One thread calls it: after a barrier and wpl_release(), if the team has something to publish. */
WPL_DP void wpl_milestone_pass(const struct wpl_ctx *ctx, struct wpl_milestone *milestone)
{
	wpl_store(&milestone->passed[ctx->slice->number % WPL_MAX_IN_FLIGHT],
	          ctx->slice->number + 1);
}

/* The whole team waits for the lane's earlier slices. Those beyond the list's depth have ended. */
WPL_DP void wpl_milestone_await(const struct wpl_ctx *ctx, const struct wpl_milestone *milestone)
{
	WPL_EACH(back, (ctx->frame->depth << ctx->frame->slice_bits) - 1) {
		uint32_t earlier = ctx->slice->number - 1 - back;
		const uint32_t *passed = &milestone->passed[earlier % WPL_MAX_IN_FLIGHT];

		while ((int32_t)(wpl_load(passed) - earlier) <= 0)
			wpl_pause();
	}
	wpl_acquire(); /* pairs with the releases before their wpl_milestone_pass() */
	wpl_sync();
}

#endif
