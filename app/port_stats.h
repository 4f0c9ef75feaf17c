/* SPDX-License-Identifier: BSD-3-Clause */

/* What the ports have counted, in the layout of dpdk-testpmd, which scripts know. */
#ifndef APP_PORT_STATS_H
#define APP_PORT_STATS_H

#include "ports.h"
#include "stats.h"

/* As `which`, where bit N stands for port N. */
#define ALL_PORTS UINT64_MAX

/* The last look at each port, for rates, and its counts when they were cleared. Starts zeroed. */
struct port_rates {
	uint64_t at_ms[WPL_MAX_PORTS];
	struct rte_eth_stats before[WPL_MAX_PORTS];
	struct rte_eth_stats cleared[WPL_MAX_PORTS];
};

struct port_counter {
	const char *name;
	const char *help;
	size_t offset; /* in struct rte_eth_stats */
};

/* What each port counts. Ends with a row without a name. */
extern const struct port_counter port_counters[];

/* A line for each port: its device, address, link and peer. */
void port_stats_describe(const struct ports *ports, uint64_t which, FILE *file);

/* The "NIC statistics" of each port, with the rates since the last call. */
void port_stats_show(const struct ports *ports, uint64_t which, struct port_rates *rates,
                     FILE *file);

/* Let those count from now. The ports' own counters go on, for all other outputs. */
void port_stats_clear(const struct ports *ports, uint64_t which, struct port_rates *rates);

/* The drivers' "extended statistics". */
void port_stats_show_extended(const struct ports *ports, uint64_t which, FILE *file);

/* The "Forward statistics" of each port and of all. `unsent` met a full tx queue. */
void port_stats_show_totals(const struct ports *ports, uint64_t unsent, FILE *file);

/* Add the counters "port.N.*". */
void port_stats_add(const struct ports *ports, struct stats *stats);

#endif
