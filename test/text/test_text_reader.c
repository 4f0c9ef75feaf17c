/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "support/rig.h"
#include "text/reader.h"

/* A literal and its length, for those with NUL bytes. */
#define BYTES(literal) literal, sizeof(literal) - 1

static char path[] = "/tmp/warpline-text-XXXXXX";

/* `mode` is zlib's: "wT" writes plain bytes. */
static void save(const char *mode, const char *bytes, size_t length)
{
	gzFile file = gzopen(path, mode);

	assert_non_null(file);
	assert_int_equal(gzwrite(file, bytes, (unsigned int)length), length);
	assert_int_equal(gzclose(file), Z_OK);
}

/* "LINE:text|" for each line, then "LINE!message" for an error. */
static const char *transcript(const char *name, enum wpl_text_comments comments)
{
	static char *result;
	struct wpl_text *text = wpl_text_open(name, comments);
	size_t length;
	FILE *out;

	free(result);
	out = open_memstream(&result, &length);
	for (const char *line; (line = wpl_text_next(text));)
		fprintf(out, "%u:%s|", wpl_text_line(text), line);
	if (wpl_text_error(text))
		fprintf(out, "%u!%s", wpl_text_line(text), wpl_text_error(text));
	fclose(out);
	wpl_text_close(text);
	return result;
}

static void expect_lines(const char *content, const char *lines)
{
	save("wT", content, strlen(content));
	assert_string_equal(transcript(path, WPL_COMMENTS_ANYWHERE), lines);
	save("w", content, strlen(content));
	assert_string_equal(transcript(path, WPL_COMMENTS_ANYWHERE), lines);
}

static void expect_error(const char *name, const char *part)
{
	const char *got = transcript(name, WPL_COMMENTS_ANYWHERE);

	if (!strstr(got, part))
		fail_msg("'%s' lacks '%s'", got, part);
}

static void every_line_ending_counts_once(void **state)
{
	(void)state;
	expect_lines("", "");
	expect_lines("a\n\nb\n", "1:a|3:b|");
	expect_lines("a\r\n\r\nb\r\n", "1:a|3:b|");
	expect_lines("a\r\rb\r", "1:a|3:b|");
	expect_lines("a\n\r\nb", "1:a|3:b|");
}

static void marks_and_tabs_are_dropped(void **state)
{
	(void)state;
	expect_lines("\xef\xbb\xbf\tx\ty \t\n\xef\xbb\xbf# joined\n\xef\xbb\xbfz", "1:x y|3:z|");
}

static void comments_end_with_their_line(void **state)
{
	(void)state;
	expect_lines("  # one \\\na # two \\\nb#\n", "2:a|3:b|");
	save("wT", BYTES(" # one\nsay \"#2\"\n"));
	assert_string_equal(transcript(path, WPL_COMMENTS_WHOLE_LINE), "2:say \"#2\"|");
}

static void continued_lines_keep_their_first_number(void **state)
{
	(void)state;
	expect_lines("\na \\\r\n# aside\nb \\ \nc\nd", "2:a b c|6:d|");
	save("wT", BYTES("a\nb \\\n"));
	expect_error(path, "1:a|2!the file ends after a backslash");
}

static void a_line_ending_may_straddle_two_reads(void **state)
{
	static char content[70000];

	(void)state;
	for (size_t padding = 65530; padding < 65540; padding++) {
		memset(content, ' ', padding);
		memcpy(content + padding, "a\r\nb", sizeof("a\r\nb"));
		expect_lines(content, "1:a|2:b|");
	}
}

static void lines_have_a_limit(void **state)
{
	static char content[WPL_TEXT_MAX_LINE_BYTES + 1];

	(void)state;
	memset(content, 'x', sizeof(content));
	save("wT", content, WPL_TEXT_MAX_LINE_BYTES);
	assert_int_equal(strlen(transcript(path, WPL_COMMENTS_ANYWHERE)),
	                 WPL_TEXT_MAX_LINE_BYTES + strlen("1:|"));
	save("wT", content, sizeof(content));
	expect_error(path, "1!the line is longer than");
}

static void utf16_is_converted_across_reads(void **state)
{
	static const char tail[] = "\x3d\xd8\x00\xde\r\0\n\0b\0";
	static char content[70000] = "\xff\xfe";

	(void)state;
	for (size_t end = 65524; end < 65540; end += 2) {
		for (size_t at = 2; at < end; at += 2)
			memcpy(content + at, " ", 2);
		memcpy(content + end, tail, sizeof(tail));
		save("w", content, end + sizeof(tail) - 1);
		assert_string_equal(transcript(path, WPL_COMMENTS_ANYWHERE),
		                    "1:\xf0\x9f\x98\x80|2:b|");
	}
	save("wT", BYTES("\xfe\xff\0a\0\n\xde\x00\0b"));
	expect_error(path, "1:a|2!the UTF-16 text is damaged");
	save("wT", BYTES("\xfe\xff\0a\0\n\0"));
	expect_error(path, "1:a|2!the UTF-16 text is damaged");
}

static void foreign_files_are_named(void **state)
{
	(void)state;
	save("wT", BYTES("\xff\xfe\0\0x\0\0\0"));
	expect_error(path, "1!the file is UTF-32; save it as UTF-8");
	save("wT", BYTES("\0x\0y"));
	expect_error(path, "1!the file is UTF-16");
	save("wT", BYTES("\xd4\xc3\xb2\xa1\2\0\4\0"));
	expect_error(path, "1!the file is a packet capture");
	save("wT", BYTES("PK\3\4"));
	expect_error(path, "1!the file is a zip archive");
	save("wT", BYTES("text\nb\0c\n"));
	expect_error(path, "1:text|2!a NUL byte");
	expect_error("/", "0!this is a folder");
	expect_error("/no/such/file", "0!cannot open the file: No such file");
}

static void gzip_cut_anywhere_is_an_error(void **state)
{
	struct stat about;

	(void)state;
	save("w", BYTES("the first line\nthe second line\n"));
	assert_int_equal(stat(path, &about), 0);
	for (off_t length = about.st_size - 1; length >= 2; length--) {
		assert_int_equal(truncate(path, length), 0);
		expect_error(path, "0!the gzip data is cut short");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_line_ending_counts_once),
		cmocka_unit_test(marks_and_tabs_are_dropped),
		cmocka_unit_test(comments_end_with_their_line),
		cmocka_unit_test(continued_lines_keep_their_first_number),
		cmocka_unit_test(a_line_ending_may_straddle_two_reads),
		cmocka_unit_test(lines_have_a_limit),
		cmocka_unit_test(utf16_is_converted_across_reads),
		cmocka_unit_test(foreign_files_are_named),
		cmocka_unit_test(gzip_cut_anywhere_is_an_error),
	};
	int failed;

	if (close(mkstemp(path)))
		return 1;
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	unlink(path);
	return failed;
}
