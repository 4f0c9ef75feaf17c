/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A slice's way through the data path, from descriptors to verdicts. A back end claims the slice,
 * calls wpl_slice_open() and wpl_pkt_open(), brings the bytes, and calls wpl_slice_serve().
 * Included by a catalog, after it has defined WPL_MODULES.
 */
#ifndef WPL_DP_SLICE_H
#define WPL_DP_SLICE_H

#define WPL_ENUMERATE(name) WPL_MODULE_##name,
enum {
	WPL_MODULES(WPL_ENUMERATE) WPL_N_MODULES
};
#undef WPL_ENUMERATE

#include "decode.h"
#include "gate.h"
#include "milestone.h"
#include "output.h"
#include "profile.h"
#include "strands.h"
#include "write_back.h"

WPL_DP uint32_t wpl_item_of(const struct wpl_frame *frame, uint32_t slice_number)
{
	return slice_number >> frame->slice_bits & (frame->depth - 1);
}

/* Whether `gate`, read from a burst's header, announces the burst that this slice is part of. */
WPL_DP bool wpl_gate_announces(const struct wpl_frame *frame, uint64_t gate, uint32_t slice_number)
{
	uint32_t stamp = (uint32_t)(gate >> 32);

	return (uint32_t)gate == WPL_STATUS_READY &&
	       (stamp ^ slice_number >> frame->slice_bits << WPL_STAMP_COUNT_BITS) >>
	                       WPL_STAMP_COUNT_BITS ==
	               0;
}

/* One thread calls it. */
WPL_DP void wpl_slice_open(const struct wpl_frame *frame, const struct wpl_lane_view *lane,
                           struct wpl_slice *slice, uint32_t number, uint64_t gate)
{
	uint32_t in_burst = (uint32_t)(gate >> 32) & ((1u << WPL_STAMP_COUNT_BITS) - 1);

	slice->tick = in_burst > WPL_MAX_BURST ? in_burst - WPL_MAX_BURST : (uint32_t)WPL_TICK_NONE;
	if (slice->tick)
		in_burst = 0;
	slice->sampled = number % WPL_PROFILE_EVERY == 0;
	if (WPL_UNLIKELY(slice->sampled))
		slice->marked_ns = wpl_clock_ns();
	slice->number = number;
	slice->item = wpl_item_of(frame, number);
	slice->first = (number & ((1u << frame->slice_bits) - 1)) * WPL_SLICE;
	slice->count = in_burst > slice->first ? wpl_min(in_burst - slice->first, WPL_SLICE) : 0;
	slice->spilled = 0;
	if (frame->takes_edits)
		wpl_gate_enter(frame, lane->state, number);
}

/* The index of the slice's packet in the lane's side arrays. */
WPL_DP size_t wpl_side_index(const struct wpl_ctx *ctx, uint32_t i)
{
	return (size_t)ctx->slice->item * ctx->frame->burst_packets + ctx->slice->first + i;
}

/* Set up all of packet `i` but its bytes and headers. `origin` is NULL for a packet from a port. */
WPL_DP void wpl_pkt_open(const struct wpl_ctx *ctx, uint32_t i, const struct wpl_desc *desc,
                         const struct wpl_origin *origin)
{
	struct wpl_slice *slice = ctx->slice;
	struct wpl_pkt *pkt = &slice->pkts[i];
	uint32_t flags = desc->shape >> WPL_DESC_FLAGS_SHIFT & WPL_DESC_FLAGS_MASK;
	uint32_t len = desc->shape & WPL_DESC_LEN_MASK;
	uint32_t port = desc->shape >> WPL_DESC_PORT_SHIFT;

	if (WPL_UNLIKELY(flags & WPL_PKT_RESUMED)) {
		*pkt = ctx->lane->jobs[desc->extra].pkt;
		slice->paths[i] = ctx->lane->jobs[desc->extra].path;
		pkt->next = WPL_NO_STAGE; /* until wpl_jobs_settle() of the stage that held it */
	} else {
		pkt->time_ns = origin ? origin->time_ns : slice->time_ns + desc->extra;
		pkt->wire_len = origin ? origin->wire_len : len;
		pkt->link = origin ? origin->link : WPL_LINK_ETHERNET;
		pkt->frame = slice->first_frame + slice->first + i;
		pkt->ports = (uint64_t)1 << ctx->frame->peers[port];
		pkt->meta[0] = pkt->meta[1] = pkt->meta[2] = pkt->meta[3] = 0;
		pkt->in_port = (uint8_t)port;
		pkt->next = 0;
		pkt->stage = WPL_NO_STAGE;
		pkt->reason = 0;
		pkt->line = 0;
		pkt->job = pkt->strand = WPL_NONE;
		if (WPL_UNLIKELY(flags & WPL_PKT_REFUSED))
			wpl_frame_drop(pkt, (uint32_t)desc->addr);
	}
	pkt->len = len;
	pkt->flags = (uint8_t)flags;
	pkt->source = desc->addr;
	pkt->shift = 0;
	pkt->tail_growth = 0;
	pkt->views = 0;
	pkt->dirty_from = pkt->dirty_to = 0;
	slice->order[i] = (uint16_t)i;
}

/* Packets that have come to this stage go on to the next one of their path. */
WPL_DP void wpl_slice_route(const struct wpl_ctx *ctx)
{
	WPL_EACH(i, ctx->slice->count) {
		struct wpl_pkt *pkt = &ctx->slice->pkts[i];

		if (wpl_pkt_is_here(ctx, pkt))
			pkt->next = (uint8_t)wpl_lowest_bit(
				(ctx->slice->paths[i] | 1u << WPL_MAX_STAGES) &
				~0u << ctx->stage_index);
	}
	wpl_sync();
}

WPL_DP void wpl_slice_decode(const struct wpl_ctx *ctx)
{
	WPL_EACH(i, ctx->slice->count) {
		struct wpl_pkt *pkt = &ctx->slice->pkts[i];

		if (WPL_UNLIKELY(pkt->next != 0))
			continue;
		wpl_decode(pkt);
		if (WPL_UNLIKELY(pkt->hdr.error) && wpl_link_is_decoded(pkt->link))
			wpl_tally_one(wpl_frame_counter(ctx, WPL_C_DECODE_CUT_SHORT +
			                                             pkt->hdr.error -
			                                             WPL_DECODE_CUT_SHORT));
	}
	wpl_sync();
}

/*
 * Each module is a function of its own, with its own registers. Told where the slice lies, the
 * compiler reads it as shared memory.
 */
#define WPL_STAGE_ENTRY(name)                                                                      \
	WPL_DP_CALL void wpl_##name##_entry(struct wpl_ctx ctx)                                    \
	{                                                                                          \
		WPL_ASSUME_SHARED(ctx.slice);                                                      \
		WPL_ASSUME_SHARED(ctx.lane);                                                       \
		wpl_##name##_run(&ctx);                                                            \
	}
WPL_MODULES(WPL_STAGE_ENTRY)
#undef WPL_STAGE_ENTRY

WPL_DP void wpl_stage_run(const struct wpl_ctx *ctx)
{
	switch (ctx->stage->module) {
#define WPL_CALL(name)                                                                             \
	case WPL_MODULE_##name:                                                                    \
		wpl_##name##_entry(*ctx);                                                          \
		break;
		WPL_MODULES(WPL_CALL)
#undef WPL_CALL
	default:
		break;
	}
}

/* Returns the short verdict, having written the long one if that is needed. */
WPL_DP uint32_t wpl_pkt_report(const struct wpl_ctx *ctx, uint32_t i)
{
	const struct wpl_pkt *pkt = &ctx->slice->pkts[i];
	bool one_port = pkt->ports && !(pkt->ports & (pkt->ports - 1));
	bool resized = (pkt->flags & WPL_PKT_CHANGED) && !pkt->reason;
	uint32_t brief = WPL_BRIEF_LONG;

	if (WPL_UNLIKELY(ctx->frame->long_verdicts || resized || (pkt->flags & WPL_PKT_HELD) ||
	                 (!pkt->reason && !one_port))) {
		struct wpl_verdict verdict = {pkt->ports,  pkt->line,  pkt->len,
		                              pkt->shift,  pkt->job,   pkt->strand,
		                              pkt->reason, pkt->stage, pkt->flags};

		ctx->lane->verdicts[wpl_side_index(ctx, i)] = verdict;
	} else {
		brief = pkt->reason ? WPL_BRIEF_DROP | pkt->reason : wpl_lowest_bit(pkt->ports);
	}
	return brief;
}

/* One thread calls it, after a barrier. The burst's last slice hands it back to the host. */
WPL_DP void wpl_slice_close(const struct wpl_ctx *ctx)
{
	const struct wpl_frame *frame = ctx->frame;
	const struct wpl_slice *slice = ctx->slice;
	struct wpl_lane_state *state = ctx->lane->state;
	struct wpl_burst *burst = &ctx->lane->bursts[slice->item];
	uint32_t last = (1u << frame->slice_bits) - 1;

	wpl_milestone_pass(ctx, &state->ended);
	if (ctx->lane->spill)
		burst->spilled[slice->first / WPL_SLICE] = slice->spilled;
	if (frame->has_events && frame->ordered)
		burst->events_head[slice->first / WPL_SLICE] = wpl_load(&state->events_head.value);
	if (frame->takes_edits)
		wpl_gate_leave(state);
	if (last) {
		wpl_release_host(); /* for the last slice, which passes it on */
		if ((wpl_fetch_add(&state->slices_done[slice->item], 1) & last) != last)
			return;
	}
	wpl_release_host(); /* the acquire in the host's wpl_lane_done() then sees the verdicts */
	wpl_store_host(&burst->gate.half.status, WPL_STATUS_DONE);
}

WPL_DP void wpl_slice_report(const struct wpl_ctx *ctx)
{
	const struct wpl_frame *frame = ctx->frame;
	struct wpl_slice *slice = ctx->slice;
	uint32_t count = slice->tick ? 0 : slice->count;
	bool few = count && count <= WPL_GATE_BRIEFS && !frame->slice_bits && !frame->ordered &&
	           !frame->takes_edits && !ctx->lane->spill;
	bool more = !few;

	WPL_EACH(i, count) {
		uint32_t brief = wpl_pkt_report(ctx, i);

		if (few)
			slice->briefs[i] = (uint16_t)brief;
		else
			ctx->lane->briefs[wpl_side_index(ctx, i)] = (uint16_t)brief;
		more |= (brief & WPL_BRIEF_LONG) != 0;
	}
	more = wpl_sync_any(more);
	if (wpl_rank())
		return;
	if (!more) {
		wpl_store_host64(&ctx->lane->bursts[slice->item].gate.both,
		                 (uint64_t)slice->briefs[count - 1] << 48 |
		                         (uint64_t)slice->briefs[0] << 32 |
		                         WPL_STATUS_DONE_BRIEFLY);
		return;
	}
	for (uint32_t i = 0; few && i < count; i++)
		ctx->lane->briefs[wpl_side_index(ctx, i)] = slice->briefs[i];
	wpl_slice_close(ctx);
}

/* The whole team calls it, once the packets have their bytes. */
WPL_DP void wpl_slice_serve(struct wpl_ctx *ctx)
{
	struct wpl_generation *generation = ctx->slice->generation;

	ctx->generation = generation;
	wpl_profile_mark(ctx, WPL_PART_FETCH);
	wpl_slice_decode(ctx);
	wpl_profile_mark(ctx, WPL_PART_DECODE);
	for (ctx->stage_index = 0; ctx->stage_index < generation->n_stages; ctx->stage_index++) {
		ctx->stage = &generation->stages[ctx->stage_index];
		if (generation->n_paths && ctx->stage_index)
			wpl_slice_route(ctx);
		if (ctx->slice->bin_bytes) {
			wpl_schedule(ctx);
			wpl_profile_mark(ctx, WPL_PART_ORDER);
		}
		wpl_profile_count(ctx);
		wpl_stage_run(ctx);
		wpl_sync();
		wpl_profile_mark(ctx, WPL_PART_STAGES + ctx->stage_index);
		if (ctx->stage->strand_table) {
			wpl_jobs_settle(ctx);
			wpl_profile_mark(ctx, WPL_PART_WAITS + ctx->stage_index);
		}
	}
	if (ctx->lane->spill)
		wpl_slice_write_back(ctx);
	wpl_slice_report(ctx);
	wpl_profile_mark(ctx, WPL_PART_VERDICTS);
}

#endif
