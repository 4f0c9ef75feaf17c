/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A long run in which every verdict is checked.
 *
 * Two ports are paired. Each rx queue is a stream of numbered packets, written into mbufs as they
 * come back from earlier ones. A packet's length, offset, address and last bytes, and so its
 * verdict, follow from its number. The other port can thus tell which packet must come next.
 */
#ifndef BENCH_SOAK_H
#define BENCH_SOAK_H

#include "report.h"

uint64_t soak_memory(const struct options *options);
void soak_run(const struct options *options, struct report *report);

#endif
