/* SPDX-License-Identifier: BSD-3-Clause */

/* An SA's state: its start, its counts, its lifetimes, and the events about them. */
#ifndef WPL_ESP_STATE_H
#define WPL_ESP_STATE_H

#include "dp/output.h"
#include "esp_work.h"

#define WPL_ESP_STATE_BUSY UINT32_MAX
#define WPL_ESP_HARD_NOTICES (((1u << WPL_ESP_N_MEASURES) - 1) << WPL_ESP_HARD)

WPL_DP struct wpl_ipsec_shared *wpl_ipsec_shared_of(struct wpl_esp esp)
{
	return (struct wpl_ipsec_shared *)wpl_shared_state(esp.ctx);
}

WPL_DP struct wpl_esp_state *wpl_esp_state_of(struct wpl_esp esp, uint32_t slot)
{
	return (struct wpl_esp_state *)((uint8_t *)wpl_shared_state(esp.ctx) +
	                                wpl_ipsec_state_at(esp.image, slot));
}

WPL_DP uint64_t *wpl_esp_window_of(struct wpl_esp_state *state)
{
	return (uint64_t *)(state + 1);
}

/* The first thread to come sets the state up, and the others wait for that. */
WPL_DP_COLD void wpl_esp_state_begin(struct wpl_esp_state *state, const struct wpl_esp_sa *sa,
                                     uint32_t window_words)
{
	for (uint32_t seen; (seen = wpl_load(&state->serial)) != sa->serial;) {
		if (seen == WPL_ESP_STATE_BUSY ||
		    !wpl_compare_swap(&state->serial, seen, WPL_ESP_STATE_BUSY)) {
			wpl_pause();
			continue;
		}
		wpl_store(&state->notices, 0);
		wpl_store64(&state->highest, sa->terms.used_sequence);
		wpl_store64(&state->packets, 0);
		wpl_store64(&state->bytes, 0);
		wpl_store64(&state->born_ns, 0);
		/* Each word begins as that of numbers from before the window: see esp_replay.h. */
		for (uint32_t i = 0; !sa->terms.outbound && i < window_words; i++)
			wpl_store64(&wpl_esp_window_of(state)[i],
			            (sa->terms.used_sequence / 32 - window_words) << 32);
		wpl_release(); /* pairs with the acquire below, or that of the next turn */
		wpl_store(&state->serial, sa->serial);
	}
	wpl_acquire();
}

/* Before any other use of the state of a slot, which an SA that is gone may have left. */
WPL_DP struct wpl_esp_state *wpl_esp_state_open(struct wpl_esp esp, uint32_t slot)
{
	const struct wpl_esp_sa *sa = wpl_ipsec_sa(esp.image, slot);
	struct wpl_esp_state *state = wpl_esp_state_of(esp, slot);

	if (WPL_UNLIKELY(wpl_load(&state->serial) != sa->serial))
		wpl_esp_state_begin(state, sa, esp.image->window_words);
	return state;
}

/* The limits that an SA has reached with so many packets and bytes, as a set of notices. */
WPL_DP_COLD uint32_t wpl_esp_limits_reached(const struct wpl_esp_terms *terms,
                                            struct wpl_esp_state *state, uint64_t packets,
                                            uint64_t bytes, uint64_t now_ns)
{
	uint64_t born_ns = wpl_load64(&state->born_ns);
	uint64_t seconds = born_ns && now_ns > born_ns ? (now_ns - born_ns) / 1000000000u : 0;
	uint32_t reached = 0;

	for (uint32_t i = 0; i < WPL_ESP_N_LIMITS; i++) {
		uint32_t measure = i % WPL_ESP_N_MEASURES;
		/* The last byte or packet that a limit allows still passes. */
		uint64_t used = measure == WPL_ESP_SECONDS ? seconds + 1
		                : measure == WPL_ESP_BYTES ? bytes
		                                           : packets;

		if (terms->limits[i] && used > terms->limits[i])
			reached |= 1u << i;
	}
	return reached;
}

WPL_DP void wpl_esp_note_birth(struct wpl_esp_state *state, uint64_t now_ns)
{
	if (!wpl_load64(&state->born_ns))
		wpl_compare_swap64(&state->born_ns, 0, now_ns ? now_ns : 1);
}

/* Raise an event for each of these notices that the SA has not had. In a tick, `pkt` is NULL. */
WPL_DP_COLD void wpl_esp_announce(struct wpl_esp esp, const struct wpl_pkt *pkt, uint32_t slot,
                                  uint32_t notices, uint64_t packets, uint64_t bytes)
{
	const struct wpl_esp_terms *terms = &wpl_ipsec_sa(esp.image, slot)->terms;
	struct wpl_esp_state *state = wpl_esp_state_of(esp, slot);

	if (!(notices & ~wpl_load(&state->notices)))
		return;
	for (notices &= ~wpl_fetch_or(&state->notices, notices); notices; notices &= notices - 1) {
		struct wpl_esp_event *event =
			(struct wpl_esp_event *)wpl_event_begin(esp.ctx, pkt, sizeof(*event));

		if (!event) { /* the next packet tries again */
			wpl_fetch_sub(&state->notices, notices);
			return;
		}
		event->packets = packets;
		event->bytes = bytes;
		for (uint32_t i = 0; i < 4; i++) {
			event->src[i] = terms->src[i];
			event->dst[i] = terms->dst[i];
		}
		event->spi = terms->spi;
		event->name = terms->name;
		event->notice = (uint8_t)wpl_lowest_bit(notices);
		event->tunnel = terms->tunnel;
		event->outbound = terms->outbound;
		wpl_event_end(event);
	}
}

/* Number the packets with this status within their SAs. The whole team calls it. */
WPL_DP_CALL void wpl_esp_survey(struct wpl_esp esp, enum wpl_esp_status status)
{
	wpl_esp_link(esp, status);
	WPL_ESP_EACH(esp, status, i, first)
	{
		uint32_t packets = 0, bytes = 0;

		if (esp.slice->links[i].first != i)
			continue;
		for (uint32_t at = i; at != WPL_NO_LINK; at = esp.slice->links[at].next) {
			struct wpl_esp_work *work = &esp.bench->work[at];

			work->packets_so_far = (uint16_t)++packets;
			work->bytes_so_far = bytes += work->len;
		}
		first->packets = packets;
		first->bytes = bytes;
	}
}

WPL_DP uint32_t wpl_esp_sequence_notices(const struct wpl_esp_terms *terms, uint64_t packets)
{
	uint64_t last = terms->esn ? UINT64_MAX : UINT32_MAX;

	if (packets > last - terms->used_sequence)
		return 1u << WPL_ESP_SEQUENCE_LOW | 1u << WPL_ESP_SEQUENCE_OUT;
	return terms->used_sequence + packets > last - last / 8 ? 1u << WPL_ESP_SEQUENCE_LOW : 0;
}

/*
 * Add the surveyed packets to their SAs' counts, give outbound ones their sequence numbers, and
 * drop those past a hard limit. The whole team calls it, inside a turn.
 */
WPL_DP_CALL void wpl_esp_account(struct wpl_esp esp, enum wpl_esp_status status)
{
	const struct wpl_links *links = esp.slice->links;
	bool any = false;

	WPL_ESP_EACH(esp, status, i, first)
	{
		struct wpl_esp_state *state = wpl_esp_state_of(esp, first->slot);
		uint64_t packets, bytes;

		if (links[i].first != i)
			continue;
		packets = wpl_fetch_add64(&state->packets, first->packets);
		bytes = wpl_fetch_add64(&state->bytes, first->bytes);
		first->packets = packets;
		first->bytes = bytes;
		if (wpl_esp_sa_of(esp, first)->terms.has_limits)
			wpl_esp_note_birth(state, esp.slice->pkts[i].time_ns);
	}
	wpl_sync();
	WPL_ESP_EACH(esp, status, i, work)
	{
		const struct wpl_esp_terms *terms = &wpl_esp_sa_of(esp, work)->terms;
		const struct wpl_esp_work *first = &esp.bench->work[links[i].first];
		uint64_t packets = first->packets + work->packets_so_far;
		uint32_t notices = 0;

		if (terms->outbound) {
			work->sequence = terms->used_sequence + packets;
			notices = wpl_esp_sequence_notices(terms, packets);
		}
		if (terms->has_limits)
			notices |= wpl_esp_limits_reached(
				terms, wpl_esp_state_of(esp, work->slot), packets,
				first->bytes + work->bytes_so_far, esp.slice->pkts[i].time_ns);
		work->notices = (uint8_t)notices;
		any |= notices != 0;
	}
	if (WPL_LIKELY(!wpl_sync_any(any)))
		return;
	WPL_ESP_EACH(esp, status, i, work)
	{
		const struct wpl_esp_work *first = &esp.bench->work[links[i].first];
		uint32_t known =
			links[i].prev == WPL_NO_LINK ? 0 : esp.bench->work[links[i].prev].notices;

		wpl_esp_announce(esp, &esp.slice->pkts[i], work->slot, work->notices & ~known,
		                 first->packets + work->packets_so_far,
		                 first->bytes + work->bytes_so_far);
		if (work->notices & WPL_ESP_HARD_NOTICES)
			wpl_esp_drop(esp, i, WPL_ESP_EXPIRED);
		else if (work->notices & 1u << WPL_ESP_SEQUENCE_OUT)
			wpl_esp_drop(esp, i, WPL_ESP_EXHAUSTED);
	}
}

/* A tick on live ports looks at the next slots, so that an idle SA ages too. */
WPL_DP_COLD void wpl_esp_sweep(struct wpl_esp esp)
{
	uint64_t now_ns = esp.slice->time_ns;

	WPL_EACH(i, WPL_SLICE) {
		uint32_t slot =
			wpl_fetch_add(&wpl_ipsec_shared_of(esp)->sweep, 1) % esp.image->n_slots;
		const struct wpl_esp_terms *terms = &wpl_ipsec_sa(esp.image, slot)->terms;
		struct wpl_esp_state *state;
		uint64_t packets, bytes;

		if (!terms->has_limits)
			continue;
		state = wpl_esp_state_open(esp, slot);
		wpl_acquire(); /* pairs with the release in wpl_esp_state_begin() */
		wpl_esp_note_birth(state, now_ns);
		packets = wpl_load64(&state->packets);
		bytes = wpl_load64(&state->bytes);
		wpl_esp_announce(esp, NULL, slot,
		                 wpl_esp_limits_reached(terms, state, packets, bytes, now_ns),
		                 packets, bytes);
	}
}

#endif
