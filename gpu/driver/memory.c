/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Device memory, and copies to and from it, by calls that never wait for a running kernel.
 *
 * Copies pass through a pinned buffer of our own, because CUDA refuses host memory that lies partly
 * in one registration and partly outside it. Zeroing is a copy too: cudaMemset() may be a kernel,
 * and find no free multiprocessor.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "driver.h"

#define STAGING_BYTES ((size_t)2 << 20)
#define CUDA_ALIGN 256u

struct wpl_block {
	LIST_ENTRY(wpl_block) link;
	void *base;  /* as CUDA gave it */
	void *start; /* as the caller got it; NULL once that has freed it */
	size_t bytes;
	bool pooled;
};

static cudaError_t create_pool(struct wpl_cuda *cuda)
{
	struct cudaMemPoolProps props = {
		.allocType = cudaMemAllocationTypePinned,
		.location = {.type = cudaMemLocationTypeDevice, .id = cuda->index},
	};
	uint64_t keep_all = UINT64_MAX;
	int supported = 0;
	cudaError_t result =
		cudaDeviceGetAttribute(&supported, cudaDevAttrMemoryPoolsSupported, cuda->index);

	if (result != cudaSuccess || !supported)
		return result;
	result = cudaMemPoolCreate(&cuda->pool, &props);
	if (result != cudaSuccess)
		return result;
	/* Freed memory stays in the pool until wpl_cuda_memory_trim(). */
	return cudaMemPoolSetAttribute(cuda->pool, cudaMemPoolAttrReleaseThreshold, &keep_all);
}

cudaError_t wpl_cuda_memory_open(struct wpl_cuda *cuda)
{
	cudaError_t result = cudaSetDevice(cuda->index);

	/* Each may be left from an earlier use that ended while another GPU was busy. */
	if (result == cudaSuccess && !cuda->stream)
		result = cudaStreamCreateWithFlags(&cuda->stream, cudaStreamNonBlocking);
	if (result == cudaSuccess && !cuda->staging)
		result =
			cudaHostAlloc((void **)&cuda->staging, STAGING_BYTES, cudaHostAllocDefault);
	if (result == cudaSuccess && !cuda->pool)
		result = create_pool(cuda);
	return result;
}

static cudaError_t enter(struct wpl_cuda *cuda)
{
	pthread_mutex_lock(&cuda->lock);
	return cudaSetDevice(cuda->index);
}

/* Wait for what was queued, whatever `result` is, since it may use the staging buffer. */
static int leave(struct wpl_cuda *cuda, cudaError_t result)
{
	cudaError_t waited = cudaStreamSynchronize(cuda->stream);

	pthread_mutex_unlock(&cuda->lock);
	return wpl_cuda_errno(result != cudaSuccess ? result : waited);
}

int wpl_cuda_alloc(struct rte_gpu *gpu, size_t bytes, unsigned int align, void **start)
{
	struct wpl_cuda *cuda = gpu->process_private;
	size_t slack = align > CUDA_ALIGN ? align - CUDA_ALIGN : 0;

	if (bytes > gpu->mpshared->info.total_memory)
		return -ENOMEM;

	struct wpl_block *block = calloc(1, sizeof(*block));

	if (!block)
		return -ENOMEM;

	cudaError_t result = enter(cuda);

	/* A NIC cannot map what the stream-ordered allocator gives. */
	block->pooled = cuda->pool && align < WPL_GPU_PAGE_BYTES;
	if (result == cudaSuccess)
		result = block->pooled ? cudaMallocFromPoolAsync(&block->base, bytes + slack,
		                                                 cuda->pool, cuda->stream)
		                       : cudaMalloc(&block->base, bytes + slack);
	if (result == cudaSuccess) {
		block->start = RTE_PTR_ALIGN_CEIL(block->base, slack + CUDA_ALIGN);
		*start = block->start;
		LIST_INSERT_HEAD(&cuda->blocks, block, link);
		block->bytes = bytes;
		__atomic_fetch_add(&cuda->device.allocated_bytes, bytes, __ATOMIC_RELAXED);
	} else {
		free(block);
	}
	return leave(cuda, result);
}

static void forget(struct wpl_cuda *cuda, struct wpl_block *block)
{
	__atomic_fetch_sub(&cuda->device.allocated_bytes, block->bytes, __ATOMIC_RELAXED);
	LIST_REMOVE(block, link);
	free(block);
}

static void release(struct wpl_cuda *cuda, struct wpl_block *block)
{
	block->start = NULL;
	if (!block->pooled)
		return; /* cudaFree() blocks, so it is left to wpl_cuda_memory_trim() */
	wpl_cuda_errno(cudaFreeAsync(block->base, cuda->stream));
	forget(cuda, block);
}

int wpl_cuda_free(struct rte_gpu *gpu, void *start)
{
	struct wpl_cuda *cuda = gpu->process_private;
	cudaError_t result = enter(cuda);
	struct wpl_block *block = LIST_FIRST(&cuda->blocks);

	while (block && block->start != start)
		block = LIST_NEXT(block, link);

	bool found = block != NULL;

	if (found)
		release(cuda, block);

	int error = leave(cuda, result);

	return found ? error : -ENOENT;
}

void wpl_cuda_free_all(struct wpl_cuda *cuda)
{
	cudaError_t result = enter(cuda);
	struct wpl_block *next;

	for (struct wpl_block *block = LIST_FIRST(&cuda->blocks); block; block = next) {
		next = LIST_NEXT(block, link);
		release(cuda, block);
	}
	leave(cuda, result);
}

void wpl_cuda_memory_trim(struct wpl_cuda *cuda)
{
	cudaError_t result = enter(cuda);
	struct wpl_block *next;

	for (struct wpl_block *block = LIST_FIRST(&cuda->blocks); block; block = next) {
		next = LIST_NEXT(block, link);
		if (block->start)
			continue;
		wpl_cuda_errno(cudaFree(block->base));
		forget(cuda, block);
	}
	if (cuda->pool)
		wpl_cuda_errno(cudaMemPoolTrimTo(cuda->pool, 0));
	leave(cuda, result);
}

void wpl_cuda_memory_close(struct wpl_cuda *cuda)
{
	wpl_cuda_errno(cudaSetDevice(cuda->index));
	if (cuda->pool)
		wpl_cuda_errno(cudaMemPoolDestroy(cuda->pool));
	if (cuda->staging)
		wpl_cuda_errno(cudaFreeHost(cuda->staging));
	if (cuda->stream)
		wpl_cuda_errno(cudaStreamDestroy(cuda->stream));
	cuda->pool = NULL;
	cuda->staging = NULL;
	cuda->stream = NULL;
}

static bool is_on_device(const void *address)
{
	struct cudaPointerAttributes attributes;

	return !wpl_cuda_errno(cudaPointerGetAttributes(&attributes, address)) &&
	       attributes.type == cudaMemoryTypeDevice;
}

static cudaError_t move(struct wpl_cuda *cuda, void *to, const void *from, size_t bytes)
{
	cudaError_t result = cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, cuda->stream);

	return result == cudaSuccess ? cudaStreamSynchronize(cuda->stream) : result;
}

int wpl_cuda_copy(struct wpl_device *device, void *to, const void *from, size_t bytes)
{
	struct wpl_cuda *cuda = (struct wpl_cuda *)device;
	cudaError_t result = enter(cuda);
	bool to_device = is_on_device(to);
	bool from_device = is_on_device(from);

	/* After a kernel's crash neither is found on the device, and move() reports the error. */
	for (size_t at = 0; at < bytes && result == cudaSuccess; at += STAGING_BYTES) {
		size_t part = RTE_MIN(bytes - at, STAGING_BYTES);

		if (to_device && !from_device)
			memcpy(cuda->staging, RTE_PTR_ADD(from, at), part);
		else
			result = move(cuda, cuda->staging, RTE_PTR_ADD(from, at), part);
		if (result != cudaSuccess)
			break;
		if (from_device && !to_device)
			memcpy(RTE_PTR_ADD(to, at), cuda->staging, part);
		else
			result = move(cuda, RTE_PTR_ADD(to, at), cuda->staging, part);
	}
	explicit_bzero(cuda->staging, RTE_MIN(bytes, STAGING_BYTES)); /* an image may hold keys */
	return leave(cuda, result);
}

int wpl_cuda_zero(struct wpl_device *device, void *to, size_t bytes)
{
	struct wpl_cuda *cuda = (struct wpl_cuda *)device;
	cudaError_t result = enter(cuda);

	memset(cuda->staging, 0, RTE_MIN(bytes, STAGING_BYTES));
	for (size_t at = 0; at < bytes && result == cudaSuccess; at += STAGING_BYTES)
		result = cudaMemcpyAsync(RTE_PTR_ADD(to, at), cuda->staging,
		                         RTE_MIN(bytes - at, STAGING_BYTES), cudaMemcpyDefault,
		                         cuda->stream);
	return leave(cuda, result);
}
