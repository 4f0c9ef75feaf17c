/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Learned MAC addresses, for the l2 stage and for OpenFlow's NORMAL.
 *
 * The table is a stage's shared state: a hash table of 16-byte slots, in which an address may lie
 * anywhere in a window from its home. Address, VLAN and port share one word, so no race between
 * lanes can pair an address with another's port. That word has room for 9 of the VLAN's 12 bits;
 * the other 3 choose among windows that do not overlap. A slot that has aged is free again.
 *
 * A caller that wants the results of input order asks wpl_learn_is_quiet() of each frame. If all of
 * a slice's are, they may be taken in any order; if not, it takes them one by one.
 */
#ifndef WPL_L2_LEARN_H
#define WPL_L2_LEARN_H

#include "dp/classify.h"
#include "dp/decode_base.h"
#include "dp/stage.h"

#define WPL_LEARN_WINDOW 32u
#define WPL_LEARN_IN_USE (1ull << 63)
#define WPL_LEARN_PORT_BITS 6
#define WPL_LEARN_PORT_MASK ((1u << WPL_LEARN_PORT_BITS) - 1)
#define WPL_ETHER_HEADER_BYTES 14u

struct WPL_ALIGNED(16) wpl_learned {
	uint64_t word; /* from the top: in use, VLAN, address, port */
	uint64_t seen_ns;
};

struct wpl_learn_table {
	uint64_t ageing_ns;
	uint64_t slot_mask;
};

/* Addresses are numbers of 48 bits, the first byte on top. */
struct wpl_stations {
	uint64_t dst;
	uint64_t src;
	uint32_t vlan;
};

WPL_DP uint64_t wpl_mac_at(const uint8_t *bytes)
{
	return (uint64_t)wpl_be16(bytes) << 32 | wpl_be32(bytes + 2);
}

WPL_DP bool wpl_mac_is_group(uint64_t mac)
{
	return mac >> 40 & 1;
}

WPL_DP bool wpl_frame_is_tagged(const struct wpl_pkt *pkt)
{
	uint32_t type = wpl_be16(pkt->data + 12);

	return (type == WPL_ETHER_VLAN || type == WPL_ETHER_QINQ) &&
	       pkt->len >= WPL_ETHER_HEADER_BYTES + 4;
}

/* Of a frame that has a whole Ethernet header. */
WPL_DP struct wpl_stations wpl_stations_of(const struct wpl_pkt *pkt)
{
	struct wpl_stations stations = {wpl_mac_at(pkt->data), wpl_mac_at(pkt->data + 6), 0};

	if (wpl_frame_is_tagged(pkt))
		stations.vlan = wpl_be16(pkt->data + 14) & 0xfffu;
	return stations;
}

/* Move a time forward. Live, not for each packet, since all lanes may share the word. */
WPL_DP void wpl_refresh(const struct wpl_ctx *ctx, uint64_t *seen_ns, uint64_t now_ns)
{
	if (now_ns > wpl_load64(seen_ns) + (ctx->frame->ordered ? 0 : 1000000))
		wpl_raise64(seen_ns, now_ns);
}

struct wpl_learn_search {
	struct wpl_learned *slot; /* the address's own, or else a free one, or NULL */
	uint64_t word;            /* what that slot held */
	uint64_t wanted;          /* the address's word, without a port */
	bool found;
	bool fresh;
};

WPL_DP struct wpl_learn_search wpl_learn_find(const struct wpl_ctx *ctx,
                                              const struct wpl_learn_table *table, uint64_t mac,
                                              uint32_t vlan, uint64_t now_ns)
{
	struct wpl_learned *slots = (struct wpl_learned *)wpl_shared_state(ctx);
	uint64_t wanted = WPL_LEARN_IN_USE | ((uint64_t)(vlan % 512) << 48 | mac)
	                                             << WPL_LEARN_PORT_BITS;
	uint64_t home = wpl_classify_mix(wanted ^ ctx->frame->hash_key, 0xd1342543de82ef95u) *
	                        0x9e3779b97f4a7c15u >>
	                32;
	struct wpl_learn_search search = {NULL, 0, wanted, false, false};

	home += (uint64_t)(vlan / 512) * WPL_LEARN_WINDOW;
	for (uint32_t i = 0; i < WPL_LEARN_WINDOW; i++) {
		struct wpl_learned *slot = &slots[(home + i) & table->slot_mask];
		uint64_t word = wpl_load64(&slot->word);
		uint64_t seen_ns = wpl_load64(&slot->seen_ns);

		search.found = (word ^ wanted) <= WPL_LEARN_PORT_MASK;
		search.fresh = word && now_ns <= seen_ns + table->ageing_ns;
		if (search.found || (!search.fresh && !search.slot)) {
			search.slot = slot;
			search.word = word;
		}
		if (search.found || !word)
			break;
	}
	search.fresh = search.fresh && search.found;
	return search;
}

WPL_DP bool wpl_is_learnable(uint64_t mac)
{
	return mac && !wpl_mac_is_group(mac);
}

/* The port that an address was last heard on, as a bit; or 0. */
WPL_DP_CALL uint64_t wpl_learned_port(const struct wpl_ctx *ctx,
                                      const struct wpl_learn_table *table, uint64_t mac,
                                      uint32_t vlan, uint64_t now_ns)
{
	struct wpl_learn_search search = wpl_learn_find(ctx, table, mac, vlan, now_ns);

	return (uint64_t)search.fresh << (search.word & WPL_LEARN_PORT_MASK);
}

/* Note where the frame's source is. False if the table has no room for it. */
WPL_DP_CALL bool wpl_learn(const struct wpl_ctx *ctx, const struct wpl_learn_table *table,
                           const struct wpl_pkt *pkt, uint64_t mac, uint32_t vlan)
{
	if (!wpl_is_learnable(mac))
		return true;
	for (uint32_t tries = 0; tries < WPL_LEARN_WINDOW; tries++) {
		struct wpl_learn_search search =
			wpl_learn_find(ctx, table, mac, vlan, pkt->time_ns);
		uint64_t word = search.wanted | pkt->in_port;

		if (!search.slot)
			break;
		/* The time first: whoever sees the new word must not take its slot for free. */
		wpl_refresh(ctx, &search.slot->seen_ns, pkt->time_ns);
		if (word == search.word)
			return true;
		wpl_release();
		if (wpl_compare_swap64(&search.slot->word, search.word, word))
			return true;
	}
	return false;
}

/* Whether the frame teaches nothing new, and no other such frame can change its way. */
WPL_DP_CALL bool wpl_learn_is_quiet(const struct wpl_ctx *ctx, const struct wpl_learn_table *table,
                                    const struct wpl_pkt *pkt)
{
	struct wpl_stations stations = wpl_stations_of(pkt);
	struct wpl_learn_search search =
		wpl_learn_find(ctx, table, stations.dst, stations.vlan, pkt->time_ns);

	if (search.found && !search.fresh)
		return false;
	if (!wpl_is_learnable(stations.src))
		return true;
	search = wpl_learn_find(ctx, table, stations.src, stations.vlan, pkt->time_ns);
	return search.fresh && (search.word & WPL_LEARN_PORT_MASK) == pkt->in_port;
}

/* As WPL_EACH, or with `in_order` all on one thread. */
#define WPL_EACH_OR_IN_ORDER(i, count, in_order)                                                   \
	for (uint32_t i = (in_order) && wpl_rank() ? (count) : wpl_rank(); (i) < (count);          \
	     (i) += (in_order) ? 1 : WPL_TEAM)

#if !WPL_ON_GPU

/* Size a table, and return its bytes. At a quarter full, one window in 10^9 has no free slot. */
WPL_DP size_t wpl_learn_plan(struct wpl_learn_table *table, uint64_t addresses, uint64_t ageing_s)
{
	uint64_t slots = (uint64_t)8 * WPL_LEARN_WINDOW;

	while (slots < 4 * addresses)
		slots *= 2;
	table->ageing_ns = ageing_s * 1000000000u;
	table->slot_mask = slots - 1;
	return slots * sizeof(struct wpl_learned);
}

#endif

#endif
