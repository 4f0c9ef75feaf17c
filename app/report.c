/* SPDX-License-Identifier: BSD-3-Clause */

#include "report.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "text/unicode.h"

#define CLEAR_LINE "\r\033[K"

static atomic_bool transient_shown;

enum status fail_at(enum status status, const char *origin, const char *format, ...)
{
	char message[4096];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);

	if (origin == NULL)
		origin = "warpline";
	char *line = text_of("%s%s%s", origin, origin[0] != '\0' ? ": " : "", message);

	/* Messages quote file names and rules, which must not steer the terminal or forge a line.
	 */
	wpl_printable(message, sizeof(message), line);
	fprintf(stderr, "%s%s\n", atomic_exchange(&transient_shown, false) ? CLEAR_LINE : "",
	        message);
	free(line);
	return status;
}

void print_line(FILE *file, const char *format, ...)
{
	char line[4096], printable[sizeof(line)];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	wpl_printable(printable, sizeof(printable), line);
	fprintf(file, "%s\n", printable);
}

void report_transient(const char *line)
{
	bool shown = line[0] != '\0';

	if (atomic_exchange(&transient_shown, shown) || shown)
		fprintf(stderr, CLEAR_LINE "%s", line);
}

bool report_hold_line(bool held)
{
	return atomic_exchange(&transient_shown, held);
}

void *must(void *pointer)
{
	if (pointer == NULL) {
		fputs("warpline: out of memory\n", stderr);
		exit(STATUS_FAILED);
	}
	return pointer;
}

char *text_of(const char *format, ...)
{
	char *text;
	va_list args;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		text = NULL;
	va_end(args);
	return must(text);
}
