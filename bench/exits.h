/* SPDX-License-Identifier: BSD-3-Clause */

/* More ports for a replay's packets to leave by, each of which checks that they are its own. */
#ifndef BENCH_EXITS_H
#define BENCH_EXITS_H

#include "trial.h"

/* They are the ports from 1 on; the replay's is 0. Frame number N has to leave by exit_of(N). */
#define EXITS 8u

uint32_t exit_of(uint32_t frame);

struct exits;

/* Before the start. */
struct exits *exits_attach(struct wpl_engine *engine, const struct workload *workload,
                           uint16_t replay_port, struct result *result);

/* Once the engine is gone. A packet that took a wrong exit fails the result. */
void exits_close(struct exits *exits, struct result *result);

#endif
