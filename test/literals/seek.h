/* SPDX-License-Identifier: BSD-3-Clause */

/* A stage that scans each packet for literals. Its line is a hash of the ids, in their order. */
#ifndef TEST_LITERALS_SEEK_H
#define TEST_LITERALS_SEEK_H

/* Offsets in a packet. The bytes around the buffer are there to be ignored. */
enum {
	SEEK_LEAD = 0,   /* bytes between this header and the buffer */
	SEEK_TRAIL = 1,  /* bytes behind the buffer */
	SEEK_OFFSET = 2, /* four bytes, big-endian: the buffer's offset */
	SEEK_HEADER = 16,
};

#define SEEK_NOTHING 1u
#define SEEK_MIX(hash, id) (((hash) ^ (id)) * 16777619u + 1)

/* What the stage takes as its image when it is loaded, and the catalog that has it. */
extern const struct wpl_literal_set *seek_set;
extern const struct wpl_catalog seek_catalog;

#endif
