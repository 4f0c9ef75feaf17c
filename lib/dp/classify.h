/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Packet classification: of the rules that match a key, find the one of lowest rank.
 *
 * A key is a few 64-bit words. Its lowest 32 bits are two 16-bit fields, which a rule matches by
 * range or by a list of ranges. A rule matches all other bits under an arbitrary mask.
 *
 * Rules that are known at the start lie in a few decision trees, in the manner of Daly and Torng,
 * "ByteCuts" (2018). A node takes some adjacent bits of the key as the index of its child, so a
 * level is one read of 8 bytes. A rule that leaves a few of those bits open is copied into several
 * children, and one that leaves many open goes to a later tree. A leaf is a short chain of entries,
 * sorted by rank and compared in full. Trees are sorted by their best rank, so the search can stop.
 *
 * Rules that no bits tell apart, such as thousands of overlapping ranges, would make a long chain.
 * They are nested under guards instead: entries that match whatever any rule below them matches,
 * and have the best of their ranks. The links are threaded, so one loop without a stack walks both.
 *
 * Rules that are inserted later lie in a tuple space with merged masks, after Daly et al.,
 * "TupleMerge" (2019). A table is only a mask, and may hold any rule that fixes at least those
 * bits. The masked key is hashed to a slot, in one array that all tables share, and the slot has a
 * chain.
 *
 * An entry takes 16 bytes and 16 for each key word. Only the host writes the image
 * (classifier/classifier.h), and never while a lookup runs.
 */
#ifndef WPL_DP_CLASSIFY_H
#define WPL_DP_CLASSIFY_H

#include "layout.h"

#define WPL_CLASSIFY_MAX_WORDS 8u
#define WPL_CLASSIFY_MISS UINT64_MAX
#define WPL_CLASSIFY_MAX_TREES 16u
/* Trees or tables that the GPU searches together, so that their reads overlap. */
#define WPL_CLASSIFY_MAX_BATCH 4u
/* A CPU overlaps them by itself, and does better to stop as early as it can. */
#define WPL_CLASSIFY_BATCH (WPL_ON_GPU ? WPL_CLASSIFY_MAX_BATCH : 1u)

/* To a node, whose child is link number `at + (key[word] >> shift & mask)` of the image. */
struct WPL_ALIGNED(8) wpl_classify_link {
	uint32_t at;
	uint16_t mask; /* 0: to a leaf, and `at` is the offset of its chain, or 0 */
	uint8_t shift;
	uint8_t word;
};

struct WPL_ALIGNED(16) wpl_classify_tree {
	uint64_t best; /* no entry has a lower rank; WPL_CLASSIFY_MISS if there is none */
	struct wpl_classify_link root;
};

/* The tables follow, padded to whole batches. Offsets count 16-byte units from this header. */
struct WPL_ALIGNED(16) wpl_classify_image {
	struct wpl_classify_tree trees[WPL_CLASSIFY_MAX_TREES];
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
#define WPL_CLASSIFY_FIRST_TABLE ((uint32_t)sizeof(struct wpl_classify_image) / 16)

#if WPL_ON_GPU
#define WPL_CLASSIFY_INLINE WPL_DP
#define WPL_CLASSIFY_UNROLL _Pragma("unroll")
#define WPL_CLASSIFY_ROLLED _Pragma("unroll 1")
#else
#define WPL_CLASSIFY_INLINE WPL_DP __attribute__((always_inline))
#define WPL_CLASSIFY_UNROLL _Pragma("GCC unroll 8")
#define WPL_CLASSIFY_ROLLED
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
	for (uint32_t i = 0; i < words; i += 2) {
		uint64_t second = i + 1 < words ? mask[i + 1] : 0;

		/* Most masks leave most of a wide key out, and all threads branch alike. */
		if (mask[i] | second)
			hash = wpl_classify_mix((key[i] & mask[i]) ^ hash,
			                        (key[i + 1 < words ? i + 1 : i] & second) ^
			                                hash_key);
	}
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

/* `entry` is what stands at offset `at`, or a copy. */
WPL_CLASSIFY_INLINE bool wpl_classify_bits_match(const struct wpl_classify_image *image,
                                                 uint32_t at,
                                                 const struct wpl_classify_entry *entry,
                                                 const uint64_t *key, uint32_t words)
{
	uint64_t differ = ((uint32_t)(key[0] >> 32) ^ entry->value) & entry->mask;

	WPL_CLASSIFY_UNROLL
	for (uint32_t i = 1; i < words; i++) {
		struct wpl_classify_word word =
			*(const struct wpl_classify_word *)wpl_classify_at(image, at + 1 + i);

		differ |= (key[i] ^ word.value) & word.mask;
	}
	return !differ;
}

WPL_CLASSIFY_INLINE bool wpl_classify_fields_match(const struct wpl_classify_image *image,
                                                   const struct wpl_classify_entry *entry,
                                                   uint32_t fields)
{
	bool matches = true;

	if (WPL_LIKELY(!(entry->out & (WPL_CLASSIFY_LIST(0) | WPL_CLASSIFY_LIST(1)))))
		return wpl_classify_in_range(entry->range[0], fields & 0xffff) &&
		       wpl_classify_in_range(entry->range[1], fields >> 16);
	WPL_CLASSIFY_UNROLL
	for (uint32_t i = 0; i < 2; i++) {
		uint32_t field = fields >> 16 * i & 0xffff;

		matches = matches && (entry->out & WPL_CLASSIFY_LIST(i)
		                              ? wpl_classify_in_list(image, entry->range[i], field)
		                              : wpl_classify_in_range(entry->range[i], field));
	}
	return matches;
}

/* Compare one entry, and return the next. */
WPL_CLASSIFY_INLINE uint32_t wpl_classify_step(const struct wpl_classify_image *image, uint32_t at,
                                               const uint64_t *key, uint32_t words, uint64_t *best)
{
	const struct wpl_classify_entry *entry =
		(const struct wpl_classify_entry *)wpl_classify_at(image, at);
#if WPL_ON_GPU
	/* All reads at once, and wide, rather than each behind its branch. */
	const struct wpl_classify_entry copy = *entry;

	entry = &copy;
#endif
	bool bits_match = wpl_classify_bits_match(image, at, entry, key, words);

	if (entry->rank >= *best)
		return entry->out & WPL_CLASSIFY_LINK;
	if (!bits_match || !wpl_classify_fields_match(image, entry, (uint32_t)key[0]))
		return entry->next;
	if (entry->out & WPL_CLASSIFY_GUARD)
		return at + WPL_CLASSIFY_ENTRY_UNITS(words);
	*best = entry->rank;
	return entry->out & WPL_CLASSIFY_LINK;
}

/* A lookup under way. What it counts is for tests and tuning, and costs nothing unless it is read.
 */
struct wpl_classify_search {
	uint64_t best;
	uint32_t probes; /* of nodes and slots */
	uint32_t entries;
};

/* One loop for all chains, so that a warp waits only for its longest sum. */
WPL_CLASSIFY_INLINE void wpl_classify_walk(const struct wpl_classify_image *image,
                                           const uint64_t *key, uint32_t words, uint32_t *chains,
                                           uint32_t batch, struct wpl_classify_search *search)
{
	for (uint32_t at = 0;; search->entries++) {
		WPL_CLASSIFY_UNROLL
		for (uint32_t i = 0; i < batch; i++) {
			if (!at) {
				at = chains[i];
				chains[i] = 0;
			}
		}
		if (!at)
			return;
		at = wpl_classify_step(image, at, key, words, &search->best);
	}
}

WPL_DP struct wpl_classify_link wpl_classify_read_link(const struct wpl_classify_link *link)
{
#if WPL_ON_GPU
	uint64_t bits = *(const uint64_t *)link; /* one read, not one for each field */

	return {(uint32_t)bits, (uint16_t)(bits >> 32), (uint8_t)(bits >> 48),
	        (uint8_t)(bits >> 56)};
#else
	return *link;
#endif
}

WPL_CLASSIFY_INLINE struct wpl_classify_link
wpl_classify_child(const struct wpl_classify_image *image, struct wpl_classify_link link,
                   const uint64_t *key, uint32_t words)
{
#if WPL_ON_GPU
	uint64_t word = 0;

	/* An index would put the key in local memory, and nvcc makes one even of a comparison. */
	WPL_CLASSIFY_UNROLL
	for (uint32_t i = 0; i < words; i++)
		word |= key[i] & (0 - (uint64_t)(1u << link.word >> i & 1));
#else
	uint64_t word = key[link.word];

	(void)words;
#endif
	return wpl_classify_read_link((const struct wpl_classify_link *)image +
	                              (link.at + (uint32_t)(word >> link.shift & link.mask)));
}

/* Search the planned rules. `batch` is a constant that divides WPL_CLASSIFY_MAX_BATCH. */
WPL_CLASSIFY_INLINE void wpl_classify_trees(const struct wpl_classify_image *image,
                                            const uint64_t *key, uint32_t words, uint32_t batch,
                                            struct wpl_classify_search *search)
{
	WPL_CLASSIFY_ROLLED
	for (uint32_t first = 0; first < WPL_CLASSIFY_MAX_TREES; first += batch) {
		struct wpl_classify_link links[WPL_CLASSIFY_MAX_BATCH];
		uint32_t chains[WPL_CLASSIFY_MAX_BATCH], inner = 0;

		WPL_CLASSIFY_UNROLL
		for (uint32_t i = 0; i < batch; i++) {
			links[i] = wpl_classify_read_link(&image->trees[first + i].root);
			inner |= links[i].mask;
		}
		if (image->trees[first].best >= search->best)
			return;
		while (inner) {
			inner = 0;
			WPL_CLASSIFY_UNROLL
			for (uint32_t i = 0; i < batch; i++) {
				if (links[i].mask) {
					links[i] = wpl_classify_child(image, links[i], key, words);
					search->probes++;
				}
				inner |= links[i].mask;
			}
		}
		WPL_CLASSIFY_UNROLL
		for (uint32_t i = 0; i < batch; i++)
			chains[i] = links[i].at;
		wpl_classify_walk(image, key, words, chains, batch, search);
	}
}

/* The offset of the table at this place. */
WPL_DP uint32_t wpl_classify_table_at(uint32_t place, uint32_t words)
{
	return WPL_CLASSIFY_FIRST_TABLE + place * WPL_CLASSIFY_TABLE_UNITS(words);
}

WPL_DP const struct wpl_classify_slot *wpl_classify_slot_of(const struct wpl_classify_image *image,
                                                            uint64_t hash)
{
	return (const struct wpl_classify_slot *)wpl_classify_at(image, image->slots) +
	       (hash >> image->slot_shift);
}

/* The chain that may hold an entry with this hash, or 0. */
WPL_DP uint32_t wpl_classify_chain(const struct wpl_classify_image *image, uint64_t hash)
{
	struct wpl_classify_slot slot = *wpl_classify_slot_of(image, hash);

	return slot.first & (0u - ((slot.summary & (uint32_t)hash) == (uint32_t)hash));
}

/* The same for the key, in the table at offset `at`. */
WPL_CLASSIFY_INLINE uint32_t wpl_classify_probe(const struct wpl_classify_image *image, uint32_t at,
                                                const uint64_t *key, uint32_t words)
{
	const struct wpl_classify_table *table =
		(const struct wpl_classify_table *)wpl_classify_at(image, at);

	return wpl_classify_chain(image, wpl_classify_hash(key, (const uint64_t *)(table + 1),
	                                                   words, image->hash_key, table->salt));
}

/* Search the inserted rules. */
WPL_CLASSIFY_INLINE void wpl_classify_tables(const struct wpl_classify_image *image,
                                             const uint64_t *key, uint32_t words, uint32_t batch,
                                             struct wpl_classify_search *search)
{
	for (uint32_t first = 0; first < image->n_tables; first += batch) {
		uint32_t at = wpl_classify_table_at(first, words);
		uint32_t chains[WPL_CLASSIFY_MAX_BATCH];

		if (((const struct wpl_classify_table *)wpl_classify_at(image, at))->best >=
		    search->best)
			return;
		WPL_CLASSIFY_UNROLL
		for (uint32_t i = 0; i < batch; i++)
			chains[i] = wpl_classify_probe(
				image, at + i * WPL_CLASSIFY_TABLE_UNITS(words), key, words);
		search->probes += batch;
		wpl_classify_walk(image, key, words, chains, batch, search);
	}
}

/*
 * The lowest rank among the rules that match, or WPL_CLASSIFY_MISS. `words` is the width that the
 * image was built for, as a constant, so that the key stays in registers. One thread calls it.
 */
WPL_CLASSIFY_INLINE uint64_t wpl_classify(const struct wpl_classify_image *image,
                                          const uint64_t *key, uint32_t words)
{
	struct wpl_classify_search search = {WPL_CLASSIFY_MISS, 0, 0};

	wpl_classify_trees(image, key, words, WPL_CLASSIFY_BATCH, &search);
	wpl_classify_tables(image, key, words, WPL_CLASSIFY_BATCH, &search);
	return search.best;
}

#endif
