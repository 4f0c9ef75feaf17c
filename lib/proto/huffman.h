/* SPDX-License-Identifier: BSD-3-Clause */

/* The prefix codes of DEFLATE (RFC 1951, 3.2): building them, and decoding one token. */
#ifndef WPL_PROTO_HUFFMAN_H
#define WPL_PROTO_HUFFMAN_H

#include "text.h"

#define WPL_CODE_MAX_BITS 15u
#define WPL_CODE_MAX_SYMBOLS 288u
/* Codes up to this long take one lookup. */
#define WPL_CODE_TABLE_BITS 10u

enum wpl_alphabet {
	WPL_ALPHABET_LITERALS, /* with the lengths of matches */
	WPL_ALPHABET_DISTANCES,
	WPL_ALPHABET_LENGTHS, /* of the other two's codes */
};

/* An entry: the code's length in 4 bits, its extra bits in 4, these flags, and a value above. */
#define WPL_ENTRY_MATCH 0x100u
#define WPL_ENTRY_END 0x200u
#define WPL_ENTRY_INVALID 0x400u

struct wpl_code {
	uint32_t table[1u << WPL_CODE_TABLE_BITS]; /* 0 for a longer code, or for none */
	uint16_t sorted[WPL_CODE_MAX_SYMBOLS];     /* the symbols, in the order of their codes */
	uint16_t counts[WPL_CODE_MAX_BITS + 1];    /* by length */
	uint16_t firsts[WPL_CODE_MAX_BITS + 1];    /* the first code of each length */
	uint16_t places[WPL_CODE_MAX_BITS + 1];    /* and its place in `sorted` */
};

WPL_DP uint32_t wpl_reverse_bits(uint32_t value, uint32_t bits)
{
#if WPL_ON_GPU
	return __brev(value) >> (32 - bits);
#else
	value = (value & 0x5555) << 1 | (value >> 1 & 0x5555);
	value = (value & 0x3333) << 2 | (value >> 2 & 0x3333);
	value = (value & 0x0f0f) << 4 | (value >> 4 & 0x0f0f);
	return (uint32_t)__builtin_bswap16((uint16_t)value) >> (16 - bits);
#endif
}

WPL_DP uint32_t wpl_code_entry(enum wpl_alphabet alphabet, uint32_t symbol, uint32_t bits)
{
	uint32_t extra, value;

	if (alphabet == WPL_ALPHABET_DISTANCES) {
		extra = symbol < 2 ? 0 : symbol / 2 - 1;
		value = symbol < 2 ? symbol + 1 : ((2 + symbol % 2) << extra) + 1;
		return symbol >= 30 ? WPL_ENTRY_INVALID | bits : value << 16 | extra << 4 | bits;
	}
	if (symbol < 256)
		return symbol << 16 | bits;
	if (symbol == 256 || symbol > 285)
		return (symbol == 256 ? WPL_ENTRY_END : WPL_ENTRY_INVALID) | bits;
	symbol -= 257;
	extra = symbol < 4 || symbol == 28 ? 0 : symbol / 4 - 1;
	value = symbol == 28 ? 258 : symbol < 4 ? symbol + 3 : ((4 + symbol % 4) << extra) + 3;
	return value << 16 | WPL_ENTRY_MATCH | extra << 4 | bits;
}

/* One thread's part of building. Like zlib, it allows gaps only in a code of one bit or none. */
WPL_DP bool wpl_code_sort(struct wpl_code *code, const uint8_t *lengths, uint32_t n)
{
	uint16_t next[WPL_CODE_MAX_BITS + 1] = {0};
	uint32_t first = 0, place = 0;

	for (uint32_t symbol = 0; symbol < n; symbol++)
		next[lengths[symbol]]++;
	for (uint32_t bits = 1; bits <= WPL_CODE_MAX_BITS; bits++) {
		uint32_t count = next[bits];

		code->counts[bits] = (uint16_t)count;
		code->firsts[bits] = (uint16_t)first;
		code->places[bits] = next[bits] = (uint16_t)place;
		place += count;
		first = (first + count) * 2;
	}
	code->counts[0] = (uint16_t)place;
	for (uint32_t symbol = 0; symbol < n; symbol++)
		if (lengths[symbol])
			code->sorted[next[lengths[symbol]]++] = (uint16_t)symbol;
	return first == 2u << WPL_CODE_MAX_BITS || (place <= 1 && place == code->counts[1]);
}

/* The whole group calls. False if no prefix code has these lengths. */
WPL_DP_CALL bool wpl_code_build(struct wpl_code *code, enum wpl_alphabet alphabet,
                                const uint8_t *lengths, uint32_t n)
{
	uint32_t size = 1u << WPL_CODE_TABLE_BITS;

	wpl_group_sync();
	WPL_SPREAD(i, size)
		code->table[i] = 0;
	if (!wpl_group_ballot(wpl_group_rank() == 0 && wpl_code_sort(code, lengths, n)))
		return false;
	wpl_group_sync();
	WPL_SPREAD(place, code->counts[0]) {
		uint32_t symbol = code->sorted[place], bits = lengths[symbol];
		uint32_t entry = wpl_code_entry(alphabet, symbol, bits);

		if (bits <= WPL_CODE_TABLE_BITS)
			for (uint32_t i = wpl_reverse_bits(
				     code->firsts[bits] + place - code->places[bits], bits);
			     i < size; i += 1u << bits)
				code->table[i] = entry;
	}
	wpl_group_sync();
	return true;
}

WPL_DP uint32_t wpl_code_lookup(const struct wpl_code *code, enum wpl_alphabet alphabet,
                                uint32_t bits)
{
	uint32_t entry = code->table[bits % (1u << WPL_CODE_TABLE_BITS)], reversed;

	if (WPL_LIKELY(entry))
		return entry;
	reversed = wpl_reverse_bits(bits % (1u << WPL_CODE_MAX_BITS), WPL_CODE_MAX_BITS);
	for (uint32_t len = WPL_CODE_TABLE_BITS + 1; len <= WPL_CODE_MAX_BITS; len++) {
		uint32_t index = (reversed >> (WPL_CODE_MAX_BITS - len)) - code->firsts[len];

		if (index < code->counts[len])
			return wpl_code_entry(alphabet, code->sorted[code->places[len] + index],
			                      len);
	}
	return WPL_ENTRY_INVALID | 1;
}

/* A token takes at most this many. */
#define WPL_TOKEN_MAX_BITS 48u
#define WPL_MATCH_MAX_BYTES 258u

struct wpl_token {
	uint32_t flags; /* WPL_ENTRY_*; none for a literal */
	uint32_t bits;
	uint32_t value; /* the literal, or the match's length */
	uint32_t distance;
};

WPL_DP uint32_t wpl_entry_value(uint32_t entry, uint32_t bits)
{
	return (entry >> 16) + (bits >> entry % 16 & ((1u << (entry >> 4) % 16) - 1));
}

/* `codes` are those of the literals and of the distances. */
WPL_DP struct wpl_token wpl_token_decode(const struct wpl_code *codes, uint64_t bits)
{
	uint32_t entry = wpl_code_lookup(&codes[0], WPL_ALPHABET_LITERALS, (uint32_t)bits);
	struct wpl_token token = {entry & 0xff00, entry % 16, entry >> 16, 0};

	if (entry & WPL_ENTRY_MATCH) {
		token.value = wpl_entry_value(entry, (uint32_t)bits);
		token.bits += (entry >> 4) % 16;
		bits >>= token.bits;
		entry = wpl_code_lookup(&codes[1], WPL_ALPHABET_DISTANCES, (uint32_t)bits);
		token.distance = wpl_entry_value(entry, (uint32_t)bits);
		token.bits += entry % 16 + (entry >> 4) % 16;
		token.flags |= entry & WPL_ENTRY_INVALID;
	}
	return token;
}

/* The whole group repeats earlier output. It may write 15 bytes too many. */
WPL_DP void wpl_match_copy(uint8_t *to, uint32_t len, uint32_t distance)
{
	const uint8_t *from = to - distance;

	wpl_group_sync();
	if (WPL_GROUP > 1) {
		WPL_SPREAD(i, len)
			to[i] = from[i < distance ? i : i % distance];
	} else if (distance >= 16) {
		for (uint32_t i = 0; i < len; i += 16)
			memcpy(to + i, from + i, 16);
	} else {
		for (uint32_t i = 0; i < len; i++)
			to[i] = from[i];
	}
}

#endif
