/* SPDX-License-Identifier: BSD-3-Clause */

#include "keys.h"

#include <pthread.h>

static uint32_t forward_table[WPL_AES_TABLE_WORDS];
static uint32_t inverse_table[WPL_AES_TABLE_WORDS];

/* The product in AES's field. */
static uint32_t times(uint32_t a, uint32_t b)
{
	uint32_t product = 0;

	for (; b; b >>= 1, a = a << 1 ^ (a >> 7) * 0x11b)
		product ^= a * (b & 1);
	return product;
}

/* FIPS 197, 5.1.1: the reciprocal, which is the 254th power, then an affine map. */
static uint32_t substitute(uint32_t byte)
{
	uint32_t reciprocal = 1, spread;

	for (uint32_t i = 0; i < 7; i++) {
		byte = times(byte, byte);
		reciprocal = times(reciprocal, byte);
	}
	spread = reciprocal ^ reciprocal << 1 ^ reciprocal << 2 ^ reciprocal << 3 ^ reciprocal << 4;
	return (spread ^ spread >> 8 ^ 0x63) & 0xff;
}

static void make_tables(void)
{
	for (uint32_t byte = 0; byte < WPL_AES_TABLE_WORDS; byte++) {
		uint32_t s = substitute(byte);

		forward_table[byte] = times(s, 2) << 24 | s << 16 | s << 8 | times(s, 3);
		inverse_table[s] = times(byte, 14) << 24 | times(byte, 9) << 16 |
		                   times(byte, 13) << 8 | times(byte, 11);
	}
}

const uint32_t *wpl_aes_table(bool inverse)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, make_tables);
	return inverse ? inverse_table : forward_table;
}

static uint32_t substitute_word(uint32_t word)
{
	const uint32_t *table = wpl_aes_table(false);
	uint32_t result = 0;

	for (uint32_t shift = 0; shift < 32; shift += 8)
		result |= wpl_aes_substituted(table[word >> shift & 0xff], false) << shift;
	return result;
}

/* The inverse table undoes the S-box as well, so that is applied first. */
static uint32_t unmix_column(uint32_t column)
{
	uint32_t substituted = substitute_word(column), result = 0;

	for (uint32_t row = 0; row < 4; row++)
		result ^= wpl_rotate_right(wpl_aes_entry(wpl_aes_table(true), substituted, row),
		                           8 * row);
	return result;
}

void wpl_aes_key_expand(struct wpl_aes_key *key, const uint8_t *bytes, uint32_t n_bytes,
                        bool inverse)
{
	uint32_t words[4 * (WPL_AES_MAX_ROUNDS + 1)] = {0};
	uint32_t given = n_bytes / 4, constant = 1;

	key->rounds = given + 6;
	for (uint32_t i = 0; i < given; i++)
		words[i] = wpl_be32(bytes + (size_t)4 * i);
	for (uint32_t i = given, place = 0; i < 4 * (key->rounds + 1); i++) {
		uint32_t word = words[i - 1];

		if (place == 0) {
			word = substitute_word(wpl_rotate_right(word, 24)) ^ constant << 24;
			constant = times(constant, 2);
		} else if (given == 8 && place == 4) {
			word = substitute_word(word);
		}
		words[i] = words[i - given] ^ word;
		place = place + 1 == given ? 0 : place + 1;
	}
	for (uint32_t i = 0; i < 4 * (key->rounds + 1); i++) {
		uint32_t round = inverse ? key->rounds - i / 4 : i / 4;
		bool mixed = inverse && round > 0 && round < key->rounds;

		key->round[round].w[i % 4] = mixed ? unmix_column(words[i]) : words[i];
	}
	explicit_bzero(words, sizeof(words));
}

void wpl_gcm_key_derive(struct wpl_gcm_key *key, const struct wpl_aes_key *aes)
{
	key->powers[0] = wpl_aes_block(wpl_aes_with(aes, wpl_aes_table(false)),
	                               wpl_block_of(0, 0, 0, 0), false);
	for (uint32_t i = 1; i < WPL_GCM_MAX_PARTS; i++)
		key->powers[i] = wpl_gcm_multiply(key->powers[i - 1], key->powers[0]);
}

static void absorb_key(struct wpl_sha_state *state, const uint8_t *bytes, uint32_t n_bytes,
                       uint32_t pad, bool sha256)
{
	static const struct wpl_sha_state initial[2] = {
		{{0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0}},
		{{0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c,
	          0x1f83d9ab, 0x5be0cd19}},
	};
	uint32_t words[16] = {0};

	for (uint32_t i = 0; i < WPL_SHA_BLOCK_BYTES; i++)
		words[i / 4] = words[i / 4] << 8 | ((i < n_bytes ? bytes[i] : 0) ^ pad);
	*state = initial[sha256];
	wpl_sha_compress(state, words, sha256);
	explicit_bzero(words, sizeof(words));
}

void wpl_hmac_key_derive(struct wpl_hmac_key *key, const uint8_t *bytes, uint32_t n_bytes,
                         bool sha256)
{
	absorb_key(&key->inner, bytes, n_bytes, 0x36, sha256);
	absorb_key(&key->outer, bytes, n_bytes, 0x5c, sha256);
	key->sha256 = sha256;
}
