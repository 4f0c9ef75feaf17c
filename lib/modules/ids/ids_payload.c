/* SPDX-License-Identifier: BSD-3-Clause */

/* Buffers, transforms, content and pcre. */
#include <ctype.h>
#include <stdlib.h>

#include "ids_rules.h"
#include "regex/regex.h"

#define MAX_CONTENT_BYTES 65535u
#define MAX_PLACE (1 << 30)

enum modifier {
	NOCASE,
	OFFSET,
	DEPTH,
	DISTANCE,
	WITHIN,
	STARTSWITH,
	ENDSWITH,
	FAST_PATTERN,
	FAST_PATTERN_PART,
};

/* ---- Buffers ---- */

/* The clause that reads the source as it is; with `anew`, one of its own. -1 if there is no room.
 */
static int clause_for(struct wpl_ids_draft *draft, uint32_t source, bool anew)
{
	for (int i = (int)draft->n_clauses - 1; i >= 0 && !anew; i--)
		if (draft->clauses[i].source == source && !draft->clauses[i].transformed)
			return i;
	if (draft->n_clauses == WPL_IDS_MAX_CLAUSES) {
		wpl_refuse(&draft->why, "too many buffers: at most %u", WPL_IDS_MAX_CLAUSES);
		return -1;
	}
	draft->clauses[draft->n_clauses] = (struct wpl_ids_clause){.source = (uint8_t)source};
	return (int)draft->n_clauses++;
}

static int clause_for_buffer(struct wpl_ids_draft *draft, enum wpl_buffer buffer, bool anew)
{
	bool attachment = (buffer == WPL_BUF_FILE_DATA || buffer == WPL_BUF_FILE_NAME) &&
	                  draft->entry.screen.app == wpl_ids_app("smtp");

	if (!wpl_ids_need_parser(draft, attachment ? WPL_PROTO_SMTP : wpl_buffers[buffer].proto))
		return -1;
	draft->directions &= wpl_buffers[buffer].directions;
	return clause_for(draft, buffer, anew);
}

static struct wpl_ids_step *add_to(struct wpl_ids_draft *draft, int clause, struct wpl_ids_op op)
{
	struct wpl_ids_step *step = clause < 0 ? NULL : wpl_ids_add(draft, op);

	if (step)
		step->clause = (uint8_t)clause;
	if (clause == draft->sticky)
		draft->sticky_unused = false;
	return step;
}

static int present_clause(struct wpl_ids_draft *draft)
{
	return draft->sticky >= 0 ? draft->sticky : clause_for(draft, WPL_IDS_RAW, false);
}

struct wpl_ids_step *wpl_ids_add_reader(struct wpl_ids_draft *draft, struct wpl_ids_op op)
{
	/* With modifiers, a relative op belongs to whichever buffer was read last. */
	if (draft->sticky < 0 && !draft->snort3 && (op.flags & WPL_IDS_RELATIVE))
		for (uint32_t i = draft->n_steps; i-- > 0;)
			if (draft->steps[i].op.code >= WPL_IDS_OP_CONTENT &&
			    draft->steps[i].op.code <= WPL_IDS_OP_BYTE_MATH &&
			    draft->steps[i].op.code != WPL_IDS_OP_LENGTH)
				return add_to(draft, draft->steps[i].clause, op);
	return add_to(draft, present_clause(draft), op);
}

static bool stick(struct wpl_ids_draft *draft, int clause)
{
	if (draft->sticky_unused && !draft->snort3 && clause != draft->sticky && clause >= 0 &&
	    draft->clauses[draft->sticky].source != WPL_BUF_FILE_DATA)
		return wpl_refuse(&draft->why, "a buffer is named, and nothing is sought in it");
	draft->sticky = clause;
	draft->sticky_unused = true;
	return clause >= 0;
}

/* Snort 3's `http_header: field NAME`, for the headers that are buffers here. */
static const struct wpl_buffer_keyword *header_field(char *value)
{
	static const char *const fields[][2] = {
		{"user-agent", "http.user_agent"},
		{"host", "http.host.raw"},
		{"referer", "http.referer"},
		{"accept", "http.accept"},
		{"accept-encoding", "http.accept_enc"},
		{"accept-language", "http.accept_lang"},
		{"connection", "http.connection"},
		{"content-type", "http.content_type"},
		{"content-length", "http.content_len"},
		{"location", "http.location"},
		{"server", "http.server"},
	};

	if (wpl_ids_skip(&value, "field"))
		for (size_t i = 0; i < WPL_IDS_COUNT(fields); i++)
			if (wpl_is_keyword(value, fields[i][0]))
				return wpl_buffer_keyword(fields[i][1]);
	return NULL;
}

bool wpl_ids_buffer_keyword(struct wpl_ids_draft *draft, const struct wpl_buffer_keyword *keyword,
                            char *value)
{
	int clause;

	if (value)
		keyword = keyword->buffer == WPL_BUF_HTTP_HEADER ? header_field(value) : NULL;
	if (!keyword)
		return wpl_refuse(&draft->why, "%s is not supported with this value",
		                  draft->keyword);
	draft->directions &= keyword->directions;
	if (!keyword->modifier || draft->snort3)
		return stick(draft,
		             clause_for_buffer(draft, keyword->buffer,
		                               wpl_buffers[keyword->buffer].multiple &&
		                                       keyword->buffer != WPL_BUF_FILE_DATA));
	if (!draft->content)
		return wpl_refuse(&draft->why, "%s needs a content before it", draft->keyword);
	clause = clause_for_buffer(draft, keyword->buffer, false);
	draft->content->clause = (uint8_t)clause;
	return clause >= 0;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the type of all keywords' parsers */
static bool parse_source(struct wpl_ids_draft *draft, char *value, uint32_t source)
{
	bool decodes = false;

	(void)value;
	for (uint32_t i = 0; i < draft->n_steps; i++)
		decodes |= draft->steps[i].op.code == WPL_IDS_OP_BASE64;
	if (source == WPL_IDS_DECODED && !decodes)
		return wpl_refuse(&draft->why, "base64_data needs a base64_decode before it");
	if (!stick(draft, clause_for(draft, source, source == WPL_IDS_DECODED)))
		return false;
	if (source == WPL_IDS_RAW)
		draft->sticky = -1;
	draft->sticky_unused = source != WPL_IDS_RAW;
	return true;
}

/* ---- Contents ---- */

static int hex_digit(char letter)
{
	return isdigit((unsigned char)letter)    ? letter - '0'
	       : isxdigit((unsigned char)letter) ? (letter | 0x20) - 'a' + 10
	                                         : -1;
}

/* Decode text with escapes and |hex| in place. Returns its length, or 0. */
static size_t decode_content(char *text, bool hex, struct wpl_why *why)
{
	bool starts_hex = hex;
	size_t len = 0;
	int high = -1;

	for (const char *at = text; *at; at++) {
		if (*at == '|' && high < 0) {
			hex = !hex;
		} else if (!hex) {
			at += *at == '\\' && at[1];
			text[len++] = *at;
		} else if (hex_digit(*at) >= 0 && high < 0) {
			high = hex_digit(*at);
		} else if (hex_digit(*at) >= 0) {
			text[len++] = (char)(high * 16 + hex_digit(*at));
			high = -1;
		} else if (*at != ' ') {
			return wpl_refuse(why,
			                  "bad content: between bars, write pairs of hex digits");
		}
	}
	if (hex != starts_hex || high >= 0)
		return wpl_refuse(why, "bad content: hex digits lack their closing bar");
	if (!len || len > MAX_CONTENT_BYTES)
		return wpl_refuse(why, "bad content: it takes 1 to %u bytes", MAX_CONTENT_BYTES);
	return len;
}

static bool place_content(struct wpl_ids_draft *draft, const char *value, enum modifier modifier)
{
	struct wpl_ids_step *step = draft->content;
	struct wpl_ids_op *op = &step->op;
	bool relative = modifier == DISTANCE || modifier == WITHIN;
	bool limit = modifier != OFFSET && modifier != DISTANCE;
	int64_t number = op->size;

	if (step->placed && relative != !!(op->flags & WPL_IDS_RELATIVE))
		return wpl_refuse(&draft->why,
		                  "a content mixes offset or depth with distance or within");
	if (limit && (op->flags & WPL_IDS_LIMITED))
		return wpl_refuse(&draft->why, "a content has two limits");
	if (modifier != STARTSWITH &&
	    !wpl_ids_operand(draft, value, modifier == DISTANCE ? -MAX_PLACE : 0, MAX_PLACE, op,
	                     limit ? WPL_IDS_LIMIT_VARIES : WPL_IDS_OFFSET_VARIES, &number))
		return false;
	if (limit && !(op->varies & WPL_IDS_LIMIT_VARIES) && number < op->size)
		return wpl_refuse(&draft->why, "%s is shorter than its content", draft->keyword);
	*(limit ? &op->limit : &op->offset) = (int32_t)number;
	op->flags |= (relative ? WPL_IDS_RELATIVE : 0) | (limit ? WPL_IDS_LIMITED : 0);
	step->placed = true;
	return true;
}

static bool parse_modifier(struct wpl_ids_draft *draft, char *value, uint32_t modifier)
{
	struct wpl_ids_step *step = draft->content;

	if (!step)
		return wpl_refuse(&draft->why, "%s needs a content before it", draft->keyword);
	switch (modifier) {
	case NOCASE:
		step->op.flags |= WPL_IDS_NOCASE;
		return true;
	case ENDSWITH:
		step->op.flags |= WPL_IDS_ENDS;
		return true;
	case FAST_PATTERN:
	case FAST_PATTERN_PART:
		/* The prefilter picks the rarest part itself. */
		step->fast = true;
		return true;
	default:
		return place_content(draft, value, modifier);
	}
}

/* Snort 3 writes them behind the content: ,depth 4,nocase */
static bool parse_inline_modifiers(struct wpl_ids_draft *draft, char *text)
{
	char *item = wpl_ids_item(&text, ',');

	if (*item)
		return wpl_refuse(&draft->why, "bad content: %s stands behind the closing quote",
		                  wpl_quote(item).text);
	while ((item = wpl_ids_item(&text, ','))) {
		const struct wpl_ids_keyword *keyword = wpl_ids_payload_keywords;
		const char *name = wpl_ids_item(&item, ' ');

		while (keyword->name &&
		       (keyword->parse != parse_modifier || !wpl_is_keyword(name, keyword->name)))
			keyword++;
		if (!keyword->name)
			return wpl_refuse(&draft->why, "content modifier %s is not supported",
			                  wpl_quote(name).text);
		draft->keyword = keyword->name;
		if (!parse_modifier(draft, item ? wpl_ids_trim(item) : NULL, keyword->variant))
			return false;
	}
	return true;
}

static bool parse_content(struct wpl_ids_draft *draft, char *value, uint32_t in_uri)
{
	struct wpl_ids_op op = {.code = WPL_IDS_OP_CONTENT};
	char *end = strrchr(value, '"');

	if (wpl_ids_skip(&value, "!"))
		op.flags = WPL_IDS_NOT;
	if (*value != '"' || end == value)
		return wpl_refuse(&draft->why, "bad content: it must stand between quotes");
	*end++ = '\0';
	op.size = (uint32_t)decode_content(++value, false, &draft->why);
	if (!op.size)
		return false;
	op.data = wpl_ids_append(&draft->compiler->image, value, op.size, 1);
	draft->content = add_to(draft,
	                        in_uri ? clause_for_buffer(draft, WPL_BUF_HTTP_URI, false)
	                               : present_clause(draft),
	                        op);
	return draft->content && parse_inline_modifiers(draft, end);
}

/* Keywords of old that stand for a buffer and one content in it. */
static bool parse_shorthand(struct wpl_ids_draft *draft, char *value, uint32_t buffer)
{
	int sticky = draft->sticky;
	bool unused = draft->sticky_unused;

	draft->sticky = clause_for_buffer(draft, buffer, false);
	if (draft->sticky < 0 || !parse_content(draft, value, false))
		return false;
	if (buffer == WPL_BUF_FILE_NAME)
		draft->content->op.flags |= WPL_IDS_NOCASE;
	if (buffer == WPL_BUF_SSH_SOFTWARE && !place_content(draft, NULL, STARTSWITH))
		return false;
	draft->sticky = sticky;
	draft->sticky_unused = unused;
	return true;
}

static bool parse_transform(struct wpl_ids_draft *draft, char *value, uint32_t transform)
{
	struct wpl_ids_op op = {.code = WPL_IDS_OP_TRANSFORM, .slot = (uint8_t)transform};
	int clause = draft->sticky;

	if (clause < 0)
		return wpl_refuse(&draft->why, "%s must follow a buffer's name", draft->keyword);
	if (!draft->clauses[clause].transformed || !draft->sticky_unused)
		clause = draft->sticky = clause_for(draft, draft->clauses[clause].source, true);
	if (value) {
		value = wpl_ids_unquote(value);
		op.size = (uint32_t)decode_content(value, true, &draft->why);
		if (!op.size)
			return false;
		op.data = wpl_ids_append(&draft->compiler->image, value, op.size, 1);
	}
	if (!add_to(draft, clause, op))
		return false;
	draft->clauses[clause].transformed = true;
	draft->sticky_unused = true;
	return true;
}

static bool parse_length(struct wpl_ids_draft *draft, char *value, uint32_t of_uri)
{
	struct wpl_ids_op op = {.code = WPL_IDS_OP_LENGTH};
	char *range = wpl_ids_item(&value, ','), *form = wpl_ids_item(&value, ',');
	bool raw = wpl_is_keyword(form, "raw");

	if (form && !(of_uri && (raw || wpl_is_keyword(form, "norm"))))
		return wpl_refuse(&draft->why, "%s is not supported with %s", draft->keyword,
		                  wpl_quote(form).text);
	if (!wpl_ids_range(draft, range, UINT32_MAX, &op))
		return false;
	if (!of_uri)
		return add_to(draft, present_clause(draft), op);
	return add_to(
		draft,
		clause_for_buffer(draft, raw ? WPL_BUF_HTTP_URI_RAW : WPL_BUF_HTTP_URI, false), op);
}

/* ---- Regular expressions ---- */

static int clause_for_letter(struct wpl_ids_draft *draft, char letter)
{
	static const char letters[] = "UIPQHDMCSYVWZK";
	static const enum wpl_buffer buffers[] = {
		WPL_BUF_HTTP_URI,      WPL_BUF_HTTP_URI_RAW,    WPL_BUF_HTTP_REQUEST_BODY,
		WPL_BUF_FILE_DATA,     WPL_BUF_HTTP_HEADER,     WPL_BUF_HTTP_HEADER_RAW,
		WPL_BUF_HTTP_METHOD,   WPL_BUF_HTTP_COOKIE,     WPL_BUF_HTTP_STAT_CODE,
		WPL_BUF_HTTP_STAT_MSG, WPL_BUF_HTTP_USER_AGENT, WPL_BUF_HTTP_HOST,
		WPL_BUF_HTTP_HOST_RAW, WPL_BUF_HTTP_COOKIE};
	const char *found = strchr(letters, letter);

	if (!found) {
		wpl_refuse(&draft->why, "pcre has an unknown flag: %s",
		           wpl_quote((const char[]){letter, '\0'}).text);
		return -1;
	}
	if (letter == 'Q')
		draft->directions &= WPL_BUF_TO_CLIENT;
	if (draft->sticky >= 0 && draft->clauses[draft->sticky].source == buffers[found - letters])
		return draft->sticky;
	return clause_for_buffer(draft, buffers[found - letters], false);
}

/* Equal expressions share a program. */
static bool compile_regex(struct wpl_ids_draft *draft, const char *text, uint32_t flags,
                          uint32_t *offset)
{
	struct wpl_ids_compiler *compiler = draft->compiler;
	struct wpl_regex *regex = NULL;
	const uint32_t *known;
	struct wpl_why cause;
	char *key;
	int len = asprintf(&key, "%u/%s", flags, text);

	if (len < 0)
		return wpl_refuse(&draft->why, "out of memory");
	known = wpl_ids_map_find(&compiler->shared, key, len);
	if (known) {
		*offset = *known;
	} else if ((regex = wpl_regex_compile(text, strlen(text), flags, &cause))) {
		*offset = wpl_ids_append(&compiler->image, regex, regex->bytes, WPL_REGEX_ALIGN);
		wpl_ids_map_set(&compiler->shared, key, len, *offset);
	}
	free(key);
	if (!known && !regex)
		return wpl_refuse(&draft->why, "pcre cannot be compiled: %s", cause.text);
	free(regex);
	return true;
}

/* Whether a match may depend on what follows it. To say so wrongly only delays the alert. */
static bool looks_ahead(const char *text)
{
	for (; *text; text++) {
		if (*text == '$' || strncmp(text, "(?!", 3) == 0)
			return true;
		if (*text == '\\' && text[1] && strchr("bBzZ", *++text))
			return true;
	}
	return false;
}

/* Whether it has a bar outside all groups. To say so wrongly only costs tries. */
static bool has_branches(const char *text)
{
	int depth = 0;

	if (strstr(text, "\\Q") || strstr(text, "[:") || strstr(text, "(?#"))
		return strchr(text, '|');
	for (bool in_class = false; *text; text++) {
		if (*text == '\\' && text[1]) {
			text++;
		} else if (in_class) {
			in_class = *text != ']';
		} else if (*text == '[') {
			in_class = true;
			text += text[1] == '^';
			text += text[1] == ']';
		} else if (*text == '|' && depth <= 0) {
			return true;
		} else {
			depth += (*text == '(') - (*text == ')');
		}
	}
	return false;
}

static bool parse_regex(struct wpl_ids_draft *draft, char *value, uint32_t variant)
{
	struct wpl_ids_op op = {.code = WPL_IDS_OP_REGEX};
	struct wpl_ids_step *step;
	uint32_t flags = 0;
	int clause = -1;
	char *letters;

	(void)variant;
	if (wpl_ids_skip(&value, "!"))
		op.flags = WPL_IDS_NOT;
	value = wpl_ids_unquote(value);
	letters = strrchr(value, '/');
	if (*value != '/' || letters == value)
		return wpl_refuse(&draft->why, "pcre is written \"/EXPRESSION/FLAGS\"");
	*letters++ = '\0';
	/* Behind a comma stand the names under which Suricata would log the captures. */
	for (; *letters && *letters != ','; letters++) {
		if (*letters == 'R')
			op.flags |= WPL_IDS_RELATIVE;
		else if (wpl_regex_flag(*letters))
			flags |= wpl_regex_flag(*letters);
		else if (!strchr("BO ", *letters) &&
		         (clause = clause_for_letter(draft, *letters)) < 0)
			return false;
	}
	if (!compile_regex(draft, ++value, flags, &op.data))
		return false;
	step = add_to(draft, clause >= 0 ? clause : present_clause(draft), op);
	if (!step)
		return false;
	step->fickle = looks_ahead(value);
	step->anchored = (flags & WPL_REGEX_ANCHORED) ||
	                 (*value == '^' && !(flags & WPL_REGEX_MULTILINE) && !has_branches(value));
	return true;
}

const struct wpl_ids_keyword wpl_ids_payload_keywords[] = {
	{"content", parse_content, false, WPL_IDS_VALUE},
	{"uricontent", parse_content, true, WPL_IDS_VALUE},
	{"tls.subject", parse_shorthand, WPL_BUF_TLS_CERT_SUBJECT, WPL_IDS_VALUE},
	{"tls.issuerdn", parse_shorthand, WPL_BUF_TLS_CERT_ISSUER, WPL_IDS_VALUE},
	{"tls.fingerprint", parse_shorthand, WPL_BUF_TLS_CERT_FINGERPRINT, WPL_IDS_VALUE},
	{"ssh.softwareversion", parse_shorthand, WPL_BUF_SSH_SOFTWARE, WPL_IDS_VALUE},
	{"filename", parse_shorthand, WPL_BUF_FILE_NAME, WPL_IDS_VALUE},
	{"nocase", parse_modifier, NOCASE, WPL_IDS_NO_VALUE},
	{"offset", parse_modifier, OFFSET, WPL_IDS_VALUE},
	{"depth", parse_modifier, DEPTH, WPL_IDS_VALUE},
	{"distance", parse_modifier, DISTANCE, WPL_IDS_VALUE},
	{"within", parse_modifier, WITHIN, WPL_IDS_VALUE},
	{"startswith", parse_modifier, STARTSWITH, WPL_IDS_NO_VALUE},
	{"endswith", parse_modifier, ENDSWITH, WPL_IDS_NO_VALUE},
	{"fast_pattern", parse_modifier, FAST_PATTERN, WPL_IDS_MAYBE_VALUE},
	{"fast_pattern_offset", parse_modifier, FAST_PATTERN_PART, WPL_IDS_VALUE},
	{"fast_pattern_length", parse_modifier, FAST_PATTERN_PART, WPL_IDS_VALUE},
	{"pcre", parse_regex, 0, WPL_IDS_VALUE},
	{"bsize", parse_length, false, WPL_IDS_VALUE},
	{"bufferlen", parse_length, false, WPL_IDS_VALUE},
	{"urilen", parse_length, true, WPL_IDS_VALUE},
	{"pkt_data", parse_source, WPL_IDS_RAW, WPL_IDS_NO_VALUE},
	{"raw_data", parse_source, WPL_IDS_RAW, WPL_IDS_NO_VALUE},
	{"base64_data", parse_source, WPL_IDS_DECODED, WPL_IDS_NO_VALUE},
	{"dotprefix", parse_transform, WPL_IDS_DOTPREFIX, WPL_IDS_NO_VALUE},
	{"to_lowercase", parse_transform, WPL_IDS_LOWERCASE, WPL_IDS_NO_VALUE},
	{"to_uppercase", parse_transform, WPL_IDS_UPPERCASE, WPL_IDS_NO_VALUE},
	{"header_lowercase", parse_transform, WPL_IDS_HEADER_LOWERCASE, WPL_IDS_NO_VALUE},
	{"strip_whitespace", parse_transform, WPL_IDS_STRIP_WHITESPACE, WPL_IDS_NO_VALUE},
	{"compress_whitespace", parse_transform, WPL_IDS_COMPRESS_WHITESPACE, WPL_IDS_NO_VALUE},
	{"url_decode", parse_transform, WPL_IDS_URL_DECODE, WPL_IDS_NO_VALUE},
	{"xor", parse_transform, WPL_IDS_XOR, WPL_IDS_VALUE},
	{"to_md5", parse_transform, WPL_IDS_MD5, WPL_IDS_NO_VALUE},
	{"to_sha1", parse_transform, WPL_IDS_SHA1, WPL_IDS_NO_VALUE},
	{"to_sha256", parse_transform, WPL_IDS_SHA256, WPL_IDS_NO_VALUE},
	{0},
};
