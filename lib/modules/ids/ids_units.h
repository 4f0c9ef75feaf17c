/* SPDX-License-Identifier: BSD-3-Clause */

/* Finding the rules that may match the buffers of a parser's unit. The whole group calls. */
#ifndef WPL_IDS_UNITS_H
#define WPL_IDS_UNITS_H

#include "ids_search.h"
#include "literals/literals_each.h"

/* Offer the literals that the body's earlier bytes have shown, and then those of the new ones. */
WPL_DP_CALL void wpl_ids_search_body(struct wpl_ids_work *work, uint32_t index)
{
	const struct wpl_ids_image *image = work->match.image;
	const struct wpl_unit *unit = &work->parser.unit;
	struct wpl_ids_group group = image->groups[work->ends.direction][index];
	const struct wpl_literal_set *set =
		(const struct wpl_literal_set *)wpl_ids_at(image, group.literals);
	uint32_t kind = WPL_IDS_MARK_IN_BODY + work->side;
	uint64_t value = WPL_IDS_BODY_LITERAL | index;
	uint32_t from = work->state.bodies[work->side].scanned, list;
	uint32_t count = work->state.kinds >> kind & 1 ? work->state.n_marks : 0;
	struct wpl_literal_scan scan;

	/* Whether a bsize holds may change as the body grows. */
	for (uint32_t i = 0; i < count; i++) {
		WPL_FIND(i, k, i, count,
		         wpl_ids_marks(work)[k].kind == kind &&
		                 wpl_ids_marks(work)[k].value == value);
		if (i < count)
			wpl_ids_screen_list(work, wpl_ids_marks(work)[i].name, WPL_IDS_ANY_LENGTH);
	}
	if (group.literals) {
		from -= wpl_min(from, set->longest);
		wpl_literals_begin(&scan, set, unit->body + from, unit->body_len - from, from);
		while ((list = wpl_literals_next(&scan)) != WPL_NONE) {
			if (wpl_ids_mark(work, kind, list))
				continue;
			if (work->growing && !wpl_ids_mark_body(work, list, value))
				work->unmarked = true;
			wpl_ids_screen_list(work, list, WPL_IDS_ANY_LENGTH);
		}
	}
	if (group.others)
		wpl_ids_screen_list(work, group.others, unit->body_len);
}

/* A warp scans a unit's buffers up to this size in one pass. */
#define WPL_IDS_SHORT_BUFFER_BYTES 2048u

/* That pass. Each thread stands for a source, counted from the unit's lowest. */
struct wpl_ids_joint {
	struct wpl_literal_batch batch;
	uint32_t lowest;
	uint32_t literals; /* of this thread's source, if that is in the pass */
	uint32_t len;
	uint32_t next; /* the lowest id that is left */
};

/* Returns the sources that are left to be searched one by one. */
WPL_DP uint64_t wpl_ids_scan_jointly(const struct wpl_ids_work *work, uint32_t first,
                                     uint64_t sources, struct wpl_ids_joint *joint)
{
	const struct wpl_unit *unit = &work->parser.unit;
	struct wpl_literal_search search = {NULL, NULL, 0, 0, 0, WPL_NONE};
	uint32_t source = joint->lowest + wpl_group_rank(), joined;

	if ((sources & ~WPL_LISTED_BUFFERS) >> joint->lowest >> wpl_group_rank() & 1) {
		struct wpl_ids_group group =
			work->match.image->groups[work->ends.direction][first + source];
		struct wpl_bytes bytes = wpl_unit_span(unit, unit->message->spans[source], 0);

		if (!group.others && bytes.data && bytes.data != unit->body &&
		    bytes.len <= WPL_IDS_SHORT_BUFFER_BYTES) {
			search.set = (const struct wpl_literal_set *)wpl_ids_at(work->match.image,
			                                                        group.literals);
			search.data = bytes.data;
			search.len = bytes.len < group.shortest ? 0 : bytes.len;
			joint->literals = group.literals;
			joint->len = bytes.len;
		}
	}
	joined = wpl_group_ballot(joint->literals != 0);
	if (!(joined & (joined - 1)))
		return sources;
	joint->batch = wpl_literals_pass_each(search);
	if (wpl_group_ballot(joint->batch.below != WPL_NONE))
		return sources;
	joint->next = wpl_literals_lowest(&joint->batch, 0);
	return sources & ~((uint64_t)joined << joint->lowest);
}

/* Offer what the pass has found before this source. A group's ids lie just before its literals. */
WPL_DP void wpl_ids_screen_jointly(struct wpl_ids_work *work, struct wpl_ids_joint *joint,
                                   uint32_t before)
{
	while (joint->next != WPL_NONE) {
		uint32_t owner = wpl_lowest_bit(wpl_group_ballot(joint->literals > joint->next));

		if (joint->lowest + owner >= before)
			return;
		wpl_ids_screen_list(work, joint->next, wpl_group_from(joint->len, owner));
		joint->next = wpl_literals_lowest(&joint->batch, joint->next + 1);
	}
}

/* Gather the rules that the parser's unit completes, by rising source. */
WPL_DP_CALL void wpl_ids_search_unit(struct wpl_ids_work *work)
{
	const struct wpl_unit *unit = &work->parser.unit;
	uint32_t phase = unit->body || unit->kind == WPL_UNIT_TLS_CERTIFICATES;
	uint32_t first = WPL_IDS_GROUP_UNITS + phase * WPL_IDS_UNIT_SOURCES;
	uint64_t sources = work->match.image->unit_groups[work->ends.direction][phase];
	struct wpl_ids_joint joint;
	struct wpl_ids_body *body = &work->state.bodies[work->side];
	bool head_sighted = false;

	if (body->scanned &&
	    (body->generation != work->generation || body->context != wpl_ids_context(work)))
		wpl_ids_forget_body(work);
	if (sources & WPL_BUF_BIT(WPL_IDS_RAW))
		wpl_ids_search_raw(work, first + WPL_IDS_RAW);
	sources &= unit->present & (WPL_BUF_BIT(WPL_IDS_RAW) - 1);
	if (unit->body && body->scanned && !body->head_sighted)
		sources &= unit->fresh;
	work->sighted = false;
	joint.lowest = wpl_lowest_bit(sources | WPL_BUF_BIT(WPL_IDS_RAW));
	joint.literals = joint.len = 0;
	joint.next = WPL_NONE;
	wpl_literals_empty(&joint.batch);
	if (WPL_GROUP > 1)
		sources = wpl_ids_scan_jointly(work, first, sources, &joint);
	for (;; sources &= sources - 1) {
		uint32_t source = wpl_lowest_bit(sources | WPL_BUF_BIT(WPL_IDS_RAW));

		wpl_ids_screen_jointly(work, &joint, source);
		if (!sources)
			break;
		for (struct wpl_bytes bytes = wpl_unit_buffer(unit, source); bytes.data;
		     bytes = wpl_unit_another(unit, bytes))
			if (wpl_ids_is_eager_body(work, bytes)) {
				head_sighted |= work->sighted;
				wpl_ids_search_body(work, first + source);
				work->sighted = false;
			} else {
				wpl_ids_search(work, first + source, bytes.data, bytes.len);
			}
	}
	if (unit->body && work->growing) {
		body->scanned = unit->body_len;
		body->generation = work->generation;
		body->context = wpl_ids_context(work);
		body->head_sighted = head_sighted || work->sighted;
	}
	wpl_ids_spent(work, WPL_IDS_NS_PREFILTER_BUFFERS);
}

#endif
