/* SPDX-License-Identifier: BSD-3-Clause */

#include "port_stats.h"

#include <inttypes.h>
#include <stdlib.h>

#include "clock.h"

#define WIDE "%-14" PRIu64
#define NARROW "%-10" PRIu64
#define RATE "%12" PRIu64

/* Zeroes for a port that keeps no statistics. */
static struct rte_eth_stats read_port(const struct port *port)
{
	struct rte_eth_stats counts;

	return rte_eth_stats_get(port->id, &counts) == 0 ? counts : (struct rte_eth_stats){0};
}

void port_stats_describe(const struct ports *ports, FILE *file)
{
	PORTS_FOREACH(port, ports) {
		char device[RTE_ETH_NAME_MAX_LEN] = "";
		struct rte_ether_addr mac = {0};
		struct rte_eth_link link = {0};

		rte_eth_dev_get_name_by_port(port->id, device);
		rte_eth_macaddr_get(port->id, &mac);
		rte_eth_link_get_nowait(port->id, &link);
		fprintf(file,
		        "Port %u: " RTE_ETHER_ADDR_PRT_FMT
		        " %s, link %s, %u rx and %u tx queues, peer %u\n",
		        port->id, RTE_ETHER_ADDR_BYTES(&mac), device,
		        link.link_status ? "up" : "down", port->rx_queues, port->tx_queues,
		        port->peer);
	}
}

static uint64_t per_second(uint64_t now, uint64_t before, uint64_t elapsed_ms)
{
	if (elapsed_ms == 0 || now < before)
		return 0;
	return (uint64_t)((double)(now - before) * 1e3 / (double)elapsed_ms);
}

void port_stats_show(const struct ports *ports, struct port_rates *rates, FILE *file)
{
	uint64_t now_ms = clock_ms();
	uint64_t elapsed_ms = rates->at_ms != 0 ? now_ms - rates->at_ms : 0;

	PORTS_FOREACH(port, ports) {
		struct rte_eth_stats now = read_port(port);
		struct rte_eth_stats *before = &rates->before[port->id];

		fprintf(file,
		        "\n  ######################## NIC statistics for port %-2u "
		        "########################\n"
		        "  RX-packets: " NARROW " RX-missed: " NARROW " RX-bytes:  %" PRIu64 "\n"
		        "  RX-errors: %" PRIu64 "\n"
		        "  RX-nombuf:  %" PRIu64 "\n"
		        "  TX-packets: " NARROW " TX-errors: " NARROW " TX-bytes:  %" PRIu64 "\n",
		        port->id, now.ipackets, now.imissed, now.ibytes, now.ierrors, now.rx_nombuf,
		        now.opackets, now.oerrors, now.obytes);
		fprintf(file,
		        "\n  Throughput (since last show)\n"
		        "  Rx-pps: " RATE "          Rx-bps: " RATE "\n"
		        "  Tx-pps: " RATE "          Tx-bps: " RATE "\n"
		        "  "
		        "##########################################################################"
		        "##\n",
		        per_second(now.ipackets, before->ipackets, elapsed_ms),
		        per_second(now.ibytes, before->ibytes, elapsed_ms) * 8,
		        per_second(now.opackets, before->opackets, elapsed_ms),
		        per_second(now.obytes, before->obytes, elapsed_ms) * 8);
		*before = now;
	}
	rates->at_ms = now_ms;
}

static void show_totals(const struct rte_eth_stats *counts, FILE *file)
{
	fprintf(file, "  RX-packets: " WIDE " RX-dropped: " WIDE "RX-total: %" PRIu64 "\n",
	        counts->ipackets, counts->imissed, counts->ipackets + counts->imissed);
	if (counts->ierrors != 0 || counts->rx_nombuf != 0)
		fprintf(file, "  RX-error: %" PRIu64 "\n  RX-nombufs: %" PRIu64 "\n",
		        counts->ierrors, counts->rx_nombuf);
	fprintf(file, "  TX-packets: " WIDE " TX-dropped: " WIDE "TX-total: %" PRIu64 "\n",
	        counts->opackets, counts->oerrors, counts->opackets + counts->oerrors);
}

void port_stats_show_totals(const struct ports *ports, uint64_t unsent, FILE *file)
{
	struct rte_eth_stats all = {.oerrors = unsent};

	PORTS_FOREACH(port, ports) {
		struct rte_eth_stats counts = read_port(port);

		fprintf(file,
		        "\n  ---------------------- Forward statistics for port %-2u "
		        "----------------------\n",
		        port->id);
		show_totals(&counts, file);
		fputs("  "
		      "----------------------------------------------------------------------------"
		      "\n",
		      file);
		all.ipackets += counts.ipackets;
		all.imissed += counts.imissed;
		all.ierrors += counts.ierrors;
		all.rx_nombuf += counts.rx_nombuf;
		all.opackets += counts.opackets;
		all.oerrors += counts.oerrors;
	}
	fputs("\n  +++++++++++++++ Accumulated forward statistics for all ports+++++++++++++++\n",
	      file);
	show_totals(&all, file);
	fputs("  ++++++++++++++++++++++++++++++++++++++++++++++++++++++++++++++++++++++++++++\n",
	      file);
}

static void add(struct stats *stats, const struct port *port, const char *what, uint64_t value)
{
	char *name = text_of("port.%u.%s", port->id, what);

	stats_add(stats, name, WPL_COUNTER_OTHER, value);
	free(name);
}

void port_stats_add(const struct ports *ports, struct stats *stats)
{
	PORTS_FOREACH(port, ports) {
		struct rte_eth_stats counts = read_port(port);

		add(stats, port, "rx_packets", counts.ipackets);
		add(stats, port, "rx_bytes", counts.ibytes);
		add(stats, port, "rx_missed", counts.imissed);
		add(stats, port, "rx_errors", counts.ierrors);
		add(stats, port, "rx_no_mbuf", counts.rx_nombuf);
		add(stats, port, "tx_packets", counts.opackets);
		add(stats, port, "tx_bytes", counts.obytes);
		add(stats, port, "tx_errors", counts.oerrors);
	}
}
