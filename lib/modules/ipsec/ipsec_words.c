/* SPDX-License-Identifier: BSD-3-Clause */

#include "ipsec_words.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#define HEX_DIGITS "0123456789abcdefABCDEF"
#define LONGEST_SHOWN 20u

struct wpl_quoted wpl_ipsec_quote(const char *word)
{
	size_t run = 0;

	if (!word)
		return (struct wpl_quoted){"the end of the line"};
	for (const char *at = word; *at && at < word + LONGEST_SHOWN; at++)
		if (strspn(at, HEX_DIGITS) > run)
			run = strspn(at, HEX_DIGITS);
	if (strlen(word) > LONGEST_SHOWN || run > 5 || strchr(word, ':') ||
	    !word[strspn(word, HEX_DIGITS "xX,.-")])
		return (struct wpl_quoted){"a word that may be a key"};
	return wpl_quote(word);
}

static bool find(const char *word, const char *choices, uint32_t *choice)
{
	*choice = 0;
	for (const char *at = choices; word; ++*choice) {
		size_t len = strcspn(at, "|");

		if (strlen(word) == len && !strncasecmp(word, at, len))
			return true;
		if (!at[len])
			break;
		at += len + 1;
	}
	return false;
}

bool wpl_ipsec_match(const char *word, const char *choices, uint32_t *choice, struct wpl_why *why)
{
	return find(word, choices, choice) ||
	       wpl_refuse(why, "found %s, but expected %s", wpl_ipsec_quote(word).text, choices);
}

bool wpl_ipsec_choose(struct wpl_ipsec_words *words, const char *choices, uint32_t *choice)
{
	return wpl_ipsec_match(wpl_next_word(&words->cursor), choices, choice, words->why);
}

bool wpl_ipsec_option(struct wpl_ipsec_words *words, const char *word, const char *options,
                      uint32_t *option)
{
	if (!wpl_ipsec_match(word, options, option, words->why))
		return false;
	if (words->seen >> *option & 1)
		return wpl_refuse(words->why, "'%s' is given twice", word);
	words->seen |= 1u << *option;
	return true;
}

bool wpl_ipsec_number(struct wpl_ipsec_words *words, const char *what, uint64_t min, uint64_t max,
                      uint64_t *value)
{
	const char *word = wpl_next_word(&words->cursor);
	bool hex = word && !strncasecmp(word, "0x", 2);
	const char *digits = hex ? word + 2 : word;

	if (digits && *digits && !digits[strspn(digits, hex ? HEX_DIGITS : "0123456789")]) {
		errno = 0;
		*value = strtoull(digits, NULL, hex ? 16 : 10);
		if (!errno && *value >= min && *value <= max)
			return true;
	}
	return wpl_refuse(words->why, "%s must be a number from %" PRIu64 " to %" PRIu64, what, min,
	                  max);
}

bool wpl_ipsec_bytes(struct wpl_ipsec_words *words, const char *what, uint8_t *bytes,
                     uint32_t count)
{
	const char *at = wpl_next_word(&words->cursor);
	uint32_t found = 0;

	for (;;) {
		size_t digits = at ? strspn(at, HEX_DIGITS) : 0;

		if (digits < 1 || digits > 2 || (at[digits] && at[digits] != ':'))
			return wpl_refuse(
				words->why,
				"%s must be %u bytes in hexadecimal, with colons between them",
				what, count);
		if (found < count)
			bytes[found] = (uint8_t)strtoul(at, NULL, 16);
		found++;
		if (!at[digits])
			break;
		/* A continued line may be indented. */
		at = at[digits + 1] ? at + digits + 1 : wpl_next_word(&words->cursor);
	}
	return found == count ||
	       wpl_refuse(words->why, "%s has %u bytes, but must have %u", what, found, count);
}
