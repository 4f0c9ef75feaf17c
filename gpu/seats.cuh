/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Which block of the persistent kernel does what. None of this changes a result.
 *
 * Neighbouring multiprocessors share their cache of instructions (dp/convoy.h), and slices, and the
 * jobs of each lane, run different code at any moment. So blocks are numbered by where they have
 * landed: first the teams, then those that run one lane's jobs, lane by lane. The rest are free,
 * and help whichever lane is furthest behind, since a hash never loads the lanes evenly.
 */
#ifndef WPL_GPU_SEATS_CUH
#define WPL_GPU_SEATS_CUH

#include "dp/stage.h"

WPL_DP uint32_t wpl_multiprocessor(void)
{
	uint32_t number;

	asm volatile("mov.u32 %0, %%smid;" : "=r"(number));
	return number;
}

WPL_DP bool wpl_quitting(const struct wpl_frame *frame)
{
	return wpl_load(&frame->shared->quit.value);
}

/* Each block but the first calls it whole, and gets its place among them, from 0. */
WPL_DP uint32_t wpl_take_seat(const struct wpl_frame *frame)
{
	uint32_t *seats = frame->shared->seats;
	uint32_t count = gridDim.x - 1, own = blockIdx.x - 1, place = 0, mine;

	if (!frame->n_jobs || count > WPL_MAX_SEATS)
		return own;
	if (wpl_rank() == 0)
		wpl_store(&seats[own], wpl_multiprocessor() * WPL_MAX_SEATS + own + 1);
	wpl_sync();
	mine = wpl_load(&seats[own]);
	for (uint32_t first = 0; first < count; first += WPL_TEAM) {
		uint32_t other = first + wpl_rank(), theirs = mine;

		while (other < count && !(theirs = wpl_load(&seats[other])) && !wpl_quitting(frame))
			wpl_pause();
		place += __syncthreads_count(theirs < mine);
	}
	/* The host gives up if some block finds no room. Whoever is no team then just leaves. */
	return wpl_sync_any(wpl_quitting(frame)) ? count : place;
}

/* The lane that the block in this place keeps to, or WPL_NONE if it is free. */
WPL_DP uint32_t wpl_lane_of_seat(const struct wpl_frame *frame, uint32_t place)
{
	uint32_t lane;

	if (place < frame->n_teams)
		return place % frame->n_lanes;
	lane = (place - frame->n_teams) / wpl_max(frame->lane_job_blocks, 1);
	return lane < frame->n_lanes ? lane : WPL_NONE;
}

/* The whole group calls it. */
WPL_DP uint32_t wpl_lane_furthest_behind(const struct wpl_frame *frame)
{
	uint32_t most = 0;

	for (uint32_t i = wpl_group_rank(); i < frame->n_lanes; i += WPL_GROUP)
		most = wpl_max(most,
		               wpl_load(&frame->lanes[i].state->backlog.value) * WPL_MAX_LANES + i);
	return ~wpl_group_least(~most) % WPL_MAX_LANES;
}

#endif
