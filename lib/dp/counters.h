/* SPDX-License-Identifier: BSD-3-Clause */

/* The frame's own counters. Those of the modules are numbered after them. */
#ifndef WPL_DP_COUNTERS_H
#define WPL_DP_COUNTERS_H

/* X(id, name, kind, help). The decode counters are in the order of enum wpl_decode_error. */
/* clang-format off */
#define WPL_FRAME_COUNTERS(X) \
	X(FORWARDED, "forwarded", TOTAL, "packets that the stages passed and a port took") \
	X(DECODE_CUT_SHORT, "decode.cut_short", OTHER, "the capture ends inside a header") \
	X(DECODE_BAD_LINK, "decode.bad_link", OTHER, "malformed link header, tag or label") \
	X(DECODE_BAD_IPV4, "decode.bad_ipv4", OTHER, "malformed IPv4 header") \
	X(DECODE_BAD_IPV6, "decode.bad_ipv6", OTHER, "malformed IPv6 or extension header") \
	X(DECODE_BAD_TRANSPORT, "decode.bad_transport", OTHER, "malformed transport header") \
	X(DECODE_TOO_DEEP, "decode.too_deep", OTHER, "too many tags, labels or extension headers") \
	X(RECEIVED, "received", TOTAL, "packets taken from the ports or the application") \
	X(RX_TOO_LONG, "rx.too_long", DROPPED, "longer, or in more segments, than a burst holds") \
	X(RX_COPIED, "rx.copied", OTHER, "packets copied because their pool is not registered") \
	X(SHED, "overload.shed", DROPPED, "its address pair was shed during an overload") \
	X(NO_MBUF, "pool.empty", DROPPED, "no mbuf for a packet that had to be copied") \
	X(TX_FULL, "tx.full", DROPPED, "the port's queue stayed full") \
	X(TX_NO_PORT, "tx.no_port", DROPPED, "sent to no port, or to one that is not attached") \
	X(TX_COPIES_LOST, "tx.copies_lost", OTHER, "emitted packets and flooded copies not sent") \
	X(EMITTED, "tx.emitted", OTHER, "packets made by the stages") \
	X(SPILL_FULL, "spill.full", DROPPED, "no room for a rewritten packet") \
	X(JOBS_FULL, "jobs.full", DROPPED, "no room to queue or hold a packet's slow work") \
	X(HELD, "jobs.held", OTHER, "packets that waited for a verdict outside their burst") \
	X(UNINSPECTED, "fault.forwarded", OTHER, "packets passed uninspected by on_fault=forward") \
	X(EVENTS_LOST, "events.lost", OTHER, "events that met a full queue") \
	X(STOPPED, "engine.stopped", DROPPED, "in the engine when it failed, or never collected") \
	X(BURSTS, "engine.bursts", OTHER, "bursts handed to the engine") \
	X(FAULT_DROPPED, "fault.dropped", DROPPED, "came while the engine was stalled or had failed") \
	X(STALLS, "engine.stalls", OTHER, "times that the heartbeat found the engine stalled")

enum wpl_frame_counter {
#define WPL_ENUMERATE(id, name, kind, help) WPL_C_##id,
	WPL_FRAME_COUNTERS(WPL_ENUMERATE)
#undef WPL_ENUMERATE
	WPL_N_FRAME_COUNTERS
};
/* clang-format on */

#endif
