/* SPDX-License-Identifier: BSD-3-Clause */

/* A tiny persistent kernel that reads words on request. It takes this struct as its frame. */
#ifndef TEST_DRIVER_SPINNER_H
#define TEST_DRIVER_SPINNER_H

#include "core/device.h"

struct spinner {
	const volatile uint32_t *volatile address; /* the kernel sets it to NULL once it has read */
	volatile uint32_t value;
	volatile uint32_t quit;
};

#ifdef __cplusplus
extern "C" const struct wpl_kernel spinner_kernel;
#else
extern const struct wpl_kernel spinner_kernel;
#endif

#endif
