/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Under lasting overload, dropping whole address pairs instead of letting the ports lose packets of
 * all. Flows with gaps cost more to inspect, and show less.
 *
 * Only a port's count of missed packets tells overload from a sender that waits. Each lane passes a
 * share of the pairs, which is steered so that the ports still miss a little: the lanes then stay
 * busy, and the small loss by which TCP finds its rate sheds nothing.
 */
#ifndef WPL_CORE_SHEDDING_H
#define WPL_CORE_SHEDDING_H

#include <stdbool.h>
#include <stdint.h>

struct rte_mbuf;
struct wpl_engine;
struct wpl_lane;

/* A lane's. Starts zeroed. */
struct wpl_shedder {
	double share;     /* of the pairs, that is shed */
	double full_rate; /* packets passed in a millisecond, when some were last missed */
	uint32_t strained_ms;
	uint32_t calm_ms;
};

struct wpl_intake {
	uint64_t received;
	uint64_t shed;
};

/* Where most of a lane's packets are of one pair, no share fits, and none is shed. */
struct wpl_poll {
	uint32_t leader;
	uint32_t lead;
	uint32_t votes;
	bool has_majority; /* in the last count */
};

/* An engine's totals at the end of a period. Starts zeroed. */
struct wpl_losses {
	uint64_t tsc;
	uint64_t missed;
	bool known; /* the ports were asked */
};

/* A period has ended. `loss` is the share of the lane's packets that its ports have missed. */
void wpl_shedder_note(struct wpl_shedder *shedder, uint64_t passed, double loss,
                      uint32_t elapsed_ms);

/* The control thread calls it now and then. Without that, shedding soon ends. */
void wpl_shedding_tune(struct wpl_engine *engine);

/* The rx side: drop the packets of pairs that are shed, and return how many are left. */
uint32_t wpl_shed(struct wpl_lane *lane, struct rte_mbuf **mbufs, uint32_t count);

#endif
