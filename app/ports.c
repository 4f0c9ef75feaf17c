/* SPDX-License-Identifier: BSD-3-Clause */

#include "ports.h"

#include <string.h>

#include "pools.h"
#include "port_start.h"
#include "setup.h"

#define DEFAULT_DESCRIPTORS 1024

static enum status add_port(struct ports *ports, uint16_t id)
{
	if (!rte_eth_dev_is_valid_port(id))
		return fail(STATUS_BAD_INPUT,
		            "there is no port %u, since the EAL found %u: correct --portmask or "
		            "--portlist",
		            id, rte_eth_dev_count_avail());
	if (id >= WPL_MAX_PORTS)
		return fail(STATUS_BAD_INPUT,
		            "port numbers must be below %u: choose with --portlist", WPL_MAX_PORTS);

	struct port *port = &ports->list[ports->count++];
	int error = rte_eth_dev_info_get(id, &port->info);

	port->id = id;
	if (error != 0)
		return fail(STATUS_FAILED, "port %u does not answer: %s", id, rte_strerror(-error));
	return STATUS_OK;
}

static enum status choose(struct ports *ports, const struct port_list *wanted)
{
	enum status status = STATUS_OK;
	uint16_t id;

	if (rte_eth_dev_count_avail() == 0)
		return fail(
			STATUS_FAILED,
			"no port: bind a NIC with dpdk-devbind.py, or give the EAL a virtual one, "
			"such as '--vdev net_af_packet0,iface=eth0'. For a capture, use --read "
			"FILE");
	for (uint32_t i = 0; i < wanted->count && status == STATUS_OK; i++)
		status = add_port(ports, wanted->ports[i]);
	if (wanted->count == 0)
		RTE_ETH_FOREACH_DEV(id)
			if (status == STATUS_OK)
				status = add_port(ports, id);
	return status;
}

static uint32_t peer_index(enum topology topology, uint32_t index, uint32_t count)
{
	if (topology == TOPOLOGY_CHAINED)
		return (index + 1) % count;
	return topology == TOPOLOGY_PAIRED && (index ^ 1) < count ? index ^ 1 : index;
}

static uint16_t fit_descriptors(uint32_t wanted, const struct rte_eth_desc_lim *limits)
{
	uint32_t step = RTE_MAX(limits->nb_align, 1);
	uint32_t count = RTE_ALIGN_MUL_CEIL(wanted != 0 ? wanted : DEFAULT_DESCRIPTORS, step);

	count = RTE_MIN(count, (uint32_t)limits->nb_max);
	return (uint16_t)RTE_MAX(count, (uint32_t)limits->nb_min);
}

static void plan_queues(struct port *port, const struct options *options, uint32_t lanes)
{
	const struct rte_eth_dev_info *info = &port->info;
	/* The kernel spreads packets over all of an af_packet port's queues, read or not. */
	bool all_queues = strcmp(info->driver_name, "net_af_packet") == 0;
	uint32_t tx_wanted = options->txq != 0 ? options->txq : lanes;

	port->rx_queues = all_queues ? info->max_rx_queues : RTE_MIN(lanes, info->max_rx_queues);
	port->tx_queues = RTE_MIN(tx_wanted, info->max_tx_queues);
	port->rx_descriptors = fit_descriptors(options->rxd, &info->rx_desc_lim);
	port->tx_descriptors = fit_descriptors(options->txd, &info->tx_desc_lim);
	if (port->tx_queues < options->txq)
		note("warning: port %u has only %u of the %u tx queues", port->id, port->tx_queues,
		     options->txq);
}

static void plan_split(struct port *port, const struct options *options)
{
	const uint64_t needed = RTE_ETH_RX_OFFLOAD_BUFFER_SPLIT | RTE_ETH_RX_OFFLOAD_SCATTER;

	if (options->header_bytes == 0)
		return;
	port->splits = (port->info.rx_offload_capa & needed) == needed &&
	               port->info.rx_seg_capa.multi_pools;
	if (!port->splits)
		note("warning: port %u cannot split packets, so all of each goes to GPU memory",
		     port->id);
}

static int socket_of(const struct port *port, const struct options *options)
{
	if (options->socket != OPTION_UNSET)
		return (int)options->socket;

	int socket = rte_eth_dev_socket_id(port->id);

	return socket >= 0 ? socket : (int)rte_socket_id();
}

/* Unless the user says otherwise, long frames are chained where every port can, else they fit. */
static void plan_mbufs(struct ports *ports, const struct options *options)
{
	uint32_t bytes = RTE_MBUF_DEFAULT_BUF_SIZE;

	ports->frame_bytes = options->max_pkt_len != 0 ? options->max_pkt_len : RTE_ETHER_MAX_LEN;
	PORTS_FOREACH(port, ports)
		if (!(port->info.rx_offload_capa & RTE_ETH_RX_OFFLOAD_SCATTER))
			bytes = RTE_MAX(bytes, RTE_ALIGN_CEIL(ports->frame_bytes + 1, 2048) +
			                               RTE_PKTMBUF_HEADROOM);
	ports->mbuf_bytes =
		options->mbuf_size != 0 ? options->mbuf_size : RTE_MIN(bytes, UINT16_MAX + 0u);
}

enum status ports_open(struct ports *ports, const struct options *options, uint32_t engine_mbufs)
{
	enum status status = choose(ports, &options->ports);

	if (status != STATUS_OK)
		return status;
	if (options->header_bytes != 0 && options->pool_memory != POOL_GPU)
		return fail(
			STATUS_BAD_INPUT,
			"--rxpkts splits packets between host and GPU memory: add --mp-alloc gpu");
	ports->lanes = options_lanes(options);
	for (uint32_t i = 0; i < ports->count; i++) {
		struct port *port = &ports->list[i];

		port->peer = ports->list[peer_index(options->topology, i, ports->count)].id;
		port->socket = socket_of(port, options);
		plan_queues(port, options, ports->lanes);
		plan_split(port, options);
	}
	plan_mbufs(ports, options);

	status = pools_create(ports, options, engine_mbufs);
	PORTS_FOREACH(port, ports)
		if (status == STATUS_OK)
			status = port_start(port, ports, options);
	return status;
}

static int attach(const struct port *port, const struct options *options, struct wpl_engine *engine)
{
	const struct eth_peer *neighbour = &options->eth_peers[port->id];
	struct rte_ether_addr own = {0};
	struct wpl_port_opts opts = {
		.size = sizeof(opts),
		.port = port->id,
		.peer = port->peer,
		.rx_queues = port->rx_queues,
		.tx_queues = port->tx_queues,
		.symmetric_rss = port->symmetric_rss,
		.rewrite_macs = options->forward_mode == FORWARD_MAC,
		.dst_mac = {RTE_ETHER_LOCAL_ADMIN_ADDR, 0, 0, 0, 0, (uint8_t)port->id},
	};

	rte_eth_macaddr_get(port->id, &own);
	memcpy(opts.src_mac, own.addr_bytes, sizeof(opts.src_mac));
	if (neighbour->given)
		memcpy(opts.dst_mac, neighbour->mac, sizeof(opts.dst_mac));
	return wpl_engine_attach_port(engine, &opts);
}

enum status ports_attach(const struct ports *ports, const struct options *options,
                         struct wpl_engine *engine)
{
	int error = 0;

	PORTS_FOREACH(port, ports) {
		if (error == 0 && pools_owner(ports, port->socket) == port)
			error = wpl_engine_add_pool(engine, port->pool);
		if (error == 0)
			error = attach(port, options, engine);
	}
	if (error == 0 && ports->gpu_pool != NULL)
		error = wpl_engine_add_pool(engine, ports->gpu_pool);
	return error == 0 ? STATUS_OK : engine_failure(engine, error);
}

void ports_close_devices(struct ports *ports)
{
	uint16_t id;

	PORTS_FOREACH(port, ports)
		if (port->started)
			rte_eth_dev_stop(port->id);
	pools_unmap(ports);
	RTE_ETH_FOREACH_DEV(id)
		rte_eth_dev_close(id);
}

void ports_close(struct ports *ports)
{
	ports_close_devices(ports);
	pools_free(ports);
}
