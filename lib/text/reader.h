/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The line reader of every rule format.
 *
 * It takes a plain or gzipped file, or a pipe, in any encoding that extends ASCII or in UTF-16 with
 * its mark, and yields the lines that say something. Lines end in LF, CRLF or CR, or with the file.
 * Byte order marks are dropped, tabs become spaces, and a line that ends in a backslash goes on in
 * the next. A comment does not, so commenting out one line never hides another.
 */
#ifndef WPL_TEXT_READER_H
#define WPL_TEXT_READER_H

#include <stddef.h>
#include <stdint.h>

/* The longest line, with its continuations. */
#define WPL_TEXT_MAX_LINE_BYTES (1u << 20)
/* These end an endless pipe and a gzip bomb. Bytes are counted once unpacked. */
#define WPL_TEXT_MAX_BYTES (1u << 30)
#define WPL_TEXT_MAX_LINES 20000000u

enum wpl_text_comments {
	WPL_COMMENTS_ANYWHERE,   /* from any '#' to its line's end; a no-break space is a space */
	WPL_COMMENTS_WHOLE_LINE, /* only where '#' comes first: for formats that quote text */
};

struct wpl_text;

/* NULL only without memory: a file that cannot be opened fails in wpl_text_next(). */
struct wpl_text *wpl_text_open(const char *path, enum wpl_text_comments comments);

/* Make it an error to have more than `most` lines that say something. `what` is their plural. */
void wpl_text_limit(struct wpl_text *text, uint32_t most, const char *what);

void wpl_text_close(struct wpl_text *text);

/*
 * The next line, without spaces at its ends. The caller may change it, and keep it until the next
 * call. NULL at the end and after an error; wpl_text_error() tells which.
 */
char *wpl_text_next(struct wpl_text *text);

/* How many spaces the last line had at its end, for a format in which they count. */
size_t wpl_text_trimmed(const struct wpl_text *text);

/* The physical line, from 1, on which the last line began or the error is. 0: the whole file. */
uint32_t wpl_text_line(const struct wpl_text *text);

/* What is wrong and the remedy, without the place; or NULL. */
const char *wpl_text_error(const struct wpl_text *text);

#endif
