/* SPDX-License-Identifier: BSD-3-Clause */

/* Patterns on the host: read from l7-filter's files, and combined into automata. */
#ifndef WPL_L7_PATTERNS_H
#define WPL_L7_PATTERNS_H

#include <warpline/module.h>

#include "l7_image.h"
#include "regex/dfa.h"

/* Expressions are numbered in the order of loading. */
struct wpl_l7_patterns {
	struct wpl_dfa groups[WPL_L7_MAX_GROUPS];
	uint32_t n_groups;
	uint32_t n_patterns;
	uint32_t n_refused;
	uint64_t work; /* transitions that have been built, or may have been */
	uint16_t apps[WPL_L7_MAX_PATTERNS];
};

#define WPL_L7_NAME_BYTES 32u

struct wpl_l7_file {
	char name[WPL_L7_NAME_BYTES];
	char *pattern; /* with its \xHH replaced; to be freed, whatever the result */
	uint32_t flags;
	uint32_t line; /* of the pattern, or of what is wrong */
	bool ends_in_space;
};

bool wpl_l7_read_file(const char *path, struct wpl_l7_file *file, struct wpl_why *why);

/* Load the stage's arguments. A file in a folder that is refused is only a warning. */
int wpl_l7_load_patterns(const struct wpl_build *build, struct wpl_l7_patterns *patterns);

void wpl_l7_free_patterns(struct wpl_l7_patterns *patterns);

/* `head` comes with its settings filled in. */
int wpl_l7_make_image(struct wpl_l7_image *head, const struct wpl_l7_patterns *patterns,
                      struct wpl_compiled *out);

#endif
