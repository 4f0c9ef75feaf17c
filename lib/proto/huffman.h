/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The prefix codes of DEFLATE (RFC 1951, 3.2): building them, and decoding one token. They are
 * small enough for a group's near memory.
 */
#ifndef WPL_PROTO_HUFFMAN_H
#define WPL_PROTO_HUFFMAN_H

#include "text.h"

#define WPL_CODE_MAX_BITS 15u
#define WPL_CODE_LITERALS 288u
#define WPL_CODE_DISTANCES 32u
/* Codes up to this long take one lookup. */
#define WPL_LITERAL_TABLE_BITS (WPL_GROUP > 1 ? 9u : 10u)
#define WPL_DISTANCE_TABLE_BITS 8u

enum wpl_alphabet {
	WPL_ALPHABET_LITERALS, /* with the lengths of matches */
	WPL_ALPHABET_DISTANCES,
	WPL_ALPHABET_LENGTHS, /* of the other two's codes; it borrows the distances' tables */
};

/*
 * An entry has the code's length in its lowest 4 bits, then 4 for its kind, and 8 for a value. A
 * literal is of kind 0, a match's length of 1 + its extra bits, and a distance of its extra bits.
 */
#define WPL_KIND_END 14u
#define WPL_KIND_INVALID 15u
#define WPL_CODE_ENTRY(value, kind, bits) ((value) << 8 | (kind) << 4 | (bits))

/* By length: how many codes there are, the first of them, and its place among the symbols. */
struct wpl_code_ranks {
	uint16_t counts[WPL_CODE_MAX_BITS + 1];
	uint16_t firsts[WPL_CODE_MAX_BITS + 1];
	uint16_t places[WPL_CODE_MAX_BITS + 1];
};

struct wpl_codes {
	/* 0 for a longer code, or for none. */
	uint16_t literals[1u << WPL_LITERAL_TABLE_BITS];
	uint16_t distances[1u << WPL_DISTANCE_TABLE_BITS];
	uint16_t
		sorted[WPL_CODE_LITERALS + WPL_CODE_DISTANCES]; /* entries, in their codes' order */
	struct wpl_code_ranks ranks[2];
	uint8_t lengths[WPL_CODE_LITERALS + WPL_CODE_DISTANCES];
	uint8_t length_lengths[24];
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
	if (alphabet == WPL_ALPHABET_DISTANCES) {
		if (symbol >= 30)
			return WPL_CODE_ENTRY(0u, WPL_KIND_INVALID, bits);
		return symbol < 2 ? WPL_CODE_ENTRY(symbol, 0u, bits)
		                  : WPL_CODE_ENTRY(2 + symbol % 2, symbol / 2 - 1, bits);
	}
	if (symbol < 256)
		return WPL_CODE_ENTRY(symbol, 0u, bits);
	if (symbol == 256 || symbol > 285)
		return WPL_CODE_ENTRY(0u, symbol == 256 ? WPL_KIND_END : WPL_KIND_INVALID, bits);
	symbol -= 257;
	if (symbol < 4 || symbol == 28)
		return WPL_CODE_ENTRY(symbol == 28 ? 255 : symbol, 1u, bits);
	return WPL_CODE_ENTRY((4 + symbol % 4) << (symbol / 4 - 1), symbol / 4, bits);
}

/* One thread's part of building. Like zlib, it allows gaps only in a code of one bit or none. */
WPL_DP bool wpl_code_sort(struct wpl_code_ranks *ranks, uint16_t *sorted, const uint8_t *lengths,
                          uint32_t n)
{
	uint32_t first = 0, place = 0;

	WPL_ROLLED
	for (uint32_t bits = 0; bits <= WPL_CODE_MAX_BITS; bits++)
		ranks->counts[bits] = 0;
	WPL_ROLLED
	for (uint32_t symbol = 0; symbol < n; symbol++)
		if (lengths[symbol])
			ranks->counts[lengths[symbol]]++;
	WPL_ROLLED
	for (uint32_t bits = 1; bits <= WPL_CODE_MAX_BITS; bits++) {
		place += ranks->counts[bits];
		ranks->firsts[bits] = (uint16_t)first;
		ranks->places[bits] = (uint16_t)place;
		first = (first + ranks->counts[bits]) * 2;
	}
	ranks->counts[0] = (uint16_t)place;
	WPL_ROLLED
	for (uint32_t symbol = n; symbol--;)
		if (lengths[symbol])
			sorted[--ranks->places[lengths[symbol]]] = (uint16_t)symbol;
	return first == 2u << WPL_CODE_MAX_BITS || (place <= 1 && place == ranks->counts[1]);
}

/* The whole group calls. False if no prefix code has these lengths. */
WPL_DP_CALL bool wpl_code_build(struct wpl_codes *codes, enum wpl_alphabet alphabet,
                                const uint8_t *lengths, uint32_t n)
{
	bool second = alphabet != WPL_ALPHABET_LITERALS;
	uint32_t size = 1u << (second ? WPL_DISTANCE_TABLE_BITS : WPL_LITERAL_TABLE_BITS);
	uint16_t *table = second ? codes->distances : codes->literals;
	uint16_t *sorted = codes->sorted + (second ? WPL_CODE_LITERALS : 0);
	struct wpl_code_ranks *ranks = &codes->ranks[second];

	wpl_group_sync();
	WPL_SPREAD(i, size)
		table[i] = 0;
	if (!wpl_group_ballot(wpl_group_rank() == 0 && wpl_code_sort(ranks, sorted, lengths, n)))
		return false;
	wpl_group_sync();
	WPL_SPREAD(place, ranks->counts[0]) {
		uint32_t bits = lengths[sorted[place]],
			 code = ranks->firsts[bits] + place - ranks->places[bits];
		uint16_t entry = (uint16_t)wpl_code_entry(alphabet, sorted[place], bits);

		sorted[place] = entry;
		WPL_ROLLED
		for (uint32_t i = wpl_reverse_bits(code, bits); 1u << bits <= size && i < size;
		     i += 1u << bits)
			table[i] = entry;
	}
	wpl_group_sync();
	return true;
}

/* In the second code, or else in that of the literals. */
WPL_DP uint32_t wpl_code_lookup(const struct wpl_codes *codes, bool second, uint32_t bits)
{
	uint32_t known = second ? WPL_DISTANCE_TABLE_BITS : WPL_LITERAL_TABLE_BITS, reversed;
	uint32_t entry = (second ? codes->distances : codes->literals)[bits % (1u << known)];
	const struct wpl_code_ranks *ranks = &codes->ranks[second];

	if (WPL_LIKELY(entry))
		return entry;
	reversed = wpl_reverse_bits(bits % (1u << WPL_CODE_MAX_BITS), WPL_CODE_MAX_BITS);
	WPL_ROLLED
	for (uint32_t len = known + 1; len <= WPL_CODE_MAX_BITS; len++) {
		uint32_t index = (reversed >> (WPL_CODE_MAX_BITS - len)) - ranks->firsts[len];

		if (index < ranks->counts[len])
			return codes->sorted[(second ? WPL_CODE_LITERALS : 0) + ranks->places[len] +
			                     index];
	}
	return WPL_CODE_ENTRY(0u, WPL_KIND_INVALID, 1u);
}

/* A token takes at most this many. */
#define WPL_TOKEN_MAX_BITS 48u
#define WPL_MATCH_MAX_BYTES 258u

struct wpl_token {
	uint32_t kind; /* 0 for a literal; WPL_KIND_END or WPL_KIND_INVALID; else it is a match */
	uint32_t bits;
	uint32_t value; /* the literal, or the match's length */
	uint32_t distance;
};

WPL_DP struct wpl_token wpl_token_decode(const struct wpl_codes *codes, uint64_t bits)
{
	uint32_t entry = wpl_code_lookup(codes, false, (uint32_t)bits), extra, rest;
	struct wpl_token token = {entry >> 4 & 15, entry & 15, entry >> 8, 0};

	if (!token.kind || token.kind >= WPL_KIND_END)
		return token;
	token.value += 3 + ((uint32_t)bits >> token.bits & ((1u << (token.kind - 1)) - 1));
	token.bits += token.kind - 1;
	rest = (uint32_t)(bits >> token.bits);
	entry = wpl_code_lookup(codes, true, rest);
	extra = entry >> 4 & 15;
	token.bits += entry & 15;
	if (extra == WPL_KIND_INVALID) {
		token.kind = WPL_KIND_INVALID;
		return token;
	}
	token.distance = (entry >> 8 << extra) + 1 + (rest >> (entry & 15) & ((1u << extra) - 1));
	token.bits += extra;
	return token;
}

/* The whole group repeats earlier output. It may write 15 bytes too many. */
WPL_DP void wpl_match_copy(uint8_t *to, uint32_t len, uint32_t distance)
{
	const uint8_t *from = to - distance;

	wpl_group_sync();
	if (WPL_GROUP > 1 && distance >= len) {
		wpl_copy_bytes(to, from, len);
	} else if (WPL_GROUP > 1) {
		WPL_SPREAD(i, len)
			to[i] = from[i % distance];
	} else if (distance >= 16) {
		for (uint32_t i = 0; i < len; i += 16)
			memcpy(to + i, from + i, 16);
	} else {
		for (uint32_t i = 0; i < len; i++)
			to[i] = from[i];
	}
}

#endif
