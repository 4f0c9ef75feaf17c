/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The parser of both syntaxes: PCRE2's, and POSIX extended with the GNU escapes. A function that
 * returns a node returns NULL after it has recorded why.
 */
#include <stdlib.h>

#include "parser.h"

#define MAX_DEPTH 250u
#define MAX_COUNT 65535u
#define MAX_PATTERN_BYTES 65535u

/* (?n), beside enum wpl_regex_flags. */
#define NAMED_GROUPS_ONLY (1u << 31)

static struct wpl_node *parse_choice(struct wpl_parser *p);

bool wpl_parser_refuse(struct wpl_parser *p, const char *cause)
{
	return wpl_refuse(p->why, "%s, at offset %td", cause, p->at - p->begin);
}

static struct wpl_node *refuse(struct wpl_parser *p, const char *cause)
{
	wpl_parser_refuse(p, cause);
	return NULL;
}

static bool is_posix(const struct wpl_parser *p)
{
	return p->flags & WPL_REGEX_POSIX;
}

static struct wpl_node *new_node(struct wpl_parser *p, enum wpl_node_kind kind)
{
	struct wpl_node *node = calloc(1, sizeof(*node));

	if (!node)
		return refuse(p, "out of memory");
	node->kind = kind;
	node->older = p->tree->newest;
	p->tree->newest = node;
	return node;
}

void wpl_parser_skip_quotes(struct wpl_parser *p)
{
	while (!is_posix(p)) {
		if (wpl_parser_take(p, "\\E"))
			p->quoting = false;
		else if (!p->quoting && wpl_parser_take(p, "\\Q"))
			p->quoting = true;
		else
			break;
	}
}

static bool skip_past(struct wpl_parser *p, char last)
{
	const char *found = memchr(p->at, last, p->end - p->at);

	p->at = found ? found + 1 : p->end;
	return found;
}

/* Pass comments, and spaces where they mean nothing. An endless comment is left to be refused. */
static void skip_ignored(struct wpl_parser *p)
{
	for (wpl_parser_skip_quotes(p); !p->quoting && !is_posix(p); wpl_parser_skip_quotes(p)) {
		bool extended = p->flags & WPL_REGEX_EXTENDED;
		int byte = wpl_parser_peek(p, 0);

		if (extended && (byte == ' ' || (byte >= '\t' && byte <= '\r') || byte == 0x85))
			p->at++;
		else if (extended && byte == '#')
			skip_past(p, '\n');
		else if (byte == '(' && memchr(p->at, ')', p->end - p->at) &&
		         wpl_parser_take(p, "(?#"))
			skip_past(p, ')');
		else
			break;
	}
}

/* A number that is too large reads as some other that is. */
static bool take_number(struct wpl_parser *p, uint32_t *number)
{
	if (!wpl_parser_is_digit(wpl_parser_peek(p, 0)))
		return false;
	for (*number = 0; wpl_parser_is_digit(wpl_parser_peek(p, 0)); p->at++)
		if (*number <= MAX_COUNT)
			*number = *number * 10 + (*p->at - '0');
	return true;
}

static bool take_name(struct wpl_parser *p, const char *closing, struct wpl_node *node)
{
	node->name = p->at;
	while (p->at < p->end && wpl_regex_side_of((uint8_t)*p->at) == WPL_SIDE_WORD)
		p->at++;
	node->name_length = p->at - node->name;
	if (node->name_length && !wpl_parser_is_digit(*node->name) && wpl_parser_take(p, closing))
		return true;
	return wpl_parser_refuse(p, "a group's name is malformed");
}

static struct wpl_node *new_assertion(struct wpl_parser *p, uint32_t truth)
{
	struct wpl_node *node = new_node(p, WPL_NODE_ASSERT);

	if (node)
		node->truth = truth;
	return node;
}

static uint32_t truth_of_caret(const struct wpl_parser *p)
{
	uint32_t truth = wpl_truth_of(WPL_SIDE(EDGE), WPL_ANY_SIDE);

	if (!(p->flags & WPL_REGEX_MULTILINE))
		return truth;
	/* PCRE2 sees no line after a final newline. */
	return truth | wpl_truth_of(WPL_SIDE(NEWLINE),
	                            is_posix(p) ? WPL_ANY_SIDE : WPL_ANY_SIDE & ~WPL_SIDE(EDGE));
}

static uint32_t truth_of_dollar(const struct wpl_parser *p)
{
	uint32_t after = WPL_SIDE(EDGE);

	if (p->flags & WPL_REGEX_MULTILINE)
		after |= WPL_SIDE(NEWLINE) | WPL_SIDE(LAST_NEWLINE);
	else if (!(p->flags & (WPL_REGEX_DOLLAR_END | WPL_REGEX_POSIX)))
		after |= WPL_SIDE(LAST_NEWLINE);
	return wpl_truth_of(WPL_ANY_SIDE, after);
}

/* Of the assertion that a backslash and this byte make, or 0. */
static uint32_t truth_of_escape(const struct wpl_parser *p, int byte)
{
	uint32_t word_start = wpl_truth_of(~WPL_SIDE(WORD), WPL_SIDE(WORD));
	uint32_t word_end = wpl_truth_of(WPL_SIDE(WORD), WPL_ANY_SIDE & ~WPL_SIDE(WORD));

	if (byte == 'b')
		return word_start | word_end;
	if (byte == 'B')
		return wpl_truth_of(WPL_ANY_SIDE, WPL_ANY_SIDE) & ~(word_start | word_end);
	if (byte == (is_posix(p) ? '`' : 'A'))
		return wpl_truth_of(WPL_SIDE(EDGE), WPL_ANY_SIDE);
	if (byte == (is_posix(p) ? '\'' : 'z'))
		return wpl_truth_of(WPL_ANY_SIDE, WPL_SIDE(EDGE));
	if (!is_posix(p) && byte == 'Z')
		return wpl_truth_of(WPL_ANY_SIDE, WPL_SIDE(EDGE) | WPL_SIDE(LAST_NEWLINE));
	if (is_posix(p) && (byte == '<' || byte == '>'))
		return byte == '<' ? word_start : word_end;
	return 0;
}

/* By the name that comes next, up to `closing`; or, if that is NULL, by this number. */
static struct wpl_node *new_reference(struct wpl_parser *p, const char *closing, uint32_t group)
{
	struct wpl_node *node = new_node(p, WPL_NODE_REFERENCE);

	if (!node || (closing && !take_name(p, closing, node)))
		return NULL;
	node->group = group;
	node->caseless = p->flags & WPL_REGEX_CASELESS;
	return node;
}

/* After \g: N, -N, {N}, {-N} or {NAME}. */
static struct wpl_node *parse_g_reference(struct wpl_parser *p)
{
	bool braced = wpl_parser_take(p, "{");
	bool relative = wpl_parser_take(p, "-");
	uint32_t group;

	if (!take_number(p, &group)) {
		if (braced && !relative)
			return new_reference(p, "}", 0);
		return refuse(p, "\\g is supported only as a back-reference");
	}
	if (braced && !wpl_parser_take(p, "}"))
		return refuse(p, "expected a closing brace");
	return new_reference(p, NULL, relative && group ? p->tree->groups + 1 - group : group);
}

/* Digits after a backslash are a reference, unless they can only be an octal code. */
static bool take_group_number(struct wpl_parser *p, uint32_t *group)
{
	const char *digits = p->at;

	if (wpl_parser_peek(p, 0) == '0' || !take_number(p, group))
		return false;
	if (is_posix(p) || *group < 10 || *digits >= '8' || *group <= p->tree->groups)
		return true;
	p->at = digits;
	return false;
}

static struct wpl_node *new_set(struct wpl_parser *p, struct wpl_byte_set set)
{
	struct wpl_node *node = new_node(p, WPL_NODE_SET);

	if (p->flags & WPL_REGEX_CASELESS)
		wpl_byte_set_fold(&set);
	if (node)
		node->set = set;
	return node;
}

static struct wpl_node *new_any(struct wpl_parser *p, bool newline_too)
{
	struct wpl_byte_set set = {0};

	if (!newline_too)
		wpl_byte_set_add(&set, '\n', '\n');
	wpl_byte_set_invert(&set);
	return new_set(p, set);
}

static struct wpl_node *parse_escape(struct wpl_parser *p)
{
	uint32_t truth = truth_of_escape(p, wpl_parser_peek(p, 0));
	struct wpl_byte_set set = {0};
	uint32_t group;

	if (truth) {
		p->at++;
		return new_assertion(p, truth);
	}
	if (take_group_number(p, &group))
		return new_reference(p, NULL, group);
	if (!is_posix(p)) {
		if (wpl_parser_take(p, "g"))
			return parse_g_reference(p);
		if (wpl_parser_take(p, "k<"))
			return new_reference(p, ">", 0);
		if (wpl_parser_take(p, "k'"))
			return new_reference(p, "'", 0);
		if (wpl_parser_take(p, "k{"))
			return new_reference(p, "}", 0);
		if (wpl_parser_take(p, "N") || wpl_parser_take(p, "C"))
			return new_any(p, p->at[-1] == 'C');
	}
	return wpl_parser_escape(p, &set) ? new_set(p, set) : NULL;
}

/* A group's contents and its closing parenthesis. Flags that it sets end with it. */
static struct wpl_node *parse_body(struct wpl_parser *p, uint32_t flags)
{
	uint32_t outer = p->flags;
	struct wpl_node *body;

	if (++p->depth > MAX_DEPTH)
		return refuse(p, "groups are nested too deeply");
	p->flags = flags;
	body = parse_choice(p);
	p->flags = outer;
	p->depth--;
	if (body && !wpl_parser_take(p, ")"))
		return refuse(p, "a group lacks its closing parenthesis");
	return body;
}

static struct wpl_node *parse_wrapped(struct wpl_parser *p, enum wpl_node_kind kind,
                                      const char *name_closing)
{
	struct wpl_node *node = new_node(p, kind);

	if (!node || (name_closing && !take_name(p, name_closing, node)))
		return NULL;
	if (kind == WPL_NODE_CAPTURE)
		node->group = ++p->tree->groups;
	node->negated = p->at[-1] == '!';
	node->child = parse_body(p, p->flags);
	return node->child ? node : NULL;
}

static uint32_t inline_flag(int letter)
{
	if (letter == 'n')
		return NAMED_GROUPS_ONLY;
	if (letter == 'U')
		return WPL_REGEX_UNGREEDY;
	return letter >= 'a' ? wpl_regex_flag((char)letter) : 0;
}

/* (?FLAGS:...), or (?FLAGS), which is an empty sequence. */
static struct wpl_node *parse_flags(struct wpl_parser *p)
{
	uint32_t flags = p->flags;

	if (wpl_parser_take(p, "^"))
		flags &= ~(WPL_REGEX_CASELESS | WPL_REGEX_MULTILINE | WPL_REGEX_DOTALL |
		           WPL_REGEX_EXTENDED | NAMED_GROUPS_ONLY);
	for (; inline_flag(wpl_parser_peek(p, 0)); p->at++) {
		if (p->at[0] == 'x' && p->at[-1] == 'x')
			return refuse(p, "(?xx) is not supported");
		flags |= inline_flag(*p->at);
	}
	if (wpl_parser_take(p, "-"))
		for (; inline_flag(wpl_parser_peek(p, 0)); p->at++)
			flags &= ~inline_flag(*p->at);
	if (wpl_parser_take(p, ":"))
		return parse_body(p, flags);
	if (!wpl_parser_take(p, ")"))
		return refuse(p, "this kind of group is not supported "
		                 "(recursion, a condition, a branch reset or a callout)");
	p->flags = flags;
	return new_node(p, WPL_NODE_SEQUENCE);
}

static struct wpl_node *parse_group(struct wpl_parser *p)
{
	static const struct {
		const char *opening;
		enum wpl_node_kind kind;
		const char *name_closing;
	} groups[] = {
		{"?=", WPL_NODE_AHEAD, NULL},   {"?!", WPL_NODE_AHEAD, NULL},
		{"?<=", WPL_NODE_BEHIND, NULL}, {"?<!", WPL_NODE_BEHIND, NULL},
		{"?>", WPL_NODE_ATOMIC, NULL},  {"?P<", WPL_NODE_CAPTURE, ">"},
		{"?<", WPL_NODE_CAPTURE, ">"},  {"?'", WPL_NODE_CAPTURE, "'"},
	};

	if (is_posix(p))
		return parse_wrapped(p, WPL_NODE_CAPTURE, NULL);
	if (wpl_parser_take(p, "?*") || wpl_parser_take(p, "?<*"))
		return refuse(p, "non-atomic assertions are not supported");
	for (size_t i = 0; i < sizeof(groups) / sizeof(groups[0]); i++)
		if (wpl_parser_take(p, groups[i].opening))
			return parse_wrapped(p, groups[i].kind, groups[i].name_closing);
	if (wpl_parser_take(p, "?P="))
		return new_reference(p, ")", 0);
	if (wpl_parser_take(p, "?"))
		return parse_flags(p);
	if (wpl_parser_take(p, "*"))
		return refuse(p, "(*VERBS) are not supported");
	if (p->flags & NAMED_GROUPS_ONLY)
		return parse_body(p, p->flags);
	return parse_wrapped(p, WPL_NODE_CAPTURE, NULL);
}

/* Pass a quantifier if one is next. A brace that begins none is left. */
static bool take_quantifier(struct wpl_parser *p, uint32_t *min, uint32_t *max)
{
	const char *before = p->at;

	*min = 0;
	*max = WPL_REGEX_UNBOUNDED;
	if (p->quoting)
		return false;
	if (wpl_parser_take(p, "*") || wpl_parser_take(p, "+") || wpl_parser_take(p, "?")) {
		*min = *before == '+';
		*max = *before == '?' ? 1 : *max;
		return true;
	}
	if (wpl_parser_take(p, "{") &&
	    (take_number(p, min) || (is_posix(p) && wpl_parser_peek(p, 0) == ','))) {
		if (wpl_parser_take(p, ","))
			take_number(p, max);
		else
			*max = *min;
		if (wpl_parser_take(p, "}"))
			return true;
	}
	p->at = before;
	return false;
}

static struct wpl_node *parse_atom(struct wpl_parser *p)
{
	struct wpl_byte_set set = {0};
	uint32_t min, max;
	uint8_t byte;

	if (take_quantifier(p, &min, &max))
		return refuse(p, "a quantifier follows nothing that can be repeated");
	byte = (uint8_t)*p->at++;
	switch (p->quoting ? 0 : byte) {
	case '(':
		return parse_group(p);
	case '\\':
		return parse_escape(p);
	case '[':
		return wpl_parser_class(p, &set) ? new_set(p, set) : NULL;
	case '^':
		return new_assertion(p, truth_of_caret(p));
	case '$':
		return new_assertion(p, truth_of_dollar(p));
	case '.':
		return new_any(p, is_posix(p) ? !(p->flags & WPL_REGEX_MULTILINE)
		                              : p->flags & WPL_REGEX_DOTALL);
	default:
		if (byte == '{' && is_posix(p))
			return refuse(p, "a brace begins no count; write \\{ for the brace itself");
		wpl_byte_set_add(&set, byte, byte);
		return new_set(p, set);
	}
}

static struct wpl_node *new_repeat(struct wpl_parser *p, struct wpl_node *child, uint32_t min,
                                   uint32_t max)
{
	struct wpl_node *node;

	if (min > MAX_COUNT || (max > MAX_COUNT && max != WPL_REGEX_UNBOUNDED))
		return refuse(p, "a count is above 65535");
	if (min > max)
		return refuse(p, "a count's minimum is above its maximum");
	node = new_node(p, WPL_NODE_REPEAT);
	if (!node)
		return NULL;
	node->child = child;
	node->min = min;
	node->max = max;
	skip_ignored(p);
	if (is_posix(p))
		return node;
	if (!p->quoting && wpl_parser_take(p, "+"))
		node->greed = WPL_REGEX_POSSESSIVE;
	else if ((!p->quoting && wpl_parser_take(p, "?")) != !!(p->flags & WPL_REGEX_UNGREEDY))
		node->greed = WPL_REGEX_LAZY;
	return node;
}

/* An atom and its quantifier. Only POSIX lets quantifiers pile up. */
static struct wpl_node *parse_term(struct wpl_parser *p)
{
	struct wpl_node *node = parse_atom(p);
	uint32_t min, max;

	if (!node || node->kind == WPL_NODE_ASSERT || node->kind == WPL_NODE_SEQUENCE)
		return node;
	skip_ignored(p);
	for (uint32_t left = is_posix(p) ? 4 : 1; node && left && take_quantifier(p, &min, &max);
	     left--)
		node = new_repeat(p, node, min, max);
	return node;
}

static bool ends_sequence(struct wpl_parser *p)
{
	skip_ignored(p);
	if (p->at == p->end)
		return true;
	return !p->quoting && (*p->at == '|' || (*p->at == ')' && (p->depth || !is_posix(p))));
}

static struct wpl_node *parse_sequence(struct wpl_parser *p)
{
	struct wpl_node *sequence = new_node(p, WPL_NODE_SEQUENCE);

	if (!sequence)
		return NULL;
	for (struct wpl_node **last = &sequence->child; !ends_sequence(p); last = &(*last)->next) {
		*last = parse_term(p);
		if (!*last)
			return NULL;
	}
	return sequence;
}

static struct wpl_node *parse_choice(struct wpl_parser *p)
{
	struct wpl_node *choice = new_node(p, WPL_NODE_CHOICE);

	if (!choice)
		return NULL;
	for (struct wpl_node **last = &choice->child;; last = &(*last)->next) {
		*last = parse_sequence(p);
		if (!*last)
			return NULL;
		if (!wpl_parser_take(p, "|"))
			return choice;
	}
}

bool wpl_tree_parse(struct wpl_tree *tree, const char *pattern, size_t length, uint32_t flags,
                    struct wpl_why *why)
{
	struct wpl_parser p = {tree, pattern, pattern, pattern + length, flags, 0, false, why};

	*tree = (struct wpl_tree){.anchored = flags & WPL_REGEX_ANCHORED};
	if (length > MAX_PATTERN_BYTES)
		return wpl_refuse(why, "the pattern is longer than %u bytes", MAX_PATTERN_BYTES);
	tree->root = parse_choice(&p);
	if (!tree->root)
		return false;
	if (p.at != p.end)
		return wpl_parser_refuse(&p, "a closing parenthesis has no opening one");
	return wpl_tree_study(tree, why);
}
