/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A gpudev device, with the few things that gpudev has no call for: copying and running a kernel.
 *
 * Memory is allocated and registered with rte_gpu_* alone. Device addresses of registered host
 * memory equal the host's. Devices belong to the process, so engines share them, and every function
 * here may be called from any thread.
 */
#ifndef WPL_CORE_DEVICE_H
#define WPL_CORE_DEVICE_H

#include <warpline/warpline.h>

/* The page of GPUDirect. Memory that is allocated with this alignment can be mapped by a NIC. */
#define WPL_GPU_PAGE_BYTES ((size_t)64 << 10)

/* The last of a pool. Long launches for jobs take turns on them, and yield to all others. */
#define WPL_SHIFT_STREAMS 2u

struct wpl_frame;

/* The entry points of a kernel built from a catalog. They return a cudaError_t. */
struct wpl_kernel {
	/* Load the kernel on a CUDA device, and tell how many of its blocks fit on the whole GPU.
	 */
	int (*load)(int cuda_device, uint32_t *capacity);
	int (*launch)(int cuda_device, const struct wpl_frame *frame, uint32_t blocks,
	              void *stream);
};

struct wpl_device;
struct wpl_launch;

/* Each returns 0 or a negative errno, and on failure writes cause and remedy to `why`. */
struct wpl_device_ops {
	/* Either way between host and device memory. Done on return; never waits for a kernel. */
	int (*copy)(struct wpl_device *device, void *to, const void *from, size_t bytes);
	/* Likewise. */
	int (*zero)(struct wpl_device *device, void *to, size_t bytes);
	/* Drop a reference. The last one releases the gpudev device, if we made it. */
	void (*close)(struct wpl_device *device);

	/* The rest is NULL for the host-memory twin. */

	/* Load a kernel. `capacity` is how many blocks fit; `vacant`, beside the running kernels.
	 */
	int (*load)(struct wpl_device *device, const struct wpl_kernel *kernel, uint32_t *capacity,
	            uint32_t *vacant, char *why, size_t why_size);
	/* Start it on a stream of its own. Until the join, whatever would block is put off. */
	int (*launch)(struct wpl_device *device, const struct wpl_kernel *kernel,
	              const struct wpl_frame *frame, uint32_t blocks, struct wpl_launch **launch,
	              char *why, size_t why_size);
	/* In place of that, make a pool of streams, which counts as running until the join. */
	int (*open_streams)(struct wpl_device *device, const struct wpl_kernel *kernel,
	                    uint32_t n_streams, struct wpl_launch **launch, char *why,
	                    size_t why_size);
	/* Queue a kernel on one of them. A failure shows in `poll`. */
	void (*fire)(struct wpl_launch *launch, uint32_t stream, const struct wpl_frame *frame,
	             uint32_t blocks);
	/* 1 while it runs, 0 once it has ended, -EIO if it crashed. */
	int (*poll)(struct wpl_launch *launch, char *why, size_t why_size);
	/* Wait for its end, and free `launch`. -EIO if it crashed. */
	int (*join)(struct wpl_launch *launch, char *why, size_t why_size);
};

struct wpl_device {
	const struct wpl_device_ops *ops;
	int16_t id;    /* gpudev's */
	int numa_node; /* -1: unknown */
	char name[96];
	uint64_t allocated_bytes; /* on a GPU, by our own driver; read it atomically */
};

/* The host-memory twin, for the cpu engine. */
int wpl_host_device_open(struct wpl_device **device, char *why, size_t why_size);

/*
 * GPU number `index`, in CUDA's order: the device that EAL probed at its PCI address if there is
 * one, else a device of our own driver. -ENODEV without a usable one, or in a build without CUDA.
 */
int wpl_cuda_device_open(uint32_t index, struct wpl_device **device, char *why, size_t why_size);

#endif
