/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Warps that run jobs in step.
 *
 * On Hopper, 32 warps share a cache of 2,000 instructions, and 256 a cache of 8,000 behind it. A
 * job runs through more code than that, so warps that each go their own way spend four fifths of
 * their time waiting for instructions. So neighbours take jobs of one kind (gpu/crews.cuh), and
 * while those are plentiful they set out together, on the beat of the GPU's clock. That changes no
 * result.
 */
#ifndef WPL_DP_CONVOY_H
#define WPL_DP_CONVOY_H

#include "stage.h"

/* Time counts in steps of 1,024 ns here. */
WPL_DP_CALL void wpl_await_multiple(uint32_t period)
{
	uint32_t now = (uint32_t)(wpl_clock_ns() / 1024);
	uint32_t next = now + (period - now % period) % period;

	while ((int32_t)((uint32_t)(wpl_clock_ns() / 1024) - next) < 0) {
#if WPL_ON_GPU
		__nanosleep(400);
#endif
	}
}

/*
 * In a job, before code that takes a little less than so many beats: wait for the other groups. A
 * beat is the setting jobs.beat_us. The whole group calls it.
 */
WPL_DP void wpl_keep_step(const struct wpl_ctx *ctx, uint32_t beats)
{
	if (!WPL_ON_GPU || !ctx->beat_us)
		return;
	wpl_await_multiple(beats * ctx->beat_us);
	wpl_group_sync();
}

#endif
