/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Searching the classifier's inserted rules for all the packets that a thread has of a slice.
 *
 * A CPU takes them table by table, and asks for every slot and every entry well before it reads it.
 */
#ifndef WPL_DP_CLASSIFY_TABLES_H
#define WPL_DP_CLASSIFY_TABLES_H

#include "classify.h"

#if !WPL_ON_GPU

/* Search one table for the keys whose numbers are listed. */
WPL_CLASSIFY_INLINE void wpl_classify_table_many(const struct wpl_classify_image *image,
                                                 const struct wpl_classify_table *table,
                                                 const uint64_t *keys, uint32_t words,
                                                 const uint32_t *listed, uint32_t count,
                                                 uint64_t *best)
{
	uint32_t chains[WPL_SLICE], owners[WPL_SLICE], n_chains = 0;
	uint64_t hashes[WPL_SLICE];

	for (uint32_t i = 0; i < count; i++) {
		hashes[i] = wpl_classify_hash(keys + (size_t)listed[i] * words,
		                              (const uint64_t *)(table + 1), words, image->hash_key,
		                              table->salt);
		wpl_prefetch(wpl_classify_slot_of(image, hashes[i]));
	}
	for (uint32_t i = 0; i < count; i++) {
		chains[n_chains] = wpl_classify_chain(image, hashes[i]);
		owners[n_chains] = listed[i];
		n_chains += chains[n_chains] != 0;
	}
	while ((count = n_chains)) {
		for (uint32_t i = 0; i < count; i++)
			for (uint32_t unit = 0; unit < WPL_CLASSIFY_ENTRY_UNITS(words); unit += 4)
				wpl_prefetch(wpl_classify_at(image, chains[i] + unit));
		n_chains = 0;
		for (uint32_t i = 0; i < count; i++) {
			uint32_t owner = owners[i];

			chains[n_chains] =
				wpl_classify_step(image, chains[i], keys + (size_t)owner * words,
			                          words, &best[owner]);
			owners[n_chains] = owner;
			n_chains += chains[n_chains] != 0;
		}
	}
}

#endif

/*
 * For `count` keys, at most WPL_OWN, that follow each other in `keys`. Each of `best` is lowered to
 * the rank of the best inserted rule that matches, if that is lower.
 */
WPL_CLASSIFY_INLINE void wpl_classify_tables_many(const struct wpl_classify_image *image,
                                                  const uint64_t *keys, uint32_t words,
                                                  uint32_t count, uint64_t *best)
{
#if WPL_ON_GPU
	if (count) {
		struct wpl_classify_search search = {best[0], 0, 0};

		wpl_classify_tables(image, keys, words, WPL_CLASSIFY_BATCH, &search);
		best[0] = search.best;
	}
#else
	uint32_t listed[WPL_SLICE];

	for (uint32_t i = 0; i < count; i++)
		listed[i] = i;
	for (uint32_t place = 0; place < image->n_tables && count; place++) {
		const struct wpl_classify_table *table =
			wpl_classify_at(image, wpl_classify_table_at(place, words));
		uint32_t left = 0;

		for (uint32_t i = 0; i < count; i++) {
			listed[left] = listed[i];
			left += table->best < best[listed[i]];
		}
		count = left;
		wpl_classify_table_many(image, table, keys, words, listed, count, best);
	}
#endif
}

#endif
