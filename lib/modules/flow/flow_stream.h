/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * TCP reassembly, in the turn. A segment that is next in its stream is handed on where it lies. One
 * that is early is copied into pages, where the first copy of each byte stays.
 */
#ifndef WPL_FLOW_STREAM_H
#define WPL_FLOW_STREAM_H

#include "flow_image.h"

/* A page's number, or 0. */
WPL_DP uint32_t wpl_page_take(const struct wpl_flows *flows)
{
	uint32_t number = 1 + wpl_pool_take(&flows->shared->pages,
	                                    wpl_flow_cells(flows, flows->image->page_cells_at),
	                                    flows->image->n_pages);

	if (!number)
		wpl_count(flows->ctx, WPL_FLOW_C_STORE_FULL, 1);
	return number;
}

WPL_DP void wpl_page_give(const struct wpl_flows *flows, uint32_t number)
{
	if (number)
		wpl_pool_give(&flows->shared->pages,
		              wpl_flow_cells(flows, flows->image->page_cells_at),
		              flows->image->n_pages, number - 1);
}

/* The side's page that starts at `offset`, new if need be; or 0. `after` is an earlier one, or 0.
 */
WPL_DP uint32_t wpl_page_for(const struct wpl_flows *flows, struct wpl_side *side, uint64_t offset,
                             uint32_t after)
{
	struct wpl_page *pages = flows->pages - 1, *page;
	uint32_t last = side->pages ? pages[side->pages].last : 0, number;
	uint32_t *link = after ? &pages[after].next : &side->pages;

	if (last && pages[last].offset == offset)
		return last;
	if (last && pages[last].offset < offset)
		link = &pages[last].next;
	while (*link && pages[*link].offset < offset)
		link = &pages[*link].next;
	if (*link && pages[*link].offset == offset)
		return *link;
	number = wpl_page_take(flows);
	if (!number)
		return 0;
	page = &pages[number];
	page->offset = offset;
	page->next = *link;
	page->valid = 0;
	for (uint32_t i = 0; i < WPL_PAGE_BYTES / 32; i++)
		page->present[i] = 0;
	*link = number;
	pages[side->pages].last = page->next ? last : number;
	return number;
}

/* One thread copies into a page, where it can by whole words. */
WPL_DP void wpl_page_copy(uint8_t *__restrict__ to, const uint8_t *__restrict__ from, uint32_t len)
{
#if WPL_ON_GPU
	for (; len && (uintptr_t)to % 4; len--)
		*to++ = *from++;

	uint32_t shift = (uintptr_t)from % 4 * 8, n_words = len > 4 ? (len - 4) / 4 : 0;
	const uint32_t *words = (const uint32_t *)(from - shift / 8);

#pragma unroll 16
	for (uint32_t i = 0; i < n_words; i++)
		((uint32_t *)to)[i] = __funnelshift_r(words[i], words[i + 1], shift);
	for (uint32_t i = 4 * n_words; i < len; i++)
		to[i] = from[i];
#else
	memcpy(to, from, len);
#endif
}

WPL_DP void wpl_page_mark(struct wpl_page *page, uint32_t at, uint32_t end)
{
	page->valid = wpl_max(page->valid, end);
	for (; at < end; at = (at | 31) + 1) {
		uint32_t bits = (end - at >= 32 ? ~0u : (1u << (end - at)) - 1) << at % 32;
		uint32_t *word = &page->present[at / 32];

		wpl_store(word, bits == ~0u ? bits : *word | bits);
	}
}

enum wpl_overlap {
	WPL_OVERLAP_REPEATS = 1 << 0,
	WPL_OVERLAP_DIFFERS = 1 << 1
};

/* Fill the absent bytes from `at` to `end`; returns how the others compare. */
WPL_DP uint32_t wpl_page_merge(struct wpl_page *page, uint32_t at, uint32_t end,
                               const uint8_t *data)
{
	uint32_t overlap = 0;

	data -= at;
	while (at < end) {
		uint32_t taken = at < page->valid ? wpl_page_find(page, at, end, true) : end;

		wpl_page_copy(page->data + at, data + at, taken - at);
		if (at < taken)
			wpl_page_mark(page, at, taken);
		at = wpl_page_find(page, taken, end, false);
		for (; taken < at; taken++)
			overlap |= WPL_OVERLAP_REPEATS |
			           (page->data[taken] != data[taken] ? WPL_OVERLAP_DIFFERS : 0);
	}
	return overlap;
}

/* Keep the bytes from `from` to `to`. Returns how far that went before the pages ran out. */
WPL_DP uint64_t wpl_stream_keep(const struct wpl_flows *flows, struct wpl_side *side, uint64_t from,
                                uint64_t to, const uint8_t *data, uint32_t *overlap)
{
	for (uint32_t number = 0; from < to;) {
		uint32_t at = from % WPL_PAGE_BYTES;
		uint32_t len = wpl_min(WPL_PAGE_BYTES - at, (uint32_t)(to - from));

		number = wpl_page_for(flows, side, from - at, number);
		if (!number)
			break;
		*overlap |= wpl_page_merge(&flows->pages[number - 1], at, at + len, data);
		from += len;
		data += len;
	}
	return from;
}

/* The first offset from `from` on whose byte is kept, or is not; at most `most`. */
WPL_DP uint64_t wpl_stream_find(const struct wpl_flows *flows, const struct wpl_side *side,
                                uint64_t from, uint64_t most, bool kept)
{
	for (uint32_t number = side->pages; number && from < most;) {
		const struct wpl_page *page = &flows->pages[number - 1];

		number = page->next;
		if (from >= page->offset + WPL_PAGE_BYTES)
			continue;
		if (from < page->offset && !kept)
			break;
		from = page->offset +
		       wpl_page_find(page,
		                     from < page->offset ? 0 : (uint32_t)(from - page->offset),
		                     WPL_PAGE_BYTES, kept);
		if (from < page->offset + WPL_PAGE_BYTES)
			return from < most ? from : most;
	}
	return kept || from > most ? most : from;
}

/* The stream moves on to `to` and through what is kept right after. The visit gets those pages. */
WPL_DP void wpl_stream_advance(const struct wpl_flows *flows, struct wpl_side *side,
                               struct wpl_visit *visit, uint64_t to)
{
	uint32_t last = side->pages ? flows->pages[side->pages - 1].last : 0;

	to = wpl_stream_find(flows, side, to, UINT64_MAX, false);
	visit->page = side->pages;
	while (side->pages) {
		struct wpl_page *page = &flows->pages[side->pages - 1];

		visit->n_pages += page->offset < to;
		if (page->offset + page->valid > to) {
			page->last = last;
			break;
		}
		visit->n_spent++;
		side->pages = page->next;
	}
	side->next = to;
	side->flags &= (uint8_t)~WPL_SIDE_HOLE_ACKED;
}

/* The end of what a side keeps, which is something. */
WPL_DP uint64_t wpl_stream_kept_end(const struct wpl_flows *flows, const struct wpl_side *side)
{
	const struct wpl_page *last = &flows->pages[flows->pages[side->pages - 1].last - 1];

	return last->offset + last->valid;
}

/*
 * A segment with bytes from `from` to `to`, none of them delivered, in a stream that has a hole or
 * gets one. Holes before `give_up` are not waited for any longer.
 */
WPL_DP_COLD void wpl_stream_place(const struct wpl_flows *flows, struct wpl_side *side,
                                  struct wpl_visit *visit, const uint8_t *data, uint64_t from,
                                  uint64_t to, uint64_t give_up)
{
	uint64_t reach = side->next, own = from;
	uint32_t overlap = 0;

	if (give_up > reach) {
		/* To the first bytes that there are, so that the visit does not end in a gap. */
		uint64_t next = wpl_stream_find(flows, side, give_up, UINT64_MAX, true);

		if (to > give_up && from < next && from < to)
			next = from > give_up ? from : give_up;
		reach = next != UINT64_MAX ? next
		        : side->pages      ? wpl_stream_kept_end(flows, side)
		                           : reach;
		if (from < to && to > reach && to <= give_up)
			reach = to;
		if (reach > side->next)
			wpl_count(flows->ctx, WPL_FLOW_C_GAPS, 1);
	}
	if (from > reach && from < to) {
		own = wpl_stream_keep(flows, side, from, to, data, &overlap);
		wpl_count(flows->ctx, own < to ? WPL_FLOW_C_GAPS : WPL_FLOW_C_EARLY, 1);
	}
	if (own < to) {
		/* Its turn has come, or there is no room for it to wait. */
		uint64_t end = wpl_stream_find(flows, side, own, to, true);

		visit->data = data + (own - from);
		visit->data_at = (uint32_t)(own - side->next);
		visit->len = (uint32_t)(end - own);
		wpl_stream_keep(flows, side, end, to, data + (end - from), &overlap);
		reach = end > reach ? end : reach;
	}
	if (reach > side->next)
		wpl_stream_advance(flows, side, visit, reach);
	if (overlap)
		wpl_count(flows->ctx, WPL_FLOW_C_OVERLAPS, 1);
	if (overlap & WPL_OVERLAP_DIFFERS)
		visit->flags |= WPL_VISIT_CONFLICT;
}

#endif
