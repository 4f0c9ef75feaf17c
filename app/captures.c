/* SPDX-License-Identifier: BSD-3-Clause */

#include "captures.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "output.h"

enum status capture_failure(enum capture_status status, const struct capture_error *error)
{
	return fail_at(status == CAPTURE_FAILED ? STATUS_FAILED : STATUS_BAD_INPUT, NAMES_ITS_FILE,
	               "%s", error->message);
}

static void on_warning(void *user, const char *message)
{
	(void)user;
	note("warning: %s", message);
}

enum status captures_open(const struct options *options, struct capture_reader **reader)
{
	struct capture_reader_opts opts = {.warn = on_warning};
	const char **paths = options_values(options, option_find("read"), &opts.n_paths);
	struct capture_error error;

	opts.paths = paths;
	enum capture_status status = capture_reader_open(&opts, reader, &error);

	free(paths);
	return status == CAPTURE_OK ? STATUS_OK : capture_failure(status, &error);
}

enum status captures_create(const struct options *options, struct capture_writer **writer)
{
	const char *path = options->write;
	struct capture_error error;

	*writer = NULL;
	if (path == NULL)
		return STATUS_OK;
	if (capture_writer_open(output_is_stdout(path) ? "-" : path, writer, &error) != CAPTURE_OK)
		return fail_at(STATUS_BAD_INPUT, NAMES_ITS_FILE, "%s", error.message);
	capture_writer_snap(*writer, options_snap_len(options));
	return STATUS_OK;
}

enum status captures_add_link(const struct capture_reader *reader, struct wpl_engine *engine)
{
	const char *path = capture_reader_progress(reader).path;
	int error = wpl_engine_add_link(engine, capture_reader_link(reader).link);

	if (error == 0)
		return STATUS_OK;
	return fail_at(error == -ENOMEM || error == -EIO ? STATUS_FAILED : STATUS_BAD_INPUT,
	               strcmp(path, "-") == 0 ? "standard input" : path, "%s",
	               wpl_engine_error(engine));
}
