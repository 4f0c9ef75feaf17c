/* SPDX-License-Identifier: BSD-3-Clause */

/* The rows of the flow table, TCP reassembly and protocol names. */
#include <stdlib.h>
#include <string.h>

#include "browsing.h"
#include "connections.h"
#include "core/engine.h"
#include "modules/flow/flow_image.h"
#include "segment.h"
#include "util.h"

/* In the one connection, an acknowledgement follows this many full segments. */
#define SEGMENTS_PER_ACK 15u

extern const struct wpl_catalog reader_catalog;

struct inputs {
	struct traffic browsing[MAX_ITEMS];
	struct traffic elephant;
	struct traffic flows;
	struct traffic connect;
	struct connections live;
	uint64_t elephant_sum; /* of the payload bytes of its frames */
};

static void renew_elephant(const void *plan __rte_unused, struct position position,
                           struct rte_mbuf **mbufs, uint32_t count)
{
	struct segment segment = connection_of(position.queue, 0);

	for (uint32_t i = 0; i < count; i++) {
		uint64_t serial = position.serial + i;
		uint32_t payload = mbufs[i]->data_len > 60 ? SEGMENT_MAX_PAYLOAD : 0;

		segment.from = payload ? CLIENT : SERVER;
		segment.sent[CLIENT] =
			(uint32_t)(serial - serial / (SEGMENTS_PER_ACK + 1)) * SEGMENT_MAX_PAYLOAD;
		segment_write(rte_pktmbuf_mtod(mbufs[i], uint8_t *), &segment, payload, 0);
	}
}

static void make_elephant(struct inputs *inputs, uint64_t seed)
{
	uint64_t state = seed << 32;

	inputs->elephant = (struct traffic){
		.name = "1514B",
		.verdicts_known = true,
		.novelty = {.renew = renew_elephant, .plan = inputs, .whole_passes = true},
	};
	for (uint32_t i = 1; i <= 256 * (SEGMENTS_PER_ACK + 1); i++) {
		uint32_t len = i % (SEGMENTS_PER_ACK + 1) ? SEGMENT_MAX_PAYLOAD : 0;
		uint8_t *payload = segment_add(&inputs->elephant.frames, len) + SEGMENT_HEADERS;

		if (!len)
			continue;
		for (uint32_t at = 2; at < len; at++)
			payload[at] = (uint8_t)mix(++state);
		/* Then the payload adds nothing to TCP's checksum. */
		*(unaligned_uint16_t *)payload = (uint16_t)~rte_raw_cksum(payload, len);
		for (uint32_t at = 0; at < len; at++)
			inputs->elephant_sum += payload[at];
	}
}

/* Handshakes, with other connections' packets between their three steps. None is ever closed. */
static void renew_connect(const void *plan, struct position position, struct rte_mbuf **mbufs,
                          uint32_t count)
{
	static const uint8_t flags[] = {RTE_TCP_SYN_FLAG, RTE_TCP_SYN_FLAG | RTE_TCP_ACK_FLAG,
	                                RTE_TCP_ACK_FLAG};
	uint64_t apart = ((const struct inputs *)plan)->live.count / position.queues / 1024 + 1;
	uint64_t round = position.serial / apart;
	uint64_t index = position.serial % apart;

	for (uint32_t i = 0; i < count; i++) {
		uint32_t step = round % 3;
		struct segment segment = connection_of(position.queue, round / 3 * apart + index);

		segment.from = step % 2;
		segment.flags = flags[step];
		segment.sent[CLIENT] = step > 0;
		segment.sent[SERVER] = step > 1;
		segment_write(rte_pktmbuf_mtod(mbufs[i], uint8_t *), &segment, 0, 0);
		if (++index == apart) {
			index = 0;
			round++;
		}
	}
}

static void make_handshakes(struct inputs *inputs)
{
	/* Time runs so that old connections expire as fast as new ones come. */
	inputs->connect = (struct traffic){.name = "60B", .verdicts_known = true};
	inputs->connect.novelty = (struct novelty){
		.renew = renew_connect,
		.plan = inputs,
		.packet_ns = BROWSING_TIMEOUT_S * 1e9 / 3 / ((double)inputs->live.count / 2),
		.warm_up_packets = 6 * inputs->live.count,
	};
	segment_add(&inputs->connect.frames, 0);
}

/* The stream store is left out: an idle flow has no part in it. */
static void show_memory(struct wpl_engine *engine, struct result *result)
{
	const struct wpl_compiled *flow = &wpl_find_place(engine, "flow")->rules->compiled;
	const struct wpl_flow_image *image = flow->image;
	double all =
		(double)(flow->lane_state_bytes * engine->opts.lanes + flow->shared_state_bytes);
	double store = (double)image->n_pages * sizeof(struct wpl_page);

	result_figure(result, "table bytes for a flow", (all - store) / image->max_flows);
	result_figure(result, "MB with the stream store", all / 1e6);
}

static void conclude_streams(struct wpl_engine *engine __rte_unused,
                             const struct workload *workload, struct result *result)
{
	static const char *const shown[] = {"flow.opened", "l7.named", "reader.gaps", NULL};

	result_figure(result, "% of payload read",
	              100 * (double)result_counter(result, "reader.bytes") / result->passes /
	                      (double)workload->payload_bytes);
	browsing_show(result, shown);
	browsing_show_skipped(result);
}

static void conclude_elephant(struct wpl_engine *engine __rte_unused,
                              const struct workload *workload, struct result *result)
{
	const struct inputs *inputs = workload->novelty.plan;
	uint64_t segments = result->packets / (SEGMENTS_PER_ACK + 1) * SEGMENTS_PER_ACK;
	uint64_t copies = result->packets / workload->count * workload->copies;

	if (result_counter(result, "reader.bytes") != segments * SEGMENT_MAX_PAYLOAD ||
	    result_counter(result, "reader.sum") != copies * inputs->elephant_sum ||
	    result_counter(result, "reader.gaps"))
		result_fail(result, "the bytes that were read are not those that were sent");
	result_figure(result, "flow.opened", (double)result_counter(result, "flow.opened"));
	browsing_show_skipped(result);
}

static void conclude_flows(struct wpl_engine *engine, const struct workload *workload,
                           struct result *result)
{
	connections_conclude(engine, workload, result);
	show_memory(engine, result);
}

static void conclude_connect(struct wpl_engine *engine __rte_unused,
                             const struct workload *workload __rte_unused, struct result *result)
{
	double share = (double)result_counter(result, "flow.opened") / (double)result->packets;

	result_figure(result, "million connections a second",
	              median(result->mpps, result->runs) * share);
	result_figure(result, "packets for each", 1 / share);
	browsing_show_skipped(result);
}

static void *prepare(const struct options *options, uint64_t *memory)
{
	struct inputs *inputs = allocate(1, sizeof(*inputs));

	inputs->live.count = options->flows;
	make_handshakes(inputs);
	*memory = connections_prepare(&inputs->flows, &inputs->live, options);
	traffic_plan(&inputs->connect, options, SMALL_MBUFS_BYTES * options->max_lanes);
	if (options_has_row(options, "elephant")) {
		make_elephant(inputs, options->seed);

		uint64_t bytes = traffic_plan(&inputs->elephant, options, options->workload_bytes);

		*memory = RTE_MAX(*memory, bytes);
	}
	for (uint32_t i = 0; options_has_row(options, "streams") && i < browsing_count(options);
	     i++) {
		uint64_t bytes = browsing_prepare(&inputs->browsing[i], options, i);

		*memory = RTE_MAX(*memory, bytes);
	}
	return inputs;
}

static void run_row(const struct bench *bench, const char *row, struct traffic *traffic,
                    const struct chain *chain)
{
	if (options_has_row(bench->options, row)) {
		sweep(bench, row, traffic, chain);
		sweep_cpu(bench, row, traffic, chain, false);
	}
	traffic_free(traffic, bench);
}

static void run(void *opaque, const struct bench *bench)
{
	struct inputs *inputs = opaque;
	const char *const *settings = browsing_settings(bench->options);
	struct chain streams = {
		.stages = {{.name = "l7"}, {.name = "reader"}},
		.catalog = &reader_catalog,
		.settings = settings,
		.stateful = true,
		.conclude = conclude_streams,
	};
	struct chain elephant = {
		.stages = {{.name = "reader"}},
		.catalog = &reader_catalog,
		.lanes = 1,
		.cores = 2,
		.conclude = conclude_elephant,
	};
	struct chain table = {.stages = {{.name = "flow"}}, .settings = settings};

	for (uint32_t i = 0; i < browsing_count(bench->options); i++)
		run_row(bench, "streams", &inputs->browsing[i], &streams);
	run_row(bench, "elephant", &inputs->elephant, &elephant);
	table.conclude = conclude_flows;
	run_row(bench, "flows", &inputs->flows, &table);
	table.conclude = conclude_connect;
	run_row(bench, "connect", &inputs->connect, &table);
	free(inputs);
}

const struct row_group flow_rows = {
	.rows = "streams,elephant,flows,connect",
	.standard = "streams,elephant,flows,connect",
	.prepare = prepare,
	.run = run,
};
