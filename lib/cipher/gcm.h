/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * AES-GCM (SP 800-38D) with a 96-bit nonce and at most one block of associated data.
 *
 * GHASH is a polynomial in H, so `parts` threads can each take every parts-th block, step by
 * H^parts, and end on the power that their last block needs. The tag is the XOR of their shares.
 *
 * The carry-less product is made of integer products whose operands have three zeros between their
 * bits, where the carries collect and are masked away. It reads no table and has no branch.
 */
#ifndef WPL_CIPHER_GCM_H
#define WPL_CIPHER_GCM_H

#include "aes.h"

#define WPL_GCM_MAX_PARTS 8u

struct wpl_gcm_key {
	struct wpl_block128 powers[WPL_GCM_MAX_PARTS]; /* H, H^2, ... */
};

struct wpl_gcm_message {
	struct wpl_block128 aad; /* padded with zeros */
	uint32_t nonce[3];
	uint32_t aad_bytes;
	uint8_t *data;
	uint32_t len;
	bool decrypt;
};

struct wpl_wide {
	uint64_t high;
	uint64_t low;
};

WPL_DP uint64_t wpl_clmul32(uint32_t a, uint32_t b)
{
	const uint32_t comb = 0x11111111;
	uint64_t product = 0;

	WPL_CIPHER_UNROLL
	for (uint32_t tooth = 0; tooth < 4; tooth++) {
		uint64_t sum = 0;

		WPL_CIPHER_UNROLL
		for (uint32_t i = 0; i < 4; i++)
			sum ^= (uint64_t)(a & comb << i) * (b & comb << (tooth - i) % 4);
		product |= sum & ((uint64_t)comb << 32 | comb) << tooth;
	}
	return product;
}

/* Karatsuba's three products, here and in wpl_gcm_multiply(). */
WPL_DP struct wpl_wide wpl_clmul64(uint32_t a_high, uint32_t a_low, uint32_t b_high, uint32_t b_low)
{
	uint64_t high = wpl_clmul32(a_high, b_high), low = wpl_clmul32(a_low, b_low);
	uint64_t middle = wpl_clmul32(a_high ^ a_low, b_high ^ b_low) ^ high ^ low;
	struct wpl_wide product = {high ^ middle >> 32, low ^ middle << 32};

	return product;
}

/* The product in GCM's field, where the leftmost bit is the lowest coefficient. */
WPL_DP struct wpl_block128 wpl_gcm_multiply(struct wpl_block128 a, struct wpl_block128 b)
{
	struct wpl_wide high = wpl_clmul64(a.w[0], a.w[1], b.w[0], b.w[1]);
	struct wpl_wide low = wpl_clmul64(a.w[2], a.w[3], b.w[2], b.w[3]);
	struct wpl_wide middle =
		wpl_clmul64(a.w[0] ^ a.w[2], a.w[1] ^ a.w[3], b.w[0] ^ b.w[2], b.w[1] ^ b.w[3]);
	uint64_t limbs[4] = {low.low, low.high ^ middle.low ^ high.low ^ low.low,
	                     high.low ^ middle.high ^ high.high ^ low.high, high.high};

	/* Two mirrored operands give a mirrored product of 255 bits, one place short. */
	WPL_CIPHER_UNROLL
	for (uint32_t i = 3; i > 0; i--)
		limbs[i] = limbs[i] << 1 | limbs[i - 1] >> 63;
	limbs[0] <<= 1;
	/* x^128 = x^7 + x^2 + x + 1 */
	WPL_CIPHER_UNROLL
	for (uint32_t i = 0; i < 2; i++) {
		uint64_t excess = limbs[i];

		limbs[i + 2] ^= excess ^ excess >> 1 ^ excess >> 2 ^ excess >> 7;
		limbs[i + 1] ^= excess << 63 ^ excess << 62 ^ excess << 57;
	}
	return wpl_block_of((uint32_t)(limbs[3] >> 32), (uint32_t)limbs[3],
	                    (uint32_t)(limbs[2] >> 32), (uint32_t)limbs[2]);
}

/*
 * Encrypt or decrypt this part's blocks in place, and return its share of the tag. Decrypting twice
 * gives the ciphertext back.
 */
WPL_DP_CALL struct wpl_block128 wpl_gcm_share(struct wpl_aes aes, const struct wpl_gcm_key *key,
                                              struct wpl_gcm_message message, uint32_t part,
                                              uint32_t parts)
{
	/* GHASH takes the associated data, the text, and the lengths: blocks 0 to `last`. */
	uint32_t last = (message.len + 15) / 16 + 1;
	struct wpl_block128 sum = wpl_block_of(0, 0, 0, 0), mask = sum;
	struct wpl_block128 ahead =
		part && part < last ? wpl_block_load(message.data + 16 * (size_t)(part - 1)) : sum;

	WPL_CIPHER_ROLLED
	for (uint32_t i = part; i <= last; i += parts) {
		struct wpl_block128 text = i ? ahead : message.aad;

		if (i + parts < last) /* it arrives during this block's work */
			ahead = wpl_block_load(message.data + 16 * (size_t)(i + parts - 1));
		if (i > 0) {
			uint32_t at = 16 * (i - 1);
			struct wpl_block128 counter = wpl_block_of(
				message.nonce[0], message.nonce[1], message.nonce[2], i + 1);
			struct wpl_block128 result;

			if (i == last) { /* it has no text, so it makes the tag's mask */
				text = mask;
				counter.w[3] = 1;
			}
			result = wpl_block_xor(text, wpl_aes_block(aes, counter, false));
			if (i < last) {
				wpl_block_store_head(message.data + at, result, message.len - at);
				if (!message.decrypt)
					text = result;
				if (message.len - at < 16)
					text = wpl_block_head(text, message.len - at);
			} else {
				mask = result;
				text = wpl_block_of(0, 8 * message.aad_bytes, 0, 8 * message.len);
			}
		}
		sum = wpl_gcm_multiply(wpl_block_xor(sum, text),
		                       key->powers[wpl_min(parts - 1, last - i)]);
	}
	return wpl_block_xor(sum, mask);
}

#endif
