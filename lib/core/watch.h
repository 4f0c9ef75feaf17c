/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * How long the data path has made no progress. A false alarm is worse than a late one, so only such
 * time counts as the data path has had to itself:
 *
 *  - On the GPU, the time for which a lane's oldest unfinished burst has been the same. The status
 *    words show that whatever the lcores do. The persistent kernel says how long it has had the
 *    GPU, which other processes may share.
 *  - On the cpu engine, the CPU time that an lcore has spent in one call. Lcores spin while they
 *    wait for each other, so it counts only as far as all that are stuck have had a CPU.
 *
 * Time in which an edit keeps the gate closed and waits for the host does not count.
 */
#ifndef WPL_CORE_WATCH_H
#define WPL_CORE_WATCH_H

#include "core/workers.h"

/* A lane of the GPU, or an lcore of the cpu engine. */
struct wpl_watched {
	uint64_t work;   /* its burst or call at the last look, or 0 */
	uint64_t cpu_ns; /* the lcore's clock then */
	uint64_t stuck_ns;
	bool same; /* it had that work at the look before too */
};

struct wpl_watch {
	struct wpl_engine *engine;
	uint64_t timeout_ns;
	uint32_t patches_done;
	uint32_t awake_us;
	uint32_t count;
	struct wpl_watched *watched;
};

int wpl_watch_init(struct wpl_watch *watch, struct wpl_engine *engine, uint64_t timeout_ns);
void wpl_watch_free(struct wpl_watch *watch);

/* Look again, `elapsed_ns` after the last time, and return what has been stuck the longest. */
const struct wpl_watched *wpl_watch_look(struct wpl_watch *watch, uint64_t elapsed_ns);

#endif
