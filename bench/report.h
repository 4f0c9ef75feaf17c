/* SPDX-License-Identifier: BSD-3-Clause */

/* Results: a line of the table as soon as each is known, and the JSON file. */
#ifndef BENCH_REPORT_H
#define BENCH_REPORT_H

#include <jansson.h>

#include "machine.h"

#define N_PERCENTILES 3 /* 50, 99 and 99.9 */

/* What does not apply is zero. */
struct result {
	const char *row;
	const char *input;
	const char *side; /* an engine, or the peer or limit */
	const char *steering;
	const char *note;
	const struct variant *variant;
	uint32_t cores;
	uint32_t runs;
	double seconds;
	double mpps[MAX_RUNS];
	double gbps[MAX_RUNS];
	double latency_us[N_PERCENTILES][MAX_RUNS];
	bool verdicts_checked;
	uint64_t packets;
	uint64_t forwarded;
	uint64_t bursts;
	char error[512];
};

struct report {
	const struct options *options;
	json_t *root;
	double link_gbps;
	bool failed;
};

/* Note the first thing that went wrong. */
void result_fail(struct result *result, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

void report_begin(struct report *report, const struct options *options,
                  const struct machine *machine, const char *command);
void report_add(struct report *report, struct result *result);

/* Returns the exit status. */
int report_end(struct report *report);

#endif
