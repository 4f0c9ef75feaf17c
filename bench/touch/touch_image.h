/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The touch stage: the least work that needs every byte of a packet.
 *
 * It adds up the bytes, and drops the packet unless the sum is the one that the packet carries. So
 * a byte that was not fetched, or is stale, shows in the verdict. It has no rules and no state.
 */
#ifndef BENCH_TOUCH_IMAGE_H
#define BENCH_TOUCH_IMAGE_H

/* The sum of all other bytes, big-endian, ends the Ethernet source address. */
#define WPL_TOUCH_SUM_AT 8

enum wpl_touch_counter {
	WPL_TOUCH_BAD_SUM
};

#endif
