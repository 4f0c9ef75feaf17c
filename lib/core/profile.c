/* SPDX-License-Identifier: BSD-3-Clause */

/* Reading the profile that dp/profile.h keeps. */
#include <stdlib.h>

#include "core/sites.h"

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

struct wpl_profile_cell *wpl_profile_sum(struct wpl_engine *site)
{
	return (struct wpl_profile_cell *)wpl_sum_copies(
		site, (const uint64_t *)site->frame.profile,
		WPL_N_PARTS * sizeof(struct wpl_profile_cell) / sizeof(uint64_t));
}

static bool add_site(struct wpl_engine *site, struct wpl_profile_cell *sums)
{
	struct wpl_profile_cell *cells = wpl_profile_sum(site);

	if (!cells)
		return false;
	for (uint32_t i = 0; i < WPL_N_PARTS; i++) {
		sums[i].samples += cells[i].samples;
		sums[i].ns += cells[i].ns;
		sums[i].packets += cells[i].packets;
		sums[i].warps += cells[i].warps;
	}
	free(cells);
	return true;
}

int wpl_engine_profile(struct wpl_engine *engine, struct wpl_profile_part *parts, uint32_t max)
{
	WPL_CONTROL_CALL(engine);
	struct wpl_profile_cell sums[WPL_N_PARTS] = {{0}};
	struct listing listing = {sums, parts, max, 0};

	if (max && !parts)
		return wpl_fail(-EINVAL, "no place for the profile");
	WPL_EACH_SITE(engine, site)
		if (!add_site(site, sums))
			return wpl_fail(-ENOMEM, "out of memory");
	list(&listing, WPL_PART_OPEN, "engine", "open");
	list(&listing, WPL_PART_FETCH, "engine", "fetch");
	list(&listing, WPL_PART_DECODE, "engine", "decode");
	list(&listing, WPL_PART_ORDER, "engine", "order");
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
	return (int)listing.count;
}
