/* SPDX-License-Identifier: BSD-3-Clause */

/* The series that scripts/plots.py draws. Each is a row, and each of its results a point. */
#ifndef BENCH_PLOTS_H
#define BENCH_PLOTS_H

#include <string.h>

#include "fullchain.h"
#include "point.h"

/* The filter and the firewall, which read headers alone. */
#define HEADER_CHAIN UP_TO(MODULE_FIREWALL)

/* Those that run on a capture, to which `full` is fitted. Most take the first one only. */
void plots_on_capture(const struct bench *bench, const struct fullchain *full,
                      struct traffic *traffic, bool first, bool last);

/* Those that make their own traffic. shape_memory() is enough for any of it. */
void plots_on_invented(const struct bench *bench, struct fullchain *full);

/* The row `worst`, likewise. */
void worst_run(const struct bench *bench, struct fullchain *full);

static inline bool plot_is_wanted(const struct bench *bench, const char *row)
{
	return options_has_row(bench->options, "plots") || options_has_row(bench->options, row);
}

/* `auto` first tries the others, which takes a GPU some tenths of a second. */
static inline void point_schedule(struct point *point, const char *schedule)
{
	point->settings[0][0] = "schedule";
	point->settings[0][1] = schedule;
	point->chain.backlog_s = strcmp(schedule, "auto") == 0 ? 0.5 : 0;
}

struct label {
	char text[24];
};

static inline struct label label_of(uint64_t number)
{
	struct label label;

	snprintf(label.text, sizeof(label.text), "%" PRIu64, number);
	return label;
}

#endif
