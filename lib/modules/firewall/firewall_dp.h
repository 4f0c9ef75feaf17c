/* SPDX-License-Identifier: BSD-3-Clause */

/* The firewall's data path. firewall_image.h has the design. */
#ifndef WPL_FIREWALL_DP_H
#define WPL_FIREWALL_DP_H

#include "dp/classify_many.h"
#include "dp/decode_ip.h"
#include "dp/views.h"
#include "firewall_image.h"
#include "modules/flow/flow.h"

WPL_DP uint64_t wpl_firewall_join(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}

WPL_DP uint64_t wpl_firewall_best(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

WPL_DP const struct wpl_classify_image *wpl_firewall_part(const struct wpl_firewall_image *image,
                                                          uint32_t which)
{
	uint64_t offset = which == WPL_FIREWALL_V4 ? sizeof(*image) : image->offsets[which];

	return (const struct wpl_classify_image *)((const uint8_t *)image + offset);
}

/* Search `v4`, or the IPv6 classifier that goes with it, with this first word of the key. */
WPL_CLASSIFY_INLINE struct wpl_classify_search
wpl_firewall_search(const struct wpl_firewall_image *image, uint32_t v4,
                    const struct wpl_headers *hdr, bool reversed, uint64_t transport,
                    uint32_t batch)
{
	const uint32_t *src = reversed ? hdr->dst : hdr->src, *dst = reversed ? hdr->src : hdr->dst;
	struct wpl_classify_search search = {image->default_rank, 0, 0};
	uint64_t key[WPL_FIREWALL_V6_WORDS];

	key[0] = transport;
	if (hdr->ip_version == 4) {
		key[1] = wpl_firewall_join(src[0], dst[0]);
		wpl_classify_trees(wpl_firewall_part(image, v4), key, WPL_FIREWALL_V4_WORDS, batch,
		                   &search);
		return search;
	}
	key[1] = wpl_firewall_join(src[0], src[1]);
	key[2] = wpl_firewall_join(src[2], src[3]);
	key[3] = wpl_firewall_join(dst[0], dst[1]);
	key[4] = wpl_firewall_join(dst[2], dst[3]);
	wpl_classify_trees(wpl_firewall_part(image, v4 + 1), key, WPL_FIREWALL_V6_WORDS, batch,
	                   &search);
	return search;
}

WPL_DP uint64_t wpl_firewall_transport(const struct wpl_headers *hdr)
{
	return (hdr->flags & WPL_HDR_PORTS ? WPL_FIREWALL_HAS_PORTS : 0) |
	       (uint64_t)hdr->proto << WPL_FIREWALL_PROTO_SHIFT | (uint32_t)hdr->dport << 16 |
	       hdr->sport;
}

/* For all searches but the first. */
WPL_DP_CALL uint64_t wpl_firewall_search_again(const struct wpl_firewall_image *image, uint32_t v4,
                                               const struct wpl_headers *hdr, bool reversed,
                                               uint64_t transport)
{
	if (reversed)
		transport = transport >> 32 << 32 | (uint32_t)hdr->sport << 16 | hdr->dport;
	return wpl_firewall_search(image, v4, hdr, reversed, transport, 1).best;
}

/* The best rank in the doubts or the hopes, given what the packet hides. */
WPL_DP uint64_t wpl_firewall_guess(const struct wpl_firewall_image *image, uint32_t v4,
                                   const struct wpl_headers *hdr)
{
	uint64_t proto = hdr->proto;

	if (hdr->ip_version == 6 && wpl_ipv6_is_extension(hdr->proto))
		proto = WPL_FIREWALL_HIDDEN_PROTO;
	else if (!wpl_firewall_proto_has_ports(hdr->proto))
		return image->default_rank;
	return wpl_firewall_search_again(image, v4, hdr, false, proto << WPL_FIREWALL_PROTO_SHIFT);
}

/* The packet's headers; or for a later fragment its datagram's, as far as they are known. */
WPL_DP const struct wpl_headers *wpl_firewall_headers(const struct wpl_ctx *ctx,
                                                      struct wpl_pkt *pkt)
{
	return WPL_UNLIKELY(pkt->hdr.flags & WPL_HDR_LATER_FRAGMENT) ? &wpl_view(ctx, pkt, 0)->hdr
	                                                             : &pkt->hdr;
}

/* Whether decoding failed before it found the transport header. */
WPL_DP bool wpl_firewall_is_unreadable(const struct wpl_headers *hdr)
{
	return hdr->error != WPL_DECODE_OK && hdr->error != WPL_DECODE_BAD_TRANSPORT &&
	       !(hdr->error == WPL_DECODE_CUT_SHORT && hdr->l4);
}

WPL_DP void wpl_firewall_conclude(const struct wpl_ctx *ctx, struct wpl_pkt *pkt, uint64_t rank)
{
	uint32_t line = (uint32_t)rank >> 1;

	if (line)
		wpl_hit(ctx, (uint32_t)(rank >> 32));
	if (rank & 1)
		wpl_decide(ctx, pkt, line);
	else
		wpl_drop(ctx, pkt, WPL_FIREWALL_DENIED, line);
}

/* The rank for a packet without a transport header, or WPL_CLASSIFY_MISS if it is in doubt. */
WPL_DP_COLD uint64_t wpl_firewall_rank_blind(const struct wpl_firewall_image *image,
                                             const struct wpl_headers *hdr, uint64_t rank)
{
	if (image->early_fragments_pass && (hdr->flags & WPL_HDR_LATER_FRAGMENT) &&
	    !(hdr->flags & WPL_HDR_INHERITED)) {
		uint64_t hope = wpl_firewall_guess(image, WPL_FIREWALL_V4_HOPES, hdr);

		if (image->established_rank & 1)
			hope = wpl_firewall_best(hope, image->established_rank);
		return wpl_firewall_best(hope, rank);
	}
	return rank & 1 && wpl_firewall_guess(image, WPL_FIREWALL_V4_DOUBTS, hdr) < rank
	               ? WPL_CLASSIFY_MISS
	               : rank;
}

/* The better of `rank` and the first rule for this app that matches from client to server. */
WPL_DP uint64_t wpl_firewall_rank_app(const struct wpl_firewall_image *image,
                                      const struct wpl_headers *hdr, bool to_client, uint64_t app,
                                      uint64_t rank)
{
	if (image->app_rank > rank || !(hdr->flags & WPL_HDR_PORTS) || hdr->proto == WPL_IP_SCTP)
		return rank;
	return wpl_firewall_best(
		rank, wpl_firewall_search_again(image, WPL_FIREWALL_V4_APPS, hdr, to_client,
	                                        wpl_firewall_transport(hdr) |
	                                                app << WPL_FIREWALL_APP_SHIFT));
}

/* Leave the packet to the late half, and say what it may do if it belongs to no flow yet. */
WPL_DP void wpl_firewall_put_off(const struct wpl_ctx *ctx, const struct wpl_firewall_image *image,
                                 struct wpl_pkt *pkt, uint64_t rank)
{
	uint32_t opposite =
		rank & 1 ? WPL_FIREWALL_SOME_DROPPED_APP : WPL_FIREWALL_SOME_ALLOWED_APP;

	((struct wpl_firewall_scratch *)wpl_scratch(ctx))->ranks[wpl_pkt_index(ctx, pkt)] = rank;
	pkt->views |= WPL_VIEW_UNDECIDED;
	if (wpl_firewall_rank_app(image, wpl_firewall_headers(ctx, pkt), false, opposite, rank) <
	    rank)
		pkt->views |= WPL_VIEW_PROVISIONAL;
	else if (!(rank & 1))
		pkt->views |= WPL_VIEW_KNOWN_ONLY;
}

/* With on_fault=forward it passes, but no rule has allowed it. */
WPL_DP void wpl_firewall_fault(const struct wpl_ctx *ctx, struct wpl_pkt *pkt, uint32_t reason)
{
	pkt->views |= WPL_VIEW_PROVISIONAL;
	wpl_fault(ctx, pkt, reason);
}

/* `rank` is that of the first plain rule that the packet's headers match. */
WPL_CLASSIFY_INLINE void wpl_firewall_judge(const struct wpl_ctx *ctx,
                                            const struct wpl_firewall_image *image,
                                            struct wpl_pkt *pkt, uint64_t rank)
{
	if (WPL_UNLIKELY(!(pkt->hdr.flags & (WPL_HDR_PORTS | WPL_HDR_L4)))) {
		const struct wpl_headers *hdr = wpl_firewall_headers(ctx, pkt);

		if (!(hdr->flags & WPL_HDR_PORTS))
			rank = wpl_firewall_rank_blind(image, hdr, rank);
		if (rank == WPL_CLASSIFY_MISS) {
			wpl_firewall_fault(ctx, pkt, WPL_FIREWALL_NO_PORTS);
			return;
		}
	}
	if (rank > image->stateful_rank)
		wpl_firewall_put_off(ctx, image, pkt, rank);
	else
		wpl_firewall_conclude(ctx, pkt, rank);
}

WPL_DP void wpl_firewall_early(const struct wpl_ctx *ctx)
{
	const struct wpl_firewall_image *image = (const struct wpl_firewall_image *)wpl_image(ctx);
	/* IPv4 packets are gathered, and searched together. */
	uint64_t keys[WPL_OWN][WPL_FIREWALL_V4_WORDS], ranks[WPL_OWN];
	struct wpl_pkt *gathered[WPL_OWN];
	uint32_t count = 0;

	ranks[0] = WPL_CLASSIFY_MISS;
	WPL_EACH_PACKET(ctx, pkt) {
		const struct wpl_headers *hdr = wpl_firewall_headers(ctx, pkt);

		if (WPL_UNLIKELY(wpl_firewall_is_unreadable(hdr))) {
			wpl_firewall_fault(ctx, pkt, WPL_FIREWALL_MALFORMED);
		} else if (hdr->ip_version == 4) {
			uint32_t at = count++ % WPL_OWN;

			keys[at][0] = wpl_firewall_transport(hdr);
			keys[at][1] = wpl_firewall_join(hdr->src[0], hdr->dst[0]);
			ranks[at] = image->default_rank;
			gathered[at] = pkt;
		} else if (hdr->ip_version) {
			struct wpl_classify_search search = wpl_firewall_search(
				image, WPL_FIREWALL_V4, hdr, false, wpl_firewall_transport(hdr),
				WPL_CLASSIFY_BATCH);

			wpl_firewall_judge(ctx, image, pkt, search.best);
		} else {
			wpl_decide(ctx, pkt, 0);
		}
	}
	wpl_classify_trees_many(wpl_firewall_part(image, WPL_FIREWALL_V4), keys[0],
	                        WPL_FIREWALL_V4_WORDS, count, ranks);
	for (uint32_t i = 0; i < WPL_OWN && i < count; i++)
		wpl_firewall_judge(ctx, image, gathered[i], ranks[i]);
}

/*
 * Whether the flow's first packet was allowed. If a name could have changed that, it is judged
 * again with the name that the flow has now.
 */
WPL_DP bool wpl_firewall_is_established(const struct wpl_firewall_image *image,
                                        const struct wpl_headers *hdr,
                                        const struct wpl_visit *visit, uint32_t app)
{
	uint64_t rank;

	if (visit->flags & (WPL_VISIT_ADMITTED | WPL_VISIT_NEW))
		return !(visit->flags & WPL_VISIT_NEW);
	rank = wpl_firewall_search_again(image, WPL_FIREWALL_V4, hdr, visit->to_client,
	                                 wpl_firewall_transport(hdr));
	return wpl_firewall_rank_app(image, hdr, visit->to_client, app, rank) & 1;
}

WPL_DP uint64_t wpl_firewall_rank_late(const struct wpl_firewall_image *image,
                                       const struct wpl_headers *hdr, const struct wpl_visit *visit,
                                       uint64_t rank)
{
	uint32_t app;

	/* The fragments of a flow's first datagram come before the flow. */
	if (!visit->flow)
		return hdr->flags & WPL_HDR_FRAGMENT
		               ? wpl_firewall_rank_app(image, hdr, false,
		                                       WPL_FIREWALL_SOME_ALLOWED_APP, rank)
		               : rank;
	app = visit->app == WPL_APP_UNKNOWN ? WPL_FIREWALL_SOME_ALLOWED_APP : visit->app;
	if (image->established_rank < rank && wpl_firewall_is_established(image, hdr, visit, app))
		rank = image->established_rank;
	return wpl_firewall_rank_app(image, hdr, visit->to_client, app, rank);
}

WPL_DP void wpl_firewall_late(const struct wpl_ctx *ctx)
{
	const struct wpl_firewall_image *image = (const struct wpl_firewall_image *)wpl_image(ctx);
	const uint64_t *ranks = ((const struct wpl_firewall_scratch *)wpl_scratch(ctx))->ranks;

	WPL_EACH_PACKET(ctx, pkt) {
		const struct wpl_visit *visit = wpl_visit_of(ctx, pkt, 0);

		if (!(pkt->views & WPL_VIEW_UNDECIDED))
			continue;
		if (WPL_UNLIKELY(visit->flags & WPL_VISIT_NO_ROOM) &&
		    (pkt->views & WPL_VIEW_PROVISIONAL))
			wpl_fault(ctx, pkt, WPL_FIREWALL_NO_FLOW);
		else
			wpl_firewall_conclude(
				ctx, pkt,
				wpl_firewall_rank_late(image, &wpl_view(ctx, pkt, 0)->hdr, visit,
			                               ranks[wpl_pkt_index(ctx, pkt)]));
	}
}

WPL_DP void wpl_firewall_run(const struct wpl_ctx *ctx)
{
	if (ctx->stage->late)
		wpl_firewall_late(ctx);
	else
		wpl_firewall_early(ctx);
}

#endif
