/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The gpudev driver for CUDA devices: what its files share.
 *
 * A persistent kernel never ends by itself, so a CUDA call that waits for the device would wait for
 * ever. Nothing here uses the default stream, and unpinning and freeing to the system are put off
 * until no kernel of ours runs on any GPU.
 */
#ifndef WPL_DRIVER_DRIVER_H
#define WPL_DRIVER_DRIVER_H

#include <pthread.h>
#include <sys/queue.h>

#include <cuda_runtime_api.h>
#include <gpudev_driver.h>

#include "core/device.h"

struct wpl_cuda {
	struct wpl_device device; /* first, so that the two pointers convert */
	int index;                /* CUDA's */

	/* Under the lock of device.c. */
	unsigned int users;
	bool ours; /* not probed by the EAL */
	LIST_HEAD(, wpl_loaded) loaded;
	LIST_HEAD(, wpl_launch) launches;

	/* Under `lock`. */
	pthread_mutex_t lock;
	cudaStream_t stream; /* for copies and allocations */
	cudaMemPool_t pool;  /* NULL where the device has no stream-ordered allocator */
	uint8_t *staging;
	LIST_HEAD(, wpl_block) blocks;
};

/* 0, or a negative errno for the result, which no longer lingers as the thread's last error. */
int wpl_cuda_errno(cudaError_t result);

/* The same, and on failure `why` gets "WHAT: CUDA's message". */
int wpl_cuda_explain(cudaError_t result, const char *what, char *why, size_t why_size);

/* Device memory: memory.c. */
cudaError_t wpl_cuda_memory_open(struct wpl_cuda *cuda);
int wpl_cuda_alloc(struct rte_gpu *gpu, size_t bytes, unsigned int align, void **start);
int wpl_cuda_free(struct rte_gpu *gpu, void *start);
void wpl_cuda_free_all(struct wpl_cuda *cuda);
int wpl_cuda_copy(struct wpl_device *device, void *to, const void *from, size_t bytes);
int wpl_cuda_zero(struct wpl_device *device, void *to, size_t bytes);
/* These two block, so no kernel may be running. */
void wpl_cuda_memory_trim(struct wpl_cuda *cuda);
void wpl_cuda_memory_close(struct wpl_cuda *cuda);

/* Host memory, which is pinned for all GPUs at once: pinning.c. */
void wpl_cuda_pinning_start(void);
void wpl_cuda_pinning_stop(void);
void wpl_cuda_pinning_freeze(bool frozen);
int wpl_cuda_register(struct rte_gpu *gpu, size_t bytes, void *start);
int wpl_cuda_unregister(struct rte_gpu *gpu, void *start);
void wpl_cuda_unregister_all(const struct wpl_cuda *cuda);

#endif
