/* SPDX-License-Identifier: BSD-3-Clause */

/* Finding a packet's policy and its route. One thread calls each of these. */
#ifndef WPL_IPSEC_POLICY_H
#define WPL_IPSEC_POLICY_H

#include "esp_headers.h"
#include "esp_work.h"

WPL_DP uint64_t wpl_ipsec_join(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}

/* The rank in the classifier `which`, or its twin, of the key with this first word. */
WPL_DP_CALL uint64_t wpl_ipsec_classify(const struct wpl_ipsec_image *image, uint32_t which,
                                        bool v6, uint64_t first, const uint32_t *src,
                                        const uint32_t *dst)
{
	const struct wpl_classify_image *classifier =
		(const struct wpl_classify_image *)wpl_ipsec_part(
			image, image->classifiers_at[which + v6]);
	uint64_t key[WPL_IPSEC_WORDS(true)];

	key[0] = first;
	if (!v6) {
		key[1] = wpl_ipsec_join(src[0], dst[0]);
		return wpl_classify(classifier, key, WPL_IPSEC_WORDS(false));
	}
	key[1] = wpl_ipsec_join(src[0], src[1]);
	key[2] = wpl_ipsec_join(src[2], src[3]);
	key[3] = wpl_ipsec_join(dst[0], dst[1]);
	key[4] = wpl_ipsec_join(dst[2], dst[3]);
	return wpl_classify(classifier, key, WPL_IPSEC_WORDS(true));
}

WPL_DP enum wpl_ipsec_shows wpl_ipsec_shows_of(const struct wpl_headers *hdr)
{
	if (hdr->flags & WPL_HDR_PORTS)
		return WPL_IPSEC_PORTS;
	if (hdr->proto == WPL_IP_TCP || hdr->proto == WPL_IP_UDP || hdr->proto == WPL_IP_SCTP)
		return WPL_IPSEC_HIDES_PORTS;
	return hdr->ip_version == 6 && wpl_ipv6_is_extension(hdr->proto) ? WPL_IPSEC_HIDES_PROTO
	                                                                 : WPL_IPSEC_NO_PORTS;
}

/* The policy, whose hit is counted, or NULL. `name` is that of the SA it came by, or 0. */
WPL_DP const struct wpl_ipsec_policy *wpl_ipsec_policy_of(struct wpl_esp esp,
                                                          const struct wpl_headers *hdr,
                                                          uint32_t direction, uint32_t name)
{
	uint64_t first = (uint64_t)name << WPL_IPSEC_NAME_SHIFT |
	                 (uint64_t)wpl_ipsec_shows_of(hdr) << WPL_IPSEC_SHOWS_SHIFT |
	                 (uint64_t)hdr->proto << WPL_IPSEC_PROTO_SHIFT |
	                 (uint32_t)hdr->dport << 16 | hdr->sport;
	uint64_t rank = wpl_ipsec_classify(esp.image, direction, hdr->ip_version == 6, first,
	                                   hdr->src, hdr->dst);
	uint32_t number = (uint32_t)rank & ~WPL_IPSEC_RANK_ANY_SA;
	const struct wpl_ipsec_policy *policy;

	if (rank == WPL_CLASSIFY_MISS)
		return NULL;
	policy =
		(const struct wpl_ipsec_policy *)wpl_ipsec_part(esp.image, esp.image->policies_at) +
		number;
	if (policy->line)
		wpl_hit(esp.ctx, number);
	return policy;
}

/* RFC 4861 has its receivers insist on this hop limit, which no router passes on. */
WPL_DP bool wpl_ipsec_is_neighbour_discovery(const struct wpl_pkt *pkt)
{
	const struct wpl_headers *hdr = &pkt->hdr;

	return hdr->ip_version == 6 && hdr->proto == WPL_IP_ICMPV6 &&
	       (hdr->flags & (WPL_HDR_L4 | WPL_HDR_FRAGMENT)) == WPL_HDR_L4 && hdr->sport >= 133 &&
	       hdr->sport <= 137 && pkt->data[hdr->l3 + 7] == 255;
}

WPL_DP bool wpl_ipsec_belongs_to_link(const struct wpl_pkt *pkt)
{
	return !pkt->hdr.ip_version || wpl_ipsec_is_neighbour_discovery(pkt);
}

/* Whether the packet is for the policies to judge. If not, it has been passed or dropped. */
WPL_DP bool wpl_ipsec_admit(struct wpl_esp esp, struct wpl_pkt *pkt)
{
	const struct wpl_headers *hdr = &pkt->hdr;

	if (WPL_UNLIKELY(wpl_ip_is_unreadable(hdr)))
		wpl_drop(esp.ctx, pkt, WPL_IPSEC_MALFORMED, 0);
	else if (WPL_LIKELY(!wpl_ipsec_belongs_to_link(pkt)))
		return true;
	else if (hdr->ip_version || hdr->ether_type == WPL_ETHER_ARP ||
	         esp.image->passes_other_frames)
		wpl_decide(esp.ctx, pkt, 0);
	else
		wpl_drop(esp.ctx, pkt, WPL_IPSEC_NOT_IP, 0);
	return false;
}

/* Judge a packet in the clear. The policy is returned only if it asks for protection. */
WPL_DP_CALL const struct wpl_ipsec_policy *wpl_ipsec_judge(struct wpl_esp esp, struct wpl_pkt *pkt,
                                                           uint32_t direction)
{
	const struct wpl_ipsec_policy *policy = wpl_ipsec_policy_of(esp, &pkt->hdr, direction, 0);

	if (!policy) {
		wpl_drop(esp.ctx, pkt, WPL_IPSEC_NO_POLICY, 0);
		return NULL;
	}
	wpl_decide(esp.ctx, pkt, policy->line);
	if (policy->action == WPL_IPSEC_PROTECT)
		return policy;
	if (policy->action == WPL_IPSEC_BYPASS)
		wpl_count(esp.ctx, WPL_IPSEC_BYPASSED, 1);
	else
		wpl_drop(esp.ctx, pkt, WPL_IPSEC_DISCARDED, policy->line);
	return NULL;
}

/* Pick the port for this destination, and perhaps count the hop. False if it is dropped. */
WPL_DP_CALL bool wpl_ipsec_route(struct wpl_esp esp, struct wpl_pkt *pkt, uint32_t ip_version,
                                 const uint32_t *dst, bool counts_hop)
{
	uint64_t rank =
		wpl_ipsec_classify(esp.image, WPL_IPSEC_ROUTES, ip_version == 6, 0, dst, dst);

	if (rank == WPL_CLASSIFY_MISS)
		wpl_drop(esp.ctx, pkt, WPL_IPSEC_NO_ROUTE, 0);
	else if (counts_hop && !wpl_ip_count_hop(pkt))
		wpl_drop(esp.ctx, pkt, WPL_IPSEC_TTL_EXPIRED, 0);
	else
		pkt->ports = (uint64_t)1 << rank % WPL_MAX_PORTS;
	return !pkt->reason;
}

/* Address the frame to the neighbour on its port. */
WPL_DP_CALL void wpl_ipsec_address(const struct wpl_ipsec_image *image, struct wpl_pkt *pkt)
{
	const struct wpl_ipsec_neighbour *neighbour;

	if (!wpl_link_is_ethernet(pkt) || !pkt->ports || (pkt->ports & (pkt->ports - 1)))
		return;
	neighbour = &image->neighbour[wpl_lowest_bit(pkt->ports)];
	for (uint32_t i = 0; i < neighbour->bytes; i++)
		pkt->data[i] = neighbour->macs[i];
	if (neighbour->bytes)
		wpl_pkt_dirty(pkt, 0, neighbour->bytes);
}

#endif
