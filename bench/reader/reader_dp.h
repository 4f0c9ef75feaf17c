/* SPDX-License-Identifier: BSD-3-Clause */

/* The reader stage: the least work that needs every byte of every stream. It adds them up. */
#ifndef BENCH_READER_DP_H
#define BENCH_READER_DP_H

#include "bench/touch/touch_dp.h"
#include "modules/flow/flow.h"

enum wpl_reader_counter {
	WPL_READER_BYTES,
	WPL_READER_SUM,
	WPL_READER_GAPS,
};

WPL_DP void wpl_reader_run(const struct wpl_ctx *ctx)
{
	uint64_t bytes = 0;
	uint64_t sum = 0;
	uint32_t gaps = 0;

	WPL_EACH_VISIT_GROUP(ctx, visit)
	{
		WPL_EACH_PIECE(ctx, visit, piece)
		{
			bytes += piece.len;
			sum += wpl_touch_sum_group(piece.data, piece.len);
			gaps += piece.after_gap;
		}
	}
	if (wpl_group_rank() != 0 || !bytes)
		return;
	wpl_count(ctx, WPL_READER_BYTES, bytes);
	wpl_count(ctx, WPL_READER_SUM, sum);
	if (gaps)
		wpl_count(ctx, WPL_READER_GAPS, gaps);
}

#endif
