/* SPDX-License-Identifier: BSD-3-Clause */

#include "core/bypass.h"

#include <stdlib.h>

#include <rte_ethdev.h>

#define RING_PACKETS (2 * WPL_MAX_PORT_BURST)

struct passenger {
	struct rte_mbuf *mbuf;
	uint64_t time_ns;
	uint16_t port;
};

struct ring {
	WPL_ALIGNED(128) uint32_t head; /* the rx side's */
	WPL_ALIGNED(128) uint32_t tail; /* the tx side's */
	struct passenger passengers[RING_PACKETS];
};

struct wpl_bypass {
	bool forwards;
	struct ring lanes[];
};

/* Without the data path, nothing can tell the packets that IPsec must protect from the others. */
static bool may_forward(const struct wpl_engine *engine)
{
	for (uint32_t i = 0; i < engine->n_places; i++)
		if (engine->places[i].rules->compiled.wants & WPL_WANT_NO_COPIES)
			return false;
	return engine->frame.forward_on_fault;
}

int wpl_bypass_create(struct wpl_engine *engine)
{
	size_t bytes = sizeof(struct wpl_bypass) + engine->opts.lanes * sizeof(struct ring);

	if (!engine->n_attached)
		return 0;
	engine->bypass = aligned_alloc(_Alignof(struct wpl_bypass), bytes);
	if (!engine->bypass)
		return wpl_fail(-ENOMEM, "out of memory");
	memset(engine->bypass, 0, bytes);
	engine->bypass->forwards = may_forward(engine);
	return 0;
}

void wpl_bypass_destroy(struct wpl_engine *engine)
{
	free(engine->bypass);
	engine->bypass = NULL;
}

bool wpl_bypass_forwards(const struct wpl_engine *engine)
{
	return engine->bypass->forwards;
}

static struct ring *ring_of(const struct wpl_lane *lane)
{
	return &lane->engine->bypass->lanes[lane->view.index];
}

bool wpl_bypass_receive(struct wpl_lane *lane)
{
	struct rte_mbuf *mbufs[WPL_MAX_PORT_BURST];
	struct wpl_lane_io *io = lane->io;
	struct ring *ring = ring_of(lane);
	uint32_t head = ring->head, count;

	if (wpl_load(&lane->engine->stopping))
		return false;
	for (uint32_t i = 0; i < io->n_sources; i++) {
		struct wpl_source source;
		uint64_t time_ns;

		if (head - wpl_load(&ring->tail) + io->port_burst > RING_PACKETS)
			break;
		source = wpl_next_source(io);
		count = rte_eth_rx_burst(source.port, source.queue, mbufs,
		                         (uint16_t)io->port_burst);
		time_ns = count ? wpl_lane_time_ns(lane) : 0;
		for (uint32_t at = 0; at < count; at++)
			ring->passengers[head++ % RING_PACKETS] =
				(struct passenger){mbufs[at], time_ns, source.port};
	}
	count = head - ring->head;
	if (!count)
		return false;
	wpl_tally(&lane->rx.counts[WPL_C_RECEIVED], count);
	wpl_store(&ring->head, head); /* release: pairs with the acquire in wpl_bypass_send() */
	return true;
}

bool wpl_bypass_send(struct wpl_lane *lane)
{
	const struct wpl_engine *engine = lane->engine;
	struct ring *ring = ring_of(lane);
	uint32_t count = wpl_min(wpl_load(&ring->head) - ring->tail, lane->burst_packets);
	bool forwards = engine->bypass->forwards;

	if (likely(!count))
		return false;
	for (uint32_t i = 0; i < count; i++) {
		const struct passenger *packet = &ring->passengers[(ring->tail + i) % RING_PACKETS];

		lane->tx.reasons[i] = forwards ? 0 : WPL_C_FAULT_DROPPED;
		lane->tx.results[i] = (struct wpl_result){
			.mbuf = packet->mbuf,
			.time_ns = packet->time_ns,
			.ports = forwards ? (uint64_t)1 << engine->frame.peers[packet->port] : 0,
			.reason = forwards ? NULL : engine->counters[WPL_C_FAULT_DROPPED].name,
			.wire_len = packet->mbuf->pkt_len,
			.link = WPL_LINK_ETHERNET,
			.port = packet->port,
		};
	}
	wpl_store(&ring->tail, ring->tail + count);
	wpl_tally(&lane->tx.counts[WPL_C_UNINSPECTED], forwards ? count : 0);
	lane->tx.n_results = count;
	lane->tx.n_taken = 0;
	wpl_tx_results(lane);
	return true;
}

void wpl_bypass_abandon(struct wpl_engine *engine)
{
	for (uint32_t i = 0; engine->bypass && i < engine->opts.lanes; i++) {
		struct ring *ring = &engine->bypass->lanes[i];

		wpl_tally(&engine->lanes[i]->tx.counts[WPL_C_STOPPED], ring->head - ring->tail);
		while (ring->tail != ring->head)
			rte_pktmbuf_free(ring->passengers[ring->tail++ % RING_PACKETS].mbuf);
	}
}
