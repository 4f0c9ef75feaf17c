/* SPDX-License-Identifier: BSD-3-Clause */

/* Finding the rules that may match the buffers of a parser's unit. The whole group calls. */
#ifndef WPL_IDS_UNITS_H
#define WPL_IDS_UNITS_H

#include "ids_search.h"
#include "literals/literals_each.h"

/* A body that comes again with more bytes. Those without a candidate are not scanned again. */
WPL_DP void wpl_ids_search_body(struct wpl_ids_work *work, uint32_t index, bool *sighted)
{
	const struct wpl_ids_image *image = work->match.image;
	const struct wpl_unit *unit = &work->parser.unit;
	struct wpl_ids_group group = image->groups[work->ends.direction][index];
	uint32_t from = work->state.body_sighted[work->side] ? 0 : unit->body_seen;

	if (group.literals) {
		from -= wpl_min(from,
		                ((const struct wpl_literal_set *)wpl_ids_at(image, group.literals))
		                        ->longest);
		work->sighted = false;
		/* Whether a bsize holds may change as the body grows. */
		wpl_ids_scan(work, group.literals, unit->body + from, unit->body_len - from, from,
		             WPL_IDS_ANY_LENGTH);
		*sighted |= work->sighted;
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
	bool sighted = false;

	if (sources & WPL_BUF_BIT(WPL_IDS_RAW))
		wpl_ids_search_raw(work, first + WPL_IDS_RAW);
	sources &= unit->present & (WPL_BUF_BIT(WPL_IDS_RAW) - 1);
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
			if (bytes.data == unit->body && bytes.len == unit->body_len &&
			    work->match.image->parsing.eager)
				wpl_ids_search_body(work, first + source, &sighted);
			else
				wpl_ids_search(work, first + source, bytes.data, bytes.len);
	}
	work->state.body_sighted[work->side] = sighted;
	wpl_ids_spent(work, WPL_IDS_NS_PREFILTER_BUFFERS);
}

#endif
