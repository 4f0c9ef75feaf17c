/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A workload whose bytes lie in the GPU's memory, so that only descriptors and verdicts cross the
 * link. The host cannot give its packets new addresses, so its flows expire between the passes.
 * It is for stages that rewrite nothing. Without a GPU, the bytes go to the cpu engine's device.
 */
#ifndef BENCH_RESIDENT_H
#define BENCH_RESIDENT_H

#include "sweep.h"

struct resident {
	struct workload *workload;
	struct novelty novelty; /* as it was */
	struct wpl_device *device;
	bool own_device;
	uint8_t *bytes_dev;
};

/* False if the device has no room; the workload is then as it was. */
bool resident_begin(struct resident *resident, const struct bench *bench, struct traffic *traffic);
void resident_end(struct resident *resident);

#endif
