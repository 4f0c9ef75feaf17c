/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The link from a flow to its session, and the other things that slices and jobs share.
 *
 * Jobs outlive a flow's entry, so a flow has a slot too, from a pool of the lane that first needs
 * one. Its number is the key of the flow's strand. The job of the flow's last visit gives it back.
 */
#ifndef WPL_IDS_SLOTS_H
#define WPL_IDS_SLOTS_H

#include "dp/pool.h"
#include "dp/views.h"
#include "ids_image.h"

/* A slot's number is its lane above this many bits, and in them its index plus 1. */
#define WPL_IDS_SLOT_BITS 25
/* Enough for a frame of the usual size. */
#define WPL_IDS_JOB_BYTES 1792u

enum wpl_ids_fate {
	WPL_IDS_INSPECTED,
	WPL_IDS_ENCRYPTED, /* only its headers still are */
	WPL_IDS_LET_PASS,
	WPL_IDS_BLOCKED,
};

struct wpl_ids_slot {
	uint32_t session;
	uint32_t fate; /* see wpl_ids_fate_word(); a slice may read it while a job writes it */
	uint32_t lock; /* for a flow inside a tunnel, whose jobs may run in several lanes */
};

/* A team's notes on its slice. */
struct wpl_ids_plan {
	uint32_t words[WPL_MAX_LEVELS][WPL_SLICE];
	uint8_t levels[WPL_SLICE];
	uint8_t needs[WPL_SLICE];
};

#define WPL_IDS_FATE_BITS 3u

/* Says whose fate it is, too: a slot whose last job found no room still has that flow's session. */
WPL_DP uint32_t wpl_ids_fate_word(uint64_t flow_id, uint32_t fate)
{
	return (uint32_t)flow_id << 2 | fate;
}

/* A lane's state is its pool, the pool's cells, and the slots. */
#define WPL_IDS_LANE_BYTES(slots)                                                                  \
	(sizeof(struct wpl_pool) + (slots) * (sizeof(uint32_t) + sizeof(struct wpl_ids_slot)))

WPL_DP struct wpl_pool *wpl_ids_pool(const struct wpl_ctx *ctx, uint32_t lane)
{
	return (struct wpl_pool *)(ctx->stage->lane_state + lane * ctx->stage->lane_state_stride);
}

WPL_DP uint32_t wpl_ids_slot_index(uint32_t number)
{
	return (number & ((1u << WPL_IDS_SLOT_BITS) - 1)) - 1;
}

WPL_DP struct wpl_ids_slot *wpl_ids_slot(const struct wpl_ctx *ctx,
                                         const struct wpl_ids_image *image, uint32_t number)
{
	uint32_t *cells = (uint32_t *)(wpl_ids_pool(ctx, number >> WPL_IDS_SLOT_BITS) + 1);

	return (struct wpl_ids_slot *)(cells + image->memory.slots) + wpl_ids_slot_index(number);
}

/* 0 if there is none. */
WPL_DP uint32_t wpl_ids_slot_take(const struct wpl_ctx *ctx, const struct wpl_ids_image *image)
{
	struct wpl_pool *pool = wpl_ids_pool(ctx, ctx->lane->index);
	uint32_t index = wpl_pool_take(pool, (uint32_t *)(pool + 1), image->memory.slots);

	return index == WPL_NONE ? 0 : ctx->lane->index << WPL_IDS_SLOT_BITS | (index + 1);
}

WPL_DP void wpl_ids_slot_give(const struct wpl_ctx *ctx, const struct wpl_ids_image *image,
                              uint32_t number)
{
	struct wpl_pool *pool = wpl_ids_pool(ctx, number >> WPL_IDS_SLOT_BITS);

	wpl_pool_give(pool, (uint32_t *)(pool + 1), image->memory.slots,
	              wpl_ids_slot_index(number));
}

/* The shared state is the thresholds' buckets, and then the heap. */
WPL_DP uint8_t *wpl_ids_heap(const struct wpl_ctx *ctx, const struct wpl_ids_image *image)
{
	return (uint8_t *)wpl_shared_state(ctx) + image->memory.heap;
}

#endif
