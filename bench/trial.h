/* SPDX-License-Identifier: BSD-3-Clause */

/* One engine, from its creation to the check of its counters. */
#ifndef BENCH_TRIAL_H
#define BENCH_TRIAL_H

#include "replay.h"
#include "report.h"

/* The stages. NULL or false leaves one out. */
struct chain {
	const char *filter;
	const char *firewall;
	bool touch;
};

/* Exits on a bad setting or rule. It needs no EAL. `life_s` bounds the kernel's life. */
struct wpl_engine *trial_create(const struct options *options, const struct variant *variant,
                                const struct chain *chain, double life_s);

/* These return false, and note the error in `result`, if the engine has failed. */
bool trial_attach(struct wpl_engine *engine, uint16_t port, uint16_t peer, struct result *result);
bool trial_add_pool(struct wpl_engine *engine, struct rte_mempool *pool, struct result *result);
bool trial_start(struct wpl_engine *engine, struct result *result);
bool trial_wait(struct wpl_engine *engine, double seconds, struct result *result);

void trial_stop(struct wpl_engine *engine, struct result *result);

/* The engine must have counted the packets of `result`, and dropped none but by a stage's verdict.
 */
void trial_check_counters(struct wpl_engine *engine, struct result *result);

/* A replay through one variant of the engine. `result` comes with its names and variant set. */
void trial_replay(const struct options *options, const struct chain *chain,
                  struct workload *workload, double pace_pps, struct result *result);

#endif
