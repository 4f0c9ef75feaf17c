/* SPDX-License-Identifier: BSD-3-Clause */

#include "rows.h"

#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>

#include "peers.h"
#include "trial.h"
#include "util.h"

/* What stands before a firewall: no expiring packets, no SYN with FIN. All our traffic passes. */
#define FILTER                                                                                     \
	"ip6 or arp or (ip and ip[8] > 1 and "                                                     \
	"not tcp[tcpflags] & (tcp-syn|tcp-fin) == (tcp-syn|tcp-fin))"

#define FULL_FRAME 1514
#define FULL_FRAMES 16384u /* different ones; each copy has an mbuf of its own */
#define MIN_MBUFS_PER_LANE 4096u
#define MAX_MBUFS (1u << 28)
#define MAX_PEER_S 1.0

enum kind {
	KIND_RULES,
	KIND_PAYLOAD,
	KIND_CUSTOM
};

/* Traffic, and the chain that goes with it. */
struct input {
	enum kind kind;
	const char *name;
	struct frames frames;
	uint32_t copies;
	struct chain chain;
	struct ruleset set;    /* of KIND_RULES */
	struct rule_file file; /* likewise */
};

struct rows {
	const struct options *options;
	struct input inputs[MAX_ITEMS + 2];
	uint32_t n_inputs;
};

/* An input at work. Its mbufs are filled when a row first needs them. */
struct loaded {
	const struct options *options;
	const struct machine *machine;
	struct report *report;
	const struct input *input;
	struct workload workload;
};

static uint64_t divide_up(uint64_t a, uint64_t b)
{
	return (a + b - 1) / b;
}

static void count_copies(struct input *input, const struct options *options, uint64_t min_bytes)
{
	uint64_t copies =
		RTE_MAX(divide_up(min_bytes, input->frames.n_bytes),
	                divide_up(MIN_MBUFS_PER_LANE * options->max_lanes, input->frames.count));

	if (copies * input->frames.count > MAX_MBUFS)
		die(EXIT_USAGE, "%s would take over %u mbufs: lower --megabytes", input->name,
		    MAX_MBUFS);
	input->copies = (uint32_t)copies;
}

static void make_rules(struct input *input, const struct options *options, const char *name)
{
	*input = (struct input){.kind = KIND_RULES, .name = name};
	if (options->classbench)
		ruleset_read(&input->set, options->classbench, name);
	else
		ruleset_invent(&input->set, options->seed);
	ruleset_frames(&input->set, &input->frames);
	input->file = rule_file_open(input->set.rules, input->set.n_rules);
	input->chain = (struct chain){.filter = FILTER, .firewall = input->file.path};
	count_copies(input, options, 0);
}

static void make_payload(struct input *input, const struct options *options)
{
	uint64_t state = options->seed << 32;

	*input = (struct input){.kind = KIND_PAYLOAD, .name = "1514B", .chain.touch = true};
	for (uint32_t i = 0; i < FULL_FRAMES; i++) {
		/* A few have a wrong byte, so a stage that read nothing would be found out. */
		bool sound = i % 256 != 0;
		uint8_t *frame = frames_add(&input->frames, FULL_FRAME, sound);
		uint64_t pair = mix(++state);
		struct tuple tuple = {(uint32_t)pair, (uint32_t)(pair >> 32), 1024, 9, IPPROTO_UDP};

		for (uint32_t at = FULL_FRAME % 8; at < FULL_FRAME; at += 8) {
			uint64_t noise = mix(++state);

			memcpy(frame + at, &noise, sizeof(noise));
		}
		frame_write_headers(frame, FULL_FRAME, &tuple);
		frame_seal(frame, FULL_FRAME);
		if (!sound)
			frame[FULL_FRAME - 1 - i / 256 * 23] ^= 0x10;
	}
	count_copies(input, options, (uint64_t)options->megabytes << 20);
}

static void make_custom(struct input *input, const struct options *options)
{
	struct variant variant;

	*input = (struct input){
		.kind = KIND_CUSTOM,
		.name = options->capture ? basename(options->capture) : "64B",
		.chain = {.filter = options->filter, .firewall = options->firewall},
	};
	/* Report a bad rule before anything slow is done. */
	options_variant(options, 0, &variant);
	wpl_engine_destroy(trial_create(options, &variant, &input->chain, 0));
	if (options->capture) {
		frames_read(&input->frames, options->capture,
		            options->mbuf_bytes - RTE_PKTMBUF_HEADROOM);
	} else {
		struct ruleset set;

		ruleset_invent(&set, options->seed);
		ruleset_frames(&set, &input->frames);
		ruleset_free(&set);
	}
	count_copies(input, options, options->capture ? (uint64_t)options->megabytes << 20 : 0);
}

struct rows *rows_create(const struct options *options)
{
	struct rows *rows = allocate(1, sizeof(*rows));
	bool every_set = options_has_row(options, "firewall") || options_has_row(options, "cpu") ||
	                 options_has_row(options, "acl");
	bool first_set = options_has_row(options, "empty") || options_has_row(options, "latency");

	rows->options = options;
	for (uint32_t i = 0; i < (every_set ? options->sets.count : first_set); i++)
		make_rules(&rows->inputs[rows->n_inputs++], options, options->sets.items[i]);
	if (options_has_row(options, "payload"))
		make_payload(&rows->inputs[rows->n_inputs++], options);
	if (options_has_row(options, "custom"))
		make_custom(&rows->inputs[rows->n_inputs++], options);
	return rows;
}

uint64_t rows_memory(const struct rows *rows)
{
	uint64_t mbufs = 0;

	for (const struct input *input = rows->inputs; input < rows->inputs + rows->n_inputs;
	     input++)
		mbufs = RTE_MAX(mbufs, (uint64_t)input->frames.count * input->copies);
	return workload_memory(mbufs, rows->options->mbuf_bytes);
}

static void replay_once(struct loaded *loaded, const char *row, const struct variant *variant)
{
	static const struct chain no_stages;
	const struct options *options = loaded->options;
	const struct input *input = loaded->input;
	bool empty = strcmp(row, "empty") == 0;
	struct result result = {
		.row = row,
		.input = empty ? "64B" : input->name,
		.side = variant->engine,
		.variant = variant,
		.cores = variant->cores,
		.verdicts_checked = input->kind != KIND_CUSTOM,
	};

	if (!loaded->workload.pool) {
		workload_create(&loaded->workload, &input->frames, input->copies,
		                options->mbuf_bytes, input->kind == KIND_CUSTOM && options->fresh);
		machine_pin(loaded->machine, loaded->workload.pool, true);
	}
	trial_replay(options, empty ? &no_stages : &input->chain, &loaded->workload,
	             strcmp(row, "latency") == 0 ? options->pace_mpps * 1e6 : 0, &result);
	report_add(loaded->report, &result);
}

static void sweep(struct loaded *loaded, const char *row)
{
	const struct options *options = loaded->options;
	struct variant variant;

	if (!options_has_row(options, row))
		return;
	for (uint32_t i = 0; options_variant(options, i, &variant); i++) {
		if (strcmp(row, "latency") == 0 && !options->lanes.count) {
			variant.lanes = 1;
			variant.cores = options->cores.count ? variant.cores : 1;
		}
		replay_once(loaded, row, &variant);
	}
}

/* The row again on the cpu engine, with a lane for each core, unless it has just been run so. */
static void compare_cpu(struct loaded *loaded, const char *row, bool on_one_core)
{
	const struct options *options = loaded->options;
	struct variant variant;

	if (!options_has_row(options, "cpu"))
		return;
	options_variant(options, 0, &variant);

	bool done = options_has_row(options, row) && strcmp(variant.engine, "cpu") == 0;
	uint32_t cores = RTE_MIN(variant.cores, (uint32_t)WPL_MAX_LANES);

	variant.engine = "cpu";
	variant.lanes = variant.cores = cores;
	if (!done)
		replay_once(loaded, row, &variant);
	variant.lanes = variant.cores = 1;
	if (on_one_core && cores > 1)
		replay_once(loaded, row, &variant);
}

static struct result peer_result(const struct options *options, const char *row, const char *input,
                                 const char *side)
{
	return (struct result){.row = row,
	                       .input = input,
	                       .side = side,
	                       .seconds = RTE_MIN(options->seconds, MAX_PEER_S)};
}

static void run_rules(struct loaded *loaded, bool first)
{
	const struct options *options = loaded->options;

	if (first) {
		sweep(loaded, "empty");
		sweep(loaded, "latency");
	}
	sweep(loaded, "firewall");
	compare_cpu(loaded, "firewall", true);
	if (options_has_row(options, "acl")) {
		struct result result =
			peer_result(options, "firewall", loaded->input->name, "rte_acl");

		peer_acl(&loaded->input->set, options->runs, &result);
		report_add(loaded->report, &result);
	}
}

static void run_link(const struct options *options, const struct machine *machine,
                     struct report *report)
{
	struct result result = peer_result(options, "link", "pinned", "copy");

	if (!machine->device)
		result.note = "skipped: no GPU in use";
#ifdef WPL_HAVE_CUDA
	else
		peer_link(machine, options->runs, &result);
#endif
	report_add(report, &result);
}

void rows_run(const struct rows *rows, const struct machine *machine, struct report *report)
{
	if (options_has_row(rows->options, "link"))
		run_link(rows->options, machine, report);
	for (uint32_t i = 0; i < rows->n_inputs; i++) {
		struct loaded loaded = {
			.options = rows->options,
			.machine = machine,
			.report = report,
			.input = &rows->inputs[i],
		};

		if (loaded.input->kind == KIND_RULES) {
			run_rules(&loaded, i == 0);
		} else {
			const char *row = loaded.input->kind == KIND_PAYLOAD ? "payload" : "custom";

			sweep(&loaded, row);
			compare_cpu(&loaded, row, false);
		}
		if (loaded.workload.pool) {
			machine_pin(machine, loaded.workload.pool, false);
			workload_destroy(&loaded.workload);
		}
	}
}

void rows_destroy(struct rows *rows)
{
	for (struct input *input = rows->inputs; input < rows->inputs + rows->n_inputs; input++) {
		frames_free(&input->frames);
		if (input->kind == KIND_RULES) {
			ruleset_free(&input->set);
			rule_file_close(&input->file);
		}
	}
	free(rows);
}
