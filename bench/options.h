/* SPDX-License-Identifier: BSD-3-Clause */

/* The command line, and the variants of the engine that its lists multiply out to. */
#ifndef BENCH_OPTIONS_H
#define BENCH_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

#define MAX_ITEMS 64
#define MAX_SETTINGS 16
#define MAX_RUNS 99

struct list {
	char *items[MAX_ITEMS];
	uint32_t count;
};

struct options {
	bool soak;
	struct list rows;
	struct list sets;
	struct list captures;
	struct list ids;
	struct list lanes; /* empty: one for each core */
	struct list cores; /* empty: one for each lane, up to default_cores */
	struct {
		const char *key;
		struct list values;
	} settings[MAX_SETTINGS];
	uint32_t n_settings;
	uint32_t default_cores;
	uint32_t max_cores;
	uint32_t max_lanes;
	const char *engine;
	const char *steer;
	const char *classbench;
	const char *firewall;
	const char *filter;
	const char *suricata;
	const char *json;
	const char *plant;
	double seconds;
	double point_seconds; /* of a point on a plot */
	double pace_mpps;
	uint64_t packets;
	uint64_t seed;
	uint64_t workload_bytes;
	uint32_t runs;
	uint32_t point_runs;
	uint32_t flows;
	uint32_t strings;
	uint32_t mbuf_bytes;
	bool fresh;
	bool no_huge;
	bool profile;
	bool resume;
};

struct variant {
	const char *engine;
	uint32_t lanes;
	uint32_t cores;
	const char *values[MAX_SETTINGS]; /* of options->settings */
};

/* Exits on --help and on bad usage. `options` keeps pointers into argv. */
void options_parse(struct options *options, int argc, char **argv, uint32_t cpus);

/* Whether any of these rows, with commas between them, is asked for. */
bool options_has_row(const struct options *options, const char *rows);

/* Combination number `index` of the lists. False past the last. */
bool options_variant(const struct options *options, uint32_t index, struct variant *variant);

#endif
