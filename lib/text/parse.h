/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Strict parsers for the words of rule files. Each takes the whole word or nothing, and on failure
 * returns false with the cause and the remedy in `why`.
 */
#ifndef WPL_TEXT_PARSE_H
#define WPL_TEXT_PARSE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct wpl_why {
	char text[384];
};

/* Fill in `why`, and return false. */
bool wpl_refuse(struct wpl_why *why, const char *format, ...) __attribute__((format(printf, 2, 3)));

struct wpl_quoted {
	char text[80];
};

/*
 * A word in quotes, fit for a terminal: cut if long, with all but printable ASCII as \xNN, which
 * also shows a no-break space for what it is. Use it as an argument: wpl_quote(word).text.
 */
struct wpl_quoted wpl_quote(const char *word);

/* Cut the next word out of a line, and move the cursor past it. NULL at the end. */
char *wpl_next_word(char **cursor);

/* Whether the word, which may be NULL, is this lower-case keyword in any letter case. */
bool wpl_is_keyword(const char *word, const char *keyword);

/* Put the word's ASCII letters into lower case, and return it. */
char *wpl_lower(char *word);

/* Decimal digits only. `what` names the number in the message. */
bool wpl_parse_number(const char *word, const char *what, uint64_t max, uint64_t *value,
                      struct wpl_why *why);

/* PORT, or LOW and HIGH with the separator between them. */
bool wpl_parse_port_range(const char *word, char separator, uint16_t *low, uint16_t *high,
                          struct wpl_why *why);

/*
 * A MAC address, as a number with the first byte on top: six bytes of one or two hex digits between
 * colons or hyphens, or three groups of four between dots.
 */
bool wpl_parse_mac48(const char *word, uint64_t *mac, struct wpl_why *why);

/* Laid out as in struct wpl_headers: most significant word first, IPv4 in word 0. */
struct wpl_prefix {
	uint32_t words[4];
	uint8_t ip_version;
	uint8_t length;
};

/* An IPv4 or IPv6 address, as a prefix of full length. */
bool wpl_parse_address(const char *word, struct wpl_prefix *address, struct wpl_why *why);

/* ADDRESS or ADDRESS/LENGTH. Bits beyond the length stay: see wpl_prefix_trim(). */
bool wpl_parse_prefix(const char *word, struct wpl_prefix *prefix, struct wpl_why *why);

/* The mask of one of the prefix's words. */
uint32_t wpl_prefix_mask(const struct wpl_prefix *prefix, uint32_t word);

/* Clear the bits beyond the length, and tell whether any was set. */
bool wpl_prefix_trim(struct wpl_prefix *prefix);

/* ADDRESS/LENGTH, without quotes. */
struct wpl_quoted wpl_prefix_format(const struct wpl_prefix *prefix);

#endif
