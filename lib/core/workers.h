/* SPDX-License-Identifier: BSD-3-Clause */

/* An lcore of the engine, as the heartbeat sees it. */
#ifndef WPL_CORE_WORKERS_H
#define WPL_CORE_WORKERS_H

#include <time.h>

#include "core/engine.h"

/* In wpl_worker.call. Above these, it counts the calls. */
#define WPL_CALL_INSIDE 1u
#define WPL_CALL_RELIEVED 2u /* another thread is serving its ports */
#define WPL_CALL_STEP 4u

/* Bit N of a mask stands for lane N. */
struct wpl_worker {
	WPL_ALIGNED(128) struct wpl_engine *engine;
	const struct wpl_cpu_team *team;
	uint64_t receives;
	uint64_t serves;
	uint64_t sends;
	unsigned int lcore;
	uint32_t ended;

	/* On the cpu engine: its latest call of the data path, for one slice or one job. */
	uint32_t call;
	uint32_t call_lane;
	clockid_t cpu_clock; /* set before its first call */
};

/*
 * If the worker is still in this call, do a round of its work on the ports, which it then waits
 * for. False if there was nothing to do.
 */
bool wpl_worker_relieve(struct wpl_worker *worker, uint32_t call);

#endif
