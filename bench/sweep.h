/* SPDX-License-Identifier: BSD-3-Clause */

/* A row at work: its traffic in mbufs, replayed through each variant of the engine. */
#ifndef BENCH_SWEEP_H
#define BENCH_SWEEP_H

#include "rows.h"
#include "trial.h"

struct traffic {
	const char *name;
	struct frames frames;
	uint32_t copies;
	uint32_t mbuf_bytes;
	bool verdicts_known; /* each frame's `passes` is to be checked */
	struct novelty novelty;
	struct workload workload; /* filled when a row first needs it */
};

/*
 * Once the frames are there: choose how many copies make `min_bytes` and keep every lane busy.
 * Returns the EAL memory that they will take.
 */
uint64_t traffic_plan(struct traffic *traffic, const struct options *options, uint64_t min_bytes);

/* Fill its mbufs, unless that is done. Only one traffic at a time may have any. */
void traffic_load(struct traffic *traffic, const struct bench *bench);

/* Free its mbufs and frames. */
void traffic_free(struct traffic *traffic, const struct bench *bench);

/* As options_variant(); the lanes and cores that the command line leaves open are the chain's. */
bool sweep_variant(const struct options *options, const struct chain *chain, uint32_t index,
                   struct variant *variant);

/* Measure one variant, and report it. */
void sweep_one(const struct bench *bench, const char *row, struct traffic *traffic,
               const struct chain *chain, const struct variant *variant);

/* Every variant of --lanes, --cores and --set, if the row is asked for. */
void sweep(const struct bench *bench, const char *row, struct traffic *traffic,
           const struct chain *chain);

/*
 * If the row `cpu` is asked for: the cpu engine with a lane for each core, unless sweep() has just
 * run it so, and perhaps on one core too.
 */
void sweep_cpu(const struct bench *bench, const char *row, struct traffic *traffic,
               const struct chain *chain, bool on_one_core);

#endif
