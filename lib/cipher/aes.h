/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * AES (FIPS 197) by table, and its CBC and counter modes (SP 800-38A).
 *
 * A round is 16 reads of one table of 256 words, rotated into place. A team keeps a copy of that
 * table for each thread of a group, interleaved, so that in shared memory each thread has a bank to
 * itself: reads never conflict, and their time does not depend on the key or the data.
 *
 * Where a mode allows it, a message is shared out: each of `parts` threads calls the function with
 * its own `part`.
 */
#ifndef WPL_CIPHER_AES_H
#define WPL_CIPHER_AES_H

#include "block.h"

#define WPL_AES_TABLE_WORDS 256u
#define WPL_AES_MAX_ROUNDS 14u

/* For one direction. Decryption's is that of the equivalent inverse cipher. */
struct wpl_aes_key {
	struct wpl_block128 round[WPL_AES_MAX_ROUNDS + 1];
	uint32_t rounds;
};

/* A key, with this thread's copy of the table for the key's direction. */
struct wpl_aes {
	const struct wpl_aes_key *key;
	const uint32_t *table; /* entries are WPL_GROUP words apart */
};

/* The team fills `copies`, of WPL_AES_TABLE_WORDS * WPL_GROUP words. No barrier follows. */
WPL_DP void wpl_aes_spread(uint32_t *copies, const uint32_t *table)
{
	WPL_EACH(i, WPL_AES_TABLE_WORDS * WPL_GROUP)
		copies[i] = table[i / WPL_GROUP];
}

WPL_DP struct wpl_aes wpl_aes_with(const struct wpl_aes_key *key, const uint32_t *copies)
{
	struct wpl_aes aes = {key, copies + wpl_group_rank()};

	return aes;
}

/* The entry for the byte in this row of the column. */
WPL_DP uint32_t wpl_aes_entry(const uint32_t *table, uint32_t column, uint32_t row)
{
	return table[(size_t)wpl_pick_bytes(column, 0, 0x4443 - row) * WPL_GROUP];
}

/* The S-box, from an entry: it is a byte of the forward one, and the XOR of the inverse one's. */
WPL_DP uint32_t wpl_aes_substituted(uint32_t entry, bool inverse)
{
	if (!inverse)
		return entry >> 8 & 0xff;
	entry ^= entry >> 16;
	return (entry ^ entry >> 8) & 0xff;
}

/* `inverse` is a constant. */
WPL_DP struct wpl_block128 wpl_aes_block(struct wpl_aes aes, struct wpl_block128 state,
                                         bool inverse)
{
	const uint32_t shift = inverse ? 3 : 1, rounds = aes.key->rounds;
	struct wpl_block128 next;

	state = wpl_block_xor(state, aes.key->round[0]);
	WPL_CIPHER_ROLLED
	for (uint32_t round = 1; round < rounds; round++) {
		next = aes.key->round[round];
		WPL_CIPHER_UNROLL
		for (uint32_t i = 0; i < 16; i++) {
			uint32_t column = i / 4, row = i % 4;

			next.w[column] ^= wpl_rotate_right(
				wpl_aes_entry(aes.table, state.w[(column + shift * row) % 4], row),
				8 * row);
		}
		state = next;
	}
	next = aes.key->round[rounds];
	WPL_CIPHER_UNROLL
	for (uint32_t i = 0; i < 16; i++) {
		uint32_t column = i / 4, row = i % 4;
		uint32_t entry = wpl_aes_entry(aes.table, state.w[(column + shift * row) % 4], row);

		next.w[column] ^= wpl_aes_substituted(entry, inverse) << (24 - 8 * row);
	}
	return next;
}

/* Counter mode, either way. `counter` is the first block's; its last word counts. */
WPL_DP_CALL void wpl_aes_ctr(struct wpl_aes aes, struct wpl_block128 counter, uint8_t *data,
                             uint32_t len, uint32_t part, uint32_t parts)
{
	counter.w[3] += part;
	for (uint32_t at = 16 * part; at < len; at += 16 * parts, counter.w[3] += parts) {
		struct wpl_block128 text = wpl_block_load(data + at);

		wpl_block_store_head(data + at,
		                     wpl_block_xor(text, wpl_aes_block(aes, counter, false)),
		                     len - at);
	}
}

/* Each block needs the one before it, so this is one thread's work. */
WPL_DP_CALL void wpl_aes_cbc_encrypt(struct wpl_aes aes, struct wpl_block128 chain, uint8_t *data,
                                     uint32_t n_blocks)
{
	struct wpl_block128 text = wpl_block_load(data);

	for (uint32_t at = 0; at < 16 * n_blocks; at += 16) {
		chain = wpl_block_xor(chain, text);
		if (at + 16 < 16 * n_blocks)
			text = wpl_block_load(data + at + 16); /* arrives during the rounds */
		chain = wpl_aes_block(aes, chain, false);
		wpl_block_store(data + at, chain);
	}
}

/* Where a part's run of blocks begins, in bytes. It ends where the next part's begins. */
WPL_DP uint32_t wpl_aes_cbc_run(uint32_t n_blocks, uint32_t part, uint32_t parts)
{
	return 16 * (n_blocks * part / parts);
}

/*
 * Decrypt `len` bytes in place. `chain` is the ciphertext block before them, or the IV. When a
 * message is shared out in runs, all parts must have read theirs before any begins.
 */
WPL_DP_CALL void wpl_aes_cbc_decrypt(struct wpl_aes aes, struct wpl_block128 chain, uint8_t *data,
                                     uint32_t len)
{
	for (uint32_t at = 0; at < len; at += 16) {
		struct wpl_block128 text = wpl_block_load(data + at);

		wpl_block_store(data + at, wpl_block_xor(chain, wpl_aes_block(aes, text, true)));
		chain = text;
	}
}

#endif
