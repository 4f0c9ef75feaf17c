/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * One OpenFlow table: of the flows that match a packet, that of highest priority acts on it.
 *
 * The flows lie in the hash tables of a classifier (dp/classify.h), one for each wildcard pattern
 * or for several that share enough bits, so each can be added or deleted alone. The classifier
 * gives a flow's number. Its record has its counters, its times and the first step of its actions;
 * further steps are linked from a pool. A flow takes about 240 bytes.
 *
 * Unlike other images, this one has lines that the data path writes: `use` in each record, and the
 * clock. They belong to these flows, so a reload starts them afresh. An edit writes over a `use`
 * only when it gives the record to a new flow.
 *
 * A timeout is judged by the packet that finds the flow, which marks it expired and searches on.
 * The host later takes it out of the classifier, and keeps the record until it needs the room. In
 * an ordered lane the actions run in a turn, and one packet at a time if a flow expires or NORMAL
 * learns something in that slice.
 */
#ifndef WPL_OPENFLOW_IMAGE_H
#define WPL_OPENFLOW_IMAGE_H

#include "modules/l2/learn.h"

enum wpl_openflow_counter {
	WPL_OF_MISS,
	WPL_OF_DROPPED,
	WPL_OF_LOCAL,
	WPL_OF_CONTROLLER,
	WPL_OF_NO_PORT,
	WPL_OF_RESERVED,
	WPL_OF_TTL,
	WPL_OF_RUNT,
	WPL_OF_NO_ROOM,
	WPL_OF_EXPIRED,
	WPL_OF_LEARN_FULL,
	WPL_OF_N_COUNTERS
};

/* Where the fields begin in the key, in bits. An IPv6 address has its lower half first. */
enum wpl_openflow_place {
	WPL_OF_AT_TYPE = 0, /* these two are the classifier's ranges */
	WPL_OF_AT_IN_PORT = 16,
	WPL_OF_AT_TP_DST = 32,
	WPL_OF_AT_TP_SRC = 48,
	WPL_OF_AT_ETH_DST = 64,
	WPL_OF_AT_TOS = 112,
	WPL_OF_AT_PROTO = 120,
	WPL_OF_AT_ETH_SRC = 128,
	WPL_OF_AT_TCI = 176,
	WPL_OF_AT_LABEL = 192,
	WPL_OF_AT_TCP_FLAGS = 212,
	WPL_OF_AT_TTL = 224,
	WPL_OF_AT_FRAGMENT = 232,
	/* The rest means what the type says. */
	WPL_OF_AT_NW_DST = 256,
	WPL_OF_AT_NW_SRC = 288,
	WPL_OF_AT_ARP_SHA = 384,
	WPL_OF_AT_ARP_THA = 448,
	WPL_OF_AT_IPV6_DST = 256,
	WPL_OF_AT_IPV6_SRC = 384,
};

#define WPL_OF_KEY_WORDS 8u
#define WPL_OF_TAGGED 0x1000u /* in the key's tag control word, in place of the DEI bit */
#define WPL_OF_FRAGMENT_ANY 1u
#define WPL_OF_FRAGMENT_LATER 2u
#define WPL_OF_TYPE_NONE 0x05ffu /* 802.2 without an ether type */
#define WPL_OF_TYPE_RARP 0x8035u

#define WPL_OF_RANK(priority, flow) ((uint64_t)(UINT16_MAX - (priority)) << 32 | (flow))

enum wpl_openflow_kind {
	WPL_OF_END, /* `value` is the counter to drop under, if nothing was sent */
	/* Outputs. `value` and `mask` are the lower and upper half of a set of ports. */
	WPL_OF_OUTPUT,
	WPL_OF_IN_PORT,
	WPL_OF_FLOOD,
	WPL_OF_NORMAL,
	/* Rewrites. A SET changes the bits of `mask` in the 32 at `offset` of its header. */
	WPL_OF_SET_ETHER,
	WPL_OF_SET_ARP,
	WPL_OF_SET_IPV4,
	WPL_OF_SET_IPV6,
	WPL_OF_SET_PORTS,
	WPL_OF_SET_TCI, /* of the outer tag, which comes or goes with the bit WPL_OF_TAGGED */
	WPL_OF_PUSH_TAG,
	WPL_OF_DEC_TTL,
};

struct WPL_ALIGNED(16) wpl_openflow_step {
	uint8_t kind;
	uint8_t offset;
	uint32_t next; /* in the pool; 0: none */
	uint32_t value;
	uint32_t mask;
};

struct WPL_ALIGNED(16) wpl_openflow_use {
	uint64_t packets;
	uint64_t bytes;
	uint64_t used_ns; /* kept only with an idle timeout */
	uint32_t expired;
	uint32_t serial; /* tells the host whether the device has this flow's record yet */
};

/* Whether a flow has NORMAL, and whether that sees the frame as it came. */
enum wpl_openflow_learning {
	WPL_OF_LEARNS_NOTHING,
	WPL_OF_LEARNS_PLAINLY,
	WPL_OF_LEARNS_REWRITTEN
};

struct WPL_ALIGNED(16) wpl_openflow_terms {
	uint64_t added_ns : 62; /* 0: at the clock's start */
	uint64_t learning : 2;
	uint32_t line;
	uint16_t idle_s;
	uint16_t hard_s;
};

struct wpl_openflow_flow {
	struct wpl_openflow_use use;
	struct wpl_openflow_terms terms;
	struct wpl_openflow_step first;
};

/* If packets carry the wall clock's time, the host sets the start. If not, the data path keeps it.
 */
struct WPL_ALIGNED(16) wpl_openflow_clock {
	uint64_t start_ns;
	uint64_t now_ns; /* 0: no packet yet */
};

/* The classifier follows; then the records and the pool, at these offsets. */
struct WPL_ALIGNED(128) wpl_openflow_image {
	uint64_t flows_at;
	uint64_t steps_at;
	struct wpl_learn_table learned;
	uint64_t ports; /* that a flood goes to */
	bool keeps_time;
	struct wpl_openflow_clock clock;
};

WPL_DP struct wpl_openflow_flow *wpl_openflow_flow_at(const struct wpl_openflow_image *image,
                                                      uint32_t number)
{
	return (struct wpl_openflow_flow *)((uintptr_t)image + image->flows_at) + number;
}

WPL_DP struct wpl_openflow_step *wpl_openflow_step_at(const struct wpl_openflow_image *image,
                                                      uint32_t number)
{
	return (struct wpl_openflow_step *)((uintptr_t)image + image->steps_at) + number;
}

WPL_DP bool wpl_openflow_is_output(struct wpl_openflow_step step)
{
	return step.kind >= WPL_OF_OUTPUT && step.kind <= WPL_OF_NORMAL;
}

WPL_DP bool wpl_openflow_is_timed(const struct wpl_openflow_terms *terms)
{
	return terms->idle_s | terms->hard_s;
}

WPL_DP bool wpl_openflow_is_overdue(const struct wpl_openflow_terms *terms, uint64_t start_ns,
                                    uint64_t used_ns, uint64_t now_ns)
{
	uint64_t added_ns = terms->added_ns ? (uint64_t)terms->added_ns : start_ns;
	uint64_t second = 1000000000;

	return (terms->hard_s && now_ns > added_ns + terms->hard_s * second) ||
	       (terms->idle_s &&
	        now_ns > (used_ns > added_ns ? used_ns : added_ns) + terms->idle_s * second);
}

#endif
