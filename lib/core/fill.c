/* SPDX-License-Identifier: BSD-3-Clause */

/* The rx side of a lane: packets become descriptors, and bursts go to the engine. */
#include <time.h>

#include <rte_cycles.h>

#include "core/gpu_pool.h"
#include "core/lane.h"

/* Mbufs ahead of the one being described whose headers are prefetched. */
#define PREFETCH_AHEAD 8u

static struct wpl_chain *take_chain(struct wpl_lane *lane)
{
	for (;;) {
		struct wpl_chain *chain = __atomic_load_n(&lane->engine->chain, __ATOMIC_ACQUIRE);
		uint64_t *taken = &chain->uses[lane->view.index].taken;

		/* With wpl_chain_switch(): either we see its new chain, or it sees our count. */
		__atomic_fetch_add(taken, 1, __ATOMIC_SEQ_CST);
		if (__atomic_load_n(&lane->engine->chain, __ATOMIC_SEQ_CST) == chain)
			return chain;
		__atomic_fetch_sub(taken, 1, __ATOMIC_SEQ_CST);
	}
}

/* On the gpu-streams engine: a launch on the lane's next stream. */
static void fire(struct wpl_lane *lane)
{
	const struct wpl_engine *engine = lane->engine;
	uint32_t stream = lane->view.index * engine->streams_per_lane +
	                  lane->rx.launches % engine->streams_per_lane;
	struct wpl_frame frame = engine->frame;

	frame.first_team = stream << frame.slice_bits;
	frame.lane = lane->view.index;
	if (engine->launch)
		engine->device->ops->fire(engine->launch, stream, &frame, 1u << frame.slice_bits);
	wpl_store(&lane->rx.launches, lane->rx.launches + 1);
	wpl_fire_shift(lane->engine);
}

static void wpl_lane_submit(struct wpl_lane *lane, struct wpl_chain *chain, bool resumed,
                            enum wpl_tick tick)
{
	uint32_t head = lane->rx.head;
	struct wpl_item *item = wpl_lane_item(lane, head);
	struct wpl_burst *burst = &lane->view.bursts[item - lane->items];
	uint32_t stamp =
		head << WPL_STAMP_COUNT_BITS | (tick ? WPL_MAX_BURST + tick : lane->rx.count);

	item->chain = chain;
	item->resumed = resumed;
	lane->rx.items_opened_tsc[item - lane->items] = lane->rx.opened_tsc;
	item->count = lane->list[item - lane->items].num_pkts = lane->rx.count;
	item->first_frame = burst->first_frame = lane->rx.frames + 1;
	burst->time_ns = item->time_ns;
	burst->bin_bytes = wpl_load(&lane->engine->bin_bytes);
	burst->generation = (uintptr_t)chain->generation_dev;
	/* Release: the acquire after a team's poll of the gate then sees the whole burst. */
	__atomic_store_n(&burst->gate.both, (uint64_t)stamp << 32 | WPL_STATUS_READY,
	                 __ATOMIC_RELEASE);
	wpl_store(&lane->rx.head, head + 1);
	if (lane->engine->streams)
		fire(lane);

	if (!resumed) {
		lane->rx.frames += lane->rx.count;
		wpl_tally(&lane->rx.counts[WPL_C_RECEIVED], lane->rx.count);
	}
	wpl_tally(&lane->rx.counts[WPL_C_BURSTS], !tick);
	lane->rx.count = lane->rx.slice_bytes = lane->rx.n_segments = 0;
}

void wpl_lane_flush(struct wpl_lane *lane)
{
	if (!lane->rx.count)
		return;
	wpl_lane_submit(lane, take_chain(lane), false, WPL_TICK_NONE);
}

uint64_t wpl_lane_time_ns(const struct wpl_lane *lane)
{
	const struct wpl_engine_opts *opts = &lane->engine->opts;
	struct timespec now;

	if (opts->clock)
		return opts->clock(opts->user, lane->engine->first_lane + lane->view.index);
	clock_gettime(CLOCK_REALTIME, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

void wpl_lane_send_tick(struct wpl_lane *lane, enum wpl_tick tick)
{
	struct wpl_item *item = wpl_lane_item(lane, lane->rx.head);

	item->time_ns = lane->view.origins ? lane->rx.time_ns : wpl_lane_time_ns(lane);
	lane->view.bursts[item - lane->items].again = 0;
	wpl_lane_submit(lane, take_chain(lane), false, tick);
}

void wpl_lane_poll(struct wpl_lane *lane, bool idle)
{
	if (lane->engine->streams)
		wpl_fire_shift(lane->engine);
	if (wpl_burst_is_due(lane, idle))
		wpl_lane_flush(lane);
	else if (!lane->rx.count && lane->engine->frame.ticks)
		wpl_lane_tick(lane, true);
}

/* The item being filled, or NULL while the list is full. */
static struct wpl_item *open_item(struct wpl_lane *lane)
{
	struct wpl_item *item;

	if (!lane->rx.count && lane->engine->frame.ticks)
		wpl_lane_tick(lane, false);
	item = wpl_lane_item(lane, lane->rx.head);
	if (lane->rx.count)
		return item;
	if (wpl_lane_in_flight(lane) == lane->depth)
		return NULL;
	item->time_ns = wpl_lane_time_ns(lane);
	lane->rx.opened_tsc = rte_rdtsc();
	return item;
}

/* The same for new packets, which also need room for their jobs. */
static struct wpl_item *open_for_new(struct wpl_lane *lane)
{
	return lane->may_hold && !lane->rx.count && !wpl_held_admits(lane) ? NULL : open_item(lane);
}

static bool is_registered(struct wpl_lane *lane, const struct rte_mbuf *mbuf)
{
	const struct wpl_engine *engine = lane->engine;

	for (; mbuf; mbuf = mbuf->next) {
		uint64_t attachment = RTE_MBUF_HAS_PINNED_EXTBUF(mbuf) ? RTE_MBUF_F_EXTERNAL : 0;
		uint32_t i = 0;

		while (i < engine->n_pools && engine->pools[i] != mbuf->pool)
			i++;
		if (i == engine->n_pools || (mbuf->ol_flags & WPL_ATTACHMENT) != attachment)
			return false;
		lane->rx.pool = mbuf->pool;
		lane->rx.attachment = attachment;
	}
	return true;
}

/* Whether the kernel may write the packet back in place, grown and in whole 16-byte lines. */
static bool has_room(const struct rte_mbuf *mbuf)
{
	uintptr_t front = rte_pktmbuf_mtod(mbuf, uintptr_t) - WPL_HEADROOM;

	if (unlikely(RTE_MBUF_HAS_EXTBUF(mbuf)) && rte_mbuf_ext_refcnt_read(mbuf->shinfo) != 1)
		return false;
	return rte_mbuf_refcnt_read(mbuf) == 1 && front / 16 * 16 >= (uintptr_t)mbuf->buf_addr &&
	       rte_pktmbuf_tailroom(mbuf) >= WPL_TAILROOM + 16;
}

/* Make the packet one that the kernel can read. Returns 0, or the reason to drop it. */
static uint32_t make_readable(struct wpl_lane *lane, struct rte_mbuf **mbuf)
{
	struct rte_mbuf *copy;

	if ((*mbuf)->pkt_len > WPL_MAX_FRAME_BYTES)
		return WPL_C_RX_TOO_LONG;
	if (!(*mbuf)->pkt_len ||
	    ((*mbuf)->nb_segs <= WPL_MAX_SEGMENTS && is_registered(lane, *mbuf)))
		return 0;
	copy = wpl_mbuf_copy(*mbuf, lane->engine->pools[0]);
	if (!copy)
		return WPL_C_NO_MBUF;
	wpl_tally_one(&lane->rx.counts[WPL_C_RX_COPIED]);
	rte_pktmbuf_free(*mbuf);
	*mbuf = copy;
	return copy->nb_segs > WPL_MAX_SEGMENTS ? WPL_C_RX_TOO_LONG : 0;
}

/* Whether the burst being filled has room for the packet, or a copy of it. An empty one has. */
static bool fits(const struct wpl_lane *lane, const struct rte_mbuf *mbuf)
{
	uint32_t segments = wpl_max(mbuf->nb_segs, mbuf->pkt_len / lane->copy_room + 1);

	return (!lane->rx.slice_bytes ||
	        (uint64_t)lane->rx.slice_bytes + mbuf->pkt_len + WPL_ARENA_OVERHEAD <=
	                wpl_load(&lane->slice_bytes)) &&
	       (!lane->rx.n_segments || lane->rx.n_segments + segments <= WPL_MAX_SEGMENTS);
}

/* Add a packet of any kind that fits. `refusal` is a reason to drop it unseen, or 0. */
static void add(struct wpl_lane *lane, struct wpl_item *item, struct rte_mbuf *mbuf, uint32_t port,
                uint32_t flags, uint32_t extra, uint32_t refusal)
{
	uint32_t at = lane->rx.count++;
	uint32_t len;
	uint64_t addr;

	refusal = refusal ? refusal : make_readable(lane, &mbuf);
	len = refusal ? 0 : mbuf->pkt_len;
	addr = refusal ? refusal : rte_pktmbuf_mtod(mbuf, uintptr_t);
	item->mbufs[at] = mbuf;
	if (refusal)
		flags |= WPL_PKT_REFUSED;
	else if (lane->view.spill && (mbuf->nb_segs > 1 || !len || !has_room(mbuf)))
		flags |= WPL_PKT_NO_ROOM;
	if (len && mbuf->nb_segs > 1) {
		flags |= WPL_PKT_CHAINED;
		addr = (uintptr_t)&item->segments[lane->rx.n_segments];
		for (; mbuf; mbuf = mbuf->next)
			item->segments[lane->rx.n_segments++] = (struct wpl_segment){
				rte_pktmbuf_mtod(mbuf, uintptr_t), mbuf->data_len};
	}
	item->descs[at] = (struct wpl_desc){
		addr, port << WPL_DESC_PORT_SHIFT | flags << WPL_DESC_FLAGS_SHIFT | len, extra};
	lane->rx.slice_bytes =
		lane->rx.count % WPL_SLICE ? lane->rx.slice_bytes + len + WPL_ARENA_OVERHEAD : 0;
}

/* Add the leading packets that need no care, up to the end of the slice. Returns how many. */
static uint32_t add_plain(struct wpl_lane *lane, struct wpl_item *item, struct rte_mbuf **mbufs,
                          uint32_t count, uint32_t port, uint32_t age_ns)
{
	struct wpl_desc *restrict descs = item->descs + lane->rx.count;
	struct rte_mbuf **restrict kept = item->mbufs + lane->rx.count;
	const struct rte_mempool *pool = lane->rx.pool;
	uint64_t attachment = lane->rx.attachment;
	uint32_t most = wpl_min(count, wpl_min(lane->burst_packets - lane->rx.count,
	                                       WPL_SLICE - lane->rx.count % WPL_SLICE));
	uint32_t bytes = lane->rx.slice_bytes, limit = wpl_load(&lane->slice_bytes);
	bool rewrites = lane->view.spill;
	uint32_t i;

	for (i = 0; i < most; i++) {
		struct rte_mbuf *mbuf = mbufs[i];
		uint32_t len = mbuf->pkt_len;

		if (i + PREFETCH_AHEAD < count)
			rte_prefetch0(mbufs[i + PREFETCH_AHEAD]);
		if (unlikely(mbuf->nb_segs > 1 || mbuf->pool != pool ||
		             (mbuf->ol_flags & WPL_ATTACHMENT) != attachment ||
		             bytes + len + WPL_ARENA_OVERHEAD > limit ||
		             (rewrites && !has_room(mbuf))))
			break;
		bytes += len + WPL_ARENA_OVERHEAD;
		descs[i] = (struct wpl_desc){
			rte_pktmbuf_mtod(mbuf, uintptr_t),
			(port == WPL_NONE ? mbuf->port : port) << WPL_DESC_PORT_SHIFT | len,
			age_ns};
		kept[i] = mbuf;
	}
	lane->rx.count += i;
	lane->rx.slice_bytes = lane->rx.count % WPL_SLICE ? bytes : 0;
	return i;
}

uint32_t wpl_lane_receive(struct wpl_lane *lane, struct rte_mbuf **mbufs, uint32_t count,
                          uint32_t port)
{
	struct wpl_item *item;
	uint32_t taken = 0;

	for (uint32_t i = 0; i < wpl_min(count, PREFETCH_AHEAD); i++)
		rte_prefetch0(mbufs[i]);
	while (taken < count && (item = open_for_new(lane))) {
		double age = (double)(rte_rdtsc() - lane->rx.opened_tsc) * lane->ns_per_tsc;
		uint32_t age_ns = lane->engine->opts.clock ? 0 : (uint32_t)RTE_MIN(age, UINT32_MAX);
		uint32_t added = add_plain(lane, item, mbufs + taken, count - taken, port, age_ns);

		if (!added && fits(lane, mbufs[taken])) {
			add(lane, item, mbufs[taken], port == WPL_NONE ? mbufs[taken]->port : port,
			    0, age_ns, 0);
			added = 1;
		}
		taken += added;
		if (!added || lane->rx.count == lane->burst_packets)
			wpl_lane_flush(lane);
	}
	return taken;
}

bool wpl_lane_add(struct wpl_lane *lane, const struct wpl_input *input)
{
	struct rte_mbuf *mbuf = input->mbuf;
	struct wpl_item *item;

	if (!fits(lane, mbuf))
		wpl_lane_flush(lane);
	item = open_for_new(lane);
	if (!item)
		return false;
	lane->origins[wpl_lane_side(lane, item) + lane->rx.count] = (struct wpl_origin){
		input->time_ns, input->wire_len ? input->wire_len : mbuf->pkt_len, input->link};
	add(lane, item, mbuf, input->port, 0, 0, 0);
	lane->rx.time_ns = input->time_ns;
	if (lane->rx.count == lane->burst_packets)
		wpl_lane_flush(lane);
	return true;
}

/* Resumed packets travel in bursts of their own, on the chain that began to judge them. */
void wpl_lane_resume(struct wpl_lane *lane)
{
	const struct wpl_parked *packet;
	uint32_t job;

	while ((packet = wpl_held_peek(lane->held, &job))) {
		struct wpl_chain *chain = packet->chain;
		struct wpl_item *item;

		wpl_lane_flush(lane);
		item = open_item(lane);
		if (!item)
			return;
		do {
			const struct wpl_result *was = &packet->result;
			uint32_t at = lane->rx.count;

			add(lane, item, was->mbuf, was->port, WPL_PKT_RESUMED, job, packet->lost);
			lane->origins[wpl_lane_side(lane, item) + at] =
				(struct wpl_origin){was->time_ns, was->wire_len, was->link};
			item->frames[at] = was->frame;
			wpl_held_pop(lane->held);
			packet = wpl_held_peek(lane->held, &job);
		} while (packet && packet->chain == chain && lane->rx.count < lane->burst_packets &&
		         fits(lane, packet->result.mbuf));
		wpl_lane_submit(lane, chain, true, WPL_TICK_NONE);
	}
}
