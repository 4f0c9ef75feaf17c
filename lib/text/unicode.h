/* SPDX-License-Identifier: BSD-3-Clause */

/* Bytes that should be text: from UTF-16 to UTF-8, and from anything to what is safe to show. */
#ifndef WPL_TEXT_UNICODE_H
#define WPL_TEXT_UNICODE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The length of the well-formed UTF-8 sequence of two or more bytes that starts here, or 0. */
size_t wpl_utf8_sequence(const uint8_t *bytes, size_t left);

/*
 * The code point of such a sequence, if it is one that terminals obey, that ends a line for some
 * readers, or that turns the text behind it around. Otherwise 0.
 */
uint32_t wpl_utf8_control(const uint8_t *bytes, size_t len);

/* The length of the character that starts here, or 0 if it is a control or is not UTF-8. */
size_t wpl_printable_length(const char *text, size_t left);

/*
 * Copy `text` as one line of UTF-8, cut to fit `size`. Control characters, and bytes that are not
 * UTF-8, become \xNN. To do it twice changes nothing more.
 */
void wpl_printable(char *to, size_t size, const char *text);

/* Turn no-break spaces, which come along with text that is pasted from a web page, into spaces. */
void wpl_plain_spaces(char *text, bool spare_quoted);

/* iconv's name for the UTF-16 whose byte order mark begins these bytes, or NULL. */
const char *wpl_utf16_name(const void *bytes, size_t len);

#endif
