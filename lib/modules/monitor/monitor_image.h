/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The monitor: who talks to whom, from the outermost IP header alone.
 *
 * A packet adds to its protocol and to its conversation, and to nothing else. A conversation names
 * its two hosts, so a reader sums hosts and networks from it, and a host that takes part in all
 * traffic is no point of contention. Only a packet whose conversation found no room adds to its
 * hosts' own counts.
 *
 * Both tables belong to all lanes and only grow. Entries are dense, in order of arrival, so that a
 * reader copies no more than is in use, and an index means the same thing in every copy. They are
 * found through open-addressed slots, at most half full: 72 to 80 bytes for each entry in all.
 */
#ifndef WPL_MONITOR_IMAGE_H
#define WPL_MONITOR_IMAGE_H

#include "dp/layout.h"

enum wpl_monitor_counter {
	WPL_MONITOR_NO_CONVERSATION,
	WPL_MONITOR_N_COUNTERS
};

enum wpl_monitor_kind {
	WPL_MONITOR_HOSTS,
	WPL_MONITOR_CONVERSATIONS,
	WPL_MONITOR_N_TABLES
};

/* A slot is 0, or busy, or has an entry's number (its index plus 1) under the key's tag. */
#define WPL_MONITOR_NUMBER_BITS 27
#define WPL_MONITOR_NUMBER_MASK ((1u << WPL_MONITOR_NUMBER_BITS) - 1)
#define WPL_MONITOR_MAX_ENTRIES (1u << (WPL_MONITOR_NUMBER_BITS - 1))
#define WPL_MONITOR_SLOT_BUSY UINT32_MAX

/* An entry's `about`: the IP version, and above it the numbers of a conversation's hosts, or 0. */
#define WPL_MONITOR_HOST_SHIFT(side) (8 + (side)*WPL_MONITOR_NUMBER_BITS)

struct wpl_traffic {
	uint64_t packets;
	uint64_t bytes;
};

/* An IPv4 key is one word, so that a packet touches only the first 32 bytes. */
struct WPL_ALIGNED(64) wpl_monitor_entry {
	uint64_t about; /* written last */
	struct wpl_traffic sent;
	union {
		uint64_t key[4];
		struct {
			uint64_t address[2];
			struct wpl_traffic received;
		} host;
	};
};

struct wpl_monitor_table {
	/* Offsets in the shared state. */
	uint64_t slots_at;
	uint64_t entries_at;
	uint32_t slot_mask;
	uint32_t capacity;
};

struct wpl_monitor_image {
	struct wpl_monitor_table tables[WPL_MONITOR_N_TABLES];
	uint64_t protocols_at; /* a struct wpl_monitor_protocols for each copy of the counters */
};

/* Addresses that found no room are counted by a HyperLogLog sketch, to within about 0.8%. */
#define WPL_MONITOR_SKETCH_BITS 14
#define WPL_MONITOR_SKETCH_CELLS (1u << WPL_MONITOR_SKETCH_BITS)

/* The start of the shared state. */
struct wpl_monitor_shared {
	struct wpl_hot taken[WPL_MONITOR_N_TABLES]; /* may pass the capacity by a little */
	struct wpl_hot n_copies;
	struct wpl_traffic ether_types[1 << 16];   /* of frames without IP addresses */
	uint32_t sketch[WPL_MONITOR_SKETCH_CELLS]; /* a bit for each rank seen */
};

struct wpl_monitor_protocols {
	struct wpl_traffic of[2 * 256]; /* IPv4's, then IPv6's */
};

#endif
