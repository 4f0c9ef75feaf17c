/* SPDX-License-Identifier: BSD-3-Clause */

/* What the parser's files share: parse.c reads the structure, parse_bytes.c the sets of bytes. */
#ifndef WPL_REGEX_PARSER_H
#define WPL_REGEX_PARSER_H

#include "tree.h"

#define WPL_PARSER_END (-1)

struct wpl_parser {
	struct wpl_tree *tree;
	const char *begin, *at, *end;
	uint32_t flags;
	uint32_t depth;
	bool quoting; /* between \Q and \E */
	struct wpl_why *why;
};

static inline int wpl_parser_peek(const struct wpl_parser *p, size_t ahead)
{
	return (size_t)(p->end - p->at) > ahead ? (uint8_t)p->at[ahead] : WPL_PARSER_END;
}

/* Pass this text if it comes next. */
static inline bool wpl_parser_take(struct wpl_parser *p, const char *text)
{
	size_t length = strlen(text);

	if ((size_t)(p->end - p->at) < length || memcmp(p->at, text, length) != 0)
		return false;
	p->at += length;
	return true;
}

static inline bool wpl_parser_is_digit(int byte)
{
	return byte >= '0' && byte <= '9';
}

/* Record the cause with the present offset, and return false. */
bool wpl_parser_refuse(struct wpl_parser *p, const char *cause);

/* Pass any \Q and \E, and note whether what follows is quoted. */
void wpl_parser_skip_quotes(struct wpl_parser *p);

/* After a backslash: add the byte or the class, such as \d, that the escape stands for. */
bool wpl_parser_escape(struct wpl_parser *p, struct wpl_byte_set *set);

/* After an opening bracket, up to and with the closing one. */
bool wpl_parser_class(struct wpl_parser *p, struct wpl_byte_set *set);

#endif
