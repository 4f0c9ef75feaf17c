/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Reads pcap and pcapng files, gzipped or not, as one sequence of packets in constant memory.
 *
 * libpcap's reader does not serve here: it refuses pcapng files whose interfaces differ in link
 * type or snap length, and it copies every packet through stdio.
 */
#ifndef CAPTURE_READER_H
#define CAPTURE_READER_H

#include <stdbool.h>

#include "capture.h"

struct capture_reader;

struct capture_reader_opts {
	/* Files, folders, or "-" for standard input, read in this order. They are copied. */
	const char *const *paths;
	uint32_t n_paths;
	/*
	 * Optional. Told of each file in a folder that is passed over for not being a capture, and
	 * of each error but the last. It is called for as long as the reader lives.
	 */
	void (*warn)(void *user, const char *message);
	void *user;
};

struct capture_progress {
	uint64_t bytes_read;  /* as stored, so before gzip is undone */
	uint64_t bytes_total; /* 0 when unknown, as with a pipe */
	const char *path;     /* of the file being read; lives as long as the reader */
};

/*
 * List the folders, and check that every regular file exists and begins as a capture does. Pipes
 * are not touched yet. Returns CAPTURE_OK or an error.
 */
enum capture_status capture_reader_open(const struct capture_reader_opts *opts,
                                        struct capture_reader **reader,
                                        struct capture_error *error);

/*
 * CAPTURE_PACKET: `packet` is filled in. Its bytes last until the next call.
 * CAPTURE_LINK:   a link not seen before is declared; see capture_reader_link(). This comes before
 *                 its first packet, and also when it has none.
 * CAPTURE_IDLE:   a pipe has run dry (said every 50 ms), or a signal came. Flush, and call again.
 * CAPTURE_END, or an error once every whole packet before it has been given. Both are final. The
 * error of a damaged or cut-short file waits until the files after it have been read too.
 */
enum capture_status capture_reader_next(struct capture_reader *reader,
                                        struct capture_packet *packet, struct capture_error *error);

/* The link that the last CAPTURE_LINK declared. */
struct capture_link capture_reader_link(const struct capture_reader *reader);

struct capture_progress capture_reader_progress(const struct capture_reader *reader);

/* Whether `path` is one of the regular files to be read, under any name: do not write to it. */
bool capture_reader_reads(const struct capture_reader *reader, const char *path);

/* `reader` may be NULL. */
void capture_reader_close(struct capture_reader *reader);

#endif
