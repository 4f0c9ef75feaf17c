/* SPDX-License-Identifier: BSD-3-Clause */

/* The l7 stage's data path. l7_image.h has the design. */
#ifndef WPL_L7_DP_H
#define WPL_L7_DP_H

#include "l7_files_dp.h"

/* In visit->app between the two steps, for a flow that has no name; 0 is for one not followed. */
#define WPL_L7_NOT_YET 0xffffu

/* Its name will never change again. */
WPL_DP bool wpl_l7_is_settled(uint32_t word, uint32_t app)
{
	return !word && app != WPL_APP_UNKNOWN;
}

WPL_DP void wpl_l7_visit(const struct wpl_ctx *ctx, const struct wpl_l7_image *image,
                         struct wpl_l7_progress *progress, const struct wpl_visit *visit)
{
	bool had_name = progress->app != WPL_APP_UNKNOWN;
	bool done = true;

	if (image->use_builtin || ctx->generation->wants & WPL_WANT_BUILTIN_NAMES) {
		wpl_l7_builtin_visit(ctx, image, progress, visit);
		done = wpl_l7_builtin_is_done(progress->word);
	}
	if (image->n_groups && !(progress->word & WPL_L7_FILES_DONE)) {
		wpl_l7_files_visit(ctx, image, progress, visit);
		done = done && progress->word & WPL_L7_FILES_DONE;
	}
	if (!had_name && progress->app != WPL_APP_UNKNOWN)
		wpl_count(ctx, WPL_L7_NAMED, 1);
	if (!progress->word || !(done || visit->flags & WPL_VISIT_END))
		return;
	progress->word = 0;
	if (progress->app == WPL_APP_UNKNOWN) {
		progress->app = WPL_APP_FAILED;
		wpl_count(ctx, WPL_L7_FAILED, 1);
	}
}

/* Take the flow's visits in order, for as long as its name can change. */
WPL_DP_CALL void wpl_l7_follow(const struct wpl_ctx *ctx, struct wpl_visit *visit)
{
	const struct wpl_l7_image *image = (const struct wpl_l7_image *)wpl_image(ctx);
	struct wpl_flow *flow = visit->flow;
	struct wpl_l7_progress progress = {flow->words[WPL_SLOT_L7], flow->app, 0};

	if (image->n_groups && progress.word && !(progress.word & WPL_L7_FILES_DONE)) {
		progress.block = progress.word;
		progress.word = wpl_l7_block_at(ctx, progress.block)->word;
	}
	for (; visit && !wpl_l7_is_settled(progress.word | progress.block, progress.app);
	     visit = wpl_visit_next(visit)) {
		if (visit->len || visit->n_pages || visit->flags & WPL_VISIT_END)
			wpl_l7_visit(ctx, image, &progress, visit);
		visit->app = (uint16_t)(progress.app ? progress.app : WPL_L7_NOT_YET);
	}
	if (progress.block)
		wpl_l7_block_at(ctx, progress.block)->word = progress.word;
	flow->words[WPL_SLOT_L7] = progress.block ? progress.block : progress.word;
	flow->app = (uint16_t)progress.app;
}

WPL_DP bool wpl_l7_reads(const struct wpl_flow *flow)
{
	return wpl_flow_proto(flow) == WPL_L7_TCP || wpl_flow_proto(flow) == WPL_L7_UDP;
}

WPL_DP void wpl_l7_run(const struct wpl_ctx *ctx)
{
	WPL_EACH_VISIT(ctx, visit)
	{
		const struct wpl_flow *flow = visit->flow;

		if (!(visit->flags & WPL_VISIT_FIRST))
			continue;
		wpl_flow_enter(visit, WPL_SLOT_L7);
		if (!wpl_l7_is_settled(flow->words[WPL_SLOT_L7], flow->app) && wpl_l7_reads(flow))
			wpl_l7_follow(ctx, visit);
		wpl_flow_leave(visit, WPL_SLOT_L7);
	}
	wpl_sync();
	/* The visits that were not followed, side by side: no later slice can change these names.
	 */
	WPL_EACH_VISIT(ctx, visit)
	{
		if (!visit->app)
			visit->app = visit->flow->app;
		else if (visit->app == WPL_L7_NOT_YET)
			visit->app = WPL_APP_UNKNOWN;
	}
}

#endif
