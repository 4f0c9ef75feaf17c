/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Which GPU serves which ports, with which lcores. A site is one GPU with its ports and lcores.
 *
 * A flow's state lives on one GPU, and its two directions arrive on ports that are peers. So peers
 * stay together, on the GPU that the fewest of them are far from. This knows only the description
 * that it is given, not the machine.
 */
#ifndef WPL_CORE_PLACEMENT_H
#define WPL_CORE_PLACEMENT_H

#include <rte_config.h>

#include <warpline/warpline.h>

#define WPL_MAX_SITES 16u

/* A node of -1 is unknown, and near to everything. */
struct wpl_topology {
	uint32_t n_gpus; /* at least one */
	int gpu_nodes[WPL_MAX_SITES];
	/* Use equally near GPUs in turn. Otherwise another is taken only for being nearer. */
	bool spread;
	uint32_t most_sites;

	uint32_t n_ports;
	int port_nodes[WPL_MAX_PORTS];
	uint8_t peers[WPL_MAX_PORTS]; /* as positions here */

	uint32_t n_lcores;
	int lcore_nodes[RTE_MAX_LCORE];
};

/* Every site has a port and an lcore, unless it is the only one. */
struct wpl_placement {
	uint32_t n_sites;
	uint8_t gpu_of_site[WPL_MAX_SITES];
	uint8_t site_of_port[WPL_MAX_PORTS];
	uint8_t site_of_lcore[RTE_MAX_LCORE];
};

static inline bool wpl_nodes_differ(int a, int b)
{
	return a >= 0 && b >= 0 && a != b;
}

void wpl_placement_plan(const struct wpl_topology *topology, struct wpl_placement *placement);

#endif
