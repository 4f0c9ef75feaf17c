/* SPDX-License-Identifier: BSD-3-Clause */

/* Escapes and bracketed classes. Classes are those of the C locale. */
#include <stdio.h>

#include "parser.h"

/* In place of a byte: a whole class was added to the set. */
#define MANY (-1)

static const struct named_class {
	const char *name;
	char letter; /* of its escape, whose capital is the complement */
	uint8_t n_ranges;
	uint8_t ranges[4][2];
} named_classes[] = {
	{"alnum", 0, 3, {{'0', '9'}, {'A', 'Z'}, {'a', 'z'}}},
	{"alpha", 0, 2, {{'A', 'Z'}, {'a', 'z'}}},
	{"ascii", 0, 1, {{0, 0x7f}}},
	{"blank", 0, 2, {{'\t', '\t'}, {' ', ' '}}},
	{"cntrl", 0, 2, {{0, 0x1f}, {0x7f, 0x7f}}},
	{"digit", 'd', 1, {{'0', '9'}}},
	{"graph", 0, 1, {{'!', '~'}}},
	{"lower", 0, 1, {{'a', 'z'}}},
	{"print", 0, 1, {{' ', '~'}}},
	{"punct", 0, 4, {{'!', '/'}, {':', '@'}, {'[', '`'}, {'{', '~'}}},
	{"space", 's', 2, {{'\t', '\r'}, {' ', ' '}}},
	{"upper", 0, 1, {{'A', 'Z'}}},
	{"word", 'w', 4, {{'0', '9'}, {'A', 'Z'}, {'_', '_'}, {'a', 'z'}}},
	{"xdigit", 0, 3, {{'0', '9'}, {'A', 'F'}, {'a', 'f'}}},
	{NULL, 'h', 3, {{'\t', '\t'}, {' ', ' '}, {0xa0, 0xa0}}},
	{NULL, 'v', 2, {{'\n', '\r'}, {0x85, 0x85}}},
};

#define N_NAMED_CLASSES (sizeof(named_classes) / sizeof(named_classes[0]))

static void add_named(const struct wpl_parser *p, const struct named_class *class, bool negated,
                      struct wpl_byte_set *set)
{
	struct wpl_byte_set members = {0};

	for (uint32_t i = 0; i < class->n_ranges; i++)
		wpl_byte_set_add(&members, class->ranges[i][0], class->ranges[i][1]);
	if (p->flags & WPL_REGEX_CASELESS)
		wpl_byte_set_fold(&members);
	if (negated)
		wpl_byte_set_invert(&members);
	wpl_byte_set_join(set, &members);
}

static bool add_lettered(const struct wpl_parser *p, int letter, struct wpl_byte_set *set)
{
	int small = (int)wpl_regex_lower(letter);

	if (p->flags & WPL_REGEX_POSIX && small != 's' && small != 'w')
		return false;
	for (size_t i = 0; i < N_NAMED_CLASSES; i++) {
		if (small && named_classes[i].letter == small) {
			add_named(p, &named_classes[i], letter != small, set);
			return true;
		}
	}
	return false;
}

/* Read up to `most` digits, and tell how many there were. Values stop growing past a byte. */
static uint32_t take_digits(struct wpl_parser *p, int base, uint32_t most, int *value)
{
	uint32_t count = 0;

	for (*value = 0; count < most && p->at < p->end; count++, p->at++) {
		int byte = (int)wpl_regex_lower((uint8_t)*p->at);
		int digit = byte >= 'a' ? byte - 'a' + 10 : byte - '0';

		if (digit < 0 || digit >= base || (byte > '9' && byte < 'a'))
			break;
		if (*value <= UINT8_MAX)
			*value = *value * base + digit;
	}
	return count;
}

static bool take_code(struct wpl_parser *p, int letter, int *byte)
{
	int base = letter == 'x' ? 16 : 8;

	if (wpl_parser_is_digit(letter)) {
		p->at--;
		take_digits(p, base, 3, byte);
	} else if (wpl_parser_take(p, "{")) {
		if (!take_digits(p, base, UINT32_MAX, byte) || !wpl_parser_take(p, "}"))
			return wpl_parser_refuse(p, "expected digits and a closing brace");
	} else if (letter == 'x') {
		take_digits(p, base, 2, byte);
	} else {
		return wpl_parser_refuse(p, "\\o needs digits in braces");
	}
	return *byte <= UINT8_MAX || wpl_parser_refuse(p, "a character code is above 255");
}

static bool take_control(struct wpl_parser *p, int *byte)
{
	int letter = wpl_parser_peek(p, 0);

	if (letter < ' ' || letter > '~')
		return wpl_parser_refuse(p, "\\c needs a printable character");
	p->at++;
	*byte = (wpl_regex_is_letter(letter) ? letter & ~0x20 : letter) ^ 0x40;
	return true;
}

static bool take_escape(struct wpl_parser *p, struct wpl_byte_set *set, int *byte)
{
	static const char letters[] = "abefnrt";
	static const char values[] = "\a\b\033\f\n\r\t";
	int letter = wpl_parser_peek(p, 0);
	char cause[32];

	if (letter == WPL_PARSER_END)
		return wpl_parser_refuse(p, "the pattern ends in a backslash");
	p->at++;
	*byte = letter;
	if (add_lettered(p, letter, set)) {
		*byte = MANY;
		return true;
	}
	if (p->flags & WPL_REGEX_POSIX)
		return true;
	if (letter == 'x' || letter == 'o' || (letter >= '0' && letter <= '7'))
		return take_code(p, letter, byte);
	if (letter == 'c')
		return take_control(p, byte);
	if (!wpl_regex_is_letter(letter))
		return true;
	if (strchr(letters, letter)) {
		*byte = (uint8_t)values[strchr(letters, letter) - letters];
		return true;
	}
	snprintf(cause, sizeof(cause), "\\%c is not supported", letter);
	return wpl_parser_refuse(p, cause);
}

bool wpl_parser_escape(struct wpl_parser *p, struct wpl_byte_set *set)
{
	int byte = MANY;

	if (!take_escape(p, set, &byte))
		return false;
	if (byte != MANY)
		wpl_byte_set_add(set, byte, byte);
	return true;
}

/* Where [:NAME:], [.NAME.] or [=NAME=] ends, if one is next; else NULL. */
static const char *bracketed_name_end(const struct wpl_parser *p)
{
	int mark = wpl_parser_peek(p, 1);

	if (wpl_parser_peek(p, 0) != '[' || (mark != ':' && mark != '.' && mark != '='))
		return NULL;
	for (const char *at = p->at + 2; at + 1 < p->end; at++) {
		if (at[0] == mark && at[1] == ']')
			return at;
		if (at[0] == ']' || (at[0] == '[' && at[1] == mark))
			break;
	}
	return NULL;
}

static bool take_named(struct wpl_parser *p, const char *end, struct wpl_byte_set *set)
{
	bool negated;

	if (!wpl_parser_take(p, "[:"))
		return wpl_parser_refuse(p, "collating elements are not supported");
	negated = wpl_parser_take(p, "^");
	for (size_t i = 0; i < N_NAMED_CLASSES; i++) {
		const char *name = named_classes[i].name;

		if (name && strlen(name) == (size_t)(end - p->at) && wpl_parser_take(p, name)) {
			add_named(p, &named_classes[i], negated, set);
			p->at += 2;
			return true;
		}
	}
	return wpl_parser_refuse(p, "unknown class name");
}

static bool take_member(struct wpl_parser *p, struct wpl_byte_set *set, int *byte)
{
	const char *name_end = p->quoting ? NULL : bracketed_name_end(p);
	bool taken = true;

	*byte = MANY;
	if (p->at == p->end)
		return wpl_parser_refuse(p, "a class lacks its closing bracket");
	if (name_end)
		taken = take_named(p, name_end, set);
	else if (!p->quoting && !(p->flags & WPL_REGEX_POSIX) && wpl_parser_take(p, "\\"))
		taken = take_escape(p, set, byte);
	else
		*byte = (uint8_t)*p->at++;
	wpl_parser_skip_quotes(p);
	return taken;
}

/* A hyphen beside a class such as \d is itself, as Snort's rules expect. */
static bool take_range(struct wpl_parser *p, struct wpl_byte_set *set)
{
	int low, high;

	if (!take_member(p, set, &low))
		return false;
	if (low == MANY)
		return true;
	wpl_byte_set_add(set, low, low);
	if (p->quoting || wpl_parser_peek(p, 1) == ']' || !wpl_parser_take(p, "-"))
		return true;
	wpl_parser_skip_quotes(p);
	if (!take_member(p, set, &high))
		return false;
	if (high == MANY)
		low = high = '-';
	if (high < low)
		return wpl_parser_refuse(p, "a range ends below its start");
	wpl_byte_set_add(set, low, high);
	return true;
}

bool wpl_parser_class(struct wpl_parser *p, struct wpl_byte_set *set)
{
	bool negated;

	wpl_parser_skip_quotes(p);
	negated = !p->quoting && wpl_parser_take(p, "^");
	wpl_parser_skip_quotes(p);
	do {
		if (!take_range(p, set))
			return false;
	} while (p->quoting || !wpl_parser_take(p, "]"));
	if (p->flags & WPL_REGEX_CASELESS)
		wpl_byte_set_fold(set);
	if (negated && p->flags & WPL_REGEX_POSIX && p->flags & WPL_REGEX_MULTILINE)
		wpl_byte_set_add(set, '\n', '\n');
	if (negated)
		wpl_byte_set_invert(set);
	return true;
}
