/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Which of many byte strings occur in a buffer: the compiler. literals_dp.h has the scan.
 *
 * Every literal is keyed on a window of its own bytes, the one least likely to occur in traffic:
 * 8 bytes if it has as many, else 4, 2 or 1. The scan tests all positions of a buffer at once
 * against a filter of the keys, and compares whole literals only where a key may start. No state
 * passes from one byte to the next, so the threads of a group share a buffer evenly.
 *
 * A set takes about 50 bytes for each literal besides its text, and 16 KiB more if it has literals
 * shorter than 4 bytes. It is immutable, and holds no pointers.
 */
#ifndef WPL_LITERALS_H
#define WPL_LITERALS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "literals_image.h"

#define WPL_LITERAL_MAX_BYTES 65535u

struct wpl_literal {
	const uint8_t *bytes;
	uint32_t len;    /* from 1 to WPL_LITERAL_MAX_BYTES */
	uint32_t id;     /* below UINT32_MAX; literals may share one */
	uint32_t offset; /* it starts here or later */
	uint32_t depth;  /* it ends within so many bytes of `offset`; 0: anywhere */
	bool nocase;     /* ASCII letters match in either case */
};

/*
 * Compile `count` literals, which may be none. The set is `(*set)->bytes` long, may be copied to
 * any address that is a multiple of WPL_LITERALS_ALIGN, and is freed with free().
 *
 * Returns 0, -EINVAL for a bad length or id, -E2BIG if the set would pass 4 GiB, or -ENOMEM.
 */
int wpl_literals_compile(const struct wpl_literal *literals, uint32_t count,
                         struct wpl_literal_set **set);

#endif
