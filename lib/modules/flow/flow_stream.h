/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * TCP reassembly, in the turn. A segment that is next in its stream is handed on where it lies. One
 * that is early gets its place in pages, and flow_copy.h puts it there after the turn.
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

WPL_DP void wpl_bits_clear(uint32_t *words)
{
#if WPL_ON_GPU
	for (uint32_t i = 0; i < WPL_PAGE_BYTES / 128; i++)
		((uint4 *)words)[i] = uint4();
#else
	memset(words, 0, WPL_PAGE_BYTES / 8);
#endif
}

/* The bits from `at` to `end` that lie in the word of `at`. */
WPL_DP uint32_t wpl_bits_of(uint32_t at, uint32_t end)
{
	return (end - at >= 32 ? ~0u : (1u << (end - at)) - 1) << at % 32;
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
	page->first = page->valid = page->scattered = 0;
	wpl_bits_clear(page->present);
	*link = number;
	pages[side->pages].last = page->next ? last : number;
	return number;
}

WPL_DP void wpl_page_mark(struct wpl_page *page, uint32_t at, uint32_t end)
{
	for (; at < end; at = (at | 31) + 1) {
		uint32_t bits = wpl_bits_of(at, end);

		page->claimed[at / 32] = bits == ~0u ? bits : page->claimed[at / 32] | bits;
	}
}

/* The first byte from `at` on that is claimed, or that is not; else WPL_PAGE_BYTES. */
WPL_DP uint32_t wpl_page_find(const struct wpl_page *page, uint32_t at, bool claimed)
{
	if (at >= page->valid)
		return claimed ? WPL_PAGE_BYTES : at;
	if (at < page->first)
		return claimed ? page->first : at;
	if (page->scattered)
		return wpl_bits_find(page->claimed, at, page->valid, claimed);
	return claimed ? at : page->valid;
}

/* True if some of these bytes were claimed already. */
WPL_DP bool wpl_page_claim(struct wpl_page *page, uint32_t at, uint32_t end)
{
	uint32_t first = page->valid ? page->first : at, valid = page->valid ? page->valid : at;
	bool overlaps = wpl_page_find(page, at, true) < end;

	if (!page->scattered && (at > valid || end < first)) {
		page->scattered = true;
		wpl_bits_clear(page->claimed);
		wpl_page_mark(page, first, valid);
	}
	if (page->scattered)
		wpl_page_mark(page, at, end);
	page->first = wpl_min(first, at);
	page->valid = wpl_max(valid, end);
	return overlaps;
}

/* The visit is about to use its flow's pages. */
WPL_DP struct wpl_flow_copy *wpl_visit_pages(const struct wpl_flows *flows, struct wpl_visit *visit)
{
	struct wpl_flow_copy *copy =
		&wpl_flow_scratch_of(flows)->copies[visit->level][visit->index];
	struct wpl_flow *flow = visit->flow;

	if (visit->flags & WPL_VISIT_PAGED)
		return copy;
	visit->flags |= WPL_VISIT_PAGED;
	copy->len = copy->overlaps = 0;
	copy->awaits = flow->paged;
	copy->serial = flow->paged == flow->serial ? 0 : flow->serial;
	flow->paged = flow->serial;
	return copy;
}

/* Find a place for the bytes from `from` to `to`. Returns how far the pages went. */
WPL_DP uint64_t wpl_stream_keep(const struct wpl_flows *flows, struct wpl_side *side,
                                struct wpl_visit *visit, uint64_t from, uint64_t to,
                                const uint8_t *data)
{
	struct wpl_flow_copy *copy = wpl_visit_pages(flows, visit);
	uint64_t reach = from;
	bool overlaps = false;

	for (uint32_t number = 0; reach < to;) {
		uint32_t at = reach % WPL_PAGE_BYTES;
		uint32_t len = wpl_min(WPL_PAGE_BYTES - at, (uint32_t)(to - reach));

		number = wpl_page_for(flows, side, reach - at, number);
		if (!number)
			break;
		if (reach == from)
			copy->page = number;
		overlaps |= wpl_page_claim(&flows->pages[number - 1], at, at + len);
		reach += len;
	}
	copy->data = data;
	copy->at = from % WPL_PAGE_BYTES;
	copy->len = (uint32_t)(reach - from);
	copy->overlaps = overlaps;
	return reach;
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
		                     kept);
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
	wpl_visit_pages(flows, visit);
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
		own = wpl_stream_keep(flows, side, visit, from, to, data);
		wpl_count(flows->ctx, own < to ? WPL_FLOW_C_GAPS : WPL_FLOW_C_EARLY, 1);
	}
	if (own < to) {
		/* Its turn has come, or there is no room for it to wait. */
		uint64_t end = wpl_stream_find(flows, side, own, to, true);

		visit->data = data + (own - from);
		visit->data_at = (uint32_t)(own - side->next);
		visit->len = (uint32_t)(end - own);
		if (own == from && end < to)
			wpl_stream_keep(flows, side, visit, end, to, data + (end - from));
		reach = end > reach ? end : reach;
	}
	if (reach > side->next)
		wpl_stream_advance(flows, side, visit, reach);
}

#endif
