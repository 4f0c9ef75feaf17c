/* SPDX-License-Identifier: BSD-3-Clause */

/* The table of unfinished datagrams: what one fragment does to it. One thread has the set. */
#ifndef WPL_UNPACK_DATAGRAM_DP_H
#define WPL_UNPACK_DATAGRAM_DP_H

#include "fragment_dp.h"

WPL_DP uint8_t *wpl_defrag_memory(const struct wpl_ctx *ctx, uint64_t offset)
{
	return (uint8_t *)wpl_lane_state(ctx) + offset;
}

WPL_DP struct wpl_defrag_piece *wpl_defrag_piece_at(const struct wpl_ctx *ctx, uint64_t position)
{
	const struct wpl_unpack_image *image = wpl_unpack_image_of(ctx);

	return (struct wpl_defrag_piece *)wpl_defrag_memory(
		ctx, image->log_at + position % image->log_bytes);
}

WPL_DP uint8_t *wpl_defrag_piece_headers(struct wpl_defrag_piece *piece)
{
	return (uint8_t *)(piece + 1);
}

WPL_DP uint8_t *wpl_defrag_piece_data(struct wpl_defrag_piece *piece)
{
	return wpl_defrag_piece_headers(piece) + piece->header_bytes;
}

/* Whether the log has this position once all pieces of the slice's level are in it. */
WPL_DP bool wpl_defrag_is_logged(const struct wpl_ctx *ctx, uint64_t position)
{
	return wpl_unpack_scratch_of(ctx)->log_end - position <=
	       wpl_unpack_image_of(ctx)->log_bytes;
}

WPL_DP uint32_t wpl_defrag_set(const struct wpl_ctx *ctx, uint32_t tag)
{
	return (uint32_t)((uint64_t)tag * wpl_unpack_image_of(ctx)->n_sets >> 32);
}

WPL_DP uint32_t *wpl_defrag_tags(const struct wpl_ctx *ctx)
{
	return (uint32_t *)(wpl_unpack_state_of(ctx) + 1);
}

WPL_DP struct wpl_datagram *wpl_datagram_at(const struct wpl_ctx *ctx, uint32_t index)
{
	return (struct wpl_datagram *)wpl_defrag_memory(ctx,
	                                                wpl_unpack_image_of(ctx)->datagrams_at) +
	       index;
}

WPL_DP uint64_t *wpl_datagram_map(const struct wpl_ctx *ctx, uint32_t index)
{
	return (uint64_t *)wpl_defrag_memory(ctx, wpl_unpack_image_of(ctx)->maps_at) +
	       (size_t)index * WPL_DEFRAG_MAP_WORDS;
}

/* A capture's time may also step back. */
WPL_DP bool wpl_datagram_is_expired(const struct wpl_ctx *ctx, const struct wpl_datagram *datagram,
                                    uint64_t now_ns)
{
	uint64_t born_ns = datagram->born_ns;

	return (now_ns > born_ns ? now_ns - born_ns : born_ns - now_ns) >
	       wpl_unpack_image_of(ctx)->timeout_ns;
}

WPL_DP bool wpl_datagram_is_complete(const struct wpl_datagram *datagram)
{
	return datagram->total && datagram->units == (datagram->total + 7) / 8;
}

/*
 * The receiver may still lack a fragment that we have had: we dropped it, or the receiver did. So
 * under prevention a complete datagram stays, and no other fragment can take that one's place.
 */
WPL_DP bool wpl_defrag_remembers(const struct wpl_ctx *ctx)
{
	return (ctx->generation->wants & WPL_WANT_PREVENTION) && !ctx->frame->forward_on_fault;
}

WPL_DP bool wpl_datagram_has_bytes(const struct wpl_ctx *ctx, const struct wpl_datagram *datagram,
                                   const struct wpl_fragment *fragment)
{
	return fragment->position - datagram->oldest <= wpl_unpack_image_of(ctx)->window &&
	       wpl_defrag_is_logged(ctx, datagram->oldest);
}

WPL_DP bool wpl_datagram_has_key(const struct wpl_datagram *datagram, const uint32_t *key)
{
	uint32_t differences = 0;

	for (uint32_t word = 0; word < WPL_DEFRAG_KEY_WORDS; word++)
		differences |= datagram->key[word] ^ key[word];
	return !differences;
}

WPL_DP uint32_t wpl_datagram_evict(const struct wpl_ctx *ctx, uint32_t first, uint64_t now_ns)
{
	uint32_t victim = first;

	for (uint32_t index = first + 1; index < first + WPL_DEFRAG_WAYS; index++)
		if (wpl_datagram_at(ctx, index)->oldest < wpl_datagram_at(ctx, victim)->oldest)
			victim = index;
	if (!wpl_datagram_is_expired(ctx, wpl_datagram_at(ctx, victim), now_ns) &&
	    !wpl_datagram_is_complete(wpl_datagram_at(ctx, victim)))
		wpl_count(ctx, WPL_DEFRAG_EVICTED, 1);
	return victim;
}

/* The index of the fragment's datagram, which is begun if need be. */
WPL_DP uint32_t wpl_datagram_find(const struct wpl_ctx *ctx, const struct wpl_fragment *fragment,
                                  uint64_t now_ns)
{
	uint32_t *tags = wpl_defrag_tags(ctx);
	uint32_t first = wpl_defrag_set(ctx, fragment->tag) * WPL_DEFRAG_WAYS;
	uint32_t place = WPL_NONE;
	struct wpl_datagram *datagram;

	for (uint32_t index = first; index < first + WPL_DEFRAG_WAYS; index++) {
		bool complete;

		if (!tags[index])
			place = wpl_min(place, index);
		if (tags[index] != fragment->tag ||
		    !wpl_datagram_has_key(wpl_datagram_at(ctx, index), fragment->key))
			continue;
		datagram = wpl_datagram_at(ctx, index);
		complete = wpl_datagram_is_complete(datagram);
		/* A busy sender uses an identification again long before the timeout. */
		if (!wpl_datagram_is_expired(ctx, datagram, now_ns) &&
		    (!complete ||
		     (wpl_defrag_remembers(ctx) &&
		      fragment->position - datagram->newest <= wpl_unpack_image_of(ctx)->window)))
			return index;
		wpl_count(ctx, WPL_DEFRAG_TIMED_OUT, !complete);
		place = index;
		break;
	}
	if (place == WPL_NONE)
		place = wpl_datagram_evict(ctx, first, now_ns);
	tags[place] = fragment->tag;
	datagram = wpl_datagram_at(ctx, place);
	for (uint32_t word = 0; word < WPL_DEFRAG_KEY_WORDS; word++)
		datagram->key[word] = fragment->key[word];
	datagram->born_ns = now_ns;
	datagram->oldest = datagram->newest = fragment->position;
	datagram->n_pieces = datagram->units = datagram->reach = datagram->total = 0;
	datagram->intact = UINT32_MAX;
	datagram->flags = 0;
	wpl_count(ctx, WPL_DEFRAG_DATAGRAMS, 1);
	return place;
}

/* Count the piece's units that the map lacks, and perhaps set them. */
WPL_DP uint32_t wpl_datagram_cover(uint64_t *map, uint32_t reach,
                                   const struct wpl_defrag_piece *piece, bool set)
{
	uint32_t first = piece->offset / 8, last = (piece->offset + piece->len - 1) / 8;
	uint32_t fresh = 0;

	for (uint32_t word = (reach + 511) / 512; word <= last / 64; word++)
		map[word] = 0;
	for (uint32_t word = first / 64; word <= last / 64; word++) {
		uint64_t bits = ~map[word];

		if (word == first / 64)
			bits &= UINT64_MAX << first % 64;
		if (word == last / 64)
			bits &= UINT64_MAX >> (63 - last % 64);
		fresh += wpl_count_bits(bits);
		if (set)
			map[word] |= bits;
	}
	return fresh;
}

/* Whether the datagram has this very piece already, byte for byte. */
WPL_DP_COLD bool wpl_datagram_has_copy(const struct wpl_ctx *ctx,
                                       const struct wpl_datagram *datagram,
                                       const struct wpl_fragment *fragment)
{
	uint64_t position = datagram->newest;
	struct wpl_defrag_piece *piece;

	if (!wpl_datagram_has_bytes(ctx, datagram, fragment))
		return false;
	piece = wpl_defrag_piece_at(ctx, fragment->position);
	for (uint32_t left = datagram->n_pieces; left; left--) {
		struct wpl_defrag_piece *other = wpl_defrag_piece_at(ctx, position);

		if (other->offset == piece->offset && other->len == piece->len) {
			const uint8_t *mine = wpl_defrag_piece_data(piece),
				      *its = wpl_defrag_piece_data(other);
			uint32_t common = wpl_min(piece->captured, other->captured);
			uint32_t differences = other->more != piece->more;

			for (uint32_t at = 0; at < common; at++)
				differences |= mine[at] ^ its[at];
			return !differences;
		}
		position = other->previous;
	}
	return false;
}

/* Whether the piece agrees with what the others said of the datagram's end. */
WPL_DP bool wpl_datagram_fits(const struct wpl_datagram *datagram,
                              const struct wpl_defrag_piece *piece)
{
	uint32_t end = piece->offset + piece->len;

	if (datagram->total)
		return piece->more ? end < datagram->total : end == datagram->total;
	return piece->more || end > datagram->reach;
}

WPL_DP void wpl_datagram_append(const struct wpl_ctx *ctx, struct wpl_datagram *datagram,
                                const struct wpl_fragment *fragment, const struct wpl_pkt *view)
{
	const struct wpl_defrag_piece *piece = &fragment->piece;

	if (wpl_defrag_is_logged(ctx, fragment->position))
		wpl_defrag_piece_at(ctx, fragment->position)->previous = datagram->newest;
	datagram->newest = fragment->position;
	datagram->n_pieces++;
	datagram->reach = wpl_max(datagram->reach, piece->offset + piece->len);
	if (!piece->more)
		datagram->total = piece->offset + piece->len;
	if (piece->captured < piece->len)
		datagram->intact = wpl_min(datagram->intact, piece->offset + piece->captured);
	if (piece->offset || datagram->flags)
		return;
	datagram->front = fragment->position;
	datagram->sport = view->hdr.sport;
	datagram->dport = view->hdr.dport;
	datagram->proto = view->hdr.proto;
	datagram->flags = view->hdr.flags;
}

/* Add the fragment to the datagram, or say what is wrong with it. */
WPL_DP uint32_t wpl_datagram_add(const struct wpl_ctx *ctx, uint32_t index,
                                 const struct wpl_fragment *fragment, const struct wpl_pkt *view)
{
	struct wpl_datagram *datagram = wpl_datagram_at(ctx, index);
	const struct wpl_defrag_piece *piece = &fragment->piece;
	uint64_t *map = wpl_datagram_map(ctx, index);
	uint32_t fresh = wpl_datagram_cover(map, datagram->reach, piece, false);
	bool overlaps = fresh != (piece->len + 7) / 8;

	if (!fresh && wpl_datagram_has_copy(ctx, datagram, fragment)) {
		wpl_count(ctx, WPL_DEFRAG_DUPLICATES, 1);
		return WPL_NONE;
	}
	/* What is dropped never reaches the host, so it must not become part of our datagram. */
	if (!wpl_datagram_fits(datagram, piece) || (overlaps && !ctx->frame->forward_on_fault))
		return WPL_DEFRAG_OVERLAP;
	if (datagram->n_pieces == wpl_unpack_image_of(ctx)->max_fragments)
		return WPL_DEFRAG_TOO_MANY;
	datagram->units += wpl_datagram_cover(map, datagram->reach, piece, true);
	wpl_datagram_append(ctx, datagram, fragment, view);
	return overlaps ? (uint32_t)WPL_DEFRAG_OVERLAP : WPL_NONE;
}

#endif
