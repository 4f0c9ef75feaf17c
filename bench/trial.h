/* SPDX-License-Identifier: BSD-3-Clause */

/* One engine, from its creation to the check of its counters. */
#ifndef BENCH_TRIAL_H
#define BENCH_TRIAL_H

#include "replay.h"
#include "report.h"

#define MAX_STAGES 8

struct stage {
	const char *name;
	const char *const *args;
	uint32_t n_args;
};

/* A replay under way. */
struct trial {
	struct wpl_engine *engine;
	const struct workload *workload;
	struct result *result;
	uint16_t port;
	struct replay *replay;
};

/* The middle two come only if the engine starts. */
enum trial_phase {
	TRIAL_CREATED,
	TRIAL_STARTED,
	TRIAL_MEASURED,
	TRIAL_DESTROYED
};

/* The stages, and how a row with them is run. What is zero is left out. */
struct chain {
	const char *filter;
	const char *firewall;
	bool touch;
	struct stage stages[MAX_STAGES];
	const struct wpl_catalog *catalog;
	const char *const *settings; /* KEY, VALUE, ..., NULL; --set overrides them */
	const char *verdicts;        /* more drop reasons that are no loss, with commas */
	/* Where the command line does not say: at most so many. */
	uint32_t lanes;
	uint32_t cores;
	double backlog_s;    /* more warm-up on the GPU */
	double pace_pps;     /* offer this rate, and time each packet */
	bool only_forwarded; /* a paced rate leaves out the drops */
	bool all_pass;       /* whatever the frames say */
	bool stateful;       /* packets must be steered by hash */
	bool events;         /* they are formatted and counted all the while */
	bool restored;       /* it rewrites packets, and `accompany` has them restored */
	bool own_loop;       /* `accompany` moves the packets, by the burst calls */
	bool hasty;          /* the last pass is not finished, whatever the traffic asks */
	bool may_refuse; /* a setting or rule that is refused fails the result, not the process */
	/* For more ports, or for work beside the traffic. */
	void (*accompany)(void *user, enum trial_phase phase, const struct trial *trial);
	void *user;
	/* Called with the stopped engine, to check result->counters and to add figures. */
	void (*conclude)(struct wpl_engine *engine, const struct workload *workload,
	                 struct result *result);
};

/* Exits on a bad setting or rule. It needs no EAL. `life_s` bounds the kernel's life. */
struct wpl_engine *trial_create(const struct options *options, const struct variant *variant,
                                const struct chain *chain, double life_s);

/* Exit on a bad rule now, before anything slow is done. */
void trial_check_chain(const struct options *options, const struct chain *chain);

/* These return false, and note the error in `result`, if the engine has failed. */
bool trial_attach(struct wpl_engine *engine, uint16_t port, uint16_t peer, struct result *result);
bool trial_add_pool(struct wpl_engine *engine, struct rte_mempool *pool, struct result *result);
bool trial_start(struct wpl_engine *engine, struct result *result);
bool trial_wait(struct wpl_engine *engine, double seconds, struct result *result);

void trial_stop(struct wpl_engine *engine, struct result *result);

/* The engine must have counted the packets of `result`, and dropped none but by a stage's verdict.
 */
void trial_check_counters(struct wpl_engine *engine, const struct chain *chain,
                          struct result *result);

/* Add the time of each step, in microseconds for each slice or job. */
void trial_add_profile(struct wpl_engine *engine, struct result *result);

/* A replay through one variant of the engine. `result` comes with its names and variant set. */
void trial_replay(const struct options *options, const struct chain *chain,
                  struct workload *workload, struct result *result);

#endif
