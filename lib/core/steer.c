/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Steering in software, for ports without symmetric RSS. The lane depends on the address pair
 * alone, so both directions of a flow, and its fragments, meet in one. What is not IP goes to lane
 * 0.
 */
#include <rte_hash_crc.h>

#include "core/gpu_pool.h"
#include "core/ports.h"
#include "dp/decode.h"

/* Of a chained packet, as much as the decoder can need to reach the addresses. */
#define LINK_BYTES 256u
/* Headers that a port splits off are enough from this length on: two tags and IPv6. */
#define SPLIT_BYTES 64u

uint32_t wpl_pair_hash(const struct wpl_engine *engine, const struct rte_mbuf *mbuf)
{
	uint8_t joined[LINK_BYTES];
	uint32_t in_reach = RTE_MBUF_HAS_EXTBUF(mbuf) ? 0 : mbuf->data_len;
	bool split =
		in_reach >= SPLIT_BYTES && mbuf->nb_segs > 1 && RTE_MBUF_HAS_EXTBUF(mbuf->next);
	uint32_t len = split ? in_reach : wpl_max(in_reach, wpl_min(mbuf->pkt_len, LINK_BYTES));
	uint32_t key = (uint32_t)engine->frame.hash_key;
	struct wpl_pkt pkt;
	uint32_t hash;

	if (unlikely(len > in_reach) && wpl_mbuf_read(mbuf, 0, len, joined))
		return 0;
	pkt.data = len > in_reach ? joined : rte_pktmbuf_mtod(mbuf, uint8_t *);
	pkt.len = len;
	pkt.wire_len = mbuf->pkt_len;
	pkt.link = WPL_LINK_ETHERNET;
	wpl_decode_network(&pkt);
	if (!pkt.hdr.ip_version)
		return 0;
	hash = rte_hash_crc(pkt.hdr.src, sizeof(pkt.hdr.src), key) +
	       rte_hash_crc(pkt.hdr.dst, sizeof(pkt.hdr.dst), key);
	return hash * 0x9e3779b1u;
}

void wpl_steer_choose(struct wpl_lane *lane, uint16_t port)
{
	struct wpl_lane_io *io = lane->io;

	for (uint32_t i = 0; i < io->n_unsteered; i++)
		rte_prefetch0(rte_pktmbuf_mtod(io->unsteered[i], void *));
	for (uint32_t i = 0; i < io->n_unsteered; i++) {
		uint64_t hash = wpl_pair_hash(lane->engine, io->unsteered[i]);

		io->unsteered[i]->port = port;
		io->lane_of[i] = (uint8_t)(hash * lane->engine->opts.lanes >> 32);
	}
}

/* Offer a lane its packets, and keep the others, and those that it has no room for, in order. */
static void deliver_to(struct wpl_lane_io *io, const struct wpl_lane *to)
{
	struct rte_mbuf *theirs[WPL_MAX_PORT_BURST];
	uint32_t count = 0, kept = 0;

	for (uint32_t i = 0; i < io->n_unsteered; i++) {
		theirs[count] = io->unsteered[i];
		count += io->lane_of[i] == to->view.index;
	}
	count = rte_ring_mp_enqueue_burst(to->io->inbox, (void **)theirs, count, NULL);
	for (uint32_t i = 0; i < io->n_unsteered; i++) {
		bool gone = count && io->lane_of[i] == to->view.index;

		io->unsteered[kept] = io->unsteered[i];
		io->lane_of[kept] = io->lane_of[i];
		kept += !gone;
		count -= gone;
	}
	io->n_unsteered = kept;
}

bool wpl_steer_deliver(struct wpl_lane *lane)
{
	struct wpl_lane_io *io = lane->io;
	uint64_t lanes = 0;

	for (uint32_t i = 0; i < io->n_unsteered; i++)
		lanes |= (uint64_t)1 << io->lane_of[i];
	for (; lanes; lanes &= lanes - 1)
		deliver_to(io, lane->engine->lanes[wpl_lowest_bit(lanes)]);
	return !io->n_unsteered;
}
