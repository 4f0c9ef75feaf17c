/* SPDX-License-Identifier: BSD-3-Clause */

#include "metrics_text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include <rte_version.h>

#include "text/unicode.h"

/* One byte that is not UTF-8, as in a file's name, would make Prometheus refuse the whole page. */
static void write_escaped(FILE *out, const char *text, bool in_quotes)
{
	for (const char *end = text + strlen(text); text < end;) {
		size_t len = wpl_printable_length(text, (size_t)(end - text));

		if (*text == '\n')
			fputs("\\n", out);
		else if (*text == '\\' || (*text == '"' && in_quotes))
			fprintf(out, "\\%c", *text);
		else if (len != 0)
			fwrite(text, 1, len, out);
		else
			fputc('?', out);
		text += len != 0 ? len : 1;
	}
}

/* By Prometheus's convention, the names of counters and of nothing else end in _total. */
static void begin_family(FILE *out, const char *name, const char *help)
{
	const char *suffix = strrchr(name, '_');

	fprintf(out, "# HELP warpline_%s ", name);
	write_escaped(out, help, false);
	fprintf(out, "\n# TYPE warpline_%s %s\n", name,
	        suffix != NULL && strcmp(suffix, "_total") == 0 ? "counter" : "gauge");
}

/* `labels`: NAME, VALUE, ..., NULL. */
static void write_sample(FILE *out, const char *name, const char *const *labels, uint64_t value)
{
	fprintf(out, "warpline_%s", name);
	for (size_t i = 0; labels[i] != NULL; i += 2) {
		fprintf(out, "%c%s=\"", i == 0 ? '{' : ',', labels[i]);
		write_escaped(out, labels[i + 1], true);
		fputs(labels[i + 2] != NULL ? "\"" : "\"}", out);
	}
	fprintf(out, " %" PRIu64 "\n", value);
}

#define LABELS(...) ((const char *const[]){__VA_ARGS__, NULL})

static void write_single(FILE *out, const char *name, const char *help, uint64_t value)
{
	begin_family(out, name, help);
	fprintf(out, "warpline_%s %" PRIu64 "\n", name, value);
}

static void write_seconds(FILE *out, const char *name, const char *help, uint64_t ns)
{
	begin_family(out, name, help);
	fprintf(out, "warpline_%s %" PRIu64 ".%09" PRIu64 "\n", name, ns / 1000000000u,
	        ns % 1000000000u);
}

static void write_state(const struct snapshot *snapshot, FILE *out)
{
	begin_family(out, "info", "always 1; the labels say what runs");
	write_sample(out, "info",
	             LABELS("version", wpl_version(), "dpdk", strrchr(rte_version(), ' ') + 1,
	                    "engine", snapshot->stats.engine),
	             1);
	write_seconds(out, "uptime_seconds", "from the ports' start to the reading of these values",
	              snapshot->uptime_ms * 1000000u);
	write_single(out, "forwarding", "1 while the engine runs", snapshot->forwarding);
	write_single(out, "alerts_total", "alerts among the events", snapshot->alerts);
	begin_family(out, "reloads_total", "reloads of the rule files");
	write_sample(out, "reloads_total", LABELS("result", "success"),
	             snapshot->reloads_succeeded);
	write_sample(out, "reloads_total", LABELS("result", "failure"), snapshot->reloads_failed);
	write_single(out, "last_reload_failed", "1 if the rules are older than the last reload",
	             snapshot->last_reload_failed);

	if (snapshot->stages.count != 0)
		begin_family(out, "stage_rules", "rules of each stage that is on");
	for (uint32_t i = 0; i < snapshot->stages.count; i++) {
		const struct stage *stage = &snapshot->stages.list[i];

		write_sample(out, "stage_rules",
		             LABELS("stage", stage->name, "source", stage->source), stage->rules);
	}
}

static void write_counter(const struct stat_entry *entry, FILE *out)
{
	char *plain = stats_plain_name(entry->name), *name;
	const char *help = entry->help != NULL ? entry->help : entry->name;
	const char *unit = strstr(plain, "_ns_");

	if (unit != NULL)
		name = text_of("%.*s%s_seconds_total", (int)(unit - plain), plain,
		               unit + strlen("_ns"));
	else
		name = text_of("%s%s%s", plain, entry->kind == WPL_COUNTER_TOTAL ? "_packets" : "",
		               stats_is_level(entry->name) ? "" : "_total");
	(unit != NULL ? write_seconds : write_single)(out, name, help, entry->value);
	free(name);
	free(plain);
}

static void write_counters(const struct stats *stats, FILE *out)
{
	const struct stat_entry *end = stats->entries + stats->count;

	begin_family(out, "dropped_packets_total", "packets dropped, by reason");
	for (const struct stat_entry *entry = stats->entries; entry < end; entry++)
		if (entry->kind == WPL_COUNTER_DROPPED)
			write_sample(out, "dropped_packets_total", LABELS("reason", entry->name),
			             entry->value);
	for (const struct stat_entry *entry = stats->entries; entry < end; entry++)
		if (entry->kind != WPL_COUNTER_DROPPED &&
		    strncmp(entry->name, "port.", strlen("port.")) != 0)
			write_counter(entry, out);
}

static void write_port_sample(FILE *out, const char *name, const struct snapshot_port *port,
                              uint64_t value)
{
	char number[8];

	snprintf(number, sizeof(number), "%u", port->id);
	write_sample(out, name, LABELS("port", number, "device", port->device), value);
}

static void write_ports(const struct snapshot *snapshot, FILE *out)
{
	const struct snapshot_port *end = snapshot->ports + snapshot->n_ports;

	begin_family(out, "port_link_up", "1 while the port has a link");
	for (const struct snapshot_port *port = snapshot->ports; port < end; port++)
		write_port_sample(out, "port_link_up", port, port->link_up);
	for (const struct port_counter *counter = port_counters; counter->name != NULL; counter++) {
		char name[64], key[64];

		snprintf(name, sizeof(name), "port_%s_total", counter->name);
		begin_family(out, name, counter->help);
		for (const struct snapshot_port *port = snapshot->ports; port < end; port++) {
			snprintf(key, sizeof(key), "port.%u.%s", port->id, counter->name);
			write_port_sample(out, name, port, stats_value(&snapshot->stats, key));
		}
	}
}

void metrics_text_write(const struct snapshot *snapshot, FILE *out)
{
	write_state(snapshot, out);
	write_counters(&snapshot->stats, out);
	write_ports(snapshot, out);
}
