/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The compiler from one regular expression to a program for match.h, with PCRE2's meaning on bytes.
 * dfa.h combines many expressions into automata that read a stream.
 *
 * Refused, by name: Unicode properties, recursion, conditions, branch resets, \G, \K, \R, \X,
 * callouts and the (*VERBS). The compiler has no global state, so threads may use it side by side.
 */
#ifndef WPL_REGEX_REGEX_H
#define WPL_REGEX_REGEX_H

#include "program.h"
#include "text/parse.h"

enum wpl_regex_flags {
	WPL_REGEX_CASELESS = 1 << 0,   /* i */
	WPL_REGEX_DOTALL = 1 << 1,     /* s */
	WPL_REGEX_MULTILINE = 1 << 2,  /* m */
	WPL_REGEX_EXTENDED = 1 << 3,   /* x: spaces and comments are skipped */
	WPL_REGEX_ANCHORED = 1 << 4,   /* A: a match begins where the search does */
	WPL_REGEX_DOLLAR_END = 1 << 5, /* E: `$` does not match before a final newline */
	WPL_REGEX_UNGREEDY = 1 << 6,   /* G */
	/* POSIX extended syntax instead. Only CASELESS and MULTILINE (REG_NEWLINE) go with it. */
	WPL_REGEX_POSIX = 1 << 7,
	/* Leave out the automaton: the program is smaller, and always backtracks. */
	WPL_REGEX_NO_DFA = 1 << 8,
};

/* The flag for one of the letters above, or 0. */
uint32_t wpl_regex_flag(char letter);

/*
 * Compile the text between the slashes. The result is flat and `bytes` long: copy it to any place
 * aligned to WPL_REGEX_ALIGN, and free() it. NULL, with the cause in `why`, if it is refused.
 */
struct wpl_regex *wpl_regex_compile(const char *pattern, size_t length, uint32_t flags,
                                    struct wpl_why *why);

#endif
