/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The unpack stage: it puts fragmented datagrams together and opens tunnels, for the stages after
 * it (dp/views.h). Packets are neither changed nor held.
 *
 * A slice is worked on level by level: its fragments, then its tunnels, then the fragments in
 * those. Only a slice with fragments waits for the lane's earlier slices (dp/milestone.h).
 *
 * A lane's state is a struct wpl_unpack_state and, behind it:
 *
 *  - A table of unfinished datagrams, in sets of 16. One thread takes a slice's fragments of one
 *    set in arrival order, and a full set gives up its oldest datagram. Each datagram has a map
 *    with a bit for every 8 bytes that have come.
 *  - The log: every fragment's bytes, in arrival order, in a ring. Nothing is freed. A datagram
 *    whose oldest piece lies more than `window` bytes back has lost its bytes, which thus does not
 *    depend on how packets fall into slices.
 *  - The bench, twice the log's size, where whole datagrams lie until their slices end. Slices take
 *    room from its front, and one that finds it half used waits for the earlier ones to end.
 *
 * That is 1.1 KB for a datagram, and a little over three times the window.
 */
#ifndef WPL_UNPACK_IMAGE_H
#define WPL_UNPACK_IMAGE_H

#include <warpline/module.h>

#include "dp/views.h"

/* Each fault is followed by the counter that takes its place with on_fault=forward. */
enum wpl_unpack_counter {
	WPL_DEFRAG_OVERLAP,
	WPL_DEFRAG_OVERLAP_PASSED,
	WPL_DEFRAG_TOO_MANY,
	WPL_DEFRAG_TOO_MANY_PASSED,
	WPL_DEFRAG_MALFORMED,
	WPL_DEFRAG_MALFORMED_PASSED,
	WPL_DEFRAG_NO_ROOM,
	WPL_DEFRAG_NO_ROOM_PASSED,
	WPL_TUNNEL_TOO_DEEP,
	WPL_TUNNEL_TOO_DEEP_PASSED,
	WPL_DEFRAG_REUSED,
	WPL_DEFRAG_FRAGMENTS,
	WPL_DEFRAG_DUPLICATES,
	WPL_DEFRAG_DATAGRAMS,
	WPL_DEFRAG_COMPLETED,
	WPL_DEFRAG_TIMED_OUT,
	WPL_DEFRAG_EVICTED,
	WPL_TUNNEL_OPENED,
	WPL_TUNNEL_MALFORMED,
	WPL_UNPACK_N_COUNTERS
};

struct wpl_unpack_image {
	uint64_t timeout_ns;
	uint64_t window;
	uint64_t log_bytes; /* the window, and what one slice can add */
	/* Offsets in a lane's state. */
	uint64_t datagrams_at;
	uint64_t maps_at;
	uint64_t log_at;
	uint64_t bench_at;
	uint32_t n_sets;
	uint32_t max_fragments;
	uint32_t depth;
	uint16_t vxlan_port;
	uint16_t geneve_port;
	uint16_t gtp_port;
};

#define WPL_DEFRAG_WAYS 16u
#define WPL_DEFRAG_MAP_WORDS (65536u / 8 / 64)
/* A piece may run past the ring's end by this much: link and IP headers, and 64 KB. */
#define WPL_DEFRAG_MAX_PIECE (68u * 1024)

/* The sets' tags follow: for each datagram the hash of its key, or 0 if the place is free. */
struct WPL_ALIGNED(128) wpl_unpack_state {
	struct wpl_milestone done;
	uint64_t logged; /* bytes, ever: a position in the log */
	uint32_t bench_used;
};

/* Both addresses; the identification; the VLANs; the tunnel's network; version, level, protocol. */
#define WPL_DEFRAG_KEY_WORDS 12u

struct wpl_datagram {
	uint32_t key[WPL_DEFRAG_KEY_WORDS];
	uint64_t born_ns; /* under prevention, the time of its latest fragment */
	/* Positions of its pieces. */
	uint64_t oldest;
	uint64_t newest;
	uint64_t front; /* the one with the headers, once bit 0 of the map is set */
	uint32_t n_pieces;
	uint32_t units;  /* bits set in the map */
	uint32_t reach;  /* the furthest end so far; the map is stale beyond it */
	uint32_t total;  /* 0 until the last fragment has come */
	uint32_t intact; /* bytes before the first that a snap length cut off */
	/* From the front piece's struct wpl_headers. */
	uint16_t sport;
	uint16_t dport;
	uint8_t proto;
	uint8_t flags;
};

/* A fragment in the log. Its headers follow if it is a first fragment, and then its data. */
struct WPL_ALIGNED(16) wpl_defrag_piece {
	uint64_t previous; /* position of the datagram's piece before it */
	uint32_t offset;
	uint32_t len;
	uint32_t captured;
	uint32_t header_bytes; /* from the frame's start, without IPv6's fragment header */
	uint32_t link;
	uint16_t l3;
	bool more;
	uint8_t next_header; /* IPv6: what the fragment header names */
	uint32_t named_at;   /* IPv6: the byte that names the fragment header */
};

/* A packet's fragment, at the level that the slice is working on. */
struct wpl_fragment {
	struct wpl_defrag_piece piece;
	uint32_t key[WPL_DEFRAG_KEY_WORDS];
	uint64_t position;
	uint32_t tag; /* 0: there is none */
	uint32_t data_at;
	/* The datagram that it completes, if n_pieces is not 0. */
	uint64_t front;
	uint32_t n_pieces;
	uint32_t total;
	uint32_t intact;
	uint32_t bench_at;
};

struct wpl_unpack_scratch {
	struct wpl_pkt views[WPL_MAX_LEVELS * WPL_SLICE];
	struct wpl_fragment fragments[WPL_SLICE];
	uint64_t log_start; /* of this level's pieces */
	uint64_t log_end;
};

WPL_DP const struct wpl_unpack_image *wpl_unpack_image_of(const struct wpl_ctx *ctx)
{
	return (const struct wpl_unpack_image *)wpl_image(ctx);
}

WPL_DP struct wpl_unpack_state *wpl_unpack_state_of(const struct wpl_ctx *ctx)
{
	return (struct wpl_unpack_state *)wpl_lane_state(ctx);
}

WPL_DP struct wpl_unpack_scratch *wpl_unpack_scratch_of(const struct wpl_ctx *ctx)
{
	return (struct wpl_unpack_scratch *)wpl_scratch(ctx);
}

WPL_DP void wpl_unpack_fault(const struct wpl_ctx *ctx, struct wpl_pkt *pkt, uint32_t reason)
{
	if (ctx->frame->forward_on_fault)
		wpl_count(ctx, reason + 1, 1);
	wpl_fault(ctx, pkt, reason);
}

#endif
