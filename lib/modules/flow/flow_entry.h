/* SPDX-License-Identifier: BSD-3-Clause */

/* A flow as the table holds it, and the pages that keep its streams' bytes. */
#ifndef WPL_FLOW_ENTRY_H
#define WPL_FLOW_ENTRY_H

#include "dp/layout.h"

#define WPL_PAGE_BYTES 2048u
#define WPL_HISTORY_BYTES WPL_PAGE_BYTES

/*
 * Bytes that came ahead of a hole, at a multiple of WPL_PAGE_BYTES in their stream; or a stream's
 * history, which ends where the page does. Pages are known by their index plus 1.
 */
struct WPL_ALIGNED(32) wpl_page {
	uint64_t offset; /* of data[0]; of a history, the offset of its end */
	uint32_t next;
	uint32_t last;      /* in the first page of a list */
	uint32_t first;     /* the start of the bytes that it has */
	uint32_t valid;     /* their end; of a history, their number */
	uint32_t scattered; /* there are holes between those two, and `claimed` tells where */
	uint32_t reserved;
	/* A bit for each byte: given to a segment in the turn; copied after it. */
	uint32_t claimed[WPL_PAGE_BYTES / 32];
	uint32_t present[WPL_PAGE_BYTES / 32];
	uint8_t data[WPL_PAGE_BYTES];
};

enum wpl_side_flags {
	WPL_SIDE_SYNCED = 1 << 0, /* `base` is known */
	WPL_SIDE_SYN = 1 << 1,
	WPL_SIDE_FIN = 1 << 2,
	WPL_SIDE_ACKED = 1 << 3,      /* `acked` is known */
	WPL_SIDE_GAP = 1 << 4,        /* the last bytes before `next` were never seen */
	WPL_SIDE_HOLE_ACKED = 1 << 5, /* since `hole_time` */
	WPL_SIDE_ENDED = 1 << 6,      /* its visit with WPL_VISIT_FIN has been */
};

#define WPL_NO_WSCALE 0xffu

/* What one end has sent. */
struct wpl_side {
	uint64_t packets;
	uint64_t bytes;
	uint64_t next;  /* the offset up to which the stream has been delivered */
	uint32_t base;  /* the sequence number of offset 0 */
	uint32_t sent;  /* that of the end of its data */
	uint32_t acked; /* by the other end */
	uint32_t pages;
	uint32_t history;
	uint16_t window; /* the largest that it has announced, unscaled */
	uint16_t vlan;   /* side 0 has the first packet's outer tag, side 1 its inner */
	uint8_t flags;
	uint8_t wscale;
	uint8_t tcp_flags;  /* all that it has sent; ICMP: the first type */
	uint8_t hole_time;  /* ICMP: the first code */
	uint16_t syn_bytes; /* of the SYNs that ask to start the connection anew */
	uint8_t syn_packets;
	uint8_t in_port;
};

enum wpl_flow_state {
	WPL_FLOW_NEW,
	WPL_FLOW_ESTABLISHED,
	WPL_FLOW_CLOSED,
	WPL_N_FLOW_STATES
};

enum wpl_flow_flags {
	WPL_FLOW_PROVISIONAL = 1 << 0,
	WPL_FLOW_MIDSTREAM = 1 << 1,
	WPL_FLOW_RESET = 1 << 2,
	/* Why it has left the table, if not by a timeout. */
	WPL_FLOW_REUSED = 1 << 3,
	WPL_FLOW_EVICTED = 1 << 4,
	WPL_FLOW_SHUTDOWN = 1 << 5,
};

/* Those who take a flow's visits in order. The first two have a word in it. */
enum wpl_flow_slot {
	WPL_SLOT_L7,
	WPL_SLOT_IDS,
	WPL_SLOT_HISTORY,
	WPL_SLOT_PAGES, /* only slices that use its pages: see `paged` */
	WPL_SLOT_DONE,
	WPL_N_SLOTS
};

/* The fields of `scope`. */
#define WPL_SCOPE_VLANS 0xffffffu
#define WPL_SCOPE_LEVEL_SHIFT 24
#define WPL_SCOPE_IPV6 (1u << 26)

/* Index 0 is the client, 1 the server. Later stages may read the key, first_time and first_frame.
 */
struct wpl_flow {
	uint32_t next; /* in its bucket: index plus 1 */
	uint32_t scope;
	uint32_t zone;    /* the protocol; above it, the tunnel's network identifier */
	uint16_t port[2]; /* ICMP: the type that each sends */
	uint32_t addr[2][4];
	uint64_t last_time;
	uint8_t state;
	uint8_t flags;
	uint16_t app;    /* the l7 stage's */
	uint32_t serial; /* slices that have visited it */
	struct wpl_side sides[2];
	uint32_t turns[WPL_N_SLOTS];
	uint32_t paged; /* `serial`, when a slice last used its pages */
	uint32_t words[2];
	uint64_t first_time;
	uint64_t first_frame;
	uint32_t syn_seq; /* see syn_packets */
	uint32_t syn_after_us;
};

WPL_DP uint32_t wpl_flow_proto(const struct wpl_flow *flow)
{
	return flow->zone & 0xff;
}

#endif
