/* SPDX-License-Identifier: BSD-3-Clause */

/* Writing and changing link and IP headers. One thread calls each of these. */
#ifndef WPL_ESP_HEADERS_H
#define WPL_ESP_HEADERS_H

#include "cipher/block.h"
#include "dp/decode.h"

#define WPL_IP_DEFAULT_TTL 64u
#define WPL_IPV4_DONT_FRAGMENT 0x4000u
#define WPL_IPV4_MORE_FRAGMENTS 0x2000u

WPL_DP void wpl_ip_put16(uint8_t *bytes, uint32_t value)
{
	bytes[0] = (uint8_t)(value >> 8);
	bytes[1] = (uint8_t)value;
}

WPL_DP void wpl_ip_put32(uint8_t *bytes, uint32_t value)
{
	wpl_ip_put16(bytes, value >> 16);
	wpl_ip_put16(bytes + 2, value);
}

WPL_DP uint32_t wpl_ip_fixed_bytes(uint32_t ip_version)
{
	return ip_version == 4 ? 20 : 40;
}

/* Whether decoding failed before it found the transport header. */
WPL_DP bool wpl_ip_is_unreadable(const struct wpl_headers *hdr)
{
	return hdr->error != WPL_DECODE_OK && hdr->error != WPL_DECODE_BAD_TRANSPORT &&
	       !(hdr->error == WPL_DECODE_CUT_SHORT && hdr->l4);
}

WPL_DP bool wpl_link_is_ethernet(const struct wpl_pkt *pkt)
{
	return (pkt->link & WPL_LINK_TYPE_MASK) == WPL_LINK_ETHERNET;
}

WPL_DP_CALL void wpl_ip_decode_again(struct wpl_pkt *pkt)
{
	wpl_decode(pkt);
}

/* The Internet checksum (RFC 1071) of at most 64 KiB, given the sum of what else it covers. */
WPL_DP_CALL uint32_t wpl_ip_checksum(const uint8_t *bytes, uint32_t len, uint32_t sum)
{
	for (uint32_t at = 0; at + 1 < len; at += 2)
		sum += wpl_be16(bytes + at);
	if (len % 2)
		sum += (uint32_t)bytes[len - 1] << 8;
	sum = (sum & 0xffff) + (sum >> 16);
	return ~(sum + (sum >> 16)) & 0xffff;
}

/* That of a transport header and its payload, which follow an IPv6 header's addresses or not. */
WPL_DP uint32_t wpl_ipv6_checksum(const uint8_t *ip, const uint8_t *transport, uint32_t len,
                                  uint32_t proto)
{
	return wpl_ip_checksum(transport, len, ~wpl_ip_checksum(ip + 8, 32, len + proto) & 0xffff);
}

/* Change a 16-bit word of an IPv4 header. A checksum that was wrong stays wrong (RFC 1624). */
WPL_DP void wpl_ipv4_change(uint8_t *ip, uint32_t at, uint32_t value)
{
	uint32_t sum = (wpl_be16(ip + 10) ^ 0xffffu) + (wpl_be16(ip + at) ^ 0xffffu) + value;

	sum = (sum & 0xffff) + (sum >> 16);
	wpl_ip_put16(ip + 10, ~(sum + (sum >> 16)));
	wpl_ip_put16(ip + at, value);
}

WPL_DP void wpl_ipv4_sum(uint8_t *ip)
{
	wpl_ip_put16(ip + 10, 0);
	wpl_ip_put16(ip + 10, wpl_ip_checksum(ip, (ip[0] & 15u) * 4, 0));
}

/* Give a datagram its new length, and an IPv4 header its checksum. */
WPL_DP void wpl_ip_set_length(uint8_t *ip, uint32_t len)
{
	if (ip[0] >> 4 == 6) {
		wpl_ip_put16(ip + 4, len - 40);
		return;
	}
	wpl_ip_put16(ip + 2, len);
	wpl_ipv4_sum(ip);
}

/* The DSCP and ECN bits. */
WPL_DP uint32_t wpl_ip_class(const uint8_t *ip)
{
	return ip[0] >> 4 == 4 ? ip[1] : wpl_be16(ip) >> 4 & 0xff;
}

struct wpl_ip_fields {
	const uint32_t *src;
	const uint32_t *dst;
	uint32_t version;
	uint32_t traffic_class;
	uint32_t proto;
	uint32_t len;      /* with the header */
	uint32_t fragment; /* IPv4's second word: identification, flags and offset */
};

WPL_DP void wpl_ip_write(uint8_t *ip, struct wpl_ip_fields fields)
{
	if (fields.version == 4) {
		uint32_t first = 0x45000000u | fields.traffic_class << 16 | fields.len;
		uint32_t third = WPL_IP_DEFAULT_TTL << 24 | fields.proto << 16;
		uint64_t wide =
			(uint64_t)first + fields.fragment + third + fields.src[0] + fields.dst[0];
		uint32_t sum = (uint32_t)(wide >> 16) + (uint32_t)(wide & 0xffff);

		sum = (sum & 0xffff) + (sum >> 16);
		wpl_ip_put32(ip, first);
		wpl_ip_put32(ip + 4, fields.fragment);
		wpl_ip_put32(ip + 8, third | (~(sum + (sum >> 16)) & 0xffff));
		wpl_ip_put32(ip + 12, fields.src[0]);
		wpl_ip_put32(ip + 16, fields.dst[0]);
		return;
	}
	wpl_ip_put32(ip, 6u << 28 | fields.traffic_class << 20);
	wpl_ip_put32(ip + 4, (fields.len - 40) << 16 | fields.proto << 8 | WPL_IP_DEFAULT_TTL);
	for (size_t i = 0; i < 4; i++) {
		wpl_ip_put32(ip + 8 + 4 * i, fields.src[i]);
		wpl_ip_put32(ip + 24 + 4 * i, fields.dst[i]);
	}
}

/* Take one from the TTL or hop limit. False, with nothing changed, if none would be left. */
WPL_DP bool wpl_ip_count_hop(struct wpl_pkt *pkt)
{
	uint8_t *ip = pkt->data + pkt->hdr.l3;
	bool v4 = pkt->hdr.ip_version == 4;

	if (ip[v4 ? 8 : 7] <= 1)
		return false;
	if (v4)
		wpl_ipv4_change(ip, 8, wpl_be16(ip + 8) - 0x100u);
	else
		ip[7]--;
	wpl_pkt_dirty(pkt, pkt->hdr.l3, pkt->hdr.l3 + 12);
	return true;
}

/* A place between two IP headers, and the byte that says what stands there. Both are offsets. */
struct wpl_ip_joint {
	uint32_t at;
	uint32_t proto_at;
};

/*
 * The joint at `end`, or at the first IPv6 header of type `stop` before it. With `for_esp`, where
 * transport mode puts ESP: behind what routers read (RFC 4303, 3.1.1). The headers were decoded.
 */
WPL_DP struct wpl_ip_joint wpl_ip_joint_of(const uint8_t *data, uint32_t l3, uint32_t end,
                                           uint32_t stop, bool for_esp)
{
	struct wpl_ip_joint joint = {end, l3 + 9};
	bool routed = false;

	if (data[l3] >> 4 == 4)
		return joint;
	joint.proto_at = l3 + 6;
	for (joint.at = l3 + 40; joint.at < end;) {
		uint32_t type = data[joint.proto_at];

		if (type == stop || (for_esp && (type == WPL_IP_AH || type == WPL_IP_SHIM6 ||
		                                 (type == WPL_IP_DEST_OPTIONS && routed))))
			break;
		routed |= type == WPL_IP_ROUTING;
		joint.proto_at = joint.at;
		joint.at += type == WPL_IP_FRAGMENT
		                    ? 8
		                    : 8 + data[joint.at + 1] * (type == WPL_IP_AH ? 4u : 8u);
	}
	return joint;
}

/* Whether the packet's link could carry the other IP version. */
WPL_DP bool wpl_link_takes(const struct wpl_pkt *pkt, uint32_t ip_version)
{
	return (pkt->link & WPL_LINK_TYPE_MASK) !=
	       (ip_version == 4 ? WPL_LINK_IPV6 : WPL_LINK_IPV4);
}

WPL_DP_COLD void wpl_link_relabel_rare(struct wpl_pkt *pkt, uint32_t l3, bool was_v4, bool v4,
                                       uint32_t len)
{
	const uint32_t ppp_v4 = 0x21, ppp_v6 = 0x57, family_v4 = 2, family_v6 = 24;
	uint32_t type = pkt->link & WPL_LINK_TYPE_MASK;
	uint8_t *data = pkt->data;

	if (type == WPL_LINK_COOKED_V2 && l3 == 20) {
		wpl_ip_put16(data, v4 ? WPL_ETHER_IPV4 : WPL_ETHER_IPV6);
	} else if ((type == WPL_LINK_NULL || type == WPL_LINK_LOOP) && l3 == 4) {
		if (v4 != was_v4)
			data[data[0] ? 0 : 3] = (uint8_t)(v4 ? family_v4 : family_v6);
	} else if (l3 >= 2 &&
	           wpl_be16(data + l3 - 2) == (was_v4 ? WPL_ETHER_IPV4 : WPL_ETHER_IPV6)) {
		wpl_ip_put16(data + l3 - 2, v4 ? WPL_ETHER_IPV4 : WPL_ETHER_IPV6);
		if (l3 >= 22 && wpl_be32(data + l3 - 8) == 0xaaaa0300 && /* SNAP */
		    wpl_be16(data + l3 - 10) < WPL_ETHER_MIN)
			wpl_ip_put16(data + l3 - 10, len + 8 < WPL_ETHER_MIN
			                                     ? len + 8
			                                     : (uint32_t)WPL_ETHER_JUMBO_LLC);
	} else if (l3 >= 1 && data[l3 - 1] == (was_v4 ? ppp_v4 : ppp_v6)) {
		bool over_ethernet = l3 >= 8 && wpl_be16(data + l3 - 8) == 0x1100 && !data[l3 - 2];

		if (over_ethernet)
			wpl_ip_put16(data + l3 - 4, len + 2);
		if (over_ethernet || l3 <= 4)
			data[l3 - 1] = (uint8_t)(v4 ? ppp_v4 : ppp_v6);
	}
}

/* Make the link header say that `len` bytes of the IP version now at `l3` follow it. */
WPL_DP void wpl_link_relabel(struct wpl_pkt *pkt, uint32_t l3, uint32_t old_version, uint32_t len)
{
	bool v4 = pkt->data[l3] >> 4 == 4;

	if (WPL_LIKELY(l3 == 14 && wpl_link_is_ethernet(pkt)))
		wpl_ip_put16(pkt->data + 12, v4 ? WPL_ETHER_IPV4 : WPL_ETHER_IPV6);
	else
		wpl_link_relabel_rare(pkt, l3, old_version == 4, v4, len);
}

/* memmove(). On the GPU, each read that follows a write is a long wait, so it reads 16 at once. */
WPL_DP_CALL void wpl_ip_move(uint8_t *to, const uint8_t *from, uint32_t count)
{
#if WPL_ON_GPU || defined(WPL_ESP_KERNEL_CIPHERS)
	for (uint32_t done = 0; done < count; done += 16) {
		uint32_t at = to < from ? done : (count - 1) / 16 * 16 - done;

		wpl_block_store_head(to + at, wpl_block_load(from + at), count - at);
	}
#else
	memmove(to, from, count);
#endif
}

/* Open `bytes` at offset `at`, and change the end by `back`. False if there is no room. */
WPL_DP bool wpl_pkt_insert(struct wpl_pkt *pkt, uint32_t at, uint32_t bytes, int32_t back)
{
	if (!wpl_pkt_resize(pkt, (int32_t)bytes, back))
		return false;
	wpl_ip_move(pkt->data, pkt->data + bytes, at);
	wpl_pkt_dirty(pkt, 0, pkt->len);
	return true;
}

/* Take out `bytes` at offset `at`, and everything from `end` on. Something must be left. */
WPL_DP void wpl_pkt_remove(struct wpl_pkt *pkt, uint32_t at, uint32_t bytes, uint32_t end)
{
	wpl_ip_move(pkt->data + bytes, pkt->data, at);
	wpl_pkt_resize(pkt, -(int32_t)bytes, (int32_t)end - (int32_t)pkt->len);
	pkt->wire_len = pkt->len;
	wpl_pkt_dirty(pkt, 0, pkt->len);
}

#endif
