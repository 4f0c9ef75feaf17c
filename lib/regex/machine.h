/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The backtracking machine: one attempt at one position.
 *
 * The stack holds the registers, then entries of three words. A choice is the instruction that made
 * it, a position and, for a span, its limit. An undo is WPL_REGEX_UNDO, a register and its value.
 */
#ifndef WPL_REGEX_MACHINE_H
#define WPL_REGEX_MACHINE_H

#include "search.h"

#define WPL_REGEX_ENTRY_WORDS 3u
#define WPL_REGEX_UNDO UINT32_MAX
#define WPL_REGEX_UNSET UINT32_MAX

struct wpl_regex_machine {
	const struct wpl_regex_instruction *code;
	const struct wpl_byte_set *sets;
	const uint8_t *subject;
	uint32_t *stack;
	uint32_t length;
	uint32_t stack_words;
	uint32_t registers;
	uint32_t steps;
	uint32_t height;
	uint32_t pc;
	uint32_t at;
	bool overflowed;
	bool met_end;
};

WPL_DP struct wpl_regex_machine wpl_regex_machine_for(const struct wpl_regex *regex,
                                                      const struct wpl_regex_search *search)
{
	struct wpl_regex_machine m;

	m.code = (const struct wpl_regex_instruction *)(regex + 1);
	m.sets = (const struct wpl_byte_set *)((const uint8_t *)regex + regex->sets);
	m.subject = search->subject;
	m.stack = search->stack;
	m.length = search->length;
	m.stack_words = search->stack_words;
	m.registers = regex->registers;
	m.steps = search->steps;
	m.height = m.pc = m.at = 0;
	m.overflowed = m.met_end = false;
	return m;
}

WPL_DP uint32_t wpl_regex_before(const uint8_t *subject, uint32_t at)
{
	return at ? wpl_regex_side_of(subject[at - 1]) : (uint32_t)WPL_SIDE_EDGE;
}

WPL_DP uint32_t wpl_regex_after(const struct wpl_regex_machine *m)
{
	if (m->at == m->length)
		return WPL_SIDE_EDGE;
	if (m->at + 1 == m->length && m->subject[m->at] == '\n')
		return WPL_SIDE_LAST_NEWLINE;
	return wpl_regex_side_of(m->subject[m->at]);
}

/* False only if code that begins with this set must fail here. */
WPL_DP bool wpl_regex_may_begin(const struct wpl_regex_machine *m, uint32_t set, uint32_t at)
{
	return !set || at == m->length || wpl_byte_set_has(&m->sets[set], m->subject[at]);
}

WPL_DP uint32_t wpl_regex_run_end(const struct wpl_regex_machine *m, uint32_t set, uint32_t at,
                                  uint32_t limit)
{
	if (!set)
		return limit;
	while (at < limit && wpl_byte_set_has(&m->sets[set], m->subject[at]))
		at++;
	return at;
}

WPL_DP bool wpl_regex_has_left(struct wpl_regex_machine *m, uint32_t bytes)
{
	m->met_end |= m->length - m->at < bytes;
	return m->length - m->at >= bytes;
}

WPL_DP void wpl_regex_spend(struct wpl_regex_machine *m, uint32_t steps)
{
	m->steps -= wpl_min(steps, m->steps);
}

WPL_DP void wpl_regex_push(struct wpl_regex_machine *m, uint32_t what, uint32_t a, uint32_t b)
{
	if (m->stack_words - m->height < WPL_REGEX_ENTRY_WORDS) {
		m->overflowed = true;
		return;
	}
	m->stack[m->height] = what;
	m->stack[m->height + 1] = a;
	m->stack[m->height + 2] = b;
	m->height += WPL_REGEX_ENTRY_WORDS;
}

WPL_DP void wpl_regex_store(struct wpl_regex_machine *m, uint32_t reg, uint32_t value)
{
	if (m->height > m->registers) /* else there is no choice to come back to */
		wpl_regex_push(m, WPL_REGEX_UNDO, reg, m->stack[reg]);
	m->stack[reg] = value;
}

WPL_DP bool wpl_regex_text(struct wpl_regex_machine *m, struct wpl_regex_instruction in)
{
	uint64_t text = (uint64_t)in.y << 32 | in.x;

	if (!wpl_regex_has_left(m, in.count))
		return false;
	for (uint32_t i = 0; i < in.count; i++, text >>= 8) {
		uint32_t byte = m->subject[m->at++];

		if ((in.mode ? wpl_regex_lower(byte) : byte) != (text & 0xff))
			return false;
	}
	return true;
}

WPL_DP bool wpl_regex_reference(struct wpl_regex_machine *m, struct wpl_regex_instruction in)
{
	uint32_t from = m->stack[in.count + 1];
	uint32_t to = m->stack[in.count + 2];

	if (to == WPL_REGEX_UNSET || !wpl_regex_has_left(m, to - from))
		return false;
	for (; from < to; from++, m->at++) {
		uint32_t a = m->subject[from];
		uint32_t b = m->subject[m->at];

		if (in.mode ? wpl_regex_lower(a) != wpl_regex_lower(b) : a != b)
			return false;
		wpl_regex_spend(m, 1);
	}
	return true;
}

/*
 * End a span at `at`, or at the nearest place on the way to `limit` where what follows may begin,
 * and leave the places beyond that as a choice. A lazy span moves up, a greedy one down.
 */
WPL_DP bool wpl_regex_settle(struct wpl_regex_machine *m, struct wpl_regex_instruction in,
                             uint32_t at, uint32_t limit)
{
	bool lazy = in.mode == WPL_REGEX_LAZY;

	for (;; at += lazy ? 1 : UINT32_MAX) {
		bool more = at != limit &&
		            (!lazy || wpl_byte_set_has(&m->sets[in.set], m->subject[at]));

		if (wpl_regex_may_begin(m, in.other, at)) {
			if (more)
				wpl_regex_push(m, m->pc - 1, lazy ? at + 1 : at - 1, limit);
			m->at = at;
			return true;
		}
		if (!more)
			return false;
		wpl_regex_spend(m, 1);
	}
}

WPL_DP bool wpl_regex_span(struct wpl_regex_machine *m, struct wpl_regex_instruction in)
{
	uint32_t least = m->at + in.x;
	uint32_t most = m->at + wpl_min(in.y, m->length - m->at);
	bool lazy = in.mode == WPL_REGEX_LAZY;
	uint32_t end;

	if (!wpl_regex_has_left(m, in.x))
		return false;
	end = wpl_regex_run_end(m, in.set, m->at, lazy ? least : most);
	wpl_regex_spend(m, in.set ? end - m->at : 0);
	m->at = end;
	m->met_end |= end == m->length;
	if (end < least)
		return false;
	return in.mode == WPL_REGEX_POSSESSIVE || wpl_regex_settle(m, in, end, lazy ? most : least);
}

WPL_DP void wpl_regex_split(struct wpl_regex_machine *m, struct wpl_regex_instruction in)
{
	if (!wpl_regex_may_begin(m, in.set, m->at)) {
		m->pc = in.y;
		return;
	}
	if (wpl_regex_may_begin(m, in.other, m->at))
		wpl_regex_push(m, m->pc - 1, m->at, 0);
	m->pc = in.x;
}

/* Undos stay, since a failure further on must still take back what was captured. */
WPL_DP void wpl_regex_cut(struct wpl_regex_machine *m, struct wpl_regex_instruction in)
{
	uint32_t top = m->height;

	m->height = m->stack[in.count];
	wpl_regex_spend(m, (top - m->height) / WPL_REGEX_ENTRY_WORDS);
	for (uint32_t i = m->height; i < top; i += WPL_REGEX_ENTRY_WORDS)
		if (m->stack[i] == WPL_REGEX_UNDO)
			wpl_regex_push(m, WPL_REGEX_UNDO, m->stack[i + 1], m->stack[i + 2]);
	if (in.mode)
		m->at = m->stack[in.count + 1];
}

/* Carry out an instruction, which `pc` has passed. False if it fails. */
WPL_DP bool wpl_regex_step(struct wpl_regex_machine *m, struct wpl_regex_instruction in)
{
	switch (in.op) {
	case WPL_RE_TEXT:
		return wpl_regex_text(m, in);
	case WPL_RE_SPAN:
		return wpl_regex_span(m, in);
	case WPL_RE_SPLIT:
		wpl_regex_split(m, in);
		return true;
	case WPL_RE_JUMP:
		m->pc = in.x;
		return true;
	case WPL_RE_ASSERT:
		return in.x &
		       WPL_REGEX_BETWEEN(wpl_regex_before(m->subject, m->at), wpl_regex_after(m));
	case WPL_RE_SAVE:
		wpl_regex_store(m, in.count, m->at);
		return true;
	case WPL_RE_CAPTURE:
		wpl_regex_store(m, in.count + 1u, m->stack[in.count]);
		wpl_regex_store(m, in.count + 2u, m->at);
		return true;
	case WPL_RE_REFERENCE:
		return wpl_regex_reference(m, in);
	case WPL_RE_IF_STALLED:
		if (m->stack[in.count] == m->at)
			m->pc = in.x;
		return true;
	case WPL_RE_MARK:
		m->stack[in.count] = m->height;
		m->stack[in.count + 1] = m->at;
		return true;
	case WPL_RE_CUT:
		wpl_regex_cut(m, in);
		return true;
	case WPL_RE_BACK:
		if (m->at < in.x)
			return false;
		m->at -= in.x;
		return true;
	default:
		return false;
	}
}

/* Take up the latest choice. False if none is left. */
WPL_DP bool wpl_regex_retreat(struct wpl_regex_machine *m)
{
	while (m->height > m->registers) {
		struct wpl_regex_instruction in;
		const uint32_t *entry;

		m->height -= WPL_REGEX_ENTRY_WORDS;
		entry = m->stack + m->height;
		if (entry[0] == WPL_REGEX_UNDO) {
			m->stack[entry[1]] = entry[2];
			continue;
		}
		in = m->code[entry[0]];
		if (in.op == WPL_RE_SPLIT) {
			m->pc = in.y;
			m->at = entry[1];
			return true;
		}
		m->pc = entry[0] + 1;
		if (wpl_regex_settle(m, in, entry[1], entry[2]))
			return true;
	}
	return false;
}

/* On a match, `at` is its end. */
WPL_DP enum wpl_regex_result wpl_regex_attempt(struct wpl_regex_machine *m, uint32_t start)
{
	for (uint32_t reg = 0; reg < m->registers; reg++)
		m->stack[reg] = WPL_REGEX_UNSET;
	m->height = m->registers;
	m->pc = 0;
	m->at = start;
	while (!m->overflowed) {
		struct wpl_regex_instruction in = m->code[m->pc++];

		m->met_end |= m->length - m->at <= 1; /* `$` holds before a last newline */
		if (in.op == WPL_RE_MATCH)
			return WPL_REGEX_MATCH;
		if (!m->steps)
			return WPL_REGEX_OUT_OF_STEPS;
		m->steps--;
		if (!wpl_regex_step(m, in) && !wpl_regex_retreat(m))
			return WPL_REGEX_NO_MATCH;
	}
	return WPL_REGEX_OUT_OF_STACK;
}

#endif
