/* SPDX-License-Identifier: BSD-3-Clause */

#include "port_stats.h"

#include <inttypes.h>
#include <stdlib.h>

#include "clock.h"

#define WIDE "%-14" PRIu64
#define NARROW "%-10" PRIu64
#define RATE "%12" PRIu64

#define AT(field) offsetof(struct rte_eth_stats, field)

const struct port_counter port_counters[] = {
	{"rx_packets", "packets that the port has received", AT(ipackets)},
	{"rx_bytes", "bytes that the port has received", AT(ibytes)},
	{"rx_missed", "packets that the port has dropped at a full rx queue", AT(imissed)},
	{"rx_errors", "bad packets that the port has received", AT(ierrors)},
	{"rx_no_mbuf", "times that the port has found no mbuf", AT(rx_nombuf)},
	{"tx_packets", "packets that the port has sent", AT(opackets)},
	{"tx_bytes", "bytes that the port has sent", AT(obytes)},
	{"tx_errors", "packets that the port has failed to send", AT(oerrors)},
	{NULL, NULL, 0},
};

static uint64_t *field_of(struct rte_eth_stats *counts, const struct port_counter *counter)
{
	return RTE_PTR_ADD(counts, counter->offset);
}

/* Zeroes for a port that keeps no statistics. */
static struct rte_eth_stats read_port(const struct port *port)
{
	struct rte_eth_stats counts;

	return rte_eth_stats_get(port->id, &counts) == 0 ? counts : (struct rte_eth_stats){0};
}

void port_stats_describe(const struct ports *ports, uint64_t which, FILE *file)
{
	PORTS_FOREACH(port, ports) {
		char device[RTE_ETH_NAME_MAX_LEN] = "";
		struct rte_ether_addr mac = {0};
		struct rte_eth_link link = {0};

		if (!(which >> port->id & 1))
			continue;
		rte_eth_dev_get_name_by_port(port->id, device);
		rte_eth_macaddr_get(port->id, &mac);
		if (rte_eth_link_get_nowait(port->id, &link) != 0)
			link.link_status = RTE_ETH_LINK_DOWN;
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

void port_stats_clear(const struct ports *ports, uint64_t which, struct port_rates *rates)
{
	PORTS_FOREACH(port, ports) {
		if (!(which >> port->id & 1))
			continue;
		rates->cleared[port->id] = read_port(port);
		rates->before[port->id] = (struct rte_eth_stats){0};
		rates->at_ms[port->id] = clock_ms();
	}
}

void port_stats_show(const struct ports *ports, uint64_t which, struct port_rates *rates,
                     FILE *file)
{
	uint64_t now_ms = clock_ms();

	PORTS_FOREACH(port, ports) {
		struct rte_eth_stats now = read_port(port);
		struct rte_eth_stats *before = &rates->before[port->id];
		uint64_t *at_ms = &rates->at_ms[port->id];
		uint64_t elapsed_ms = *at_ms != 0 ? now_ms - *at_ms : 0;

		if (!(which >> port->id & 1))
			continue;
		for (const struct port_counter *each = port_counters; each->name != NULL; each++)
			*field_of(&now, each) -= *field_of(&rates->cleared[port->id], each);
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
		*at_ms = now_ms;
	}
}

void port_stats_show_extended(const struct ports *ports, uint64_t which, FILE *file)
{
	PORTS_FOREACH(port, ports) {
		int count = which >> port->id & 1 ? rte_eth_xstats_get(port->id, NULL, 0) : 0;

		if (count <= 0)
			continue;

		struct rte_eth_xstat_name *names = must(calloc(count, sizeof(*names)));
		struct rte_eth_xstat *values = must(calloc(count, sizeof(*values)));

		fprintf(file, "###### NIC extended statistics for port %u\n", port->id);
		if (rte_eth_xstats_get_names(port->id, names, count) == count &&
		    rte_eth_xstats_get(port->id, values, count) == count)
			for (int i = 0; i < count; i++)
				fprintf(file, "%s: %" PRIu64 "\n", names[values[i].id].name,
				        values[i].value);
		free(names);
		free(values);
	}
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

void port_stats_add(const struct ports *ports, struct stats *stats)
{
	PORTS_FOREACH(port, ports) {
		struct rte_eth_stats counts = read_port(port);

		for (const struct port_counter *each = port_counters; each->name != NULL; each++) {
			char *name = text_of("port.%u.%s", port->id, each->name);

			stats_add(stats, name, WPL_COUNTER_OTHER, *field_of(&counts, each));
			free(name);
		}
	}
}
