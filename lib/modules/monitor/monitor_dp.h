/* SPDX-License-Identifier: BSD-3-Clause */

/* The monitor's data path. monitor_image.h has the design. */
#ifndef WPL_MONITOR_DP_H
#define WPL_MONITOR_DP_H

#include "dp/milestone.h"
#include "monitor_table.h"

/* Values that a group adds up before it touches memory; its other threads go one by one. */
#define WPL_MONITOR_ROUNDS 3u
/* The sketch takes no secret key, so that each run over a capture gives the same estimate. */
#define WPL_MONITOR_SKETCH_SEED 0x6a09e667f3bcc908u

WPL_DP uint32_t wpl_monitor_bytes(const struct wpl_pkt *pkt)
{
	return wpl_max(pkt->wire_len, pkt->len);
}

WPL_DP void wpl_traffic_add(struct wpl_traffic *total, uint64_t packets, uint64_t bytes)
{
	wpl_fetch_add64(&total->packets, packets);
	wpl_fetch_add64(&total->bytes, bytes);
}

/*
 * The whole group calls it, each thread with a packet's `bytes` for some `target`, or for 0. A
 * thread gets what it is to add: its own packet, nothing, or those of all with its target.
 */
WPL_DP struct wpl_traffic wpl_monitor_combine(uint32_t target, uint32_t bytes)
{
	struct wpl_traffic mine = {target != 0, bytes};
	uint32_t left = WPL_GROUP > 1 ? wpl_group_ballot(target != 0) : 0;

	for (uint32_t round = 0; round < WPL_MONITOR_ROUNDS && left; round++) {
		uint32_t leader = wpl_lowest_bit(left);
		bool same = target == wpl_group_from(target, leader);
		uint32_t peers = wpl_group_ballot(same);

		left &= ~peers;
		if (peers & (peers - 1)) {
			uint64_t high = wpl_group_sum(same ? bytes >> 16 : 0);
			uint64_t low = wpl_group_sum(same ? bytes & 0xffff : 0);

			if (same) {
				mine.packets =
					wpl_group_rank() == leader ? wpl_count_bits(peers) : 0;
				mine.bytes = (high << 16) + low;
			}
		}
	}
	return mine;
}

WPL_DP struct wpl_monitor_key wpl_monitor_pair(const struct wpl_ctx *ctx,
                                               const struct wpl_headers *hdr)
{
	return wpl_monitor_key_of(ctx->frame->hash_key, hdr->ip_version, hdr->src, hdr->dst);
}

WPL_DP void wpl_monitor_sketch(const struct wpl_ctx *ctx, const struct wpl_monitor_key *key)
{
	struct wpl_monitor_shared *shared = (struct wpl_monitor_shared *)wpl_shared_state(ctx);
	uint64_t hash = wpl_hash_word(
		wpl_hash_word(WPL_MONITOR_SKETCH_SEED + key->ip_version, key->words[0]),
		key->words[1]);
	uint32_t *cell = &shared->sketch[hash >> (64 - WPL_MONITOR_SKETCH_BITS)];
	uint32_t rank = 1u << wpl_lowest_bit(hash | 1u << 31);

	if (!(wpl_load(cell) & rank))
		wpl_fetch_or(cell, rank);
}

/* For a packet whose conversation was not found: its number; or 0, with the hosts charged. */
WPL_DP_CALL uint32_t wpl_monitor_admit(const struct wpl_ctx *ctx, const struct wpl_pkt *pkt)
{
	struct wpl_monitor_entry *entries = wpl_monitor_view_of(ctx, WPL_MONITOR_HOSTS).entries;
	const struct wpl_headers *hdr = &pkt->hdr;
	struct wpl_monitor_key key;
	uint64_t hosts = 0;
	uint32_t number;

	for (uint32_t side = 0; side < 2; side++) {
		key = wpl_monitor_key_of(ctx->frame->hash_key, hdr->ip_version,
		                         side ? hdr->dst : hdr->src, NULL);
		number = wpl_monitor_enter(ctx, WPL_MONITOR_HOSTS, &key, 0);
		if (!number)
			wpl_monitor_sketch(ctx, &key);
		hosts |= (uint64_t)number << WPL_MONITOR_HOST_SHIFT(side);
	}
	key = wpl_monitor_pair(ctx, hdr);
	number = wpl_monitor_enter(ctx, WPL_MONITOR_CONVERSATIONS, &key, hosts);
	if (number)
		return number;

	wpl_count(ctx, WPL_MONITOR_NO_CONVERSATION, 1);
	for (uint32_t side = 0; side < 2; side++) {
		number = hosts >> WPL_MONITOR_HOST_SHIFT(side) & WPL_MONITOR_NUMBER_MASK;
		if (number)
			wpl_traffic_add(side ? &entries[number - 1].host.received
			                     : &entries[number - 1].sent,
			                1, wpl_monitor_bytes(pkt));
	}
	return 0;
}

/* Whether the slices in flight could take a table's last entry. */
WPL_DP bool wpl_monitor_may_fill(const struct wpl_ctx *ctx, enum wpl_monitor_kind kind)
{
	struct wpl_monitor_view view = wpl_monitor_view_of(ctx, kind);
	uint32_t taken = wpl_load(view.taken);

	return taken < view.capacity &&
	       view.capacity - taken <= 2 * ctx->frame->depth * ctx->frame->burst_packets;
}

/*
 * The whole team calls it, to fill in slice->keys where it is WPL_NONE. In an ordered lane, the
 * last entries of a table go to the packets that came first.
 */
WPL_DP void wpl_monitor_admit_all(const struct wpl_ctx *ctx)
{
	struct wpl_slice *slice = ctx->slice;
	bool in_order = wpl_sync_any(wpl_rank() == 0 && ctx->frame->ordered &&
	                             (wpl_monitor_may_fill(ctx, WPL_MONITOR_HOSTS) ||
	                              wpl_monitor_may_fill(ctx, WPL_MONITOR_CONVERSATIONS)));
	uint32_t threads = in_order ? 1 : WPL_TEAM;

	if (in_order)
		wpl_milestone_await(ctx, &ctx->lane->state->ended);
	for (uint32_t i = wpl_rank(); wpl_rank() < threads && i < slice->count; i += threads)
		if (slice->keys[i] == WPL_NONE)
			slice->keys[i] = wpl_monitor_admit(ctx, &slice->pkts[i]);
	wpl_sync();
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `i` is the name that it declares. */

/* As WPL_EACH, but up to a whole number of groups. */
#define WPL_MONITOR_EACH(ctx, i) WPL_EACH(i, ((ctx)->slice->count + WPL_GROUP - 1) & -WPL_GROUP)

/* NOLINTEND(bugprone-macro-parentheses) */

/* The packet if the monitor is to count it, or NULL. */
WPL_DP const struct wpl_pkt *wpl_monitor_pkt(const struct wpl_ctx *ctx, uint32_t i)
{
	const struct wpl_pkt *pkt = &ctx->slice->pkts[i];

	return i < ctx->slice->count && wpl_pkt_is_here(ctx, pkt) ? pkt : NULL;
}

WPL_DP void wpl_monitor_count_protocols(const struct wpl_ctx *ctx)
{
	const struct wpl_monitor_image *image = (const struct wpl_monitor_image *)wpl_image(ctx);
	struct wpl_monitor_shared *shared = (struct wpl_monitor_shared *)wpl_shared_state(ctx);
	struct wpl_monitor_protocols *protocols =
		(struct wpl_monitor_protocols *)((uint8_t *)shared + image->protocols_at) +
		ctx->copy;

	if (wpl_rank() == 0 && !wpl_load(&shared->n_copies.value))
		wpl_store(&shared->n_copies.value, ctx->frame->n_copies);
	WPL_MONITOR_EACH(ctx, i)
	{
		const struct wpl_pkt *pkt = wpl_monitor_pkt(ctx, i);
		uint32_t version = pkt ? pkt->hdr.ip_version : 0;
		uint32_t target = version ? 1 + (version == 6) * 256u + pkt->hdr.proto : 0;
		struct wpl_traffic mine =
			wpl_monitor_combine(target, pkt ? wpl_monitor_bytes(pkt) : 0);

		if (mine.packets) {
			wpl_tally(&protocols->of[target - 1].packets, mine.packets);
			wpl_tally(&protocols->of[target - 1].bytes, mine.bytes);
		} else if (pkt && !version) {
			wpl_traffic_add(&shared->ether_types[pkt->hdr.ether_type], 1, mine.bytes);
		}
	}
}

/* A thread with many packets overlaps their two cache misses. slice->keys is scratch. */
WPL_DP void wpl_monitor_prefetch(const struct wpl_ctx *ctx, const struct wpl_monitor_view *view)
{
	struct wpl_slice *slice = ctx->slice;

	WPL_EACH(i, slice->count) {
		slice->keys[i] = wpl_monitor_pair(ctx, &slice->pkts[i].hdr).home & view->slot_mask;
		wpl_prefetch(&view->slots[slice->keys[i]]);
	}
	WPL_EACH(i, slice->count) {
		uint32_t slot = wpl_load(&view->slots[slice->keys[i]]);

		if (slot && slot != WPL_MONITOR_SLOT_BUSY)
			wpl_prefetch(&view->entries[(slot & WPL_MONITOR_NUMBER_MASK) - 1]);
	}
}

/* slice->keys gets the number of each packet's conversation: 0 for none, WPL_NONE if unknown. */
WPL_DP void wpl_monitor_run(const struct wpl_ctx *ctx)
{
	struct wpl_monitor_view view = wpl_monitor_view_of(ctx, WPL_MONITOR_CONVERSATIONS);
	struct wpl_slice *slice = ctx->slice;
	bool unknown = false;

	if (WPL_OWN > 1)
		wpl_monitor_prefetch(ctx, &view);
	wpl_monitor_count_protocols(ctx);
	WPL_EACH(i, slice->count) {
		const struct wpl_pkt *pkt = wpl_monitor_pkt(ctx, i);
		uint32_t number = 0;

		if (pkt && pkt->hdr.ip_version) {
			struct wpl_monitor_key key = wpl_monitor_pair(ctx, &pkt->hdr);
			uint32_t at = key.home;

			number = wpl_monitor_seek(&view, &key, &at);
			number = number ? number : WPL_NONE;
		}
		slice->keys[i] = number;
		unknown |= number == WPL_NONE;
	}
	if (wpl_sync_any(unknown))
		wpl_monitor_admit_all(ctx);
	WPL_MONITOR_EACH(ctx, i)
	{
		uint32_t number = i < slice->count ? slice->keys[i] : 0;
		struct wpl_traffic mine = wpl_monitor_combine(
			number, number ? wpl_monitor_bytes(&slice->pkts[i]) : 0);

		if (mine.packets)
			wpl_traffic_add(&view.entries[number - 1].sent, mine.packets, mine.bytes);
	}
}

#endif
