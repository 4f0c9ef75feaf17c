/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A packet as the stages see it: its bytes, its decoded headers and its verdict so far.
 *
 * The GPU works on a copy of as many leading bytes as the chain asked for, so every read stands
 * behind wpl_pkt_need(), and every write is announced, so that only changes cross the link again.
 */
#ifndef WPL_DP_PKT_H
#define WPL_DP_PKT_H

#include <warpline/warpline.h>

#include "atomic.h"

/* How far all stages together may grow a packet, whatever its mbuf. */
#define WPL_HEADROOM 128u
#define WPL_TAILROOM 64u
/* Fetched of every packet: enough for VLAN tags, IPv6 and TCP with the usual options. */
#define WPL_HEADER_BYTES 128u

#define WPL_NONE UINT32_MAX
#define WPL_NO_STAGE 0xffu

enum wpl_header_flags {
	WPL_HDR_PORTS = 1 << 0,    /* sport and dport are those of TCP, UDP or SCTP */
	WPL_HDR_L4 = 1 << 1,       /* the transport header is whole, and `payload` follows it */
	WPL_HDR_FRAGMENT = 1 << 2, /* any fragment but an atomic one */
	WPL_HDR_LATER_FRAGMENT = 1 << 3, /* not the first, so it has no transport header */
	WPL_HDR_CUT = 1 << 4,            /* a snap length cut the datagram */
	WPL_HDR_INHERITED = 1 << 5, /* in a view: protocol and ports are the first fragment's */
};

/* Why decoding stopped early. Each has its counter in enum wpl_frame_counter. */
enum wpl_decode_error {
	WPL_DECODE_OK,
	WPL_DECODE_CUT_SHORT, /* the capture ends inside a header that the wire had whole */
	WPL_DECODE_BAD_LINK,
	WPL_DECODE_BAD_IPV4,
	WPL_DECODE_BAD_IPV6,
	WPL_DECODE_BAD_TRANSPORT,
	WPL_DECODE_TOO_DEEP, /* more tags, labels or extension headers than the decoder follows */
};

/* Offsets count from pkt->data. Numbers are in host byte order. What was not reached is zero. */
struct wpl_headers {
	uint32_t src[4]; /* most significant word first; IPv4 uses word 0 */
	uint32_t dst[4];
	uint32_t l3;
	uint32_t l4;
	uint32_t payload;
	uint32_t end;        /* of the IP datagram, without link padding, and within pkt->len */
	uint16_t ether_type; /* of what stands at l3, behind all tags and labels */
	uint16_t vlan[2];    /* tag control words, outermost first */
	uint16_t sport;      /* ICMP: the type */
	uint16_t dport;      /* ICMP: the code */
	uint8_t ip_version;  /* 4 or 6 once the addresses are known */
	uint8_t proto;       /* behind the IPv6 extension headers */
	uint8_t tcp_flags;
	uint8_t n_vlans;
	uint8_t flags;
	uint8_t error;
};

enum wpl_pkt_flags {
	WPL_PKT_CHAINED = 1 << 0, /* `source` is a table of segments */
	WPL_PKT_NO_ROOM = 1 << 1, /* its mbuf cannot take changes, which go to the spill area */
	WPL_PKT_RESUMED = 1 << 2, /* it was held, and is back for the rest of the chain */
	WPL_PKT_REFUSED = 1 << 3, /* the host has dropped it, and it only keeps its place */
	WPL_PKT_CHANGED = 1 << 4,
	WPL_PKT_AWAITS = 1 << 5, /* its verdict waits for its job */
	WPL_PKT_HELD = 1 << 6,
	WPL_PKT_GHOST = 1 << 7, /* made up in a tick, to carry a job or an event */
};

/* 168 bytes: at 160, the threads of a warp would meet in 4 of the 32 shared-memory banks. */
struct wpl_pkt {
	uint8_t *data;
	uint64_t time_ns;
	uint64_t frame;
	uint64_t ports; /* where it leaves; a stage may set this */
	struct wpl_headers hdr;
	uint32_t meta[4]; /* passed from stage to stage; zero at first */
	uint32_t len;
	uint32_t wire_len;
	uint32_t link;
	uint8_t in_port;

	/* The frame's own. */
	uint8_t next;  /* first stage that may still see it; WPL_NO_STAGE once it has left */
	uint8_t stage; /* that decided last */
	uint8_t flags;
	uint16_t reason;
	uint8_t tail_growth;
	uint8_t views; /* see views.h */
	uint32_t line;
	uintptr_t source; /* where the packet began in host memory */
	int32_t shift;    /* how far its start has moved since */
	uint32_t have;    /* leading bytes present at `data` */
	uint32_t dirty_from;
	uint32_t dirty_to;
	uint32_t job;
	uint32_t strand;
};

#if WPL_ON_GPU
/* One thread fetches more. The copy keeps the source's alignment and ends on a 16-byte line. */
WPL_DP_COLD void wpl_pkt_pull(struct wpl_pkt *pkt, uint32_t end)
{
	uintptr_t start = pkt->source + pkt->shift;
	uint32_t at = pkt->have;

	end = wpl_min(pkt->len, end + 48);
#pragma unroll 4
	for (; at < end; at += 16)
		*(uint4 *)(pkt->data + at) = wpl_load_host128(start + at);
	pkt->have = wpl_min(pkt->len, at);
}
#endif

/* True if the packet has `end` bytes, which may then be read at pkt->data. One thread calls it. */
WPL_DP bool wpl_pkt_need(struct wpl_pkt *pkt, uint32_t end)
{
#if WPL_ON_GPU
	if (WPL_UNLIKELY(end > pkt->have && end <= pkt->len))
		wpl_pkt_pull(pkt, end);
#endif
	return end <= pkt->len;
}

WPL_DP uint16_t wpl_be16(const uint8_t *bytes)
{
	return (uint16_t)(bytes[0] << 8 | bytes[1]);
}

WPL_DP uint32_t wpl_be32(const uint8_t *bytes)
{
	return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 |
	       bytes[3];
}

/* Announce a write to bytes [from, to), which wpl_pkt_need() has granted. */
WPL_DP void wpl_pkt_dirty(struct wpl_pkt *pkt, uint32_t from, uint32_t to)
{
	bool clean = pkt->dirty_from == pkt->dirty_to;

	pkt->dirty_from = clean ? from : wpl_min(pkt->dirty_from, from);
	pkt->dirty_to = clean ? to : wpl_max(pkt->dirty_to, to);
	pkt->flags |= WPL_PKT_CHANGED;
}

/*
 * Add bytes at the front and the back, or with negative numbers remove them. New bytes count as
 * written, and the caller fills them in; it then calls wpl_decode() if later stages should see the
 * new headers. False, with nothing changed, if there is no room.
 */
WPL_DP bool wpl_pkt_resize(struct wpl_pkt *pkt, int32_t front, int32_t back)
{
	int32_t len = (int32_t)pkt->len + front + back;
	int32_t growth = pkt->tail_growth + back;
	int32_t from = (int32_t)pkt->dirty_from + front;
	int32_t to = (int32_t)pkt->dirty_to + front;

	if (len <= 0 || len > WPL_MAX_FRAME_BYTES || front + (int32_t)pkt->len < 0 ||
	    back + (int32_t)pkt->len < 0 || pkt->shift - front < -(int32_t)WPL_HEADROOM ||
	    growth > (int32_t)WPL_TAILROOM)
		return false;
	wpl_pkt_need(pkt, back ? pkt->len : front < 0 ? (uint32_t)-front : 0);
	pkt->data -= front;
	pkt->shift -= front;
	pkt->tail_growth = (uint8_t)(growth > 0 ? growth : 0);
	pkt->have = back ? (uint32_t)len : pkt->have + (uint32_t)front;
	pkt->wire_len = wpl_max(pkt->wire_len, pkt->len) + (uint32_t)(front + back);
	pkt->len = (uint32_t)len;
	pkt->dirty_from = wpl_min(from > 0 ? (uint32_t)from : 0, pkt->len);
	pkt->dirty_to = wpl_min(to > 0 ? (uint32_t)to : 0, pkt->len);
	pkt->flags |= WPL_PKT_CHANGED;
	if (front > 0)
		wpl_pkt_dirty(pkt, 0, (uint32_t)front);
	if (back > 0)
		wpl_pkt_dirty(pkt, (uint32_t)(len - back), pkt->len);
	return true;
}

#endif
