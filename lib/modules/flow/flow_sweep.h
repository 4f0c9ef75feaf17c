/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * How flows end. A sweep takes expired ones out of a few buckets in the turn. They are reported and
 * freed after it, or, if later stages have to hear of them, wait for their ghosts in a tick.
 */
#ifndef WPL_FLOW_SWEEP_H
#define WPL_FLOW_SWEEP_H

#include "dp/decode.h"
#include "dp/output.h"
#include "flow_step.h"

/* Buckets that each of a slice's WPL_SLICE sweepers looks at. */
#define WPL_SWEEP_BUCKETS 4u
#define WPL_SWEEP_BUCKETS_HURRIED (WPL_MIN_BUCKETS / WPL_SLICE)
/* With fewer flows, an ordered lane ends them at the stop: their events then have a fixed order. */
#define WPL_ORDERED_SWEEP_FROM 32768u
/* In a full store, early segments wait this long after their flow's last packet. */
#define WPL_SHED_AFTER_NS 3000000000u

enum wpl_sweep {
	WPL_SWEEP_EXPIRED,
	WPL_SWEEP_WEAK, /* also those that are not established, until each sweeper has one */
	WPL_SWEEP_ALL
};

/* The flows that must go for `coming` new ones to leave a sixteenth of the table free. */
WPL_DP uint32_t wpl_flow_excess(const struct wpl_flows *flows, uint32_t coming)
{
	uint32_t live = wpl_load(&flows->shared->live.value) + coming;
	uint32_t most = flows->image->max_flows - flows->image->max_flows / 16;

	return live > most ? wpl_min(live - most, WPL_SLICE) : 0;
}

/* Expired flows must then go faster, or live ones would soon lose their entries or their pages. */
WPL_DP bool wpl_flow_is_filling(const struct wpl_flows *flows)
{
	uint32_t n_pages = flows->image->n_pages;

	return wpl_load(&flows->shared->live.value) / 3 > flows->image->max_flows / 4 ||
	       wpl_pool_used(&flows->shared->pages, n_pages) > n_pages / 4;
}

WPL_DP bool wpl_flow_is_weak(const struct wpl_flow *flow)
{
	return flow->state != WPL_FLOW_ESTABLISHED || !flow->sides[0].packets ||
	       !flow->sides[1].packets;
}

/* If the store is nearly full, an idle flow that no slice is reading loses its early segments. */
WPL_DP_COLD void wpl_flow_shed(const struct wpl_flows *flows, struct wpl_flow *flow)
{
	uint32_t n_pages = flows->image->n_pages;

	if (wpl_pool_used(&flows->shared->pages, n_pages) < n_pages - n_pages / 4 ||
	    wpl_load(&flow->turns[WPL_SLOT_DONE]) != flow->serial)
		return;
	wpl_acquire(); /* pairs with the release in wpl_flow_leave() */
	for (uint32_t way = 0; way < 2; way++) {
		struct wpl_side *side = &flow->sides[way];

		wpl_count(flows->ctx, WPL_FLOW_C_SHED, side->pages != 0);
		/* The receiver has them, so what fills the hole must not pass for inspected. */
		if (side->pages && (flows->wants & WPL_WANT_PREVENTION)) {
			side->next = wpl_stream_kept_end(flows, side);
			side->flags |= WPL_SIDE_GAP;
		}
		while (side->pages) {
			uint32_t number = side->pages;

			side->pages = flows->pages[number - 1].next;
			wpl_page_give(flows, number);
		}
	}
}

WPL_DP void wpl_sweep_bucket(const struct wpl_flows *flows, struct wpl_flow_table *table,
                             uint32_t *link, enum wpl_sweep sweep, uint64_t now, uint32_t *swept)
{
	while (*link) {
		struct wpl_flow *flow = &flows->entries[*link - 1];

		if (!wpl_flow_has_expired(flows, flow, now)) {
			if (sweep == WPL_SWEEP_EXPIRED ||
			    (sweep == WPL_SWEEP_WEAK && !wpl_flow_is_weak(flow))) {
				if (now >= flow->last_time + WPL_SHED_AFTER_NS &&
				    (flow->sides[0].pages | flow->sides[1].pages))
					wpl_flow_shed(flows, flow);
				link = &flow->next;
				continue;
			}
			flow->flags |=
				sweep == WPL_SWEEP_ALL ? WPL_FLOW_SHUTDOWN : WPL_FLOW_EVICTED;
			if (sweep == WPL_SWEEP_WEAK)
				wpl_count(flows->ctx, WPL_FLOW_C_EVICTED, 1);
		}
		wpl_flow_unlink(flows, table, link, swept);
	}
}

/* The first flows of a sweeper's next buckets. */
WPL_DP void wpl_sweep_prefetch(const struct wpl_flows *flows, const uint32_t *buckets, uint32_t at)
{
	uint32_t firsts[WPL_SWEEP_BUCKETS];

	for (uint32_t step = 0; step < WPL_SWEEP_BUCKETS; step++)
		firsts[step] = buckets[(at + step * WPL_SLICE) & (flows->image->n_buckets - 1)];
	for (uint32_t step = 0; step < WPL_SWEEP_BUCKETS; step++)
		if (firsts[step])
			wpl_flow_prefetch(flows, firsts[step]);
}

/*
 * The whole team calls it, in the turn. The first `n_weak` sweepers may evict. What is taken out
 * goes to fast->swept.
 */
WPL_DP_CALL void wpl_flow_sweep(const struct wpl_flows *flows, struct wpl_flow_table *table,
                                uint32_t n_weak, uint64_t now)
{
	bool all = flows->ctx->slice->tick == WPL_TICK_FINAL;
	bool filling = wpl_sync_any(wpl_rank() == 0 && wpl_flow_is_filling(flows));
	uint32_t steps = all || n_weak || filling ? WPL_SWEEP_BUCKETS_HURRIED : WPL_SWEEP_BUCKETS;
	uint32_t hand = table->hand.value, mask = flows->image->n_buckets - 1;
	uint32_t *buckets = wpl_flow_buckets(table);

	WPL_EACH(i, WPL_SLICE) {
		uint32_t *swept = &flows->fast->swept[i], had = *swept;

		for (uint32_t step = 0; step < (n_weak ? 1 : steps); step += WPL_SWEEP_BUCKETS)
			wpl_sweep_prefetch(flows, buckets, hand + step * WPL_SLICE + i);
		for (uint32_t step = 0; step < steps && (!n_weak || *swept == had); step++)
			wpl_sweep_bucket(flows, table,
			                 &buckets[(hand + step * WPL_SLICE + i) & mask],
			                 all          ? WPL_SWEEP_ALL
			                 : i < n_weak ? WPL_SWEEP_WEAK
			                              : WPL_SWEEP_EXPIRED,
			                 now, swept);
	}
	wpl_sync();
	/* Evicting sweepers stop early, so the hand moves by less, and by an odd number. */
	if (wpl_rank() == 0)
		table->hand.value = hand + (n_weak ? WPL_SLICE + 1 : steps * WPL_SLICE);
	wpl_sync();
}

WPL_DP void wpl_flow_report(const struct wpl_flows *flows, const struct wpl_flow *flow,
                            uint64_t frame, uint64_t time_ns)
{
	struct wpl_flow_record record, *body;

	record.tuple = wpl_flow_tuple(flow, 0);
	if (wpl_flow_kind_of(wpl_flow_proto(flow)) == WPL_KIND_ICMP) {
		record.tuple.sport = flow->sides[0].tcp_flags;
		record.tuple.dport = flow->sides[0].hole_time;
	}
	record.app = flow->app;
	record.state = flow->state;
	record.flags = flow->flags;
	record.id = wpl_flow_id(flow);
	record.first_time = flow->first_time;
	record.last_time = flow->last_time;
	for (uint32_t way = 0; way < 2; way++) {
		record.packets[way] = flow->sides[way].packets;
		record.bytes[way] = flow->sides[way].bytes;
		record.tcp_flags[way] = flow->sides[way].tcp_flags;
	}
	body = (struct wpl_flow_record *)wpl_event_begin_at(flows->ctx, frame, time_ns,
	                                                    flow->sides[0].in_port, sizeof(record));
	if (body) {
		*body = record;
		wpl_event_end_ranked(body, flow->scope >> WPL_SCOPE_LEVEL_SHIFT & WPL_VIEW_INNER);
	}
}

/* `frame` is the event's place in an ordered lane's output. */
WPL_DP_CALL void wpl_flow_free(const struct wpl_flows *flows, struct wpl_flow *flow, uint64_t frame)
{
	const struct wpl_ctx *ctx = flows->ctx;

	if (flows->image->events)
		wpl_flow_report(flows, flow, frame,
		                ctx->lane->origins ? flow->last_time : ctx->slice->time_ns);
	wpl_page_give(flows, flow->sides[0].history);
	wpl_page_give(flows, flow->sides[1].history);
	wpl_flow_give(flows, (uint32_t)(flow - flows->entries));
}

/* In the late half: be done with a list of flows that have left their table. `pkt` may be NULL. */
WPL_DP_CALL void wpl_flow_retire(const struct wpl_flows *flows, uint32_t number,
                                 const struct wpl_pkt *pkt)
{
	while (number) {
		struct wpl_flow *flow = &flows->entries[number - 1];
		struct wpl_flow_table *table = wpl_flow_table_of(
			flows, flow->scope >> WPL_SCOPE_LEVEL_SHIFT & WPL_VIEW_INNER);
		uint32_t *stack = &table->ending[number % WPL_ENDING_STACKS], next = flow->next;

		while (wpl_load(&flow->turns[WPL_SLOT_DONE]) != flow->serial)
			wpl_pause();
		wpl_acquire(); /* pairs with the release in wpl_flow_leave() */
		if (flow->words[0] | flow->words[1] | flow->sides[0].pages | flow->sides[1].pages) {
			wpl_count_off(&table->n_ending.value, 1);
			do {
				flow->next = wpl_load(stack);
				wpl_release(); /* pairs with the acquire in wpl_flow_haunt() */
			} while (!wpl_compare_swap(stack, flow->next, number));
		} else {
			wpl_flow_free(flows, flow, pkt ? pkt->frame : flow->first_frame);
		}
		number = next;
	}
}

WPL_DP void wpl_ghost_open(struct wpl_pkt *pkt, const struct wpl_flow *flow, uint32_t to_client)
{
	struct wpl_headers *hdr = &pkt->hdr;

	for (uint32_t i = 0; i < 4; i++) {
		hdr->src[i] = flow->addr[to_client][i];
		hdr->dst[i] = flow->addr[!to_client][i];
	}
	hdr->sport = flow->port[to_client];
	hdr->dport = flow->port[!to_client];
	hdr->vlan[0] = flow->sides[0].vlan;
	hdr->vlan[1] = flow->sides[1].vlan;
	hdr->n_vlans = (uint8_t)((hdr->vlan[0] != 0) + (hdr->vlan[1] != 0));
	hdr->ip_version = flow->scope & WPL_SCOPE_IPV6 ? 6 : 4;
	hdr->proto = (uint8_t)wpl_flow_proto(flow);
	hdr->flags = hdr->proto == WPL_IP_TCP || hdr->proto == WPL_IP_UDP ? WPL_HDR_PORTS : 0;
	pkt->frame = flow->first_frame;
	pkt->time_ns = flow->last_time;
	pkt->in_port = flow->sides[0].in_port;
}

/*
 * In the turn of a tick: the flow on top of stack `k` visits as packets 2k and 2k + 1, unless those
 * are taken. Only the table's owner pops, so the top cannot leave and come back meanwhile.
 */
WPL_DP_CALL void wpl_flow_haunt(const struct wpl_flows *flows, struct wpl_flow_table *table,
                                uint32_t k)
{
	struct wpl_visit *visits = &flows->fast->outer.visits[2 * (size_t)k];
	struct wpl_flow *flow;
	uint32_t number;

	do {
		number = visits->flow ? 0 : wpl_load(&table->ending[k]);
		if (!number)
			return;
		wpl_acquire();
		flow = &flows->entries[number - 1];
	} while (!wpl_compare_swap(&table->ending[k], number, flow->next));
	wpl_count_off(&table->n_ending.value, UINT32_MAX);
	visits->flow = flow;
}

/* After the turn, since a flow may have many pages to walk. It is this slice's alone by now. */
WPL_DP_CALL void wpl_ghosts_visit(const struct wpl_flows *flows, struct wpl_visit *visits)
{
	struct wpl_flow *flow = visits->flow;

	visits[0].serial = flow->serial++;
	for (uint32_t way = 0; way < 2; way++) {
		struct wpl_visit *visit = &visits[way];
		struct wpl_side *side = &flow->sides[way];

		visit->flow = flow;
		visit->view = wpl_visit_pkt(flows->ctx, visit);
		visit->to_client = (uint8_t)way;
		visit->offset = side->next;
		visit->flags = (uint16_t)(wpl_flow_visit_flags(flow) |
		                          (way ? WPL_VISIT_END : WPL_VISIT_FIRST) |
		                          (side->flags & WPL_SIDE_GAP ? WPL_VISIT_GAP : 0) |
		                          (side->flags & WPL_SIDE_ENDED ? 0 : WPL_VISIT_FIN));
		wpl_ghost_open(visit->view, flow, way);
		if (side->pages) {
			wpl_count(flows->ctx, WPL_FLOW_C_GAPS, 1);
			wpl_stream_advance(flows, side, visit, wpl_stream_kept_end(flows, side));
			visit->span = (uint32_t)(side->next - visit->offset);
		}
	}
	visits[0].next = visits[1].index;
	visits[1].prev = visits[0].index;
}

/* Whether a tick has anything to do in this table. */
WPL_DP bool wpl_tick_has_work(const struct wpl_flows *flows, const struct wpl_flow_table *table)
{
	const struct wpl_ctx *ctx = flows->ctx;
	uint32_t pages = flows->image->n_pages;

	if (!wpl_load(&table->count.value) && !wpl_load(&table->n_ending.value))
		return false;
	if (ctx->slice->tick == WPL_TICK_FINAL)
		return flows->image->events || (flows->wants & WPL_WANT_STREAMS);
	return !ctx->frame->ordered || wpl_pool_used(&flows->shared->pages, pages) > pages / 2 ||
	       wpl_pool_used(&flows->shared->flows, flows->image->n_flow_cells) >
	               wpl_min(WPL_ORDERED_SWEEP_FROM, flows->image->max_flows / 2);
}

#endif
