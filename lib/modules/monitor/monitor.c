/* SPDX-License-Identifier: BSD-3-Clause */

/* The monitor's descriptor, the layout of its state, and the requests that it answers. */
#include "monitor.h"

#include <errno.h>
#include <stdlib.h>

#include <rte_bitops.h>
#include <rte_common.h>

/* Threads that meet a table's end each hold a slot for a moment, and one must stay empty. */
#define MIN_SLOTS (1u << 18)

struct monitor {
	struct wpl_monitor_plan plan;
	/* The last two of the request "sample". */
	struct wpl_monitor_sample now;
	struct wpl_monitor_sample before;
};

static const struct wpl_setting settings[] = {
	{"monitor.max_hosts", "2097152", "addresses that the monitor lists", NULL, 1,
         WPL_MONITOR_MAX_ENTRIES},
	{"monitor.max_conversations", "4194304",
         "pairs of a source and a destination that it lists", NULL, 1, WPL_MONITOR_MAX_ENTRIES},
	{"monitor.networks", "", "prefixes, with commas, that are each reported as one network",
         WPL_SETTING_TEXT, 0, 0},
	{"monitor.ipv4_prefix", "24", "the length of all other IPv4 networks", NULL, 0, 32},
	{"monitor.ipv6_prefix", "64", "the length of all other IPv6 networks", NULL, 0, 128},
};

static int longest_first(const void *a, const void *b)
{
	return ((const struct wpl_prefix *)b)->length - ((const struct wpl_prefix *)a)->length;
}

static int read_plan(const struct wpl_build *build, struct wpl_monitor_plan *plan)
{
	char *text = strdup(wpl_build_text(build, "monitor.networks")), *rest = NULL;
	int error = 0;

	plan->lengths[0] = (uint8_t)wpl_build_setting(build, "monitor.ipv4_prefix");
	plan->lengths[1] = (uint8_t)wpl_build_setting(build, "monitor.ipv6_prefix");
	plan->named = text ? calloc(strlen(text) / 2 + 1, sizeof(*plan->named)) : NULL;
	if (!plan->named) {
		free(text);
		return -ENOMEM;
	}
	for (char *word = strtok_r(text, ", \t", &rest); word && !error;
	     word = strtok_r(NULL, ", \t", &rest)) {
		struct wpl_prefix *prefix = &plan->named[plan->n_named++];
		struct wpl_why why;

		if (wpl_parse_prefix(word, prefix, &why))
			wpl_prefix_trim(prefix);
		else
			error = wpl_build_error(build, NULL, 0, "monitor.networks: %s", why.text);
	}
	qsort(plan->named, plan->n_named, sizeof(*plan->named), longest_first);
	free(text);
	return error;
}

/* Returns where the next part of the state may begin. */
static size_t lay_out(struct wpl_monitor_table *table, size_t at, uint64_t capacity)
{
	uint32_t n_slots = wpl_max(rte_align32pow2(2 * (uint32_t)capacity), MIN_SLOTS);

	*table = (struct wpl_monitor_table){at, at + sizeof(uint32_t) * n_slots, n_slots - 1,
	                                    (uint32_t)capacity};
	return table->entries_at + capacity * sizeof(struct wpl_monitor_entry);
}

static int compile(const struct wpl_build *build, struct wpl_compiled *out)
{
	struct wpl_monitor_image *image;
	struct monitor *monitor;
	size_t at = sizeof(struct wpl_monitor_shared);

	if (build->n_args)
		return wpl_build_error(build, NULL, 0,
		                       "the monitor takes no arguments, only settings");
	out->image = image = calloc(1, sizeof(*image));
	out->host = monitor = calloc(1, sizeof(*monitor));
	if (!image || !monitor)
		return -ENOMEM;
	image->protocols_at = at;
	at += RTE_MAX_LCORE * sizeof(struct wpl_monitor_protocols);
	at = lay_out(&image->tables[WPL_MONITOR_HOSTS], at,
	             wpl_build_setting(build, "monitor.max_hosts"));
	out->shared_state_bytes = lay_out(&image->tables[WPL_MONITOR_CONVERSATIONS], at,
	                                  wpl_build_setting(build, "monitor.max_conversations"));
	out->image_bytes = sizeof(*image);
	return read_plan(build, &monitor->plan);
}

static void release(void *host)
{
	struct monitor *monitor = host;

	if (!monitor)
		return;
	wpl_monitor_sample_free(&monitor->now);
	wpl_monitor_sample_free(&monitor->before);
	free(monitor->plan.named);
	free(monitor);
}

static bool choose(const char *word, const char *const *names, uint32_t count, uint32_t *choice)
{
	for (*choice = 0; *choice < count; ++*choice)
		if (!strcmp(word, names[*choice]))
			return true;
	return false;
}

static bool parse_word(const char *word, struct wpl_monitor_query *query, struct wpl_why *why)
{
	static const char *const orders[WPL_N_ORDERS] = {"bytes",       "packets", "rate",
	                                                 "packet-rate", "sent",    "received"};
	const char *value = strchr(word, '=');
	uint64_t limit;
	uint32_t list;

	if (choose(word, wpl_monitor_list_names, WPL_N_LISTS, &list)) {
		query->lists |= 1u << list;
		return true;
	}
	if (value && !strncmp(word, "within=", strlen("within=")))
		return wpl_parse_prefix(value + 1, &query->within, why);
	if (value && !strncmp(word, "sort=", strlen("sort=")) &&
	    choose(value + 1, orders, WPL_N_ORDERS, &query->order))
		return true;
	if (!value || strncmp(word, "limit=", strlen("limit=")) != 0)
		return wpl_refuse(why, "the monitor has no request %s", wpl_quote(word).text);
	if (!wpl_parse_number(value + 1, "limit", INT32_MAX, &limit, why))
		return false;
	query->limit = (uint32_t)limit;
	return true;
}

static int parse_request(const struct wpl_build *build, const char *request,
                         struct wpl_monitor_query *query, bool *sampled)
{
	char *text = strdup(request), *cursor = text;
	struct wpl_why why;
	int error = text ? 0 : -ENOMEM;

	for (const char *word; !error && (word = wpl_next_word(&cursor));) {
		if (!strcmp(word, "sampled"))
			*sampled = true;
		else if (!parse_word(word, query, &why))
			error = wpl_build_error(build, NULL, 0, "%s", why.text);
	}
	free(text);
	if (!query->lists)
		query->lists = (1u << WPL_N_LISTS) - 1;
	return error;
}

/* Of all the engine's GPUs. */
static int gather(const struct wpl_build *build, const struct wpl_compiled *stage,
                  const struct wpl_monitor_sample *earlier, struct wpl_monitor_sample *sample)
{
	struct wpl_monitor_sample *parts;
	struct wpl_build site = *build;
	uint32_t n_parts = 1;
	int error = 0;

	while (wpl_build_next_site(&site))
		n_parts++;
	if (n_parts == 1)
		return wpl_monitor_sample_take(build, stage->image, sample);
	*sample = (struct wpl_monitor_sample){0};
	parts = calloc(n_parts, sizeof(*parts));
	if (!parts)
		return -ENOMEM;
	site = *build;
	for (uint32_t i = 0; !error && i < n_parts; i++, wpl_build_next_site(&site))
		error = wpl_monitor_sample_take(&site, stage->image, &parts[i]);
	if (!error)
		error = wpl_monitor_merge(parts, n_parts, earlier, sample);
	while (n_parts)
		wpl_monitor_sample_free(&parts[--n_parts]);
	free(parts);
	return error;
}

static int take_sample(const struct wpl_build *build, struct wpl_compiled *stage)
{
	struct monitor *monitor = stage->host;
	int error;

	wpl_monitor_sample_free(&monitor->before);
	monitor->before = monitor->now;
	error = gather(build, stage, &monitor->before, &monitor->now);
	if (error)
		wpl_monitor_sample_free(&monitor->now);
	return error;
}

static int answer(const struct wpl_build *build, struct wpl_compiled *stage, const char *request,
                  FILE *out)
{
	struct monitor *monitor = stage->host;
	struct wpl_monitor_sample fresh = {0};
	struct wpl_monitor_query query = {
		.plan = &monitor->plan, .now = &fresh, .limit = UINT32_MAX};
	bool sampled = false;
	int error = parse_request(build, request, &query, &sampled);

	if (!error && sampled && monitor->now.taken_ns) {
		query.now = &monitor->now;
		query.before = monitor->before.taken_ns ? &monitor->before : NULL;
	} else if (!error) {
		error = gather(build, stage, &(struct wpl_monitor_sample){0}, &fresh);
	}
	if (!error && !wpl_monitor_write(&query, out))
		error = -ENOMEM;
	wpl_monitor_sample_free(&fresh);
	return error;
}

static int report(const struct wpl_build *build, struct wpl_compiled *stage, const char *request,
                  FILE *out)
{
	int error = strcmp(request, "sample") == 0 ? take_sample(build, stage)
	                                           : answer(build, stage, request, out);

	if (error == -ENOMEM)
		wpl_build_error(
			build, NULL, 0,
			"out of memory for the monitor's report; lower monitor.max_hosts and "
			"monitor.max_conversations");
	return error;
}

static const struct wpl_counter_def counters[WPL_MONITOR_N_COUNTERS] = {
	[WPL_MONITOR_NO_CONVERSATION] = {"monitor.table_full",
                                         "packets whose conversation found no room", false},
};

const struct wpl_module wpl_monitor_module = {
	.name = "monitor",
	.rank = WPL_RANK_MONITOR,
	.flags = WPL_MODULE_DECODES,
	.counters = counters,
	.n_counters = WPL_MONITOR_N_COUNTERS,
	.settings = settings,
	.n_settings = RTE_DIM(settings),
	.sized_by = "monitor.max_hosts or monitor.max_conversations",
	.compile = compile,
	.release = release,
	.report = report,
};
