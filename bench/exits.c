/* SPDX-License-Identifier: BSD-3-Clause */

#include "exits.h"

#include <stdlib.h>

#include "port.h"
#include "util.h"

struct queue {
	uint64_t strays;
	uint16_t port;
	uint16_t replay_port;
	uint16_t number;
} __rte_cache_aligned;

struct exits {
	struct queue queues[EXITS][WPL_MAX_LANES];
};

uint32_t exit_of(uint32_t frame)
{
	return 1 + mix(frame + 1) % EXITS;
}

static uint16_t receive(void *queue __rte_unused, struct rte_mbuf **mbufs __rte_unused,
                        uint16_t max __rte_unused)
{
	return 0;
}

/* The right port stands beside the replay's tag, in the line of the mbuf that is read anyway. */
static uint16_t transmit(void *opaque, struct rte_mbuf **mbufs, uint16_t count)
{
	struct queue *queue = opaque;
	uint32_t strays = 0;

	for (uint16_t i = 0; i < count; i++)
		strays += mbufs[i]->hash.fdir.hi != queue->port;
	queue->strays += strays;
	return rte_eth_tx_burst(queue->replay_port, queue->number, mbufs, count);
}

struct exits *exits_attach(struct wpl_engine *engine, const struct workload *workload,
                           uint16_t replay_port, struct result *result)
{
	struct exits *exits = allocate(1, sizeof(*exits));
	uint16_t lanes = (uint16_t)result->variant->lanes;

	for (uint32_t i = 0; i < workload->count; i++)
		workload->mbufs[i]->hash.fdir.hi =
			exit_of(i % (workload->count / workload->copies));
	for (uint16_t i = 0; i < EXITS; i++) {
		uint16_t port = port_create(receive, transmit, exits->queues[i],
		                            sizeof(struct queue), lanes, workload->pool);

		RTE_VERIFY(port == 1 + i);
		for (uint16_t lane = 0; lane < lanes; lane++)
			exits->queues[i][lane] = (struct queue){0, port, replay_port, lane};
		trial_attach(engine, port, port, result);
	}
	return exits;
}

void exits_close(struct exits *exits, struct result *result)
{
	uint64_t strays = 0;

	for (uint32_t i = 0; i < EXITS; i++) {
		for (uint32_t lane = 0; lane < WPL_MAX_LANES; lane++)
			strays += exits->queues[i][lane].strays;
		port_destroy(exits->queues[i][0].port);
	}
	if (strays)
		result_fail(result, "%" PRIu64 " packets left by a wrong port", strays);
	free(exits);
}
