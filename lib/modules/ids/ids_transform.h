/* SPDX-License-Identifier: BSD-3-Clause */

/* Transforms and base64, into the group's scratch memory. The whole group calls them. */
#ifndef WPL_IDS_TRANSFORM_H
#define WPL_IDS_TRANSFORM_H

#include "ids_image.h"
#include "proto/digest.h"

#define WPL_IDS_TEXT_BYTES (104u * 1024)
#define WPL_IDS_DECODED_BYTES (32u * 1024)
#define WPL_IDS_STACK_WORDS 8192u
#define WPL_IDS_CANDIDATES_MAX 512u

/* Of a group that runs jobs. */
struct WPL_ALIGNED(16) wpl_ids_scratch {
	uint32_t candidates[WPL_IDS_CANDIDATES_MAX];
	uint32_t sorted[WPL_IDS_CANDIDATES_MAX];
	uint8_t text[WPL_IDS_TEXT_BYTES];
	uint8_t decoded[WPL_IDS_DECODED_BYTES];
	uint32_t stack[WPL_IDS_STACK_WORDS];
};

WPL_DP uint8_t wpl_ids_lower(uint8_t byte)
{
	return byte >= 'A' && byte <= 'Z' ? byte | 0x20 : byte;
}

WPL_DP bool wpl_ids_is_space(uint8_t byte)
{
	return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

/* Its value in base 36, or more. */
WPL_DP uint32_t wpl_ids_digit(uint8_t byte)
{
	if (byte >= '0' && byte <= '9')
		return byte - '0';
	return (byte | 0x20) >= 'a' ? (byte | 0x20u) - 'a' + 10 : UINT8_MAX;
}

/* The transforms in which a byte's fate depends on those before it. `to` may be `from`. */
WPL_DP uint32_t wpl_ids_transform_in_order(uint32_t kind, uint8_t *to, const uint8_t *from,
                                           uint32_t len)
{
	bool in_name = true, after_space = false;
	uint32_t made = 0;

	for (uint32_t i = 0; i < len; i++) {
		uint8_t byte = from[i];
		bool space = wpl_ids_is_space(byte), dropped = false;

		if (kind == WPL_IDS_HEADER_LOWERCASE) {
			in_name = byte == '\n' || (in_name && byte != ':');
			byte = in_name ? wpl_ids_lower(byte) : byte;
		} else if (kind != WPL_IDS_URL_DECODE) {
			dropped = space && (after_space || kind == WPL_IDS_STRIP_WHITESPACE);
			after_space = space;
		} else if (byte == '+') {
			byte = ' ';
		} else if (byte == '%' && i + 2 < len && wpl_ids_digit(from[i + 1]) < 16 &&
		           wpl_ids_digit(from[i + 2]) < 16) {
			byte = (uint8_t)(wpl_ids_digit(from[i + 1]) << 4 |
			                 wpl_ids_digit(from[i + 2]));
			i += 2;
		}
		if (!dropped)
			to[made++] = byte;
	}
	return made;
}

WPL_DP uint32_t wpl_ids_hash_text(uint32_t kind, uint8_t *to, const uint8_t *from, uint32_t len)
{
	uint32_t bytes = kind == WPL_IDS_MD5 ? 16 : kind == WPL_IDS_SHA1 ? 20 : 32;
	uint8_t digest[32];

	wpl_digest(kind == WPL_IDS_MD5    ? WPL_MD5
	           : kind == WPL_IDS_SHA1 ? WPL_SHA1
	                                  : WPL_SHA256,
	           from, len, digest);
	for (uint32_t i = 0; i < bytes; i++)
		to[i] = digest[i];
	return bytes;
}

/* Leaves the result in scratch->text, which `from` may be, and returns its length. */
WPL_DP_CALL uint32_t wpl_ids_transform(const struct wpl_ids_image *image,
                                       const struct wpl_ids_op *op, struct wpl_ids_scratch *scratch,
                                       const uint8_t *from, uint32_t len)
{
	const uint8_t *key = (const uint8_t *)wpl_ids_at(image, op->data);
	uint32_t kind = op->slot, rank = wpl_group_rank();
	uint8_t *to = scratch->text;

	wpl_group_sync(); /* no thread still reads the last result */
	if (kind == WPL_IDS_DOTPREFIX) {
		/* From the end, a row at a time, for the sake of a text that moves in place. */
		for (uint32_t row = len / WPL_GROUP + 1; row--;) {
			uint32_t i = row * WPL_GROUP + rank;
			uint8_t byte = i && i <= len ? from[i - 1] : '.';

			wpl_group_sync();
			if (i <= len)
				to[i] = byte;
		}
		len++;
	} else if (kind == WPL_IDS_LOWERCASE || kind == WPL_IDS_UPPERCASE || kind == WPL_IDS_XOR) {
		for (uint32_t i = rank; i < len; i += WPL_GROUP) {
			uint8_t lower = wpl_ids_lower(from[i]);

			to[i] = kind == WPL_IDS_XOR ? from[i] ^ key[i % op->size]
			        : kind == WPL_IDS_UPPERCASE && lower >= 'a' && lower <= 'z'
			                ? lower ^ 0x20
			                : lower;
		}
	} else {
		if (rank == 0)
			len = kind >= WPL_IDS_MD5 ? wpl_ids_hash_text(kind, to, from, len)
			                          : wpl_ids_transform_in_order(kind, to, from, len);
		len = wpl_group_from(len, 0);
	}
	wpl_group_sync();
	return len;
}

/* Decode up to the first byte that is no base64, into scratch->decoded. Returns the length. */
WPL_DP_CALL uint32_t wpl_ids_base64(struct wpl_ids_scratch *scratch, const uint8_t *from,
                                    uint32_t len)
{
	uint32_t made = 0, bits = 0, n_bits = 0;

	wpl_group_sync();
	for (uint32_t i = 0; wpl_group_rank() == 0 && i < len && made < WPL_IDS_DECODED_BYTES;
	     i++) {
		uint32_t byte = from[i], digit = wpl_ids_digit((uint8_t)byte);

		if (digit >= 36 && byte != '+' && byte != '/')
			break;
		bits = bits << 6 | (digit < 10   ? digit + 52
		                    : digit < 36 ? digit - 10 + (byte & 0x20 ? 26 : 0)
		                                 : 62 + (byte == '/'));
		n_bits += 6;
		if (n_bits >= 8) {
			n_bits -= 8;
			scratch->decoded[made++] = (uint8_t)(bits >> n_bits);
		}
	}
	wpl_group_sync();
	return wpl_group_from(made, 0);
}

#endif
