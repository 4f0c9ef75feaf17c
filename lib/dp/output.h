/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What a stage can put out besides verdicts: new packets and events. Both are written straight into
 * host memory, so on the GPU write them in whole words and never read them back.
 */
#ifndef WPL_DP_OUTPUT_H
#define WPL_DP_OUTPUT_H

#include <warpline/module.h>

#include "stage.h"

WPL_DP uint32_t wpl_spill_bytes(uint32_t len)
{
	return (uint32_t)sizeof(struct wpl_spill) + (len + 15) / 16 * 16;
}

WPL_DP uint8_t *wpl_spill(const struct wpl_ctx *ctx, const struct wpl_pkt *parent, uint32_t len,
                          uint64_t ports, bool replaces)
{
	struct wpl_slice *slice = ctx->slice;
	uint32_t area = (slice->item << ctx->frame->slice_bits) + slice->first / WPL_SLICE;
	struct wpl_spill *record;
	uint32_t at;

	do {
		at = wpl_load(&slice->spilled);
		if (len > WPL_MAX_FRAME_BYTES || at + wpl_spill_bytes(len) > WPL_SPILL_BYTES)
			return NULL;
	} while (!wpl_compare_swap(&slice->spilled, at, at + wpl_spill_bytes(len)));

	record = (struct wpl_spill *)(ctx->lane->spill + (size_t)area * WPL_SPILL_BYTES + at);
	record->ports = ports;
	record->len = len;
	record->parent = (uint16_t)(slice->first + (parent - slice->pkts));
	record->stage = (uint8_t)ctx->stage_index;
	record->replaces = replaces;
	return (uint8_t *)(record + 1);
}

/*
 * Room for a new packet, aligned to 16 bytes, or NULL. It leaves by `ports` right after its parent,
 * whatever becomes of that, and meets no further stage. Needs WPL_MODULE_REWRITES; not in a job.
 */
WPL_DP uint8_t *wpl_emit(const struct wpl_ctx *ctx, const struct wpl_pkt *parent, uint32_t len,
                         uint64_t ports)
{
	uint8_t *bytes = ctx->generation->wants & WPL_WANT_NO_COPIES
	                         ? NULL
	                         : wpl_spill(ctx, parent, len, ports, false);

	if (!bytes)
		wpl_tally_one(wpl_frame_counter(ctx, WPL_C_TX_COPIES_LOST));
	return bytes;
}

WPL_DP uint32_t wpl_event_bytes(uint32_t body_bytes)
{
	return (uint32_t)sizeof(struct wpl_event_record) +
	       (body_bytes + WPL_EVENT_ALIGN - 1) / WPL_EVENT_ALIGN * WPL_EVENT_ALIGN;
}

/* Whether the host has read as far as `position`. `*read` may be old, and is renewed if need be. */
WPL_DP bool wpl_events_are_read(const struct wpl_ctx *ctx, uint32_t *read, uint32_t position)
{
	if ((int32_t)(*read - position) >= 0)
		return true;
	*read = wpl_load_host(ctx->lane->events_read);
	wpl_acquire_host(); /* the host has zeroed what it read: wpl_events_drain() */
	wpl_store(&ctx->lane->state->events_read.value, *read);
	return (int32_t)(*read - position) >= 0;
}

/* Room is claimed apart from the position, so that a claim that fails can be taken back. */
WPL_DP bool wpl_event_claim(const struct wpl_ctx *ctx, uint32_t bytes)
{
	struct wpl_lane_state *state = ctx->lane->state;
	uint32_t size = ctx->frame->event_bytes, read = wpl_load(&state->events_read.value), wanted;

	/* Claims on a full queue must not pile up, or those that wait would keep each other out. */
	if (!wpl_events_are_read(ctx, &read,
	                         wpl_load(&state->events_reserved.value) + bytes - size))
		return false;
	wanted = wpl_fetch_add(&state->events_reserved.value, bytes) + bytes;
	if (wpl_events_are_read(ctx, &read, wanted - size))
		return true;
	wpl_fetch_sub(&state->events_reserved.value, bytes);
	return false;
}

/* As wpl_event_begin(), with the event's place in the input given. */
WPL_DP void *wpl_event_begin_at(const struct wpl_ctx *ctx, uint64_t place, uint64_t time_ns,
                                uint32_t in_port, uint32_t body_bytes)
{
	const struct wpl_frame *frame = ctx->frame;
	uint32_t bytes = wpl_event_bytes(body_bytes);
	struct wpl_event_record *record;

	while (!wpl_event_claim(ctx, bytes)) {
		if (!frame->ordered) {
			wpl_tally_one(wpl_frame_counter(ctx, WPL_C_EVENTS_LOST));
			return NULL;
		}
#if !WPL_ON_GPU
		frame->drain_events(frame->engine);
#endif
		wpl_pause();
	}
	record = (struct wpl_event_record *)(ctx->lane->events +
	                                     (wpl_fetch_add(&ctx->lane->state->events_head.value,
	                                                    bytes) &
	                                      (frame->event_bytes - 1)));
	record->body_bytes = body_bytes;
	record->frame = place;
	record->time_ns = time_ns;
	record->generation = ctx->generation->id;
	record->stage = (uint16_t)ctx->stage_index;
	record->in_port = (uint16_t)in_port;
	return record + 1;
}

/*
 * Room for the body of an event about a packet, which the module's format_event() will be given. At
 * most WPL_MAX_EVENT_BYTES. NULL, and counted, if the queue is full; an ordered lane waits instead.
 * One thread calls it, and wpl_event_end() soon after. In a tick, `pkt` may be NULL.
 */
WPL_DP void *wpl_event_begin(const struct wpl_ctx *ctx, const struct wpl_pkt *pkt,
                             uint32_t body_bytes)
{
	if (pkt)
		return wpl_event_begin_at(ctx, pkt->frame, pkt->time_ns, pkt->in_port, body_bytes);
	return wpl_event_begin_at(ctx, ctx->slice->first_frame - 1, ctx->slice->time_ns, 0,
	                          body_bytes);
}

/* An ordered lane puts a stage's events for one frame in the order of `rank`, below 256. */
WPL_DP void wpl_event_end_ranked(void *body, uint32_t rank)
{
	wpl_release_host(); /* the acquire in wpl_events_drain() then sees the record */
	wpl_store_host(&((struct wpl_event_record *)body - 1)->ready, 1 + rank);
}

WPL_DP void wpl_event_end(void *body)
{
	wpl_event_end_ranked(body, 0);
}

#endif
