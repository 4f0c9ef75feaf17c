/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Finding pattern files, and sharing their expressions out among a few automata. One for all would
 * be far too large, since each expression with a gap in it can double the states. So each joins the
 * first group that stays small with it, or else begins a new one.
 */
#include <errno.h>
#include <fnmatch.h>
#include <fts.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "l7_patterns.h"
#include "modules/flow/apps.h"

/* Of a group of several. The last few groups may grow as large as one expression may. */
#define GROUP_STATES 4096u
/* Ten times what all of l7-filter's own patterns take. */
#define MAX_WORK 600000000u
/* Links can make a small tree endless. */
#define MAX_FOLDER_ENTRIES 100000u

static int join_group(struct wpl_l7_patterns *patterns, struct wpl_dfa *group,
                      const struct wpl_dfa *dfa, uint32_t max_states)
{
	struct wpl_dfa both;
	int error = wpl_dfa_unite(&both, group, dfa, max_states);

	patterns->work += (uint64_t)(error ? max_states : both.n_states) * group->n_columns;
	if (!error) {
		wpl_dfa_free(group);
		*group = both;
	}
	return error;
}

/* Takes the automaton over. */
static bool place(struct wpl_l7_patterns *patterns, struct wpl_dfa *dfa, struct wpl_why *why)
{
	bool last_resort = patterns->n_groups == WPL_L7_MAX_GROUPS;
	uint32_t max_states = last_resort ? WPL_L7_MAX_STATES : GROUP_STATES;
	int error = -E2BIG;

	for (uint32_t i = 0; i < patterns->n_groups && error; i++)
		if (patterns->groups[i].n_states + dfa->n_states <= max_states)
			error = join_group(patterns, &patterns->groups[i], dfa, max_states);
	if (error && !last_resort) {
		patterns->groups[patterns->n_groups++] = *dfa;
		return true;
	}
	wpl_dfa_free(dfa);
	return !error || wpl_refuse(why,
	                            "with the patterns before it, this one would overflow all %u "
	                            "automata; anchor it with ^, or load fewer",
	                            WPL_L7_MAX_GROUPS);
}

static bool add_pattern(struct wpl_l7_patterns *patterns, const struct wpl_l7_file *file,
                        struct wpl_why *why)
{
	uint32_t app = wpl_app_id(wpl_app_usual_name(file->name));
	struct wpl_dfa dfa;

	if (!app)
		return wpl_refuse(why, "there are too many names; load fewer patterns");
	if (!wpl_dfa_compile(&dfa, file->pattern, strlen(file->pattern), file->flags,
	                     patterns->n_patterns, WPL_L7_MAX_STATES, why))
		return false;
	if (dfa.start[WPL_SIDE_EDGE] == WPL_REGEX_DFA_MATCH) {
		wpl_dfa_free(&dfa);
		return wpl_refuse(
			why, "the pattern matches before any byte, so it would name every flow");
	}
	if (!place(patterns, &dfa, why))
		return false;
	patterns->apps[patterns->n_patterns++] = app;
	return true;
}

static bool is_within_limits(const struct wpl_l7_patterns *patterns, struct wpl_why *why)
{
	if (patterns->n_patterns + patterns->n_refused == WPL_L7_MAX_PATTERNS)
		return wpl_refuse(why, "more than %u pattern files, which is the limit",
		                  WPL_L7_MAX_PATTERNS);
	return patterns->work <= MAX_WORK ||
	       wpl_refuse(why,
	                  "combining the patterns takes more than %u steps, which is the limit; "
	                  "anchor them with ^, or load fewer",
	                  MAX_WORK);
}

static int load_file(const struct wpl_build *build, struct wpl_l7_patterns *patterns,
                     const char *path, bool in_folder)
{
	struct wpl_l7_file file;
	struct wpl_why why;
	bool loaded = wpl_l7_read_file(path, &file, &why);
	bool has_room = is_within_limits(patterns, &why);

	loaded = loaded && has_room && add_pattern(patterns, &file, &why);
	free(file.pattern);
	if (loaded && file.ends_in_space)
		wpl_build_log(build, WPL_LOG_WARNING,
		              "%s:%u: the space at the end is part of the pattern; "
		              "remove it, or write \\x20",
		              path, file.line);
	if (loaded)
		return 0;
	if (!in_folder || !has_room || !file.line || wpl_build_setting(build, "rules.strict"))
		return wpl_build_error(build, path, file.line, "%s", why.text);
	wpl_build_log(build, WPL_LOG_WARNING, "%s:%u: refused: %s", path, file.line, why.text);
	patterns->n_refused++;
	return 0;
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

static bool is_pattern_file(const FTSENT *entry)
{
	return entry->fts_info != FTS_D && entry->fts_info != FTS_DP &&
	       !fnmatch("*.pat?(.gz)", entry->fts_name, FNM_EXTMATCH | FNM_CASEFOLD);
}

static int load_folder(const struct wpl_build *build, struct wpl_l7_patterns *patterns,
                       const char *path)
{
	FTS *walk = fts_open((char *[]){(char *)path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, by_name);
	uint32_t before = patterns->n_patterns, entries = 0;
	int error = walk ? 0 : -ENOMEM;

	for (FTSENT *entry; !error && (entry = fts_read(walk));) {
		if (entry->fts_info != FTS_DP && entry->fts_level && ++entries > MAX_FOLDER_ENTRIES)
			error = wpl_build_error(
				build, path, 0,
				"more than %u files and folders, which is the limit; "
				"name the folder of the patterns itself",
				MAX_FOLDER_ENTRIES);
		else if (entry->fts_level && entry->fts_name[0] == '.')
			fts_set(walk, entry, FTS_SKIP);
		else if (entry->fts_info == FTS_DNR)
			error = wpl_build_error(build, entry->fts_path, 0,
			                        "cannot read the folder: %s",
			                        strerror(entry->fts_errno));
		else if (is_pattern_file(entry))
			error = load_file(build, patterns, entry->fts_path, true);
	}
	if (walk)
		fts_close(walk);
	if (!error && patterns->n_patterns == before)
		return wpl_build_error(build, path, 0, "the folder has no *.pat file that loads");
	return error;
}

int wpl_l7_load_patterns(const struct wpl_build *build, struct wpl_l7_patterns *patterns)
{
	int error = 0;

	for (uint32_t i = 0; i < build->n_args && !error; i++) {
		struct stat status;

		if (!stat(build->args[i], &status) && S_ISDIR(status.st_mode))
			error = load_folder(build, patterns, build->args[i]);
		else
			error = load_file(build, patterns, build->args[i], false);
	}
	return error;
}

void wpl_l7_free_patterns(struct wpl_l7_patterns *patterns)
{
	while (patterns->n_groups)
		wpl_dfa_free(&patterns->groups[--patterns->n_groups]);
}
