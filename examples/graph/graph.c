/* SPDX-License-Identifier: BSD-3-Clause */

/* An IPS as a graph: rx -> warpline, and warpline_out -> DPDK's ethdev_tx and pkt_drop nodes. */
#include <rte_graph_worker.h>
#include <rte_node_eth_api.h>

#include "../common/ports.h"
#include "node.h"

#define WALKS_BETWEEN_CHECKS 4096

/* DPDK's ethdev_rx node leads only to its own IP lookup. */
static uint16_t receive(struct rte_graph *graph, struct rte_node *node, void **objects __rte_unused,
                        uint16_t unused __rte_unused)
{
	struct rte_mbuf *mbufs[64];
	uint16_t count = 0;

	for (uint16_t port = 0; port < 2 && !quit; port++)
		count += rte_eth_rx_burst(port, graph->id, mbufs + count, RTE_DIM(mbufs) / 2);
	if (count)
		rte_node_enqueue(graph, node, 0, (void **)mbufs, count);
	return count;
}

static struct rte_node_register receive_node = {
	.name = "rx",
	.flags = RTE_NODE_SOURCE_F,
	.process = receive,
	.nb_edges = 1,
	.next_nodes = {"warpline"},
};
RTE_NODE_REGISTER(receive_node)

static struct rte_graph *create_graph(void)
{
	struct rte_node_ethdev_config ports[] = {{.port_id = 0, .num_tx_queues = 1},
	                                         {.port_id = 1, .num_tx_queues = 1}};
	const char *exits[] = {"ethdev_tx-0", "ethdev_tx-1"};
	const char *sources[] = {"rx", "warpline_out"};
	struct rte_graph_param graph = {
		.socket_id = (int)rte_socket_id(),
		.nb_node_patterns = RTE_DIM(sources),
		.node_patterns = sources,
	};

	if (rte_node_eth_config(ports, RTE_DIM(ports), 1) ||
	    rte_node_edge_update(rte_node_from_name("warpline_out"), WARPLINE_EDGE_PORT_0, exits,
	                         RTE_DIM(exits)) != RTE_DIM(exits) ||
	    rte_graph_create("ips", &graph) == RTE_GRAPH_ID_INVALID)
		rte_exit(EXIT_FAILURE, "cannot create the graph\n");
	return rte_graph_lookup("ips");
}

int main(int argc, char **argv)
{
	char **args = start_eal(argc, argv, 1, 2, "IDS-RULES [ENGINE]");
	struct wpl_engine_opts opts = {.size = sizeof(opts), .engine = args[1], .burst_ports = 3};
	struct wpl_engine *engine;
	struct rte_graph *graph;

	must(NULL, wpl_engine_create(&opts, &engine));
	must(engine, wpl_engine_set(engine, "ids.prevent", "true"));
	must(engine, wpl_engine_load(engine, "ids", (const char *[]){args[0]}, 1));
	must(engine, wpl_engine_add_pool(engine, start_ports(engine)));
	must(engine, wpl_engine_start(engine, NULL, 0));
	warpline_node_use(engine);
	graph = create_graph();
	printf("forwarding on the %s engine\n", wpl_engine_name(engine));

	while (!quit || wpl_engine_pending(engine, 0)) {
		for (int i = 0; i < WALKS_BETWEEN_CHECKS; i++)
			rte_graph_walk(graph);
		must(engine, wpl_engine_check(engine));
		must(engine, wpl_engine_poll_events(engine, print_event, NULL));
	}
	rte_graph_destroy(graph->id);
	return finish(engine);
}
