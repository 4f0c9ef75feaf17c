/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What a module's data path is written against.
 *
 * A module NAME defines `WPL_DP void wpl_NAME_run(const struct wpl_ctx *ctx)`. The whole team calls
 * it once for every slice, an empty one too, and it is made of three kinds of step:
 *
 *  - Unordered: WPL_EACH_PACKET or WPL_EACH_PACKET_GROUP. Many slices are in it at once.
 *  - Ordered in the lane: between wpl_turn_begin() and wpl_turn_end(). Slices pass one at a time,
 *    in arrival order, so keep it short. wpl_link() (order.h) finds a slice's packets of one flow.
 *  - Ordered in one flow, and perhaps slow: wpl_defer() (jobs.h).
 *
 * Put wpl_sync() between two steps when one reads what another thread wrote in the other.
 *
 * A module with WPL_MODULE_TICKS makes the lanes send ticks: slices without packets, which every
 * stage is run on. WPL_TICK_IDLE comes every millisecond (not in an ordered lane) and after every
 * 16 bursts. WPL_TICK_FINAL comes at the stop, once all lanes are empty.
 */
#ifndef WPL_DP_STAGE_H
#define WPL_DP_STAGE_H

#include "layout.h"

struct wpl_ctx {
	const struct wpl_frame *frame;
	const struct wpl_lane_view *lane;
	WPL_FAR(struct wpl_generation) generation;
	struct wpl_slice *slice; /* NULL inside a job */
	WPL_FAR(const struct wpl_stage) stage;
	uint32_t stage_index;
	uint32_t copy;    /* of the counters, that this team adds to */
	uint32_t beat_us; /* 0, unless this is a job that keeps step: convoy.h */
};

WPL_DP const void *wpl_image(const struct wpl_ctx *ctx)
{
	WPL_FAR(const void) image = ctx->stage->image;

	return image;
}

WPL_DP void *wpl_lane_state(const struct wpl_ctx *ctx)
{
	return ctx->stage->lane_state + ctx->lane->index * ctx->stage->lane_state_stride;
}

/* Shared by all lanes, so changed only with atomics. */
WPL_DP void *wpl_shared_state(const struct wpl_ctx *ctx)
{
	return ctx->stage->shared_state;
}

/* The team's own memory, kept from slice to slice and zero at first. Not in a job. */
WPL_DP void *wpl_scratch(const struct wpl_ctx *ctx)
{
	return ctx->slice->scratch + ctx->stage->scratch_at;
}

/* The same, but in the GPU's shared memory if that has room: for all stages', or for the largest.
 */
WPL_DP void *wpl_fast(const struct wpl_ctx *ctx)
{
	uint32_t at = ctx->stage->fast_at;

	return at < ctx->frame->shared_fast_bytes
	               ? ctx->slice->fast + at
	               : ctx->slice->scratch + ctx->frame->scratch_bytes + at;
}

/* In a tick: work is left, so send the next one soon, and do not stop without it. */
WPL_DP void wpl_tick_again(const struct wpl_ctx *ctx)
{
	wpl_store_host(&ctx->lane->bursts[ctx->slice->item].again, 1);
}

/* Whether the packet is still on its way and this stage is to see it. */
WPL_DP bool wpl_pkt_is_here(const struct wpl_ctx *ctx, const struct wpl_pkt *pkt)
{
	return pkt->next <= ctx->stage_index;
}

/* Whether this stage is on the packet's path, even if the packet has been dropped. */
WPL_DP bool wpl_pkt_takes_stage(const struct wpl_ctx *ctx, const struct wpl_pkt *pkt)
{
	return !ctx->generation->n_paths || (pkt->flags & WPL_PKT_GHOST) ||
	       ctx->slice->paths[pkt - ctx->slice->pkts] >> ctx->stage_index & 1;
}

/* The packet at a place in the schedule's order, or NULL if it is not for this stage. */
WPL_DP struct wpl_pkt *wpl_scheduled(const struct wpl_ctx *ctx, uint32_t place)
{
	struct wpl_pkt *pkt = &ctx->slice->pkts[ctx->slice->order[place]];

	return wpl_pkt_is_here(ctx, pkt) ? pkt : NULL;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `pkt` is the name that they declare. */

/* A thread for each of the stage's packets. */
#define WPL_EACH_PACKET(ctx, pkt)                                                                  \
	WPL_EACH(place_, (ctx)->slice->count)                                                      \
		for (struct wpl_pkt *pkt = wpl_scheduled(ctx, place_); pkt; pkt = NULL)

/* A group for each. Its threads share the bytes; only one of them changes the struct. */
#define WPL_EACH_PACKET_GROUP(ctx, pkt)                                                            \
	for (uint32_t place_ = wpl_rank() / WPL_GROUP; place_ < (ctx)->slice->count;               \
	     place_ += WPL_TEAM / WPL_GROUP)                                                       \
		for (struct wpl_pkt *pkt = wpl_scheduled(ctx, place_); pkt; pkt = NULL)

/* NOLINTEND(bugprone-macro-parentheses) */

WPL_DP uint64_t *wpl_frame_counter(const struct wpl_ctx *ctx, uint32_t counter)
{
	return &ctx->frame->counters[ctx->copy * WPL_MAX_COUNTERS + counter];
}

/* Add to the module's counter. */
WPL_DP void wpl_count(const struct wpl_ctx *ctx, uint32_t counter, uint64_t amount)
{
	uint64_t *total = wpl_frame_counter(ctx, ctx->stage->first_counter + counter);

	if (amount == 1)
		wpl_tally_one(total);
	else
		wpl_tally(total, amount);
}

/* Count a hit of the module's rule. */
WPL_DP void wpl_hit(const struct wpl_ctx *ctx, uint32_t rule)
{
	wpl_tally_one(&ctx->stage->hits[(size_t)ctx->copy * ctx->stage->hits_stride + rule]);
}

/* This stage has judged the packet, by a line of its rule file or (0) by none. */
WPL_DP void wpl_decide(const struct wpl_ctx *ctx, struct wpl_pkt *pkt, uint32_t line)
{
	pkt->stage = (uint8_t)ctx->stage_index;
	pkt->line = line;
}

WPL_DP void wpl_frame_drop(struct wpl_pkt *pkt, uint32_t reason)
{
	pkt->reason = (uint16_t)reason;
	pkt->next = WPL_NO_STAGE;
}

/* Drop the packet, under the module's counter `reason`. */
WPL_DP void wpl_drop(const struct wpl_ctx *ctx, struct wpl_pkt *pkt, uint32_t reason, uint32_t line)
{
	wpl_decide(ctx, pkt, line);
	wpl_frame_drop(pkt, ctx->stage->first_counter + reason);
}

WPL_DP void wpl_frame_fault(const struct wpl_ctx *ctx, struct wpl_pkt *pkt, uint32_t reason)
{
	wpl_decide(ctx, pkt, 0);
	if (ctx->frame->forward_on_fault)
		wpl_tally_one(wpl_frame_counter(ctx, WPL_C_UNINSPECTED));
	else
		wpl_frame_drop(pkt, reason);
}

/* The stage could not inspect the packet: drop it under `reason`, or pass it, as on_fault says. */
WPL_DP void wpl_fault(const struct wpl_ctx *ctx, struct wpl_pkt *pkt, uint32_t reason)
{
	wpl_frame_fault(ctx, pkt, ctx->stage->first_counter + reason);
}

/*
 * Wait until the lane's earlier slices have ended this turn. The whole team calls it. A module that
 * uses a turn takes it for every slice. The earlier slices are all claimed, so the wait ends.
 */
WPL_DP void wpl_turn_begin(const struct wpl_ctx *ctx, enum wpl_turn turn)
{
	if (wpl_rank() == 0) {
		const uint32_t *now = &ctx->lane->state->turns[ctx->stage_index][turn].value;

		while (wpl_load(now) != ctx->slice->number)
			wpl_pause();
		wpl_acquire(); /* pairs with the release in the last slice's wpl_turn_end() */
	}
	wpl_sync();
}

WPL_DP void wpl_turn_end(const struct wpl_ctx *ctx, enum wpl_turn turn)
{
	wpl_sync();
	if (wpl_rank() == 0) {
		wpl_release(); /* the next slice's wpl_turn_begin() then sees the team's writes */
		wpl_store(&ctx->lane->state->turns[ctx->stage_index][turn].value,
		          ctx->slice->number + 1);
	}
}

#endif
