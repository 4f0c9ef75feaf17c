/* SPDX-License-Identifier: BSD-3-Clause */

/* The engine's memory, all of it allocated or registered through gpudev. */
#include <stdlib.h>

#include <rte_errno.h>
#include <rte_gpudev.h>
#include <rte_malloc.h>
#include <rte_mbuf.h>

#include "core/engine.h"
#include "core/gpu_pool.h"

#define ALIGNMENT 128u

static bool make_room(struct wpl_engine *engine)
{
	void *memory = realloc(engine->memory, (engine->n_memory + 1) * sizeof(*engine->memory));

	if (!memory) {
		wpl_fail(-ENOMEM, "out of memory");
		return false;
	}
	engine->memory = memory;
	return true;
}

void *wpl_host_alloc(struct wpl_engine *engine, size_t bytes)
{
	int node = engine->device->numa_node;
	void *address;

	if (!make_room(engine))
		return NULL;
	address = node < 0 ? NULL : rte_zmalloc_socket("warpline", bytes, ALIGNMENT, node);
	if (!address)
		address = rte_zmalloc("warpline", bytes, ALIGNMENT);
	if (!address) {
		wpl_fail(-ENOMEM, "%s", WPL_NO_EAL_MEMORY);
		return NULL;
	}
	if (rte_gpu_mem_register(engine->device->id, bytes, address) < 0) {
		wpl_fail(-ENOMEM, "%s cannot map host memory: %s", engine->device->name,
		         rte_strerror(rte_errno));
		rte_free(address);
		return NULL;
	}
	engine->memory[engine->n_memory++] = (struct wpl_block_of_memory){address, true};
	return address;
}

int wpl_device_copy(struct wpl_engine *engine, void *to, const void *from, size_t bytes)
{
	if (bytes && engine->device->ops->copy(engine->device, to, from, bytes))
		return wpl_fail(-EIO, "a copy to or from %s failed", engine->device->name);
	return 0;
}

uint32_t wpl_device_word(struct wpl_engine *engine, const uint32_t *word_dev)
{
	uint32_t value = 0;

	if (engine->kind == WPL_ENGINE_CPU)
		return wpl_load(word_dev);
	return wpl_device_copy(engine, &value, word_dev, sizeof(value)) ? 0 : value;
}

void *wpl_device_upload(struct wpl_engine *engine, const void *contents, size_t bytes, size_t room)
{
	struct wpl_device *device = engine->device;
	uint8_t *address;

	room = RTE_ALIGN_CEIL(room + !room, ALIGNMENT);
	address = rte_gpu_mem_alloc(device->id, room, ALIGNMENT);
	if (!address) {
		wpl_fail(-ENOMEM, "%s has no room for another %zu MiB", device->name,
		         (room >> 20) + 1);
		return NULL;
	}
	if (wpl_device_copy(engine, address, contents, bytes) ||
	    (room > bytes && device->ops->zero(device, address + bytes, room - bytes))) {
		wpl_fail(-EIO, "%s cannot be written to", device->name);
		rte_gpu_mem_free(device->id, address);
		return NULL;
	}
	return address;
}

void *wpl_device_alloc(struct wpl_engine *engine, size_t bytes)
{
	void *address = make_room(engine) ? wpl_device_upload(engine, NULL, 0, bytes) : NULL;

	if (address)
		engine->memory[engine->n_memory++] = (struct wpl_block_of_memory){address, false};
	return address;
}

static bool is_on_gpu(const struct rte_mempool *pool)
{
	return rte_pktmbuf_priv_flags((struct rte_mempool *)pool) &
	       RTE_PKTMBUF_POOL_F_PINNED_EXT_BUF;
}

int wpl_engine_add_pool(struct wpl_engine *engine, struct rte_mempool *pool)
{
	WPL_CONTROL_CALL(engine);
	uint32_t gpu;

	if (!pool || pool->private_data_size < sizeof(struct rte_pktmbuf_pool_private) ||
	    rte_pktmbuf_data_room_size(pool) <= RTE_PKTMBUF_HEADROOM)
		return wpl_fail(-EINVAL, "that is not a pool of mbufs with room for packets");
	if (is_on_gpu(pool) && !wpl_gpu_pool_locate(pool, &gpu))
		return wpl_fail(-ENOTSUP,
		                "pool %s has external buffers: use an ordinary one, or one from "
		                "wpl_gpu_pool_create()",
		                pool->name);
	if (is_on_gpu(pool) && !engine->n_pools)
		return wpl_fail(
			-EINVAL,
			"add a pool in host memory before %s: copies and new packets go there",
			pool->name);
	if (engine->phase != WPL_CREATED)
		return wpl_fail(-EBUSY, "pools must be added before the start");
	for (uint32_t i = 0; i < engine->n_pools; i++)
		if (engine->pools[i] == pool)
			return 0;
	if (engine->n_pools == WPL_MAX_POOLS)
		return wpl_fail(-E2BIG, "an engine has at most %u pools", WPL_MAX_POOLS);
	engine->pools[engine->n_pools++] = pool;
	return 0;
}

struct chunk_walk {
	int16_t device;
	uint32_t n_registered; /* the pool's first chunks */
	int error;
};

static void register_chunk(struct rte_mempool *pool, void *opaque, struct rte_mempool_memhdr *chunk,
                           unsigned int index)
{
	struct chunk_walk *walk = opaque;

	(void)pool;
	if (walk->error)
		return;
	if (rte_gpu_mem_register(walk->device, chunk->len, chunk->addr) < 0)
		walk->error = rte_errno ? rte_errno : EIO;
	else
		walk->n_registered = index + 1;
}

static void unregister_chunk(struct rte_mempool *pool, void *opaque,
                             struct rte_mempool_memhdr *chunk, unsigned int index)
{
	const struct chunk_walk *walk = opaque;

	(void)pool;
	if (index < walk->n_registered)
		rte_gpu_mem_unregister(walk->device, chunk->addr);
}

int wpl_pools_register(struct wpl_engine *engine)
{
	for (; engine->n_pools_registered < engine->n_pools; engine->n_pools_registered++) {
		struct rte_mempool *pool = engine->pools[engine->n_pools_registered];
		struct chunk_walk walk = {engine->device->id, 0, 0};

		if (is_on_gpu(pool))
			continue;
		rte_mempool_mem_iter(pool, register_chunk, &walk);
		if (walk.error) {
			rte_mempool_mem_iter(pool, unregister_chunk, &walk);
			return wpl_fail(-ENOMEM, "%s cannot map pool %s: %s", engine->device->name,
			                pool->name, rte_strerror(walk.error));
		}
	}
	return 0;
}

void wpl_memory_release(struct wpl_engine *engine)
{
	struct chunk_walk walk = {engine->device->id, UINT32_MAX, 0};

	while (engine->n_pools_registered) {
		struct rte_mempool *pool = engine->pools[--engine->n_pools_registered];

		if (!is_on_gpu(pool))
			rte_mempool_mem_iter(pool, unregister_chunk, &walk);
	}
	while (engine->n_memory) {
		struct wpl_block_of_memory *block = &engine->memory[--engine->n_memory];

		if (block->on_host) {
			rte_gpu_mem_unregister(engine->device->id, block->address);
			rte_free(block->address);
		} else {
			rte_gpu_mem_free(engine->device->id, block->address);
		}
	}
	free(engine->memory);
	engine->memory = NULL;
}
