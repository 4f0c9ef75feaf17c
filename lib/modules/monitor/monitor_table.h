/* SPDX-License-Identifier: BSD-3-Clause */

/* Finding and adding the monitor's entries, from any number of threads at once. */
#ifndef WPL_MONITOR_TABLE_H
#define WPL_MONITOR_TABLE_H

#include "dp/hash.h"
#include "dp/stage.h"
#include "monitor_image.h"

struct wpl_monitor_key {
	uint64_t words[4];
	uint32_t n_words;
	uint32_t ip_version;
	uint32_t home; /* its first slot, before masking */
	uint32_t tag;
};

/* One table, as a slice sees it. */
struct wpl_monitor_view {
	uint32_t *slots;
	struct wpl_monitor_entry *entries;
	uint32_t *taken;
	uint32_t slot_mask;
	uint32_t capacity;
};

WPL_DP struct wpl_monitor_view wpl_monitor_view_of(const struct wpl_ctx *ctx,
                                                   enum wpl_monitor_kind kind)
{
	const struct wpl_monitor_table *table =
		&((const struct wpl_monitor_image *)wpl_image(ctx))->tables[kind];
	uint8_t *state = (uint8_t *)wpl_shared_state(ctx);
	struct wpl_monitor_view view = {(uint32_t *)(state + table->slots_at),
	                                (struct wpl_monitor_entry *)(state + table->entries_at),
	                                &((struct wpl_monitor_shared *)state)->taken[kind].value,
	                                table->slot_mask, table->capacity};

	return view;
}

/* Of a conversation; or without `dst`, of a host. */
WPL_DP struct wpl_monitor_key wpl_monitor_key_of(uint64_t seed, uint32_t ip_version,
                                                 const uint32_t *src, const uint32_t *dst)
{
	struct wpl_monitor_key key = {{0, 0, 0, 0}, 1, ip_version, 0, 0};
	uint64_t hash;

	key.words[0] = wpl_join(src[0], ip_version == 6 ? src[1] : dst ? dst[0] : 0);
	hash = wpl_hash_word(seed, key.words[0]);
	if (ip_version == 6) {
		key.n_words = dst ? 4 : 2;
		key.words[1] = wpl_join(src[2], src[3]);
		key.words[2] = dst ? wpl_join(dst[0], dst[1]) : 0;
		key.words[3] = dst ? wpl_join(dst[2], dst[3]) : 0;
		for (uint32_t i = 1; i < 4; i++)
			hash = wpl_hash_word(hash, key.words[i]);
	}
	key.home = (uint32_t)hash;
	/* Keys of the two versions never share a tag. */
	key.tag = ((uint32_t)(hash >> 60) << 1 | (ip_version == 6)) << WPL_MONITOR_NUMBER_BITS;
	return key;
}

WPL_DP bool wpl_monitor_holds(const struct wpl_monitor_entry *entry,
                              const struct wpl_monitor_key *key)
{
	uint64_t differences = 0;

	for (uint32_t i = 0; i < 4; i++)
		if (i < key->n_words)
			differences |= wpl_load64(&entry->key[i]) ^ key->words[i];
	return !differences;
}

/*
 * From slot `*at` on: the number of the key's entry; or 0, with `*at` an empty slot. A busy slot is
 * waited for, since it may come to hold this key or be emptied again.
 */
WPL_DP uint32_t wpl_monitor_seek(const struct wpl_monitor_view *view,
                                 const struct wpl_monitor_key *key, uint32_t *at)
{
	for (;;) {
		/* The entry's address depends on this read, which orders the two. */
		uint32_t slot = wpl_load(&view->slots[*at & view->slot_mask]);
		uint32_t number = slot & WPL_MONITOR_NUMBER_MASK;

		if (WPL_UNLIKELY(slot == WPL_MONITOR_SLOT_BUSY))
			wpl_pause();
		else if (!slot || (slot - number == key->tag &&
		                   wpl_monitor_holds(&view->entries[number - 1], key)))
			return number;
		else
			++*at;
	}
}

/*
 * The number of the key's entry, which is added if need be; 0 if there is no room. `hosts` goes
 * into a new entry's `about`.
 */
WPL_DP_CALL uint32_t wpl_monitor_enter(const struct wpl_ctx *ctx, enum wpl_monitor_kind kind,
                                       const struct wpl_monitor_key *key, uint64_t hosts)
{
	struct wpl_monitor_view view = wpl_monitor_view_of(ctx, kind);
	/* Read first: whoever took the last entry had marked its slot by then. */
	bool full = wpl_load(view.taken) >= view.capacity;
	uint32_t at = key->home, number, *slot;

	do {
		number = wpl_monitor_seek(&view, key, &at);
		if (number || full)
			return number;
		slot = &view.slots[at & view.slot_mask];
	} while (!wpl_compare_swap(slot, 0, WPL_MONITOR_SLOT_BUSY));

	number = wpl_fetch_add(view.taken, 1) + 1;
	if (number > view.capacity) {
		wpl_store(slot, 0);
		return 0;
	}
	for (uint32_t i = 0; i < key->n_words; i++)
		wpl_store64(&view.entries[number - 1].key[i], key->words[i]);
	wpl_release(); /* whoever sees the slot or `about` then sees the key */
	wpl_store64(&view.entries[number - 1].about, hosts | key->ip_version);
	wpl_store(slot, key->tag | number);
	return number;
}

#endif
