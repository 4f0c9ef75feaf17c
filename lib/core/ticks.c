/* SPDX-License-Identifier: BSD-3-Clause */

/* When a lane sends ticks, in which the stages expire their state and report what is left. */
#include <rte_cycles.h>

#include "core/lane.h"

#define BURSTS_BETWEEN_TICKS 16u
#define NS_BETWEEN_TICKS 1000000

static bool is_due(const struct wpl_lane *lane, bool idle)
{
	uint32_t bursts = lane->rx.head - lane->rx.ticked_head;

	if (bursts >= BURSTS_BETWEEN_TICKS)
		return true;
	if (wpl_load(&lane->tx.tick_again) && (bursts || idle))
		return true;
	return !lane->engine->opts.ordered &&
	       (double)(rte_rdtsc() - lane->rx.ticked_tsc) * lane->ns_per_tsc >= NS_BETWEEN_TICKS;
}

void wpl_lane_tick(struct wpl_lane *lane, bool idle)
{
	/* An idle lane keeps its list nearly empty for the packets to come. */
	uint32_t room = idle ? 2 : lane->depth;

	if (!is_due(lane, idle) || wpl_load(&lane->engine->stopping) ||
	    wpl_lane_in_flight(lane) >= room)
		return;
	wpl_store(&lane->tx.tick_again, 0);
	wpl_lane_send_tick(lane, WPL_TICK_IDLE);
	lane->rx.ticked_head = lane->rx.head;
	lane->rx.ticked_tsc = rte_rdtsc();
}

/* A live lane does not wait for room, so it sends no more at once than its queue of events takes.
 */
static uint32_t count_final_ticks(struct wpl_lane *lane)
{
	const struct wpl_frame *frame = &lane->engine->frame;
	uint32_t before = lane->rx.final_events, ticks = lane->rx.final_rounds;

	if (frame->has_events && !frame->ordered)
		lane->rx.final_events = wpl_load(lane->view.events_read);
	if (lane->rx.final_events - before > frame->event_bytes / 4)
		return wpl_max(ticks / 2, 1);
	return wpl_min(ticks + 1, lane->depth);
}

bool wpl_lane_finish(struct wpl_lane *lane)
{
	struct wpl_engine *engine = lane->engine;

	if (!engine->frame.ticks)
		return true;
	if (!lane->rx.emptied) {
		lane->rx.emptied = true;
		wpl_fetch_add(&engine->lanes_emptied, 1);
	}
	/* Some state belongs to all lanes. */
	if (wpl_load(&engine->lanes_emptied) < engine->opts.lanes)
		return false;
	if (lane->rx.final_rounds && !wpl_load(&lane->tx.tick_again))
		return true;
	wpl_store(&lane->tx.tick_again, 0);
	wpl_events_drain(engine); /* their reader is waiting for the stop */
	lane->rx.final_rounds = count_final_ticks(lane);
	for (uint32_t i = 0; i < lane->rx.final_rounds; i++)
		wpl_lane_send_tick(lane, WPL_TICK_FINAL);
	return false;
}
