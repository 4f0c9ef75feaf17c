/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The bytes of one file or pipe, with gzip undone, seen through a window that slides forward.
 *
 * Files are read and not mapped: one that shrinks meanwhile must give an error, not SIGBUS.
 */
#ifndef CAPTURE_SOURCE_H
#define CAPTURE_SOURCE_H

#include <stdbool.h>
#include <stddef.h>

#include "capture.h"

/* The most that can be in view at once. Pages of the window that no record needs stay untouched. */
#define SOURCE_MAX_VIEW (16u << 20)

struct source {
	const char *name;  /* for messages */
	const uint8_t *at; /* the bytes in view, up to `end` */
	const uint8_t *end;
	uint64_t stored_bytes; /* read from the file so far */

	uint8_t *window;
	struct gunzip *gunzip;
	int fd;
	bool owns_fd;
	bool may_wait;
	bool sniffed;
	uint64_t idle_at_ms;
};

/* "standard input" for "-", else the path itself. */
const char *source_name(const char *path);

/* `path` must outlive the source. Close the source whatever the result. */
enum capture_status source_open(struct source *source, const char *path,
                                struct capture_error *error);

/* Also takes a source that is all zero, and leaves it so. */
void source_close(struct source *source);

enum capture_status source_refill(struct source *source, size_t bytes, struct capture_error *error);

static inline size_t source_in_view(const struct source *source)
{
	return (size_t)(source->end - source->at);
}

/*
 * Bring `bytes` into view, which may move those already there. Besides CAPTURE_OK and errors:
 * CAPTURE_END if the file ends first, and CAPTURE_IDLE if the call should be made again.
 */
static inline enum capture_status source_need(struct source *source, size_t bytes,
                                              struct capture_error *error)
{
	return source_in_view(source) >= bytes ? CAPTURE_OK : source_refill(source, bytes, error);
}

#endif
