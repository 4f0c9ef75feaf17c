/* SPDX-License-Identifier: BSD-3-Clause */

#include "core/placement.h"

#include <string.h>

#define UNPLACED UINT8_MAX

/* A set of ports has a bit for each. */
static bool has(uint64_t set, uint32_t port)
{
	return set >> port & 1;
}

/* The port, its peer, the ports that send to either, and so on. */
static uint64_t group_of(const struct wpl_topology *topology, uint32_t port)
{
	uint64_t group = (uint64_t)1 << port, before;

	do {
		before = group;
		for (uint32_t i = 0; i < topology->n_ports; i++)
			if (has(group, i) || has(group, topology->peers[i]))
				group |= (uint64_t)1 << i | (uint64_t)1 << topology->peers[i];
	} while (group != before);
	return group;
}

/* How many of the ports are known to be on the GPU's node. */
static uint32_t count_near(const struct wpl_topology *topology, uint64_t ports, uint32_t gpu)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < topology->n_ports; i++)
		count += has(ports, i) && topology->port_nodes[i] >= 0 &&
		         topology->port_nodes[i] == topology->gpu_nodes[gpu];
	return count;
}

/* `loads`: each GPU's ports so far. `allowed`: a bit for each GPU that may be chosen. */
static uint32_t choose_gpu(const struct wpl_topology *topology, uint64_t ports,
                           const uint32_t *loads, uint32_t allowed)
{
	uint32_t best = 0;
	int64_t best_score = INT64_MIN;

	for (uint32_t gpu = 0; gpu < topology->n_gpus; gpu++) {
		int64_t score = (int64_t)count_near(topology, ports, gpu) << 16;

		score -= loads[gpu];
		score += !topology->spread && loads[gpu] ? 1 << 8 : 0;
		if ((allowed >> gpu & 1) && score > best_score) {
			best = gpu;
			best_score = score;
		}
	}
	return best;
}

static bool is_near_any(const struct wpl_topology *topology, uint64_t ports)
{
	for (uint32_t gpu = 0; gpu < topology->n_gpus; gpu++)
		if (count_near(topology, ports, gpu))
			return true;
	return false;
}

/* Groups that have a near GPU choose first, so that the others find it in use. */
static void place_ports(const struct wpl_topology *topology, uint32_t allowed, uint8_t *gpu_of_port,
                        uint32_t *loads)
{
	memset(gpu_of_port, UNPLACED, WPL_MAX_PORTS);
	memset(loads, 0, WPL_MAX_SITES * sizeof(*loads));
	for (uint32_t round = 0; round < 2; round++) {
		for (uint32_t port = 0; port < topology->n_ports; port++) {
			uint64_t group = group_of(topology, port);
			uint32_t gpu;

			if (gpu_of_port[port] != UNPLACED ||
			    (!round && !is_near_any(topology, group)))
				continue;
			gpu = choose_gpu(topology, group, loads, allowed);
			for (uint32_t i = 0; i < topology->n_ports; i++) {
				gpu_of_port[i] = has(group, i) ? (uint8_t)gpu : gpu_of_port[i];
				loads[gpu] += has(group, i);
			}
		}
	}
}

/* While too many GPUs have ports, the one with the fewest gives them up. */
static void choose_sites(const struct wpl_topology *topology, struct wpl_placement *placement)
{
	uint32_t most = topology->most_sites < topology->n_lcores ? topology->most_sites
	                                                          : topology->n_lcores;
	uint32_t allowed = UINT32_MAX, loads[WPL_MAX_SITES];
	uint8_t gpu_of_port[WPL_MAX_PORTS];

	do {
		uint32_t lightest = 0, least = UINT32_MAX;

		place_ports(topology, allowed, gpu_of_port, loads);
		placement->n_sites = 0;
		allowed = 0;
		for (uint32_t gpu = 0; gpu < topology->n_gpus; gpu++) {
			if (!loads[gpu])
				continue;
			placement->gpu_of_site[placement->n_sites++] = (uint8_t)gpu;
			allowed |= 1u << gpu;
			if (loads[gpu] <= least) {
				lightest = gpu;
				least = loads[gpu];
			}
		}
		allowed &= ~(1u << lightest);
	} while (placement->n_sites > 1 && placement->n_sites > most);

	for (uint32_t site = 0; site < placement->n_sites; site++)
		for (uint32_t port = 0; port < topology->n_ports; port++)
			if (gpu_of_port[port] == placement->gpu_of_site[site])
				placement->site_of_port[port] = (uint8_t)site;
	if (!placement->n_sites)
		placement->n_sites = 1;
}

/* Of the sites that are not far from `node`, the one with the fewest lcores; or UNPLACED. */
static uint8_t poorest_site(const struct wpl_topology *topology,
                            const struct wpl_placement *placement, const uint32_t *counts, int node)
{
	uint8_t poorest = UNPLACED;

	for (uint32_t site = 0; site < placement->n_sites; site++)
		if (!wpl_nodes_differ(node, topology->gpu_nodes[placement->gpu_of_site[site]]) &&
		    (poorest == UNPLACED || counts[site] < counts[poorest]))
			poorest = (uint8_t)site;
	return poorest;
}

static void place_lcores(const struct wpl_topology *topology, struct wpl_placement *placement)
{
	uint8_t *sites = placement->site_of_lcore;
	uint32_t counts[WPL_MAX_SITES] = {0};

	memset(sites, UNPLACED, topology->n_lcores);
	/* First those with a site on their node, then the others. */
	for (uint32_t round = 0; round < 2; round++) {
		for (uint32_t i = 0; i < topology->n_lcores; i++) {
			if (sites[i] != UNPLACED)
				continue;
			sites[i] = poorest_site(topology, placement, counts,
			                        round ? -1 : topology->lcore_nodes[i]);
			if (sites[i] != UNPLACED)
				counts[sites[i]]++;
		}
	}
	/* A site without any takes its share from the richest. */
	for (uint32_t site = 0; site < placement->n_sites; site++) {
		uint32_t share = counts[site] ? 0 : topology->n_lcores / placement->n_sites;

		while (counts[site] < share) {
			uint32_t taken = 0;

			for (uint32_t i = 1; i < topology->n_lcores; i++)
				taken = counts[sites[i]] >= counts[sites[taken]] ? i : taken;
			counts[sites[taken]]--;
			counts[site]++;
			sites[taken] = (uint8_t)site;
		}
	}
}

void wpl_placement_plan(const struct wpl_topology *topology, struct wpl_placement *placement)
{
	memset(placement, 0, sizeof(*placement));
	choose_sites(topology, placement);
	place_lcores(topology, placement);
}
