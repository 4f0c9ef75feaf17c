/* SPDX-License-Identifier: BSD-3-Clause */

#include "outputs.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "clock.h"
#include "profile.h"
#include "top.h"

struct named_output {
	const char *option;
	const char *path;
};

static bool same_inode(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Like stat(), with `standard_fd` for "-". */
static bool look_up(const char *path, int standard_fd, struct stat *info)
{
	return (strcmp(path, "-") == 0 ? fstat(standard_fd, info) : stat(path, info)) == 0;
}

static bool look_up_folder(const char *path, struct stat *info)
{
	char *copy = must(strdup(path));
	bool found = stat(dirname(copy), info) == 0;

	free(copy);
	return found;
}

static const char *last_part(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash != NULL ? slash + 1 : path;
}

/* Outputs need not exist yet. Devices such as /dev/null may be shared. */
static bool same_output(const char *a, const char *b)
{
	struct stat a_info, b_info;

	if (stat(a, &a_info) == 0 && stat(b, &b_info) == 0)
		return same_inode(&a_info, &b_info) && !S_ISCHR(a_info.st_mode);
	return strcmp(last_part(a), last_part(b)) == 0 && look_up_folder(a, &a_info) &&
	       look_up_folder(b, &b_info) && same_inode(&a_info, &b_info);
}

static bool is_input(const struct options *options, const struct capture_reader *reader,
                     const char *path)
{
	struct stat output, input;

	if (!look_up(path, STDOUT_FILENO, &output) || !S_ISREG(output.st_mode))
		return false;
	for (uint32_t i = 0; i < options->n_uses; i++) {
		const struct option_use *use = &options->uses[i];

		if ((use->def->traits & OPTION_INPUT) &&
		    look_up(use->value, STDIN_FILENO, &input) && same_inode(&output, &input))
			return true;
	}
	return reader != NULL && strcmp(path, "-") != 0 && capture_reader_reads(reader, path);
}

static enum status check_pair(const struct named_output *first, const struct named_output *second)
{
	if (output_is_stderr(first->path) && output_is_stderr(second->path))
		return STATUS_OK;
	if (output_is_stdout(first->path) && output_is_stdout(second->path)) {
		if (strcmp(first->option, "write") != 0)
			return STATUS_OK;
		return fail(STATUS_BAD_INPUT,
		            "--write and --%s cannot share standard output; send one to a file",
		            second->option);
	}
	if (same_output(first->path, second->path))
		return fail_at(STATUS_BAD_INPUT, second->path,
		               "is the output of both --%s and --%s; give each a file of its own",
		               first->option, second->option);
	return STATUS_OK;
}

static void warn_of_suffix(const struct named_output *output)
{
	static const char *const packed[] = {".gz", ".zst", ".xz", ".bz2", ".lz4"};
	const char *suffix = strrchr(last_part(output->path), '.');

	if (suffix == NULL)
		return;
	if (strcasecmp(suffix, ".pcapng") == 0 && strcmp(output->option, "write") == 0)
		note("warning: %s: --write gives pcap, not pcapng, whatever the name",
		     output->path);
	for (size_t i = 0; i < sizeof(packed) / sizeof(packed[0]); i++)
		if (strcasecmp(suffix, packed[i]) == 0)
			note("warning: %s: outputs are not compressed, whatever the name; "
			     "pipe '--%s -' to a compressor",
			     output->path, output->option);
}

enum status outputs_check(const struct options *options, const struct capture_reader *reader)
{
	const struct named_output outputs[] = {
		{"write", options->write},           {"events", options->events},
		{"trace", options->trace},           {"stats", options->stats},
		{"rule-hits", options->rule_hits},   {"monitor", options->monitor},
		{"dump-flows", options->dump_flows}, {"pidfile", options->pidfile},
	};

	if (options->dump_flows != NULL && options_first(options, option_find("openflow")) == NULL)
		return fail(STATUS_BAD_INPUT, "--dump-flows lists the table of --openflow; "
		                              "for the flows of the traffic, use --flows");
	if (top_check(options) != STATUS_OK)
		return STATUS_BAD_INPUT;
	if (output_is_stdout(outputs[0].path) && isatty(STDOUT_FILENO))
		return fail(STATUS_BAD_INPUT,
		            "--write would send a binary capture to the terminal; "
		            "name a file, or pipe it to 'tcpdump -r -'");
	if (outputs[0].path != NULL && output_is_stderr(outputs[0].path))
		return fail_at(STATUS_BAD_INPUT, outputs[0].path,
		               "also takes the messages of this run; give --write another file");
	for (size_t i = 0; i < sizeof(outputs) / sizeof(outputs[0]); i++) {
		if (outputs[i].path == NULL)
			continue;
		if (is_input(options, reader, outputs[i].path))
			return fail_at(STATUS_BAD_INPUT, outputs[i].path,
			               "is an input of this run; give --%s another file",
			               outputs[i].option);
		for (size_t j = 0; j < i; j++)
			if (outputs[j].path != NULL &&
			    check_pair(&outputs[j], &outputs[i]) != STATUS_OK)
				return STATUS_BAD_INPUT;
		if (output_check(outputs[i].path) != STATUS_OK)
			return STATUS_BAD_INPUT;
		warn_of_suffix(&outputs[i]);
	}
	return STATUS_OK;
}

bool outputs_use_stdout(const struct options *options)
{
	return output_is_stdout(options->events) || output_is_stdout(options->trace) ||
	       output_is_stdout(options->stats) || output_is_stdout(options->rule_hits) ||
	       output_is_stdout(options->monitor) || output_is_stdout(options->dump_flows) ||
	       output_is_stdout(options->write);
}

static enum status open_log(struct output *output, const struct options *options, const char *path)
{
	return options->append ? output_append(output, path) : output_open(output, path);
}

static enum status open_events(struct output *events, const struct options *options)
{
	if (options->events != NULL || !options_offline(options) || options->top)
		return open_log(events, options, options->events);
	if (!output_is_stdout(options->write))
		return output_open(events, "-");
	events->file = stderr;
	events->name = "standard error";
	return STATUS_OK;
}

enum status outputs_open(struct outputs *outputs, const struct options *options)
{
	enum status status = open_events(&outputs->events, options);

	outputs->opened_ms = clock_ms();
	if (status == STATUS_OK)
		status = open_log(&outputs->trace, options, options->trace);
	if (status == STATUS_OK)
		status = output_open(&outputs->stats, options->stats);
	if (status == STATUS_OK)
		status = output_open(&outputs->hits, options->rule_hits);
	if (status == STATUS_OK)
		status = output_open(&outputs->monitor, options->monitor);
	if (status == STATUS_OK)
		status = output_open(&outputs->flows, options->dump_flows);
	return status;
}

static void on_event(void *user, const char *json, size_t len)
{
	static const char alert[] = "\"event_type\":\"alert\"";
	struct outputs *outputs = user;

	outputs->alerts += memmem(json, len, alert, sizeof(alert) - 1) != NULL;
	output_line(&outputs->events, json, len);
}

void outputs_take_events(struct outputs *outputs, struct wpl_engine *engine)
{
	wpl_engine_poll_events(engine, on_event, outputs);
}

enum status outputs_take_last(struct outputs *outputs, struct wpl_engine *engine,
                              const struct options *options)
{
	outputs_take_events(outputs, engine);
	outputs_flush(outputs);
	if (options->profile)
		profile_show(engine, stderr);
	if (options_first(options, option_find("dump-streams")) != NULL &&
	    wpl_engine_report(engine, "dump", "check", stderr) != 0)
		return fail_at(STATUS_FAILED, NAMES_ITS_FILE, "%s", wpl_engine_error(engine));
	return STATUS_OK;
}

static enum status write_report(struct output *output, struct wpl_engine *engine, const char *stage)
{
	if (output->file == NULL)
		return STATUS_OK;
	if (wpl_engine_report(engine, stage, "", output->file) != 0)
		return fail(STATUS_FAILED, "%s", wpl_engine_error(engine));
	if (ferror(output->file))
		output->error = errno != 0 ? errno : EIO;
	return STATUS_OK;
}

enum status outputs_write_reports(struct outputs *outputs, struct wpl_engine *engine)
{
	enum status status = write_report(&outputs->monitor, engine, "monitor");

	return first_failure(status, write_report(&outputs->flows, engine, "openflow"));
}

void outputs_flush(struct outputs *outputs)
{
	output_flush(&outputs->events);
	output_flush(&outputs->trace);
}

void outputs_reopen(struct outputs *outputs)
{
	output_reopen(&outputs->events);
	output_reopen(&outputs->trace);
}

bool outputs_failed(const struct outputs *outputs)
{
	return outputs->events.error != 0 || outputs->trace.error != 0;
}

enum status outputs_close(struct outputs *outputs)
{
	enum status status = output_close(&outputs->trace);

	status = first_failure(status, output_close(&outputs->events));
	status = first_failure(status, output_close(&outputs->hits));
	status = first_failure(status, output_close(&outputs->monitor));
	status = first_failure(status, output_close(&outputs->flows));
	return first_failure(status, output_close(&outputs->stats));
}
