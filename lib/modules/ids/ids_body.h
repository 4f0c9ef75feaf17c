/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Under prevention a body is inspected again with each packet. What its earlier bytes have shown is
 * kept in marks, so that mostly only the new ones are read. That changes no match.
 *
 * A mark's name is an offset in the image: of the screens of a literal that has occurred, or of a
 * clause whose search can be taken up again. The whole group calls.
 */
#ifndef WPL_IDS_BODY_H
#define WPL_IDS_BODY_H

#include "ids_session.h"

/* The value of a literal's mark is this, and the index of its group. */
#define WPL_IDS_BODY_LITERAL (1ull << 63)
/* A flow's marks are searched in a row, so a body adds none beyond these. */
#define WPL_IDS_BODY_MARKS 256u

WPL_DP bool wpl_ids_is_eager_body(const struct wpl_ids_work *work, struct wpl_bytes bytes)
{
	const struct wpl_unit *unit = &work->parser.unit;

	return work->match.image->parsing.eager && bytes.data == unit->body &&
	       bytes.len == unit->body_len;
}

WPL_DP void wpl_ids_forget_body(struct wpl_ids_work *work)
{
	wpl_ids_forget(work, WPL_IDS_MARK_IN_BODY + work->side);
	work->state.bodies[work->side].scanned = 0;
}

/* False if there is no room, which costs only time. */
WPL_DP_CALL bool wpl_ids_mark_body(struct wpl_ids_work *work, uint32_t name, uint64_t value)
{
	uint32_t kind = WPL_IDS_MARK_IN_BODY + work->side, problems = work->parser.problems;

	if (work->state.n_marks < WPL_IDS_BODY_MARKS || wpl_ids_mark(work, kind, name))
		wpl_ids_set_mark(work, kind, name, value);
	work->parser.problems = problems;
	return wpl_ids_mark(work, kind, name) != NULL;
}

WPL_DP_CALL bool wpl_ids_body_matches(struct wpl_ids_work *work, const struct wpl_ids_op *clause)
{
	const struct wpl_unit *unit = &work->parser.unit;
	struct wpl_ids_match *match = &work->match;
	const struct wpl_ids_image *image = match->image;
	uint32_t kind = WPL_IDS_MARK_IN_BODY + work->side;
	uint32_t name = (uint32_t)((const uint8_t *)clause - (const uint8_t *)image);
	const struct wpl_ids_mark *mark = wpl_ids_mark(work, kind, name);
	uint64_t before = mark ? mark->value : wpl_ids_foothold(1, 0, 0);
	bool matches;

	match->foothold = before;
	matches = wpl_ids_clause_matches(match, clause, unit->body, unit->body_len);
	if (work->growing && match->foothold != before)
		wpl_ids_mark_body(work, name, match->foothold);
	match->foothold = 0;
	return matches;
}

#endif
