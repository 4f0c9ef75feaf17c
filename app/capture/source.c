/* SPDX-License-Identifier: BSD-3-Clause */

#include "source.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include <zlib.h>

#include "error.h"

/* Small enough that the bytes are still in the second-level cache when they are parsed. */
#define CHUNK_BYTES ((size_t)128 * 1024)
#define IDLE_MS 50

struct gunzip {
	z_stream stream;
	bool between_members;
	bool damaged;
	uint8_t input[CHUNK_BYTES];
};

const char *source_name(const char *path)
{
	return strcmp(path, "-") == 0 ? "standard input" : path;
}

static uint64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

enum capture_status source_open(struct source *source, const char *path,
                                struct capture_error *error)
{
	bool is_stdin = strcmp(path, "-") == 0;
	struct stat info;

	*source = (struct source){.name = source_name(path)};
	/* Without O_NONBLOCK, opening a FIFO would wait for its writer, deaf to signals. */
	source->fd = is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	source->owns_fd = !is_stdin && source->fd >= 0;
	if (source->fd < 0 || fstat(source->fd, &info) != 0)
		return capture_cannot(error, CAPTURE_MISSING, source->name, "open", errno);
	if (isatty(source->fd))
		return capture_fail(error, CAPTURE_FOREIGN, source->name,
		                    "is a terminal; pipe a capture in, or name a file");
	source->may_wait = !S_ISREG(info.st_mode);
	source->idle_at_ms = now_ms() + IDLE_MS;
	source->at = source->end = source->window = malloc(SOURCE_MAX_VIEW + CHUNK_BYTES);
	return source->window ? CAPTURE_OK : capture_no_memory(error, source->name);
}

void source_close(struct source *source)
{
	if (source->gunzip)
		inflateEnd(&source->gunzip->stream);
	if (source->owns_fd)
		close(source->fd);
	free(source->gunzip);
	free(source->window);
	*source = (struct source){0};
}

/* The time runs from the last idle report, so that a steady trickle is flushed too. */
static bool await_input(struct source *source)
{
	struct pollfd watch = {.fd = source->fd, .events = POLLIN};
	uint64_t now = now_ms();

	if (poll(&watch, 1, now < source->idle_at_ms ? (int)(source->idle_at_ms - now) : 0) > 0)
		return true;
	source->idle_at_ms = now_ms() + IDLE_MS;
	return false;
}

static enum capture_status read_stored(struct source *source, uint8_t *into, size_t room,
                                       size_t *got, struct capture_error *error)
{
	ssize_t count;

	if (source->may_wait && !await_input(source))
		return CAPTURE_IDLE;
	count = read(source->fd, into, room);
	if (count < 0 && (errno == EINTR || errno == EAGAIN))
		return CAPTURE_IDLE;
	if (count < 0)
		return capture_cannot(error, CAPTURE_FAILED, source->name, "read", errno);
	*got = (size_t)count;
	source->stored_bytes += *got;
	return count ? CAPTURE_OK : CAPTURE_END;
}

/* Gives up to CHUNK_BYTES, and perhaps none even with CAPTURE_OK. */
static enum capture_status read_gzip(struct source *source, uint8_t *into, size_t *got,
                                     struct capture_error *error)
{
	struct gunzip *gunzip = source->gunzip;
	z_stream *stream = &gunzip->stream;
	enum capture_status status;
	size_t stored = 0;
	int result;

	/* Damage is reported one call late, so that the bytes before it are used. */
	if (gunzip->damaged)
		return capture_fail(error, CAPTURE_CORRUPT, source->name,
		                    "the gzip data is damaged (%s)",
		                    stream->msg ? stream->msg : "no reason given");
	/* Members may follow each other, and zeros may pad the last. */
	while (gunzip->between_members && stream->avail_in && *stream->next_in == 0) {
		stream->next_in++;
		stream->avail_in--;
	}
	if (gunzip->between_members && stream->avail_in) {
		inflateReset(stream);
		gunzip->between_members = false;
	}
	if (!gunzip->between_members) {
		stream->next_out = into;
		stream->avail_out = CHUNK_BYTES;
		result = inflate(stream, Z_NO_FLUSH);
		*got = CHUNK_BYTES - stream->avail_out;
		if (result == Z_MEM_ERROR)
			return capture_no_memory(error, source->name);
		if (result != Z_BUF_ERROR) {
			gunzip->between_members = result == Z_STREAM_END;
			gunzip->damaged = result != Z_STREAM_END && result != Z_OK;
			return CAPTURE_OK;
		}
	}

	status = read_stored(source, gunzip->input, CHUNK_BYTES, &stored, error);
	stream->next_in = gunzip->input;
	stream->avail_in = (uInt)stored;
	if (status == CAPTURE_END && !gunzip->between_members)
		return capture_fail(
			error, CAPTURE_CUT_SHORT, source->name,
			"is cut short inside its gzip data; every whole packet was read");
	return status;
}

static enum capture_status start_gzip(struct source *source, struct capture_error *error)
{
	const int gzip_only = 16 + MAX_WBITS;
	struct gunzip *gunzip = calloc(1, sizeof(*gunzip));

	if (!gunzip || inflateInit2(&gunzip->stream, gzip_only) != Z_OK) {
		free(gunzip);
		return capture_no_memory(error, source->name);
	}
	memcpy(gunzip->input, source->at, source_in_view(source));
	gunzip->stream.next_in = gunzip->input;
	gunzip->stream.avail_in = (uInt)source_in_view(source);
	source->gunzip = gunzip;
	source->end = source->at;
	return CAPTURE_OK;
}

/* The first bytes come into view as they are stored, and leave it again if they are gzip. */
static enum capture_status sniff(struct source *source, struct capture_error *error)
{
	const size_t magic_bytes = 2;

	while (source_in_view(source) < magic_bytes) {
		size_t got = 0;
		enum capture_status status =
			read_stored(source, source->window + source_in_view(source),
		                    magic_bytes - source_in_view(source), &got, error);

		if (status != CAPTURE_OK)
			return status;
		source->end += got;
	}
	source->sniffed = true;
	return source->at[0] == 0x1f && source->at[1] == 0x8b ? start_gzip(source, error)
	                                                      : CAPTURE_OK;
}

enum capture_status source_refill(struct source *source, size_t bytes, struct capture_error *error)
{
	enum capture_status status = source->sniffed ? CAPTURE_OK : sniff(source, error);
	size_t have = source_in_view(source);

	if (source->at != source->window)
		memmove(source->window, source->at, have);
	while (status == CAPTURE_OK && have < bytes) {
		uint8_t *into = source->window + have;
		size_t got = 0;

		status = source->gunzip ? read_gzip(source, into, &got, error)
		                        : read_stored(source, into, CHUNK_BYTES, &got, error);
		have += got;
	}
	source->at = source->window;
	source->end = source->window + have;
	return status;
}
