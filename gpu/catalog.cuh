/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The template of a catalog's kernel; see cpu/catalog.h. Loading and launching are compiled here,
 * beside the kernel, because each program and library has a CUDA runtime of its own.
 */
#ifndef WPL_GPU_CATALOG_CUH
#define WPL_GPU_CATALOG_CUH

#include <initializer_list>

#include "core/catalog.h"
#include "persistent.cuh"

/* How many blocks with this much shared memory fit on the GPU. */
static cudaError_t wpl_kernel_capacity(int cuda_device, size_t shared_bytes, uint32_t *capacity)
{
	int per_multiprocessor = 0, multiprocessors = 0, most_shared = 0;
	cudaError_t error = cudaSetDevice(cuda_device);

	if (!error)
		error = cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount,
		                               cuda_device);
	if (!error)
		error = cudaDeviceGetAttribute(
			&most_shared, cudaDevAttrMaxSharedMemoryPerBlockOptin, cuda_device);
	if (!error)
		error = cudaFuncSetAttribute(
			wpl_persistent, cudaFuncAttributeMaxDynamicSharedMemorySize, most_shared);
	if (!error && shared_bytes <= (size_t)most_shared)
		error = cudaOccupancyMaxActiveBlocksPerMultiprocessor(
			&per_multiprocessor, wpl_persistent, WPL_TEAM, shared_bytes);
	*capacity = per_multiprocessor * multiprocessors;
	return error;
}

static int wpl_kernel_load(int cuda_device, uint32_t *capacity)
{
	return wpl_kernel_capacity(cuda_device, sizeof(struct wpl_block), capacity);
}

/* Whether each block can have so much shared memory, and take no other engine's room. */
static bool wpl_kernel_fits(int cuda_device, const struct wpl_frame *frame, size_t shared_bytes)
{
	uint32_t capacity = 0, usual = 0;
	int most_shared = 0;

	if (frame->errand == WPL_ERRAND_PERSIST)
		return !wpl_kernel_load(cuda_device, &usual) &&
		       !wpl_kernel_capacity(cuda_device, shared_bytes, &capacity) &&
		       capacity == usual;
	/* Bursts need not all fit at once, and have no time to ask. Jobs take the room already. */
	return frame->errand == WPL_ERRAND_BURST && !frame->n_jobs &&
	       !cudaDeviceGetAttribute(&most_shared, cudaDevAttrMaxSharedMemoryPerBlockOptin,
	                               cuda_device) &&
	       shared_bytes <= (size_t)most_shared;
}

static int wpl_kernel_launch(int cuda_device, const struct wpl_frame *frame, uint32_t blocks,
                             void *stream)
{
	struct wpl_frame argument = *frame;
	void *arguments[] = {&argument};
	/* A burst's launch runs jobs beside its slice. All ask alike, to share multiprocessors. */
	size_t least =
		sizeof(struct wpl_block) + (frame->errand != WPL_ERRAND_PERSIST && frame->n_jobs
	                                            ? WPL_TEAM / WPL_GROUP * WPL_GROUP_LOCAL_BYTES
	                                            : 0);
	cudaError_t error = cudaSetDevice(cuda_device);

	for (uint32_t bytes : {frame->fast_bytes, frame->first_fast_bytes})
		if (bytes > argument.shared_fast_bytes &&
		    wpl_kernel_fits(cuda_device, frame, least + bytes))
			argument.shared_fast_bytes = bytes;
	if (!error)
		error = cudaLaunchKernel((const void *)wpl_persistent, blocks, WPL_TEAM, arguments,
		                         least + argument.shared_fast_bytes, (cudaStream_t)stream);
	return error;
}

extern "C" const struct wpl_kernel WPL_JOIN(WPL_CATALOG, _kernel) = {wpl_kernel_load,
                                                                     wpl_kernel_launch};

#endif
