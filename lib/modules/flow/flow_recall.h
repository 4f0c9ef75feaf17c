/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Keeping each stream's last bytes. A slice that moves a stream on writes a new history page, and
 * has the old one to itself until its late half.
 */
#ifndef WPL_FLOW_RECALL_H
#define WPL_FLOW_RECALL_H

#include "flow_segment.h"
#include "flow_stream.h"
#include "history.h"

WPL_DP bool wpl_leads_stream(const struct wpl_visit *visit)
{
	return visit->flow && (visit->flags & WPL_VISIT_FIRST) &&
	       wpl_flow_proto(visit->flow) == WPL_IP_TCP;
}

/* For a flow's first visit: which ways move on, and a page for each that has not ended. */
WPL_DP void wpl_recall_plan(const struct wpl_flows *flows, struct wpl_visit *first,
                            struct wpl_flow_recall *recall)
{
	uint32_t lasts[2] = {WPL_NO_LINK, WPL_NO_LINK}, over = 0;

	for (struct wpl_visit *visit = first; visit; visit = wpl_visit_next(visit)) {
		if (!visit->span && !(visit->flags & WPL_VISIT_FIN))
			continue;
		lasts[visit->to_client] = visit->index;
		over &= ~(1u << visit->to_client);
		if (visit->flags & WPL_VISIT_FIN)
			over |= 1u << visit->to_client;
	}
	for (uint32_t way = 0; way < 2; way++) {
		recall->last[way] = (uint16_t)lasts[way];
		recall->pages[way] =
			lasts[way] != WPL_NO_LINK && !(over >> way & 1) ? wpl_page_take(flows) : 0;
	}
}

/* A group fills in the new pages, and swaps them with the old ones, which `recall` then has. */
WPL_DP void wpl_recall_write(const struct wpl_flows *flows, struct wpl_visit *first,
                             struct wpl_flow_recall *recall)
{
	struct wpl_side *sides = first->flow->sides;

	if (wpl_group_rank() == 0) {
		wpl_flow_enter(first, WPL_SLOT_HISTORY);
		for (struct wpl_visit *visit = first; visit; visit = wpl_visit_next(visit))
			visit->history = sides[visit->to_client].history;
	}
	wpl_group_sync();
	for (uint32_t way = 0; way < 2; way++) {
		struct wpl_page *page;
		struct wpl_visit *last;
		struct wpl_look look = {0, 0, NULL, NULL, false};

		if (!recall->pages[way])
			continue;
		page = &flows->pages[recall->pages[way] - 1];
		last = first + ((int32_t)recall->last[way] - first->index);
		look.to = last->offset + last->span;
		look.from = look.to > WPL_HISTORY_BYTES ? look.to - WPL_HISTORY_BYTES : 0;
		look.copy_end = page->data + WPL_PAGE_BYTES;
		wpl_look_back(flows->ctx, last, &look);
		if (wpl_group_rank() == 0) {
			page->offset = look.to;
			page->valid = (uint32_t)(look.to - look.from);
		}
	}
	wpl_group_sync();
	if (wpl_group_rank())
		return;
	for (uint32_t way = 0; way < 2; way++) {
		uint32_t fresh = recall->pages[way];

		if (recall->last[way] == WPL_NO_LINK)
			continue;
		recall->pages[way] = sides[way].history;
		sides[way].history = fresh;
	}
	wpl_flow_leave(first, WPL_SLOT_HISTORY);
}

/* A group compares what a segment repeats with the history. */
WPL_DP void wpl_recall_compare(const struct wpl_flows *flows, struct wpl_visit *visit,
                               const struct wpl_flow_segment *segment)
{
	const struct wpl_pkt *view = visit->view;
	uint32_t seq = segment->seq + (view->hdr.tcp_flags & WPL_TCP_SYN ? 1 : 0);
	uint32_t behind = segment->before - seq;
	uint32_t repeated = wpl_min(behind, view->hdr.end - view->hdr.payload);
	uint64_t oldest = visit->offset > WPL_HISTORY_BYTES ? visit->offset - WPL_HISTORY_BYTES : 0;
	struct wpl_look look = {oldest, visit->offset, NULL, NULL, false};

	/* Only as far as a history page would reach, though the slice may show more. */
	wpl_look_back(flows->ctx, visit, &look);
	oldest = look.from;
	look.compare_end = view->data + view->hdr.payload + repeated;
	if (behind - repeated >= visit->offset - oldest)
		return;
	look.to = visit->offset - (behind - repeated);
	look.from = look.to - oldest > repeated ? look.to - repeated : oldest;
	wpl_look_back(flows->ctx, visit, &look);
	if (wpl_group_ballot(look.differs) && wpl_group_rank() == 0)
		flows->ctx->slice->keys[visit->index] = 1;
}

/* The whole team calls it, after the turn. */
WPL_DP_CALL void wpl_flow_recall(const struct wpl_flows *flows, struct wpl_flow_level *level,
                                 struct wpl_flow_recall *recalls)
{
	struct wpl_slice *slice = flows->ctx->slice;

	WPL_EACH(i, slice->count) {
		slice->keys[i] = 0;
		if (wpl_leads_stream(&level->visits[i]))
			wpl_recall_plan(flows, &level->visits[i], &recalls[i]);
	}
	wpl_sync();
	for (uint32_t i = wpl_rank() / WPL_GROUP; i < slice->count; i += WPL_TEAM / WPL_GROUP)
		if (wpl_leads_stream(&level->visits[i]))
			wpl_recall_write(flows, &level->visits[i], &recalls[i]);
	wpl_sync();
	for (uint32_t i = wpl_rank() / WPL_GROUP; i < slice->count; i += WPL_TEAM / WPL_GROUP)
		if (level->visits[i].flags & WPL_VISIT_REPEATS)
			wpl_recall_compare(flows, &level->visits[i], &level->segments[i]);
	wpl_sync();
	WPL_EACH(i, slice->count)
		if (slice->keys[i])
			level->visits[i].flags |= WPL_VISIT_CONFLICT;
	wpl_sync();
}

#endif
