/* SPDX-License-Identifier: BSD-3-Clause */

/* --event-types: the records that are written besides alerts. */
#ifndef APP_EVENT_TYPES_H
#define APP_EVENT_TYPES_H

#include "options.h"
#include "outputs.h"
#include "stats.h"

enum event_type {
	EVENT_ALERT = 1 << 0,
	EVENT_DNS = 1 << 1,
	EVENT_HTTP = 1 << 2,
	EVENT_TLS = 1 << 3,
	EVENT_STATS = 1 << 4,
};

/* Those that the ids stage writes, with or without rules. */
#define EVENT_TRANSACTIONS (EVENT_DNS | EVENT_HTTP | EVENT_TLS)

/* Between two stats records of a live run, as in Suricata. */
#define EVENT_STATS_PERIOD_MS 8000

/* The option's `store`: adds the list's types to a uint32_t. */
enum status event_types_store(const struct option_use *use, void *field);

/* Tell the ids stage which transactions to write. Returns 0 or the engine's error. */
int event_types_set(uint32_t types, struct wpl_engine *engine);

/* Add a stats record to the events. */
void event_types_write_stats(struct outputs *outputs, const struct stats *stats, uint64_t time_ns);

/* Add a record of a link that has just changed. */
void event_types_write_link(struct outputs *outputs, uint16_t port, bool up);

#endif
