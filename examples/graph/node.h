/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The engine in an rte_graph. A node cannot wait for a verdict, so there are two: packets enter
 * "warpline", and in a later walk they come out of the source node "warpline_out".
 */
#ifndef EXAMPLES_NODE_H
#define EXAMPLES_NODE_H

#include <warpline/warpline.h>

/* The edges of warpline_out: "pkt_drop", then one for each port, which the application adds. */
enum {
	WARPLINE_EDGE_DROP,
	WARPLINE_EDGE_PORT_0
};

/* Before the graphs are made. The engine has burst_ports, and graph N uses its lane N. */
void warpline_node_use(struct wpl_engine *engine);

#endif
