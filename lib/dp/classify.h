/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Packet classification: of the rules that match a key, find the one of lowest rank.
 *
 * A key is a few 64-bit words. Its lowest 32 bits are two 16-bit fields, which a rule matches by
 * range or by a list of ranges. A rule matches all other bits under an arbitrary mask.
 *
 * The search is a tuple space with merged masks, after Daly et al., "TupleMerge" (2019). A table is
 * only a mask. It may hold any rule that fixes at least those bits, so one table serves many mask
 * patterns. The masked key is hashed to a slot, in one array that all tables share. The slot's
 * summary turns away nearly all keys that are not there; otherwise its chain of entries, sorted by
 * rank, is compared in full. Tables are sorted by their best rank, so the search can stop early.
 *
 * Rules that no mask tells apart, such as thousands of overlapping ranges, would make a long chain.
 * They become a tree of guards instead: entries that match whatever any rule below them matches,
 * and have the best of their ranks. The links are threaded, so one loop without a stack walks both.
 *
 * An entry takes 16 bytes and 16 for each key word; the slots 16 to 32 bytes for each entry. Only
 * the host writes the image (classifier/classifier.h), and never while a lookup runs.
 */
#ifndef WPL_DP_CLASSIFY_H
#define WPL_DP_CLASSIFY_H

#include "layout.h"

#define WPL_CLASSIFY_MAX_WORDS 8u
#define WPL_CLASSIFY_MISS UINT64_MAX
/* Tables probed together, so that their slots are read at the same time. */
#define WPL_CLASSIFY_BATCH 4u

/* The tables follow, padded to whole batches. Offsets count 16-byte units from this header. */
struct WPL_ALIGNED(16) wpl_classify_image {
	uint64_t hash_key;
	uint32_t n_tables;
	uint32_t slot_shift;
	uint32_t slots;
	uint32_t reserved[3];
};

/* Its mask follows, padded to an even number of words. */
struct WPL_ALIGNED(16) wpl_classify_table {
	uint64_t best; /* no entry has a lower rank */
	uint64_t salt;
};

struct WPL_ALIGNED(8) wpl_classify_slot {
	uint32_t first;
	uint32_t summary; /* the OR of the low halves of its entries' hashes */
};

#define WPL_CLASSIFY_GUARD (1u << 31) /* its first child is the entry that follows in memory */
#define WPL_CLASSIFY_LIST(field) (1u << (29 + (field)))
#define WPL_CLASSIFY_LINK (WPL_CLASSIFY_LIST(0) - 1)

/* A struct wpl_classify_word follows for each word of the key but the first. Link 0 is the end. */
struct WPL_ALIGNED(16) wpl_classify_entry {
	uint64_t rank;
	uint32_t next;
	uint32_t out; /* where to go on when the rest of this chain cannot win; and the flags */
	/* low | high << 16; or the offset of a list: a count, then such ranges, rising. */
	uint32_t range[2];
	uint32_t value; /* of the first word's upper half */
	uint32_t mask;
};

struct WPL_ALIGNED(16) wpl_classify_word {
	uint64_t value;
	uint64_t mask;
};

#define WPL_CLASSIFY_TABLE_UNITS(words) (1 + ((words) + 1) / 2)
#define WPL_CLASSIFY_ENTRY_UNITS(words) (1 + (words))
#define WPL_CLASSIFY_FIRST_TABLE 2u

#if WPL_ON_GPU
#define WPL_CLASSIFY_INLINE WPL_DP
#define WPL_CLASSIFY_UNROLL _Pragma("unroll")
#else
#define WPL_CLASSIFY_INLINE WPL_DP __attribute__((always_inline))
#define WPL_CLASSIFY_UNROLL _Pragma("GCC unroll 8")
#endif

WPL_DP const void *wpl_classify_at(const struct wpl_classify_image *image, uint32_t offset)
{
	return (const uint8_t *)image + (size_t)offset * 16;
}

/* Both halves of a 128-bit product. */
WPL_DP uint64_t wpl_classify_mix(uint64_t a, uint64_t b)
{
#if WPL_ON_GPU
	return a * b ^ __umul64hi(a, b);
#else
	__uint128_t product = (__uint128_t)a * b;

	return (uint64_t)product ^ (uint64_t)(product >> 64);
#endif
}

/* The upper bits choose the slot, and the lower half goes into its summary. */
WPL_CLASSIFY_INLINE uint64_t wpl_classify_hash(const uint64_t *key, const uint64_t *mask,
                                               uint32_t words, uint64_t hash_key, uint64_t salt)
{
	uint64_t hash = salt;

	WPL_CLASSIFY_UNROLL
	for (uint32_t i = 0; i < words; i += 2)
		hash = wpl_classify_mix((key[i] & mask[i]) ^ hash,
		                        (i + 1 < words ? key[i + 1] & mask[i + 1] : 0) ^ hash_key);
	return hash * 0x9e3779b97f4a7c15u;
}

WPL_DP bool wpl_classify_in_range(uint32_t range, uint32_t field)
{
	return (field >= (range & 0xffff)) & (field <= range >> 16);
}

WPL_DP bool wpl_classify_in_list(const struct wpl_classify_image *image, uint32_t offset,
                                 uint32_t field)
{
	const uint32_t *list = (const uint32_t *)wpl_classify_at(image, offset);
	uint32_t at = 1;

	for (uint32_t count = list[0]; count > 1; count -= count / 2)
		at += (list[at + count / 2] & 0xffff) <= field ? count / 2 : 0;
	return wpl_classify_in_range(list[at], field);
}

/* `entry` is a copy of what stands at offset `at`. */
WPL_CLASSIFY_INLINE bool wpl_classify_matches(const struct wpl_classify_image *image, uint32_t at,
                                              const struct wpl_classify_entry *entry,
                                              const uint64_t *key, uint32_t words)
{
	uint64_t differ = ((uint32_t)(key[0] >> 32) ^ entry->value) & entry->mask;
	bool matches;

	WPL_CLASSIFY_UNROLL
	for (uint32_t i = 1; i < words; i++) {
		struct wpl_classify_word word =
			*(const struct wpl_classify_word *)wpl_classify_at(image, at + 1 + i);

		differ |= (key[i] ^ word.value) & word.mask;
	}
	matches = differ == 0;
	if (WPL_LIKELY(!(entry->out & (WPL_CLASSIFY_LIST(0) | WPL_CLASSIFY_LIST(1)))))
		return matches & wpl_classify_in_range(entry->range[0], (uint16_t)key[0]) &
		       wpl_classify_in_range(entry->range[1], (uint16_t)(key[0] >> 16));

	WPL_CLASSIFY_UNROLL
	for (uint32_t i = 0; i < 2; i++) {
		uint32_t field = (uint16_t)(key[0] >> 16 * i);

		matches = matches && (entry->out & WPL_CLASSIFY_LIST(i)
		                              ? wpl_classify_in_list(image, entry->range[i], field)
		                              : wpl_classify_in_range(entry->range[i], field));
	}
	return matches;
}

/* The work of lookups, for tests and tuning. */
struct wpl_classify_cost {
	uint32_t tables;
	uint32_t entries;
};

/* The chain that may hold the key in the table at offset `at`, or 0. */
WPL_CLASSIFY_INLINE uint32_t wpl_classify_probe(const struct wpl_classify_image *image, uint32_t at,
                                                const uint64_t *key, uint32_t words)
{
	const struct wpl_classify_table *table =
		(const struct wpl_classify_table *)wpl_classify_at(image, at);
	uint64_t hash = wpl_classify_hash(key, (const uint64_t *)(table + 1), words,
	                                  image->hash_key, table->salt);
	const struct wpl_classify_slot *slots =
		(const struct wpl_classify_slot *)wpl_classify_at(image, image->slots);
	struct wpl_classify_slot slot = slots[hash >> image->slot_shift];

	return slot.first & (0u - ((slot.summary & (uint32_t)hash) == (uint32_t)hash));
}

/* Compare one entry, and return the next. */
WPL_CLASSIFY_INLINE uint32_t wpl_classify_step(const struct wpl_classify_image *image, uint32_t at,
                                               const uint64_t *key, uint32_t words, uint64_t *best)
{
	struct wpl_classify_entry entry =
		*(const struct wpl_classify_entry *)wpl_classify_at(image, at);
	bool matches = wpl_classify_matches(image, at, &entry, key, words);

	if (entry.rank >= *best)
		return entry.out & WPL_CLASSIFY_LINK;
	if (!matches)
		return entry.next;
	if (entry.out & WPL_CLASSIFY_GUARD)
		return at + WPL_CLASSIFY_ENTRY_UNITS(words);
	*best = entry.rank;
	return entry.out & WPL_CLASSIFY_LINK;
}

WPL_CLASSIFY_INLINE uint64_t wpl_classify_counted(const struct wpl_classify_image *image,
                                                  const uint64_t *key, uint32_t words,
                                                  struct wpl_classify_cost *cost)
{
	uint64_t best = WPL_CLASSIFY_MISS;

	for (uint32_t first = 0; first < image->n_tables; first += WPL_CLASSIFY_BATCH) {
		uint32_t table = WPL_CLASSIFY_FIRST_TABLE + first * WPL_CLASSIFY_TABLE_UNITS(words);
		uint32_t chains[WPL_CLASSIFY_BATCH];

		if (((const struct wpl_classify_table *)wpl_classify_at(image, table))->best >=
		    best)
			break;
		WPL_CLASSIFY_UNROLL
		for (uint32_t i = 0; i < WPL_CLASSIFY_BATCH; i++)
			chains[i] = wpl_classify_probe(
				image, table + i * WPL_CLASSIFY_TABLE_UNITS(words), key, words);
		cost->tables += WPL_CLASSIFY_BATCH;
		WPL_CLASSIFY_UNROLL
		for (uint32_t i = 0; i < WPL_CLASSIFY_BATCH; i++)
			for (uint32_t at = chains[i]; at; cost->entries++)
				at = wpl_classify_step(image, at, key, words, &best);
	}
	return best;
}

/*
 * The lowest rank among the rules that match, or WPL_CLASSIFY_MISS. `words` is the width that the
 * image was built for, as a constant, so that the key stays in registers. One thread calls it.
 */
WPL_CLASSIFY_INLINE uint64_t wpl_classify(const struct wpl_classify_image *image,
                                          const uint64_t *key, uint32_t words)
{
	struct wpl_classify_cost unused = {0, 0};

	return wpl_classify_counted(image, key, words, &unused);
}

#endif
