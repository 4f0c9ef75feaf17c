/* SPDX-License-Identifier: BSD-3-Clause */

/* Packing the current transaction into an event. details.h prints it on the host. */
#ifndef WPL_PROTO_DETAILS_DP_H
#define WPL_PROTO_DETAILS_DP_H

#include "details_layout.h"
#include "http.h"

/* The client's and the server's message: of the last unit, or else of the input's direction. */
WPL_DP void wpl_details_messages(const struct wpl_parser *p, const struct wpl_message **messages)
{
	const struct wpl_proto_flow *flow = &p->flow;
	const struct wpl_unit *unit = &p->unit;
	const struct wpl_message *last = unit->message;
	bool server = last ? unit->direction : p->in.direction != flow->reversed;

	messages[0] = wpl_message_at(p, flow->sides[0].message);
	messages[1] = wpl_message_at(p, flow->sides[1].message);
	if (flow->proto == WPL_PROTO_DNS) {
		messages[0] = last;
		messages[1] = NULL;
	} else if (flow->proto == WPL_PROTO_SMTP) {
		messages[0] = NULL;
	} else if (flow->proto == WPL_PROTO_HTTP && !server) {
		messages[0] = last          ? last
		              : messages[0] ? messages[0]
		                            : wpl_message_at(p, flow->newest);
		messages[1] = NULL;
	} else if (flow->proto == WPL_PROTO_HTTP) {
		messages[0] = wpl_http_answered(p);
	}
}

/* The fields to pack, the long ones last, as pairs of a field and its directions. */
WPL_DP const uint8_t *wpl_details_fields(void)
{
	static const uint8_t fields[] = {
		WPL_BUF_HTTP_METHOD,
		WPL_BUF_TO_SERVER,
		WPL_BUF_HTTP_PROTOCOL,
		WPL_BUF_TO_SERVER,
		WPL_BUF_HTTP_STAT_CODE,
		WPL_BUF_TO_CLIENT,
		WPL_BUF_HTTP_HOST,
		WPL_BUF_TO_SERVER,
		WPL_FIELD_PORT,
		WPL_BUF_TO_SERVER,
		WPL_BUF_HTTP_CONTENT_TYPE,
		WPL_BUF_TO_CLIENT,
		WPL_FIELD_CONTENT_RANGE,
		WPL_BUF_TO_CLIENT,
		WPL_FIELD_FORWARDED_FOR,
		WPL_BUF_TO_SERVER,
		WPL_BUF_HTTP_USER_AGENT,
		WPL_BUF_TO_SERVER,
		WPL_BUF_HTTP_URI_RAW,
		WPL_BUF_TO_SERVER,
		WPL_BUF_HTTP_REFERER,
		WPL_BUF_TO_SERVER,
		WPL_BUF_HTTP_LOCATION,
		WPL_BUF_TO_CLIENT,
		WPL_FIELD_DNS_MESSAGE,
		WPL_BUF_TO_SERVER,
		WPL_BUF_SSH_PROTO,
		WPL_BUF_BOTH_WAYS,
		WPL_BUF_SSH_SOFTWARE,
		WPL_BUF_BOTH_WAYS,
		WPL_BUF_TLS_SNI,
		WPL_BUF_TO_SERVER,
		WPL_BUF_TLS_CERT_SUBJECT,
		WPL_BUF_BOTH_WAYS,
		WPL_BUF_TLS_CERT_ISSUER,
		WPL_BUF_BOTH_WAYS,
		WPL_BUF_TLS_CERT_SERIAL,
		WPL_BUF_BOTH_WAYS,
		WPL_FIELD_NOT_BEFORE,
		WPL_BUF_BOTH_WAYS,
		WPL_FIELD_NOT_AFTER,
		WPL_BUF_BOTH_WAYS,
		WPL_BUF_JA3_STRING,
		WPL_BUF_TO_SERVER,
		WPL_BUF_JA3S_STRING,
		WPL_BUF_TO_CLIENT,
		WPL_BUF_TLS_CERTS,
		WPL_BUF_BOTH_WAYS,
		WPL_FIELDS,
	};

	return fields;
}

/* Returns the bytes used after this field. Of a chain, only the first certificate is packed. */
WPL_DP uint32_t wpl_details_add(uint32_t *to, uint32_t used, const struct wpl_message *message,
                                uint32_t field, bool server)
{
	struct wpl_span span = message->spans[field];
	uint32_t len, words;

	if (field == WPL_BUF_TLS_CERTS)
		span = *(const struct wpl_span *)((const uint8_t *)message + span.at);
	len = wpl_min(span.len, WPL_DETAILS_MAX_BYTES - used - 4);
	words = (len + 3) / 4;
	if (to) {
		to += used / 4;
		if (wpl_group_rank() == 0)
			to[0] = len | field << WPL_DETAIL_FIELD_SHIFT |
			        (server ? WPL_DETAIL_OF_SERVER : 0) |
			        (len < span.len ? WPL_DETAIL_IS_CUT : 0);
		WPL_SPREAD(i, words)
			to[1 + i] = (uint32_t)(wpl_eight_at((const uint8_t *)message + span.at +
			                                    4 * (size_t)i) &
			                       (((uint64_t)1 << 8 * wpl_min(len - 4 * i, 4)) - 1));
	}
	return used + 4 + 4 * words;
}

WPL_DP void wpl_details_header(const struct wpl_parser *p,
                               const struct wpl_message *const *messages, struct wpl_details *to)
{
	/* How much had been sent when a body is yielded depends on the cuts; its own size does not.
	 */
	uint64_t length = !messages[1]                      ? 0
	                  : p->unit.message && p->unit.body ? p->unit.body_len
	                                                    : p->flow.sides[1].length;
	struct wpl_details details = {p->flow.proto,           0, 0, 0, (uint32_t)length,
	                              (uint32_t)(length >> 32)};

	for (uint32_t side = 0; side < 2; side++) {
		if (!messages[side])
			continue;
		details.tx = messages[side]->tx;
		details.numbers |= (uint32_t)messages[side]->number << 16 * side;
		details.flags |= (uint32_t)messages[side]->flags << 16 * side;
	}
	*to = details;
}

/* The whole group calls. `to` is aligned to 4 bytes, and is only written. A barrier follows. */
WPL_DP_CALL uint32_t wpl_details_write(const struct wpl_parser *p, void *to)
{
	const struct wpl_message *messages[2];
	uint32_t used = sizeof(struct wpl_details);

	wpl_details_messages(p, messages);
	if (!messages[0] && !messages[1])
		return 0;
	if (to && wpl_group_rank() == 0)
		wpl_details_header(p, messages, (struct wpl_details *)to);
	for (const uint8_t *pair = wpl_details_fields(); pair[0] != WPL_FIELDS; pair += 2)
		for (uint32_t side = 2; side--;)
			if ((pair[1] >> side & 1) && messages[side] &&
			    (messages[side]->present & WPL_BUF_BIT(pair[0])) &&
			    used + 4 < WPL_DETAILS_MAX_BYTES)
				used = wpl_details_add((uint32_t *)to, used, messages[side],
				                       pair[0], side);
	wpl_group_sync();
	return used;
}

/* What wpl_details_write() will write: a multiple of 4, and 0 if there is no transaction. */
WPL_DP uint32_t wpl_details_bytes(const struct wpl_parser *p)
{
	return wpl_details_write(p, NULL);
}

#endif
