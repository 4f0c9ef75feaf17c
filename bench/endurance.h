/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A long replay through a chain whose rules are reloaded all the while.
 *
 * Every pass has the same packets, and comes so much later by the engine's clock that all flows and
 * thresholds of the last have expired. So each must raise the same alerts, and an alert's timestamp
 * tells its pass. The run fails if they differ, or if the memory in use grows.
 */
#ifndef BENCH_ENDURANCE_H
#define BENCH_ENDURANCE_H

#include "sweep.h"

/* The traffic is from browsing.h. */
void endurance_run(const struct bench *bench, struct traffic *traffic, const struct chain *chain,
                   const struct list *rules, const struct variant *variant);

#endif
