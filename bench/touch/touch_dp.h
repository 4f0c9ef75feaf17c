/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef BENCH_TOUCH_DP_H
#define BENCH_TOUCH_DP_H

#include "dp/stage.h"
#include "touch_image.h"

struct WPL_ALIGNED(16) wpl_touch_line {
	uint64_t low;
	uint64_t high;
};

/* The sum of a line's 16 bytes, added in four 16-bit lanes. */
WPL_DP uint32_t wpl_touch_line_sum(struct wpl_touch_line line)
{
	const uint64_t even = 0x00ff00ff00ff00ffull;
	uint64_t lanes = (line.low & even) + (line.low >> 8 & even) + (line.high & even) +
	                 (line.high >> 8 & even);
	uint32_t pair = (uint32_t)lanes + (uint32_t)(lanes >> 32);

	return (pair & 0xffff) + (pair >> 16);
}

/* The whole group calls it, and gets the sum. */
WPL_DP uint32_t wpl_touch_sum_group(const uint8_t *data, uint32_t len)
{
	uint32_t head = wpl_min(len, (uint32_t)(0 - (uintptr_t)data) % 16);
	uint32_t n_lines = (len - head) / 16;
	uint32_t body = 16 * n_lines;
	const struct wpl_touch_line *lines = (const struct wpl_touch_line *)(data + head);
	uint32_t sum = 0;

	for (uint32_t i = wpl_group_rank(); i < n_lines; i += WPL_GROUP)
		sum += wpl_touch_line_sum(lines[i]);
	for (uint32_t i = wpl_group_rank(); i < len - body; i += WPL_GROUP)
		sum += data[i < head ? i : i + body];
	return wpl_group_sum(sum);
}

WPL_DP void wpl_touch_run(const struct wpl_ctx *ctx)
{
	WPL_EACH_PACKET_GROUP(ctx, pkt) {
		/* The whole packet is here already, because the stage asks for WPL_FETCH_ALL. */
		uint32_t sum = wpl_touch_sum_group(pkt->data, pkt->len);
		const uint8_t *own = pkt->data + WPL_TOUCH_SUM_AT;

		if (wpl_group_rank() == 0 &&
		    (pkt->len < WPL_TOUCH_SUM_AT + 4 ||
		     sum - own[0] - own[1] - own[2] - own[3] != wpl_be32(own)))
			wpl_drop(ctx, pkt, WPL_TOUCH_BAD_SUM, 0);
	}
}

#endif
