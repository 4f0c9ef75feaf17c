/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The attachments of mail (RFC 5321, RFC 2046): each part with a file name, decoded, as a body.
 *
 * Only the client is read, line by line, and it is taken to get what it asks for. The side's `mail`
 * block holds the current line, and its pending block a part's header or its file.
 */
#ifndef WPL_PROTO_SMTP_H
#define WPL_PROTO_SMTP_H

#include "http_body.h"
#include "mime.h"

/* A longer line is taken in pieces of this size. */
#define WPL_SMTP_LINE_BYTES 1024u
#define WPL_SMTP_MAX_DEPTH 16u

enum wpl_smtp_state {
	WPL_SMTP_COMMANDS,
	WPL_SMTP_STARTING_TLS,
	WPL_SMTP_HEADER,
	WPL_SMTP_SKIPPING,
	/* Within a file. */
	WPL_SMTP_PLAIN,
	WPL_SMTP_BASE64,
	WPL_SMTP_QUOTED,
};

struct wpl_mail {
	uint8_t line[WPL_SMTP_LINE_BYTES + WPL_HEAP_SLACK];
	uint8_t decoded[WPL_SMTP_LINE_BYTES + WPL_HEAP_SLACK];
	struct {
		uint8_t len;
		uint8_t bytes[WPL_BOUNDARY_BYTES];
	} boundaries[WPL_SMTP_MAX_DEPTH];
};

/* What the side's spare fields hold here. `left` is the length of the line so far. */
#define WPL_SMTP_DEPTH(side) ((side)->header[0])
#define WPL_SMTP_MIDLINE(side) ((side)->header[1])
#define WPL_SMTP_OWES_BREAK(side) ((side)->header[2])

WPL_DP struct wpl_mail *wpl_mail_of(const struct wpl_parser *p, const struct wpl_proto_side *side)
{
	return (struct wpl_mail *)wpl_block(p, side->mail);
}

WPL_DP bool wpl_text_starts(struct wpl_text text, const uint8_t *word, uint32_t len)
{
	return text.len >= len && wpl_alike(text.data, word, len);
}

/* A field's value, in a header whose unfolded lines each follow a line feed. */
WPL_DP struct wpl_text wpl_smtp_field(struct wpl_text header, const uint8_t *name, uint32_t len)
{
	uint32_t at = wpl_min(wpl_find_word(header, 0, name, len) + len, header.len);

	return wpl_text_of(header.data + at, wpl_find_byte(header.data, at, header.len, '\n') - at);
}

WPL_DP void wpl_smtp_open_multipart(struct wpl_parser *p, struct wpl_proto_side *side,
                                    struct wpl_text boundary)
{
	uint32_t depth = WPL_SMTP_DEPTH(side), len = wpl_min(boundary.len, WPL_BOUNDARY_BYTES);

	if (depth == WPL_SMTP_MAX_DEPTH) {
		p->problems |= WPL_PROTO_TOO_LARGE;
		return;
	}
	wpl_mail_of(p, side)->boundaries[depth].len = (uint8_t)len;
	wpl_copy_bytes(wpl_mail_of(p, side)->boundaries[depth].bytes, boundary.data, len);
	wpl_group_sync();
	WPL_SMTP_DEPTH(side)++;
}

WPL_DP bool wpl_smtp_open_file(struct wpl_parser *p, struct wpl_proto_side *side,
                               struct wpl_text name)
{
	struct wpl_draft draft;
	struct wpl_span *names;

	side->message = wpl_draft_begin(p, &draft, name.len + 4 * (uint32_t)sizeof(*names));
	if (!side->message)
		return false;
	names = wpl_draft_list(&draft, WPL_BUF_FILE_NAME, 1);
	wpl_draft_list(&draft, WPL_BUF_FILE_DATA, 1);
	wpl_span_set(names, wpl_draft_add(&draft, name.data, name.len), name.len);
	wpl_draft_end(&draft, p->flow.transactions, 0, WPL_HTTP_IS_UPLOAD | WPL_HTTP_IS_NAMED);
	side->length = side->mark = 0;
	WPL_SMTP_OWES_BREAK(side) = false;
	return true;
}

/* A part's header is complete. Returns the state for its body. */
WPL_DP_COLD enum wpl_smtp_state wpl_smtp_part(struct wpl_parser *p, struct wpl_proto_side *side)
{
	struct wpl_text header = wpl_pending(p, side);
	struct wpl_text type = wpl_smtp_field(header, WPL_TEXT("\ncontent-type:"));
	struct wpl_text coding = wpl_smtp_field(header, WPL_TEXT("\ncontent-transfer-encoding:"));
	struct wpl_text boundary = wpl_http_parameter(type, WPL_TEXT("boundary="));
	struct wpl_text name = wpl_http_parameter(
		wpl_smtp_field(header, WPL_TEXT("\ncontent-disposition:")), WPL_TEXT("filename="));

	if (boundary.len) {
		wpl_smtp_open_multipart(p, side, boundary);
		return WPL_SMTP_SKIPPING;
	}
	if (wpl_find_word(type, 0, WPL_TEXT("message/rfc822")) < type.len)
		return WPL_SMTP_HEADER;
	if (!name.data)
		name = wpl_http_parameter(type, WPL_TEXT("name="));
	if (!name.data || !(p->config->wanted & WPL_BODY_BUFFERS) ||
	    !wpl_smtp_open_file(p, side, name))
		return WPL_SMTP_SKIPPING;
	if (wpl_find_word(coding, 0, WPL_TEXT("base64")) < coding.len)
		return WPL_SMTP_BASE64;
	return wpl_find_word(coding, 0, WPL_TEXT("quoted-printable")) < coding.len ? WPL_SMTP_QUOTED
	                                                                           : WPL_SMTP_PLAIN;
}

WPL_DP void wpl_smtp_header_line(struct wpl_parser *p, struct wpl_proto_side *side,
                                 struct wpl_text line, bool starts)
{
	if (starts && !line.len) {
		side->state = (uint8_t)wpl_smtp_part(p, side);
		wpl_pending_drop(p, side);
	} else if (side->pending_len + line.len >= WPL_HTTP_MAX_HEAD_BYTES) {
		p->problems |= WPL_PROTO_TOO_LARGE;
	} else {
		if (starts && !wpl_is_blank(line.data[0]))
			wpl_pending_add(p, side, WPL_TEXT("\n"));
		wpl_pending_add(p, side, line.data, line.len);
	}
}

/* The break after a file's last line belongs to the boundary, so each waits for the next line. */
WPL_DP void wpl_smtp_file_line(struct wpl_parser *p, struct wpl_proto_side *side,
                               struct wpl_text line)
{
	uint8_t *decoded = wpl_mail_of(p, side)->decoded;
	bool soft = side->state == WPL_SMTP_QUOTED && line.len && line.data[line.len - 1] == '=';
	uint32_t carry = (uint32_t)side->length;

	if (WPL_SMTP_OWES_BREAK(side))
		wpl_body_add(p, side, wpl_text_of(WPL_TEXT("\r\n")), 0);
	WPL_SMTP_OWES_BREAK(side) =
		side->state != WPL_SMTP_BASE64 && !soft && !WPL_SMTP_MIDLINE(side);
	line.len -= soft;
	if (side->state == WPL_SMTP_BASE64)
		line = wpl_text_of(decoded, wpl_mime_base64(line, decoded, &carry));
	else if (side->state == WPL_SMTP_QUOTED)
		line = wpl_text_of(decoded, wpl_mime_quoted(line, decoded));
	side->length = carry;
	wpl_group_sync();
	wpl_body_add(p, side, line, 0);
}

WPL_DP void wpl_smtp_end_part(const struct wpl_parser *p, struct wpl_proto_side *side,
                              enum wpl_smtp_state next)
{
	if (side->message)
		side->flags |= WPL_BODY_CLOSED;
	else
		wpl_pending_drop(p, side);
	side->state = (uint8_t)next;
}

/* Whether the line is the boundary of an open multipart, in which case it ends those within. */
WPL_DP bool wpl_smtp_boundary(struct wpl_parser *p, struct wpl_proto_side *side,
                              struct wpl_text line)
{
	const struct wpl_mail *mail = wpl_mail_of(p, side);

	if (!wpl_text_starts(line, WPL_TEXT("--")))
		return false;
	for (uint32_t depth = WPL_SMTP_DEPTH(side); depth--;) {
		uint32_t len = mail->boundaries[depth].len;
		bool last;

		if (line.len < len + 2 ||
		    !wpl_same(line.data + 2, mail->boundaries[depth].bytes, len))
			continue;
		last = wpl_text_starts(wpl_text_of(line.data + len + 2, line.len - len - 2),
		                       WPL_TEXT("--"));
		WPL_SMTP_DEPTH(side) = (uint8_t)(depth + !last);
		wpl_smtp_end_part(p, side, last ? WPL_SMTP_SKIPPING : WPL_SMTP_HEADER);
		return true;
	}
	return false;
}

WPL_DP void wpl_smtp_line(struct wpl_parser *p, struct wpl_proto_side *side, struct wpl_text line,
                          bool starts)
{
	if (side->state == WPL_SMTP_COMMANDS) {
		WPL_SMTP_DEPTH(side) = 0;
		if (starts && wpl_text_starts(line, WPL_TEXT("DATA")))
			side->state = WPL_SMTP_HEADER;
		else if (starts && wpl_text_starts(line, WPL_TEXT("STARTTLS")))
			side->state = WPL_SMTP_STARTING_TLS;
		return;
	}
	if (starts && wpl_text_is(line, WPL_TEXT("."))) {
		wpl_smtp_end_part(p, side, WPL_SMTP_COMMANDS);
		p->flow.transactions++;
		return;
	}
	if (starts && line.len && line.data[0] == '.')
		line = wpl_text_of(line.data + 1, line.len - 1);
	if (starts && wpl_smtp_boundary(p, side, line))
		return;
	if (side->state == WPL_SMTP_HEADER)
		wpl_smtp_header_line(p, side, line, starts);
	else if (side->state != WPL_SMTP_SKIPPING && !(side->flags & WPL_BODY_CLOSED))
		wpl_smtp_file_line(p, side, line);
}

WPL_DP void wpl_smtp_read(struct wpl_parser *p, struct wpl_proto_side *side,
                          struct wpl_proto_input *in)
{
	uint32_t kept = (uint32_t)side->left, room = WPL_SMTP_LINE_BYTES - kept,
		 len = wpl_min(in->len, room);
	uint32_t end = wpl_find_byte(in->data, 0, len, '\n');
	struct wpl_text line = wpl_text_of(in->data, kept + end);
	bool starts = !WPL_SMTP_MIDLINE(side), whole = end < len || len == room;

	wpl_group_sync();
	if (kept || !whole) {
		line.data = wpl_mail_of(p, side)->line;
		wpl_copy_bytes(wpl_mail_of(p, side)->line + kept, in->data, end);
		wpl_group_sync();
	}
	wpl_consume(in, end + (end < len));
	side->left = whole ? 0 : line.len;
	if (!whole)
		return;
	WPL_SMTP_MIDLINE(side) = end == len;
	line.len -= line.len && line.data[line.len - 1] == '\r';
	wpl_smtp_line(p, side, line, starts);
}

WPL_DP enum wpl_parsed wpl_smtp_yield(struct wpl_parser *p, struct wpl_proto_side *side)
{
	enum wpl_parsed parsed = wpl_body_yield(p, side);

	p->unit.kind = WPL_UNIT_SMTP_FILE;
	p->unit.flags |= p->unit.body_seen ? 0 : WPL_UNIT_FIRST;
	p->unit.fresh = p->unit.present = WPL_BODY_BUFFERS;
	return parsed;
}

WPL_DP_COLD enum wpl_parsed wpl_smtp_step(struct wpl_parser *p, struct wpl_proto_side *side,
                                          struct wpl_proto_input *in)
{
	bool broken = in->gap || (!in->len && (in->flags & WPL_INPUT_END));

	if (side->flags & WPL_BODY_YIELDED) {
		wpl_pending_drop(p, side);
		wpl_block_free(p, &side->message);
		side->flags = 0;
		side->state =
			side->state >= WPL_SMTP_PLAIN ? (uint8_t)WPL_SMTP_SKIPPING : side->state;
	}
	if (broken && side->message)
		side->flags |= WPL_BODY_CLOSED;
	if (side->flags & WPL_BODY_CLOSED)
		return wpl_smtp_yield(p, side);
	in->gap = 0;
	if (side != p->flow.sides)
		wpl_consume(in, in->len);
	if (!in->len)
		return p->config->eager && side->message && side->pending_len > side->mark
		               ? wpl_smtp_yield(p, side)
		               : WPL_PARSED_ALL;
	if (side->state == WPL_SMTP_STARTING_TLS) {
		side->state = WPL_SMTP_COMMANDS;
		if (in->data[0] < ' ')
			wpl_parser_reset(p);
		return WPL_PARSED_STEP;
	}
	if (!side->mail)
		side->mail = wpl_block_take(p, sizeof(struct wpl_mail));
	if (side->mail)
		wpl_smtp_read(p, side, in);
	else
		side->state = WPL_SIDE_STOPPED;
	return WPL_PARSED_STEP;
}

#endif
