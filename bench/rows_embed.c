/* SPDX-License-Identifier: BSD-3-Clause */

/* The forwarder example's loop, beside an engine that owns the queues as the program's does. */
#include <stdlib.h>

#include <rte_launch.h>

#include "../examples/forwarder/forward.h"
#include "ruleset.h"
#include "sweep.h"
#include "util.h"

struct inputs {
	struct traffic traffic;
	struct ruleset set;
	struct rule_file file;
};

struct loop {
	struct forwarder forwarder;
	bool quit;
} __rte_cache_aligned;

static struct loop loops[WPL_MAX_LANES];
static double own_queues_mpps;

static void *prepare(const struct options *options, uint64_t *memory)
{
	struct inputs *inputs = allocate(1, sizeof(*inputs));

	inputs->traffic = (struct traffic){.name = options->sets.items[0], .verdicts_known = true};
	if (options->classbench)
		ruleset_read(&inputs->set, options->classbench, inputs->traffic.name);
	else
		ruleset_invent(&inputs->set, options->seed);
	ruleset_frames(&inputs->set, &inputs->traffic.frames);
	inputs->file = rule_file_open(inputs->set.rules, inputs->set.n_rules);
	*memory = traffic_plan(&inputs->traffic, options, 0);
	return inputs;
}

static int forward(void *argument)
{
	struct loop *loop = argument;

	while (!__atomic_load_n(&loop->quit, __ATOMIC_RELAXED))
		if (forward_in(&loop->forwarder) < 0 || forward_out(&loop->forwarder) < 0)
			return -1;
	return forward_rest(&loop->forwarder);
}

static void drive(void *user __rte_unused, enum trial_phase phase, const struct trial *trial)
{
	for (uint32_t lane = 0; lane < trial->result->variant->lanes; lane++) {
		if (phase == TRIAL_STARTED) {
			/* The replaying port stands for both of the forwarder's. */
			loops[lane] =
				(struct loop){.forwarder = {.engine = trial->engine,
			                                    .lane = (uint16_t)lane,
			                                    .ports = {trial->port, trial->port}}};
			if (rte_eal_remote_launch(forward, &loops[lane], lane + 1))
				die(EXIT_FAILED, "lcore %u is busy", lane + 1);
		} else if (phase == TRIAL_MEASURED) {
			__atomic_store_n(&loops[lane].quit, true, __ATOMIC_RELAXED);
			if (rte_eal_wait_lcore(lane + 1))
				result_fail(trial->result, "the loop of lane %u failed", lane);
		}
	}
}

static void note_rate(struct wpl_engine *engine __rte_unused,
                      const struct workload *workload __rte_unused, struct result *result)
{
	own_queues_mpps = median(result->mpps, result->runs);
}

static void compare_rate(struct wpl_engine *engine __rte_unused,
                         const struct workload *workload __rte_unused, struct result *result)
{
	if (own_queues_mpps > 0)
		result_figure(result, "percent_of_own_queues",
		              100 * median(result->mpps, result->runs) / own_queues_mpps);
}

static void run(void *opaque, const struct bench *bench)
{
	struct inputs *inputs = opaque;
	const struct chain own_queues = {.firewall = inputs->file.path, .conclude = note_rate};
	const struct chain forwarder = {
		.firewall = inputs->file.path,
		.own_loop = true,
		.accompany = drive,
		.conclude = compare_rate,
	};
	struct variant variant;

	for (uint32_t i = 0; options_variant(bench->options, i, &variant); i++) {
		/* The loop has one lane and one lcore. */
		variant.lanes = variant.cores = RTE_MIN(variant.lanes, variant.cores);
		own_queues_mpps = 0;
		sweep_one(bench, "own-queues", &inputs->traffic, &own_queues, &variant);
		sweep_one(bench, "forwarder", &inputs->traffic, &forwarder, &variant);
	}
	traffic_free(&inputs->traffic, bench);
	ruleset_free(&inputs->set);
	rule_file_close(&inputs->file);
	free(inputs);
}

const struct row_group embed_rows = {
	.rows = "forwarder",
	.standard = "forwarder",
	.prepare = prepare,
	.run = run,
};
