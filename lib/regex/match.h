/* SPDX-License-Identifier: BSD-3-Clause */

/* Running a compiled regular expression in the data path. program.h has the design. */
#ifndef WPL_REGEX_MATCH_H
#define WPL_REGEX_MATCH_H

#include "machine.h"

/* Bytes whose columns are looked up together, so that only the steps wait for one another. */
#define WPL_REGEX_STRIDE 8u
#define WPL_REGEX_RUN_UP 16u

WPL_DP const struct wpl_regex_dfa *wpl_regex_dfa_of(const struct wpl_regex *regex)
{
	return (const struct wpl_regex_dfa *)((const uint8_t *)regex + regex->dfa);
}

WPL_DP uint32_t wpl_regex_dfa_step(const struct wpl_regex_dfa *dfa, uint32_t state, uint32_t column)
{
	return ((const uint8_t *)(dfa + 1))[state * dfa->columns + column];
}

WPL_DP_CALL uint32_t wpl_regex_dfa_walk(const struct wpl_regex_dfa *dfa, uint32_t state,
                                        const uint8_t *bytes, uint32_t left)
{
	for (; left >= WPL_REGEX_STRIDE && state > WPL_REGEX_DFA_MATCH; left -= WPL_REGEX_STRIDE) {
		uint32_t column[WPL_REGEX_STRIDE];

		for (uint32_t i = 0; i < WPL_REGEX_STRIDE; i++)
			column[i] = dfa->column_of[*bytes++];
		for (uint32_t i = 0; i < WPL_REGEX_STRIDE; i++)
			state = wpl_regex_dfa_step(dfa, state, column[i]);
	}
	for (; left && state > WPL_REGEX_DFA_MATCH; left--)
		state = wpl_regex_dfa_step(dfa, state, dfa->column_of[*bytes++]);
	return state;
}

/*
 * The same walk by a group. Each thread takes a share, and guesses the state at its beginning by a
 * short run-up from the last state known. Shares are good up to the first wrong guess, and the rest
 * is shared out again. An automaton soon forgets, so a round or two is usual.
 */
WPL_DP uint32_t wpl_regex_dfa_walk_group(const struct wpl_regex_dfa *dfa, uint32_t state,
                                         const uint8_t *bytes, uint32_t left)
{
	/* NOLINTNEXTLINE(clang-analyzer-deadcode.DeadStores): only a warp reads it */
	uint32_t rank = wpl_group_rank();

	while (WPL_GROUP > 1 && left > 4 * WPL_REGEX_RUN_UP && state > WPL_REGEX_DFA_MATCH) {
		uint32_t share = wpl_max(left / WPL_GROUP + 1, WPL_REGEX_RUN_UP);
		uint32_t from = wpl_min(rank * share, left);
		uint32_t run_up = wpl_min(from, WPL_REGEX_RUN_UP);
		uint32_t guess = wpl_regex_dfa_walk(dfa, state, bytes + from - run_up, run_up);
		uint32_t end =
			wpl_regex_dfa_walk(dfa, guess, bytes + from, wpl_min(share, left - from));
		uint32_t truth = wpl_group_from(end, rank ? rank - 1 : 0);
		uint32_t wrong = wpl_group_ballot(rank && truth != guess);
		uint32_t good = wrong ? wpl_lowest_bit(wrong) : WPL_GROUP;
		uint32_t done = wpl_min(good * share, left);

		state = wpl_group_from(end, good - 1);
		bytes += done;
		left -= done;
	}
	return wpl_regex_dfa_walk(dfa, state, bytes, left);
}

WPL_DP bool wpl_regex_dfa_accepts(const struct wpl_regex_dfa *dfa, struct wpl_regex_search *search,
                                  bool group)
{
	const uint8_t *bytes = search->subject + search->from;
	uint32_t left = search->length - search->from;
	uint32_t state = dfa->start[wpl_regex_before(search->subject, search->from)];
	bool newline = left && bytes[left - 1] == '\n';

	state = group ? wpl_regex_dfa_walk_group(dfa, state, bytes, left - newline)
	              : wpl_regex_dfa_walk(dfa, state, bytes, left - newline);
	search->met_end = state > WPL_REGEX_DFA_MATCH;
	if (newline)
		state = wpl_regex_dfa_step(dfa, state, dfa->last_newline);
	return wpl_regex_dfa_step(dfa, state, dfa->columns - 1u) == WPL_REGEX_DFA_MATCH;
}

/* Whether an attempt is worth making here, by the first bytes. */
WPL_DP bool wpl_regex_is_candidate(const struct wpl_regex_machine *m, uint32_t first,
                                   uint32_t start)
{
	struct wpl_regex_machine trial = *m;

	trial.at = start;
	return wpl_regex_may_begin(m, first, start) &&
	       (m->code->op != WPL_RE_TEXT || wpl_regex_text(&trial, *m->code));
}

/* The first candidate from `start` on, or a place beyond `last`. */
WPL_DP uint32_t wpl_regex_candidate(const struct wpl_regex_machine *m, uint32_t first,
                                    uint32_t start, uint32_t last, bool group)
{
	for (; start <= last; start += group ? WPL_GROUP : 1) {
		uint32_t mine = start + (group ? wpl_group_rank() : 0);
		uint32_t found = mine <= last && wpl_regex_is_candidate(m, first, mine);

		found = group ? wpl_group_ballot(found) : found;
		if (found)
			return start + wpl_lowest_bit(found);
	}
	return start;
}

/*
 * Try at `search->start`. After a failure, that is where to try next: if the code opens with an
 * unbounded span, a later start within the same run has only choices that have already failed.
 */
WPL_DP_CALL uint32_t wpl_regex_try(const struct wpl_regex *regex, struct wpl_regex_search *search)
{
	struct wpl_regex_machine m = wpl_regex_machine_for(regex, search);
	enum wpl_regex_result result = wpl_regex_attempt(&m, search->start);

	search->steps = m.steps;
	search->end = m.at;
	search->met_end |= m.met_end;
	if (result != WPL_REGEX_NO_MATCH)
		return result;
	if (!regex->anchored && m.code->op == WPL_RE_SPAN && m.code->y == WPL_REGEX_UNBOUNDED)
		search->start = wpl_regex_run_end(&m, m.code->set, search->start, m.length);
	search->start++;
	return result;
}

WPL_DP uint32_t wpl_regex_try_group(const struct wpl_regex *regex, struct wpl_regex_search *search)
{
	uint32_t result = wpl_group_rank() ? 0 : wpl_regex_try(regex, search);

	search->steps = wpl_group_from(search->steps, 0);
	search->start = wpl_group_from(search->start, 0);
	search->end = wpl_group_from(search->end, 0);
	search->met_end = wpl_group_from(search->met_end, 0);
	return wpl_group_from(result, 0);
}

WPL_DP enum wpl_regex_result wpl_regex_find(const struct wpl_regex *regex,
                                            struct wpl_regex_search *search, bool group)
{
	struct wpl_regex_machine m = wpl_regex_machine_for(regex, search);
	uint32_t last = regex->anchored ? search->from : search->length - regex->min_length;
	uint32_t result = WPL_REGEX_NO_MATCH;

	search->start = search->end = search->from;
	search->met_end = true;
	if (search->from > search->length || search->length - search->from < regex->min_length)
		return WPL_REGEX_NO_MATCH;
	if (regex->dfa && !wpl_regex_dfa_accepts(wpl_regex_dfa_of(regex), search, group))
		return WPL_REGEX_NO_MATCH;
	if (regex->dfa && wpl_regex_dfa_of(regex)->exact && !search->want_place)
		return WPL_REGEX_MATCH;
	if (m.registers > m.stack_words)
		return WPL_REGEX_OUT_OF_STACK;
	search->met_end = search->length - search->from < WPL_REGEX_TEXT_BYTES;
	while (result == WPL_REGEX_NO_MATCH) {
		search->start = wpl_regex_candidate(&m, regex->first, search->start, last, group);
		if (search->start > last)
			break;
		result = group ? wpl_regex_try_group(regex, search) : wpl_regex_try(regex, search);
	}
	search->met_end |= result == WPL_REGEX_NO_MATCH && !regex->anchored;
	return (enum wpl_regex_result)result;
}

/* One thread calls it. */
WPL_DP_CALL enum wpl_regex_result wpl_regex_match(const struct wpl_regex *regex,
                                                  struct wpl_regex_search *search)
{
	return wpl_regex_find(regex, search, false);
}

/*
 * The same answer and cost, sooner on long subjects. The whole group calls it, each thread with its
 * own copy of the search, and all get the answer. Only the first thread's stack is used.
 */
WPL_DP_CALL enum wpl_regex_result wpl_regex_match_group(const struct wpl_regex *regex,
                                                        struct wpl_regex_search *search)
{
	return wpl_regex_find(regex, search, true);
}

#endif
