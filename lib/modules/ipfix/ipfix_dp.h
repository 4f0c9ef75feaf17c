/* SPDX-License-Identifier: BSD-3-Clause */

/* The IPFIX meter's data path. ipfix_image.h has the design. */
#ifndef WPL_IPFIX_DP_H
#define WPL_IPFIX_DP_H

#include "dp/decode_base.h"
#include "dp/hash.h"
#include "dp/order.h"
#include "dp/output.h"
#include "ipfix_image.h"

WPL_DP const struct wpl_ipfix_image *wpl_ipfix_image_of(const struct wpl_ctx *ctx)
{
	return (const struct wpl_ipfix_image *)wpl_image(ctx);
}

WPL_DP struct wpl_ipfix_bucket *wpl_ipfix_buckets(const struct wpl_ctx *ctx)
{
	return (struct wpl_ipfix_bucket *)((struct wpl_ipfix_cache *)wpl_lane_state(ctx) + 1);
}

WPL_DP struct wpl_ipfix_record *wpl_ipfix_ways(const struct wpl_ctx *ctx, uint32_t bucket)
{
	return (struct wpl_ipfix_record *)(wpl_ipfix_buckets(ctx) +
	                                   wpl_ipfix_image_of(ctx)->n_buckets) +
	       (size_t)bucket * WPL_IPFIX_WAYS;
}

/* Held below 2^32 by more than any timeout. */
WPL_DP uint32_t wpl_ipfix_second(uint64_t time_ns)
{
	uint64_t second = time_ns / 1000000000u;

	return second < 0xff000000u ? (uint32_t)second : 0xff000000u;
}

/* With its IP header, and as it was on the wire. */
WPL_DP uint32_t wpl_ipfix_datagram_bytes(const struct wpl_pkt *pkt)
{
	const struct wpl_headers *hdr = &pkt->hdr;
	uint32_t rest = wpl_max(pkt->wire_len, pkt->len) - hdr->l3, claimed;

	if (WPL_LIKELY(hdr->end && !(hdr->flags & WPL_HDR_CUT)))
		return hdr->end - hdr->l3;
	claimed = wpl_be16(pkt->data + hdr->l3 + (hdr->ip_version == 4 ? 2 : 4));
	return claimed ? wpl_min(rest, claimed + (hdr->ip_version == 4 ? 0 : 40)) : rest;
}

WPL_DP void wpl_ipfix_describe(const struct wpl_ipfix_image *image, const struct wpl_pkt *pkt,
                               struct wpl_ipfix_record *record)
{
	const struct wpl_headers *hdr = &pkt->hdr;
	uint32_t start = wpl_be16(pkt->data + hdr->l3);
	bool v6 = hdr->ip_version == 6;

	for (uint32_t i = 0; i < 4; i++) {
		record->key.src[i] = hdr->src[i];
		record->key.dst[i] = hdr->dst[i];
	}
	record->key.sport = hdr->sport;
	record->key.dport = hdr->dport;
	record->key.vlan = (uint16_t)((hdr->vlan[0] & 0xfff) | (v6 ? WPL_IPFIX_V6 : 0));
	record->key.proto = hdr->proto;
	record->key.in_port = pkt->in_port;
	record->packets = 1;
	record->bytes = image->frame_bytes ? wpl_max(pkt->wire_len, pkt->len)
	                                   : wpl_ipfix_datagram_bytes(pkt);
	record->first_ns = record->last_ns = pkt->time_ns;
	record->tcp_flags = hdr->tcp_flags;
	record->tos = (uint8_t)(v6 ? start >> 4 : start);
}

WPL_DP bool wpl_ipfix_same_flow(const struct wpl_ipfix_record *a, const struct wpl_ipfix_record *b)
{
	uint64_t differences = 0;

	for (uint32_t i = 0; i < WPL_IPFIX_KEY_WORDS; i++)
		differences |= a->words[i] ^ b->words[i];
	return !differences;
}

/* Move the traffic of `part` to `whole`. */
WPL_DP void wpl_ipfix_absorb(struct wpl_ipfix_record *whole, struct wpl_ipfix_record *part)
{
	whole->packets += part->packets;
	whole->bytes += part->bytes;
	whole->first_ns = part->first_ns < whole->first_ns ? part->first_ns : whole->first_ns;
	whole->last_ns = part->last_ns > whole->last_ns ? part->last_ns : whole->last_ns;
	whole->tcp_flags |= part->tcp_flags;
	part->packets = 0;
}

WPL_DP uint32_t wpl_ipfix_due(const struct wpl_ipfix_image *image,
                              const struct wpl_ipfix_record *record)
{
	return 1 + wpl_min(wpl_ipfix_second(record->last_ns) + image->idle_s,
	                   wpl_ipfix_second(record->first_ns) + image->active_s);
}

WPL_DP uint8_t wpl_ipfix_timeout(const struct wpl_ipfix_image *image,
                                 const struct wpl_ipfix_record *record, uint32_t due_s)
{
	return due_s > wpl_ipfix_second(record->last_ns) + image->idle_s ? WPL_IPFIX_IDLE
	                                                                 : WPL_IPFIX_ACTIVE;
}

/* In the turn: add `run` to the cache, and leave in its place what that ends. */
WPL_DP void wpl_ipfix_meter(const struct wpl_ctx *ctx, uint32_t index, uint32_t tag,
                            struct wpl_ipfix_record *run)
{
	const struct wpl_ipfix_image *image = wpl_ipfix_image_of(ctx);
	struct wpl_ipfix_bucket *bucket = &wpl_ipfix_buckets(ctx)[index];
	struct wpl_ipfix_record *ways = wpl_ipfix_ways(ctx, index), ended;
	uint32_t now_s = wpl_ipfix_second(run->first_ns), way = 0, due_s;
	bool found = false;

	for (uint32_t i = 0; i < WPL_IPFIX_WAYS && !found; i++) {
		found = bucket->tags[i] == tag && bucket->due_s[i] &&
		        wpl_ipfix_same_flow(&ways[i], run);
		if (found || bucket->due_s[i] < bucket->due_s[way])
			way = i;
	}
	due_s = bucket->due_s[way];
	/* Captures may go back in time, and a record must not span that either. */
	if (found && now_s < due_s &&
	    now_s + image->idle_s >= wpl_ipfix_second(ways[way].first_ns)) {
		wpl_ipfix_absorb(&ways[way], run);
	} else {
		ended = ways[way];
		ways[way] = *run;
		*run = ended;
		run->packets = due_s ? ended.packets : 0;
		run->end = wpl_ipfix_timeout(image, &ended, due_s);
		if (!found && now_s < due_s) {
			run->end = WPL_IPFIX_NO_ROOM;
			wpl_count(ctx, WPL_IPFIX_EVICTED, 1);
		}
	}
	bucket->tags[way] = tag;
	bucket->due_s[way] = wpl_ipfix_due(image, &ways[way]);
}

WPL_DP_CALL void wpl_ipfix_raise(const struct wpl_ctx *ctx, const struct wpl_pkt *pkt,
                                 const struct wpl_ipfix_record *record)
{
	struct wpl_ipfix_record *body =
		(struct wpl_ipfix_record *)wpl_event_begin(ctx, pkt, sizeof(*record));

	if (body) {
		*body = *record;
		wpl_event_end(body);
	}
}

/* Give each packet a record, and link the packets of each bucket. */
WPL_DP void wpl_ipfix_read(const struct wpl_ctx *ctx, struct wpl_ipfix_scratch *scratch)
{
	const struct wpl_ipfix_image *image = wpl_ipfix_image_of(ctx);
	struct wpl_slice *slice = ctx->slice;

	WPL_EACH(i, slice->count) {
		const struct wpl_pkt *pkt = &slice->pkts[i];
		struct wpl_ipfix_record *record = &scratch->records[i];
		uint64_t hash = ctx->frame->hash_key;

		slice->keys[i] = WPL_NONE;
		record->packets = 0;
		if (!wpl_pkt_is_here(ctx, pkt) || !pkt->hdr.ip_version)
			continue;
		wpl_ipfix_describe(image, pkt, record);
		for (uint32_t word = 0; word < WPL_IPFIX_KEY_WORDS; word++)
			hash = wpl_hash_word(hash, record->words[word]);
		scratch->tags[i] = (uint32_t)(hash >> 32);
		slice->keys[i] = (uint32_t)hash & (image->n_buckets - 1);
		wpl_prefetch(&wpl_ipfix_buckets(ctx)[slice->keys[i]]);
	}
	wpl_link(ctx);
}

/* The first packet of a bucket folds its followers into runs, and links only those. */
WPL_DP void wpl_ipfix_fold(struct wpl_slice *slice, struct wpl_ipfix_record *records, uint32_t head)
{
	struct wpl_ipfix_record run = records[head];

	for (uint32_t i = slice->links[head].next; i != WPL_NO_LINK; i = slice->links[i].next) {
		if (wpl_ipfix_same_flow(&run, &records[i]) &&
		    wpl_ipfix_second(run.first_ns) == wpl_ipfix_second(records[i].first_ns)) {
			wpl_ipfix_absorb(&run, &records[i]);
			slice->links[head].next = slice->links[i].next;
		} else {
			records[head] = run;
			head = i;
			run = records[head];
		}
	}
	records[head] = run;
}

WPL_DP_CALL void wpl_ipfix_count(const struct wpl_ctx *ctx)
{
	struct wpl_ipfix_scratch *scratch = (struct wpl_ipfix_scratch *)wpl_scratch(ctx);
	struct wpl_slice *slice = ctx->slice;

	wpl_ipfix_read(ctx, scratch);
	WPL_EACH(i, slice->count)
		if (slice->links[i].first == i && slice->links[i].last != i)
			wpl_ipfix_fold(slice, scratch->records, i);
	wpl_turn_begin(ctx, WPL_TURN_FIRST);
	WPL_EACH(first, slice->count) {
		if (slice->links[first].first != first || slice->keys[first] == WPL_NONE)
			continue;
		for (uint32_t i = first; i != WPL_NO_LINK; i = slice->links[i].next)
			wpl_ipfix_meter(ctx, slice->keys[i], scratch->tags[i],
			                &scratch->records[i]);
	}
	wpl_turn_end(ctx, WPL_TURN_FIRST);
	WPL_EACH(i, slice->count)
		if (scratch->records[i].packets)
			wpl_ipfix_raise(ctx, &slice->pkts[i], &scratch->records[i]);
}

/* A sweep can wait, so it leaves half of a live lane's queue to the events that cannot. */
WPL_DP bool wpl_ipfix_queue_has_room(const struct wpl_ctx *ctx)
{
	uint32_t reserved = wpl_load(&ctx->lane->state->events_reserved.value);

	return ctx->frame->ordered || (int32_t)(reserved - wpl_load_host(ctx->lane->events_read)) <
	                                      (int32_t)(ctx->frame->event_bytes / 2);
}

/* Raise the bucket's records that have ended, or all. False if some had to stay. */
WPL_DP bool wpl_ipfix_sweep_bucket(const struct wpl_ctx *ctx, uint32_t index, uint32_t now_s,
                                   bool all)
{
	struct wpl_ipfix_bucket *bucket = &wpl_ipfix_buckets(ctx)[index];

	for (uint32_t way = 0; way < WPL_IPFIX_WAYS; way++) {
		struct wpl_ipfix_record *record = &wpl_ipfix_ways(ctx, index)[way];
		uint32_t due_s = bucket->due_s[way];

		if (!due_s || (now_s < due_s && !all))
			continue;
		if (!wpl_ipfix_queue_has_room(ctx))
			return false;
		record->end = now_s < due_s
		                      ? (uint8_t)WPL_IPFIX_FORCED
		                      : wpl_ipfix_timeout(wpl_ipfix_image_of(ctx), record, due_s);
		wpl_ipfix_raise(ctx, NULL, record);
		bucket->due_s[way] = 0;
	}
	return true;
}

/* One thread calls it, after a sweep. The exporter is woken once a second, and at the very end. */
WPL_DP void wpl_ipfix_advance(const struct wpl_ctx *ctx, struct wpl_ipfix_cache *cache,
                              uint32_t now_s, bool final)
{
	struct wpl_ipfix_record *nothing = ((struct wpl_ipfix_scratch *)wpl_scratch(ctx))->records;

	cache->hand += WPL_SLICE;
	cache->emptied += final ? WPL_SLICE : 0;
	if (final ? cache->emptied != wpl_ipfix_image_of(ctx)->n_buckets
	          : cache->flushed_s == now_s)
		return;
	cache->flushed_s = now_s;
	nothing->packets = 0;
	nothing->end = final ? WPL_IPFIX_FORCED : WPL_IPFIX_IDLE;
	wpl_ipfix_raise(ctx, NULL, nothing);
}

WPL_DP_CALL void wpl_ipfix_tick(const struct wpl_ctx *ctx)
{
	struct wpl_ipfix_cache *cache = (struct wpl_ipfix_cache *)wpl_lane_state(ctx);
	uint32_t n_buckets = wpl_ipfix_image_of(ctx)->n_buckets;
	uint32_t now_s = wpl_ipfix_second(ctx->slice->time_ns);
	bool final = ctx->slice->tick == WPL_TICK_FINAL, stuck = false;

	wpl_turn_begin(ctx, WPL_TURN_FIRST);
	WPL_EACH(i, cache->emptied < n_buckets ? WPL_SLICE : 0)
		stuck |= !wpl_ipfix_sweep_bucket(ctx, (cache->hand + i) & (n_buckets - 1), now_s,
		                                 final);
	stuck = wpl_sync_any(stuck);
	if (wpl_rank() == 0 && !stuck && cache->emptied < n_buckets)
		wpl_ipfix_advance(ctx, cache, now_s, final);
	if (wpl_rank() == 0 && final && cache->emptied < n_buckets)
		wpl_tick_again(ctx);
	wpl_turn_end(ctx, WPL_TURN_FIRST);
}

WPL_DP void wpl_ipfix_run(const struct wpl_ctx *ctx)
{
	if (ctx->slice->tick && !ctx->slice->first)
		wpl_ipfix_tick(ctx);
	else
		wpl_ipfix_count(ctx);
}

#endif
