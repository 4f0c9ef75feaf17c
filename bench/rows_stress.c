/* SPDX-License-Identifier: BSD-3-Clause */

/* The full chain under more traffic than it can take, and for a long time. */
#include <stdlib.h>
#include <string.h>

#include "browsing.h"
#include "endurance.h"
#include "fullchain.h"
#include "point.h"
#include "util.h"

#define OVERLOAD 2
#define RX_DESCRIPTORS 4096u

struct inputs {
	struct fullchain *full;
	struct traffic traffic[MAX_ITEMS];
};

struct overload {
	char reasons[8192]; /* all that the engine has */
};

static void *prepare(const struct options *options, uint64_t *memory)
{
	struct inputs *inputs = allocate(1, sizeof(*inputs));

	inputs->full = fullchain_create(options);
	for (uint32_t i = 0; i < browsing_count(options); i++) {
		uint64_t bytes = browsing_prepare(&inputs->traffic[i], options, i);

		inputs->traffic[i].verdicts_known = false;
		*memory = RTE_MAX(*memory, bytes);
	}
	return inputs;
}

/* Flows with gaps may meet any limit. What matters is that each drop is counted. */
static void list_reasons(struct overload *overload, struct wpl_engine *engine)
{
	struct wpl_counter counters[512];
	int count = wpl_engine_counters(engine, counters, RTE_DIM(counters));
	size_t len = 0;

	for (int i = 0; i < count && len < sizeof(overload->reasons); i++)
		if (counters[i].kind == WPL_COUNTER_DROPPED)
			len += (size_t)snprintf(overload->reasons + len,
			                        sizeof(overload->reasons) - len, "%s%s",
			                        len ? "," : "", counters[i].name);
}

static void accompany(void *user, enum trial_phase phase, const struct trial *trial)
{
	if (phase == TRIAL_CREATED) {
		list_reasons(user, trial->engine);
		replay_limit_backlog(trial->replay, RX_DESCRIPTORS);
	} else if (phase == TRIAL_MEASURED) {
		struct replay_totals totals = replay_totals(trial->replay);

		result_figure(
			trial->result, "% missed by the port",
			100 * (double)totals.missed /
				(double)RTE_MAX(totals.missed + totals.received, UINT64_C(1)));
	}
}

static void measure_overload(const struct bench *bench, struct point point)
{
	struct overload overload;
	const json_t *top;

	/* The chain's own row, unless that has been measured. */
	point.row = "chain";
	top = point_measure(bench, &point);

	point.row = "overload";
	point.against[0].name = "% of the top rate";
	point.against[0].gbps = entry_number(top, "gbps");
	point.against[0].scale = 100;
	point.chain.pace_pps = OVERLOAD * entry_number(top, "mpps") * 1e6;
	point.chain.only_forwarded = true;
	point.chain.verdicts = overload.reasons;
	point.chain.accompany = accompany;
	point.chain.user = &overload;
	if (point.chain.pace_pps <= 0) {
		point_omit(bench, &point, "skipped: the top rate is not known", false);
		return;
	}
	traffic_load(point.traffic, bench);
	point.traffic->workload.novelty.whole_passes = false; /* none is whole */
	point_measure(bench, &point);
	point.traffic->workload.novelty = point.traffic->novelty;
}

static void run(void *opaque, const struct bench *bench)
{
	const struct options *options = bench->options;
	struct inputs *inputs = opaque;
	struct variant variant;

	for (uint32_t i = 0; i < browsing_count(options); i++) {
		struct point point = {.traffic = &inputs->traffic[i], .thorough = true};

		fullchain_fit(inputs->full, point.traffic);
		point.chain = fullchain_of(inputs->full, FULL_CHAIN);
		for (; sweep_variant(options, &point.chain, point.variant, &variant);
		     point.variant++) {
			if (options_has_row(options, "overload"))
				measure_overload(bench, point);
			if (options_has_row(options, "endurance"))
				endurance_run(bench, point.traffic, &point.chain,
				              fullchain_rules(inputs->full), &variant);
		}
		traffic_free(point.traffic, bench);
	}
	fullchain_destroy(inputs->full);
	free(inputs);
}

const struct row_group stress_rows = {
	.rows = "overload,endurance",
	.standard = "overload",
	.prepare = prepare,
	.run = run,
};
