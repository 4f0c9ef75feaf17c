/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * DEFLATE, bare or wrapped by zlib or gzip (RFC 1950 to 1952), from input cut anywhere.
 *
 * The output is one flat buffer, which is also the window. Check sums are not verified, and what
 * follows the last block is ignored. A whole group calls.
 */
#ifndef WPL_PROTO_INFLATE_H
#define WPL_PROTO_INFLATE_H

#include "inflate_wide.h"

/* How far the output may run past its limit. */
#define WPL_INFLATE_OVERRUN (WPL_MATCH_MAX_BYTES + 16)
/* Blocks cost time even when empty: so many are free, and then each must bring this much output. */
#define WPL_INFLATE_FREE_BLOCKS 256u
#define WPL_INFLATE_BYTES_PER_BLOCK 32u

enum wpl_inflate_step {
	WPL_INFLATE_WRAPPER,
	WPL_INFLATE_GZIP_FLAGS,
	WPL_INFLATE_GZIP_FIELDS,
	WPL_INFLATE_BLOCK,
	WPL_INFLATE_STORED_SIZE,
	WPL_INFLATE_STORED,
	WPL_INFLATE_COUNTS,
	WPL_INFLATE_LENGTH_CODE,
	WPL_INFLATE_LENGTHS,
	WPL_INFLATE_TOKENS,
	/* Nothing follows these. */
	WPL_INFLATE_DONE,
	WPL_INFLATE_INVALID,
	WPL_INFLATE_WASTEFUL, /* too many blocks for its output */
};

struct wpl_inflate_state {
	uint64_t bits;  /* read from the input and not yet used, the next lowest */
	uint64_t taken; /* bytes of input */
	uint32_t n_bits;
	uint32_t count; /* within the step */
	uint32_t blocks;
	uint16_t n_literals;
	uint8_t n_distances, n_lengths;
	uint8_t step;
	uint8_t gzip_fields;
	bool last_block;
	bool fixed_codes;     /* are those in the tables */
	bool must_be_wrapped; /* else bare DEFLATE is tried; if so, other input is copied as it is
	                       */
	bool plain;           /* that has happened */
};

struct wpl_inflater {
	struct wpl_inflate_state state;
	struct wpl_codes codes;
	struct wpl_match matches[WPL_GROUP > 1 ? WPL_WIDE_MATCHES : 1];
};

/* One call's input and output. It ends when either is used up, or at a last step. */
struct wpl_inflation {
	struct wpl_inflate_state state;
	struct wpl_inflater *inflater;
	struct wpl_codes *codes; /* the inflater's, or room for a copy in near memory */
	const uint8_t *in;
	uint8_t *out;
	uint32_t in_at, in_len;
	uint32_t out_len, out_limit;
};

WPL_DP void wpl_inflate_start(struct wpl_inflater *inflater, bool must_be_wrapped)
{
	struct wpl_inflate_state state;

	memset(&state, 0, sizeof(state));
	state.must_be_wrapped = must_be_wrapped;
	wpl_group_sync();
	inflater->state = state;
	wpl_group_sync();
}

/* Whether `n` bits, at most 56, can be had. */
WPL_DP bool wpl_bits_ready(struct wpl_inflation *z, uint32_t n)
{
	WPL_ROLLED
	for (; z->state.n_bits < n && z->in_at < z->in_len; z->state.n_bits += 8)
		z->state.bits |= (uint64_t)z->in[z->in_at++] << z->state.n_bits;
	return z->state.n_bits >= n;
}

/* Enough for any token, or else all there is. */
WPL_DP void wpl_bits_refill(struct wpl_inflation *z)
{
	uint32_t bytes = (63 - z->state.n_bits) / 8;

	if (z->in_len - z->in_at < 8) {
		wpl_bits_ready(z, WPL_TOKEN_MAX_BITS);
		return;
	}
	z->state.bits |= (wpl_eight_at(z->in + z->in_at) & (((uint64_t)1 << bytes * 8) - 1))
	                 << z->state.n_bits;
	z->state.n_bits += bytes * 8;
	z->in_at += bytes;
}

WPL_DP uint32_t wpl_bits_take(struct wpl_inflation *z, uint32_t n)
{
	uint32_t value = (uint32_t)(z->state.bits & (((uint64_t)1 << n) - 1));

	z->state.bits >>= n;
	z->state.n_bits -= n;
	return value;
}

/* Each step returns false if it needs more input. */
WPL_DP bool wpl_inflate_go(struct wpl_inflation *z, enum wpl_inflate_step step, uint32_t count)
{
	z->state.step = (uint8_t)step;
	z->state.count = count;
	return true;
}

/* The input is not what it was said to be. None of it has been taken yet. */
WPL_DP bool wpl_inflate_give_plain(struct wpl_inflation *z)
{
	z->state.plain = z->state.last_block = true;
	return wpl_inflate_go(z, WPL_INFLATE_STORED, UINT32_MAX);
}

WPL_DP bool wpl_inflate_wrapper(struct wpl_inflation *z)
{
	uint32_t first, second;

	if (!wpl_bits_ready(z, 16))
		return false;
	first = z->state.bits & 0xff;
	second = z->state.bits >> 8 & 0xff;
	if (first == 0x1f && second == 0x8b)
		return wpl_inflate_go(z, WPL_INFLATE_GZIP_FLAGS, 0);
	if ((first & 0x8f) == 8 && !(second & 0x20) && (first << 8 | second) % 31 == 0)
		wpl_bits_take(z, 16);
	else if (z->state.must_be_wrapped)
		return wpl_inflate_give_plain(z);
	return wpl_inflate_go(z, WPL_INFLATE_BLOCK, 0);
}

#define WPL_GZIP_CHECK 2u
#define WPL_GZIP_EXTRA 4u
#define WPL_GZIP_NAME 8u
#define WPL_GZIP_COMMENT 16u

WPL_DP bool wpl_inflate_gzip_flags(struct wpl_inflation *z)
{
	if (!wpl_bits_ready(z, 32))
		return false;
	if ((z->state.bits >> 16 & 0xe0ff) != 8) /* the method, and the reserved flags */
		return wpl_inflate_give_plain(z);
	z->state.gzip_fields = (uint8_t)(wpl_bits_take(z, 32) >> 24);
	/* The time, the effort and the system follow. */
	return wpl_inflate_go(z, WPL_INFLATE_GZIP_FIELDS, 6);
}

/* `count` bytes are to be skipped before the next field. */
WPL_DP bool wpl_inflate_gzip_field(struct wpl_inflation *z)
{
	struct wpl_inflate_state *s = &z->state;
	uint32_t string =
		s->gzip_fields & WPL_GZIP_NAME ? WPL_GZIP_NAME : s->gzip_fields & WPL_GZIP_COMMENT;

	if (!wpl_bits_ready(z, !s->count && (s->gzip_fields & WPL_GZIP_EXTRA) ? 16 : 8))
		return false;
	if (s->count) {
		wpl_bits_take(z, 8);
		s->count--;
	} else if (s->gzip_fields & WPL_GZIP_EXTRA) {
		s->count = wpl_bits_take(z, 16);
		s->gzip_fields &= (uint8_t)~WPL_GZIP_EXTRA;
	} else if (string) {
		if (!wpl_bits_take(z, 8))
			s->gzip_fields &= (uint8_t)~string;
	} else if (s->gzip_fields & WPL_GZIP_CHECK) {
		s->count = 2;
		s->gzip_fields = 0;
	} else {
		wpl_inflate_go(z, WPL_INFLATE_BLOCK, 0);
	}
	return true;
}

WPL_DP bool wpl_inflate_codes(struct wpl_inflation *z, uint32_t n_literals, uint32_t n_distances)
{
	const uint8_t *lengths = z->codes->lengths;
	bool valid = wpl_code_build(z->codes, WPL_ALPHABET_LITERALS, lengths, n_literals) &&
	             wpl_code_build(z->codes, WPL_ALPHABET_DISTANCES, lengths + n_literals,
	                            n_distances) &&
	             lengths[256];

	return wpl_inflate_go(z, valid ? WPL_INFLATE_TOKENS : WPL_INFLATE_INVALID, 0);
}

WPL_DP bool wpl_inflate_fixed(struct wpl_inflation *z)
{
	if (z->state.fixed_codes)
		return wpl_inflate_go(z, WPL_INFLATE_TOKENS, 0);
	z->state.fixed_codes = true;
	WPL_SPREAD(i, WPL_CODE_LITERALS + WPL_CODE_DISTANCES)
		z->codes->lengths[i] = i < 144 ? 8 : i < 256 ? 9 : i < 280 ? 7 : i < 288 ? 8 : 5;
	return wpl_inflate_codes(z, WPL_CODE_LITERALS, WPL_CODE_DISTANCES);
}

WPL_DP bool wpl_inflate_block(struct wpl_inflation *z)
{
	uint32_t type;

	if (z->state.last_block)
		return wpl_inflate_go(z, WPL_INFLATE_DONE, 0);
	if (!wpl_bits_ready(z, 3))
		return false;
	z->state.last_block = wpl_bits_take(z, 1);
	type = wpl_bits_take(z, 2);
	wpl_group_sync();
	if (type == 0) {
		wpl_bits_take(z, z->state.n_bits % 8);
		return wpl_inflate_go(z, WPL_INFLATE_STORED_SIZE, 0);
	}
	if (type == 1)
		return wpl_inflate_fixed(z);
	if (type == 3)
		return wpl_inflate_go(z, WPL_INFLATE_INVALID, 0);
	z->state.fixed_codes = false;
	if (++z->state.blocks > WPL_INFLATE_FREE_BLOCKS + z->out_len / WPL_INFLATE_BYTES_PER_BLOCK)
		return wpl_inflate_go(z, WPL_INFLATE_WASTEFUL, 0);
	return wpl_inflate_go(z, WPL_INFLATE_COUNTS, 0);
}

WPL_DP bool wpl_inflate_stored_size(struct wpl_inflation *z)
{
	uint32_t size;

	if (!wpl_bits_ready(z, 32))
		return false;
	size = wpl_bits_take(z, 16);
	return wpl_inflate_go(z,
	                      (size ^ wpl_bits_take(z, 16)) == 0xffff ? WPL_INFLATE_STORED
	                                                              : WPL_INFLATE_INVALID,
	                      size);
}

WPL_DP bool wpl_inflate_stored(struct wpl_inflation *z)
{
	uint32_t n = 1;

	if (!z->state.count)
		return wpl_inflate_go(z, WPL_INFLATE_BLOCK, 0);
	if (z->state.n_bits) {
		z->out[z->out_len] = (uint8_t)wpl_bits_take(z, 8);
	} else {
		n = wpl_min(wpl_min(z->state.count, z->in_len - z->in_at),
		            z->out_limit - z->out_len);
		wpl_copy_bytes(z->out + z->out_len, z->in + z->in_at, n);
		z->in_at += n;
	}
	z->out_len += n;
	z->state.count -= n;
	return n != 0;
}

WPL_DP bool wpl_inflate_counts(struct wpl_inflation *z)
{
	struct wpl_inflate_state *s = &z->state;

	if (!wpl_bits_ready(z, 14))
		return false;
	s->n_literals = (uint16_t)(wpl_bits_take(z, 5) + 257);
	s->n_distances = (uint8_t)(wpl_bits_take(z, 5) + 1);
	s->n_lengths = (uint8_t)(wpl_bits_take(z, 4) + 4);
	return wpl_inflate_go(z,
	                      s->n_literals > 286 || s->n_distances > 30 ? WPL_INFLATE_INVALID
	                                                                 : WPL_INFLATE_LENGTH_CODE,
	                      0);
}

WPL_DP bool wpl_inflate_length_code(struct wpl_inflation *z)
{
	static const uint8_t order[19] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
	                                  11, 4,  12, 3, 13, 2, 14, 1, 15};

	WPL_ROLLED
	for (; z->state.count < sizeof(order); z->state.count++) {
		uint32_t bits = z->state.count < z->state.n_lengths ? 3 : 0;

		if (!wpl_bits_ready(z, bits))
			return false;
		z->codes->length_lengths[order[z->state.count]] = (uint8_t)wpl_bits_take(z, bits);
	}
	return wpl_inflate_go(z,
	                      wpl_code_build(z->codes, WPL_ALPHABET_LENGTHS,
	                                     z->codes->length_lengths, sizeof(order))
	                              ? WPL_INFLATE_LENGTHS
	                              : WPL_INFLATE_INVALID,
	                      0);
}

WPL_DP bool wpl_inflate_lengths(struct wpl_inflation *z)
{
	struct wpl_inflate_state *s = &z->state;
	uint8_t *lengths = z->codes->lengths;
	uint32_t total = s->n_literals + s->n_distances;

	while (s->count < total) {
		uint32_t entry, symbol, extra, repeat;

		if (s->n_bits < 14)
			wpl_bits_refill(z);
		entry = wpl_code_lookup(z->codes, true, (uint32_t)s->bits);
		symbol = entry >> 8;
		extra = symbol < 16 ? 0 : symbol == 18 ? 7 : symbol - 14;
		if (entry % 16 + extra > s->n_bits)
			return false;
		wpl_bits_take(z, entry % 16);
		repeat = wpl_bits_take(z, extra) + (symbol < 16 ? 1 : symbol == 18 ? 11 : 3);
		if ((entry >> 4 & 15) == WPL_KIND_INVALID || repeat > total - s->count ||
		    (symbol == 16 && !s->count))
			return wpl_inflate_go(z, WPL_INFLATE_INVALID, 0);
		if (symbol >= 16)
			symbol = symbol == 16 ? lengths[s->count - 1] : 0;
		WPL_ROLLED
		while (repeat--)
			lengths[s->count++] = (uint8_t)symbol;
	}
	return wpl_inflate_codes(z, s->n_literals, s->n_distances);
}

/* Whether a round of all threads got anywhere. The unused bits must be from this input. */
WPL_DP bool wpl_inflate_round(struct wpl_inflation *z)
{
	uint32_t bit = z->in_at * 8 - z->state.n_bits;
	struct wpl_wide_inflation wide = {
		z->codes,
		z->inflater->matches,
		z->in,
		z->out,
		bit,
		wpl_min(bit + WPL_WIDE_MOST_BYTES * 8, z->in_len * 8 - WPL_TOKEN_MAX_BITS),
		z->out_len,
		z->out_limit,
		false};

	wpl_inflate_wide(&wide);
	z->out_len = wide.out_len;
	z->in_at = wide.bit / 8;
	z->state.bits = z->state.n_bits = 0;
	wpl_bits_ready(z, wide.bit % 8);
	wpl_bits_take(z, wide.bit % 8);
	if (wide.invalid)
		wpl_inflate_go(z, WPL_INFLATE_INVALID, 0);
	return wide.bit != bit;
}

WPL_DP bool wpl_inflate_tokens(struct wpl_inflation *z)
{
	bool wide = WPL_GROUP > 1;

	while (z->out_len < z->out_limit) {
		struct wpl_token token;

		if (wide && z->in_len - z->in_at >= WPL_WIDE_LEAST_BYTES &&
		    z->in_at * 8 >= z->state.n_bits) {
			wide = wpl_inflate_round(z);
			if (z->state.step == WPL_INFLATE_INVALID)
				break;
		}
		if (WPL_GROUP == 1 || z->state.n_bits < WPL_TOKEN_MAX_BITS)
			wpl_bits_refill(z);
		token = wpl_token_decode(z->codes, z->state.bits);
		if (token.bits > z->state.n_bits)
			return false;
		wpl_bits_take(z, token.bits);
		if (!token.kind) {
			z->out[z->out_len++] = (uint8_t)token.value;
		} else if (token.kind < WPL_KIND_END && token.distance <= z->out_len) {
			wpl_match_copy(z->out + z->out_len, token.value, token.distance);
			z->out_len += token.value;
		} else {
			return wpl_inflate_go(z,
			                      token.kind == WPL_KIND_END ? WPL_INFLATE_BLOCK
			                                                 : WPL_INFLATE_INVALID,
			                      0);
		}
	}
	return true;
}

WPL_DP bool wpl_inflate_step(struct wpl_inflation *z)
{
	switch (z->state.step) {
	case WPL_INFLATE_WRAPPER:
		return wpl_inflate_wrapper(z);
	case WPL_INFLATE_GZIP_FLAGS:
		return wpl_inflate_gzip_flags(z);
	case WPL_INFLATE_GZIP_FIELDS:
		return wpl_inflate_gzip_field(z);
	case WPL_INFLATE_BLOCK:
		return wpl_inflate_block(z);
	case WPL_INFLATE_STORED_SIZE:
		return wpl_inflate_stored_size(z);
	case WPL_INFLATE_STORED:
		return wpl_inflate_stored(z);
	case WPL_INFLATE_COUNTS:
		return wpl_inflate_counts(z);
	case WPL_INFLATE_LENGTH_CODE:
		return wpl_inflate_length_code(z);
	case WPL_INFLATE_LENGTHS:
		return wpl_inflate_lengths(z);
	case WPL_INFLATE_TOKENS:
		return wpl_inflate_tokens(z);
	default:
		return false;
	}
}

WPL_DP void wpl_codes_move(struct wpl_codes *to, const struct wpl_codes *from)
{
	wpl_group_sync();
	if (to != from)
		wpl_copy_bytes((uint8_t *)to, (const uint8_t *)from, sizeof(*to));
	wpl_group_sync();
}

/* The caller fills in all but `state`, which it may read afterwards. */
WPL_DP_CALL void wpl_inflate(struct wpl_inflation *call)
{
	struct wpl_inflation z = *call;
	bool rebuilt = false;

	z.state = z.inflater->state;
	if (z.state.step != WPL_INFLATE_WRAPPER)
		wpl_codes_move(z.codes, &z.inflater->codes);
	do
		rebuilt = rebuilt || z.state.step != WPL_INFLATE_TOKENS;
	while (z.out_len < z.out_limit && wpl_inflate_step(&z));
	z.state.taken += z.in_at - call->in_at;
	wpl_codes_move(rebuilt && z.state.step < WPL_INFLATE_DONE ? &z.inflater->codes : z.codes,
	               z.codes);
	z.inflater->state = z.state;
	wpl_group_sync();
	*call = z;
}

#endif
