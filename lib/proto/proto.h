/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The application parsers: HTTP/1, DNS, TLS, SSH banners and mail attachments, on the data path.
 *
 *     struct wpl_parser parser;
 *
 *     wpl_parser_open(&parser, heap, config, flow);
 *     parser.near = near;
 *     parser.in = input;
 *     while (wpl_parser_next(&parser) == WPL_PARSED_UNIT)
 *             inspect(&parser.unit);
 *     wpl_parser_close(&parser, flow);
 *
 * A whole group makes these calls with equal arguments, and one group at a time has a flow. Flows
 * share the heap, from which they hold blocks only while a message or a transaction is in progress.
 * At a flow's end, give WPL_INPUT_END to direction 0 and then 1, and call wpl_parser_reset().
 *
 * parser.h has the types, message.h a unit's buffers, and details_dp.h what goes into events.
 */
#ifndef WPL_PROTO_PROTO_H
#define WPL_PROTO_PROTO_H

#include "details_dp.h"
#include "detect.h"
#include "smtp.h"
#include "ssh.h"

/* Whether more bytes in this direction could yield anything. Once false, it stays so. */
WPL_DP bool wpl_proto_wants(const struct wpl_proto_flow *flow, uint32_t direction)
{
	return flow->proto != WPL_PROTO_OTHER &&
	       flow->sides[direction != flow->reversed].state != WPL_SIDE_STOPPED;
}

/* For a caller that fills in p->flow and p->shard itself. */
WPL_DP void wpl_parser_begin(struct wpl_parser *p, void *heap,
                             const struct wpl_proto_config *config)
{
	memset(&p->in, 0, sizeof(p->in));
	p->unit.message = NULL;
	p->config = config;
	p->heap = (uint8_t *)heap;
	p->problems = p->inflated = p->work = 0;
}

WPL_DP void wpl_parser_open(struct wpl_parser *p, void *heap, const struct wpl_proto_config *config,
                            const struct wpl_proto_flow *flow)
{
	p->flow = *flow;
	p->shard = (uint32_t)((uintptr_t)flow / 16) * 0x9e3779b1u >> 16;
	wpl_parser_begin(p, heap, config);
}

WPL_DP void wpl_parser_close(const struct wpl_parser *p, struct wpl_proto_flow *flow)
{
	wpl_group_sync();
	if (wpl_group_rank() == 0)
		*flow = p->flow;
	wpl_group_sync();
}

WPL_DP enum wpl_parsed wpl_parser_step(struct wpl_parser *p, struct wpl_proto_side *side,
                                       struct wpl_proto_input *in)
{
	switch (p->flow.proto) {
	case WPL_PROTO_HTTP:
		return wpl_http_step(p, side, in);
	case WPL_PROTO_DNS:
		return wpl_dns_step(p, side, in);
	case WPL_PROTO_TLS:
		return wpl_tls_step(p, side, in);
	case WPL_PROTO_SSH:
		return wpl_ssh_step(p, side, in);
	case WPL_PROTO_SMTP:
		return wpl_smtp_step(p, side, in);
	default:
		return wpl_detect_step(p);
	}
}

/* A side's message stays for the other side's events, until that has stopped too. */
WPL_DP enum wpl_parsed wpl_parser_discard(struct wpl_parser *p, struct wpl_proto_side *side)
{
	struct wpl_proto_side *sides = p->flow.sides;

	wpl_pending_drop(p, side);
	if (sides[0].state == WPL_SIDE_STOPPED && sides[1].state == WPL_SIDE_STOPPED) {
		wpl_block_free(p, &sides[0].message);
		wpl_block_free(p, &sides[1].message);
	}
	wpl_consume(&p->in, p->in.len);
	p->in.gap = 0;
	return WPL_PARSED_ALL;
}

WPL_DP_CALL enum wpl_parsed wpl_parser_next(struct wpl_parser *p)
{
	enum wpl_parsed parsed = WPL_PARSED_STEP;

	p->unit.message = NULL;
	wpl_group_sync();
	while (parsed == WPL_PARSED_STEP) {
		struct wpl_proto_side *side = &p->flow.sides[p->in.direction != p->flow.reversed];
		bool replays =
			side->prefix_len != side->prefix_used && p->flow.proto != WPL_PROTO_UNKNOWN;

		if (!wpl_proto_wants(&p->flow, p->in.direction))
			return wpl_parser_discard(p, side);
		if (WPL_UNLIKELY(replays)) {
			struct wpl_proto_input prefix = {
				side->prefix + side->prefix_used,
				(uint32_t)(side->prefix_len - side->prefix_used), 0,
				p->in.direction, 0};

			p->prefix = prefix;
		}
		parsed = wpl_parser_step(p, side, replays ? &p->prefix : &p->in);
		if (replays && side->prefix_len)
			side->prefix_used = (uint8_t)(side->prefix_len - p->prefix.len);
	}
	return parsed;
}

#endif
