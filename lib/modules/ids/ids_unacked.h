/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Under prevention: the bytes of a stream that the receiver has not acknowledged.
 *
 * The rules read the first copy of each byte. The receiver may discard that one, for its TTL, its
 * timestamp or a reason that cannot be seen here, and take a later one (Ptacek and Newsham, 1998).
 * So each later copy must equal the first, until an acknowledgement settles the matter.
 *
 * A flow has a block for its two lists, and each list has pieces only while bytes are in flight.
 * The whole group calls. Offsets are those of the stream, modulo 2^32.
 */
#ifndef WPL_IDS_UNACKED_H
#define WPL_IDS_UNACKED_H

#include "dp/decode_base.h"
#include "ids_session.h"

/* No window is larger before the first acknowledgement. */
#define WPL_IDS_FIRST_WINDOW_BYTES 65536u
#define WPL_IDS_LATER_PIECE_BYTES (8192u - WPL_HEAP_SLACK)

/* Its bytes follow. */
struct WPL_ALIGNED(16) wpl_ids_piece {
	uint32_t next;
	uint32_t offset;
	uint32_t len;
};

struct wpl_ids_unacked {
	uint32_t first;
	uint32_t last;
	uint32_t acked;
	uint32_t base; /* the sequence number of offset 0 */
	bool begun;    /* `base` is known */
	bool heard;    /* the receiver has sent since; else only this direction may pass here */
};

enum wpl_ids_repeat {
	WPL_IDS_REPEAT_EQUAL,
	WPL_IDS_REPEAT_UNKNOWN, /* the first copy was not kept */
	WPL_IDS_REPEAT_DIFFERS,
};

WPL_DP bool wpl_ids_before(uint32_t a, uint32_t b)
{
	return (int32_t)(a - b) < 0;
}

WPL_DP struct wpl_ids_unacked *wpl_ids_lists(const struct wpl_ids_work *work)
{
	return (struct wpl_ids_unacked *)wpl_block(&work->parser, work->state.unacked);
}

WPL_DP struct wpl_ids_piece *wpl_ids_piece_at(const struct wpl_ids_work *work, uint32_t handle)
{
	return (struct wpl_ids_piece *)wpl_block(&work->parser, handle);
}

/* Each thread works on its own copy of a list, and one stores it. */
WPL_DP void wpl_ids_store_list(const struct wpl_ids_work *work, uint32_t side,
                               struct wpl_ids_unacked list)
{
	wpl_group_sync();
	if (wpl_group_rank() == 0)
		wpl_ids_lists(work)[side] = list;
	wpl_group_sync();
}

/* Free the pieces that are acknowledged, or all. Returns the first that is left. */
WPL_DP_CALL uint32_t wpl_ids_free_pieces(const struct wpl_ids_work *work, uint32_t handle,
                                         uint32_t acked, bool all)
{
	while (handle) {
		struct wpl_ids_piece piece = *wpl_ids_piece_at(work, handle);

		if (!all && wpl_ids_before(acked, piece.offset + piece.len))
			break;
		wpl_block_free(&work->parser, &handle);
		handle = piece.next;
	}
	return handle;
}

WPL_DP void wpl_ids_drop_unacked(struct wpl_ids_work *work)
{
	for (uint32_t side = 0; side < 2 && work->state.unacked; side++)
		wpl_ids_free_pieces(work, wpl_ids_lists(work)[side].first, 0, true);
	wpl_block_free(&work->parser, &work->state.unacked);
}

WPL_DP bool wpl_ids_begin_lists(struct wpl_ids_work *work)
{
	uint32_t handle = wpl_block_take(&work->parser, 2 * sizeof(struct wpl_ids_unacked));

	work->state.unacked = handle;
	wpl_group_sync();
	/* If drop rules came with a reload, what was read before it counts as acknowledged. */
	for (uint32_t side = 0; side < 2 && handle; side++) {
		struct wpl_ids_unacked list = {0, 0,     work->state.windows[side].stream_bytes,
		                               0, false, false};

		wpl_ids_store_list(work, side, list);
	}
	return handle != 0;
}

WPL_DP void wpl_ids_acknowledge(const struct wpl_ids_work *work, uint32_t side, uint32_t ack)
{
	struct wpl_ids_unacked list = wpl_ids_lists(work)[side];
	uint32_t sent = work->state.windows[side].stream_bytes;
	/* One far ahead would make the true ones look old. */
	uint32_t acked = wpl_ids_before(ack - list.base, sent) ? ack - list.base : sent;

	if (!list.begun || (list.heard && !wpl_ids_before(list.acked, acked)))
		return;
	list.heard = true;
	if (wpl_ids_before(list.acked, acked))
		list.acked = acked;
	list.first = wpl_ids_free_pieces(work, list.first, list.acked, false);
	list.last = list.first ? list.last : 0;
	wpl_ids_store_list(work, side, list);
}

/* Add as much of the run as lies within `reach` of what is acknowledged. */
WPL_DP void wpl_ids_keep(struct wpl_ids_work *work, struct wpl_ids_unacked *list,
                         struct wpl_ids_run run, uint32_t reach)
{
	uint32_t end = run.offset + run.len;

	if (wpl_ids_before(list->acked + reach, end))
		end = list->acked + reach;
	while (wpl_ids_before(run.offset, end)) {
		struct wpl_ids_piece fresh = {0, run.offset, 0}, piece = fresh;
		uint32_t room = 0, part;

		if (list->last) {
			piece = *wpl_ids_piece_at(work, list->last);
			room = wpl_block_room(list->last) - (uint32_t)sizeof(piece) - piece.len;
		}
		wpl_group_sync();
		if (!room || piece.offset + piece.len != run.offset) {
			uint32_t handle = wpl_block_take(
				&work->parser,
				wpl_min((uint32_t)sizeof(piece) + 2 * piece.len + end - run.offset,
			                WPL_IDS_LATER_PIECE_BYTES));

			if (!handle)
				return;
			if (!list->last)
				list->first = handle;
			else if (wpl_group_rank() == 0)
				wpl_ids_piece_at(work, list->last)->next = handle;
			list->last = handle;
			piece = fresh;
			room = wpl_block_room(handle) - (uint32_t)sizeof(piece);
		}
		part = wpl_min(room, end - run.offset);
		wpl_copy_bytes((uint8_t *)(wpl_ids_piece_at(work, list->last) + 1) + piece.len,
		               run.bytes, part);
		piece.len += part;
		if (wpl_group_rank() == 0)
			*wpl_ids_piece_at(work, list->last) = piece;
		wpl_group_sync();
		run.bytes = run.bytes + part;
		run.offset += part;
	}
}

/* `end` is where the bytes that the run repeats end. */
WPL_DP enum wpl_ids_repeat wpl_ids_compare_copy(const struct wpl_ids_work *work,
                                                const struct wpl_ids_unacked *list,
                                                struct wpl_ids_run run, uint32_t end)
{
	uint32_t at = wpl_ids_before(run.offset, list->acked) ? list->acked : run.offset;
	uint32_t missing = wpl_ids_before(at, end) ? end - at : 0;
	bool differs = false;

	for (uint32_t handle = list->first; handle && missing;) {
		const struct wpl_ids_piece *piece = wpl_ids_piece_at(work, handle);
		uint32_t from = wpl_ids_before(at, piece->offset) ? piece->offset : at;
		uint32_t to = wpl_ids_before(end, piece->offset + piece->len)
		                      ? end
		                      : piece->offset + piece->len;

		if (wpl_ids_before(from, to)) {
			const uint8_t *kept = (const uint8_t *)(piece + 1) + (from - piece->offset);

			WPL_SPREAD(i, to - from)
				differs |= kept[i] != run.bytes[from - run.offset + i];
			missing -= to - from;
		}
		handle = piece->next;
	}
	return wpl_group_ballot(differs) ? WPL_IDS_REPEAT_DIFFERS
	       : missing                 ? WPL_IDS_REPEAT_UNKNOWN
	                                 : WPL_IDS_REPEAT_EQUAL;
}

/* Take the segment's acknowledgement and its new bytes, and judge those that it repeats. */
WPL_DP_CALL enum wpl_ids_repeat wpl_ids_vouch(struct wpl_ids_work *work)
{
	const struct wpl_ids_packet *packet = &work->packet;
	const uint8_t *tcp = packet->bytes + packet->l4;
	uint32_t side = packet->ends.direction, reach = work->match.image->unacked_bytes, end;
	struct wpl_ids_run own = {packet->bytes + packet->payload, packet->end - packet->payload,
	                          wpl_be32(tcp + 4) + (tcp[13] & WPL_IDS_FLAG_SYN ? 1 : 0) -
	                                  work->head.base};
	bool brings = own.len || work->head.n_runs;
	struct wpl_ids_unacked list;
	enum wpl_ids_repeat copy;

	if (!work->state.unacked && !(brings && wpl_ids_begin_lists(work)))
		return WPL_IDS_REPEAT_EQUAL;
	if (tcp[13] & WPL_IDS_FLAG_ACK)
		wpl_ids_acknowledge(work, !side, wpl_be32(tcp + 8));
	if (!brings)
		return WPL_IDS_REPEAT_EQUAL;

	list = wpl_ids_lists(work)[side];
	list.base = work->head.base;
	list.begun = true;
	end = wpl_ids_before(work->head.stood, own.offset + own.len) ? work->head.stood
	                                                             : own.offset + own.len;
	copy = wpl_ids_compare_copy(work, &list, own, end);
	/* Where acknowledgements are not seen, or the start was not, much is never kept. */
	if (copy == WPL_IDS_REPEAT_UNKNOWN &&
	    ((work->head.flags & WPL_IDS_MIDSTREAM) ||
	     (!list.heard && end - list.acked > WPL_IDS_FIRST_WINDOW_BYTES)))
		copy = WPL_IDS_REPEAT_EQUAL;
	for (uint32_t i = 0; i < work->head.n_runs; i++)
		wpl_ids_keep(work, &list, wpl_ids_runs(work->input)[i],
		             list.heard ? reach : WPL_IDS_FIRST_WINDOW_BYTES);
	wpl_ids_store_list(work, side, list);
	return copy;
}

#endif
