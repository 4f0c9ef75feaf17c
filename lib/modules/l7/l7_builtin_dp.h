/* SPDX-License-Identifier: BSD-3-Clause */

/* Running the built-in patterns over what a visit brings. */
#ifndef WPL_L7_BUILTIN_DP_H
#define WPL_L7_BUILTIN_DP_H

#include "l7_image.h"
#include "modules/flow/flow.h"

/* Bytes whose columns are looked up together, so that only the steps wait for one another. */
#define WPL_L7_STRIDE 4u

/* What is known of a flow, while a thread has entered it. */
struct wpl_l7_progress {
	uint32_t word;
	uint32_t app;
	uint32_t block; /* or 0 */
};

WPL_DP const void *wpl_l7_at(const struct wpl_l7_image *image, uint32_t offset)
{
	return (const uint8_t *)image + offset;
}

WPL_DP struct wpl_l7_output wpl_l7_output_of(const struct wpl_l7_image *image,
                                             const struct wpl_l7_automaton *automaton,
                                             uint32_t state)
{
	return ((const struct wpl_l7_output *)wpl_l7_at(image, automaton->outputs))[state];
}

WPL_DP uint32_t wpl_l7_start(const struct wpl_l7_starts *starts, const struct wpl_flow *flow)
{
	uint32_t state = starts->otherwise;

	for (uint32_t i = 0; i < starts->n_ports; i++) {
		if (starts->by_port[i].port == flow->port[1])
			return starts->by_port[i].state;
		if (starts->by_port[i].port == flow->port[0])
			state = starts->by_port[i].state;
	}
	return state;
}

/* Read from `*at` until the automaton has a match, which the result shows, or dies, or `end`. */
WPL_DP_CALL uint32_t wpl_l7_walk(const struct wpl_l7_image *image, uint32_t state,
                                 const uint8_t *bytes, uint32_t *at, uint32_t end)
{
	const uint16_t *rows = (const uint16_t *)wpl_l7_at(image, image->builtin.rows);
	uint32_t columns = image->builtin.columns;
	uint32_t place = *at;

	while (place < end && state && state < WPL_L7_MATCHES) {
		uint32_t column[WPL_L7_STRIDE];

		for (uint32_t i = 0; i < WPL_L7_STRIDE; i++)
			column[i] = image->builtin.column_of[bytes[wpl_min(place + i, end - 1)]];
		for (uint32_t i = 0; i < WPL_L7_STRIDE; i++) {
			if (place < end && state && state < WPL_L7_MATCHES) {
				state = rows[state * columns + column[i]];
				place++;
			}
		}
	}
	*at = place;
	return state;
}

WPL_DP void wpl_l7_accept(const struct wpl_ctx *ctx, const struct wpl_l7_image *image,
                          struct wpl_l7_progress *progress, uint32_t pattern)
{
	struct wpl_l7_name name =
		((const struct wpl_l7_name *)wpl_l7_at(image, image->builtin_names))[pattern];

	if (progress->word & WPL_L7_BY_BUILTIN) {
		if (!name.renames)
			return;
		wpl_count(ctx, WPL_L7_UPGRADED, 1);
	}
	progress->word |= WPL_L7_BY_BUILTIN;
	progress->app = name.app;
}

WPL_DP void wpl_l7_datagram(const struct wpl_ctx *ctx, const struct wpl_l7_image *image,
                            struct wpl_l7_progress *progress, const struct wpl_visit *visit,
                            struct wpl_piece piece)
{
	uint32_t state = wpl_l7_start(&image->udp, visit->flow);
	uint32_t end = wpl_min(piece.len, WPL_L7_BUILTIN_BYTES);
	uint32_t best = WPL_L7_NO_PATTERN;

	for (uint32_t at = 0; state && at < end; state &= ~WPL_L7_MATCHES) {
		state = wpl_l7_walk(image, state, piece.data, &at, end);
		if (state) {
			struct wpl_l7_output output =
				wpl_l7_output_of(image, &image->builtin, state & ~WPL_L7_MATCHES);

			best = wpl_min(best, at == piece.len ? output.at_end : output.now);
		}
	}
	if (best != WPL_L7_NO_PATTERN)
		wpl_l7_accept(ctx, image, progress, best);
	progress->word++;
	if (best != WPL_L7_NO_PATTERN || (progress->word & WPL_L7_STATE) == WPL_L7_DATAGRAMS)
		progress->word = (progress->word & ~WPL_L7_WALKING) | WPL_L7_BOTH_BEGUN;
}

WPL_DP void wpl_l7_stream(const struct wpl_ctx *ctx, const struct wpl_l7_image *image,
                          struct wpl_l7_progress *progress, const struct wpl_visit *visit,
                          struct wpl_piece piece)
{
	uint32_t shift = visit->to_client * WPL_L7_STATE_BITS;
	uint32_t state = piece.after_gap ? 0 : progress->word >> shift & WPL_L7_STATE;
	uint32_t room = piece.offset < WPL_L7_BUILTIN_BYTES
	                        ? WPL_L7_BUILTIN_BYTES - (uint32_t)piece.offset
	                        : 0;
	uint32_t end = wpl_min(piece.len, room);

	if (!(progress->word & WPL_L7_BEGUN << visit->to_client))
		state = wpl_l7_start(&image->tcp, visit->flow);
	for (uint32_t at = 0; state && at < end;) {
		state = wpl_l7_walk(image, state, piece.data, &at, end);
		if (state & WPL_L7_MATCHES) {
			state &= ~WPL_L7_MATCHES;
			wpl_l7_accept(ctx, image, progress,
			              wpl_l7_output_of(image, &image->builtin, state).now);
		}
	}
	progress->word &= ~(WPL_L7_STATE << shift);
	progress->word |= (end < room ? state : 0) << shift | WPL_L7_BEGUN << visit->to_client;
	/* Only a client can change a name. */
	if (progress->word & WPL_L7_BY_BUILTIN)
		progress->word =
			(progress->word & ~(WPL_L7_STATE << WPL_L7_STATE_BITS)) | WPL_L7_BEGUN << 1;
	if (piece.offset + piece.len > WPL_L7_PATIENCE_BYTES)
		progress->word = (progress->word & ~WPL_L7_WALKING) | WPL_L7_BOTH_BEGUN;
}

WPL_DP bool wpl_l7_builtin_is_done(uint32_t word)
{
	return (word & (WPL_L7_WALKING | WPL_L7_BOTH_BEGUN)) == WPL_L7_BOTH_BEGUN;
}

WPL_DP void wpl_l7_builtin_visit(const struct wpl_ctx *ctx, const struct wpl_l7_image *image,
                                 struct wpl_l7_progress *progress, const struct wpl_visit *visit)
{
	WPL_EACH_PIECE(ctx, visit, piece)
	{
		if (wpl_l7_builtin_is_done(progress->word))
			break;
		if (wpl_flow_proto(visit->flow) == WPL_L7_TCP)
			wpl_l7_stream(ctx, image, progress, visit, piece);
		else
			wpl_l7_datagram(ctx, image, progress, visit, piece);
	}
}

#endif
