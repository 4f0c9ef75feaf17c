/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A workload moved into a pool in GPU memory, so that only descriptors and verdicts cross the link.
 * The host cannot give its packets new addresses, so its flows expire between the passes instead.
 * It is for stages that rewrite nothing. For the cpu engine, host memory stands in.
 */
#ifndef BENCH_RESIDENT_H
#define BENCH_RESIDENT_H

#include "point.h"

struct resident {
	struct workload *workload;
	struct workload on_host; /* as it was */
	/* What the pool came with. */
	int32_t ops_index;
	void *pool_data;
};

/* Move the point's traffic. If that fails, so does the point, and the traffic is as it was. */
bool resident_begin(struct resident *resident, const struct bench *bench,
                    const struct point *point);
void resident_end(struct resident *resident);

#endif
