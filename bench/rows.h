/* SPDX-License-Identifier: BSD-3-Clause */

/* The rows of the benchmark: which traffic meets which chain, on which sides. */
#ifndef BENCH_ROWS_H
#define BENCH_ROWS_H

#include "report.h"

struct rows;

/* Read or invent the inputs. It needs no EAL, and exits on a bad input. */
struct rows *rows_create(const struct options *options);

/* The EAL memory of the largest workload. */
uint64_t rows_memory(const struct rows *rows);

void rows_run(const struct rows *rows, const struct machine *machine, struct report *report);
void rows_destroy(struct rows *rows);

#endif
