/* SPDX-License-Identifier: BSD-3-Clause */

/* MIME's transfer encodings (RFC 2045, 6), a line at a time. A whole group calls. */
#ifndef WPL_PROTO_MIME_H
#define WPL_PROTO_MIME_H

#include "uri.h"

/* 64 if it is no digit. */
WPL_DP uint32_t wpl_base64_value(uint8_t c)
{
	if ((uint8_t)(c - 'A') < 26)
		return c - (uint32_t)'A';
	if ((uint8_t)(c - 'a') < 26)
		return c - (uint32_t)'a' + 26;
	if (wpl_is_decimal(c))
		return c - (uint32_t)'0' + 52;
	return c == '+' ? 62 : c == '/' ? 63 : 64;
}

/* Returns the bytes written. `*carry` has the bits left over in its low byte, and their number
 * above. */
WPL_DP uint32_t wpl_mime_base64(struct wpl_text line, uint8_t *out, uint32_t *carry)
{
	uint32_t bits = *carry & 0xff, n_bits = *carry >> 8, clean = 0, len;

	if (!n_bits)
		WPL_FIND(clean, i, 0, line.len, wpl_base64_value(line.data[i]) == 64);
	len = clean / 4 * 3;
	WPL_SPREAD(i, len) {
		const uint8_t *pair = line.data + i / 3 * 4 + i % 3;

		out[i] = (uint8_t)((wpl_base64_value(pair[0]) << 6 | wpl_base64_value(pair[1])) >>
		                   (4 - i % 3 * 2));
	}
	for (uint32_t i = clean / 4 * 4; i < line.len; i++) {
		uint32_t value = wpl_base64_value(line.data[i]);

		if (line.data[i] == '=')
			n_bits = 0;
		if (value == 64)
			continue;
		bits = bits << 6 | value;
		n_bits += 6;
		if (n_bits >= 8)
			out[len++] = (uint8_t)(bits >> (n_bits -= 8));
	}
	*carry = n_bits << 8 | (bits & 0xff);
	return len;
}

/* Likewise, for a line without its soft break. */
WPL_DP uint32_t wpl_mime_quoted(struct wpl_text line, uint8_t *out)
{
	uint32_t len = 0;

	for (uint32_t at = 0; at < line.len;) {
		uint32_t escape = wpl_find_byte(line.data, at, line.len, '=');
		uint32_t value = wpl_hex_at(line, escape + 1, 2);

		wpl_copy_bytes(out + len, line.data + at, escape - at);
		len += escape - at;
		if (escape < line.len)
			out[len++] = value == UINT32_MAX ? (uint8_t)'=' : (uint8_t)value;
		at = escape + (value == UINT32_MAX ? 1 : 3);
	}
	return len;
}

#endif
