/* SPDX-License-Identifier: BSD-3-Clause */

/* --check: everything that a run would read is read, without the EAL, a GPU or any output. */
#include <inttypes.h>
#include <stdio.h>

#include "captures.h"
#include "commands.h"
#include "outputs.h"
#include "setup.h"

static enum status read_captures(struct capture_reader *reader, struct wpl_engine *engine)
{
	struct capture_packet packet;
	struct capture_error error;
	enum capture_status got;
	enum status status = STATUS_OK;
	uint64_t packets = 0;

	while (status == STATUS_OK &&
	       (got = capture_reader_next(reader, &packet, &error)) != CAPTURE_END) {
		if (got == CAPTURE_PACKET)
			packets++;
		else if (got == CAPTURE_LINK)
			status = captures_add_link(reader, engine);
		else if (got < 0)
			status = capture_failure(got, &error);
	}
	if (status == STATUS_OK)
		printf("read: %" PRIu64 " packet%s\n", packets, plural(packets));
	return status;
}

static void report_stages(const struct options *options, struct wpl_engine *engine)
{
	for (const struct option_def *def = option_table; def->name != NULL; def++) {
		if (def->stage == NULL || options_first(options, def) == NULL)
			continue;
		int rules = wpl_engine_rule_hits(engine, def->stage, NULL, 0);

		if (rules > 0)
			printf("%s: %d rule%s loaded\n", def->stage, rules, plural(rules));
		else
			printf("%s: loaded\n", def->stage);
	}
}

enum status run_check(const struct options *options)
{
	struct wpl_engine_opts opts = {.ordered = options_offline(options)};
	struct capture_reader *reader = NULL;
	struct wpl_engine *engine;
	enum status status = setup_engine(options, opts, &engine);

	if (status != STATUS_OK)
		return status;
	if (opts.ordered)
		status = captures_open(options, &reader);
	if (status == STATUS_OK)
		status = outputs_check(options, reader);
	if (status == STATUS_OK && reader != NULL)
		status = read_captures(reader, engine);
	if (status == STATUS_OK) {
		report_stages(options, engine);
		puts("check passed");
	}
	capture_reader_close(reader);
	wpl_engine_destroy(engine);
	return status;
}
