/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * An l7-filter pattern file: a name, a POSIX extended expression that ignores case, and perhaps
 * the lines "userspace pattern=" and "userspace flags=", which replace those two.
 */
#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "l7_patterns.h"
#include "text/reader.h"
#include "text/unicode.h"

#define MAX_LINES 16u
#define OWN_PATTERN "userspace pattern="
#define OWN_FLAGS "userspace flags="
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.+"

static bool read_name(const char *line, struct wpl_l7_file *file, struct wpl_why *why)
{
	size_t length = strspn(line, NAME_CHARACTERS);

	if (line[length] || length >= sizeof(file->name))
		return wpl_refuse(
			why,
			"%s is no protocol name; the first line is one word of at most %zu "
			"letters, digits and '_-.+'",
			wpl_quote(line).text, sizeof(file->name) - 1);
	if (!strcmp(line, "unknown") || !strcmp(line, "unset"))
		return wpl_refuse(
			why, "'%s' is l7-filter's word for a flow without a name, not a protocol",
			line);
	memcpy(file->name, line, length + 1);
	return true;
}

/* As in l7-filter, \xHH is replaced first, so \x24 is an anchor, and spaces at the end count. */
static bool read_pattern(const struct wpl_text *text, const char *line, struct wpl_l7_file *file,
                         struct wpl_why *why)
{
	char *to = calloc(1, strlen(line) + wpl_text_trimmed(text) + 1);

	free(file->pattern);
	file->pattern = to;
	file->line = wpl_text_line(text);
	file->ends_in_space = wpl_text_trimmed(text) > 0;
	if (!to)
		return wpl_refuse(why, "out of memory");
	while (*line) {
		if (line[0] != '\\' || line[1] != 'x' || !isxdigit((uint8_t)line[2]) ||
		    !isxdigit((uint8_t)line[3])) {
			*to++ = *line++;
			continue;
		}
		*to = (char)strtoul((char[]){line[2], line[3], '\0'}, NULL, 16);
		if (!*to++)
			return wpl_refuse(why, "\\x00 cannot match, since patterns see the stream "
			                       "without its NUL bytes; leave it out");
		line += 4;
	}
	memset(to, ' ', wpl_text_trimmed(text));
	return true;
}

static bool read_flags(char *line, struct wpl_l7_file *file, struct wpl_why *why)
{
	file->flags = 0;
	wpl_plain_spaces(line, false);
	for (const char *word; (word = wpl_next_word(&line));) {
		if (wpl_is_keyword(word, "reg_extended"))
			file->flags |= WPL_REGEX_POSIX;
		else if (wpl_is_keyword(word, "reg_icase"))
			file->flags |= WPL_REGEX_CASELESS;
		else if (wpl_is_keyword(word, "reg_newline"))
			file->flags |= WPL_REGEX_MULTILINE;
		else if (!wpl_is_keyword(word, "reg_nosub"))
			return wpl_refuse(why,
			                  "unknown flag %s; there are REG_EXTENDED, REG_ICASE, "
			                  "REG_NEWLINE and REG_NOSUB",
			                  wpl_quote(word).text);
	}
	return file->flags & WPL_REGEX_POSIX ||
	       wpl_refuse(why, "basic regular expressions are not supported; add REG_EXTENDED");
}

static bool read_line(const struct wpl_text *text, char *line, struct wpl_l7_file *file,
                      struct wpl_why *why)
{
	if (!*file->name)
		return read_name(line, file, why);
	if (!strncasecmp(line, OWN_PATTERN, strlen(OWN_PATTERN)))
		return read_pattern(text, line + strlen(OWN_PATTERN), file, why);
	if (!strncasecmp(line, OWN_FLAGS, strlen(OWN_FLAGS)))
		return read_flags(line + strlen(OWN_FLAGS), file, why);
	if (file->pattern)
		return wpl_refuse(why,
		                  "%s follows the pattern; a file holds one name and one pattern",
		                  wpl_quote(line).text);
	return read_pattern(text, line, file, why);
}

bool wpl_l7_read_file(const char *path, struct wpl_l7_file *file, struct wpl_why *why)
{
	struct wpl_text *text = wpl_text_open(path, WPL_COMMENTS_WHOLE_LINE);
	bool good = true;

	*file = (struct wpl_l7_file){.flags = WPL_REGEX_POSIX | WPL_REGEX_CASELESS};
	if (!text)
		return wpl_refuse(why, "out of memory");
	wpl_text_limit(text, MAX_LINES, "lines besides comments");
	for (char *line; good && (line = wpl_text_next(text));)
		good = read_line(text, line, file, why);
	if (wpl_text_error(text))
		good = wpl_refuse(why, "%s", wpl_text_error(text));
	else if (good && !file->pattern)
		good = wpl_refuse(why,
		                  "the file needs a line with a name, then one with a pattern");
	if (!good)
		file->line = wpl_text_line(text);
	wpl_text_close(text);
	return good;
}
