/* SPDX-License-Identifier: BSD-3-Clause */

#include "options.h"

#include <stdlib.h>
#include <string.h>

#define DEFAULT_MBCACHE 250

const struct option_def *option_find(const char *name)
{
	for (const struct option_def *def = option_table; def->name != NULL; def++)
		if (strcmp(def->name, name) == 0)
			return def;
	return NULL;
}

void options_init(struct options *options)
{
	*options = (struct options){
		.engine = "auto",
		.nb_cores = OPTION_UNSET,
		.socket = OPTION_UNSET,
		.mbcache = DEFAULT_MBCACHE,
	};
}

void options_free(struct options *options)
{
	for (uint32_t i = 0; i < options->n_uses; i++) {
		free(options->uses[i].value);
		free(options->uses[i].origin);
	}
	free(options->uses);
}

const struct option_use *options_first(const struct options *options, const struct option_def *def)
{
	for (uint32_t i = 0; i < options->n_uses; i++)
		if (options->uses[i].def == def)
			return &options->uses[i];
	return NULL;
}

const char **options_values(const struct options *options, const struct option_def *def,
                            uint32_t *count)
{
	const char **values = must(calloc(options->n_uses + 1, sizeof(*values)));

	*count = 0;
	for (uint32_t i = 0; i < options->n_uses; i++)
		if (options->uses[i].def == def && options->uses[i].value != NULL)
			values[(*count)++] = options->uses[i].value;
	return values;
}

bool options_offline(const struct options *options)
{
	return options_first(options, option_find("read")) != NULL;
}

uint32_t options_snap_len(const struct options *options)
{
	return options->snap_len != 0 ? options->snap_len : WPL_MAX_FRAME_BYTES;
}

uint32_t options_lanes(const struct options *options)
{
	return options->rxq != 0 ? options->rxq : 1;
}

/* A later setting replaces an earlier one, but rules or files must not get lost that way. */
static enum status check_repeat(const struct options *options, const struct option_def *def,
                                const char *origin)
{
	const struct option_use *earlier = options_first(options, def);

	if (earlier == NULL || (def->traits & OPTION_REPEATS))
		return STATUS_OK;
	if (earlier->origin != NULL)
		return fail_at(STATUS_BAD_INPUT, origin,
		               "%s is already set at %s; keep one of them", def->name,
		               earlier->origin);
	if (def->stage != NULL || (def->traits & OPTION_PATH))
		return fail(STATUS_BAD_INPUT, "--%s is given twice; keep one of them", def->name);
	return STATUS_OK;
}

enum status options_add(struct options *options, const struct option_def *def, const char *value,
                        const char *origin)
{
	enum status status = check_repeat(options, def, origin);

	if (status != STATUS_OK)
		return status;
	if ((def->traits & OPTION_PATH) && (value == NULL || value[0] == '\0'))
		return fail_at(STATUS_BAD_INPUT, origin, "--%s needs a file name", def->name);

	options->uses =
		must(reallocarray(options->uses, options->n_uses + 1, sizeof(*options->uses)));
	struct option_use *use = &options->uses[options->n_uses++];

	*use = (struct option_use){
		.def = def,
		.value = value != NULL ? must(strdup(value)) : NULL,
		.origin = origin != NULL ? must(strdup(origin)) : NULL,
	};
	return def->store != NULL ? def->store(use, (char *)options + def->offset) : STATUS_OK;
}
