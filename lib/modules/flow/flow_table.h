/* SPDX-License-Identifier: BSD-3-Clause */

/* Finding, opening and taking out flows. In the turn, one thread has each bucket to itself. */
#ifndef WPL_FLOW_TABLE_H
#define WPL_FLOW_TABLE_H

#include "flow_segment.h"

#define WPL_FIRST_CLIENT_PORT 1024u
#define WPL_FTP_DATA_PORT 20u

WPL_DP bool wpl_same_address(const uint32_t *a, const uint32_t *b)
{
	return !((a[0] ^ b[0]) | (a[1] ^ b[1]) | (a[2] ^ b[2]) | (a[3] ^ b[3]));
}

/* 0 if the view goes to the flow's server, 1 if to its client; WPL_NONE if it is another flow's. */
WPL_DP uint32_t wpl_flow_way(const struct wpl_flow *flow, const struct wpl_headers *hdr,
                             const struct wpl_flow_segment *segment)
{
	if (flow->scope != segment->scope || flow->zone != segment->zone)
		return WPL_NONE;
	for (uint32_t way = 0; way < 2; way++)
		if (flow->port[way] == segment->port[0] && flow->port[!way] == segment->port[1] &&
		    wpl_same_address(flow->addr[way], hdr->src) &&
		    wpl_same_address(flow->addr[!way], hdr->dst))
			return way;
	return WPL_NONE;
}

WPL_DP bool wpl_flow_has_expired(const struct wpl_flows *flows, const struct wpl_flow *flow,
                                 uint64_t now)
{
	return now > flow->last_time &&
	       now - flow->last_time >
	               flows->image
	                       ->timeouts_ns[wpl_flow_kind_of(wpl_flow_proto(flow))][flow->state];
}

WPL_DP void wpl_flow_prefetch(const struct wpl_flows *flows, uint32_t number)
{
	for (uint32_t at = 0; at < sizeof(struct wpl_flow) + 63; at += 64)
		wpl_prefetch((const uint8_t *)&flows->entries[number - 1] + at);
}

/* Move the flow that `link` names from its bucket to the front of the list `ended`. */
WPL_DP void wpl_flow_unlink(const struct wpl_flows *flows, struct wpl_flow_table *table,
                            uint32_t *link, uint32_t *ended)
{
	uint32_t number = *link;
	struct wpl_flow *flow = &flows->entries[number - 1];

	wpl_store(link, flow->next);
	flow->next = *ended;
	*ended = number;
	wpl_count_off(&table->count.value, UINT32_MAX);
	wpl_count_off(&flows->shared->live.value, UINT32_MAX);
}

/* An entry's index, or WPL_NONE. */
WPL_DP uint32_t wpl_flow_take(const struct wpl_flows *flows)
{
	const struct wpl_flow_image *image = flows->image;
	uint32_t index = WPL_NONE;

	if (wpl_count_off(&flows->shared->live.value, 1) < image->max_flows)
		index = wpl_pool_take(&flows->shared->flows,
		                      wpl_flow_cells(flows, image->flow_cells_at),
		                      image->n_flow_cells);
	/* The pool has more numbers than there are entries; the spare ones are never given back. */
	if (index < image->n_flows)
		return index;
	wpl_count_off(&flows->shared->live.value, UINT32_MAX);
	return WPL_NONE;
}

/* Which way the packet that opens a flow goes. Without a handshake, the ports are a hint. */
WPL_DP uint32_t wpl_opening_way(const struct wpl_headers *hdr)
{
	if (hdr->proto != WPL_IP_TCP)
		return 0;
	if (hdr->tcp_flags & WPL_TCP_SYN)
		return (hdr->tcp_flags & WPL_TCP_ACK) != 0;
	return hdr->sport < WPL_FIRST_CLIENT_PORT && hdr->sport != WPL_FTP_DATA_PORT &&
	       hdr->dport >= WPL_FIRST_CLIENT_PORT;
}

WPL_DP void wpl_flow_fill(struct wpl_flow *flow, const struct wpl_pkt *view,
                          const struct wpl_pkt *pkt, const struct wpl_flow_segment *segment,
                          uint32_t way)
{
	const struct wpl_headers *hdr = &view->hdr;

	for (uint32_t i = 0; i < sizeof(*flow) / sizeof(uint64_t); i++)
		((uint64_t *)flow)[i] = 0;
	flow->scope = segment->scope;
	flow->zone = segment->zone;
	flow->port[way] = segment->port[0];
	flow->port[!way] = segment->port[1];
	for (uint32_t i = 0; i < 4; i++) {
		flow->addr[way][i] = hdr->src[i];
		flow->addr[!way][i] = hdr->dst[i];
	}
	flow->first_time = flow->last_time = pkt->time_ns;
	flow->first_frame = pkt->frame;
	flow->flags = (uint8_t)((pkt->views & WPL_VIEW_PROVISIONAL ? WPL_FLOW_PROVISIONAL : 0) |
	                        (hdr->proto == WPL_IP_TCP && !(hdr->tcp_flags & WPL_TCP_SYN)
	                                 ? WPL_FLOW_MIDSTREAM
	                                 : 0));
	flow->sides[0].vlan = hdr->vlan[0] & 0xfff;
	flow->sides[1].vlan = hdr->vlan[1] & 0xfff;
	flow->sides[0].in_port = pkt->in_port;
	if (wpl_flow_kind_of(hdr->proto) == WPL_KIND_ICMP) {
		flow->sides[0].tcp_flags = (uint8_t)hdr->sport;
		flow->sides[0].hole_time = (uint8_t)hdr->dport;
	}
}

/* An entry filled in for the flow that this view would open, plus 1; or 0. Also before the turn. */
WPL_DP_CALL uint32_t wpl_flow_prepare(const struct wpl_flows *flows, const struct wpl_visit *visit,
                                      const struct wpl_flow_segment *segment)
{
	uint32_t index = wpl_flow_take(flows);

	if (index != WPL_NONE)
		wpl_flow_fill(&flows->entries[index], visit->view, wpl_visit_pkt(flows->ctx, visit),
		              segment, wpl_opening_way(&visit->view->hdr));
	return index + 1;
}

WPL_DP void wpl_flow_give(const struct wpl_flows *flows, uint32_t index)
{
	wpl_pool_give(&flows->shared->flows, wpl_flow_cells(flows, flows->image->flow_cells_at),
	              flows->image->n_flow_cells, index);
}

/* A new flow in the view's bucket, with visit->to_client set; or NULL. */
WPL_DP struct wpl_flow *wpl_flow_open(const struct wpl_flows *flows, struct wpl_flow_table *table,
                                      struct wpl_visit *visit, struct wpl_flow_segment *segment)
{
	uint32_t *bucket = &wpl_flow_buckets(table)[segment->bucket];
	uint32_t number = segment->spare ? segment->spare : wpl_flow_prepare(flows, visit, segment);
	struct wpl_flow *flow;

	if (!number) {
		wpl_count(flows->ctx, WPL_FLOW_C_TABLE_FULL, 1);
		visit->flags |= WPL_VISIT_NO_ROOM;
		return NULL;
	}
	segment->spare = 0;
	flow = &flows->entries[number - 1];
	visit->to_client = (uint8_t)wpl_opening_way(&visit->view->hdr);
	visit->flags |= WPL_VISIT_NEW;
	flow->next = *bucket;
	wpl_store(bucket, number);
	wpl_count_off(&table->count.value, 1);
	wpl_count(flows->ctx, WPL_FLOW_C_OPENED, 1);
	return flow;
}

#endif
