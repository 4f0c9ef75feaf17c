/* SPDX-License-Identifier: BSD-3-Clause */

/* MD5 (RFC 1321), SHA-1 and SHA-256 (FIPS 180-4) of bytes in memory, by one thread. */
#ifndef WPL_PROTO_DIGEST_H
#define WPL_PROTO_DIGEST_H

#include "dp/team.h"

/* Each is the size of its digest. */
enum wpl_digest_kind {
	WPL_MD5 = 16,
	WPL_SHA1 = 20,
	WPL_SHA256 = 32,
};

#define WPL_DIGEST_MAX_BYTES 32u

WPL_DP uint32_t wpl_rotate_left(uint32_t value, uint32_t bits)
{
	return value << bits | value >> (32 - bits);
}

WPL_DP void wpl_md5_block(uint32_t *hash, const uint32_t *words)
{
	static const uint32_t sines[64] = {
		0xd76aa478, 0xe8c7b756, 0x242070db, 0xc1bdceee, 0xf57c0faf, 0x4787c62a, 0xa8304613,
		0xfd469501, 0x698098d8, 0x8b44f7af, 0xffff5bb1, 0x895cd7be, 0x6b901122, 0xfd987193,
		0xa679438e, 0x49b40821, 0xf61e2562, 0xc040b340, 0x265e5a51, 0xe9b6c7aa, 0xd62f105d,
		0x02441453, 0xd8a1e681, 0xe7d3fbc8, 0x21e1cde6, 0xc33707d6, 0xf4d50d87, 0x455a14ed,
		0xa9e3e905, 0xfcefa3f8, 0x676f02d9, 0x8d2a4c8a, 0xfffa3942, 0x8771f681, 0x6d9d6122,
		0xfde5380c, 0xa4beea44, 0x4bdecfa9, 0xf6bb4b60, 0xbebfbc70, 0x289b7ec6, 0xeaa127fa,
		0xd4ef3085, 0x04881d05, 0xd9d4d039, 0xe6db99e5, 0x1fa27cf8, 0xc4ac5665, 0xf4292244,
		0x432aff97, 0xab9423a7, 0xfc93a039, 0x655b59c3, 0x8f0ccc92, 0xffeff47d, 0x85845dd1,
		0x6fa87e4f, 0xfe2ce6e0, 0xa3014314, 0x4e0811a1, 0xf7537e82, 0xbd3af235, 0x2ad7d2bb,
		0xeb86d391,
	};
	static const uint8_t turns[4][4] = {
		{7, 12, 17, 22}, {5, 9, 14, 20}, {4, 11, 16, 23}, {6, 10, 15, 21}};
	uint32_t a = hash[0], b = hash[1], c = hash[2], d = hash[3];

	for (uint32_t i = 0; i < 64; i++) {
		uint32_t sum = a + sines[i];

		if (i < 16)
			sum += ((b & c) | (~b & d)) + words[i];
		else if (i < 32)
			sum += ((b & d) | (c & ~d)) + words[(5 * i + 1) % 16];
		else if (i < 48)
			sum += (b ^ c ^ d) + words[(3 * i + 5) % 16];
		else
			sum += (c ^ (b | ~d)) + words[7 * i % 16];
		a = d;
		d = c;
		c = b;
		b += wpl_rotate_left(sum, turns[i / 16][i % 4]);
	}
	hash[0] += a;
	hash[1] += b;
	hash[2] += c;
	hash[3] += d;
}

WPL_DP void wpl_sha1_block(uint32_t *hash, uint32_t *words)
{
	uint32_t a = hash[0], b = hash[1], c = hash[2], d = hash[3], e = hash[4];

	for (uint32_t i = 0; i < 80; i++) {
		uint32_t *word = &words[i % 16], sum;

		if (i >= 16)
			*word = wpl_rotate_left(*word ^ words[(i + 2) % 16] ^ words[(i + 8) % 16] ^
			                                words[(i + 13) % 16],
			                        1);
		sum = wpl_rotate_left(a, 5) + e + *word;
		if (i < 20)
			sum += ((b & c) | (~b & d)) + 0x5a827999;
		else if (i < 40)
			sum += (b ^ c ^ d) + 0x6ed9eba1;
		else if (i < 60)
			sum += ((b & c) | (b & d) | (c & d)) + 0x8f1bbcdc;
		else
			sum += (b ^ c ^ d) + 0xca62c1d6;
		e = d;
		d = c;
		c = wpl_rotate_left(b, 30);
		b = a;
		a = sum;
	}
	hash[0] += a;
	hash[1] += b;
	hash[2] += c;
	hash[3] += d;
	hash[4] += e;
}

/* Two rotations to the right, combined. */
WPL_DP uint32_t wpl_sha256_mix(uint32_t value, uint32_t first, uint32_t second)
{
	return wpl_rotate_left(value, 32 - first) ^ wpl_rotate_left(value, 32 - second);
}

WPL_DP void wpl_sha256_block(uint32_t *hash, uint32_t *words)
{
	static const uint32_t roots[64] = {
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
	uint32_t v[8];

	for (uint32_t i = 0; i < 8; i++)
		v[i] = hash[i];
	for (uint32_t i = 0; i < 64; i++) {
		uint32_t early = words[(i + 1) % 16], late = words[(i + 14) % 16], one, two;

		if (i >= 16)
			words[i % 16] += (wpl_sha256_mix(early, 7, 18) ^ early >> 3) +
			                 words[(i + 9) % 16] +
			                 (wpl_sha256_mix(late, 17, 19) ^ late >> 10);
		one = v[7] + (wpl_sha256_mix(v[4], 6, 11) ^ wpl_rotate_left(v[4], 7)) +
		      ((v[4] & v[5]) | (~v[4] & v[6])) + roots[i] + words[i % 16];
		two = (wpl_sha256_mix(v[0], 2, 13) ^ wpl_rotate_left(v[0], 10)) +
		      ((v[0] & v[1]) | (v[0] & v[2]) | (v[1] & v[2]));
		for (uint32_t k = 7; k > 0; k--)
			v[k] = v[k - 1];
		v[4] += one;
		v[0] = one + two;
	}
	for (uint32_t i = 0; i < 8; i++)
		hash[i] += v[i];
}

/* Writes `kind` bytes, once all of `data` has been read. */
WPL_DP_CALL void wpl_digest(enum wpl_digest_kind kind, const uint8_t *data, uint32_t len,
                            uint8_t *out)
{
	static const uint32_t starts[2][8] = {
		{0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0},
		{0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab,
	         0x5be0cd19}};
	uint32_t blocks = (len + 8) / 64 + 1, flip = kind == WPL_MD5 ? 0 : 3, hash[8], words[16];

	for (uint32_t i = 0; i < 8; i++)
		hash[i] = starts[kind == WPL_SHA256][i];
	for (uint32_t block = 0; block < blocks; block++) {
		for (uint32_t i = 0; i < 16; i++) {
			uint32_t word = 0;

			for (uint32_t k = 0, at = block * 64 + i * 4; k < 4; k++, at++)
				word |= (at < len    ? data[at]
				         : at == len ? 0x80u
				                     : 0u)
				        << 8 * (k ^ flip);
			words[i] = word;
		}
		if (block == blocks - 1) {
			words[flip ? 15 : 14] = len << 3;
			words[flip ? 14 : 15] = len >> 29;
		}
		if (kind == WPL_MD5)
			wpl_md5_block(hash, words);
		else if (kind == WPL_SHA1)
			wpl_sha1_block(hash, words);
		else
			wpl_sha256_block(hash, words);
	}
	for (uint32_t i = 0; i < (uint32_t)kind; i++)
		out[i] = (uint8_t)(hash[i / 4] >> 8 * (i % 4 ^ flip));
}

#endif
