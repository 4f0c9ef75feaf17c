/* SPDX-License-Identifier: BSD-3-Clause */

/* The data path of L2 forwarding. l2_image.h has the design. */
#ifndef WPL_L2_DP_H
#define WPL_L2_DP_H

#include "l2_image.h"

/* What a thread's packets add to the filters' counters. */
struct wpl_l2_tally {
	uint32_t tests;
	uint32_t errors;
};

/* The ports that the table gives for an address. */
WPL_DP uint64_t wpl_l2_look_up(const struct wpl_ctx *ctx, const struct wpl_l2_image *image,
                               uint64_t mac, struct wpl_l2_tally *tally)
{
	uint64_t hash = wpl_l2_hash(mac);
	uint64_t candidates = wpl_l2_candidates(image, hash);
	uint64_t port = 0;

	if (image->lookup == WPL_L2_BLOOM) {
		if (candidates & (candidates - 1))
			wpl_count(ctx, WPL_L2_BLOOM_AMBIGUOUS, 1);
		return candidates;
	}
	if (candidates || image->lookup == WPL_L2_EXACT)
		port = wpl_l2_port_of(wpl_l2_slots(image)[wpl_l2_find(image, mac, hash)]);
	tally->tests += wpl_count_bits(image->filtered & ~port);
	tally->errors += wpl_count_bits(candidates & ~port);
	return port;
}

WPL_DP void wpl_l2_packet(const struct wpl_ctx *ctx, const struct wpl_l2_image *image,
                          struct wpl_pkt *pkt, struct wpl_l2_tally *tally)
{
	uint64_t others = ~((uint64_t)1 << pkt->in_port);
	uint64_t dst, ports = 0;

	if (WPL_UNLIKELY(pkt->len < WPL_ETHER_HEADER_BYTES)) {
		wpl_drop(ctx, pkt, WPL_L2_RUNT, 0);
		return;
	}
	dst = wpl_mac_at(pkt->data);
	if (!wpl_mac_is_group(dst))
		ports = wpl_l2_look_up(ctx, image, dst, tally);
	if (image->learns) {
		struct wpl_stations stations = wpl_stations_of(pkt);

		if (!wpl_learn(ctx, &image->learned, pkt, stations.src, stations.vlan))
			wpl_count(ctx, WPL_L2_LEARN_FULL, 1);
		/* A filter's yes may be false, and must not hide a learned address. */
		if (!ports || image->lookup == WPL_L2_BLOOM)
			ports |= wpl_learned_port(ctx, &image->learned, dst, stations.vlan,
			                          pkt->time_ns);
	}
	pkt->ports = (ports ? ports : image->ports) & others;
	if (!pkt->ports) {
		wpl_drop(ctx, pkt, ports ? WPL_L2_SAME_PORT : WPL_L2_NO_PORT, 0);
		return;
	}
	if (!ports)
		wpl_count(ctx, WPL_L2_FLOODED, 1);
	wpl_decide(ctx, pkt, 0);
}

WPL_DP void wpl_l2_add_up(const struct wpl_ctx *ctx, uint32_t counter, uint32_t mine)
{
	uint32_t sum = wpl_group_sum(mine);

	if (sum && wpl_group_rank() == 0)
		wpl_count(ctx, counter, sum);
}

/* The slots' reads overlap with each other, and with those of the filters. */
WPL_DP void wpl_l2_prefetch(const struct wpl_ctx *ctx, const struct wpl_l2_image *image)
{
	WPL_EACH_PACKET(ctx, pkt)
		if (image->lookup != WPL_L2_BLOOM && pkt->len >= WPL_ETHER_HEADER_BYTES)
			wpl_prefetch(
				wpl_l2_slots(image) +
				wpl_l2_scale(wpl_l2_hash(wpl_mac_at(pkt->data)), image->n_slots));
}

WPL_DP void wpl_l2_run(const struct wpl_ctx *ctx)
{
	const struct wpl_l2_image *image = (const struct wpl_l2_image *)wpl_image(ctx);
	bool takes_turn = image->learns && ctx->frame->ordered, in_order = false;
	struct wpl_l2_tally tally = {0, 0};

	wpl_l2_prefetch(ctx, image);
	if (takes_turn) {
		wpl_turn_begin(ctx, WPL_TURN_FIRST);
		WPL_EACH_PACKET(ctx, pkt)
			in_order = in_order || (pkt->len >= WPL_ETHER_HEADER_BYTES &&
			                        !wpl_learn_is_quiet(ctx, &image->learned, pkt));
		in_order = wpl_sync_any(in_order);
	}
	WPL_EACH_OR_IN_ORDER(i, ctx->slice->count, in_order)
	if (wpl_pkt_is_here(ctx, &ctx->slice->pkts[i]))
		wpl_l2_packet(ctx, image, &ctx->slice->pkts[i], &tally);
	if (takes_turn)
		wpl_turn_end(ctx, WPL_TURN_FIRST);
	wpl_l2_add_up(ctx, WPL_L2_BLOOM_TESTS, tally.tests);
	wpl_l2_add_up(ctx, WPL_L2_BLOOM_FALSE, tally.errors);
}

#endif
