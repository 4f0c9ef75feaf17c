/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * DPDK's libraries are not built with ThreadSanitizer, which thus cannot see an mbuf pass from one
 * thread to another through them. These show it. In other builds they do nothing.
 */
#ifndef TEST_SUPPORT_HANDOVER_H
#define TEST_SUPPORT_HANDOVER_H

#include <rte_mempool.h>
#include <rte_ring.h>

/* A pool of the default kind, without a cache. */
void handover_show_pool(struct rte_mempool *pool);

/* A started ring port with one queue each way. The pointers to its rings must stay in place. */
void handover_show_port(uint16_t port, struct rte_ring **rx, struct rte_ring **tx);

#endif
