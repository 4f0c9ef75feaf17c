/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Deterministic automata, on the host: of one expression, and of many.
 *
 * Bytes that no expression tells apart share a column. An automaton reads a stream a byte at a
 * time, and each state names the expression of lowest number that has just matched. Once one has
 * matched, it may be named again without cause.
 */
#ifndef WPL_REGEX_DFA_H
#define WPL_REGEX_DFA_H

#include "tree.h"

#define WPL_DFA_NONE UINT16_MAX

struct wpl_dfa_output {
	uint16_t now;    /* an expression's number, or WPL_DFA_NONE */
	uint16_t at_end; /* the same, if the subject ends here */
};

/* State 0 is dead. Of one expression, state 1 is the only one with an output `now`. */
struct wpl_dfa {
	uint32_t n_states;
	uint32_t n_columns;
	uint8_t column_of[256];
	uint16_t start[WPL_SIDE_LAST_NEWLINE]; /* by what precedes the search */
	uint16_t last_newline; /* the column of a newline that ends the subject; lost in a union */
	uint16_t *next;        /* a row for each state */
	struct wpl_dfa_output *outputs;
};

/* These return 0, -E2BIG or -ENOMEM, and leave nothing to free after an error. */
int wpl_dfa_build(struct wpl_dfa *dfa, const struct wpl_tree *tree, uint16_t number,
                  uint32_t max_states);

/* An automaton that does the work of both, from the beginning of a subject. */
int wpl_dfa_unite(struct wpl_dfa *both, const struct wpl_dfa *a, const struct wpl_dfa *b,
                  uint32_t max_states);

/* Room for this many states of `n_columns`. */
int wpl_dfa_allocate(struct wpl_dfa *dfa, uint32_t max_states);

void wpl_dfa_free(struct wpl_dfa *dfa);

/* Parse and build, for a stream: a pattern that is not regular, or too large, is refused. */
bool wpl_dfa_compile(struct wpl_dfa *dfa, const char *pattern, size_t length, uint32_t flags,
                     uint16_t number, uint32_t max_states, struct wpl_why *why);

#endif
