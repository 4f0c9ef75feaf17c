/* SPDX-License-Identifier: BSD-3-Clause */

#include "output.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define BUFFER_BYTES (256 << 10)

bool output_is_stdout(const char *path)
{
	struct stat named, ours;

	if (path == NULL)
		return false;
	if (strcmp(path, "-") == 0)
		return true;
	return stat(path, &named) == 0 && fstat(STDOUT_FILENO, &ours) == 0 &&
	       named.st_dev == ours.st_dev && named.st_ino == ours.st_ino &&
	       (!S_ISCHR(ours.st_mode) || isatty(STDOUT_FILENO));
}

enum status output_open(struct output *output, const char *path)
{
	if (path == NULL)
		return STATUS_OK;
	if (output_is_stdout(path)) {
		output->file = stdout;
		output->name = "standard output";
		return STATUS_OK;
	}

	output->name = path;
	output->file = fopen(path, "we");
	if (output->file == NULL)
		return fail_at(STATUS_BAD_INPUT, path, "cannot create this output: %s",
		               strerror(errno));
	output->buffer = must(malloc(BUFFER_BYTES));
	setvbuf(output->file, output->buffer, _IOFBF, BUFFER_BYTES);
	return STATUS_OK;
}

static bool is_usable(const struct output *output)
{
	return output->file != NULL && output->error == 0;
}

void output_write(struct output *output, const char *text, size_t len)
{
	if (is_usable(output) && fwrite(text, 1, len, output->file) != len)
		output->error = errno;
}

void output_line(struct output *output, const char *text, size_t len)
{
	if (!is_usable(output))
		return;
	flockfile(output->file);
	output_write(output, text, len);
	output_write(output, "\n", 1);
	funlockfile(output->file);
}

void output_flush(struct output *output)
{
	if (is_usable(output) && fflush(output->file) != 0)
		output->error = errno;
}

enum status output_close(struct output *output)
{
	if (output->file == NULL)
		return STATUS_OK;

	output_flush(output);
	bool standard = output->file == stdout || output->file == stderr;

	if (!standard && fclose(output->file) != 0 && output->error == 0)
		output->error = errno;
	output->file = NULL;
	free(output->buffer);
	if (output->error != 0)
		return fail_at(STATUS_FAILED, output->name,
		               "cannot write: %s; the output is incomplete",
		               strerror(output->error));
	return STATUS_OK;
}
