/* SPDX-License-Identifier: BSD-3-Clause */

/* Writes a pcap file with nanosecond timestamps. Calls return CAPTURE_OK or an error. */
#ifndef CAPTURE_WRITER_H
#define CAPTURE_WRITER_H

#include "capture.h"

struct capture_writer;

/* Create or empty the file. "-" is standard output; ignore SIGPIPE to hear of a closed pipe. */
enum capture_status capture_writer_open(const char *path, struct capture_writer **writer,
                                        struct capture_error *error);

/* Before the first packet: keep at most so many bytes of each. */
void capture_writer_snap(struct capture_writer *writer, uint32_t snap_len);

/*
 * Pass on each link that the reader declares. The file takes the link of its first packet; with no
 * packets the first one declared, or else Ethernet.
 */
void capture_writer_declare(struct capture_writer *writer, struct capture_link link);

/* CAPTURE_MIXED_LINKS if the packet's link type is not the file's. */
enum capture_status capture_writer_put(struct capture_writer *writer,
                                       const struct capture_packet *packet,
                                       struct capture_error *error);

/* Hand the buffered packets to the system. */
enum capture_status capture_writer_flush(struct capture_writer *writer,
                                         struct capture_error *error);

/* Flush, close and free, whatever the result. `writer` may be NULL. */
enum capture_status capture_writer_close(struct capture_writer *writer,
                                         struct capture_error *error);

#endif
