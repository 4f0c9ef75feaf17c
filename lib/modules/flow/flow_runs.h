/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Runs: packets of one flow that follow each other in a bucket and carry nothing but data in order
 * and acknowledgements. What a run adds up to is worked out before the turn. In the turn its head
 * is stepped, and if the flow then is as the run has guessed, the followers are taken at once. Else
 * each is stepped too, so the result is the same either way.
 */
#ifndef WPL_FLOW_RUNS_H
#define WPL_FLOW_RUNS_H

#include "flow_step.h"

/* Shorter than any timeout. */
#define WPL_RUN_NS 500000000u
/* So that the latest acknowledgement is the same in whatever order they are compared. */
#define WPL_RUN_ACK_SPREAD (1u << 26)

/* 0 or 1 if packet `i` goes the same way as `other` or back, and could follow it; else WPL_NONE. */
WPL_DP uint32_t wpl_run_way(const struct wpl_flow_level *level, uint32_t i, uint32_t other)
{
	const struct wpl_flow_segment *mine = &level->segments[i],
				      *theirs = &level->segments[other];
	const struct wpl_pkt *my = level->visits[i].view, *their = level->visits[other].view;

	if (!(mine->flags & theirs->flags & WPL_SEG_PLAIN) || mine->scope != theirs->scope ||
	    mine->zone != theirs->zone || my->time_ns - their->time_ns > WPL_RUN_NS)
		return WPL_NONE;
	if (mine->port[0] == theirs->port[0] && mine->port[1] == theirs->port[1] &&
	    wpl_same_address(my->hdr.src, their->hdr.src) &&
	    wpl_same_address(my->hdr.dst, their->hdr.dst))
		return 0;
	if (mine->port[0] == theirs->port[1] && mine->port[1] == theirs->port[0] &&
	    wpl_same_address(my->hdr.src, their->hdr.dst) &&
	    wpl_same_address(my->hdr.dst, their->hdr.src))
		return 1;
	return WPL_NONE;
}

/* False, with nothing changed, if the packet does not go on from the others. */
WPL_DP bool wpl_way_add(struct wpl_flow_way *way, struct wpl_flow_segment *segment,
                        const struct wpl_pkt *pkt, uint32_t tcp_flags)
{
	if (tcp_flags) {
		int32_t further = way->packets ? wpl_seq_diff(segment->ack, way->ack) : 1;

		if ((segment->len && way->len && segment->seq != way->seq + way->len) ||
		    (uint32_t)further + WPL_RUN_ACK_SPREAD / WPL_SLICE >
		            2 * WPL_RUN_ACK_SPREAD / WPL_SLICE)
			return false;
		way->seq = way->len ? way->seq : segment->seq;
		way->ack = further > 0 ? segment->ack : way->ack;
		way->window = (uint16_t)wpl_max(way->window, segment->window);
		way->tcp_flags |= (uint8_t)tcp_flags;
	}
	segment->before = way->len;
	way->len += segment->len;
	way->packets++;
	way->bytes += wpl_max(pkt->wire_len, pkt->len);
	return true;
}

/* Make the longest run from `head`, and return the packet after it. `before` has wpl_run_way(). */
WPL_DP uint32_t wpl_run_plan(const struct wpl_flows *flows, struct wpl_flow_level *level,
                             struct wpl_flow_run *run, uint32_t head)
{
	struct wpl_flow_way forth = {0, 0, 0, 0, 0, 0, 0, 0}, back = forth;
	uint32_t i = level->segments[head].later, tail = head, way = 0;

	for (; i != WPL_NO_LINK && level->segments[i].before != WPL_NONE;
	     i = level->segments[i].later) {
		struct wpl_flow_segment *segment = &level->segments[i];
		const struct wpl_pkt *pkt = &flows->ctx->slice->pkts[i];
		uint32_t tcp_flags = wpl_segment_tcp_flags(&level->visits[i], segment);

		way ^= segment->before;
		if (!(way ? wpl_way_add(&back, segment, pkt, tcp_flags)
		          : wpl_way_add(&forth, segment, pkt, tcp_flags)))
			break;
		segment->flags |= way ? WPL_SEG_BACK : 0;
		segment->head = (uint16_t)head;
		tail = i;
	}
	level->segments[head].tail = (uint16_t)tail;
	if (tail != head) {
		run->ways[0] = forth;
		run->ways[1] = back;
	}
	return i;
}

WPL_DP bool wpl_way_fits(const struct wpl_flow *flow, const struct wpl_side *side,
                         const struct wpl_flow_way *way)
{
	if (!way->packets)
		return true;
	if (wpl_flow_proto(flow) != WPL_IP_TCP)
		return side->packets;
	return flow->state != WPL_FLOW_NEW && !side->pages &&
	       (side->flags & (WPL_SIDE_SYNCED | WPL_SIDE_GAP | WPL_SIDE_FIN)) == WPL_SIDE_SYNCED &&
	       (!way->len || way->seq == wpl_next_seq(side));
}

WPL_DP void wpl_way_take(struct wpl_flow *flow, uint32_t to_client, struct wpl_flow_way *way)
{
	struct wpl_side *side = &flow->sides[to_client];

	way->offset = side->next;
	side->packets += way->packets;
	side->bytes += way->bytes;
	side->next += way->len;
	if (!way->tcp_flags)
		return;
	if (way->len && wpl_seq_diff(way->seq + way->len, side->sent) > 0)
		side->sent = way->seq + way->len;
	if (way->len)
		side->flags &= (uint8_t)~WPL_SIDE_HOLE_ACKED;
	side->window = (uint16_t)wpl_max(side->window, way->window);
	side->tcp_flags |= way->tcp_flags;
	wpl_side_ack(&flow->sides[!to_client], way->ack);
}

/* In the turn, after the head's step. False if the followers must be stepped. */
WPL_DP bool wpl_run_take(struct wpl_flow_level *level, struct wpl_flow_run *run, uint32_t head)
{
	const struct wpl_visit *visit = &level->visits[head];
	struct wpl_flow *flow = visit->flow;
	uint64_t time_ns = level->visits[level->segments[head].tail].view->time_ns;

	if (!flow || flow->state == WPL_FLOW_CLOSED ||
	    !wpl_way_fits(flow, &flow->sides[visit->to_client], &run->ways[0]) ||
	    !wpl_way_fits(flow, &flow->sides[!visit->to_client], &run->ways[1]))
		return false;
	wpl_way_take(flow, visit->to_client, &run->ways[0]);
	wpl_way_take(flow, !visit->to_client, &run->ways[1]);
	if (time_ns > flow->last_time)
		flow->last_time = time_ns;
	run->flags = wpl_flow_visit_flags(flow) |
	             (flow->flags & WPL_FLOW_PROVISIONAL ? 0 : WPL_VISIT_ADMITTED);
	level->segments[head].flags |= WPL_SEG_TAKEN;
	return true;
}

/* After the turn, for a follower in a run that was taken. */
WPL_DP void wpl_run_follow(struct wpl_flow_level *level, const struct wpl_flow_run *run, uint32_t i)
{
	const struct wpl_flow_segment *segment = &level->segments[i];
	const struct wpl_visit *head = &level->visits[segment->head];
	struct wpl_visit *visit = &level->visits[i];
	uint32_t back = (segment->flags & WPL_SEG_BACK) != 0;

	visit->flow = head->flow;
	visit->to_client = (uint8_t)(head->to_client ^ back);
	visit->flags = (uint16_t)run->flags;
	visit->offset = run->ways[back].offset + segment->before;
	visit->span = visit->len = segment->len;
	visit->data = visit->view->data + visit->view->hdr.payload;
	visit->prev = segment->earlier;
	level->visits[segment->earlier].next = (uint16_t)i;
}

#endif
