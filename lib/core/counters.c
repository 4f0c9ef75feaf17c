/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Counters. The data path counts in device memory, in several copies; the lanes count packets and
 * drops on the host, from the verdicts. A reader adds them all up.
 */
#include <stdlib.h>

#include "core/lane.h"
#include "core/sites.h"

#define DESCRIBE(id, name, kind, help) {name, help, 0, WPL_COUNTER_##kind},
static const struct wpl_counter frame_counters[] = {WPL_FRAME_COUNTERS(DESCRIBE)};

uint32_t wpl_first_counter(const struct wpl_engine *engine, uint32_t index)
{
	uint32_t first = WPL_N_FRAME_COUNTERS;

	for (uint32_t i = 0; i < index; i++)
		first += engine->opts.catalog->modules[i]->n_counters;
	return first;
}

int wpl_counters_init(struct wpl_engine *engine)
{
	const struct wpl_catalog *catalog = engine->opts.catalog;
	struct wpl_counter *next = engine->counters + WPL_N_FRAME_COUNTERS;

	if (wpl_first_counter(engine, catalog->n_modules) > WPL_MAX_COUNTERS)
		return wpl_fail(-E2BIG, "the catalog has more than %u counters", WPL_MAX_COUNTERS);
	memcpy(engine->counters, frame_counters, sizeof(frame_counters));
	for (uint32_t i = 0; i < catalog->n_modules; i++) {
		for (uint32_t j = 0; j < catalog->modules[i]->n_counters; j++) {
			const struct wpl_counter_def *def = &catalog->modules[i]->counters[j];

			*next++ = (struct wpl_counter){def->name, def->help, 0,
			                               def->drop ? WPL_COUNTER_DROPPED
			                                         : WPL_COUNTER_OTHER};
		}
	}
	return 0;
}

uint64_t *wpl_sum_copies(struct wpl_engine *engine, const uint64_t *counters_dev, size_t stride)
{
	size_t copies = counters_dev ? engine->frame.n_copies : 0;
	uint64_t *sums = calloc(stride * copies + stride + 1, sizeof(*sums));
	const uint64_t *source = counters_dev;

	if (!sums)
		return NULL;
	if (copies && engine->kind == WPL_ENGINE_GPU) {
		source = sums + stride;
		/* A crashed GPU has lost its part; the lanes' counts are still worth having. */
		if (wpl_device_copy(engine, sums + stride, counters_dev,
		                    stride * copies * sizeof(*sums)))
			copies = 0;
	}
	for (size_t copy = 0; copy < copies; copy++)
		for (size_t i = 0; i < stride; i++)
			sums[i] += __atomic_load_n(&source[copy * stride + i], __ATOMIC_RELAXED);
	return sums;
}

/* Add a site's counters, those of its device and of its lanes. */
static bool add_site(struct wpl_engine *site, uint64_t *values)
{
	uint64_t *on_device = wpl_sum_copies(site, site->frame.counters, WPL_MAX_COUNTERS);

	if (!on_device)
		return false;
	for (uint32_t index = 0; index < WPL_MAX_COUNTERS; index++) {
		values[index] += on_device[index];
		for (uint32_t i = 0; i < site->opts.lanes && site->lanes[i]; i++)
			values[index] += __atomic_load_n(&site->lanes[i]->rx.counts[index],
			                                 __ATOMIC_RELAXED) +
			                 __atomic_load_n(&site->lanes[i]->tx.counts[index],
			                                 __ATOMIC_RELAXED);
	}
	free(on_device);
	return true;
}

static struct wpl_counter read_counter(const struct wpl_engine *engine, const uint64_t *values,
                                       uint32_t index)
{
	struct wpl_counter counter = engine->counters[index];

	counter.value = values[index];
	return counter;
}

int wpl_engine_counters(struct wpl_engine *engine, struct wpl_counter *counters, uint32_t max)
{
	WPL_CONTROL_CALL(engine);
	uint64_t values[WPL_MAX_COUNTERS] = {0};
	uint32_t count = 0;

	if (max && !counters)
		return wpl_fail(-EINVAL, "no place for the counters");
	WPL_EACH_SITE(engine, site)
		if (max && !add_site(site, values))
			return wpl_fail(-ENOMEM, "out of memory");
	for (uint32_t i = 0; i < WPL_N_FRAME_COUNTERS; i++, count++)
		if (count < max)
			counters[count] = read_counter(engine, values, i);
	for (const struct wpl_place *place = engine->places;
	     place < engine->places + engine->n_places; place++)
		for (uint32_t i = 0; i < place->module->n_counters; i++, count++) {
			const uint64_t *of_rules = place->rules->compiled.counts;

			if (count >= max)
				continue;
			counters[count] =
				read_counter(engine, values, place->stage.first_counter + i);
			counters[count].value += of_rules ? of_rules[i] : 0;
		}
	return (int)count;
}

int wpl_engine_rule_hits(struct wpl_engine *engine, const char *stage, struct wpl_rule_hits *hits,
                         uint32_t max)
{
	WPL_CONTROL_CALL(engine);
	const struct wpl_place *place = wpl_find_place(engine, stage);
	const struct wpl_rules *rules;

	if (!place)
		return wpl_fail(-EINVAL, "no stage '%s' is loaded", stage ? stage : "");
	if (max && !hits)
		return wpl_fail(-EINVAL, "no place for the hits");
	rules = place->rules;
	if (place->module->hits) {
		struct wpl_build build = wpl_build_of(engine, rules);

		return place->module->hits(&build, &place->rules->compiled, hits, max);
	}
	max = wpl_min(max, rules->compiled.n_rules);
	for (uint32_t i = 0; i < max; i++)
		hits[i] = (struct wpl_rule_hits){0, rules->compiled.rule_lines[i]};
	WPL_EACH_SITE(engine, site) {
		const uint64_t *hits_dev = site->places[place - engine->places].rules->hits_dev;
		uint64_t *sums =
			wpl_sum_copies(site, max ? hits_dev : NULL, wpl_hits_stride(rules));

		if (!sums)
			return wpl_fail(-ENOMEM, "out of memory");
		for (uint32_t i = 0; i < max; i++)
			hits[i].hits += sums[i];
		free(sums);
	}
	return (int)rules->compiled.n_rules;
}
