/* SPDX-License-Identifier: BSD-3-Clause */

#include "output.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/error.h"

#define BUFFER_BYTES (256 << 10)

static bool names_stream(const char *path, int fd)
{
	struct stat named, ours;

	return stat(path, &named) == 0 && fstat(fd, &ours) == 0 && named.st_dev == ours.st_dev &&
	       named.st_ino == ours.st_ino && (!S_ISCHR(ours.st_mode) || isatty(fd));
}

bool output_is_stdout(const char *path)
{
	return path != NULL && (strcmp(path, "-") == 0 || names_stream(path, STDOUT_FILENO));
}

bool output_is_stderr(const char *path)
{
	return !output_is_stdout(path) && names_stream(path, STDERR_FILENO);
}

/* Why opening `path` for writing would fail, as an errno, or 0. */
static int obstacle(const char *path)
{
	struct stat info;

	if (stat(path, &info) == 0) {
		if (S_ISDIR(info.st_mode))
			return EISDIR;
		return eaccess(path, W_OK) == 0 ? 0 : errno;
	}
	if (errno != ENOENT || path[strlen(path) - 1] == '/')
		return errno;

	char *copy = must(strdup(path));
	int cause = eaccess(dirname(copy), W_OK) == 0 ? 0 : errno;

	free(copy);
	return cause;
}

static enum status refuse(const char *path, int cause)
{
	struct capture_error error;

	capture_cannot(&error, CAPTURE_MISSING, path, "create", cause);
	return fail_at(STATUS_BAD_INPUT, NAMES_ITS_FILE, "%s", error.message);
}

enum status output_check(const char *path)
{
	int cause = output_is_stdout(path) || output_is_stderr(path) ? 0 : obstacle(path);

	return cause == 0 ? STATUS_OK : refuse(path, cause);
}

static enum status open_as(struct output *output, const char *path, const char *mode)
{
	if (path == NULL)
		return STATUS_OK;
	if (output_is_stdout(path)) {
		output->file = stdout;
		output->name = "standard output";
		return STATUS_OK;
	}

	/* Opened anew, a log file would be emptied, and its two writers would overwrite each other.
	 */
	output->name = path;
	if (output_is_stderr(path)) {
		output->file = stderr;
		return STATUS_OK;
	}
	output->file = fopen(path, mode);
	if (output->file == NULL)
		return refuse(path, errno);
	output->buffer = must(malloc(BUFFER_BYTES));
	setvbuf(output->file, output->buffer, _IOFBF, BUFFER_BYTES);
	return STATUS_OK;
}

enum status output_open(struct output *output, const char *path)
{
	return open_as(output, path, "we");
}

enum status output_append(struct output *output, const char *path)
{
	return open_as(output, path, "ae");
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

/* The stream stays, since lanes may be writing to it; its lock keeps their lines whole. */
void output_reopen(struct output *output)
{
	struct stat info;

	if (output->file == NULL || output->file == stdout || output->file == stderr ||
	    fstat(fileno(output->file), &info) != 0 || !S_ISREG(info.st_mode))
		return;

	int fd = open(output->name, O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK | O_CLOEXEC, 0666);

	if (fd < 0) {
		note("warning: %s: cannot reopen: %s; the old file stays in use", output->name,
		     strerror(errno));
		return;
	}
	flockfile(output->file);
	output_flush(output);
	if (dup3(fd, fileno(output->file), O_CLOEXEC) < 0)
		output->error = errno;
	funlockfile(output->file);
	close(fd);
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
