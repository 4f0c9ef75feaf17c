/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Which block of the persistent kernel does what. None of this changes a result.
 *
 * Neighbouring multiprocessors share their cache of instructions (dp/convoy.h), so blocks are
 * numbered by where they have landed: first the teams, and then the crews that run jobs. How many
 * teams it takes depends on the traffic, so the last of them join the crews while jobs pile up.
 */
#ifndef WPL_GPU_SEATS_CUH
#define WPL_GPU_SEATS_CUH

#include "dp/stage.h"

#define WPL_CREW_BLOCKS 4u
/* That a lane keeps. */
#define WPL_LEAST_TEAMS 2u
/* In hundredths of a lane's jobs: from here on teams are lent, and here all that can be. */
#define WPL_LEND_FROM 40u
#define WPL_LEND_ALL 68u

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

/* Whether the block in this place is to serve bursts now, those of lane place % n_lanes. */
WPL_DP bool wpl_seat_is_team(const struct wpl_frame *frame, uint32_t place)
{
	if (!frame->n_jobs || place >= frame->n_teams)
		return place < frame->n_teams;
	return place + wpl_load(&frame->shared->teams_lent.value) * frame->n_lanes < frame->n_teams;
}

WPL_DP uint32_t wpl_longest_backlog_of(const struct wpl_frame *frame, uint32_t first_lane,
                                       uint32_t step)
{
	uint32_t most = 0;

	WPL_ROLLED
	for (uint32_t i = first_lane; i < frame->n_lanes; i += step)
		most = wpl_max(most, wpl_load(&frame->lanes[i].state->backlog.value));
	return most;
}

/* The whole group calls it. */
WPL_DP uint32_t wpl_longest_backlog(const struct wpl_frame *frame)
{
	return ~wpl_group_least(~wpl_longest_backlog_of(frame, wpl_group_rank(), WPL_GROUP));
}

/* One thread calls it now and then, and each lane gains or loses a team at most. */
WPL_DP void wpl_lend_teams(const struct wpl_frame *frame)
{
	uint32_t teams = frame->n_teams / frame->n_lanes;
	uint32_t lent = wpl_load(&frame->shared->teams_lent.value), fill, due;

	if (!frame->n_jobs || frame->ordered || teams <= WPL_LEAST_TEAMS)
		return;
	fill = wpl_longest_backlog_of(frame, 0, 1) * 100 / frame->n_jobs;
	fill = wpl_min(wpl_max(fill, WPL_LEND_FROM), WPL_LEND_ALL);
	due = (teams - WPL_LEAST_TEAMS) * (fill - WPL_LEND_FROM) / (WPL_LEND_ALL - WPL_LEND_FROM);
	wpl_store(&frame->shared->teams_lent.value, lent + (due > lent) - (due < lent));
}

#endif
