/* SPDX-License-Identifier: BSD-3-Clause */

/* Which packets a NIC's receive queue keeps: those that arrive while it has a free descriptor. */
#ifndef BENCH_RX_RING_H
#define BENCH_RX_RING_H

#include <stdint.h>

/* Packets that arrived in a row. */
struct rx_run {
	uint32_t kept;
	uint64_t lost; /* after those */
};

struct rx_ring;

/* free() ends it. */
struct rx_ring *rx_ring_create(uint32_t descriptors);

/* So many packets have arrived since the start. */
void rx_ring_fill(struct rx_ring *ring, uint64_t arrived);

/* What comes next. Both counts are 0 if nothing does. */
struct rx_run rx_ring_peek(const struct rx_ring *ring);

/* Go past so many of its kept packets, or if there are none, of its lost ones. */
void rx_ring_advance(struct rx_ring *ring, uint32_t count);

#endif
