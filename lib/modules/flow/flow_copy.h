/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * After the turn: early segments are copied to the places that they have claimed. Those that have
 * theirs to themselves go at once. The others wait for the flow's earlier slices, and then, one by
 * one, fill what is still empty and compare the rest.
 */
#ifndef WPL_FLOW_COPY_H
#define WPL_FLOW_COPY_H

#include "flow_stream.h"

/* True in the threads that saw a difference. */
WPL_DP bool wpl_page_fill(struct wpl_page *page, uint32_t at, uint32_t end, const uint8_t *data,
                          bool overlaps)
{
	uint8_t *__restrict__ to = page->data;
	bool differs = false;

	data -= at;
	if (overlaps) {
		for (uint32_t i = at + wpl_group_rank(); i < end; i += WPL_GROUP) {
			if (wpl_load(&page->present[i / 32]) >> i % 32 & 1)
				differs |= to[i] != data[i];
			else
				to[i] = data[i];
		}
	} else {
#if WPL_ON_GPU
#pragma unroll 8
		for (uint32_t i = at + wpl_group_rank(); i < end; i += WPL_GROUP)
			to[i] = data[i];
#else
		memcpy(to + at, data + at, end - at);
#endif
	}
	wpl_group_sync();
	for (uint32_t word = at / 32 + wpl_group_rank(); word * 32 < end; word += WPL_GROUP)
		wpl_fetch_or(&page->present[word], wpl_bits_of(wpl_max(at, word * 32), end));
	wpl_group_sync();
	return differs;
}

/* A group calls it. True if the bytes differ from those that were there. */
WPL_DP_CALL bool wpl_copy_run(struct wpl_page *pages, const struct wpl_flow_copy *copy)
{
	struct wpl_page *page = &pages[copy->page - 1];
	bool differs = false;

	for (uint32_t at = copy->at, done = 0;; at = 0, page = &pages[page->next - 1]) {
		uint32_t len = wpl_min(WPL_PAGE_BYTES - at, copy->len - done);

		differs |= wpl_page_fill(page, at, at + len, copy->data + done, copy->overlaps);
		done += len;
		if (done == copy->len)
			return wpl_group_ballot(differs);
	}
}

/* A group takes a flow's visits in order, from the first that has used its pages. */
WPL_DP void wpl_copy_in_order(const struct wpl_flows *flows, struct wpl_visit *first,
                              struct wpl_flow_copy *copies)
{
	uint32_t *turn = &first->flow->turns[WPL_SLOT_PAGES];

	while (wpl_load(turn) != copies[first->index].awaits)
		wpl_pause();
	wpl_acquire(); /* pairs with the release below */
	wpl_group_sync();
	for (struct wpl_visit *visit = first; visit; visit = wpl_visit_next(visit)) {
		struct wpl_flow_copy *copy = &copies[visit->index];
		bool differs;

		if (!(visit->flags & WPL_VISIT_PAGED) || !copy->overlaps)
			continue;
		differs = wpl_copy_run(flows->pages, copy);
		if (wpl_group_rank() == 0) {
			wpl_count(flows->ctx, WPL_FLOW_C_OVERLAPS,
			          !(visit->flags & WPL_VISIT_REPEATS));
			visit->flags |= differs ? WPL_VISIT_CONFLICT : 0;
		}
	}
	wpl_group_sync();
	if (wpl_group_rank() == 0) {
		wpl_release();
		wpl_store(turn, copies[first->index].serial);
	}
}

/* The whole team calls it. */
WPL_DP_CALL void wpl_flow_copy_all(const struct wpl_flows *flows, uint32_t depth)
{
	struct wpl_visit *visits = wpl_flow_level_of(flows, depth)->visits;
	struct wpl_flow_copy *copies = wpl_flow_scratch_of(flows)->copies[depth];
	uint32_t *todo = flows->ctx->slice->keys, count = flows->ctx->slice->count;
	enum {
		AT_ONCE = 1,
		IN_ORDER = 2
	};
	bool any = false;

	WPL_EACH(i, count) {
		todo[i] = 0;
		if (WPL_LIKELY(!(visits[i].flags & WPL_VISIT_PAGED)))
			continue;
		todo[i] = (copies[i].len && !copies[i].overlaps ? AT_ONCE : 0) |
		          (copies[i].serial ? IN_ORDER : 0);
		any = true;
	}
	if (!wpl_sync_any(any))
		return;
	for (uint32_t i = wpl_rank() / WPL_GROUP; i < count; i += WPL_TEAM / WPL_GROUP)
		if (todo[i] & AT_ONCE)
			wpl_copy_run(flows->pages, &copies[i]);
	wpl_sync();
	for (uint32_t i = wpl_rank() / WPL_GROUP; i < count; i += WPL_TEAM / WPL_GROUP)
		if (todo[i] & IN_ORDER)
			wpl_copy_in_order(flows, &visits[i], copies);
	wpl_sync();
}

#endif
