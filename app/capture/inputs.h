/* SPDX-License-Identifier: BSD-3-Clause */

/* Turns the paths that the user gave into the list of files to read. */
#ifndef CAPTURE_INPUTS_H
#define CAPTURE_INPUTS_H

#include <sys/types.h>

#include "reader.h"

struct capture_input {
	char *path;
	bool regular; /* the fields below are valid */
	uint64_t bytes;
	dev_t device;
	ino_t inode;
};

struct capture_inputs {
	struct capture_input *files;
	size_t count;
	size_t max;
};

/* `inputs` starts as zero. Free it whatever the result. */
enum capture_status capture_inputs_list(struct capture_inputs *inputs,
                                        const struct capture_reader_opts *opts,
                                        struct capture_error *error);

void capture_inputs_free(struct capture_inputs *inputs);

#endif
