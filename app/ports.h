/* SPDX-License-Identifier: BSD-3-Clause */

/* The DPDK ports of a live run: which ones, how they are paired, their queues and their pools. */
#ifndef APP_PORTS_H
#define APP_PORTS_H

#include <rte_ethdev.h>

#include "options.h"

struct port {
	uint16_t id;
	uint16_t peer;
	int socket;
	struct rte_eth_dev_info info;
	uint16_t rx_queues;
	uint16_t tx_queues;
	uint16_t rx_descriptors;
	uint16_t tx_descriptors;
	struct rte_mempool *pool; /* shared by the ports of a socket */
	bool splits;              /* headers from the rest */
	bool symmetric_rss;
	bool started;
};

struct ports {
	struct port list[WPL_MAX_PORTS];
	uint32_t count;
	uint32_t lanes;
	struct rte_mempool *gpu_pool; /* of all ports, or NULL */
	uint32_t frame_bytes;         /* the longest frame to expect */
	uint16_t mbuf_bytes;          /* with the headroom */
};

#define PORTS_FOREACH(port, ports)                                                                 \
	for (__auto_type(port) = &(ports)->list[0]; (port) < (ports)->list + (ports)->count;       \
	     (port)++)

/*
 * Start the ports that the options choose, with pools that also cover the `engine_mbufs` packets
 * that an engine holds. `ports` starts zeroed, and is to be closed also after a failure.
 */
enum status ports_open(struct ports *ports, const struct options *options, uint32_t engine_mbufs);

/* Give the ports and their pools to an engine that has not started. */
enum status ports_attach(const struct ports *ports, const struct options *options,
                         struct wpl_engine *engine);

/* Close every port that the EAL has, and free the pools. No engine may be left. */
void ports_close(struct ports *ports);

/* The same, but the pools stay. */
void ports_close_devices(struct ports *ports);

/* How many mbufs the longest frame takes. */
static inline uint32_t ports_segments(const struct ports *ports)
{
	return (ports->frame_bytes - 1) / (ports->mbuf_bytes - RTE_PKTMBUF_HEADROOM) + 1;
}

#endif
