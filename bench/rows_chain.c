/* SPDX-License-Identifier: BSD-3-Clause */

/* The rows of the full chain. The plots run in this group too, to share its loaded captures. */
#include <stdlib.h>

#include "browsing.h"
#include "plots.h"
#include "precompiled.h"
#include "resident.h"
#include "shapes.h"
#include "signatures.h"
#include "util.h"

#define ROWS_ON_CAPTURES                                                                           \
	CHAIN_ROWS ",plots,by-modules,by-lanes,by-burst,by-target,by-rules,by-share,by-schedule,"  \
		   "by-engine,kernel-only"

struct inputs {
	struct fullchain *full;
	struct traffic traffic[MAX_ITEMS];
	uint32_t count;
	struct rule_file dropping; /* the IDS's rules, all turned to `drop` */
};

static void *prepare(const struct options *options, uint64_t *memory)
{
	struct inputs *inputs = allocate(1, sizeof(*inputs));

	inputs->full = fullchain_create(options);
	if (options_has_row(options, ROWS_ON_CAPTURES ",by-size,worst")) {
		struct chain chain = fullchain_of(inputs->full, FULL_CHAIN);

		chain.catalog = precompiled_catalog();
		trial_check_chain(options, &chain);
	}
	if (options_has_row(options, "chain-latency"))
		inputs->dropping = signatures_derive(fullchain_rules(inputs->full), 1, true);
	if (options_has_row(options, PLOT_ROWS ",worst"))
		*memory = shape_memory(options);
	inputs->count = options_has_row(options, ROWS_ON_CAPTURES) ? browsing_count(options) : 0;
	for (uint32_t i = 0; i < inputs->count; i++) {
		uint64_t bytes = browsing_prepare(&inputs->traffic[i], options, i);

		/* The filter and the rules drop some. */
		inputs->traffic[i].verdicts_known = false;
		*memory = RTE_MAX(*memory, bytes);
	}
	if (options_has_row(options, "chain-latency"))
		browsing_mark_compressed(&inputs->traffic[0].frames);
	return inputs;
}

/* A short run of each stage alone, and a thorough one of the slowest, whose rate is returned. */
static double measure_stages(const struct bench *bench, const struct fullchain *full,
                             struct point point)
{
	enum module slowest = MODULE_IDS;
	double least = 0;

	point.row = "chain-stages";
	point.curve = "alone";
	point.thorough = false;
	for (enum module module = 0; ONLY(module) & FULL_CHAIN; module++) {
		point.x = module_names[module];
		point.chain = fullchain_of(full, ONLY(module));

		double gbps = entry_number(point_measure(bench, &point), "gbps");

		if (gbps > 0 && (least == 0 || gbps < least)) {
			least = gbps;
			slowest = module;
		}
	}
	point.curve = "slowest";
	point.x = module_names[slowest];
	point.chain = fullchain_of(full, ONLY(slowest));
	point.thorough = true;
	return entry_number(point_measure(bench, &point), "gbps");
}

static void measure_latency(const struct bench *bench, const struct inputs *inputs,
                            struct point point, const json_t *top)
{
	struct list dropping = {{(char *)inputs->dropping.path}, 1};

	point.row = "chain-latency";
	point.curve = "at 1 Gbit/s";
	point_measure_idle(bench, point);
	point.curve = "at 70%";
	point_measure_loaded(bench, point, top);

	point.chain = fullchain_with_rules(inputs->full, FULL_CHAIN, &dropping);
	point.curve = "all rules drop, top rate";
	top = point_measure(bench, &point);
	point.curve = "all rules drop, at 1 Gbit/s";
	point_measure_idle(bench, point);
	point.curve = "all rules drop, at 70%";
	point_measure_loaded(bench, point, top);
}

static void measure_in_gpu_memory(const struct bench *bench, struct point point)
{
	struct resident resident;

	point.row = "chain-pool";
	point.curve = "pool in GPU memory, filled by copy beforehand";
	if (!resident_begin(&resident, bench, &point))
		return;
	point_measure(bench, &point);
	resident_end(&resident);
}

/* The rest is measured on the first capture only, and held against the chain's own rate. */
static void measure_variations(const struct bench *bench, const struct inputs *inputs,
                               const struct point *chain, const json_t *top)
{
	struct point point = *chain;

	point.against[0].name = "% of the chain's rate";
	point.against[0].gbps = entry_number(top, "gbps");
	point.against[0].scale = 100;
	if (options_has_row(bench->options, "chain-esp")) {
		struct point esp = point;

		esp.row = "chain-esp";
		esp.chain = fullchain_of(inputs->full, FULL_CHAIN | ONLY(MODULE_IPSEC));
		point_measure(bench, &esp);
	}
	if (options_has_row(bench->options, "chain-latency"))
		measure_latency(bench, inputs, *chain, top);
	if (options_has_row(bench->options, "chain-pool"))
		measure_in_gpu_memory(bench, point);
	point.row = "chain-streams";
	point.engine = "gpu-streams";
	if (options_has_row(bench->options, point.row) && bench->machine->device)
		point_measure(bench, &point);
	else if (options_has_row(bench->options, point.row))
		point_omit(bench, &point, "skipped: no GPU in use", false);
}

static void run_rows(const struct bench *bench, const struct inputs *inputs,
                     const struct point *chain)
{
	bool first = chain->traffic == inputs->traffic;
	const json_t *suricata =
		report_find(bench->report, json_pack("{ss ss}", "side", "suricata", "input",
	                                             chain->traffic->name));
	struct point point = *chain;

	if (!options_has_row(bench->options, first ? CHAIN_ROWS : "chain,chain-stages"))
		return;
	point.against[0].name = "times Suricata";
	point.against[0].gbps = entry_number(suricata, "gbps");
	point.against[0].scale = 1;
	if (options_has_row(bench->options, "chain-stages")) {
		point.against[1].name = "% of the slowest stage";
		point.against[1].gbps = measure_stages(bench, inputs->full, *chain);
		point.against[1].scale = 100;
	}

	const json_t *top = point_measure(bench, &point);

	if (first)
		measure_variations(bench, inputs, chain, top);
	point = *chain;
	point.engine = "cpu";
	if (options_has_row(bench->options, "cpu"))
		point_measure(bench, &point);
}

static void run(void *opaque, const struct bench *bench)
{
	struct inputs *inputs = opaque;
	struct variant variant;

	for (uint32_t i = 0; i < inputs->count; i++) {
		struct point chain = {
			.row = "chain", .traffic = &inputs->traffic[i], .thorough = true};

		fullchain_fit(inputs->full, chain.traffic);
		chain.chain = fullchain_of(inputs->full, FULL_CHAIN);
		for (; options_variant(bench->options, chain.variant, &variant); chain.variant++)
			run_rows(bench, inputs, &chain);
		plots_on_capture(bench, inputs->full, chain.traffic, i == 0,
		                 i + 1 == inputs->count);
		traffic_free(chain.traffic, bench);
	}
	plots_on_invented(bench, inputs->full);
	if (options_has_row(bench->options, "worst"))
		worst_run(bench, inputs->full);
	if (inputs->dropping.path[0])
		rule_file_close(&inputs->dropping);
	fullchain_destroy(inputs->full);
	free(inputs);
}

const struct row_group chain_rows = {
	.rows = CHAIN_ROWS "," PLOT_ROWS ",worst",
	.standard = CHAIN_ROWS ",plots,worst",
	.prepare = prepare,
	.run = run,
};
