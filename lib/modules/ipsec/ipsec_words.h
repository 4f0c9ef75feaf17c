/* SPDX-License-Identifier: BSD-3-Clause */

/* What the parsers of IPsec's lines share. Any word may be a misplaced key, so few are shown. */
#ifndef WPL_IPSEC_WORDS_H
#define WPL_IPSEC_WORDS_H

#include "ipsec_rules.h"

struct wpl_ipsec_words {
	char *cursor;
	struct wpl_why *why;
	uint32_t seen; /* options, by their place in a list */
};

/* The word in quotes, if it could not be part of a key. */
struct wpl_quoted wpl_ipsec_quote(const char *word);

/* The place of the next word, or of this one, among `choices`: words with '|' between them. */
bool wpl_ipsec_choose(struct wpl_ipsec_words *words, const char *choices, uint32_t *choice);
bool wpl_ipsec_match(const char *word, const char *choices, uint32_t *choice, struct wpl_why *why);

/* The same for an option, which may stand only once in a line. */
bool wpl_ipsec_option(struct wpl_ipsec_words *words, const char *word, const char *options,
                      uint32_t *option);

/* The next word as a number: decimal, or hexadecimal after 0x. */
bool wpl_ipsec_number(struct wpl_ipsec_words *words, const char *what, uint64_t min, uint64_t max,
                      uint64_t *value);

/* The next word as bytes in hexadecimal with colons between them. It must have exactly `count`. */
bool wpl_ipsec_bytes(struct wpl_ipsec_words *words, const char *what, uint8_t *bytes,
                     uint32_t count);

bool wpl_ipsec_parse_sa(struct wpl_ipsec_words *words, bool deletes, struct wpl_ipsec_sa_rule *sa);

#endif
