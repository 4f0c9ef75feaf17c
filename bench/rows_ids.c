/* SPDX-License-Identifier: BSD-3-Clause */

/* The rows of the IDS. */
#include <stdlib.h>

#include "browsing.h"
#include "peers.h"
#include "signatures.h"
#include "util.h"

#define CORES 8u
/* Packets leave before their jobs are done, so the queue of jobs must fill before a run. */
#define BACKLOG_S 0.5

enum rules {
	RULES_IDS,
	RULES_STRINGS,
	RULES_ALERTS,
	N_RULES
};

struct inputs {
	struct traffic traffic[MAX_ITEMS];
	struct rule_file files[N_RULES];
	struct list paths[N_RULES];
	const char *settings[16];
};

static void write_alerts(FILE *out, const struct options *options __rte_unused)
{
	fputs("alert ip any any -> any any (msg:\"a payload\"; dsize:>0; sid:1;)\n", out);
}

static void conclude(struct wpl_engine *engine __rte_unused,
                     const struct workload *workload __rte_unused, struct result *result)
{
	browsing_show_inspection(result);
	browsing_show_skipped(result);
}

/* Here more alerts are raised than can be written, and the rest are counted as lost. */
static void conclude_alerts(struct wpl_engine *engine __rte_unused,
                            const struct workload *workload __rte_unused, struct result *result)
{
	result_figure(result, "alerts written a second",
	              median(result->events_per_s, result->runs));
}

static const struct {
	const char *row;
	void (*write)(FILE *out, const struct options *options);
} kinds[N_RULES] = {{"ids", signatures_invent},
                    {"strings", signatures_invent_strings},
                    {"alerts", write_alerts}};

static struct chain chain_of(const struct inputs *inputs, enum rules rules)
{
	const struct list *paths = &inputs->paths[rules];

	return (struct chain){
		.stages = {{"ids", (const char *const *)paths->items, paths->count}},
		.settings = inputs->settings,
		.cores = CORES,
		.stateful = true,
		.events = true,
		.backlog_s = BACKLOG_S,
		.conclude = rules == RULES_ALERTS ? conclude_alerts : conclude,
	};
}

static void make_rules(struct inputs *inputs, const struct options *options, enum rules rules)
{
	FILE *out = rule_file_begin(&inputs->files[rules]);

	kinds[rules].write(out, options);
	rule_file_end(out);
	inputs->paths[rules] = (struct list){{inputs->files[rules].path}, 1};
}

static void *prepare(const struct options *options, uint64_t *memory)
{
	struct inputs *inputs = allocate(1, sizeof(*inputs));
	const char **setting = inputs->settings;

	for (const char *const *common = browsing_settings(options); *common; common++)
		*setting++ = *common;
	*setting++ = "ids.vars";
	*setting = "HOME_NET=any\nEXTERNAL_NET=any";
	inputs->paths[RULES_IDS] = options->ids;
	for (enum rules rules = 0; rules < N_RULES; rules++) {
		if (!inputs->paths[rules].count && options_has_row(options, kinds[rules].row))
			make_rules(inputs, options, rules);
	}
	for (uint32_t i = 0; i < browsing_count(options); i++) {
		uint64_t bytes = browsing_prepare(&inputs->traffic[i], options, i);

		*memory = RTE_MAX(*memory, bytes);
	}
	return inputs;
}

static void run_suricata(const struct bench *bench, const struct inputs *inputs, uint32_t index,
                         uint32_t cores)
{
	struct result result = {.row = "ids",
	                        .input = inputs->traffic[index].name,
	                        .side = "suricata",
	                        .cores = cores};

	peer_suricata(bench, &inputs->paths[RULES_IDS], bench->options->captures.items[index],
	              &result);
	report_add(bench->report, &result);
}

static void run(void *opaque, const struct bench *bench)
{
	const struct options *options = bench->options;
	struct inputs *inputs = opaque;

	for (uint32_t i = 0; i < browsing_count(options); i++) {
		for (enum rules rules = 0; rules < N_RULES; rules++) {
			struct chain chain = chain_of(inputs, rules);

			sweep(bench, kinds[rules].row, &inputs->traffic[i], &chain);
			if (rules == RULES_IDS && options_has_row(options, "ids"))
				sweep_cpu(bench, "ids", &inputs->traffic[i], &chain, true);
		}
		traffic_free(&inputs->traffic[i], bench);
		if (options_has_row(options, "suricata"))
			run_suricata(bench, inputs, i,
			             options->cores.count
			                     ? RTE_MIN(options->max_cores, bench->machine->n_cpus)
			                     : bench->machine->n_cpus);
	}
	for (enum rules rules = 0; rules < N_RULES; rules++) {
		if (inputs->files[rules].path[0])
			rule_file_close(&inputs->files[rules]);
	}
	free(inputs);
}

const struct row_group ids_rows = {
	.rows = "ids,strings,alerts,suricata",
	.standard = "ids,strings,alerts",
	.prepare = prepare,
	.run = run,
};
