/* SPDX-License-Identifier: BSD-3-Clause */

/* The keywords that read numbers from a buffer, and their variables; isdataat; base64_decode. */
#include <ctype.h>
#include <stdlib.h>

#include "ids_rules.h"

#define MAX_OFFSET (1 << 30)

bool wpl_ids_operand(struct wpl_ids_draft *draft, const char *word, int64_t min, int64_t max,
                     struct wpl_ids_op *op, enum wpl_ids_operand operand, int64_t *value)
{
	if (!word || !(isalpha((unsigned char)*word) || *word == '_'))
		return wpl_ids_number(word, draft->keyword, min, max, value, &draft->why);
	for (*value = (int64_t)draft->n_variables - 1; *value >= 0; --*value)
		if (strcmp(draft->variables[*value], word) == 0) {
			op->varies |= operand;
			return true;
		}
	return wpl_refuse(&draft->why, "unknown variable: no byte_extract before %s sets %s",
	                  draft->keyword, wpl_quote(word).text);
}

static bool define_variable(struct wpl_ids_draft *draft, const char *name, struct wpl_ids_op *op)
{
	if (!name || !(isalpha((unsigned char)*name) || *name == '_'))
		return wpl_refuse(&draft->why, "%s needs a name for its result", draft->keyword);
	if (draft->n_variables == WPL_IDS_MAX_VARIABLES)
		return wpl_refuse(&draft->why, "too many variables: at most %u",
		                  draft->n_variables);
	op->slot = (uint8_t)draft->n_variables;
	draft->variables[draft->n_variables++] = name;
	return true;
}

static bool read_size(struct wpl_ids_draft *draft, const char *word, struct wpl_ids_op *op)
{
	int64_t size = 0;
	bool read =
		wpl_ids_operand(draft, word, 0, WPL_IDS_MAX_DIGITS, op, WPL_IDS_SIZE_VARIES, &size);

	op->size = (uint32_t)size;
	return read;
}

static bool read_offset(struct wpl_ids_draft *draft, const char *word, struct wpl_ids_op *op)
{
	int64_t offset = 0;
	bool read = wpl_ids_operand(draft, word, -MAX_OFFSET, MAX_OFFSET, op, WPL_IDS_OFFSET_VARIES,
	                            &offset);

	op->offset = (int32_t)offset;
	return read;
}

/* Up to 64 bits, and octal behind a zero, as in C. */
static bool read_value(struct wpl_ids_draft *draft, const char *word, struct wpl_ids_op *op)
{
	int64_t value;
	char *end;

	if (word && isdigit((unsigned char)*word)) {
		op->value = strtoull(word, &end, 0);
		if (!*end && strlen(word) <= 20)
			return true;
	}
	if (!wpl_ids_operand(draft, word, 0, INT64_MAX, op, WPL_IDS_VALUE_VARIES, &value))
		return false;
	op->value = (uint64_t)value;
	return true;
}

static bool read_flag(const char *word, struct wpl_ids_op *op)
{
	static const struct {
		const char *name;
		uint16_t flags;
		uint8_t base;
		bool jumps;
	} words[] = {
		{"relative", WPL_IDS_RELATIVE, 0, false},
		{"big", 0, 0, false},
		{"little", WPL_IDS_LITTLE, 0, false},
		{"string", WPL_IDS_TEXT, 0, false},
		{"hex", 0, 16, false},
		{"dec", 0, 10, false},
		{"oct", 0, 8, false},
		{"align", WPL_IDS_ALIGN, 0, true},
		{"from_beginning", WPL_IDS_FROM_START, 0, true},
		{"from_end", WPL_IDS_FROM_END, 0, true},
	};

	for (size_t i = 0; i < WPL_IDS_COUNT(words); i++)
		if (wpl_is_keyword(word, words[i].name) &&
		    (!words[i].jumps || op->code == WPL_IDS_OP_BYTE_JUMP)) {
			op->flags |= words[i].flags;
			op->base = words[i].base ? words[i].base : op->base;
			return true;
		}
	return false;
}

/* One of the options behind the fixed arguments. */
static bool read_option(struct wpl_ids_draft *draft, char *word, struct wpl_ids_op *op)
{
	bool jumps = op->code == WPL_IDS_OP_BYTE_JUMP, stores = op->code == WPL_IDS_OP_BYTE_STORE;
	int64_t number = 0;
	bool read = true;

	if (wpl_ids_skip(&word, "string"))
		op->flags |= WPL_IDS_TEXT;
	else
		wpl_ids_skip(&word, "endian");
	if (wpl_ids_skip(&word, "bitmask")) {
		read = wpl_ids_number(word, "bitmask", 1, UINT32_MAX, &number, &draft->why);
		op->data = (uint32_t)number;
	} else if ((jumps || stores) && wpl_ids_skip(&word, "multiplier")) {
		read = wpl_ids_number(word, "multiplier", 1, UINT16_MAX, &number, &draft->why);
		op->value = (uint64_t)number;
	} else if (jumps && wpl_ids_skip(&word, "post_offset")) {
		read = wpl_ids_operand(draft, word, -MAX_OFFSET, MAX_OFFSET, op,
		                       WPL_IDS_LIMIT_VARIES, &number);
		op->limit = (int32_t)number;
	} else if (stores && wpl_ids_skip(&word, "align")) {
		read = wpl_ids_number(word, "align", 2, 4, &number, &draft->why);
		op->limit = (int32_t)number;
	} else if (!read_flag(word, op)) {
		return wpl_refuse(&draft->why, "%s is not supported with %s", draft->keyword,
		                  wpl_quote(word).text);
	}
	return read;
}

static bool finish_reader(struct wpl_ids_draft *draft, char *options, struct wpl_ids_op *op)
{
	for (char *word; (word = wpl_ids_item(&options, ','));)
		if (!read_option(draft, word, op))
			return false;
	if (!(op->flags & WPL_IDS_TEXT) && !(op->varies & WPL_IDS_SIZE_VARIES) && op->size > 8)
		return wpl_refuse(&draft->why, "%s reads at most 8 bytes, unless as a string",
		                  draft->keyword);
	if (!op->size && !(op->flags & WPL_IDS_TEXT) && !(op->varies & WPL_IDS_SIZE_VARIES) &&
	    op->code != WPL_IDS_OP_BYTE_JUMP)
		return wpl_refuse(&draft->why, "%s reads no bytes", draft->keyword);
	if (!op->base && op->code >= WPL_IDS_OP_BYTE_STORE)
		op->base = 10;
	return wpl_ids_add_reader(draft, *op);
}

static bool read_operator(struct wpl_ids_draft *draft, const char *word, const char *const *signs,
                          const char *letters, struct wpl_ids_op *op)
{
	int choice = wpl_ids_choice(word, signs);

	if (choice < 0)
		return wpl_refuse(&draft->why, "%s has a bad operator", draft->keyword);
	op->compare = (uint8_t)letters[choice];
	return true;
}

static bool parse_test(struct wpl_ids_draft *draft, char *value, uint32_t code)
{
	static const char *const signs[] = {"=", "<", ">", "<=", ">=", "&", "^", NULL};
	struct wpl_ids_op op = {.code = (uint8_t)code};
	char *size = wpl_ids_item(&value, ','), *sign = wpl_ids_item(&value, ',');

	if (sign && wpl_ids_skip(&sign, "!"))
		op.flags = WPL_IDS_NOT;
	return read_size(draft, size, &op) &&
	       read_operator(draft, op.flags && sign && !*sign ? "=" : sign, signs, "=<>lg&^",
	                     &op) &&
	       read_value(draft, wpl_ids_item(&value, ','), &op) &&
	       read_offset(draft, wpl_ids_item(&value, ','), &op) &&
	       finish_reader(draft, value, &op);
}

static bool parse_jump_or_extract(struct wpl_ids_draft *draft, char *value, uint32_t code)
{
	struct wpl_ids_op op = {.code = (uint8_t)code, .value = 1};

	return read_size(draft, wpl_ids_item(&value, ','), &op) &&
	       read_offset(draft, wpl_ids_item(&value, ','), &op) &&
	       (code == WPL_IDS_OP_BYTE_JUMP ||
	        define_variable(draft, wpl_ids_item(&value, ','), &op)) &&
	       finish_reader(draft, value, &op);
}

static bool parse_math(struct wpl_ids_draft *draft, char *value, uint32_t code)
{
	static const char *const signs[] = {"+", "-", "*", "/", "<<", ">>", NULL};
	struct wpl_ids_op op = {.code = (uint8_t)code};
	const char *size = NULL, *offset = NULL, *sign = NULL, *operand = NULL, *result = NULL;

	for (char *word; (word = wpl_ids_item(&value, ','));) {
		if (wpl_ids_skip(&word, "bytes"))
			size = word;
		else if (wpl_ids_skip(&word, "offset"))
			offset = word;
		else if (wpl_ids_skip(&word, "oper"))
			sign = word;
		else if (wpl_ids_skip(&word, "rvalue"))
			operand = word;
		else if (wpl_ids_skip(&word, "result"))
			result = word;
		else if (!read_option(draft, word, &op))
			return false;
	}
	return read_size(draft, size, &op) && read_offset(draft, offset, &op) &&
	       read_operator(draft, sign, signs, "+-*/<>", &op) &&
	       read_value(draft, operand, &op) && define_variable(draft, result, &op) &&
	       finish_reader(draft, NULL, &op);
}

/*
 * Suricata takes isdataat:!1,relative after a content for endswith. So it holds for a negated
 * content too, and follows the content when a later modifier names its buffer.
 */
static bool means_endswith(const struct wpl_ids_draft *draft, const struct wpl_ids_op *op)
{
	const struct wpl_ids_step *content = draft->content;

	return !draft->snort3 && op->flags == (WPL_IDS_NOT | WPL_IDS_RELATIVE) && op->offset == 1 &&
	       !op->varies && content && content + 1 == draft->steps + draft->n_steps &&
	       (draft->sticky < 0 || draft->sticky == content->clause);
}

static bool parse_data_at(struct wpl_ids_draft *draft, char *value, uint32_t code)
{
	struct wpl_ids_op op = {.code = (uint8_t)code};

	if (wpl_ids_skip(&value, "!"))
		op.flags = WPL_IDS_NOT;
	if (!read_offset(draft, wpl_ids_item(&value, ','), &op))
		return false;
	for (char *word; (word = wpl_ids_item(&value, ','));) {
		if (wpl_is_keyword(word, "relative"))
			op.flags |= WPL_IDS_RELATIVE;
		else if (!wpl_is_keyword(word, "rawbytes"))
			return wpl_refuse(&draft->why, "isdataat is not supported with %s",
			                  wpl_quote(word).text);
	}
	if (means_endswith(draft, &op)) {
		draft->content->op.flags |= WPL_IDS_ENDS;
		return true;
	}
	/*
	 * Snort asks for a byte at the place. Suricata, if relative, asks for so many bytes, and
	 * so has no use for 0, which must then be Snort's.
	 */
	op.limit = !(op.flags & WPL_IDS_RELATIVE) || draft->snort3 || (!op.offset && !op.varies);
	return wpl_ids_add_reader(draft, op);
}

static bool parse_base64(struct wpl_ids_draft *draft, char *value, uint32_t code)
{
	struct wpl_ids_op op = {.code = (uint8_t)code};
	int64_t size = 0;

	for (char *word; (word = wpl_ids_item(&value, ','));) {
		bool read = true;

		if (wpl_ids_skip(&word, "bytes"))
			read = wpl_ids_number(word, "bytes", 0, MAX_OFFSET, &size, &draft->why);
		else if (wpl_ids_skip(&word, "offset"))
			read = read_offset(draft, word, &op);
		else if (wpl_is_keyword(word, "relative"))
			op.flags |= WPL_IDS_RELATIVE;
		else
			read = wpl_refuse(&draft->why, "base64_decode is not supported with %s",
			                  wpl_quote(word).text);
		if (!read)
			return false;
	}
	op.size = (uint32_t)size;
	return wpl_ids_add_reader(draft, op);
}

const struct wpl_ids_keyword wpl_ids_byte_keywords[] = {
	{"byte_test", parse_test, WPL_IDS_OP_BYTE_TEST, WPL_IDS_VALUE},
	{"byte_jump", parse_jump_or_extract, WPL_IDS_OP_BYTE_JUMP, WPL_IDS_VALUE},
	{"byte_extract", parse_jump_or_extract, WPL_IDS_OP_BYTE_STORE, WPL_IDS_VALUE},
	{"byte_math", parse_math, WPL_IDS_OP_BYTE_MATH, WPL_IDS_VALUE},
	{"isdataat", parse_data_at, WPL_IDS_OP_DATA_AT, WPL_IDS_VALUE},
	{"base64_decode", parse_base64, WPL_IDS_OP_BASE64, WPL_IDS_MAYBE_VALUE},
	{0},
};
