/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * New rules for a running engine. All are compiled first and then published as one generation.
 *
 * A compiler may take many seconds, so it runs with the load lock alone where its module allows
 * that. What it reads of the engine then holds still: the settings and the places are fixed, and
 * only a holder of the load lock changes the links or a place's rules.
 */
#include <sys/stat.h>

#include "core/engine.h"

/* By place. A load without a stage leaves its place alone. */
struct request {
	struct wpl_load loads[WPL_MAX_STAGES];
};

bool wpl_lock_loading(struct wpl_engine *engine)
{
	/* A callback that has the engine's lock must not wait for a reload, which needs it. */
	if (wpl_on_worker(engine) || pthread_mutex_lock(&engine->lock))
		return false;
	pthread_mutex_unlock(&engine->lock);
	return !pthread_mutex_lock(&engine->load_lock);
}

static int ask_for(struct wpl_engine *engine, const struct wpl_load *load, struct request *request)
{
	int error = wpl_check_load(engine, load);
	const struct wpl_place *place = wpl_find_place(engine, load->stage);

	if (error)
		return error;
	if (request->loads[place - engine->places].stage)
		return wpl_fail(-EINVAL, "the %s stage is named twice", load->stage);
	request->loads[place - engine->places] = *load;
	return 0;
}

/* A pipe would seem empty the second time, or never open. */
static int check_readable_again(const struct wpl_rules *rules)
{
	struct stat info;

	for (uint32_t i = 0; i < rules->n_args; i++)
		if (!stat(rules->args[i], &info) && S_ISFIFO(info.st_mode))
			return wpl_fail(-EINVAL, "%s: a pipe cannot be read again: use a file",
			                rules->args[i]);
	return 0;
}

static int ask_for_files(const struct wpl_engine *engine, struct request *request)
{
	int error = 0;

	for (uint32_t i = 0; !error && i < engine->n_places; i++) {
		const struct wpl_rules *rules = engine->places[i].rules;

		if (!(rules->module->flags & WPL_MODULE_READS_FILES) || !rules->n_args)
			continue;
		request->loads[i] = (struct wpl_load){
			rules->module->name, (const char *const *)rules->args, rules->n_args};
		error = check_readable_again(rules);
	}
	return error;
}

/* In the order of their first loads, in which a stage comes after those that it looks at. */
static int compile_some(struct wpl_engine *engine, const struct request *request, bool apart)
{
	int error = 0;

	for (uint32_t turn = 0; turn < engine->n_places; turn++) {
		for (uint32_t i = 0; !error && i < engine->n_places; i++) {
			const struct wpl_module *module = engine->places[i].module;
			const struct wpl_load *load = &request->loads[i];

			if (engine->places[i].load_order == turn && load->stage &&
			    apart == !!(module->flags & WPL_MODULE_COMPILES_APART))
				error = wpl_rules_compile(engine, module, load->args, load->n_args,
				                          &engine->coming[i]);
		}
	}
	return error;
}

static int check_fit(const struct wpl_place *place, const struct wpl_compiled *is)
{
	const struct wpl_compiled *was = &place->rules->compiled;

	if (was->lane_state_bytes == is->lane_state_bytes &&
	    was->shared_state_bytes == is->shared_state_bytes &&
	    was->scratch_bytes == is->scratch_bytes && was->fast_bytes == is->fast_bytes &&
	    was->job_bytes == is->job_bytes && was->worker_bytes == is->worker_bytes &&
	    (!is->late_rank || is->late_rank == place->late_rank))
		return 0;
	return wpl_fail(-EBUSY, "these rules change the size of the %s stage's state: restart",
	                place->module->name);
}

static int carry_out(struct wpl_engine *engine, const struct request *request)
{
	int error;

	engine->compiling_apart = true;
	pthread_mutex_unlock(&engine->lock);
	error = compile_some(engine, request, true);
	pthread_mutex_lock(&engine->lock);
	engine->compiling_apart = false;

	if (engine->phase != WPL_RUNNING)
		error = wpl_fail(-EBUSY, "the engine has stopped");
	if (!error)
		error = compile_some(engine, request, false);
	for (uint32_t i = 0; !error && i < engine->n_places; i++) {
		if (!engine->coming[i])
			continue;
		error = wpl_rules_start(engine, engine->coming[i]);
		if (!error)
			error = check_fit(&engine->places[i], &engine->coming[i]->compiled);
	}
	error = wpl_rules_replace(engine, engine->coming, error);
	memset(engine->coming, 0, sizeof(engine->coming));
	return error;
}

int wpl_reload(struct wpl_engine *engine, const struct wpl_load *loads, uint32_t n_loads)
{
	struct request request = {0};
	int error = n_loads ? 0 : ask_for_files(engine, &request), count = 0;

	for (uint32_t i = 0; !error && i < n_loads; i++)
		error = ask_for(engine, &loads[i], &request);
	for (uint32_t i = 0; i < engine->n_places; i++)
		count += request.loads[i].stage != NULL;
	if (!error && count)
		error = carry_out(engine, &request);
	return error ? error : count;
}

int wpl_engine_reload(struct wpl_engine *engine, const struct wpl_load *loads, uint32_t n_loads)
{
	WPL_LOADING_CALL(engine);

	if (n_loads && !loads)
		return wpl_fail(-EINVAL, "the loads are NULL");
	if (engine->phase != WPL_RUNNING)
		return wpl_fail(-EBUSY, "the engine is not running");
	return wpl_reload(engine, loads, n_loads);
}
