/* SPDX-License-Identifier: BSD-3-Clause */

/* How the application's threads get into a lane, and how the stop keeps them out. */
#ifndef WPL_CORE_DOOR_H
#define WPL_CORE_DOOR_H

#include "core/lane.h"

/* Steps of the cpu engine that one call takes, at most, when no lcore serves the lane. */
#define WPL_STEPS_INSIDE (2 * WPL_MAX_SLICES)

enum wpl_form {
	WPL_FORM_INPUTS, /* submit and collect */
	WPL_FORM_BURSTS, /* enqueue and dequeue */
	WPL_FORM_EITHER
};

enum wpl_side {
	WPL_SIDE_RX,
	WPL_SIDE_TX
};

/* `*lane` is NULL on failure. */
int wpl_lane_enter(const struct wpl_engine *engine, uint32_t index, enum wpl_form form,
                   enum wpl_side side, struct wpl_lane **lane);

static inline uint32_t *wpl_lane_door(struct wpl_lane *lane, enum wpl_side side)
{
	return side == WPL_SIDE_RX ? &lane->rx.entered : &lane->tx.entered;
}

static inline void wpl_lane_leave(struct wpl_lane *lane, enum wpl_side side)
{
	/* Release: pairs with the acquires of the next wpl_lane_enter() and of wpl_doors_close().
	 */
	wpl_store(wpl_lane_door(lane, side), 0);
}

/* On a cpu engine without lcores: take one of the `steps` left. False if none was taken. */
bool wpl_lane_serve_inside(struct wpl_lane *lane, uint32_t *steps);

/* Refuse every later call on a lane, and wait for those under way. */
void wpl_doors_close(struct wpl_engine *engine);

#endif
