/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Counts of packets and bytes that all teams share, such as a flow's. A thread sums up its packets
 * while they go to the same pair, and a warp then adds once for all its threads that agree.
 */
#ifndef WPL_DP_METER_H
#define WPL_DP_METER_H

#include "atomic.h"

/* Zero at first. */
struct wpl_meter {
	uint64_t *pair; /* packets, then bytes */
	uint32_t packets;
	uint32_t bytes;
};

WPL_DP void wpl_meter_flush(struct wpl_meter *meter)
{
	if (meter->pair) {
		wpl_fetch_add64(&meter->pair[0], meter->packets);
		wpl_fetch_add64(&meter->pair[1], meter->bytes);
	}
	meter->packets = meter->bytes = 0;
}

WPL_DP void wpl_meter_add(struct wpl_meter *meter, uint64_t *pair, uint32_t bytes)
{
	/* The sums of a warp must fit 32 bits. */
	if (pair != meter->pair || meter->bytes >> 26)
		wpl_meter_flush(meter);
	meter->pair = pair;
	meter->packets++;
	if (WPL_UNLIKELY(bytes >> 26))
		wpl_fetch_add64(&pair[1], bytes);
	else
		meter->bytes += bytes;
}

/* The whole group calls it, after its last packet. */
WPL_DP void wpl_meter_end(struct wpl_meter *meter)
{
#if WPL_ON_GPU && __CUDA_ARCH__ >= 800
	uint32_t peers = __match_any_sync(~0u, (uintptr_t)meter->pair);

	if (peers & (peers - 1)) {
		meter->packets = __reduce_add_sync(peers, meter->packets);
		meter->bytes = __reduce_add_sync(peers, meter->bytes);
		if (wpl_group_rank() != wpl_lowest_bit(peers))
			return;
	}
#endif
	wpl_meter_flush(meter);
}

#endif
