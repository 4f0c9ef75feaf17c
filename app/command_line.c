/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * getopt_long() is not used: it accepts abbreviations, which every new option would change the
 * meaning of, and it shares its state with the EAL.
 */
#include "command_line.h"

#include <stdio.h>
#include <string.h>

#include "config.h"
#include "suggest.h"

#define NAME_SIZE 128
#define SEE_HELP "see warpline --help; EAL options go before a '--'"

struct arguments {
	char **next;
	char **end;
};

static const struct option_def *find_letter(char letter)
{
	for (const struct option_def *def = option_table; def->name != NULL; def++)
		if (def->letter == letter)
			return def;
	return NULL;
}

static bool is_long(const char *arg)
{
	return strncmp(arg, "--", 2) == 0;
}

/* Copy the NAME of "--NAME[=VALUE]", and return the value or NULL. */
static const char *split_long(const char *arg, char name[NAME_SIZE])
{
	const char *equals = strchr(arg, '=');

	snprintf(name, NAME_SIZE, "%.*s", (int)strcspn(arg + 2, "="), arg + 2);
	return equals != NULL ? equals + 1 : NULL;
}

static bool all_letters_ours(const char *arg)
{
	if (arg[0] != '-' || arg[1] == '\0')
		return false;
	for (const char *letter = arg + 1; *letter != '\0'; letter++)
		if (find_letter(*letter) == NULL)
			return false;
	return true;
}

/*
 * Without a "--", the first argument decides. The EAL would only refuse an option of ours further
 * on, so then the arguments are ours too, and the message about the first one is a better one.
 */
static bool are_ours(int count, char **args)
{
	/* The EAL's -a takes a device. */
	if (strcmp(args[0], "-a") == 0 && count > 1 && args[1][0] != '-')
		return false;
	if (args[0][0] != '-' || all_letters_ours(args[0]))
		return true;

	for (int i = 0; i < count; i++) {
		char name[NAME_SIZE];

		if (!is_long(args[i]))
			continue;
		split_long(args[i], name);
		bool eals_too = strcmp(name, "trace") == 0 || strcmp(name, "help") == 0;

		if (i == 0 && option_refusal(name) != NULL)
			return true;
		if (option_find(name) != NULL && (i == 0 || !eals_too))
			return true;
	}
	return false;
}

const char *command_line_nearest(const char *arg)
{
	char name[NAME_SIZE];
	struct suggestion suggestion = {.word = name};

	if (!is_long(arg))
		return NULL;
	split_long(arg, name);
	for (const struct option_def *def = option_table; def->name != NULL; def++)
		suggest(&suggestion, def->name);
	return suggestion.nearest;
}

static enum status refuse_long(const char *arg, const char *name)
{
	const char *nearest = command_line_nearest(arg);

	if (option_refusal(name) != NULL)
		return fail(STATUS_BAD_INPUT, "--%s %s", name, option_refusal(name));
	if (nearest != NULL)
		return fail(STATUS_BAD_INPUT, "unknown option '--%s'; did you mean '--%s'?", name,
		            nearest);
	return fail(STATUS_BAD_INPUT, "unknown option '--%s'; " SEE_HELP, name);
}

static enum status read_long(struct options *options, const char *arg, struct arguments *rest)
{
	char name[NAME_SIZE];
	const char *value = split_long(arg, name);
	const struct option_def *def = option_find(name);

	if (def == NULL)
		return refuse_long(arg, name);
	if (def->value == NULL && value != NULL)
		return fail(STATUS_BAD_INPUT, "--%s takes no value", name);
	if (def->value != NULL && value == NULL) {
		if (rest->next == rest->end || is_long(*rest->next))
			return fail(STATUS_BAD_INPUT, "--%s needs a value: --%s %s", name, name,
			            def->value);
		value = *rest->next++;
	}
	return options_add(options, def, value, NULL);
}

static enum status read_letters(struct options *options, const char *arg)
{
	enum status status = STATUS_OK;

	if (!all_letters_ours(arg)) {
		if (option_find(arg + 1) != NULL)
			return fail(STATUS_BAD_INPUT, "unknown option '%s'; did you mean '-%s'?",
			            arg, arg);
		return fail(STATUS_BAD_INPUT, "unknown option '%s'; " SEE_HELP, arg);
	}
	for (const char *letter = arg + 1; *letter != '\0' && status == STATUS_OK; letter++)
		status = options_add(options, find_letter(*letter), NULL, NULL);
	return status;
}

static enum status read_ours(struct options *options, struct arguments args)
{
	enum status status = STATUS_OK;

	while (args.next < args.end && status == STATUS_OK) {
		const char *arg = *args.next++;

		if (is_long(arg))
			status = read_long(options, arg, &args);
		else if (arg[0] == '-')
			status = read_letters(options, arg);
		else
			status = fail(STATUS_BAD_INPUT,
			              "unexpected argument '%s'; put --read before each capture, "
			              "and quotes around an expression",
			              arg);
	}
	return status;
}

/* One configuration file may serve both modes, so only the command line is held to one. */
static enum status check_mode(const struct options *options)
{
	bool offline = options_offline(options);

	for (uint32_t i = 0; i < options->n_uses; i++) {
		const struct option_def *def = options->uses[i].def;

		if (options->uses[i].origin != NULL)
			continue;
		if (offline && (def->traits & OPTION_LIVE_ONLY))
			note("--%s is for live ports, and has no effect with --read", def->name);
		if (!offline && (def->traits & OPTION_OFFLINE_ONLY))
			return fail(STATUS_BAD_INPUT, "--%s is for captures: add --read FILE",
			            def->name);
	}
	return STATUS_OK;
}

enum status command_line_read(struct options *options, int argc, char **argv)
{
	struct arguments ours = {.next = argv + 1, .end = argv + argc};
	int dashes = 1;

	while (dashes < argc && strcmp(argv[dashes], "--") != 0)
		dashes++;
	if (dashes < argc || (argc > 1 && !are_ours(argc - 1, argv + 1))) {
		options->eal_args = argv + 1;
		options->n_eal_args = dashes - 1;
		ours.next = dashes < argc ? argv + dashes + 1 : ours.end;
	}

	enum status status = read_ours(options, ours);

	if (status != STATUS_OK || options->help || options->version)
		return status;
	if (options->config != NULL)
		status = config_read(options, options->config);
	return status == STATUS_OK ? check_mode(options) : status;
}
