/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * OpenFlow's rewrites. Checksums are adjusted (RFC 1624), not computed, so no payload is fetched
 * and a sum that was wrong stays wrong. A rewrite of a header that the packet lacks does nothing.
 */
#ifndef WPL_OPENFLOW_REWRITE_H
#define WPL_OPENFLOW_REWRITE_H

#include "dp/decode_ip.h"
#include "openflow_key.h"

#define WPL_TAG_BYTES 4u
#define WPL_MACS_BYTES 12u

/* A packet under rewrite. pkt->hdr stays as it was; the shape's offsets follow the tags. */
struct wpl_openflow_work {
	struct wpl_pkt *pkt;
	struct wpl_openflow_shape shape;
	uint32_t tags; /* that actions can reach: one of the frame's own, and those pushed */
};

WPL_DP void wpl_openflow_store(struct wpl_pkt *pkt, uint32_t at, uint32_t value, uint32_t bytes)
{
	for (uint32_t i = 0; i < bytes; i++)
		pkt->data[at + i] = (uint8_t)(value >> 8 * (bytes - 1 - i));
	wpl_pkt_dirty(pkt, at, at + bytes);
}

/* Mend the checksum at `at` for a word that has changed. UDP's is zero for none, and only then. */
WPL_DP void wpl_openflow_adjust(struct wpl_pkt *pkt, uint32_t at, uint32_t was, uint32_t is,
                                bool udp)
{
	uint32_t sum = wpl_be16(pkt->data + at);

	if (udp && !sum)
		return;
	sum = (sum ^ 0xffff) + (~was >> 16) + (~was & 0xffff) + (is >> 16) + (is & 0xffff);
	sum = (sum & 0xffff) + (sum >> 16);
	sum = (sum + (sum >> 16)) & 0xffff;
	wpl_openflow_store(pkt, at, udp && sum == 0xffff ? sum : sum ^ 0xffff, 2);
}

/* The product of two polynomials modulo CRC32c's, with x^0 in the top bit. */
WPL_DP uint32_t wpl_crc32c_times(uint32_t a, uint32_t b)
{
	uint32_t product = 0;

	for (; a; a <<= 1) {
		product ^= a >> 31 ? b : 0;
		b = b >> 1 ^ (b & 1 ? 0x82f63b78 : 0);
	}
	return product;
}

WPL_DP uint32_t wpl_openflow_swap(uint32_t word)
{
	return word << 24 | (word & 0xff00) << 8 | (word >> 8 & 0xff00) | word >> 24;
}

/* A CRC is linear: SCTP's changes by that of the flipped bits, followed by zeros to the end. */
WPL_DP void wpl_openflow_adjust_sctp(const struct wpl_openflow_work *work, uint32_t flipped)
{
	struct wpl_pkt *pkt = work->pkt;
	const struct wpl_headers *hdr = &pkt->hdr;
	const uint8_t *ip = pkt->data + work->shape.l3;
	uint32_t bytes = hdr->end - hdr->l4;
	uint32_t change = wpl_openflow_swap(flipped), power = 1u << 23; /* x^8 */
	uint32_t at = work->shape.l4 + 8;

	if (hdr->flags & WPL_HDR_CUT)
		bytes = (hdr->ip_version == 4 ? wpl_be16(ip + 2) : 40u + wpl_be16(ip + 4)) -
		        (hdr->l4 - hdr->l3);
	for (; bytes; bytes /= 2) {
		change = bytes & 1 ? wpl_crc32c_times(change, power) : change;
		power = wpl_crc32c_times(power, power);
	}
	wpl_openflow_store(pkt, at, wpl_be32(pkt->data + at) ^ wpl_openflow_swap(change), 4);
}

/* Mend the transport's checksum, for a word of its header or of the pseudo-header. */
WPL_DP void wpl_openflow_adjust_transport(const struct wpl_openflow_work *work, uint32_t was,
                                          uint32_t is, bool pseudo)
{
	const struct wpl_headers *hdr = &work->pkt->hdr;
	uint32_t offset = hdr->proto == WPL_IP_TCP ? 16 : hdr->proto == WPL_IP_UDP ? 6 : 2;

	if (!work->shape.l4 || (pseudo && (hdr->proto == WPL_IP_SCTP || hdr->proto == WPL_IP_ICMP)))
		return;
	if (hdr->proto == WPL_IP_SCTP)
		wpl_openflow_adjust_sctp(work, was ^ is);
	else
		wpl_openflow_adjust(work->pkt, work->shape.l4 + offset, was, is,
		                    hdr->proto == WPL_IP_UDP);
}

/* With segments left in a routing header, the pseudo-header has the last of them (RFC 8200 8.1). */
WPL_DP bool wpl_openflow_is_routed(const struct wpl_openflow_work *work)
{
	const uint8_t *data = work->pkt->data;
	uint32_t next = data[work->shape.l3 + 6];

	for (uint32_t at = work->shape.l3 + 40; at + 8 <= work->shape.l4;) {
		uint32_t unit = next == WPL_IP_FRAGMENT ? 0 : next == WPL_IP_AH ? 4 : 8;

		if (next == WPL_IP_ROUTING && data[at + 3])
			return true;
		next = data[at];
		at += 8 + unit * data[at + 1];
	}
	return false;
}

/* Where the header of a SET begins, or WPL_NONE. */
WPL_DP uint32_t wpl_openflow_header_for(const struct wpl_openflow_work *work, uint32_t kind)
{
	uint32_t version = work->pkt->hdr.ip_version;

	if (kind == WPL_OF_SET_ETHER)
		return 0;
	if (kind == WPL_OF_SET_PORTS)
		return work->shape.l4 && wpl_openflow_has_ports(&work->pkt->hdr) ? work->shape.l4
		                                                                 : WPL_NONE;
	if (version != (kind == WPL_OF_SET_IPV4 ? 4u : kind == WPL_OF_SET_IPV6 ? 6u : 0u))
		return WPL_NONE;
	return work->shape.l3 ? work->shape.l3 : WPL_NONE;
}

/* ICMP's type and code stand for the two ports, and have a byte each. */
WPL_DP uint32_t wpl_openflow_as_icmp(uint32_t ports)
{
	return (ports & 0xff0000) << 8 | (ports & 0xff) << 16;
}

WPL_DP void wpl_openflow_set(const struct wpl_openflow_work *work, struct wpl_openflow_step step)
{
	struct wpl_pkt *pkt = work->pkt;
	uint32_t header = wpl_openflow_header_for(work, step.kind);
	bool pseudo = step.kind != WPL_OF_SET_PORTS;
	uint32_t was, is;

	if (header == WPL_NONE)
		return;
	if (!pseudo && wpl_openflow_is_icmp(&pkt->hdr)) {
		step.value = wpl_openflow_as_icmp(step.value);
		step.mask = wpl_openflow_as_icmp(step.mask);
	}
	was = wpl_be32(pkt->data + header + step.offset);
	is = (was & ~step.mask) | step.value;
	if (is == was)
		return;
	wpl_openflow_store(pkt, header + step.offset, is, 4);
	if (step.kind == WPL_OF_SET_IPV4)
		wpl_openflow_adjust(pkt, header + 10, was, is, false);
	if (!pseudo || (step.kind == WPL_OF_SET_IPV4 && step.offset >= 12) ||
	    (step.kind == WPL_OF_SET_IPV6 && step.offset >= 8 &&
	     (step.offset < 24 || !wpl_openflow_is_routed(work))))
		wpl_openflow_adjust_transport(work, was, is, pseudo);
}

/* Make room for tags behind the addresses, or with a negative number take some out. */
WPL_DP bool wpl_openflow_shift(struct wpl_openflow_work *work, int32_t tags)
{
	struct wpl_pkt *pkt = work->pkt;
	uint32_t macs[3] = {wpl_be32(pkt->data), wpl_be32(pkt->data + 4), wpl_be32(pkt->data + 8)};
	int32_t bytes = tags * (int32_t)WPL_TAG_BYTES;

	if (!wpl_pkt_resize(pkt, bytes, 0))
		return false;
	WPL_CLASSIFY_UNROLL
	for (uint32_t i = 0; i < 3; i++)
		wpl_openflow_store(pkt, 4 * i, macs[i], 4);
	work->tags += (uint32_t)tags;
	work->shape.l3 += work->shape.l3 ? (uint32_t)bytes : 0;
	work->shape.l4 += work->shape.l4 ? (uint32_t)bytes : 0;
	return true;
}

/* False if the packet has no room to grow. */
WPL_DP bool wpl_openflow_retag(struct wpl_openflow_work *work, struct wpl_openflow_step step)
{
	struct wpl_pkt *pkt = work->pkt;
	uint32_t tag = work->tags ? wpl_be32(pkt->data + WPL_MACS_BYTES) | WPL_OF_TAGGED
	                          : (uint32_t)WPL_ETHER_VLAN << 16;
	uint32_t wanted = (tag & ~step.mask) | step.value;
	int32_t more = !(wanted & WPL_OF_TAGGED) ? -(work->tags != 0)
	                                         : step.kind == WPL_OF_PUSH_TAG || !work->tags;

	if (more && !wpl_openflow_shift(work, more))
		return false;
	if (wanted & WPL_OF_TAGGED && (more || wanted != tag))
		wpl_openflow_store(pkt, WPL_MACS_BYTES, wanted & ~WPL_OF_TAGGED, 4);
	return true;
}

/* Carry out a rewrite. Returns WPL_NONE, or the reason why the actions end here. */
WPL_DP_CALL uint32_t wpl_openflow_rewrite(struct wpl_openflow_work *work,
                                          struct wpl_openflow_step step)
{
	const struct wpl_pkt *pkt = work->pkt;

	if (step.kind == WPL_OF_SET_TCI || step.kind == WPL_OF_PUSH_TAG)
		return wpl_openflow_retag(work, step) ? WPL_NONE : (uint32_t)WPL_OF_NO_ROOM;
	if (step.kind == WPL_OF_DEC_TTL) {
		bool v4 = work->shape.type == WPL_ETHER_IPV4;
		uint32_t ttl = work->shape.l3 ? pkt->data[work->shape.l3 + (v4 ? 8 : 7)] : 0;

		if (!v4 && work->shape.type != WPL_ETHER_IPV6)
			return WPL_NONE;
		if (ttl <= 1)
			return WPL_OF_TTL;
		step.kind = v4 ? WPL_OF_SET_IPV4 : WPL_OF_SET_IPV6;
		step.offset = v4 ? 8 : 4;
		step.value = (ttl - 1) << (v4 ? 24 : 0);
		step.mask = 0xffu << (v4 ? 24 : 0);
	}
	wpl_openflow_set(work, step);
	return WPL_NONE;
}

#endif
