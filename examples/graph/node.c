/* SPDX-License-Identifier: BSD-3-Clause */

#include "node.h"

#include <rte_graph_worker.h>
#include <rte_mbuf.h>

static struct wpl_engine *engine;

void warpline_node_use(struct wpl_engine *given)
{
	engine = given;
}

/* A graph cannot push back, so what a full lane does not take is dropped. */
static uint16_t enter(struct rte_graph *graph, struct rte_node *node, void **objects,
                      uint16_t count)
{
	struct rte_mbuf **mbufs = (struct rte_mbuf **)objects;

	for (uint16_t first = 0, end = 0; first < count; first = end) {
		uint16_t port = mbufs[first]->port;
		int taken;

		while (end < count && mbufs[end]->port == port)
			end++;
		taken = wpl_engine_enqueue(engine, graph->id, port, mbufs + first, end - first);
		first += RTE_MAX(taken, 0);
		if (first < end)
			rte_node_enqueue(graph, node, WARPLINE_EDGE_DROP, objects + first,
			                 end - first);
	}
	return count;
}

/* A packet for several ports is copied for all but the last. */
static void route(struct rte_graph *graph, struct rte_node *node, struct rte_mbuf *mbuf,
                  uint64_t exits)
{
	exits &= RTE_BIT64(node->nb_edges - WARPLINE_EDGE_PORT_0) - 1;
	if (!exits)
		rte_node_enqueue_x1(graph, node, WARPLINE_EDGE_DROP, mbuf);
	for (; exits; exits &= exits - 1) {
		struct rte_mbuf *own = exits & (exits - 1)
		                               ? rte_pktmbuf_copy(mbuf, mbuf->pool, 0, UINT32_MAX)
		                               : mbuf;

		if (own)
			rte_node_enqueue_x1(graph, node, WARPLINE_EDGE_PORT_0 + rte_bsf64(exits),
			                    own);
	}
}

static uint16_t leave(struct rte_graph *graph, struct rte_node *node, void **objects __rte_unused,
                      uint16_t unused __rte_unused)
{
	struct rte_mbuf *mbufs[RTE_GRAPH_BURST_SIZE];
	uint64_t exits[RTE_GRAPH_BURST_SIZE];
	int count;

	/* The other node is not run in a walk without packets, so the empty call is made here. */
	wpl_engine_enqueue(engine, graph->id, 0, NULL, 0);
	count = wpl_engine_dequeue(engine, graph->id, mbufs, exits, RTE_GRAPH_BURST_SIZE);
	for (int i = 0; i < count; i++)
		route(graph, node, mbufs[i], exits[i]);
	return RTE_MAX(count, 0);
}

static struct rte_node_register enter_node = {
	.name = "warpline",
	.process = enter,
	.nb_edges = 1,
	.next_nodes = {"pkt_drop"},
};
RTE_NODE_REGISTER(enter_node)

static struct rte_node_register leave_node = {
	.name = "warpline_out",
	.flags = RTE_NODE_SOURCE_F,
	.process = leave,
	.nb_edges = 1,
	.next_nodes = {"pkt_drop"},
};
RTE_NODE_REGISTER(leave_node)
