/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The parsers' memory: blocks of 512 bytes times a power of two, valid when zeroed.
 *
 * New blocks are cut from the untouched end, and a block keeps its size for good. A freed one goes
 * on a stack for that size, whose head carries a count against reuse. On the GPU each size has many
 * stacks. A flow frees to its own, and takes from that or a neighbour, which one load shows to the
 * group. So groups seldom meet, and blocks do not drift apart from their users. A whole group
 * calls.
 */
#ifndef WPL_PROTO_HEAP_H
#define WPL_PROTO_HEAP_H

#include "dp/atomic.h"
#include "parser.h"
#include "text.h"

/* AddressSanitizer is told which bytes of a block may be touched. */
#if defined(__SANITIZE_ADDRESS__) && !WPL_ON_GPU
#include <sanitizer/asan_interface.h>
#define wpl_heap_allow(at, bytes) ASAN_UNPOISON_MEMORY_REGION(at, bytes)
#define wpl_heap_forbid(at, bytes) ASAN_POISON_MEMORY_REGION(at, bytes)
#else
#define wpl_heap_allow(at, bytes) ((void)0)
#define wpl_heap_forbid(at, bytes) ((void)0)
#endif

#define WPL_HEAP_UNIT 512u
#define WPL_HEAP_SIZES 16u
/* With 32, and 2,112 warps of an H200 at work, a take and a free together cost 0.5 ms. */
#define WPL_HEAP_STACKS 1024u
#define WPL_HEAP_ROWS WPL_GROUP /* in use, each with a stack for every thread */
/* Kept free at a block's end, for those who read past their bytes. */
#define WPL_HEAP_SLACK 16u

struct wpl_heap {
	uint64_t stacks[WPL_HEAP_SIZES][WPL_HEAP_STACKS];
	uint32_t cut; /* units, after this header */
};

#define WPL_HEAP_HEADER_UNITS ((uint32_t)(sizeof(struct wpl_heap) / WPL_HEAP_UNIT + 1))

WPL_DP uint8_t *wpl_block(const struct wpl_parser *p, uint32_t handle)
{
	return p->heap + (size_t)(handle / WPL_HEAP_SIZES) * WPL_HEAP_UNIT;
}

WPL_DP uint32_t wpl_block_room(uint32_t handle)
{
	return handle ? (WPL_HEAP_UNIT << handle % WPL_HEAP_SIZES) - WPL_HEAP_SLACK : 0;
}

/* A free block's link lies in its slack, which no owner writes, since a late reader may look. */
WPL_DP uint32_t *wpl_block_link(const struct wpl_parser *p, uint32_t handle)
{
	return (uint32_t *)(wpl_block(p, handle) + wpl_block_room(handle) + WPL_HEAP_SLACK) - 1;
}

WPL_DP uint64_t wpl_stack_head(uint64_t old, uint32_t handle)
{
	return ((old >> 32) + 1) << 32 | handle;
}

/* The flow's own stack, or one that lies so many rows and places on. */
WPL_DP uint64_t *wpl_heap_stack(const struct wpl_parser *p, uint32_t size, uint32_t rows,
                                uint32_t places)
{
	uint32_t row = (p->shard / WPL_GROUP + rows) % WPL_HEAP_ROWS;

	return &((struct wpl_heap *)p->heap)
	                ->stacks[size][row * WPL_GROUP + (p->shard + places) % WPL_GROUP];
}

WPL_DP uint32_t wpl_heap_pop(const struct wpl_parser *p, uint32_t size, uint32_t rows)
{
	uint64_t *stack = wpl_heap_stack(p, size, rows, wpl_group_rank());

	for (;;) {
		uint64_t head = wpl_load64(stack);
		uint32_t filled = wpl_group_ballot((uint32_t)head != 0), handle = 0;

		if (!filled)
			return 0;
		if (wpl_group_rank() == wpl_lowest_bit(filled)) {
			/* The link is found through the head, which orders it after the release in
			 * wpl_block_free(). An acquire would empty the cache of other groups too.
			 */
			if (wpl_compare_swap64(stack, head,
			                       wpl_stack_head(head, wpl_load(wpl_block_link(
									    p, (uint32_t)head)))))
				handle = (uint32_t)head;
		}
		handle = wpl_group_from(handle, wpl_lowest_bit(filled));
		if (handle)
			return handle;
	}
}

WPL_DP uint32_t wpl_heap_cut(const struct wpl_parser *p, uint32_t size)
{
	uint32_t *cut = &((struct wpl_heap *)p->heap)->cut;
	uint32_t units = (uint32_t)(p->config->heap_bytes / WPL_HEAP_UNIT), handle = 0;

	/* Two who race for the very end may both lose it. */
	if (wpl_group_rank() == 0 &&
	    WPL_HEAP_HEADER_UNITS + wpl_load(cut) + (1u << size) <= units) {
		uint32_t first = WPL_HEAP_HEADER_UNITS + wpl_fetch_add(cut, 1u << size);

		handle = first + (1u << size) <= units ? first * WPL_HEAP_SIZES + size : 0;
	}
	return wpl_group_from(handle, 0);
}

/* A block with this much room at least. 0, and noted as a problem, if the heap is full. */
WPL_DP_CALL uint32_t wpl_block_take(struct wpl_parser *p, uint32_t bytes)
{
	uint32_t least = 0, handle = 0;

	while ((WPL_HEAP_UNIT << least) < bytes + WPL_HEAP_SLACK)
		least++;
	for (uint32_t size = least; size < WPL_HEAP_SIZES && !handle; size++) {
		for (uint32_t rows = 0; rows < WPL_HEAP_ROWS && !handle; rows++) {
			handle = wpl_heap_pop(p, size, rows);
			if (!handle && size == least && !rows)
				handle = wpl_heap_cut(p, size);
		}
	}
	if (!handle)
		p->problems |= WPL_PROTO_NO_MEMORY;
	wpl_heap_allow(wpl_block(p, handle), wpl_block_room(handle));
	wpl_group_sync();
	return handle;
}

/* Free the block, if there is one, and forget it. */
WPL_DP_CALL void wpl_block_free(const struct wpl_parser *p, uint32_t *owned)
{
	uint32_t handle = *owned;
	uint64_t *stack, head;

	if (!handle)
		return;
	wpl_group_sync();
	*owned = 0;
	stack = wpl_heap_stack(p, handle % WPL_HEAP_SIZES, 0, 0);
	if (wpl_group_rank() == 0) {
		wpl_heap_forbid(wpl_block(p, handle), wpl_block_room(handle));
		do {
			head = wpl_load64(stack);
			wpl_store(wpl_block_link(p, handle), (uint32_t)head);
			wpl_release(); /* wpl_heap_pop() then sees the link, and our use has ended
			                */
		} while (!wpl_compare_swap64(stack, head, wpl_stack_head(head, handle)));
	}
	wpl_group_sync();
}

/* Make room for this many pending bytes in all. */
WPL_DP_CALL bool wpl_pending_reserve(struct wpl_parser *p, struct wpl_proto_side *side,
                                     uint32_t bytes)
{
	uint32_t larger;

	if (side->pending && bytes <= wpl_block_room(side->pending))
		return true;
	larger = wpl_block_take(p, bytes);
	if (!larger)
		return false;
	wpl_copy_bytes(wpl_block(p, larger), wpl_block(p, side->pending), side->pending_len);
	wpl_block_free(p, &side->pending);
	side->pending = larger;
	return true;
}

WPL_DP_CALL bool wpl_pending_add(struct wpl_parser *p, struct wpl_proto_side *side,
                                 const uint8_t *data, uint32_t len)
{
	if (!len)
		return true;
	if (!wpl_pending_reserve(p, side, side->pending_len + len))
		return false;
	wpl_copy_bytes(wpl_block(p, side->pending) + side->pending_len, data, len);
	wpl_group_sync();
	side->pending_len += len;
	return true;
}

WPL_DP struct wpl_text wpl_pending(const struct wpl_parser *p, const struct wpl_proto_side *side)
{
	return wpl_text_of(wpl_block(p, side->pending), side->pending_len);
}

WPL_DP void wpl_pending_drop(const struct wpl_parser *p, struct wpl_proto_side *side)
{
	wpl_block_free(p, &side->pending);
	side->pending_len = 0;
}

WPL_DP void wpl_consume(struct wpl_proto_input *in, uint32_t bytes)
{
	in->data += bytes;
	in->len -= bytes;
}

/*
 * Consume the last bytes of a message and return the whole: where it lies if none of it is pending,
 * else among the pending bytes. Empty if the heap is full.
 */
WPL_DP struct wpl_text wpl_gather_last(struct wpl_parser *p, struct wpl_proto_side *side,
                                       struct wpl_proto_input *in, uint32_t bytes)
{
	struct wpl_text whole = wpl_text_of(in->data, bytes);

	if (side->pending_len)
		whole = wpl_pending_add(p, side, in->data, bytes) ? wpl_pending(p, side)
		                                                  : wpl_text_of(in->data, 0);
	wpl_consume(in, bytes);
	return whole;
}

#endif
