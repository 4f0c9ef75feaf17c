/* SPDX-License-Identifier: BSD-3-Clause */

/* One view's visit to its flow, in the turn. */
#ifndef WPL_FLOW_STEP_H
#define WPL_FLOW_STEP_H

#include "flow_table.h"
#include "flow_tcp.h"

WPL_DP uint32_t wpl_segment_tcp_flags(const struct wpl_visit *visit,
                                      const struct wpl_flow_segment *segment)
{
	return (segment->flags & WPL_SEG_HEADER) && visit->view->hdr.proto == WPL_IP_TCP
	               ? visit->view->hdr.tcp_flags
	               : 0;
}

WPL_DP bool wpl_is_syn(uint32_t tcp_flags)
{
	return (tcp_flags & (WPL_TCP_SYN | WPL_TCP_RST)) == WPL_TCP_SYN;
}

/* A SYN with a new number on a live connection counts there until the other end answers it. */
WPL_DP bool wpl_flow_note_syn(struct wpl_flow *flow, const struct wpl_visit *visit,
                              const struct wpl_flow_segment *segment, const struct wpl_pkt *pkt)
{
	struct wpl_side *side = &flow->sides[visit->to_client];
	uint64_t after_us =
		pkt->time_ns > flow->last_time ? (pkt->time_ns - flow->last_time) / 1000 : 0;

	if (!(side->flags & WPL_SIDE_SYNCED) || segment->seq + 1 == side->base)
		return false;
	if (!side->syn_packets || flow->syn_seq != segment->seq) {
		flow->sides[0].syn_packets = flow->sides[1].syn_packets = 0;
		side->syn_bytes = 0;
		flow->syn_seq = segment->seq;
		flow->syn_after_us = after_us < UINT32_MAX ? (uint32_t)after_us : UINT32_MAX;
	}
	if (side->syn_packets < UINT8_MAX && side->syn_bytes + pkt->wire_len <= UINT16_MAX) {
		side->syn_packets++;
		side->syn_bytes = (uint16_t)(side->syn_bytes + pkt->wire_len);
	}
	return true;
}

/* The answer has come: those SYNs were the start of `flow`. */
WPL_DP void wpl_flow_inherit_syn(struct wpl_flow *flow, struct wpl_flow *old,
                                 struct wpl_side *asker)
{
	struct wpl_side *client = &flow->sides[0];
	uint64_t asked = old->last_time + (uint64_t)old->syn_after_us * 1000;

	client->packets = asker->syn_packets;
	client->bytes = asker->syn_bytes;
	client->tcp_flags = WPL_TCP_SYN;
	asker->packets -= client->packets;
	asker->bytes -= client->bytes;
	flow->first_time = asked < flow->first_time ? asked : flow->first_time;
}

/* The view's flow, opened if need be and allowed; or NULL. Sets visit->to_client. */
WPL_DP struct wpl_flow *wpl_flow_for(const struct wpl_flows *flows, struct wpl_flow_table *table,
                                     struct wpl_visit *visit, struct wpl_flow_segment *segment)
{
	const struct wpl_pkt *view = visit->view;
	uint32_t *link = &wpl_flow_buckets(table)[segment->bucket];
	uint32_t tcp_flags = wpl_segment_tcp_flags(visit, segment), way = WPL_NONE;
	bool may_open = !(segment->flags & (WPL_SEG_PEEKS | WPL_SEG_KNOWN_ONLY));
	struct wpl_flow *old = NULL, *flow;

	while (*link && (way = wpl_flow_way(old = &flows->entries[*link - 1], &view->hdr,
	                                    segment)) == WPL_NONE)
		link = &old->next;
	if (way != WPL_NONE) {
		bool expired = wpl_flow_has_expired(flows, old, view->time_ns);

		visit->to_client = (uint8_t)way;
		if (WPL_LIKELY(!expired && !(wpl_is_syn(tcp_flags) &&
		                             wpl_tcp_restarts(old, way, segment, tcp_flags,
		                                              flows->wants & WPL_WANT_PREVENTION))))
			return old;
		/* The answer to a SYN that could have opened a flow may do so itself. */
		may_open |= !expired && wpl_acks_new_syn(old, way, segment, tcp_flags);
		if (!may_open)
			return NULL;
		old->flags |= expired ? 0 : WPL_FLOW_REUSED;
		wpl_flow_unlink(flows, table, link, &segment->ended);
	}
	if (!may_open)
		return NULL;
	if (view->hdr.proto == WPL_IP_TCP && !flows->image->midstream &&
	    (tcp_flags & WPL_TCP_CONTROL) != WPL_TCP_SYN &&
	    (way == WPL_NONE || !old->sides[!way].syn_packets)) {
		wpl_count(flows->ctx, WPL_FLOW_C_NO_HANDSHAKE, 1);
		return NULL;
	}
	flow = wpl_flow_open(flows, table, visit, segment);
	if (flow && way != WPL_NONE && (old->flags & WPL_FLOW_REUSED) &&
	    wpl_acks_new_syn(old, way, segment, tcp_flags)) {
		wpl_flow_inherit_syn(flow, old, &old->sides[!way]);
		flow->flags = (uint8_t)((flow->flags & ~WPL_FLOW_PROVISIONAL) |
		                        (old->flags & WPL_FLOW_PROVISIONAL));
		if (!(flow->flags & WPL_FLOW_PROVISIONAL))
			visit->flags |= WPL_VISIT_ADMITTED;
	}
	return flow;
}

/* Put the visit behind the flow's last one in the slice, or make it the first. */
WPL_DP void wpl_flow_queue(struct wpl_flow_level *level, struct wpl_visit *visit)
{
	struct wpl_flow *flow = visit->flow;
	uint32_t earlier =
		visit->flags & WPL_VISIT_NEW ? WPL_NO_LINK : level->segments[visit->index].earlier;

	while (earlier != WPL_NO_LINK) {
		const struct wpl_flow_segment *segment = &level->segments[earlier];
		/* The followers in a run that was taken whole get their flow after the turn. */
		uint32_t owner = level->segments[segment->head].flags & WPL_SEG_TAKEN
		                         ? segment->head
		                         : earlier;

		if (level->visits[owner].flow == flow) {
			level->visits[earlier].next = visit->index;
			visit->prev = (uint16_t)earlier;
			return;
		}
		earlier = level->segments[owner].earlier;
	}
	visit->flags |= WPL_VISIT_FIRST;
	visit->serial = flow->serial++;
}

WPL_DP uint32_t wpl_flow_visit_flags(const struct wpl_flow *flow)
{
	bool opened = (flow->sides[1].flags & WPL_SIDE_ACKED) || (flow->flags & WPL_FLOW_MIDSTREAM);
	bool established =
		flow->state == WPL_FLOW_ESTABLISHED || (flow->state == WPL_FLOW_CLOSED && opened);

	return (established ? WPL_VISIT_ESTABLISHED : 0) |
	       (flow->flags & WPL_FLOW_MIDSTREAM ? WPL_VISIT_MIDSTREAM : 0);
}

WPL_DP void wpl_flow_step(const struct wpl_flows *flows, struct wpl_flow_table *table,
                          struct wpl_flow_level *level, uint32_t i)
{
	struct wpl_flow_segment *segment = &level->segments[i];
	struct wpl_visit *visit = &level->visits[i];
	const struct wpl_pkt *pkt = &flows->ctx->slice->pkts[i];
	struct wpl_flow *flow = wpl_flow_for(flows, table, visit, segment);
	struct wpl_side *side;

	visit->flow = flow;
	if (!flow)
		return;
	wpl_flow_queue(level, visit);
	side = &flow->sides[visit->to_client];
	visit->offset = side->next;
	if (!(visit->flags & WPL_VISIT_NEW) && !(flow->flags & WPL_FLOW_PROVISIONAL))
		visit->flags |= WPL_VISIT_ADMITTED;
	if (WPL_LIKELY(!(segment->flags & WPL_SEG_PEEKS))) {
		uint32_t tcp_flags = wpl_segment_tcp_flags(visit, segment);

		side->packets++;
		side->bytes += wpl_max(pkt->wire_len, pkt->len);
		if (WPL_UNLIKELY((tcp_flags & WPL_TCP_CONTROL) == WPL_TCP_SYN) &&
		    !(segment->flags & WPL_SEG_KNOWN_ONLY) &&
		    wpl_flow_note_syn(flow, visit, segment, pkt)) {
			visit->flags |= (uint16_t)wpl_flow_visit_flags(flow);
			/* Its data is in no stream. The sender tries again without (RFC 7413). */
			if (segment->len && (flows->wants & WPL_WANT_PREVENTION))
				visit->flags |= WPL_VISIT_OUTSIDE;
			return;
		}
		if (pkt->time_ns > flow->last_time)
			flow->last_time = pkt->time_ns;
		if (wpl_flow_proto(flow) != WPL_IP_TCP) {
			if (visit->to_client)
				flow->state = WPL_FLOW_ESTABLISHED;
			visit->data = visit->view->data + visit->view->hdr.payload;
			visit->len = segment->len;
			side->next += segment->len;
		} else if (segment->flags & WPL_SEG_HEADER) {
			segment->before = wpl_next_seq(side);
			wpl_tcp_step(flows, flow, visit, segment);
		}
		visit->span = (uint32_t)(side->next - visit->offset);
	}
	visit->flags |= (uint16_t)wpl_flow_visit_flags(flow);
}

#endif
