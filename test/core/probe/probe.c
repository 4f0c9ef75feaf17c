/* SPDX-License-Identifier: BSD-3-Clause */

/* The probes' descriptors, and their catalog. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "probe_dp.h"

#include "cpu/catalog.h"

static int compile_nothing(const struct wpl_build *build, struct wpl_compiled *out)
{
	(void)build;
	(void)out;
	return 0;
}

/* The argument is every key's value. */
static int compile_table(const struct wpl_build *build, struct wpl_compiled *out)
{
	uint32_t value = (uint32_t)strtoul(build->args[0], NULL, 10);
	struct probe_table *table;

	if (!value)
		return wpl_build_error(build, "table", 1, "not a number");
	out->image = table = malloc(sizeof(*table));
	out->image_bytes = sizeof(*table);
	for (uint32_t key = 0; table && key < PROBE_KEYS; key++)
		table->values[key] = table->again[key] = value;
	return table ? 0 : -ENOMEM;
}

/* "KEY VALUE" */
static int edit_table(const struct wpl_build *build, struct wpl_compiled *stage,
                      const char *command, struct wpl_edit *edit)
{
	struct probe_table *table = stage->image;
	char *rest;
	unsigned long key = strtoul(command, &rest, 10);

	if (key >= PROBE_KEYS)
		return wpl_build_error(build, NULL, 0, "no such key");
	table->values[key] = table->again[key] = (uint32_t)strtoul(rest, NULL, 10);
	wpl_edit_touch(edit, key * sizeof(uint32_t), sizeof(uint32_t));
	wpl_edit_touch(edit, (PROBE_KEYS + key) * sizeof(uint32_t), sizeof(uint32_t));
	return 0;
}

static int compile_slow(const struct wpl_build *build, struct wpl_compiled *out)
{
	(void)build;
	out->lane_state_bytes = sizeof(struct probe_flows);
	return 0;
}

static int compile_count(const struct wpl_build *build, struct wpl_compiled *out)
{
	out->fetch_bytes = WPL_FETCH_ALL;
	out->shared_state_bytes = sizeof(uint32_t);
	return compile_slow(build, out);
}

static void format_event(const struct wpl_compiled *stage, const struct wpl_event *event, FILE *out)
{
	const struct probe_event *body = event->body;

	(void)stage;
	fprintf(out, "{\"frame\":%" PRIu64 ",\"hash\":%u,\"n\":%u}", event->frame, body->hash,
	        body->in_all_lanes);
}

const struct wpl_module wpl_table_module = {
	.name = "table",
	.rank = 310,
	.counters = &(const struct wpl_counter_def){"table.torn", "saw half an edit", true},
	.n_counters = 1,
	.compile = compile_table,
	.edit = edit_table,
};

const struct wpl_module wpl_reshape_module = {
	.name = "reshape",
	.rank = 320,
	.flags = WPL_MODULE_REWRITES,
	.counters = &(const struct wpl_counter_def){"reshape.no_room", "cannot be resized", true},
	.n_counters = 1,
	.compile = compile_nothing,
};

const struct wpl_module wpl_slow_module = {
	.name = "slow",
	.rank = 330,
	.flags = WPL_MODULE_DEFERS,
	.counters = &(const struct wpl_counter_def){"slow.denied", "dropped by its job", true},
	.n_counters = 1,
	.compile = compile_slow,
	.format_event = format_event,
};

const struct wpl_module wpl_stuck_module = {
	.name = "stuck", .rank = 335, .compile = compile_nothing};

const struct wpl_module wpl_count_module = {
	.name = "count",
	.rank = 340,
	.counters = &(const struct wpl_counter_def){"count.bytes", "bytes read", false},
	.n_counters = 1,
	.compile = compile_count,
	.format_event = format_event,
};

const struct wpl_module wpl_place_module = {
	.name = "place", .rank = 350, .compile = compile_nothing};

const struct wpl_module wpl_port_module = {
	.name = "port",
	.rank = 360,
	.flags = WPL_MODULE_DECODES,
	.compile = compile_nothing,
};
