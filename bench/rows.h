/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The rows of the benchmark: which traffic meets which chain, on which sides.
 *
 * Rows come in groups, a file for each. A new group defines `const struct row_group NAME_rows`,
 * is named in ROW_GROUPS, and has its file in meson.build. sweep.h does most of its work.
 */
#ifndef BENCH_ROWS_H
#define BENCH_ROWS_H

#include "report.h"

#define ROW_GROUPS(X)                                                                              \
	X(frame) X(monitor) X(flow) X(ids) X(switch) X(ipsec) X(chain) X(stress) X(embed)

#define CHAIN_ROWS "chain,chain-stages,chain-streams,chain-esp,chain-latency,chain-pool"
/* The first stands for all the others. */
#define PLOT_ROWS                                                                                  \
	"plots,by-size,by-burst,by-target,by-schedule,by-paths,by-modules,by-rules,by-flows,"      \
	"by-lanes,by-engine,by-share,kernel-only,expiry"

struct bench {
	const struct options *options;
	const struct machine *machine;
	struct report *report;
};

struct row_group {
	/* Names with commas between: all its rows, and those that run without --rows. */
	const char *rows;
	const char *standard;
	/*
	 * Called only if one of its rows is asked for, before the EAL starts. Read or invent the
	 * inputs, exit on a bad one, and set `memory` to the bytes of the largest workload.
	 */
	void *(*prepare)(const struct options *options, uint64_t *memory);
	/* Run the rows, and free what prepare() returned. */
	void (*run)(void *inputs, const struct bench *bench);
};

#define DECLARE_GROUP(name) extern const struct row_group name##_rows;
ROW_GROUPS(DECLARE_GROUP)
#undef DECLARE_GROUP

/* The names of all groups' rows, or of the standard ones, with commas. The caller frees it. */
char *rows_names(bool standard);

/* Prepare the groups that are asked for, and return the EAL memory that they need. */
uint64_t rows_prepare(const struct options *options);

void rows_run(const struct bench *bench);

#endif
