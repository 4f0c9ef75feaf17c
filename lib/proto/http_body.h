/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * An HTTP body: decoded into the side's pending block, up to the limit, and yielded whole.
 *
 * The limit also bounds what a compression bomb can cost. One is reported when it reaches the limit
 * from very little input, or spends its blocks on nothing.
 */
#ifndef WPL_PROTO_HTTP_BODY_H
#define WPL_PROTO_HTTP_BODY_H

#include <assert.h>

#include "http_head.h"
#include "inflate.h"

/* A side's flags. */
#define WPL_BODY_CLOSED 1u  /* takes no more bytes */
#define WPL_BODY_YIELDED 2u /* for the last time */
#define WPL_BODY_DEFLATE 4u /* "deflate", which is sent bare or wrapped */
#define WPL_BODY_GZIP 8u
#define WPL_BODY_LAYERED 16u /* compressed twice */

static_assert(WPL_GROUP == 1 || sizeof(struct wpl_codes) <= sizeof(struct wpl_near), "too large");

/* DEFLATE reaches 1,032; text seldom passes 20. */
#define WPL_BOMB_RATIO 256u
/* Compressed bytes in one turn. */
#define WPL_INFLATE_TURN_BYTES 16384u

#define WPL_BODY_BUFFERS (WPL_BUF_BIT(WPL_BUF_FILE_DATA) | WPL_BUF_BIT(WPL_BUF_FILE_NAME))

WPL_DP uint32_t wpl_body_limit(const struct wpl_parser *p, const struct wpl_proto_side *side)
{
	return wpl_min(p->config->body_bytes[side != p->flow.sides], WPL_PROTO_MAX_BODY_BYTES);
}

/* "x-gzip" and the like count too. Other codings, such as br, are inspected as they are. */
WPL_DP uint32_t wpl_body_codings(struct wpl_text header)
{
	uint32_t flags = 0;

	for (uint32_t at = 0; at < header.len;) {
		struct wpl_text name =
			wpl_text_of(header.data, wpl_find_byte(header.data, at, header.len, ','));
		uint32_t coding =
			wpl_find_word(name, at, WPL_TEXT("gzip")) < name.len      ? WPL_BODY_GZIP
			: wpl_find_word(name, at, WPL_TEXT("deflate")) < name.len ? WPL_BODY_DEFLATE
										  : 0;

		if (coding)
			flags = flags ? coding | WPL_BODY_LAYERED : coding;
		at = name.len + 1;
	}
	return flags;
}

/* The side's message is followed by a body. */
WPL_DP void wpl_body_begin(struct wpl_parser *p, struct wpl_proto_side *side)
{
	uint64_t buffers = WPL_BODY_BUFFERS |
	                   (side == p->flow.sides ? WPL_BUF_BIT(WPL_BUF_HTTP_REQUEST_BODY) : 0);

	side->flags |= (uint8_t)wpl_body_codings(
		wpl_field_of(wpl_message_at(p, side->message), WPL_FIELD_CONTENT_ENCODING));
	if (!(p->config->wanted & buffers))
		side->flags |= WPL_BODY_CLOSED;
	side->mark = 0;
}

WPL_DP bool wpl_body_start_inflater(struct wpl_parser *p, struct wpl_proto_side *side, bool wrapped)
{
	if (!side->inflater)
		side->inflater = wpl_block_take(p, sizeof(struct wpl_inflater));
	if (side->inflater)
		wpl_inflate_start((struct wpl_inflater *)wpl_block(p, side->inflater), wrapped);
	return side->inflater != 0;
}

/* Returns whether the body can take more. */
WPL_DP_CALL bool wpl_body_inflate(struct wpl_parser *p, struct wpl_proto_side *side,
                                  struct wpl_text packed)
{
	uint32_t limit = wpl_body_limit(p, side), guess = wpl_min(packed.len, limit) * 8;
	struct wpl_inflation z;

	z.inflater = (struct wpl_inflater *)wpl_block(p, side->inflater);
	z.codes = WPL_GROUP > 1 ? (struct wpl_codes *)p->near : &z.inflater->codes;
	z.in = packed.data;
	z.in_at = 0;
	z.in_len = packed.len;
	do {
		if (side->pending_len >= limit)
			return false;
		if (side->pending_len + WPL_INFLATE_OVERRUN >= wpl_block_room(side->pending) &&
		    !wpl_pending_reserve(p, side,
		                         wpl_min(3 * side->pending_len + guess + 1, limit) +
		                                 WPL_INFLATE_OVERRUN))
			return false;
		z.out = wpl_block(p, side->pending);
		z.out_len = side->pending_len;
		z.out_limit = wpl_min(wpl_block_room(side->pending) - WPL_INFLATE_OVERRUN, limit);
		wpl_inflate(&z);
		p->inflated += z.state.plain ? 0 : wpl_min(z.out_len, limit) - side->pending_len;
		side->pending_len = wpl_min(z.out_len, limit);
	} while (z.out_len >= z.out_limit && z.out_len < limit);

	if (z.state.step == WPL_INFLATE_INVALID || z.state.plain)
		p->problems |= WPL_PROTO_MALFORMED;
	if (z.state.step == WPL_INFLATE_WASTEFUL ||
	    (z.out_len >= limit && (z.state.taken - z.state.n_bits / 8) * WPL_BOMB_RATIO < limit))
		p->problems |= WPL_PROTO_BOMB;
	return z.state.step < WPL_INFLATE_DONE && z.out_len < limit;
}

/* `coming` more bytes are known to follow these. */
WPL_DP_CALL void wpl_body_add(struct wpl_parser *p, struct wpl_proto_side *side,
                              struct wpl_text bytes, uint64_t coming)
{
	uint32_t limit = wpl_body_limit(p, side);
	bool open = side->pending_len < limit;

	if ((side->flags & WPL_BODY_CLOSED) || !bytes.len)
		return;
	if (open && (side->flags & (WPL_BODY_GZIP | WPL_BODY_DEFLATE))) {
		p->work += bytes.len;
		open = (side->inflater ||
		        wpl_body_start_inflater(p, side, side->flags & WPL_BODY_GZIP)) &&
		       wpl_body_inflate(p, side, bytes);
	} else if (open) {
		uint64_t expected = side->pending_len + coming + bytes.len;

		open = wpl_pending_reserve(p, side,
		                           expected < limit ? (uint32_t)expected : limit) &&
		       wpl_pending_add(p, side, bytes.data,
		                       wpl_min(bytes.len, limit - side->pending_len)) &&
		       side->pending_len < limit;
	}
	if (!open)
		side->flags |= WPL_BODY_CLOSED;
}

/* What the outer layer gave is inflated again, in one go. */
WPL_DP void wpl_body_inner_layer(struct wpl_parser *p, struct wpl_proto_side *side)
{
	struct wpl_text packed = wpl_pending(p, side);
	struct wpl_text codings =
		wpl_field_of(wpl_message_at(p, side->message), WPL_FIELD_CONTENT_ENCODING);
	uint32_t outer = side->pending;

	side->pending = side->pending_len = 0;
	if (wpl_body_start_inflater(p, side,
	                            wpl_find_word(codings, 0, WPL_TEXT("deflate")) == codings.len))
		wpl_body_inflate(p, side, packed);
	wpl_block_free(p, &outer);
}

/* Where "--boundary" is next, or the body's end. */
WPL_DP uint32_t wpl_find_boundary(struct wpl_text body, uint32_t from, struct wpl_text boundary)
{
	uint32_t found;

	WPL_FIND(found, i, from, body.len,
	         body.data[i] == '-' && boundary.len + 2 <= body.len - i &&
	                 body.data[i + 1] == '-' &&
	                 wpl_same(body.data + i + 2, boundary.data, boundary.len));
	return found;
}

/* List the parts that have a file name (RFC 7578), and return their number. */
WPL_DP_COLD uint32_t wpl_body_list_parts(struct wpl_message *message, struct wpl_text body,
                                         struct wpl_text boundary)
{
	struct wpl_span *names = wpl_list_of(message, WPL_BUF_FILE_NAME);
	struct wpl_span *files = wpl_list_of(message, WPL_BUF_FILE_DATA);
	uint32_t n = 0;

	for (uint32_t at = wpl_find_boundary(body, 0, boundary);
	     at < body.len && n < WPL_HTTP_MAX_FILES;) {
		struct wpl_text name = {NULL, 0}, line;
		uint32_t start = at, end;

		do {
			line = wpl_next_line(body, &start);
			if (!name.data)
				name = wpl_http_parameter(line, WPL_TEXT("filename="));
		} while (line.len);
		at = end = wpl_find_boundary(body, start, boundary);
		if (!name.data)
			continue;
		if (n == WPL_HTTP_MAX_FILES - 1)
			end = body.len;
		else if (end < body.len && end >= start + 2 && body.data[end - 2] == '\r')
			end -= 2;
		wpl_span_set(&names[n], WPL_SPAN_IN_BODY | (uint32_t)(name.data - body.data),
		             name.len);
		wpl_span_set(&files[n++], WPL_SPAN_IN_BODY | start, end - start);
	}
	return n;
}

/* The longest that RFC 2046 allows. It bounds the cost of the search. */
#define WPL_BOUNDARY_BYTES 70u

/* List the body's files in its message, and return the buffers that it gives. */
WPL_DP uint64_t wpl_body_list(struct wpl_message *message, struct wpl_text body, bool request)
{
	struct wpl_text boundary = {NULL, 0};
	uint32_t files = !request || (message->flags & WPL_HTTP_IS_UPLOAD);
	uint32_t names = files && (message->flags & WPL_HTTP_IS_NAMED);

	if (request && files)
		boundary = wpl_http_parameter(wpl_field_of(message, WPL_BUF_HTTP_CONTENT_TYPE),
		                              WPL_TEXT("boundary="));
	wpl_group_sync();
	if (boundary.len)
		files = names = wpl_body_list_parts(
			message, body,
			wpl_text_of(boundary.data, wpl_min(boundary.len, WPL_BOUNDARY_BYTES)));
	else if (files)
		wpl_span_set(wpl_list_of(message, WPL_BUF_FILE_DATA), WPL_SPAN_IN_BODY, body.len);
	wpl_span_set(wpl_list_of(message, WPL_BUF_FILE_DATA) + files, 0, 0);
	wpl_span_set(wpl_list_of(message, WPL_BUF_FILE_NAME) + names, 0, 0);
	wpl_span_set(&message->spans[WPL_BUF_HTTP_REQUEST_BODY], WPL_SPAN_IN_BODY, body.len);
	wpl_group_sync();
	return (request ? WPL_BUF_BIT(WPL_BUF_HTTP_REQUEST_BODY) : 0) |
	       (files ? WPL_BUF_BIT(WPL_BUF_FILE_DATA) : 0) |
	       (names ? WPL_BUF_BIT(WPL_BUF_FILE_NAME) : 0);
}

/* Yield the body so far, or for the last time once it is closed. `mark` is what has been seen. */
WPL_DP_CALL enum wpl_parsed wpl_body_yield(struct wpl_parser *p, struct wpl_proto_side *side)
{
	struct wpl_unit *unit = &p->unit;
	bool last = side->flags & WPL_BODY_CLOSED;

	if (last)
		side->flags |= WPL_BODY_YIELDED;
	if (side->pending_len && (side->flags & WPL_BODY_LAYERED))
		wpl_body_inner_layer(p, side);
	if (!side->pending_len)
		return WPL_PARSED_STEP;
	wpl_yield(p, side, side->message, WPL_UNIT_HTTP_BODY, last ? 0 : WPL_UNIT_MORE);
	unit->body = wpl_block(p, side->pending);
	unit->body_len = side->pending_len;
	unit->body_seen = side->mark;
	unit->fresh = wpl_body_list(wpl_message_at(p, side->message), wpl_pending(p, side),
	                            side == p->flow.sides);
	unit->present |= unit->fresh;
	side->mark = side->pending_len;
	return WPL_PARSED_UNIT;
}

WPL_DP void wpl_body_drop(const struct wpl_parser *p, struct wpl_proto_side *side)
{
	wpl_pending_drop(p, side);
	wpl_block_free(p, &side->inflater);
}

#endif
