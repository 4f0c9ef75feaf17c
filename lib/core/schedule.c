/* SPDX-License-Identifier: BSD-3-Clause */

/* For `--schedule auto`: cutting the profile into the tuner's periods, and heeding its choice. */
#include <stdlib.h>

#include "core/lane.h"

/* So many bursts give a period about 64 timed slices. */
#define PERIOD_BURSTS ((uint64_t)64 * WPL_PROFILE_EVERY)

static uint64_t sum_lanes(const struct wpl_engine *engine, uint32_t counter)
{
	uint64_t sum = 0;

	for (uint32_t i = 0; i < engine->opts.lanes; i++)
		sum += __atomic_load_n(&engine->lanes[i]->rx.counts[counter], __ATOMIC_RELAXED);
	return sum;
}

/* The time of what a schedule can change, and the packets that it went to. */
static bool read_profile(struct wpl_engine *engine, struct wpl_period *end)
{
	struct wpl_profile_cell *cells = wpl_profile_sum(engine);

	if (!cells)
		return false;
	end->packets_timed = cells[WPL_PART_STAGES].packets;
	end->ns = cells[WPL_PART_ORDER].ns;
	for (uint32_t i = 0; i < engine->plan.n_steps; i++)
		end->ns += cells[WPL_PART_STAGES + i].ns;
	free(cells);
	return true;
}

void wpl_schedule_tune(struct wpl_engine *engine)
{
	struct wpl_period begin = engine->period;
	struct wpl_period end = {sum_lanes(engine, WPL_C_BURSTS), sum_lanes(engine, WPL_C_RECEIVED),
	                         0, 0};
	bool several_warps = end.packets - begin.packets > (end.bursts - begin.bursts) * WPL_WARP;

	if (engine->values[WPL_SET_SCHEDULE] != WPL_SETTING_AUTO ||
	    end.bursts - begin.bursts < PERIOD_BURSTS)
		return;
	/* Within one warp the order is of no account. */
	if (!several_warps || !read_profile(engine, &end)) {
		wpl_store(&engine->bin_bytes, 0);
	} else {
		if (begin.packets_timed && end.packets_timed > begin.packets_timed)
			wpl_tuner_note(&engine->tuner,
			               (double)(end.ns - begin.ns) /
			                       (double)(end.packets_timed - begin.packets_timed));
		wpl_store(&engine->bin_bytes, wpl_tuner_bin_bytes(&engine->tuner));
	}
	engine->period = end;
}
