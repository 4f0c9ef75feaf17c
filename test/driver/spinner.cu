/* SPDX-License-Identifier: BSD-3-Clause */

#include "spinner.h"

#include "dp/team.h"

/* A call that wrongly waits for the kernel then finds it ended, and the test fails. */
#define LIFE_NS 5000000000ull

static __global__ void spin(struct spinner *spinner)
{
	uint64_t born = wpl_clock_ns();

	while (!spinner->quit && wpl_clock_ns() - born < LIFE_NS) {
		const volatile uint32_t *address = spinner->address;

		if (!address)
			continue;
		__threadfence_system();
		spinner->value = *address;
		__threadfence_system();
		spinner->address = NULL;
	}
}

static int load(int, uint32_t *capacity)
{
	cudaFuncAttributes attributes;

	*capacity = 8;
	return cudaFuncGetAttributes(&attributes, spin);
}

static int launch(int, const struct wpl_frame *frame, uint32_t blocks, void *stream)
{
	spin<<<blocks, 1, 0, (cudaStream_t)stream>>>((struct spinner *)frame);
	return cudaGetLastError();
}

const struct wpl_kernel spinner_kernel = {load, launch};
