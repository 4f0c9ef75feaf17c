/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The replay window (RFC 4303, 3.4.3), for a slice's authentic packets at once.
 *
 * It is a ring of words that never shifts. A word has 32 bits for 32 sequence numbers, and above
 * them the number of that block, so one atomic operation both tests and sets a bit, and no two
 * lanes can accept the same packet. What a packet must know of those before it in the slice, their
 * highest number and whether one has its own, is found before the turn.
 */
#ifndef WPL_ESP_REPLAY_H
#define WPL_ESP_REPLAY_H

#include "esp_state.h"

WPL_DP uint64_t wpl_esp_max(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

/* The whole of an extended sequence number, from its lower half (RFC 4303, appendix A). */
WPL_DP uint64_t wpl_esp_extend(uint32_t window, uint64_t highest, uint32_t low)
{
	uint32_t behind = window ? window - 1 : 1u << 31;
	uint64_t bottom = highest > behind ? highest - behind : 0;

	return bottom + (uint32_t)(low - (uint32_t)bottom);
}

/* Without authentication anybody could move a window, so such an SA has none. */
WPL_DP bool wpl_esp_has_window(struct wpl_esp esp, const struct wpl_esp_work *work)
{
	return esp.image->window && wpl_esp_sa_of(esp, work)->terms.icv_bytes;
}

/*
 * Link the packets by SA, authentic or not, and give each its `highest`. Those that repeat an
 * earlier one get `notices` set. The whole team calls it.
 */
WPL_DP_CALL void wpl_esp_look_back(struct wpl_esp esp)
{
	const struct wpl_links *links = esp.slice->links;
	struct wpl_esp_work *works = esp.bench->work;

	WPL_EACH(i, esp.slice->count)
		esp.slice->keys[i] = works[i].status == WPL_ESP_IDLE ? WPL_NONE : works[i].slot;
	wpl_link(esp.ctx);
	WPL_EACH(i, esp.slice->count) {
		uint64_t highest = 0;

		if (works[i].status == WPL_ESP_IDLE || links[i].first != i)
			continue;
		for (uint32_t at = i; at != WPL_NO_LINK; at = links[at].next) {
			works[at].highest = highest;
			if (works[at].status == WPL_ESP_GOOD)
				highest = wpl_esp_max(highest, works[at].sequence);
		}
		works[i].packets = highest;
	}
	wpl_sync();
	WPL_ESP_EACH(esp, WPL_ESP_GOOD, i, work)
	{
		work->notices = false;
		for (uint32_t at = i; works[at].highest >= work->sequence && !work->notices;) {
			at = links[at].prev;
			if (at == WPL_NO_LINK)
				break;
			work->notices = works[at].status == WPL_ESP_GOOD &&
			                works[at].sequence == work->sequence;
		}
	}
}

WPL_DP uint64_t *wpl_esp_word_of(struct wpl_esp esp, const struct wpl_esp_work *work)
{
	uint64_t block = work->sequence / 32;
	uint32_t words = esp.image->window_words;

	return &wpl_esp_window_of(wpl_esp_state_of(
		esp, work->slot))[block >> 32 ? block % words : (uint32_t)block % words];
}

/* How many blocks the word is ahead of the sequence number's. */
WPL_DP int32_t wpl_esp_lead(uint64_t word, uint64_t sequence)
{
	return (int32_t)((uint32_t)(word >> 32) - (uint32_t)(sequence / 32));
}

/* The reason to drop the packet that its word gives, or 0. */
WPL_DP uint32_t wpl_esp_judge_word(uint64_t word, uint64_t sequence)
{
	int32_t lead = wpl_esp_lead(word, sequence);

	if (lead > 0)
		return WPL_ESP_TOO_OLD;
	return lead == 0 && word >> sequence % 32 & 1 ? WPL_ESP_REPLAYED : 0;
}

/* Set the packet's bit. Only another lane can have left a reason to drop it after all. */
WPL_DP uint32_t wpl_esp_mark(uint64_t *word, uint64_t seen, uint64_t sequence)
{
	uint64_t bit = (uint64_t)1 << sequence % 32;

	for (; wpl_esp_lead(seen, sequence) < 0; seen = wpl_load64(word))
		if (wpl_compare_swap64(word, seen, sequence / 32 << 32 | bit))
			return 0;
	if (wpl_esp_lead(seen, sequence) > 0)
		return WPL_ESP_TOO_OLD;
	return wpl_esp_judge_word(wpl_fetch_or64(word, bit), sequence);
}

WPL_DP void wpl_esp_raise(uint64_t *highest, uint64_t seen, uint64_t sequence)
{
	while (seen < sequence && !wpl_compare_swap64(highest, seen, sequence))
		seen = wpl_load64(highest);
}

/* Judge the good packets as if one at a time, and move the windows. The whole team, in a turn. */
WPL_DP void wpl_esp_check_replays(struct wpl_esp esp)
{
	uint32_t window = esp.image->window;

	/* All read the state as it was before the slice; `bytes` keeps its highest number. */
	WPL_ESP_EACH(esp, WPL_ESP_GOOD, i, work)
	{
		uint64_t word = wpl_load64(wpl_esp_word_of(esp, work));
		uint64_t highest;
		uint32_t reason = 0;

		work->bytes = wpl_load64(&wpl_esp_state_of(esp, work->slot)->highest);
		highest = wpl_esp_max(work->bytes, work->highest);
		work->highest = word;
		if (!wpl_esp_has_window(esp, work))
			continue;
		/* In its turn, an old extended number would have been taken for a future one. */
		if (highest >= work->sequence && highest - work->sequence >= window)
			reason = wpl_esp_sa_of(esp, work)->terms.esn ? WPL_ESP_AUTH_FAILED
			                                             : WPL_ESP_TOO_OLD;
		else if (work->notices || !work->sequence)
			reason = WPL_ESP_REPLAYED;
		else
			reason = wpl_esp_judge_word(word, work->sequence);
		if (reason)
			wpl_drop(esp.ctx, &esp.slice->pkts[i], reason, work->line);
	}
	wpl_sync();
	WPL_ESP_EACH(esp, WPL_ESP_GOOD, i, work)
	{
		uint64_t last = esp.bench->work[esp.slice->links[i].first].packets;
		uint32_t reason = 0;

		if (esp.slice->pkts[i].reason) {
			work->status = WPL_ESP_IDLE;
			continue;
		}
		if (work->sequence == last)
			wpl_esp_raise(&wpl_esp_state_of(esp, work->slot)->highest, work->bytes,
			              last);
		if (!wpl_esp_has_window(esp, work))
			continue;
		/*
		 * If the slice moves the window past the packet, its word may be another's by now.
		 * It then needs no bit, unless another lane could be accepting its twin.
		 */
		if (last - work->sequence < window)
			reason = wpl_esp_mark(wpl_esp_word_of(esp, work), work->highest,
			                      work->sequence);
		else if (esp.ctx->frame->n_lanes > 1)
			reason = WPL_ESP_TOO_OLD;
		if (reason)
			wpl_esp_drop(esp, i, reason);
	}
}

#endif
