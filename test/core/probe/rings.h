/* SPDX-License-Identifier: BSD-3-Clause */

/* Ports that are rings, with the test at their other ends. */
#ifndef TEST_CORE_RINGS_H
#define TEST_CORE_RINGS_H

#include <rte_ring.h>

#include "traffic.h"

#define RING_PORTS 4
#define RING_PACKETS 16384

extern struct rte_ring *to_port[RING_PORTS], *from_port[RING_PORTS];

/* How a packet that arrives gets its mbuf: by default, from the rig's pool. */
extern struct rte_mbuf *(*rings_fill)(struct rig *rig, const uint8_t *bytes, uint32_t len);

/* A group's set-up. */
int rings_create(void **state);

/* Attach ports 0 and 1, each as the peer of the other. */
void rings_attach_pair(struct wpl_engine *engine);

void rings_offer(struct rig *rig, const struct traffic *traffic);
void rings_await(const struct rte_ring *ring, uint32_t count);

/* Start, offer and stop. The stop must itself see every packet that was read to its end. */
void rings_run(struct rig *rig, const struct traffic *traffic);

/* Append what left by a port to the rig's outputs. */
uint32_t rings_take(struct rig *rig, uint16_t port);

/* IPv4 between two hosts of pair `pair`; its identification field is its index. */
void add_ip_packet(struct traffic *traffic, uint32_t pair, bool back);

#endif
