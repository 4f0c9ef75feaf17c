/* SPDX-License-Identifier: BSD-3-Clause */

/* Code for the backtracking machine, while it is being made. */
#ifndef WPL_REGEX_CODE_H
#define WPL_REGEX_CODE_H

#include "tree.h"

/* Counted groups are written out, as in PCRE2, whose own limit is lower. */
#define WPL_CODE_MAX_INSTRUCTIONS 30000u
#define WPL_CODE_MAX_SETS 4096u
#define WPL_CODE_MAX_REGISTERS 512u

/* Its arrays have room for the most; pages that are never touched cost nothing. */
struct wpl_code {
	uint32_t n_instructions;
	uint32_t n_sets;
	uint32_t registers;
	uint32_t first;
	bool too_large;
	struct wpl_regex_instruction instructions[WPL_CODE_MAX_INSTRUCTIONS];
	struct wpl_byte_set sets[WPL_CODE_MAX_SETS];
};

/* To be freed with free(). NULL, with the cause in `why`. */
struct wpl_code *wpl_code_emit(const struct wpl_tree *tree, struct wpl_why *why);

/* The number of a set, which is added if it is new. Without room, 0: the set of all bytes. */
uint16_t wpl_code_set(struct wpl_code *code, const struct wpl_byte_set *set);

/* Tell each choice which bytes its ways on begin with, and drop choices that cannot succeed. */
void wpl_code_guard(struct wpl_code *code);

#endif
