/* SPDX-License-Identifier: BSD-3-Clause */

/* The forwarder's loop: one lane between two ports. The benchmark runs it too. */
#ifndef EXAMPLES_FORWARD_H
#define EXAMPLES_FORWARD_H

#include <rte_ethdev.h>

#include <warpline/warpline.h>

#define FORWARD_RX 32
#define FORWARD_TX 256 /* a whole burst of the engine */

struct forwarder {
	struct wpl_engine *engine; /* with burst_ports = 3 */
	uint16_t lane;             /* also the queue on each port */
	uint16_t ports[2];
	uint16_t side; /* that `waiting` came from */
	uint16_t first, end;
	struct rte_mbuf *waiting[FORWARD_RX];
};

static inline int forward_offer(struct forwarder *f)
{
	int taken = wpl_engine_enqueue(f->engine, f->lane, f->side, f->waiting + f->first,
	                               f->end - f->first);

	f->first += RTE_MAX(taken, 0);
	return taken;
}

/* What a full lane does not take waits here, and meanwhile the ports are not read. */
static inline int forward_in(struct forwarder *f)
{
	if (f->first == f->end) {
		f->side ^= 1;
		f->first = 0;
		f->end = rte_eth_rx_burst(f->ports[f->side], f->lane, f->waiting, FORWARD_RX);
	}
	return forward_offer(f);
}

static inline int forward_out(const struct forwarder *f)
{
	/* By exits: dropped, port 0, port 1, both. Only a switch asks for both, and we load none.
	 */
	struct rte_mbuf *mbufs[FORWARD_TX], *sorted[4][FORWARD_TX];
	uint64_t exits[FORWARD_TX];
	uint32_t counts[4] = {0}, sent[4] = {0};
	int count = wpl_engine_dequeue(f->engine, f->lane, mbufs, exits, FORWARD_TX);

	if (count <= 0)
		return count;
	for (int i = 0; i < count; i++)
		sorted[exits[i] & 3][counts[exits[i] & 3]++] = mbufs[i];
	for (int to = 1; to <= 2; to++) {
		for (uint16_t part = 1; part && sent[to] < counts[to]; sent[to] += part)
			part = rte_eth_tx_burst(f->ports[to - 1], f->lane, sorted[to] + sent[to],
			                        counts[to] - sent[to]);
	}
	for (int to = 0; to < 4; to++)
		rte_pktmbuf_free_bulk(sorted[to] + sent[to], counts[to] - sent[to]);
	return count;
}

/* Finish what has been read, before the engine is stopped. */
static inline int forward_rest(struct forwarder *f)
{
	while (f->first < f->end || wpl_engine_pending(f->engine, f->lane))
		if (forward_offer(f) < 0 || forward_out(f) < 0 || wpl_engine_check(f->engine))
			return -1;
	return 0;
}

#endif
