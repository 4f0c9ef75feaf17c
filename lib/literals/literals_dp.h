/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Scan a buffer for a set of literals (literals.h). A whole group does it, with the same arguments
 * in every thread:
 *
 *     struct wpl_literal_scan scan;
 *
 *     wpl_literals_begin(&scan, set, data, len, 0);
 *     for (uint32_t id; (id = wpl_literals_next(&scan)) != WPL_NONE;)
 *
 * Ids come in rising order, each once. A pass over the buffer keeps the lowest WPL_LITERALS_BATCH
 * of them, so only a buffer that holds more is read again.
 */
#ifndef WPL_LITERALS_DP_H
#define WPL_LITERALS_DP_H

#include "literals_avx2.h"
#include "literals_match.h"

#define WPL_LITERALS_BATCH 128u

struct wpl_literal_scan {
	struct wpl_literal_search search;
	uint32_t count;
	/* In no order, and dealt out among the group's threads. */
	uint32_t ids[WPL_LITERALS_BATCH / WPL_GROUP];
};

WPL_DP uint32_t wpl_literals_group_min(uint32_t value)
{
	for (uint32_t step = WPL_GROUP / 2; step; step /= 2)
		value = wpl_min(value, wpl_group_from(value, wpl_group_rank() ^ step));
	return value;
}

/* The places in scan->ids that this thread has filled. */
WPL_DP uint32_t wpl_literals_own(const struct wpl_literal_scan *scan)
{
	return (scan->count + WPL_GROUP - 1 - wpl_group_rank()) / WPL_GROUP;
}

/* Add an id to the batch. If that is full, its highest id is left to the next pass. */
WPL_DP void wpl_literals_keep(struct wpl_literal_scan *scan, uint32_t id)
{
	uint32_t own = wpl_literals_own(scan);
	uint32_t highest = id;
	bool known = id >= scan->search.below;

	for (uint32_t i = 0; i < own; i++) {
		known |= scan->ids[i] == id;
		highest = wpl_max(highest, scan->ids[i]);
	}
	if (wpl_group_ballot(known))
		return;
	if (scan->count < WPL_LITERALS_BATCH) {
		if (scan->count % WPL_GROUP == wpl_group_rank())
			scan->ids[own] = id;
		scan->count++;
		return;
	}
	highest = ~wpl_literals_group_min(~highest);
	scan->search.below = highest;
	for (uint32_t i = 0; i < own; i++)
		if (scan->ids[i] == highest)
			scan->ids[i] = id;
}

/* Each thread verifies its own candidates; the group gathers what they find. */
WPL_DP void wpl_literals_settle(struct wpl_literal_scan *scan,
                                const struct wpl_literal_search *search,
                                struct wpl_literal_cursor *cursor)
{
	for (;;) {
		uint32_t mine = wpl_literals_find(search, cursor);
		uint32_t finders = wpl_group_ballot(mine != WPL_NONE);

		if (!finders)
			return;
		while (finders) {
			uint32_t id = wpl_group_from(mine, wpl_lowest_bit(finders));

			wpl_literals_keep(scan, id);
			finders &= ~wpl_group_ballot(mine == id);
		}
	}
}

/* Ask for a line of the buffer in each thread, so that later steps find it near. */
WPL_DP void wpl_literals_prefetch(const struct wpl_literal_search *search, uint32_t at)
{
#if WPL_ON_GPU
	at += 32 * wpl_group_rank();
	if (at < search->len)
		asm volatile("prefetch.L1 [%0];" ::"l"(search->data + at));
#else
	(void)search;
	(void)at;
#endif
}

/* Sift the rows from `base` on, which counts from the first step. Returns where the next begin. */
WPL_DP uint32_t wpl_literals_sift_rows(const struct wpl_literal_search *search,
                                       const struct wpl_literal_set *header,
                                       struct wpl_literal_cursor *cursor, uint32_t base,
                                       uint32_t end)
{
	uint32_t skew = wpl_literals_skew(search);

	cursor->base = base - skew + wpl_group_rank() * WPL_LITERALS_STEP;
#ifdef WPL_LITERALS_AVX2
	if (__builtin_cpu_supports("avx2")) {
		wpl_literals_sift_avx2(search, cursor, end);
		base = cursor->base;
		if (cursor->candidates[0] || base >= end)
			return base + WPL_LITERALS_ROW;
	}
#endif
	if (WPL_LITERALS_ROWS == 1 || end + skew - base <= WPL_LITERALS_ROW) {
		wpl_literals_sift(search, header, cursor, 1, end);
		return base + WPL_LITERALS_ROW;
	}
	base += WPL_LITERALS_ROWS * WPL_LITERALS_ROW;
	wpl_literals_prefetch(search, base);
	wpl_literals_sift(search, header, cursor, WPL_LITERALS_ROWS, end);
	return base;
}

/* Collect the lowest ids from search.from on. */
WPL_DP_CALL void wpl_literals_pass(struct wpl_literal_scan *scan)
{
	scan->count = 0;
	scan->search.below = WPL_NONE;

	struct wpl_literal_search search = scan->search;

	wpl_literals_prefetch(&search, 0);

	const struct wpl_literal_set set = *search.set;
	struct wpl_literal_cursor cursor = {0, {0}, 0, 0, 0, 0, WPL_NONE};
	uint32_t end = search.len;

	if (!end || !set.count || search.offset > set.last)
		return;
	if (set.last - search.offset < end)
		end = set.last - search.offset + 1;
	for (uint32_t base = 0; base < end + wpl_literals_skew(&search);) {
		base = wpl_literals_sift_rows(&search, &set, &cursor, base, end);
		if (WPL_LIKELY(!wpl_group_ballot(wpl_literals_has_candidates(&cursor))))
			continue;
		wpl_literals_settle(scan, &search, &cursor);
		search.below = scan->search.below;
	}
}

/*
 * `data` may lie at any address, and must stay until the last id is taken. `offset` is that of its
 * first byte in the buffer that the literals' offsets and depths speak of; `len` is less than 2
 * GiB, and `offset + len` less than 4.
 */
WPL_DP void wpl_literals_begin(struct wpl_literal_scan *scan, const struct wpl_literal_set *set,
                               const uint8_t *data, uint32_t len, uint32_t offset)
{
	scan->search.set = set;
	scan->search.data = data;
	scan->search.len = len;
	scan->search.offset = offset;
	scan->search.from = 0;
	scan->search.below = 0;
	scan->count = 0;
}

/* The next id, the same in every thread, or WPL_NONE. */
WPL_DP uint32_t wpl_literals_next(struct wpl_literal_scan *scan)
{
	for (;;) {
		uint32_t lowest = WPL_NONE;

		if (scan->count) {
			for (uint32_t i = 0; i < wpl_literals_own(scan); i++)
				if (scan->ids[i] >= scan->search.from)
					lowest = wpl_min(lowest, scan->ids[i]);
			lowest = wpl_literals_group_min(lowest);
		}
		if (lowest != WPL_NONE) {
			scan->search.from = lowest + 1;
			return lowest;
		}
		if (scan->search.below == WPL_NONE)
			return WPL_NONE;
		scan->search.from = scan->search.below;
		wpl_literals_pass(scan);
	}
}

#endif
