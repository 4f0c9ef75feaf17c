/* SPDX-License-Identifier: BSD-3-Clause */

/* What the engine needs to know of pools in GPU memory. */
#ifndef WPL_CORE_GPU_POOL_H
#define WPL_CORE_GPU_POOL_H

#include <warpline/gpu_pool.h>

/* The `gpu` of a pool for the cpu engine. */
#define WPL_HOST_TWIN UINT32_MAX

/* False if wpl_gpu_pool_create() did not make the pool. */
bool wpl_gpu_pool_locate(const struct rte_mempool *pool, uint32_t *gpu);

/* As rte_pktmbuf_copy() of all of it, wherever its segments lie. `pool` is in host memory. */
struct rte_mbuf *wpl_mbuf_copy(const struct rte_mbuf *mbuf, struct rte_mempool *pool);

#endif
