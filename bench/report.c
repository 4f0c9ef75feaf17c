/* SPDX-License-Identifier: BSD-3-Clause */

#include "report.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include <rte_version.h>

#include "util.h"

void result_fail(struct result *result, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (!result->error[0])
		vsnprintf(result->error, sizeof(result->error), format, args);
	va_end(args);
}

void result_figure(struct result *result, const char *name, double value)
{
	if (result->n_figures == MAX_FIGURES)
		return;

	struct figure *figure = &result->figures[result->n_figures++];

	snprintf(figure->name, sizeof(figure->name), "%s", name);
	figure->value = value;
}

uint64_t result_counter(const struct result *result, const char *name)
{
	return (uint64_t)json_integer_value(json_object_get(result->counters, name));
}

/* After every result, so that a run that is cut short leaves what it had. */
static void save(const struct report *report)
{
	const char *path = report->options->json;

	if (path && json_dump_file(report->root, path, JSON_INDENT(1) | JSON_REAL_PRECISION(6)))
		die(EXIT_FAILED, "cannot write %s: %s", path, strerror(errno));
}

/* File names need not be UTF-8. */
static json_t *text(const char *string)
{
	json_t *value = json_string(string);

	return value ? value : json_null();
}

/* Take over the file's results. What it was measuring when it ended has failed. */
static void resume(struct report *report)
{
	const char *path = report->options->json;
	json_error_t error;
	json_t *earlier = json_load_file(path, 0, &error);
	json_t *results = json_object_get(earlier, "results");
	json_t *running = json_object_get(earlier, "running");
	const json_t *entry;
	size_t i;

	if (!json_is_array(results))
		die(EXIT_USAGE, "%s: no results to resume: %s", path,
		    earlier ? "it was not written by --json" : error.text);
	if (running) {
		json_object_set_new(running, "error", json_string("the benchmark ended during it"));
		json_array_append(results, running);
	}
	json_array_foreach(results, i, entry) report->failed |=
		json_object_get(entry, "error") != NULL;
	json_object_set(report->root, "results", results);
	json_decref(earlier);
}

const json_t *report_find(const struct report *report, json_t *members)
{
	const json_t *entry, *found = NULL;
	size_t i;

	json_array_foreach(json_object_get(report->root, "results"), i, entry)
	{
		bool same = members && !found;
		const char *name;
		json_t *value;

		json_object_foreach(members, name, value) same =
			same && json_equal(value, json_object_get(entry, name));
		found = same ? entry : found;
	}
	json_decref(members);
	return found;
}

static json_t *name_entry(const struct result *result)
{
	return json_pack("{ss so ss ss* ss* so*}", "row", result->row, "input", text(result->input),
	                 "side", result->side, "curve", result->curve, "x", result->x, "key",
	                 result->key ? text(result->key) : NULL);
}

void report_announce(struct report *report, const struct result *result)
{
	json_object_set_new(report->root, "running", name_entry(result));
	save(report);
}

void report_begin(struct report *report, const struct options *options,
                  const struct machine *machine, const char *command)
{
	const char *gpu = machine->device ? machine->gpu.name : NULL;

	*report = (struct report){.options = options, .last_s = now_s()};
	report->root = json_pack("{ss ss so ss? so si si sb s[]}", "warpline", wpl_version(),
	                         "dpdk", rte_version(), "command", text(command), "gpu", gpu, "cpu",
	                         text(machine->cpu_name), "cpus", (int)machine->n_cpus, "cpu_cores",
	                         (int)machine->n_cores, "hugepages", machine->hugepages, "results");
	if (options->resume)
		resume(report);
	save(report);
	printf("command  %s\n", command);
	printf("GPU      %s\n", gpu ? gpu : "none");
	printf("CPU      %s, %u threads on %u cores, %s\n", machine->cpu_name, machine->n_cpus,
	       machine->n_cores, machine->hugepages ? "hugepages" : "no hugepages");
	if (!options->soak)
		printf("runs     median of %u x %g s; for a point, of %u x %g s\n", options->runs,
		       options->seconds, options->point_runs, options->point_seconds);
	printf("\n%-13s %-12s %-11s %5s %5s %-5s %8s %8s %6s\n", "row", "input", "side", "lanes",
	       "cores", "steer", "Mpps", "Gbit/s", "burst");
}

static void print_cell(int width, int decimals, double value)
{
	if (value > 0)
		printf(" %*.*f", width, decimals, value);
	else
		printf(" %*s", width, "-");
}

/* Record the runs in their order, then their median, which is returned. */
static double summarize(json_t *entry, const char *key, const double *values, uint32_t runs)
{
	double middle = runs ? median(values, runs) : 0;
	char runs_key[32];

	if (middle <= 0)
		return 0;

	json_t *each = json_array();

	for (uint32_t i = 0; i < runs; i++)
		json_array_append_new(each, json_real(values[i]));
	snprintf(runs_key, sizeof(runs_key), "%s_runs", key);
	json_object_set_new(entry, key, json_real(middle));
	json_object_set_new(entry, runs_key, each);
	return middle;
}

static void add_rates(struct report *report, struct result *result, json_t *entry)
{
	static const char *const names[N_PERCENTILES][2] = {
		{"p50", "p50_us"}, {"p99", "p99_us"}, {"p99.9", "p999_us"}};
	double gbps = summarize(entry, "gbps", result->gbps, result->runs);

	print_cell(8, 2, summarize(entry, "mpps", result->mpps, result->runs));
	print_cell(8, 1, gbps);
	print_cell(6, 1, result->bursts ? (double)result->packets / (double)result->bursts : 0);
	if (strcmp(result->row, "link") == 0)
		report->link_gbps = gbps;
	if (strcmp(result->row, "payload") == 0 && report->link_gbps > 0) {
		printf("  %.1f%% of the link", 100 * gbps / report->link_gbps);
		json_object_set_new(entry, "link_share", json_real(gbps / report->link_gbps));
	}
	for (int i = 0; i < N_PERCENTILES; i++) {
		double us = summarize(entry, names[i][1], result->latency_us[i], result->runs);

		if (us > 0)
			printf("  %s %.1f us", names[i][0], us);
	}
}

static void add_variant(const struct report *report, const struct variant *variant, json_t *entry)
{
	json_t *settings = json_object();

	for (uint32_t i = 0; i < report->options->n_settings; i++) {
		printf("  %s=%s", report->options->settings[i].key, variant->values[i]);
		json_object_set_new(settings, report->options->settings[i].key,
		                    text(variant->values[i]));
	}
	json_object_set_new(entry, "lanes", json_integer(variant->lanes));
	json_object_set_new(entry, "settings", settings);
}

static void add_figures(const struct result *result, json_t *entry)
{
	json_t *figures = json_object();

	for (uint32_t i = 0; i < result->n_figures; i++) {
		const struct figure *figure = &result->figures[i];
		bool whole = figure->value >= 1000 || figure->value == (int)figure->value;

		printf("%s%s %.*f", i % 3 ? ", " : "\n          ", figure->name, whole ? 0 : 2,
		       figure->value);
		json_object_set_new(figures, figure->name, json_real(figure->value));
	}
	json_object_set_new(entry, "figures", figures);
	if (result->counters)
		json_object_set_new(entry, "counters", result->counters);
}

const json_t *report_add(struct report *report, struct result *result)
{
	json_t *entry = name_entry(result);
	json_t *rest = json_pack(
		"{si ss* ss* sf sf sI sI sI sb}", "cores", (int)result->cores, "steering",
		result->steering, "note", result->note, "seconds", result->seconds, "wall_s",
		now_s() - report->last_s, "packets", (json_int_t)result->packets, "forwarded",
		(json_int_t)result->forwarded, "bursts", (json_int_t)result->bursts,
		"verdicts_checked", result->verdicts_checked);

	json_object_update_new(entry, rest);
	report->last_s = now_s();
	printf("%-13s %-12s %-11s", result->row, result->input, result->side);
	print_cell(5, 0, result->variant ? result->variant->lanes : 0);
	print_cell(5, 0, result->cores);
	printf(" %-5s", result->steering ? result->steering : "-");
	add_rates(report, result, entry);
	if (result->variant)
		add_variant(report, result->variant, entry);
	if (result->curve)
		printf("  %s%s%s", result->curve, result->x ? ": " : "",
		       result->x ? result->x : "");
	if (result->note)
		printf("  %s", result->note);
	if (result->error[0]) {
		printf("  FAILED: %s", result->error);
		json_object_set_new(entry, "error", text(result->error));
		report->failed = true;
	}
	add_figures(result, entry);
	putchar('\n');
	json_array_append_new(json_object_get(report->root, "results"), entry);
	json_object_del(report->root, "running");
	save(report);
	return entry;
}

int report_end(struct report *report)
{
	json_decref(report->root);
	if (fflush(stdout) || ferror(stdout))
		die(EXIT_FAILED, "cannot write the table");
	return report->failed ? EXIT_FAILED : 0;
}
