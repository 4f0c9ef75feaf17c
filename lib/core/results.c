/* SPDX-License-Identifier: BSD-3-Clause */

/* The tx side of a lane: verdicts become results, and mbufs take the shape the stages gave them. */
#include <stdlib.h>

#include "core/lane.h"
#include "dp/output.h"

#define PREFETCH_AHEAD 16u

static const struct wpl_burst *burst_of(const struct wpl_lane *lane, const struct wpl_item *item)
{
	return &lane->view.bursts[item - lane->items];
}

static uint32_t count_slices(const struct wpl_item *item)
{
	return (item->count + WPL_SLICE - 1) / WPL_SLICE;
}

struct wpl_item *wpl_lane_done(struct wpl_lane *lane)
{
	struct wpl_item *item = wpl_lane_item(lane, lane->tx.tail);
	const struct wpl_burst *burst = burst_of(lane, item);
	uint16_t *briefs = lane->view.briefs + wpl_lane_side(lane, item);
	uint64_t gate;

	if (!wpl_lane_in_flight(lane))
		return NULL;
	gate = wpl_load64(&burst->gate.both); /* acquire: pairs with wpl_slice_close() */
	if ((uint32_t)gate == WPL_STATUS_DONE_BRIEFLY) {
		briefs[0] = (uint16_t)(gate >> 32);
		briefs[item->count - 1] = (uint16_t)(gate >> 48);
		return item;
	}
	if ((uint32_t)gate != WPL_STATUS_DONE)
		return NULL;
	/* In order means that a packet's events have been read before its result is. */
	if (lane->view.events && lane->engine->opts.ordered)
		for (uint32_t i = 0;
		     i < (item->count ? count_slices(item) : 1u << lane->engine->frame.slice_bits);
		     i++)
			if (!wpl_events_reached(lane->engine, lane, burst->events_head[i]))
				return NULL;
	return item;
}

/* Reshape the mbufs that were rewritten in place for one port, and shorten their verdicts. */
static bool shorten(const struct wpl_lane *lane, const struct wpl_item *item)
{
	const struct wpl_verdict *verdicts = lane->view.verdicts + wpl_lane_side(lane, item);
	uint16_t *briefs = lane->view.briefs + wpl_lane_side(lane, item);
	bool all = true;

	for (uint32_t i = 0; i < item->count; i++) {
		const struct wpl_verdict *verdict = &verdicts[i];
		struct rte_mbuf *mbuf = item->mbufs[i];

		if (i + PREFETCH_AHEAD < item->count) {
			__builtin_prefetch(item->mbufs[i + PREFETCH_AHEAD], 1);
			__builtin_prefetch(verdict + PREFETCH_AHEAD);
		}
		if (!(briefs[i] & WPL_BRIEF_LONG))
			continue;
		if (verdict->flags != WPL_PKT_CHANGED || verdict->reason ||
		    __builtin_popcountll(verdict->ports) != 1) {
			all = false;
			continue;
		}
		mbuf->data_off = (uint16_t)(mbuf->data_off + verdict->shift);
		mbuf->pkt_len = mbuf->data_len = (uint16_t)verdict->len;
		briefs[i] = (uint16_t)wpl_lowest_bit(verdict->ports);
	}
	return all;
}

bool wpl_lane_make_plain(const struct wpl_lane *lane, const struct wpl_item *item)
{
	const uint16_t *briefs = lane->view.briefs + wpl_lane_side(lane, item);
	uint16_t all = 0;

	for (uint32_t i = 0; lane->view.spill && i < count_slices(item); i++)
		if (burst_of(lane, item)->spilled[i])
			return false;
	for (uint32_t i = 0; i < item->count; i++)
		all |= briefs[i];
	return !(all & WPL_BRIEF_LONG) ||
	       (!lane->engine->frame.long_verdicts && shorten(lane, item));
}

void wpl_lane_retire(struct wpl_lane *lane, struct wpl_item *item)
{
	if (!item->count && burst_of(lane, item)->again)
		wpl_store(&lane->tx.tick_again, 1);
	/* A burst holds its chain once, and a held packet holds it from its first burst on. */
	__atomic_fetch_add(&item->chain->uses[lane->view.index].returned,
	                   item->resumed ? item->count : 1, __ATOMIC_RELEASE);
	wpl_store(&lane->tx.tail, lane->tx.tail + 1);
}

/* A copy of a spilled packet, in as many mbufs as it takes. */
static struct rte_mbuf *unspill(struct rte_mempool *pool, const struct wpl_spill *record)
{
	const uint8_t *bytes = (const uint8_t *)(record + 1);
	struct rte_mbuf *first = rte_pktmbuf_alloc(pool), *last = first;

	while (last) {
		uint16_t part =
			(uint16_t)wpl_min(record->len - first->pkt_len, rte_pktmbuf_tailroom(last));

		memcpy(rte_pktmbuf_mtod(last, void *), bytes + first->pkt_len, part);
		last->data_len = part;
		first->pkt_len += part;
		if (first->pkt_len == record->len)
			return first;
		last = last->next = rte_pktmbuf_alloc(pool);
		first->nb_segs += last != NULL;
	}
	rte_pktmbuf_free(first);
	return NULL;
}

/* A slice's spill records, by parent, and for each parent in the order they were made. */
struct spills {
	const struct wpl_spill **records;
	uint32_t count;
	uint32_t next;
};

static int compare_spills(const void *a, const void *b)
{
	const struct wpl_spill *left = *(const struct wpl_spill *const *)a;
	const struct wpl_spill *right = *(const struct wpl_spill *const *)b;

	if (left->parent != right->parent)
		return left->parent - right->parent;
	if (left->replaces != right->replaces)
		return right->replaces - left->replaces;
	return (left > right) - (left < right);
}

static void find_spills(const struct wpl_lane *lane, const struct wpl_item *item, uint32_t slice,
                        struct spills *spills)
{
	size_t area = ((size_t)(item - lane->items) << lane->engine->frame.slice_bits) + slice;

	spills->count = spills->next = 0;
	if (!lane->view.spill)
		return;
	for (uint32_t at = 0; at < burst_of(lane, item)->spilled[slice];) {
		const struct wpl_spill *record =
			(const struct wpl_spill *)(lane->view.spill + area * WPL_SPILL_BYTES + at);

		spills->records[spills->count++] = record;
		at += wpl_spill_bytes(record->len);
	}
	qsort(spills->records, spills->count, sizeof(const struct wpl_spill *), compare_spills);
}

static const struct wpl_spill *take_spill(struct spills *spills, uint32_t parent)
{
	if (spills->next == spills->count || spills->records[spills->next]->parent != parent)
		return NULL;
	return spills->records[spills->next++];
}

static struct wpl_verdict verdict_of(const struct wpl_lane *lane, size_t side)
{
	uint16_t brief = lane->view.briefs[side];

	if (brief & WPL_BRIEF_LONG)
		return lane->view.verdicts[side];
	if (brief & WPL_BRIEF_DROP)
		return (struct wpl_verdict){.reason = brief & WPL_BRIEF_VALUE,
		                            .stage = WPL_NO_STAGE};
	return (struct wpl_verdict){.ports = (uint64_t)1 << brief, .stage = WPL_NO_STAGE};
}

static const char *stage_name(const struct wpl_lane *lane, uint32_t stage)
{
	return stage == WPL_NO_STAGE
	               ? NULL
	               : lane->engine->places[lane->engine->plan.steps[stage].place].module->name;
}

static struct wpl_result arrival_of(const struct wpl_lane *lane, const struct wpl_item *item,
                                    uint32_t i)
{
	const struct wpl_desc *desc = &item->descs[i];
	bool refused = desc->shape >> WPL_DESC_FLAGS_SHIFT & WPL_PKT_REFUSED;
	struct wpl_origin origin = {item->time_ns + desc->extra,
	                            refused ? item->mbufs[i]->pkt_len
	                                    : desc->shape & WPL_DESC_LEN_MASK,
	                            WPL_LINK_ETHERNET};

	if (lane->view.origins || item->resumed)
		origin = lane->origins[wpl_lane_side(lane, item) + i];
	return (struct wpl_result){
		.mbuf = item->mbufs[i],
		.frame = item->resumed ? item->frames[i] : item->first_frame + i,
		.time_ns = origin.time_ns,
		.wire_len = origin.wire_len,
		.link = origin.link,
		.port = (uint16_t)(desc->shape >> WPL_DESC_PORT_SHIFT),
	};
}

/* Give the mbuf the packet's new start and length, or swap it. False if there is no other. */
static bool reshape(struct wpl_lane *lane, struct wpl_result *result,
                    const struct wpl_verdict *verdict, const struct wpl_spill *replacement)
{
	struct rte_mbuf *mbuf = result->mbuf;
	uint32_t old_len = mbuf->pkt_len;

	if (replacement) {
		result->mbuf = unspill(lane->engine->pools[0], replacement);
		if (!result->mbuf) {
			result->mbuf = mbuf;
			return false;
		}
		result->mbuf->port = mbuf->port;
		rte_pktmbuf_free(mbuf);
	} else {
		mbuf->data_off = (uint16_t)(mbuf->data_off + verdict->shift);
		mbuf->pkt_len = mbuf->data_len = (uint16_t)verdict->len;
	}
	result->wire_len = wpl_max(result->wire_len, old_len) + verdict->len - old_len;
	return true;
}

static void put(struct wpl_lane *lane, struct wpl_result result, uint64_t ports, uint32_t reason)
{
	if (!reason && !ports)
		reason = WPL_C_TX_NO_PORT;
	result.ports = reason ? 0 : ports;
	result.reason = reason ? lane->engine->counters[reason].name : NULL;
	lane->tx.reasons[lane->tx.n_results] = (uint16_t)reason;
	lane->tx.results[lane->tx.n_results++] = result;
}

static void put_emitted(struct wpl_lane *lane, struct wpl_result result,
                        const struct wpl_spill *record)
{
	result.mbuf = record->ports ? unspill(lane->engine->pools[0], record) : NULL;
	result.flags = WPL_RESULT_EMITTED;
	result.stage = stage_name(lane, record->stage);
	result.line = 0;
	result.wire_len = record->len;
	wpl_tally_one(&lane->tx.counts[result.mbuf ? WPL_C_EMITTED : WPL_C_TX_COPIES_LOST]);
	if (result.mbuf)
		put(lane, result, record->ports, 0);
}

static void put_packet(struct wpl_lane *lane, struct wpl_item *item, uint32_t i,
                       struct spills *spills)
{
	struct wpl_verdict verdict = verdict_of(lane, wpl_lane_side(lane, item) + i);
	struct wpl_result result = arrival_of(lane, item, i);
	const struct wpl_spill *record;
	uint32_t lost = 0;

	if ((verdict.flags & WPL_PKT_CHANGED) && !verdict.reason &&
	    !reshape(lane, &result, &verdict,
	             verdict.flags & WPL_PKT_NO_ROOM ? take_spill(spills, i) : NULL))
		lost = WPL_C_NO_MBUF;
	result.stage = stage_name(lane, verdict.stage);
	result.line = verdict.line;
	if (verdict.flags & WPL_PKT_HELD) {
		/* Even one that is lost must pass its stage again, to free its job and its strand.
		 */
		struct wpl_parked parked = {result, item->chain, verdict.strand,
		                            lost ? lost : verdict.reason};

		__atomic_fetch_add(&item->chain->uses[lane->view.index].taken, 1, __ATOMIC_SEQ_CST);
		wpl_held_park(lane, verdict.job, &parked);
	} else {
		put(lane, result, verdict.ports, lost ? lost : verdict.reason);
	}
	while ((record = take_spill(spills, i)))
		put_emitted(lane, result, record);
}

void wpl_lane_results(struct wpl_lane *lane, struct wpl_item *item)
{
	struct spills spills = {lane->tx.spills, 0, 0};

	lane->tx.n_results = lane->tx.n_taken = 0;
	for (uint32_t i = 0; i < item->count; i++) {
		if (i % WPL_SLICE == 0)
			find_spills(lane, item, i / WPL_SLICE, &spills);
		put_packet(lane, item, i, &spills);
	}
}
