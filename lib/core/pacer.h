/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Batching toward a latency target: the largest bursts that still meet it.
 *
 * A burst's latency runs from its first packet's arrival until it has been sent. The pacer takes
 * the worst of each round of bursts. With time to spare, bursts may hold more packets, and then
 * wait longer for them. Past the target they first wait less and then shrink, since small bursts
 * spread over more teams; but where the list is crowded the time goes to queueing, and they grow
 * instead.
 */
#ifndef WPL_CORE_PACER_H
#define WPL_CORE_PACER_H

#include <stdbool.h>
#include <stdint.h>

/* Times are in any one unit. */
struct wpl_pacer {
	uint64_t target;
	uint32_t most_packets;

	/* A burst leaves at this size or age. */
	uint32_t packets;
	uint64_t delay;

	/* Of the present round. */
	uint64_t worst;
	uint32_t bursts;
	uint32_t crowded;
};

struct wpl_pacer wpl_pacer_start(uint64_t target, uint32_t most_packets);

/* A burst has been sent. `crowded`: at least half the list was in flight. */
void wpl_pacer_note(struct wpl_pacer *pacer, uint64_t latency, bool crowded);

#endif
