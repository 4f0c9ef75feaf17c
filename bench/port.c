/* SPDX-License-Identifier: BSD-3-Clause */

#include "port.h"

#include <stdlib.h>

#include <ethdev_driver.h>
#include <rte_malloc.h>

#include "util.h"

struct port {
	uint8_t *queues;
	size_t stride;
	uint16_t n_queues;
	uint64_t (*missed)(const void *user);
	const void *user;
};

static int succeed(struct rte_eth_dev *dev __rte_unused)
{
	return 0;
}

static int start(struct rte_eth_dev *dev)
{
	dev->data->dev_link.link_status = RTE_ETH_LINK_UP;
	return 0;
}

static int update_link(struct rte_eth_dev *dev __rte_unused, int wait __rte_unused)
{
	return 0;
}

static int get_info(struct rte_eth_dev *dev, struct rte_eth_dev_info *info)
{
	const struct port *port = dev->data->dev_private;

	info->max_rx_queues = port->n_queues;
	info->max_tx_queues = port->n_queues;
	info->max_rx_pktlen = UINT16_MAX;
	info->max_mac_addrs = 1;
	return 0;
}

static int get_stats(struct rte_eth_dev *dev, struct rte_eth_stats *stats)
{
	const struct port *port = dev->data->dev_private;

	stats->imissed = port->missed ? port->missed(port->user) : 0;
	return 0;
}

static int set_up_rx(struct rte_eth_dev *dev, uint16_t queue, uint16_t descriptors __rte_unused,
                     unsigned int socket __rte_unused,
                     const struct rte_eth_rxconf *conf __rte_unused,
                     struct rte_mempool *pool __rte_unused)
{
	const struct port *port = dev->data->dev_private;

	dev->data->rx_queues[queue] = port->queues + queue * port->stride;
	return 0;
}

static int set_up_tx(struct rte_eth_dev *dev, uint16_t queue, uint16_t descriptors __rte_unused,
                     unsigned int socket __rte_unused,
                     const struct rte_eth_txconf *conf __rte_unused)
{
	const struct port *port = dev->data->dev_private;

	dev->data->tx_queues[queue] = port->queues + queue * port->stride;
	return 0;
}

uint16_t port_create(eth_rx_burst_t rx, eth_tx_burst_t tx, void *queues, size_t stride,
                     uint16_t n_queues, struct rte_mempool *pool)
{
	static const struct eth_dev_ops ops = {
		.dev_configure = succeed,
		.dev_start = start,
		.dev_stop = succeed,
		.dev_close = succeed,
		.link_update = update_link,
		.dev_infos_get = get_info,
		.stats_get = get_stats,
		.rx_queue_setup = set_up_rx,
		.tx_queue_setup = set_up_tx,
	};
	static const struct rte_driver driver = {.name = "net_warpline_bench"};
	static struct rte_device device = {.name = "bench", .driver = &driver};
	static const struct rte_eth_conf conf;
	static unsigned int serial;
	char name[RTE_ETH_NAME_MAX_LEN];

	snprintf(name, sizeof(name), "bench%u", serial++);

	struct rte_eth_dev *dev = rte_eth_dev_allocate(name);
	/* Closing the port frees these two. */
	struct port *port = rte_malloc(NULL, sizeof(*port), 0);
	struct rte_ether_addr *mac = rte_malloc(NULL, sizeof(*mac), 0);

	if (!dev || !port || !mac)
		die(EXIT_FAILED, "cannot allocate a port");
	*port = (struct port){.queues = queues, .stride = stride, .n_queues = n_queues};
	rte_eth_random_addr(mac->addr_bytes);
	dev->data->dev_private = port;
	dev->data->mac_addrs = mac;
	dev->data->numa_node = SOCKET_ID_ANY;
	dev->device = &device;
	dev->dev_ops = &ops;
	dev->rx_pkt_burst = rx;
	dev->tx_pkt_burst = tx;
	rte_eth_dev_probing_finish(dev);

	uint16_t id = dev->data->port_id;
	int error = rte_eth_dev_configure(id, n_queues, n_queues, &conf);

	for (uint16_t queue = 0; queue < n_queues && !error; queue++) {
		error = rte_eth_rx_queue_setup(id, queue, 0, SOCKET_ID_ANY, NULL, pool);
		if (!error)
			error = rte_eth_tx_queue_setup(id, queue, 0, SOCKET_ID_ANY, NULL);
	}
	if (!error)
		error = rte_eth_dev_start(id);
	if (error)
		die(EXIT_FAILED, "cannot start a port: %s", rte_strerror(-error));
	return id;
}

void port_count_missed(uint16_t id, uint64_t (*missed)(const void *user), const void *user)
{
	struct port *port = rte_eth_devices[id].data->dev_private;

	port->missed = missed;
	port->user = user;
}

void port_destroy(uint16_t port)
{
	if (rte_eth_dev_stop(port) || rte_eth_dev_close(port))
		die(EXIT_FAILED, "cannot close port %u", port);
}
