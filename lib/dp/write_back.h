/* SPDX-License-Identifier: BSD-3-Clause */

/* A slice's changed packets go back to the host: into their mbufs, or else into the spill area. */
#ifndef WPL_DP_WRITE_BACK_H
#define WPL_DP_WRITE_BACK_H

#include "output.h"

#if WPL_ON_GPU

/* A squad's 16-byte stores merge into one aligned request of this size. */
#define WPL_WRITE_BYTES (WPL_SQUAD * 16)
#define WPL_WRITE_UNROLL 4u
/* The host has to read a cache line that is written in part. */
#define WPL_HOST_LINE_BYTES 64u

/*
 * A squad writes in whole 16-byte pieces: each was fetched, or lies in the mbuf's
 * spare room. Where that room allows it, zeros fill up the host's line at each end of the packet.
 */
WPL_DP void wpl_pkt_write_in_place(const struct wpl_pkt *pkt)
{
	uintptr_t start = pkt->source + pkt->shift;
	const uint8_t *data = pkt->data;
	int32_t from = (int32_t)pkt->dirty_from, to = (int32_t)pkt->dirty_to;
	int32_t before = (int32_t)(start % WPL_HOST_LINE_BYTES);
	int32_t behind = (int32_t)((0 - start - pkt->len) % WPL_HOST_LINE_BYTES);
	int32_t first = from, end = to;

	if (from == to)
		return;
	if (from == 0 && pkt->shift - before >= -(int32_t)WPL_HEADROOM)
		first = -before;
	if (pkt->dirty_to == pkt->len && pkt->tail_growth + behind <= (int32_t)WPL_TAILROOM + 16)
		end += behind;
	for (int32_t base = first - (int32_t)((start + first) % WPL_WRITE_BYTES) +
	                    (int32_t)(wpl_squad_rank() * 16);
	     base < end; base += WPL_WRITE_UNROLL * WPL_WRITE_BYTES) {
		uint4 pieces[WPL_WRITE_UNROLL];

#pragma unroll
		for (int32_t k = 0, at = base; k < WPL_WRITE_UNROLL; k++, at += WPL_WRITE_BYTES)
			pieces[k] =
				at + 16 > from && at < to ? *(const uint4 *)(data + at) : uint4();
#pragma unroll
		for (int32_t k = 0, at = base; k < WPL_WRITE_UNROLL; k++, at += WPL_WRITE_BYTES)
			if (at + 16 > first && at < end)
				*(uint4 *)(start + at) = pieces[k];
	}
}

#endif

/* A group calls it. */
WPL_DP void wpl_pkt_write_spilled(const struct wpl_ctx *ctx, struct wpl_pkt *pkt)
{
	uintptr_t spill = 0;

	if (wpl_group_rank() == 0) {
		spill = (uintptr_t)wpl_spill(ctx, pkt, pkt->len, 0, true);
		if (!spill)
			wpl_frame_drop(pkt, WPL_C_SPILL_FULL);
	}
	spill = wpl_group_from64(spill, 0);
	for (uint32_t at = wpl_group_rank(); spill && at < pkt->len; at += WPL_GROUP)
		((uint8_t *)spill)[at] = pkt->data[at];
}

enum wpl_way_back {
	WPL_BACK_NOT,
	WPL_BACK_IN_PLACE,
	WPL_BACK_SPILLED
};

WPL_DP enum wpl_way_back wpl_way_back_of(const struct wpl_pkt *pkt)
{
	if (!(pkt->flags & WPL_PKT_CHANGED) || (pkt->reason && !(pkt->flags & WPL_PKT_HELD)))
		return WPL_BACK_NOT;
	return pkt->flags & WPL_PKT_NO_ROOM ? WPL_BACK_SPILLED : WPL_BACK_IN_PLACE;
}

/* The whole team calls it. */
WPL_DP void wpl_slice_write_back(const struct wpl_ctx *ctx)
{
	struct wpl_slice *slice = ctx->slice;
	bool spills = false;

	WPL_EACH(i, slice->count) {
		slice->keys[i] = wpl_way_back_of(&slice->pkts[i]);
		spills |= slice->keys[i] == WPL_BACK_SPILLED;
	}
	spills = wpl_sync_any(spills);
#if WPL_ON_GPU
	WPL_EACH_BY_SQUAD(i, slice->count)
		if (slice->keys[i] == WPL_BACK_IN_PLACE)
			wpl_pkt_write_in_place(&slice->pkts[i]);
#endif
	if (!spills)
		return;
	for (uint32_t i = wpl_rank() / WPL_GROUP; i < slice->count; i += WPL_TEAM / WPL_GROUP)
		if (slice->keys[i] == WPL_BACK_SPILLED)
			wpl_pkt_write_spilled(ctx, &slice->pkts[i]);
	wpl_sync();
}

#endif
