/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The persistent kernel. Block 0 minds the mailbox, up to frame.n_teams blocks serve bursts, and
 * the rest run jobs (seats.cuh, crews.cuh).
 *
 * The gpu-streams engine launches the same kernel for one errand at a time. A block takes its
 * lane's oldest slice, whichever burst it was launched for, so it waits only for blocks that are
 * running. Jobs have launches of their own (errands.cuh).
 */
#ifndef WPL_GPU_PERSISTENT_CUH
#define WPL_GPU_PERSISTENT_CUH

#include "crews.cuh"
#include "errands.cuh"
#include "fetch.cuh"
#include "mailbox.cuh"

#ifndef WPL_BLOCKS_PER_SM
#define WPL_BLOCKS_PER_SM 2
#endif

/* The stages' fast memory may follow. */
struct WPL_ALIGNED(128) wpl_block {
	struct wpl_slice slice;
	struct wpl_lane_view lane;
	wpl_fetch_scan::TempStorage scan;
	const struct wpl_desc *descs;
};

/*
 * One thread takes the lane's next slice and waits for it. False when it is time to quit. Teams far
 * ahead wait in GPU memory and leave the link alone; but a read takes microseconds, so one poller
 * would limit the lane's rate.
 */
WPL_DP bool wpl_claim(const struct wpl_frame *frame, struct wpl_block *block)
{
	const struct wpl_lane_view *lane = &block->lane;
	uint32_t number = wpl_fetch_add(&lane->state->claimed.value, 1);
	uint32_t item = wpl_item_of(frame, number);
	uint64_t gate;

	block->descs = lane->descs[item];
	for (;;) {
		int32_t ahead = (int32_t)(number - wpl_load(&lane->state->seen.value));

		if (ahead < (int32_t)(frame->poll_ahead << frame->slice_bits))
			break;
		if (wpl_quitting(frame))
			return false;
		wpl_pause();
	}
	for (uint32_t polls = 1;; polls++) {
		gate = wpl_load_host64(&lane->bursts[item].gate.both);
		if (wpl_gate_announces(frame, gate, number))
			break;
		if (polls % 16 == 0 && wpl_quitting(frame))
			return false;
	}
	wpl_acquire_host(); /* pairs with the release in the host's wpl_lane_submit() */
	wpl_fetch_add(&lane->state->seen.value, 1);
	wpl_slice_open(frame, lane, &block->slice, number, gate);
	return true;
}

/* The burst's header and descriptors cross the link together. */
WPL_DP void wpl_open_packets(const struct wpl_ctx *ctx, struct wpl_block *block)
{
	struct wpl_slice *slice = &block->slice;
	uint32_t i = wpl_rank();
	uint4 desc = {}, origin = {};

	if (i < slice->count) {
		desc = wpl_load_host128((uintptr_t)&block->descs[slice->first + i]);
		if (block->lane.origins)
			origin = wpl_load_host128(
				(uintptr_t)&block->lane.origins[wpl_side_index(ctx, i)]);
	}
	if (i >= WPL_TEAM - 4) {
		static_assert(offsetof(struct wpl_burst, bin_bytes) -
		                                      offsetof(struct wpl_burst, generation) ==
		                              24 &&
		                      offsetof(struct wpl_slice, bin_bytes) -
		                                      offsetof(struct wpl_slice, generation) ==
		                              24,
		              "the same four words");
		uint32_t word = WPL_TEAM - 1 - i;
		uint64_t value =
			wpl_load_host64(&block->lane.bursts[slice->item].generation + word);

		memcpy((uint8_t *)&slice->generation + 8 * word, &value, 8);
	}
	wpl_sync();
	if (i < slice->count) {
		struct wpl_desc my_desc = {(uint64_t)desc.y << 32 | desc.x, desc.z, desc.w};
		struct wpl_origin my_origin = {(uint64_t)origin.y << 32 | origin.x, origin.z,
		                               origin.w};

		if (block->lane.origins)
			wpl_pkt_open(ctx, i, &my_desc, &my_origin);
		else
			wpl_pkt_open(ctx, i, &my_desc, NULL);
	}
}

/*
 * The acquire has emptied the L1 cache. While a small slice's bytes cross the link, the warps that
 * it leaves idle bring back the chain and the start of each image.
 */
WPL_DP void wpl_warm_images(const struct wpl_slice *slice)
{
	const struct wpl_generation *generation = slice->generation;
	uint32_t spare = wpl_rank() - WPL_TEAM / 2;

	if (slice->count > WPL_GROUP || wpl_rank() < WPL_TEAM / 2)
		return;
	for (uint32_t i = spare / WPL_GROUP; i < generation->n_stages;
	     i += WPL_TEAM / 2 / WPL_GROUP) {
		const struct wpl_stage *stage = &generation->stages[i];

		for (uint32_t at = spare % WPL_GROUP * 32; at < stage->warm_bytes;
		     at += WPL_GROUP * 32)
			asm volatile("prefetch.global.L1 [%0];"
			             :
			             : "l"((const uint8_t *)stage->image + at));
	}
}

/* Until it is time to quit or to run jobs; in a burst's launch, one slice. */
WPL_DP void wpl_serve_bursts(const struct wpl_frame *frame, struct wpl_block *block, uint32_t team)
{
	struct wpl_ctx ctx = {frame, &block->lane,           NULL, &block->slice, NULL,
	                      0,     team % frame->n_copies, 0};
	uint8_t *arena = frame->arenas + (size_t)team * WPL_ARENA_BYTES;
	bool once = frame->errand == WPL_ERRAND_BURST;
	uint32_t fast_words = frame->shared_fast_bytes / sizeof(uint4);
	uint4 *kept, *fast = (uint4 *)(block + 1);

	if (wpl_rank() == 0) {
		block->lane = frame->lanes[once ? frame->lane : team % frame->n_lanes];
		wpl_slice_init(frame, &block->slice, team);
		block->slice.fast = (uint8_t *)fast;
	}
	wpl_sync();
	kept = (uint4 *)(block->slice.scratch + frame->scratch_bytes);
	WPL_EACH(i, fast_words)
		fast[i] = kept[i];
	while (wpl_sync_any(wpl_rank() == 0 && (once || wpl_seat_is_team(frame, team)) &&
	                    wpl_claim(frame, block))) {
		wpl_open_packets(&ctx, block);
		wpl_profile_mark(&ctx, WPL_PART_OPEN);
		wpl_warm_images(&block->slice);
		wpl_fetch(&ctx, arena, block->scan);
		wpl_slice_serve(&ctx);
		if (once)
			break;
	}
	WPL_EACH(i, fast_words)
		kept[i] = fast[i];
}

/* A block that runs jobs has no slice. This and WPL_GROUP_LOCAL() lie in its place. */
struct wpl_shop {
	struct wpl_lane_view views[WPL_TEAM / WPL_GROUP];
	volatile bool closing; /* one group has left, and awaits the others */
};

/* Until the shift is over; in the persistent kernel, until it is time to quit or to be a team. */
WPL_DP void wpl_serve_jobs(const struct wpl_frame *frame, uint32_t place)
{
	static_assert(sizeof(struct wpl_shop) + WPL_TEAM / WPL_GROUP * WPL_GROUP_LOCAL_BYTES <=
	              sizeof(struct wpl_block));
	struct wpl_shop *shop = (struct wpl_shop *)wpl_shared_memory;
	bool persists = frame->errand == WPL_ERRAND_PERSIST, idle = false;
	uint32_t crew =
		(persists ? place / WPL_CREW_BLOCKS : wpl_multiprocessor() / 2) % WPL_MAX_CREWS;
	uint32_t from_last = persists ? gridDim.x - 2 - place : blockIdx.x;
	struct wpl_hand hand = wpl_hand_of(&shop->views[wpl_group_number()],
	                                   from_last < WPL_CREW_BLOCKS ? WPL_ANY_KIND : crew);
	uint64_t began_ns = wpl_clock_ns();

	shop->closing = false;
	if (!persists && blockIdx.x == 0)
		wpl_store(&frame->shared->shift_begun.value, frame->shift);
	wpl_sync();
	while (persists ? !wpl_group_agree(shop->closing || (idle && wpl_quitting(frame)) ||
	                                   wpl_seat_is_team(frame, place))
	                : wpl_work_shift(frame, began_ns, idle))
		idle = !wpl_hand_work(frame, &hand);
	shop->closing = true;
}

static __global__ void __launch_bounds__(WPL_TEAM, WPL_BLOCKS_PER_SM)
	wpl_persistent(const __grid_constant__ struct wpl_frame frame)
{
	struct wpl_block *block = (struct wpl_block *)wpl_shared_memory;
	bool burst = frame.errand == WPL_ERRAND_BURST, shift = frame.errand == WPL_ERRAND_JOBS;
	uint32_t place = burst || shift ? frame.first_team + blockIdx.x
	                 : blockIdx.x   ? wpl_take_seat(&frame)
	                                : UINT32_MAX;

	if (wpl_rank() == 0)
		wpl_fetch_add(&frame.shared->arrived.value, 1);
	if (place == UINT32_MAX)
		wpl_mind_mailbox(&frame, &block->slice.count);
	while (place != UINT32_MAX) {
		if (wpl_sync_any(wpl_rank() == 0 && !shift &&
		                 (burst || wpl_seat_is_team(&frame, place))))
			wpl_serve_bursts(&frame, block, place);
		else if (frame.n_jobs)
			wpl_serve_jobs(&frame, place);
		if (wpl_sync_any(burst || shift || wpl_quitting(&frame)))
			break;
	}
	if (burst && frame.n_jobs)
		wpl_run_own_jobs(&frame, &block->lane);
	wpl_sync();
	if (wpl_rank() == 0)
		wpl_fetch_sub(&frame.shared->arrived.value, 1);
}

#endif
