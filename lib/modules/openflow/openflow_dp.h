/* SPDX-License-Identifier: BSD-3-Clause */

/* OpenFlow's data path. openflow_image.h has the design. */
#ifndef WPL_OPENFLOW_DP_H
#define WPL_OPENFLOW_DP_H

#include "dp/classify_tables.h"
#include "dp/meter.h"
#include "openflow_actions.h"

WPL_DP const struct wpl_classify_image *
wpl_openflow_classifier(const struct wpl_openflow_image *image)
{
	return (const struct wpl_classify_image *)(image + 1);
}

/* The best flow that is not marked as expired, or WPL_NONE. */
WPL_DP_COLD uint32_t wpl_openflow_search_on(const struct wpl_openflow_image *image,
                                            struct wpl_pkt *pkt)
{
	const struct wpl_classify_image *classifier = wpl_openflow_classifier(image);
	uint64_t key[WPL_OF_KEY_WORDS], best = WPL_CLASSIFY_MISS;

	wpl_openflow_key_of(pkt, key);
	for (uint32_t table = 0; table < classifier->n_tables; table++) {
		uint32_t at = wpl_classify_probe(classifier,
		                                 wpl_classify_table_at(table, WPL_OF_KEY_WORDS),
		                                 key, WPL_OF_KEY_WORDS);

		while (at) {
			const struct wpl_classify_entry *entry =
				(const struct wpl_classify_entry *)wpl_classify_at(classifier, at);

			if (wpl_load(&wpl_openflow_flow_at(image, (uint32_t)entry->rank)
			                      ->use.expired))
				at = entry->next;
			else
				at = wpl_classify_step(classifier, at, key, WPL_OF_KEY_WORDS,
				                       &best);
		}
	}
	return (uint32_t)best;
}

WPL_DP bool wpl_openflow_is_here(const struct wpl_ctx *ctx, const struct wpl_pkt *pkt)
{
	return wpl_pkt_is_here(ctx, pkt) && pkt->len >= WPL_ETHER_HEADER_BYTES;
}

/* Put each packet's flow, or WPL_NONE, in slice->keys. */
WPL_DP void wpl_openflow_look_up(const struct wpl_ctx *ctx, const struct wpl_openflow_image *image)
{
	struct wpl_slice *slice = ctx->slice;
	uint64_t keys[WPL_OWN * WPL_OF_KEY_WORDS], best[WPL_OWN];
	uint32_t count = 0;

	WPL_EACH(i, slice->count) {
		slice->keys[i] = WPL_NONE;
		if (!wpl_openflow_is_here(ctx, &slice->pkts[i]))
			continue;
		wpl_openflow_key_of(&slice->pkts[i],
		                    keys + (size_t)(count % WPL_OWN) * WPL_OF_KEY_WORDS);
		best[count++ % WPL_OWN] = WPL_CLASSIFY_MISS;
	}
	wpl_classify_tables_many(wpl_openflow_classifier(image), keys, WPL_OF_KEY_WORDS, count,
	                         best);
	count = 0;
	WPL_EACH(i, slice->count) {
		if (!wpl_openflow_is_here(ctx, &slice->pkts[i]))
			continue;
		slice->keys[i] = (uint32_t)best[count++ % WPL_OWN];
		if (slice->keys[i] != WPL_NONE)
			wpl_prefetch(wpl_openflow_flow_at(image, slice->keys[i]));
	}
}

WPL_DP bool wpl_openflow_has_ended(const struct wpl_openflow_image *image,
                                   const struct wpl_openflow_flow *flow, uint64_t now_ns)
{
	return wpl_openflow_is_timed(&flow->terms) &&
	       (wpl_load(&flow->use.expired) ||
	        wpl_openflow_is_overdue(&flow->terms, wpl_load64(&image->clock.start_ns),
	                                wpl_load64(&flow->use.used_ns), now_ns));
}

/* Whether packet `i` changes nothing that the slice's other packets depend on. */
WPL_DP bool wpl_openflow_is_quiet(const struct wpl_ctx *ctx, const struct wpl_openflow_image *image,
                                  uint32_t i)
{
	struct wpl_pkt *pkt = &ctx->slice->pkts[i];
	uint32_t *number = &ctx->slice->keys[i];
	const struct wpl_openflow_flow *flow;

	if (*number != WPL_NONE && wpl_load(&wpl_openflow_flow_at(image, *number)->use.expired))
		*number = wpl_openflow_search_on(image, pkt);
	if (*number == WPL_NONE)
		return true;
	flow = wpl_openflow_flow_at(image, *number);
	if (wpl_openflow_has_ended(image, flow, pkt->time_ns))
		return false;
	return flow->terms.learning == WPL_OF_LEARNS_NOTHING ||
	       (flow->terms.learning == WPL_OF_LEARNS_PLAINLY &&
	        wpl_learn_is_quiet(ctx, &image->learned, pkt));
}

/* The whole team calls it. */
WPL_DP void wpl_openflow_keep_time(const struct wpl_ctx *ctx,
                                   const struct wpl_openflow_image *image)
{
	struct wpl_openflow_clock *clock = (struct wpl_openflow_clock *)&image->clock;
	const struct wpl_slice *slice = ctx->slice;

	if (wpl_rank() == 0 && slice->count && !slice->tick) {
		if (!wpl_load64(&clock->now_ns))
			wpl_compare_swap64(&clock->start_ns, 0, slice->pkts[0].time_ns);
		wpl_raise64(&clock->now_ns, slice->pkts[slice->count - 1].time_ns | 1);
	}
	wpl_sync();
}

/* The whole team calls it, in its turn. True if the packets must be taken one at a time. */
WPL_DP bool wpl_openflow_needs_order(const struct wpl_ctx *ctx,
                                     const struct wpl_openflow_image *image)
{
	bool quiet = true;

	WPL_EACH(i, ctx->slice->count)
		quiet = wpl_openflow_is_quiet(ctx, image, i) && quiet;
	return wpl_sync_any(!quiet);
}

WPL_DP void wpl_openflow_packet(const struct wpl_ctx *ctx, const struct wpl_openflow_image *image,
                                struct wpl_pkt *pkt, uint32_t number, struct wpl_meter *meter)
{
	struct wpl_openflow_flow *flow;
	struct wpl_openflow_step step;
	uint32_t reason = WPL_OF_NO_PORT;

	for (;; number = wpl_openflow_search_on(image, pkt)) {
		if (number == WPL_NONE) {
			wpl_drop(ctx, pkt,
			         pkt->len < WPL_ETHER_HEADER_BYTES ? WPL_OF_RUNT : WPL_OF_MISS, 0);
			return;
		}
		flow = wpl_openflow_flow_at(image, number);
		if (WPL_LIKELY(!wpl_openflow_has_ended(image, flow, pkt->time_ns)))
			break;
		if (!wpl_exchange(&flow->use.expired, 1))
			wpl_count(ctx, WPL_OF_EXPIRED, 1);
	}
	wpl_meter_add(meter, &flow->use.packets, wpl_max(pkt->len, pkt->wire_len));
	if (flow->terms.idle_s)
		wpl_refresh(ctx, &flow->use.used_ns, pkt->time_ns);

	step = flow->first;
	if (step.kind == WPL_OF_OUTPUT && !step.next)
		pkt->ports = wpl_openflow_ports_of(ctx, image, pkt, step);
	else
		reason = wpl_openflow_act(ctx, pkt, step);
	if (pkt->ports)
		wpl_decide(ctx, pkt, flow->terms.line);
	else
		wpl_drop(ctx, pkt, reason, flow->terms.line);
}

WPL_DP void wpl_openflow_run(const struct wpl_ctx *ctx)
{
	const struct wpl_openflow_image *image = (const struct wpl_openflow_image *)wpl_image(ctx);
	struct wpl_slice *slice = ctx->slice;
	struct wpl_meter meter = {NULL, 0, 0};
	bool in_order;

	wpl_openflow_look_up(ctx, image);
	if (ctx->frame->ordered)
		wpl_turn_begin(ctx, WPL_TURN_FIRST);
	if (image->keeps_time)
		wpl_openflow_keep_time(ctx, image);
	in_order = ctx->frame->ordered && wpl_openflow_needs_order(ctx, image);
	WPL_EACH_OR_IN_ORDER(i, slice->count, in_order)
	if (wpl_pkt_is_here(ctx, &slice->pkts[i]))
		wpl_openflow_packet(ctx, image, &slice->pkts[i], slice->keys[i], &meter);
	if (ctx->frame->ordered)
		wpl_turn_end(ctx, WPL_TURN_FIRST);
	wpl_meter_end(&meter);
}

#endif
