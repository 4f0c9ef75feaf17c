/* SPDX-License-Identifier: BSD-3-Clause */

/* Sums and searches over one value from each thread. The whole group calls them. */
#ifndef WPL_DP_RANKS_H
#define WPL_DP_RANKS_H

#include "team.h"

/* The sum of this thread's value and those of the threads before it. */
WPL_DP uint32_t wpl_group_sum_so_far(uint32_t value)
{
	WPL_ROLLED
	for (uint32_t step = 1; step < WPL_GROUP; step *= 2) {
		uint32_t before = wpl_group_from(value, (wpl_group_rank() - step) % WPL_GROUP);

		value += wpl_group_rank() >= step ? before : 0;
	}
	return value;
}

/* The threads, the last aside, whose `value` is below this thread's `bound`. Values must rise. */
WPL_DP uint32_t wpl_group_count_below(uint32_t value, uint32_t bound)
{
	uint32_t count = 0;

	WPL_ROLLED
	for (uint32_t step = WPL_GROUP / 2; step; step /= 2)
		count += wpl_group_from(value, count + step - 1) < bound ? step : 0;
	return count;
}

#endif
