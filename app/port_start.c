/* SPDX-License-Identifier: BSD-3-Clause */

#include "port_start.h"

#include <stdlib.h>
#include <string.h>

/*
 * Each covers its family's fragments and every transport alike. A port that offers only finer
 * types would hash a flow and its fragments differently.
 */
#define RSS_BOTH_FAMILIES (RTE_ETH_RSS_IPV4 | RTE_ETH_RSS_IPV6)

static enum status port_failure(const struct port *port, const char *action, int error,
                                const char *remedy)
{
	return fail(STATUS_FAILED, "port %u (%s): cannot %s: %s; %s", port->id,
	            port->info.driver_name, action, rte_strerror(abs(error)), remedy);
}

/* The MTU for frames of `frame_bytes`, with the port's own allowance for headers and CRC. */
static uint32_t mtu_for(const struct port *port, uint32_t frame_bytes)
{
	const struct rte_eth_dev_info *info = &port->info;
	bool states_overhead = info->max_mtu != UINT16_MAX && info->max_rx_pktlen > info->max_mtu;
	uint32_t overhead = states_overhead ? info->max_rx_pktlen - info->max_mtu
	                                    : RTE_ETHER_HDR_LEN + RTE_ETHER_CRC_LEN;

	if (frame_bytes > info->max_rx_pktlen) {
		/* These state a limit that only their own arguments enforce. */
		if (strcmp(info->driver_name, "net_af_packet") != 0 &&
		    strcmp(info->driver_name, "net_memif") != 0)
			note("warning: port %u takes frames of at most %u bytes", port->id,
			     info->max_rx_pktlen);
		frame_bytes = info->max_rx_pktlen;
	}
	return RTE_MAX(frame_bytes, overhead + RTE_ETHER_MIN_MTU) - overhead;
}

static int configure(struct port *port, const struct ports *ports, const struct options *options)
{
	const struct rte_eth_dev_info *info = &port->info;
	uint64_t hashed = info->flow_type_rss_offloads & RTE_ETH_RSS_IP;
	struct rte_eth_conf conf = {0};

	if (options->max_pkt_len != 0)
		conf.rxmode.mtu = mtu_for(port, options->max_pkt_len);
	if (ports_segments(ports) > 1 || options->header_bytes != 0) {
		conf.rxmode.offloads = info->rx_offload_capa & RTE_ETH_RX_OFFLOAD_SCATTER;
		conf.txmode.offloads = info->tx_offload_capa & RTE_ETH_TX_OFFLOAD_MULTI_SEGS;
	}
	if (port->splits)
		conf.rxmode.offloads |= RTE_ETH_RX_OFFLOAD_BUFFER_SPLIT;
	if (port->rx_queues == 1 || hashed == 0)
		return rte_eth_dev_configure(port->id, port->rx_queues, port->tx_queues, &conf);

	conf.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
	conf.rx_adv_conf.rss_conf.rss_hf = hashed;
	if (info->hash_key_size != 0) {
		struct rte_eth_conf keyed = conf;
		/* The port keeps the pointer, and reads the key when it starts. */
		static uint8_t key[UINT8_MAX];

		wpl_rss_key(key, sizeof(key));
		keyed.rx_adv_conf.rss_conf.rss_key = key;
		keyed.rx_adv_conf.rss_conf.rss_key_len = info->hash_key_size;
		if (rte_eth_dev_configure(port->id, port->rx_queues, port->tx_queues, &keyed) ==
		    0) {
			/* A tap port accepts a key, but the kernel picks the queue. */
			port->symmetric_rss = port->rx_queues == ports->lanes &&
			                      (hashed & RSS_BOTH_FAMILIES) == RSS_BOTH_FAMILIES &&
			                      strcmp(info->driver_name, "net_tap") != 0;
			return 0;
		}
	}
	return rte_eth_dev_configure(port->id, port->rx_queues, port->tx_queues, &conf);
}

static enum status set_up_queues(const struct port *port, const struct ports *ports,
                                 const struct options *options)
{
	union rte_eth_rxseg parts[] = {
		{.split = {.mp = port->pool, .length = (uint16_t)options->header_bytes}},
		{.split = {.mp = ports->gpu_pool}},
	};
	struct rte_eth_rxconf conf = port->info.default_rxconf;
	struct rte_mempool *pool = ports->gpu_pool != NULL ? ports->gpu_pool : port->pool;
	int error = 0;

	if (port->splits) {
		conf.offloads |= RTE_ETH_RX_OFFLOAD_BUFFER_SPLIT;
		conf.rx_seg = parts;
		conf.rx_nseg = RTE_DIM(parts);
		pool = NULL;
	}
	for (uint16_t queue = 0; queue < port->rx_queues && error == 0; queue++)
		error = rte_eth_rx_queue_setup(port->id, queue, port->rx_descriptors, port->socket,
		                               &conf, pool);
	if (error != 0)
		return port_failure(port, "set up its rx queues", error,
		                    "check --rxd, and that --mbuf-size holds the port's frames");
	for (uint16_t queue = 0; queue < port->tx_queues && error == 0; queue++)
		error = rte_eth_tx_queue_setup(port->id, queue, port->tx_descriptors, port->socket,
		                               NULL);
	return error == 0 ? STATUS_OK
	                  : port_failure(port, "set up its tx queues", error, "check --txd");
}

/*
 * Make every port map a hash to the same queue. Their tables differ in size, so each repeats the
 * first entries; a table left as it is agrees with them only if the lanes are a power of two.
 */
static bool align_redirection(const struct port *port, const struct ports *ports)
{
	const uint32_t period = RTE_ETH_RSS_RETA_SIZE_128;
	struct rte_eth_dev_info info;

	/* The size may depend on the configuration. */
	if (rte_eth_dev_info_get(port->id, &info) != 0)
		return false;

	struct rte_eth_rss_reta_entry64 *table =
		must(calloc(info.reta_size / RTE_ETH_RETA_GROUP_SIZE + 1, sizeof(*table)));

	for (uint32_t i = 0; i < info.reta_size; i++) {
		struct rte_eth_rss_reta_entry64 *group = &table[i / RTE_ETH_RETA_GROUP_SIZE];

		group->mask |= UINT64_C(1) << i % RTE_ETH_RETA_GROUP_SIZE;
		group->reta[i % RTE_ETH_RETA_GROUP_SIZE] = (uint16_t)(i % period % ports->lanes);
	}
	bool aligned = info.reta_size != 0 && info.reta_size % period == 0 &&
	               rte_eth_dev_rss_reta_update(port->id, table, info.reta_size) == 0;

	free(table);
	return aligned || rte_is_power_of_2(ports->lanes);
}

enum status port_start(struct port *port, const struct ports *ports, const struct options *options)
{
	int error = configure(port, ports, options);

	if (error != 0)
		return port_failure(port, "be configured", error,
		                    "check --rxq, --txq and --max-pkt-len");

	enum status status = set_up_queues(port, ports, options);

	if (status != STATUS_OK)
		return status;
	error = rte_eth_dev_start(port->id);
	if (error != 0)
		return port_failure(port, "start", error,
		                    "see its driver's messages, and check --total-num-mbufs");
	port->started = true;
	port->symmetric_rss = port->symmetric_rss && align_redirection(port, ports);

	/* A virtual port that cannot be told so has no filter to begin with. */
	error = rte_eth_promiscuous_enable(port->id);
	if (error != 0 && error != -ENOTSUP)
		note("warning: port %u is not promiscuous (%s), and may miss frames for other "
		     "hosts",
		     port->id, rte_strerror(-error));
	return STATUS_OK;
}
