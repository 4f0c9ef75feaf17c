/* SPDX-License-Identifier: BSD-3-Clause */

/* A Thompson automaton. What is not regular is widened, so it accepts at least what it should. */
#ifndef WPL_REGEX_NFA_H
#define WPL_REGEX_NFA_H

#include "tree.h"

/* The state that accepts. */
#define WPL_NFA_MATCH 0u

/* It reads a byte of `set`; or tests `truth`; or, with neither, also leads to `other`. */
struct wpl_nfa_state {
	const struct wpl_byte_set *set; /* in the tree */
	uint32_t truth;
	uint32_t next;
	uint32_t other;
};

struct wpl_nfa {
	struct wpl_nfa_state *states; /* to be freed, whatever the result */
	uint32_t n_states;
	uint32_t start;
};

/* Returns 0, -E2BIG or -ENOMEM. */
int wpl_nfa_build(struct wpl_nfa *nfa, const struct wpl_tree *tree, uint32_t max_states);

#endif
