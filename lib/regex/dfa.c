/* SPDX-License-Identifier: BSD-3-Clause */

/* Automata for streams, and their union by the product construction. */
#include <errno.h>
#include <stdlib.h>

#include "dfa.h"

struct pair {
	uint16_t a, b;
};

struct product {
	struct wpl_dfa *both;
	uint32_t max_states;
	uint32_t slot_bits;
	struct pair *pairs; /* by state */
	uint16_t *slots;
	bool full;
};

int wpl_dfa_allocate(struct wpl_dfa *dfa, uint32_t max_states)
{
	dfa->next = malloc((size_t)max_states * dfa->n_columns * sizeof(*dfa->next));
	dfa->outputs = malloc(max_states * sizeof(*dfa->outputs));
	return dfa->next && dfa->outputs ? 0 : -ENOMEM;
}

void wpl_dfa_free(struct wpl_dfa *dfa)
{
	free(dfa->next);
	free(dfa->outputs);
	*dfa = (struct wpl_dfa){0};
}

bool wpl_dfa_compile(struct wpl_dfa *dfa, const char *pattern, size_t length, uint32_t flags,
                     uint16_t number, uint32_t max_states, struct wpl_why *why)
{
	struct wpl_tree tree;
	bool fit = wpl_tree_parse(&tree, pattern, length, flags | WPL_REGEX_DOLLAR_END, why);
	int error;

	if (fit && !tree.regular)
		fit = wpl_refuse(why, "back-references and lookaround cannot be used on a stream");
	error = fit ? wpl_dfa_build(dfa, &tree, number, max_states) : 0;
	wpl_tree_free(&tree);
	if (error == -E2BIG)
		return wpl_refuse(why,
		                  "the pattern's automaton would be too large (over %u states); "
		                  "anchor it with ^, or shorten its counted gaps",
		                  max_states);
	return error ? wpl_refuse(why, "out of memory") : fit;
}

/* Fills in the two columns that each of the union's stands for. */
static void unite_columns(struct wpl_dfa *both, const struct wpl_dfa *a, const struct wpl_dfa *b,
                          struct pair *columns)
{
	for (uint32_t byte = 0; byte < 256; byte++) {
		struct pair pair = {a->column_of[byte], b->column_of[byte]};
		uint32_t column = 0;

		while (column < both->n_columns &&
		       (columns[column].a != pair.a || columns[column].b != pair.b))
			column++;
		columns[column] = pair;
		both->column_of[byte] = column;
		both->n_columns = wpl_max(both->n_columns, column + 1);
	}
	both->last_newline = both->column_of['\n'];
}

static uint16_t state_of(struct product *p, uint16_t a, uint16_t b)
{
	uint32_t slot = ((uint32_t)a << 16 | b) * 0x9e3779b1 >> (32 - p->slot_bits);

	if (!a && !b)
		return WPL_REGEX_DFA_DEAD;
	for (; p->slots[slot]; slot = (slot + 1) & ((1u << p->slot_bits) - 1))
		if (p->pairs[p->slots[slot]].a == a && p->pairs[p->slots[slot]].b == b)
			return p->slots[slot];
	p->full |= p->both->n_states == p->max_states;
	if (p->full)
		return WPL_REGEX_DFA_DEAD;
	p->pairs[p->both->n_states] = (struct pair){a, b};
	p->slots[slot] = p->both->n_states;
	return p->both->n_states++;
}

static int multiply(struct product *p, const struct wpl_dfa *a, const struct wpl_dfa *b)
{
	struct wpl_dfa *both = p->both;
	struct pair columns[256] = {0};

	unite_columns(both, a, b, columns);
	if (!p->pairs || !p->slots || wpl_dfa_allocate(both, p->max_states))
		return -ENOMEM;
	both->n_states = 1;
	both->start[WPL_SIDE_EDGE] = state_of(p, a->start[WPL_SIDE_EDGE], b->start[WPL_SIDE_EDGE]);
	for (uint32_t state = 0; state < both->n_states && !p->full; state++) {
		struct pair pair = p->pairs[state];
		const uint16_t *row_a = a->next + pair.a * a->n_columns;
		const uint16_t *row_b = b->next + pair.b * b->n_columns;

		both->outputs[state].now = wpl_min(a->outputs[pair.a].now, b->outputs[pair.b].now);
		both->outputs[state].at_end =
			wpl_min(a->outputs[pair.a].at_end, b->outputs[pair.b].at_end);
		for (uint32_t i = 0; i < both->n_columns; i++)
			both->next[state * both->n_columns + i] =
				state_of(p, row_a[columns[i].a], row_b[columns[i].b]);
	}
	return p->full ? -E2BIG : 0;
}

int wpl_dfa_unite(struct wpl_dfa *both, const struct wpl_dfa *a, const struct wpl_dfa *b,
                  uint32_t max_states)
{
	struct product p = {both, max_states, 34 - __builtin_clz(max_states), NULL, NULL, false};
	int error;

	*both = (struct wpl_dfa){0};
	p.pairs = calloc(max_states, sizeof(*p.pairs));
	p.slots = calloc((size_t)1 << p.slot_bits, sizeof(*p.slots));
	error = multiply(&p, a, b);
	if (error)
		wpl_dfa_free(both);
	free(p.pairs);
	free(p.slots);
	return error;
}
