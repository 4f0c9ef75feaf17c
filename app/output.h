/* SPDX-License-Identifier: BSD-3-Clause */

/* A file of JSON lines that remembers its first write error. */
#ifndef APP_OUTPUT_H
#define APP_OUTPUT_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>

#include "report.h"

/* All zero, it is closed and discards what it is given. */
struct output {
	FILE *file;
	const char *name;
	char *buffer;
	atomic_int error;
};

/* Whether `path` is "-" or another name for where standard output goes. */
bool output_is_stdout(const char *path);

/* Whether `path` is a name for where standard error goes, and standard output does not. */
bool output_is_stderr(const char *path);

/* Refuse a path that could not be written. Touches no file. */
enum status output_check(const char *path);

/* Create or empty the file. A NULL `path` leaves the output closed. */
enum status output_open(struct output *output, const char *path);

/* The same, but keep what the file holds. */
enum status output_append(struct output *output, const char *path);

/* Go on in the file that now has the name, or in a new one. Failing that, warn and keep the old. */
void output_reopen(struct output *output);

/* From any thread. Outputs that share standard output never split each other's writes. */
void output_write(struct output *output, const char *text, size_t len);
void output_line(struct output *output, const char *text, size_t len);

void output_flush(struct output *output);

/* Reports the error, if there was one. */
enum status output_close(struct output *output);

#endif
