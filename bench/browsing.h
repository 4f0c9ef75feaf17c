/* SPDX-License-Identifier: BSD-3-Clause */

/* Traffic for the rows that inspect streams: each --capture, or else invented web browsing. */
#ifndef BENCH_BROWSING_H
#define BENCH_BROWSING_H

#include "sweep.h"

/* Invented requests name the hosts siteN.example.org, and ask for /page/N, with N below this. */
#define BROWSING_SITES 100000u

/* Of an established TCP connection: that of Suricata. */
#define BROWSING_TIMEOUT_S 600

uint32_t browsing_count(const struct options *options);

/* Make number `index` of them, new on every pass, and return the EAL memory that it takes. */
uint64_t browsing_prepare(struct traffic *traffic, const struct options *options, uint32_t index);

/* The second half of that, for frames that the caller has made. */
uint64_t browsing_plan(struct traffic *traffic, const struct options *options, uint64_t min_bytes);

/* Mark every frame of the flows that have a compressed HTTP body. */
void browsing_mark_compressed(struct frames *frames);

/* For chain.settings: that timeout, and a table with room for --flows. */
const char *const *browsing_settings(const struct options *options);

/* Add a figure for one pass of each of these counters, which end with NULL. */
void browsing_show(struct result *result, const char *const *counters);

/* Add the share of the payload that the IDS inspected; after whole passes, what it found in one. */
void browsing_show_inspection(struct result *result);

/* Add the figure `skipped`, what was left undone for lack of room or budget, and its parts. */
void browsing_show_skipped(struct result *result);

#endif
