/* SPDX-License-Identifier: BSD-3-Clause */

/* A slice's fragments at one level: into the log, through the table, and onto the bench. */
#ifndef WPL_UNPACK_DEFRAG_DP_H
#define WPL_UNPACK_DEFRAG_DP_H

#include "datagram_dp.h"
#include "dp/milestone.h"
#include "dp/order.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): `i` is the name that it declares. */
#define WPL_DEFRAG_EACH_GROUP(ctx, i)                                                              \
	for (uint32_t i = wpl_rank() / WPL_GROUP; i < (ctx)->slice->count;                         \
	     i += WPL_TEAM / WPL_GROUP)
/* NOLINTEND(bugprone-macro-parentheses) */

/* A group copies. A thread's loads go out together, since each takes as long as all. */
WPL_DP_CALL void wpl_defrag_copy(uint8_t *to, const uint8_t *from, uint32_t bytes)
{
#if WPL_ON_GPU
	for (uint32_t at = wpl_group_rank(); at < bytes; at += 16 * WPL_GROUP) {
		uint8_t values[16];

#pragma unroll
		for (uint32_t k = 0; k < 16; k++)
			values[k] = at + k * WPL_GROUP < bytes ? from[at + k * WPL_GROUP] : 0;
#pragma unroll
		for (uint32_t k = 0; k < 16; k++)
			if (at + k * WPL_GROUP < bytes)
				to[at + k * WPL_GROUP] = values[k];
	}
#else
	memcpy(to, from, bytes);
#endif
}

/* Describe the packets' fragments, and tell whether there are any. */
WPL_DP bool wpl_defrag_survey(const struct wpl_ctx *ctx, uint32_t level)
{
	struct wpl_slice *slice = ctx->slice;
	bool any = false;

	WPL_EACH(i, slice->count) {
		struct wpl_fragment *fragment = &wpl_unpack_scratch_of(ctx)->fragments[i];
		struct wpl_pkt *pkt = &slice->pkts[i], *view;

		fragment->tag = fragment->n_pieces = 0;
		slice->keys[i] = 0;
		if (!wpl_pkt_is_here(ctx, pkt) || wpl_levels(pkt) <= level)
			continue;
		view = wpl_view(ctx, pkt, level);
		if (!(view->hdr.flags & WPL_HDR_FRAGMENT))
			continue;
		wpl_count(ctx, WPL_DEFRAG_FRAGMENTS, 1);
		if (!wpl_fragment_read(ctx, view, level, fragment)) {
			wpl_unpack_fault(ctx, pkt, WPL_DEFRAG_MALFORMED);
			continue;
		}
		wpl_pkt_need(view, view->hdr.end);
		slice->keys[i] =
			(uint32_t)sizeof(struct wpl_defrag_piece) +
			((fragment->piece.header_bytes + fragment->piece.captured + 15) & ~15u);
		any = true;
	}
	return wpl_sync_any(any);
}

/* Turn the pieces' sizes into places, counted from the level's first; and link the sets. */
WPL_DP void wpl_defrag_plan(const struct wpl_ctx *ctx)
{
	struct wpl_unpack_scratch *scratch = wpl_unpack_scratch_of(ctx);
	struct wpl_slice *slice = ctx->slice;

	if (wpl_rank() == 0) {
		uint32_t bytes = 0;

		for (uint32_t i = 0; i < slice->count; i++) {
			scratch->fragments[i].position = bytes;
			bytes += slice->keys[i];
		}
		scratch->log_end = bytes;
	}
	wpl_sync();
	WPL_EACH(i, slice->count)
		slice->keys[i] =
			slice->keys[i] ? wpl_defrag_set(ctx, scratch->fragments[i].tag) : WPL_NONE;
	wpl_link(ctx);
}

/* Wait for the table, and see that the bench has room for a slice. */
WPL_DP void wpl_defrag_enter(const struct wpl_ctx *ctx)
{
	struct wpl_unpack_state *state = wpl_unpack_state_of(ctx);

	wpl_milestone_await(ctx, &state->done);
	if (!wpl_sync_any(state->bench_used > wpl_unpack_image_of(ctx)->log_bytes))
		return;
	wpl_milestone_await(ctx, &ctx->lane->state->ended);
	if (wpl_rank() == 0)
		state->bench_used = 0;
}

WPL_DP void wpl_defrag_log(const struct wpl_ctx *ctx, uint32_t level)
{
	struct wpl_unpack_scratch *scratch = wpl_unpack_scratch_of(ctx);
	struct wpl_unpack_state *state = wpl_unpack_state_of(ctx);

	if (wpl_rank() == 0) {
		scratch->log_start = state->logged;
		scratch->log_end += state->logged;
		state->logged = scratch->log_end;
	}
	wpl_sync();
	WPL_EACH(i, ctx->slice->count)
		scratch->fragments[i].position += scratch->log_start;
	wpl_sync();
	WPL_DEFRAG_EACH_GROUP(ctx, i)
	{
		const struct wpl_fragment *fragment = &scratch->fragments[i];
		uint32_t header_bytes = fragment->piece.header_bytes;
		struct wpl_defrag_piece *piece;
		const uint8_t *data;

		if (ctx->slice->keys[i] == WPL_NONE ||
		    !wpl_defrag_is_logged(ctx, fragment->position))
			continue;
		piece = wpl_defrag_piece_at(ctx, fragment->position);
		data = wpl_view(ctx, &ctx->slice->pkts[i], level)->data;
		if (wpl_group_rank() == 0)
			*piece = fragment->piece;
		wpl_defrag_copy(wpl_defrag_piece_headers(piece), data, header_bytes);
		wpl_defrag_copy(wpl_defrag_piece_headers(piece) + header_bytes,
		                data + fragment->data_at, fragment->piece.captured);
	}
	wpl_sync();
}

/* The packet's view at this level, which at level 0 then stands apart from the packet. */
WPL_DP struct wpl_pkt *wpl_defrag_own_view(const struct wpl_ctx *ctx, struct wpl_pkt *pkt,
                                           uint32_t level)
{
	if (!level && !(pkt->views & WPL_VIEW_REASSEMBLED)) {
		ctx->slice->views[wpl_pkt_index(ctx, pkt)] = *pkt;
		pkt->views |= WPL_VIEW_REASSEMBLED;
	}
	return wpl_view(ctx, pkt, level);
}

WPL_DP void wpl_defrag_inherit(const struct wpl_datagram *datagram, struct wpl_pkt *view)
{
	view->hdr.proto = datagram->proto;
	view->hdr.sport = datagram->sport;
	view->hdr.dport = datagram->dport;
	view->hdr.flags |= WPL_HDR_INHERITED | (datagram->flags & WPL_HDR_PORTS);
}

/* Find room on the bench for the datagram that this fragment completes, or give the fault. */
WPL_DP uint32_t wpl_defrag_book(const struct wpl_ctx *ctx, const struct wpl_datagram *datagram,
                                struct wpl_fragment *fragment)
{
	const struct wpl_defrag_piece *front;
	uint32_t bytes;

	if (!wpl_datagram_has_bytes(ctx, datagram, fragment))
		return WPL_DEFRAG_NO_ROOM;
	front = wpl_defrag_piece_at(ctx, datagram->front);
	if (wpl_fragment_whole_length(front, datagram->total) > UINT16_MAX)
		return WPL_DEFRAG_MALFORMED;
	fragment->total = datagram->total;
	fragment->intact = wpl_min(datagram->intact, datagram->total);
	bytes = (front->header_bytes + fragment->intact + 15) & ~15u;
	fragment->bench_at = wpl_fetch_add(&wpl_unpack_state_of(ctx)->bench_used, bytes);
	if (fragment->bench_at + bytes > 2 * wpl_unpack_image_of(ctx)->log_bytes)
		return WPL_DEFRAG_NO_ROOM;
	fragment->front = datagram->front;
	fragment->n_pieces = datagram->n_pieces;
	return WPL_NONE;
}

WPL_DP_CALL void wpl_defrag_take(const struct wpl_ctx *ctx, uint32_t i, uint32_t level)
{
	struct wpl_fragment *fragment = &wpl_unpack_scratch_of(ctx)->fragments[i];
	struct wpl_pkt *pkt = &ctx->slice->pkts[i];
	uint32_t index = wpl_datagram_find(ctx, fragment, pkt->time_ns);
	struct wpl_datagram *datagram = wpl_datagram_at(ctx, index);
	uint32_t wants = ctx->generation->wants, fault;

	if (wpl_datagram_is_complete(datagram)) {
		wpl_drop(ctx, pkt, WPL_DEFRAG_REUSED, 0);
		return;
	}
	fault = wpl_datagram_add(ctx, index, fragment, wpl_view(ctx, pkt, level));
	/* The receiver's time may run from any fragment that passes. */
	if (fault == WPL_NONE && (wants & WPL_WANT_PREVENTION))
		datagram->born_ns = pkt->time_ns;
	if (fragment->piece.offset && datagram->flags)
		wpl_defrag_inherit(datagram, wpl_defrag_own_view(ctx, pkt, level));
	if (wpl_datagram_is_complete(datagram)) {
		uint32_t lack = wants & WPL_WANT_VIEWS ? wpl_defrag_book(ctx, datagram, fragment)
		                                       : WPL_NONE;

		if (!wpl_defrag_remembers(ctx))
			wpl_defrag_tags(ctx)[index] = 0;
		wpl_count(ctx, lack == WPL_NONE ? WPL_DEFRAG_COMPLETED : WPL_DEFRAG_EVICTED, 1);
		if (lack != WPL_DEFRAG_NO_ROOM || (wants & WPL_WANT_PREVENTION))
			fault = wpl_min(fault, lack);
	}
	if (fault != WPL_NONE)
		wpl_unpack_fault(ctx, pkt, fault);
}

WPL_DP uint8_t *wpl_defrag_bench(const struct wpl_ctx *ctx, const struct wpl_fragment *fragment)
{
	return wpl_defrag_memory(ctx, wpl_unpack_image_of(ctx)->bench_at + fragment->bench_at);
}

/* A group copies the pieces, newest first, so that of two that overlap the older stands. */
WPL_DP void wpl_defrag_join(const struct wpl_ctx *ctx, const struct wpl_fragment *fragment)
{
	struct wpl_defrag_piece *front = wpl_defrag_piece_at(ctx, fragment->front);
	uint8_t *frame = wpl_defrag_bench(ctx, fragment);
	uint64_t position = fragment->position;

	wpl_defrag_copy(frame, wpl_defrag_piece_headers(front), front->header_bytes);
	for (uint32_t left = fragment->n_pieces; left; left--) {
		struct wpl_defrag_piece *piece = wpl_defrag_piece_at(ctx, position);

		if (piece->offset < fragment->intact)
			wpl_defrag_copy(frame + front->header_bytes + piece->offset,
			                wpl_defrag_piece_data(piece),
			                wpl_min(piece->captured, fragment->intact - piece->offset));
		wpl_group_sync();
		position = piece->previous;
	}
}

WPL_DP_CALL void wpl_unpack_decode(struct wpl_pkt *view)
{
	wpl_decode(view);
}

/* Make the joined datagram the packet's view. */
WPL_DP void wpl_defrag_show(const struct wpl_ctx *ctx, uint32_t i, uint32_t level)
{
	const struct wpl_fragment *fragment = &wpl_unpack_scratch_of(ctx)->fragments[i];
	const struct wpl_defrag_piece *front = wpl_defrag_piece_at(ctx, fragment->front);
	struct wpl_pkt *pkt = &ctx->slice->pkts[i];
	struct wpl_pkt *view = wpl_defrag_own_view(ctx, pkt, level);

	view->data = wpl_defrag_bench(ctx, fragment);
	view->have = view->len = front->header_bytes + fragment->intact;
	view->wire_len = front->header_bytes + fragment->total;
	view->link = front->link;
	view->views |= WPL_VIEW_REASSEMBLED;
	wpl_fragment_mend_headers(front, fragment->total, view->data);
	wpl_unpack_decode(view);
	/* IPv6 can have a second fragment header behind the first; RFC 8200 allows one. */
	if ((view->hdr.flags & WPL_HDR_FRAGMENT) && wpl_pkt_is_here(ctx, pkt))
		wpl_unpack_fault(ctx, pkt, WPL_DEFRAG_MALFORMED);
}

/* The whole team calls it. `entered`: the slice has waited for the table. Returns that anew. */
WPL_DP bool wpl_defrag_level(const struct wpl_ctx *ctx, uint32_t level, bool entered)
{
	const struct wpl_fragment *fragments = wpl_unpack_scratch_of(ctx)->fragments;
	struct wpl_slice *slice = ctx->slice;

	if (!wpl_defrag_survey(ctx, level))
		return entered;
	wpl_defrag_plan(ctx);
	if (!entered)
		wpl_defrag_enter(ctx);
	wpl_defrag_log(ctx, level);
	WPL_EACH(first, slice->count)
		if (slice->keys[first] != WPL_NONE && slice->links[first].first == first)
			for (uint32_t i = first; i != WPL_NO_LINK; i = slice->links[i].next)
				wpl_defrag_take(ctx, i, level);
	wpl_sync();
	WPL_DEFRAG_EACH_GROUP(ctx, i)
	if (fragments[i].n_pieces)
		wpl_defrag_join(ctx, &fragments[i]);
	wpl_sync();
	WPL_EACH(i, slice->count)
		if (fragments[i].n_pieces)
			wpl_defrag_show(ctx, i, level);
	return true;
}

#endif
