/* SPDX-License-Identifier: BSD-3-Clause */

/* The words, numbers and ranges that option values are made of. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "ids_rules.h"

char *wpl_ids_trim(char *text)
{
	size_t len;

	text += strspn(text, " ");
	for (len = strlen(text); len && text[len - 1] == ' '; len--)
		text[len - 1] = '\0';
	return text;
}

char *wpl_ids_item(char **cursor, char separator)
{
	char *item = strsep(cursor, (const char[]){separator, '\0'});

	return item ? wpl_ids_trim(item) : NULL;
}

bool wpl_ids_skip(char **text, const char *prefix)
{
	size_t len = strlen(prefix);

	if (strncasecmp(*text, prefix, len) != 0 ||
	    (isalpha((unsigned char)prefix[len - 1]) && (*text)[len] != ' '))
		return false;
	*text += len + strspn(*text + len, " ");
	return true;
}

char *wpl_ids_unquote(char *text)
{
	size_t len = strlen(text);

	if (len < 2 || text[0] != '"' || text[len - 1] != '"')
		return text;
	text[len - 1] = '\0';
	return text + 1;
}

int wpl_ids_choice(const char *word, const char *const *choices)
{
	for (int i = 0; choices[i]; i++)
		if (wpl_is_keyword(word, choices[i]))
			return i;
	return -1;
}

bool wpl_ids_number(const char *word, const char *what, int64_t min, int64_t max, int64_t *value,
                    struct wpl_why *why)
{
	const char *digits;
	char *end;

	if (!word || !*word)
		return wpl_refuse(why, "%s lacks a number", what);
	digits = word + (*word == '-' || *word == '+');
	errno = 0;
	*value = strtoll(word, &end, strncasecmp(digits, "0x", 2) == 0 ? 16 : 10);
	if (*end || !isdigit((unsigned char)*digits))
		return wpl_refuse(why, "%s needs a number: %s is none", what, wpl_quote(word).text);
	if (errno || *value < min || *value > max)
		return wpl_refuse(why, "%s is out of range: %s is not from %" PRId64 " to %" PRId64,
		                  what, wpl_quote(word).text, min, max);
	return true;
}

static bool bound(struct wpl_ids_draft *draft, char *text, uint32_t max, int64_t *value)
{
	static const char *const units[] = {"kb", "mb", "gb", NULL};
	size_t len = strlen(text = wpl_ids_trim(text));
	int unit = len > 2 ? wpl_ids_choice(text + len - 2, units) : -1;
	int shift = 10 * (unit + 1);

	if (unit >= 0)
		text[len - 2] = '\0';
	if (!wpl_ids_number(wpl_ids_trim(text), draft->keyword, 0, max >> shift, value,
	                    &draft->why))
		return false;
	*value <<= shift;
	return true;
}

bool wpl_ids_range(struct wpl_ids_draft *draft, char *text, uint32_t max, struct wpl_ids_op *op)
{
	static const char *const betweens[] = {"<=>", "<>", "-"};
	int64_t low = 0, high = max;
	bool read, between = false;

	text = wpl_ids_trim(wpl_ids_unquote(text));
	if (wpl_ids_skip(&text, "!"))
		op->flags |= WPL_IDS_NOT;
	for (size_t i = 0; i < WPL_IDS_COUNT(betweens) && !between; i++) {
		char *sign = strstr(text, betweens[i]);

		between = sign && sign != text;
		if (!between)
			continue;
		*sign = '\0';
		if (!bound(draft, text, max, &low) ||
		    !bound(draft, sign + strlen(betweens[i]), max, &high))
			return false;
		low += i > 0;
		high -= i > 0;
	}
	if (between) {
		read = true;
	} else if (wpl_ids_skip(&text, "<")) {
		bool equal = wpl_ids_skip(&text, "=");

		read = bound(draft, text, max, &high);
		high -= !equal;
	} else if (wpl_ids_skip(&text, ">")) {
		bool equal = wpl_ids_skip(&text, "=");

		read = bound(draft, text, max, &low);
		low += !equal;
	} else {
		wpl_ids_skip(&text, "=");
		read = bound(draft, text, max, &low);
		high = low;
	}
	if (read && low > high)
		return wpl_refuse(&draft->why, "%s has an empty range", draft->keyword);
	op->data = (uint32_t)low;
	op->size = (uint32_t)high;
	return read;
}

uint32_t wpl_ids_keep_text(struct wpl_ids_compiler *compiler, const char *text)
{
	return wpl_ids_append(&compiler->texts, text, strlen(text) + 1, 1);
}

bool wpl_ids_mark_name(struct wpl_ids_draft *draft, const char *name, uint32_t *hash)
{
	struct wpl_ids_compiler *compiler = draft->compiler;
	const uint32_t *known;

	if (!name || !*name || strchr(name, ' '))
		return wpl_refuse(&draft->why, "%s needs a name, without spaces", draft->keyword);
	*hash = 0x811c9dc5u; /* FNV-1a */
	for (const char *at = name; *at; at++)
		*hash = (*hash ^ (uint8_t)*at) * 0x01000193u;
	known = wpl_ids_map_find(&compiler->mark_names, hash, sizeof(*hash));
	if (!known)
		wpl_ids_map_set(&compiler->mark_names, hash, sizeof(*hash),
		                wpl_ids_keep_text(compiler, name));
	else if (strcmp((char *)compiler->texts.data + *known, name) != 0)
		return wpl_refuse(&draft->why, "two names have one hash: rename %s",
		                  wpl_quote(name).text);
	return true;
}
