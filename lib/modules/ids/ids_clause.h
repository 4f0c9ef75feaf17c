/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * One clause of a rule against one buffer: contents, expressions and byte_ ops, with backtracking.
 *
 * The whole group calls these functions with equal arguments, and takes one path through them. Its
 * threads share the search for a content.
 */
#ifndef WPL_IDS_CLAUSE_H
#define WPL_IDS_CLAUSE_H

#include <assert.h>

#include "ids_transform.h"
#include "regex/match.h"

/* The steps that one more try of a content or an expression costs. */
#define WPL_IDS_RETRY_STEPS 64u

/* What lasts from one clause of a rule to the next. */
struct wpl_ids_match {
	WPL_FAR(const struct wpl_ids_image) image;
	WPL_FAR(struct wpl_ids_scratch) scratch;
	uint32_t steps;
	uint32_t decoded_len;
	bool over_budget;
	uint64_t foothold; /* 0, unless the buffer is a body that may grow */
	uint64_t variables[WPL_IDS_MAX_VARIABLES];
};

/*
 * A foothold is a point in a clause's search that has no choices left behind it, and that is
 * reached whatever bytes are yet added to the buffer. So the search of a longer buffer may begin
 * there.
 */
#define WPL_IDS_PLACE_BITS 24u

static_assert(WPL_PROTO_MAX_BODY_BYTES + 1 < 1u << WPL_IDS_PLACE_BITS, "a place fits");

WPL_DP uint64_t wpl_ids_foothold(uint32_t op, uint32_t cursor, uint32_t from)
{
	return ((uint64_t)op << WPL_IDS_PLACE_BITS | cursor) << WPL_IDS_PLACE_BITS | from;
}

WPL_DP uint32_t wpl_ids_foothold_part(uint64_t foothold, uint32_t from_last)
{
	return foothold >> from_last * WPL_IDS_PLACE_BITS & ((1u << WPL_IDS_PLACE_BITS) - 1);
}

#define WPL_IDS_EACH_BYTE 0x0101010101010101ull

/* Bit 7 of each byte of `word` that equals `byte`, if bit 5 is ignored. */
WPL_DP uint64_t wpl_ids_like(uint64_t word, uint8_t byte)
{
	uint64_t difference = (word ^ byte * WPL_IDS_EACH_BYTE) & 0xdf * WPL_IDS_EACH_BYTE;

	return ~(((difference & 0x7f * WPL_IDS_EACH_BYTE) + 0x7f * WPL_IDS_EACH_BYTE) |
	         difference) &
	       0x80 * WPL_IDS_EACH_BYTE;
}

/* From the end, where near misses tend to differ. */
WPL_DP bool wpl_ids_equal(const uint8_t *bytes, const uint8_t *text, uint32_t len, bool nocase)
{
	WPL_ROLLED
	while (len--)
		if (bytes[len] != text[len] &&
		    !(nocase && wpl_ids_lower(bytes[len]) == wpl_ids_lower(text[len])))
			return false;
	return true;
}

/* The first place from `first` to `last` at which the text starts, or WPL_NONE. */
WPL_DP uint32_t wpl_ids_find(const uint8_t *bytes, uint32_t first, uint32_t last,
                             const uint8_t *text, uint32_t len, bool nocase)
{
	uint8_t one = text[0], two = text[len > 1];
	uint64_t unknown = len > 1 ? 0x80ull << 56 : ~0ull;

	if (first == last) {
		bool same = true;

		for (uint32_t i = wpl_group_rank(); i < len && same; i += WPL_GROUP)
			same = wpl_ids_equal(bytes + first + i, text + i, 1, nocase);
		return wpl_group_ballot(!same) ? WPL_NONE : first;
	}
	/* Each thread takes an aligned word, and tests the text's first two bytes all over it. */
	for (int32_t row = (int32_t)first - (int32_t)((uintptr_t)(bytes + first) % 8);
	     row <= (int32_t)last; row += 8 * WPL_GROUP) {
		int32_t at = row + 8 * (int32_t)wpl_group_rank();
		uint32_t found = WPL_NONE, finders;

		if (at <= (int32_t)last) {
			uint64_t word = *(const uint64_t *)(bytes + at);
			uint64_t starts =
				wpl_ids_like(word, one) & (wpl_ids_like(word, two) >> 8 | unknown);

			for (; starts && found == WPL_NONE; starts &= starts - 1) {
				uint32_t place = (uint32_t)at + wpl_lowest_bit(starts) / 8;

				if (place >= first && place <= last &&
				    wpl_ids_equal(bytes + place, text, len, nocase))
					found = place;
			}
		}
		finders = wpl_group_ballot(found != WPL_NONE);
		if (finders)
			return wpl_group_from(found, wpl_lowest_bit(finders));
	}
	return WPL_NONE;
}

/* A number of the op, which may be that of a variable. A huge one is as good as its limit. */
WPL_DP int64_t wpl_ids_operand_of(const struct wpl_ids_match *match, const struct wpl_ids_op *op,
                                  enum wpl_ids_operand operand, int64_t number)
{
	if (!(op->varies & operand))
		return number;
	return match->variables[number] < UINT32_MAX ? (int64_t)match->variables[number]
	                                             : UINT32_MAX;
}

/* Where the op starts to read. */
WPL_DP int64_t wpl_ids_place(const struct wpl_ids_match *match, const struct wpl_ids_op *op,
                             uint32_t cursor)
{
	return wpl_ids_operand_of(match, op, WPL_IDS_OFFSET_VARIES, op->offset) +
	       (op->flags & WPL_IDS_RELATIVE ? cursor : 0);
}

/* An op at work. It looks no earlier than `from`, and if it has a choice leaves the next there. */
struct wpl_ids_try {
	uint32_t cursor;
	uint32_t from;
	bool firm; /* no op so far would fare otherwise in a longer buffer */
};

WPL_DP bool wpl_ids_try_content(const struct wpl_ids_match *match, const struct wpl_ids_op *op,
                                const uint8_t *bytes, uint32_t len, struct wpl_ids_try *at)
{
	int64_t first = wpl_ids_place(match, op, at->cursor), last = (int64_t)len - op->size;
	uint32_t found = WPL_NONE;
	bool bounded = false;

	if (op->flags & WPL_IDS_LIMITED) {
		int64_t limit = first +
		                wpl_ids_operand_of(match, op, WPL_IDS_LIMIT_VARIES, op->limit) -
		                op->size;

		bounded = limit <= last;
		last = bounded ? limit : last;
	}
	if (first < at->from)
		first = at->from;
	if ((op->flags & WPL_IDS_ENDS) && first < (int64_t)len - op->size)
		first = (int64_t)len - op->size;
	if (first <= last)
		found = wpl_ids_find(bytes, (uint32_t)first, (uint32_t)last,
		                     (const uint8_t *)wpl_ids_at(match->image, op->data), op->size,
		                     op->flags & WPL_IDS_NOCASE);
	at->firm &= found != WPL_NONE || bounded;
	if (found == WPL_NONE || (op->flags & WPL_IDS_NOT))
		return found == WPL_NONE && (op->flags & WPL_IDS_NOT);
	at->cursor = found + op->size;
	at->from = found + 1;
	return true;
}

WPL_DP bool wpl_ids_try_regex(struct wpl_ids_match *match, const struct wpl_ids_op *op,
                              const uint8_t *bytes, uint32_t len, struct wpl_ids_try *at)
{
	uint32_t base = op->flags & WPL_IDS_RELATIVE ? at->cursor : 0, result;
	struct wpl_regex_search search = {bytes + base,
	                                  len - base,
	                                  at->from,
	                                  match->scratch->stack,
	                                  WPL_IDS_STACK_WORDS,
	                                  match->steps,
	                                  (op->flags & WPL_IDS_FOLLOWED) != 0,
	                                  0,
	                                  0,
	                                  false};

	at->firm &= search.from <= search.length;
	if (search.from > search.length)
		return false;
	result = wpl_regex_match_group((const struct wpl_regex *)wpl_ids_at(match->image, op->data),
	                               &search);
	match->steps = search.steps;
	at->firm &= !search.met_end && result <= WPL_REGEX_MATCH;
	if (result > WPL_REGEX_MATCH) {
		match->over_budget = true;
		return false;
	}
	if (result == WPL_REGEX_MATCH && search.want_place) {
		at->cursor = base + search.end;
		at->from = search.start + 1;
	}
	return (result == WPL_REGEX_MATCH) == !(op->flags & WPL_IDS_NOT);
}

/* As strtoull() reads it. Returns the bytes used, or 0 if there is no number. */
WPL_DP uint32_t wpl_ids_digits(const uint8_t *bytes, uint32_t len, uint32_t base, uint64_t *value)
{
	uint32_t at = 0, first;
	bool negative;

	while (at < len && wpl_ids_is_space(bytes[at]))
		at++;
	negative = at < len && bytes[at] == '-';
	at += negative || (at < len && bytes[at] == '+');
	if ((!base || base == 16) && at + 2 < len && bytes[at] == '0' &&
	    (bytes[at + 1] | 0x20) == 'x' && wpl_ids_digit(bytes[at + 2]) < 16) {
		at += 2;
		base = 16;
	} else if (!base) {
		base = at < len && bytes[at] == '0' ? 8 : 10;
	}
	for (first = at; at < len && wpl_ids_digit(bytes[at]) < base; at++) {
		if (*value >> 60 && (base == 16 || *value > (UINT64_MAX - 9) / 10))
			return 0;
		*value = *value * base + wpl_ids_digit(bytes[at]);
	}
	*value = negative ? 0 - *value : *value;
	return at > first ? at : 0;
}

WPL_DP bool wpl_ids_compare(uint32_t compare, uint64_t left, uint64_t right)
{
	switch (compare) {
	case '=':
		return left == right;
	case '<':
		return left < right;
	case '>':
		return left > right;
	case 'l':
		return left <= right;
	case 'g':
		return left >= right;
	case '&':
		return left & right;
	default:
		return left != right;
	}
}

WPL_DP uint64_t wpl_ids_calculate(uint32_t sign, uint64_t left, uint64_t right)
{
	switch (sign) {
	case '+':
		return left + right;
	case '-':
		return left - right;
	case '/':
		return right ? left / right : 0;
	case '<':
		return right < 64 ? left << right : 0;
	case '>':
		return right < 64 ? left >> right : 0;
	default:
		return left * right;
	}
}

/* byte_test, byte_jump, byte_extract and byte_math. */
WPL_DP bool wpl_ids_try_number(struct wpl_ids_match *match, const struct wpl_ids_op *op,
                               const uint8_t *bytes, uint32_t len, struct wpl_ids_try *at)
{
	int64_t place = wpl_ids_place(match, op, at->cursor);
	int64_t size = wpl_ids_operand_of(match, op, WPL_IDS_SIZE_VARIES, op->size);
	uint64_t operand =
		op->varies & WPL_IDS_VALUE_VARIES ? match->variables[op->value] : op->value;
	uint64_t value = 0;

	/* A string of no bytes is one of any length. */
	if (!size && op->code != WPL_IDS_OP_BYTE_JUMP && (op->flags & WPL_IDS_TEXT))
		size = place < len ? wpl_min(len - (uint32_t)place, WPL_IDS_MAX_DIGITS) : 1;
	if (place < 0 || place + size > len ||
	    size > (op->flags & WPL_IDS_TEXT ? WPL_IDS_MAX_DIGITS : 8))
		return false;
	if (!(op->flags & WPL_IDS_TEXT))
		for (int64_t i = 0; i < size; i++)
			value = value << 8 |
			        bytes[place + (op->flags & WPL_IDS_LITTLE ? size - 1 - i : i)];
	else if (size && !(size = wpl_ids_digits(bytes + place, (uint32_t)size, op->base, &value)))
		return false;
	if (op->data)
		value = (value & op->data) >> wpl_lowest_bit(op->data);
	if (op->code == WPL_IDS_OP_BYTE_TEST)
		return wpl_ids_compare(op->compare, value, operand) == !(op->flags & WPL_IDS_NOT);

	value = wpl_ids_calculate(op->compare, value, operand);
	place += size;
	if (op->code != WPL_IDS_OP_BYTE_JUMP) {
		match->variables[op->slot] =
			op->limit ? value + (0 - value) % (uint32_t)op->limit : value;
	} else {
		if (value > UINT32_MAX)
			return false;
		place = op->flags & WPL_IDS_FROM_START ? 0
		        : op->flags & WPL_IDS_FROM_END ? len
		                                       : place;
		place += (int64_t)(op->flags & WPL_IDS_ALIGN ? (value + 3) / 4 * 4 : value) +
		         wpl_ids_operand_of(match, op, WPL_IDS_LIMIT_VARIES, op->limit);
	}
	if (place > len)
		return false;
	at->cursor = place < 0 ? 0 : (uint32_t)place;
	return true;
}

WPL_DP bool wpl_ids_try_op(struct wpl_ids_match *match, const struct wpl_ids_op *op,
                           const uint8_t *bytes, uint32_t len, struct wpl_ids_try *at)
{
	bool negated = op->flags & WPL_IDS_NOT;
	int64_t place;

	switch (op->code) {
	case WPL_IDS_OP_CONTENT:
		return wpl_ids_try_content(match, op, bytes, len, at);
	case WPL_IDS_OP_REGEX:
		return wpl_ids_try_regex(match, op, bytes, len, at);
	case WPL_IDS_OP_LENGTH:
		return (len >= op->data && len <= op->size) != negated;
	case WPL_IDS_OP_DATA_AT:
		return (wpl_ids_place(match, op, at->cursor) + op->limit <= len) != negated;
	case WPL_IDS_OP_BASE64:
		place = wpl_ids_place(match, op, at->cursor);
		if (place < 0 || place >= len)
			return false;
		len -= (uint32_t)place;
		match->decoded_len = wpl_ids_base64(match->scratch, bytes + place,
		                                    op->size ? wpl_min(op->size, len) : len);
		return match->decoded_len;
	default:
		return wpl_ids_try_number(match, op, bytes, len, at);
	}
}

WPL_DP bool wpl_ids_may_be_firm(const struct wpl_ids_op *op)
{
	return op->code <= WPL_IDS_OP_REGEX && !op->varies && !(op->flags & WPL_IDS_ENDS);
}

/* `clause` is its WPL_IDS_OP_BUFFER. It begins at match->foothold, if any, and moves that on. */
WPL_DP_CALL bool wpl_ids_clause_matches(struct wpl_ids_match *match,
                                        const struct wpl_ids_op *clause, const uint8_t *bytes,
                                        uint32_t len)
{
	uint64_t start = match->foothold;
	struct wpl_ids_try at = {wpl_ids_foothold_part(start, 1), wpl_ids_foothold_part(start, 0),
	                         start != 0};
	uint32_t cursors[WPL_IDS_MAX_OPS], froms[WPL_IDS_MAX_OPS];
	uint8_t choosers[WPL_IDS_MAX_OPS];
	uint32_t count = clause->size, i = wpl_max(wpl_ids_foothold_part(start, 2), 1);
	uint32_t n_choices = 0;

	for (; i <= count && clause[i].code == WPL_IDS_OP_TRANSFORM; i++) {
		match->over_budget |= len >= WPL_IDS_TEXT_BYTES;
		len = wpl_ids_transform(match->image, &clause[i], match->scratch, bytes,
		                        wpl_min(len, WPL_IDS_TEXT_BYTES - 1));
		bytes = match->scratch->text;
		at.firm = false;
	}
	while (i <= count) {
		const struct wpl_ids_op op = clause[i];
		uint32_t before = at.cursor;
		bool stands;

		if (op.flags & WPL_IDS_CUT)
			n_choices = 0;
		if (at.firm && !n_choices)
			match->foothold = wpl_ids_foothold(i, before, at.from);
		at.firm &= wpl_ids_may_be_firm(&op);
		stands = at.firm && !n_choices;
		if (wpl_ids_try_op(match, &op, bytes, len, &at)) {
			if (at.from && (op.flags & WPL_IDS_FOLLOWED)) {
				choosers[n_choices] = (uint8_t)i;
				cursors[n_choices] = before;
				froms[n_choices++] = at.from;
			}
			at.from = 0;
			i++;
			continue;
		}
		if (stands && op.code == WPL_IDS_OP_CONTENT && !(op.flags & WPL_IDS_NOT) &&
		    len >= op.size)
			match->foothold = wpl_ids_foothold(i, before, len - op.size + 1);
		if (!n_choices || match->over_budget)
			return false;
		if (match->steps < WPL_IDS_RETRY_STEPS) {
			match->over_budget = true;
			return false;
		}
		match->steps -= WPL_IDS_RETRY_STEPS;
		i = choosers[--n_choices];
		at.cursor = cursors[n_choices];
		at.from = froms[n_choices];
	}
	return true;
}

#endif
