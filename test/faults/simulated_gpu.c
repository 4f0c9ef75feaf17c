/* SPDX-License-Identifier: BSD-3-Clause */

#include "simulated_gpu.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "dp/gate.h"

#define BLOCKS 16u
#define IDLE_US 50

struct wpl_launch {
	struct wpl_slice slice;
	const struct wpl_frame *frame;
	pthread_t thread;
	uint32_t ended;
	uint32_t quit; /* it ended as it should */
};

static struct wpl_catalog simulated;
static uint32_t lent;

static void apply_patches(const struct wpl_frame *frame)
{
	struct wpl_mailbox *mailbox = frame->mailbox;
	uint32_t sent = wpl_load(&mailbox->patches_sent);

	if (sent == mailbox->patches_done)
		return;
	for (uint32_t at = mailbox->patches_done; at != sent; at++) {
		const struct wpl_patch *patch = &mailbox->patches[at % WPL_EDIT_RING];

		memcpy((void *)patch->addr, patch->data, sizeof(patch->data));
	}
	wpl_store(&mailbox->patches_done, sent);
}

static bool serve_lanes(const struct wpl_cpu_team *team)
{
	const struct wpl_frame *frame = team->frame;
	bool worked = false;

	/* In the midst of an edit, the gate is closed. */
	if (wpl_load(&frame->mailbox->patches_whole) != frame->mailbox->patches_done)
		return false;
	for (const struct wpl_lane_view *lane = frame->lanes; lane < frame->lanes + frame->n_lanes;
	     lane++) {
		worked |= simulated.serve_slice(team, lane);
		worked |= lane->jobs && simulated.serve_job(team, lane);
	}
	return worked;
}

static void *run_kernel(void *argument)
{
	struct wpl_launch *launch = argument;
	const struct wpl_frame *frame = launch->frame;
	struct wpl_cpu_team team = {frame, &launch->slice, 0};

	wpl_slice_init(frame, &launch->slice, 0);
	wpl_store(&frame->mailbox->running, 1);
	while (wpl_load(&frame->mailbox->command) == WPL_RUN) {
		apply_patches(frame);
		if (wpl_load(&lent) || !serve_lanes(&team))
			usleep(IDLE_US);
	}
	return wpl_load(&frame->mailbox->command) == WPL_QUIT ? launch : NULL;
}

/* A stage that traps ends its thread, so a second one tells the time and reports the end. */
static void *mind_kernel(void *argument)
{
	struct wpl_launch *launch = argument;
	pthread_t kernel;
	void *quit = NULL;

	if (!pthread_create(&kernel, NULL, run_kernel, launch)) {
		for (uint64_t looked_ns = wpl_clock_ns(); pthread_tryjoin_np(kernel, &quit);) {
			uint32_t us = (uint32_t)((wpl_clock_ns() - looked_ns) / 1000);

			looked_ns += (uint64_t)us * 1000;
			if (!wpl_load(&lent))
				wpl_fetch_add(&launch->frame->mailbox->awake_us, us);
			usleep(1000);
		}
	}
	wpl_store(&launch->quit, quit != NULL);
	wpl_store(&launch->ended, 1);
	return NULL;
}

/* NOLINTBEGIN(readability-non-const-parameter): these have the types of wpl_device_ops. */

static int load(struct wpl_device *device __attribute__((unused)),
                const struct wpl_kernel *kernel __attribute__((unused)), uint32_t *capacity,
                uint32_t *vacant, char *why __attribute__((unused)),
                size_t why_size __attribute__((unused)))
{
	*capacity = *vacant = BLOCKS;
	return 0;
}

static int launch_kernel(struct wpl_device *device __attribute__((unused)),
                         const struct wpl_kernel *kernel __attribute__((unused)),
                         const struct wpl_frame *frame, uint32_t blocks __attribute__((unused)),
                         struct wpl_launch **out, char *why __attribute__((unused)),
                         size_t why_size __attribute__((unused)))
{
	struct wpl_launch *launch = aligned_alloc(_Alignof(struct wpl_launch), sizeof(*launch));

	if (!launch)
		abort();
	*launch = (struct wpl_launch){.frame = frame};
	*out = launch;
	return -pthread_create(&launch->thread, NULL, mind_kernel, launch);
}

/* NOLINTEND(readability-non-const-parameter) */

static int poll_kernel(struct wpl_launch *launch, char *why, size_t why_size)
{
	if (!wpl_load(&launch->ended))
		return 1;
	if (wpl_load(&launch->quit))
		return 0;
	snprintf(why, why_size, "the kernel crashed");
	return -EIO;
}

static int join_kernel(struct wpl_launch *launch, char *why, size_t why_size)
{
	int error;

	pthread_join(launch->thread, NULL);
	error = poll_kernel(launch, why, why_size);
	free(launch);
	return error;
}

const struct wpl_catalog *simulate_gpu(const struct wpl_catalog *catalog)
{
	static const struct wpl_kernel none;

	simulated = *catalog;
	simulated.kernel = &none;
	return &simulated;
}

void simulate_another_process(bool has_the_gpu)
{
	wpl_store(&lent, has_the_gpu);
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names. */

__typeof__(wpl_gpu_describe) __real_wpl_gpu_describe, __wrap_wpl_gpu_describe;
__typeof__(wpl_cuda_device_open) __real_wpl_cuda_device_open, __wrap_wpl_cuda_device_open;

int __wrap_wpl_gpu_describe(uint32_t index, struct wpl_gpu_info *info, char *why, size_t why_size)
{
	return simulated.kernel ? 0 : __real_wpl_gpu_describe(index, info, why, why_size);
}

int __wrap_wpl_cuda_device_open(uint32_t index, struct wpl_device **opened, char *why,
                                size_t why_size)
{
	static struct wpl_device_ops ops;
	static struct wpl_device device;
	int error;

	if (!simulated.kernel)
		return __real_wpl_cuda_device_open(index, opened, why, why_size);
	error = wpl_host_device_open(opened, why, why_size);
	if (error)
		return error;
	device = **opened;
	ops = *device.ops;
	ops.load = load;
	ops.launch = launch_kernel;
	ops.poll = poll_kernel;
	ops.join = join_kernel;
	device.ops = &ops;
	*opened = &device;
	return 0;
}

/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
