/* SPDX-License-Identifier: BSD-3-Clause */

#include "resident.h"

#include <stdlib.h>

#include <warpline/gpu_pool.h>

#include "core/device.h"
#include "util.h"

#define STAGING_BYTES (4u << 20)
/* Longer than every timeout. */
#define PAUSE_S UINT64_C(4000)

static void take_mbuf(struct rte_mempool *pool __rte_unused, void *opaque, void *object,
                      unsigned int index)
{
	const struct resident *resident = opaque;
	const struct rte_mbuf *old = resident->on_host.mbufs[index];
	struct rte_mbuf *mbuf = object;

	mbuf->pkt_len = mbuf->data_len = old->data_len;
	mbuf->hash = old->hash;
	resident->workload->mbufs[index] = mbuf;
}

/* The buffers lie in a row, and one copy for thousands is far faster than wpl_mbuf_write(). */
static bool upload(const struct resident *resident, struct wpl_device *device)
{
	const struct workload *workload = resident->workload;
	uint8_t *staging = allocate(STAGING_BYTES, 1);
	int error = 0;

	for (uint32_t i = 0; i < workload->count && !error;) {
		uint8_t *start_dev = rte_pktmbuf_mtod(workload->mbufs[i], uint8_t *);
		size_t staged = 0;

		for (; i < workload->count; i++) {
			const struct rte_mbuf *old = resident->on_host.mbufs[i];
			size_t at = (size_t)(rte_pktmbuf_mtod(workload->mbufs[i], uint8_t *) -
			                     start_dev);

			if (at > STAGING_BYTES - old->data_len)
				break;
			memcpy(staging + at, rte_pktmbuf_mtod(old, void *), old->data_len);
			staged = at + old->data_len;
		}
		if (device)
			error = device->ops->copy(device, start_dev, staging, staged);
		else
			memcpy(start_dev, staging, staged);
	}
	free(staging);
	return !error;
}

bool resident_begin(struct resident *resident, const struct bench *bench, const struct point *point)
{
	struct workload *workload = &point->traffic->workload;
	struct rte_mempool *pool;

	traffic_load(point->traffic, bench);

	struct wpl_gpu_pool_opts opts = {
		.size = sizeof(opts),
		.name = "resident",
		.gpu = bench->machine->gpu_index,
		.mbufs = workload->count,
		.mbuf_bytes = (uint16_t)point->traffic->mbuf_bytes,
		.for_cpu_engine = !bench->machine->device,
	};

	if (wpl_gpu_pool_create(&opts, &pool)) {
		point_omit(bench, point, wpl_engine_error(NULL), true);
		return false;
	}
	*resident = (struct resident){workload, *workload, pool->ops_index, pool->pool_data};
	/* The replay must learn of the mbufs that are freed. The pool's own ring stays full. */
	pool->ops_index = workload->pool->ops_index;
	pool->pool_data = NULL;
	workload->pool = pool;
	workload->mbufs = allocate(workload->count, sizeof(struct rte_mbuf *));
	workload->novelty.fresh = false;
	workload->novelty.pause_ns = PAUSE_S * 1000000000;
	rte_mempool_obj_iter(pool, take_mbuf, resident);
	if (upload(resident, bench->machine->device))
		return true;
	resident_end(resident);
	point_omit(bench, point, "the copy to the GPU failed", true);
	return false;
}

void resident_end(struct resident *resident)
{
	struct workload *workload = resident->workload;

	workload->pool->ops_index = resident->ops_index;
	workload->pool->pool_data = resident->pool_data;
	wpl_gpu_pool_free(workload->pool);
	free(workload->mbufs);
	*workload = resident->on_host;
}
