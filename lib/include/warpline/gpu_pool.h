/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Pools whose packets lie in GPU memory, for a NIC that writes there by GPUDirect.
 *
 * The mbufs themselves are in host memory, each with a pinned external buffer. The host must not
 * follow rte_pktmbuf_mtod() into such a buffer: it copies with wpl_mbuf_read() and
 * wpl_mbuf_write(). Give the pool to wpl_engine_add_pool() together with an ordinary one, from
 * which the engine takes the packets that it makes. The engine then runs on the pool's GPU.
 *
 * Calls return 0 or a negative errno, and wpl_engine_error(NULL) has the message. They need the
 * EAL, and may come from any thread.
 */
#ifndef WARPLINE_GPU_POOL_H
#define WARPLINE_GPU_POOL_H

#include <warpline/warpline.h>

#ifdef __cplusplus
extern "C" {
#endif

struct wpl_gpu_pool_opts {
	size_t size;
	const char *name;
	uint32_t gpu; /* in CUDA's order */
	uint32_t mbufs;
	uint32_t cache;      /* mbufs that each lcore keeps */
	uint16_t mbuf_bytes; /* with the headroom. Default: RTE_MBUF_DEFAULT_BUF_SIZE */
	/* Host memory stands in for the GPU's, to try a program on the cpu engine. */
	bool for_cpu_engine;
};

int wpl_gpu_pool_create(const struct wpl_gpu_pool_opts *opts, struct rte_mempool **pool);

/* Let a port's device reach the pool's memory, before its queues are set up. */
int wpl_gpu_pool_map(struct rte_mempool *pool, uint16_t port);

/* Undo that for all its ports, once they have stopped and before they are closed. */
void wpl_gpu_pool_unmap(struct rte_mempool *pool);

/* After its ports are closed and its engines destroyed. */
void wpl_gpu_pool_free(struct rte_mempool *pool);

/*
 * Copy `len` bytes at `offset` of a packet, wherever its segments lie. Each one in GPU memory takes
 * some microseconds. -EINVAL if the packet is shorter.
 */
int wpl_mbuf_read(const struct rte_mbuf *mbuf, uint32_t offset, uint32_t len, void *to);
int wpl_mbuf_write(struct rte_mbuf *mbuf, uint32_t offset, uint32_t len, const void *from);

#ifdef __cplusplus
}
#endif

#endif
