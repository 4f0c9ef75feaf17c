/* SPDX-License-Identifier: BSD-3-Clause */

/* libFuzzer's entry points, and the reading of inputs. */
#include "fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <jansson.h>
#include <sanitizer/common_interface_defs.h>

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len);

static void (*target)(struct input input);
static const char *seeds = ".";

uint32_t take_number(struct input *input, uint32_t bytes)
{
	uint32_t number = 0;

	while (bytes--) {
		number <<= 8;
		if (input->len) {
			number |= *input->data++;
			input->len--;
		}
	}
	return number;
}

struct input take_part(struct input *input)
{
	const size_t separator = strlen(FUZZ_SEPARATOR);
	struct input part = *input;
	const uint8_t *end =
		part.len ? memmem(part.data, part.len, FUZZ_SEPARATOR, separator) : NULL;

	*input = (struct input){0};
	if (end) {
		*input = (struct input){end + separator, part.len - (end - part.data) - separator};
		part.len = end - part.data;
	}
	return part;
}

uint8_t *exact_copy(struct input input)
{
	uint8_t *copy = malloc(input.len);

	REQUIRE(copy);
	return input.len ? memcpy(copy, input.data, input.len) : copy;
}

const char *seed_path(const char *name)
{
	static char path[4096];

	snprintf(path, sizeof(path), "%s/%s", seeds, name);
	return path;
}

struct input read_seed(const char *name)
{
	static uint8_t bytes[1 << 16];
	FILE *file = fopen(seed_path(name), "re");
	struct input seed = {bytes, 0};

	REQUIRE(file);
	seed.len = fread(bytes, 1, sizeof(bytes), file);
	REQUIRE(feof(file));
	fclose(file);
	return (struct input){exact_copy(seed), seed.len};
}

const char *input_file(struct input input)
{
	static char path[32];
	static int fd;

	if (!*path) {
		fd = memfd_create("input", MFD_CLOEXEC);
		snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	}
	REQUIRE(ftruncate(fd, (off_t)input.len) == 0);
	REQUIRE(pwrite(fd, input.data, input.len, 0) == (ssize_t)input.len);
	return path;
}

/* By way of the sanitizer, which keeps its output when libFuzzer closes the target's. */
void finding(const char *file, int line, const char *what)
{
	char *message;

	if (asprintf(&message, "FINDING: %s:%d: %s", file, line, what) > 0)
		__sanitizer_report_error_summary(message);
	abort();
}

void require_json(const char *text, size_t len)
{
	json_t *value = json_loadb(text, len, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, NULL);

	if (!value || memchr(text, '\n', len))
		finding("not a line of JSON", 0, strndup(text, len));
	json_decref(value);
}

/* libFuzzer leaves arguments with two dashes alone. */
int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
	for (int i = 1; i < *argc; i++) {
		const char *arg = (*argv)[i];

		if (!strncmp(arg, "--seeds=", strlen("--seeds=")))
			seeds = arg + strlen("--seeds=");
#define CHOOSE(name) target = strcmp(arg, "--target=" #name) ? target : fuzz_##name;
		FUZZ_TARGETS(CHOOSE)
	}
	if (!target) {
		fputs("no --target=NAME: use scripts/fuzz.sh\n", stderr);
		exit(2);
	}
	setenv("CMOCKA_TEST_ABORT", "1", 1);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	target((struct input){data, len});
	return 0;
}
