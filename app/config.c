/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * inih parses the lines. Its line buffer is small and its dialect is fixed when it is built, so it
 * is fed tidied lines, and a value is taken from our own copy of the line, at any length.
 */
#include "config.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <ini.h>

#include "text/unicode.h"

#define MAX_FILE_BYTES (16 << 20)
#define MAX_KEYS 10000u
#define BLANKS " \t"
#define UTF8_BOM "\xef\xbb\xbf"

struct config {
	struct options *options;
	const char *path;
	char *rest;            /* the text still to be read */
	char *line;            /* the line being parsed, whole */
	const char *inih_line; /* inih's copy of its beginning */
	char *origin;          /* where it starts, as FILE:LINE */
	uint32_t lines_read;
	uint32_t keys;
	enum status status;
};

/* Replace the text with its UTF-8 form, if it is sound UTF-16. Returns its length. */
static size_t convert_utf16(char **text, size_t len)
{
	const char *name = wpl_utf16_name(*text, len);
	iconv_t converter = name != NULL ? iconv_open("UTF-8", name) : NULL;

	if (name == NULL || (intptr_t)converter == -1)
		return len;

	size_t left = len, room = 2 * len;
	char *utf8 = must(calloc(1, room + 1)), *from = *text, *to = utf8;

	iconv(converter, &from, &left, &to, &room);
	iconv_close(converter);
	if (left != 0) {
		free(utf8);
		return len;
	}
	free(*text);
	*text = utf8;
	return (size_t)(to - utf8);
}

static enum status load_text(const char *path, char **text)
{
	FILE *file = fopen(path, "re");

	if (file == NULL)
		return fail_at(STATUS_BAD_INPUT, path, "cannot open the configuration: %s",
		               strerror(errno));

	*text = must(malloc(MAX_FILE_BYTES + 1));
	size_t len = fread(*text, 1, MAX_FILE_BYTES, file);
	int error = ferror(file) ? errno : 0;

	fclose(file);
	(*text)[len] = '\0';
	if (error != 0)
		return fail_at(STATUS_BAD_INPUT, path, "cannot read the configuration: %s",
		               strerror(error));
	if (len == MAX_FILE_BYTES)
		return fail_at(STATUS_BAD_INPUT, path, "a configuration must be under %d MiB",
		               MAX_FILE_BYTES >> 20);
	len = convert_utf16(text, len);
	if (strlen(*text) != len)
		return fail_at(
			STATUS_BAD_INPUT, NAMES_ITS_FILE,
			"%s:1: this is a binary file, or UTF-16 that is damaged or lacks its "
			"byte order mark; save it as UTF-8 text",
			path);
	return STATUS_OK;
}

/* A comment starts at a ';' or '#' that begins a word outside quotes. */
static size_t length_without_comment(const char *line)
{
	size_t len = 0;

	for (; line[len] != '\0'; len++) {
		if (len > 0 && strchr(BLANKS "=", line[len - 1]) == NULL)
			continue;
		if (line[len] == ';' || line[len] == '#')
			break;
		const char *closing =
			strchr("\"'", line[len]) != NULL ? strchr(line + len + 1, line[len]) : NULL;

		if (closing != NULL)
			len = (size_t)(closing - line);
	}
	while (len > 0 && isspace((unsigned char)line[len - 1]))
		len--;
	return len;
}

/* The next physical line, without its indent, comment and line end. */
static const char *take_line(struct config *config, size_t *len)
{
	char *line = config->rest;
	char *end = line + strcspn(line, "\r\n");

	config->rest = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
	config->lines_read++;
	*end = '\0';
	if (strncmp(line, UTF8_BOM, strlen(UTF8_BOM)) == 0)
		line += strlen(UTF8_BOM);
	wpl_plain_spaces(line, false);
	line += strspn(line, BLANKS);
	*len = length_without_comment(line);
	return line;
}

/* Make `config->line` the next line, with those that backslashes join to it. */
static void join_line(struct config *config)
{
	char *end = config->line = config->rest;
	bool continued = false;

	free(config->origin);
	config->origin = text_of("%s:%u", config->path, config->lines_read + 1);
	do {
		size_t len;
		const char *part = take_line(config, &len);

		if (continued && len == 0 && *part != '\0') /* a part that is commented out */
			continue;
		continued = len > 0 && part[len - 1] == '\\';
		memmove(end, part, len);
		end += len - continued;
	} while (continued && *config->rest != '\0');
	while (end > config->line && isspace((unsigned char)end[-1]))
		end--;
	*end = '\0';
}

static int accept_any(void *user, const char *section, const char *name, const char *value)
{
	(void)user, (void)section, (void)name, (void)value;
	return 1;
}

/* inih reads on after a bad line and ignores what follows a ']', so each line is tried first. */
static bool is_well_formed(const char *line, const char *beginning)
{
	if (line[0] == '[' && strcspn(line, "]") + 1 != strlen(line))
		return false;
	return ini_parse_string(beginning, accept_any, NULL) == 0;
}

static char *feed_inih(char *buffer, int size, void *stream)
{
	struct config *config = stream;

	if (config->status != STATUS_OK || *config->rest == '\0')
		return NULL;
	join_line(config);
	/* Room is left over, since inih takes a full buffer for part of a longer line. */
	snprintf(buffer, (size_t)size, "%.*s\n", size - 3, config->line);
	config->inih_line = buffer;
	if (!is_well_formed(config->line, buffer)) {
		config->status =
			fail_at(STATUS_BAD_INPUT, config->origin,
		                "expected 'KEY = VALUE' or '[SECTION]', not '%.60s'", config->line);
		return NULL;
	}
	return buffer;
}

static char *unquote(char *value)
{
	size_t len = strlen(value);

	if (len < 2 || strchr("\"'", value[0]) == NULL ||
	    strchr(value + 1, value[0]) != value + len - 1)
		return value;
	value[len - 1] = '\0';
	return value + 1;
}

/* "max_packets" in [batch] is "batch.max_packets". [warpline] is the same as no section. */
static char *full_key(const char *section, const char *name)
{
	section += strspn(section, BLANKS);
	int len = (int)strlen(section);

	while (len > 0 && isspace((unsigned char)section[len - 1]))
		len--;
	bool top = len == 0 ||
	           (len == sizeof("warpline") - 1 && !strncasecmp(section, "warpline", len));
	char *key = top ? text_of("%s", name) : text_of("%.*s.%s", len, section, name);

	for (char *c = key; *c != '\0'; c++)
		*c = (char)tolower((unsigned char)*c);
	return key;
}

static const struct option_def *find_option(const char *key)
{
	char *name = must(strdup(key + strspn(key, "-")));

	for (char *c = strchr(name, '_'); c != NULL; c = strchr(c, '_'))
		*c = '-';
	const struct option_def *def = option_find(name);

	free(name);
	return def;
}

static enum status add_flag(struct config *config, const struct option_def *def, const char *value)
{
	static const char *const words[][2] = {
		{"true", "false"}, {"yes", "no"}, {"on", "off"}, {"1", "0"}};

	for (size_t i = 0; i < sizeof(words) / sizeof(words[0]); i++) {
		if (strcasecmp(value, words[i][0]) == 0)
			return options_add(config->options, def, NULL, config->origin);
		if (strcasecmp(value, words[i][1]) == 0)
			return STATUS_OK;
	}
	return fail_at(STATUS_BAD_INPUT, config->origin, "%s takes true or false, not '%s'",
	               def->name, value);
}

static enum status add_path(struct config *config, const struct option_def *def, const char *value)
{
	const char *slash = strrchr(config->path, '/');
	bool relative = value[0] != '\0' && value[0] != '/' && strcmp(value, "-") != 0;
	/* A pipe such as /dev/stdin has no folder that a user could mean. */
	bool in_folder = slash != NULL &&
	                 strncmp(config->path, "/dev/std", strlen("/dev/std")) != 0 &&
	                 strncmp(config->path, "/dev/fd/", strlen("/dev/fd/")) != 0;
	int folder_len = relative && in_folder ? (int)(slash + 1 - config->path) : 0;
	char *path = text_of("%.*s%s", folder_len, config->path, value);
	enum status status = options_add(config->options, def, path, config->origin);

	free(path);
	return status;
}

static enum status add_tunable(struct config *config, const char *key, const char *value)
{
	char *setting = text_of("%s=%s", key, value);
	enum status status =
		options_add(config->options, option_find("set"), setting, config->origin);

	free(setting);
	return status;
}

static enum status add_key(struct config *config, const char *key, const char *value)
{
	const struct option_def *def = find_option(key);

	if (key[0] == '\0')
		return fail_at(STATUS_BAD_INPUT, config->origin, "a key is missing before the '='");
	if (++config->keys > MAX_KEYS)
		return fail_at(STATUS_BAD_INPUT, config->origin,
		               "more than %u keys, which is the limit", MAX_KEYS);
	if (def == NULL)
		return add_tunable(config, key, value);
	if (def->traits & OPTION_NOT_IN_CONFIG)
		return fail_at(
			STATUS_BAD_INPUT, config->origin,
			"%s cannot stand in a configuration file; give it on the command line",
			def->name);

	const struct option_use *given = options_first(config->options, def);

	/* Tunables are overridden key by key, when they are applied. */
	if (given != NULL && given->origin == NULL && def != option_find("set"))
		return STATUS_OK;
	if (def->value == NULL)
		return add_flag(config, def, value);
	if (def->traits & OPTION_PATH)
		return add_path(config, def, value);
	return options_add(config->options, def, value, config->origin);
}

static int on_key(void *user, const char *section, const char *name, const char *value)
{
	struct config *config = user;
	size_t offset = strnlen(config->line, (size_t)(value - config->inih_line));
	char *whole_value = config->line + offset;
	char *key = full_key(section, name);

	config->status = add_key(config, key, unquote(whole_value + strspn(whole_value, BLANKS)));
	free(key);
	return 1;
}

enum status config_read(struct options *options, const char *path)
{
	char *text = NULL;
	struct config config = {.options = options, .path = path, .status = load_text(path, &text)};

	config.rest = text;
	if (config.status == STATUS_OK &&
	    ini_parse_stream(feed_inih, &config, on_key, &config) != 0)
		config.status = fail_at(STATUS_BAD_INPUT, path, "cannot be read as an INI file");
	free(config.origin);
	free(text);
	return config.status;
}
