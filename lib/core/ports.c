/* SPDX-License-Identifier: BSD-3-Clause */

/* Attaching ports, and sharing their queues among the lanes. */
#include "core/ports.h"

#include <stdlib.h>

#include <rte_cycles.h>
#include <rte_ethdev.h>
#include <rte_malloc.h>

void wpl_rss_key(uint8_t *key, size_t key_bytes)
{
	/* A Toeplitz key with a period of 16 bits is symmetric (Woo and Park, 2012). */
	for (size_t i = 0; key && i < key_bytes; i++)
		key[i] = i % 2 ? 0x5a : 0x6d;
}

static int check_port(const struct wpl_engine *engine, const struct wpl_port_opts *opts)
{
	struct rte_eth_dev_info info;

	if (engine->phase != WPL_CREATED)
		return wpl_fail(-EBUSY, "ports must be attached before the start");
	if (engine->opts.ordered)
		return wpl_fail(-EINVAL, "an ordered engine takes submitted packets, not ports");
	if (engine->opts.burst_ports)
		return wpl_fail(-EINVAL, "an engine with burst_ports takes bursts, not ports");
	if (opts->port >= WPL_MAX_PORTS || opts->peer >= WPL_MAX_PORTS)
		return wpl_fail(-EINVAL, "port numbers must be below %u", WPL_MAX_PORTS);
	if (engine->ports[opts->port])
		return wpl_fail(-EINVAL, "port %u is attached already", opts->port);
	if (!rte_eth_dev_is_valid_port(opts->port) || rte_eth_dev_info_get(opts->port, &info))
		return wpl_fail(-ENODEV, "there is no port %u", opts->port);
	if (opts->rx_queues > info.nb_rx_queues || opts->tx_queues > info.nb_tx_queues)
		return wpl_fail(-EINVAL, "port %u is configured with only %u rx and %u tx queues",
		                opts->port, info.nb_rx_queues, info.nb_tx_queues);
	return 0;
}

int wpl_engine_attach_port(struct wpl_engine *engine, const struct wpl_port_opts *given)
{
	WPL_CONTROL_CALL(engine);
	struct wpl_port_opts opts;
	struct wpl_port *port;
	int error = given ? wpl_copy_opts(&opts, sizeof(opts), given)
	                  : wpl_fail(-EINVAL, "the port's options are NULL");

	if (error || !given)
		return error;
	opts.rx_queues = opts.rx_queues ? opts.rx_queues : 1;
	opts.tx_queues = engine->opts.rx_only ? 0 : opts.tx_queues ? opts.tx_queues : 1;
	error = check_port(engine, &opts);
	if (error)
		return error;
	port = calloc(1, sizeof(*port));
	if (!port)
		return wpl_fail(-ENOMEM, "out of memory");
	port->opts = opts;
	engine->ports[opts.port] = port;
	engine->attached[engine->n_attached++] = opts.port;
	return 0;
}

int wpl_ports_prepare(struct wpl_engine *engine)
{
	engine->steer = false;
	for (uint32_t i = 0; i < engine->n_attached; i++) {
		const struct wpl_port_opts *port = &engine->ports[engine->attached[i]]->opts;

		if (!engine->opts.rx_only && !engine->ports[port->peer])
			return wpl_fail(-EINVAL, "port %u sends to port %u, which is not attached",
			                port->port, port->peer);
		if (engine->opts.lanes > 1 &&
		    (!port->symmetric_rss || port->rx_queues != engine->opts.lanes))
			engine->steer = true;
	}
	return 0;
}

static bool find_sources(struct wpl_lane *lane)
{
	const struct wpl_engine *engine = lane->engine;
	struct wpl_lane_io *io = lane->io;
	size_t n_queues = 1;

	for (uint32_t i = 0; i < engine->n_attached; i++)
		n_queues += engine->ports[engine->attached[i]]->opts.rx_queues;
	io->sources = calloc(n_queues, sizeof(*io->sources));
	for (uint32_t i = 0; io->sources && i < engine->n_attached; i++) {
		const struct wpl_port_opts *port = &engine->ports[engine->attached[i]]->opts;

		for (uint32_t queue = lane->view.index; queue < port->rx_queues;
		     queue += engine->opts.lanes)
			io->sources[io->n_sources++] =
				(struct wpl_source){port->port, (uint16_t)queue};
	}
	return io->sources;
}

static bool create_outlets(struct wpl_lane *lane)
{
	const struct wpl_engine *engine = lane->engine;
	struct wpl_lane_io *io = lane->io;

	memset(io->outlet_of, WPL_OUTLET_NOWHERE, sizeof(io->outlet_of));
	io->n_outlets = WPL_OUTLET_PORTS;
	for (uint32_t i = 0; !engine->opts.rx_only && i < engine->n_attached; i++) {
		struct wpl_port *port = engine->ports[engine->attached[i]];
		struct wpl_outlet *outlet = &io->outlets[io->n_outlets];

		io->outlet_of[port->opts.port] = (uint8_t)io->n_outlets++;
		outlet->port = &port->opts;
		outlet->queue = (uint16_t)(lane->view.index % port->opts.tx_queues);
		if (port->opts.tx_queues < engine->opts.lanes)
			outlet->lock = &port->tx_locks[outlet->queue];
	}
	for (struct wpl_outlet *outlet = io->outlets; outlet < io->outlets + io->n_outlets;
	     outlet++) {
		outlet->mbufs = calloc(lane->burst_packets, sizeof(struct rte_mbuf *));
		outlet->extras = calloc(lane->burst_packets, sizeof(*outlet->extras));
		if (!outlet->mbufs || !outlet->extras)
			return false;
	}
	return true;
}

int wpl_lane_io_create(struct wpl_lane *lane)
{
	const struct wpl_engine *engine = lane->engine;
	struct wpl_lane_io *io = rte_zmalloc("warpline", sizeof(*io), _Alignof(struct wpl_lane_io));

	lane->io = io;
	if (!io)
		return wpl_fail(-ENOMEM, "%s", WPL_NO_EAL_MEMORY);
	io->port_burst = (uint32_t)engine->values[WPL_SET_PORT_BURST];
	io->retry_tsc = engine->values[WPL_SET_TX_RETRY_US] * rte_get_tsc_hz() / US_PER_S;
	if (engine->steer) {
		io->inbox =
			rte_zmalloc("warpline", (size_t)rte_ring_get_memsize(WPL_INBOX_PACKETS), 0);
		if (!io->inbox ||
		    rte_ring_init(io->inbox, "warpline", WPL_INBOX_PACKETS, RING_F_SC_DEQ))
			return wpl_fail(-ENOMEM, "%s", WPL_NO_EAL_MEMORY);
	}
	return find_sources(lane) && create_outlets(lane) ? 0 : wpl_fail(-ENOMEM, "out of memory");
}

void wpl_lane_io_destroy(struct wpl_lane *lane)
{
	struct wpl_lane_io *io = lane->io;

	if (!io)
		return;
	for (uint32_t i = 0; i < io->n_outlets; i++) {
		free(io->outlets[i].mbufs);
		free(io->outlets[i].extras);
	}
	free(io->sources);
	rte_free(io->inbox);
	rte_free(io);
}
