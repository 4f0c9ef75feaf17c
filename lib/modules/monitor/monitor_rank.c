/* SPDX-License-Identifier: BSD-3-Clause */

/* From samples to the rows of a list: narrowed, weighed, and cut to the heaviest. */
#include <stdlib.h>

#include "dp/hash.h"
#include "monitor.h"

/* Rows gather up to twice the limit, and are then cut back to it. */
struct ranking {
	const struct wpl_monitor_query *query;
	struct wpl_monitor_rows *out;
	size_t room;
	bool cut; /* rows[limit - 1] is the one to beat */
};

static int compare_prefixes(const struct wpl_prefix *a, const struct wpl_prefix *b)
{
	if (a->ip_version != b->ip_version)
		return a->ip_version - b->ip_version;
	for (uint32_t i = 0; i < 4; i++)
		if (a->words[i] != b->words[i])
			return a->words[i] < b->words[i] ? -1 : 1;
	return a->length - b->length;
}

static uint64_t bytes_of(const struct wpl_monitor_row *row)
{
	return row->traffic[0].bytes + row->traffic[1].bytes;
}

/* A total order, so that a report does not depend on which entry came first. */
static int compare_rows(const void *left, const void *right)
{
	const struct wpl_monitor_row *a = left, *b = right;
	int order = 0;

	if (a->weight != b->weight)
		return a->weight > b->weight ? -1 : 1;
	if (bytes_of(a) != bytes_of(b))
		return bytes_of(a) > bytes_of(b) ? -1 : 1;
	for (uint32_t side = 0; side < 2 && !order; side++)
		order = compare_prefixes(&a->ends[side], &b->ends[side]);
	return order ? order : (a->number > b->number) - (a->number < b->number);
}

static uint64_t weigh(const struct wpl_monitor_row *row, uint32_t order)
{
	switch (order) {
	case WPL_BY_PACKETS:
		return row->traffic[0].packets + row->traffic[1].packets;
	case WPL_BY_RATE:
		return row->recent[0].bytes + row->recent[1].bytes;
	case WPL_BY_PACKET_RATE:
		return row->recent[0].packets + row->recent[1].packets;
	case WPL_BY_SENT:
		return row->traffic[0].bytes;
	case WPL_BY_RECEIVED:
		return row->traffic[1].bytes;
	default:
		return bytes_of(row);
	}
}

static void cut_back(struct ranking *ranking)
{
	struct wpl_monitor_rows *out = ranking->out;

	qsort(out->rows, out->count, sizeof(*out->rows), compare_rows);
	ranking->cut = out->count >= ranking->query->limit;
	out->count = wpl_min(out->count, ranking->query->limit);
}

/* An entry that is still being made has no traffic yet. */
static void offer(struct ranking *ranking, struct wpl_monitor_row *row)
{
	struct wpl_monitor_rows *out = ranking->out;
	uint32_t limit = ranking->query->limit;

	if (!row->traffic[0].packets && !row->traffic[1].packets)
		return;
	out->matches++;
	row->weight = weigh(row, ranking->query->order);
	if (!limit || (ranking->cut && compare_rows(row, &out->rows[limit - 1]) > 0))
		return;
	out->rows[out->count++] = *row;
	if (out->count == ranking->room)
		cut_back(ranking);
}

static bool contains(const struct wpl_prefix *network, const struct wpl_prefix *address)
{
	if (network->ip_version != address->ip_version)
		return false;
	for (uint32_t i = 0; i < 4; i++)
		if ((network->words[i] ^ address->words[i]) & wpl_prefix_mask(network, i))
			return false;
	return true;
}

/* False if the query leaves the entry out. */
static bool row_of_entry(const struct wpl_monitor_query *query, enum wpl_monitor_kind kind,
                         uint32_t index, struct wpl_monitor_row *row)
{
	static const struct wpl_monitor_entry none;
	const struct wpl_monitor_entry *now = &query->now->entries[kind][index];
	const struct wpl_monitor_entry *before =
		query->before && index < query->before->counts[kind]
			? &query->before->entries[kind][index]
			: &none;

	*row = (struct wpl_monitor_row){
		.ends = {wpl_monitor_address(now, 0)},
		.traffic = {now->sent},
		.recent = {wpl_traffic_less(now->sent, before->sent)},
	};
	if (kind == WPL_MONITOR_HOSTS) {
		row->traffic[1] = now->host.received;
		row->recent[1] = wpl_traffic_less(now->host.received, before->host.received);
	} else {
		row->ends[1] = wpl_monitor_address(now, 1);
	}
	return now->about &&
	       (!query->within.ip_version || contains(&query->within, &row->ends[0]) ||
	        contains(&query->within, &row->ends[1]));
}

static void rank_entries(struct ranking *ranking, enum wpl_monitor_kind kind)
{
	struct wpl_monitor_row row;

	for (uint32_t i = 0; i < ranking->query->now->counts[kind]; i++)
		if (row_of_entry(ranking->query, kind, i, &row))
			offer(ranking, &row);
}

static void rank_protocols(struct ranking *ranking)
{
	const struct wpl_monitor_query *query = ranking->query;

	for (uint32_t i = 0; i < WPL_MONITOR_N_PROTOCOLS; i++) {
		struct wpl_traffic now = query->now->protocols[i];
		struct wpl_monitor_row row = {.number = i, .traffic = {now}, .recent = {now}};

		if (query->before)
			row.recent[0] = wpl_traffic_less(now, query->before->protocols[i]);
		offer(ranking, &row);
	}
}

static struct wpl_prefix network_of(const struct wpl_monitor_plan *plan, struct wpl_prefix address)
{
	for (uint32_t i = 0; i < plan->n_named; i++)
		if (contains(&plan->named[i], &address))
			return plan->named[i];
	address.length = plan->lengths[address.ip_version == 6];
	wpl_prefix_trim(&address);
	return address;
}

/* Networks being summed up, behind open-addressed slots that hold an index plus 1. */
struct networks {
	struct wpl_monitor_row *rows;
	uint32_t *slots;
	uint32_t n_slots;
	uint32_t count;
	uint64_t seed;
};

static struct wpl_monitor_row *find_network(struct networks *networks,
                                            const struct wpl_prefix *prefix)
{
	uint64_t hash = wpl_hash_word(networks->seed, wpl_join(prefix->words[0], prefix->words[1]));

	hash = wpl_hash_word(hash, wpl_join(prefix->words[2], prefix->words[3]));
	for (;; hash++) {
		uint32_t *slot = &networks->slots[hash % networks->n_slots];

		if (!*slot) {
			networks->rows[networks->count] =
				(struct wpl_monitor_row){.ends = {*prefix}};
			*slot = ++networks->count;
		}
		if (!compare_prefixes(&networks->rows[*slot - 1].ends[0], prefix))
			return &networks->rows[*slot - 1];
	}
}

static bool rank_networks(struct ranking *ranking)
{
	const struct wpl_monitor_query *query = ranking->query;
	uint32_t n_hosts = query->now->counts[WPL_MONITOR_HOSTS];
	struct networks networks = {
		.rows = calloc(n_hosts + 1, sizeof(*networks.rows)),
		.slots = calloc(2 * n_hosts + 1, sizeof(*networks.slots)),
		.n_slots = 2 * n_hosts + 1,
		.seed = query->now->taken_ns,
	};
	bool allocated = networks.rows && networks.slots;

	for (uint32_t i = 0; allocated && i < n_hosts; i++) {
		struct wpl_monitor_row host, *network;
		struct wpl_prefix prefix;

		if (!row_of_entry(query, WPL_MONITOR_HOSTS, i, &host))
			continue;
		prefix = network_of(query->plan, host.ends[0]);
		network = find_network(&networks, &prefix);
		network->number++;
		for (uint32_t way = 0; way < 2; way++) {
			wpl_traffic_sum(&network->traffic[way], host.traffic[way]);
			wpl_traffic_sum(&network->recent[way], host.recent[way]);
		}
	}
	for (uint32_t i = 0; i < networks.count; i++)
		offer(ranking, &networks.rows[i]);
	free(networks.rows);
	free(networks.slots);
	return allocated;
}

bool wpl_monitor_rank(const struct wpl_monitor_query *query, enum wpl_monitor_list list,
                      struct wpl_monitor_rows *out)
{
	enum wpl_monitor_kind kind =
		list == WPL_LIST_CONVERSATIONS ? WPL_MONITOR_CONVERSATIONS : WPL_MONITOR_HOSTS;
	uint32_t most =
		list == WPL_LIST_PROTOCOLS ? WPL_MONITOR_N_PROTOCOLS : query->now->counts[kind];
	struct ranking ranking = {query, out,
	                          (query->limit < most / 2 ? 2 * query->limit : most) + 1, false};

	*out = (struct wpl_monitor_rows){.rows = calloc(ranking.room, sizeof(*out->rows))};
	if (!out->rows || (list == WPL_LIST_NETWORKS && !rank_networks(&ranking)))
		return false;
	if (list == WPL_LIST_PROTOCOLS)
		rank_protocols(&ranking);
	else if (list != WPL_LIST_NETWORKS)
		rank_entries(&ranking, kind);
	cut_back(&ranking);
	return true;
}
