/* SPDX-License-Identifier: BSD-3-Clause */

#include "telemetry.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <rte_telemetry.h>
#include <rte_version.h>

#include "snapshot.h"

#if RTE_VERSION < RTE_VERSION_NUM(23, 3, 0, 0)
#define rte_tel_data_add_dict_uint rte_tel_data_add_dict_u64
#endif

static struct rte_tel_data *new_dict(void)
{
	struct rte_tel_data *dict = must(rte_tel_data_alloc());

	rte_tel_data_start_dict(dict);
	return dict;
}

static void add_dict(struct rte_tel_data *data, const char *name, struct rte_tel_data *dict)
{
	if (rte_tel_data_add_dict_container(data, name, dict, 0) < 0)
		rte_tel_data_free(dict);
}

/* Telemetry allows no dots in a name. */
static void add_counter(struct rte_tel_data *data, const struct stat_entry *entry,
                        const char *prefix)
{
	char *name = stats_plain_name(entry->name);

	if (strncmp(name, prefix, strlen(prefix)) == 0)
		rte_tel_data_add_dict_uint(data, name, entry->value);
	free(name);
}

static void info(const struct snapshot *snapshot, const char *params, struct rte_tel_data *data)
{
	(void)params;
	rte_tel_data_add_dict_string(data, "version", wpl_version());
	rte_tel_data_add_dict_string(data, "engine", snapshot->stats.engine);
	rte_tel_data_add_dict_uint(data, "forwarding", snapshot->forwarding);
	rte_tel_data_add_dict_uint(data, "ports", snapshot->n_ports);
	rte_tel_data_add_dict_uint(data, "lanes", snapshot->lanes);
	rte_tel_data_add_dict_uint(data, "uptime_ms", snapshot->uptime_ms);
	rte_tel_data_add_dict_uint(data, "reloading", snapshot->reloading);
	rte_tel_data_add_dict_uint(data, "reloads_succeeded", snapshot->reloads_succeeded);
	rte_tel_data_add_dict_uint(data, "reloads_failed", snapshot->reloads_failed);
}

static void totals(const struct snapshot *snapshot, const char *params, struct rte_tel_data *data)
{
	const struct stats *stats = &snapshot->stats;
	struct rte_tel_data *dropped = new_dict();

	(void)params;
	for (uint32_t i = 0; i < stats->count; i++) {
		const struct stat_entry *entry = &stats->entries[i];

		if (entry->kind == WPL_COUNTER_TOTAL)
			add_counter(data, entry, "");
		else if (entry->kind == WPL_COUNTER_DROPPED && entry->value != 0)
			add_counter(dropped, entry, "");
	}
	rte_tel_data_add_dict_uint(data, "alerts", snapshot->alerts);
	add_dict(data, "dropped", dropped);
}

/* Without those of the ports, which /ethdev/stats has, they fit one answer. */
static void counters(const struct snapshot *snapshot, const char *params, struct rte_tel_data *data)
{
	char *prefix = stats_plain_name(params != NULL ? params : "");

	for (uint32_t i = 0; i < snapshot->stats.count; i++)
		if (strncmp(snapshot->stats.entries[i].name, "port.", strlen("port.")) != 0)
			add_counter(data, &snapshot->stats.entries[i], prefix);
	free(prefix);
}

static void stages(const struct snapshot *snapshot, const char *params, struct rte_tel_data *data)
{
	(void)params;
	for (uint32_t i = 0; i < snapshot->stages.count; i++) {
		const struct stage *stage = &snapshot->stages.list[i];
		struct rte_tel_data *dict = new_dict();

		rte_tel_data_add_dict_uint(dict, "rules", stage->rules);
		rte_tel_data_add_dict_uint(dict, "image_bytes", stage->image_bytes);
		rte_tel_data_add_dict_uint(dict, "state_bytes", stage->state_bytes);
		add_dict(data, stage->name, dict);
	}
}

static const struct command {
	const char *name;
	void (*answer)(const struct snapshot *, const char *params, struct rte_tel_data *);
	const char *help;
} commands[] = {
	{"/warpline/counters", counters, "Returns the counters. Parameters: optional name prefix"},
	{"/warpline/info", info, "Returns the engine's state. Takes no parameters"},
	{"/warpline/stages", stages, "Returns the stages and their sizes. Takes no parameters"},
	{"/warpline/stats", totals, "Returns packet totals and drops. Takes no parameters"},
};

static int answer(const char *name, const char *params, struct rte_tel_data *data)
{
	struct snapshot *snapshot = snapshot_take();

	if (snapshot == NULL)
		return -EAGAIN;
	rte_tel_data_start_dict(data);
	for (size_t i = 0; i < RTE_DIM(commands); i++)
		if (strcmp(commands[i].name, name) == 0)
			commands[i].answer(snapshot, params, data);
	snapshot_give_back(snapshot);
	return 0;
}

void telemetry_register(void)
{
	for (size_t i = 0; i < RTE_DIM(commands); i++)
		rte_telemetry_register_cmd(commands[i].name, answer, commands[i].help);
}
