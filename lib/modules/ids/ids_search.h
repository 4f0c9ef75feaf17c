/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Finding the rules that may match, and trying them in their order. The whole group calls.
 *
 * The threads take a screen each, and gather those that pass as candidates. If these outgrow their
 * list, they are tried in several rounds, each in order.
 */
#ifndef WPL_IDS_SEARCH_H
#define WPL_IDS_SEARCH_H

#include "ids_rule.h"
#include "literals/literals_dp.h"

#define WPL_IDS_WIDEST_GROUP 32u

WPL_DP bool wpl_ids_lacks_bit(const struct wpl_ids_work *work, uint32_t candidate)
{
	uint32_t need = candidate & UINT8_MAX;

	return need && !(work->state.summary >> (need - 1) & 1);
}

WPL_DP_CALL void wpl_ids_try_candidates(struct wpl_ids_work *work)
{
	struct wpl_ids_scratch *scratch = work->match.scratch;
	uint32_t count = work->n_candidates, last = WPL_NONE;

	work->n_candidates = 0;
	if (!work->hopeful) {
		work->put_off = true;
		return;
	}
	work->hopeful = false;
	wpl_group_sync();
	WPL_ROLLED
	for (uint32_t i = wpl_group_rank(); i < count; i += WPL_GROUP) {
		uint32_t mine = scratch->candidates[i], place = 0;

		WPL_ROLLED
		for (uint32_t other = 0; other < count; other++)
			place += scratch->candidates[other] < mine + (other < i);
		scratch->sorted[place] = mine;
		wpl_prefetch_near(
			wpl_ids_ops(work->match.image, wpl_ids_rule(work->match.image, mine >> 8)));
	}
	wpl_group_sync();
	for (uint32_t i = 0; i < count && !work->passes; i++) {
		uint32_t candidate = scratch->sorted[i];

		if (wpl_ids_lacks_bit(work, candidate))
			work->put_off = true;
		else if (candidate != last)
			wpl_ids_try_rule(work, candidate >> 8);
		last = candidate;
	}
	wpl_group_sync();
	wpl_ids_spent(work, WPL_IDS_NS_RULES);
}

WPL_DP void wpl_ids_settle(struct wpl_ids_work *work)
{
	if (!work->n_candidates)
		return;
	wpl_ids_try_candidates(work);
	wpl_group_rejoin();
}

/* Before each row of a list. A round ends at the same place whatever the size of the group. */
WPL_DP void wpl_ids_make_room(struct wpl_ids_work *work, uint32_t row)
{
	if (row % WPL_IDS_WIDEST_GROUP == 0 &&
	    work->n_candidates > WPL_IDS_CANDIDATES_MAX - WPL_IDS_WIDEST_GROUP)
		wpl_ids_settle(work);
}

/* Each thread offers a screen, or NULL. */
WPL_DP void wpl_ids_offer(struct wpl_ids_work *work, const struct wpl_ids_screen *screen,
                          uint32_t len)
{
	bool passes = screen && wpl_ids_screen_passes(screen, &work->ends, len);
	uint32_t passed = wpl_group_ballot(passes);

	if (!passed)
		return;
	if (passes)
		work->match.scratch
			->candidates[work->n_candidates +
		                     wpl_count_bits(passed & ((1u << wpl_group_rank()) - 1))] =
			screen->candidate;
	if (wpl_group_ballot(passes && !wpl_ids_lacks_bit(work, screen->candidate)))
		work->hopeful = true;
	work->sighted = true;
	work->n_candidates += wpl_count_bits(passed);
}

WPL_DP_CALL void wpl_ids_screen_list(struct wpl_ids_work *work, uint32_t list, uint32_t len)
{
	const struct wpl_ids_screen *screens =
		(const struct wpl_ids_screen *)wpl_ids_at(work->match.image, list);
	uint32_t count = screens->following + 1;

	for (uint32_t row = 0; row < count; row += WPL_GROUP) {
		uint32_t i = row + wpl_group_rank();

		wpl_ids_make_room(work, row);
		wpl_ids_offer(work, i < count ? &screens[i] : NULL, len);
	}
}

/* `len` is what screens hold against a rule's dsize or bsize. */
WPL_DP_CALL void wpl_ids_scan(struct wpl_ids_work *work, uint32_t literals, const uint8_t *bytes,
                              uint32_t scanned, uint32_t offset, uint32_t len)
{
	struct wpl_literal_scan scan;
	uint32_t list;

	wpl_literals_begin(&scan,
	                   (const struct wpl_literal_set *)wpl_ids_at(work->match.image, literals),
	                   bytes, scanned, offset);
	while ((list = wpl_literals_next(&scan)) != WPL_NONE)
		wpl_ids_screen_list(work, list, len);
}

WPL_DP void wpl_ids_search(struct wpl_ids_work *work, uint32_t index, const uint8_t *bytes,
                           uint32_t len)
{
	struct wpl_ids_group group = work->match.image->groups[work->ends.direction][index];

	if (group.literals && len >= group.shortest)
		wpl_ids_scan(work, group.literals, bytes, len, 0, len);
	if (group.others)
		wpl_ids_screen_list(work, group.others, len);
}

/* Far from the start of a message, where no anchored literal lies. */
#define WPL_IDS_FAR_OFFSET (1u << 30)

/* Returns whether the literals have given a candidate. */
WPL_DP_CALL bool wpl_ids_search_raw(struct wpl_ids_work *work, uint32_t index)
{
	struct wpl_ids_group group = work->match.image->groups[work->ends.direction][index];
	struct wpl_ids_raw raw = work->raw;
	uint32_t from = raw.clean - wpl_min(raw.clean, WPL_IDS_MAX_RAW_LITERAL - 1);
	bool sighted;

	work->sighted = false;
	if (group.app && group.app != work->ends.app)
		return false;
	if (group.literals && (raw.midway || from < raw.start))
		wpl_ids_scan(work, group.literals, raw.bytes + from,
		             (raw.midway
		                      ? raw.len
		                      : wpl_min(raw.len, raw.start + WPL_IDS_MAX_RAW_LITERAL - 1)) -
		                     from,
		             WPL_IDS_FAR_OFFSET, 0);
	from = wpl_max(from, raw.start);
	if (group.literals && !raw.midway)
		wpl_ids_scan(work, group.literals, raw.bytes + from, raw.len - from,
		             from - raw.start, 0);
	sighted = work->sighted;
	if (group.others)
		wpl_ids_screen_list(work, group.others, 0);
	wpl_ids_spent(work, WPL_IDS_NS_PREFILTER_STREAMS);
	return sighted;
}

/* Gather the rules on single packets. Without `reads`, the payload counts as absent. */
WPL_DP_CALL void wpl_ids_search_packet(struct wpl_ids_work *work, bool reads)
{
	const struct wpl_ids_packet *packet = &work->packet;
	const struct wpl_ids_ends *ends = &work->ends;
	const struct wpl_ids_listed *listed = NULL;
	uint32_t len = packet->end - packet->payload;

	wpl_ids_search(work,
	               !reads || !len               ? WPL_IDS_GROUP_EMPTY
	               : ends->traits & WPL_IDS_TCP ? WPL_IDS_GROUP_TCP
	               : ends->traits & WPL_IDS_UDP ? WPL_IDS_GROUP_UDP
	                                            : WPL_IDS_GROUP_IP,
	               packet->bytes + packet->payload, len);
	WPL_ROLLED
	for (uint32_t end = 0; end < 2 && !(work->head.flags & WPL_IDS_UNLISTED); end++) {
		uint32_t count = wpl_ids_listed(work->match.image, ends, end, &listed);

		for (uint32_t row = 0; row < count; row += WPL_GROUP) {
			uint32_t i = row + wpl_group_rank();

			wpl_ids_make_room(work, row);
			wpl_ids_offer(work,
			              i < count ? wpl_ids_listed_screen(work->match.image,
			                                                &listed[i], ends, end)
			                        : NULL,
			              len);
		}
	}
	wpl_ids_spent(work, WPL_IDS_NS_PREFILTER_PACKETS);
}

#endif
