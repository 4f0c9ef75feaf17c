/* SPDX-License-Identifier: BSD-3-Clause */

/* One search for a regular expression: what match.h is given, and what it answers. */
#ifndef WPL_REGEX_SEARCH_H
#define WPL_REGEX_SEARCH_H

#include "program.h"

/* Stack enough for ordinary subjects. A repeated group takes three words or more for each round. */
#define WPL_REGEX_STACK_WORDS 1024u

enum wpl_regex_result {
	WPL_REGEX_NO_MATCH,
	WPL_REGEX_MATCH,
	WPL_REGEX_OUT_OF_STEPS,
	WPL_REGEX_OUT_OF_STACK,
};

struct wpl_regex_search {
	/* What `^`, \b and a lookbehind see: for a relative match, pass only the bytes that remain.
	 */
	const uint8_t *subject;
	uint32_t length;
	uint32_t from; /* no match begins before it */
	/* The calling thread's own, in any memory, with any contents. */
	uint32_t *stack;
	uint32_t stack_words;
	/*
	 * The budget, less what was spent on return: about one for each instruction and each byte
	 * that the machine reads. Passes that are linear in the subject are free. The cost is the
	 * same on every engine.
	 */
	uint32_t steps;
	bool want_place; /* set `start` and `end`, which costs more */
	uint32_t start;
	uint32_t end;
	bool met_end; /* on return: false only if no longer subject could give another answer */
};

#endif
