/* SPDX-License-Identifier: BSD-3-Clause */

/* A parsed message in one block: where each field lies, and then the fields' bytes. */
#ifndef WPL_PROTO_MESSAGE_H
#define WPL_PROTO_MESSAGE_H

#include "heap.h"

/* Fields that no rule sees. They are numbered on from the buffers. */
enum wpl_field {
	WPL_FIELD_PATH = WPL_BUFFERS,
	WPL_FIELD_PORT,
	WPL_FIELD_FORWARDED_FOR,
	WPL_FIELD_CONTENT_RANGE,
	WPL_FIELD_CONTENT_ENCODING,
	WPL_FIELD_TRANSFER_ENCODING,
	WPL_FIELD_DISPOSITION,
	WPL_FIELD_EXPECT,
	WPL_FIELD_DNS_MESSAGE,
	WPL_FIELD_NOT_BEFORE,
	WPL_FIELD_NOT_AFTER,
	WPL_FIELDS,
};

#define WPL_ALL_BUFFERS (WPL_BUF_BIT(WPL_BUFFERS) - 1)

/* The span of such a buffer leads to a list of spans, ended by one that is at 0. */
#define WPL_LISTED_BUFFERS                                                                         \
	(WPL_BUF_BIT(WPL_BUF_HTTP_REQUEST_HEADER) | WPL_BUF_BIT(WPL_BUF_HTTP_RESPONSE_HEADER) |    \
	 WPL_BUF_BIT(WPL_BUF_FILE_DATA) | WPL_BUF_BIT(WPL_BUF_FILE_NAME) |                         \
	 WPL_BUF_BIT(WPL_BUF_DNS_QUERY) | WPL_BUF_BIT(WPL_BUF_TLS_CERTS))

#define WPL_SPAN_IN_BODY 0x80000000u

struct wpl_span {
	uint32_t at; /* from the message's start, or with WPL_SPAN_IN_BODY from the body's */
	uint32_t len;
};

struct wpl_message {
	uint64_t present;
	uint32_t used;  /* bytes of the block */
	uint32_t later; /* the next request in line */
	uint32_t tx;
	uint16_t number; /* HTTP status, TLS version or DNS flags */
	uint16_t flags;  /* the protocol's own */
	struct wpl_span spans[WPL_FIELDS];
};

/* A message while it is written. Its maker has reckoned the most that it can need. */
struct wpl_draft {
	struct wpl_message *message;
	uint64_t present;
	uint32_t used;
};

WPL_DP struct wpl_message *wpl_message_at(const struct wpl_parser *p, uint32_t handle)
{
	return handle ? (struct wpl_message *)wpl_block(p, handle) : NULL;
}

/* Not for a listed buffer. Empty, with NULL data, if it is absent. */
WPL_DP struct wpl_text wpl_field_of(const struct wpl_message *message, uint32_t field)
{
	if (!message || !(message->present & WPL_BUF_BIT(field)))
		return wpl_text_of(NULL, 0);
	return wpl_text_of((const uint8_t *)message + message->spans[field].at,
	                   message->spans[field].len);
}

WPL_DP struct wpl_span *wpl_list_of(struct wpl_message *message, uint32_t buffer)
{
	return (struct wpl_span *)((uint8_t *)message + message->spans[buffer].at);
}

/* Returns the block, or 0. */
WPL_DP uint32_t wpl_draft_begin(struct wpl_parser *p, struct wpl_draft *draft, uint32_t bytes)
{
	uint32_t most = (uint32_t)sizeof(struct wpl_message) + bytes,
		 handle = wpl_block_take(p, most);

	if (handle && most + WPL_HEAP_SLACK < wpl_block_room(handle))
		wpl_heap_forbid(wpl_block(p, handle) + most + WPL_HEAP_SLACK,
		                wpl_block_room(handle) - most - WPL_HEAP_SLACK);
	draft->message = wpl_message_at(p, handle);
	draft->present = 0;
	draft->used = sizeof(struct wpl_message);
	return handle;
}

WPL_DP uint8_t *wpl_draft_at(const struct wpl_draft *draft, uint32_t at)
{
	return (uint8_t *)draft->message + at;
}

/* Append bytes, and return where they are. They can be read after a barrier. */
WPL_DP uint32_t wpl_draft_add(struct wpl_draft *draft, const uint8_t *data, uint32_t len)
{
	uint32_t at = draft->used;

	wpl_copy_bytes(wpl_draft_at(draft, at), data, len);
	draft->used += len;
	return at;
}

WPL_DP void wpl_draft_put(struct wpl_draft *draft, uint8_t byte)
{
	*wpl_draft_at(draft, draft->used++) = byte;
}

/* Set aside aligned room. */
WPL_DP void *wpl_draft_room(struct wpl_draft *draft, uint32_t bytes)
{
	uint32_t at = (draft->used + 7) & ~7u;

	draft->used = at + bytes;
	return wpl_draft_at(draft, at);
}

WPL_DP void wpl_span_set(struct wpl_span *span, uint32_t at, uint32_t len)
{
	span->at = at;
	span->len = len;
}

WPL_DP void wpl_draft_set(struct wpl_draft *draft, uint32_t field, uint32_t at, uint32_t len)
{
	wpl_span_set(&draft->message->spans[field], at, len);
	draft->present |= WPL_BUF_BIT(field);
}

/* The field is what was appended since `at`. */
WPL_DP void wpl_draft_close(struct wpl_draft *draft, uint32_t field, uint32_t at)
{
	wpl_draft_set(draft, field, at, draft->used - at);
}

/* The field is a part of what the message already holds. */
WPL_DP void wpl_draft_name(struct wpl_draft *draft, uint32_t field, const uint8_t *data,
                           uint32_t len)
{
	wpl_draft_set(draft, field, (uint32_t)(data - wpl_draft_at(draft, 0)), len);
}

WPL_DP struct wpl_text wpl_draft_field(const struct wpl_draft *draft, uint32_t field)
{
	const struct wpl_span *span = &draft->message->spans[field];

	if (!(draft->present & WPL_BUF_BIT(field)))
		return wpl_text_of(NULL, 0);
	return wpl_text_of(wpl_draft_at(draft, span->at), span->len);
}

/* Room for a listed buffer's spans and their end. The caller marks it as present. */
WPL_DP struct wpl_span *wpl_draft_list(struct wpl_draft *draft, uint32_t buffer, uint32_t most)
{
	uint32_t bytes = (most + 1) * (uint32_t)sizeof(struct wpl_span);
	struct wpl_span *list = (struct wpl_span *)wpl_draft_room(draft, bytes);

	wpl_span_set(&draft->message->spans[buffer], draft->used - bytes, 0);
	return list;
}

WPL_DP void wpl_draft_end(const struct wpl_draft *draft, uint32_t tx, uint32_t number,
                          uint32_t flags)
{
	struct wpl_message *message = draft->message;

	wpl_group_sync();
	message->present = draft->present;
	message->used = draft->used;
	message->later = 0;
	message->tx = tx;
	message->number = (uint16_t)number;
	message->flags = (uint16_t)flags;
	wpl_group_sync();
}

WPL_DP_CALL void wpl_parser_clear(struct wpl_parser *p)
{
	struct wpl_proto_flow *flow = &p->flow;

	while (flow->oldest) {
		uint32_t request = flow->oldest;

		flow->oldest = wpl_message_at(p, request)->later;
		if (request != flow->sides[0].message)
			wpl_block_free(p, &request);
	}
	WPL_ROLLED
	for (uint32_t i = 0; i < 2; i++) {
		wpl_block_free(p, &flow->sides[i].pending);
		wpl_block_free(p, &flow->sides[i].message);
		wpl_block_free(p, &flow->sides[i].inflater);
	}
	memset(flow, 0, sizeof(*flow));
}

/* Give the flow's blocks back, and start afresh: the next bytes name its protocol. */
WPL_DP void wpl_parser_reset(struct wpl_parser *p)
{
	wpl_parser_clear(p);
	wpl_group_rejoin();
}

/* Yield a message, with all its buffers fresh. */
WPL_DP enum wpl_parsed wpl_yield(struct wpl_parser *p, const struct wpl_proto_side *side,
                                 uint32_t handle, enum wpl_unit_kind kind, uint32_t flags)
{
	const struct wpl_message *message = wpl_message_at(p, handle);
	struct wpl_unit *unit = &p->unit;

	unit->present = message->present & WPL_ALL_BUFFERS;
	unit->fresh = unit->present;
	unit->message = message;
	unit->body = NULL;
	unit->body_len = 0;
	unit->body_seen = 0;
	unit->tx = message->tx;
	unit->version = message->number;
	unit->kind = (uint8_t)kind;
	unit->flags = (uint8_t)flags;
	unit->direction = side != p->flow.sides;
	return WPL_PARSED_UNIT;
}

/* Yield the end of a transaction, which offers no buffers. */
WPL_DP enum wpl_parsed wpl_yield_end(struct wpl_parser *p, const struct wpl_proto_side *side,
                                     uint32_t handle, enum wpl_unit_kind kind)
{
	wpl_yield(p, side, handle, kind, WPL_UNIT_LOG);
	p->unit.present = 0;
	p->unit.fresh = 0;
	return WPL_PARSED_UNIT;
}

WPL_DP const uint8_t *wpl_unit_bytes(const struct wpl_unit *unit)
{
	const struct wpl_message *message = unit->message;

	return (const uint8_t *)message;
}

WPL_DP struct wpl_bytes wpl_unit_span(const struct wpl_unit *unit, struct wpl_span span,
                                      uint32_t next)
{
	struct wpl_bytes bytes = {NULL, span.len, next};

	if (span.at & WPL_SPAN_IN_BODY)
		bytes.data = unit->body + (span.at & ~WPL_SPAN_IN_BODY);
	else if (span.at)
		bytes.data = wpl_unit_bytes(unit) + span.at;
	return bytes;
}

/* The instance after this one. Any one thread may call. */
WPL_DP struct wpl_bytes wpl_unit_another(const struct wpl_unit *unit, struct wpl_bytes bytes)
{
	struct wpl_span span = {0, 0};

	if (bytes.next)
		span = *(const struct wpl_span *)(wpl_unit_bytes(unit) + bytes.next);
	return wpl_unit_span(unit, span, bytes.next + (uint32_t)sizeof(span));
}

/* A buffer's first instance. Any one thread may call. */
WPL_DP struct wpl_bytes wpl_unit_buffer(const struct wpl_unit *unit, uint32_t buffer)
{
	struct wpl_bytes bytes = {NULL, 0, 0};

	if (!(unit->present & WPL_BUF_BIT(buffer)))
		return bytes;
	if (!(WPL_LISTED_BUFFERS & WPL_BUF_BIT(buffer)))
		return wpl_unit_span(unit, unit->message->spans[buffer], 0);
	bytes.next = unit->message->spans[buffer].at;
	return wpl_unit_another(unit, bytes);
}

#endif
