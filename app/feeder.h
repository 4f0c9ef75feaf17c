/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Takes captured packets through the one lane of an ordered engine: copies them into mbufs, submits
 * them, and writes the results. When the lane or the pool is full it waits, so nothing is lost.
 */
#ifndef APP_FEEDER_H
#define APP_FEEDER_H

#include "capture/writer.h"
#include "outputs.h"

#define FEEDER_BATCH 256

struct feeder {
	/* Set by the caller. */
	struct wpl_engine *engine;
	struct outputs *outputs;
	struct capture_writer *writer; /* or NULL */
	uint16_t port;

	/* The first failure, already reported. Nothing more should be put after one. */
	enum status status;

	struct rte_mempool *pool;
	uint32_t mbufs_left; /* at least this many may be taken without a look at the pool */
	bool engine_failed;
	uint64_t frames_traced;
	uint32_t n_batched;
	struct wpl_input batch[FEEDER_BATCH];
};

/* Create the pool and give it to the engine. Free `pool` after the engine. */
enum status feeder_create_pool(struct feeder *feeder);

void feeder_put(struct feeder *feeder, const struct capture_packet *packet);

/* Wait for the result of every packet put so far, and flush the outputs. */
void feeder_drain(struct feeder *feeder);

#endif
