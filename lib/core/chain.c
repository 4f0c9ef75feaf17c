/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Generations of the chain on the device. A reload publishes a new one with a single store, each
 * burst names the one that was current when it left, and an old one is freed after its last user.
 */
#include <unistd.h>

#include <rte_gpudev.h>

#include "core/engine.h"
#include "core/lane.h"

#define WARM_BYTES ((size_t)4096)

static uint32_t fast_bytes_of(const struct wpl_place *place)
{
	return RTE_ALIGN_CEIL(place->rules->compiled.fast_bytes, 128);
}

int wpl_chain_plan(struct wpl_engine *engine)
{
	struct wpl_frame *frame = &engine->frame;
	uint32_t largest = 0;

	for (uint32_t i = 0; i < engine->n_places; i++) {
		if (fast_bytes_of(&engine->places[i]) > frame->fast_bytes) {
			frame->first_fast_bytes = frame->fast_bytes =
				fast_bytes_of(&engine->places[i]);
			largest = i;
		}
	}
	for (uint32_t i = 0; i < engine->n_places; i++) {
		struct wpl_place *place = &engine->places[i];
		const struct wpl_compiled *compiled = &place->rules->compiled;

		place->stage.scratch_at = frame->scratch_bytes;
		place->stage.fast_at = i == largest ? 0 : frame->fast_bytes;
		frame->scratch_bytes += RTE_ALIGN_CEIL(compiled->scratch_bytes, 128);
		frame->fast_bytes += i == largest ? 0 : fast_bytes_of(place);
		frame->job_bytes =
			wpl_max(frame->job_bytes, RTE_ALIGN_CEIL(compiled->job_bytes, 128));
		frame->worker_bytes =
			wpl_max(frame->worker_bytes, RTE_ALIGN_CEIL(compiled->worker_bytes, 128));
		place->late_rank = compiled->late_rank;
	}
	return wpl_plan_steps(engine, &engine->plan);
}

static int no_room_for(const struct wpl_engine *engine, const struct wpl_module *module)
{
	if (module->sized_by)
		return wpl_fail(-ENOMEM, "%s for the %s stage: lower %s", wpl_engine_error(engine),
		                module->name, module->sized_by);
	return wpl_fail(-ENOMEM, "%s for the %s stage: give it fewer rules",
	                wpl_engine_error(engine), module->name);
}

int wpl_chain_prepare(struct wpl_engine *engine)
{
	uint8_t strand_tables = 0;

	for (uint32_t i = 0; i < engine->n_places; i++) {
		struct wpl_place *place = &engine->places[i];
		const struct wpl_compiled *compiled = &place->rules->compiled;
		struct wpl_stage *stage = &place->stage;

		stage->strand_table =
			place->module->flags & WPL_MODULE_DEFERS ? ++strand_tables : 0;
		stage->lane_state_stride = RTE_ALIGN_CEIL(compiled->lane_state_bytes, 128);
		stage->lane_state =
			wpl_device_alloc(engine, stage->lane_state_stride * engine->opts.lanes);
		stage->shared_state = wpl_device_alloc(engine, compiled->shared_state_bytes);
		if (!stage->lane_state || !stage->shared_state)
			return no_room_for(engine, place->module);
	}
	return 0;
}

static int upload(struct wpl_engine *engine, struct wpl_rules *rules)
{
	const struct wpl_compiled *compiled = &rules->compiled;

	if (!rules->image_dev)
		rules->image_dev = wpl_device_upload(engine, compiled->image, compiled->image_bytes,
		                                     compiled->image_bytes);
	if (!rules->hits_dev)
		rules->hits_dev = wpl_device_upload(engine, NULL, 0,
		                                    sizeof(uint64_t) * wpl_hits_stride(rules) *
		                                            engine->frame.n_copies);
	return rules->image_dev && rules->hits_dev ? 0 : no_room_for(engine, rules->module);
}

static struct wpl_chain *free_slot(struct wpl_engine *engine)
{
	/* Bursts on the oldest chain end in moments, unless their results are never collected. */
	for (int waited_ms = 0; waited_ms < 1000; waited_ms++) {
		wpl_chain_reap(engine, false);
		for (uint32_t i = 0; i < WPL_MAX_CHAINS; i++)
			if (!engine->chains[i].generation_dev)
				return &engine->chains[i];
		usleep(1000);
	}
	return NULL;
}

void wpl_chain_fit_copies(struct wpl_engine *engine)
{
	uint32_t copies = 0;

	for (uint32_t i = 0; i < engine->n_places; i++)
		copies += engine->places[i].rules->compiled.most_copies;
	/* The packet itself may need the spill area too. */
	for (uint32_t i = 0; i < engine->opts.lanes && engine->lanes[i]->view.spill; i++)
		wpl_store(&engine->lanes[i]->slice_bytes,
		          WPL_SPILL_BYTES / (1 + wpl_max(copies, 1)));
}

int wpl_chain_build(struct wpl_engine *engine, struct wpl_chain **built)
{
	struct wpl_chain *chain = free_slot(engine);
	struct wpl_generation generation = {
		.id = ++engine->n_generations,
		.n_stages = engine->plan.n_steps,
		.fetch_bytes = WPL_HEADER_BYTES,
		.n_paths = engine->plan.n_paths,
	};

	if (!chain)
		return wpl_fail(
			-EBUSY,
			"%u earlier loads are still in use: collect their results and events first",
			WPL_MAX_CHAINS);
	memcpy(generation.paths, engine->plan.paths, sizeof(generation.paths));
	for (uint32_t i = 0; i < engine->plan.n_steps; i++) {
		const struct wpl_place *place = &engine->places[engine->plan.steps[i].place];
		struct wpl_rules *rules = place->rules;
		int error = upload(engine, rules);

		if (error)
			return error;
		generation.stages[i] = place->stage;
		generation.stages[i].late = engine->plan.steps[i].late;
		if (engine->plan.steps[i].late)
			generation.stages[i].strand_table = 0; /* a late half defers nothing */
		generation.wants |= rules->compiled.wants;
		generation.stages[i].image = rules->image_dev;
		generation.stages[i].warm_bytes =
			(uint32_t)RTE_MIN(rules->compiled.image_bytes, WARM_BYTES);
		generation.stages[i].hits = rules->hits_dev;
		generation.stages[i].hits_stride = wpl_hits_stride(rules);
		generation.fetch_bytes =
			RTE_MAX(generation.fetch_bytes, rules->compiled.fetch_bytes);
	}
	wpl_chain_fit_copies(engine);
	chain->generation_dev =
		wpl_device_upload(engine, &generation, sizeof(generation), sizeof(generation));
	if (!chain->generation_dev)
		return -ENOMEM;
	for (uint32_t i = 0; i < engine->n_places; i++) {
		chain->rules[i] = engine->places[i].rules;
		chain->rules[i]->users++;
	}
	/* Release: the event writer, which looks chains up by id, then sees the rules. */
	__atomic_store_n(&chain->id, generation.id, __ATOMIC_RELEASE);
	*built = chain;
	return 0;
}

void wpl_chain_switch(struct wpl_engine *engine, struct wpl_chain *chain)
{
	/* With take_chain() in fill.c: either it sees the new chain, or is_used() sees its count.
	 */
	__atomic_store_n(&engine->chain, chain, __ATOMIC_SEQ_CST);
}

static uint32_t count_jobs(struct wpl_engine *engine, const struct wpl_chain *chain)
{
	return engine->frame.n_jobs ? wpl_device_word(engine, &chain->generation_dev->jobs.value)
	                            : 0;
}

uint32_t wpl_chain_jobs(struct wpl_engine *engine)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < WPL_MAX_CHAINS; i++)
		if (engine->chains[i].generation_dev)
			count += count_jobs(engine, &engine->chains[i]);
	return count;
}

static bool is_used(struct wpl_engine *engine, const struct wpl_chain *chain)
{
	for (uint32_t i = 0; i < engine->opts.lanes; i++) {
		uint64_t returned = __atomic_load_n(&chain->uses[i].returned, __ATOMIC_ACQUIRE);

		if (__atomic_load_n(&chain->uses[i].taken, __ATOMIC_SEQ_CST) != returned)
			return true;
	}
	if (count_jobs(engine, chain))
		return true;
	/* Its events cannot be formatted without it. */
	for (uint32_t i = 0; engine->frame.has_events && i < engine->opts.lanes; i++) {
		struct wpl_lane *lane = engine->lanes[i];

		if (!wpl_events_reached(
			    engine, lane,
			    wpl_device_word(engine, &lane->view.state->events_head.value)))
			return true;
	}
	return wpl_load(&chain->events);
}

void wpl_chain_reap(struct wpl_engine *engine, bool all)
{
	for (uint32_t i = 0; i < WPL_MAX_CHAINS; i++) {
		struct wpl_chain *chain = &engine->chains[i];

		if (!chain->generation_dev ||
		    (!all && (chain == engine->chain || is_used(engine, chain))))
			continue;
		__atomic_store_n(&chain->id, 0, __ATOMIC_RELAXED);
		for (uint32_t place = 0; place < engine->n_places; place++)
			wpl_rules_release(engine, chain->rules[place]);
		rte_gpu_mem_free(engine->device->id, chain->generation_dev);
		chain->generation_dev = NULL;
	}
}
