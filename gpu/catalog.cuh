/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The template of a catalog's kernel; see cpu/catalog.h. Loading and launching are compiled here,
 * beside the kernel, because each program and library has a CUDA runtime of its own.
 */
#ifndef WPL_GPU_CATALOG_CUH
#define WPL_GPU_CATALOG_CUH

#include "core/catalog.h"
#include "persistent.cuh"

static int wpl_kernel_load(int cuda_device, uint32_t *capacity)
{
	int per_multiprocessor = 0, multiprocessors = 0;
	cudaError_t error = cudaSetDevice(cuda_device);

	if (!error)
		error = cudaFuncSetAttribute(wpl_persistent,
		                             cudaFuncAttributeMaxDynamicSharedMemorySize,
		                             sizeof(struct wpl_block));
	if (!error)
		error = cudaOccupancyMaxActiveBlocksPerMultiprocessor(
			&per_multiprocessor, wpl_persistent, WPL_TEAM, sizeof(struct wpl_block));
	if (!error)
		error = cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount,
		                               cuda_device);
	*capacity = per_multiprocessor * multiprocessors;
	return error;
}

static int wpl_kernel_launch(int cuda_device, const struct wpl_frame *frame, uint32_t blocks,
                             void *stream)
{
	void *arguments[] = {(void *)frame};
	cudaError_t error = cudaSetDevice(cuda_device);

	if (!error)
		error = cudaLaunchKernel((const void *)wpl_persistent, blocks, WPL_TEAM, arguments,
		                         sizeof(struct wpl_block), (cudaStream_t)stream);
	return error;
}

extern "C" const struct wpl_kernel WPL_JOIN(WPL_CATALOG, _kernel) = {wpl_kernel_load,
                                                                     wpl_kernel_launch};

#endif
