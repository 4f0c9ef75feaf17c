/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What the fuzz targets share. They are one program, which runs the one that --target=NAME names.
 *
 * An input of several parts has FUZZ_SEPARATOR between them. Unlike a length, that survives the
 * insertions and deletions of a mutator. seeds.py writes the first inputs, in the same layouts.
 */
#ifndef TEST_FUZZ_FUZZ_H
#define TEST_FUZZ_FUZZ_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define FUZZ_SEPARATOR "\xf5<|>"

/* What is left to read. */
struct input {
	const uint8_t *data;
	size_t len;
};

/* A number of so many bytes, most significant first. Past the end, they are zero. */
uint32_t take_number(struct input *input, uint32_t bytes);

/* The bytes up to the next separator. Their `data` is NULL once the last part has been taken. */
struct input take_part(struct input *input);

/* A copy with nothing behind it, to free. */
uint8_t *exact_copy(struct input input);

/* The path of a file that seeds.py made, in a static buffer. */
const char *seed_path(const char *name);

/* The bytes of such a file, to free. */
struct input read_seed(const char *name);

/* Put the bytes into a file. Its path is the same at each call. */
const char *input_file(struct input input);

/* End the run with a finding unless the condition holds. */
#define REQUIRE(condition) ((condition) ? (void)0 : finding(__FILE__, __LINE__, #condition))
_Noreturn void finding(const char *file, int line, const char *what);

void require_json(const char *text, size_t len);

/* clang-format off */
#define FUZZ_TARGETS(X) \
	X(decode) X(packets) X(streams) X(esp) X(proto) X(inflate) X(regex) X(capture) X(ini) \
	X(firewall) X(rules) X(threshold) X(classification) X(patterns) X(ipsec) X(openflow) X(l2) \
	X(filter) X(chains)
/* clang-format on */

#define FUZZ_DECLARE(name) void fuzz_##name(struct input input);
FUZZ_TARGETS(FUZZ_DECLARE)

#endif
