/* SPDX-License-Identifier: BSD-3-Clause */

#include "util.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

void die(int status, const char *format, ...)
{
	va_list args;

	fflush(stdout);
	fputs("warpline-bench: ", stderr);
	va_start(args, format);
	/* clang-tidy 14 forgets va_start in a file that is compiled twice. */
	vfprintf(stderr, format, args); /* NOLINT(clang-analyzer-valist.Uninitialized) */
	va_end(args);
	fputc('\n', stderr);
	_exit(status);
}

void *allocate(size_t count, size_t size)
{
	void *memory;
	size_t bytes;

	if (__builtin_mul_overflow(count, size, &bytes) || posix_memalign(&memory, 128, bytes))
		die(EXIT_FAILED, "out of memory");
	return memset(memory, 0, bytes);
}

void *reallocate(void *old, size_t count, size_t size)
{
	void *memory = reallocarray(old, count, size);

	if (!memory)
		die(EXIT_FAILED, "out of memory");
	return memory;
}

bool is_among(const char *word, const char *words)
{
	for (const char *at = words; *at; at += *at == ',') {
		size_t len = strcspn(at, ",");

		if (len == strlen(word) && memcmp(at, word, len) == 0)
			return true;
		at += len;
	}
	return false;
}

double now_s(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void sleep_s(double seconds)
{
	if (seconds > 0)
		usleep((useconds_t)(seconds * 1e6));
}

static void on_alarm(int number)
{
	static const char message[] = "warpline-bench: the engine has stopped answering\n";
	ssize_t written = write(STDERR_FILENO, message, sizeof(message) - 1);

	(void)number;
	(void)written;
	_exit(EXIT_RESUMABLE);
}

void watchdog(double seconds)
{
	signal(SIGALRM, on_alarm);
	alarm((unsigned int)seconds);
}

static int compare(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

double median(const double *values, uint32_t count)
{
	double *sorted = memcpy(allocate(count, sizeof(*values)), values, count * sizeof(*values));

	qsort(sorted, count, sizeof(*sorted), compare);

	double middle = (sorted[(count - 1) / 2] + sorted[count / 2]) / 2;

	free(sorted);
	return middle;
}
