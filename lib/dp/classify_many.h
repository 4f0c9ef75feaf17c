/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Classifying all the packets that a thread has of a slice.
 *
 * On the GPU that is one. A CPU has them all, and takes them level by level with no branch on what
 * it reads, so that their cache misses overlap.
 */
#ifndef WPL_DP_CLASSIFY_MANY_H
#define WPL_DP_CLASSIFY_MANY_H

#include "classify.h"

#if WPL_ON_GPU

WPL_CLASSIFY_INLINE void wpl_classify_trees_many(const struct wpl_classify_image *image,
                                                 const uint64_t *keys, uint32_t words,
                                                 uint32_t count, uint64_t *best)
{
	struct wpl_classify_search search = {*best, 0, 0};

	if (count)
		wpl_classify_trees(image, keys, words, WPL_CLASSIFY_BATCH, &search);
	*best = search.best;
}

#else

/* `a` if `condition`, else `b`. */
WPL_DP uint64_t wpl_classify_pick(bool condition, uint64_t a, uint64_t b)
{
	return b ^ ((a ^ b) & (0 - (uint64_t)condition));
}

/* As wpl_classify_step(). */
WPL_CLASSIFY_INLINE uint32_t wpl_classify_step_flat(const struct wpl_classify_image *image,
                                                    uint32_t at, const uint64_t *key,
                                                    uint32_t words, uint64_t *best)
{
	const struct wpl_classify_entry *entry = wpl_classify_at(image, at);
	bool better = entry->rank < *best;
	bool guard = entry->out & WPL_CLASSIFY_GUARD;
	bool bits = wpl_classify_bits_match(image, at, entry, key, words);
	bool fields = wpl_classify_fields_match(image, entry, (uint32_t)key[0]);
	bool matches = bits & fields;
	uint32_t out = entry->out & WPL_CLASSIFY_LINK;
	uint64_t inside = wpl_classify_pick(guard, at + WPL_CLASSIFY_ENTRY_UNITS(words), out);

	*best = wpl_classify_pick(better & matches & !guard, entry->rank, *best);
	return (uint32_t)wpl_classify_pick(better, wpl_classify_pick(matches, inside, entry->next),
	                                   out);
}

/* Take the `count` searches that `open` lists down to their leaves. */
WPL_CLASSIFY_INLINE void wpl_classify_descend_many(const struct wpl_classify_image *image,
                                                   const uint64_t *keys, uint32_t words,
                                                   struct wpl_classify_link *links, uint16_t *open,
                                                   uint32_t count)
{
	while (count) {
		uint32_t kept = 0;

		for (uint32_t j = 0; j < count; j++) {
			uint32_t i = open[j];

			links[i] = wpl_classify_child(image, links[i], keys + (size_t)i * words,
			                              words);
			open[kept] = (uint16_t)i;
			kept += links[i].mask != 0;
		}
		count = kept;
	}
}

WPL_CLASSIFY_INLINE void wpl_classify_walk_many(const struct wpl_classify_image *image,
                                                const uint64_t *keys, uint32_t words,
                                                struct wpl_classify_link *links, uint32_t n_links,
                                                uint64_t *best)
{
	uint16_t open[WPL_SLICE];
	uint32_t count = 0;

	for (uint32_t i = 0; i < n_links; i++) {
		__builtin_prefetch(wpl_classify_at(image, links[i].at));
		open[count] = (uint16_t)i;
		count += links[i].at != 0;
	}
	while (count) {
		uint32_t kept = 0;

		for (uint32_t j = 0; j < count; j++) {
			uint32_t i = open[j];

			links[i].at = wpl_classify_step_flat(
				image, links[i].at, keys + (size_t)i * words, words, &best[i]);
			__builtin_prefetch(wpl_classify_at(image, links[i].at));
			open[kept] = (uint16_t)i;
			kept += links[i].at != 0;
		}
		count = kept;
	}
}

/*
 * Search the planned rules for `count` keys, at most WPL_OWN, that follow each other in `keys`.
 * Each of `best` is lowered to the rank of the best rule that matches, if that is lower.
 */
WPL_CLASSIFY_INLINE void wpl_classify_trees_many(const struct wpl_classify_image *image,
                                                 const uint64_t *keys, uint32_t words,
                                                 uint32_t count, uint64_t *best)
{
	struct wpl_classify_link links[WPL_SLICE];
	uint16_t open[WPL_SLICE];

	for (const struct wpl_classify_tree *tree = image->trees;
	     tree < image->trees + WPL_CLASSIFY_MAX_TREES; tree++) {
		uint32_t n_open = 0;

		for (uint32_t i = 0; i < count; i++) {
			links[i] = tree->root;
			links[i].at =
				(uint32_t)wpl_classify_pick(tree->best < best[i], tree->root.at, 0);
			open[n_open] = (uint16_t)i;
			n_open += tree->best < best[i];
		}
		if (!n_open)
			return;
		wpl_classify_descend_many(image, keys, words, links, open,
		                          tree->root.mask ? n_open : 0);
		wpl_classify_walk_many(image, keys, words, links, count, best);
	}
}

#endif

#endif
