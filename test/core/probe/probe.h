/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Modules that exist to exercise the frame, and the packets that drive them. They are also an
 * example of a catalog built outside the library. In chain order, after the filter:
 *
 *  - table: takes edits. Its line is the table's value for the packet's key.
 *  - reshape: rewrites, grows, emits and redirects, as the packet's op says.
 *  - slow: the step that is ordered in one flow. Its line is a hash of the flow so far.
 *  - stuck: hangs or traps, as the packet's op says.
 *  - count: the unordered and the lane-ordered step. Its line is a like hash, of whole payloads.
 *  - place: its line is the packet's place in the schedule, from 1.
 *  - port: its line is the destination port, as the decoder last saw it.
 */
#ifndef TEST_CORE_PROBE_H
#define TEST_CORE_PROBE_H

#include <stdint.h>

/* Offsets in a probe packet, behind its Ethernet header. */
enum {
	PROBE_KEY = 14,
	PROBE_OP,
	PROBE_ARG,
	PROBE_SERIAL = 18, /* four bytes, big-endian */
	PROBE_BYTES = 22,
	PROBE_HOLD = 24 /* four bytes, of a PROBE_HANG alone */
};

enum probe_op {
	PROBE_PLAIN,
	/* For reshape. */
	PROBE_INVERT, /* the last byte */
	PROBE_PUSH,   /* ARG bytes of 0xaa in front */
	PROBE_PULL,   /* ARG bytes off the front, and decode again */
	PROBE_APPEND, /* ARG bytes of 0xbb */
	PROBE_TRIM,   /* ARG bytes off the end */
	PROBE_EMIT,   /* a copy to port ARG */
	PROBE_PORTS,  /* leave by the ports of mask ARG */
	/* For slow. Others packets only follow their flow. */
	PROBE_JOB,   /* of ARG pieces, that nobody awaits and that raises an event */
	PROBE_AWAIT, /* the same, awaited */
	PROBE_DENY,  /* the same, and it drops the packet */
	PROBE_STALL, /* awaited; lasts until a later PROBE_GO with the same ARG */
	PROBE_GO,
	/* For count. */
	PROBE_EVENT, /* with ARG * 16 bytes of padding */
	/* For stuck. */
	PROBE_HANG, /* until the host zeroes PROBE_HOLD in the packet's mbuf */
	PROBE_DOZE, /* the same, but a thread of the host sleeps meanwhile */
	PROBE_TRAP,
};

#define PROBE_KEYS 256u
#define PROBE_MIX(hash, value) (((hash) ^ (value)) * 16777619u + 1)

/* Each value stands twice, far apart, so that half an edit would show. */
struct probe_table {
	uint32_t values[PROBE_KEYS];
	uint32_t again[PROBE_KEYS];
};

struct probe_flows {
	uint32_t hashes[PROBE_KEYS];
	uint32_t released[PROBE_KEYS];
};

struct probe_event {
	uint32_t hash;
	uint32_t in_all_lanes; /* events of the count stage before this one */
};

#endif
