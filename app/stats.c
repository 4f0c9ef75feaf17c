/* SPDX-License-Identifier: BSD-3-Clause */

#include "stats.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include <jansson.h>

static struct stat_entry *find(const struct stats *stats, const char *name)
{
	for (uint32_t i = 0; i < stats->count; i++)
		if (strcmp(stats->entries[i].name, name) == 0)
			return &stats->entries[i];
	return NULL;
}

bool stats_is_level(const char *name)
{
	return strncmp(name, "ids.rules_", strlen("ids.rules_")) == 0;
}

char *stats_plain_name(const char *name)
{
	char *plain = must(strdup(name));

	for (char *c = plain; *c != '\0'; c++)
		if (!isalnum((unsigned char)*c))
			*c = '_';
	return plain;
}

static void add(struct stats *stats, const char *name, const char *help, enum wpl_counter_kind kind,
                uint64_t value)
{
	struct stat_entry *entry = find(stats, name);

	if (entry == NULL) {
		stats->entries =
			must(reallocarray(stats->entries, stats->count + 1, sizeof(*entry)));
		entry = &stats->entries[stats->count++];
		*entry = (struct stat_entry){.name = must(strdup(name)),
		                             .help = help != NULL ? must(strdup(help)) : NULL,
		                             .kind = kind};
	}
	entry->value = (stats_is_level(name) ? 0 : entry->value) + value;
}

void stats_add(struct stats *stats, const char *name, enum wpl_counter_kind kind, uint64_t value)
{
	add(stats, name, NULL, kind, value);
}

void stats_add_engine(struct stats *stats, struct wpl_engine *engine)
{
	int room = wpl_engine_counters(engine, NULL, 0);

	snprintf(stats->engine, sizeof(stats->engine), "%s", wpl_engine_name(engine));
	if (room <= 0)
		return;

	struct wpl_counter *counters = must(calloc(room, sizeof(*counters)));
	int count = wpl_engine_counters(engine, counters, room);

	for (int i = 0; i < MIN(count, room); i++)
		add(stats, counters[i].name, counters[i].help, counters[i].kind, counters[i].value);
	free(counters);
}

uint64_t stats_value(const struct stats *stats, const char *name)
{
	const struct stat_entry *entry = find(stats, name);

	return entry != NULL ? entry->value : 0;
}

void stats_add_all(struct stats *stats, const struct stats *other)
{
	for (uint32_t i = 0; i < other->count; i++)
		add(stats, other->entries[i].name, other->entries[i].help, other->entries[i].kind,
		    other->entries[i].value);
}

static bool is_drop_that_occurred(const struct stat_entry *entry)
{
	return entry->kind == WPL_COUNTER_DROPPED && entry->value != 0;
}

char *stats_summary(const struct stats *stats)
{
	uint64_t received = stats_value(stats, "received");
	uint64_t dropped = 0;
	const char *separator = " (";
	char *summary;
	size_t size;
	FILE *text = must(open_memstream(&summary, &size));

	for (uint32_t i = 0; i < stats->count; i++)
		if (is_drop_that_occurred(&stats->entries[i]))
			dropped += stats->entries[i].value;
	fprintf(text, "%" PRIu64 " packet%s, %" PRIu64 " forwarded, %" PRIu64 " dropped", received,
	        plural(received), stats_value(stats, "forwarded"), dropped);
	for (uint32_t i = 0; i < stats->count; i++) {
		const struct stat_entry *entry = &stats->entries[i];

		if (is_drop_that_occurred(entry)) {
			fprintf(text, "%s%s %" PRIu64, separator, entry->name, entry->value);
			separator = ", ";
		}
	}
	if (dropped != 0)
		fputc(')', text);
	fclose(text);
	return must(summary);
}

void stats_write(const struct stats *stats, struct output *output)
{
	json_t *dropped = must(json_object());
	json_t *counters = must(json_object());

	for (uint32_t i = 0; i < stats->count; i++) {
		const struct stat_entry *entry = &stats->entries[i];
		json_int_t value = (json_int_t)entry->value;

		if (is_drop_that_occurred(entry))
			json_object_set_new(dropped, entry->name, json_integer(value));
		if (entry->kind != WPL_COUNTER_TOTAL)
			json_object_set_new(counters, entry->name, json_integer(value));
	}

	json_t *object = must(json_pack("{ss sI sI so so}", "engine", stats->engine, "received",
	                                (json_int_t)stats_value(stats, "received"), "forwarded",
	                                (json_int_t)stats_value(stats, "forwarded"), "dropped",
	                                dropped, "counters", counters));
	char *line = must(json_dumps(object, JSON_COMPACT));

	output_line(output, line, strlen(line));
	free(line);
	json_decref(object);
}

void stats_free(struct stats *stats)
{
	for (uint32_t i = 0; i < stats->count; i++) {
		free(stats->entries[i].name);
		free(stats->entries[i].help);
	}
	free(stats->entries);
	*stats = (struct stats){0};
}
