/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The order of the stages. All paths are merged into one list of steps, of which a packet takes
 * those of its path. A stage with state stands in it once; one without may stand in it again.
 */
#include <stdlib.h>
#include <strings.h>

#include "core/engine.h"

/* A node is a place's first half, or with this added its late half. */
#define LATE WPL_MAX_STAGES
#define N_NODES (2 * WPL_MAX_STAGES)

struct path {
	uint32_t nodes; /* that it has yet to take */
	uint32_t after[N_NODES];
};

static uint32_t bit(uint32_t number)
{
	return 1u << number;
}

static uint32_t rank_of(const struct wpl_engine *engine, uint32_t node)
{
	const struct wpl_place *place = &engine->places[node % LATE];

	return node >= LATE ? place->rules->compiled.late_rank : place->module->rank;
}

static const char *name_of(const struct wpl_engine *engine, uint32_t node)
{
	return engine->places[node % LATE].module->name;
}

/* The places that this one needs, directly or not. */
static uint32_t needs_of(const struct wpl_engine *engine, uint32_t place)
{
	uint64_t modules = engine->needs[engine->places[place].stage.module];
	uint32_t places = 0;

	for (uint32_t round = 0; round < engine->n_places; round++) {
		for (uint32_t i = 0; i < engine->n_places; i++) {
			if (!(modules >> engine->places[i].stage.module & 1))
				continue;
			modules |= engine->needs[engine->places[i].stage.module];
			places |= bit(i);
		}
	}
	return places & ~bit(place);
}

/* Add a place and what it needs. What it needs and ranks later runs between its halves. */
static void add_place(const struct wpl_engine *engine, struct path *path, uint32_t place)
{
	for (uint32_t todo = needs_of(engine, place) | bit(place); todo; todo &= todo - 1) {
		uint32_t user = wpl_lowest_bit(todo);
		uint32_t halves = bit(user) | (rank_of(engine, LATE + user) ? bit(LATE + user) : 0);

		path->nodes |= halves;
		path->after[LATE + user] |= bit(user);
		for (uint32_t needs = needs_of(engine, user); needs; needs &= needs - 1) {
			uint32_t need = wpl_lowest_bit(needs);

			if (rank_of(engine, need) < rank_of(engine, user))
				path->after[user] |= bit(need);
			else
				path->after[need] |= bit(user);
			path->after[LATE + user] |= bit(need);
			path->after[LATE + need] |= halves;
		}
	}
}

static int find_place(const struct wpl_engine *engine, const char *name, size_t len)
{
	const struct wpl_catalog *catalog = engine->opts.catalog;
	char known[256] = "";

	for (uint32_t i = 0; i < engine->n_places; i++)
		if (strlen(name_of(engine, i)) == len &&
		    !strncasecmp(name_of(engine, i), name, len) &&
		    rank_of(engine, i) != WPL_RANK_CHAIN)
			return (int)i;
	for (uint32_t i = 0; i < catalog->n_modules; i++) {
		const char *other = catalog->modules[i]->name;

		if (catalog->modules[i]->rank == WPL_RANK_CHAIN)
			continue;
		if (strlen(other) == len && !strncasecmp(other, name, len))
			return wpl_fail(
				-EINVAL,
				"a chain names the %s stage, which is off: give its option too",
				other);
		snprintf(known + strlen(known), sizeof(known) - strlen(known), "%s%s",
		         *known ? ", " : "", other);
	}
	return wpl_fail(-EINVAL, "a chain names '%.*s', which is no stage: use %s", (int)len, name,
	                known);
}

/* No chain leads around IPsec: its policies alone say what may pass in the clear. */
static void add_ipsec(const struct wpl_engine *engine, struct path *path)
{
	for (uint32_t place = 0; place < engine->n_places; place++) {
		if (rank_of(engine, place) != WPL_RANK_IPSEC_IN || (path->nodes & bit(place)))
			continue;
		for (uint32_t nodes = path->nodes; nodes; nodes &= nodes - 1)
			path->after[wpl_lowest_bit(nodes)] |= bit(place);
		add_place(engine, path, place);
	}
}

/* A stage that is named again stands for its late half. */
static int parse_path(const struct wpl_engine *engine, const char *names, struct path *path)
{
	uint32_t named = 0;

	for (size_t len; *(names += strspn(names, ", \t")); names += len) {
		int place = find_place(engine, names, len = strcspn(names, ", \t"));
		uint32_t node;

		if (place < 0)
			return place;
		node = named & bit((uint32_t)place) ? LATE + (uint32_t)place : (uint32_t)place;
		if ((named & bit(node)) || !rank_of(engine, node))
			return wpl_fail(-EINVAL,
			                "a chain names the %s stage too often: leave one out",
			                name_of(engine, node));
		add_place(engine, path, (uint32_t)place);
		path->after[node] |= named;
		named |= bit(node);
	}
	add_ipsec(engine, path);
	return 0;
}

/* Every stage; if `ranked`, strictly in the default order. */
static void default_path(const struct wpl_engine *engine, struct path *path, bool ranked)
{
	for (uint32_t place = 0; place < engine->n_places; place++)
		if (rank_of(engine, place) != WPL_RANK_CHAIN)
			add_place(engine, path, place);
	for (uint32_t node = 0; ranked && node < N_NODES; node++)
		for (uint32_t other = 0; (path->nodes & bit(node)) && other < N_NODES; other++)
			if ((path->nodes & bit(other)) &&
			    rank_of(engine, other) < rank_of(engine, node))
				path->after[node] |= bit(other);
}

static bool is_ready(const struct path *path, uint32_t node)
{
	return (path->nodes & bit(node)) && !(path->after[node] & path->nodes);
}

static bool may_repeat(const struct wpl_engine *engine, uint32_t node)
{
	const struct wpl_place *place = &engine->places[node % LATE];

	return (place->module->flags & WPL_MODULE_STATELESS) && !place->rules->compiled.late_rank;
}

/* The lowest in rank that all its paths are ready for; else one that some are; else WPL_NONE. */
static uint32_t choose(const struct wpl_engine *engine, const struct path *paths, uint32_t count)
{
	uint32_t best = WPL_NONE;
	uint64_t least = UINT64_MAX;

	for (uint32_t node = 0; node < N_NODES; node++) {
		bool some = false, all = true;
		uint64_t cost;

		for (uint32_t i = 0; i < count; i++) {
			some |= is_ready(&paths[i], node);
			all &= is_ready(&paths[i], node) || !(paths[i].nodes & bit(node));
		}
		if (!some || (!all && !may_repeat(engine, node)))
			continue;
		cost = (uint64_t)!all << 32 | rank_of(engine, node);
		if (cost < least) {
			least = cost;
			best = node;
		}
	}
	return best;
}

/* Every node that is left waits for another, so following them ends in a circle. */
static int explain_circle(const struct wpl_engine *engine, const struct path *paths, uint32_t count)
{
	uint32_t left = 0, node, earlier = 0, later = 0;

	for (uint32_t i = 0; i < count; i++)
		left |= paths[i].nodes;
	node = wpl_lowest_bit(left);
	for (uint32_t step = 0; step < 2 * N_NODES; step++) {
		uint32_t waits = 0, next;

		for (uint32_t i = 0; i < count; i++)
			waits |= paths[i].nodes & bit(node) ? paths[i].after[node] & paths[i].nodes
			                                    : 0;
		next = wpl_lowest_bit(waits);
		if (rank_of(engine, next) >= rank_of(engine, node)) {
			earlier = node;
			later = next;
		}
		node = next;
	}
	return wpl_fail(-EINVAL, "a chain puts %s before %s, against %s: put %s first",
	                name_of(engine, later), name_of(engine, earlier),
	                count == 1 ? "what they need of each other"
	                           : "another chain, and both keep state",
	                name_of(engine, earlier));
}

static int merge(const struct wpl_engine *engine, struct path *paths, uint32_t count,
                 struct wpl_plan *plan)
{
	*plan = (struct wpl_plan){0};
	if (engine->n_places && rank_of(engine, 0) == WPL_RANK_CHAIN)
		plan->n_steps = 1;
	for (;;) {
		uint32_t node = choose(engine, paths, count), left = 0;

		for (uint32_t i = 0; i < count; i++)
			left |= paths[i].nodes;
		if (!left)
			return 0;
		if (node == WPL_NONE)
			return explain_circle(engine, paths, count);
		if (plan->n_steps == WPL_MAX_STAGES)
			return wpl_fail(-EINVAL,
			                "the stages take more than %u steps: use fewer, or order "
			                "the chains alike",
			                WPL_MAX_STAGES);
		for (uint32_t i = 0; i < count; i++) {
			if (!is_ready(&paths[i], node))
				continue;
			paths[i].nodes &= ~bit(node);
			plan->paths[i] |= (uint16_t)bit(plan->n_steps);
		}
		plan->steps[plan->n_steps++] = (struct wpl_step){node % LATE, node >= LATE};
	}
}

static int plan_with(const struct wpl_engine *engine, const struct wpl_compiled *chain, bool ranked,
                     struct wpl_plan *plan)
{
	struct path paths[WPL_MAX_PATHS + 1] = {0};
	uint32_t count = chain ? chain->n_paths : 0;

	for (uint32_t i = 0; i < count; i++) {
		int error = parse_path(engine, chain->paths[i], &paths[i]);
		struct path alone = paths[i];

		if (!error)
			error = merge(engine, &alone, 1, plan);
		if (error)
			return error;
	}
	default_path(engine, &paths[count], ranked);
	return merge(engine, paths, count + 1, plan);
}

int wpl_plan_steps(const struct wpl_engine *engine, struct wpl_plan *plan)
{
	const struct wpl_compiled *chain = engine->n_places && rank_of(engine, 0) == WPL_RANK_CHAIN
	                                           ? &engine->places[0].rules->compiled
	                                           : NULL;
	int error = plan_with(engine, chain, !chain || !chain->paths_cover_all, plan);

	/* Packets that no chain takes keep the default order only if that can be. */
	if (error && chain)
		error = plan_with(engine, chain, false, plan);
	plan->n_paths = chain ? chain->n_paths + 1 : 0;
	return error;
}
