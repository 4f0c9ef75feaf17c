/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * One pass over many short buffers, each with a set of its own. Scanned in turn, they would leave
 * most threads of a warp without bytes.
 */
#ifndef WPL_LITERALS_EACH_H
#define WPL_LITERALS_EACH_H

#include "dp/ranks.h"
#include "literals_dp.h"

WPL_DP const void *wpl_pointer_from(const void *pointer, uint32_t rank)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	return (const void *)(uintptr_t)wpl_group_from64((uintptr_t)pointer, rank);
}

/*
 * The whole group calls it, each thread with its own buffer from offset 0, or with no bytes. It
 * gets the lowest ids of all the sets.
 */
WPL_DP_CALL struct wpl_literal_batch wpl_literals_pass_each(struct wpl_literal_search own)
{
	uint32_t steps =
		own.len ? (own.len + wpl_literals_skew(&own) - 1) / WPL_LITERALS_STEP + 1 : 0;
	uint32_t so_far = wpl_group_sum_so_far(steps),
		 total = wpl_group_from(so_far, WPL_GROUP - 1);
	struct wpl_literal_batch batch;

	wpl_literals_empty(&batch);
	WPL_ROLLED
	for (uint32_t row = 0; row < total; row += WPL_GROUP) {
		uint32_t step = wpl_min(row + wpl_group_rank(), total - 1);
		uint32_t owner = wpl_group_count_below(so_far, step + 1);
		struct wpl_literal_search search = {
			(const struct wpl_literal_set *)wpl_pointer_from(own.set, owner),
			(const uint8_t *)wpl_pointer_from(own.data, owner),
			wpl_group_from(own.len, owner),
			0,
			0,
			batch.below};
		struct wpl_literal_cursor cursor = {0, 0, 0, 0, 0, 0, WPL_NONE};

		cursor.base = (step - wpl_group_from(so_far - steps, owner)) * WPL_LITERALS_STEP -
		              wpl_literals_skew(&search);
		if (row + wpl_group_rank() < total)
			cursor.candidates = wpl_literals_sift(&search, search.set, cursor.base);
		if (wpl_group_ballot(cursor.candidates != 0))
			wpl_literals_settle(&batch, &search, &cursor);
	}
	return batch;
}

#endif
