/* SPDX-License-Identifier: BSD-3-Clause */

/* The flow stage's settings, state and counters, as its two halves share them. */
#ifndef WPL_FLOW_IMAGE_H
#define WPL_FLOW_IMAGE_H

#include "dp/decode_base.h"
#include "dp/pool.h"
#include "flow.h"

/* X(identifier, name, drop, help) */
#define WPL_FLOW_COUNTERS(X)                                                                       \
	X(OPENED, "flow.opened", false, "flows begun")                                             \
	X(EVICTED, "flow.evicted", false, "flows, not established, that gave way to new ones")     \
	X(TABLE_FULL, "flow.table_full", false, "packets left without a flow for lack of room")    \
	X(NO_HANDSHAKE, "flow.no_handshake", false,                                                \
	  "TCP packets left without a flow by flow.midstream")                                     \
	X(BAD_CHECKSUM, "stream.bad_checksum", false,                                              \
	  "segments kept out of their stream by flow.checksum")                                    \
	X(BAD_CLOSE, "stream.bad_close", false,                                                    \
	  "FINs and resets ignored for lying outside the window")                                  \
	X(OUTSIDE, "stream.outside_window", false,                                                 \
	  "segments ignored for lying outside the window")                                         \
	X(BYTES, "stream.bytes", false, "bytes by which TCP streams moved on, holes included")     \
	X(EARLY, "stream.out_of_order", false, "segments kept until a hole before them is filled") \
	X(OVERLAPS, "stream.overlaps", false, "segments that repeat bytes")                        \
	X(CONFLICTS, "stream.overlaps_differ", false,                                              \
	  "of those, the ones seen to differ from the first copy")                                 \
	X(GAPS, "stream.gaps", false, "times that a stream went on past bytes that never came")    \
	X(TOO_FAR, "stream.reorder_limit", false, "of those, the ones forced by flow.reorder_kb")  \
	X(STORE_FULL, "stream.store_full", false, "times that flow.store_mb had no page to give")  \
	X(SHED, "stream.evicted", false, "idle streams whose early segments gave way to others")   \
	X(DROP_OUTSIDE, "flow.outside_window", true,                                               \
	  "data that the receiver may discard, under prevention")                                  \
	X(DROP_CONFLICT, "flow.conflict", true,                                                    \
	  "a second copy of stream bytes that differs, under prevention")

#define WPL_FLOW_COUNTER_ID(id, name, drop, help) WPL_FLOW_C_##id,
enum wpl_flow_counter {
	WPL_FLOW_COUNTERS(WPL_FLOW_COUNTER_ID) WPL_FLOW_N_COUNTERS
};

enum wpl_flow_checksum {
	WPL_CHECKSUM_AUTO,
	WPL_CHECKSUM_IGNORE,
	WPL_CHECKSUM_VERIFY
};

enum wpl_flow_kind {
	WPL_KIND_TCP,
	WPL_KIND_UDP,
	WPL_KIND_ICMP,
	WPL_KIND_OTHER,
	WPL_N_KINDS
};

struct wpl_flow_image {
	uint64_t timeouts_ns[WPL_N_KINDS][WPL_N_FLOW_STATES];
	/* Offsets in the shared state. */
	uint64_t tables_at;
	uint64_t table_bytes;
	uint64_t flow_cells_at;
	uint64_t page_cells_at;
	uint64_t flows_at;
	uint64_t pages_at;
	uint32_t max_flows; /* in the tables */
	uint32_t n_flows;   /* entries, with those that have left a table and are not yet free */
	uint32_t n_flow_cells;
	uint32_t n_pages;   /* a power of two */
	uint32_t n_buckets; /* in each table; likewise */
	uint32_t reorder_bytes;
	uint8_t checksum;
	bool midstream;
	bool vlan;
	bool events;
};

/* The start of the shared state. */
struct wpl_flow_shared {
	struct wpl_pool flows;
	struct wpl_pool pages;
	struct wpl_hot live;
	struct wpl_hot tunnel_lock;
};

/* Each ending flow takes two packets of a tick. */
#define WPL_ENDING_STACKS (WPL_SLICE / 2)
#define WPL_MIN_BUCKETS 4096u

/*
 * Each lane has a table, changed only in the lane's turn. One more holds the flows inside tunnels,
 * whose two directions may come by different lanes, and is changed under tunnel_lock. The buckets
 * follow.
 */
struct wpl_flow_table {
	struct wpl_hot count;    /* in its buckets */
	struct wpl_hot hand;     /* the next bucket to sweep */
	struct wpl_hot n_ending; /* that wait for their ghosts */
	uint32_t ending[WPL_ENDING_STACKS];
};

enum wpl_segment_flags {
	WPL_SEG_PRESENT = 1 << 0,
	WPL_SEG_PEEKS = 1 << 1,  /* part of a datagram: it only looks its flow up */
	WPL_SEG_HEADER = 1 << 2, /* it has a whole, sound transport header */
	WPL_SEG_PLAIN = 1 << 3,  /* it could be part of a run */
	WPL_SEG_BACK = 1 << 4,   /* it goes the other way from its run's head */
	WPL_SEG_TAKEN = 1 << 5,  /* of a head: its run has been taken whole */
	WPL_SEG_KNOWN_ONLY = 1 << 6,
};

/* What the turn needs of a view, read beforehand. */
struct wpl_flow_segment {
	uint32_t bucket;
	uint32_t scope;
	uint32_t zone;
	uint32_t seq;
	uint32_t ack;
	uint32_t len; /* of its data, as the IP header has it */
	/* In a run that is taken: data that earlier followers send its way. Else: the next number
	 * due. */
	uint32_t before;
	uint32_t ended; /* flows that left the table by its doing, linked by `next` */
	uint16_t port[2];
	uint16_t window;
	uint16_t earlier; /* in its bucket, or WPL_NO_LINK */
	uint16_t later;
	uint16_t head; /* of its run; it may be itself */
	uint16_t tail; /* of a head: the run's last */
	uint8_t flags;
	uint8_t wscale;
	uint32_t spare; /* an entry made ready for it, plus 1; or 0 */
};

/* What the followers in a run add up to in one direction. */
struct wpl_flow_way {
	uint64_t offset; /* where its data begins, once the run is taken */
	uint32_t packets;
	uint32_t bytes;
	uint32_t seq; /* of its first data */
	uint32_t len;
	uint32_t ack;
	uint16_t window;
	uint8_t tcp_flags;
};

struct wpl_flow_run {
	struct wpl_flow_way ways[2]; /* [0] is that of its head */
	uint32_t flags;              /* of its followers' visits */
};

/* For each direction of a flow in the slice: its last visit with bytes, and a history page. */
struct wpl_flow_recall {
	uint32_t pages[2];
	uint16_t last[2];
};

/* What a visit with WPL_VISIT_PAGED has left to do after the turn. */
struct wpl_flow_copy {
	const uint8_t *data;
	uint32_t len;
	uint32_t page;
	uint32_t at;
	uint32_t awaits; /* of the flow's first such visit in the slice: `paged` before it, */
	uint32_t serial; /* and after it; else 0 */
	uint32_t overlaps;
};

struct wpl_flow_level {
	struct wpl_visit visits[WPL_SLICE];
	struct wpl_flow_segment segments[WPL_SLICE];
	uint8_t leaders[WPL_SLICE]; /* the first packet of each bucket */
	uint32_t n_leaders;
};

struct wpl_flow_fast {
	struct wpl_flow_level outer;
	struct wpl_visits visits;
	uint32_t swept[WPL_SLICE]; /* flows that a sweep took out, linked by `next` */
	uint32_t agreed;           /* a value that one thread has read for the team */
};

struct wpl_flow_scratch {
	struct wpl_flow_level inner[WPL_MAX_LEVELS - 1];
	struct wpl_flow_run runs[WPL_MAX_LEVELS][WPL_SLICE];
	struct wpl_flow_copy copies[WPL_MAX_LEVELS][WPL_SLICE];
	struct wpl_flow_recall recalls[WPL_MAX_LEVELS][WPL_SLICE];
};

/* The body of a flow event. */
struct WPL_ALIGNED(16) wpl_flow_record {
	struct wpl_tuple tuple;
	uint16_t app;
	uint8_t state;
	uint8_t flags;
	uint64_t id;
	uint64_t packets[2];
	uint64_t bytes[2];
	uint64_t first_time;
	uint64_t last_time;
	uint8_t tcp_flags[2];
};

/* Where everything is. */
struct wpl_flows {
	const struct wpl_ctx *ctx;
	const struct wpl_flow_image *image;
	struct wpl_flow_shared *shared;
	struct wpl_flow *entries;
	struct wpl_page *pages;
	struct wpl_flow_fast *fast;
	uint32_t wants;
};

WPL_DP struct wpl_flows wpl_flows_of(const struct wpl_ctx *ctx)
{
	const struct wpl_flow_image *image = (const struct wpl_flow_image *)wpl_image(ctx);
	uint8_t *state = (uint8_t *)wpl_shared_state(ctx);
	struct wpl_flows flows = {ctx,
	                          image,
	                          (struct wpl_flow_shared *)state,
	                          (struct wpl_flow *)(state + image->flows_at),
	                          (struct wpl_page *)(state + image->pages_at),
	                          (struct wpl_flow_fast *)wpl_fast(ctx),
	                          ctx->generation->wants};

	return flows;
}

WPL_DP struct wpl_flow_scratch *wpl_flow_scratch_of(const struct wpl_flows *flows)
{
	return (struct wpl_flow_scratch *)wpl_scratch(flows->ctx);
}

WPL_DP struct wpl_flow_level *wpl_flow_level_of(const struct wpl_flows *flows, uint32_t level)
{
	return level ? &wpl_flow_scratch_of(flows)->inner[level - 1] : &flows->fast->outer;
}

WPL_DP struct wpl_flow_table *wpl_flow_table_of(const struct wpl_flows *flows, bool tunnels)
{
	uint32_t index = tunnels ? flows->ctx->frame->n_lanes : flows->ctx->lane->index;

	return (struct wpl_flow_table *)((uint8_t *)flows->shared + flows->image->tables_at +
	                                 index * flows->image->table_bytes);
}

WPL_DP uint32_t *wpl_flow_buckets(struct wpl_flow_table *table)
{
	return (uint32_t *)(table + 1);
}

WPL_DP uint32_t *wpl_flow_cells(const struct wpl_flows *flows, uint64_t at)
{
	return (uint32_t *)((uint8_t *)flows->shared + at);
}

/* The whole team calls it, and gets the first thread's value. */
WPL_DP uint32_t wpl_flow_agree(const struct wpl_flows *flows, uint32_t value)
{
	wpl_sync();
	if (wpl_rank() == 0)
		flows->fast->agreed = value;
	wpl_sync();
	return flows->fast->agreed;
}

WPL_DP uint32_t wpl_flow_kind_of(uint32_t proto)
{
	if (proto == WPL_IP_TCP)
		return WPL_KIND_TCP;
	if (proto == WPL_IP_UDP)
		return WPL_KIND_UDP;
	return proto == WPL_IP_ICMP || proto == WPL_IP_ICMPV6 ? WPL_KIND_ICMP : WPL_KIND_OTHER;
}

#endif
