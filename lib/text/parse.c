/* SPDX-License-Identifier: BSD-3-Clause */

#include "text/parse.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define DIGITS "0123456789"

bool wpl_refuse(struct wpl_why *why, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(why->text, sizeof(why->text), format, args);
	va_end(args);
	return false;
}

/* More bytes with colons between them than a mistyped MAC or IPv6 address has. */
static bool begins_key(const char *text)
{
	for (uint32_t bytes = 0; bytes < 12; bytes++) {
		size_t digits = strspn(text, DIGITS "abcdefABCDEF");

		if (digits < 1 || digits > 2 || text[digits] != ':')
			return false;
		text += digits + 1;
	}
	return true;
}

/* A quote ends before a key, which comes here when IPsec's file is given to the wrong option. */
static struct wpl_quoted quote_part(const char *word, size_t length)
{
	struct wpl_quoted quoted = {"'"};
	size_t at = 1, i;

	for (i = 0; i < length && at + sizeof("\\xff...'") <= sizeof(quoted.text); i++) {
		unsigned char byte = (unsigned char)word[i];

		if (begins_key(word + i))
			break;
		at += (size_t)snprintf(quoted.text + at, sizeof(quoted.text) - at,
		                       byte >= ' ' && byte <= '~' ? "%c" : "\\x%02x", byte);
	}
	snprintf(quoted.text + at, sizeof(quoted.text) - at, "%s'", i < length ? "..." : "");
	return quoted;
}

struct wpl_quoted wpl_quote(const char *word)
{
	return quote_part(word, strlen(word));
}

char *wpl_next_word(char **cursor)
{
	char *word = *cursor + strspn(*cursor, " ");
	char *end = word + strcspn(word, " ");

	*cursor = *end ? end + 1 : end;
	*end = '\0';
	return *word ? word : NULL;
}

/* Not strcasecmp(), which follows the embedder's locale. */
bool wpl_is_keyword(const char *word, const char *keyword)
{
	if (!word)
		return false;
	for (; *keyword; word++, keyword++)
		if ((*word >= 'A' && *word <= 'Z' ? *word - 'A' + 'a' : *word) != *keyword)
			return false;
	return !*word;
}

char *wpl_lower(char *word)
{
	for (char *at = word; *at; at++)
		if (*at >= 'A' && *at <= 'Z')
			*at = (char)(*at - 'A' + 'a');
	return word;
}

static bool parse_digits(const char *word, size_t length, const char *what, uint64_t max,
                         uint64_t *value, struct wpl_why *why)
{
	uint64_t number = 0;

	if (!length || strspn(word, DIGITS) < length)
		return wpl_refuse(why, "%s is not a %s; write a decimal number (0-%" PRIu64 ")",
		                  quote_part(word, length).text, what, max);
	for (size_t i = 0; i < length; i++)
		if (__builtin_mul_overflow(number, 10, &number) ||
		    __builtin_add_overflow(number, word[i] - '0', &number) || number > max)
			return wpl_refuse(why, "%s %.*s%s is too large (0-%" PRIu64 ")", what,
			                  length > 40 ? 40 : (int)length, word,
			                  length > 40 ? "..." : "", max);
	*value = number;
	return true;
}

bool wpl_parse_number(const char *word, const char *what, uint64_t max, uint64_t *value,
                      struct wpl_why *why)
{
	return parse_digits(word, strlen(word), what, max, value, why);
}

/* For so many characters, strspn() builds a table on each call. */
static size_t count_hex(const char *text)
{
	size_t count = 0;

	while (isxdigit((unsigned char)text[count]))
		count++;
	return count;
}

bool wpl_parse_mac48(const char *word, uint64_t *mac, struct wpl_why *why)
{
	char separator = word[count_hex(word)];
	size_t width = separator == '.' ? 4 : 2;
	const char *at = word;

	*mac = 0;
	for (size_t left = 12; separator && strchr(":-.", separator); left -= width) {
		size_t digits = count_hex(at);
		uint64_t group = 0;

		if (!digits || digits > width || at[digits] != (left == width ? 0 : separator) ||
		    (separator == '.' && digits < width))
			break;
		for (; digits; digits--, at++)
			group = group << 4 |
			        (uint64_t)(*at <= '9' ? *at - '0' : (*at | 32) - 'a' + 10);
		*mac = *mac << 4 * width | group;
		if (!*at++)
			return true;
	}
	return wpl_refuse(why, "%s is not a MAC address: write it as 02:00:5e:10:00:01",
	                  wpl_quote(word).text);
}

bool wpl_parse_port_range(const char *word, char separator, uint16_t *low, uint16_t *high,
                          struct wpl_why *why)
{
	size_t first = strspn(word, DIGITS);
	const char *last = word[first] == separator ? word + first + 1 : word;
	uint64_t from = 0, to = 0;

	if (!first || !*last || last[strspn(last, DIGITS)])
		return wpl_refuse(why, "%s is not a port; write a number (0-65535) or LOW%cHIGH",
		                  wpl_quote(word).text, separator);
	if (!parse_digits(word, first, "port", UINT16_MAX, &from, why) ||
	    !wpl_parse_number(last, "port", UINT16_MAX, &to, why))
		return false;
	*low = (uint16_t)from;
	*high = (uint16_t)to;
	if (from > to)
		return wpl_refuse(why, "port range %u%c%u runs backwards; write %u%c%u", *low,
		                  separator, *high, *high, separator, *low);
	return true;
}

static bool parse_address(const char *word, size_t length, struct wpl_prefix *address,
                          struct wpl_why *why)
{
	char text[INET6_ADDRSTRLEN] = "";
	const char *colon = memchr(word, ':', length);
	bool v6 = colon && !memchr(word, '.', (size_t)(colon - word));

	*address = (struct wpl_prefix){.ip_version = v6 ? 6 : 4, .length = v6 ? 128 : 32};
	if (length < sizeof(text))
		memcpy(text, word, length);
	if (inet_pton(v6 ? AF_INET6 : AF_INET, text, address->words) != 1)
		return wpl_refuse(
			why, "%s is not an %s", quote_part(word, length).text,
			v6 ? "IPv6 address; write it as 2001:db8::1, without brackets or zone"
			: *word >= '0' && *word <= '9'
				? "IPv4 address; write four numbers (0-255) without leading "
				  "zeros, as in 192.0.2.1"
				: "address; write one such as 192.0.2.1 or 2001:db8::/32 "
				  "(names are not looked up)");
	for (uint32_t i = 0; i < 4; i++)
		address->words[i] = ntohl(address->words[i]);
	return true;
}

bool wpl_parse_address(const char *word, struct wpl_prefix *address, struct wpl_why *why)
{
	return parse_address(word, strlen(word), address, why);
}

bool wpl_parse_prefix(const char *word, struct wpl_prefix *prefix, struct wpl_why *why)
{
	size_t slash = strcspn(word, "/");
	uint64_t length = 0;

	if (!parse_address(word, slash, prefix, why))
		return false;
	if (!word[slash])
		return true;
	if (!wpl_parse_number(word + slash + 1, "prefix length", prefix->length, &length, why))
		return false;
	prefix->length = (uint8_t)length;
	return true;
}

uint32_t wpl_prefix_mask(const struct wpl_prefix *prefix, uint32_t word)
{
	if (prefix->length <= 32 * word)
		return 0;
	return prefix->length >= 32 * (word + 1) ? UINT32_MAX
	                                         : UINT32_MAX << (32 - prefix->length % 32);
}

bool wpl_prefix_trim(struct wpl_prefix *prefix)
{
	uint32_t beyond = 0;

	for (uint32_t i = 0; i < 4; i++) {
		beyond |= prefix->words[i] & ~wpl_prefix_mask(prefix, i);
		prefix->words[i] &= wpl_prefix_mask(prefix, i);
	}
	return beyond;
}

struct wpl_quoted wpl_prefix_format(const struct wpl_prefix *prefix)
{
	char address[INET6_ADDRSTRLEN];
	struct wpl_quoted formatted;
	uint32_t words_be[4];

	for (uint32_t i = 0; i < 4; i++)
		words_be[i] = htonl(prefix->words[i]);
	inet_ntop(prefix->ip_version == 6 ? AF_INET6 : AF_INET, words_be, address, sizeof(address));
	snprintf(formatted.text, sizeof(formatted.text), "%s/%u", address, prefix->length);
	return formatted;
}
