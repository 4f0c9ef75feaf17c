/* SPDX-License-Identifier: BSD-3-Clause */

#include "reader.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "error.h"
#include "inputs.h"
#include "parser.h"

#define N_LINKS (2 * WPL_LINK_SWAPPED)

struct capture_reader {
	struct parser parser;
	bool file_is_open;
	struct capture_inputs inputs;
	size_t files_opened;
	uint64_t bytes_of_closed_files;
	uint64_t bytes_total;
	struct capture_link declared;
	void (*warn)(void *user, const char *message);
	void *user;
	bool ended;
	enum capture_status final_status; /* CAPTURE_END, or the latest error */
	struct capture_error final_error;
	uint8_t links_seen[N_LINKS / 8];
};

static uint64_t total_bytes(const struct capture_inputs *inputs)
{
	uint64_t total = 0;

	for (size_t i = 0; i < inputs->count; i++) {
		if (!inputs->files[i].regular)
			return 0;
		total += inputs->files[i].bytes;
	}
	return total;
}

enum capture_status capture_reader_open(const struct capture_reader_opts *opts,
                                        struct capture_reader **reader, struct capture_error *error)
{
	struct capture_reader *made = calloc(1, sizeof(*made));
	enum capture_status status;

	*reader = NULL;
	if (!made)
		return capture_no_memory(error, "capture reader");
	status = capture_inputs_list(&made->inputs, opts, error);
	if (status != CAPTURE_OK) {
		capture_reader_close(made);
		return status;
	}
	made->bytes_total = total_bytes(&made->inputs);
	made->warn = opts->warn;
	made->user = opts->user;
	made->final_status = CAPTURE_END;
	*reader = made;
	return CAPTURE_OK;
}

static enum capture_status open_next_file(struct capture_reader *reader,
                                          struct capture_error *error)
{
	reader->bytes_of_closed_files += reader->parser.source.stored_bytes;
	parser_close(&reader->parser);
	reader->file_is_open = reader->files_opened < reader->inputs.count;
	if (!reader->file_is_open)
		return CAPTURE_END;
	return parser_open(&reader->parser, reader->inputs.files[reader->files_opened++].path,
	                   error);
}

static bool declare_if_new(struct capture_reader *reader, struct capture_link declared)
{
	uint8_t *seen = &reader->links_seen[declared.link / 8];
	uint8_t bit = (uint8_t)(1u << declared.link % 8);

	if (*seen & bit)
		return false;
	*seen |= bit;
	reader->declared = declared;
	return true;
}

static void keep_error(struct capture_reader *reader, enum capture_status status,
                       const struct capture_error *error)
{
	if (reader->final_status != CAPTURE_END && reader->warn)
		reader->warn(reader->user, reader->final_error.message);
	reader->final_status = status;
	reader->final_error = *error;
}

/* The file has ended, well or badly. Damage to one is no reason to lose those after it. */
static void leave_file(struct capture_reader *reader, enum capture_status status,
                       struct capture_error *error)
{
	if (status == CAPTURE_CUT_SHORT || status == CAPTURE_CORRUPT) {
		keep_error(reader, status, error);
		status = CAPTURE_END;
	}
	if (status == CAPTURE_END)
		status = open_next_file(reader, error);
	if (status < 0)
		keep_error(reader, status, error);
	reader->ended = status != CAPTURE_OK;
}

enum capture_status capture_reader_next(struct capture_reader *reader,
                                        struct capture_packet *packet, struct capture_error *error)
{
	while (!reader->ended) {
		enum capture_status status = reader->file_is_open
		                                     ? parser_next(&reader->parser, packet, error)
		                                     : CAPTURE_END;

		if (status == CAPTURE_PACKET || status == CAPTURE_IDLE)
			return status;
		if (status != CAPTURE_LINK)
			leave_file(reader, status, error);
		else if (declare_if_new(reader, reader->parser.declared))
			return CAPTURE_LINK;
	}
	if (reader->final_status != CAPTURE_END)
		*error = reader->final_error;
	return reader->final_status;
}

struct capture_link capture_reader_link(const struct capture_reader *reader)
{
	return reader->declared;
}

struct capture_progress capture_reader_progress(const struct capture_reader *reader)
{
	size_t current = reader->files_opened ? reader->files_opened - 1 : 0;
	struct capture_progress progress = {
		.bytes_read = reader->bytes_of_closed_files + reader->parser.source.stored_bytes,
		.bytes_total = reader->bytes_total,
		.path = reader->inputs.count ? source_name(reader->inputs.files[current].path) : "",
	};

	/* A file may grow while it is read. */
	if (progress.bytes_total && progress.bytes_total < progress.bytes_read)
		progress.bytes_total = progress.bytes_read;
	return progress;
}

bool capture_reader_reads(const struct capture_reader *reader, const char *path)
{
	struct stat info;

	if (stat(path, &info) != 0)
		return false;
	for (size_t i = 0; i < reader->inputs.count; i++) {
		const struct capture_input *input = &reader->inputs.files[i];

		if (input->regular && input->device == info.st_dev && input->inode == info.st_ino)
			return true;
	}
	return false;
}

void capture_reader_close(struct capture_reader *reader)
{
	if (!reader)
		return;
	parser_close(&reader->parser);
	capture_inputs_free(&reader->inputs);
	free(reader);
}
