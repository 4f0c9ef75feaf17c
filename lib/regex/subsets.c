/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The subset construction. A state is a bitmap of the NFA's states that read a byte, and of the
 * assertions that wait to see one. If any waits, the state also has the side that went before.
 */
#include <errno.h>
#include <stdlib.h>

#include "dfa.h"
#include "nfa.h"

#define MAX_NFA_STATES 8192u
#define N_BEFORE WPL_SIDE_LAST_NEWLINE
#define UNSEEN WPL_N_SIDES
/* NFA states handled, for each state allowed. It stops patterns whose every subset is huge. */
#define WORK_PER_STATE 16384u

/* Bitmaps of `words` words. A key's last word is the side before. */
enum bitmap {
	READS,
	WAITS,
	TARGET,
	SOURCE,
	RESTART = SOURCE + WPL_N_SIDES,
	ON_COLUMN = RESTART + N_BEFORE
};

struct subsets {
	struct wpl_nfa nfa;
	struct wpl_dfa *dfa;
	uint32_t max_states;
	uint32_t words;
	uint32_t n_slots;
	uint16_t number;
	bool restarts; /* a match can begin after any byte, so no state is dead */
	bool full;
	uint64_t work;
	uint8_t byte_of[257]; /* by column */
	uint64_t *bitmaps;
	uint64_t *keys;
	uint16_t *slots;
	uint32_t *pending;
};

static uint64_t *bitmap(const struct subsets *s, uint32_t which)
{
	return s->bitmaps + (size_t)which * s->words;
}

static uint64_t *key_of(const struct subsets *s, uint32_t state)
{
	return s->keys + (size_t)state * s->words;
}

static bool has(const uint64_t *bits, uint32_t bit)
{
	return bits[bit / 64] >> bit % 64 & 1;
}

static void put(uint64_t *bits, uint32_t bit)
{
	bits[bit / 64] |= 1ull << bit % 64;
}

static void split_columns(struct wpl_dfa *dfa, const struct wpl_byte_set *set)
{
	uint16_t renamed[256][2] = {0};

	dfa->n_columns = 0;
	for (uint32_t byte = 0; byte < 256; byte++) {
		uint16_t *column = &renamed[dfa->column_of[byte]][wpl_byte_set_has(set, byte)];

		if (!*column)
			*column = ++dfa->n_columns;
		dfa->column_of[byte] = *column - 1;
	}
}

/* Whether the assertion tells this side from WPL_SIDE_OTHER, or a last newline from another. */
static bool minds(uint32_t truth, uint32_t side)
{
	uint32_t like = side == WPL_SIDE_LAST_NEWLINE ? WPL_SIDE_NEWLINE : WPL_SIDE_OTHER;

	for (uint32_t i = 0; i < N_BEFORE; i++)
		if (!(truth & WPL_REGEX_BETWEEN(i, side)) != !(truth & WPL_REGEX_BETWEEN(i, like)))
			return true;
	return side < N_BEFORE &&
	       (truth >> side * WPL_N_SIDES ^ truth >> like * WPL_N_SIDES) & WPL_ANY_SIDE;
}

static void choose_columns(struct subsets *s, const struct wpl_tree *tree)
{
	struct wpl_dfa *dfa = s->dfa;
	struct wpl_byte_set sides[N_BEFORE] = {0};
	bool last_newline = false;

	dfa->n_columns = 1;
	for (uint32_t byte = 0; byte < 256; byte++)
		wpl_byte_set_add(&sides[wpl_regex_side_of(byte)], byte, byte);
	for (const struct wpl_node *node = tree->newest; node; node = node->older) {
		if (node->kind == WPL_NODE_SET)
			split_columns(dfa, &node->set);
		for (uint32_t side = WPL_SIDE_NEWLINE; node->truth && side <= WPL_SIDE_WORD; side++)
			if (minds(node->truth, side))
				split_columns(dfa, &sides[side]);
		last_newline |= node->truth && minds(node->truth, WPL_SIDE_LAST_NEWLINE);
	}
	for (uint32_t byte = 0; byte < 256; byte++)
		s->byte_of[dfa->column_of[byte]] = byte;
	dfa->last_newline = dfa->column_of['\n'];
	if (last_newline) {
		dfa->last_newline = dfa->n_columns++;
		s->byte_of[dfa->last_newline] = '\n';
	}
}

/* Add the state, and all that it leads to without a byte. `after` may be UNSEEN. */
static void close_over(struct subsets *s, uint64_t *bits, uint32_t first, uint32_t before,
                       uint32_t after)
{
	uint32_t needed = after == UNSEEN ? WPL_ANY_SIDE : 1u << after;
	uint32_t n_pending = 0;

	for (s->pending[n_pending++] = first; n_pending; s->work++) {
		uint32_t index = s->pending[--n_pending];
		const struct wpl_nfa_state *state = &s->nfa.states[index];
		uint32_t holds = state->truth >> before * WPL_N_SIDES & needed;

		if (has(bits, index) || (state->truth && !holds))
			continue;
		if (!state->truth || holds != needed)
			put(bits, index); /* an assertion only if it waits */
		if (state->set || (state->truth && holds != needed))
			continue;
		s->pending[n_pending++] = state->next;
		if (!state->truth)
			s->pending[n_pending++] = state->other;
	}
}

/* The state for the bitmap TARGET, made if it is new. */
static uint16_t intern(struct subsets *s, uint32_t before)
{
	uint64_t *key = bitmap(s, TARGET);
	uint64_t any = 0, waiting = 0, hash = 0;
	uint32_t slot;

	if (has(key, WPL_NFA_MATCH))
		return WPL_REGEX_DFA_MATCH;
	for (uint32_t i = 0; i + 1 < s->words; i++) {
		waiting |= key[i] & bitmap(s, WAITS)[i];
		key[i] &= bitmap(s, READS)[i] | bitmap(s, WAITS)[i];
		any |= key[i];
		hash = (hash ^ hash >> 29 ^ key[i]) * 0x9e3779b97f4a7c15;
	}
	if (!any && !s->restarts)
		return WPL_REGEX_DFA_DEAD;
	key[s->words - 1] = waiting ? before : UNSEEN;
	for (slot = (hash >> 32) % s->n_slots; s->slots[slot]; slot = (slot + 1) % s->n_slots)
		if (!memcmp(key_of(s, s->slots[slot]), key, s->words * sizeof(*key)))
			return s->slots[slot];
	s->full |= s->dfa->n_states == s->max_states;
	if (s->full)
		return WPL_REGEX_DFA_DEAD;
	memcpy(key_of(s, s->dfa->n_states), key, s->words * sizeof(*key));
	s->slots[slot] = s->dfa->n_states;
	return s->dfa->n_states++;
}

/* Fill the bitmaps SOURCE: what the state is once it has seen each side. */
static void see_sides(struct subsets *s, const uint64_t *key)
{
	uint32_t before = key[s->words - 1];

	for (uint32_t after = 0; after < WPL_N_SIDES; after++) {
		uint64_t *source = bitmap(s, SOURCE + after);

		for (uint32_t i = 0; i < s->words; i++)
			source[i] = key[i] & bitmap(s, READS)[i];
		for (uint32_t i = 0; i < s->words; i++)
			for (uint64_t bits = key[i] & bitmap(s, WAITS)[i]; bits; bits &= bits - 1)
				close_over(s, source, 64 * i + wpl_lowest_bit(bits), before, after);
	}
}

static uint16_t step(struct subsets *s, uint32_t column)
{
	uint32_t side = wpl_regex_side_of(s->byte_of[column]);
	bool last = column == s->dfa->last_newline && column != s->dfa->column_of['\n'];
	const uint64_t *source = bitmap(s, SOURCE + (last ? WPL_SIDE_LAST_NEWLINE : side));
	const uint64_t *reading = bitmap(s, ON_COLUMN + column);
	uint64_t *target = bitmap(s, TARGET);

	if (has(source, WPL_NFA_MATCH))
		return WPL_REGEX_DFA_MATCH;
	memcpy(target, bitmap(s, RESTART + side), s->words * sizeof(*target));
	for (uint32_t i = 0; i < s->words; i++)
		for (uint64_t bits = source[i] & reading[i]; bits; bits &= bits - 1)
			close_over(s, target, s->nfa.states[64 * i + wpl_lowest_bit(bits)].next,
			           side, UNSEEN);
	return intern(s, side);
}

static void fill_bitmaps(struct subsets *s, bool anchored)
{
	for (uint32_t i = 0; i < s->nfa.n_states; i++) {
		const struct wpl_nfa_state *state = &s->nfa.states[i];

		if (state->set || state->truth)
			put(bitmap(s, state->set ? READS : WAITS), i);
		for (uint32_t column = 0; state->set && column < s->dfa->n_columns; column++)
			if (wpl_byte_set_has(state->set, s->byte_of[column]))
				put(bitmap(s, ON_COLUMN + column), i);
	}
	s->restarts = !anchored;
	for (uint32_t side = 0; side < N_BEFORE && s->restarts; side++)
		close_over(s, bitmap(s, RESTART + side), s->nfa.start, side, UNSEEN);
}

static void fill_states(struct subsets *s)
{
	struct wpl_dfa *dfa = s->dfa;
	size_t row_bytes = dfa->n_columns * sizeof(*dfa->next);

	dfa->n_states = WPL_REGEX_DFA_MATCH + 1;
	for (uint32_t side = 0; side < N_BEFORE; side++) {
		memset(bitmap(s, TARGET), 0, s->words * sizeof(uint64_t));
		close_over(s, bitmap(s, TARGET), s->nfa.start, side, UNSEEN);
		dfa->start[side] = intern(s, side);
	}
	for (uint32_t state = WPL_REGEX_DFA_MATCH + 1; state < dfa->n_states && !s->full; state++) {
		bool at_end;

		see_sides(s, key_of(s, state));
		at_end = has(bitmap(s, SOURCE + WPL_SIDE_EDGE), WPL_NFA_MATCH);
		dfa->outputs[state] =
			(struct wpl_dfa_output){WPL_DFA_NONE, at_end ? s->number : WPL_DFA_NONE};
		for (uint32_t column = 0; column < dfa->n_columns; column++)
			dfa->next[state * dfa->n_columns + column] = step(s, column);
		s->full |= s->work > (uint64_t)s->max_states * WORK_PER_STATE;
	}
	dfa->outputs[WPL_REGEX_DFA_DEAD] = (struct wpl_dfa_output){WPL_DFA_NONE, WPL_DFA_NONE};
	dfa->outputs[WPL_REGEX_DFA_MATCH] = (struct wpl_dfa_output){s->number, s->number};
	memset(dfa->next, 0, 2 * row_bytes);
	/* After a match it searches afresh, so that a union need not remember that it has. */
	if (s->restarts)
		memmove(dfa->next + dfa->n_columns,
		        dfa->next + dfa->start[WPL_SIDE_OTHER] * dfa->n_columns, row_bytes);
}

static int construct(struct subsets *s, const struct wpl_tree *tree)
{
	choose_columns(s, tree);
	s->words = (s->nfa.n_states + 63) / 64 + 1;
	s->n_slots = 2 * s->max_states + 1;
	s->bitmaps = calloc((size_t)(ON_COLUMN + s->dfa->n_columns) * s->words, sizeof(uint64_t));
	s->keys = malloc((size_t)s->max_states * s->words * sizeof(*s->keys));
	s->slots = calloc(s->n_slots, sizeof(*s->slots));
	s->pending = malloc((2 * s->nfa.n_states + 1) * sizeof(*s->pending));
	if (!s->bitmaps || !s->keys || !s->slots || !s->pending ||
	    wpl_dfa_allocate(s->dfa, s->max_states))
		return -ENOMEM;
	fill_bitmaps(s, tree->anchored);
	fill_states(s);
	return s->full ? -E2BIG : 0;
}

int wpl_dfa_build(struct wpl_dfa *dfa, const struct wpl_tree *tree, uint16_t number,
                  uint32_t max_states)
{
	struct subsets s = {.dfa = dfa, .max_states = max_states, .number = number};
	int error = wpl_nfa_build(&s.nfa, tree, wpl_min(MAX_NFA_STATES, 4 * max_states));

	*dfa = (struct wpl_dfa){0};
	if (!error)
		error = construct(&s, tree);
	if (error)
		wpl_dfa_free(dfa);
	free(s.nfa.states);
	free(s.bitmaps);
	free(s.keys);
	free(s.slots);
	free(s.pending);
	return error;
}
