/* SPDX-License-Identifier: BSD-3-Clause */

/* The compiler and the matcher against PCRE2: whether there is a match, and where. */
#include <errno.h>
#include <glob.h>
#include <stdlib.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "seek_dp.h"

#include "cpu/catalog.h"
#include "subjects.h"
#include "support/rig.h"
#include "text/reader.h"

#define MAX_TRIALS 200000u
#define MAX_IMAGE_BYTES (64u << 20)
#define STEPS 1000000u

struct trial {
	char *pattern;
	uint32_t flags;
	uint32_t expected;
};

static struct rig *rig;
static uint64_t seed;
static struct trial trials[MAX_TRIALS];
static struct rig_packet packets[MAX_TRIALS];
static uint32_t n_trials;
static uint8_t programs[MAX_IMAGE_BYTES];
static uint32_t program_bytes;

static int compile_seek(const struct wpl_build *build, struct wpl_compiled *out)
{
	(void)build;
	out->fetch_bytes = WPL_FETCH_ALL;
	out->image_bytes = program_bytes;
	out->image = malloc(program_bytes);
	if (!out->image)
		return -ENOMEM;
	memcpy(out->image, programs, program_bytes);
	return 0;
}

const struct wpl_module wpl_seek_module = {.name = "seek", .rank = 300, .compile = compile_seek};

static uint32_t below(uint32_t limit)
{
	return rig_random(&seed) % limit;
}

/* Its offset in the image, or WPL_NONE. */
static uint32_t add_program(const char *pattern, uint32_t flags, struct wpl_why *why)
{
	struct wpl_regex *regex = wpl_regex_compile(pattern, strlen(pattern), flags, why);
	uint32_t offset = program_bytes;

	if (!regex)
		return WPL_NONE;
	program_bytes += regex->bytes;
	assert_true(program_bytes <= MAX_IMAGE_BYTES);
	memcpy(programs + offset, regex, regex->bytes);
	free(regex);
	return offset;
}

static void add_trial(const char *pattern, uint32_t flags, struct seek_request request,
                      const struct subject *subject, uint32_t expected)
{
	uint8_t *bytes = malloc(sizeof(request) + subject->length);

	assert_true(n_trials < MAX_TRIALS);
	assert_non_null(bytes);
	memcpy(bytes, &request, sizeof(request));
	memcpy(bytes + sizeof(request), subject->bytes, subject->length);
	packets[n_trials] =
		(struct rig_packet){.bytes = bytes, .len = sizeof(request) + subject->length};
	trials[n_trials++] = (struct trial){strdup(pattern), flags, expected};
}

static void show(uint32_t i, uint32_t answer)
{
	print_error("/%s/ flags %#x: answer %#x, not %#x, to ", trials[i].pattern, trials[i].flags,
	            answer, trials[i].expected);
	for (uint32_t at = 0; at < wpl_min(packets[i].len, 100); at++)
		print_error("%02x", packets[i].bytes[at]);
	print_error("\n");
}

/* A search may give up this often, but must never be wrong. */
static void run_trials(uint32_t may_give_up)
{
	uint32_t wrong = 0, gave_up = 0;

	rig_load(rig->engine, "seek", NULL);
	rig_run(rig, packets, n_trials);
	assert_int_equal(rig->n_outputs, n_trials);
	for (uint32_t i = 0; i < n_trials; i++) {
		uint32_t answer = rig->outputs[i].result.line;
		bool spent = answer == WPL_REGEX_OUT_OF_STEPS || answer == WPL_REGEX_OUT_OF_STACK;

		if (answer != trials[i].expected && (spent ? ++gave_up > may_give_up : ++wrong) &&
		    wrong + gave_up < may_give_up + 10)
			show(i, answer);
		free(trials[i].pattern);
		free((void *)packets[i].bytes);
	}
	n_trials = program_bytes = 0;
	assert_int_equal(wrong, 0);
	assert_in_range(gave_up, 0, may_give_up);
}

/*
 * Its optimizations are off, since some have faults that change what matches. One has no option: it
 * takes (?:x|^){0}c for anchored, unless a branch that never matches comes first.
 */
static pcre2_code *reference_for(const char *pattern, uint32_t flags)
{
	static const uint32_t twins[] = {
		PCRE2_CASELESS, PCRE2_DOTALL,         PCRE2_MULTILINE, PCRE2_EXTENDED,
		PCRE2_ANCHORED, PCRE2_DOLLAR_ENDONLY, PCRE2_UNGREEDY,
	};
	uint32_t options = PCRE2_NO_AUTO_POSSESS | PCRE2_NO_START_OPTIMIZE;
	pcre2_code *code;
	PCRE2_SIZE offset;
	char *text;
	int error;

	for (uint32_t bit = 0; bit < sizeof(twins) / sizeof(twins[0]); bit++)
		options |= flags >> bit & 1 ? twins[bit] : 0;
	assert_true(asprintf(&text, "%s%s", strstr(pattern, "{0") ? "(*F)|" : "", pattern) >= 0);
	code = pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, options, &error, &offset,
	                     NULL);
	free(text);
	return code;
}

/* WPL_NONE if PCRE2 gives up. */
static uint32_t reference_answer(const pcre2_code *code, const struct subject *subject,
                                 struct seek_request request)
{
	pcre2_match_data *data = pcre2_match_data_create(1, NULL);
	pcre2_match_context *context = pcre2_match_context_create(NULL);
	const PCRE2_SIZE *place = pcre2_get_ovector_pointer(data);
	uint32_t answer = WPL_REGEX_MATCH;
	int result;

	pcre2_set_match_limit(context, STEPS / 50);
	result = pcre2_match(code, subject->bytes, subject->length, request.from, 0, data, context);
	if (result < 0)
		answer = result == PCRE2_ERROR_NOMATCH ? WPL_REGEX_NO_MATCH : WPL_NONE;
	else if (request.want_place)
		answer = SEEK_ANSWER(WPL_REGEX_MATCH, place[0], place[1]);
	pcre2_match_context_free(context);
	pcre2_match_data_free(data);
	return answer;
}

struct tally {
	uint32_t patience; /* subjects to make while a pattern lacks a match or a miss */
	uint32_t patterns, refused, only_ours, matched, missed;
};

/* Try a pattern, with and without its automaton. Only what is named unsupported may be refused. */
static void add_pattern(const char *pattern, uint32_t flags, uint32_t count, struct tally *tally)
{
	pcre2_code *code = reference_for(pattern, flags);
	struct wpl_why why;
	uint32_t offsets[] = {add_program(pattern, flags, &why),
	                      add_program(pattern, flags | WPL_REGEX_NO_DFA, &why)};
	bool matched = false, missed = false;
	struct subject subject;
	struct wpl_tree tree;

	tally->patterns++;
	tally->refused += offsets[0] == WPL_NONE;
	tally->only_ours += !code && offsets[0] != WPL_NONE;
	if (code && offsets[0] == WPL_NONE && !strstr(why.text, "support") &&
	    !strstr(why.text, "lookbehind"))
		fail_msg("/%s/: %s", pattern, why.text);
	if (!code || offsets[0] == WPL_NONE) {
		pcre2_code_free(code);
		return;
	}
	assert_true(wpl_tree_parse(&tree, pattern, strlen(pattern), flags, &why));
	for (uint32_t i = 0; i < count || (i < tally->patience && !(matched && missed)); i++) {
		struct seek_request request = {offsets[below(3) == 0], 0, STEPS, below(3) > 0,
		                               below(2)};
		uint32_t expected;

		subject_make(&subject, &tree, &seed);
		for (uint32_t faults = i % 4; faults; faults--)
			subject_spoil(&subject, &seed);
		request.from = below(8) ? 0 : below(subject.length + 1);
		expected = reference_answer(code, &subject, request);
		if (expected == WPL_NONE || (i >= count && (expected ? matched : missed)))
			continue;
		*(expected ? &matched : &missed) = true;
		add_trial(pattern, flags, request, &subject, expected);
	}
	tally->matched += matched;
	tally->missed += missed;
	wpl_tree_free(&tree);
	pcre2_code_free(code);
}

static void print_tally(const struct tally *tally)
{
	print_message(
		"%u patterns, %u refused, %u that only PCRE2 refuses; %u met a match, %u a miss; "
		"%u searches\n",
		tally->patterns, tally->refused, tally->only_ours, tally->matched, tally->missed,
		n_trials);
}

static int by_text(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Add each "/PATTERN/FLAGS" of a rule file. */
static void gather_options(const char *path, char **options, uint32_t *count)
{
	struct wpl_text *text = wpl_text_open(path, WPL_COMMENTS_WHOLE_LINE);

	for (char *line; (line = wpl_text_next(text));) {
		while ((line = strstr(line, "pcre:"))) {
			char *end;

			line += strcspn(line, "/");
			for (end = line; *end && strncmp(end, "\";", 2) != 0; end++)
				end += end[0] == '\\' && end[1];
			assert_true(*count < MAX_TRIALS);
			options[(*count)++] = strndup(line, end - line);
		}
	}
	assert_null(wpl_text_error(text));
	wpl_text_close(text);
}

static void every_pcre_of_the_public_rule_sets(void **state)
{
	static char *options[MAX_TRIALS];
	struct tally tally = {.patience = 4000};
	uint32_t count = 0;
	char wildcard[4200];
	glob_t files;

	(void)state;
	snprintf(wildcard, sizeof(wildcard), "%s/*/*.rules*", rig_data("rules"));
	assert_int_equal(glob(wildcard, 0, NULL, &files), 0);
	for (size_t i = 0; i < files.gl_pathc; i++)
		gather_options(files.gl_pathv[i], options, &count);
	globfree(&files);
	qsort(options, count, sizeof(*options), by_text);
	for (uint32_t i = 0; i < count; i++) {
		char *slash = strrchr(options[i], '/');
		uint32_t flags = 0;

		if (slash > options[i] &&
		    (i + 1 == count || strcmp(options[i], options[i + 1]) != 0)) {
			for (*slash++ = '\0'; *slash; slash++)
				flags |= wpl_regex_flag(*slash);
			add_pattern(options[i] + 1, flags, 12, &tally);
		}
		free(options[i]);
	}
	print_tally(&tally);
	run_trials(n_trials / 5000);
	assert_true(tally.patterns > 5000);
	assert_true(tally.refused + tally.only_ours < 10);
	assert_true(tally.matched > tally.patterns * 0.99 && tally.missed > tally.patterns * 0.99);
}

#define ANY_OF(words) (words)[below(sizeof(words) / sizeof((words)[0]))]

static void write_random_pattern(FILE *out, uint32_t depth)
{
	static const char *const atoms[] = {
		"a",
		"a",
		"b",
		"b",
		"ab",
		"A",
		"c",
		".",
		".",
		"\\n",
		" ",
		"[ab]",
		"[^a]",
		"[]a-c]",
		"[^\\W_]",
		"[\\d-]",
		"\\w",
		"\\s",
		"\\S",
		"\\h",
		"\\N",
		"\\x61",
		"\\x{42}",
		"\\141",
		"\\cJ",
		"[[:upper:]]",
		"\\1",
		"\\1",
		"\\2",
		"\\g{-1}",
		"(?P=n)",
		"\\k<n>",
		"\\Qa.\\E",
		"{",
		"a{,2}",
		"abcabcabc",
		"(?#x)a",
		"[\\Q]\\E\\b]",
		"[[:^lower:]]",
	};
	static const char *const bare[] = {"^", "$", "\\b", "\\B",  "\\A",   "\\z",  "\\Z",
	                                   "|", "|", "|",   "(?i)", "(?-i)", "(?s)", "(?m)"};
	static const char *const groups[] = {"(",   "(",    "(",    "(?:",    "(?:",  "(?>", "(?=",
	                                     "(?!", "(?<=", "(?<!", "(?P<n>", "(?i:", "(?U:"};
	static const char *const counts[] = {"*", "+", "?", "{2}", "{0,2}", "{1,3}", "{2,}", "{0}"};
	static const char *const greeds[] = {"", "", "", "?", "+"};

	for (uint32_t terms = below(4) + !depth; terms; terms--) {
		if (!below(4)) {
			fputs(ANY_OF(bare), out);
			continue;
		}
		if (depth < 3 && !below(3)) {
			fputs(ANY_OF(groups), out);
			write_random_pattern(out, depth + 1);
			fputs(")", out);
		} else {
			fputs(ANY_OF(atoms), out);
		}
		if (!below(3)) {
			fputs(ANY_OF(counts), out);
			fputs(ANY_OF(greeds), out);
		}
	}
}

static void random_patterns(void **state)
{
	struct tally tally = {.patience = 24};

	(void)state;
	while (tally.patterns < 10000) {
		char pattern[4096] = "";
		FILE *out = fmemopen(pattern, sizeof(pattern), "w");
		uint32_t flags = below(WPL_REGEX_POSIX);

		write_random_pattern(out, 0);
		fclose(out);
		add_pattern(pattern, flags & below(WPL_REGEX_POSIX), 8, &tally);
	}
	print_tally(&tally);
	run_trials(n_trials / 500);
	assert_true(tally.matched > tally.patterns / 2);
}

/* Most of these are malformed. */
static void random_punctuation(void **state)
{
	static const char alphabet[] = "()()[]{}\\\\|*+?^$.-,:=!<>#'012abgkxPQE ";
	struct tally tally = {.patience = 24};

	(void)state;
	while (tally.patterns < 20000) {
		char pattern[12] = "";

		for (uint32_t i = below(sizeof(pattern)); i; i--)
			pattern[i - 1] = alphabet[below(sizeof(alphabet) - 1)];
		add_pattern(pattern, below(2) * WPL_REGEX_EXTENDED, 3, &tally);
	}
	print_tally(&tally);
	run_trials(0);
	assert_true(tally.only_ours < tally.patterns / 200);
}

static void add_long_search(const char *pattern, uint32_t flags, uint32_t expected)
{
	struct subject subject = {SUBJECT_MAX_BYTES, {0}};
	struct wpl_why why;
	uint32_t program = add_program(pattern, flags, &why);

	memset(subject.bytes, 'a', subject.length);
	for (uint8_t by_group = 0; by_group < 2; by_group++)
		add_trial(pattern, flags, (struct seek_request){program, 0, 50000, true, by_group},
		          &subject, expected);
}

static void runaways_stop_at_their_limits(void **state)
{
	(void)state;
	add_long_search("^(a{1,30}){1,30}b", WPL_REGEX_NO_DFA, WPL_REGEX_OUT_OF_STEPS);
	add_long_search("^(?:a|aa)*b", WPL_REGEX_NO_DFA, WPL_REGEX_OUT_OF_STACK);
	/* These need no luck: an automaton, a skipped run, and choices that the next byte settles.
	 */
	add_long_search("(a+)+b", 0, WPL_REGEX_NO_MATCH);
	add_long_search("(a+)+\\1b", 0, WPL_REGEX_NO_MATCH);
	add_long_search(".*b", WPL_REGEX_NO_DFA, WPL_REGEX_NO_MATCH);
	add_long_search("^(?:aa|ba)*$", 0, SEEK_ANSWER(WPL_REGEX_MATCH, 0, SUBJECT_MAX_BYTES));
	run_trials(0);
}

static void a_group_that_never_runs_anchors_nothing(void **state)
{
	(void)state;
	add_long_search("(?:x|^){0}a$", 0,
	                SEEK_ANSWER(WPL_REGEX_MATCH, SUBJECT_MAX_BYTES - 1, SUBJECT_MAX_BYTES));
	run_trials(0);
}

static void refusals_say_why(void **state)
{
	static const char *const cases[][2] = {
		{"ab(c", "closing parenthesis, at offset 4"},
		{"[z-a]", "range"},
		{"\\p{L}", "\\p is not supported"},
		{"(a)(?1)", "recursion"},
		{"(?*a)b", "non-atomic"},
		{"(?<*a)b", "non-atomic"},
		{"(a)\\2", "does not exist"},
		{"(?<=a+)b", "fixed length"},
		{"a{70000}", "65535"},
		{"((ab|c){999}){999}", "too large"},
		{"((((){65535}){65535}){65535}){65535}", "too large"},
	};
	char deep[2000] = "";
	struct wpl_why why;

	(void)state;
	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		assert_int_equal(add_program(cases[i][0], 0, &why), WPL_NONE);
		if (!strstr(why.text, cases[i][1]))
			fail_msg("/%s/: %s", cases[i][0], why.text);
	}
	memset(deep, '(', sizeof(deep) - 1);
	assert_int_equal(add_program(deep, 0, &why), WPL_NONE);
	assert_non_null(strstr(why.text, "too deeply"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_pcre_of_the_public_rule_sets),
		cmocka_unit_test(random_patterns),
		cmocka_unit_test(random_punctuation),
		cmocka_unit_test(runaways_stop_at_their_limits),
		cmocka_unit_test(a_group_that_never_runs_anchors_nothing),
		cmocka_unit_test(refusals_say_why),
	};
	const char *engine = rig_init();
	int failed;

	seed = rig_seed();
	rig = rig_create(&seek_catalog, NULL);
	failed = cmocka_run_group_tests_name(engine, tests, NULL, NULL);
	rig_destroy(rig);
	return failed;
}
