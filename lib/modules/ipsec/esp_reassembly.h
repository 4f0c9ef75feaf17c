/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Putting fragmented ESP together, which must come before it can be checked (RFC 4303, 3.4.1).
 *
 * Fragments are kept in the lane's state and dropped. The one that completes a datagram becomes
 * that datagram, in the team's scratch memory. A team takes them one at a time, in order: this is
 * for the odd packet, since senders learn the path's MTU. A fragment that overlaps another is
 * refused. Only its first fragment shows that UDP carries ESP, so the others must come after that
 * one.
 */
#ifndef WPL_ESP_REASSEMBLY_H
#define WPL_ESP_REASSEMBLY_H

#include "dp/milestone.h"
#include "esp_headers.h"
#include "esp_work.h"

#define WPL_ESP_ASSEMBLY_NS 5000000000u

/* Where the ESP header is, or 0. IKE and keepalives share the UDP port (RFC 3948, 2.2 and 2.3). */
WPL_DP uint32_t wpl_esp_header_of(const struct wpl_ipsec_image *image, const struct wpl_pkt *pkt)
{
	const struct wpl_headers *hdr = &pkt->hdr;

	if (hdr->proto == WPL_IP_ESP)
		return hdr->l4;
	if (hdr->proto == WPL_IP_UDP && (hdr->flags & WPL_HDR_L4) &&
	    hdr->dport == image->udp_port && hdr->end >= hdr->payload + 4 &&
	    wpl_be32(pkt->data + hdr->payload))
		return hdr->payload;
	return 0;
}

WPL_DP bool wpl_esp_may_be_fragment(struct wpl_esp esp, const struct wpl_pkt *pkt)
{
	const struct wpl_headers *hdr = &pkt->hdr;

	return wpl_esp_is_here(esp, pkt) && (hdr->flags & WPL_HDR_FRAGMENT) &&
	       wpl_ipsec_is_inbound(esp.image, pkt) && !hdr->error && !(hdr->flags & WPL_HDR_CUT) &&
	       (wpl_esp_header_of(esp.image, pkt) ||
	        (hdr->proto == WPL_IP_UDP && (hdr->flags & WPL_HDR_LATER_FRAGMENT)));
}

/* The datagram of this key. If there is none and `may_begin`, a free one, or else the oldest. */
WPL_DP uint32_t wpl_esp_assembly_for(struct wpl_esp_assemblies *all, const uint32_t *key,
                                     uint64_t now_ns, bool may_begin)
{
	uint32_t oldest = 0;
	struct wpl_esp_assembly *assembly;

	for (uint64_t left = all->in_use; left; left &= left - 1) {
		uint32_t at = wpl_lowest_bit(left), differ = all->ids[at] ^ key[0];

		for (uint32_t i = 1; !differ && i < WPL_ESP_KEY_WORDS; i++)
			differ = all->each[at].key[i] ^ key[i];
		if (now_ns > all->began_ns[at] + WPL_ESP_ASSEMBLY_NS)
			all->in_use &= ~((uint64_t)1 << at);
		else if (!differ)
			return at;
		if (all->began_ns[at] < all->began_ns[oldest])
			oldest = at;
	}
	if (!may_begin)
		return WPL_NONE;
	if (~all->in_use)
		oldest = wpl_lowest_bit(~all->in_use);
	all->in_use |= (uint64_t)1 << oldest;
	all->ids[oldest] = key[0];
	all->began_ns[oldest] = now_ns;
	assembly = &all->each[oldest];
	for (uint32_t i = 0; i < WPL_ESP_KEY_WORDS; i++)
		assembly->key[i] = key[i];
	for (uint32_t i = 0; i * 256 < assembly->furthest; i++)
		assembly->units[i] = 0;
	assembly->total = assembly->received = assembly->furthest = assembly->head = 0;
	return oldest;
}

/* The bits of word `i` of `units` that stand for bytes [from, to). */
WPL_DP uint32_t wpl_esp_units(uint32_t i, uint32_t from, uint32_t to)
{
	uint32_t first = wpl_max(from / 8, 32 * i) - 32 * i,
		 end = wpl_min((to + 7) / 8 - 32 * i, 32);

	return (uint32_t)(((uint64_t)1 << end) - ((uint64_t)1 << first));
}

/* Note that bytes [from, to) have come. False if they do not agree with those before them. */
WPL_DP bool wpl_esp_assembly_add(struct wpl_esp_assembly *assembly, uint32_t from, uint32_t to,
                                 bool more)
{
	if (more ? to % 8 || (assembly->total && to >= assembly->total)
	         : assembly->total || to < assembly->furthest)
		return false;
	for (uint32_t i = from / 256; i * 256 < to; i++)
		if (assembly->units[i] & wpl_esp_units(i, from, to))
			return false;
	for (uint32_t i = from / 256; i * 256 < to; i++)
		assembly->units[i] |= wpl_esp_units(i, from, to);
	assembly->total = more ? assembly->total : to;
	assembly->received += to - from;
	assembly->furthest = wpl_max(assembly->furthest, to);
	return true;
}

/* One thread books the fragment, and says in `esp.bench->copy` what the team must copy. */
WPL_DP void wpl_esp_book_fragment(struct wpl_esp esp, struct wpl_pkt *pkt)
{
	struct wpl_esp_assemblies *all = (struct wpl_esp_assemblies *)wpl_lane_state(esp.ctx);
	const struct wpl_headers *hdr = &pkt->hdr;
	bool v4 = hdr->ip_version == 4;
	struct wpl_ip_joint joint =
		wpl_ip_joint_of(pkt->data, hdr->l3, hdr->l4, WPL_IP_FRAGMENT, false);
	const uint8_t *fields = pkt->data + (v4 ? hdr->l3 : joint.at);
	uint32_t start = v4 ? joint.at : joint.at + 8;
	uint32_t from = v4 ? (wpl_be16(fields + 6) & 0x1fffu) * 8 : wpl_be16(fields + 2) & 0xfff8u;
	uint32_t to = from + hdr->end - start, index;
	uint32_t key[WPL_ESP_KEY_WORDS] = {v4 ? wpl_be16(fields + 4) : wpl_be32(fields + 4),
	                                   (uint32_t)hdr->ip_version << 8 | hdr->proto};
	struct wpl_esp_assembly *assembly;

	for (uint32_t i = 0; i < 4; i++) {
		key[2 + i] = hdr->src[i];
		key[6 + i] = hdr->dst[i];
	}
	esp.bench->copy.assembly = NULL;
	index = wpl_esp_assembly_for(all, key, pkt->time_ns,
	                             wpl_esp_header_of(esp.image, pkt) != 0);
	if (index == WPL_NONE)
		return;
	assembly = &all->each[index];
	if (to == from || to > UINT16_MAX || joint.at > WPL_ESP_ASSEMBLY_HEAD ||
	    !wpl_esp_assembly_add(assembly, from, to, v4 ? fields[6] & 0x20 : fields[3] & 1)) {
		wpl_drop(esp.ctx, pkt, WPL_ESP_FRAGMENT_REFUSED, 0);
		return;
	}
	if (from == 0) {
		assembly->head = joint.at;
		assembly->l3 = hdr->l3;
		assembly->link = pkt->link;
		if (!v4) /* it is kept without its fragment header */
			pkt->data[joint.proto_at] = fields[0];
	}
	esp.bench->copy.assembly = assembly;
	esp.bench->copy.start = start;
	esp.bench->copy.offset = from;
	if (assembly->received == assembly->total)
		all->in_use &= ~((uint64_t)1 << index);
	else
		wpl_drop(esp.ctx, pkt, WPL_ESP_FRAGMENT_TAKEN, 0);
}

WPL_DP void wpl_esp_copy(uint8_t *to, const uint8_t *from, uint32_t bytes)
{
#if WPL_ON_GPU
	WPL_EACH(i, bytes)
		to[i] = from[i];
#else
	memcpy(to, from, bytes);
#endif
}

/* The packet is now the datagram at `frame`, which goes back to the host in place of its mbuf. */
WPL_DP void wpl_esp_adopt(struct wpl_esp esp, struct wpl_pkt *pkt,
                          const struct wpl_esp_assembly *assembly, uint8_t *frame)
{
	uint8_t *ip = frame + assembly->l3;

	pkt->data = frame;
	pkt->len = pkt->wire_len = pkt->have = assembly->head + assembly->total;
	pkt->flags |= WPL_PKT_NO_ROOM | WPL_PKT_CHANGED;
	if (ip[0] >> 4 == 4)
		wpl_ip_put16(ip + 6, 0);
	wpl_ip_set_length(ip, pkt->len - assembly->l3);
	wpl_link_relabel(pkt, assembly->l3, ip[0] >> 4, pkt->len - assembly->l3);
	wpl_ip_decode_again(pkt);
	wpl_count(esp.ctx, WPL_ESP_REASSEMBLED, 1);
}

/* The whole team takes one fragment. Returns how much of the scratch memory is used after it. */
WPL_DP_COLD uint32_t wpl_esp_take_fragment(struct wpl_esp esp, struct wpl_pkt *pkt, uint32_t used)
{
	uint8_t *frame = (uint8_t *)wpl_scratch(esp.ctx) + used + WPL_HEADROOM, *payload;
	struct wpl_esp_assembly *assembly;
	uint32_t start, len;

	wpl_sync();
	if (wpl_rank() == 0)
		wpl_esp_book_fragment(esp, pkt);
	wpl_sync();
	assembly = esp.bench->copy.assembly;
	start = esp.bench->copy.start;
	if (!assembly)
		return used;
	payload = assembly->bytes + WPL_ESP_ASSEMBLY_HEAD;
	wpl_esp_copy(payload + esp.bench->copy.offset, pkt->data + start, pkt->hdr.end - start);
	if (esp.bench->copy.offset == 0)
		wpl_esp_copy(payload - assembly->head, pkt->data, assembly->head);
	if (assembly->received != assembly->total)
		return used;

	wpl_sync();
	len = assembly->head + assembly->total;
	if (used + len + WPL_ARENA_OVERHEAD > WPL_ESP_SCRATCH_BYTES ||
	    len - assembly->l3 > UINT16_MAX || assembly->link != pkt->link) {
		if (wpl_rank() == 0)
			wpl_drop(esp.ctx, pkt, WPL_ESP_FRAGMENT_REFUSED, 0);
		return used;
	}
	wpl_esp_copy(frame, payload - assembly->head, len);
	wpl_sync();
	if (wpl_rank() == 0)
		wpl_esp_adopt(esp, pkt, assembly, frame);
	return used + (len + WPL_ARENA_OVERHEAD) / 16 * 16;
}

/* The whole team calls it, for every slice. */
WPL_DP void wpl_esp_reassemble(struct wpl_esp esp)
{
	struct wpl_milestone *done = &((struct wpl_esp_assemblies *)wpl_lane_state(esp.ctx))->done;
	uint32_t *keys = esp.slice->keys;
	bool any = false;

	WPL_EACH(i, esp.slice->count) {
		keys[i] = wpl_esp_may_be_fragment(esp, &esp.slice->pkts[i]);
		any |= keys[i];
	}
	if (WPL_UNLIKELY(wpl_sync_any(any))) {
		wpl_milestone_await(esp.ctx, done);
		for (uint32_t i = 0, used = 0; i < esp.slice->count; i++)
			if (keys[i])
				used = wpl_esp_take_fragment(esp, &esp.slice->pkts[i], used);
		wpl_sync();
		if (wpl_rank() == 0)
			wpl_release(); /* pairs with the acquire in a later slice's wait */
	}
	if (wpl_rank() == 0)
		wpl_milestone_pass(esp.ctx, done);
}

#endif
