/* SPDX-License-Identifier: BSD-3-Clause */

#include "event_types.h"

#include <stdlib.h>
#include <string.h>

#include <jansson.h>

#include "clock.h"

#define NS_PER_SECOND 1000000000u

/* In the order of their bits. */
static const char *const names[] = {"alert", "dns", "http", "tls", "stats"};
#define N_NAMES (sizeof(names) / sizeof(names[0]))

enum status event_types_store(const struct option_use *use, void *field)
{
	const char *word = use->value;

	do {
		size_t len = strcspn(word += strspn(word, " "), ", "), i = 0;

		while (i < N_NAMES &&
		       (strlen(names[i]) != len || strncasecmp(word, names[i], len) != 0))
			i++;
		if (i == N_NAMES)
			return fail_at(STATUS_BAD_INPUT, use->origin,
			               "--%s takes alert, dns, http, tls and stats, not '%.*s'%s",
			               use->def->name, (int)len, word,
			               strncasecmp(word, "flow", 4) == 0
			                       ? "; --flows gives flow records"
			                       : "");
		*(uint32_t *)field |= 1u << i;
		word += len + strspn(word + len, ", ");
	} while (*word != '\0');
	return STATUS_OK;
}

int event_types_set(uint32_t types, struct wpl_engine *engine)
{
	char list[32] = "";

	for (size_t i = 0, len = 0; i < N_NAMES; i++)
		if (types & EVENT_TRANSACTIONS & 1u << i)
			len += snprintf(list + len, sizeof(list) - len, "%s%s", len ? "," : "",
			                names[i]);
	return list[0] != '\0' ? wpl_engine_set(engine, "ids.records", list) : 0;
}

static json_t *timestamp(uint64_t time_ns)
{
	time_t seconds = (time_t)(time_ns / NS_PER_SECOND);
	char date[32], zone[8];
	struct tm local;

	localtime_r(&seconds, &local);
	strftime(date, sizeof(date), "%Y-%m-%dT%H:%M:%S", &local);
	strftime(zone, sizeof(zone), "%z", &local);
	return json_sprintf("%s.%06u%s", date, (unsigned int)(time_ns % NS_PER_SECOND / 1000),
	                    zone);
}

static json_int_t value(const struct stats *stats, const char *name)
{
	return (json_int_t)stats_value(stats, name);
}

static json_t *pair(const char *first, json_int_t one, const char *second, json_int_t two)
{
	return must(json_pack("{sI sI}", first, one, second, two));
}

static void write_record(struct outputs *outputs, json_t *record)
{
	char *line = must(json_dumps(must(record), JSON_COMPACT));

	output_line(&outputs->events, line, strlen(line));
	output_flush(&outputs->events);
	free(line);
	json_decref(record);
}

void event_types_write_link(struct outputs *outputs, uint16_t port, bool up)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	write_record(outputs, json_pack("{so ss s{ss si}}", "timestamp",
	                                timestamp((uint64_t)now.tv_sec * NS_PER_SECOND +
	                                          (uint64_t)now.tv_nsec),
	                                "event_type", "fault", "fault", "event",
	                                up ? "link_up" : "link_down", "port", port));
}

/* Suricata's names for what both count, and then all of our counters. */
void event_types_write_stats(struct outputs *outputs, const struct stats *stats, uint64_t time_ns)
{
	json_int_t received = value(stats, "received"), forwarded = value(stats, "forwarded");
	json_int_t uptime = (json_int_t)(clock_ms() - outputs->opened_ms) / 1000, missed = 0,
		   dropped = 0;
	json_t *rules = pair("rules_loaded", value(stats, "ids.rules_loaded"), "rules_failed",
	                     value(stats, "ids.rules_refused"));
	json_t *transactions = pair("http", value(stats, "ids.http_transactions"), "tls",
	                            value(stats, "ids.tls_handshakes"));
	json_t *counters = must(json_object()), *all = must(json_object());

	for (uint32_t i = 0; i < stats->count; i++) {
		const struct stat_entry *entry = &stats->entries[i];

		json_object_set_new(counters, entry->name, json_integer((json_int_t)entry->value));
		if (entry->kind == WPL_COUNTER_DROPPED)
			dropped += (json_int_t)entry->value;
		if (strstr(entry->name, ".rx_missed") != NULL)
			missed += (json_int_t)entry->value;
	}
	json_object_set_new(all, "uptime", json_integer(uptime));
	json_object_set_new(all, "capture",
	                    pair("kernel_packets", received + missed, "kernel_drops", missed));
	json_object_set_new(all, "decoder", json_pack("{sI}", "pkts", received));
	json_object_set_new(all, "ips", pair("accepted", forwarded, "blocked", dropped));
	json_object_set_new(
		all, "detect",
		json_pack("{sI s[o]}", "alert", (json_int_t)outputs->alerts, "engines", rules));
	json_object_set_new(all, "app_layer", json_pack("{so}", "tx", transactions));
	json_object_set_new(all, "warpline", counters);
	write_record(outputs, json_pack("{so ss so}", "timestamp", timestamp(time_ns), "event_type",
	                                "stats", "stats", all));
}
