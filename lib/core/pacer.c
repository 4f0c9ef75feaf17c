/* SPDX-License-Identifier: BSD-3-Clause */

#include "core/pacer.h"

#include <rte_common.h>

/* The worst of so many is about their 99th percentile. */
#define ROUND_BURSTS 100u
/* A warp's worth: a smaller burst takes no less time. */
#define LEAST_PACKETS 32u

struct wpl_pacer wpl_pacer_start(uint64_t target, uint32_t most_packets)
{
	return (struct wpl_pacer){
		.target = target, .most_packets = most_packets, .packets = most_packets};
}

static void grow(struct wpl_pacer *pacer)
{
	pacer->packets = RTE_MIN(pacer->packets + pacer->packets / 8 + 1, pacer->most_packets);
}

static void adjust(struct wpl_pacer *pacer)
{
	/* Aimed below the target, which the next round's worst would otherwise often pass. */
	uint64_t aim = pacer->target - pacer->target / 8;

	if (pacer->crowded > pacer->bursts / 2 ||
	    (pacer->worst < aim && pacer->packets < pacer->most_packets)) {
		grow(pacer);
	} else if (pacer->worst > pacer->target && pacer->delay) {
		pacer->delay -= RTE_MIN(pacer->delay, pacer->worst - aim);
	} else if (pacer->worst > pacer->target) {
		if (pacer->packets > LEAST_PACKETS)
			pacer->packets =
				RTE_MAX(pacer->packets - pacer->packets / 4, LEAST_PACKETS);
	} else if (pacer->worst < aim) {
		pacer->delay = RTE_MIN(pacer->delay + (aim - pacer->worst) / 4, aim);
	}
}

void wpl_pacer_note(struct wpl_pacer *pacer, uint64_t latency, bool crowded)
{
	pacer->worst = RTE_MAX(pacer->worst, latency);
	pacer->crowded += crowded;
	pacer->bursts++;
	/* Waiting that has made a burst late ends at once. */
	if (pacer->bursts < ROUND_BURSTS && !(latency > pacer->target && pacer->delay))
		return;
	adjust(pacer);
	pacer->worst = pacer->bursts = pacer->crowded = 0;
}
