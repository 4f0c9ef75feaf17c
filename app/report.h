/* SPDX-License-Identifier: BSD-3-Clause */

/* Exit statuses, and messages on standard error. */
#ifndef APP_REPORT_H
#define APP_REPORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

enum status {
	STATUS_OK = 0,
	STATUS_FAILED = 1,
	STATUS_BAD_INPUT = 2,
};

#define PRINTF_LIKE(format_arg) __attribute__((format(printf, format_arg, (format_arg) + 1)))

/* As `origin`: the message begins with the name of the file that it is about. */
#define NAMES_ITS_FILE ""

/* Print "ORIGIN: message", where a NULL origin is the program's name, and return `status`. */
enum status fail_at(enum status status, const char *origin, const char *format, ...) PRINTF_LIKE(3);
#define fail(status, ...) fail_at(status, NULL, __VA_ARGS__)
#define note(...) ((void)fail_at(STATUS_OK, NULL, __VA_ARGS__))

/* Show a line on the terminal until the next one or the next message. "" takes it away. */
void report_transient(const char *line);

/*
 * Say whether the terminal's last line holds a prompt, which the next message then takes away.
 * Returns whether it did so far.
 */
bool report_hold_line(bool held);

/* The earlier failure decides the exit status. */
static inline enum status first_failure(enum status earlier, enum status later)
{
	return earlier != STATUS_OK ? earlier : later;
}

static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

/* For small allocations: exits with a message if `pointer` is NULL. */
void *must(void *pointer) __attribute__((returns_nonnull));

/* Print a line in which control characters, and bytes that are not UTF-8, stand as \xNN. */
void print_line(FILE *file, const char *format, ...) PRINTF_LIKE(2);

/* A formatted string that the caller frees. */
char *text_of(const char *format, ...) PRINTF_LIKE(1);

#endif
