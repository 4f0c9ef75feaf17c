/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Which job a warp takes next. None of this changes a result.
 *
 * Neighbouring multiprocessors share their cache of instructions (dp/convoy.h), so their blocks
 * form a crew, which takes jobs of one kind from all lanes for as long as there are any. Then it
 * turns to a kind with a long queue. One crew takes any kind, so that a rare one waits for no other
 * to end.
 */
#ifndef WPL_GPU_CREWS_CUH
#define WPL_GPU_CREWS_CUH

#include "dp/slice.h"

#define WPL_ANY_KIND WPL_NONE
/* With more strands ready, it is the rate that matters and not the delay. */
#define WPL_CROWD 256u
/* A crew that has run dry turns to so many strands soon, and to fewer after so many looks. */
#define WPL_WORTH_A_TURN 8u
#define WPL_PATIENT_LOOKS 8u
#define WPL_NAP_NS 4000u

struct wpl_hand {
	struct wpl_lane_view *view; /* the group's own, in shared memory */
	uint32_t viewed;
	uint32_t crew; /* or WPL_ANY_KIND */
	uint32_t random;
	uint32_t dry_looks; /* in a row, at which only other kinds were ready */
};

WPL_DP uint32_t wpl_draw(uint32_t *random)
{
	*random = *random * 0x2c9277b5u + 0xac564b05u;
	return 1 + (*random >> 24);
}

/* For the kind that is the remainder of this thread's rank. */
struct wpl_offer {
	uint32_t ready; /* strands, in all lanes */
	uint32_t lane;  /* that has some */
};

/* The longer a lane's queue, the likelier it is chosen; but one draw in four is even. */
WPL_DP struct wpl_offer wpl_look_for_jobs(const struct wpl_frame *frame, struct wpl_hand *hand)
{
	uint32_t most = wpl_group_from(wpl_draw(&hand->random), 0) % 4 ? UINT16_MAX : 1;
	uint32_t ready = 0, best = 0;

#pragma unroll 2
	for (uint32_t lane = wpl_group_rank() / WPL_JOB_KINDS; lane < frame->n_lanes;
	     lane += WPL_GROUP / WPL_JOB_KINDS) {
		uint32_t count = (uint32_t)max((int32_t)wpl_load(&wpl_ready_counts(
						       frame, lane)[wpl_rank() % WPL_JOB_KINDS]),
		                               0);

		ready += count;
		best = wpl_max(best,
		               wpl_min(count, most) * wpl_draw(&hand->random) * WPL_MAX_LANES +
		                       lane);
	}
	for (uint32_t step = WPL_JOB_KINDS; step < WPL_GROUP; step *= 2) {
		ready += wpl_group_from(ready, wpl_group_rank() ^ step);
		best = wpl_max(best, wpl_group_from(best, wpl_group_rank() ^ step));
	}
	return {ready, best % WPL_MAX_LANES};
}

/* The crews of a kind run dry together, so in each 65 us only a quarter of them may turn. */
WPL_DP bool wpl_crew_may_turn(uint32_t crew)
{
	return (wpl_group_from((uint32_t)(wpl_clock_ns() >> 16), 0) + crew) % 4 == 0;
}

/* For a group whose crew has no job of its own kind: one that is ready, or WPL_NONE for now. */
WPL_DP uint32_t wpl_other_kind(const struct wpl_frame *frame, struct wpl_hand *hand, uint32_t ready)
{
	uint32_t weight = wpl_min(ready, hand->crew == WPL_ANY_KIND ? 1 : UINT16_MAX);
	uint32_t kind = ~wpl_group_least(~(weight * wpl_draw(&hand->random) * WPL_JOB_KINDS +
	                                   wpl_rank() % WPL_JOB_KINDS)) %
	                WPL_JOB_KINDS;

	ready = wpl_group_from(ready, kind);
	hand->dry_looks = ready ? hand->dry_looks + 1 : 0;
	if (!ready || hand->crew == WPL_ANY_KIND)
		return ready ? kind : WPL_NONE;
	if (hand->dry_looks < (ready < WPL_WORTH_A_TURN ? WPL_PATIENT_LOOKS : 2) ||
	    !wpl_crew_may_turn(hand->crew))
		return WPL_NONE;
	wpl_store(&frame->shared->crews[hand->crew].value, kind);
	return kind;
}

/* The whole group runs some jobs. False if it found none, and has rested instead. */
WPL_DP bool wpl_hand_work(const struct wpl_frame *frame, struct wpl_hand *hand)
{
	bool any = hand->crew == WPL_ANY_KIND;
	uint32_t kind = any ? 0 : wpl_load(&frame->shared->crews[hand->crew].value), lane;
	struct wpl_offer offer = wpl_look_for_jobs(frame, hand);
	bool crowded = wpl_group_sum(offer.ready) > WPL_CROWD * (WPL_GROUP / WPL_JOB_KINDS);

	kind = wpl_group_from(kind, 0);
	if (any || !wpl_group_from(offer.ready, kind))
		kind = wpl_other_kind(frame, hand, offer.ready);
	if (kind == WPL_NONE) {
		__nanosleep(WPL_NAP_NS);
		return false;
	}
	hand->dry_looks = 0;
	lane = wpl_group_from(offer.lane, kind);
	if (lane != hand->viewed && wpl_group_rank() < sizeof(*hand->view) / 8)
		((uint64_t *)hand->view)[wpl_group_rank()] =
			((const uint64_t *)&frame->lanes[lane])[wpl_group_rank()];
	hand->viewed = lane;
	wpl_group_rejoin();
	wpl_jobs_take(frame, hand->view, blockIdx.x % frame->n_copies, kind,
	              crowded && !any ? frame->beat_us : 0);
	return true;
}

WPL_DP struct wpl_hand wpl_hand_of(struct wpl_lane_view *view, uint32_t crew)
{
	return {view, WPL_NONE, crew, (blockIdx.x * WPL_TEAM + wpl_rank() + 1) * 0x9e3779b1u, 0};
}

#endif
