/* SPDX-License-Identifier: BSD-3-Clause */

/* Threads that put rewritten packets back as they were, on CPUs that the engine does not use. */
#ifndef BENCH_RESTORERS_H
#define BENCH_RESTORERS_H

#include "trial.h"

struct restorers;

/* One for each lane if there are so many CPUs left, and at least one. A figure says how many. */
struct restorers *restorers_start(const struct machine *machine, const struct trial *trial);
void restorers_stop(struct restorers *restorers);

#endif
