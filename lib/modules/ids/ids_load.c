/* SPDX-License-Identifier: BSD-3-Clause */

/* Finding and reading the rule files, and telling the user what became of their rules. */
#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ids_rules.h"
#include "text/reader.h"
#include "text/unicode.h"

/* In all files together, those that are refused included. */
#define MAX_RULES 1000000u
#define MAX_COMPILED_MIB 512u
/* Of a threshold.config or a classification.config. */
#define MAX_ENTRIES 1000000u

/* Refusals with one cause. Its text is what stands before the colon. */
struct cause {
	uint32_t text;
	uint32_t rules;
};

struct loader {
	struct wpl_ids_compiler *compiler;
	struct wpl_ids_vector causes;
	struct wpl_ids_map cause_places;
	struct wpl_ids_vector pending; /* a rule's text so far */
	const char *path;
	uint32_t line;        /* on which that rule began */
	uint32_t rules;       /* of this file, loaded or not */
	uint32_t stray_lines; /* likewise */
	uint32_t all_rules;
};

int wpl_ids_read_lines(struct wpl_ids_compiler *compiler, const char *path,
                       bool (*take)(struct wpl_ids_compiler *, char *line, struct wpl_why *))
{
	struct wpl_text *text = wpl_text_open(path, WPL_COMMENTS_ANYWHERE);
	struct wpl_why why;
	bool good = true;
	int error = 0;

	if (!text)
		return -ENOMEM;
	wpl_text_limit(text, MAX_ENTRIES, "entries");
	for (char *line; good && (line = wpl_text_next(text));)
		good = take(compiler, line, &why);
	if (!good || wpl_text_error(text))
		error = wpl_build_error(compiler->build, path, wpl_text_line(text), "%s",
		                        good ? wpl_text_error(text) : why.text);
	wpl_text_close(text);
	return error;
}

static void count_cause(struct loader *loader, char *text)
{
	size_t len = strcspn(text, ":");
	const uint32_t *place = wpl_ids_map_find(&loader->cause_places, text, len);
	struct cause cause = {0, 1};

	text[len] = '\0';
	if (place && !loader->causes.failed) {
		((struct cause *)((char *)loader->causes.data + *place))->rules++;
		return;
	}
	cause.text = wpl_ids_keep_text(loader->compiler, text);
	wpl_ids_map_set(&loader->cause_places, text, len, WPL_IDS_PUSH(&loader->causes, cause));
}

static int refuse(struct loader *loader, uint32_t sid, struct wpl_why *why)
{
	struct wpl_ids_compiler *compiler = loader->compiler;
	char name[32] = "";

	if (sid)
		snprintf(name, sizeof(name), "sid %u: ", sid);
	if (compiler->strict || compiler->past_limit)
		return wpl_build_error(compiler->build, loader->path, loader->line, "%s%s", name,
		                       why->text);
	wpl_build_log(compiler->build, WPL_LOG_WARNING, "%s:%u: %s%s; the rule is refused",
	              loader->path, loader->line, name, why->text);
	compiler->refused++;
	count_cause(loader, why->text);
	return 0;
}

/* Of two rules with one sid, the higher revision stays, and else the first. */
static int keep(struct loader *loader, struct wpl_ids_draft *draft)
{
	struct wpl_ids_compiler *compiler = loader->compiler;
	struct wpl_ids_entry *entry = &draft->entry, *other;
	uint32_t key[2] = {entry->label.gid, entry->label.sid};
	const uint32_t *place = wpl_ids_map_find(&compiler->sids, key, sizeof(key));

	entry->rule.line = loader->line;
	entry->arrival = (uint32_t)(compiler->entries.bytes / sizeof(*entry));
	if (!place || compiler->entries.failed) {
		wpl_ids_map_set(&compiler->sids, key, sizeof(key),
		                WPL_IDS_PUSH(&compiler->entries, *entry));
		return 0;
	}
	other = (struct wpl_ids_entry *)((char *)compiler->entries.data + *place);
	wpl_refuse(&draft->why, "two rules have one sid: that with rev %u stays",
	           wpl_max(entry->label.rev, other->label.rev));
	if (entry->label.rev > other->label.rev)
		*other = *entry;
	return refuse(loader, entry->label.sid, &draft->why);
}

static int check_totals(struct loader *loader)
{
	const struct wpl_ids_compiler *compiler = loader->compiler;

	if (++loader->all_rules > MAX_RULES)
		return wpl_build_error(compiler->build, loader->path, loader->line,
		                       "more than %u rules in all, which is the limit", MAX_RULES);
	if ((compiler->image.bytes + compiler->texts.bytes) >> 20 >= MAX_COMPILED_MIB)
		return wpl_build_error(compiler->build, loader->path, loader->line,
		                       "the rules compile to more than %u MiB, which is the limit",
		                       MAX_COMPILED_MIB);
	return 0;
}

static int take_pending(struct loader *loader)
{
	struct wpl_ids_draft draft;
	enum wpl_ids_outcome outcome;
	int error;

	if (!loader->pending.bytes)
		return 0;
	error = check_totals(loader);
	if (error)
		return error;
	wpl_ids_append(&loader->pending, "", 1, 1);
	if (loader->pending.failed)
		return -ENOMEM;
	loader->pending.bytes = 0;
	draft = (struct wpl_ids_draft){.compiler = loader->compiler};
	loader->rules += wpl_ids_starts_rule(loader->pending.data);
	outcome = wpl_ids_parse(&draft, loader->pending.data);
	if (outcome == WPL_IDS_ACCEPTED)
		return keep(loader, &draft);
	if (outcome != WPL_IDS_SET_ASIDE)
		return refuse(loader, draft.entry.label.sid, &draft.why);
	loader->compiler->set_aside++;
	return 0;
}

/* A rule goes on, as in Snort 3, until a line closes it or another rule begins. */
static int take_line(struct loader *loader, const char *line, uint32_t number)
{
	size_t len = strlen(line);
	int error = wpl_ids_starts_rule(line) ? take_pending(loader) : 0;

	if (error)
		return error;
	if (loader->pending.bytes + len > WPL_TEXT_MAX_LINE_BYTES)
		return wpl_build_error(loader->compiler->build, loader->path, loader->line,
		                       "the rule is longer than %u bytes; does it lack its ')'?",
		                       WPL_TEXT_MAX_LINE_BYTES);
	if (loader->pending.bytes)
		wpl_ids_append(&loader->pending, " ", 1, 1);
	else
		loader->line = number;
	wpl_ids_append(&loader->pending, line, len, 1);
	if (loader->line == number && !wpl_ids_starts_rule(line)) {
		loader->stray_lines++;
		return take_pending(loader);
	}
	return line[len - 1] == ')' ? take_pending(loader) : 0;
}

static int load_file(struct loader *loader, const char *path)
{
	const struct wpl_build *build = loader->compiler->build;
	struct wpl_text *text = wpl_text_open(path, WPL_COMMENTS_WHOLE_LINE);
	int error = 0;

	if (!text)
		return -ENOMEM;
	loader->path = path;
	loader->rules = loader->stray_lines = 0;
	for (char *line; !error && (line = wpl_text_next(text));) {
		wpl_plain_spaces(line, true);
		line = wpl_ids_trim(line);
		if (*line && *line != '#')
			error = take_line(loader, line, wpl_text_line(text));
		if (!loader->rules && loader->stray_lines > 20)
			break;
	}
	if (!error && wpl_text_error(text))
		error = wpl_build_error(build, path, wpl_text_line(text), "%s",
		                        wpl_text_error(text));
	if (!error)
		error = take_pending(loader);
	if (!error && loader->stray_lines && !loader->rules)
		error = wpl_build_error(build, path, loader->line,
		                        "no line is a rule: give Suricata or Snort rules");
	wpl_text_close(text);
	return error;
}

static int is_rule_file(const struct dirent *entry)
{
	return fnmatch("*.rules", entry->d_name, FNM_PERIOD | FNM_CASEFOLD) == 0 ||
	       fnmatch("*.rules.gz", entry->d_name, FNM_PERIOD | FNM_CASEFOLD) == 0;
}

static int compare_names(const struct dirent **a, const struct dirent **b)
{
	return strcmp((*a)->d_name, (*b)->d_name);
}

static int load_folder(struct loader *loader, const char *folder)
{
	const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
	struct dirent **entries;
	int count = scandir(folder, &entries, is_rule_file, compare_names), error = 0;

	if (count <= 0)
		error = wpl_build_error(loader->compiler->build, folder, 0, "%s",
		                        count ? strerror(errno)
		                              : "no *.rules or *.rules.gz is here");
	for (int i = 0; i < count; i++) {
		char *path = NULL;

		if (!error)
			error = asprintf(&path, "%s%s%s", folder, slash, entries[i]->d_name) < 0
			                ? -ENOMEM
			                : load_file(loader, path);
		free(path);
		free(entries[i]);
	}
	if (count >= 0)
		free(entries);
	return error;
}

static bool is_folder(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static int read_classes_beside(struct wpl_ids_compiler *compiler, const char *rules)
{
	const char *slash = strrchr(rules, '/');
	bool folder = is_folder(rules);
	int len = folder ? (int)strlen(rules) : slash ? (int)(slash + 1 - rules) : 0, error = 0;
	char *path;

	if (asprintf(&path, "%.*s%sclassification.config", len, rules, folder ? "/" : "") < 0)
		return -ENOMEM;
	if (access(path, F_OK) == 0)
		error = wpl_ids_read_classes(compiler, path);
	free(path);
	return error;
}

static int read_settings(struct wpl_ids_compiler *compiler)
{
	const struct wpl_build *build = compiler->build;
	const char *classes = wpl_build_text(build, "ids.classification");
	const char *thresholds = wpl_build_text(build, "ids.threshold");
	struct wpl_why why;
	int error;

	if (!wpl_ids_define_variables(compiler, wpl_build_text(build, "ids.vars"), &why))
		return wpl_build_error(build, NULL, 0, "%s", why.text);
	error = wpl_ids_read_classes(compiler, NULL);
	if (!error && *classes)
		error = wpl_ids_read_classes(compiler, classes);
	for (uint32_t i = 0; i < build->n_args && !error && !*classes; i++)
		error = read_classes_beside(compiler, build->args[i]);
	return !error && *thresholds ? wpl_ids_read_thresholds(compiler, thresholds) : error;
}

static int compare_causes(const void *a, const void *b)
{
	const struct cause *left = a, *right = b;

	if (left->rules != right->rules)
		return left->rules > right->rules ? -1 : 1;
	return left->text < right->text ? -1 : 1;
}

static void sum_up(const struct loader *loader)
{
	const struct wpl_ids_compiler *compiler = loader->compiler;
	const struct wpl_build *build = compiler->build;
	struct cause *causes = loader->causes.data;
	size_t count = compiler->texts.failed ? 0 : loader->causes.bytes / sizeof(*causes);

	if (build->n_args && !loader->all_rules)
		wpl_build_log(build, WPL_LOG_WARNING, "%s: no rules, so nothing can raise an alert",
		              build->args[0]);
	if (compiler->set_aside)
		wpl_build_log(build, WPL_LOG_INFO,
		              "ids: %u set aside: rules on Suricata's own decoder, stream and "
		              "application events",
		              compiler->set_aside);
	if (!count)
		return;
	wpl_build_log(build, WPL_LOG_INFO, "ids: %u refused, by reason:", compiler->refused);
	qsort(causes, count, sizeof(*causes), compare_causes);
	for (size_t i = 0; i < count; i++)
		wpl_build_log(build, WPL_LOG_INFO, "%8u  %s", causes[i].rules,
		              (char *)compiler->texts.data + causes[i].text);
}

int wpl_ids_load(struct wpl_ids_compiler *compiler)
{
	const struct wpl_build *build = compiler->build;
	struct loader loader = {.compiler = compiler};
	int error = read_settings(compiler);

	for (uint32_t i = 0; i < build->n_args && !error; i++)
		error = (is_folder(build->args[i]) ? load_folder : load_file)(&loader,
		                                                              build->args[i]);
	if (!error)
		sum_up(&loader);
	wpl_ids_map_free(&loader.cause_places);
	free(loader.causes.data);
	free(loader.pending.data);
	return error;
}
