/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Classifying all the packets that a thread has of a slice.
 *
 * On the GPU that is one, and a warp with hardly any lends its threads to them. A CPU has them all,
 * and with AVX-512 takes them level by level, eight at a time and with no branch on what it reads,
 * so that their cache misses overlap.
 */
#ifndef WPL_DP_CLASSIFY_MANY_H
#define WPL_DP_CLASSIFY_MANY_H

#include "classify.h"

#if !WPL_ON_GPU && defined(__x86_64__)
#define WPL_CLASSIFY_WIDE 1

#include <immintrin.h>

#define WPL_WIDE static inline __attribute__((target("avx512f"), always_inline))

/* Searches under way: the number of each key, and its link or entry. Stores overrun by a vector. */
struct wpl_wide_list {
	uint64_t keys[WPL_SLICE + 8];
	uint64_t places[WPL_SLICE + 8];
	uint32_t count;
};

WPL_WIDE __mmask8 wpl_wide_lanes(uint32_t at, uint32_t count)
{
	return (__mmask8)((1u << wpl_min(count - at, 8)) - 1);
}

WPL_WIDE void wpl_wide_append(struct wpl_wide_list *list, __mmask8 lanes, __m512i keys,
                              __m512i places)
{
	_mm512_storeu_si512(list->keys + list->count, _mm512_maskz_compress_epi64(lanes, keys));
	_mm512_storeu_si512(list->places + list->count, _mm512_maskz_compress_epi64(lanes, places));
	list->count += (uint32_t)__builtin_popcount(lanes);
}

WPL_WIDE __m512i wpl_wide_read(const void *words, __mmask8 lanes, __m512i index)
{
	return _mm512_mask_i64gather_epi64(_mm512_setzero_si512(), lanes, index, words, 8);
}

WPL_WIDE __m512i wpl_wide_bits(__m512i word, uint32_t shift, uint32_t mask)
{
	return _mm512_srli_epi64(word, shift) & _mm512_set1_epi64(mask);
}

/* Sort links into those to nodes and those to leaves that are not empty. */
WPL_WIDE void wpl_wide_follow(struct wpl_wide_list *nodes, struct wpl_wide_list *entries,
                              __mmask8 lanes, __m512i keys, __m512i links)
{
	__mmask8 inner =
		_mm512_mask_test_epi64_mask(lanes, links, _mm512_set1_epi64(0xffffLL << 32));
	__m512i at = wpl_wide_bits(links, 0, UINT32_MAX);

	wpl_wide_append(nodes, inner, keys, links);
	wpl_wide_append(entries, _mm512_mask_test_epi64_mask(lanes & ~inner, at, at), keys, at);
}

/* One level of wpl_classify_child(). */
WPL_WIDE void wpl_wide_descend(const struct wpl_classify_image *image, const uint64_t *keys,
                               struct wpl_wide_list *nodes, struct wpl_wide_list *entries,
                               uint32_t words)
{
	uint32_t count = nodes->count;

	nodes->count = 0;
	for (uint32_t j = 0; j < count; j += 8) {
		__mmask8 lanes = wpl_wide_lanes(j, count);
		__m512i key = _mm512_loadu_si512(nodes->keys + j);
		__m512i link = _mm512_loadu_si512(nodes->places + j);
		__m512i word = wpl_wide_read(keys, lanes,
		                             _mm512_mul_epu32(key, _mm512_set1_epi64(words)) +
		                                     _mm512_srli_epi64(link, 56));
		__m512i child = _mm512_srlv_epi64(word, wpl_wide_bits(link, 48, 0xff)) &
		                wpl_wide_bits(link, 32, 0xffff);

		wpl_wide_follow(
			nodes, entries, lanes, key,
			wpl_wide_read(image, lanes, child + wpl_wide_bits(link, 0, UINT32_MAX)));
	}
}

WPL_WIDE __mmask8 wpl_wide_in_range(__mmask8 lanes, __m512i ranges, __m512i fields, uint32_t which)
{
	__m512i field = wpl_wide_bits(fields, 16 * which, 0xffff);

	lanes = _mm512_mask_cmpge_epu64_mask(lanes, field,
	                                     wpl_wide_bits(ranges, 32 * which, 0xffff));
	return _mm512_mask_cmple_epu64_mask(lanes, field,
	                                    wpl_wide_bits(ranges, 32 * which + 16, 0xffff));
}

/* Of these lanes, the ones whose entry matches. `entry` and `key` count 64-bit words. */
WPL_WIDE __mmask8 wpl_wide_match(const struct wpl_classify_image *image, const uint64_t *keys,
                                 uint32_t words, __mmask8 lanes, __m512i entry, __m512i key,
                                 __m512i out)
{
	const uint64_t *base = (const uint64_t *)image;
	__m512i first = wpl_wide_read(keys, lanes, key);
	__m512i ranges = wpl_wide_read(base + 2, lanes, entry);
	__m512i upper = wpl_wide_read(base + 3, lanes, entry);
	__m512i differ = (_mm512_srli_epi64(first, 32) ^ upper) & _mm512_srli_epi64(upper, 32);
	__mmask8 listed, matches;

	for (size_t i = 1; i < words; i++)
		differ |= (wpl_wide_read(keys + i, lanes, key) ^
		           wpl_wide_read(base + 2 + 2 * i, lanes, entry)) &
		          wpl_wide_read(base + 3 + 2 * i, lanes, entry);
	lanes = _mm512_mask_testn_epi64_mask(lanes, differ, differ);
	listed = _mm512_mask_test_epi64_mask(
		lanes, out, _mm512_set1_epi64(WPL_CLASSIFY_LIST(0) | WPL_CLASSIFY_LIST(1)));
	matches = wpl_wide_in_range(wpl_wide_in_range(lanes & ~listed, ranges, first, 0), ranges,
	                            first, 1);
	for (; WPL_UNLIKELY(listed); listed &= listed - 1) {
		uint32_t lane = wpl_lowest_bit(listed);

		matches |= wpl_classify_fields_match(image, (const void *)(base + entry[lane]),
		                                     (uint32_t)first[lane])
		           << lane;
	}
	return matches;
}

/* One wpl_classify_step() of each. */
WPL_WIDE void wpl_wide_step(const struct wpl_classify_image *image, const uint64_t *keys,
                            uint32_t words, struct wpl_wide_list *entries, uint64_t *best)
{
	uint32_t count = entries->count;

	entries->count = 0;
	for (uint32_t j = 0; j < count; j += 8) {
		__mmask8 lanes = wpl_wide_lanes(j, count);
		__m512i key = _mm512_loadu_si512(entries->keys + j);
		__m512i at = _mm512_loadu_si512(entries->places + j);
		__m512i rank = wpl_wide_read(image, lanes, at + at);
		__m512i links = wpl_wide_read((const uint64_t *)image + 1, lanes, at + at);
		__m512i out = _mm512_srli_epi64(links, 32);
		__mmask8 better =
			_mm512_mask_cmplt_epu64_mask(lanes, rank, wpl_wide_read(best, lanes, key));
		__mmask8 matches =
			better & wpl_wide_match(image, keys, words, lanes, at + at,
		                                _mm512_mul_epu32(key, _mm512_set1_epi64(words)),
		                                out);
		__mmask8 guards = _mm512_mask_test_epi64_mask(
			matches, out, _mm512_set1_epi64(WPL_CLASSIFY_GUARD));
		__m512i next = _mm512_mask_blend_epi64(better & ~matches,
		                                       wpl_wide_bits(out, 0, WPL_CLASSIFY_LINK),
		                                       wpl_wide_bits(links, 0, UINT32_MAX));

		next = _mm512_mask_add_epi64(next, guards, at,
		                             _mm512_set1_epi64(WPL_CLASSIFY_ENTRY_UNITS(words)));
		_mm512_mask_i64scatter_epi64(best, matches & ~guards, key, rank, 8);
		wpl_wide_append(entries, _mm512_mask_test_epi64_mask(lanes, next, next), key, next);
	}
}

static __attribute__((target("avx512f"), unused)) void
wpl_classify_wide(const struct wpl_classify_image *image, const uint64_t *keys, uint32_t words,
                  uint32_t count, uint64_t *best)
{
	struct wpl_wide_list nodes, entries;

	nodes.count = entries.count = 0;
	for (const struct wpl_classify_tree *tree = image->trees;
	     tree < image->trees + WPL_CLASSIFY_MAX_TREES && tree->best != WPL_CLASSIFY_MISS;
	     tree++) {
		__m512i root = _mm512_set1_epi64(*(const long long *)&tree->root);

		for (uint32_t j = 0; j < count; j += 8) {
			__mmask8 lanes = wpl_wide_lanes(j, count);

			lanes = _mm512_mask_cmplt_epu64_mask(
				lanes, _mm512_set1_epi64((long long)tree->best),
				_mm512_maskz_loadu_epi64(lanes, best + j));
			wpl_wide_follow(&nodes, &entries, lanes,
			                _mm512_setr_epi64(0, 1, 2, 3, 4, 5, 6, 7) + j, root);
		}
		while (nodes.count)
			wpl_wide_descend(image, keys, &nodes, &entries, words);
		/* Unlike a gather, a prefetch does not wait for its line. */
		for (uint32_t j = 0; j < entries.count; j++)
			__builtin_prefetch(wpl_classify_at(image, (uint32_t)entries.places[j]));
		while (entries.count)
			wpl_wide_step(image, keys, words, &entries, best);
	}
}

#endif

#if WPL_ON_GPU

#define WPL_CLASSIFY_FEW 2

/* The warp searches for the key of thread `owner`, a tree for each thread. */
WPL_CLASSIFY_INLINE uint64_t wpl_classify_shared(const struct wpl_classify_image *image,
                                                 const uint64_t *keys, uint32_t words,
                                                 uint32_t owner, uint64_t best)
{
	const struct wpl_classify_tree *tree =
		&image->trees[wpl_group_rank() % WPL_CLASSIFY_MAX_TREES];
	struct wpl_classify_link link = wpl_classify_read_link(&tree->root);
	uint64_t key[WPL_CLASSIFY_MAX_WORDS];
	uint32_t at = 0;

	WPL_CLASSIFY_UNROLL
	for (uint32_t i = 0; i < words; i++)
		key[i] = __shfl_sync(~0u, keys[i], owner);
	best = __shfl_sync(~0u, best, owner);
	if (wpl_group_rank() < WPL_CLASSIFY_MAX_TREES && tree->best < best) {
		while (link.mask)
			link = wpl_classify_child(image, link, key, words);
		at = link.at;
	}
	while (wpl_group_ballot(at)) {
		uint64_t before = best;

		if (at) {
			/* A leaf's entries follow each other. */
			asm volatile("prefetch.global.L1 [%0];"
			             :
			             : "l"(wpl_classify_at(
					     image, at + 2 * WPL_CLASSIFY_ENTRY_UNITS(words))));
			at = wpl_classify_step(image, at, key, words, &best);
		}
		for (uint32_t found = wpl_group_ballot(best != before); found; found &= found - 1) {
			uint64_t theirs = __shfl_sync(~0u, best, wpl_lowest_bit(found));

			best = theirs < best ? theirs : best;
		}
	}
	return best;
}

#endif

/*
 * Search the planned rules for `count` keys, at most WPL_OWN, that follow each other in `keys`.
 * Each of `best` is lowered to the rank of the best rule that matches, if that is lower.
 * The whole group calls it.
 */
WPL_CLASSIFY_INLINE void wpl_classify_trees_many(const struct wpl_classify_image *image,
                                                 const uint64_t *keys, uint32_t words,
                                                 uint32_t count, uint64_t *best)
{
#if WPL_ON_GPU
	uint32_t owners = wpl_group_ballot(count);

	if (__popc(owners) <= WPL_CLASSIFY_FEW) {
		for (; owners; owners &= owners - 1) {
			uint64_t found = wpl_classify_shared(image, keys, words,
			                                     wpl_lowest_bit(owners), *best);

			*best = wpl_group_rank() == wpl_lowest_bit(owners) ? found : *best;
		}
		return;
	}
#elif defined(WPL_CLASSIFY_WIDE)
	if (count >= 8 && __builtin_cpu_supports("avx512f")) {
		wpl_classify_wide(image, keys, words, count, best);
		return;
	}
#endif
	for (uint32_t i = 0; i < WPL_OWN && i < count; i++) {
		struct wpl_classify_search search = {best[i], 0, 0};

		wpl_classify_trees(image, keys + (size_t)i * words, words, WPL_CLASSIFY_BATCH,
		                   &search);
		best[i] = search.best;
	}
}

#endif
