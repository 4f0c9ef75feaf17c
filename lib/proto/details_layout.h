/* SPDX-License-Identifier: BSD-3-Clause */

/* What an event carries of its transaction: this header, and fields that are padded to words. */
#ifndef WPL_PROTO_DETAILS_LAYOUT_H
#define WPL_PROTO_DETAILS_LAYOUT_H

#include <stdint.h>

/* A field is cut to the room that is left. */
#define WPL_DETAILS_MAX_BYTES 8192u

struct wpl_details {
	uint32_t proto;
	uint32_t tx;
	uint32_t numbers;                 /* the client's message's, and 16 bits up the server's */
	uint32_t flags;                   /* likewise */
	uint32_t length_low, length_high; /* of an HTTP response's body */
};

/* The word before a field's bytes has their number in its low half, and these above. */
#define WPL_DETAIL_FIELD_SHIFT 16u
#define WPL_DETAIL_OF_SERVER (1u << 24)
#define WPL_DETAIL_IS_CUT (1u << 25)

#endif
