/* SPDX-License-Identifier: BSD-3-Clause */

/* The machine that is measured: its CPUs, memory and GPU, and the EAL on them. */
#ifndef BENCH_MACHINE_H
#define BENCH_MACHINE_H

#include <sched.h>

#include <warpline/warpline.h>

#include "options.h"

struct machine {
	char cpu_name[128];
	uint16_t cpus[CPU_SETSIZE]; /* those allowed: one of each core first, then their siblings */
	uint32_t n_cpus;
	uint32_t n_cores;
	bool hugepages;
	struct wpl_gpu_info gpu;
	uint32_t gpu_index;
	struct wpl_device *device; /* NULL unless the GPU is used */
};

void machine_survey(struct machine *machine);

/* Settle options->engine, and start the EAL with workers 1 to options->max_cores. */
void machine_start(struct machine *machine, struct options *options, uint64_t workload_bytes);

void machine_stop(struct machine *machine);

/* Keep a pool pinned, or no longer, so that the engine of each variant need not pin it again. */
void machine_pin(const struct machine *machine, struct rte_mempool *pool, bool pinned);

#endif
