/* SPDX-License-Identifier: BSD-3-Clause */

/* Stands in for the CUDA driver in a build without the toolkit. */
#include <errno.h>
#include <stdio.h>

#include "core/device.h"

static int absent(char *why, size_t why_size)
{
	if (why)
		snprintf(why, why_size,
		         "this build has no GPU support: put the CUDA toolkit's nvcc on PATH and "
		         "build again, or use the cpu engine");
	return -ENODEV;
}

int wpl_gpu_describe(uint32_t index, struct wpl_gpu_info *info, char *why, size_t why_size)
{
	(void)index;
	(void)info;
	return absent(why, why_size);
}

int wpl_cuda_device_open(uint32_t index, struct wpl_device **device, char *why, size_t why_size)
{
	(void)index;
	(void)device;
	return absent(why, why_size);
}
