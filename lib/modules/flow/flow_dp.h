/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The flow stage. Views are read and linked by bucket outside the turn. In it, the first of each
 * bucket walks the others. The late half lets go of what later stages have been reading.
 */
#ifndef WPL_FLOW_DP_H
#define WPL_FLOW_DP_H

#include "flow_copy.h"
#include "flow_recall.h"
#include "flow_runs.h"
#include "flow_sweep.h"

WPL_DP void wpl_visit_clear(struct wpl_flow_level *level, uint32_t depth, uint32_t i)
{
	struct wpl_visit *visit = &level->visits[i];
	struct wpl_flow_segment *segment = &level->segments[i];

	visit->flow = NULL;
	visit->view = NULL;
	visit->span = visit->data_at = visit->len = visit->history = 0;
	visit->flags = visit->app = visit->n_pages = visit->n_spent = 0;
	visit->prev = visit->next = WPL_NO_LINK;
	visit->index = segment->head = segment->tail = (uint16_t)i;
	visit->level = (uint8_t)depth;
	segment->flags = 0;
	segment->ended = segment->spare = 0;
}

WPL_DP void wpl_flow_read(const struct wpl_flows *flows, struct wpl_flow_level *level,
                          uint32_t depth)
{
	const struct wpl_ctx *ctx = flows->ctx;
	uint32_t *buckets = wpl_flow_buckets(wpl_flow_table_of(flows, depth));

	WPL_EACH(i, ctx->slice->count) {
		struct wpl_pkt *pkt = &ctx->slice->pkts[i];
		struct wpl_flow_segment *segment = &level->segments[i];

		wpl_visit_clear(level, depth, i);
		ctx->slice->keys[i] = WPL_NONE;
		if (!wpl_pkt_is_here(ctx, pkt) || depth >= wpl_levels(pkt))
			continue;
		level->visits[i].view = wpl_view(ctx, pkt, depth);
		if (!wpl_segment_read(flows, level->visits[i].view, depth, segment))
			continue;
		if (!depth && (pkt->views & WPL_VIEW_KNOWN_ONLY))
			segment->flags |= WPL_SEG_KNOWN_ONLY;
		ctx->slice->keys[i] = segment->bucket;
		wpl_prefetch(&buckets[segment->bucket]);
	}
}

/* Leaders take different paths, so they are dealt out among the warps, not packed into the first.
 */
WPL_DP uint32_t wpl_leader_place(uint32_t k)
{
	return WPL_ON_GPU ? k % WPL_GROUP * (WPL_TEAM / WPL_GROUP) + k / WPL_GROUP : k;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `first` is the name that it declares. */
#define WPL_EACH_LEADER(level, first)                                                              \
	for (uint32_t k_ = wpl_leader_place(wpl_rank()), first;                                    \
	     k_ < (level)->n_leaders && (first = (level)->leaders[k_], true); k_ += WPL_TEAM)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Packet `i` is the first of its bucket. Do for it what can be done before the turn. */
WPL_DP void wpl_flow_lead(const struct wpl_flows *flows, struct wpl_flow_level *level,
                          const uint32_t *buckets, uint32_t i, bool roomy)
{
	struct wpl_flow_segment *segment = &level->segments[i];
	uint32_t first = wpl_load(&buckets[segment->bucket]);
	uint32_t tcp_flags = wpl_segment_tcp_flags(&level->visits[i], segment);
	bool opens = tcp_flags ? (tcp_flags & WPL_TCP_CONTROL) == WPL_TCP_SYN : !first;

	level->leaders[WPL_ON_GPU ? wpl_count_off(&level->n_leaders, 1) : level->n_leaders++] =
		(uint8_t)i;
	if (first)
		wpl_flow_prefetch(flows, first);
	if (opens && roomy && WPL_ON_GPU &&
	    !(segment->flags & (WPL_SEG_PEEKS | WPL_SEG_KNOWN_ONLY)))
		segment->spare = wpl_flow_prepare(flows, &level->visits[i], segment);
}

/* The whole team links a level's views by bucket, and finds their runs. */
WPL_DP void wpl_flow_plan(const struct wpl_flows *flows, uint32_t depth, bool roomy)
{
	const struct wpl_ctx *ctx = flows->ctx;
	const struct wpl_links *links = ctx->slice->links;
	struct wpl_flow_level *level = wpl_flow_level_of(flows, depth);
	struct wpl_flow_run *runs = wpl_flow_scratch_of(flows)->runs[depth];
	uint32_t *buckets = wpl_flow_buckets(wpl_flow_table_of(flows, depth));

	if (wpl_rank() == 0)
		level->n_leaders = 0;
	wpl_flow_read(flows, level, depth);
	if (flows->image->checksum == WPL_CHECKSUM_VERIFY ||
	    (flows->image->checksum == WPL_CHECKSUM_AUTO && (flows->wants & WPL_WANT_PREVENTION)))
		wpl_verify_checksums(flows, level);
	wpl_link(ctx);
	WPL_EACH(i, ctx->slice->count) {
		struct wpl_flow_segment *segment = &level->segments[i];

		segment->earlier = links[i].prev;
		segment->later = links[i].next;
		if (links[i].prev != WPL_NO_LINK)
			segment->before = wpl_run_way(level, i, links[i].prev);
		else if (segment->flags)
			wpl_flow_lead(flows, level, buckets, i, roomy);
	}
	wpl_sync();
	WPL_EACH_LEADER(level, first)
	{
		for (uint32_t head = first; head != WPL_NO_LINK;)
			head = wpl_run_plan(flows, level, &runs[head], head);
	}
	wpl_sync();
}

/* In the turn. */
WPL_DP void wpl_flow_walk(const struct wpl_flows *flows, struct wpl_flow_table *table,
                          uint32_t depth)
{
	const struct wpl_slice *slice = flows->ctx->slice;
	struct wpl_flow_level *level = wpl_flow_level_of(flows, depth);
	struct wpl_flow_run *runs = wpl_flow_scratch_of(flows)->runs[depth];

	WPL_EACH_LEADER(level, first)
	{
		for (uint32_t i = first; i != WPL_NO_LINK; i = level->segments[i].later) {
			struct wpl_flow_segment *segment = &level->segments[i];

			/* A tunnel that the firewall will not let through opens nothing inside. */
			if (depth && (slice->pkts[i].views & WPL_VIEW_KNOWN_ONLY) &&
			    !(flows->fast->outer.visits[i].flags & WPL_VISIT_ADMITTED))
				segment->flags |= WPL_SEG_KNOWN_ONLY;
			wpl_flow_step(flows, table, level, i);
			if (segment->tail != i && wpl_run_take(level, &runs[i], i))
				i = segment->tail;
		}
	}
}

WPL_DP void wpl_flow_follow(const struct wpl_flows *flows, uint32_t depth)
{
	struct wpl_flow_level *level = wpl_flow_level_of(flows, depth);

	WPL_EACH(i, flows->ctx->slice->count) {
		uint32_t head = level->segments[i].head;

		if (head != i && (level->segments[head].flags & WPL_SEG_TAKEN))
			wpl_run_follow(level, &wpl_flow_scratch_of(flows)->runs[depth][head], i);
	}
	wpl_sync();
}

/* The whole team calls these, inside the lane's turn. */
WPL_DP void wpl_tunnels_lock(const struct wpl_flows *flows)
{
	if (wpl_rank() == 0) {
		while (!wpl_compare_swap(&flows->shared->tunnel_lock.value, 0, 1))
			wpl_pause();
		wpl_acquire();
	}
	wpl_sync();
}

WPL_DP void wpl_tunnels_unlock(const struct wpl_flows *flows)
{
	wpl_sync();
	if (wpl_rank() == 0) {
		wpl_release();
		wpl_store(&flows->shared->tunnel_lock.value, 0);
	}
}

WPL_DP void wpl_flow_track(const struct wpl_flows *flows, uint32_t n_levels)
{
	const struct wpl_ctx *ctx = flows->ctx;
	/* Entries made ready count as live, which in a small or full table would evict others. */
	bool roomy = flows->image->max_flows >= WPL_SLICE * WPL_SLICE * 8 &&
	             !wpl_flow_excess(flows, ctx->slice->count);
	uint32_t n_weak;

	for (uint32_t depth = 0; depth < n_levels; depth++)
		wpl_flow_plan(flows, depth, roomy);
	wpl_turn_begin(ctx, WPL_TURN_FIRST);
	n_weak = wpl_flow_agree(flows, wpl_rank() ? 0 : wpl_flow_excess(flows, ctx->slice->count));
	for (uint32_t depth = 0; depth < n_levels; depth++) {
		struct wpl_flow_table *table = wpl_flow_table_of(flows, depth);

		if (depth == 1) {
			wpl_sync();
			wpl_flow_follow(flows, 0);
			wpl_tunnels_lock(flows);
		}
		if (n_weak && depth < 2)
			wpl_flow_sweep(flows, table, n_weak, ctx->slice->pkts[0].time_ns);
		wpl_flow_walk(flows, table, depth);
		if (depth)
			wpl_sync();
	}
	if (n_levels > 1)
		wpl_tunnels_unlock(flows);
	wpl_turn_end(ctx, WPL_TURN_FIRST);
	for (uint32_t depth = n_levels > 1; depth < n_levels; depth++)
		wpl_flow_follow(flows, depth);
}

WPL_DP void wpl_ghosts_prepare(const struct wpl_flows *flows)
{
	struct wpl_slice *slice = flows->ctx->slice;

	WPL_EACH(i, WPL_SLICE) {
		struct wpl_pkt *pkt = &slice->pkts[i];

		for (uint32_t word = 0; word < sizeof(*pkt) / sizeof(uint64_t); word++)
			((uint64_t *)pkt)[word] = 0;
		pkt->next = pkt->stage = WPL_NO_STAGE;
		pkt->flags = WPL_PKT_GHOST;
		pkt->job = pkt->strand = WPL_NONE;
		slice->order[i] = (uint16_t)i;
		wpl_visit_clear(&flows->fast->outer, 0, i);
	}
	wpl_sync();
}

WPL_DP_CALL void wpl_flow_tick(const struct wpl_flows *flows)
{
	const struct wpl_ctx *ctx = flows->ctx;
	bool final = ctx->slice->tick == WPL_TICK_FINAL, again = false, haunted = false;
	uint32_t n_weak = final ? 0 : wpl_flow_agree(flows, wpl_flow_excess(flows, 0));

	wpl_turn_begin(ctx, WPL_TURN_FIRST);
	for (uint32_t tunnels = 0; tunnels < 2; tunnels++) {
		struct wpl_flow_table *table = wpl_flow_table_of(flows, tunnels);

		if (!wpl_sync_any(wpl_rank() == 0 && wpl_tick_has_work(flows, table)))
			continue;
		if (tunnels)
			wpl_tunnels_lock(flows);
		if (wpl_sync_any(wpl_rank() == 0 && wpl_load(&table->n_ending.value))) {
			if (!haunted)
				wpl_ghosts_prepare(flows);
			haunted = true;
			WPL_EACH(k, WPL_ENDING_STACKS)
				wpl_flow_haunt(flows, table, k);
		}
		wpl_flow_sweep(flows, table, n_weak, ctx->slice->time_ns);
		again |= final || wpl_load(&table->n_ending.value);
		if (tunnels)
			wpl_tunnels_unlock(flows);
	}
	wpl_turn_end(ctx, WPL_TURN_FIRST);
	WPL_EACH(k, haunted ? WPL_ENDING_STACKS : 0)
		if (flows->fast->outer.visits[2 * (size_t)k].flow)
			wpl_ghosts_visit(flows, &flows->fast->outer.visits[2 * (size_t)k]);
	/* A sweep that finds much will find more. */
	again |= flows->fast->swept[0] && flows->fast->swept[1];
	if (wpl_rank() == 0 && again)
		wpl_tick_again(ctx);
	if (wpl_rank() == 0 && haunted)
		ctx->slice->count = WPL_SLICE;
	wpl_sync();
}

WPL_DP void wpl_flow_judge(const struct wpl_flows *flows)
{
	const struct wpl_ctx *ctx = flows->ctx;

	WPL_EACH_VISIT(ctx, visit)
	{
		struct wpl_pkt *pkt = wpl_visit_pkt(ctx, visit);

		if (visit->span && wpl_flow_proto(visit->flow) == WPL_IP_TCP)
			wpl_count(ctx, WPL_FLOW_C_BYTES, visit->span);
		if (WPL_LIKELY(!(visit->flags & (WPL_VISIT_CONFLICT | WPL_VISIT_OUTSIDE))))
			continue;
		if (visit->flags & WPL_VISIT_CONFLICT)
			wpl_count(ctx, WPL_FLOW_C_CONFLICTS, 1);
		if ((flows->wants & WPL_WANT_PREVENTION) && wpl_pkt_is_here(ctx, pkt))
			wpl_drop(ctx, pkt,
			         visit->flags & WPL_VISIT_CONFLICT ? WPL_FLOW_C_DROP_CONFLICT
			                                           : WPL_FLOW_C_DROP_OUTSIDE,
			         0);
	}
}

WPL_DP void wpl_flow_early(const struct wpl_flows *flows)
{
	const struct wpl_ctx *ctx = flows->ctx;
	struct wpl_visits *visits = &flows->fast->visits;
	uint32_t deepest = 1, n_levels = 1;

	WPL_EACH_PACKET(ctx, pkt)
		deepest = wpl_max(deepest, wpl_levels(pkt));
	while (wpl_sync_any(deepest > n_levels))
		n_levels++;
	if (wpl_rank() == 0) {
		for (uint32_t depth = 0; depth < WPL_MAX_LEVELS; depth++)
			visits->levels[depth] = wpl_flow_level_of(flows, depth)->visits;
		visits->pages = flows->pages;
		visits->n_levels = n_levels;
		ctx->slice->visits = visits;
	}
	if (ctx->slice->tick)
		wpl_flow_tick(flows);
	else
		wpl_flow_track(flows, n_levels);
	for (uint32_t depth = 0; depth < n_levels && (flows->wants & WPL_WANT_STREAMS); depth++)
		wpl_flow_copy_all(flows, depth);
	for (uint32_t depth = 0; depth < n_levels && (flows->wants & WPL_WANT_HISTORY); depth++)
		wpl_flow_recall(flows, wpl_flow_level_of(flows, depth),
		                wpl_flow_scratch_of(flows)->recalls[depth]);
	wpl_flow_judge(flows);
}

/* Earlier slices are through with the flow, and so with the pages that this one has used up. */
WPL_DP void wpl_flow_release(const struct wpl_flows *flows, struct wpl_visit *first, bool spent)
{
	struct wpl_flow *flow = first->flow;

	wpl_flow_enter(first, WPL_SLOT_DONE);
	for (struct wpl_visit *visit = first; spent && visit; visit = wpl_visit_next(visit)) {
		for (uint32_t number = visit->page, n = visit->n_spent; n; n--) {
			uint32_t next = flows->pages[number - 1].next;

			wpl_page_give(flows, number);
			number = next;
		}
	}
	if ((flows->wants & WPL_WANT_HISTORY) && wpl_leads_stream(first)) {
		const struct wpl_flow_recall *recall =
			&wpl_flow_scratch_of(flows)->recalls[first->level][first->index];

		wpl_page_give(flows, recall->pages[0]);
		wpl_page_give(flows, recall->pages[1]);
	}
	if (flows->ctx->slice->tick)
		wpl_flow_free(flows, flow, flow->first_frame);
	else
		wpl_flow_leave(first, WPL_SLOT_DONE);
}

WPL_DP void wpl_flow_late(const struct wpl_flows *flows)
{
	const struct wpl_ctx *ctx = flows->ctx;
	bool spent = false;

	WPL_EACH_VISIT(ctx, visit)
	spent |= visit->n_spent != 0;
	spent = wpl_sync_any(spent);
	WPL_EACH_VISIT(ctx, visit)
	if (visit->flags & WPL_VISIT_FIRST)
		wpl_flow_release(flows, visit, spent);
	wpl_sync();
	for (uint32_t depth = 0; depth < flows->fast->visits.n_levels; depth++) {
		const struct wpl_flow_segment *segments = wpl_flow_level_of(flows, depth)->segments;

		WPL_EACH(i, ctx->slice->count) {
			if (segments[i].spare) {
				wpl_count_off(&flows->shared->live.value, UINT32_MAX);
				wpl_flow_give(flows, segments[i].spare - 1);
			}
			if (WPL_UNLIKELY(segments[i].ended))
				wpl_flow_retire(flows, segments[i].ended, &ctx->slice->pkts[i]);
		}
	}
	WPL_EACH(i, WPL_SLICE) {
		if (WPL_LIKELY(!flows->fast->swept[i]))
			continue;
		wpl_flow_retire(flows, flows->fast->swept[i], NULL);
		flows->fast->swept[i] = 0;
	}
}

WPL_DP void wpl_flow_run(const struct wpl_ctx *ctx)
{
	struct wpl_flows flows = wpl_flows_of(ctx);

	if (ctx->stage->late)
		wpl_flow_late(&flows);
	else
		wpl_flow_early(&flows);
}

#endif
