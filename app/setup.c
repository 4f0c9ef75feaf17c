/* SPDX-License-Identifier: BSD-3-Clause */

#include "setup.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "event_types.h"
#include "suggest.h"

static void on_log(void *user, enum wpl_log_level level, const char *message)
{
	(void)user;
	note("%s%s", level == WPL_LOG_WARNING ? "warning: " : "", message);
}

static enum status status_of(int error)
{
	return error == -EINVAL ? STATUS_BAD_INPUT : STATUS_FAILED;
}

enum status engine_failure(const struct wpl_engine *engine, int error)
{
	return fail(status_of(error), "%s", wpl_engine_error(engine));
}

/* In a configuration file, a mistyped key may have been meant as an option or as a tunable. */
static enum status check_config_key(const struct wpl_engine *engine, const char *key,
                                    const char *origin)
{
	struct suggestion suggestion = {.word = key};
	const struct wpl_setting *setting;
	const char *dot = strrchr(key, '.');

	for (uint32_t i = 0; (setting = wpl_engine_setting(engine, i)) != NULL; i++) {
		if (strcmp(setting->key, key) == 0)
			return STATUS_OK;
		suggest(&suggestion, setting->key);
	}
	for (const struct option_def *def = option_table; def->name != NULL; def++)
		suggest(&suggestion, def->name);

	if (dot != NULL && option_find(dot + 1) != NULL)
		return fail_at(
			STATUS_BAD_INPUT, origin,
			"unknown key '%s'; put '%s' above the first section, or in [warpline]", key,
			dot + 1);
	if (option_refusal(key) != NULL)
		return fail_at(STATUS_BAD_INPUT, origin, "%s %s", key, option_refusal(key));
	if (suggestion.nearest != NULL)
		return fail_at(STATUS_BAD_INPUT, origin, "unknown key '%s'; did you mean '%s'?",
		               key, suggestion.nearest);
	return fail_at(STATUS_BAD_INPUT, origin, "unknown key '%s'; warpline --help lists them all",
	               key);
}

/* What this use of an option makes of its tunable, in a text to free. */
static char *tunable_value(const struct options *options, const struct option_use *use)
{
	if (!(use->def->traits & OPTION_REPEATS))
		return must(strdup(use->value != NULL ? use->value : "true"));

	char *lines;
	size_t len;
	FILE *out = must(open_memstream(&lines, &len));

	for (const struct option_use *earlier = options->uses; earlier < use; earlier++)
		if (earlier->def == use->def)
			fprintf(out, "%s\n", earlier->value);
	fputs(use->value, out);
	fclose(out);
	return must(lines);
}

/* The last use of an option that repeats brings the values of all. */
static bool is_superseded(const struct options *options, const struct option_use *use)
{
	for (const struct option_use *later = use + 1;
	     (use->def->traits & OPTION_REPEATS) && later < options->uses + options->n_uses;
	     later++)
		if (later->def == use->def)
			return true;
	return false;
}

static enum status set_tunable(struct wpl_engine *engine, const struct options *options,
                               const struct option_use *use)
{
	char *key, *value;

	if (use->def->tunable != NULL) {
		key = must(strdup(use->def->tunable));
		value = tunable_value(options, use);
	} else {
		key = must(strndup(use->value, strcspn(use->value, "=")));
		value = must(strdup(use->value + strlen(key) + 1));
	}

	enum status status =
		use->origin != NULL ? check_config_key(engine, key, use->origin) : STATUS_OK;
	int error = status == STATUS_OK ? wpl_engine_set(engine, key, value) : 0;

	if (error != 0 && use->origin != NULL)
		status = fail_at(status_of(error), use->origin, "%s", wpl_engine_error(engine));
	else if (error != 0)
		status = fail(status_of(error), "--%s: %s", use->def->name,
		              wpl_engine_error(engine));
	free(key);
	free(value);
	return status;
}

static enum status set_tunables(struct wpl_engine *engine, const struct options *options,
                                bool from_config)
{
	const struct option_def *set = option_find("set");
	enum status status = STATUS_OK;

	for (uint32_t i = 0; i < options->n_uses && status == STATUS_OK; i++) {
		const struct option_use *use = &options->uses[i];

		if ((use->origin != NULL) == from_config &&
		    (use->def == set ||
		     (use->def->tunable != NULL && !is_superseded(options, use))))
			status = set_tunable(engine, options, use);
	}
	return status;
}

static enum status load_stage(struct wpl_engine *engine, const struct options *options,
                              const struct option_def *def)
{
	const struct option_use *use = options_first(options, def);
	uint32_t n_args;

	if (use == NULL)
		return STATUS_OK;

	const char **args = options_values(options, def, &n_args);
	int error = wpl_engine_load(engine, def->stage, args,
	                            def->traits & OPTION_NO_ARGUMENT ? 0 : n_args);
	enum status status = error == -ENOMEM ? STATUS_FAILED : STATUS_BAD_INPUT;

	free(args);
	if (error == 0)
		return STATUS_OK;
	if (!(def->traits & OPTION_PATH) || (def->traits & OPTION_NO_ARGUMENT))
		return fail_at(status, use->origin, "%s", wpl_engine_error(engine));
	fail_at(status, NAMES_ITS_FILE, "%s", wpl_engine_error(engine));
	if (use->origin != NULL)
		fail_at(status, use->origin, "that file is named here");
	return status;
}

/* Transactions are written by the ids stage, which then need have no rules. */
static enum status load_recorder(struct wpl_engine *engine, const struct options *options)
{
	int error = event_types_set(options->event_types, engine);

	if (error == 0 && options_first(options, option_find("ids")) == NULL)
		error = wpl_engine_load(engine, "ids", NULL, 0);
	return error == 0 ? STATUS_OK : engine_failure(engine, error);
}

enum status setup_engine(const struct options *options, struct wpl_engine_opts opts,
                         struct wpl_engine **engine)
{
	opts.size = sizeof(opts);
	opts.engine = options->engine;
	opts.log = on_log;

	*engine = NULL;
	int error = wpl_engine_create(&opts, engine);

	if (error != 0)
		return status_of(error);

	enum status status = set_tunables(*engine, options, true);

	if (status == STATUS_OK)
		status = set_tunables(*engine, options, false);
	if (status == STATUS_OK && (options->event_types & EVENT_TRANSACTIONS))
		status = load_recorder(*engine, options);
	for (const struct option_def *def = option_table; def->name != NULL; def++)
		if (status == STATUS_OK && def->stage != NULL)
			status = load_stage(*engine, options, def);
	if (status != STATUS_OK) {
		wpl_engine_destroy(*engine);
		*engine = NULL;
	}
	return status;
}
