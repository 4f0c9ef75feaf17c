/* SPDX-License-Identifier: BSD-3-Clause */

#include "sweep.h"

#include <string.h>

#include "util.h"

#define MIN_MBUFS_PER_LANE 4096u
#define MAX_MBUFS (1u << 28)

static uint64_t divide_up(uint64_t a, uint64_t b)
{
	return (a + b - 1) / b;
}

uint64_t traffic_plan(struct traffic *traffic, const struct options *options, uint64_t min_bytes)
{
	const struct frames *frames = &traffic->frames;
	uint64_t min_mbufs = (uint64_t)MIN_MBUFS_PER_LANE * options->max_lanes;
	uint64_t copies =
		RTE_MAX(divide_up(min_bytes, frames->n_bytes), divide_up(min_mbufs, frames->count));

	if (copies * frames->count > MAX_MBUFS)
		die(EXIT_USAGE, "%s would take over %u mbufs: lower --megabytes", traffic->name,
		    MAX_MBUFS);
	traffic->copies = (uint32_t)copies;
	traffic->mbuf_bytes = options->mbuf_bytes;
	return workload_memory(copies * frames->count, traffic->mbuf_bytes);
}

void traffic_free(struct traffic *traffic, const struct bench *bench)
{
	if (traffic->workload.pool) {
		machine_pin(bench->machine, traffic->workload.pool, false);
		workload_destroy(&traffic->workload);
	}
	frames_free(&traffic->frames);
}

void traffic_load(struct traffic *traffic, const struct bench *bench)
{
	if (traffic->workload.pool)
		return;
	workload_create(&traffic->workload, &traffic->frames, traffic->copies, traffic->mbuf_bytes,
	                &traffic->novelty);
	machine_pin(bench->machine, traffic->workload.pool, true);
}

void sweep_one(const struct bench *bench, const char *row, struct traffic *traffic,
               const struct chain *chain, const struct variant *variant)
{
	struct result result = {
		.row = row,
		.input = traffic->name,
		.side = variant->engine,
		.variant = variant,
		.cores = variant->cores,
		.verdicts_checked = traffic->verdicts_known,
	};

	traffic_load(traffic, bench);
	trial_replay(bench->options, chain, &traffic->workload, &result);
	report_add(bench->report, &result);
}

bool sweep_variant(const struct options *options, const struct chain *chain, uint32_t index,
                   struct variant *variant)
{
	bool exists = options_variant(options, index, variant);

	if (chain->cores && !options->cores.count)
		variant->cores = RTE_MIN(variant->cores, chain->cores);
	if (!options->lanes.count)
		variant->lanes =
			RTE_MIN(variant->lanes, chain->lanes ? chain->lanes : variant->cores);
	return exists;
}

void sweep(const struct bench *bench, const char *row, struct traffic *traffic,
           const struct chain *chain)
{
	struct variant variant;

	if (!options_has_row(bench->options, row))
		return;
	for (uint32_t i = 0; sweep_variant(bench->options, chain, i, &variant); i++)
		sweep_one(bench, row, traffic, chain, &variant);
}

void sweep_cpu(const struct bench *bench, const char *row, struct traffic *traffic,
               const struct chain *chain, bool on_one_core)
{
	const struct options *options = bench->options;
	struct variant variant;

	if (!options_has_row(options, "cpu"))
		return;
	sweep_variant(options, chain, 0, &variant);

	bool done = options_has_row(options, row) && strcmp(variant.engine, "cpu") == 0;
	uint32_t cores = RTE_MIN(variant.cores, (uint32_t)WPL_MAX_LANES);

	variant.engine = "cpu";
	variant.cores = cores;
	variant.lanes = chain->lanes ? RTE_MIN(chain->lanes, cores) : cores;
	if (!done)
		sweep_one(bench, row, traffic, chain, &variant);
	variant.lanes = variant.cores = 1;
	if (on_one_core && cores > 1)
		sweep_one(bench, row, traffic, chain, &variant);
}
