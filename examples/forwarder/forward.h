/* SPDX-License-Identifier: BSD-3-Clause */

/* The forwarder's loop: one lane between two ports. The benchmark runs it too. */
#ifndef EXAMPLES_FORWARD_H
#define EXAMPLES_FORWARD_H

#include <rte_ethdev.h>

#include <warpline/warpline.h>

#define FORWARD_RX 64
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

static inline void forward_send(const struct forwarder *f, int to, struct rte_mbuf **mbufs,
                                uint16_t count)
{
	uint16_t sent = 0;

	for (uint16_t part = 1; part && sent < count; sent += part)
		part = rte_eth_tx_burst(f->ports[to], f->lane, mbufs + sent, count - sent);
	rte_pktmbuf_free_bulk(mbufs + sent, count - sent);
}

static inline int forward_out(const struct forwarder *f)
{
	struct rte_mbuf *mbufs[FORWARD_TX], *to_0[FORWARD_TX], *to_1[FORWARD_TX];
	uint64_t exits[FORWARD_TX];
	size_t n_0 = 0, n_1 = 0, n_dropped = 0;
	int count = wpl_engine_dequeue(f->engine, f->lane, mbufs, exits, FORWARD_TX);

	if (count <= 0)
		return count;
	/* Without a branch, as verdicts are hard to guess. Only a switch asks for both ports. */
	for (int i = 0; i < count; i++) {
		mbufs[n_dropped] = to_0[n_0] = to_1[n_1] = mbufs[i];
		n_dropped += exits[i] == 0;
		n_0 += exits[i] & 1;
		n_1 += exits[i] == 2;
	}
	forward_send(f, 0, to_0, (uint16_t)n_0);
	forward_send(f, 1, to_1, (uint16_t)n_1);
	rte_pktmbuf_free_bulk(mbufs, (unsigned int)n_dropped);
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
