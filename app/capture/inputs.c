/* SPDX-License-Identifier: BSD-3-Clause */

#include "inputs.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "error.h"
#include "parser.h"

static enum capture_status append(struct capture_inputs *inputs, const char *path,
                                  const struct stat *info, struct capture_error *error)
{
	struct capture_input input = {
		.regular = S_ISREG(info->st_mode),
		.bytes = (uint64_t)info->st_size,
		.device = info->st_dev,
		.inode = info->st_ino,
	};

	if (inputs->count == inputs->max) {
		size_t max = inputs->max ? 2 * inputs->max : 16;
		void *grown = reallocarray(inputs->files, max, sizeof(input));

		if (!grown)
			return capture_no_memory(error, path);
		inputs->files = grown;
		inputs->max = max;
	}
	input.path = strdup(path);
	if (!input.path)
		return capture_no_memory(error, path);
	inputs->files[inputs->count++] = input;
	return CAPTURE_OK;
}

static enum capture_status probe(const char *path, struct capture_error *error)
{
	struct parser parser;
	enum capture_status status = parser_open(&parser, path, error);

	if (status == CAPTURE_OK)
		status = parser_identify(&parser, error);
	parser_close(&parser);
	/* Damage is reported once everything else has been read. */
	return status == CAPTURE_CUT_SHORT || status == CAPTURE_CORRUPT || status == CAPTURE_IDLE
	               ? CAPTURE_OK
	               : status;
}

static enum capture_status cannot_open(const char *path, struct capture_error *error)
{
	return capture_cannot(error, CAPTURE_MISSING, source_name(path), "open", errno);
}

/* With the number that `tcpdump -C` appends, and the suffix of a compressor. */
static bool is_named_like_a_capture(const char *name)
{
	return fnmatch("*.@(pcap|pcapng|cap)*([0-9])?(.gz|.zst|.xz|.bz2|.lz4)", name,
	               FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

static enum capture_status add_entry(struct capture_inputs *inputs,
                                     const struct capture_reader_opts *opts, const char *path,
                                     struct capture_error *error)
{
	enum capture_status status = CAPTURE_FOREIGN;
	struct capture_error note;
	struct stat info;

	if (stat(path, &info) != 0)
		return cannot_open(path, error);
	if (S_ISREG(info.st_mode)) {
		status = probe(path, error);
		if (status == CAPTURE_OK)
			return append(inputs, path, &info, error);
		if ((status != CAPTURE_FOREIGN && status != CAPTURE_EMPTY) ||
		    is_named_like_a_capture(path))
			return status;
	}
	capture_fail(&note, status, path, "passed over: %s",
	             S_ISDIR(info.st_mode) ? "folders inside a folder are not read"
	                                   : "not a capture file");
	if (opts->warn)
		opts->warn(opts->user, note.message);
	return CAPTURE_OK;
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

static enum capture_status add_folder(struct capture_inputs *inputs,
                                      const struct capture_reader_opts *opts, const char *folder,
                                      struct capture_error *error)
{
	const char *separator = folder[strlen(folder) - 1] == '/' ? "" : "/";
	enum capture_status status = CAPTURE_OK;
	size_t count_before = inputs->count;
	struct dirent **entries;
	/* By version, so that a rotation's file 10 follows its file 9. */
	int count = scandir(folder, &entries, is_visible, versionsort);

	if (count < 0)
		return cannot_open(folder, error);
	for (int i = 0; i < count && status == CAPTURE_OK; i++) {
		char *path;

		if (asprintf(&path, "%s%s%s", folder, separator, entries[i]->d_name) < 0) {
			status = capture_no_memory(error, folder);
		} else {
			status = add_entry(inputs, opts, path, error);
			free(path);
		}
	}
	for (int i = 0; i < count; i++)
		free(entries[i]);
	free(entries);
	if (status == CAPTURE_OK && inputs->count == count_before)
		return capture_fail(error, CAPTURE_MISSING, folder,
		                    "the folder holds no pcap or pcapng file; name one that does");
	return status;
}

static enum capture_status add_path(struct capture_inputs *inputs,
                                    const struct capture_reader_opts *opts, const char *path,
                                    struct capture_error *error)
{
	bool is_stdin = strcmp(path, "-") == 0;
	enum capture_status status = CAPTURE_OK;
	struct stat info;

	if ((is_stdin ? fstat(STDIN_FILENO, &info) : stat(path, &info)) != 0)
		return cannot_open(path, error);
	if (!is_stdin && S_ISDIR(info.st_mode))
		return add_folder(inputs, opts, path, error);
	if (!is_stdin && S_ISREG(info.st_mode))
		status = probe(path, error);
	return status == CAPTURE_OK ? append(inputs, path, &info, error) : status;
}

enum capture_status capture_inputs_list(struct capture_inputs *inputs,
                                        const struct capture_reader_opts *opts,
                                        struct capture_error *error)
{
	enum capture_status status = CAPTURE_OK;

	for (uint32_t i = 0; i < opts->n_paths && status == CAPTURE_OK; i++)
		status = add_path(inputs, opts, opts->paths[i], error);
	return status;
}

void capture_inputs_free(struct capture_inputs *inputs)
{
	for (size_t i = 0; i < inputs->count; i++)
		free(inputs->files[i].path);
	free(inputs->files);
}
