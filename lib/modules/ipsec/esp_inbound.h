/* SPDX-License-Identifier: BSD-3-Clause */

/* The stage's first half: the SA, the cipher, the window in the lane's order, and the policy. */
#ifndef WPL_ESP_INBOUND_H
#define WPL_ESP_INBOUND_H

#include "esp_crypto.h"
#include "esp_reassembly.h"
#include "esp_replay.h"
#include "ipsec_policy.h"

/* More than can be in flight, so only a jump in the sender's numbers leaves a guess this stale. */
#define WPL_ESP_JUMP (1u << 24)

enum wpl_ecn {
	WPL_ECN_NOT_CAPABLE,
	WPL_ECN_CAPABLE_1,
	WPL_ECN_CAPABLE_0,
	WPL_ECN_CONGESTED
};

/* A NAT changes the source of what is sent in UDP, so that is not compared. */
WPL_DP bool wpl_esp_is_from_peer(const struct wpl_headers *hdr, const struct wpl_esp_terms *terms)
{
	uint32_t differ = 0;

	for (uint32_t i = 0; i < 4; i++)
		differ |= (hdr->dst[i] ^ terms->dst[i]) |
		          (terms->udp ? 0 : hdr->src[i] ^ terms->src[i]);
	return terms->udp == (hdr->proto == WPL_IP_UDP) &&
	       (!terms->tunnel || (terms->tunnel == hdr->ip_version && !differ));
}

/* Queue an ESP packet for the cipher, or give the reason to drop it. */
WPL_DP uint32_t wpl_esp_queue(struct wpl_esp esp, const struct wpl_pkt *pkt, uint32_t at,
                              struct wpl_esp_work *work)
{
	const struct wpl_headers *hdr = &pkt->hdr;
	const struct wpl_esp_terms *terms;
	struct wpl_esp_state *state;
	uint32_t overhead;

	if ((hdr->flags & (WPL_HDR_CUT | WPL_HDR_FRAGMENT)) || hdr->error ||
	    hdr->end < at + WPL_ESP_HEADER_BYTES)
		return WPL_ESP_TRUNCATED;
	work->slot = wpl_ipsec_find(esp.image, WPL_IPSEC_BY_INBOUND_SPI, wpl_be32(pkt->data + at));
	if (work->slot == WPL_NONE)
		return WPL_ESP_UNKNOWN_SPI;
	terms = &wpl_esp_sa_of(esp, work)->terms;
	work->line = terms->line;
	if (!wpl_esp_is_from_peer(hdr, terms))
		return WPL_ESP_WRONG_PEER;
	overhead = WPL_ESP_HEADER_BYTES + terms->iv_bytes + terms->icv_bytes;
	if (hdr->end < at + overhead + 2 ||
	    (terms->cipher == WPL_ESP_CBC && (hdr->end - at - overhead) % 16))
		return WPL_ESP_TRUNCATED;

	state = wpl_esp_state_open(esp, work->slot);
	work->sequence = wpl_be32(pkt->data + at + 4);
	if (terms->esn) {
		/* A guess, since earlier slices may not have moved the window yet. */
		work->bytes = wpl_load64(&state->highest);
		work->sequence =
			wpl_esp_extend(esp.image->window, work->bytes, (uint32_t)work->sequence);
	}
	work->esp = at;
	work->len = hdr->end - at - overhead;
	work->status = WPL_ESP_QUEUED;
	return 0;
}

WPL_DP void wpl_esp_arrive(struct wpl_esp esp, struct wpl_pkt *pkt, struct wpl_esp_work *work)
{
	const struct wpl_ipsec_policy *policy;
	uint32_t at = wpl_esp_header_of(esp.image, pkt), reason;

	if (at) {
		reason = wpl_esp_queue(esp, pkt, at, work);
		if (reason)
			wpl_drop(esp.ctx, pkt, reason, work->line);
	} else if (wpl_ipsec_admit(esp, pkt) &&
	           (policy = wpl_ipsec_judge(esp, pkt, WPL_IPSEC_INBOUND))) {
		wpl_drop(esp.ctx, pkt, WPL_IPSEC_UNPROTECTED, policy->line);
	}
}

WPL_DP uint32_t wpl_esp_text_at(struct wpl_esp esp, const struct wpl_esp_work *work)
{
	return work->esp + WPL_ESP_HEADER_BYTES + wpl_esp_sa_of(esp, work)->terms.iv_bytes;
}

/* RFC 4303, 2.4: the padding counts up from 1. */
WPL_DP bool wpl_esp_is_well_padded(const uint8_t *text, uint32_t len)
{
	uint32_t padding = text[len - 2], differ = 0;

	if (padding > len - 2)
		return false;
	for (uint32_t i = 0; i < padding; i++)
		differ |= text[len - 2 - padding + i] ^ (i + 1);
	return !differ;
}

/* Open the queued packets, and prepare them for the window. The whole team calls it. */
WPL_DP_CALL void wpl_esp_authenticate(struct wpl_esp esp)
{
	wpl_esp_open(esp);
	WPL_ESP_EACH(esp, WPL_ESP_GOOD, i, work)
	if (!wpl_esp_is_well_padded(esp.slice->pkts[i].data + wpl_esp_text_at(esp, work),
	                            work->len))
		wpl_esp_drop(esp, i, WPL_ESP_BAD_PADDING);
	wpl_esp_look_back(esp);
}

/* Queue again the packets that failed with a wrong guess of their number. True if there are any. */
WPL_DP bool wpl_esp_guess_again(struct wpl_esp esp)
{
	bool any = false;

	WPL_ESP_EACH(esp, WPL_ESP_FAILED, i, work)
	{
		uint64_t highest, sequence;

		if (!wpl_esp_sa_of(esp, work)->terms.esn)
			continue;
		highest = wpl_esp_max(wpl_load64(&wpl_esp_state_of(esp, work->slot)->highest),
		                      work->highest);
		sequence = wpl_esp_extend(esp.image->window, highest, (uint32_t)work->sequence);
		if (sequence == work->sequence || highest - work->bytes < WPL_ESP_JUMP)
			continue;
		work->bytes = highest;
		work->sequence = sequence;
		work->status = WPL_ESP_QUEUED;
		any = true;
	}
	return wpl_sync_any(any);
}

/* RFC 6040, 4.2. False if the packet must be dropped. */
WPL_DP bool wpl_esp_merge_ecn(uint8_t *inner, uint32_t outer)
{
	uint32_t ecn = wpl_ip_class(inner) & 3;

	if (ecn == WPL_ECN_NOT_CAPABLE)
		return outer != WPL_ECN_CONGESTED;
	if (ecn == outer || ecn == WPL_ECN_CONGESTED ||
	    (outer != WPL_ECN_CONGESTED && outer != WPL_ECN_CAPABLE_1))
		return true;
	if (inner[0] >> 4 == 4)
		wpl_ipv4_change(inner, 0, (wpl_be16(inner) & ~3u) | outer);
	else
		inner[1] = (uint8_t)((inner[1] & ~0x30u) | outer << 4);
	return true;
}

/* These two leave the packet that ESP carried, or give the reason to drop it. */
WPL_DP uint32_t wpl_esp_leave_tunnel(struct wpl_pkt *pkt, uint32_t text_at, uint32_t payload,
                                     uint32_t next)
{
	uint32_t l3 = pkt->hdr.l3, version = next == WPL_IP_IPV4 ? 4 : 6, len;
	uint8_t *inner = pkt->data + text_at;

	if ((next != WPL_IP_IPV4 && next != WPL_IP_IPV6) || payload < wpl_ip_fixed_bytes(version) ||
	    inner[0] >> 4 != version)
		return WPL_ESP_BAD_INNER;
	/* What follows the inner packet only hides its length (RFC 4303, 2.7). */
	len = version == 4 ? wpl_be16(inner + 2) : 40u + wpl_be16(inner + 4);
	if (len > payload || (len && len < 20))
		return WPL_ESP_BAD_INNER;
	len = len ? len : payload;
	if (!wpl_link_takes(pkt, version))
		return WPL_ESP_UNFIT;
	if (!wpl_esp_merge_ecn(inner, wpl_ip_class(pkt->data + l3) & 3))
		return WPL_ESP_CONGESTED;
	wpl_pkt_remove(pkt, l3, text_at - l3, text_at + len);
	wpl_link_relabel(pkt, l3, pkt->hdr.ip_version, len);
	return 0;
}

WPL_DP uint32_t wpl_esp_leave_transport(struct wpl_pkt *pkt, uint32_t text_at, uint32_t payload,
                                        uint32_t next)
{
	uint32_t l3 = pkt->hdr.l3, l4 = pkt->hdr.l4;

	pkt->data[wpl_ip_joint_of(pkt->data, l3, l4, WPL_NONE, false).proto_at] = (uint8_t)next;
	wpl_pkt_remove(pkt, l4, text_at - l4, text_at + payload);
	wpl_ip_set_length(pkt->data + l3, pkt->len - l3);
	wpl_link_relabel(pkt, l3, pkt->hdr.ip_version, pkt->len - l3);
	return 0;
}

WPL_DP uint32_t wpl_esp_deliver(struct wpl_esp esp, struct wpl_pkt *pkt, struct wpl_esp_work *work)
{
	const struct wpl_esp_terms *terms = &wpl_esp_sa_of(esp, work)->terms;
	uint32_t text_at = wpl_esp_text_at(esp, work), reason;
	const uint8_t *trailer = pkt->data + text_at + work->len - 2;
	uint32_t payload = work->len - 2 - trailer[0], next = trailer[1];
	const struct wpl_ipsec_policy *policy;

	if (next == WPL_IP_NO_NEXT)
		return WPL_ESP_DUMMY;
	reason = terms->tunnel ? wpl_esp_leave_tunnel(pkt, text_at, payload, next)
	                       : wpl_esp_leave_transport(pkt, text_at, payload, next);
	if (reason)
		return reason;
	wpl_ip_decode_again(pkt);
	if (!pkt->hdr.ip_version || wpl_ip_is_unreadable(&pkt->hdr))
		return WPL_ESP_BAD_INNER;

	policy = wpl_ipsec_policy_of(esp, &pkt->hdr, WPL_IPSEC_INBOUND, terms->name);
	work->line = policy ? policy->line : 0;
	if (policy && policy->action == WPL_IPSEC_DISCARD)
		return WPL_IPSEC_DISCARDED;
	if (!policy || policy->action != WPL_IPSEC_PROTECT || policy->name != terms->name)
		return WPL_IPSEC_WRONG_SA;
	wpl_decide(esp.ctx, pkt, policy->line);
	wpl_count(esp.ctx, WPL_ESP_DECRYPTED, 1);
	return 0;
}

/* The steps that must follow the lane's order. True if the packets have been counted. */
WPL_DP bool wpl_esp_accept(struct wpl_esp esp)
{
	bool limited = false;

	while (WPL_UNLIKELY(wpl_esp_guess_again(esp)))
		wpl_esp_authenticate(esp);
	wpl_esp_check_replays(esp);
	WPL_ESP_EACH(esp, WPL_ESP_GOOD, i, work)
	limited |= wpl_esp_sa_of(esp, work)->terms.has_limits;
	if (!wpl_sync_any(limited))
		return false;
	wpl_esp_survey(esp, WPL_ESP_GOOD);
	wpl_esp_account(esp, WPL_ESP_GOOD);
	return true;
}

WPL_DP void wpl_esp_conclude(struct wpl_esp esp, uint32_t i, bool counted)
{
	struct wpl_esp_work *work = &esp.bench->work[i];
	struct wpl_pkt *pkt = &esp.slice->pkts[i];
	/* The GPU writes no dropped packet back, but the cpu engine works in the mbuf itself. */
	uint8_t *text = pkt->data + work->esp;
	uint32_t reason = work->status == WPL_ESP_FAILED ? (uint32_t)WPL_ESP_AUTH_FAILED : 0;
	size_t to_wipe = WPL_ON_GPU || reason ? 0 : pkt->hdr.end - work->esp;

	if (work->status == WPL_ESP_GOOD) {
		if (!counted) {
			wpl_fetch_add64(&wpl_esp_state_of(esp, work->slot)->packets, 1);
			wpl_fetch_add64(&wpl_esp_state_of(esp, work->slot)->bytes, work->len);
		}
		reason = wpl_esp_deliver(esp, pkt, work);
	}
	if (reason)
		wpl_esp_drop(esp, i, reason);
	if (pkt->reason && to_wipe)
		memset(text, 0, to_wipe);
}

WPL_DP void wpl_esp_inbound(struct wpl_esp esp)
{
	bool any = false, counted = false;

	wpl_esp_reassemble(esp);
	WPL_EACH(i, esp.slice->count) {
		struct wpl_esp_work *work = &esp.bench->work[i];
		struct wpl_pkt *pkt = &esp.slice->pkts[i];

		work->status = WPL_ESP_IDLE;
		work->esp = work->line = 0;
		if (wpl_esp_is_here(esp, pkt) && wpl_ipsec_is_inbound(esp.image, pkt))
			wpl_esp_arrive(esp, pkt, work);
		any |= work->status == WPL_ESP_QUEUED;
	}
	any = wpl_sync_any(any);
	if (any)
		wpl_esp_authenticate(esp);

	wpl_turn_begin(esp.ctx, WPL_TURN_FIRST);
	if (any)
		counted = wpl_esp_accept(esp);
	wpl_turn_end(esp.ctx, WPL_TURN_FIRST);

	WPL_EACH(i, esp.slice->count)
		if (esp.bench->work[i].esp)
			wpl_esp_conclude(esp, i, counted);
}

#endif
