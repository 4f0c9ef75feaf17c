/* SPDX-License-Identifier: BSD-3-Clause */

#include "support/handover.h"

#include <rte_ethdev.h>

#ifdef __SANITIZE_THREAD__

#include <sanitizer/tsan_interface.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the sanitizer's name. */
const char *__tsan_default_suppressions(void);

/* These read a ring's ends as volatile words, and promise only an estimate. */
const char *__tsan_default_suppressions(void)
{
	return "race:^rte_ring_count$\nrace:^rte_ring_empty$\n";
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static struct rte_mempool_ops inner;

/* Each mbuf orders only its own users, so that the pool hides no race between others. */
static int put(struct rte_mempool *pool, void *const *mbufs, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		__tsan_release(mbufs[i]);
	return inner.enqueue(pool, mbufs, count);
}

static int get(struct rte_mempool *pool, void **mbufs, unsigned int count)
{
	int error = inner.dequeue(pool, mbufs, count);

	for (unsigned int i = 0; !error && i < count; i++)
		__tsan_acquire(mbufs[i]);
	return error;
}

void handover_show_pool(struct rte_mempool *pool)
{
	static int index;

	if (!inner.enqueue) {
		struct rte_mempool_ops ops = inner = *rte_mempool_get_ops(pool->ops_index);

		snprintf(ops.name, sizeof(ops.name), "shown");
		ops.enqueue = put;
		ops.dequeue = get;
		index = rte_mempool_register_ops(&ops);
		RTE_VERIFY(index >= 0);
	}
	pool->ops_index = index;
}

static uint16_t receive(void *ring, struct rte_mbuf **mbufs, uint16_t max)
{
	return (uint16_t)rte_ring_dequeue_burst(ring, (void **)mbufs, max, NULL);
}

static uint16_t transmit(void *ring, struct rte_mbuf **mbufs, uint16_t count)
{
	return (uint16_t)rte_ring_enqueue_burst(ring, (void **)mbufs, count, NULL);
}

/* What the driver does, compiled here. */
void handover_show_port(uint16_t port, struct rte_ring **rx, struct rte_ring **tx)
{
	rte_eth_fp_ops[port].rx_pkt_burst = receive;
	rte_eth_fp_ops[port].rxq.data = (void **)rx;
	rte_eth_fp_ops[port].tx_pkt_burst = transmit;
	rte_eth_fp_ops[port].txq.data = (void **)tx;
}

#else

void handover_show_pool(struct rte_mempool *pool __rte_unused)
{
}

void handover_show_port(uint16_t port __rte_unused, struct rte_ring **rx __rte_unused,
                        struct rte_ring **tx __rte_unused)
{
}

#endif
