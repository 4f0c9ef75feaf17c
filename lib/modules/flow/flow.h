/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What the flow stage gives the stages after it. They load it with wpl_build_need(build, "flow"),
 * and for payloads want WPL_WANT_STREAMS and fetch WPL_FETCH_ALL.
 *
 * Each view of a packet (dp/views.h) makes a visit to its flow, which brings the stream bytes that
 * the packet has made available. Visits and their bytes last until the flow stage's late half.
 *
 * When a flow ends with a slot's word set, or with bytes behind a hole, two ghost packets visit it
 * in a tick: one to the server, and then one to the client with WPL_VISIT_END. They have its
 * addresses and ports, its first frame and its last time, and no bytes of their own.
 */
#ifndef WPL_FLOW_FLOW_H
#define WPL_FLOW_FLOW_H

#include "apps.h"
#include "dp/order.h"
#include "dp/views.h"
#include "eve/eve.h"
#include "flow_entry.h"

enum wpl_visit_flags {
	WPL_VISIT_FIRST = 1 << 0,       /* of the flow's visits in this slice */
	WPL_VISIT_NEW = 1 << 1,         /* it has opened the flow */
	WPL_VISIT_ESTABLISHED = 1 << 2, /* TCP: past the handshake; else: seen both ways */
	WPL_VISIT_ADMITTED = 1 << 3,    /* an earlier packet opened the flow, and was allowed */
	WPL_VISIT_FIN = 1 << 4,         /* this direction's stream is complete */
	WPL_VISIT_RESET = 1 << 5, /* a reset has closed the connection, though bytes may follow */
	WPL_VISIT_END = 1 << 6,   /* the flow's very last */
	WPL_VISIT_GAP = 1 << 7,   /* bytes are missing just before `offset` */
	WPL_VISIT_MIDSTREAM = 1 << 8, /* the connection's start was not seen */
	WPL_VISIT_BAD_CHECKSUM = 1 << 9,
	WPL_VISIT_NO_ROOM = 1 << 10,  /* it has no flow, because the table is full */
	WPL_VISIT_CONFLICT = 1 << 11, /* it repeats bytes, and differently */
	WPL_VISIT_OUTSIDE = 1 << 12,  /* its data lies outside the window */
	WPL_VISIT_REPEATS = 1 << 13,  /* it repeats bytes that were delivered */
	WPL_VISIT_PAGED = 1 << 14,    /* it writes or reads pages */
};

struct wpl_visit {
	struct wpl_flow *flow; /* NULL: not tracked, and the rest means nothing but `flags` */
	struct wpl_pkt *view;  /* NULL: the packet has not come to the flow stage */
	uint64_t offset;       /* where the stream stood before */
	uint32_t span;         /* how far it has moved on, holes included */
	uint16_t flags;
	uint16_t app; /* enum wpl_app, as of this packet; set by the l7 stage */
	/* The packets of the flow's neighbouring visits in the slice, or WPL_NO_LINK. */
	uint16_t prev;
	uint16_t next;
	uint16_t index; /* of its own packet */
	uint8_t level;
	uint8_t to_client;

	/* The flow stage's own. Within the span, `len` bytes are the packet's; pages have the rest.
	 */
	const uint8_t *data;
	uint32_t data_at;
	uint32_t len;
	uint32_t page;
	uint16_t n_pages;
	uint16_t n_spent; /* of those, the ones to free */
	uint32_t serial;
	uint32_t history; /* the page that the slice found, for this direction */
};

struct wpl_visits {
	struct wpl_visit *levels[WPL_MAX_LEVELS];
	struct wpl_page *pages;
	uint32_t n_levels; /* the most that a packet of the slice has */
};

/* For any level below slice->visits->n_levels. */
WPL_DP struct wpl_visit *wpl_visit_at(const struct wpl_ctx *ctx, uint32_t index, uint32_t level)
{
	return &ctx->slice->visits->levels[level][index];
}

WPL_DP struct wpl_visit *wpl_visit_of(const struct wpl_ctx *ctx, const struct wpl_pkt *pkt,
                                      uint32_t level)
{
	return wpl_visit_at(ctx, wpl_pkt_index(ctx, pkt), level);
}

/* The packet that takes the verdict. A stage in between may have dropped it. */
WPL_DP struct wpl_pkt *wpl_visit_pkt(const struct wpl_ctx *ctx, const struct wpl_visit *visit)
{
	return &ctx->slice->pkts[visit->index];
}

/* The flow's next visit in the slice, or NULL. */
WPL_DP struct wpl_visit *wpl_visit_next(struct wpl_visit *visit)
{
	return visit->next == WPL_NO_LINK ? NULL : visit + ((int32_t)visit->next - visit->index);
}

WPL_DP struct wpl_visit *wpl_visit_prev(struct wpl_visit *visit)
{
	return visit->prev == WPL_NO_LINK ? NULL : visit + ((int32_t)visit->prev - visit->index);
}

WPL_DP struct wpl_visit *wpl_visit_if_tracked(const struct wpl_ctx *ctx, uint32_t index,
                                              uint32_t level)
{
	struct wpl_visit *visit = wpl_visit_at(ctx, index, level);

	return visit->flow ? visit : NULL;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `visit` and `piece` are the names that they declare. */

/* A thread for each visit that has a flow: also those of ghosts, and of packets dropped since. */
#define WPL_EACH_VISIT(ctx, visit)                                                                 \
	for (uint32_t level_ = 0; level_ < (ctx)->slice->visits->n_levels; level_++)               \
		WPL_EACH(index_, (ctx)->slice->count)                                              \
			for (struct wpl_visit *visit = wpl_visit_if_tracked(ctx, index_, level_);  \
			     visit; visit = NULL)

/* A group for each. */
#define WPL_EACH_VISIT_GROUP(ctx, visit)                                                           \
	for (uint32_t level_ = 0; level_ < (ctx)->slice->visits->n_levels; level_++)               \
		for (uint32_t index_ = wpl_rank() / WPL_GROUP; index_ < (ctx)->slice->count;       \
		     index_ += WPL_TEAM / WPL_GROUP)                                               \
			for (struct wpl_visit *visit = wpl_visit_if_tracked(ctx, index_, level_);  \
			     visit; visit = NULL)

/* The bytes that a visit brings, in order: of a TCP stream, or one UDP datagram. It only reads. */
#define WPL_EACH_PIECE(ctx, visit, piece)                                                          \
	for (struct wpl_piece piece = wpl_piece_start(visit); wpl_piece_next(ctx, visit, &piece);)

/* NOLINTEND(bugprone-macro-parentheses) */

struct wpl_piece {
	const uint8_t *data;
	uint64_t offset; /* in its stream */
	uint32_t len;
	bool after_gap;
	/* The loop's own. */
	uint16_t pages_left;
	uint16_t pages_in_use; /* the last of those, which later slices may be adding to */
	uint32_t page;
};

WPL_DP struct wpl_piece wpl_piece_start(const struct wpl_visit *visit)
{
	struct wpl_piece piece = {
		NULL,
		visit->offset,
		0,
		false,
		visit->n_pages,
		(uint16_t)(visit->n_pages - wpl_min(visit->n_spent, visit->n_pages)),
		visit->page};

	return piece;
}

/* In a page's bitmap, the first bit from `at` on that is set, or that is not; at most `end`. */
WPL_DP uint32_t wpl_bits_find(const uint32_t *words, uint32_t at, uint32_t end, bool set)
{
	while (at < end) {
		/* A later slice may be adding bits further on, which need not be seen. */
		uint32_t word = WPL_ON_GPU ? words[at / 32] : wpl_load(&words[at / 32]);
		uint32_t bits = (set ? word : ~word) >> at % 32;

		if (bits)
			return wpl_min(at + wpl_lowest_bit(bits), end);
		at = (at | 31) + 1;
	}
	return end;
}

/* The first run of bytes in the visit's pages between `from` and `to`. */
WPL_DP bool wpl_piece_from_pages(const struct wpl_page *pages, struct wpl_piece *piece,
                                 uint64_t from, uint64_t to)
{
	while (piece->pages_left) {
		const struct wpl_page *page = &pages[piece->page - 1];

		if (page->offset >= to)
			return false;
		if (from < page->offset + WPL_PAGE_BYTES) {
			uint32_t end = to - page->offset < WPL_PAGE_BYTES
			                       ? (uint32_t)(to - page->offset)
			                       : WPL_PAGE_BYTES;
			uint32_t at = from > page->offset ? (uint32_t)(from - page->offset) : 0;
			bool one_run = piece->pages_left > piece->pages_in_use && !page->scattered;
			uint32_t stop = one_run ? wpl_min(page->valid, end) : end;

			at = one_run ? wpl_max(at, page->first)
			             : wpl_bits_find(page->present, at, end, true);
			if (at < stop) {
				if (!one_run)
					stop = wpl_bits_find(page->present, at, end, false);
				piece->data = page->data + at;
				piece->offset = page->offset + at;
				piece->len = stop - at;
				return true;
			}
			if (end < WPL_PAGE_BYTES)
				return false;
		}
		if (--piece->pages_left)
			piece->page = page->next;
	}
	return false;
}

WPL_DP bool wpl_piece_next(const struct wpl_ctx *ctx, const struct wpl_visit *visit,
                           struct wpl_piece *piece)
{
	uint64_t from = piece->offset + piece->len, own = visit->offset + visit->data_at;
	bool own_ahead = visit->len && from <= own;

	if (WPL_LIKELY(!piece->pages_left) ||
	    !wpl_piece_from_pages(ctx->slice->visits->pages, piece, from,
	                          own_ahead ? own : visit->offset + visit->span)) {
		if (!own_ahead)
			return false;
		piece->data = visit->data;
		piece->offset = own;
		piece->len = visit->len;
	}
	piece->after_gap =
		piece->offset != from || (from == visit->offset && (visit->flags & WPL_VISIT_GAP));
	return true;
}

/*
 * Wait until earlier slices are through with the flow in this slot; flow->words[slot] is then the
 * caller's. One thread calls it for the visit with WPL_VISIT_FIRST. If it does not leave the slot,
 * the next slice waits for this one's late half.
 */
WPL_DP void wpl_flow_enter(const struct wpl_visit *first, enum wpl_flow_slot slot)
{
	if (!first->serial)
		return;
	while (wpl_load(&first->flow->turns[slot]) != first->serial &&
	       wpl_load(&first->flow->turns[WPL_SLOT_DONE]) != first->serial)
		wpl_pause();
	wpl_acquire(); /* pairs with the release in wpl_flow_leave() */
}

WPL_DP void wpl_flow_leave(const struct wpl_visit *first, enum wpl_flow_slot slot)
{
	wpl_release();
	wpl_store(&first->flow->turns[slot], first->serial + 1);
}

WPL_DP uint64_t wpl_flow_mix(uint64_t value)
{
	value = (value ^ value >> 32) * 0x9e3779b97f4a7c15u;
	value = (value ^ value >> 29) * 0xbf58476d1ce4e5b9u;
	return value ^ value >> 32;
}

/* The flow_id of events: never 0, exact in a double, and the same in each run over a capture. */
WPL_DP uint64_t wpl_flow_id(const struct wpl_flow *flow)
{
	uint64_t ends = (uint64_t)flow->addr[0][0] << 32 | (flow->addr[0][3] ^ flow->addr[1][0]);

	return wpl_flow_mix(wpl_flow_mix(flow->first_time + flow->scope) ^
	                    wpl_flow_mix(ends + flow->port[0]) ^ flow->first_frame) >>
	               13 |
	       1;
}

/* The tuple of a packet that goes this way. */
WPL_DP struct wpl_tuple wpl_flow_tuple(const struct wpl_flow *flow, uint32_t to_client)
{
	struct wpl_tuple tuple;

	for (uint32_t i = 0; i < 4; i++) {
		tuple.src[i] = flow->addr[to_client][i];
		tuple.dst[i] = flow->addr[!to_client][i];
	}
	tuple.sport = flow->port[to_client];
	tuple.dport = flow->port[!to_client];
	tuple.vlan[0] = flow->sides[0].vlan;
	tuple.vlan[1] = flow->sides[1].vlan;
	tuple.ip_version = flow->scope & WPL_SCOPE_IPV6 ? 6 : 4;
	tuple.proto = (uint8_t)wpl_flow_proto(flow);
	tuple.reserved[0] = tuple.reserved[1] = 0;
	return tuple;
}

#endif
