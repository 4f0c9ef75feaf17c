/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What the IDS keeps of a flow, what a job is given, and what it works with.
 *
 * Only a flow's jobs touch its session, one at a time. The threads of the job's group share
 * struct wpl_ids_work, and change it in step. Sessions, marks and windows are blocks of the
 * parsers' heap.
 */
#ifndef WPL_IDS_SESSION_H
#define WPL_IDS_SESSION_H

#include "ids_clause.h"
#include "ids_slots.h"
#include "ids_trackers.h"
#include "proto/proto.h"

/*
 * Rules without a buffer read a stream through a window. A *message* is what one side sends until
 * the other speaks, or one HTTP message. It is read in chunks, each with some bytes before it, so
 * that all bounds are offsets in the stream, wherever its segments end.
 */
#define WPL_IDS_CHUNK_BYTES 6144u
#define WPL_IDS_OVERLAP_BYTES (2048u - WPL_HEAP_SLACK)
/* What is kept of the message before. With both, a window just fills a block. */
#define WPL_IDS_MEMORY_BYTES (WPL_HEAP_UNIT - WPL_HEAP_SLACK)

struct wpl_ids_window {
	uint32_t block;
	uint32_t stream_bytes; /* so far, modulo 2^32 */
	uint16_t len;
	uint16_t start;   /* of the chunk, behind what is kept from before */
	uint16_t clean;   /* leading bytes in which the literals have given no candidate */
	uint32_t context; /* the rules, the protocol and the traits at the last look */
	bool midway;      /* the chunk is not its message's first */
	bool unsettled;   /* another look could find more */
};

/* A body that has been inspected in part. */
struct wpl_ids_body {
	uint32_t scanned;
	uint32_t generation; /* of the image that its marks name */
	uint32_t context;    /* as a window's */
	bool head_sighted;   /* its message's other buffers give a candidate */
};

enum wpl_ids_mark_kind {
	WPL_IDS_MARK_BIT,
	WPL_IDS_MARK_INT,
	/* Rules that have matched and must not again, by direction. */
	WPL_IDS_MARK_IN_CHUNK,
	WPL_IDS_MARK_IN_TRANSACTION = WPL_IDS_MARK_IN_CHUNK + 2,
	WPL_IDS_MARK_IN_BODY = WPL_IDS_MARK_IN_TRANSACTION + 2, /* see ids_body.h */
};

struct wpl_ids_mark {
	uint32_t name;
	uint32_t kind;
	uint64_t value;
};

struct wpl_ids_state {
	uint64_t summary; /* for each flowbit and flowint ever set, the bit of its name modulo 64 */
	struct wpl_ids_window windows[2];
	struct wpl_ids_body bodies[2];
	uint32_t marks;
	uint32_t n_marks;
	uint32_t unacked; /* see ids_unacked.h */
	uint32_t line;    /* of the rule that blocked the flow */
	uint8_t kinds;    /* a bit for each kind among the marks */
	uint8_t fate;
	bool established;
};

struct wpl_ids_session {
	struct wpl_ids_state state;
	struct wpl_proto_flow parsed;
};

/* Bytes that continue a stream. */
struct wpl_ids_run {
	WPL_FAR(const uint8_t) bytes;
	uint32_t len;
	uint32_t offset; /* in the stream, modulo 2^32 */
};

enum wpl_ids_input_flags {
	WPL_IDS_STREAMED = 1 << 0, /* the payload is in the stream, or will be, or was */
	WPL_IDS_CLOSES = 1 << 1,   /* its direction */
	WPL_IDS_ENDS_FLOW = 1 << 2,
	WPL_IDS_GHOST = 1 << 3,
	WPL_IDS_RESETS = 1 << 4,
	WPL_IDS_UNLISTED = 1 << 5, /* the address index has nothing for it */
	WPL_IDS_BEGUN = 1 << 6,    /* the job has paused, and its runs are what is left */
	WPL_IDS_MIDSTREAM = 1 << 7,
	WPL_IDS_EARLIER = 1 << 8, /* the payload begins before a stream that was joined midway */
};

enum wpl_ids_tcp_flags {
	WPL_IDS_FLAG_SYN = 1 << 1,
	WPL_IDS_FLAG_PUSH = 1 << 3,
	WPL_IDS_FLAG_ACK = 1 << 4,
	WPL_IDS_FLAG_URGENT = 1 << 5,
};

/* A job's copy of its packet. The views follow, then the runs, and then the bytes of both. */
struct WPL_ALIGNED(16) wpl_ids_input {
	uint32_t slot;    /* of the innermost view's flow; 0: none */
	uint32_t n_views; /* 0: there was no room for them */
	uint32_t n_runs;
	uint32_t flags;
	uint32_t link_bytes; /* before the first view's IP header */
	uint32_t packet_bytes;
	/* Under prevention: the sequence number of the stream's offset 0, and its offset till now.
	 */
	uint32_t base;
	uint32_t stood;
};

WPL_DP struct wpl_ids_packet *wpl_ids_views(struct wpl_ids_input *input)
{
	return (struct wpl_ids_packet *)(input + 1);
}

WPL_DP struct wpl_ids_run *wpl_ids_runs(struct wpl_ids_input *input)
{
	return (struct wpl_ids_run *)(wpl_ids_views(input) + input->n_views);
}

/* Bytes for the rules without a buffer: a window, or a packet's payload. */
struct wpl_ids_raw {
	WPL_FAR(const uint8_t) bytes;
	uint32_t len;
	uint32_t start;
	uint32_t clean;
	bool midway;
};

struct wpl_ids_work {
	struct wpl_parser parser;
	struct wpl_near near;
	struct wpl_ids_state state;
	struct wpl_ids_match match;
	struct wpl_ctx ctx;
	WPL_FAR(uint64_t) counters;
	uint32_t generation;
	WPL_FAR(struct wpl_job) job;
	WPL_FAR(struct wpl_ids_input) input;
	struct wpl_ids_input head;    /* a copy of that */
	struct wpl_ids_packet packet; /* the view at hand */
	struct wpl_ids_ends ends;     /* of the bytes at hand, which may be the other side's */
	struct wpl_ids_raw raw;
	uint64_t clock_ns; /* if steps are timed */
	uint32_t side;     /* whose bytes they are: the flow table's direction */
	uint32_t n_candidates;
	uint32_t tried;
	uint32_t line; /* of the rule that drops the packet */
	bool timed;
	bool hopeful; /* a candidate needs no flowbit that the flow lacks */
	bool sighted; /* a screen has been passed */
	bool outer;   /* that view carries a tunnel */
	bool drops;
	bool passes;    /* a pass rule has ended the packet's inspection */
	bool growing;   /* more bytes may join those at hand */
	bool put_off;   /* a rule awaits those bytes, or a flowbit */
	bool unmarked;  /* a literal of the body at hand has found no room among the marks */
	bool failed;    /* something could not be inspected */
	bool conflicts; /* the packet repeats bytes, and differently */
};

WPL_DP void wpl_ids_count(const struct wpl_ids_work *work, enum wpl_ids_counter counter,
                          uint64_t amount)
{
	if (amount && wpl_group_rank() == 0)
		wpl_tally(&work->counters[counter], amount);
	wpl_group_sync();
}

WPL_DP_COLD void wpl_ids_take_time(struct wpl_ids_work *work, enum wpl_ids_counter step)
{
	uint64_t now = wpl_clock_ns();

	wpl_ids_count(work, step, now - work->clock_ns);
	work->clock_ns = now;
}

/* The time since the last call has gone into this step. */
WPL_DP void wpl_ids_spent(struct wpl_ids_work *work, enum wpl_ids_counter step)
{
	if (WPL_UNLIKELY(work->timed))
		wpl_ids_take_time(work, step);
}

/* What was found under another context may no longer be all there is. */
WPL_DP uint32_t wpl_ids_context(const struct wpl_ids_work *work)
{
	uint32_t traits = work->ends.traits;

	return work->generation << 17 | (uint32_t)work->ends.app << 5 |
	       (traits & WPL_IDS_DEFRAGMENTED ? 16 : 0) | (traits & 15);
}

/* Let a block hold `bytes`, keeping the first `used`. */
WPL_DP bool wpl_ids_reserve(struct wpl_ids_work *work, uint32_t *block, uint32_t used,
                            uint32_t bytes)
{
	uint32_t larger = wpl_block_take(&work->parser, bytes);

	if (!larger)
		return false;
	wpl_copy_bytes(wpl_block(&work->parser, larger), wpl_block(&work->parser, *block), used);
	wpl_block_free(&work->parser, block);
	*block = larger;
	return true;
}

/* ---- Marks: a short list of flowbits, flowints, and rules that have matched ---- */

WPL_DP struct wpl_ids_mark *wpl_ids_marks(const struct wpl_ids_work *work)
{
	return (struct wpl_ids_mark *)wpl_block(&work->parser, work->state.marks);
}

/* NULL if the flow does not have it. */
WPL_DP_CALL struct wpl_ids_mark *wpl_ids_mark(const struct wpl_ids_work *work, uint32_t kind,
                                              uint32_t name)
{
	struct wpl_ids_mark *marks = wpl_ids_marks(work);
	uint32_t count = work->state.kinds >> kind & 1 ? work->state.n_marks : 0;

	for (uint32_t row = 0; row < count; row += WPL_GROUP) {
		uint32_t i = row + wpl_group_rank();
		uint32_t found = wpl_group_ballot(i < count && marks[i].name == name &&
		                                  marks[i].kind == kind);

		if (found)
			return &marks[row + wpl_lowest_bit(found)];
	}
	return NULL;
}

WPL_DP_CALL void wpl_ids_set_mark(struct wpl_ids_work *work, uint32_t kind, uint32_t name,
                                  uint64_t value)
{
	struct wpl_ids_state *state = &work->state;
	struct wpl_ids_mark *mark = wpl_ids_mark(work, kind, name), fresh = {name, kind, value};
	uint32_t used = state->n_marks * (uint32_t)sizeof(*mark),
		 needed = used + (uint32_t)sizeof(*mark);

	if (!mark) {
		if (needed > wpl_block_room(state->marks) &&
		    !wpl_ids_reserve(work, &state->marks, used, needed))
			return;
		mark = &wpl_ids_marks(work)[state->n_marks++];
	}
	state->kinds |= (uint8_t)(1 << kind);
	state->summary |= (uint64_t)(kind <= WPL_IDS_MARK_INT) << name % 64;
	wpl_group_sync();
	if (wpl_group_rank() == 0)
		*mark = fresh;
	wpl_group_sync();
}

WPL_DP_COLD void wpl_ids_remove_marks(struct wpl_ids_work *work, uint32_t kind)
{
	struct wpl_ids_mark *marks = wpl_ids_marks(work);
	uint32_t kept = 0;

	wpl_group_sync();
	for (uint32_t i = 0; i < work->state.n_marks && wpl_group_rank() == 0; i++)
		if (marks[i].kind != kind)
			marks[kept++] = marks[i];
	wpl_group_sync();
	work->state.n_marks = wpl_group_from(kept, 0);
	work->state.kinds &= (uint8_t) ~(1 << kind);
}

WPL_DP void wpl_ids_forget(struct wpl_ids_work *work, uint32_t kind)
{
	if (work->state.kinds >> kind & 1)
		wpl_ids_remove_marks(work, kind);
}

#endif
