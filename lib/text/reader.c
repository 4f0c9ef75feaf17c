/* SPDX-License-Identifier: BSD-3-Clause */

#include "text/reader.h"

#include <errno.h>
#include <iconv.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "text/unicode.h"

#define BLOCK_BYTES 65536
#define TAR_MAGIC_AT 257
#define UTF8_BOM "\xef\xbb\xbf"
#define AS_UTF8 "; save it as UTF-8"
#define UNPACK "; unpack it, or pack it with gzip"
#define NOT_RULES ", not a text file of rules"

struct wpl_text {
	gzFile file;
	iconv_t from_utf16; /* or NULL */
	enum wpl_text_comments comments;
	const char *what;
	uint32_t most, given; /* lines that say something */
	uint32_t bytes_read;
	uint32_t lines_read;
	uint32_t line;
	bool after_cr;
	char error[160];
	size_t at, end; /* in `block` */
	size_t length;  /* of `buffer` */
	size_t trimmed;
	size_t wide_bytes;
	char wide[BLOCK_BYTES];              /* UTF-16 that is yet to be converted */
	char block[BLOCK_BYTES / 2 * 3 + 1]; /* with a NUL at `end` */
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

/* How many bytes came: 0 at the end of the file and on an error. */
static size_t read_bytes(struct wpl_text *text, char *into, size_t room)
{
	int count = gzread(text->file, into, (unsigned int)room);
	int cause = errno, status;

	gzerror(text->file, &status);
	if (status == Z_ERRNO && cause == EISDIR)
		return fail(text, 0, "this is a folder; name a file in it");
	if (status == Z_ERRNO)
		return fail(text, 0, "cannot read the file: %s", strerror(cause));
	if (status != Z_OK || count < 0)
		return fail(text, 0, "the gzip data is %s; get a whole copy of the file",
		            status == Z_BUF_ERROR ? "cut short" : "damaged");
	text->bytes_read += (uint32_t)count;
	if (text->bytes_read > WPL_TEXT_MAX_BYTES)
		return fail(text, text->lines_read + 1,
		            "more than %u MiB of text, which is the limit",
		            WPL_TEXT_MAX_BYTES >> 20);
	return (size_t)count;
}

/* From `wide` to `block`. What cannot be converted stays, and is an error once it comes first. */
static size_t convert(struct wpl_text *text)
{
	char *from = text->wide, *to = text->block;
	size_t room = sizeof(text->block) - 1;

	iconv(text->from_utf16, &from, &text->wide_bytes, &to, &room);
	memmove(text->wide, from, text->wide_bytes);
	if (to == text->block && text->wide_bytes && !*text->error)
		fail(text, text->lines_read + 1, "the UTF-16 text is damaged" AS_UTF8);
	return (size_t)(to - text->block);
}

static bool read_block(struct wpl_text *text)
{
	const char *utf16 = NULL;
	bool first = !text->bytes_read;

	if (text->from_utf16)
		text->wide_bytes += read_bytes(text, text->wide + text->wide_bytes,
		                               sizeof(text->wide) - text->wide_bytes);
	else
		text->end = read_bytes(text, text->block, BLOCK_BYTES);
	if (first)
		utf16 = wpl_utf16_name(text->block, text->end);
	if (utf16) {
		iconv_t converter = iconv_open("UTF-8", utf16);

		if ((intptr_t)converter == -1)
			return fail(text, 1, "this system cannot convert UTF-16" AS_UTF8);
		text->from_utf16 = converter;
		text->wide_bytes = text->end;
		memcpy(text->wide, text->block, text->end);
	}
	if (text->from_utf16)
		text->end = convert(text);
	text->at = 0;
	text->block[text->end] = '\0';
	return text->end && !*text->error;
}

static void refuse_foreign(struct wpl_text *text)
{
	const char *head = text->block;

	for (size_t i = 0; i < sizeof(foreign) / sizeof(*foreign); i++) {
		if (text->end >= foreign[i].length &&
		    !memcmp(head, foreign[i].bytes, foreign[i].length)) {
			fail(text, 1, "the file is %s", foreign[i].what);
			return;
		}
	}
	if (text->end > TAR_MAGIC_AT + 5 && !memcmp(head + TAR_MAGIC_AT, "ustar", 5) &&
	    strlen(head) < TAR_MAGIC_AT)
		fail(text, 1, "the file is a tar archive; unpack it, and name what is inside");
	/* Without its mark, UTF-16 shows by a zero in every other byte. */
	if (text->end >= 4 && !head[0] == !head[2] && !head[1] == !head[3] && !head[0] != !head[1])
		fail(text, 1, "the file is UTF-16 without a byte order mark" AS_UTF8);
}

struct wpl_text *wpl_text_open(const char *path, enum wpl_text_comments comments)
{
	struct wpl_text *text = calloc(1, sizeof(*text));

	if (!text)
		return NULL;
	text->comments = comments;
	text->most = UINT32_MAX;
	text->file = gzopen(path, "rbe");
	if (!text->file)
		fail(text, 0, "cannot open the file: %s", strerror(errno));
	else if (read_block(text))
		refuse_foreign(text);
	return text;
}

void wpl_text_limit(struct wpl_text *text, uint32_t most, const char *what)
{
	text->most = most;
	text->what = what;
}

void wpl_text_close(struct wpl_text *text)
{
	if (text && text->from_utf16)
		iconv_close(text->from_utf16);
	if (text && text->file)
		gzclose(text->file);
	if (text) /* the file may have held keys */
		explicit_bzero(text, sizeof(*text));
	free(text);
}

/* Copy the bytes up to the next line end, which is passed over. False if the file ends first. */
static bool copy_line(struct wpl_text *text, uint32_t line)
{
	uint32_t first_line = text->length ? text->line : line;

	while (text->at < text->end || read_block(text)) {
		const char *from = text->block + text->at;
		size_t len = strcspn(from, "\r\n");
		bool ends_crlf = text->after_cr && *from == '\n';

		if (text->length + len > WPL_TEXT_MAX_LINE_BYTES)
			return fail(text, first_line,
			            "the line is longer than %u bytes; split it into several rules",
			            WPL_TEXT_MAX_LINE_BYTES);
		memcpy(text->buffer + text->length, from, len);
		text->length += len;
		text->at += len;
		text->after_cr = from[len] == '\r';
		if (text->at == text->end)
			continue;
		if (!from[len])
			return fail(text, line, "a NUL byte: this is binary data" NOT_RULES);
		text->at++;
		if (!ends_crlf)
			return true;
	}
	return false;
}

/* Add a physical line to the buffer. False at the end of the file and on an error. */
static bool append_line(struct wpl_text *text)
{
	char *piece = text->buffer + text->length, *mark = piece;
	uint32_t line = text->lines_read + 1;

	if (!copy_line(text, line) && (*text->error || piece == text->buffer + text->length))
		return false;
	if (line > WPL_TEXT_MAX_LINES)
		return fail(text, line, "more than %u lines, which is the limit",
		            WPL_TEXT_MAX_LINES);
	text->buffer[text->length] = '\0';
	text->lines_read = line;
	/* On any line, since files are joined with cat. */
	while (!strncmp(mark, UTF8_BOM, strlen(UTF8_BOM)))
		mark += strlen(UTF8_BOM);
	if (mark != piece)
		memmove(piece, mark, strlen(mark) + 1);
	for (char *at = piece; (at = strpbrk(at, "\t\f\v"));)
		*at++ = ' ';
	if (text->comments == WPL_COMMENTS_ANYWHERE)
		wpl_plain_spaces(piece, false);
	text->length = (size_t)(piece - text->buffer) + strlen(piece);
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
		if (!text->length)
			continue;
		if (text->given++ < text->most)
			return text->buffer + strspn(text->buffer, " ");
		fail(text, text->line, "more than %u %s, which is the limit", text->most,
		     text->what);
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
