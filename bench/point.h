/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * One measurement of the full chain's rows or of a plot. It is made once, whoever asks for it
 * again and across --resume. Its IDS rules are compiled once too, and a refusal fails it alone.
 */
#ifndef BENCH_POINT_H
#define BENCH_POINT_H

#include "sweep.h"

/* What is zero is left out, or left to the command line. */
struct point {
	const char *row;
	const char *curve;
	const char *x;
	struct traffic *traffic;
	struct chain chain;
	const char *settings[2][2]; /* key and value, after the chain's */
	const char *engine;
	uint32_t lanes;   /* and as many cores */
	uint32_t variant; /* of the command line's lists */
	bool thorough;    /* as long as a row, and with whole passes */
	bool profile;
	/* A figure of this name has the rate over `gbps`, times `scale`. */
	struct {
		const char *name;
		double gbps;
		double scale;
	} against[2];
};

/* Returns its entry in the results. */
const json_t *point_measure(const struct bench *bench, const struct point *point);

/* The same at 70% of the rate that `top` reached, with each packet timed. NULL if that failed. */
const json_t *point_measure_loaded(const struct bench *bench, struct point point,
                                   const json_t *top);

/* The same at 1 Gbit/s. */
const json_t *point_measure_idle(const struct bench *bench, struct point point);

/* Put this in its place: it was skipped, or has failed. */
void point_omit(const struct bench *bench, const struct point *point, const char *why, bool failed);

/* A member or figure of an entry; 0 if the entry is NULL, has failed or has no such number. */
double entry_number(const json_t *entry, const char *name);

#endif
