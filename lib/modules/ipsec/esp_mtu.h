/* SPDX-License-Identifier: BSD-3-Clause */

/* Packets that protection makes too large (RFC 4301, 8.2): ICMP errors, and fragments. */
#ifndef WPL_ESP_MTU_H
#define WPL_ESP_MTU_H

#include "esp_headers.h"
#include "esp_state.h"

#define WPL_IPV4_MIN_MTU 576u
#define WPL_IPV6_MIN_MTU 1280u
#define WPL_ESP_ICMP_PER_SECOND 1000u

/* Emit the packet's first `head` bytes, and behind them `len` bytes from `from`. */
WPL_DP_COLD bool wpl_esp_emit(const struct wpl_ctx *ctx, const struct wpl_pkt *pkt, uint32_t head,
                              uint32_t from, uint32_t len, uint64_t ports)
{
	uint64_t *words = (uint64_t *)wpl_spill(ctx, pkt, head + len, ports, false);
	const uint8_t *data = pkt->data;

	for (uint32_t at = 0; words && at < head + len; at += 8) {
		uint64_t word = 0;

		for (uint32_t i = at; i < at + 8 && i < head + len; i++)
			word |= (uint64_t)data[i < head ? i : i - head + from] << 8 * (i - at);
		words[at / 8] = word;
	}
	return words != NULL;
}

/* RFC 1812, 4.3.2.7, and RFC 4443, 2.4. */
WPL_DP bool wpl_esp_deserves_icmp(const struct wpl_headers *hdr)
{
	const uint32_t v4_errors = 1u << 3 | 1u << 4 | 1u << 5 | 1u << 11 | 1u << 12;
	uint32_t first = hdr->src[0] >> 24;

	if (hdr->ip_version == 6)
		return first != 0xff && hdr->dst[0] >> 24 != 0xff &&
		       (hdr->src[0] | hdr->src[1] | hdr->src[2] | hdr->src[3]) &&
		       !(hdr->proto == WPL_IP_ICMPV6 && (hdr->flags & WPL_HDR_L4) &&
		         hdr->sport < 128);
	return first != 0 && first != 127 && first < 224 && hdr->dst[0] >> 24 < 224 &&
	       !(hdr->flags & WPL_HDR_LATER_FRAGMENT) &&
	       !(hdr->proto == WPL_IP_ICMP && hdr->sport < 32 && v4_errors >> hdr->sport & 1);
}

WPL_DP bool wpl_esp_may_send_icmp(struct wpl_esp esp, const struct wpl_pkt *pkt)
{
	uint64_t *sent = &wpl_ipsec_shared_of(esp)->icmp_sent;
	uint64_t second = pkt->time_ns / 1000000000u << 32, seen = wpl_load64(sent);

	if (esp.ctx->frame->ordered)
		return true;
	if (seen < second)
		wpl_compare_swap64(sent, seen, second);
	return (uint32_t)wpl_fetch_add64(sent, 1) < WPL_ESP_ICMP_PER_SECOND;
}

/*
 * Tell the sender of a packet, which is dropped, how much fits. The gateway has no address on the
 * inside, so the error comes from the packet's destination.
 */
WPL_DP_COLD void wpl_esp_send_too_big(struct wpl_esp esp, struct wpl_pkt *pkt, uint32_t fits)
{
	const struct wpl_headers *hdr = &pkt->hdr;
	bool v4 = hdr->ip_version == 4;
	uint32_t l3 = hdr->l3, fixed = wpl_ip_fixed_bytes(hdr->ip_version);
	uint32_t len = wpl_min(fixed + 8 + hdr->end - l3, v4 ? WPL_IPV4_MIN_MTU : WPL_IPV6_MIN_MTU);
	struct wpl_ip_fields fields = {hdr->dst,
	                               hdr->src,
	                               hdr->ip_version,
	                               0,
	                               (uint32_t)(v4 ? WPL_IP_ICMP : WPL_IP_ICMPV6),
	                               len,
	                               0};
	uint8_t *icmp;

	if (!wpl_esp_deserves_icmp(hdr) || !wpl_esp_may_send_icmp(esp, pkt) ||
	    !wpl_pkt_insert(pkt, l3, fixed + 8, 0))
		return;
	wpl_ip_write(pkt->data + l3, fields);
	icmp = pkt->data + l3 + fixed;
	wpl_ip_put32(icmp, v4 ? 0x03040000 : 0x02000000);
	wpl_ip_put32(icmp + 4, v4 ? fits : wpl_max(fits, WPL_IPV6_MIN_MTU));
	wpl_ip_put16(icmp + 2,
	             v4 ? wpl_ip_checksum(icmp, len - fixed, 0)
	                : wpl_ipv6_checksum(icmp - fixed, icmp, len - fixed, WPL_IP_ICMPV6));
	wpl_link_relabel(pkt, l3, hdr->ip_version, len);
	for (uint32_t i = 0; wpl_link_is_ethernet(pkt) && i < 6; i++) {
		uint8_t byte = pkt->data[i];

		pkt->data[i] = pkt->data[6 + i];
		pkt->data[6 + i] = byte;
	}
	if (wpl_esp_emit(esp.ctx, pkt, l3 + len, 0, 0, (uint64_t)1 << pkt->in_port))
		wpl_count(esp.ctx, WPL_ESP_ICMP_SENT, 1);
}

/* Make the packet's headers, which end at `head`, those of one of its fragments. */
WPL_DP void wpl_esp_label_fragment(struct wpl_pkt *pkt, uint32_t head, uint32_t offset,
                                   uint32_t bytes, bool more)
{
	uint32_t l3 = pkt->hdr.l3, version = pkt->data[l3] >> 4;

	if (version == 4)
		wpl_ip_put16(pkt->data + l3 + 6, (more ? WPL_IPV4_MORE_FRAGMENTS : 0) | offset / 8);
	else
		wpl_ip_put16(pkt->data + head - 6, offset | more);
	wpl_ip_set_length(pkt->data + l3, head - l3 + bytes);
	wpl_link_relabel(pkt, l3, version, head - l3 + bytes);
}

/* Cut a protected packet, whose IP headers end at `head`. It becomes its own first fragment. */
WPL_DP_COLD void wpl_esp_fragment(struct wpl_esp esp, struct wpl_pkt *pkt, uint32_t head,
                                  uint32_t id)
{
	uint32_t l3 = pkt->hdr.l3, len = pkt->len - head, step;

	if (pkt->data[l3] >> 4 == 6) {
		uint32_t proto_at = wpl_ip_joint_of(pkt->data, l3, head, WPL_NONE, false).proto_at;

		if (!wpl_pkt_insert(pkt, head, 8, 0)) {
			wpl_drop(esp.ctx, pkt, WPL_ESP_TOO_BIG, pkt->line);
			return;
		}
		wpl_ip_put32(pkt->data + head, (uint32_t)pkt->data[proto_at] << 24);
		wpl_ip_put32(pkt->data + head + 4, id);
		pkt->data[proto_at] = WPL_IP_FRAGMENT;
		head += 8;
	}
	step = (esp.image->mtu - (head - l3)) / 8 * 8;
	for (uint32_t at = step; at < len; at += step) {
		uint32_t bytes = wpl_min(step, len - at);

		wpl_esp_label_fragment(pkt, head, at, bytes, at + bytes < len);
		if (!wpl_esp_emit(esp.ctx, pkt, head, head + at, bytes, pkt->ports)) {
			wpl_drop(esp.ctx, pkt, WPL_ESP_TOO_BIG, pkt->line);
			return;
		}
	}
	wpl_esp_label_fragment(pkt, head, 0, step, true);
	wpl_pkt_resize(pkt, 0, (int32_t)step - (int32_t)len);
	wpl_count(esp.ctx, WPL_ESP_FRAGMENTED, 1);
}

#endif
