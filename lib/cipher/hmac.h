/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * HMAC (RFC 2104) over SHA-1 and SHA-256 (FIPS 180-4). A hash is a chain, so a message is one
 * thread's work. The key is kept as the two states that follow its padded blocks.
 */
#ifndef WPL_CIPHER_HMAC_H
#define WPL_CIPHER_HMAC_H

#include "block.h"

#define WPL_SHA_BLOCK_BYTES 64u

/* SHA-1 uses five words, and leaves the others zero. */
struct WPL_ALIGNED(16) wpl_sha_state {
	uint32_t w[8];
};

struct wpl_hmac_key {
	struct wpl_sha_state inner;
	struct wpl_sha_state outer;
	bool sha256;
};

WPL_CIPHER_CONSTANT uint32_t wpl_sha256_constants[64] = {
	0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4,
	0xab1c5ed5, 0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe,
	0x9bdc06a7, 0xc19bf174, 0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f,
	0x4a7484aa, 0x5cb0a9dc, 0x76f988da, 0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7,
	0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967, 0x27b70a85, 0x2e1b2138, 0x4d2c6dfc,
	0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85, 0xa2bfe8a1, 0xa81a664b,
	0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070, 0x19a4c116,
	0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
	0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7,
	0xc67178f2,
};

/* These two use up `words`. */
WPL_DP void wpl_sha1_compress(struct wpl_sha_state *state, uint32_t words[16])
{
	uint32_t a = state->w[0], b = state->w[1], c = state->w[2], d = state->w[3];
	uint32_t e = state->w[4];

	WPL_CIPHER_UNROLL
	for (uint32_t t = 0; t < 80; t++) {
		uint32_t sum = t < 20   ? ((b & c) | (~b & d)) + 0x5a827999
		               : t < 40 ? (b ^ c ^ d) + 0x6ed9eba1
		               : t < 60 ? ((b & c) | (b & d) | (c & d)) + 0x8f1bbcdc
		                        : (b ^ c ^ d) + 0xca62c1d6;

		if (t >= 16)
			words[t % 16] =
				wpl_rotate_right(words[(t + 13) % 16] ^ words[(t + 8) % 16] ^
			                                 words[(t + 2) % 16] ^ words[t % 16],
			                         31);
		sum += wpl_rotate_right(a, 27) + e + words[t % 16];
		e = d;
		d = c;
		c = wpl_rotate_right(b, 2);
		b = a;
		a = sum;
	}
	state->w[0] += a;
	state->w[1] += b;
	state->w[2] += c;
	state->w[3] += d;
	state->w[4] += e;
}

WPL_DP uint32_t wpl_sha256_stir(uint32_t word, uint32_t first, uint32_t second, uint32_t third)
{
	return wpl_rotate_right(word, first) ^ wpl_rotate_right(word, second) ^ third;
}

WPL_DP void wpl_sha256_compress(struct wpl_sha_state *state, uint32_t words[16])
{
	struct wpl_sha_state v = *state;

	WPL_CIPHER_ROLLED
	for (uint32_t done = 0; done < 64; done += 16) {
		/* The variables stay where they are, and their names move round. */
		WPL_CIPHER_UNROLL
		for (uint32_t t = 0; t < 16; t++) {
			uint32_t a = v.w[(16 - t) % 8], b = v.w[(17 - t) % 8],
				 c = v.w[(18 - t) % 8];
			uint32_t e = v.w[(20 - t) % 8], f = v.w[(21 - t) % 8],
				 g = v.w[(22 - t) % 8];
			uint32_t sum = v.w[(23 - t) % 8] + ((e & f) ^ (~e & g)) +
			               wpl_sha256_stir(e, 6, 11, wpl_rotate_right(e, 25)) +
			               wpl_sha256_constants[done + t] + words[t];

			v.w[(19 - t) % 8] += sum;
			v.w[(23 - t) % 8] = sum + ((a & b) ^ (a & c) ^ (b & c)) +
			                    wpl_sha256_stir(a, 2, 13, wpl_rotate_right(a, 22));
		}
		if (done == 48)
			break;
		WPL_CIPHER_UNROLL
		for (uint32_t t = 0; t < 16; t++) {
			uint32_t early = words[(t + 1) % 16], late = words[(t + 14) % 16];

			words[t] += wpl_sha256_stir(early, 7, 18, early >> 3) +
			            words[(t + 9) % 16] + wpl_sha256_stir(late, 17, 19, late >> 10);
		}
	}
	WPL_CIPHER_UNROLL
	for (uint32_t i = 0; i < 8; i++)
		state->w[i] += v.w[i];
}

WPL_DP void wpl_sha_compress(struct wpl_sha_state *state, uint32_t words[16], bool sha256)
{
	if (sha256)
		wpl_sha256_compress(state, words);
	else
		wpl_sha1_compress(state, words);
}

/* The 64 bytes at `at` of the message with its end mark and zeros. */
WPL_DP void wpl_sha_read(uint32_t words[16], const uint8_t *data, uint32_t len, uint32_t at)
{
	WPL_CIPHER_UNROLL
	for (uint32_t i = 0; i < 16; i += 4) {
		struct wpl_block128 block = wpl_block_of(0, 0, 0, 0);

		if (at + 4 * i < len)
			block = wpl_block_load(data + (at + 4 * i));
		WPL_CIPHER_UNROLL
		for (uint32_t k = 0; k < 4; k++)
			words[i + k] = block.w[k];
	}
	if (at + WPL_SHA_BLOCK_BYTES <= len)
		return;
	WPL_CIPHER_UNROLL
	for (uint32_t i = 0; i < 16; i++) {
		uint32_t bits = 8 * (len % 4);

		if (at / 4 + i == len / 4)
			words[i] = (words[i] & ~(UINT32_MAX >> bits)) | 0x80000000u >> bits;
		else if (at / 4 + i > len / 4)
			words[i] = 0;
	}
}

/* The first 16 bytes of the HMAC, which is all that ESP sends. */
WPL_DP_CALL struct wpl_block128 wpl_hmac(const struct wpl_hmac_key *key, const uint8_t *data,
                                         uint32_t len)
{
	uint32_t end = (len + 8) / WPL_SHA_BLOCK_BYTES * WPL_SHA_BLOCK_BYTES + WPL_SHA_BLOCK_BYTES;
	struct wpl_sha_state state = key->inner;
	bool sha256 = key->sha256;

	/* The outer hash is the loop's last turn, so that the rounds are compiled only once. */
	WPL_CIPHER_ROLLED
	for (uint32_t at = 0; at <= end; at += WPL_SHA_BLOCK_BYTES) {
		uint32_t words[16];

		if (at < end) {
			wpl_sha_read(words, data, len, at);
			if (at + WPL_SHA_BLOCK_BYTES == end)
				words[15] = 8 * (WPL_SHA_BLOCK_BYTES + len);
		} else {
			WPL_CIPHER_UNROLL
			for (uint32_t i = 0; i < 8; i++) {
				words[i] = state.w[i];
				words[8 + i] = 0;
			}
			words[5] |= sha256 ? 0 : 0x80000000u;
			words[8] = sha256 ? 0x80000000u : 0;
			words[15] = 8 * (WPL_SHA_BLOCK_BYTES + (sha256 ? 32 : 20));
			state = key->outer;
		}
		wpl_sha_compress(&state, words, sha256);
	}
	return wpl_block_of(state.w[0], state.w[1], state.w[2], state.w[3]);
}

#endif
