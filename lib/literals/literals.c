/* SPDX-License-Identifier: BSD-3-Clause */

#include "literals.h"

#include <errno.h>
#include <stdlib.h>

#include <rte_common.h>

#include "keys.h"

/* The bits of a hash that pick a filter word must stay clear of those that pick its bits. */
#define MAX_FILTER_BITS 18u
/* A small set can afford a sparse filter. */
#define MIN_FILTER_BITS 9u

static void *table(struct wpl_literal_set *set, uint32_t offset)
{
	return (uint8_t *)set + offset;
}

/* Bits enough to number `count` things, within limits. */
static uint32_t bits_for(uint64_t count, uint32_t least, uint32_t most)
{
	while (least < most && (uint64_t)1 << least < count)
		least++;
	return least;
}

static uint32_t reserve(uint64_t *end, uint64_t bytes)
{
	uint64_t start = *end;

	*end += RTE_ALIGN_CEIL(bytes, WPL_LITERALS_ALIGN);
	return (uint32_t)start;
}

/* Place the tables; the texts follow the entries. */
static int lay_out(const struct wpl_literal *literals, uint32_t count, struct wpl_literal_set *set)
{
	uint32_t filter_bits = bits_for(2 * (uint64_t)count, MIN_FILTER_BITS, MAX_FILTER_BITS);
	uint32_t bucket_bits = bits_for(2 * (uint64_t)count, 1, 28);
	uint64_t end = sizeof(*set);
	uint64_t text_bytes = 0;

	*set = (struct wpl_literal_set){
		.count = count,
		.filter_shift = 32 - filter_bits,
		.bucket_shift = 32 - bucket_bits,
	};
	for (const struct wpl_literal *literal = literals; literal < literals + count; literal++) {
		if (!literal->len || literal->len > WPL_LITERAL_MAX_BYTES ||
		    literal->id == WPL_NONE)
			return -EINVAL;
		set->longest = wpl_max(set->longest, literal->len);
		set->key_widths |= wpl_literal_key_width(literal);
		text_bytes += RTE_ALIGN_CEIL(literal->len, 8);
	}
	if (set->key_widths & (4 | 8))
		set->filter = reserve(&end, sizeof(uint32_t) << filter_bits);
	if (set->key_widths & (1 | 2))
		set->pairs = reserve(&end, (uint64_t)2 * WPL_LITERALS_PAIR_BYTES);
	set->buckets = reserve(&end, (sizeof(uint32_t) << bucket_bits) + sizeof(uint32_t));
	set->entries = reserve(&end, count * sizeof(struct wpl_literal_entry) + text_bytes);
	set->bytes = (uint32_t)end;
	return end > UINT32_MAX ? -E2BIG : 0;
}

static uint32_t key_hash(const struct wpl_literal *literal, uint32_t key_at, uint32_t width)
{
	return wpl_literal_hash(wpl_literal_key(literal->bytes + key_at, width), width);
}

static uint32_t saturate(uint64_t offset)
{
	return offset < UINT32_MAX ? (uint32_t)offset : UINT32_MAX;
}

static struct wpl_literal_entry make_entry(const struct wpl_literal *literal, uint32_t key_at)
{
	uint64_t first = (uint64_t)literal->offset + key_at;
	struct wpl_literal_entry entry = {
		.hash = key_hash(literal, key_at, wpl_literal_key_width(literal)),
		.id = literal->id,
		.first = saturate(first),
		.last = UINT32_MAX,
		.len = literal->len,
		.key_at = key_at,
		.nocase = literal->nocase,
	};

	if (literal->depth >= literal->len) {
		entry.last = saturate(first + literal->depth - literal->len);
	} else if (literal->depth) { /* it fits nowhere */
		entry.first = UINT32_MAX;
		entry.last = 0;
	}
	return entry;
}

static uint8_t lower(uint8_t byte)
{
	return byte >= 'A' && byte <= 'Z' ? byte | 0x20 : byte;
}

static void mark_pair(struct wpl_literal_set *set, const struct wpl_literal_entry *entry,
                      uint32_t pair)
{
	uint8_t *pairs = table(set, set->pairs);

	/* A step that starts at a near offset may end at a far one. */
	if (entry->first < 2 * WPL_LITERALS_NEAR)
		pairs[pair / 8] |= 1u << pair % 8;
	if (entry->last >= WPL_LITERALS_NEAR)
		pairs[WPL_LITERALS_PAIR_BYTES + pair / 8] |= 1u << pair % 8;
}

static bool stands_for(const struct wpl_literal *literal, uint32_t at, uint32_t byte)
{
	if (at >= literal->len)
		return true;
	return literal->nocase ? lower(literal->bytes[at]) == lower((uint8_t)byte)
	                       : literal->bytes[at] == byte;
}

static void mark_short_key(struct wpl_literal_set *set, const struct wpl_literal *literal,
                           const struct wpl_literal_entry *entry)
{
	set->last_short = wpl_max(set->last_short, entry->last);
	for (uint32_t first = 0; first < 256; first++) {
		if (!stands_for(literal, entry->key_at, first))
			continue;
		for (uint32_t second = 0; second < 256; second++)
			if (stands_for(literal, entry->key_at + 1, second))
				mark_pair(set, entry, first | second << 8);
	}
}

static void mark_long_key(struct wpl_literal_set *set, const struct wpl_literal *literal,
                          const struct wpl_literal_entry *entry)
{
	uint32_t *filter = table(set, set->filter);
	uint32_t *word = &filter[key_hash(literal, entry->key_at, 4) >> set->filter_shift];

	for (uint32_t which = 0; which < WPL_LITERAL_BITS; which++)
		*word |= 1u << wpl_literal_bit(entry->hash, wpl_literal_key_width(literal), which);
}

static void fill(struct wpl_literal_set *set, const struct wpl_literal *literals,
                 const uint32_t *key_at)
{
	struct wpl_literal_entry *entries = table(set, set->entries);
	uint32_t *buckets = table(set, set->buckets);
	uint32_t text = set->entries + set->count * (uint32_t)sizeof(*entries);

	/* A counting sort: each bucket first learns its end, and is then filled backwards. */
	for (uint32_t i = 0; i < set->count; i++)
		buckets[make_entry(&literals[i], key_at[i]).hash >> set->bucket_shift]++;
	for (uint32_t i = 0; i < 1u << (32 - set->bucket_shift); i++)
		buckets[i + 1] += buckets[i];
	for (uint32_t i = 0; i < set->count; i++) {
		const struct wpl_literal *literal = &literals[i];
		struct wpl_literal_entry entry = make_entry(literal, key_at[i]);
		uint8_t *copy = table(set, text);

		for (uint32_t at = 0; at < literal->len; at++)
			copy[at] = literal->nocase ? lower(literal->bytes[at]) : literal->bytes[at];
		entry.text = text;
		text += RTE_ALIGN_CEIL(literal->len, 8);
		entries[--buckets[entry.hash >> set->bucket_shift]] = entry;
		set->last = wpl_max(set->last, entry.last);
		if (wpl_literal_key_width(literal) < 4)
			mark_short_key(set, literal, &entry);
		else
			mark_long_key(set, literal, &entry);
	}
}

int wpl_literals_compile(const struct wpl_literal *literals, uint32_t count,
                         struct wpl_literal_set **set)
{
	struct wpl_literal_set header;
	int result = lay_out(literals, count, &header);

	*set = NULL;
	if (result)
		return result;

	uint32_t *key_at = calloc(wpl_max(count, 1), sizeof(*key_at));
	struct wpl_literal_set *made = calloc(1, header.bytes);

	result = key_at && made ? wpl_literals_choose_keys(literals, count, key_at) : -ENOMEM;
	if (result) {
		free(made);
	} else {
		*made = header;
		fill(made, literals, key_at);
		*set = made;
	}
	free(key_at);
	return result;
}
