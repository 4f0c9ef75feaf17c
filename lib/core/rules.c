/* SPDX-License-Identifier: BSD-3-Clause */

/* Compiling the stages' rules: loading, replacing, and following the link types. */
#include <stdlib.h>

#include <rte_gpudev.h>

#include "core/sites.h"
#include "dp/decode.h"

struct wpl_place *wpl_find_place(struct wpl_engine *engine, const char *name)
{
	for (uint32_t i = 0; name && i < engine->n_places; i++)
		if (!strcmp(engine->places[i].module->name, name))
			return &engine->places[i];
	return NULL;
}

uint32_t wpl_count_stages(const struct wpl_engine *engine, uint32_t flag)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < engine->n_places; i++)
		count += (engine->places[i].module->flags & flag) != 0;
	return count;
}

struct wpl_build wpl_build_of(struct wpl_engine *engine, const struct wpl_rules *rules)
{
	uint64_t ports = engine->opts.burst_ports;

	WPL_EACH_SITE(engine, site)
		for (uint32_t i = 0; i < site->n_attached; i++)
			ports |= (uint64_t)1 << site->attached[i];
	return (struct wpl_build){
		.engine = engine,
		.stage = rules->module->name,
		.args = (const char *const *)rules->args,
		.n_args = rules->n_args,
		.links = engine->links,
		.n_links = engine->n_links,
		.lanes = engine->opts.lanes,
		.ordered = engine->opts.ordered,
		.wall_clock = ports && !engine->opts.clock,
		.ports = ports,
	};
}

int wpl_rules_start(struct wpl_engine *engine, struct wpl_rules *rules)
{
	struct wpl_build build = wpl_build_of(engine, rules);

	return rules->module->start ? rules->module->start(&build, &rules->compiled) : 0;
}

void wpl_rules_unload(struct wpl_engine *engine, struct wpl_rules *rules)
{
	if (rules->image_dev && rules->compiled.secret)
		engine->device->ops->zero(engine->device, rules->image_dev,
		                          rules->compiled.image_bytes);
	if (rules->image_dev)
		rte_gpu_mem_free(engine->device->id, rules->image_dev);
	if (rules->hits_dev)
		rte_gpu_mem_free(engine->device->id, rules->hits_dev);
	rules->image_dev = NULL;
	rules->hits_dev = NULL;
}

void wpl_rules_release(struct wpl_engine *engine, struct wpl_rules *rules)
{
	if (!rules || --rules->users)
		return;
	wpl_rules_unload(engine, rules);
	if (rules->origin) {
		wpl_rules_release(engine->first_site, rules->origin);
		free(rules);
		return;
	}
	if (rules->compiled.host && rules->module->release)
		rules->module->release(rules->compiled.host);
	if (rules->compiled.image && rules->compiled.secret)
		explicit_bzero(rules->compiled.image, rules->compiled.image_bytes);
	free(rules->compiled.image);
	free(rules->compiled.rule_lines);
	for (uint32_t i = 0; i < rules->n_args; i++)
		free(rules->args[i]);
	free(rules->args);
	free(rules);
}

static int check_link(const struct wpl_module *module, uint32_t link)
{
	if ((module->flags & WPL_MODULE_ETHERNET) &&
	    (link & WPL_LINK_TYPE_MASK) != WPL_LINK_ETHERNET)
		return wpl_fail(-EINVAL, "the %s stage needs Ethernet frames, not link type %u",
		                module->name, link & WPL_LINK_TYPE_MASK);
	if (!(module->flags & WPL_MODULE_DECODES) || wpl_link_is_decoded(link))
		return 0;
	return wpl_fail(-EINVAL,
	                "the %s stage cannot decode link type %u: convert the capture to Ethernet "
	                "or raw IP",
	                module->name, link & WPL_LINK_TYPE_MASK);
}

int wpl_rules_compile(struct wpl_engine *engine, const struct wpl_module *module,
                      const char *const *args, uint32_t n_args, struct wpl_rules **compiled)
{
	struct wpl_rules *rules = calloc(1, sizeof(*rules));
	int error = 0;

	if (!rules)
		return wpl_fail(-ENOMEM, "out of memory");
	rules->module = module;
	rules->users = 1;
	rules->args = calloc(n_args + 1, sizeof(*rules->args));
	while (rules->args && rules->n_args < n_args &&
	       (rules->args[rules->n_args] = strdup(args[rules->n_args])))
		rules->n_args++;
	if (!rules->args || rules->n_args < n_args)
		error = wpl_fail(-ENOMEM, "out of memory");
	for (uint32_t i = 0; !error && i < engine->n_links; i++)
		error = check_link(module, engine->links[i]);
	if (!error) {
		struct wpl_build build = wpl_build_of(engine, rules);

		wpl_fail(0, "the %s stage ran out of memory",
		         module->name); /* unless it says more */
		error = module->compile(&build, &rules->compiled);
	}
	if (error)
		wpl_rules_release(engine, rules);
	else
		*compiled = rules;
	return error;
}

int wpl_rules_replace(struct wpl_engine *engine, struct wpl_rules *fresh[WPL_MAX_STAGES], int error)
{
	struct wpl_rules *old[WPL_MAX_STAGES] = {NULL};

	for (uint32_t i = 0; i < engine->n_places; i++) {
		old[i] = engine->places[i].rules;
		if (fresh[i])
			engine->places[i].rules = fresh[i];
	}
	if (!error && engine->phase == WPL_RUNNING)
		error = wpl_sites_publish(engine);
	for (uint32_t i = 0; i < engine->n_places; i++) {
		if (!fresh[i])
			continue;
		if (error)
			engine->places[i].rules = old[i];
		wpl_rules_release(engine, error ? fresh[i] : old[i]);
	}
	return error;
}

static int insert(struct wpl_engine *engine, uint32_t module_index, struct wpl_rules *rules)
{
	uint32_t at = engine->n_places;

	if (at == WPL_MAX_STAGES) {
		wpl_rules_release(engine, rules);
		return wpl_fail(-E2BIG, "a chain has at most %u stages", WPL_MAX_STAGES);
	}
	for (engine->n_places++; at && engine->places[at - 1].module->rank > rules->module->rank;
	     at--)
		engine->places[at] = engine->places[at - 1];
	engine->places[at] = (struct wpl_place){
		.module = rules->module,
		.rules = rules,
		.load_order = engine->n_places - 1,
		.stage = {.module = (uint8_t)module_index,
	                  .first_counter = (uint16_t)wpl_first_counter(engine, module_index)},
	};
	return 0;
}

/* The module's place in the catalog; the catalog's size if it has none. */
static uint32_t find_module(const struct wpl_catalog *catalog, const char *name)
{
	uint32_t index = 0;

	while (index < catalog->n_modules &&
	       (!name || strcmp(catalog->modules[index]->name, name) != 0))
		index++;
	return index;
}

/* Chains are checked against the stages that are loaded, and are fixed at the start. */
static int check_paths(struct wpl_engine *engine)
{
	struct wpl_plan plan;

	return wpl_plan_steps(engine, &plan);
}

int wpl_check_load(struct wpl_engine *engine, const struct wpl_load *load)
{
	const struct wpl_catalog *catalog = engine->opts.catalog;
	uint32_t index = find_module(catalog, load->stage);

	for (uint32_t i = 0; i < load->n_args; i++)
		if (!load->args || !load->args[i])
			return wpl_fail(-EINVAL, "argument %u of the stage is NULL", i);
	if (index == catalog->n_modules)
		return wpl_fail(-EINVAL, "there is no stage '%s'", load->stage ? load->stage : "");
	if (engine->phase == WPL_STOPPED)
		return wpl_fail(-EBUSY, "the engine has stopped");
	if (!wpl_find_place(engine, load->stage) && engine->phase == WPL_RUNNING)
		return wpl_fail(-EBUSY, "the %s stage must first be loaded before the start",
		                load->stage);
	if (catalog->modules[index]->rank == WPL_RANK_CHAIN && engine->phase == WPL_RUNNING)
		return wpl_fail(-EBUSY, "the chains cannot change while the engine runs: restart");
	return 0;
}

static int load_before_start(struct wpl_engine *engine, const struct wpl_load *load)
{
	const struct wpl_catalog *catalog = engine->opts.catalog;
	uint32_t index = find_module(catalog, load->stage);
	struct wpl_rules *rules = NULL;
	struct wpl_place *place;
	int error = wpl_check_load(engine, load);

	if (!error)
		error = wpl_rules_compile(engine, catalog->modules[index], load->args, load->n_args,
		                          &rules);
	if (error || !rules)
		return error;
	place = wpl_find_place(engine,
	                       load->stage); /* the stages that it needs may have moved it */
	if (place) {
		wpl_rules_release(engine, place->rules);
		place->rules = rules;
	} else {
		error = insert(engine, index, rules);
	}
	return error || catalog->modules[index]->rank != WPL_RANK_CHAIN ? error
	                                                                : check_paths(engine);
}

int wpl_engine_load(struct wpl_engine *engine, const char *stage, const char *const *args,
                    uint32_t n_args)
{
	WPL_LOADING_CALL(engine);
	struct wpl_load load = {stage, args, n_args};
	int result = engine->phase == WPL_RUNNING ? wpl_reload(engine, &load, 1)
	                                          : load_before_start(engine, &load);

	return RTE_MIN(result, 0);
}

int wpl_build_need(const struct wpl_build *build, const char *stage)
{
	struct wpl_engine *engine = build->engine;
	uint32_t user = find_module(engine->opts.catalog, build->stage);
	int error = 0;

	if (engine->compiling_apart)
		pthread_mutex_lock(&engine->lock);
	if (!wpl_find_place(engine, stage))
		error = load_before_start(engine, &(struct wpl_load){.stage = stage});
	if (!error)
		engine->needs[user % WPL_MAX_MODULES] |=
			(uint64_t)1 << find_module(engine->opts.catalog, stage) % WPL_MAX_MODULES;
	if (engine->compiling_apart)
		pthread_mutex_unlock(&engine->lock);
	return error;
}

const struct wpl_compiled *wpl_build_stage(const struct wpl_build *build, const char *stage)
{
	const struct wpl_place *place = wpl_find_place(build->engine, stage);
	const struct wpl_rules *coming;

	if (!place)
		return NULL;
	coming = build->engine->coming[place - build->engine->places];
	return &(coming ? coming : place->rules)->compiled;
}

int wpl_engine_stages(struct wpl_engine *engine, struct wpl_stage_info *stages, uint32_t max)
{
	WPL_CONTROL_CALL(engine);

	if (max && !stages)
		return wpl_fail(-EINVAL, "no place for the stages");
	for (uint32_t i = 0; i < max && i < engine->n_places; i++) {
		const struct wpl_rules *rules = engine->places[i].rules;

		stages[i] = (struct wpl_stage_info){
			.name = rules->module->name,
			.image_bytes = rules->compiled.image_bytes,
			.state_bytes = rules->compiled.shared_state_bytes +
		                       rules->compiled.lane_state_bytes * engine->opts.lanes,
		};
	}
	return (int)engine->n_places;
}

static int add_link(struct wpl_engine *engine, uint32_t link)
{
	WPL_LOADING_CALL(engine);
	struct wpl_rules *fresh[WPL_MAX_STAGES] = {NULL};
	uint32_t count = engine->n_links;
	int error = 0;

	for (uint32_t i = 0; i < count; i++)
		if (engine->links[i] == link)
			return 0;
	if (link & ~(WPL_LINK_TYPE_MASK | WPL_LINK_SWAPPED))
		return wpl_fail(-EINVAL, "link %#x has unknown flags", link);
	if (engine->phase == WPL_STOPPED)
		return wpl_fail(-EBUSY, "the engine has stopped");
	if (count == WPL_MAX_LINKS)
		return wpl_fail(-E2BIG,
		                "more than %u link types: read fewer kinds of capture at once",
		                WPL_MAX_LINKS);

	engine->links[engine->n_links++] = link;
	for (uint32_t i = 0; !error && i < engine->n_places; i++) {
		const struct wpl_rules *rules = engine->places[i].rules;

		error = rules->compiled.per_link
		                ? wpl_rules_compile(engine, rules->module,
		                                    (const char *const *)rules->args, rules->n_args,
		                                    &fresh[i])
		                : check_link(rules->module, link);
		if (fresh[i] && engine->phase == WPL_RUNNING)
			error = wpl_rules_start(engine, fresh[i]);
	}
	error = wpl_rules_replace(engine, fresh, error);
	if (error)
		engine->n_links = count;
	wpl_store(&engine->n_links_served, engine->n_links);
	return error;
}

/* A link that is served already need not wait for a reload. */
int wpl_engine_add_link(struct wpl_engine *engine, uint32_t link)
{
	for (uint32_t i = 0; engine && i < wpl_load(&engine->n_links_served); i++)
		if (engine->links[i] == link)
			return 0;
	return add_link(engine, link);
}
