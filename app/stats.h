/* SPDX-License-Identifier: BSD-3-Clause */

/* The counters of a whole run, which may span several engines. */
#ifndef APP_STATS_H
#define APP_STATS_H

#include <warpline/warpline.h>

#include "output.h"

struct stat_entry {
	char *name;
	char *help; /* may be NULL */
	uint64_t value;
	enum wpl_counter_kind kind;
};

/* Starts zeroed. */
struct stats {
	char engine[32];
	struct stat_entry *entries;
	uint32_t count;
};

void stats_add(struct stats *stats, const char *name, enum wpl_counter_kind kind, uint64_t value);

/* Whether the counter is a level, such as the rules in use: it replaces an earlier engine's. */
bool stats_is_level(const char *name);

/* The name with only letters, digits and underscores, for the caller to free. */
char *stats_plain_name(const char *name);

/* Add all of an engine's counters. */
void stats_add_engine(struct stats *stats, struct wpl_engine *engine);

void stats_add_all(struct stats *stats, const struct stats *other);

/* Zero for a name that is not there. */
uint64_t stats_value(const struct stats *stats, const char *name);

/* "3 packets, 2 forwarded, 1 dropped (firewall.denied 1)", for the caller to free. */
char *stats_summary(const struct stats *stats);

/* The object that --stats promises. */
void stats_write(const struct stats *stats, struct output *output);

void stats_free(struct stats *stats);

#endif
