/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * HTTP/1: where messages begin and end (RFC 9112, 6 and 7), and which response answers which
 * request.
 *
 * Bytes between messages are malformed. Before a request they are skipped line by line; before a
 * response they are yielded as a body without a head, since a client may show them. After a gap
 * they are skipped in silence. Trailers are skipped.
 */
#ifndef WPL_PROTO_HTTP_H
#define WPL_PROTO_HTTP_H

#include "http_body.h"

#define WPL_HTTP_MAX_WAITING 512u
#define WPL_HTTP_MARK "HTTP/"
#define WPL_HTTP_MARK_BYTES 5u

#define WPL_HTTP_LINE_BUFFERS                                                                      \
	(WPL_BUF_BIT(WPL_BUF_HTTP_METHOD) | WPL_BUF_BIT(WPL_BUF_HTTP_URI) |                        \
	 WPL_BUF_BIT(WPL_BUF_HTTP_URI_RAW) | WPL_BUF_BIT(WPL_BUF_HTTP_PROTOCOL) |                  \
	 WPL_BUF_BIT(WPL_BUF_HTTP_REQUEST_LINE))

enum wpl_http_state {
	WPL_HTTP_IDLE,
	WPL_HTTP_FIRST_LINE, /* of what may be a request */
	WPL_HTTP_STRAY,      /* bytes before a response */
	WPL_HTTP_HEAD,
	WPL_HTTP_HEAD_EXCESS, /* what a head has beyond its limit */
	WPL_HTTP_SIZED,
	WPL_HTTP_UNTIL_CLOSE,
	WPL_HTTP_CHUNK_START,
	WPL_HTTP_CHUNK_SIZE,
	WPL_HTTP_CHUNK_EXTENSION,
	WPL_HTTP_CHUNK,
	WPL_HTTP_CHUNK_END,
	WPL_HTTP_TRAILER,
	/* These need no input. */
	WPL_HTTP_FINISH,
	WPL_HTTP_RETIRE,
};

/* A side's flags, besides the body's. */
#define WPL_HTTP_LOST 32u      /* since a gap */
#define WPL_HTTP_PAIRED 64u    /* a response to `oldest`; a request that is in the waiting line */
#define WPL_HTTP_UNLOGGED 128u /* an interim response, or stray bytes */

/* What the current line holds so far, kept in a side's `inner_len`. */
enum wpl_http_line_state {
	WPL_LINE_EMPTY,
	WPL_LINE_RETURN,
	WPL_LINE_TEXT,
};

/* The number of bytes up to the end of the first empty line, or 0. */
WPL_DP_CALL uint32_t wpl_http_find_empty_line(struct wpl_proto_side *side, const uint8_t *data,
                                              uint32_t len)
{
	for (uint32_t at = 0; at < len;) {
		uint32_t end;

		/* A group skips the line breaks that text follows. */
		if (WPL_GROUP > 1 && side->inner_len == WPL_LINE_TEXT && len - at > 3) {
			WPL_FIND(at, i, at, len - 3, data[i] == '\n' && data[i + 1] <= '\r');
		}
		end = wpl_find_byte(data, at, len, '\n');

		if (end > at)
			side->inner_len = side->inner_len == WPL_LINE_EMPTY && end == at + 1 &&
			                                  data[at] == '\r'
			                          ? WPL_LINE_RETURN
			                          : WPL_LINE_TEXT;
		if (end == len)
			break;
		if (side->inner_len != WPL_LINE_TEXT)
			return end + 1;
		side->inner_len = WPL_LINE_EMPTY;
		at = end + 1;
	}
	return 0;
}

WPL_DP enum wpl_parsed wpl_http_go(struct wpl_proto_side *side, enum wpl_http_state state)
{
	side->state = (uint8_t)state;
	return WPL_PARSED_STEP;
}

WPL_DP void wpl_http_note_stray(struct wpl_parser *p, const struct wpl_proto_side *side)
{
	if (!(side->flags & WPL_HTTP_LOST))
		p->problems |= WPL_PROTO_MALFORMED;
}

/* The first run of digits, as libhtp reads it. False if there is none, or it is too long. */
WPL_DP bool wpl_http_length(struct wpl_text text, uint64_t *length)
{
	uint32_t at = 0;

	while (at < text.len && !wpl_is_decimal(text.data[at]))
		at++;
	if (at == text.len)
		return false;
	for (*length = 0; at < text.len && wpl_is_decimal(text.data[at]); at++) {
		if (*length >> 59)
			return false;
		*length = *length * 10 + (uint32_t)(text.data[at] - '0');
	}
	return true;
}

/* Whether the response turns the connection into something else. */
WPL_DP bool wpl_http_switches(const struct wpl_message *response, const struct wpl_message *request)
{
	return response->number == 101 ||
	       (request && (request->flags & WPL_HTTP_IS_CONNECT) && response->number / 100 == 2);
}

WPL_DP const struct wpl_message *wpl_http_answered(const struct wpl_parser *p)
{
	return p->flow.sides[1].flags & WPL_HTTP_PAIRED ? wpl_message_at(p, p->flow.oldest) : NULL;
}

/* The state in which the side's message goes on after its head. */
WPL_DP_CALL enum wpl_http_state wpl_http_framing(struct wpl_parser *p, struct wpl_proto_side *side)
{
	const struct wpl_message *message = wpl_message_at(p, side->message);
	struct wpl_text coding = wpl_field_of(message, WPL_FIELD_TRANSFER_ENCODING);
	struct wpl_text length = wpl_field_of(message, WPL_BUF_HTTP_CONTENT_LEN);
	bool response = side != p->flow.sides;

	if (response) {
		const struct wpl_message *request = wpl_http_answered(p);
		uint32_t status = message->number;

		if (status / 100 == 1 && status != 101)
			side->flags |= WPL_HTTP_UNLOGGED;
		if (status / 100 == 1 || status == 204 || status == 304 ||
		    wpl_http_switches(message, request) ||
		    (request && (request->flags & WPL_HTTP_IS_HEAD)))
			return WPL_HTTP_FINISH;
	}
	wpl_body_begin(p, side);
	if (coding.len && wpl_find_word(coding, 0, WPL_TEXT("chunked")) < coding.len)
		return WPL_HTTP_CHUNK_START;
	if (length.data && wpl_http_length(length, &side->left))
		return side->left ? WPL_HTTP_SIZED : WPL_HTTP_FINISH;
	if (length.data)
		p->problems |= WPL_PROTO_MALFORMED;
	return response ? WPL_HTTP_UNTIL_CLOSE : WPL_HTTP_FINISH;
}

WPL_DP void wpl_http_enqueue(struct wpl_parser *p, uint32_t request)
{
	struct wpl_proto_flow *flow = &p->flow;

	if (flow->waiting++)
		wpl_message_at(p, flow->newest)->later = request;
	else
		flow->oldest = request;
	flow->newest = request;
	wpl_group_sync();
}

/* A request that is answered before it has ended is left to its side. */
WPL_DP_CALL void wpl_http_dequeue(struct wpl_parser *p)
{
	struct wpl_proto_flow *flow = &p->flow;
	uint32_t request = flow->oldest;

	flow->oldest = wpl_message_at(p, request)->later;
	flow->sides[1].flags &= (uint8_t)~WPL_HTTP_PAIRED;
	if (!--flow->waiting)
		flow->newest = 0;
	if (request == flow->sides[0].message)
		flow->sides[0].flags &= (uint8_t)~WPL_HTTP_PAIRED;
	else
		wpl_block_free(p, &request);
}

/* A client that awaited leave to send its body, and is refused, does not send it. */
WPL_DP void wpl_http_refuse_body(struct wpl_parser *p, const struct wpl_message *response)
{
	struct wpl_proto_side *client = &p->flow.sides[0];

	if (response->number / 100 == 4 && client->state == WPL_HTTP_SIZED && !client->length &&
	    client->message == p->flow.oldest &&
	    wpl_field_of(wpl_message_at(p, client->message), WPL_FIELD_EXPECT).data)
		client->state = WPL_HTTP_FINISH;
}

/* The head is complete, or is all there will be. */
WPL_DP_CALL enum wpl_parsed wpl_http_accept(struct wpl_parser *p, struct wpl_proto_side *side,
                                            struct wpl_text text)
{
	struct wpl_proto_flow *flow = &p->flow;
	bool response = side != flow->sides;
	const struct wpl_message *request = response ? wpl_message_at(p, flow->oldest) : NULL;
	uint32_t first = side->preview ? 0 : WPL_UNIT_FIRST;

	wpl_block_free(p, &side->preview);
	side->message = text.len ? wpl_http_head_parse(p, text, response, request) : 0;
	wpl_pending_drop(p, side);
	if (!side->message) {
		side->flags = WPL_HTTP_LOST;
		return wpl_http_go(side, WPL_HTTP_IDLE);
	}
	side->flags = !response || request ? WPL_HTTP_PAIRED : 0;
	flow->transactions += !request;
	if (response)
		wpl_http_refuse_body(p, wpl_message_at(p, side->message));
	else
		wpl_http_enqueue(p, side->message);
	side->state = (uint8_t)wpl_http_framing(p, side);
	return wpl_yield(p, side, side->message, WPL_UNIT_HTTP_HEAD, first);
}

/* Keep bytes of a head for later, or else give the head up. */
WPL_DP void wpl_http_keep(struct wpl_parser *p, struct wpl_proto_side *side,
                          struct wpl_proto_input *in, uint32_t bytes)
{
	if (!wpl_pending_add(p, side, in->data, bytes)) {
		wpl_pending_drop(p, side);
		wpl_block_free(p, &side->preview);
		side->flags = WPL_HTTP_LOST;
		side->state = WPL_HTTP_IDLE;
	}
	wpl_consume(in, bytes);
}

WPL_DP enum wpl_parsed wpl_http_head(struct wpl_parser *p, struct wpl_proto_side *side,
                                     struct wpl_proto_input *in)
{
	uint32_t room = WPL_HTTP_MAX_HEAD_BYTES - side->pending_len, len = wpl_min(in->len, room);
	uint32_t end = wpl_http_find_empty_line(side, in->data, len);
	enum wpl_parsed parsed;

	if (!end && len < room) {
		wpl_http_keep(p, side, in, len);
		return WPL_PARSED_STEP;
	}
	parsed = wpl_http_accept(p, side, wpl_gather_last(p, side, in, end ? end : len));
	if (!end && side->message) {
		p->problems |= WPL_PROTO_TOO_LARGE;
		side->header[0] = side->state;
		side->state = WPL_HTTP_HEAD_EXCESS;
	}
	return parsed;
}

WPL_DP_CALL bool wpl_http_is_request_line(struct wpl_text line)
{
	return wpl_http_is_method(wpl_text_of(line.data, wpl_find_white(line, 0, true))) ||
	       wpl_find_word(line, 0, WPL_TEXT(WPL_HTTP_MARK)) < line.len;
}

/* The line is judged where it lies if it is whole, and is left for wpl_http_head() to take. */
WPL_DP enum wpl_parsed wpl_http_first_line(struct wpl_parser *p, struct wpl_proto_side *side,
                                           struct wpl_proto_input *in)
{
	uint32_t room = WPL_HTTP_MAX_HEAD_BYTES - side->pending_len, len = wpl_min(in->len, room);
	uint32_t end = wpl_find_byte(in->data, 0, len, '\n');
	struct wpl_text line = wpl_text_of(in->data, end);

	if (side->pending_len || (end == len && len < room)) {
		wpl_http_keep(p, side, in, end);
		if (side->state == WPL_HTTP_IDLE || (end == len && len < room))
			return WPL_PARSED_STEP;
		line = wpl_pending(p, side);
		end = 0;
	}
	side->inner_len = WPL_LINE_TEXT;
	if (wpl_http_is_request_line(line))
		return wpl_http_go(side, WPL_HTTP_HEAD);
	wpl_http_note_stray(p, side);
	wpl_pending_drop(p, side);
	wpl_consume(in, end);
	return wpl_http_go(side, WPL_HTTP_IDLE);
}

WPL_DP_CALL void wpl_http_add_stray(struct wpl_parser *p, struct wpl_proto_side *side,
                                    struct wpl_text bytes)
{
	wpl_http_note_stray(p, side);
	if (side->state == WPL_HTTP_IDLE && !(side->flags & WPL_HTTP_LOST)) {
		side->message = wpl_http_head_parse(p, wpl_text_of(bytes.data, 0), 1,
		                                    wpl_message_at(p, p->flow.oldest));
		side->flags = WPL_HTTP_UNLOGGED;
		wpl_body_begin(p, side);
	}
	side->state = WPL_HTTP_STRAY;
	if (side->message)
		wpl_body_add(p, side, bytes, 0);
}

/* Look for a response's first bytes, of which `header` holds those that have matched. */
WPL_DP enum wpl_parsed wpl_http_seek_response(struct wpl_parser *p, struct wpl_proto_side *side,
                                              struct wpl_proto_input *in)
{
	const uint8_t *mark = (const uint8_t *)WPL_HTTP_MARK;
	bool idle = side->state == WPL_HTTP_IDLE;
	uint8_t c = in->data[0], expected = mark[side->header_len];

	side->inner_len = WPL_LINE_TEXT;
	if (idle && !side->header_len && in->len >= WPL_HTTP_MARK_BYTES &&
	    wpl_alike(in->data, mark, WPL_HTTP_MARK_BYTES))
		return wpl_http_go(side, WPL_HTTP_HEAD);
	if (c == expected || (idle && c == wpl_to_lower(expected))) {
		side->header[side->header_len++] = c;
		wpl_consume(in, 1);
		if (side->header_len == WPL_HTTP_MARK_BYTES)
			side->state = WPL_HTTP_FINISH;
	} else if (side->header_len) {
		wpl_http_add_stray(p, side, wpl_text_of(side->header, side->header_len));
		side->header_len = 0;
	} else {
		uint32_t len = wpl_find_byte(in->data, 1, in->len, mark[0]);

		wpl_http_add_stray(p, side, wpl_text_of(in->data, len));
		wpl_consume(in, len);
	}
	return WPL_PARSED_STEP;
}

WPL_DP enum wpl_parsed wpl_http_idle(struct wpl_parser *p, struct wpl_proto_side *side,
                                     struct wpl_proto_input *in)
{
	if (!side->header_len && wpl_is_white(in->data[0])) {
		wpl_consume(in, wpl_find_white(wpl_text_of(in->data, in->len), 0, false));
		return WPL_PARSED_STEP;
	}
	return side == p->flow.sides ? wpl_http_go(side, WPL_HTTP_FIRST_LINE)
	                             : wpl_http_seek_response(p, side, in);
}

/* Bytes of a body or a chunk have passed, seen or not. */
WPL_DP void wpl_http_advance(struct wpl_proto_side *side, uint32_t bytes)
{
	side->length += bytes;
	if (side->state == WPL_HTTP_UNTIL_CLOSE)
		return;
	side->left -= bytes;
	if (!side->left)
		side->state = side->state == WPL_HTTP_SIZED ? WPL_HTTP_FINISH : WPL_HTTP_CHUNK_END;
}

WPL_DP enum wpl_parsed wpl_http_body(struct wpl_parser *p, struct wpl_proto_side *side,
                                     struct wpl_proto_input *in)
{
	bool endless = side->state == WPL_HTTP_UNTIL_CLOSE;
	uint32_t len = endless || in->len < side->left ? in->len : (uint32_t)side->left;

	if (!(side->flags & WPL_BODY_CLOSED) &&
	    (side->flags & (WPL_BODY_GZIP | WPL_BODY_DEFLATE))) {
		if (p->work >= WPL_INFLATE_TURN_BYTES)
			return WPL_PARSED_PAUSE;
		len = wpl_min(len, WPL_INFLATE_TURN_BYTES);
	}
	wpl_body_add(p, side, wpl_text_of(in->data, len), endless ? 0 : side->left - len);
	wpl_consume(in, len);
	wpl_http_advance(side, len);
	return WPL_PARSED_STEP;
}

/* A response that is not chunked as it claims runs until the close. */
WPL_DP enum wpl_parsed wpl_http_chunk_size(struct wpl_parser *p, struct wpl_proto_side *side,
                                           struct wpl_proto_input *in)
{
	uint32_t digit = wpl_hex_value(in->data[0]);

	if (side->state == WPL_HTTP_CHUNK_START)
		side->left = 0;
	if (digit < 16 && !(side->left >> 56)) {
		side->left = side->left * 16 + digit;
		side->state = WPL_HTTP_CHUNK_SIZE;
	} else if (digit == 16 && side->state == WPL_HTTP_CHUNK_SIZE) {
		return wpl_http_go(side, WPL_HTTP_CHUNK_EXTENSION);
	} else if (!wpl_is_white(in->data[0])) {
		p->problems |= WPL_PROTO_MALFORMED;
		return wpl_http_go(side,
		                   side == p->flow.sides ? WPL_HTTP_FINISH : WPL_HTTP_UNTIL_CLOSE);
	}
	wpl_consume(in, 1);
	side->length++;
	return WPL_PARSED_STEP;
}

/* The rest of the line with a chunk's size, or of the one that ends its bytes. */
WPL_DP enum wpl_parsed wpl_http_chunk_line(struct wpl_proto_side *side, struct wpl_proto_input *in)
{
	uint32_t end = wpl_find_byte(in->data, 0, in->len, '\n'), len = wpl_min(end + 1, in->len);

	side->length += len;
	wpl_consume(in, len);
	if (end == len)
		return WPL_PARSED_STEP;
	side->inner_len = WPL_LINE_EMPTY;
	if (side->state == WPL_HTTP_CHUNK_END)
		return wpl_http_go(side, WPL_HTTP_CHUNK_START);
	return wpl_http_go(side, side->left ? WPL_HTTP_CHUNK : WPL_HTTP_TRAILER);
}

WPL_DP enum wpl_parsed wpl_http_skip_lines(struct wpl_proto_side *side, struct wpl_proto_input *in)
{
	uint32_t end = wpl_http_find_empty_line(side, in->data, in->len);

	wpl_consume(in, end ? end : in->len);
	if (end)
		side->state = side->state == WPL_HTTP_TRAILER ? (uint8_t)WPL_HTTP_FINISH
		                                              : side->header[0];
	return WPL_PARSED_STEP;
}

/* Yield the end of the oldest request, which gets no response. It is dropped at the next step. */
WPL_DP enum wpl_parsed wpl_http_abandon(struct wpl_parser *p)
{
	p->flow.abandoned = true;
	return wpl_yield_end(p, p->flow.sides, p->flow.oldest, WPL_UNIT_HTTP_END);
}

WPL_DP enum wpl_parsed wpl_http_finish(struct wpl_parser *p, struct wpl_proto_side *side)
{
	if (side->message && !(side->flags & WPL_BODY_CLOSED)) {
		side->flags |= WPL_BODY_CLOSED;
		return WPL_PARSED_STEP;
	}
	side->state = WPL_HTTP_RETIRE;
	if (side == p->flow.sides)
		return p->flow.waiting > WPL_HTTP_MAX_WAITING ? wpl_http_abandon(p)
		                                              : WPL_PARSED_STEP;
	if (!side->message || (side->flags & WPL_HTTP_UNLOGGED))
		return WPL_PARSED_STEP;
	return wpl_yield_end(p, side, side->message, WPL_UNIT_HTTP_END);
}

WPL_DP enum wpl_parsed wpl_http_retire(struct wpl_parser *p, struct wpl_proto_side *side)
{
	const struct wpl_message *message = wpl_message_at(p, side->message);
	bool response = side != p->flow.sides;

	if (response && message && wpl_http_switches(message, wpl_http_answered(p))) {
		uint8_t next = message->number == 101 ? WPL_PROTO_OTHER : WPL_PROTO_UNKNOWN;

		wpl_parser_reset(p);
		p->flow.proto = next;
		return WPL_PARSED_STEP;
	}
	if (response && (side->flags & (WPL_HTTP_PAIRED | WPL_HTTP_UNLOGGED)) == WPL_HTTP_PAIRED)
		wpl_http_dequeue(p);
	if (!response && (side->flags & WPL_HTTP_PAIRED))
		side->message = 0;
	wpl_block_free(p, &side->message);
	wpl_body_drop(p, side);
	side->flags &= WPL_HTTP_LOST;
	side->length = 0;
	side->state = WPL_HTTP_IDLE;
	if (side->header_len == WPL_HTTP_MARK_BYTES &&
	    wpl_pending_add(p, side, side->header, WPL_HTTP_MARK_BYTES))
		side->state = WPL_HTTP_HEAD;
	side->header_len = 0;
	return WPL_PARSED_STEP;
}

/* No more of the current message will come: yield what there is of it. */
WPL_DP enum wpl_parsed wpl_http_cut_short(struct wpl_parser *p, struct wpl_proto_side *side)
{
	side->header_len = 0;
	if (side->state == WPL_HTTP_HEAD ||
	    (side->state == WPL_HTTP_FIRST_LINE && wpl_http_is_request_line(wpl_pending(p, side))))
		return wpl_http_accept(p, side, wpl_pending(p, side));
	return wpl_http_go(side, WPL_HTTP_FINISH);
}

/* A gap within a body of known length ends its inspection, and the next message is still found. */
WPL_DP enum wpl_parsed wpl_http_gap(struct wpl_parser *p, struct wpl_proto_side *side,
                                    struct wpl_proto_input *in)
{
	if (side->state == WPL_HTTP_UNTIL_CLOSE ||
	    ((side->state == WPL_HTTP_SIZED || side->state == WPL_HTTP_CHUNK) &&
	     in->gap <= side->left)) {
		side->flags |= WPL_BODY_CLOSED;
		wpl_http_advance(side, in->gap);
	} else if (side->state != WPL_HTTP_IDLE) {
		return wpl_http_cut_short(p, side);
	} else {
		side->flags = WPL_HTTP_LOST;
		side->header_len = 0;
	}
	in->gap = 0;
	return WPL_PARSED_STEP;
}

/* Yield the pending request's line alone. */
WPL_DP_COLD enum wpl_parsed wpl_http_preview(struct wpl_parser *p, struct wpl_proto_side *side)
{
	struct wpl_text line = wpl_pending(p, side);

	line.len = wpl_find_byte(line.data, 0, line.len, '\n');
	side->preview = wpl_http_head_parse(p, line, 0, NULL);
	if (!side->preview)
		return WPL_PARSED_ALL;
	wpl_yield(p, side, side->preview, WPL_UNIT_HTTP_HEAD, WPL_UNIT_FIRST | WPL_UNIT_MORE);
	p->unit.fresh = p->unit.present &= WPL_HTTP_LINE_BUFFERS;
	return WPL_PARSED_UNIT;
}

WPL_DP enum wpl_parsed wpl_http_drained(struct wpl_parser *p, struct wpl_proto_side *side,
                                        const struct wpl_proto_input *in)
{
	if (in->flags & WPL_INPUT_END) {
		if (side->state != WPL_HTTP_IDLE)
			return wpl_http_cut_short(p, side);
		return in->direction && p->flow.waiting ? wpl_http_abandon(p) : WPL_PARSED_ALL;
	}
	if (p->config->eager && side == p->flow.sides && side->state == WPL_HTTP_HEAD &&
	    !side->preview)
		return wpl_http_preview(p, side);
	if (p->config->eager && side->message && side->pending_len > side->mark &&
	    !(side->flags & WPL_BODY_LAYERED))
		return wpl_body_yield(p, side);
	return WPL_PARSED_ALL;
}

WPL_DP enum wpl_parsed wpl_http_step(struct wpl_parser *p, struct wpl_proto_side *side,
                                     struct wpl_proto_input *in)
{
	if (p->flow.abandoned) {
		p->flow.abandoned = false;
		wpl_http_dequeue(p);
	}
	if ((side->flags & (WPL_BODY_CLOSED | WPL_BODY_YIELDED)) == WPL_BODY_CLOSED)
		return wpl_body_yield(p, side);
	if ((side->flags & WPL_BODY_YIELDED) && (side->pending || side->inflater))
		wpl_body_drop(p, side);
	if (side->state == WPL_HTTP_FINISH)
		return wpl_http_finish(p, side);
	if (side->state == WPL_HTTP_RETIRE)
		return wpl_http_retire(p, side);
	if (in->gap)
		return wpl_http_gap(p, side, in);
	if (!in->len)
		return wpl_http_drained(p, side, in);

	switch (side->state) {
	case WPL_HTTP_IDLE:
		return wpl_http_idle(p, side, in);
	case WPL_HTTP_FIRST_LINE:
		return wpl_http_first_line(p, side, in);
	case WPL_HTTP_STRAY:
		return wpl_http_seek_response(p, side, in);
	case WPL_HTTP_HEAD:
		return wpl_http_head(p, side, in);
	case WPL_HTTP_CHUNK_START:
	case WPL_HTTP_CHUNK_SIZE:
		return wpl_http_chunk_size(p, side, in);
	case WPL_HTTP_CHUNK_EXTENSION:
	case WPL_HTTP_CHUNK_END:
		return wpl_http_chunk_line(side, in);
	case WPL_HTTP_HEAD_EXCESS:
	case WPL_HTTP_TRAILER:
		return wpl_http_skip_lines(side, in);
	default:
		return wpl_http_body(p, side, in);
	}
}

#endif
