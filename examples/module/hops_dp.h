/* SPDX-License-Identifier: BSD-3-Clause */

/* The data path, in C that is also CUDA C++. */
#ifndef HOPS_DP_H
#define HOPS_DP_H

#include "dp/output.h"
#include "hops_image.h"

WPL_DP void hops_report(const struct wpl_ctx *ctx, const struct wpl_pkt *pkt, uint32_t ttl)
{
	struct hops_event *event = (struct hops_event *)wpl_event_begin(ctx, pkt, sizeof(*event));

	if (!event)
		return;
	event->port = pkt->hdr.dport;
	event->ttl = ttl;
	wpl_event_end(event);
}

WPL_DP void hops_packet(const struct wpl_ctx *ctx, const struct hops_image *image,
                        struct wpl_pkt *pkt)
{
	uint32_t rule = pkt->hdr.flags & WPL_HDR_PORTS ? image->rule_of_port[pkt->hdr.dport] : 0;
	uint32_t ttl_at = pkt->hdr.l3 + (pkt->hdr.ip_version == 4 ? 8 : 7);

	if (!rule || !wpl_pkt_need(pkt, ttl_at + 1))
		return;
	wpl_count(ctx, HOPS_CHECKED, 1);
	if (pkt->data[ttl_at] >= image->least_ttl[rule - 1])
		return;
	if (image->events)
		hops_report(ctx, pkt, pkt->data[ttl_at]);
	wpl_hit(ctx, rule - 1);
	wpl_drop(ctx, pkt, HOPS_TOO_FAR, rule);
}

/* On the GPU, 256 threads call this together, and each takes one packet. */
WPL_DP void wpl_hops_run(const struct wpl_ctx *ctx)
{
	WPL_EACH_PACKET(ctx, pkt)
		hops_packet(ctx, (const struct hops_image *)wpl_image(ctx), pkt);
}

#endif
