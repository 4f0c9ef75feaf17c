/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The template of a catalog's kernel; see cpu/catalog.h. Loading and launching are compiled here,
 * beside the kernel, because each program and library has a CUDA runtime of its own.
 */
#ifndef WPL_GPU_CATALOG_CUH
#define WPL_GPU_CATALOG_CUH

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

static int wpl_kernel_launch(int cuda_device, const struct wpl_frame *frame, uint32_t blocks,
                             void *stream)
{
	struct wpl_frame argument = *frame;
	void *arguments[] = {&argument};
	/* A launch for a burst runs jobs beside its slice. */
	size_t least =
		sizeof(struct wpl_block) + (frame->errand == WPL_ERRAND_BURST && frame->n_jobs
	                                            ? WPL_TEAM / WPL_GROUP * WPL_GROUP_LOCAL_BYTES
	                                            : 0);
	size_t with_fast = least + frame->fast_bytes;
	uint32_t capacity = 0;
	int most_shared = 0;
	cudaError_t error = cudaSetDevice(cuda_device);

	/* Errands need not all fit at once, and have no time to ask. */
	if (!error && frame->errand != WPL_ERRAND_PERSIST)
		error = cudaDeviceGetAttribute(
			&most_shared, cudaDevAttrMaxSharedMemoryPerBlockOptin, cuda_device);
	else if (!error && frame->fast_bytes)
		error = wpl_kernel_capacity(cuda_device, with_fast, &capacity);
	argument.fast_is_shared = frame->errand != WPL_ERRAND_MAIL &&
	                          (blocks <= capacity || with_fast <= (size_t)most_shared);
	if (!error)
		error = cudaLaunchKernel((const void *)wpl_persistent, blocks, WPL_TEAM, arguments,
		                         argument.fast_is_shared ? with_fast : least,
		                         (cudaStream_t)stream);
	return error;
}

extern "C" const struct wpl_kernel WPL_JOIN(WPL_CATALOG, _kernel) = {wpl_kernel_load,
                                                                     wpl_kernel_launch};

#endif
