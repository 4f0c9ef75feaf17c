/* SPDX-License-Identifier: BSD-3-Clause */

/* Which jobs run much the same code, and for how long (dp/convoy.h). A wrong guess costs time. */
#ifndef WPL_IDS_KINDS_H
#define WPL_IDS_KINDS_H

#include "modules/flow/flow.h"
#include "proto/proto.h"

enum wpl_ids_kind {
	WPL_IDS_KIND_BULK,
	WPL_IDS_KIND_REQUEST,
	WPL_IDS_KIND_RESPONSE,
	WPL_IDS_KIND_PACKED, /* in a compressed body, as the job before has found */
	WPL_IDS_KIND_DATAGRAM,
	WPL_IDS_KIND_HANDSHAKE,
	WPL_IDS_KIND_EMPTY,
	WPL_IDS_KIND_TALK, /* in another protocol */
};

#define WPL_IDS_TALK_BYTES 1200u

WPL_DP uint32_t wpl_ids_beats(uint32_t kind)
{
	if (kind == WPL_IDS_KIND_REQUEST || kind == WPL_IDS_KIND_RESPONSE ||
	    kind == WPL_IDS_KIND_HANDSHAKE || kind == WPL_IDS_KIND_PACKED)
		return 12;
	return kind == WPL_IDS_KIND_EMPTY ? 2 : kind == WPL_IDS_KIND_BULK ? 3 : 6;
}

/* Heads and hellos are parsed in about so many beats, and then searched together. */
WPL_DP uint32_t wpl_ids_unit_beats(uint32_t kind)
{
	return kind == WPL_IDS_KIND_REQUEST ? 6 : 4;
}

WPL_DP enum wpl_ids_kind wpl_ids_kind_of(const struct wpl_pkt *pkt, const struct wpl_visit *visit)
{
	const struct wpl_headers *hdr = &visit->view->hdr;
	const uint8_t *payload;

	if ((pkt->flags & WPL_PKT_GHOST) || !(hdr->flags & WPL_HDR_L4) ||
	    hdr->end < hdr->payload + 4)
		return WPL_IDS_KIND_EMPTY;
	if (hdr->proto != WPL_IP_TCP || !visit->flow)
		return WPL_IDS_KIND_DATAGRAM;
	payload = visit->view->data + hdr->payload;
	if (payload[0] == WPL_TLS_HANDSHAKE && payload[1] == 3)
		return WPL_IDS_KIND_HANDSHAKE;
	if (visit->app != WPL_APP_HTTP)
		return hdr->end - hdr->payload < WPL_IDS_TALK_BYTES ? WPL_IDS_KIND_TALK
		                                                    : WPL_IDS_KIND_BULK;
	if (visit->to_client)
		return wpl_same(payload, WPL_TEXT("HTTP")) ? WPL_IDS_KIND_RESPONSE
		                                           : WPL_IDS_KIND_BULK;
	return visit->offset && ((uint8_t)(payload[0] - 'A') >= 26 ||
	                         (uint8_t)(payload[1] - 'A') >= 26)
	               ? WPL_IDS_KIND_BULK
	               : WPL_IDS_KIND_REQUEST;
}

#endif
