/* SPDX-License-Identifier: BSD-3-Clause */

#include "rx_ring.h"

#include <rte_common.h>

#include "util.h"

struct rx_ring {
	uint64_t arrived;
	uint32_t vacant;
	uint32_t n_runs; /* all but the first keep a packet, so there is room for any number */
	uint32_t first;
	uint32_t last;
	struct rx_run runs[];
};

struct rx_ring *rx_ring_create(uint32_t descriptors)
{
	struct rx_ring *ring =
		allocate(1, sizeof(*ring) + ((size_t)descriptors + 1) * sizeof(*ring->runs));

	ring->vacant = descriptors;
	ring->n_runs = descriptors + 1;
	return ring;
}

static void drop_empty_run(struct rx_ring *ring)
{
	const struct rx_run *run = &ring->runs[ring->first];

	if (!run->kept && !run->lost && ring->first != ring->last)
		ring->first = (ring->first + 1) % ring->n_runs;
}

void rx_ring_fill(struct rx_ring *ring, uint64_t arrived)
{
	uint64_t count = arrived > ring->arrived ? arrived - ring->arrived : 0;
	uint32_t kept = (uint32_t)RTE_MIN(count, (uint64_t)ring->vacant);

	if (kept && ring->runs[ring->last].lost) {
		ring->last = (ring->last + 1) % ring->n_runs;
		ring->runs[ring->last] = (struct rx_run){0, 0};
	}
	ring->runs[ring->last].kept += kept;
	ring->runs[ring->last].lost += count - kept;
	ring->vacant -= kept;
	ring->arrived += count;
}

struct rx_run rx_ring_peek(const struct rx_ring *ring)
{
	return ring->runs[ring->first];
}

void rx_ring_advance(struct rx_ring *ring, uint32_t count)
{
	struct rx_run *run = &ring->runs[ring->first];

	if (run->kept) {
		run->kept -= count;
		ring->vacant += count;
	} else {
		run->lost -= count;
	}
	drop_empty_run(ring);
}
