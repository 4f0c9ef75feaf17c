/* SPDX-License-Identifier: BSD-3-Clause */

/* rte_gpu_mem_register() on cudaHostRegister(). ranges.h has the rules. */
#include <errno.h>
#include <unistd.h>

#include "driver.h"
#include "ranges.h"

#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_log.h>
#include <rte_memory.h>

/* A list registers a piece for each item. Pinning EAL memory in these units saves most calls. */
#define GRANULE_BYTES ((size_t)2 << 20)
#define CALLBACK_NAME "warpline_cuda"

/* gpudev reports every failure of a driver as EPERM, so the cause goes to the log. */
#define COMPLAIN(...) RTE_LOG(ERR, USER1, "warpline: " __VA_ARGS__)

static int pin(struct wpl_span span)
{
	void *start = (void *)span.start;
	void *seen_as = NULL;
	cudaError_t result = cudaHostRegister(start, span.end - span.start,
	                                      cudaHostRegisterPortable | cudaHostRegisterMapped);

	if (result != cudaSuccess) {
		COMPLAIN("cannot pin %zu bytes at %p: %s\n", (size_t)(span.end - span.start), start,
		         cudaGetErrorString(result));
		return wpl_cuda_errno(result);
	}
	if (wpl_cuda_errno(cudaHostGetDevicePointer(&seen_as, start, 0)) || seen_as != start) {
		COMPLAIN("this GPU does not see host memory at the host's addresses: use the cpu "
		         "engine\n");
		wpl_cuda_errno(cudaHostUnregister(start));
		return -ENOTSUP;
	}
	return 0;
}

static void unpin(struct wpl_span span)
{
	wpl_cuda_errno(cudaHostUnregister((void *)span.start));
}

/* The EAL takes this lock inside its allocator, so nothing under it may allocate from the EAL. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct wpl_ranges ranges = {
	.pin = pin,
	.unpin = unpin,
	/* Some Linux versions refuse to pin 2 GB in one call. */
	.max_pin_bytes = (size_t)1 << 30,
};
static bool eal_is_watched;

static void on_memory_event(enum rte_mem_event event, const void *start, size_t bytes,
                            void *user __rte_unused)
{
	if (event != RTE_MEM_EVENT_FREE)
		return;
	pthread_mutex_lock(&lock);
	wpl_ranges_unmapped(&ranges, (struct wpl_span){(uintptr_t)start, (uintptr_t)start + bytes});
	pthread_mutex_unlock(&lock);
}

void wpl_cuda_pinning_start(void)
{
	/* ENOTSUP: with --legacy-mem or --no-huge, the EAL never gives pages back. */
	eal_is_watched = !rte_mem_event_callback_register(CALLBACK_NAME, on_memory_event, NULL) ||
	                 rte_errno == ENOTSUP;
}

void wpl_cuda_pinning_stop(void)
{
	rte_mem_event_callback_unregister(CALLBACK_NAME, NULL);
}

void wpl_cuda_pinning_freeze(bool frozen)
{
	pthread_mutex_lock(&lock);
	wpl_ranges_freeze(&ranges, frozen);
	pthread_mutex_unlock(&lock);
}

static struct wpl_span round_out(const void *start, size_t bytes, uintptr_t unit)
{
	return (struct wpl_span){RTE_ALIGN_FLOOR((uintptr_t)start, unit),
	                         RTE_ALIGN_CEIL((uintptr_t)start + bytes, unit)};
}

/* The pages to pin for a piece. True if they are the EAL's own. */
static bool pages_of(const void *start, size_t bytes, struct wpl_span *pages)
{
	const struct rte_memseg_list *list = rte_mem_virt2memseg_list(start);

	if (!list || list->external ||
	    bytes > (uintptr_t)list->base_va + list->len - (uintptr_t)start) {
		*pages = round_out(start, bytes, (uintptr_t)sysconf(_SC_PAGESIZE));
		return false;
	}
	/* Without hugepages the whole list is mapped; with them, only the pages in use. */
	*pages = round_out(start, bytes,
	                   rte_eal_has_hugepages() ? RTE_MIN(list->page_sz, GRANULE_BYTES)
	                                           : GRANULE_BYTES);
	pages->start = RTE_MAX(pages->start, (uintptr_t)list->base_va);
	pages->end = RTE_MIN(pages->end, (uintptr_t)list->base_va + list->len);
	return true;
}

int wpl_cuda_register(struct rte_gpu *gpu, size_t bytes, void *start)
{
	const struct wpl_cuda *cuda = gpu->process_private;
	struct wpl_span pages;
	bool watched = pages_of(start, bytes, &pages) && eal_is_watched;
	int error = wpl_cuda_errno(cudaSetDevice(cuda->index));

	if (error)
		return error;
	if (pages.end <= (uintptr_t)start)
		return -EINVAL;
	pthread_mutex_lock(&lock);
	error = wpl_ranges_claim(&ranges, cuda, start, pages, watched);
	pthread_mutex_unlock(&lock);
	if (error == -EBUSY)
		COMPLAIN("the memory at %p was given up while a kernel ran, and cannot be pinned "
		         "again until all GPU engines have stopped: take it from the EAL, and "
		         "reserve that memory at start (--socket-mem or --legacy-mem)\n",
		         start);
	return error;
}

int wpl_cuda_unregister(struct rte_gpu *gpu, void *start)
{
	const struct wpl_cuda *cuda = gpu->process_private;

	/* After a kernel's crash every CUDA call fails, but the books must still be kept. */
	wpl_cuda_errno(cudaSetDevice(cuda->index));
	pthread_mutex_lock(&lock);
	int error = wpl_ranges_release(&ranges, cuda, start);

	pthread_mutex_unlock(&lock);
	return error;
}

void wpl_cuda_unregister_all(const struct wpl_cuda *cuda)
{
	pthread_mutex_lock(&lock);
	wpl_ranges_release_all(&ranges, cuda);
	pthread_mutex_unlock(&lock);
}
