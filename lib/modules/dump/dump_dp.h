/* SPDX-License-Identifier: BSD-3-Clause */

/* The dump stage sends each TCP stream's bytes to the host, as events. */
#ifndef WPL_DUMP_DP_H
#define WPL_DUMP_DP_H

#include "dp/decode_base.h"
#include "dp/output.h"
#include "dump_image.h"

/* A group calls it. */
WPL_DP_CALL void wpl_dump_send(const struct wpl_ctx *ctx, const struct wpl_visit *visit,
                               const uint8_t *data, uint64_t offset, uint32_t len)
{
	uintptr_t body = 0;

	if (wpl_group_rank() == 0) {
		const struct wpl_pkt *pkt = wpl_visit_pkt(ctx, visit);
		struct wpl_dump_record record = {wpl_flow_tuple(visit->flow, visit->to_client),
		                                 !len, wpl_flow_id(visit->flow), offset};

		/* A ghost has its flow's first frame, but its bytes come after all the others. */
		body = (uintptr_t)wpl_event_begin(ctx, pkt->flags & WPL_PKT_GHOST ? NULL : pkt,
		                                  (uint32_t)sizeof(record) + len);
		if (body)
			*(struct wpl_dump_record *)body = record;
	}
	body = wpl_group_from64(body, 0);
	if (!body)
		return;
	for (uint32_t at = wpl_group_rank(); at < len; at += WPL_GROUP)
		((uint8_t *)body)[sizeof(struct wpl_dump_record) + at] = data[at];
	wpl_group_sync();
	if (wpl_group_rank() == 0)
		wpl_event_end((void *)body);
}

WPL_DP void wpl_dump_run(const struct wpl_ctx *ctx)
{
	/* On live lanes, events keep the order in which they were raised. */
	wpl_turn_begin(ctx, WPL_TURN_FIRST);
	WPL_EACH_VISIT_GROUP(ctx, first)
	{
		if (!(first->flags & WPL_VISIT_FIRST) || wpl_flow_proto(first->flow) != WPL_IP_TCP)
			continue;
		for (struct wpl_visit *visit = first; visit; visit = wpl_visit_next(visit)) {
			if (!wpl_pkt_takes_stage(ctx, wpl_visit_pkt(ctx, visit)))
				continue;
			if (visit->flags & WPL_VISIT_NEW)
				wpl_dump_send(ctx, visit, NULL, 0, 0);
			WPL_EACH_PIECE(ctx, visit, piece)
			for (uint32_t at = 0; at < piece.len; at += WPL_DUMP_CHUNK_BYTES)
				wpl_dump_send(ctx, visit, piece.data + at, piece.offset + at,
				              wpl_min(piece.len - at, WPL_DUMP_CHUNK_BYTES));
		}
	}
	wpl_turn_end(ctx, WPL_TURN_FIRST);
}

#endif
