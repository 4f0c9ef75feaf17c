/* SPDX-License-Identifier: BSD-3-Clause */

/* DNS (RFC 1035, 4). Every message is a transaction, and its QR bit gives its direction. */
#ifndef WPL_PROTO_DNS_H
#define WPL_PROTO_DNS_H

#include "message.h"

#define WPL_DNS_HEADER_BYTES 12u
#define WPL_DNS_RESPONSE 0x8000u
/* Names beyond the legal 255 bytes are inspected too, up to this. */
#define WPL_DNS_NAME_BYTES 1025u
#define WPL_DNS_MAX_LABELS 256u
#define WPL_DNS_MAX_QUESTIONS 64u

/* A walk over the labels of a name, by any one thread. */
struct wpl_dns_name {
	uint32_t at;
	uint32_t end; /* of the name where it stands; final once the walk is over, and 0 if invalid
	               */
	uint32_t steps;
};

WPL_DP struct wpl_dns_name wpl_dns_name_at(uint32_t at)
{
	struct wpl_dns_name name = {at, 0, 0};

	return name;
}

/* False once there is no further label. */
WPL_DP bool wpl_dns_label(struct wpl_text message, struct wpl_dns_name *name,
                          struct wpl_text *label)
{
	while (name->at < message.len && name->steps++ < WPL_DNS_MAX_LABELS) {
		uint32_t len = message.data[name->at++];

		if (!len) {
			name->end = name->end ? name->end : name->at;
			return false;
		}
		if (len < 64 && len <= message.len - name->at) {
			*label = wpl_text_of(message.data + name->at, len);
			name->at += len;
			return true;
		}
		if (len < 0xc0 || name->at == message.len)
			break;
		name->end = name->end ? name->end : name->at + 1;
		name->at = (len & 0x3f) << 8 | message.data[name->at];
	}
	name->end = 0;
	return false;
}

/* Append the question's name, and return where the question ends, or 0. */
WPL_DP uint32_t wpl_dns_question(struct wpl_draft *draft, struct wpl_text message, uint32_t at)
{
	struct wpl_dns_name name = wpl_dns_name_at(at);
	uint32_t start = draft->used, limit = start + WPL_DNS_NAME_BYTES;
	struct wpl_text label;

	while (wpl_dns_label(message, &name, &label)) {
		if (draft->used > start && draft->used < limit)
			wpl_draft_put(draft, '.');
		wpl_draft_add(draft, label.data, wpl_min(label.len, limit - draft->used));
	}
	return name.end && name.end + 4 <= message.len ? name.end + 4 : 0;
}

/* Whether so many records lie within the message. */
WPL_DP bool wpl_dns_records_fit(struct wpl_text message, uint32_t at, uint32_t count)
{
	for (; count; count--) {
		while (at < message.len && message.data[at] && message.data[at] < 64)
			at += message.data[at] + 1u;
		if (at + 11 > message.len)
			return false;
		at += message.data[at] ? 2 : 1;
		if (at + 10 > message.len)
			return false;
		at += 10 + wpl_number_at(message.data + at + 8, 2);
	}
	return at <= message.len;
}

/* Returns the block, or 0 if not even the first question can be read. */
WPL_DP_CALL uint32_t wpl_dns_parse(struct wpl_parser *p, struct wpl_text text)
{
	uint32_t flags = wpl_number_at(text.data + 2, 2), asked = wpl_number_at(text.data + 4, 2);
	uint32_t most = wpl_min(asked, WPL_DNS_MAX_QUESTIONS), at = WPL_DNS_HEADER_BYTES, n = 0;
	struct wpl_draft draft;
	uint32_t handle =
		wpl_draft_begin(p, &draft, text.len + most * (WPL_DNS_NAME_BYTES + 8) + 16);
	struct wpl_span *names;

	if (!handle)
		return 0;
	wpl_draft_set(&draft, WPL_FIELD_DNS_MESSAGE, wpl_draft_add(&draft, text.data, text.len),
	              text.len);
	names = wpl_draft_list(&draft, WPL_BUF_DNS_QUERY, most);
	while (n < most && at) {
		uint32_t start = draft.used;

		at = wpl_dns_question(&draft, text, at);
		if (at)
			wpl_span_set(&names[n++], start, draft.used - start);
	}
	wpl_span_set(&names[n], 0, 0);
	if (n && !(flags & WPL_DNS_RESPONSE))
		draft.present |= WPL_BUF_BIT(WPL_BUF_DNS_QUERY);
	if (at && asked > most)
		p->problems |= WPL_PROTO_TOO_LARGE;
	else if (!at || !wpl_dns_records_fit(text, at,
	                                     wpl_number_at(text.data + 6, 2) +
	                                             wpl_number_at(text.data + 8, 2)))
		p->problems |= WPL_PROTO_MALFORMED;
	wpl_draft_end(&draft, p->flow.transactions, flags, 0);
	if (most && !n)
		wpl_block_free(p, &handle);
	return handle;
}

/* Whether a message of `len` bytes can hold what its header counts. */
WPL_DP bool wpl_dns_is_plausible(const uint8_t *header, uint32_t len)
{
	uint32_t entries = 0;

	if (len < WPL_DNS_HEADER_BYTES)
		return false;
	for (uint32_t at = 4; at < WPL_DNS_HEADER_BYTES; at += 2)
		entries += wpl_number_at(header + at, 2);
	return WPL_DNS_HEADER_BYTES + 5 * entries <= len;
}

WPL_DP enum wpl_parsed wpl_dns_accept(struct wpl_parser *p, struct wpl_proto_side *side,
                                      struct wpl_text text)
{
	if (text.len < WPL_DNS_HEADER_BYTES)
		p->problems |= WPL_PROTO_MALFORMED;
	else
		side->message = wpl_dns_parse(p, text);
	wpl_pending_drop(p, side);
	if (!side->message)
		return WPL_PARSED_STEP;
	p->flow.transactions++;
	wpl_yield(p, side, side->message, WPL_UNIT_DNS, WPL_UNIT_FIRST | WPL_UNIT_LOG);
	p->unit.direction = (p->unit.version & WPL_DNS_RESPONSE) != 0;
	return WPL_PARSED_UNIT;
}

/* Over TCP each message follows its length. After a gap the next byte is taken to start one. */
WPL_DP enum wpl_parsed wpl_dns_step(struct wpl_parser *p, struct wpl_proto_side *side,
                                    struct wpl_proto_input *in)
{
	uint32_t missing;

	wpl_block_free(p, &side->message);
	if (in->gap) {
		wpl_pending_drop(p, side);
		side->header_len = 0;
		in->gap = 0;
	}
	if (!in->len)
		return WPL_PARSED_ALL;
	if (in->flags & WPL_INPUT_DATAGRAM)
		return wpl_dns_accept(p, side, wpl_gather_last(p, side, in, in->len));
	if (side->header_len < 2) {
		side->header[side->header_len++] = in->data[0];
		wpl_consume(in, 1);
		return WPL_PARSED_STEP;
	}
	missing = wpl_number_at(side->header, 2) - side->pending_len;
	if (in->len >= missing) {
		side->header_len = 0;
		return wpl_dns_accept(p, side, wpl_gather_last(p, side, in, missing));
	}
	if (!wpl_pending_add(p, side, in->data, in->len))
		side->state = WPL_SIDE_STOPPED;
	wpl_consume(in, in->len);
	return WPL_PARSED_STEP;
}

#endif
