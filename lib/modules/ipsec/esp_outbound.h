/* SPDX-License-Identifier: BSD-3-Clause */

/* The stage's late half: policy, route, encapsulation, numbers in the lane's order, the cipher. */
#ifndef WPL_ESP_OUTBOUND_H
#define WPL_ESP_OUTBOUND_H

#include "esp_crypto.h"
#include "esp_mtu.h"
#include "ipsec_policy.h"

/* Fragments need this much room behind the headers that each of them repeats. */
#define WPL_ESP_MIN_FRAGMENT 64u

/* How a packet will look once it is protected. */
struct wpl_esp_shape {
	struct wpl_ip_joint joint; /* where ESP's payload begins now */
	uint32_t added;            /* bytes before that payload */
	uint32_t payload;
	uint32_t text; /* the payload with its padding and trailer */
	uint32_t len;  /* of the whole datagram */
};

WPL_DP uint32_t wpl_esp_block_bytes(const struct wpl_esp_terms *terms)
{
	return terms->cipher == WPL_ESP_CBC ? 16 : 4;
}

WPL_DP struct wpl_esp_shape wpl_esp_shape_of(const struct wpl_pkt *pkt,
                                             const struct wpl_esp_terms *terms)
{
	const struct wpl_headers *hdr = &pkt->hdr;
	uint32_t block = wpl_esp_block_bytes(terms);
	struct wpl_esp_shape shape = {{hdr->l3, 0}, 0, 0, 0, 0};

	shape.added = (terms->udp ? 8 : 0) + WPL_ESP_HEADER_BYTES + terms->iv_bytes;
	if (terms->tunnel)
		shape.added += wpl_ip_fixed_bytes(terms->tunnel);
	else
		shape.joint = wpl_ip_joint_of(pkt->data, hdr->l3, hdr->l4, WPL_NONE, true);
	shape.payload = hdr->end - shape.joint.at;
	shape.text = (shape.payload + 2 + block - 1) & ~(block - 1);
	shape.len = shape.joint.at - hdr->l3 + shape.added + shape.text + terms->icv_bytes;
	return shape;
}

WPL_DP uint32_t wpl_esp_dont_fragment(const struct wpl_pkt *pkt)
{
	return pkt->hdr.ip_version == 4
	               ? wpl_be16(pkt->data + pkt->hdr.l3 + 6) & WPL_IPV4_DONT_FRAGMENT
	               : 0;
}

/* For a packet that would pass the MTU: whether it may leave in fragments. If not, it is dropped.
 */
WPL_DP_COLD bool wpl_esp_may_fragment(struct wpl_esp esp, struct wpl_pkt *pkt,
                                      const struct wpl_esp_terms *terms, struct wpl_esp_shape shape)
{
	const struct wpl_headers *hdr = &pkt->hdr;
	uint32_t kept = shape.joint.at - hdr->l3, overhead = shape.len - shape.text;
	uint32_t mtu = esp.image->mtu;
	bool has_room = mtu >= overhead + WPL_ESP_MIN_FRAGMENT;
	/* An IPv6 sender cannot be asked to go below the minimum. */
	bool forbidden = hdr->ip_version == 4 ? wpl_esp_dont_fragment(pkt) != 0
	                                      : hdr->end - hdr->l3 > WPL_IPV6_MIN_MTU;

	if (has_room && !forbidden && shape.len <= UINT16_MAX)
		return true;
	wpl_drop(esp.ctx, pkt, WPL_ESP_TOO_BIG, pkt->line);
	/* The error quotes the packet, so it must not go outside. */
	if (has_room && forbidden && !wpl_ipsec_is_inbound(esp.image, pkt))
		wpl_esp_send_too_big(esp, pkt,
		                     kept + ((mtu - overhead) & ~(wpl_esp_block_bytes(terms) - 1)) -
		                             2);
	return false;
}

/* Give the packet its new headers and its trailer, all but the numbers. False without room. */
WPL_DP bool wpl_esp_encapsulate(struct wpl_pkt *pkt, const struct wpl_esp_terms *terms,
                                struct wpl_esp_shape shape, struct wpl_esp_work *work)
{
	const struct wpl_headers *hdr = &pkt->hdr;
	uint32_t l3 = hdr->l3, proto = terms->udp ? (uint32_t)WPL_IP_UDP : WPL_IP_ESP;
	uint32_t text_at = shape.joint.at + shape.added, padding = shape.text - shape.payload - 2;
	uint32_t next = hdr->ip_version == 4 ? WPL_IP_IPV4 : WPL_IP_IPV6;
	/* RFC 4301, 5.1.2.1, and RFC 6040, 4.1: DSCP and ECN are copied, and here DF too. */
	struct wpl_ip_fields outer = {terms->src,
	                              terms->dst,
	                              terms->tunnel,
	                              wpl_ip_class(pkt->data + l3),
	                              proto,
	                              shape.len,
	                              wpl_esp_dont_fragment(pkt)};
	uint8_t *data, *trailer;

	if (!wpl_pkt_insert(pkt, shape.joint.at, shape.added,
	                    (int32_t)(l3 + shape.len - shape.added) - (int32_t)pkt->len))
		return false;
	pkt->wire_len = pkt->len;
	data = pkt->data;
	if (terms->tunnel) {
		wpl_ip_write(data + l3, outer);
	} else {
		next = data[shape.joint.proto_at];
		data[shape.joint.proto_at] = (uint8_t)proto;
		wpl_ip_set_length(data + l3, shape.len);
	}
	wpl_link_relabel(pkt, l3, hdr->ip_version, shape.len);

	work->esp = text_at - terms->iv_bytes - WPL_ESP_HEADER_BYTES;
	work->len = shape.text;
	if (terms->udp) {
		wpl_ip_put32(data + work->esp - 8,
		             (uint32_t)terms->udp_ports[0] << 16 | terms->udp_ports[1]);
		wpl_ip_put32(data + work->esp - 4, (pkt->len - work->esp + 8) << 16);
	}
	trailer = data + text_at + shape.payload;
	for (uint32_t i = 0; i < padding; i++)
		trailer[i] = (uint8_t)(i + 1);
	trailer[padding] = (uint8_t)padding;
	trailer[padding + 1] = (uint8_t)next;
	return true;
}

/* Why this SA cannot carry the packet at any size, or 0. */
WPL_DP uint32_t wpl_esp_refusal(const struct wpl_pkt *pkt, const struct wpl_esp_terms *terms)
{
	if (pkt->hdr.flags & WPL_HDR_CUT)
		return WPL_ESP_TRUNCATED;
	if (terms->tunnel ? !wpl_link_takes(pkt, terms->tunnel) : pkt->hdr.flags & WPL_HDR_FRAGMENT)
		return WPL_ESP_UNFIT;
	return 0;
}

WPL_DP void wpl_esp_protect(struct wpl_esp esp, struct wpl_pkt *pkt,
                            const struct wpl_ipsec_policy *policy)
{
	uint32_t slot = wpl_ipsec_find(esp.image, WPL_IPSEC_BY_OUTBOUND_NAME, policy->name);
	const struct wpl_esp_terms *terms =
		&wpl_ipsec_sa(esp.image, slot == WPL_NONE ? 0 : slot)->terms;
	uint32_t refusal = slot == WPL_NONE ? (uint32_t)WPL_ESP_NO_SA : wpl_esp_refusal(pkt, terms);
	struct wpl_esp_work *work = wpl_esp_work_of(esp, pkt);
	struct wpl_esp_shape shape;

	if (refusal) {
		wpl_drop(esp.ctx, pkt, refusal, policy->line);
		return;
	}
	shape = wpl_esp_shape_of(pkt, terms);
	if (WPL_UNLIKELY(shape.len > esp.image->mtu) &&
	    !wpl_esp_may_fragment(esp, pkt, terms, shape))
		return;
	if (esp.image->routes &&
	    !wpl_ipsec_route(esp, pkt, terms->tunnel ? terms->tunnel : pkt->hdr.ip_version,
	                     terms->tunnel ? terms->dst : pkt->hdr.dst,
	                     !wpl_ipsec_is_inbound(esp.image, pkt)))
		return;
	if (!wpl_esp_encapsulate(pkt, terms, shape, work)) {
		wpl_drop(esp.ctx, pkt, WPL_ESP_UNFIT, policy->line);
		return;
	}
	if (esp.image->neighbours)
		wpl_ipsec_address(esp.image, pkt);
	wpl_esp_state_open(esp, slot);
	work->slot = slot;
	work->line = policy->line;
	work->status = WPL_ESP_QUEUED;
}

/*
 * Whether a route or a switch sends an inbound packet outside again. One that goes to both sides
 * is kept to the inside. Between outside ports that are merely paired, the gateway only decrypts.
 */
WPL_DP bool wpl_ipsec_turns_back(struct wpl_esp esp, struct wpl_pkt *pkt)
{
	uint64_t inside = pkt->ports & ~esp.image->outside_ports;
	uint64_t paired = (uint64_t)1 << esp.ctx->frame->peers[pkt->in_port];

	if (WPL_LIKELY(inside)) {
		pkt->ports = inside;
		return false;
	}
	return pkt->ports && (esp.image->routes || pkt->ports != paired);
}

WPL_DP bool wpl_ipsec_route_clear(struct wpl_esp esp, struct wpl_pkt *pkt)
{
	return !esp.image->routes ||
	       wpl_ipsec_route(esp, pkt, pkt->hdr.ip_version, pkt->hdr.dst, true);
}

WPL_DP void wpl_esp_depart(struct wpl_esp esp, struct wpl_pkt *pkt)
{
	bool inbound = wpl_ipsec_is_inbound(esp.image, pkt);
	const struct wpl_ipsec_policy *policy = NULL;

	if (inbound ? wpl_ipsec_belongs_to_link(pkt) || !wpl_ipsec_route_clear(esp, pkt)
	            : !wpl_ipsec_admit(esp, pkt))
		return;
	if (!inbound || wpl_ipsec_turns_back(esp, pkt))
		policy = wpl_ipsec_judge(esp, pkt, WPL_IPSEC_OUTBOUND);
	if (policy)
		wpl_esp_protect(esp, pkt, policy);
	else if (!pkt->reason && (inbound || wpl_ipsec_route_clear(esp, pkt)) &&
	         esp.image->neighbours)
		wpl_ipsec_address(esp.image, pkt);
}

/*
 * The IV is a count that the whole engine shares, not the sequence number: it does not repeat when
 * two SAs have one key, or when an SA is loaded again. It also serves as the outer identification.
 */
WPL_DP void wpl_esp_number(struct wpl_esp esp, uint32_t i, const struct wpl_esp_work *work)
{
	const struct wpl_esp_terms *terms = &wpl_esp_sa_of(esp, work)->terms;
	struct wpl_pkt *pkt = &esp.slice->pkts[i];
	uint8_t *header = pkt->data + work->esp;
	uint64_t count = esp.bench->first_iv + i, iv = esp.image->iv_base + count;

	if (count >> WPL_ESP_IV_SPAN_BITS) {
		wpl_esp_drop(esp, i, WPL_ESP_EXHAUSTED);
		return;
	}
	wpl_block_store_head(header,
	                     wpl_block_of(terms->spi, (uint32_t)work->sequence,
	                                  (uint32_t)(iv >> 32), (uint32_t)iv),
	                     WPL_ESP_HEADER_BYTES + terms->iv_bytes);
	if (terms->cipher == WPL_ESP_CBC) {
		wpl_ip_put32(header + 16, terms->spi);
		wpl_ip_put32(header + 20, 0);
	}
	if (terms->tunnel == 4)
		wpl_ipv4_change(pkt->data + pkt->hdr.l3, 4, (uint32_t)count & 0xffff);
}

WPL_DP void wpl_esp_finish(struct wpl_esp esp, uint32_t i, const struct wpl_esp_work *work)
{
	struct wpl_pkt *pkt = &esp.slice->pkts[i];
	const uint8_t *ip = pkt->data + pkt->hdr.l3;
	bool udp = wpl_esp_sa_of(esp, work)->terms.udp;
	uint32_t head = work->esp - (udp ? 8 : 0);

	/* Over IPv4 the checksum stays zero (RFC 3948, 2.1); IPv6 does not allow that. */
	if (udp && ip[0] >> 4 == 6) {
		uint32_t sum = wpl_ipv6_checksum(ip, pkt->data + head, pkt->len - head, WPL_IP_UDP);

		wpl_ip_put16(pkt->data + head + 6, sum ? sum : 0xffff);
	}
	wpl_count(esp.ctx, WPL_ESP_ENCRYPTED, 1);
	if (WPL_UNLIKELY(pkt->len - pkt->hdr.l3 > esp.image->mtu))
		wpl_esp_fragment(esp, pkt, head,
		                 (uint32_t)(esp.image->iv_base + esp.bench->first_iv) + i);
}

WPL_DP void wpl_esp_outbound(struct wpl_esp esp)
{
	bool any = false;

	WPL_EACH(i, esp.slice->count) {
		struct wpl_pkt *pkt = &esp.slice->pkts[i];

		esp.bench->work[i].status = WPL_ESP_IDLE;
		if (wpl_esp_is_here(esp, pkt))
			wpl_esp_depart(esp, pkt);
		any |= esp.bench->work[i].status == WPL_ESP_QUEUED;
	}
	any = wpl_sync_any(any);
	if (any)
		wpl_esp_survey(esp, WPL_ESP_QUEUED);

	wpl_turn_begin(esp.ctx, WPL_TURN_FIRST);
	/* Every packet uses up a count, so that none depends on where a slice begins. */
	if (wpl_rank() == WPL_TEAM - 1)
		esp.bench->first_iv =
			wpl_fetch_add64(&wpl_ipsec_shared_of(esp)->ivs_used, esp.slice->count);
	if (any)
		wpl_esp_account(esp, WPL_ESP_QUEUED);
	wpl_turn_end(esp.ctx, WPL_TURN_FIRST);
	if (!any)
		return;

	WPL_ESP_EACH(esp, WPL_ESP_QUEUED, i, work)
	wpl_esp_number(esp, i, work);
	wpl_esp_seal(esp);
	WPL_ESP_EACH(esp, WPL_ESP_GOOD, i, work)
	wpl_esp_finish(esp, i, work);
}

#endif
