/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A gpudev device whose memory is the host's, so that the cpu engine runs the GPU engine's lanes.
 *
 * Tables are sized for the worst case and mostly stay empty. Large blocks are therefore mapped, and
 * zeroed by giving their pages back: they cost only what is touched.
 */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <unistd.h>

#include <gpudev_driver.h>
#include <rte_errno.h>

#include "core/device.h"

/* A mapping has no red zones of its own. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#define GUARD_BYTES 4096
#else
#define ASAN_POISON_MEMORY_REGION(at, bytes) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(at, bytes) ((void)0)
#endif

#define MAP_FROM_BYTES ((size_t)128 << 10)
#define HUGE_PAGE_BYTES ((size_t)2 << 20)

struct block {
	LIST_ENTRY(block) link;
	void *start;
	size_t bytes;
	void *mapping; /* NULL: from the C heap */
	size_t mapping_bytes;
};

static pthread_mutex_t open_lock = PTHREAD_MUTEX_INITIALIZER;
static struct wpl_device twin;
static unsigned int users;

static pthread_mutex_t blocks_lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, block) blocks;

static size_t page_bytes(void)
{
	return (size_t)sysconf(_SC_PAGESIZE);
}

static int block_fill(struct block *block, size_t bytes, size_t align)
{
	block->bytes = bytes;
	if (bytes < MAP_FROM_BYTES)
		return -posix_memalign(&block->start, align, bytes);
	align = RTE_MAX(align, HUGE_PAGE_BYTES);
	if (bytes > SIZE_MAX - 2 * align)
		return -ENOMEM;
	block->mapping_bytes = RTE_ALIGN_CEIL(bytes, HUGE_PAGE_BYTES) + align;
	block->mapping = mmap(NULL, block->mapping_bytes, PROT_READ | PROT_WRITE,
	                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (block->mapping == MAP_FAILED)
		return -ENOMEM;
	block->start = RTE_PTR_ALIGN_CEIL(block->mapping, align);
	ASAN_POISON_MEMORY_REGION((char *)block->start + bytes, GUARD_BYTES);
	return 0;
}

static void block_destroy(struct block *block)
{
	if (block->mapping) {
		/* The guard, and what the parsers have forbidden, would outlast the mapping. */
		ASAN_UNPOISON_MEMORY_REGION(block->mapping, block->mapping_bytes);
		munmap(block->mapping, block->mapping_bytes);
	} else {
		free(block->start);
	}
	free(block);
}

static int twin_alloc(struct rte_gpu *gpu __rte_unused, size_t bytes, unsigned int align,
                      void **start)
{
	struct block *block = calloc(1, sizeof(*block));

	/* CUDA aligns to 256 bytes unasked, and what relies on that must work here too. */
	if (!block || block_fill(block, bytes, RTE_MAX(align, 256u))) {
		free(block);
		return -ENOMEM;
	}
	*start = block->start;
	pthread_mutex_lock(&blocks_lock);
	LIST_INSERT_HEAD(&blocks, block, link);
	pthread_mutex_unlock(&blocks_lock);
	return 0;
}

static int twin_free(struct rte_gpu *gpu __rte_unused, void *start)
{
	struct block *block;

	pthread_mutex_lock(&blocks_lock);
	for (block = LIST_FIRST(&blocks); block && block->start != start;)
		block = LIST_NEXT(block, link);
	if (block)
		LIST_REMOVE(block, link);
	pthread_mutex_unlock(&blocks_lock);
	if (!block)
		return -ENOENT;
	block_destroy(block);
	return 0;
}

static int twin_register(struct rte_gpu *gpu __rte_unused, size_t bytes __rte_unused,
                         void *start __rte_unused)
{
	return 0;
}

static int twin_unregister(struct rte_gpu *gpu __rte_unused, void *start __rte_unused)
{
	return 0;
}

/* Every list asks for this, and can do without. With no function here, gpudev logs an error. */
static int twin_cpu_map(struct rte_gpu *gpu __rte_unused, size_t bytes __rte_unused,
                        void *start __rte_unused, void **mapped __rte_unused)
{
	return -ENOTSUP;
}

static int twin_wmb(struct rte_gpu *gpu __rte_unused)
{
	return 0;
}

/* rte_gpu_comm_create_list() loses a block for each list. */
static int twin_free_all(struct rte_gpu *gpu __rte_unused)
{
	struct block *next;

	pthread_mutex_lock(&blocks_lock);
	for (struct block *block = LIST_FIRST(&blocks); block; block = next) {
		next = LIST_NEXT(block, link);
		block_destroy(block);
	}
	LIST_INIT(&blocks);
	pthread_mutex_unlock(&blocks_lock);
	return 0;
}

static bool is_mapped(const void *start, size_t bytes)
{
	bool found = false;

	if (bytes < MAP_FROM_BYTES)
		return false;
	pthread_mutex_lock(&blocks_lock);
	for (struct block *block = LIST_FIRST(&blocks); block && !found;
	     block = LIST_NEXT(block, link))
		found = block->mapping && bytes <= block->bytes &&
		        (uintptr_t)start - (uintptr_t)block->start <= block->bytes - bytes;
	pthread_mutex_unlock(&blocks_lock);
	return found;
}

static int twin_copy(struct wpl_device *device __rte_unused, void *to, const void *from,
                     size_t bytes)
{
	/* What is copied in whole is a rule image: dense, and read at random. */
	if (bytes >= MAP_FROM_BYTES && (uintptr_t)to % HUGE_PAGE_BYTES == 0 && is_mapped(to, bytes))
		madvise(to, RTE_ALIGN_CEIL(bytes, HUGE_PAGE_BYTES), MADV_HUGEPAGE);

	/* Counters are read while lcores add to them, so no word may be torn. */
	uintptr_t all = (uintptr_t)to | (uintptr_t)from | bytes;

	if (all % sizeof(uint64_t) == 0) {
		for (size_t i = 0; i < bytes / sizeof(uint64_t); i++)
			((uint64_t *)to)[i] =
				__atomic_load_n((const uint64_t *)from + i, __ATOMIC_ACQUIRE);
	} else if (all % sizeof(uint32_t) == 0) {
		for (size_t i = 0; i < bytes / sizeof(uint32_t); i++)
			((uint32_t *)to)[i] =
				__atomic_load_n((const uint32_t *)from + i, __ATOMIC_ACQUIRE);
	} else {
		memcpy(to, from, bytes);
	}
	return 0;
}

static int twin_zero(struct wpl_device *device __rte_unused, void *to, size_t bytes)
{
	uint8_t *start = to;
	uint8_t *end = start + bytes;
	uint8_t *first = RTE_PTR_ALIGN_CEIL(start, page_bytes());
	uint8_t *last = RTE_PTR_ALIGN_FLOOR(end, page_bytes());

	if (is_mapped(to, bytes) && !madvise(first, (size_t)(last - first), MADV_DONTNEED)) {
		memset(start, 0, (size_t)(first - start));
		memset(last, 0, (size_t)(end - last));
	} else if (bytes) {
		memset(start, 0, bytes);
	}
	return 0;
}

static void twin_close(struct wpl_device *device)
{
	pthread_mutex_lock(&open_lock);
	if (--users == 0)
		rte_gpu_close(device->id);
	pthread_mutex_unlock(&open_lock);
}

static int twin_create(char *why, size_t why_size)
{
	static const struct wpl_device_ops ops = {
		.copy = twin_copy,
		.zero = twin_zero,
		.close = twin_close,
	};
	struct rte_gpu *gpu = rte_gpu_allocate("warpline_host");

	if (!gpu) {
		int error = rte_errno;

		snprintf(why, why_size,
		         "gpudev refused a new device (%s): run as the primary process, with some "
		         "EAL memory free",
		         rte_strerror(error));
		return -error;
	}
	gpu->ops = (struct rte_gpu_ops){
		.dev_close = twin_free_all,
		.mem_alloc = twin_alloc,
		.mem_free = twin_free,
		.mem_register = twin_register,
		.mem_unregister = twin_unregister,
		.mem_cpu_map = twin_cpu_map,
		.wmb = twin_wmb,
	};
	gpu->mpshared->info.processor_count = (uint32_t)sysconf(_SC_NPROCESSORS_ONLN);
	gpu->mpshared->info.total_memory = (size_t)sysconf(_SC_PHYS_PAGES) * page_bytes();
	gpu->mpshared->info.page_size = page_bytes();
	rte_gpu_complete_new(gpu);
	twin = (struct wpl_device){
		.ops = &ops,
		.id = gpu->mpshared->info.dev_id,
		.numa_node = -1,
		.name = "host memory",
	};
	return 0;
}

int wpl_host_device_open(struct wpl_device **device, char *why, size_t why_size)
{
	pthread_mutex_lock(&open_lock);
	int error = users ? 0 : twin_create(why, why_size);

	if (!error) {
		users++;
		*device = &twin;
	}
	pthread_mutex_unlock(&open_lock);
	return error;
}
