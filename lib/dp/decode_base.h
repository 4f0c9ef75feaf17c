/* SPDX-License-Identifier: BSD-3-Clause */

/* What the layers of the decoder share: protocol numbers, and the check before every read. */
#ifndef WPL_DP_DECODE_BASE_H
#define WPL_DP_DECODE_BASE_H

#include "pkt.h"

enum wpl_ether_type {
	WPL_ETHER_LLC = 0, /* on the wire, a length: any value below WPL_ETHER_MIN */
	WPL_ETHER_MIN = 0x0600,
	WPL_ETHER_IPV4 = 0x0800,
	WPL_ETHER_ARP = 0x0806,
	WPL_ETHER_BRIDGED = 0x6558, /* a whole Ethernet frame */
	WPL_ETHER_VLAN = 0x8100,
	WPL_ETHER_IPV6 = 0x86dd,
	WPL_ETHER_PPP = 0x880b,
	WPL_ETHER_MPLS = 0x8847,
	WPL_ETHER_MPLS_MULTICAST = 0x8848,
	WPL_ETHER_PPPOE_DISCOVERY = 0x8863,
	WPL_ETHER_PPPOE = 0x8864,
	WPL_ETHER_JUMBO_LLC = 0x8870,
	WPL_ETHER_QINQ = 0x88a8,
	WPL_ETHER_PBB = 0x88e7,
	WPL_ETHER_VN_TAG = 0x8926,
	WPL_ETHER_HSR = 0x892f,
	WPL_ETHER_E_TAG = 0x893f,
	WPL_ETHER_QINQ_9100 = 0x9100,
	WPL_ETHER_QINQ_9200 = 0x9200,
	WPL_ETHER_QINQ_9300 = 0x9300,
	WPL_ETHER_R_TAG = 0xf1c1,
};

enum wpl_ip_proto {
	WPL_IP_HOP_BY_HOP = 0,
	WPL_IP_ICMP = 1,
	WPL_IP_TCP = 6,
	WPL_IP_UDP = 17,
	WPL_IP_ROUTING = 43,
	WPL_IP_FRAGMENT = 44,
	WPL_IP_AH = 51,
	WPL_IP_ICMPV6 = 58,
	WPL_IP_NO_NEXT = 59,
	WPL_IP_DEST_OPTIONS = 60,
	WPL_IP_SCTP = 132,
	WPL_IP_SHIM6 = 140,
};

/* Where the enclosing frame or datagram ends, as offsets. Always, captured <= wire. */
struct wpl_extent {
	uint32_t captured;
	uint32_t wire;
};

/* The first error stands: those after it are mostly its consequences. */
WPL_DP void wpl_decode_fail(struct wpl_headers *hdr, enum wpl_decode_error error)
{
	if (hdr->error == WPL_DECODE_OK)
		hdr->error = (uint8_t)error;
}

/* Whether the bytes before `end` may be read. */
WPL_DP bool wpl_decode_peek(struct wpl_pkt *pkt, struct wpl_extent extent, uint32_t end)
{
	if (WPL_UNLIKELY(end > extent.captured))
		return false;
	wpl_pkt_need(pkt, end);
	return true;
}

/* The same for bytes that must be there. If the wire lacked them too, the error is `malformed`. */
WPL_DP bool wpl_decode_need(struct wpl_pkt *pkt, struct wpl_headers *hdr, struct wpl_extent extent,
                            uint32_t end, enum wpl_decode_error malformed)
{
	if (wpl_decode_peek(pkt, extent, end))
		return true;
	wpl_decode_fail(hdr, end <= extent.wire ? WPL_DECODE_CUT_SHORT : malformed);
	return false;
}

#endif
