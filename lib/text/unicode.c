/* SPDX-License-Identifier: BSD-3-Clause */

#include "unicode.h"

#include <stdio.h>
#include <string.h>

#define NO_BREAK_SPACE "\xc2\xa0"

size_t wpl_utf8_sequence(const uint8_t *bytes, size_t left)
{
	size_t len = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
	/* Narrower ranges rule out overlong forms, surrogates, and what lies past U+10FFFF. */
	uint8_t low = bytes[0] == 0xe0 ? 0xa0 : bytes[0] == 0xf0 ? 0x90 : 0x80;
	uint8_t high = bytes[0] == 0xed ? 0x9f : bytes[0] == 0xf4 ? 0x8f : 0xbf;

	if (bytes[0] < 0xc2 || bytes[0] > 0xf4 || len > left || bytes[1] < low || bytes[1] > high)
		return 0;
	for (size_t i = 2; i < len; i++)
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
	return len;
}

uint32_t wpl_utf8_control(const uint8_t *bytes, size_t len)
{
	uint32_t point;

	if (len == 2 && bytes[0] == 0xc2 && bytes[1] < 0xa0) /* C1 */
		return bytes[1];
	if (len != 3 || bytes[0] != 0xe2)
		return 0;
	/* The line and paragraph separators, and the bidirectional overrides and isolates. */
	point = 0x2000u | (bytes[1] & 0x3fu) << 6 | (bytes[2] & 0x3fu);
	return (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069) ? point
	                                                                                    : 0;
}

size_t wpl_printable_length(const char *text, size_t left)
{
	const uint8_t *bytes = (const uint8_t *)text;
	size_t len = *bytes < 0x7f ? *bytes >= ' ' : wpl_utf8_sequence(bytes, left);

	return len > 1 && wpl_utf8_control(bytes, len) ? 0 : len;
}

void wpl_printable(char *to, size_t size, const char *text)
{
	const char *end = text + strlen(text), *last = to + size - sizeof("\\xff");

	while (text < end && to <= last) {
		size_t len = wpl_printable_length(text, (size_t)(end - text));

		if (len)
			to = mempcpy(to, text, len);
		else
			to += snprintf(to, sizeof("\\xff"), "\\x%02x", (uint8_t)*text);
		text += len ? len : 1;
	}
	*to = '\0';
}

void wpl_plain_spaces(char *text, bool spare_quoted)
{
	bool quoted = false;
	char *to = text;

	if (!strstr(text, NO_BREAK_SPACE))
		return;
	for (const char *at = text; *at; at++) {
		bool found = !quoted && !strncmp(at, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE));

		quoted ^= spare_quoted && *at == '"';
		if (quoted && *at == '\\' && at[1])
			*to++ = *at++;
		*to++ = (char)(found ? ' ' : *at);
		at += found;
	}
	*to = '\0';
}

const char *wpl_utf16_name(const void *bytes, size_t len)
{
	if (len < 2 || (len >= 4 && !memcmp(bytes, "\xff\xfe\0\0", 4))) /* UTF-32 */
		return NULL;
	if (!memcmp(bytes, "\xff\xfe", 2))
		return "UTF-16LE";
	return memcmp(bytes, "\xfe\xff", 2) ? NULL : "UTF-16BE";
}
