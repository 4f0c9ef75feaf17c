/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A pool of the numbers below `size`, which stand for blocks of the caller's. Any thread of any
 * team takes and gives. Zeroed memory is a full pool, and blocks are first used in rising order, so
 * those never needed are never touched. `cells` is `size` words, zero at first; `size` is a power
 * of two.
 */
#ifndef WPL_DP_POOL_H
#define WPL_DP_POOL_H

#include "layout.h"

struct wpl_pool {
	struct wpl_hot fresh; /* numbers that have ever been out; may pass `size` */
	struct wpl_hot count; /* of those, the ones that are back in `cells` */
	struct wpl_hot head;
	struct wpl_hot tail;
};

/* Add `step` and return what the word was. The threads of a warp that are here share one atomic. */
WPL_DP uint32_t wpl_count_off(uint32_t *word, uint32_t step)
{
#if WPL_ON_GPU
	uint32_t peers = __match_any_sync(__activemask(), (uintptr_t)word);
	uint32_t before = __popc(peers & ((1u << wpl_group_rank()) - 1)), first = 0;

	if (!before)
		first = wpl_fetch_add(word, step * __popc(peers));
	return __shfl_sync(peers, first, __ffs(peers) - 1) + step * before;
#else
	return wpl_fetch_add(word, step);
#endif
}

/* A number, or WPL_NONE. The taker sees what its last user wrote before giving it back. */
WPL_DP uint32_t wpl_pool_take(struct wpl_pool *pool, uint32_t *cells, uint32_t size)
{
	uint32_t entry;

	if ((int32_t)wpl_load(&pool->count.value) > 0) {
		if ((int32_t)wpl_count_off(&pool->count.value, UINT32_MAX) > 0) {
			uint32_t *cell = &cells[wpl_count_off(&pool->head.value, 1) & (size - 1)];

			while (!(entry = wpl_exchange(cell, 0)))
				wpl_pause(); /* its giver is between two steps */
			wpl_acquire();
			return entry - 1;
		}
		wpl_fetch_add(&pool->count.value, 1);
	}
	if (wpl_load(&pool->fresh.value) >= size)
		return WPL_NONE;
	entry = wpl_count_off(&pool->fresh.value, 1);
	return entry < size ? entry : WPL_NONE;
}

WPL_DP void wpl_pool_give(struct wpl_pool *pool, uint32_t *cells, uint32_t size, uint32_t number)
{
	uint32_t *cell = &cells[wpl_count_off(&pool->tail.value, 1) & (size - 1)];

	wpl_release();
	while (!wpl_compare_swap(cell, 0, number + 1))
		wpl_pause(); /* a slow taker still owes this cell */
	wpl_count_off(&pool->count.value, 1);
}

/* How many numbers are out, roughly while others take and give. */
WPL_DP uint32_t wpl_pool_used(const struct wpl_pool *pool, uint32_t size)
{
	uint32_t fresh = wpl_min(wpl_load(&pool->fresh.value), size);
	int32_t back = (int32_t)wpl_load(&pool->count.value);

	return fresh - wpl_min(back > 0 ? (uint32_t)back : 0, fresh);
}

#endif
