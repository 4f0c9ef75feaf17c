/* SPDX-License-Identifier: BSD-3-Clause */

/* The monitor's host half: samples of its state, and reports made from them. */
#ifndef WPL_MONITOR_H
#define WPL_MONITOR_H

#include <warpline/module.h>

#include "monitor_image.h"
#include "text/parse.h"

/* How hosts are gathered into networks. */
struct wpl_monitor_plan {
	struct wpl_prefix *named; /* longest first */
	uint32_t n_named;
	uint8_t lengths[2]; /* for all other hosts: IPv4, IPv6 */
};

/* The protocols of IPv4 and IPv6 together; then what has no addresses, by ether type. */
#define WPL_MONITOR_FIRST_ETHER_TYPE 256u
#define WPL_MONITOR_N_PROTOCOLS (WPL_MONITOR_FIRST_ETHER_TYPE + (1u << 16))

/* A copy of the state, in which each host has the sums of its conversations. */
struct wpl_monitor_sample {
	struct wpl_monitor_entry *entries[WPL_MONITOR_N_TABLES];
	uint32_t counts[WPL_MONITOR_N_TABLES];
	struct wpl_traffic *protocols;
	struct wpl_traffic total;
	struct wpl_traffic versions[2];
	/* IP traffic that is in no entry: of conversations, and as hosts sent and received it. */
	struct wpl_traffic other;
	struct wpl_traffic other_sent;
	struct wpl_traffic other_received;
	uint64_t other_addresses; /* an estimate */
	uint64_t taken_ns;
};

/* `sample` is to be freed also after a failure. */
int wpl_monitor_sample_take(const struct wpl_build *build, const struct wpl_monitor_image *image,
                            struct wpl_monitor_sample *sample);
/* Likewise, the sum of `parts`. The entries of `earlier`, which may be empty, keep their places. */
int wpl_monitor_merge(const struct wpl_monitor_sample *parts, uint32_t n_parts,
                      const struct wpl_monitor_sample *earlier, struct wpl_monitor_sample *sample);
void wpl_monitor_sample_free(struct wpl_monitor_sample *sample);

/* A host's address, or one end of a conversation. */
struct wpl_prefix wpl_monitor_address(const struct wpl_monitor_entry *entry, uint32_t side);

enum wpl_monitor_list {
	WPL_LIST_PROTOCOLS,
	WPL_LIST_NETWORKS,
	WPL_LIST_HOSTS,
	WPL_LIST_CONVERSATIONS,
	WPL_N_LISTS
};

enum wpl_monitor_order {
	WPL_BY_BYTES,
	WPL_BY_PACKETS,
	WPL_BY_RATE,
	WPL_BY_PACKET_RATE,
	WPL_BY_SENT,
	WPL_BY_RECEIVED,
	WPL_N_ORDERS
};

/* What to report. */
struct wpl_monitor_query {
	const struct wpl_monitor_plan *plan;
	const struct wpl_monitor_sample *now;
	const struct wpl_monitor_sample *before; /* for rates, or NULL */
	struct wpl_prefix within;                /* unless its ip_version is 0 */
	uint32_t lists;                          /* a bit for each */
	uint32_t order;
	uint32_t limit;
};

/* A line of any list. Protocols and conversations have only [0]. */
struct wpl_monitor_row {
	struct wpl_prefix ends[2];
	uint32_t number;               /* the protocol; of a network, its hosts */
	uint64_t weight;               /* by the query's order */
	struct wpl_traffic traffic[2]; /* sent, received */
	struct wpl_traffic recent[2];  /* since the sample before */
};

struct wpl_monitor_rows {
	struct wpl_monitor_row *rows; /* to be freed */
	uint32_t count;
	uint32_t matches; /* before the limit */
};

/* The heaviest rows of a list, in order. False if memory runs out. */
bool wpl_monitor_rank(const struct wpl_monitor_query *query, enum wpl_monitor_list list,
                      struct wpl_monitor_rows *out);

extern const char *const wpl_monitor_list_names[WPL_N_LISTS];

/* One JSON object and a newline. False if memory runs out. */
bool wpl_monitor_write(const struct wpl_monitor_query *query, FILE *out);

static inline void wpl_traffic_sum(struct wpl_traffic *total, struct wpl_traffic part)
{
	total->packets += part.packets;
	total->bytes += part.bytes;
}

/* Never below zero: the parts of a sample are read at slightly different times. */
static inline struct wpl_traffic wpl_traffic_less(struct wpl_traffic a, struct wpl_traffic b)
{
	return (struct wpl_traffic){a.packets > b.packets ? a.packets - b.packets : 0,
	                            a.bytes > b.bytes ? a.bytes - b.bytes : 0};
}

#endif
