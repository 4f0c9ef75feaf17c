/* SPDX-License-Identifier: BSD-3-Clause */

/* Reading a fragment's headers (RFC 791, RFC 8200), and writing those of the whole datagram. */
#ifndef WPL_UNPACK_FRAGMENT_DP_H
#define WPL_UNPACK_FRAGMENT_DP_H

#include "dp/decode.h"
#include "unpack_image.h"

WPL_DP void wpl_fragment_put16(uint8_t *bytes, uint32_t value)
{
	bytes[0] = (uint8_t)(value >> 8);
	bytes[1] = (uint8_t)value;
}

/* Find the header that makes it a fragment. The decoder has been there, so the bytes are too. */
WPL_DP uint32_t wpl_fragment_find_v6(const struct wpl_pkt *view, uint32_t *named_at)
{
	const uint8_t *data = view->data;
	uint32_t at = view->hdr.l3 + 40;

	*named_at = view->hdr.l3 + 6;
	for (uint32_t depth = 0; depth < WPL_MAX_IPV6_EXTENSIONS; depth++) {
		uint32_t type = data[*named_at];

		if (type == WPL_IP_FRAGMENT && (wpl_be16(data + at + 2) & 0xfff9u))
			break;
		*named_at = at;
		at += type == WPL_IP_FRAGMENT ? 8
		                              : 8 + data[at + 1] * (type == WPL_IP_AH ? 4u : 8u);
	}
	return at;
}

WPL_DP void wpl_fragment_set_key(const struct wpl_ctx *ctx, const struct wpl_pkt *view,
                                 uint32_t level, uint32_t id, struct wpl_fragment *fragment)
{
	const struct wpl_headers *hdr = &view->hdr;
	uint32_t *key = fragment->key;
	uint64_t hash = ctx->frame->hash_key;

	for (uint32_t word = 0; word < 4; word++) {
		key[word] = hdr->src[word];
		key[4 + word] = hdr->dst[word];
	}
	key[8] = id;
	key[9] = ctx->generation->wants & WPL_WANT_ANY_VLAN
	                 ? 0
	                 : ((uint32_t)hdr->vlan[0] << 16 | hdr->vlan[1]) & 0x0fff0fffu;
	key[10] = level ? view->meta[WPL_VIEW_NETWORK] : 0;
	key[11] = level << 16 | (hdr->ip_version == 4 ? 0x100u | hdr->proto : 0);
	for (uint32_t word = 0; word < WPL_DEFRAG_KEY_WORDS; word++) {
		hash = (hash ^ key[word]) * 0x9e3779b97f4a7c15u;
		hash ^= hash >> 32;
	}
	fragment->tag = (uint32_t)hash | 1;
}

/* Describe a view that has WPL_HDR_FRAGMENT. False if no host would take it. */
WPL_DP bool wpl_fragment_read(const struct wpl_ctx *ctx, const struct wpl_pkt *view, uint32_t level,
                              struct wpl_fragment *fragment)
{
	const struct wpl_headers *hdr = &view->hdr;
	const uint8_t *ip = view->data + hdr->l3;
	struct wpl_defrag_piece *piece = &fragment->piece;
	uint32_t id, end, counted; /* header bytes that count in the length field */

	if (hdr->ip_version == 4) {
		if (!hdr->l4)
			return false;
		id = wpl_be16(ip + 4);
		end = hdr->l3 + wpl_be16(ip + 2);
		piece->offset = (wpl_be16(ip + 6) & 0x1fffu) * 8;
		piece->more = ip[6] & 0x20;
		piece->header_bytes = fragment->data_at = hdr->l4;
		piece->named_at = 0;
		counted = hdr->l4 - hdr->l3;
	} else {
		uint32_t at = wpl_fragment_find_v6(view, &piece->named_at);
		const uint8_t *header = view->data + at;

		id = wpl_be32(header + 4);
		end = hdr->l3 + 40 + wpl_be16(ip + 4);
		piece->offset = wpl_be16(header + 2) & 0xfff8u;
		piece->more = header[3] & 1;
		piece->next_header = header[0];
		piece->header_bytes = at;
		fragment->data_at = at + 8;
		counted = at - hdr->l3 - 40;
	}
	if (end <= fragment->data_at || end > wpl_frame_extent(view).wire)
		return false;
	piece->len = end - fragment->data_at;
	if (piece->more)
		piece->len &= ~7u; /* as Linux does: the next fragment cannot begin anywhere else */
	if (!piece->len || counted + piece->offset + piece->len > UINT16_MAX)
		return false;
	piece->captured = wpl_min(hdr->end - fragment->data_at, piece->len);
	piece->link = view->link;
	piece->l3 = (uint16_t)hdr->l3;
	if (piece->offset)
		piece->header_bytes = 0;
	wpl_fragment_set_key(ctx, view, level, id, fragment);
	return true;
}

/* The value of the whole datagram's length field, which may be too large for it. */
WPL_DP uint32_t wpl_fragment_whole_length(const struct wpl_defrag_piece *front, uint32_t total)
{
	return front->header_bytes - front->l3 - (front->named_at ? 40 : 0) + total;
}

/* Turn the first fragment's headers, copied to `frame`, into those of the whole datagram. */
WPL_DP void wpl_fragment_mend_headers(const struct wpl_defrag_piece *front, uint32_t total,
                                      uint8_t *frame)
{
	uint8_t *ip = frame + front->l3;
	uint32_t length = wpl_fragment_whole_length(front, total);
	uint32_t sum;

	if (front->named_at) {
		frame[front->named_at] = front->next_header;
		wpl_fragment_put16(ip + 4, length);
		return;
	}
	/* RFC 1624, so that a wrong checksum stays wrong. */
	sum = (wpl_be16(ip + 10) ^ 0xffffu) + (wpl_be16(ip + 2) ^ 0xffffu) + length +
	      (0x2000u ^ 0xffffu);
	sum = (sum & 0xffff) + (sum >> 16);
	wpl_fragment_put16(ip + 10, ~(sum + (sum >> 16)));
	wpl_fragment_put16(ip + 2, length);
	ip[6] &= 0xdf;
}

#endif
