/* SPDX-License-Identifier: BSD-3-Clause */

/* An ethdev whose queues are served by the caller's functions. */
#ifndef BENCH_PORT_H
#define BENCH_PORT_H

#include <rte_ethdev.h>

/* Create and start it. Both functions get `queues + N * stride` for queue N. Returns its id. */
uint16_t port_create(eth_rx_burst_t rx, eth_tx_burst_t tx, void *queues, size_t stride,
                     uint16_t n_queues, struct rte_mempool *pool);

/* Let its statistics have what this returns as missed. */
void port_count_missed(uint16_t port, uint64_t (*missed)(const void *user), const void *user);

void port_destroy(uint16_t port);

#endif
