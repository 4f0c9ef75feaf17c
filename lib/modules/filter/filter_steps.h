/* SPDX-License-Identifier: BSD-3-Clause */

/* Recasts classic BPF as the steps of filter_image.h. */
#ifndef WPL_FILTER_STEPS_H
#define WPL_FILTER_STEPS_H

#include "filter_image.h"

struct bpf_program;

/* The steps of an image's programs. Start from zero, and free `steps` with free(). */
struct wpl_filter_steps {
	struct wpl_filter_step *steps;
	uint32_t count;
	uint32_t fetch_bytes; /* how far into a packet they are likely to read */
};

/*
 * Append a program's steps, and fill in its entry and uses_scratch. Returns 0, -ENOMEM, or -EINVAL
 * for an unknown instruction, a jump out of the program or a scratch word that does not exist.
 */
int wpl_filter_steps_add(struct wpl_filter_steps *all, const struct bpf_program *bpf,
                         struct wpl_filter_program *program);

#endif
