/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A lane's communication list, from the host's side.
 *
 * The rx side fills item `head` and submits it; the tx side waits for item `tail`, takes its
 * results and retires it. They may be two threads. An item is refilled only once `tail` has passed
 * it, never on the strength of its status word.
 */
#ifndef WPL_CORE_LANE_H
#define WPL_CORE_LANE_H

#include <rte_gpudev.h>
#include <rte_mbuf.h>

#include "core/engine.h"
#include "core/pacer.h"

/* Segments of chained packets in one burst. */
#define WPL_MAX_SEGMENTS 1024u
/* The flags that tell where an mbuf's buffer is. */
#define WPL_ATTACHMENT (RTE_MBUF_F_INDIRECT | RTE_MBUF_F_EXTERNAL)

/* What the host keeps beside a list item. */
struct wpl_item {
	WPL_ALIGNED(64) struct wpl_desc *descs;
	struct rte_mbuf **mbufs;
	struct wpl_segment *segments;
	struct wpl_chain *chain;
	uint64_t time_ns;
	uint64_t first_frame;
	uint64_t *frames; /* of resumed packets */
	uint32_t count;
	bool resumed;
};

_Static_assert(sizeof(struct wpl_item) == 64, "a burst takes one cache line from rx to tx");

struct wpl_held;
struct wpl_lane_io;

struct wpl_lane {
	struct wpl_engine *engine;
	struct wpl_lane_view view;
	struct rte_gpu_comm_list *list;
	/* The list's own status words, which it must have back to be destroyed. */
	enum rte_gpu_comm_list_status *list_status_h, *list_status_d;
	struct wpl_item *items;
	struct wpl_origin *origins; /* also on ports, for resumed packets */
	struct wpl_held *held;      /* if a stage defers */
	struct wpl_lane_io *io;     /* with ports */
	uint32_t depth;
	uint32_t burst_packets;
	uint32_t slice_bytes; /* most that a slice takes of its arena */
	uint32_t copy_room;   /* bytes in each mbuf of a copy */
	uint64_t delay_tsc;
	/* Bursts in flight: from which new ones grow, and at which a full lane reads again. */
	uint32_t crowd;
	uint32_t rest_until;
	double ns_per_tsc;
	bool adaptive;
	bool may_hold;

	struct {
		WPL_ALIGNED(128) uint32_t head;
		WPL_ALIGNED(64) uint32_t count; /* in the item being filled */
		uint32_t slice_bytes;
		uint32_t n_segments;
		uint32_t link; /* the last one found to be announced, or WPL_NONE */
		uint64_t opened_tsc;
		uint64_t frames;
		uint64_t time_ns; /* of the last submitted packet */
		uint64_t ticked_tsc;
		uint32_t ticked_head;
		uint32_t final_rounds;
		uint32_t final_events; /* the position in the queue before the last of those */
		uint32_t launches;
		struct wpl_pacer pacer; /* if there is a latency target */
		uint32_t paced;         /* bursts that it has been told of */
		uint32_t entered;       /* by the application: see door.h */
		uint64_t empty_ports;   /* named by an enqueue since the last packet */
		bool emptied;
		bool shedding;
		const struct rte_mempool *pool; /* the last one found to be registered */
		uint64_t attachment;            /* what its own mbufs have of WPL_ATTACHMENT */
		uint64_t counts[WPL_MAX_COUNTERS];
		uint64_t items_opened_tsc[WPL_MAX_DEPTH]; /* for the pacer */
	} rx;

	struct {
		WPL_ALIGNED(128) uint32_t tail;
		uint32_t tick_again;
		/* Made by wpl_lane_results(), and how many have been handed on. */
		WPL_ALIGNED(64) struct wpl_result *results;
		uint16_t *reasons;
		const struct wpl_spill **spills; /* room to sort a slice's */
		uint32_t entered;
		uint32_t n_results;
		uint32_t n_taken;
		uint64_t collected;                    /* submitted packets */
		uint64_t collected_frame;              /* the last of them */
		uint64_t counts[WPL_MAX_COUNTERS + 1]; /* the last is not reported */
	} tx;
};

/* lane.c */

int wpl_lane_create(struct wpl_engine *engine, uint32_t index);
void wpl_lane_destroy(struct wpl_lane *lane);
/* Once nothing runs: free every packet still in the lane, and count it as dropped. */
void wpl_lane_abandon(struct wpl_lane *lane);

static inline struct wpl_item *wpl_lane_item(const struct wpl_lane *lane, uint32_t position)
{
	return &lane->items[position & (lane->depth - 1)];
}

/* The index in the side arrays of an item's first packet. */
static inline size_t wpl_lane_side(const struct wpl_lane *lane, const struct wpl_item *item)
{
	return (size_t)(item - lane->items) * lane->burst_packets;
}

static inline uint32_t wpl_lane_in_flight(const struct wpl_lane *lane)
{
	uint32_t tail = wpl_load(&lane->tx.tail);

	return wpl_load(&lane->rx.head) - tail;
}

/* fill.c: the rx side */

/* Add packets from a port (WPL_NONE: each mbuf names its own). Returns how many there was room for.
 */
uint32_t wpl_lane_receive(struct wpl_lane *lane, struct rte_mbuf **mbufs, uint32_t count,
                          uint32_t port);
/* Add a packet that brings its own origin. False if the lane is full. */
bool wpl_lane_add(struct wpl_lane *lane, const struct wpl_input *input);
/* Hand the item being filled to the engine, if it has packets. */
void wpl_lane_flush(struct wpl_lane *lane);
/* Flush it if its time has come. `idle`: no more packets are waiting. */
void wpl_lane_poll(struct wpl_lane *lane, bool idle);
/* The time of a packet that arrives now. */
uint64_t wpl_lane_time_ns(const struct wpl_lane *lane);
/* Hand over a burst without packets. The list has room, and no item is being filled. */
void wpl_lane_send_tick(struct wpl_lane *lane, enum wpl_tick tick);
/* Send held packets whose jobs are done through again. */
void wpl_lane_resume(struct wpl_lane *lane);

/* batching.c: the rx side too */

void wpl_batching_plan(struct wpl_lane *lane);
/* Whether the item being filled should leave. `idle`: no more packets are waiting. */
bool wpl_burst_is_due(struct wpl_lane *lane, bool idle);

/* ticks.c: the rx side too */

/* Between two bursts: send an idle tick if one is due. `idle`: no packet is waiting. */
void wpl_lane_tick(struct wpl_lane *lane, bool idle);
/* At the stop, once the lane has no packet left: send final ticks. True when they are done. */
bool wpl_lane_finish(struct wpl_lane *lane);

/* results.c: the tx side */

/* The oldest item, if the engine has finished with it. */
struct wpl_item *wpl_lane_done(struct wpl_lane *lane);
/* Whether the item's short verdicts say everything, once simple rewrites have been applied. */
bool wpl_lane_make_plain(const struct wpl_lane *lane, const struct wpl_item *item);
/* Turn the item into tx.results, with the mbufs as the stages left them. Held packets stay. */
void wpl_lane_results(struct wpl_lane *lane, struct wpl_item *item);
void wpl_lane_retire(struct wpl_lane *lane, struct wpl_item *item);

/* submit.c */

/* A step towards emptying a lane that the application has left. True once it is empty. */
bool wpl_lane_discard(struct wpl_lane *lane);

/* held.c */

/* A held packet, known by its job's number. */
struct wpl_parked {
	struct wpl_result result;
	struct wpl_chain *chain;
	uint32_t strand;
	uint32_t lost; /* the reason why its new bytes could not be kept, or 0 */
};

int wpl_held_create(struct wpl_lane *lane);
void wpl_held_destroy(struct wpl_held *held);
/* The tx side: keep a packet; and pass to the rx side those that may go on. */
void wpl_held_park(struct wpl_lane *lane, uint32_t job, const struct wpl_parked *packet);
void wpl_held_scan(struct wpl_lane *lane);
/* The rx side: the next one that may go on, or NULL; and be done with it. */
const struct wpl_parked *wpl_held_peek(const struct wpl_held *held, uint32_t *job);
void wpl_held_pop(struct wpl_held *held);
/* Packets parked and not yet popped. `held` may be NULL. */
uint32_t wpl_held_count(const struct wpl_held *held);
/*
 * Whether a burst of new packets would find slots for its jobs. The data path cannot wait for those
 * of held packets, which come back behind it in the list.
 */
bool wpl_held_admits(struct wpl_lane *lane);
/* Free them all, and return how many they were. */
uint32_t wpl_held_abandon(struct wpl_held *held);

#endif
