/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The parsers' memory: blocks of 512 bytes times a power of two, valid when zeroed.
 *
 * New blocks are cut from the untouched end. A freed one goes
 * on a stack for its size, whose head carries a count against reuse. On the GPU each size has many
 * stacks. A flow frees to its own, and takes from that or a neighbour, which one load shows to the
 * group. So groups seldom meet, and blocks do not drift apart from their users. A whole group
 * calls.
 *
 * Once the end is used up, a size whose stacks are empty dissolves free blocks of other sizes into
 * *loose* units, which a bitmap behind the blocks records, and takes an aligned run of those.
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
#define WPL_HEAP_LARGE_SIZE 5u /* 16 KiB, which is more than a window */
/* With 32, and 2,112 warps of an H200 at work, a take and a free together cost 0.5 ms. */
#define WPL_HEAP_STACKS 1024u
#define WPL_HEAP_ROWS WPL_GROUP /* in use, each with a stack for every thread */
/* Kept free at a block's end, for those who read past their bytes. */
#define WPL_HEAP_SLACK 16u
/* The most free blocks that one take dissolves, and how many runs a quick search looks at. */
#define WPL_HEAP_MOST_DISSOLVED 4096u
#define WPL_HEAP_NEARBY 32u

/* How the last search of the whole heap for a size has ended. */
enum wpl_heap_supply {
	WPL_HEAP_FOUND,
	WPL_HEAP_LACKING,
	WPL_HEAP_SOUGHT, /* lacking, and a group is looking again */
};

struct wpl_heap {
	uint64_t stacks[WPL_HEAP_SIZES][WPL_HEAP_STACKS];
	uint32_t cut;   /* units, after this header */
	uint32_t loose; /* units; never fewer than the bitmap has */
	uint32_t hand;  /* the unit at which a run was last found */
	uint32_t supply[WPL_HEAP_SIZES];
};

#define WPL_HEAP_HEADER_UNITS ((uint32_t)(sizeof(struct wpl_heap) / WPL_HEAP_UNIT + 1))

WPL_DP uint8_t *wpl_block(const struct wpl_parser *p, uint32_t handle)
{
	return p->heap + (size_t)(handle / WPL_HEAP_SIZES) * WPL_HEAP_UNIT;
}

WPL_DP struct wpl_heap *wpl_heap_of(const struct wpl_parser *p)
{
	return (struct wpl_heap *)wpl_block(p, 0);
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

	return &wpl_heap_of(p)->stacks[size][row * WPL_GROUP + (p->shard + places) % WPL_GROUP];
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

/* Those before the bitmap. */
WPL_DP uint32_t wpl_heap_units(const struct wpl_parser *p)
{
	uint32_t all = (uint32_t)(p->config->heap_bytes / WPL_HEAP_UNIT);

	return all - all / (8 * WPL_HEAP_UNIT) - 1;
}

/* Small blocks that live long can break up every run, so they stay out of the last eighth. */
WPL_DP uint32_t wpl_heap_reach(const struct wpl_parser *p, uint32_t size)
{
	uint32_t units = wpl_heap_units(p);

	return size < WPL_HEAP_LARGE_SIZE
	               ? units - (units - wpl_min(units, WPL_HEAP_HEADER_UNITS)) / 8
	               : units;
}

WPL_DP uint32_t wpl_heap_cut(const struct wpl_parser *p, uint32_t size)
{
	uint32_t *cut = &wpl_heap_of(p)->cut;
	uint32_t units = wpl_heap_reach(p, size), handle = 0;

	/* Two who race for the very end may both lose it. */
	if (wpl_group_rank() == 0 &&
	    WPL_HEAP_HEADER_UNITS + wpl_load(cut) + (1u << size) <= units) {
		uint32_t first = WPL_HEAP_HEADER_UNITS + wpl_fetch_add(cut, 1u << size);

		handle = first + (1u << size) <= units ? first * WPL_HEAP_SIZES + size : 0;
	}
	return wpl_group_from(handle, 0);
}

WPL_DP uint32_t *wpl_heap_bitmap(const struct wpl_parser *p)
{
	return (uint32_t *)(p->heap + (size_t)wpl_heap_units(p) * WPL_HEAP_UNIT);
}

WPL_DP uint32_t wpl_heap_bits(uint32_t first, uint32_t count)
{
	return (count >= 32 ? ~0u : (1u << count) - 1) << first % 32;
}

/* One thread calls, with a block that it has popped. */
WPL_DP void wpl_heap_dissolve(const struct wpl_parser *p, uint32_t handle)
{
	uint32_t at = handle / WPL_HEAP_SIZES, end = at + (1u << handle % WPL_HEAP_SIZES);

	wpl_fetch_add(&wpl_heap_of(p)->loose, end - at);
	wpl_release(); /* as in wpl_block_free(), for wpl_heap_claim() */
	for (; at < end; at = (at | 31) + 1)
		wpl_fetch_or(&wpl_heap_bitmap(p)[at / 32], wpl_heap_bits(at, end - at));
}

/* The bits of a word at which aligned runs of this size begin; from 32 units on, bit 0. */
WPL_DP uint32_t wpl_heap_runs(uint32_t word, uint32_t size)
{
	if (size >= 5)
		return word == ~0u;
	for (uint32_t step = 0; step < size; step++)
		word &= word >> (1u << step);
	return word & ~0u / wpl_heap_bits(0, 1u << size);
}

WPL_DP bool wpl_heap_has_run(const uint32_t *words, uint32_t n_words, uint32_t size)
{
	while (n_words && wpl_heap_runs(wpl_load(&words[n_words - 1]), size))
		n_words--;
	return !n_words;
}

/* One thread makes a block of a run in these words, unless another is quicker. */
WPL_DP uint32_t wpl_heap_claim(const struct wpl_parser *p, uint32_t first_word, uint32_t n_words,
                               uint32_t size)
{
	struct wpl_heap *heap = wpl_heap_of(p);
	uint32_t *words = wpl_heap_bitmap(p) + first_word, at = 0;

	for (uint32_t done = 0; done < n_words;) {
		uint32_t word = wpl_load(&words[done]), runs = wpl_heap_runs(word, size);

		if (!runs) {
			while (done--)
				wpl_fetch_or(&words[done], ~0u);
			return 0;
		}
		at = wpl_lowest_bit(runs);
		done += wpl_compare_swap(&words[done], word, word & ~wpl_heap_bits(at, 1u << size));
	}
	wpl_acquire();
	wpl_fetch_sub(&heap->loose, 1u << size);
	wpl_store(&heap->hand, first_word * 32);
	return (first_word * 32 + at) * WPL_HEAP_SIZES + size;
}

/* A block of loose units, from at most so many places, the first of which holds unit `near`. */
WPL_DP_COLD uint32_t wpl_heap_gather(const struct wpl_parser *p, uint32_t size, uint32_t near,
                                     uint32_t most)
{
	uint32_t n_words = size > 5 ? 1u << (size - 5) : 1, handle = 0;
	uint32_t places = (wpl_heap_reach(p, size) + 31) / 32 / n_words,
		 first = near / 32 / n_words;
	const uint32_t *bitmap = wpl_heap_bitmap(p);

	if (wpl_group_from(wpl_load(&wpl_heap_of(p)->loose), 0) < 1u << size)
		return 0;
	most = wpl_min(most, places);
	for (uint32_t found = 0; found < most && !handle; found++) {
		WPL_FIND(found, i, found, most,
		         wpl_heap_has_run(&bitmap[(size_t)((first + i) % places) * n_words],
		                          n_words, size));
		if (found < most && wpl_group_rank() == 0)
			handle = wpl_heap_claim(p, (first + found) % places * n_words, n_words,
			                        size);
		handle = wpl_group_from(handle, 0);
	}
	return handle;
}

/* A block made of free ones of other sizes, the largest first; or 0. */
WPL_DP_COLD uint32_t wpl_heap_recast(const struct wpl_parser *p, uint32_t size)
{
	uint32_t hand = wpl_group_from(wpl_load(&wpl_heap_of(p)->hand), 0);
	uint32_t handle = wpl_heap_gather(p, size, hand, WPL_HEAP_NEARBY),
		 left = WPL_HEAP_MOST_DISSOLVED;

	for (uint32_t other = WPL_HEAP_SIZES; other-- && !handle;) {
		for (uint32_t rows = 0; rows < WPL_HEAP_ROWS && left && !handle;) {
			uint32_t block = wpl_heap_pop(p, other, rows);

			if (!block) {
				rows++;
				continue;
			}
			if (other == size)
				return block;
			left--;
			if (wpl_group_rank() == 0)
				wpl_heap_dissolve(p, block);
			wpl_group_sync();
			if (other > size)
				handle = wpl_heap_gather(p, size, block / WPL_HEAP_SIZES,
				                         WPL_HEAP_NEARBY);
		}
	}
	if (!handle)
		handle = wpl_heap_gather(p, size, hand, UINT32_MAX);
	if (handle)
		wpl_heap_allow(wpl_block(p, handle) + wpl_block_room(handle), WPL_HEAP_SLACK);
	return handle;
}

/* A search in vain is slow. So after one, a single group at a time tries, and the others give up.
 */
WPL_DP_COLD uint32_t wpl_heap_search(const struct wpl_parser *p, uint32_t size)
{
	uint32_t *supply = &wpl_heap_of(p)->supply[size], handle = 0;

	for (uint32_t rows = 1; rows < WPL_HEAP_ROWS && !handle; rows++)
		handle = wpl_heap_pop(p, size, rows);
	if (handle || wpl_group_agree(wpl_group_rank() == 0 && wpl_load(supply) != WPL_HEAP_FOUND &&
	                              !wpl_compare_swap(supply, WPL_HEAP_LACKING, WPL_HEAP_SOUGHT)))
		return handle;
	handle = wpl_heap_recast(p, size);
	if (wpl_group_rank() == 0)
		wpl_store(supply, handle ? WPL_HEAP_FOUND : WPL_HEAP_LACKING);
	return handle;
}

WPL_DP_CALL uint32_t wpl_block_find(struct wpl_parser *p, uint32_t bytes)
{
	uint32_t least = 0, handle = 0;

	WPL_ROLLED
	while ((WPL_HEAP_UNIT << least) < bytes + WPL_HEAP_SLACK)
		least++;
	if (least < WPL_HEAP_SIZES && !(handle = wpl_heap_pop(p, least, 0)) &&
	    !(handle = wpl_heap_cut(p, least)))
		handle = wpl_heap_search(p, least);
	if (!handle)
		p->problems |= WPL_PROTO_NO_MEMORY;
	wpl_heap_allow(wpl_block(p, handle), wpl_block_room(handle));
	return handle;
}

/* A block with this much room at least. 0, and noted as a problem, if the heap is full. */
WPL_DP uint32_t wpl_block_take(struct wpl_parser *p, uint32_t bytes)
{
	return wpl_group_agree(wpl_block_find(p, bytes));
}

WPL_DP_CALL void wpl_block_give(const struct wpl_parser *p, uint32_t handle)
{
	uint64_t *stack = wpl_heap_stack(p, handle % WPL_HEAP_SIZES, 0, 0), head;

	wpl_group_sync();
	if (wpl_group_rank() == 0) {
		wpl_heap_forbid(wpl_block(p, handle), wpl_block_room(handle));
		do {
			head = wpl_load64(stack);
			wpl_store(wpl_block_link(p, handle), (uint32_t)head);
			/* wpl_heap_pop() then sees the link, and our use has ended. */
			wpl_release_only();
		} while (!wpl_compare_swap64(stack, head, wpl_stack_head(head, handle)));
	}
}

/* Free the block, if there is one, and forget it. */
WPL_DP void wpl_block_free(const struct wpl_parser *p, uint32_t *owned)
{
	uint32_t handle = *owned;

	if (!handle)
		return;
	wpl_block_give(p, handle);
	wpl_group_rejoin();
	*owned = 0;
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
