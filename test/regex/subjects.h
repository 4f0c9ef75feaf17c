/* SPDX-License-Identifier: BSD-3-Clause */

/* Subjects for an expression: made to match it, and then perhaps spoilt a little. */
#ifndef TEST_REGEX_SUBJECTS_H
#define TEST_REGEX_SUBJECTS_H

#include "regex/tree.h"

#define SUBJECT_MAX_BYTES 6000u

struct subject {
	uint32_t length;
	uint8_t bytes[SUBJECT_MAX_BYTES];
};

/* It ignores assertions and negative lookaround, so a reference has to say whether it matches. */
void subject_make(struct subject *subject, const struct wpl_tree *tree, uint64_t *seed);

/* Change, add or drop a few bytes, or put other text around it. */
void subject_spoil(struct subject *subject, uint64_t *seed);

#endif
