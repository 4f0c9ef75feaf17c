/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Sixteen bytes in registers, and their way from and to a packet.
 *
 * The ciphers in this folder are the kernel's. They are plain C, so that the host can prepare keys
 * with them and tests can run them anywhere. A payload lies at any address and the GPU traps on an
 * unaligned word, so a load reads the aligned words around it: up to 19 bytes past a message's end
 * are read and ignored. A store writes exactly its bytes, since a neighbour has the next block.
 */
#ifndef WPL_CIPHER_BLOCK_H
#define WPL_CIPHER_BLOCK_H

#include "dp/layout.h"

#if WPL_ON_GPU
#define WPL_CIPHER_UNROLL _Pragma("unroll")
#define WPL_CIPHER_ROLLED _Pragma("unroll 1")
#define WPL_CIPHER_CONSTANT static __constant__ const
#else
#define WPL_CIPHER_UNROLL
#define WPL_CIPHER_ROLLED
#define WPL_CIPHER_CONSTANT static const
#endif

/* Big-endian words, as the standards write them. */
struct WPL_ALIGNED(16) wpl_block128 {
	uint32_t w[4];
};

WPL_DP uint32_t wpl_rotate_right(uint32_t word, uint32_t bits)
{
	return word >> bits | word << (-bits & 31);
}

/* Four of the eight bytes of `low` and `high`, named by the digits of `choice`. */
WPL_DP uint32_t wpl_pick_bytes(uint32_t low, uint32_t high, uint32_t choice)
{
#if WPL_ON_GPU
	return __byte_perm(low, high, choice);
#else
	uint64_t both = (uint64_t)high << 32 | low;
	uint32_t picked = 0;

	for (uint32_t i = 0; i < 4; i++)
		picked |= (uint32_t)(both >> 8 * (choice >> 4 * i & 7) & 0xff) << 8 * i;
	return picked;
#endif
}

WPL_DP struct wpl_block128 wpl_block_of(uint32_t a, uint32_t b, uint32_t c, uint32_t d)
{
	struct wpl_block128 block = {{a, b, c, d}};

	return block;
}

WPL_DP struct wpl_block128 wpl_block_xor(struct wpl_block128 a, struct wpl_block128 b)
{
	return wpl_block_of(a.w[0] ^ b.w[0], a.w[1] ^ b.w[1], a.w[2] ^ b.w[2], a.w[3] ^ b.w[3]);
}

/* The first `bytes` bytes, and zeros behind them. */
WPL_DP struct wpl_block128 wpl_block_head(struct wpl_block128 block, uint32_t bytes)
{
	WPL_CIPHER_UNROLL
	for (uint32_t i = 0; i < 4; i++)
		if (bytes < 4 * i + 4)
			block.w[i] &= bytes > 4 * i ? ~(UINT32_MAX >> 8 * (bytes % 4)) : 0;
	return block;
}

/* Whether the first `bytes` bytes are the same, in a time that does not depend on them. */
WPL_DP bool wpl_block_equal(struct wpl_block128 a, struct wpl_block128 b, uint32_t bytes)
{
	struct wpl_block128 differ = wpl_block_head(wpl_block_xor(a, b), bytes);

	return !(differ.w[0] | differ.w[1] | differ.w[2] | differ.w[3]);
}

WPL_DP struct wpl_block128 wpl_block_load(const uint8_t *bytes)
{
	uint32_t skew = (uint32_t)((uintptr_t)bytes % 4);
	const uint32_t *words = (const uint32_t *)(bytes - skew);
	uint32_t choice = 0x0123 + 0x1111 * skew;
	struct wpl_block128 block;

	WPL_CIPHER_UNROLL
	for (uint32_t i = 0; i < 4; i++)
		block.w[i] = wpl_pick_bytes(words[i], words[i + 1], choice);
	return block;
}

WPL_DP void wpl_block_store(uint8_t *bytes, struct wpl_block128 block)
{
	uint32_t head = (uint32_t)((0 - (uintptr_t)bytes) % 4);
	uint32_t *words = (uint32_t *)(bytes + head);
	uint32_t choice = 0x4567 - 0x1111 * head;

	WPL_CIPHER_UNROLL
	for (uint32_t i = 0; i < 3; i++)
		words[i] = wpl_pick_bytes(block.w[i + 1], block.w[i], choice);
	/* The four bytes left over lie before and behind those words. */
	if (head == 2) { /* as behind an Ethernet header */
		*(uint16_t *)bytes = (uint16_t)wpl_pick_bytes(block.w[0], 0, 0x23);
		*(uint16_t *)(bytes + 14) = (uint16_t)wpl_pick_bytes(block.w[3], 0, 0x01);
		return;
	}
	WPL_CIPHER_UNROLL
	for (uint32_t i = 0; i < 4; i++)
		bytes[i < head ? i : 12 + i] =
			(uint8_t)((i < head ? block.w[0] : block.w[3]) >> (24 - 8 * i));
}

/* Store the first `count` bytes, or the whole block if that is 16 or more. */
WPL_DP void wpl_block_store_head(uint8_t *bytes, struct wpl_block128 block, uint32_t count)
{
	if (count >= 16) {
		wpl_block_store(bytes, block);
		return;
	}
	WPL_CIPHER_UNROLL
	for (uint32_t i = 0; i < 15; i++)
		if (i < count)
			bytes[i] = (uint8_t)(block.w[i / 4] >> (24 - 8 * (i % 4)));
}

#endif
