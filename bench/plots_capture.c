/* SPDX-License-Identifier: BSD-3-Clause */

/* The plots' series on captured traffic. */
#include <string.h>

#include "plots.h"
#include "resident.h"
#include "signatures.h"

/* A series under way. */
struct series {
	const struct bench *bench;
	const struct fullchain *full;
	struct traffic *traffic;
	const char *row;
};

static const struct {
	const char *name;
	const char *loaded; /* of its curve at 70% of the top rate */
	uint32_t modules;
} chains[] = {
	{"filter and firewall", "filter and firewall, at 70%", HEADER_CHAIN},
	{"full chain", "full chain, at 70%", FULL_CHAIN},
};

static struct point point_of(const struct series *series, const char *curve, const char *x,
                             uint32_t modules)
{
	return (struct point){.row = series->row,
	                      .curve = curve,
	                      .x = x,
	                      .traffic = series->traffic,
	                      .chain = fullchain_of(series->full, modules)};
}

static const json_t *measure(const struct series *series, struct point point)
{
	return point_measure(series->bench, &point);
}

/* For each value of a setting: the top rate, and the latency at 70% of it. */
static void rate_and_latency(const struct series *series, const char *key,
                             const char *const *values, const char *max_delay_us)
{
	for (size_t i = 0; i < RTE_DIM(chains); i++) {
		for (const char *const *value = values; *value; value++) {
			struct point point =
				point_of(series, chains[i].name, *value, chains[i].modules);

			point.settings[0][0] = key;
			point.settings[0][1] = *value;
			point.settings[1][0] = max_delay_us ? "batch.max_delay_us" : NULL;
			point.settings[1][1] = max_delay_us;

			const json_t *top = measure(series, point);

			point.curve = chains[i].loaded;
			point_measure_loaded(series->bench, point, top);
		}
	}
}

/* The delay is so long that every burst fills. */
static void by_burst(const struct series *series)
{
	static const char *const sizes[] = {"16", "64", "128", "256", "1024", NULL};

	rate_and_latency(series, "batch.max_packets", sizes, "10000");
}

static void by_target(const struct series *series)
{
	static const char *const targets[] = {"100", "250", "1000", NULL};

	rate_and_latency(series, "batch.latency_us", targets, NULL);
}

static void by_schedule(const struct series *series)
{
	static const char *const schedules[] = {"none", "sort", "bins:64", "bins:128", "auto"};

	for (enum module module = 0; module < N_MODULES; module++) {
		for (size_t i = 0; i < RTE_DIM(schedules); i++) {
			struct point point =
				point_of(series, schedules[i], module_names[module], ONLY(module));

			point_schedule(&point, schedules[i]);
			measure(series, point);
		}
	}
}

static void by_modules(const struct series *series)
{
	for (enum module module = 0; module < N_MODULES; module++) {
		uint32_t so_far = (UP_TO(module) & FULL_CHAIN) | ONLY(module);

		if (module == MODULE_OPENFLOW || module == MODULE_L2)
			continue;
		measure(series, point_of(series, "alone", module_names[module], ONLY(module)));
		measure(series, point_of(series, "added", module_names[module], so_far));
	}
}

/* The counter ids.rules_loaded says how many rules that is. */
static void by_ids_rules(const struct series *series)
{
	for (uint32_t one_in = 256; one_in; one_in /= 4) {
		struct rule_file file =
			signatures_derive(fullchain_rules(series->full), one_in, false);
		struct list rules = {{file.path}, 1};
		char share[24];
		struct point point = point_of(series, "ids", share, 0);

		snprintf(share, sizeof(share), "1/%u", one_in);
		point.chain = fullchain_with_rules(series->full, ONLY(MODULE_IDS), &rules);
		measure(series, point);
		rule_file_close(&file);
	}
}

static void by_lanes(const struct series *series)
{
	const struct options *options = series->bench->options;
	uint32_t most = RTE_MIN(options->max_lanes, options->max_cores);

	for (size_t i = 0; i < RTE_DIM(chains); i++) {
		for (uint32_t step = 1; step < 2 * most; step *= 2) {
			struct label x = label_of(RTE_MIN(step, most));
			struct point point =
				point_of(series, chains[i].name, x.text, chains[i].modules);

			point.lanes = RTE_MIN(step, most);
			measure(series, point);
			point.engine = "cpu";
			measure(series, point);
		}
	}
}

static void by_engine(const struct series *series)
{
	static const char *const engines[] = {"cpu", "gpu", "gpu-streams"};
	static const char *const names[] = {"filter and firewall", "with flows and names",
	                                    "full chain"};
	static const uint32_t modules[] = {HEADER_CHAIN, UP_TO(MODULE_L7), FULL_CHAIN};

	for (size_t i = 0; i < RTE_DIM(modules); i++) {
		for (size_t k = 0; k < (series->bench->machine->device ? RTE_DIM(engines) : 1);
		     k++) {
			struct point point = point_of(series, "top rate", names[i], modules[i]);

			point.engine = engines[k];
			measure(series, point);
			point.curve = "at 1 Gbit/s";
			point_measure_idle(series->bench, point);
		}
	}
}

/* Rate by gpu.blocks, in percent of the blocks that fit. */
static void by_share(const struct series *series)
{
	static const uint32_t percents[] = {12, 25, 50, 100};

	for (size_t i = 0; i < RTE_DIM(chains); i++) {
		struct point point = point_of(series, chains[i].name, "auto", chains[i].modules);

		if (strcmp(series->bench->options->engine, "gpu") != 0) {
			point_omit(series->bench, &point, "skipped: not the gpu engine", false);
			continue;
		}

		double capacity = entry_number(measure(series, point), "blocks that fit");

		for (size_t k = 0; capacity > 0 && k < RTE_DIM(percents); k++) {
			struct label x = label_of(percents[k]);
			struct label blocks = label_of((uint64_t)capacity * percents[k] / 100);

			point.x = x.text;
			point.settings[0][0] = "gpu.blocks";
			point.settings[0][1] = blocks.text;
			measure(series, point);
		}
	}
}

/* On all cores, since the lcores that feed the kernel may be the limit. */
static void measure_kernel(const struct series *series, const char *x, uint32_t modules)
{
	struct point point = point_of(series, "pool in GPU memory", x, modules);

	point.chain.cores = 0;
	point.profile = true;
	point.settings[0][0] = "gpu.read_window_kb";
	point.settings[0][1] = "1048576";
	measure(series, point);
}

/* Every slice is decoded, so a chain without stages does just that. */
static void kernel_only(const struct series *series)
{
	struct point esp = point_of(series, "pool in host memory", "ipsec", ONLY(MODULE_IPSEC));
	struct resident resident;

	/* Its packets have to be restored, so only its steps' times are the kernel's alone. */
	esp.profile = true;
	measure(series, esp);
	esp.curve = esp.x = NULL;
	if (!resident_begin(&resident, series->bench, &esp))
		return;
	measure_kernel(series, "decoding", 0);
	for (enum module module = 0; module < MODULE_IPSEC; module++)
		measure_kernel(series, module_names[module], ONLY(module));
	measure_kernel(series, "full chain", FULL_CHAIN);
	resident_end(&resident);
}

void plots_on_capture(const struct bench *bench, const struct fullchain *full,
                      struct traffic *traffic, bool first, bool last)
{
	static const struct {
		const char *row;
		void (*run)(const struct series *series);
	} all[] = {
		{"by-modules", by_modules},   {"by-lanes", by_lanes},
		{"by-burst", by_burst},       {"by-target", by_target},
		{"by-rules", by_ids_rules},   {"by-share", by_share},
		{"by-schedule", by_schedule}, {"by-engine", by_engine},
		{"kernel-only", kernel_only},
	};

	for (size_t i = 0; i < RTE_DIM(all); i++) {
		if (plot_is_wanted(bench, all[i].row) && (all[i].run == by_schedule ? last : first))
			all[i].run(&(struct series){bench, full, traffic, all[i].row});
	}
}
