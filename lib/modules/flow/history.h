/* SPDX-License-Identifier: BSD-3-Clause */

/* Looking back in a TCP stream, for stages that want WPL_WANT_HISTORY. */
#ifndef WPL_FLOW_HISTORY_H
#define WPL_FLOW_HISTORY_H

#include "flow.h"

/* A stretch of a stream, and the buffer that it is copied to or compared with, if any. */
struct wpl_look {
	uint64_t from; /* rises past the last gap */
	uint64_t to;
	uint8_t *copy_end;
	const uint8_t *compare_end;
	bool differs; /* in this thread's bytes */
};

WPL_DP void wpl_look_at(struct wpl_look *look, const uint8_t *data, uint64_t offset, uint32_t len)
{
	uint64_t from = offset > look->from ? offset : look->from;
	uint64_t to = offset + len < look->to ? offset + len : look->to;
	uint32_t count = from < to ? (uint32_t)(to - from) : 0;

	if (!count || (!look->copy_end && !look->compare_end))
		return;
	data += from - offset;
#if WPL_ON_GPU
	if (look->copy_end) {
		uint8_t *__restrict__ out = look->copy_end - (look->to - from);

#pragma unroll 8
		for (uint32_t i = wpl_group_rank(); i < count; i += WPL_GROUP)
			out[i] = data[i];
		return;
	}
	for (uint32_t i = wpl_group_rank(); i < count; i += WPL_GROUP)
		look->differs |= (look->compare_end - (look->to - from))[i] != data[i];
#else
	if (look->copy_end)
		memcpy(look->copy_end - (look->to - from), data, count);
	else
		look->differs |= memcmp(look->compare_end - (look->to - from), data, count) != 0;
#endif
}

/* A group goes back from the end of this visit's bytes, through the slice and then the history. */
WPL_DP_CALL void wpl_look_back(const struct wpl_ctx *ctx, struct wpl_visit *visit,
                               struct wpl_look *look)
{
	const struct wpl_visit *earliest = visit;
	uint64_t reach;

	for (uint32_t to_client = visit->to_client; visit; visit = wpl_visit_prev(visit)) {
		if (visit->to_client != to_client)
			continue;
		/* No history is kept past a FIN, so none is seen within a slice either. */
		if (visit != earliest && (visit->flags & WPL_VISIT_FIN)) {
			reach = visit->offset + visit->span;
			if (reach > look->from)
				look->from = reach < look->to ? reach : look->to;
			return;
		}
		earliest = visit;
		reach = visit->offset;
		WPL_EACH_PIECE(ctx, visit, piece)
		{
			if (piece.after_gap && piece.offset > look->from &&
			    piece.offset <= look->to)
				look->from = piece.offset;
			wpl_look_at(look, piece.data, piece.offset, piece.len);
			reach = piece.offset + piece.len;
		}
		/* A cut packet ends in a gap. */
		if (reach < visit->offset + visit->span && reach < look->to &&
		    visit->offset + visit->span > look->from)
			look->from = visit->offset + visit->span < look->to
			                     ? visit->offset + visit->span
			                     : look->to;
		if (visit->offset <= look->from)
			return;
	}
	reach = earliest->offset;
	if (earliest->history) {
		const struct wpl_page *page = &ctx->slice->visits->pages[earliest->history - 1];
		uint32_t valid = page->offset == reach ? page->valid : 0;

		reach -= valid;
		wpl_look_at(look, page->data + WPL_PAGE_BYTES - valid, reach, valid);
	}
	if (reach > look->from)
		look->from = reach < look->to ? reach : look->to;
}

/*
 * A group copies up to `most` bytes, at most WPL_HISTORY_BYTES, that precede visit->offset with no
 * gap between, so that they end just before `end`. Returns how many.
 */
WPL_DP uint32_t wpl_stream_history(const struct wpl_ctx *ctx, struct wpl_visit *visit, uint8_t *end,
                                   uint32_t most)
{
	struct wpl_look look = {visit->offset > most ? visit->offset - most : 0, visit->offset,
	                        NULL, NULL, false};

	look.copy_end = end;
	wpl_look_back(ctx, visit, &look);
	wpl_group_sync();
	return (uint32_t)(look.to - look.from);
}

#endif
