/* SPDX-License-Identifier: BSD-3-Clause */

/* A GPU as a gpudev device: opening, closing, and the kernels that run on it. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "driver.h"

#include <rte_atomic.h>
#include <rte_errno.h>

#define MAX_GPUS 32
/* Enough for each thread of the library's own kernel. */
#define STACK_BYTES 3072u

struct wpl_loaded {
	LIST_ENTRY(wpl_loaded) link;
	const struct wpl_kernel *kernel;
	uint32_t capacity;
};

struct wpl_launch {
	LIST_ENTRY(wpl_launch) link;
	struct wpl_cuda *cuda;
	cudaStream_t stream;
	uint32_t blocks;
	uint32_t capacity;
	/* Of a pool. */
	const struct wpl_kernel *kernel;
	int failure; /* a cudaError_t */
	uint32_t n_streams;
	cudaStream_t streams[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct wpl_cuda gpus[MAX_GPUS];
static unsigned int n_open;
static unsigned int n_running;

/* Do what was put off, if no kernel runs any more. */
static void catch_up(void)
{
	if (n_running)
		return;
	wpl_cuda_pinning_freeze(false);
	for (struct wpl_cuda *cuda = gpus; cuda < gpus + MAX_GPUS; cuda++) {
		if (!cuda->stream)
			continue;
		wpl_cuda_memory_trim(cuda);
		if (!cuda->users)
			wpl_cuda_memory_close(cuda);
	}
}

/*
 * CUDA cannot enlarge the threads' stacks while a kernel runs, so a second engine with a deeper
 * kernel would never start. If the memory is lacking, one engine still works.
 */
static void reserve_stacks(void)
{
	size_t bytes = 0;

	if (!n_running && !wpl_cuda_errno(cudaDeviceGetLimit(&bytes, cudaLimitStackSize)) &&
	    bytes < STACK_BYTES)
		wpl_cuda_errno(cudaDeviceSetLimit(cudaLimitStackSize, STACK_BYTES));
}

static int load_once(struct wpl_cuda *cuda, const struct wpl_kernel *kernel, uint32_t *capacity,
                     char *why, size_t why_size)
{
	struct wpl_loaded *loaded = LIST_FIRST(&cuda->loaded);
	cudaError_t result = cudaSetDevice(cuda->index);

	while (loaded && loaded->kernel != kernel)
		loaded = LIST_NEXT(loaded, link);
	if (!loaded && result == cudaSuccess)
		reserve_stacks();
	if (loaded)
		*capacity = loaded->capacity;
	else if (result == cudaSuccess)
		result = (cudaError_t)kernel->load(cuda->index, capacity);

	if (result == cudaErrorNoKernelImageForDevice || result == cudaErrorUnsupportedPtxVersion) {
		wpl_cuda_errno(result);
		snprintf(why, why_size,
		         "this build has no kernel that the %s and its driver can run: build again "
		         "for this card, or update the driver",
		         cuda->device.name);
		return -ENODEV;
	}
	if (result != cudaSuccess)
		return wpl_cuda_explain(result, "cannot load the kernel", why, why_size);
	if (*capacity == 0) {
		snprintf(why, why_size, "the kernel is too large for the %s: use the cpu engine",
		         cuda->device.name);
		return -ENODEV;
	}
	/* Without memory to note it in, it is merely loaded again next time. */
	if (!loaded && (loaded = malloc(sizeof(*loaded)))) {
		*loaded = (struct wpl_loaded){.kernel = kernel, .capacity = *capacity};
		LIST_INSERT_HEAD(&cuda->loaded, loaded, link);
	}
	return 0;
}

static int device_load(struct wpl_device *device, const struct wpl_kernel *kernel,
                       uint32_t *capacity, uint32_t *vacant, char *why, size_t why_size)
{
	struct wpl_cuda *cuda = (struct wpl_cuda *)device;

	pthread_mutex_lock(&lock);
	int error = load_once(cuda, kernel, capacity, why, why_size);

	*vacant = error ? 0 : *capacity;
	/* Each running kernel takes its share of the GPU, counted in this kernel's blocks. */
	for (struct wpl_launch *other = LIST_FIRST(&cuda->launches); other && *vacant;
	     other = LIST_NEXT(other, link)) {
		uint64_t taken = ((uint64_t)other->blocks * *capacity + other->capacity - 1) /
		                 other->capacity;

		*vacant -= (uint32_t)RTE_MIN(taken, (uint64_t)*vacant);
	}
	pthread_mutex_unlock(&lock);
	return error;
}

static int start(struct wpl_launch *launch, const struct wpl_kernel *kernel,
                 const struct wpl_frame *frame, char *why, size_t why_size)
{
	struct wpl_cuda *cuda = launch->cuda;
	int error = load_once(cuda, kernel, &launch->capacity, why, why_size);

	if (!error)
		error = wpl_cuda_explain(
			cudaStreamCreateWithFlags(&launch->stream, cudaStreamNonBlocking),
			"cannot create a CUDA stream", why, why_size);
	if (error)
		return error;
	wpl_cuda_pinning_freeze(true);
	if (frame)
		error = wpl_cuda_explain((cudaError_t)kernel->launch(cuda->index, frame,
		                                                     launch->blocks,
		                                                     launch->stream),
		                         "cannot launch the kernel", why, why_size);
	if (error) {
		wpl_cuda_errno(cudaStreamDestroy(launch->stream));
		catch_up();
		return error;
	}
	LIST_INSERT_HEAD(&cuda->launches, launch, link);
	n_running++;
	return 0;
}

static int device_launch(struct wpl_device *device, const struct wpl_kernel *kernel,
                         const struct wpl_frame *frame, uint32_t blocks, struct wpl_launch **out,
                         char *why, size_t why_size)
{
	struct wpl_launch *launch = malloc(sizeof(*launch));

	if (!launch) {
		snprintf(why, why_size, "out of memory");
		return -ENOMEM;
	}
	*launch = (struct wpl_launch){.cuda = (struct wpl_cuda *)device, .blocks = blocks};
	pthread_mutex_lock(&lock);
	int error = start(launch, kernel, frame, why, why_size);

	pthread_mutex_unlock(&lock);
	if (error)
		free(launch);
	else
		*out = launch;
	return error;
}

static void destroy_streams(struct wpl_launch *launch)
{
	while (launch->n_streams)
		wpl_cuda_errno(cudaStreamDestroy(launch->streams[--launch->n_streams]));
}

static int device_open_streams(struct wpl_device *device, const struct wpl_kernel *kernel,
                               uint32_t n_streams, struct wpl_launch **out, char *why,
                               size_t why_size)
{
	struct wpl_launch *launch = calloc(1, sizeof(*launch) + n_streams * sizeof(cudaStream_t));
	int error;

	if (!launch) {
		snprintf(why, why_size, "out of memory");
		return -ENOMEM;
	}
	launch->cuda = (struct wpl_cuda *)device;
	launch->kernel = kernel;
	error = wpl_cuda_explain(cudaSetDevice(launch->cuda->index), "cannot use the GPU", why,
	                         why_size);
	while (!error && launch->n_streams < n_streams) {
		/* Lower numbers go first, and CUDA clamps them to what the GPU has. */
		int priority = launch->n_streams + WPL_SHIFT_STREAMS < n_streams ? -1 : 0;

		error = wpl_cuda_explain(
			cudaStreamCreateWithPriority(&launch->streams[launch->n_streams],
		                                     cudaStreamNonBlocking, priority),
			"cannot create a CUDA stream", why, why_size);
		launch->n_streams += !error;
	}
	pthread_mutex_lock(&lock);
	error = error ? error : start(launch, kernel, NULL, why, why_size);
	pthread_mutex_unlock(&lock);
	if (error) {
		destroy_streams(launch);
		free(launch);
	} else {
		*out = launch;
	}
	return error;
}

static void device_fire(struct wpl_launch *launch, uint32_t stream, const struct wpl_frame *frame,
                        uint32_t blocks)
{
	int result =
		launch->kernel->launch(launch->cuda->index, frame, blocks, launch->streams[stream]);

	if (wpl_cuda_errno((cudaError_t)result))
		__atomic_store_n(&launch->failure, result, __ATOMIC_RELAXED);
}

static int outcome(cudaError_t result, char *why, size_t why_size)
{
	if (result == cudaErrorLaunchTimeout) {
		wpl_cuda_errno(result);
		snprintf(why, why_size,
		         "a display's watchdog ended the kernel: use a GPU that drives no display");
		return -EIO;
	}
	return wpl_cuda_explain(result, "the kernel crashed", why, why_size) ? -EIO : 0;
}

static int device_poll(struct wpl_launch *launch, char *why, size_t why_size)
{
	cudaError_t result = cudaSetDevice(launch->cuda->index);

	if (result == cudaSuccess)
		result = cudaStreamQuery(launch->stream);
	if (result == cudaSuccess && launch->kernel) {
		result = (cudaError_t)__atomic_load_n(&launch->failure, __ATOMIC_RELAXED);
		if (result == cudaSuccess)
			return 1;
	}
	if (result != cudaErrorNotReady)
		return outcome(result, why, why_size);
	wpl_cuda_errno(result);
	return 1;
}

static int device_join(struct wpl_launch *launch, char *why, size_t why_size)
{
	wpl_cuda_errno(cudaSetDevice(launch->cuda->index));

	int error = outcome(cudaStreamSynchronize(launch->stream), why, why_size);

	for (uint32_t i = 0; !error && i < launch->n_streams; i++)
		error = outcome(cudaStreamSynchronize(launch->streams[i]), why, why_size);
	destroy_streams(launch);
	wpl_cuda_errno(cudaStreamDestroy(launch->stream));
	pthread_mutex_lock(&lock);
	LIST_REMOVE(launch, link);
	n_running--;
	catch_up();
	pthread_mutex_unlock(&lock);
	free(launch);
	return error;
}

static void device_close(struct wpl_device *device)
{
	struct wpl_cuda *cuda = (struct wpl_cuda *)device;
	struct wpl_loaded *next;

	pthread_mutex_lock(&lock);
	if (--cuda->users == 0) {
		if (cuda->ours)
			rte_gpu_close(device->id);
		for (struct wpl_loaded *loaded = LIST_FIRST(&cuda->loaded); loaded; loaded = next) {
			next = LIST_NEXT(loaded, link);
			free(loaded);
		}
		LIST_INIT(&cuda->loaded);
		catch_up();
		if (--n_open == 0)
			wpl_cuda_pinning_stop();
	}
	pthread_mutex_unlock(&lock);
}

/* rte_gpu_comm_create_list() loses a block for each list, and leaves a failed list registered. */
static int gpu_close(struct rte_gpu *gpu)
{
	wpl_cuda_free_all(gpu->process_private);
	wpl_cuda_unregister_all(gpu->process_private);
	return 0;
}

/* Every list asks for this, and can do without. With no function here, gpudev logs an error. */
static int gpu_cpu_map(struct rte_gpu *gpu __rte_unused, size_t bytes __rte_unused,
                       void *start __rte_unused, void **mapped __rte_unused)
{
	return -ENOTSUP;
}

/* The lists lie in host memory, so the order of the lcore's own writes is all there is to keep. */
static int gpu_wmb(struct rte_gpu *gpu __rte_unused)
{
	rte_io_wmb();
	return 0;
}

static struct rte_gpu *gpu_create(struct wpl_cuda *cuda, const struct wpl_gpu_info *info)
{
	char name[RTE_DEV_NAME_MAX_LEN];

	snprintf(name, sizeof(name), "warpline_cuda%d", cuda->index);

	struct rte_gpu *gpu = rte_gpu_allocate(name);

	if (!gpu)
		return NULL;
	gpu->process_private = cuda;
	gpu->ops = (struct rte_gpu_ops){
		.dev_close = gpu_close,
		.mem_alloc = wpl_cuda_alloc,
		.mem_free = wpl_cuda_free,
		.mem_register = wpl_cuda_register,
		.mem_unregister = wpl_cuda_unregister,
		.mem_cpu_map = gpu_cpu_map,
		.wmb = gpu_wmb,
	};
	gpu->mpshared->info.processor_count = info->multiprocessors;
	gpu->mpshared->info.total_memory = info->memory_bytes;
	gpu->mpshared->info.page_size = WPL_GPU_PAGE_BYTES;
	gpu->mpshared->info.numa_node = (int16_t)info->numa_node;
	rte_gpu_complete_new(gpu);
	return gpu;
}

static int first_open(struct wpl_cuda *cuda, int index, const struct wpl_gpu_info *info, char *why,
                      size_t why_size)
{
	static const struct wpl_device_ops ops = {
		.copy = wpl_cuda_copy,
		.zero = wpl_cuda_zero,
		.close = device_close,
		.load = device_load,
		.launch = device_launch,
		.open_streams = device_open_streams,
		.fire = device_fire,
		.poll = device_poll,
		.join = device_join,
	};

	if (!cuda->device.ops)
		pthread_mutex_init(&cuda->lock, NULL);
	cuda->index = index;
	cuda->device.ops = &ops;
	cuda->device.numa_node = info->numa_node;
	snprintf(cuda->device.name, sizeof(cuda->device.name), "%s", info->name);
	if (wpl_cuda_explain(wpl_cuda_memory_open(cuda),
	                     "cannot use the GPU (nvidia-smi shows who else does)", why, why_size))
		return -ENODEV;

	struct rte_gpu *gpu = rte_gpu_get_by_name(info->pci_address);

	cuda->ours = !gpu;
	if (!gpu)
		gpu = gpu_create(cuda, info);
	if (!gpu) {
		int error = rte_errno;

		snprintf(why, why_size,
		         "gpudev refused a new device (%s): run as the primary process, with some "
		         "EAL memory free",
		         rte_strerror(error));
		return -error;
	}
	cuda->device.id = gpu->mpshared->info.dev_id;
	if (n_open++ == 0)
		wpl_cuda_pinning_start();
	return 0;
}

int wpl_cuda_device_open(uint32_t index, struct wpl_device **device, char *why, size_t why_size)
{
	struct wpl_gpu_info info = {.size = sizeof(info)};
	int error = wpl_gpu_describe(index, &info, why, why_size);

	if (error)
		return error;
	if (index >= MAX_GPUS) {
		snprintf(why, why_size, "only GPUs 0-%d can be used: set CUDA_VISIBLE_DEVICES",
		         MAX_GPUS - 1);
		return -ENODEV;
	}

	struct wpl_cuda *cuda = &gpus[index];

	pthread_mutex_lock(&lock);
	if (!cuda->users)
		error = first_open(cuda, (int)index, &info, why, why_size);
	if (error) {
		catch_up();
	} else {
		cuda->users++;
		*device = &cuda->device;
	}
	pthread_mutex_unlock(&lock);
	return error;
}
