/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The IPFIX meter: a cache of one-way flows for each lane, whose records leave as events.
 *
 * It is apart from the flow stage, which follows connections: that counts a tunnel's packets at
 * every level and a datagram's fragments as one, and leaves packets out when it is full. Here each
 * IP packet is in exactly one record. A flow that meets a full bucket sends the record nearest to
 * its end out early, so the cache is never full.
 *
 * A lane's cache changes only in its turn. Timeouts are judged in whole seconds, so that the
 * packets of one flow and second can be added up beforehand. A flow takes 88 bytes.
 */
#ifndef WPL_IPFIX_IMAGE_H
#define WPL_IPFIX_IMAGE_H

#include "dp/layout.h"

enum wpl_ipfix_counter {
	WPL_IPFIX_EVICTED,
	/* The exporter's. */
	WPL_IPFIX_RECORDS,
	WPL_IPFIX_MESSAGES,
	WPL_IPFIX_SEND_ERRORS,
	WPL_IPFIX_N_COUNTERS
};

/* The values of flowEndReason (RFC 5102, 5.11.3). */
enum wpl_ipfix_end {
	WPL_IPFIX_IDLE = 1,
	WPL_IPFIX_ACTIVE = 2,
	WPL_IPFIX_FORCED = 4,
	WPL_IPFIX_NO_ROOM = 5,
};

struct wpl_ipfix_key {
	uint32_t src[4];
	uint32_t dst[4];
	uint16_t sport; /* ICMP: the type */
	uint16_t dport; /* ICMP: the code */
	uint16_t vlan;  /* the outer identifier; above it, WPL_IPFIX_V6 */
	uint8_t proto;
	uint8_t in_port;
};

#define WPL_IPFIX_V6 0x8000u
#define WPL_IPFIX_KEY_WORDS (sizeof(struct wpl_ipfix_key) / sizeof(uint64_t))

/* Also the body of an event. One without packets asks the exporter to send what it has. */
struct WPL_ALIGNED(16) wpl_ipfix_record {
	union {
		struct wpl_ipfix_key key;
		uint64_t words[WPL_IPFIX_KEY_WORDS];
	};
	uint64_t packets;
	uint64_t bytes;
	uint64_t first_ns;
	uint64_t last_ns;
	uint8_t tcp_flags;
	uint8_t tos; /* of its first packet */
	uint8_t end;
};

#define WPL_IPFIX_WAYS 8u

struct WPL_ALIGNED(64) wpl_ipfix_bucket {
	uint32_t tags[WPL_IPFIX_WAYS];
	uint32_t due_s[WPL_IPFIX_WAYS]; /* when the record ends; 0 if there is none */
};

/* A lane's state. The buckets follow, and then their records. */
struct WPL_ALIGNED(128) wpl_ipfix_cache {
	uint32_t hand;    /* the next bucket to sweep */
	uint32_t emptied; /* buckets, since the stop */
	uint32_t flushed_s;
};

struct wpl_ipfix_image {
	uint32_t n_buckets; /* a power of two, and at least WPL_SLICE */
	uint32_t idle_s;
	uint32_t active_s;
	bool frame_bytes;
};

/* A record for each packet. After the turn, it holds the one that the packet has ended, if any. */
struct wpl_ipfix_scratch {
	struct wpl_ipfix_record records[WPL_SLICE];
	uint32_t tags[WPL_SLICE];
};

#endif
