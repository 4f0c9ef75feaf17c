/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * TLS records, and the handshake messages that they carry in pieces of any size.
 *
 * A side is read until it starts to encrypt. Its first hello and first certificate chain count.
 */
#ifndef WPL_PROTO_TLS_H
#define WPL_PROTO_TLS_H

#include "tls_handshake.h"

#define WPL_TLS_RECORD_HEADER 5u
#define WPL_TLS_MESSAGE_HEADER 4u
#define WPL_TLS_MAX_MESSAGE_BYTES (128u * 1024)

enum wpl_tls_record {
	WPL_TLS_CHANGE_CIPHER = 20,
	WPL_TLS_ALERT = 21,
	WPL_TLS_HANDSHAKE = 22,
	WPL_TLS_DATA = 23,
	WPL_TLS_HEARTBEAT = 24,
};

enum wpl_tls_message {
	WPL_TLS_CLIENT_HELLO = 1,
	WPL_TLS_SERVER_HELLO = 2,
	WPL_TLS_SSL2_SERVER_HELLO = 4,
	WPL_TLS_CERTIFICATE = 11,
};

enum wpl_tls_state {
	WPL_TLS_READING,
	WPL_TLS_SKIPPING, /* the current handshake message */
	WPL_TLS_ENDING,
	WPL_TLS_ENDED,
};

WPL_DP uint32_t wpl_tls_seen(const struct wpl_parser *p, const struct wpl_proto_side *side)
{
	return side->message ? wpl_message_at(p, side->message)->flags : 0;
}

WPL_DP enum wpl_parsed wpl_tls_hello(struct wpl_parser *p, struct wpl_proto_side *side,
                                     struct wpl_text text)
{
	bool server = side != p->flow.sides;
	uint32_t version;

	side->message = wpl_tls_hello_parse(p, text, server);
	wpl_pending_drop(p, side);
	if (!side->message)
		return WPL_PARSED_STEP;
	version = wpl_message_at(p, side->message)->number;
	if (server && (version > WPL_TLS_1_2 || version == WPL_TLS_SSL2))
		side->state = WPL_TLS_ENDING;
	return wpl_yield(p, side, side->message, WPL_UNIT_TLS_HELLO, WPL_UNIT_FIRST);
}

WPL_DP enum wpl_parsed wpl_tls_chain(struct wpl_parser *p, struct wpl_proto_side *side,
                                     struct wpl_text text)
{
	uint32_t handle = wpl_tls_chain_parse(p, text, wpl_message_at(p, side->message));
	uint32_t flags = side->message ? 0 : WPL_UNIT_FIRST;

	wpl_pending_drop(p, side);
	if (!handle)
		return WPL_PARSED_STEP;
	wpl_block_free(p, &side->message);
	side->message = handle;
	wpl_yield(p, side, handle, WPL_UNIT_TLS_CERTIFICATES, flags);
	p->unit.fresh &= WPL_CERTIFICATE_BUFFERS;
	return WPL_PARSED_UNIT;
}

/* A message's header is complete. `mark` counts the bytes of it that are still to come. */
WPL_DP void wpl_tls_message_begin(struct wpl_parser *p, struct wpl_proto_side *side)
{
	const uint8_t *header = side->header + WPL_TLS_RECORD_HEADER;
	uint32_t hello = side == p->flow.sides ? WPL_TLS_CLIENT_HELLO : WPL_TLS_SERVER_HELLO;
	bool wanted = header[0] == WPL_TLS_CERTIFICATE
	                      ? !(wpl_tls_seen(p, side) & WPL_TLS_HAS_CERTIFICATES)
	                      : header[0] == hello && !side->message;

	side->mark = wpl_number_at(header + 1, 3);
	if (wanted && side->mark > WPL_TLS_MAX_MESSAGE_BYTES)
		p->problems |= WPL_PROTO_TOO_LARGE;
	side->state = wanted && side->mark <= WPL_TLS_MAX_MESSAGE_BYTES ? WPL_TLS_READING
	                                                                : WPL_TLS_SKIPPING;
	if (!side->mark)
		side->inner_len = 0;
}

WPL_DP enum wpl_parsed wpl_tls_handshake(struct wpl_parser *p, struct wpl_proto_side *side,
                                         struct wpl_proto_input *in)
{
	uint32_t len = wpl_min(wpl_min(in->len, (uint32_t)side->left), side->mark);

	if (side->inner_len < WPL_TLS_MESSAGE_HEADER) {
		side->header[WPL_TLS_RECORD_HEADER + side->inner_len++] = in->data[0];
		wpl_consume(in, 1);
		side->left--;
		if (side->inner_len == WPL_TLS_MESSAGE_HEADER)
			wpl_tls_message_begin(p, side);
		return WPL_PARSED_STEP;
	}
	side->left -= len;
	side->mark -= len;
	if (!side->mark)
		side->inner_len = 0;
	if (side->state == WPL_TLS_READING && !side->mark) {
		struct wpl_text text = wpl_gather_last(p, side, in, len);

		return side->header[WPL_TLS_RECORD_HEADER] == WPL_TLS_CERTIFICATE
		               ? wpl_tls_chain(p, side, text)
		               : wpl_tls_hello(p, side, text);
	}
	if (side->state == WPL_TLS_READING &&
	    !(wpl_pending_reserve(p, side, side->pending_len + len + side->mark) &&
	      wpl_pending_add(p, side, in->data, len)))
		side->state = WPL_TLS_SKIPPING;
	wpl_consume(in, len);
	return WPL_PARSED_STEP;
}

/* An SSLv2 record has a length of two bytes with the top bit set, and then its message's type. */
WPL_DP bool wpl_tls_is_ssl2_hello(const uint8_t *header, bool server)
{
	return (header[0] & 0x80) && (header[0] > 0x80 || header[1] >= 9) &&
	       (server ? header[2] == WPL_TLS_SSL2_SERVER_HELLO && header[3] <= 1
	               : header[2] == WPL_TLS_CLIENT_HELLO &&
	                         (header[3] == 3 || wpl_number_at(header + 3, 2) == WPL_TLS_SSL2));
}

/* A record's header is complete. */
WPL_DP enum wpl_parsed wpl_tls_record_begin(struct wpl_parser *p, struct wpl_proto_side *side)
{
	const uint8_t *header = side->header;
	bool ssl2 = wpl_tls_seen(p, p->flow.sides) &&
	            wpl_message_at(p, p->flow.sides[0].message)->number == WPL_TLS_SSL2;

	side->header_len = 0;
	if (!side->message && wpl_tls_is_ssl2_hello(header, side != p->flow.sides)) {
		side->left = (wpl_number_at(header, 2) & 0x7fff) - 3;
		return wpl_tls_hello(p, side, wpl_text_of(NULL, 0));
	}
	side->left = wpl_number_at(header + 3, 2);
	if (header[0] < WPL_TLS_CHANGE_CIPHER || header[0] > WPL_TLS_HEARTBEAT || header[1] != 3) {
		p->problems |= ssl2 ? 0 : WPL_PROTO_MALFORMED;
		side->state = WPL_TLS_ENDING;
	} else if (header[0] == WPL_TLS_CHANGE_CIPHER || header[0] == WPL_TLS_DATA) {
		side->state = WPL_TLS_ENDING;
	}
	return WPL_PARSED_STEP;
}

/* The server's end brings the record, if it got as far as a hello. */
WPL_DP enum wpl_parsed wpl_tls_end(struct wpl_parser *p, struct wpl_proto_side *side)
{
	if (side->state == WPL_TLS_ENDED || side == p->flow.sides || !side->message) {
		side->state = WPL_SIDE_STOPPED;
		return WPL_PARSED_STEP;
	}
	side->state = WPL_TLS_ENDED;
	return wpl_yield_end(p, side, side->message, WPL_UNIT_TLS_END);
}

WPL_DP enum wpl_parsed wpl_tls_step(struct wpl_parser *p, struct wpl_proto_side *side,
                                    struct wpl_proto_input *in)
{
	if (side->state >= WPL_TLS_ENDING || in->gap || (!in->len && (in->flags & WPL_INPUT_END)))
		return wpl_tls_end(p, side);
	if (!in->len)
		return WPL_PARSED_ALL;
	if (!side->left) {
		side->header[side->header_len++] = in->data[0];
		wpl_consume(in, 1);
		return side->header_len == WPL_TLS_RECORD_HEADER ? wpl_tls_record_begin(p, side)
		                                                 : WPL_PARSED_STEP;
	}
	if (side->header[0] != WPL_TLS_HANDSHAKE) {
		uint32_t len = wpl_min(in->len, (uint32_t)side->left);

		side->left -= len;
		wpl_consume(in, len);
		return WPL_PARSED_STEP;
	}
	return wpl_tls_handshake(p, side, in);
}

#endif
