/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Regular expressions against PCRE2, with and without their automaton. An input is a byte of flags,
 * a pattern, and subjects.
 */
#include <stdlib.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "fuzz.h"
#include "regex/match.h"
#include "regex/regex.h"

#define MAX_SUBJECTS 8
#define STEPS 20000

/* Its optimizations are off, since some have faults that change what matches. */
static pcre2_code *compile_reference(struct input pattern, uint32_t flags)
{
	static const uint32_t twins[] = {
		PCRE2_CASELESS, PCRE2_DOTALL,         PCRE2_MULTILINE, PCRE2_EXTENDED,
		PCRE2_ANCHORED, PCRE2_DOLLAR_ENDONLY, PCRE2_UNGREEDY,
	};
	uint32_t options =
		PCRE2_NO_AUTO_POSSESS | PCRE2_NO_START_OPTIMIZE | PCRE2_NO_DOTSTAR_ANCHOR;
	PCRE2_SIZE offset;
	int error;

	if (flags & WPL_REGEX_POSIX)
		return NULL;
	for (uint32_t bit = 0; bit < sizeof(twins) / sizeof(*twins); bit++)
		options |= flags >> bit & 1 ? twins[bit] : 0;
	return pcre2_compile(pattern.data, pattern.len, options, &error, &offset, NULL);
}

struct answer {
	enum wpl_regex_result result;
	uint32_t start, end;
	bool met_end;
};

static struct answer ask_reference(const pcre2_code *code, struct input subject)
{
	pcre2_match_data *data = pcre2_match_data_create(1, NULL);
	pcre2_match_context *context = pcre2_match_context_create(NULL);
	const PCRE2_SIZE *place = pcre2_get_ovector_pointer(data);
	struct answer answer = {WPL_REGEX_OUT_OF_STEPS, 0, 0, true};
	int result;

	pcre2_set_match_limit(context, STEPS);
	result = pcre2_match(code, subject.data, subject.len, 0, 0, data, context);
	if (result >= 0)
		answer = (struct answer){WPL_REGEX_MATCH, place[0], place[1], true};
	else if (result == PCRE2_ERROR_NOMATCH)
		answer.result = WPL_REGEX_NO_MATCH;
	pcre2_match_context_free(context);
	pcre2_match_data_free(data);
	return answer;
}

static struct answer ask(const struct wpl_regex *regex, struct input subject, bool want_place)
{
	static uint32_t stack[WPL_REGEX_STACK_WORDS];
	uint8_t *bytes = exact_copy(subject);
	struct wpl_regex_search search = {
		.subject = bytes,
		.length = subject.len,
		.stack = stack,
		.stack_words = WPL_REGEX_STACK_WORDS,
		.steps = STEPS,
		.want_place = want_place,
	};
	enum wpl_regex_result result = wpl_regex_match(regex, &search);

	free(bytes);
	return (struct answer){result, search.start, search.end, search.met_end};
}

/* Either may have given up. */
static void require_agreement(struct answer a, struct answer b, bool on_place)
{
	if (a.result > WPL_REGEX_MATCH || b.result > WPL_REGEX_MATCH)
		return;
	REQUIRE(a.result == b.result);
	if (on_place && a.result == WPL_REGEX_MATCH)
		REQUIRE(a.start == b.start && a.end == b.end);
}

/* An answer that has not met the end of a part holds for the whole. */
static void require_foresight(const struct wpl_regex *regex, struct input subject, bool want_place,
                              struct answer whole)
{
	while (subject.len) {
		struct answer part;

		subject.len -= 1 + subject.len / 8;
		part = ask(regex, subject, want_place);
		if (!part.met_end)
			require_agreement(whole, part, want_place);
	}
}

void fuzz_regex(struct input input)
{
	uint32_t flags = take_number(&input, 1);
	struct input pattern = take_part(&input);
	char *text = (char *)exact_copy(pattern);
	struct wpl_regex *plain, *fast = NULL;
	pcre2_code *reference = NULL;
	struct wpl_why why;

	if (flags & WPL_REGEX_POSIX)
		flags &= WPL_REGEX_POSIX | WPL_REGEX_CASELESS | WPL_REGEX_MULTILINE;
	plain = wpl_regex_compile(text, pattern.len, flags | WPL_REGEX_NO_DFA, &why);
	if (plain) {
		fast = wpl_regex_compile(text, pattern.len, flags, &why);
		reference = compile_reference(pattern, flags);
		REQUIRE(fast);
	}
	for (uint32_t i = 0; plain && input.data && i < MAX_SUBJECTS; i++) {
		struct input subject = take_part(&input);
		struct answer answer = ask(plain, subject, true);

		require_foresight(plain, subject, true, answer);
		require_foresight(fast, subject, i % 2, answer);
		require_agreement(answer, ask(fast, subject, true), true);
		require_agreement(answer, ask(fast, subject, false), false);
		if (reference)
			require_agreement(answer, ask_reference(reference, subject), true);
	}
	pcre2_code_free(reference);
	free(plain);
	free(fast);
	free(text);
}
