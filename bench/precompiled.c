/* SPDX-License-Identifier: BSD-3-Clause */

#include "precompiled.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "core/engine.h"
#include "util.h"

extern const struct wpl_catalog wpl_builtin_catalog;
extern const struct wpl_module wpl_ids_module;

/* Kept until the process ends. */
struct entry {
	struct entry *next;
	char *key;
	struct wpl_compiled compiled;
};

static struct entry *entries;

/* The files, whose names are reused, and the settings that the compiler reads. */
static char *describe(const struct wpl_build *build)
{
	const struct wpl_setting *setting;
	char *key = NULL;
	size_t len;
	FILE *out = open_memstream(&key, &len);

	for (uint32_t i = 0; out && i < build->n_args; i++) {
		struct stat file = {0};

		stat(build->args[i], &file);
		fprintf(out, "%s %ju %jd\n", build->args[i], (uintmax_t)file.st_ino,
		        (intmax_t)file.st_size);
	}
	for (uint32_t i = 0; out && (setting = wpl_engine_setting(build->engine, i)); i++) {
		if (strncmp(setting->key, "ids.", 4) != 0 &&
		    !is_among(setting->key, "rules.strict,flow.max_flows"))
			continue;
		if (setting->choices && !*setting->choices)
			fprintf(out, "%s\n", wpl_build_text(build, setting->key));
		else
			fprintf(out, "%" PRIu64 "\n", wpl_build_setting(build, setting->key));
	}
	if (!out || fclose(out))
		die(EXIT_FAILED, "out of memory");
	return key;
}

static void *duplicate(const void *bytes, size_t size)
{
	return memcpy(allocate(size + 1, 1), bytes, size);
}

static int compile(const struct wpl_build *build, struct wpl_compiled *out)
{
	char *key = describe(build);
	struct entry *entry = entries;

	while (entry && strcmp(entry->key, key) != 0)
		entry = entry->next;
	if (entry) {
		free(key);
	} else {
		int error = wpl_ids_module.compile(build, out);

		if (error) {
			wpl_ids_module.release(out->host);
			free(key);
			return error;
		}
		entry = allocate(1, sizeof(*entry));
		*entry = (struct entry){entries, key, *out};
		entries = entry;
	}
	/* The engine frees these two. */
	*out = entry->compiled;
	out->image = duplicate(out->image, out->image_bytes);
	out->rule_lines = duplicate(out->rule_lines, out->n_rules * sizeof(*out->rule_lines));
	return wpl_build_need(build, "l7");
}

const struct wpl_catalog *precompiled_catalog(void)
{
	static const struct wpl_module *modules[WPL_MAX_MODULES];
	static struct wpl_catalog catalog;
	static struct wpl_module ids;

	ids = wpl_ids_module;
	ids.compile = compile;
	ids.release = NULL;
	catalog = wpl_builtin_catalog;
	for (uint32_t i = 0; i < catalog.n_modules; i++)
		modules[i] = catalog.modules[i] == &wpl_ids_module ? &ids : catalog.modules[i];
	catalog.modules = modules;
	return &catalog;
}
