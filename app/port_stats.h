/* SPDX-License-Identifier: BSD-3-Clause */

/* What the ports have counted, in the layout of dpdk-testpmd, which scripts know. */
#ifndef APP_PORT_STATS_H
#define APP_PORT_STATS_H

#include "ports.h"
#include "stats.h"

/* The last look at the ports, for rates. Starts zeroed. */
struct port_rates {
	uint64_t at_ms;
	struct rte_eth_stats before[WPL_MAX_PORTS];
};

/* A line for each port: its device, address, link and peer. */
void port_stats_describe(const struct ports *ports, FILE *file);

/* The "NIC statistics" of each port, with the rates since the last call. */
void port_stats_show(const struct ports *ports, struct port_rates *rates, FILE *file);

/* The "Forward statistics" of each port and of all. `unsent` met a full tx queue. */
void port_stats_show_totals(const struct ports *ports, uint64_t unsent, FILE *file);

/* Add the counters "port.N.*". */
void port_stats_add(const struct ports *ports, struct stats *stats);

#endif
