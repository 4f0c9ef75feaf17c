/* SPDX-License-Identifier: BSD-3-Clause */

#include "connections.h"

#include "browsing.h"

#define PAYLOAD (64 - SEGMENT_HEADERS)

/* Every flow has a packet in each round, from its two sides by turns. */
static void renew(const void *plan, struct position position, struct rte_mbuf **mbufs,
                  uint32_t count)
{
	const struct connections *connections = plan;
	uint64_t every = connections->syn_every;
	uint64_t flows = (connections->count - 1) / position.queues + 1;
	uint64_t syns = every ? position.serial / every : 0;
	uint64_t round = (position.serial - syns) / flows;
	uint64_t index = (position.serial - syns) % flows;

	for (uint32_t i = 0; i < count; i++) {
		uint8_t *frame = rte_pktmbuf_mtod(mbufs[i], uint8_t *);
		struct segment segment = connection_of(position.queue, index);

		if (!((position.serial + i + 1) & (every - 1))) {
			segment = connection_of(position.queue, flows + syns++);
			segment.flags = RTE_TCP_SYN_FLAG;
			segment_write(frame, &segment, 0, 0);
			continue;
		}
		segment.from = round % 2;
		segment.sent[CLIENT] = (uint32_t)((round + 1) / 2 * PAYLOAD);
		segment.sent[SERVER] = (uint32_t)(round / 2 * PAYLOAD);
		segment_write(frame, &segment, PAYLOAD, 0);
		if (++index == flows) {
			index = 0;
			round++;
		}
	}
}

uint64_t connections_prepare(struct traffic *traffic, const struct connections *connections,
                             const struct options *options)
{
	*traffic = (struct traffic){.name = "64B", .verdicts_known = true};
	traffic->novelty = (struct novelty){
		.renew = renew,
		.plan = connections,
		.packet_ns = 1,
		.warm_up_packets = 3 * connections->count,
	};
	segment_add(&traffic->frames, PAYLOAD);
	return traffic_plan(traffic, options, SMALL_MBUFS_BYTES * options->max_lanes);
}

void connections_conclude(struct wpl_engine *engine __rte_unused, const struct workload *workload,
                          struct result *result)
{
	const struct connections *connections = workload->novelty.plan;
	uint64_t every = connections->syn_every;
	uint64_t sent = connections->count + (every ? result->packets / every : 0);
	uint64_t opened = result_counter(result, "flow.opened");
	uint32_t lanes = result->variant->lanes;

	/* Each lane rounds its flows up, and its SYNs down. */
	if (opened + (every ? lanes : 0) < sent || opened >= sent + lanes)
		result_fail(result, "%" PRIu64 " flows were sent and %" PRIu64 " opened", sent,
		            opened);
	result_figure(result, "flow.opened", (double)opened);
	browsing_show_skipped(result);
}
