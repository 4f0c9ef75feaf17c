/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * One TCP segment's effect on its connection.
 *
 * A close only shortens the timeout and frees the 5-tuple for a new SYN. Data is reassembled after
 * it as before, so a FIN or a reset that the receiver ignores hides nothing. Under prevention,
 * whatever could give the receiver another stream than ours is marked WPL_VISIT_OUTSIDE.
 */
#ifndef WPL_FLOW_TCP_H
#define WPL_FLOW_TCP_H

#include "flow_segment.h"
#include "flow_stream.h"

/* Windows count as at least this, since a tap may miss the segment that opened one. */
#define WPL_MIN_WINDOW 65535u
/* The unit of hole_time, about half a second. */
#define WPL_HOLE_TIME_SHIFT 29
#define WPL_HOLE_PATIENCE 2u

WPL_DP int32_t wpl_seq_diff(uint32_t a, uint32_t b)
{
	return (int32_t)(a - b);
}

WPL_DP uint32_t wpl_next_seq(const struct wpl_side *side)
{
	return side->base + (uint32_t)side->next;
}

WPL_DP void wpl_side_sync(struct wpl_side *side, uint32_t seq)
{
	side->base = side->sent = seq;
	side->flags |= WPL_SIDE_SYNCED;
}

WPL_DP void wpl_side_ack(struct wpl_side *side, uint32_t ack)
{
	if (!(side->flags & WPL_SIDE_ACKED) || wpl_seq_diff(ack, side->acked) > 0)
		side->acked = ack;
	side->flags |= WPL_SIDE_ACKED;
}

/* Whether the receiver could take `seq` from this side, as far as we can know. */
WPL_DP bool wpl_in_window(const struct wpl_flow *flow, uint32_t way, uint32_t seq)
{
	const struct wpl_side *side = &flow->sides[way], *peer = &flow->sides[!way];
	uint32_t scale = peer->wscale, edge = wpl_next_seq(side);

	if (!peer->packets)
		return true;
	if (!(side->flags & peer->flags & WPL_SIDE_SYN))
		scale = WPL_MAX_WSCALE;
	else if (scale == WPL_NO_WSCALE || side->wscale == WPL_NO_WSCALE)
		scale = 0;
	if ((side->flags & WPL_SIDE_ACKED) &&
	    (wpl_seq_diff(side->acked, edge) > 0 || !(side->flags & WPL_SIDE_SYNCED)))
		edge = side->acked;
	return wpl_seq_diff(seq, edge) <=
	       (int32_t)wpl_max((uint32_t)peer->window << scale, WPL_MIN_WINDOW);
}

/* A FIN or a reset must lie in the window, and not before what the receiver is known to have. */
WPL_DP bool wpl_close_is_sound(const struct wpl_flow *flow, uint32_t way, uint32_t seq, bool reset)
{
	const struct wpl_side *side = &flow->sides[way];
	uint32_t least = wpl_next_seq(side);

	if (reset && (side->flags & WPL_SIDE_ACKED) && wpl_seq_diff(side->acked, least) < 0)
		least = side->acked;
	return wpl_seq_diff(seq, least) >= 0 && wpl_in_window(flow, way, seq);
}

WPL_DP bool wpl_acks_syn(const struct wpl_side *side, uint32_t ack)
{
	return wpl_seq_diff(ack, side->base) >= 0 && wpl_seq_diff(ack, side->sent) <= 0;
}

/* Whether this answers a SYN that asks to start anew, with or without the data on it. */
WPL_DP bool wpl_acks_new_syn(const struct wpl_flow *flow, uint32_t way,
                             const struct wpl_flow_segment *segment, uint32_t tcp_flags)
{
	const struct wpl_side *asker = &flow->sides[!way];

	return (tcp_flags & WPL_TCP_ACK) && asker->syn_packets &&
	       segment->ack - (flow->syn_seq + 1) <= asker->syn_bytes;
}

/* Whether a connection has come about and ended, as far as this side's packets can show. */
WPL_DP bool wpl_tcp_is_over(const struct wpl_flow *flow, uint32_t way)
{
	const struct wpl_side *side = &flow->sides[way], *peer = &flow->sides[!way];

	if (flow->state == WPL_FLOW_CLOSED)
		return (peer->flags & WPL_SIDE_SYNCED) || (side->tcp_flags & WPL_TCP_ACK);
	return (side->flags & WPL_SIDE_FIN) && !peer->packets;
}

/*
 * Whether a segment with SYN begins another connection on the flow's 5-tuple. On a live connection
 * it takes the other end's answer, so that one forged SYN cannot throw its streams away.
 */
WPL_DP bool wpl_tcp_restarts(const struct wpl_flow *flow, uint32_t way,
                             const struct wpl_flow_segment *segment, uint32_t tcp_flags,
                             bool prevents)
{
	const struct wpl_side *side = &flow->sides[way], *peer = &flow->sides[!way];
	bool closing =
		flow->state == WPL_FLOW_CLOSED || ((side->flags | peer->flags) & WPL_SIDE_FIN);

	if (wpl_acks_new_syn(flow, way, segment, tcp_flags))
		return true;
	/* The receiver may have ignored this side's FIN or reset. */
	if (prevents && peer->packets && (peer->flags & WPL_SIDE_SYNCED) &&
	    !(side->flags & peer->flags & WPL_SIDE_FIN))
		return false;
	if ((side->flags & WPL_SIDE_SYNCED) && segment->seq + 1 == side->base)
		/* The same first number again: a copy, unless the old connection is over. */
		return !(tcp_flags & WPL_TCP_ACK) && wpl_tcp_is_over(flow, way);
	if (tcp_flags & WPL_TCP_ACK)
		return flow->state == WPL_FLOW_CLOSED && (side->flags & WPL_SIDE_SYNCED);
	return closing ||
	       ((side->flags & WPL_SIDE_SYNCED) && (flow->state == WPL_FLOW_NEW || !peer->packets));
}

/* False if the SYN does not belong to this connection. */
WPL_DP bool wpl_tcp_syn(struct wpl_flow *flow, uint32_t way, const struct wpl_flow_segment *segment,
                        uint32_t tcp_flags, bool prevents)
{
	struct wpl_side *side = &flow->sides[way], *peer = &flow->sides[!way];
	bool answers = tcp_flags & WPL_TCP_ACK;
	/* What it sent before was meant for an older connection (RFC 9293, 3.5.1). */
	bool stale = peer->flags & ~side->flags & WPL_SIDE_SYN;

	if (answers && (peer->flags & WPL_SIDE_SYN) && !wpl_acks_syn(peer, segment->ack))
		return false;
	if (answers && stale)
		peer->flags &= (uint8_t)~WPL_SIDE_ACKED;
	if (!(side->flags & WPL_SIDE_SYNCED) ||
	    (answers && side->sent == side->base &&
	     (stale || (flow->state == WPL_FLOW_NEW && !prevents))))
		wpl_side_sync(side, segment->seq + 1);
	if (segment->seq + 1 != side->base)
		return false;
	if (answers && !(peer->flags & WPL_SIDE_SYNCED))
		wpl_side_sync(peer, segment->ack);
	if (!answers && flow->state == WPL_FLOW_CLOSED && (side->flags & WPL_SIDE_SYN)) {
		/* It was refused, and tries again. */
		flow->state = WPL_FLOW_NEW;
		flow->flags &= (uint8_t)~WPL_FLOW_RESET;
	}
	/* The answer was lost, and the next may have another number. */
	if (prevents && !answers && flow->state == WPL_FLOW_NEW && (side->flags & WPL_SIDE_SYN))
		peer->flags &= (uint8_t)~WPL_SIDE_SYN;
	side->flags |= WPL_SIDE_SYN;
	side->wscale = segment->wscale;
	return true;
}

/* For a side whose SYN was not seen, until it has sent data: where its stream begins. */
WPL_DP void wpl_tcp_pick_up(struct wpl_flow *flow, uint32_t way,
                            const struct wpl_flow_segment *segment)
{
	struct wpl_side *side = &flow->sides[way];
	uint32_t unacked = side->flags & WPL_SIDE_ACKED ? segment->seq - side->acked : UINT32_MAX;

	if (!(side->flags & WPL_SIDE_SYNCED)) {
		/* If the connection's start was seen, what is not acknowledged may still come. */
		bool early = (flow->sides[!way].flags & WPL_SIDE_SYN) && unacked <= WPL_MIN_WINDOW;

		wpl_side_sync(side, early ? side->acked : segment->seq);
	} else if (segment->len && !unacked && segment->seq == side->base + 1) {
		wpl_side_sync(side, segment->seq); /* its first segment was a keep-alive */
	}
}

WPL_DP void wpl_tcp_reset(const struct wpl_flows *flows, struct wpl_flow *flow,
                          struct wpl_visit *visit, const struct wpl_flow_segment *segment,
                          uint32_t tcp_flags)
{
	const struct wpl_side *side = &flow->sides[visit->to_client],
			      *peer = &flow->sides[!visit->to_client];
	bool sound = true;

	if (side->flags & WPL_SIDE_SYNCED)
		sound = wpl_close_is_sound(flow, visit->to_client, segment->seq, true);
	else if (side->flags & WPL_SIDE_ACKED)
		sound = wpl_seq_diff(segment->seq, side->acked) >= 0 &&
		        wpl_in_window(flow, visit->to_client, segment->seq);
	else if (peer->flags & WPL_SIDE_SYN)
		sound = (tcp_flags & WPL_TCP_ACK) && wpl_acks_syn(peer, segment->ack);
	if (!sound) {
		wpl_count(flows->ctx, WPL_FLOW_C_BAD_CLOSE, 1);
		return;
	}
	flow->state = WPL_FLOW_CLOSED;
	flow->flags |= WPL_FLOW_RESET;
	visit->flags |= WPL_VISIT_RESET;
}

/*
 * Up to where a side's holes will never be filled: the receiver has had those bytes, and we missed
 * them. A tap can show data a little after its acknowledgement; inline, that cannot be.
 */
WPL_DP uint64_t wpl_tcp_lost(const struct wpl_flows *flows, struct wpl_side *side, uint64_t time_ns)
{
	int32_t lost = wpl_seq_diff(side->acked, wpl_next_seq(side));
	uint8_t now = (uint8_t)(time_ns >> WPL_HOLE_TIME_SHIFT);

	if (!(side->flags & WPL_SIDE_ACKED) || lost <= 0)
		return 0;
	if (!(side->flags & WPL_SIDE_HOLE_ACKED))
		side->hole_time = now;
	side->flags |= WPL_SIDE_HOLE_ACKED;
	if ((flows->wants & WPL_WANT_PREVENTION) ||
	    (uint8_t)(now - side->hole_time) >= WPL_HOLE_PATIENCE)
		return side->next + (uint32_t)lost;
	return 0;
}

/*
 * Under prevention: whether data lies behind its sender's FIN, or too far ahead to wait. A sound
 * sender sends the latter again.
 */
WPL_DP bool wpl_tcp_overshoots(const struct wpl_flows *flows, const struct wpl_side *side,
                               uint32_t end, bool too_far)
{
	if ((side->flags & WPL_SIDE_FIN) && wpl_seq_diff(end, side->sent) > 0)
		return true;
	return too_far && !flows->ctx->frame->forward_on_fault &&
	       !((side->flags & WPL_SIDE_ACKED) &&
	         wpl_seq_diff(side->acked, wpl_next_seq(side)) > 0);
}

/* Put the segment's data, which may be none, in its stream. */
WPL_DP void wpl_tcp_data(const struct wpl_flows *flows, struct wpl_flow *flow,
                         struct wpl_visit *visit, uint32_t seq, uint32_t len)
{
	struct wpl_side *side = &flow->sides[visit->to_client];
	const struct wpl_pkt *view = visit->view;
	const uint8_t *data = view->data + view->hdr.payload;
	uint32_t have = wpl_min(len, view->hdr.end - view->hdr.payload);
	int32_t ahead = len ? wpl_seq_diff(seq, wpl_next_seq(side)) : 0;
	bool too_far = ahead > 0 && (uint32_t)ahead + len > flows->image->reorder_bytes;
	bool prevents = flows->wants & WPL_WANT_PREVENTION;
	uint64_t from, give_up;

	if ((ahead > 0 && (too_far || prevents) && !wpl_in_window(flow, visit->to_client, seq)) ||
	    (prevents && len && wpl_tcp_overshoots(flows, side, seq + len, too_far))) {
		wpl_count(flows->ctx, WPL_FLOW_C_OUTSIDE, 1);
		visit->flags |= WPL_VISIT_OUTSIDE;
		return;
	}
	if (len && wpl_seq_diff(seq + len, side->sent) > 0)
		side->sent = seq + len;
	if (!(flows->wants & WPL_WANT_STREAMS)) {
		side->next += (uint32_t)wpl_seq_diff(side->sent, wpl_next_seq(side));
		return;
	}
	if (ahead < 0) {
		uint32_t old = wpl_min(0u - (uint32_t)ahead, len);

		if (ahead < -1 || len > 1) { /* not a keep-alive */
			wpl_count(flows->ctx, WPL_FLOW_C_OVERLAPS, 1);
			visit->flags |= WPL_VISIT_REPEATS;
		}
		data += old;
		len -= old;
		have -= wpl_min(old, have);
		ahead = 0;
	}
	if (WPL_LIKELY(!ahead && !side->pages)) {
		visit->data = data;
		visit->len = have;
		side->next += len;
		if (len)
			side->flags =
				(uint8_t)((side->flags & ~(WPL_SIDE_GAP | WPL_SIDE_HOLE_ACKED)) |
			                  (have < len ? WPL_SIDE_GAP : 0));
		return;
	}
	from = side->next + (uint32_t)ahead;
	give_up = wpl_tcp_lost(flows, side, view->time_ns);
	if (too_far) {
		wpl_count(flows->ctx, WPL_FLOW_C_TOO_FAR, 1);
		give_up = from;
	}
	if (!have && !give_up)
		return;
	/* A hole that this segment fills is not lost. */
	wpl_stream_place(flows, side, visit, data, from, from + have, !ahead && have ? 0 : give_up);
	if (side->next != visit->offset)
		side->flags &= (uint8_t)~WPL_SIDE_GAP;
}

WPL_DP void wpl_tcp_step(const struct wpl_flows *flows, struct wpl_flow *flow,
                         struct wpl_visit *visit, const struct wpl_flow_segment *segment)
{
	uint32_t way = visit->to_client, tcp_flags = visit->view->hdr.tcp_flags;
	struct wpl_side *side = &flow->sides[way], *peer = &flow->sides[!way];
	uint32_t seq = segment->seq + (tcp_flags & WPL_TCP_SYN ? 1 : 0);

	side->tcp_flags |= (uint8_t)tcp_flags;
	if (WPL_UNLIKELY(tcp_flags & WPL_TCP_RST)) {
		wpl_tcp_reset(flows, flow, visit, segment, tcp_flags);
		return;
	}
	if (WPL_UNLIKELY(tcp_flags & WPL_TCP_SYN)) {
		bool prevents = flows->wants & WPL_WANT_PREVENTION;

		if (!wpl_tcp_syn(flow, way, segment, tcp_flags, prevents)) {
			visit->flags |= prevents ? WPL_VISIT_OUTSIDE : 0;
			return;
		}
	} else if (WPL_UNLIKELY(!(side->flags & (WPL_SIDE_SYN | WPL_SIDE_FIN)) && !side->next &&
	                        side->sent == side->base)) {
		wpl_tcp_pick_up(flow, way, segment);
	}
	if (flow->state == WPL_FLOW_NEW && !(tcp_flags & WPL_TCP_SYN) && (tcp_flags & WPL_TCP_ACK))
		flow->state = WPL_FLOW_ESTABLISHED;
	if (tcp_flags & WPL_TCP_ACK)
		wpl_side_ack(peer, segment->ack);
	side->window = (uint16_t)wpl_max(side->window, segment->window);
	if (side->flags & WPL_SIDE_GAP)
		visit->flags |= WPL_VISIT_GAP;
	wpl_tcp_data(flows, flow, visit, seq, segment->len);

	if (WPL_UNLIKELY(tcp_flags & WPL_TCP_FIN) && !(side->flags & WPL_SIDE_FIN)) {
		seq += segment->len;
		if (!wpl_close_is_sound(flow, way, seq, false)) {
			wpl_count(flows->ctx, WPL_FLOW_C_BAD_CLOSE, 1);
			return;
		}
		side->flags |= WPL_SIDE_FIN;
		if (wpl_seq_diff(seq, side->sent) > 0)
			side->sent = seq;
		if (peer->flags & WPL_SIDE_FIN)
			flow->state = WPL_FLOW_CLOSED;
	}
	if ((side->flags & (WPL_SIDE_FIN | WPL_SIDE_ENDED)) == WPL_SIDE_FIN &&
	    wpl_next_seq(side) == side->sent) {
		side->flags |= WPL_SIDE_ENDED;
		visit->flags |= WPL_VISIT_FIN;
	}
}

#endif
