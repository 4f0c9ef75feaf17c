/* SPDX-License-Identifier: BSD-3-Clause */

/* Which parser a flow gets, by the first bytes of either direction. Only DNS goes by its port. */
#ifndef WPL_PROTO_DETECT_H
#define WPL_PROTO_DETECT_H

#include "dns.h"
#include "http.h"
#include "tls.h"

/* A direction that names no protocol is given up after this, unless the other has named one. */
#define WPL_DETECT_PATIENCE_BYTES 65536u

enum wpl_sender {
	WPL_SENDER_CLIENT,
	WPL_SENDER_SERVER,
	WPL_SENDER_EITHER,
};

struct wpl_guess {
	enum wpl_proto proto;
	enum wpl_sender sender;
};

WPL_DP struct wpl_guess wpl_guessed(enum wpl_proto proto, enum wpl_sender sender)
{
	struct wpl_guess guess = {proto, sender};

	return guess;
}

WPL_DP struct wpl_guess wpl_guess_tls(struct wpl_text start)
{
	const uint8_t *b = start.data;

	if (start.len <= WPL_TLS_RECORD_HEADER)
		return wpl_guessed(WPL_PROTO_UNKNOWN, WPL_SENDER_EITHER);
	if (wpl_tls_is_ssl2_hello(b, false))
		return wpl_guessed(WPL_PROTO_TLS, WPL_SENDER_EITHER);
	/* A server ignores the minor version of a hello's record (RFC 5246, E.1). */
	if (b[0] > WPL_TLS_DATA || b[1] != 3 ||
	    (b[2] > 4 && (b[0] != WPL_TLS_HANDSHAKE || b[5] != WPL_TLS_CLIENT_HELLO)))
		return wpl_guessed(WPL_PROTO_OTHER, WPL_SENDER_EITHER);
	if (b[0] == WPL_TLS_HANDSHAKE &&
	    (b[5] == WPL_TLS_CLIENT_HELLO || b[5] == WPL_TLS_SERVER_HELLO))
		return wpl_guessed(WPL_PROTO_TLS, b[5] == WPL_TLS_CLIENT_HELLO ? WPL_SENDER_CLIENT
		                                                               : WPL_SENDER_SERVER);
	return wpl_guessed(WPL_PROTO_TLS, WPL_SENDER_EITHER);
}

WPL_DP bool wpl_is_method_byte(uint8_t c)
{
	return (uint8_t)(wpl_to_lower(c) - 'a') < 26 || wpl_is_decimal(c) || c == '-' || c == '_';
}

/* A request starts with a known method, or, from one who speaks first, with any word and a path. */
WPL_DP struct wpl_guess wpl_guess_text(struct wpl_text start, bool speaks_first)
{
	const uint8_t *b = start.data;
	uint32_t first = 0, end, scheme;

	if (start.len >= 4 && wpl_same(b, WPL_TEXT("SSH-")))
		return wpl_guessed(WPL_PROTO_SSH, WPL_SENDER_EITHER);
	if (start.len >= 4 && (wpl_alike(b, WPL_TEXT("EHLO")) || wpl_alike(b, WPL_TEXT("HELO"))))
		return wpl_guessed(WPL_PROTO_SMTP, WPL_SENDER_CLIENT);
	while (first < start.len && wpl_is_white(b[first]))
		first++;
	for (end = first; end < start.len && wpl_is_method_byte(b[end]);)
		end++;
	if (end == start.len)
		return wpl_guessed(WPL_PROTO_UNKNOWN, WPL_SENDER_EITHER);
	if (wpl_text_is(wpl_text_of(b + first, end + 1 - first), WPL_TEXT(WPL_HTTP_MARK)))
		return wpl_guessed(WPL_PROTO_HTTP, WPL_SENDER_SERVER);
	if ((wpl_is_white(b[end]) || b[end] == '/') &&
	    wpl_http_is_method(wpl_text_of(b + first, end - first)))
		return wpl_guessed(WPL_PROTO_HTTP, WPL_SENDER_CLIENT);
	if (!speaks_first || !wpl_is_blank(b[end]))
		return wpl_guessed(WPL_PROTO_OTHER, WPL_SENDER_EITHER);
	while (end < start.len && wpl_is_blank(b[end]))
		end++;
	scheme = wpl_min(start.len - end, 5);
	if (!wpl_alike(b + end, (const uint8_t *)"http:", scheme))
		return wpl_guessed(b[end] == '/' ? WPL_PROTO_HTTP : WPL_PROTO_OTHER,
		                   WPL_SENDER_CLIENT);
	return scheme < 5 ? wpl_guessed(WPL_PROTO_UNKNOWN, WPL_SENDER_EITHER)
	                  : wpl_guessed(WPL_PROTO_HTTP, WPL_SENDER_CLIENT);
}

/* Once it is not WPL_PROTO_UNKNOWN, more bytes do not change it. */
WPL_DP struct wpl_guess wpl_guess_stream(struct wpl_text start, bool dns_port, bool speaks_first)
{
	bool record = (start.data[0] >= WPL_TLS_CHANGE_CIPHER && start.data[0] <= WPL_TLS_DATA) ||
	              start.data[0] >= 0x80;
	struct wpl_guess guess =
		record ? wpl_guess_tls(start) : wpl_guess_text(start, speaks_first);

	if (guess.proto != WPL_PROTO_OTHER || !dns_port)
		return guess;
	if (start.len < 2 + WPL_DNS_HEADER_BYTES)
		guess.proto = WPL_PROTO_UNKNOWN;
	else if (wpl_dns_is_plausible(start.data + 2, wpl_number_at(start.data, 2)))
		guess = wpl_guessed(WPL_PROTO_DNS, WPL_SENDER_EITHER);
	return guess;
}

WPL_DP enum wpl_parsed wpl_detect_datagram(struct wpl_parser *p)
{
	struct wpl_proto_input *in = &p->in;

	if (!(in->flags & WPL_INPUT_DNS_PORT)) {
		p->flow.proto = WPL_PROTO_OTHER;
	} else if (wpl_dns_is_plausible(in->data, in->len)) {
		p->flow.proto = WPL_PROTO_DNS;
	} else {
		p->problems |= WPL_PROTO_MALFORMED;
		wpl_consume(in, in->len);
	}
	return WPL_PARSED_STEP;
}

WPL_DP void wpl_detect_accept(struct wpl_proto_flow *flow, struct wpl_guess guess,
                              uint32_t direction)
{
	flow->proto = (uint8_t)guess.proto;
	if (guess.sender != WPL_SENDER_EITHER && (uint32_t)guess.sender != direction) {
		struct wpl_proto_side first = flow->sides[0];

		flow->sides[0] = flow->sides[1];
		flow->sides[1] = first;
		flow->reversed = true;
	}
	for (uint32_t i = 0; i < 2; i++) {
		struct wpl_proto_side *side = &flow->sides[i];

		side->left = 0;
		if (side->unnamed && guess.proto == WPL_PROTO_HTTP)
			side->flags = WPL_HTTP_LOST;
	}
}

/* Undecided bytes wait in the side's prefix, from where the parser will take them first. */
WPL_DP_CALL enum wpl_parsed wpl_detect_step(struct wpl_parser *p)
{
	struct wpl_proto_input *in = &p->in;
	struct wpl_proto_side *side = &p->flow.sides[in->direction];
	const struct wpl_proto_side *peer = &p->flow.sides[!in->direction];
	struct wpl_guess guess;
	uint32_t len;

	if (in->gap)
		side->prefix_len = 0;
	in->gap = 0;
	if (!in->len)
		return WPL_PARSED_ALL;
	if (in->flags & WPL_INPUT_DATAGRAM)
		return wpl_detect_datagram(p);
	if (side->unnamed) {
		side->left += in->len;
		if (side->left > WPL_DETECT_PATIENCE_BYTES)
			side->state = WPL_SIDE_STOPPED;
		wpl_consume(in, in->len);
		return WPL_PARSED_STEP;
	}
	/* Servers skip any number of empty lines, which would else fill the prefix. */
	if (!side->prefix_len && wpl_is_white(in->data[0]) && !(in->flags & WPL_INPUT_DNS_PORT)) {
		wpl_consume(in, wpl_find_white(wpl_text_of(in->data, in->len), 0, false));
		return WPL_PARSED_STEP;
	}
	len = wpl_min(in->len, WPL_PROTO_PREFIX_BYTES - side->prefix_len);
	WPL_ROLLED
	for (uint32_t i = 0; i < len; i++)
		side->prefix[side->prefix_len + i] = in->data[i];
	guess = wpl_guess_stream(wpl_text_of(side->prefix, side->prefix_len + len),
	                         in->flags & WPL_INPUT_DNS_PORT, !in->direction && !peer->unnamed);
	if (guess.sender == (in->direction ? WPL_SENDER_CLIENT : WPL_SENDER_SERVER) &&
	    !(in->flags & WPL_INPUT_MIDSTREAM))
		guess.proto = WPL_PROTO_OTHER;
	if (guess.proto == WPL_PROTO_UNKNOWN && side->prefix_len + len < WPL_PROTO_PREFIX_BYTES) {
		side->prefix_len += (uint8_t)len;
		wpl_consume(in, len);
	} else if (guess.proto <= WPL_PROTO_OTHER) {
		p->problems |= in->flags & WPL_INPUT_DNS_PORT ? WPL_PROTO_MALFORMED : 0;
		side->unnamed = true;
		side->left = side->prefix_len;
		side->prefix_len = 0;
		if (peer->unnamed)
			p->flow.proto = WPL_PROTO_OTHER;
	} else {
		wpl_detect_accept(&p->flow, guess, in->direction);
	}
	return WPL_PARSED_STEP;
}

#endif
