/* SPDX-License-Identifier: BSD-3-Clause */

/* Attached ports, and each lane's share of their queues. */
#ifndef WPL_CORE_PORTS_H
#define WPL_CORE_PORTS_H

#include <rte_ring.h>
#include <rte_spinlock.h>

#include "core/lane.h"

#define WPL_MAX_PORT_BURST 512u
/* Packets steered to a lane that it has yet to take. */
#define WPL_INBOX_PACKETS 2048u

struct wpl_port {
	struct wpl_port_opts opts;
	rte_spinlock_t tx_locks[WPL_MAX_LANES];
};

struct wpl_source {
	uint16_t port;
	uint16_t queue;
};

/* Packets that were read, and wait for room. */
struct wpl_waiting {
	uint32_t first;
	uint32_t end;
	uint32_t port; /* WPL_NONE: each mbuf names its own */
	struct rte_mbuf *mbufs[WPL_MAX_PORT_BURST];
};

/* Where a burst's packets gather before they leave. */
struct wpl_outlet {
	struct rte_mbuf **mbufs;
	uint32_t count;
	uint32_t n_extras;
	bool *extras; /* which of them are copies or emitted, and so not counted as forwarded */
	const struct wpl_port_opts *port;
	rte_spinlock_t *lock; /* if the queue is shared */
	uint16_t queue;
	bool stalled; /* its last packets were dropped, so the next ones do not wait */
};

enum {
	WPL_OUTLET_DROPPED,
	WPL_OUTLET_NOWHERE, /* a port that is not attached; with rx_only, every port */
	WPL_OUTLET_PORTS
};

struct wpl_lane_io {
	uint32_t port_burst;
	struct rte_ring *inbox; /* with software steering */

	/* The rx side's. */
	WPL_ALIGNED(128) struct wpl_source *sources;
	uint32_t n_sources;
	uint32_t next_source;
	bool stopped;
	bool resting;
	uint32_t drained; /* read by the control thread */
	struct wpl_poll poll;
	struct wpl_waiting waiting;
	uint32_t n_unsteered;
	struct rte_mbuf *unsteered[WPL_MAX_PORT_BURST];
	uint8_t lane_of[WPL_MAX_PORT_BURST];

	/* Between the rx side and the control thread: see shedding.h. */
	WPL_ALIGNED(128) uint32_t was_full;
	uint32_t had_majority;
	uint32_t shed_below; /* the share, of 2^32 */
	uint64_t shed_until_tsc;
	struct wpl_intake intake; /* up to this period */
	struct wpl_shedder shedder;

	/* The tx side's. */
	WPL_ALIGNED(128) uint64_t retry_tsc;
	uint32_t n_outlets;
	uint8_t outlet_of[WPL_MAX_PORTS];
	struct wpl_outlet outlets[WPL_OUTLET_PORTS + WPL_MAX_PORTS];
};

static inline struct wpl_source wpl_next_source(struct wpl_lane_io *io)
{
	if (++io->next_source >= io->n_sources)
		io->next_source = 0;
	return io->sources[io->next_source];
}

/* ports.c */

/* Check the attached ports against each other, and choose how to steer. */
int wpl_ports_prepare(struct wpl_engine *engine);
int wpl_lane_io_create(struct wpl_lane *lane);
void wpl_lane_io_destroy(struct wpl_lane *lane);

/* rx.c */

/* Read each of the lane's queues once. False if there was nothing. */
bool wpl_rx_step(struct wpl_lane *lane);
/* Free the packets that were read and never reached the list, and return how many they were. */
uint32_t wpl_rx_abandon(struct wpl_lane *lane);

/* steer.c */

/* The same for both directions, and 0 for what is not IP. */
uint32_t wpl_pair_hash(const struct wpl_engine *engine, const struct rte_mbuf *mbuf);
/* Choose the lanes of io->unsteered, which came from `port`. */
void wpl_steer_choose(struct wpl_lane *lane, uint16_t port);
/* Pass them to those lanes' inboxes. False while some remain. */
bool wpl_steer_deliver(struct wpl_lane *lane);

/* tx.c */

/* Send the lane's oldest burst, if it is done. */
bool wpl_tx_step(struct wpl_lane *lane);
/* Send or free tx.results, which belong to no burst. */
void wpl_tx_results(struct wpl_lane *lane);

#endif
