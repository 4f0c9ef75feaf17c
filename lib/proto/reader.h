/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Reading nested binary fields from the front of a text. A read past the end leaves the text
 * *broken*, with NULL data, and all later reads from it give 0 or another broken text.
 */
#ifndef WPL_PROTO_READER_H
#define WPL_PROTO_READER_H

#include "digest.h"
#include "message.h"

WPL_DP struct wpl_text wpl_read_bytes(struct wpl_text *from, uint32_t len)
{
	struct wpl_text part = wpl_text_of(from->data, len);

	if (!from->data || len > from->len)
		return *from = wpl_text_of(NULL, 0);
	*from = wpl_text_of(from->data + len, from->len - len);
	return part;
}

WPL_DP uint32_t wpl_read_number(struct wpl_text *from, uint32_t bytes)
{
	struct wpl_text number = wpl_read_bytes(from, bytes);

	return number.data ? wpl_number_at(number.data, bytes) : 0;
}

/* Bytes that follow their number, which takes `bytes` itself. */
WPL_DP struct wpl_text wpl_read_vector(struct wpl_text *from, uint32_t bytes)
{
	return wpl_read_bytes(from, wpl_read_number(from, bytes));
}

WPL_DP_CALL void wpl_draft_decimal(struct wpl_draft *draft, uint32_t value)
{
	uint32_t digits = 1;

	for (uint32_t rest = value; rest > 9; rest /= 10)
		digits++;
	WPL_ROLLED
	for (uint32_t i = digits; i; i--, value /= 10)
		*wpl_draft_at(draft, draft->used + i - 1) = (uint8_t)('0' + value % 10);
	draft->used += digits;
}

/* Two digits for each byte, with `ten` as the first letter, and with `joint` between unless 0. */
WPL_DP_CALL void wpl_draft_hex(struct wpl_draft *draft, struct wpl_text bytes, uint8_t ten,
                               uint8_t joint)
{
	uint32_t width = joint ? 3 : 2, len = bytes.len ? bytes.len * width - (joint != 0) : 0;

	WPL_SPREAD(i, len) {
		uint32_t digit = bytes.data[i / width] >> (i % width ? 0 : 4) & 15;

		*wpl_draft_at(draft, draft->used + i) = (uint8_t)(i % width == 2 ? joint
		                                                  : digit < 10   ? '0' + digit
		                                                               : ten + digit - 10);
	}
	draft->used += len;
}

/* A field with the digest of some bytes, in small letters. */
WPL_DP void wpl_draft_digest(struct wpl_draft *draft, uint32_t field, enum wpl_digest_kind kind,
                             struct wpl_text bytes, uint8_t joint)
{
	uint8_t digest[WPL_DIGEST_MAX_BYTES];
	uint32_t at = draft->used;

	wpl_group_sync();
	wpl_digest(kind, bytes.data, bytes.len, digest);
	wpl_draft_hex(draft, wpl_text_of(digest, kind), 'a', joint);
	wpl_draft_close(draft, field, at);
}

#endif
