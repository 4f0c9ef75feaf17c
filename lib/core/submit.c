/* SPDX-License-Identifier: BSD-3-Clause */

/* Lanes that the application feeds and empties itself, with all details of each packet. */
#include "core/door.h"

static int check_input(struct wpl_lane *lane, const struct wpl_input *input)
{
	const struct wpl_engine *engine = lane->engine;

	if (!input->mbuf || input->port >= WPL_MAX_PORTS ||
	    (input->reserved[0] | input->reserved[1] | input->reserved[2]))
		return wpl_fail(-EINVAL,
		                "an input needs an mbuf, a port below %u, and reserved = 0",
		                WPL_MAX_PORTS);
	if (input->link == lane->rx.link && input->link != WPL_NONE)
		return 0;
	for (uint32_t i = wpl_load(&engine->n_links_served); i--;) {
		if (engine->links[i] == input->link) {
			lane->rx.link = input->link;
			return 0;
		}
	}
	return wpl_fail(-EINVAL, "link %#x is new: call wpl_engine_add_link() first", input->link);
}

static int submit(struct wpl_lane *lane, const struct wpl_input *inputs, uint32_t count)
{
	uint32_t taken = 0;
	int error = 0;

	if (count && !inputs)
		return wpl_fail(-EINVAL, "the inputs are NULL");
	if (lane->held)
		wpl_lane_resume(lane);
	while (taken < count && !(error = check_input(lane, &inputs[taken])) &&
	       wpl_lane_add(lane, &inputs[taken]))
		taken++;
	wpl_lane_poll(lane, false);
	return taken ? (int)taken : error;
}

int wpl_engine_submit(struct wpl_engine *engine, uint32_t index, const struct wpl_input *inputs,
                      uint32_t count)
{
	struct wpl_lane *lane;
	int result = wpl_lane_enter(engine, index, WPL_FORM_INPUTS, WPL_SIDE_RX, &lane);

	if (!lane)
		return result;
	result = submit(lane, inputs, count);
	wpl_lane_leave(lane, WPL_SIDE_RX);
	return result;
}

int wpl_engine_flush(struct wpl_engine *engine, uint32_t index)
{
	struct wpl_lane *lane;
	int error = wpl_lane_enter(engine, index, WPL_FORM_EITHER, WPL_SIDE_RX, &lane);

	if (!lane)
		return error;
	wpl_lane_flush(lane);
	wpl_lane_leave(lane, WPL_SIDE_RX);
	return 0;
}

/* Make sure of a result to take. False if none is ready. */
static bool refill(struct wpl_lane *lane, uint32_t *steps)
{
	struct wpl_engine *engine = lane->engine;

	while (lane->tx.n_taken == lane->tx.n_results) {
		struct wpl_item *item = wpl_lane_done(lane);

		if (item) {
			wpl_lane_results(lane, item);
			wpl_lane_retire(lane, item);
		} else if (!wpl_lane_serve_inside(lane, steps)) {
			/* A burst may be waiting for room for its events. */
			if (lane->view.events && engine->opts.ordered)
				wpl_events_drain(engine);
			return false;
		}
	}
	return true;
}

/* The next result, and the emitted ones behind it. */
static uint32_t family_size(const struct wpl_lane *lane)
{
	uint32_t end = lane->tx.n_taken + 1;

	while (end < lane->tx.n_results && (lane->tx.results[end].flags & WPL_RESULT_EMITTED))
		end++;
	return end - lane->tx.n_taken;
}

static uint32_t collect(struct wpl_lane *lane, struct wpl_result *results, uint32_t max,
                        bool discarded)
{
	uint32_t steps = WPL_STEPS_INSIDE, count = 0;

	if (lane->held) {
		wpl_held_scan(lane);
		wpl_lane_resume(lane);
	}
	wpl_lane_poll(lane, false);
	for (; count < max && refill(lane, &steps); count++) {
		uint32_t reason = lane->tx.reasons[lane->tx.n_taken];

		if (count && !(lane->tx.results[lane->tx.n_taken].flags & WPL_RESULT_EMITTED) &&
		    family_size(lane) > max - count)
			break;
		results[count] = lane->tx.results[lane->tx.n_taken++];
		if (results[count].flags & WPL_RESULT_EMITTED)
			continue;
		/* The counter of forwarded packets is number 0. */
		wpl_tally_one(&lane->tx.counts[discarded ? WPL_C_STOPPED : reason]);
		lane->tx.collected++;
		__atomic_store_n(&lane->tx.collected_frame, results[count].frame, __ATOMIC_RELEASE);
	}
	return count;
}

int wpl_engine_collect(struct wpl_engine *engine, uint32_t index, struct wpl_result *results,
                       uint32_t max)
{
	struct wpl_lane *lane;
	/* It also flushes, so it shares the door of submit. */
	int result = wpl_lane_enter(engine, index, WPL_FORM_INPUTS, WPL_SIDE_RX, &lane);

	if (!lane)
		return result;
	result = max && !results ? wpl_fail(-EINVAL, "no place for the results")
	                         : (int)collect(lane, results, wpl_min(max, INT32_MAX), false);
	wpl_lane_leave(lane, WPL_SIDE_RX);
	return result;
}

static uint64_t pending(const struct wpl_lane *lane)
{
	uint64_t packets = lane->rx.frames + lane->rx.count - lane->tx.collected;

	return RTE_MAX(packets, (uint64_t)(lane->tx.n_results - lane->tx.n_taken));
}

uint64_t wpl_engine_pending(const struct wpl_engine *engine, uint32_t index)
{
	struct wpl_lane *lane;
	uint64_t count;

	wpl_lane_enter(engine, index, WPL_FORM_EITHER, WPL_SIDE_RX, &lane);
	if (!lane)
		return 0;
	count = pending(lane);
	wpl_lane_leave(lane, WPL_SIDE_RX);
	return count;
}

bool wpl_lane_discard(struct wpl_lane *lane)
{
	struct wpl_result results[WPL_SLICE];
	uint32_t count;

	wpl_lane_flush(lane);
	count = collect(lane, results, RTE_DIM(results), true);
	for (uint32_t i = 0; i < count; i++)
		rte_pktmbuf_free(results[i].mbuf);
	return !pending(lane) && !wpl_lane_in_flight(lane) && wpl_lane_finish(lane);
}
