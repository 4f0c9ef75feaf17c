/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Decoding one block's tokens with all the threads of a group.
 *
 * A prefix code that is entered at a wrong bit soon falls into step with the true tokens (Klein and
 * Wiseman, 2003). So each thread takes a stretch of the input and guesses that a token starts
 * there. It then starts again where its neighbour ended, until all agree: mostly twice, and at
 * worst once for each thread, which costs what one thread alone would. Sums then place every
 * stretch's output. Literals are written at once, and matches are listed and copied in waves.
 */
#ifndef WPL_PROTO_INFLATE_WIDE_H
#define WPL_PROTO_INFLATE_WIDE_H

#include "dp/layout.h"
#include "dp/ranks.h"
#include "huffman.h"

/* The input of one round. */
#define WPL_WIDE_LEAST_BYTES 224u
#define WPL_WIDE_MOST_BYTES 1536u
#define WPL_WIDE_MATCHES 896u
/* A match up to this long is copied by one thread. */
#define WPL_WIDE_SHORT_MATCH 32u

struct WPL_ALIGNED(8) wpl_match {
	uint32_t at;
	uint16_t len;
	uint16_t distance;
};

struct wpl_stretch {
	uint32_t start, end; /* bits */
	uint32_t bytes, matches;
	bool halted; /* at the block's end, or at a token that is invalid */
};

struct wpl_wide_inflation {
	const struct wpl_codes *codes;
	struct wpl_match *matches;
	const uint8_t *in;
	uint8_t *out;
	uint32_t bit, end_bit; /* tokens start before the end, and lie within the input */
	uint32_t out_len, out_limit;
	bool invalid;
};

/* Decode up to `limit`. The counts start at the stretch's place in the output, if `writes`. */
WPL_DP void wpl_stretch_walk(const struct wpl_wide_inflation *wide, struct wpl_stretch *stretch,
                             uint32_t limit, bool writes)
{
	stretch->halted = false;
	for (stretch->end = stretch->start; stretch->end < limit;) {
		struct wpl_token token = wpl_token_decode(
			wide->codes, wpl_eight_at(wide->in + stretch->end / 8) >> stretch->end % 8);

		if (token.kind >= WPL_KIND_END) {
			stretch->halted = true;
			break;
		}
		if (writes && token.kind) {
			struct wpl_match match = {stretch->bytes, (uint16_t)token.value,
			                          (uint16_t)token.distance};

			wide->matches[stretch->matches] = match;
		} else if (writes) {
			wide->out[stretch->bytes] = (uint8_t)token.value;
		}
		stretch->end += token.bits;
		stretch->bytes += token.kind ? token.value : 1;
		stretch->matches += token.kind != 0;
	}
}

/* Find where each thread's first token starts, and return how many stretches are in the block. */
WPL_DP uint32_t wpl_stretches_settle(const struct wpl_wide_inflation *wide,
                                     struct wpl_stretch *stretch, uint32_t limit)
{
	uint32_t rank = wpl_group_rank();
	bool moved = true;

	for (;;) {
		uint32_t start, wrong, halted;

		if (moved) {
			stretch->bytes = stretch->matches = 0;
			wpl_stretch_walk(wide, stretch, limit, false);
		}
		start = wpl_group_from(stretch->halted ? limit : stretch->end,
		                       (rank - 1) % WPL_GROUP);
		moved = rank && start != stretch->start;
		if (moved)
			stretch->start = start;
		wrong = wpl_group_ballot(moved);
		halted = wpl_group_ballot(stretch->halted);
		if (halted && (!wrong || wpl_lowest_bit(halted) < wpl_lowest_bit(wrong)))
			return wpl_lowest_bit(halted) + 1;
		if (!wrong)
			return WPL_GROUP;
	}
}

WPL_DP void wpl_match_copy_short(uint8_t *to, uint32_t len, uint32_t distance)
{
	WPL_ROLLED
	for (uint32_t i = 0; i < len; i += 8) {
		uint64_t word = wpl_eight_at(to - distance + i);

		for (uint32_t k = 0; k < 8; k++)
			if (i + k < len)
				to[i + k] = (uint8_t)(word >> 8 * k);
	}
}

/* A bit for each thread whose `value`, which grows with the rank, is below this thread's `bound`.
 */
WPL_DP uint32_t wpl_threads_below(uint32_t value, uint32_t bound)
{
	return (1u << wpl_group_count_below(value, bound)) - 1;
}

/* A thread for each match. One goes as soon as those that write its source have gone. */
WPL_DP void wpl_match_waves(uint8_t *out, struct wpl_match match, bool mine)
{
	uint32_t from = match.at - match.distance, self = 1u << wpl_group_rank();
	uint32_t start_before = wpl_threads_below(match.at, from + match.len);
	uint32_t end_before = wpl_threads_below(match.at + match.len, from + 1);
	uint32_t awaited = start_before & ~end_before & (self - 1);
	bool alone = match.len <= WPL_WIDE_SHORT_MATCH && match.distance >= match.len;

	for (uint32_t left = wpl_group_ballot(mine); left;) {
		bool ready = (left & self) && !(left & awaited);

		if (ready && alone)
			wpl_match_copy_short(out + match.at, match.len, match.distance);
		for (uint32_t rest = wpl_group_ballot(ready && !alone); rest; rest &= rest - 1) {
			uint32_t owner = wpl_lowest_bit(rest);
			uint32_t both =
				wpl_group_from((uint32_t)match.len << 16 | match.distance, owner);

			wpl_match_copy(out + wpl_group_from(match.at, owner), both >> 16,
			               both & 0xffff);
		}
		left &= ~wpl_group_ballot(ready);
		wpl_group_sync();
	}
}

WPL_DP void wpl_matches_copy(struct wpl_wide_inflation *wide, uint32_t count)
{
	uint32_t rank = wpl_group_rank();
	struct wpl_match next = wide->matches[count ? wpl_min(rank, count - 1) : 0];

	for (uint32_t base = 0; base < count && !wide->invalid; base += WPL_GROUP) {
		struct wpl_match match = next;
		uint32_t invalid = wpl_group_ballot(match.distance > match.at),
			 valid = count - base;

		next = wide->matches[wpl_min(base + WPL_GROUP + rank, count - 1)];
		if (invalid) {
			valid = wpl_lowest_bit(invalid);
			wide->invalid = true;
			wide->out_len = wpl_group_from(match.at, valid);
		}
		wpl_match_waves(wide->out, match, rank < valid);
	}
}

/* One round. It stops short of the block's end and of the output's limit, perhaps at once. */
WPL_DP_CALL void wpl_inflate_wide(struct wpl_wide_inflation *shared)
{
	struct wpl_wide_inflation wide = *shared;
	uint32_t rank = wpl_group_rank(), each = (wide.end_bit - wide.bit) / WPL_GROUP;
	struct wpl_stretch stretch = {wide.bit + rank * each, 0, 0, 0, false};
	uint32_t limit = stretch.start + each, n = wpl_stretches_settle(&wide, &stretch, limit);
	uint32_t bytes = wide.out_len + wpl_group_sum_so_far(stretch.bytes);
	uint32_t matches = wpl_group_sum_so_far(stretch.matches);
	uint32_t beyond = wpl_group_ballot(bytes >= wide.out_limit || matches > WPL_WIDE_MATCHES);

	if (beyond)
		n = wpl_min(n, wpl_lowest_bit(beyond));
	if (!n)
		return;
	stretch.bytes = bytes - stretch.bytes;
	stretch.matches = matches - stretch.matches;
	if (rank < n)
		wpl_stretch_walk(&wide, &stretch, limit, true);
	wpl_group_sync();
	wide.bit = wpl_group_from(stretch.end, n - 1);
	wide.out_len = wpl_group_from(bytes, n - 1);
	wpl_matches_copy(&wide, wpl_group_from(matches, n - 1));
	*shared = wide;
}

#endif
