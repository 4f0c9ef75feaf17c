/* SPDX-License-Identifier: BSD-3-Clause */

/* Running the patterns of files over what a visit brings. */
#ifndef WPL_L7_FILES_DP_H
#define WPL_L7_FILES_DP_H

#include "l7_builtin_dp.h"

/* Automata that one thread steps together, so that their reads overlap. */
#define WPL_L7_ABREAST 7u

/* The shared state is the pool, the blocks, which count from 1, and the pool's cells. */
WPL_DP struct wpl_l7_block *wpl_l7_block_at(const struct wpl_ctx *ctx, uint32_t number)
{
	return (struct wpl_l7_block *)((struct wpl_pool *)wpl_shared_state(ctx) + 1) + (number - 1);
}

WPL_DP uint32_t *wpl_l7_cells(const struct wpl_ctx *ctx, const struct wpl_l7_image *image)
{
	return (uint32_t *)wpl_l7_block_at(ctx, image->n_blocks + 1);
}

/* A block's number, or 0. */
WPL_DP uint32_t wpl_l7_open_block(const struct wpl_ctx *ctx, const struct wpl_l7_image *image,
                                  uint32_t to_client)
{
	uint32_t number = wpl_pool_take((struct wpl_pool *)wpl_shared_state(ctx),
	                                wpl_l7_cells(ctx, image), image->n_blocks);
	struct wpl_l7_block *block;

	if (number == WPL_NONE) {
		wpl_count(ctx, WPL_L7_NO_ROOM, 1);
		return 0;
	}
	block = wpl_l7_block_at(ctx, ++number);
	block->checksum = image->checksum;
	block->bytes = 0;
	block->best = WPL_L7_NO_PATTERN;
	block->turns = 0;
	block->to_client = (uint8_t)to_client;
	for (uint32_t i = 0; i < WPL_L7_MAX_GROUPS; i++)
		block->states[i] = image->groups[i].start;
	return number;
}

/* Groups that do not exist stay dead. Tells whether any is alive. */
WPL_DP bool wpl_l7_read_abreast(const struct wpl_l7_image *image, struct wpl_l7_block *block,
                                uint32_t first, const uint8_t *bytes, uint32_t length)
{
	const struct wpl_l7_automaton *groups = image->groups + first;
	uint32_t states[WPL_L7_ABREAST];
	uint32_t alive = 0;

	for (uint32_t i = 0; i < WPL_L7_ABREAST; i++)
		alive |= states[i] = block->states[first + i];
	for (uint32_t at = 0; at < length && alive; at++) {
		uint32_t byte = bytes[at];

		if (!byte)
			continue;
		alive = 0;
		for (uint32_t i = 0; i < WPL_L7_ABREAST; i++)
			alive |= states[i] = ((const uint16_t *)wpl_l7_at(
				image, groups[i].rows))[states[i] * groups[i].columns +
			                                groups[i].column_of[byte]];
		for (uint32_t i = 0; i < WPL_L7_ABREAST && alive & WPL_L7_MATCHES; i++) {
			if (!(states[i] & WPL_L7_MATCHES))
				continue;
			states[i] &= ~WPL_L7_MATCHES;
			block->best = (uint16_t)wpl_min(
				block->best, wpl_l7_output_of(image, &groups[i], states[i]).now);
		}
	}
	for (uint32_t i = 0; i < WPL_L7_ABREAST; i++)
		block->states[first + i] = (uint16_t)states[i];
	return alive;
}

/* `$` holds here. Tells whether the patterns are to read on. */
WPL_DP bool wpl_l7_end_turn(const struct wpl_l7_image *image, struct wpl_l7_block *block)
{
	for (uint32_t i = 0; i < image->n_groups; i++)
		block->best = (uint16_t)wpl_min(
			block->best,
			wpl_l7_output_of(image, &image->groups[i], block->states[i]).at_end);
	return block->best == WPL_L7_NO_PATTERN && ++block->turns < image->max_turns &&
	       block->bytes < image->max_bytes;
}

/* Likewise. */
WPL_DP bool wpl_l7_read_piece(const struct wpl_l7_image *image, struct wpl_l7_block *block,
                              const struct wpl_visit *visit, struct wpl_piece piece)
{
	uint32_t length = wpl_min(piece.len, image->max_bytes - block->bytes);
	bool stream = wpl_flow_proto(visit->flow) == WPL_L7_TCP;
	bool alive = false;

	if (stream && block->to_client != visit->to_client && !wpl_l7_end_turn(image, block))
		return false;
	block->to_client = visit->to_client;
	block->bytes += length;
	for (uint32_t first = 0; first < image->n_groups; first += WPL_L7_ABREAST)
		alive |= wpl_l7_read_abreast(image, block, first, piece.data, length);
	if (!stream || block->bytes == image->max_bytes)
		return wpl_l7_end_turn(image, block) && alive;
	return alive;
}

/* Likewise. A name that is found in the middle of a turn holds until a better one is. */
WPL_DP bool wpl_l7_read_visit(const struct wpl_ctx *ctx, const struct wpl_l7_image *image,
                              struct wpl_l7_block *block, struct wpl_l7_progress *progress,
                              const struct wpl_visit *visit)
{
	bool more = true;

	WPL_EACH_PIECE(ctx, visit, piece)
	more = more && wpl_l7_read_piece(image, block, visit, piece);
	if (more && visit->flags & WPL_VISIT_END)
		wpl_l7_end_turn(image, block);
	if (block->best != WPL_L7_NO_PATTERN)
		progress->app = ((const struct wpl_l7_name *)wpl_l7_at(
			image, image->file_names))[block->best]
		                        .app;
	return more && !(visit->flags & WPL_VISIT_END);
}

WPL_DP_COLD void wpl_l7_files_visit(const struct wpl_ctx *ctx, const struct wpl_l7_image *image,
                                    struct wpl_l7_progress *progress, const struct wpl_visit *visit)
{
	bool wanted = !(progress->word & WPL_L7_BY_BUILTIN);

	if (!progress->block && wanted) {
		if (!visit->len && !visit->n_pages)
			return;
		progress->block = wpl_l7_open_block(ctx, image, visit->to_client);
	}
	if (progress->block) {
		struct wpl_l7_block *block = wpl_l7_block_at(ctx, progress->block);

		if (wanted && block->checksum == image->checksum &&
		    wpl_l7_read_visit(ctx, image, block, progress, visit))
			return;
		wpl_pool_give((struct wpl_pool *)wpl_shared_state(ctx), wpl_l7_cells(ctx, image),
		              image->n_blocks, progress->block - 1);
	}
	progress->block = 0;
	progress->word |= WPL_L7_FILES_DONE;
}

#endif
