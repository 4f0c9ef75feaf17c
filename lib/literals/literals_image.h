/* SPDX-License-Identifier: BSD-3-Clause */

/* The layout of a compiled set of literals, and the hashes on which compiler and scan agree. */
#ifndef WPL_LITERALS_IMAGE_H
#define WPL_LITERALS_IMAGE_H

#include "dp/layout.h"

#define WPL_LITERALS_ALIGN 16u

/*
 * Most literals of under 4 bytes are tied to the start of their buffer. Only the others are looked
 * for from this offset on.
 */
#define WPL_LITERALS_NEAR 64u
#define WPL_LITERALS_PAIR_BYTES (65536u / 8)

struct WPL_ALIGNED(16) wpl_literal_entry {
	uint32_t hash; /* of its key */
	uint32_t id;
	uint32_t first; /* the offsets at which its key may stand */
	uint32_t last;
	uint32_t text; /* padded to 8 bytes, and in lower case if `nocase` */
	uint32_t len;
	uint32_t key_at;
	uint32_t nocase;
};

/* Tables are named by their distance in bytes from this header. */
struct WPL_ALIGNED(16) wpl_literal_set {
	uint32_t bytes; /* a multiple of WPL_LITERALS_ALIGN */
	uint32_t count;
	uint32_t longest;
	uint32_t key_widths; /* those in use, ORed */
	uint32_t last;       /* no key stands at a later offset */
	uint32_t last_short; /* the same for keys of 1 or 2 bytes */
	/*
	 * Keys of 4 and 8 bytes: 32-bit words. The first 4 bytes pick the word and the whole key
	 * three bits in it, so one read serves both widths.
	 */
	uint32_t filter;
	uint32_t filter_shift;
	/* Shorter keys: a bit for each pair of bytes; one table for near offsets, one for far. */
	uint32_t pairs;
	/* For each bucket its first entry, and after the last bucket the count. */
	uint32_t buckets;
	uint32_t bucket_shift;
	uint32_t entries;
};

#define WPL_LITERAL_CASE_BITS 0x20202020
#define WPL_LITERAL_MIX 0x9e3779b1u
#define WPL_LITERAL_MIX_LOW 0x2c1b3c6du
#define WPL_LITERAL_MIX_HIGH 0x85ebca6bu
#define WPL_LITERAL_BITS_AT(width) ((width) == 8 ? 17 : 0)
#define WPL_LITERAL_BITS 3u

/* `window` holds the key's first byte lowest. Bit 5 of each byte is ignored, and with it case. */
WPL_DP uint32_t wpl_literal_hash(uint64_t window, uint32_t width)
{
	uint32_t low = (uint32_t)window | WPL_LITERAL_CASE_BITS;
	uint32_t high = (uint32_t)(window >> 32) | WPL_LITERAL_CASE_BITS;

	if (width < 4)
		return (low & (width == 1 ? 0xffu : 0xffffu)) * WPL_LITERAL_MIX;
	return width == 4 ? low * WPL_LITERAL_MIX
	                  : low * WPL_LITERAL_MIX_LOW + high * WPL_LITERAL_MIX_HIGH;
}

/* A key's bits in its filter word, from parts of the hash that did not pick the word. */
WPL_DP uint32_t wpl_literal_bit(uint32_t hash, uint32_t width, uint32_t which)
{
	return hash >> (WPL_LITERAL_BITS_AT(width) + 5 * which) & 31;
}

#endif
