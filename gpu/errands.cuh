/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Jobs on the gpu-streams engine.
 *
 * A burst's launch runs its lane's jobs while they are few. For more it calls a shift: a wide
 * launch that the host makes, and that ends when the jobs do or its time is up. Shifts have odd
 * numbers, and shared->shift is even between them.
 */
#ifndef WPL_GPU_ERRANDS_CUH
#define WPL_GPU_ERRANDS_CUH

#include "dp/slice.h"
#include "seats.cuh"

#define WPL_FEW_JOBS 64u
/* How long a burst's launch keeps its stream for jobs, and how long a shift lasts. */
#define WPL_ERRAND_NS 2000000u
#define WPL_SHIFT_NS 50000000u

/* The whole group calls it, after its block's slice. */
WPL_DP void wpl_run_own_jobs(const struct wpl_frame *frame, const struct wpl_lane_view *lane)
{
	uint64_t until = wpl_clock_ns() + WPL_ERRAND_NS;

	wpl_fence(); /* with wpl_work_shift(): we see that a shift has ended, or it sees our jobs */
	while (!wpl_group_agree(wpl_load(&frame->shared->shift.value) % 2)) {
		if (wpl_group_agree(wpl_clock_ns() > until ||
		                    (!frame->ordered &&
		                     wpl_load(&lane->state->backlog.value) > WPL_FEW_JOBS))) {
			if (wpl_group_rank() == 0)
				wpl_call_shift(frame);
			return;
		}
		if (!wpl_group_agree(wpl_jobs_work(frame, lane, blockIdx.x % frame->n_copies)))
			return;
	}
}

/* The whole group calls it between jobs. False once its shift is over. */
WPL_DP bool wpl_work_shift(const struct wpl_frame *frame, uint64_t began_ns, bool idle)
{
	uint32_t *shift = &frame->shared->shift.value;

	if (wpl_group_agree(wpl_load(shift)) != frame->shift)
		return false;
	if (!wpl_group_from(wpl_clock_ns() - began_ns > WPL_SHIFT_NS, 0) &&
	    (!idle || wpl_longest_backlog(frame)))
		return true;
	if (wpl_group_rank() == 0)
		wpl_compare_swap(shift, frame->shift, frame->shift + 1);
	wpl_fence();
	wpl_group_rejoin();
	if (wpl_longest_backlog(frame) && wpl_group_rank() == 0)
		wpl_call_shift(frame);
	return false;
}

#endif
