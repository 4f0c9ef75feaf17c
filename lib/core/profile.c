/* SPDX-License-Identifier: BSD-3-Clause */

/* Reading the profile that dp/profile.h keeps. */
#include <stdlib.h>

#include "core/engine.h"

struct listing {
	const struct wpl_profile_cell *cells;
	struct wpl_profile_part *parts;
	uint32_t max;
	uint32_t count;
};

static void list(struct listing *listing, uint32_t part, const char *stage, const char *step)
{
	const struct wpl_profile_cell *cell = &listing->cells[part];

	if (listing->count < listing->max)
		listing->parts[listing->count] = (struct wpl_profile_part){
			stage, step, cell->samples, cell->ns, cell->packets, cell->warps};
	listing->count++;
}

int wpl_engine_profile(struct wpl_engine *engine, struct wpl_profile_part *parts, uint32_t max)
{
	WPL_CONTROL_CALL(engine);
	struct listing listing = {NULL, parts, max, 0};
	uint64_t *sums;

	if (max && !parts)
		return wpl_fail(-EINVAL, "no place for the profile");
	sums = wpl_sum_copies(engine, (const uint64_t *)engine->frame.profile,
	                      WPL_N_PARTS * sizeof(struct wpl_profile_cell) / sizeof(uint64_t));
	if (!sums)
		return wpl_fail(-ENOMEM, "out of memory");
	listing.cells = (const struct wpl_profile_cell *)sums;
	list(&listing, WPL_PART_OPEN, "engine", "open");
	list(&listing, WPL_PART_FETCH, "engine", "fetch");
	list(&listing, WPL_PART_DECODE, "engine", "decode");
	for (uint32_t i = 0; i < engine->plan.n_steps; i++) {
		const struct wpl_place *place = &engine->places[engine->plan.steps[i].place];

		list(&listing, WPL_PART_STAGES + i, place->module->name,
		     engine->plan.steps[i].late ? "late" : "run");
		if (place->stage.strand_table && !engine->plan.steps[i].late) {
			list(&listing, WPL_PART_WAITS + i, place->module->name, "wait");
			list(&listing, WPL_PART_JOBS + i, place->module->name, "job");
		}
	}
	list(&listing, WPL_PART_VERDICTS, "engine", "verdicts");
	if (engine->frame.ticks)
		list(&listing, WPL_PART_TICKS, "engine", "tick");
	free(sums);
	return (int)listing.count;
}
