/* SPDX-License-Identifier: BSD-3-Clause */

/* Pools in GPU memory, and the host's way to their bytes. Like devices, they are the process's. */
#include "core/gpu_pool.h"

#include <stdlib.h>
#include <sys/queue.h>

#include <rte_ethdev.h>
#include <rte_gpudev.h>

#include "core/engine.h"

#define WHY_BYTES 512

struct gpu_pool {
	LIST_ENTRY(gpu_pool) link;
	struct rte_mempool *pool;
	struct wpl_device *device;
	uint32_t gpu;
	uint8_t *buffers;
	size_t bytes;
	bool known_to_eal;
	struct rte_device *mapped[WPL_MAX_PORTS]; /* ports may share one */
	uint32_t n_mapped;
};

static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
static LIST_HEAD(, gpu_pool) pools;

/* With the lock held. */
static struct gpu_pool *find(const struct rte_mempool *pool)
{
	struct gpu_pool *entry = LIST_FIRST(&pools);

	while (entry && entry->pool != pool)
		entry = LIST_NEXT(entry, link);
	return entry;
}

bool wpl_gpu_pool_locate(const struct rte_mempool *pool, uint32_t *gpu)
{
	const struct gpu_pool *entry;

	pthread_rwlock_rdlock(&lock);
	entry = find(pool);
	if (entry)
		*gpu = entry->gpu;
	pthread_rwlock_unlock(&lock);
	return entry;
}

static void destroy(struct gpu_pool *entry)
{
	if (entry->known_to_eal)
		rte_extmem_unregister(entry->buffers, entry->bytes);
	rte_mempool_free(entry->pool);
	if (entry->buffers)
		rte_gpu_mem_free(entry->device->id, entry->buffers);
	if (entry->device)
		entry->device->ops->close(entry->device);
	free(entry);
}

static int fill(struct gpu_pool *entry, const struct wpl_gpu_pool_opts *opts)
{
	/* The kernel reads whole lines of 128 bytes. */
	uint32_t stride = RTE_ALIGN_CEIL((uint32_t)opts->mbuf_bytes, 128);
	struct rte_pktmbuf_extmem memory = {.buf_iova = RTE_BAD_IOVA, .elt_size = (uint16_t)stride};
	char why[WHY_BYTES];
	int error;

	if (!opts->name || !opts->mbufs || opts->mbuf_bytes <= RTE_PKTMBUF_HEADROOM ||
	    stride > UINT16_MAX)
		return wpl_fail(-EINVAL,
		                "a pool needs a name, mbufs, and %u to 65408 bytes in each",
		                RTE_PKTMBUF_HEADROOM + 1);
	entry->gpu = opts->for_cpu_engine ? WPL_HOST_TWIN : opts->gpu;
	error = opts->for_cpu_engine
	                ? wpl_host_device_open(&entry->device, why, sizeof(why))
	                : wpl_cuda_device_open(opts->gpu, &entry->device, why, sizeof(why));
	if (error)
		return wpl_fail(error, "no pool in GPU memory: %s", why);

	memory.buf_len = entry->bytes =
		RTE_ALIGN_CEIL((size_t)opts->mbufs * stride, WPL_GPU_PAGE_BYTES);
	memory.buf_ptr = entry->buffers =
		rte_gpu_mem_alloc(entry->device->id, entry->bytes, WPL_GPU_PAGE_BYTES);
	if (!entry->buffers)
		return wpl_fail(-ENOMEM, "%s has no room for a pool of %zu MiB: use fewer mbufs",
		                entry->device->name, (entry->bytes >> 20) + 1);
	entry->pool = rte_pktmbuf_pool_create_extbuf(opts->name, opts->mbufs, opts->cache, 0,
	                                             opts->mbuf_bytes, SOCKET_ID_ANY, &memory, 1);
	return entry->pool
	               ? 0
	               : wpl_fail(rte_errno == ENOMEM ? -ENOMEM : -EINVAL,
	                          "cannot create pool %s: %s", opts->name, rte_strerror(rte_errno));
}

int wpl_gpu_pool_create(const struct wpl_gpu_pool_opts *given, struct rte_mempool **pool)
{
	struct wpl_gpu_pool_opts opts;
	struct gpu_pool *entry;
	int error = wpl_copy_opts(&opts, sizeof(opts), given);

	if (error)
		return error;
	if (!pool)
		return wpl_fail(-EINVAL, "no place for the pool");
	*pool = NULL;
	if (!rte_lcore_count())
		return wpl_fail(-EBUSY, "the EAL has not started: call rte_eal_init() first");
	opts.mbuf_bytes = opts.mbuf_bytes ? opts.mbuf_bytes : RTE_MBUF_DEFAULT_BUF_SIZE;
	entry = calloc(1, sizeof(*entry));
	if (!entry)
		return wpl_fail(-ENOMEM, "out of memory");
	error = fill(entry, &opts);
	if (error) {
		destroy(entry);
		return error;
	}
	pthread_rwlock_wrlock(&lock);
	LIST_INSERT_HEAD(&pools, entry, link);
	pthread_rwlock_unlock(&lock);
	*pool = entry->pool;
	return 0;
}

static int map(struct gpu_pool *entry, uint16_t port)
{
	struct rte_eth_dev_info info;

	if (!entry)
		return wpl_fail(-EINVAL, "that pool is not from wpl_gpu_pool_create()");
	if (port >= WPL_MAX_PORTS || !rte_eth_dev_is_valid_port(port) ||
	    rte_eth_dev_info_get(port, &info))
		return wpl_fail(-ENODEV, "there is no port %u", port);
	if (entry->gpu == WPL_HOST_TWIN)
		return 0;
	/* Virtual ports agree to any mapping, and then copy with the CPU. */
	if (!strstr(info.driver_name, "mlx5"))
		return wpl_fail(-ENOTSUP,
		                "port %u (%s) has no GPUDirect, which takes an mlx5 NIC: keep its "
		                "pool in host memory",
		                port, info.driver_name);
	for (uint32_t i = 0; i < entry->n_mapped; i++)
		if (entry->mapped[i] == info.device)
			return 0;
	if (!entry->known_to_eal &&
	    rte_extmem_register(entry->buffers, entry->bytes, NULL, 0, WPL_GPU_PAGE_BYTES))
		return wpl_fail(-EIO, "DPDK cannot register the GPU's memory: %s",
		                rte_strerror(rte_errno));
	entry->known_to_eal = true;
	if (rte_dev_dma_map(info.device, entry->buffers, RTE_BAD_IOVA, entry->bytes))
		return wpl_fail(-EIO,
		                "port %u cannot map GPU memory (%s): run 'modprobe nvidia-peermem'",
		                port, rte_strerror(rte_errno));
	entry->mapped[entry->n_mapped++] = info.device;
	return 0;
}

int wpl_gpu_pool_map(struct rte_mempool *pool, uint16_t port)
{
	int error;

	pthread_rwlock_wrlock(&lock);
	error = map(find(pool), port);
	pthread_rwlock_unlock(&lock);
	return error;
}

void wpl_gpu_pool_unmap(struct rte_mempool *pool)
{
	struct gpu_pool *entry;

	pthread_rwlock_wrlock(&lock);
	entry = find(pool);
	while (entry && entry->n_mapped)
		rte_dev_dma_unmap(entry->mapped[--entry->n_mapped], entry->buffers, RTE_BAD_IOVA,
		                  entry->bytes);
	pthread_rwlock_unlock(&lock);
}

void wpl_gpu_pool_free(struct rte_mempool *pool)
{
	struct gpu_pool *entry;

	pthread_rwlock_wrlock(&lock);
	entry = find(pool);
	if (entry)
		LIST_REMOVE(entry, link);
	pthread_rwlock_unlock(&lock);
	if (entry)
		destroy(entry);
}

/* By address, since a clone from any pool may point into a GPU's. NULL: host memory. */
static struct wpl_device *device_of(const struct rte_mbuf *segment)
{
	const struct gpu_pool *entry;

	if (!RTE_MBUF_HAS_EXTBUF(segment))
		return NULL;
	pthread_rwlock_rdlock(&lock);
	entry = LIST_FIRST(&pools);
	while (entry && (uintptr_t)segment->buf_addr - (uintptr_t)entry->buffers >= entry->bytes)
		entry = LIST_NEXT(entry, link);
	pthread_rwlock_unlock(&lock);
	return entry ? entry->device : NULL;
}

static int transfer(const struct rte_mbuf *mbuf, uint32_t offset, uint32_t len, uint8_t *bytes,
                    bool writes)
{
	if (!mbuf || (len && !bytes) || (uint64_t)offset + len > mbuf->pkt_len)
		return wpl_fail(-EINVAL, "the packet has no %u bytes at offset %u", len, offset);
	for (; len && mbuf; mbuf = mbuf->next) {
		uint32_t skipped = wpl_min(offset, mbuf->data_len);
		uint32_t part = wpl_min(len, mbuf->data_len - skipped);
		uint8_t *there = rte_pktmbuf_mtod_offset(mbuf, uint8_t *, skipped);
		uint8_t *to = writes ? there : bytes, *from = writes ? bytes : there;
		struct wpl_device *device = part ? device_of(mbuf) : NULL;

		if (!device)
			memcpy(to, from, part);
		else if (device->ops->copy(device, to, from, part))
			return wpl_fail(-EIO, "a copy to or from %s failed", device->name);
		offset -= skipped;
		bytes += part;
		len -= part;
	}
	return 0;
}

int wpl_mbuf_read(const struct rte_mbuf *mbuf, uint32_t offset, uint32_t len, void *to)
{
	return transfer(mbuf, offset, len, to, false);
}

int wpl_mbuf_write(struct rte_mbuf *mbuf, uint32_t offset, uint32_t len, const void *from)
{
	return transfer(mbuf, offset, len, (uint8_t *)from, true);
}

struct rte_mbuf *wpl_mbuf_copy(const struct rte_mbuf *mbuf, struct rte_mempool *pool)
{
	const struct rte_mbuf *segment = mbuf;
	struct rte_mbuf *first;

	while (segment && !device_of(segment))
		segment = segment->next;
	/* This copies the fields, and of a packet in GPU memory none of the bytes. */
	first = rte_pktmbuf_copy(mbuf, pool, 0, segment ? 0 : UINT32_MAX);
	if (first)
		first->ol_flags &= ~(RTE_MBUF_F_INDIRECT | RTE_MBUF_F_EXTERNAL);
	if (!segment)
		return first;
	for (struct rte_mbuf *last = first; last; first->nb_segs += last != NULL) {
		last->data_len = (uint16_t)wpl_min(mbuf->pkt_len - first->pkt_len,
		                                   rte_pktmbuf_tailroom(last));
		if (wpl_mbuf_read(mbuf, first->pkt_len, last->data_len,
		                  rte_pktmbuf_mtod(last, void *)))
			break;
		first->pkt_len += last->data_len;
		if (first->pkt_len == mbuf->pkt_len)
			return first;
		last = last->next = rte_pktmbuf_alloc(pool);
	}
	rte_pktmbuf_free(first);
	return NULL;
}
