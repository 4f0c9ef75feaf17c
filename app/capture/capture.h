/* SPDX-License-Identifier: BSD-3-Clause */

/* What the capture reader and writer share. Each of them is used by one thread at a time. */
#ifndef CAPTURE_CAPTURE_H
#define CAPTURE_CAPTURE_H

#include <stdint.h>

/* A packet may be empty, and a damaged capture may give it a wire_len below its len. */
struct capture_packet {
	const uint8_t *data;
	uint64_t time_ns;  /* since 1970 */
	uint32_t len;      /* bytes at `data`; at most WPL_MAX_FRAME_BYTES */
	uint32_t wire_len; /* before any cut by a snap length */
	uint32_t link;     /* as wpl_engine_add_link() takes it */
};

/* What an interface, or a pcap file's header, says of its packets. */
struct capture_link {
	uint32_t link;     /* as wpl_engine_add_link() takes it */
	uint32_t fcs_bits; /* the top bits of a pcap header's link field: the length of the FCS */
};

/* Errors are negative, and each comes with a message that names the file. */
enum capture_status {
	CAPTURE_OK = 0,
	CAPTURE_PACKET = 1,
	CAPTURE_LINK = 2,
	CAPTURE_END = 3,
	CAPTURE_IDLE = 4,

	/* A bad file. */
	CAPTURE_MISSING = -1, /* cannot be opened, or a folder without captures */
	CAPTURE_EMPTY = -2,
	CAPTURE_FOREIGN = -3, /* not a capture, or of a format that we do not read */
	CAPTURE_CORRUPT = -4,
	CAPTURE_CUT_SHORT = -5,   /* ends inside a packet or a header */
	CAPTURE_MIXED_LINKS = -6, /* a second link type for one output */
	/* A failure while running: of a read, a write or an allocation. */
	CAPTURE_FAILED = -7,
};

struct capture_error {
	char message[1024];
};

#endif
