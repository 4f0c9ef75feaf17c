/* SPDX-License-Identifier: BSD-3-Clause */

/* Results: a line of the table as soon as each is known, and the JSON file. */
#ifndef BENCH_REPORT_H
#define BENCH_REPORT_H

#include <jansson.h>

#include "machine.h"

#define N_PERCENTILES 3 /* 50, 99 and 99.9 */

#define MAX_FIGURES 64

/* Something measured beside the rates. */
struct figure {
	char name[64];
	double value;
};

/* What does not apply is zero. */
struct result {
	const char *row;
	const char *input;
	const char *side; /* an engine, or the peer or limit */
	const char *steering;
	const char *note;
	const char *curve; /* of a plot, on which it lies at `x` */
	const char *x;
	const char *key; /* tells it from all others, for --resume */
	const struct variant *variant;
	uint32_t cores;
	uint32_t runs;
	double seconds;
	double mpps[MAX_RUNS];
	double gbps[MAX_RUNS];
	double events_per_s[MAX_RUNS];
	double latency_us[N_PERCENTILES][MAX_RUNS];
	double latency_by_mark_us[2][N_PERCENTILES][MAX_RUNS]; /* unmarked frames, and marked */
	bool verdicts_checked;
	bool takes_events;
	bool engine_died;
	uint64_t packets;
	uint64_t forwarded;
	uint64_t bursts;
	uint64_t payload_bytes; /* of TCP and UDP in those packets */
	double passes;          /* over the traffic, warm-up included */
	uint64_t events;        /* lines of JSON that were written */
	json_t *counters;       /* the engine's that are not zero; report_add() takes it */
	struct figure figures[MAX_FIGURES];
	uint32_t n_figures;
	char error[512];
};

struct report {
	const struct options *options;
	json_t *root;
	double link_gbps;
	double last_s; /* when the last result came */
	bool failed;
};

/* Note the first thing that went wrong. */
void result_fail(struct result *result, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

void result_figure(struct result *result, const char *name, double value);

/* Zero if the engine has no such counter. */
uint64_t result_counter(const struct result *result, const char *name);

void report_begin(struct report *report, const struct options *options,
                  const struct machine *machine, const char *command);

/* Returns its entry in the JSON file. */
const json_t *report_add(struct report *report, struct result *result);

/* Note in the file what is about to be measured. If the process dies, --resume fails it. */
void report_announce(struct report *report, const struct result *result);

/* The first entry that has these members, or NULL. It takes `members`. */
const json_t *report_find(const struct report *report, json_t *members);

/* Returns the exit status. */
int report_end(struct report *report);

#endif
