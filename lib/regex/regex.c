/* SPDX-License-Identifier: BSD-3-Clause */

/* Putting a program together from its code and its automaton. */
#include <stdlib.h>

#include "code.h"
#include "dfa.h"

uint32_t wpl_regex_flag(char letter)
{
	static const char letters[] = "ismxAEG"; /* in the order of the flags */
	const char *found = letter ? strchr(letters, letter) : NULL;

	return found ? 1u << (found - letters) : 0;
}

static void write_dfa(struct wpl_regex_dfa *to, const struct wpl_dfa *dfa, bool exact)
{
	uint8_t *row = (uint8_t *)(to + 1);

	memcpy(to->column_of, dfa->column_of, sizeof(to->column_of));
	for (uint32_t side = 0; side < sizeof(to->start); side++)
		to->start[side] = dfa->start[side];
	to->columns = dfa->n_columns + 1;
	to->last_newline = dfa->last_newline;
	to->exact = exact;
	for (uint32_t state = 0; state < dfa->n_states; state++, row += to->columns) {
		for (uint32_t i = 0; i < dfa->n_columns; i++)
			row[i] = state == WPL_REGEX_DFA_MATCH
			                 ? state
			                 : dfa->next[state * dfa->n_columns + i];
		row[dfa->n_columns] = dfa->outputs[state].at_end == WPL_DFA_NONE
		                              ? WPL_REGEX_DFA_DEAD
		                              : WPL_REGEX_DFA_MATCH;
	}
}

static struct wpl_regex *assemble(const struct wpl_tree *tree, const struct wpl_code *code,
                                  const struct wpl_dfa *dfa)
{
	size_t code_bytes = code->n_instructions * sizeof(code->instructions[0]);
	size_t set_bytes = code->n_sets * sizeof(code->sets[0]);
	struct wpl_regex head = {
		.min_length = tree->root->shortest,
		.sets = sizeof(head) + code_bytes,
		.registers = code->registers,
		.anchored = tree->anchored,
		.first = code->first,
	};
	uint8_t *program;

	head.bytes = head.sets + set_bytes;
	if (dfa->n_states) {
		head.dfa = head.bytes;
		head.bytes += sizeof(struct wpl_regex_dfa) + dfa->n_states * (dfa->n_columns + 1);
		head.bytes += -head.bytes % WPL_REGEX_ALIGN;
	}
	program = aligned_alloc(WPL_REGEX_ALIGN, head.bytes);
	if (!program)
		return NULL;
	memset(program, 0, head.bytes);
	memcpy(program, &head, sizeof(head));
	memcpy(program + sizeof(head), code->instructions, code_bytes);
	memcpy(program + head.sets, code->sets, set_bytes);
	if (head.dfa)
		write_dfa((struct wpl_regex_dfa *)(program + head.dfa), dfa, tree->regular);
	return (struct wpl_regex *)program;
}

struct wpl_regex *wpl_regex_compile(const char *pattern, size_t length, uint32_t flags,
                                    struct wpl_why *why)
{
	struct wpl_regex *regex = NULL;
	struct wpl_code *code = NULL;
	struct wpl_dfa dfa = {0};
	struct wpl_tree tree;

	if (wpl_tree_parse(&tree, pattern, length, flags, why))
		code = wpl_code_emit(&tree, why);
	if (code) {
		/* If this fails, the program does without. An anchored machine needs no filter. */
		if (!(flags & WPL_REGEX_NO_DFA) && (tree.regular || !tree.anchored))
			wpl_dfa_build(&dfa, &tree, 0, WPL_REGEX_DFA_STATES);
		regex = assemble(&tree, code, &dfa);
		if (!regex)
			wpl_refuse(why, "out of memory");
	}
	wpl_dfa_free(&dfa);
	free(code);
	wpl_tree_free(&tree);
	return regex;
}
