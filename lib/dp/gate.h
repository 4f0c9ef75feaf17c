/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The gate that keeps slices out while an edit changes an image.
 *
 * Slices pass it in their lane's order. One that is inside thus waits only for others inside, and
 * a closed gate always drains. A chain that takes no edits skips it. One thread calls each of
 * these.
 */
#ifndef WPL_DP_GATE_H
#define WPL_DP_GATE_H

#include "layout.h"

WPL_DP void wpl_gate_enter(const struct wpl_frame *frame, struct wpl_lane_state *state,
                           uint32_t slice_number)
{
	const uint32_t *closed = &frame->shared->gate_closed.value;

	while (wpl_load(&state->admitted.value) != slice_number)
		wpl_pause();
	for (;;) {
		wpl_fetch_add(&state->active.value, 1);
		wpl_fence(); /* with the one in wpl_gate_close(): at least one sees the other */
		if (!wpl_load(closed))
			break;
		wpl_fetch_sub(&state->active.value, 1);
		while (wpl_load(closed))
			wpl_pause();
	}
	wpl_store(&state->admitted.value, slice_number + 1);
	wpl_acquire(); /* pairs with the release in wpl_gate_open() */
}

WPL_DP void wpl_gate_leave(struct wpl_lane_state *state)
{
	wpl_release(); /* pairs with the acquire in wpl_gate_is_clear() */
	wpl_fetch_sub(&state->active.value, 1);
}

WPL_DP void wpl_gate_close(const struct wpl_frame *frame)
{
	wpl_store(&frame->shared->gate_closed.value, 1);
	wpl_fence();
}

/* After closing: whether every slice has left. */
WPL_DP bool wpl_gate_is_clear(const struct wpl_frame *frame)
{
	for (uint32_t lane = 0; lane < frame->n_lanes; lane++)
		if (wpl_load(&frame->lanes[lane].state->active.value))
			return false;
	wpl_acquire();
	return true;
}

WPL_DP void wpl_gate_open(const struct wpl_frame *frame)
{
	wpl_release();
	wpl_store(&frame->shared->gate_closed.value, 0);
}

#endif
