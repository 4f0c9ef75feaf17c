/* SPDX-License-Identifier: BSD-3-Clause */

/* The plots' series that make their own traffic. */
#include <stdlib.h>
#include <string.h>

#include "browsing.h"
#include "connections.h"
#include "core/engine.h"
#include "modules/flow/flow_image.h"
#include "plots.h"
#include "ruleset.h"
#include "shapes.h"
#include "util.h"

#define HEADERS 32768u
#define STEADY_FLOWS 65536u
/* The flow stage's default for a handshake, and how many rounds of those it is made to last. */
#define SYN_TIMEOUT_S 60
#define SYN_TIMEOUT_ROUNDS 8u

static const struct {
	const char *name;
	uint32_t modules;
} chains[] = {
	{"filter and firewall", HEADER_CHAIN},
	{"with flows and names", UP_TO(MODULE_L7)},
	{"full chain", FULL_CHAIN},
};

static void by_size(const struct bench *bench, struct fullchain *full)
{
	static const uint32_t sizes[] = {64, 128, 256, 512, 1024, FULL_FRAME};

	for (size_t i = 0; i < RTE_DIM(sizes); i++) {
		struct label x = label_of(sizes[i]);
		struct traffic traffic;
		struct point point = {.row = "by-size", .x = x.text, .traffic = &traffic};

		shape_traffic(&traffic, "tcp", shape_ordinary, sizes[i], bench->options);
		if (i == 0)
			fullchain_fit(full, &traffic);
		for (size_t k = 0; k < RTE_DIM(chains); k++) {
			point.curve = chains[k].name;
			point.chain = fullchain_of(full, chains[k].modules);
			point_measure(bench, &point);
		}
		traffic_free(&traffic, bench);
	}
}

/* Five modules have 32 subsets. Each is followed by the rest, so a module has half the packets. */
#define PATH_MODULES 5u
#define PATHS (1u << PATH_MODULES)
#define CLASS_AT 11 /* the source MAC's last byte */

static const enum module path_modules[PATH_MODULES] = {MODULE_FILTER, MODULE_FIREWALL, MODULE_FLOW,
                                                       MODULE_MONITOR, MODULE_OPENFLOW};

static void write_path(char *text, uint32_t path, uint32_t paths)
{
	uint32_t subset = (0x15 ^ path / 2 ^ (path % 2 ? PATHS - 1 : 0));
	const char *comma = "";

	*text = '\0';
	for (uint32_t i = 0; i < PATH_MODULES; i++) {
		if (subset >> i & 1) {
			text = stpcpy(stpcpy(text, comma), module_names[path_modules[i]]);
			comma = ",";
		}
	}
	if (path + 1 < paths)
		sprintf(text, " if ether[%u] & %u = %u", CLASS_AT, paths - 1, path);
}

static void by_paths(const struct bench *bench, struct fullchain *full)
{
	static const char *const schedules[] = {"none", "sort", "auto"};
	struct traffic traffic = {.name = "64B", .verdicts_known = true};
	char texts[PATHS][96];
	const char *args[PATHS];
	uint32_t modules = 0;

	for (uint32_t i = 0; i < HEADERS; i++) {
		uint64_t pair = mix((bench->options->seed << 32) + i);
		uint8_t *frame = frames_add(&traffic.frames, 64, true);

		frame_write_headers(frame, 64,
		                    &(struct tuple){(uint32_t)pair, (uint32_t)(pair >> 32), 1024, 9,
		                                    IPPROTO_UDP});
		frame[CLASS_AT] = (uint8_t)mix(pair);
	}
	traffic_plan(&traffic, bench->options, 0);
	fullchain_fit(full, &traffic);
	for (uint32_t i = 0; i < PATH_MODULES; i++)
		modules |= ONLY(path_modules[i]);
	for (uint32_t paths = 1; paths <= PATHS; paths *= 2) {
		struct label x = label_of(paths);
		struct point point = {"by-paths", NULL, x.text, &traffic,
		                      .chain = fullchain_of(full, modules)};

		for (uint32_t i = 0; i < paths; i++) {
			write_path(texts[i], i, paths);
			args[i] = texts[i];
		}
		/* The filter and the firewall have places of their own. */
		point.chain.stages[PATH_MODULES - 2] = (struct stage){"chain", args, paths};
		point.chain.settings = NULL;
		point.chain.cores = 0;
		for (size_t k = 0; k < RTE_DIM(schedules); k++) {
			point.curve = schedules[k];
			point_schedule(&point, schedules[k]);
			point_measure(bench, &point);
		}
	}
	traffic_free(&traffic, bench);
}

static void by_firewall_rules(const struct bench *bench)
{
	const struct options *options = bench->options;
	/* A rule for each 10 KB of --megabytes. */
	uint64_t most = RTE_MIN(options->workload_bytes / 10000, UINT64_C(100000));

	for (uint32_t rules = 10; rules <= most; rules *= 10) {
		struct traffic traffic = {.name = "64B", .verdicts_known = true};
		struct label x = label_of(rules);
		struct ruleset set;

		ruleset_invent_sized(&set, options->seed, rules, HEADERS / 2);
		ruleset_frames(&set, &traffic.frames);
		traffic_plan(&traffic, options, 0);

		struct rule_file file = rule_file_open(set.rules, set.n_rules);

		point_measure(bench, &(struct point){"by-rules", "firewall", x.text, &traffic,
		                                     .chain.firewall = file.path});
		rule_file_close(&file);
		ruleset_free(&set);
		traffic_free(&traffic, bench);
	}
}

static struct chain flow_chain(const struct options *options)
{
	return (struct chain){.stages = {{.name = "flow"}},
	                      .settings = browsing_settings(options),
	                      .conclude = connections_conclude};
}

static void by_flows(const struct bench *bench)
{
	struct connections live = {0};
	struct traffic traffic;

	connections_prepare(&traffic, &live, bench->options);
	traffic_load(&traffic, bench);
	for (live.count = 1000; live.count <= bench->options->flows; live.count *= 10) {
		struct label x = label_of(live.count);

		traffic.workload.novelty.warm_up_packets = 3 * live.count;
		point_measure(bench, &(struct point){"by-flows", "flow", x.text, &traffic,
		                                     .chain = flow_chain(bench->options)});
	}
	traffic_free(&traffic, bench);
}

/* Beside flow.opened, this shows whether the sweep has kept up. */
static void show_live_flows(void *user __rte_unused, enum trial_phase phase,
                            const struct trial *trial)
{
	if (phase != TRIAL_MEASURED)
		return;

	const struct wpl_flow_shared *shared_dev =
		(const void *)wpl_find_place(trial->engine, "flow")->stage.shared_state;

	result_figure(trial->result, "flows in the table",
	              wpl_device_word(trial->engine, &shared_dev->live.value));
}

/* The same packets twice: with time running so that the lone SYNs expire, and standing still. */
static void expiry(const struct bench *bench)
{
	struct connections live = {.count = RTE_MIN(STEADY_FLOWS, bench->options->flows / 16)};
	uint64_t timeout_packets = SYN_TIMEOUT_ROUNDS * live.count;
	struct traffic traffic;

	connections_prepare(&traffic, &live, bench->options);
	traffic_load(&traffic, bench);
	traffic.workload.novelty.warm_up_packets = 3 * timeout_packets;
	for (live.syn_every = 1024; live.syn_every >= 16; live.syn_every /= 4) {
		struct label x = label_of(live.syn_every);
		struct point point = {"expiry",
		                      "nothing expires",
		                      x.text,
		                      &traffic,
		                      .chain = flow_chain(bench->options),
		                      .profile = true};

		point.chain.accompany = show_live_flows;
		traffic.workload.novelty.packet_ns = 1;
		point_measure(bench, &point);
		point.curve = "new flows expire";
		point.chain.backlog_s = 0.5; /* for the sweep to go round the table */
		traffic.workload.novelty.packet_ns = SYN_TIMEOUT_S * 1e9 / (double)timeout_packets;
		point_measure(bench, &point);
	}
	traffic_free(&traffic, bench);
}

void plots_on_invented(const struct bench *bench, struct fullchain *full)
{
	if (plot_is_wanted(bench, "by-size"))
		by_size(bench, full);
	if (plot_is_wanted(bench, "by-paths"))
		by_paths(bench, full);
	if (plot_is_wanted(bench, "by-rules"))
		by_firewall_rules(bench);
	if (plot_is_wanted(bench, "by-flows"))
		by_flows(bench);
	if (plot_is_wanted(bench, "expiry"))
		expiry(bench);
}
