/* SPDX-License-Identifier: BSD-3-Clause */

/* The rx side's choice of when a burst leaves. */
#include <rte_cycles.h>

#include "core/lane.h"

#define ADAPTIVE_DELAY_US 50
/* Under overload the rate matters, and full bursts cost least. */
#define SHEDDING_DELAY_US 250

static uint64_t tsc_of(uint64_t us)
{
	return us * rte_get_tsc_hz() / US_PER_S;
}

/* A GPU has few teams beside its jobs. A burst that would wait for one might as well grow. */
static void plan_list(struct wpl_lane *lane)
{
	const struct wpl_engine *engine = lane->engine;
	uint32_t teams = engine->frame.n_teams / engine->opts.lanes >> engine->frame.slice_bits;

	lane->crowd = lane->depth / 2;
	lane->rest_until = lane->depth;
	if (!engine->frame.n_jobs || engine->opts.ordered)
		return;
	lane->rest_until = wpl_max(lane->depth / 2, teams);
	if (engine->kind == WPL_ENGINE_GPU)
		lane->crowd = wpl_min(lane->crowd, wpl_max(teams / 2, 2));
}

void wpl_batching_plan(struct wpl_lane *lane)
{
	struct wpl_engine *engine = lane->engine;
	uint64_t delay_us = engine->values[WPL_SET_MAX_DELAY_US];
	uint64_t target_us = engine->values[WPL_SET_LATENCY_US];

	plan_list(lane);
	lane->adaptive = delay_us == WPL_SETTING_AUTO;
	if (lane->adaptive)
		delay_us = engine->opts.ordered ? 20 * ADAPTIVE_DELAY_US : ADAPTIVE_DELAY_US;
	lane->delay_tsc = tsc_of(delay_us);
	if (target_us != WPL_SETTING_AUTO && !engine->opts.ordered)
		lane->rx.pacer = wpl_pacer_start(tsc_of(target_us), lane->burst_packets);
}

/* Past so many small bursts the engine is busy, and they grow. */
static bool is_crowded(const struct wpl_lane *lane)
{
	return wpl_lane_in_flight(lane) >= lane->crowd;
}

/* Tell the pacer of the bursts that have been sent, unless their items are in use again. */
static void note_sent(struct wpl_lane *lane)
{
	uint32_t tail = wpl_load(&lane->tx.tail);

	if (lane->rx.head - lane->rx.paced > lane->depth)
		lane->rx.paced = lane->rx.head - lane->depth;
	for (; lane->rx.paced != tail; lane->rx.paced++) {
		const struct wpl_item *item = wpl_lane_item(lane, lane->rx.paced);
		uint64_t opened_tsc = lane->rx.items_opened_tsc[item - lane->items];

		if (item->count)
			wpl_pacer_note(&lane->rx.pacer, rte_rdtsc() - opened_tsc, is_crowded(lane));
	}
}

static bool is_due_by_pacer(struct wpl_lane *lane, bool idle)
{
	const struct wpl_pacer *pacer = &lane->rx.pacer;
	uint64_t age = rte_rdtsc() - lane->rx.opened_tsc, longest = lane->delay_tsc;

	note_sent(lane);
	if (lane->adaptive) {
		longest = RTE_MIN(longest, pacer->target / 2);
		longest = RTE_MAX(longest, pacer->delay);
	}
	return lane->rx.count && (lane->rx.count >= pacer->packets || age >= longest ||
	                          (idle && age >= pacer->delay && !is_crowded(lane)));
}

bool wpl_burst_is_due(struct wpl_lane *lane, bool idle)
{
	if (lane->rx.pacer.target)
		return is_due_by_pacer(lane, idle);
	if (unlikely(lane->rx.shedding) && lane->adaptive)
		return lane->rx.count &&
		       rte_rdtsc() - lane->rx.opened_tsc >= tsc_of(SHEDDING_DELAY_US);
	return lane->rx.count && ((idle && lane->adaptive && !is_crowded(lane)) ||
	                          rte_rdtsc() - lane->rx.opened_tsc >= lane->delay_tsc);
}
