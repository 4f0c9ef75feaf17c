/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Ordering and grouping within a slice. Only indices move, never packets.
 *
 * On the GPU each thread compares its own key with all the others. All threads of a warp then read
 * the same word of shared memory, and for 256 keys that needs none of a sorting network's barriers.
 */
#ifndef WPL_DP_ORDER_H
#define WPL_DP_ORDER_H

#include "stage.h"

#define WPL_NO_LINK 0xffffu

#if WPL_ON_GPU

/* Set slice->order from slice->keys, which end in their index. */
WPL_DP void wpl_sort_keys(struct wpl_slice *slice)
{
	WPL_EACH(i, slice->count) {
		uint32_t key = slice->keys[i];
		uint32_t place = 0;

#pragma unroll 8
		for (uint32_t other = 0; other < slice->count; other++)
			place += slice->keys[other] < key;
		slice->order[place] = (uint16_t)i;
	}
}

WPL_DP void wpl_link_keys(struct wpl_slice *slice)
{
	WPL_EACH(i, slice->count) {
		uint32_t key = slice->keys[i];
		uint32_t first = i, last = i, prev = WPL_NO_LINK, next = WPL_NO_LINK;

#pragma unroll 8
		for (uint32_t other = 0; other < slice->count; other++) {
			if (slice->keys[other] != key || key == WPL_NONE)
				continue;
			first = wpl_min(first, other);
			last = other;
			prev = other < i ? other : prev;
			next = other > i ? wpl_min(next, other) : next;
		}
		slice->links[i].first = (uint16_t)first;
		slice->links[i].prev = (uint16_t)prev;
		slice->links[i].next = (uint16_t)next;
		slice->links[i].last = (uint16_t)last;
	}
}

#else

#include <stdlib.h>

WPL_DP int wpl_compare_keys(const void *a, const void *b)
{
	uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;

	return (left > right) - (left < right);
}

WPL_DP void wpl_sort_keys(struct wpl_slice *slice)
{
	qsort(slice->keys, slice->count, sizeof(slice->keys[0]), wpl_compare_keys);
	WPL_EACH(i, slice->count)
		slice->order[i] = (uint16_t)(slice->keys[i] % WPL_SLICE);
}

WPL_DP void wpl_link_keys(struct wpl_slice *slice)
{
	enum {
		BITS = 10,
		SLOTS = 1 << BITS
	};
	struct wpl_links *links = slice->links;
	uint16_t firsts[SLOTS];

	memset(firsts, 0xff, sizeof(firsts));
	WPL_EACH(i, slice->count) {
		uint32_t key = slice->keys[i];
		uint32_t slot = key * 0x9e3779b1u >> (32 - BITS);

		links[i] = (struct wpl_links){i, WPL_NO_LINK, WPL_NO_LINK, i};
		if (key == WPL_NONE)
			continue;
		while (firsts[slot] != WPL_NO_LINK && slice->keys[firsts[slot]] != key)
			slot = (slot + 1) % SLOTS;
		if (firsts[slot] == WPL_NO_LINK) {
			firsts[slot] = (uint16_t)i;
			continue;
		}
		links[i].first = firsts[slot];
		links[i].prev = links[firsts[slot]].last;
		links[links[i].prev].next = (uint16_t)i;
		links[firsts[slot]].last = (uint16_t)i;
	}
	WPL_EACH(i, slice->count)
		links[i].last = links[links[i].first].last;
}

#endif

/*
 * Link the packets with equal keys, in arrival order. The team fills slice->keys for every packet
 * (WPL_NONE: it stands alone) and calls this; slice->links is then valid until the stage ends.
 */
WPL_DP void wpl_link(const struct wpl_ctx *ctx)
{
	wpl_sync();
	wpl_link_keys(ctx->slice);
	wpl_sync();
}

/* Order the slice for the coming stage: by next stage, then by length bin, then by arrival. */
WPL_DP void wpl_schedule(const struct wpl_ctx *ctx)
{
	struct wpl_slice *slice = ctx->slice;

	WPL_EACH(i, slice->count) {
		const struct wpl_pkt *pkt = &slice->pkts[i];
		uint32_t next = wpl_min(wpl_max(pkt->next, ctx->stage_index), WPL_MAX_STAGES);

		/* 5 bits of stage, 19 of length and 8 of index. */
		slice->keys[i] = next << 27 | pkt->len / (uint32_t)slice->bin_bytes << 8 | i;
	}
	wpl_sync();
	wpl_sort_keys(slice);
	wpl_sync();
}

#endif
