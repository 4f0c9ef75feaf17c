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

#include "dp/atomic.h"
#include "literals_avx2.h"
#include "literals_match.h"

#define WPL_LITERALS_BATCH 128u

struct wpl_literal_batch {
	uint32_t count;
	uint32_t below; /* ids from here on are left to the next pass */
	/* In no order, and dealt out among the group's threads. */
	uint32_t ids[WPL_LITERALS_BATCH / WPL_GROUP];
};

struct wpl_literal_scan {
	struct wpl_literal_search search;
	struct wpl_literal_batch batch;
};

/* The places in batch->ids to look at. A warp has all in registers, with WPL_NONE where unused. */
WPL_DP uint32_t wpl_literals_places(const struct wpl_literal_batch *batch)
{
	return WPL_GROUP > 1 ? WPL_LITERALS_BATCH / WPL_GROUP : batch->count;
}

WPL_DP void wpl_literals_empty(struct wpl_literal_batch *batch)
{
	batch->count = 0;
	batch->below = WPL_NONE;
	for (uint32_t i = 0; i < wpl_literals_places(batch); i++)
		batch->ids[i] = WPL_NONE;
}

/* The batch's lowest id from `from` on, or WPL_NONE. */
WPL_DP uint32_t wpl_literals_lowest(const struct wpl_literal_batch *batch, uint32_t from)
{
	uint32_t lowest = WPL_NONE;

	for (uint32_t i = 0; i < wpl_literals_places(batch); i++)
		if (batch->ids[i] >= from)
			lowest = wpl_min(lowest, batch->ids[i]);
	return wpl_group_least(lowest);
}

/* Add an id to the batch. If that is full, its highest id is left to the next pass. */
WPL_DP void wpl_literals_keep(struct wpl_literal_batch *batch, uint32_t id)
{
	uint32_t places = wpl_literals_places(batch), highest = id;
	bool known = id >= batch->below;

	for (uint32_t i = 0; i < places; i++) {
		known |= batch->ids[i] == id;
		highest = wpl_max(highest, batch->ids[i]);
	}
	if (wpl_group_ballot(known))
		return;
	if (batch->count < WPL_LITERALS_BATCH) {
		batch->count++;
		for (uint32_t i = 0; i < wpl_literals_places(batch); i++)
			if (i * WPL_GROUP + wpl_group_rank() == batch->count - 1)
				batch->ids[i] = id;
		return;
	}
	batch->below = ~wpl_group_least(~highest);
	for (uint32_t i = 0; i < places; i++)
		if (batch->ids[i] == batch->below)
			batch->ids[i] = id;
}

/* Each thread verifies its own candidates; the group gathers what they find. */
WPL_DP void wpl_literals_settle(struct wpl_literal_batch *batch,
                                const struct wpl_literal_search *search,
                                struct wpl_literal_cursor *cursor)
{
	for (;;) {
		uint32_t mine = wpl_literals_find(search, cursor);
		uint32_t id = wpl_group_least(mine);

		if (id == WPL_NONE)
			return;
		do {
			wpl_literals_keep(batch, id);
			id = wpl_group_least(mine > id ? mine : WPL_NONE);
		} while (id != WPL_NONE);
	}
}

/* Sift a row from `base` on, which counts from the first step. Returns where the next begins. */
WPL_DP uint32_t wpl_literals_sift_row(const struct wpl_literal_search *search,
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
		if (cursor->candidates || base >= end)
			return base + WPL_LITERALS_ROW;
	}
#endif
	if (WPL_ON_GPU && cursor->base + 2 * WPL_LITERALS_ROW < end)
		wpl_prefetch_near(search->data + (cursor->base + 2 * WPL_LITERALS_ROW));
	if (cursor->base + skew < end + skew)
		cursor->candidates = wpl_literals_sift(search, header, cursor->base);
	return base + WPL_LITERALS_ROW;
}

/* The lowest ids from search.from on. */
WPL_DP_CALL struct wpl_literal_batch wpl_literals_pass(struct wpl_literal_search search)
{
	const struct wpl_literal_set *header = search.set, set = *header;
	struct wpl_literal_cursor cursor = {0, 0, 0, 0, 0, 0, WPL_NONE};
	struct wpl_literal_batch batch;
	uint32_t end = search.len;

	wpl_literals_empty(&batch);
	if (!end || !set.count || search.offset > set.last)
		return batch;
	if (set.last - search.offset < end)
		end = set.last - search.offset + 1;
	WPL_ROLLED
	for (uint32_t base = 0; base < end + wpl_literals_skew(&search);) {
		base = wpl_literals_sift_row(&search, &set, &cursor, base, end);
		if (WPL_LIKELY(!wpl_group_ballot(cursor.candidates != 0)))
			continue;
		search.below = batch.below;
		wpl_literals_settle(&batch, &search, &cursor);
	}
	return batch;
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
	scan->search.below = WPL_NONE;
	scan->batch = wpl_literals_pass(scan->search);
}

/* The next id, the same in every thread, or WPL_NONE. */
WPL_DP uint32_t wpl_literals_next(struct wpl_literal_scan *scan)
{
	while (wpl_group_ballot(scan->batch.count)) {
		uint32_t lowest = wpl_literals_lowest(&scan->batch, scan->search.from);

		if (lowest != WPL_NONE) {
			scan->search.from = lowest + 1;
			return lowest;
		}
		if (WPL_LIKELY(!wpl_group_ballot(scan->batch.below != WPL_NONE)))
			break;
		scan->search.from = scan->batch.below;
		scan->batch = wpl_literals_pass(scan->search);
	}
	return WPL_NONE;
}

#endif
