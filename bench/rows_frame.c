/* SPDX-License-Identifier: BSD-3-Clause */

/* The rows of the frame itself, the filter and the firewall. */
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>

#include "peers.h"
#include "sweep.h"
#include "util.h"

/* What stands before a firewall: no expiring packets, no SYN with FIN. All our traffic passes. */
#define FILTER                                                                                     \
	"ip6 or arp or (ip and ip[8] > 1 and "                                                     \
	"not tcp[tcpflags] & (tcp-syn|tcp-fin) == (tcp-syn|tcp-fin))"

#define FULL_FRAME 1514
#define FULL_FRAMES 16384u /* different ones; each copy has an mbuf of its own */
#define MAX_PEER_S 1.0

enum kind {
	KIND_RULES,
	KIND_PAYLOAD,
	KIND_CUSTOM
};

/* Traffic, and the chain that goes with it. */
struct input {
	enum kind kind;
	struct traffic traffic;
	struct chain chain;
	struct ruleset set;    /* of KIND_RULES */
	struct rule_file file; /* likewise */
};

struct inputs {
	struct input list[MAX_ITEMS + 2];
	uint32_t count;
};

static void make_rules(struct input *input, const struct options *options, const char *name)
{
	*input = (struct input){.kind = KIND_RULES,
	                        .traffic = {.name = name, .verdicts_known = true}};
	if (options->classbench)
		ruleset_read(&input->set, options->classbench, name);
	else
		ruleset_invent(&input->set, options->seed);
	ruleset_frames(&input->set, &input->traffic.frames);
	input->file = rule_file_open(input->set.rules, input->set.n_rules);
	input->chain = (struct chain){.filter = FILTER, .firewall = input->file.path};
}

static void make_payload(struct input *input, const struct options *options)
{
	uint64_t state = options->seed << 32;

	*input = (struct input){
		.kind = KIND_PAYLOAD,
		.traffic = {.name = "1514B", .verdicts_known = true},
		.chain.touch = true,
	};
	for (uint32_t i = 0; i < FULL_FRAMES; i++) {
		/* A few have a wrong byte, so a stage that read nothing would be found out. */
		bool sound = i % 256 != 0;
		uint8_t *frame = frames_add(&input->traffic.frames, FULL_FRAME, sound);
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
}

static void make_custom(struct input *input, const struct options *options)
{
	const char *capture = options->captures.count ? options->captures.items[0] : NULL;

	*input = (struct input){
		.kind = KIND_CUSTOM,
		.traffic = {.name = capture ? basename(capture) : "64B",
	                    .novelty.fresh = options->fresh},
		.chain = {.filter = options->filter, .firewall = options->firewall},
	};
	if (options->captures.count > 1)
		die(EXIT_USAGE, "the custom row takes one --capture");
	trial_check_chain(options, &input->chain);
	if (capture) {
		frames_read(&input->traffic.frames, capture,
		            options->mbuf_bytes - RTE_PKTMBUF_HEADROOM);
	} else {
		struct ruleset set;

		ruleset_invent(&set, options->seed);
		ruleset_frames(&set, &input->traffic.frames);
		ruleset_free(&set);
	}
}

static void *prepare(const struct options *options, uint64_t *memory)
{
	struct inputs *inputs = allocate(1, sizeof(*inputs));
	bool every_set = options_has_row(options, "firewall") || options_has_row(options, "acl") ||
	                 (options_has_row(options, "cpu") && options->rows.count == 1);
	bool first_set = options_has_row(options, "empty") || options_has_row(options, "latency");

	for (uint32_t i = 0; i < (every_set ? options->sets.count : first_set); i++)
		make_rules(&inputs->list[inputs->count++], options, options->sets.items[i]);
	if (options_has_row(options, "payload"))
		make_payload(&inputs->list[inputs->count++], options);
	if (options_has_row(options, "custom"))
		make_custom(&inputs->list[inputs->count++], options);
	for (struct input *input = inputs->list; input < inputs->list + inputs->count; input++) {
		bool large = input->kind == KIND_PAYLOAD ||
		             (input->kind == KIND_CUSTOM && options->captures.count);
		uint64_t bytes =
			traffic_plan(&input->traffic, options, large ? options->workload_bytes : 0);

		*memory = RTE_MAX(*memory, bytes);
	}
	return inputs;
}

static struct result peer_result(const struct options *options, const char *row, const char *input,
                                 const char *side)
{
	return (struct result){.row = row,
	                       .input = input,
	                       .side = side,
	                       .seconds = RTE_MIN(options->seconds, MAX_PEER_S)};
}

static void run_rules(const struct bench *bench, struct input *input, bool first)
{
	const struct options *options = bench->options;
	struct traffic *traffic = &input->traffic;
	const char *name = traffic->name;

	if (first) {
		struct chain paced = input->chain;

		traffic->name = "64B";
		sweep(bench, "empty", traffic, &(struct chain){.all_pass = true});
		traffic->name = name;
		paced.pace_pps = options->pace_mpps * 1e6;
		sweep(bench, "latency", traffic, &paced);
		paced.lanes = paced.cores = 1;
		if (!options->lanes.count && !options->cores.count)
			sweep(bench, "latency", traffic, &paced);
	}
	sweep(bench, "firewall", traffic, &input->chain);
	sweep_cpu(bench, "firewall", traffic, &input->chain, true);
	if (options_has_row(options, "acl")) {
		struct result result = peer_result(options, "firewall", name, "rte_acl");

		peer_acl(&input->set, options->runs, &result);
		report_add(bench->report, &result);
	}
	ruleset_free(&input->set);
	rule_file_close(&input->file);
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

static void run(void *opaque, const struct bench *bench)
{
	struct inputs *inputs = opaque;

	if (options_has_row(bench->options, "link"))
		run_link(bench->options, bench->machine, bench->report);
	for (struct input *input = inputs->list; input < inputs->list + inputs->count; input++) {
		if (input->kind == KIND_RULES) {
			run_rules(bench, input, input == inputs->list);
		} else {
			const char *row = input->kind == KIND_PAYLOAD ? "payload" : "custom";

			sweep(bench, row, &input->traffic, &input->chain);
			sweep_cpu(bench, row, &input->traffic, &input->chain, false);
		}
		traffic_free(&input->traffic, bench);
	}
	free(inputs);
}

const struct row_group frame_rows = {
	.rows = "link,empty,firewall,cpu,acl,payload,latency,custom",
	.standard = "link,empty,firewall,cpu,acl,payload,latency",
	.prepare = prepare,
	.run = run,
};
