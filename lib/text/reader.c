/* SPDX-License-Identifier: BSD-3-Clause */

#include "text/reader.h"

#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#define BLOCK_BYTES 65536
#define UTF8_BOM "\xef\xbb\xbf"
#define AS_UTF8 "; save it as UTF-8"
#define UNPACK "; unpack it, or pack it with gzip"
#define NOT_RULES ", not a text file of rules"

struct wpl_text {
	gzFile file;
	enum wpl_text_comments comments;
	uint32_t lines_read;
	uint32_t line;
	bool after_cr;
	char error[160];
	size_t at, end; /* in `block` */
	size_t length;  /* of `buffer` */
	size_t trimmed;
	unsigned char block[BLOCK_BYTES];
	char buffer[WPL_TEXT_MAX_LINE_BYTES + 1];
};

/* clang-format off */
#define SIGNATURE(bytes, what) {bytes, sizeof(bytes) - 1, what}
static const struct {
	const char *bytes;
	size_t length;
	const char *what;
} foreign[] = {
	SIGNATURE("\xff\xfe\0\0", "UTF-32" AS_UTF8),
	SIGNATURE("\0\0\xfe\xff", "UTF-32" AS_UTF8),
	SIGNATURE("\xff\xfe", "UTF-16" AS_UTF8),
	SIGNATURE("\xfe\xff", "UTF-16" AS_UTF8),
	SIGNATURE("\xfd" "7zXZ", "packed with xz" UNPACK),
	SIGNATURE("\x28\xb5\x2f\xfd", "packed with zstd" UNPACK),
	SIGNATURE("BZh9", "packed with bzip2" UNPACK),
	SIGNATURE("PK\3\4", "a zip archive" UNPACK),
	SIGNATURE("\xd4\xc3\xb2\xa1", "a packet capture" NOT_RULES),
	SIGNATURE("\xa1\xb2\xc3\xd4", "a packet capture" NOT_RULES),
	SIGNATURE("\x4d\x3c\xb2\xa1", "a packet capture" NOT_RULES),
	SIGNATURE("\xa1\xb2\x3c\x4d", "a packet capture" NOT_RULES),
};
/* clang-format on */

__attribute__((format(printf, 3, 4))) static bool fail(struct wpl_text *text, uint32_t line,
                                                       const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(text->error, sizeof(text->error), format, args);
	va_end(args);
	text->line = line;
	return false;
}

static bool read_block(struct wpl_text *text)
{
	int count = gzread(text->file, text->block, sizeof(text->block));
	int cause = errno, status;

	text->at = 0;
	text->end = count > 0 ? (size_t)count : 0;
	gzerror(text->file, &status);
	if (status == Z_ERRNO && cause == EISDIR)
		return fail(text, 0, "this is a folder; name a file in it");
	if (status == Z_ERRNO)
		return fail(text, 0, "cannot read the file: %s", strerror(cause));
	if (status != Z_OK)
		return fail(text, 0, "the gzip data is %s; get a whole copy of the file",
		            status == Z_BUF_ERROR ? "cut short" : "damaged");
	return count > 0;
}

static void refuse_foreign(struct wpl_text *text)
{
	const unsigned char *head = text->block;

	for (size_t i = 0; i < sizeof(foreign) / sizeof(*foreign); i++) {
		if (text->end >= foreign[i].length &&
		    !memcmp(head, foreign[i].bytes, foreign[i].length)) {
			fail(text, 1, "the file is %s", foreign[i].what);
			return;
		}
	}
	/* Without its mark, UTF-16 shows by a zero in every other byte. */
	if (text->end >= 4 && !head[0] == !head[2] && !head[1] == !head[3] && !head[0] != !head[1])
		fail(text, 1, "the file is UTF-16" AS_UTF8);
}

struct wpl_text *wpl_text_open(const char *path, enum wpl_text_comments comments)
{
	struct wpl_text *text = calloc(1, sizeof(*text));

	if (!text)
		return NULL;
	text->comments = comments;
	text->file = gzopen(path, "rbe");
	if (!text->file)
		fail(text, 0, "cannot open the file: %s", strerror(errno));
	else if (read_block(text))
		refuse_foreign(text);
	return text;
}

void wpl_text_close(struct wpl_text *text)
{
	if (text && text->file)
		gzclose(text->file);
	if (text) /* the file may have held keys */
		explicit_bzero(text, sizeof(*text));
	free(text);
}

/* Add a physical line to the buffer. False at the end of the file and on an error. */
static bool append_line(struct wpl_text *text)
{
	size_t start = text->length;
	uint32_t line = text->lines_read + 1;

	if (line > INT32_MAX)
		return fail(text, 0, "the file has more than %d lines", INT32_MAX);
	for (;;) {
		unsigned char byte;
		bool ends_crlf;

		if (text->at == text->end && !read_block(text)) {
			if (*text->error || text->length == start)
				return false;
			break;
		}
		byte = text->block[text->at++];
		ends_crlf = byte == '\n' && text->after_cr;
		text->after_cr = byte == '\r';
		if (ends_crlf)
			continue;
		if (byte == '\n' || byte == '\r')
			break;
		if (!byte)
			return fail(text, line, "a NUL byte: this is binary data" NOT_RULES);
		if (text->length == WPL_TEXT_MAX_LINE_BYTES)
			return fail(text, start ? text->line : line,
			            "the line is longer than %u bytes; split it into several rules",
			            WPL_TEXT_MAX_LINE_BYTES);
		text->buffer[text->length++] =
			(char)(byte == '\t' || byte == '\f' || byte == '\v' ? ' ' : byte);
		/* On any line, since files are joined with cat. */
		if (text->length == start + 3 && !memcmp(text->buffer + start, UTF8_BOM, 3))
			text->length = start;
	}
	text->buffer[text->length] = '\0';
	text->lines_read = line;
	return true;
}

static void trim_end(struct wpl_text *text, size_t start)
{
	while (text->length > start && text->buffer[text->length - 1] == ' ')
		text->length--;
}

char *wpl_text_next(struct wpl_text *text)
{
	bool continued = false;

	text->length = 0;
	while (!*text->error) {
		size_t start = text->length;
		char *piece = text->buffer + start, *comment;

		if (!append_line(text))
			break;
		if (piece[strspn(piece, " ")] == '#') {
			text->length = start;
			continue;
		}
		if (!start)
			text->line = text->lines_read;
		comment = text->comments == WPL_COMMENTS_ANYWHERE ? strchr(piece, '#') : NULL;
		if (comment)
			text->length = (size_t)(comment - text->buffer);
		text->trimmed = text->length;
		trim_end(text, start);
		text->trimmed -= text->length;
		continued = text->length > start && text->buffer[text->length - 1] == '\\';
		if (continued) {
			text->length--;
			continue;
		}
		trim_end(text, 0);
		text->buffer[text->length] = '\0';
		if (text->length)
			return text->buffer + strspn(text->buffer, " ");
	}
	if (continued && !*text->error)
		fail(text, text->line,
		     "the file ends after a backslash; finish the line or remove the backslash");
	return NULL;
}

size_t wpl_text_trimmed(const struct wpl_text *text)
{
	return text->trimmed;
}

uint32_t wpl_text_line(const struct wpl_text *text)
{
	return text->line;
}

const char *wpl_text_error(const struct wpl_text *text)
{
	return *text->error ? text->error : NULL;
}
