/* SPDX-License-Identifier: BSD-3-Clause */

/* Small things that the whole benchmark uses. */
#ifndef BENCH_UTIL_H
#define BENCH_UTIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	EXIT_FAILED = 1,
	EXIT_USAGE = 2,
	EXIT_RESUMABLE = 3 /* the engine has died or hung */
};

/* Print the message and end the process at once, whatever its lcores and kernel are doing. */
_Noreturn void die(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* These never return NULL. The first zeroes, and aligns to a pair of cache lines. */
void *allocate(size_t count, size_t size);
void *reallocate(void *old, size_t count, size_t size);

/* `words` has commas between them. */
bool is_among(const char *word, const char *words);

double now_s(void);
void sleep_s(double seconds);

/* End the process unless this is called again in time. Zero disarms it. */
void watchdog(double seconds);

/* Of one value or more. */
double median(const double *values, uint32_t count);

/* SplitMix64's finaliser: consecutive numbers in, unrelated ones out. */
static inline uint64_t mix(uint64_t x)
{
	x *= 0x9e3779b97f4a7c15u;
	x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9u;
	x = (x ^ x >> 27) * 0x94d049bb133111ebu;
	return x ^ x >> 31;
}

#endif
