/* SPDX-License-Identifier: BSD-3-Clause */

/* One thread's share of a scan: sift a few positions, then verify the candidates among them. */
#ifndef WPL_LITERALS_MATCH_H
#define WPL_LITERALS_MATCH_H

#include "literals_image.h"

#define WPL_LITERALS_STEP 8u

/* A row is a step for each thread of the group. */
#define WPL_LITERALS_ROW (WPL_GROUP * WPL_LITERALS_STEP)

#if WPL_ON_GPU
#define WPL_LITERALS_UNROLL _Pragma("unroll")
#else
#define WPL_LITERALS_UNROLL _Pragma("GCC unroll 8")
#endif

struct wpl_literal_search {
	WPL_FAR(const struct wpl_literal_set) set;
	WPL_FAR(const uint8_t) data;
	uint32_t len;
	uint32_t offset;
	uint32_t from; /* ids outside [from, below) are not wanted */
	uint32_t below;
};

struct wpl_literal_cursor {
	uint32_t base;       /* of its step; the very first may wrap below 0 */
	uint32_t candidates; /* bit 8 w + i: a key of 2^w bytes may start i bytes into the step */
	/* The candidate in hand, and what is left of its bucket. */
	uint32_t at;
	uint32_t hash;
	uint32_t entry;
	uint32_t entries_end;
	uint32_t found; /* last, so that a run of one literal is verified once */
};

WPL_DP const void *wpl_literals_table(const struct wpl_literal_set *set, uint32_t offset)
{
	return (const uint8_t *)set + offset;
}

/* The 8 bytes from `at` on, the first one lowest. Those past the buffer have any value. */
WPL_DP uint64_t wpl_literals_window(const struct wpl_literal_search *search, uint32_t at)
{
	uint64_t window = 0;

	if (at >= search->len)
		return 0;
#if WPL_ON_GPU
	/* An aligned word that holds a byte of the buffer lies in the same allocation. */
	uint32_t skew = (uintptr_t)(search->data + at) % 8;
	const uint64_t *words = (const uint64_t *)(search->data + at - skew);

	window = words[0] >> 8 * skew;
	if (skew && 8 - skew < search->len - at)
		window |= words[1] << (64 - 8 * skew);
#else
	if (WPL_LIKELY(search->len - at >= 8)) {
		memcpy(&window, search->data + at, 8);
		return window;
	}
	for (uint32_t i = search->len; i > at; i--)
		window = window << 8 | search->data[i - 1];
#endif
	return window;
}

/* On the GPU, steps start at aligned addresses: this far before the buffer. */
WPL_DP uint32_t wpl_literals_skew(const struct wpl_literal_search *search)
{
	return WPL_ON_GPU ? (uint32_t)((uintptr_t)&search->data[0] % 8) : 0;
}

/* The window at the start of a step, without a branch on the GPU. The buffer is not empty. */
WPL_DP uint64_t wpl_literals_step(const struct wpl_literal_search *search, uint32_t base)
{
#if WPL_ON_GPU
	uint32_t skew = wpl_literals_skew(search);

	return ((const uint64_t *)(search->data -
	                           skew))[wpl_min(base + skew, search->len - 1 + skew) / 8];
#else
	return wpl_literals_window(search, base);
#endif
}

/* The window that starts `i` bytes into `low`. */
WPL_DP uint64_t wpl_literals_slide(uint64_t low, uint64_t high, uint32_t i)
{
	return i ? low >> 8 * i | high << (64 - 8 * i) : low;
}

WPL_DP uint32_t wpl_literals_filter_has(uint32_t word, uint64_t window, uint32_t width)
{
	uint32_t hash = wpl_literal_hash(window, width);

	return word >> wpl_literal_bit(hash, width, 0) & word >> wpl_literal_bit(hash, width, 1) &
	       word >> wpl_literal_bit(hash, width, 2) & 1;
}

/* The reads wait for memory together, and the tests are a short loop. */
WPL_DP uint32_t wpl_literals_sift_long(const uint32_t *filter, uint32_t shift, uint64_t low,
                                       uint64_t high)
{
	uint32_t words[WPL_LITERALS_STEP], candidates = 0;

	WPL_LITERALS_UNROLL
	for (uint32_t i = 0; i < WPL_LITERALS_STEP; i++)
		words[i] = filter[wpl_literal_hash(wpl_literals_slide(low, high, i), 4) >> shift];
	WPL_ROLLED
	for (uint32_t at = 0; at < WPL_LITERALS_STEP; at += 2) {
		uint32_t found = 0;

		WPL_LITERALS_UNROLL
		for (uint32_t i = 0; i < 2; i++) {
			uint64_t window = wpl_literals_slide(low, high, i);

			found |= wpl_literals_filter_has(words[i], window, 4) << (16 + i) |
			         wpl_literals_filter_has(words[i], window, 8) << (24 + i);
		}
		candidates |= found << at;
		low = wpl_literals_slide(low, high, 2);
		high >>= 16;
		WPL_LITERALS_UNROLL
		for (uint32_t i = 2; i < WPL_LITERALS_STEP; i++)
			words[i - 2] = words[i];
	}
	return candidates;
}

WPL_DP uint32_t wpl_literals_sift_short(const uint32_t *pairs, uint64_t low, uint64_t high)
{
	uint32_t positions = 0;

	WPL_LITERALS_UNROLL
	for (uint32_t i = 0; i < WPL_LITERALS_STEP; i++) {
		uint32_t pair = (uint16_t)wpl_literals_slide(low, high, i);

		positions |= (pairs[pair / 32] >> pair % 32 & 1) << i;
	}
	return positions;
}

WPL_DP bool wpl_literals_has_short(const struct wpl_literal_set *header, uint32_t offset)
{
	return header->key_widths & (1 | 2) && offset <= header->last_short;
}

WPL_DP const uint32_t *wpl_literals_pairs(const struct wpl_literal_set *set,
                                          const struct wpl_literal_set *header, uint32_t offset)
{
	uint32_t far = offset < WPL_LITERALS_NEAR ? 0 : WPL_LITERALS_PAIR_BYTES;

	return (const uint32_t *)wpl_literals_table(set, header->pairs + far);
}

/* The table of pairs does not tell the two widths apart. */
WPL_DP uint32_t wpl_literals_short_candidates(const struct wpl_literal_set *header,
                                              uint32_t positions)
{
	return positions * ((header->key_widths & 1) | (header->key_widths & 2) << 7);
}

/* The candidates of the step at `base`. `header` is a copy that stays in registers. */
WPL_DP uint32_t wpl_literals_sift(const struct wpl_literal_search *search,
                                  const struct wpl_literal_set *header, uint32_t base)
{
	const uint32_t *filter = (const uint32_t *)wpl_literals_table(search->set, header->filter);
	uint32_t skew = wpl_literals_skew(search), candidates = 0;
	/* Of the step's first byte that is in the buffer. */
	uint32_t offset = search->offset + wpl_max(base + skew, skew) - skew;
	uint64_t low = wpl_literals_step(search, base), high = wpl_literals_step(search, base + 8);

	if (header->key_widths & (4 | 8))
		candidates = wpl_literals_sift_long(filter, header->filter_shift, low, high);
	if (wpl_literals_has_short(header, offset))
		candidates |= wpl_literals_short_candidates(
			header,
			wpl_literals_sift_short(wpl_literals_pairs(search->set, header, offset),
		                                low, high));
	return candidates;
}

/* 'A' to 'Z' become lower case, in all 8 bytes. */
WPL_DP uint64_t wpl_literals_lower(uint64_t bytes)
{
	const uint64_t ones = 0x0101010101010101ull;
	uint64_t ascii = bytes & 0x7f * ones;
	uint64_t upper = (ascii + (0x80 - 'A') * ones) & ~(ascii + (0x7f - 'Z') * ones) & ~bytes;

	return bytes | (upper & 0x80 * ones) >> 2;
}

/* Whether the entry's literal is in the buffer, with its key at `at`. */
WPL_DP bool wpl_literals_verify(const struct wpl_literal_search *search,
                                const struct wpl_literal_entry *entry, uint32_t at)
{
	const uint64_t *text = (const uint64_t *)wpl_literals_table(search->set, entry->text);
	uint32_t start = at - entry->key_at;

	if (at < entry->key_at || at >= search->len || entry->len > search->len - start)
		return false;
	WPL_ROLLED
	for (uint32_t done = 0; done < entry->len; done += 8) {
		uint64_t window = wpl_literals_window(search, start + done);
		uint32_t beyond = 8 - wpl_min(entry->len - done, 8);

		if (entry->nocase)
			window = wpl_literals_lower(window);
		if ((window ^ text[done / 8]) << 8 * beyond)
			return false;
	}
	return true;
}

WPL_DP void wpl_literals_take_candidate(const struct wpl_literal_search *search,
                                        struct wpl_literal_cursor *cursor)
{
	const struct wpl_literal_set *set = search->set;
	const uint32_t *bucket = (const uint32_t *)wpl_literals_table(set, set->buckets);
	uint32_t bit = wpl_lowest_bit(cursor->candidates);

	cursor->candidates &= cursor->candidates - 1;
	cursor->at = cursor->base + bit % 8;
	cursor->hash = wpl_literal_hash(wpl_literals_window(search, cursor->at), 1u << bit / 8);
	bucket += cursor->hash >> set->bucket_shift;
	cursor->entry = bucket[0];
	cursor->entries_end = bucket[1];
}

/* The id of the next literal among the cursor's candidates, or WPL_NONE when none is left. */
WPL_DP uint32_t wpl_literals_find(const struct wpl_literal_search *search,
                                  struct wpl_literal_cursor *cursor)
{
	const struct wpl_literal_entry *entries =
		(const struct wpl_literal_entry *)wpl_literals_table(search->set,
	                                                             search->set->entries);

	while (cursor->entry < cursor->entries_end || cursor->candidates) {
		if (cursor->entry == cursor->entries_end)
			wpl_literals_take_candidate(search, cursor);
		if (cursor->entry == cursor->entries_end)
			continue;

		const struct wpl_literal_entry entry = entries[cursor->entry++];
		uint32_t offset = search->offset + cursor->at;

		if (entry.hash == cursor->hash && offset >= entry.first && offset <= entry.last &&
		    entry.id >= search->from && entry.id < search->below &&
		    entry.id != cursor->found && wpl_literals_verify(search, &entry, cursor->at)) {
			cursor->found = entry.id;
			return entry.id;
		}
	}
	return WPL_NONE;
}

#endif
