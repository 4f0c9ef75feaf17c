/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Searching and copying bytes, by a whole group.
 *
 * The parsers run in every thread of a group at once, on equal local variables, and split only the
 * loops over bytes. So all threads may store the same value to a place that is written once. Any
 * other store needs wpl_group_sync() before it, if the place was read, and after it.
 */
#ifndef WPL_PROTO_TEXT_H
#define WPL_PROTO_TEXT_H

#include <assert.h>

#include "dp/team.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): `i` is the name that they declare. */

/* The group shares out the numbers below `count`. */
#define WPL_SPREAD(i, count)                                                                       \
	WPL_ROLLED                                                                                 \
	for (uint32_t i = wpl_group_rank(); i < (count); i += WPL_GROUP)

/* Set `found` to the first `i` from `from` that meets the condition, or else to `to`. */
#define WPL_FIND(found, i, from, to, condition)                                                    \
	do {                                                                                       \
		uint32_t base_ = (from), end_ = (to), hits_ = 0;                                   \
                                                                                                   \
		WPL_ROLLED                                                                         \
		for (; base_ < end_; base_ += WPL_GROUP) {                                         \
			uint32_t i = base_ + wpl_group_rank();                                     \
                                                                                                   \
			hits_ = wpl_group_ballot(i < end_ && (condition));                         \
			if (hits_)                                                                 \
				break;                                                             \
		}                                                                                  \
		(found) = hits_ ? base_ + wpl_lowest_bit(hits_) : end_;                            \
	} while (0)

/* NOLINTEND(bugprone-macro-parentheses) */

/* A literal as two arguments: its bytes and their number. */
#define WPL_TEXT(literal) (const uint8_t *)(literal), (uint32_t)(sizeof(literal) - 1)

struct wpl_text {
	const uint8_t *data;
	uint32_t len;
};

WPL_DP struct wpl_text wpl_text_of(const uint8_t *data, uint32_t len)
{
	struct wpl_text text = {data, len};

	return text;
}

WPL_DP uint8_t wpl_to_lower(uint8_t c)
{
	return (uint8_t)(c - 'A') < 26 ? c | 0x20 : c;
}

WPL_DP bool wpl_is_blank(uint8_t c)
{
	return c == ' ' || c == '\t';
}

WPL_DP bool wpl_is_white(uint8_t c)
{
	return c == ' ' || (uint8_t)(c - '\t') < 5;
}

WPL_DP bool wpl_is_decimal(uint8_t c)
{
	return (uint8_t)(c - '0') < 10;
}

/* 16 if it is no hexadecimal digit. */
WPL_DP uint32_t wpl_hex_value(uint8_t c)
{
	uint8_t letter = (uint8_t)((c | 0x20) - 'a');

	return wpl_is_decimal(c) ? c - (uint32_t)'0' : letter < 6 ? letter + 10u : 16u;
}

/* A number in network order, of up to four bytes. */
WPL_DP uint32_t wpl_number_at(const uint8_t *data, uint32_t bytes)
{
	uint32_t value = 0;

	for (uint32_t i = 0; i < bytes; i++)
		value = value << 8 | data[i];
	return value;
}

/* Any one thread may ask. */
WPL_DP bool wpl_same(const uint8_t *a, const uint8_t *b, uint32_t len)
{
	uint32_t i = 0;

	WPL_ROLLED
	while (i < len && a[i] == b[i])
		i++;
	return i == len;
}

/* Whether they differ in case at most. Any one thread may ask. */
WPL_DP bool wpl_alike(const uint8_t *a, const uint8_t *b, uint32_t len)
{
	uint32_t i = 0;

	WPL_ROLLED
	while (i < len && wpl_to_lower(a[i]) == wpl_to_lower(b[i]))
		i++;
	return i == len;
}

WPL_DP bool wpl_text_is(struct wpl_text text, const uint8_t *word, uint32_t len)
{
	return text.len == len && wpl_alike(text.data, word, len);
}

/* Where the byte is next, or `to`. */
WPL_DP uint32_t wpl_find_byte(const uint8_t *data, uint32_t from, uint32_t to, uint8_t byte)
{
	uint32_t found;

#if !WPL_ON_GPU
	if (WPL_GROUP == 1) {
		const uint8_t *hit = from < to ? memchr(data + from, byte, to - from) : NULL;

		return hit ? (uint32_t)(hit - data) : to;
	}
#endif
	WPL_FIND(found, i, from, to, data[i] == byte);
	return found;
}

/* Where the word is next, in either case, or the text's length. */
WPL_DP_CALL uint32_t wpl_find_word(struct wpl_text text, uint32_t from, const uint8_t *word,
                                   uint32_t len)
{
	uint32_t found;

	WPL_FIND(found, i, from, text.len,
	         len <= text.len - i && wpl_alike(text.data + i, word, len));
	return found;
}

/* Where white space, or else anything but that, is next. */
WPL_DP_CALL uint32_t wpl_find_white(struct wpl_text text, uint32_t from, bool white)
{
	uint32_t found;

	WPL_FIND(found, i, from, text.len, wpl_is_white(text.data[i]) == white);
	return found;
}

/* Eight bytes from any address, the first lowest. It may read the aligned words around them. */
WPL_DP uint64_t wpl_eight_at(const uint8_t *data)
{
#if WPL_ON_GPU
	const uint32_t *word = (const uint32_t *)(data - (uintptr_t)data % 4);
	uint32_t shift = (uint32_t)(uintptr_t)data * 8;

	return (uint64_t)__funnelshift_r(word[1], word[2], shift) << 32 |
	       __funnelshift_r(word[0], word[1], shift);
#else
	uint64_t value;

	memcpy(&value, data, sizeof(value));
	return value;
#endif
}

/* `to` is aligned. It may read the aligned words around `from`. */
WPL_DP void wpl_copy_sixteen(uint8_t *to, const uint8_t *from)
{
#if WPL_ON_GPU
	const uint32_t *word = (const uint32_t *)(from - (uintptr_t)from % 4);
	uint32_t shift = (uint32_t)(uintptr_t)from * 8;

	*(uint4 *)to = make_uint4(
		__funnelshift_r(word[0], word[1], shift), __funnelshift_r(word[1], word[2], shift),
		__funnelshift_r(word[2], word[3], shift), __funnelshift_r(word[3], word[4], shift));
#else
	memcpy(to, from, 16);
#endif
}

/* For a warp, and at least a byte for each thread. Half of them take each unaligned end. */
WPL_DP_CALL void wpl_copy_long(uint8_t *to, const uint8_t *from, uint32_t len)
{
	uint32_t rank = wpl_group_rank(), edge = rank < 16 ? rank : len - WPL_GROUP + rank;
	uint8_t byte = from[edge];

	WPL_ROLLED
	for (uint32_t at = (uint32_t)(-(uintptr_t)to % 16) + 16 * rank; at + 16 <= len;
	     at += 16 * WPL_GROUP)
		wpl_copy_sixteen(to + at, from + at);
	to[edge] = byte;
}

/* An object of at most 256 bytes, made of aligned words of 8. No barrier follows. */
WPL_DP void wpl_copy_object(void *to, const void *from, uint32_t bytes)
{
	if (WPL_GROUP == 1)
		memcpy(to, from, bytes);
	else if (wpl_group_rank() < bytes / 8)
		((uint64_t *)to)[wpl_group_rank()] = ((const uint64_t *)from)[wpl_group_rank()];
}

#define WPL_COPY_OBJECT(to, from)                                                                  \
	do {                                                                                       \
		static_assert(sizeof(*(to)) == sizeof(*(from)) && sizeof(*(to)) <= 256 &&          \
		                      __alignof__(*(to)) >= 8,                                     \
		              "not for wpl_copy_object()");                                        \
		wpl_copy_object(to, from, sizeof(*(to)));                                          \
	} while (0)

/* No barrier follows. */
WPL_DP void wpl_copy_bytes(uint8_t *to, const uint8_t *from, uint32_t len)
{
	if (WPL_GROUP == 1 && len) /* a ghost's bytes are NULL */
		memcpy(to, from, len);
	else if (len > WPL_GROUP)
		wpl_copy_long(to, from, len);
	else if (wpl_group_rank() < len)
		to[wpl_group_rank()] = from[wpl_group_rank()];
}

#endif
