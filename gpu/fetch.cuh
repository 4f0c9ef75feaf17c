/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A block brings a slice's bytes across the link, into its arena.
 *
 * The link carries aligned requests of up to 128 bytes, and only neighbouring threads' loads merge
 * into one. So the wanted bytes of all packets are cut into aligned lines, and the block's threads
 * take the lines' 16-byte pieces in a row, whatever packet they belong to.
 */
#ifndef WPL_GPU_FETCH_CUH
#define WPL_GPU_FETCH_CUH

#include <cub/block/block_scan.cuh>

#include "dp/slice.h"

/* Loads that each thread has in flight. */
#define WPL_FETCH_UNROLL 4u
#define WPL_FETCH_BLOCK_BYTES (WPL_FETCH_UNROLL * WPL_TEAM * 16)
/* A slice with less to read does not queue for the read window, which would add to its latency. */
#define WPL_FETCH_FREE_BYTES 2048u

typedef cub::BlockScan<uint64_t, WPL_TEAM, cub::BLOCK_SCAN_WARP_SCANS> wpl_fetch_scan;

/* Reads queued far beyond what fills the link slow every other memory access of the GPU. */
WPL_DP void wpl_read_window_enter(const struct wpl_frame *frame, uint32_t bytes)
{
	if (wpl_rank() == 0) {
		uint32_t end = wpl_fetch_add(&frame->shared->reads_asked.value, bytes) + bytes;

		while ((int32_t)(end - wpl_load(&frame->shared->reads_done.value)) >
		       (int32_t)frame->read_window)
			wpl_pause();
	}
	wpl_sync();
}

/* The packet that line number `line` belongs to: the last whose first line is not after it. */
WPL_DP uint32_t wpl_owner_of_line(const uint32_t *first_lines, uint32_t line)
{
	uint32_t owner = 0;

#pragma unroll
	for (uint32_t step = WPL_SLICE / 2; step; step /= 2)
		if (first_lines[owner + step] <= line)
			owner += step;
	return owner;
}

WPL_DP void wpl_fetch_lines(struct wpl_slice *slice, uint32_t n_lines, uint32_t line_bits)
{
	uint32_t piece_bits = line_bits - 4;
	uint32_t n_pieces = n_lines << piece_bits;

	for (uint32_t base = wpl_rank(); base < n_pieces; base += WPL_FETCH_UNROLL * WPL_TEAM) {
		uint4 value[WPL_FETCH_UNROLL] = {};
		uint8_t *to[WPL_FETCH_UNROLL];

#pragma unroll
		for (uint32_t k = 0; k < WPL_FETCH_UNROLL; k++) {
			uint32_t piece = base + k * WPL_TEAM;

			to[k] = NULL;
			if (piece >= n_pieces)
				continue;

			uint32_t owner = wpl_owner_of_line(slice->keys, piece >> piece_bits);
			const struct wpl_pkt *pkt = &slice->pkts[owner];
			int32_t at = (int32_t)(piece - (slice->keys[owner] << piece_bits)) * 16 -
			             (int32_t)(pkt->source & ((1u << line_bits) - 1));

			if (at > -16 && at < (int32_t)pkt->have) {
				value[k] = wpl_load_host128(pkt->source + at);
				to[k] = pkt->data + at;
			}
		}
#pragma unroll
		for (uint32_t k = 0; k < WPL_FETCH_UNROLL; k++)
			if (to[k])
				*(uint4 *)to[k] = value[k];
	}
}

/* A warp joins a chained packet's segments, which can meet at any byte. */
WPL_DP_COLD void wpl_fetch_chained(const struct wpl_pkt *pkt)
{
	uintptr_t entry = pkt->source;

	for (uint32_t done = 0; done < pkt->len; entry += sizeof(struct wpl_segment)) {
		uint4 segment = wpl_load_host128(entry);
		uintptr_t start = (uintptr_t)segment.y << 32 | segment.x;
		int32_t len = (int32_t)segment.z;

		for (int32_t at = 16 * wpl_group_rank() - start % 16; at < len;
		     at += 16 * WPL_GROUP) {
			uint4 value = wpl_load_host128(start + at);
			uint32_t words[4] = {value.x, value.y, value.z, value.w};

#pragma unroll
			for (int32_t byte = 0; byte < 16; byte++)
				if (at + byte >= 0 && at + byte < len)
					pkt->data[done + at + byte] =
						words[byte / 4] >> byte % 4 * 8;
		}
		done += len;
	}
}

/* The whole block calls it, each thread having opened its packet. */
WPL_DP void wpl_fetch(const struct wpl_ctx *ctx, uint8_t *arena,
                      wpl_fetch_scan::TempStorage &scratch)
{
	struct wpl_slice *slice = ctx->slice;
	struct wpl_pkt *pkt = &slice->pkts[wpl_rank()];
	bool mine = wpl_rank() < slice->count;
	bool chained = mine && (pkt->flags & WPL_PKT_CHAINED);
	uint32_t skew = 0, room = 0, want = 0, lines = 0;
	uint64_t before, total;

	if (mine) {
		/* The copy keeps the source's place within a 32-byte sector. */
		skew = chained ? 0 : pkt->source % 32;
		room = WPL_HEADROOM + (skew + pkt->len + 31) / 32 * 32 + WPL_TAILROOM;
		want = pkt->flags & (WPL_PKT_CHAINED | WPL_PKT_NO_ROOM)
		               ? pkt->len
		               : wpl_min(pkt->len, slice->generation->fetch_bytes);
		pkt->have = wpl_min(pkt->len, (skew + want + 15) / 16 * 16 - skew);
	}

	uint32_t line_bits = wpl_sync_any(want > 64) ? 7 : 6;

	if (want && !chained)
		lines = (((uint32_t)pkt->source & ((1u << line_bits) - 1)) + want - 1 >>
		         line_bits) +
		        1;
	wpl_fetch_scan(scratch).ExclusiveSum((uint64_t)lines << 32 | room, before, total);
	slice->keys[wpl_rank()] = before >> 32;
	if (mine)
		pkt->data = arena + (uint32_t)before + WPL_HEADROOM + skew;

	uint32_t n_lines = total >> 32;
	uint32_t in_flight = wpl_min(n_lines << line_bits, WPL_FETCH_BLOCK_BYTES);
	bool any_chained = wpl_sync_any(chained);

	if (in_flight > WPL_FETCH_FREE_BYTES)
		wpl_read_window_enter(ctx->frame, in_flight);
	wpl_fetch_lines(slice, n_lines, line_bits);
	if (any_chained)
		for (uint32_t i = wpl_rank() / WPL_GROUP; i < slice->count;
		     i += WPL_TEAM / WPL_GROUP)
			if (slice->pkts[i].flags & WPL_PKT_CHAINED)
				wpl_fetch_chained(&slice->pkts[i]);
	wpl_sync();
	if (in_flight > WPL_FETCH_FREE_BYTES && wpl_rank() == 0)
		wpl_fetch_add(&ctx->frame->shared->reads_done.value, in_flight);
}

#endif
