/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The buffers of an HTTP/1 head.
 *
 * As in Suricata, headers are written anew as "Name: value": folded lines are joined, repeated
 * names become one header with ", " between the values, and a line without a colon has an empty
 * name.
 */
#ifndef WPL_PROTO_HTTP_HEAD_H
#define WPL_PROTO_HTTP_HEAD_H

#include "uri.h"

#define WPL_HTTP_MAX_HEAD_BYTES 65000u
#define WPL_HTTP_MAX_LINES 1024u
/* Of a multipart upload. The last one takes in the rest of the body. */
#define WPL_HTTP_MAX_FILES 16u

/* A message's flags. */
#define WPL_HTTP_IS_HEAD 1u
#define WPL_HTTP_IS_CONNECT 2u
#define WPL_HTTP_IS_UPLOAD 4u /* POST or PUT */
#define WPL_HTTP_IS_NAMED 8u  /* the first file has its name in the message */

enum wpl_http_line_kind {
	WPL_LINE_NEW,
	WPL_LINE_REPEAT,
	WPL_LINE_FOLDED,
};

/* Places count from the head's start. */
struct wpl_http_line {
	uint16_t name, name_len;
	uint16_t value, value_len;
	uint16_t next; /* the line that goes on with this header, or 0 */
	uint16_t last; /* of its header, in the first line */
	uint16_t kind;
};

struct wpl_http_head {
	struct wpl_draft draft;
	struct wpl_text
		text; /* a copy: the message's own, which is its first bytes, or a near one */
	struct wpl_text first_line;
	struct wpl_text authority;
	struct wpl_http_line *lines;
	uint32_t n_lines;
	uint32_t current; /* the first line of the header that the last line belongs to */
	uint32_t direction;
	uint32_t flags;
	uint32_t status;
	uint32_t problems;
};

WPL_DP_CALL bool wpl_http_is_method(struct wpl_text word)
{
	static const char methods[][17] = {"GET",
	                                   "POST",
	                                   "HEAD",
	                                   "PUT",
	                                   "CONNECT",
	                                   "OPTIONS",
	                                   "DELETE",
	                                   "PATCH",
	                                   "TRACE",
	                                   "PROPFIND",
	                                   "PROPPATCH",
	                                   "MKCOL",
	                                   "COPY",
	                                   "MOVE",
	                                   "LOCK",
	                                   "UNLOCK",
	                                   "CHECKOUT",
	                                   "UNCHECKOUT",
	                                   "CHECKIN",
	                                   "UPDATE",
	                                   "LABEL",
	                                   "REPORT",
	                                   "MKWORKSPACE",
	                                   "MKACTIVITY",
	                                   "MERGE",
	                                   "INVALID",
	                                   "VERSION-CONTROL",
	                                   "BASELINE-CONTROL"};
	uint32_t n = sizeof(methods) / sizeof(methods[0]), found;

	if (word.len < 3 || word.len >= sizeof(methods[0]))
		return false;
	WPL_FIND(found, i, 0, n,
	         !methods[i][word.len] && methods[i][word.len - 1] &&
	                 wpl_alike(word.data, (const uint8_t *)methods[i], word.len));
	return found < n;
}

/* The field that holds a header's value, or WPL_FIELDS. */
WPL_DP uint32_t wpl_http_field(const uint8_t *name, uint32_t len, uint32_t direction)
{
#define WPL_HEADER(name, directions, field)                                                        \
	{                                                                                          \
		name, sizeof(name) - 1, directions, field                                          \
	}
	static const struct {
		uint8_t name[20];
		uint8_t len, directions, field;
	} known[] = {
		WPL_HEADER("host", WPL_BUF_TO_SERVER, WPL_BUF_HTTP_HOST_RAW),
		WPL_HEADER("cookie", WPL_BUF_TO_SERVER, WPL_BUF_HTTP_COOKIE),
		WPL_HEADER("user-agent", WPL_BUF_TO_SERVER, WPL_BUF_HTTP_USER_AGENT),
		WPL_HEADER("accept", WPL_BUF_TO_SERVER, WPL_BUF_HTTP_ACCEPT),
		WPL_HEADER("accept-encoding", WPL_BUF_TO_SERVER, WPL_BUF_HTTP_ACCEPT_ENC),
		WPL_HEADER("accept-language", WPL_BUF_TO_SERVER, WPL_BUF_HTTP_ACCEPT_LANG),
		WPL_HEADER("referer", WPL_BUF_TO_SERVER, WPL_BUF_HTTP_REFERER),
		WPL_HEADER("x-forwarded-for", WPL_BUF_TO_SERVER, WPL_FIELD_FORWARDED_FOR),
		WPL_HEADER("expect", WPL_BUF_TO_SERVER, WPL_FIELD_EXPECT),
		WPL_HEADER("set-cookie", WPL_BUF_TO_CLIENT, WPL_BUF_HTTP_COOKIE),
		WPL_HEADER("location", WPL_BUF_TO_CLIENT, WPL_BUF_HTTP_LOCATION),
		WPL_HEADER("server", WPL_BUF_TO_CLIENT, WPL_BUF_HTTP_SERVER),
		WPL_HEADER("content-range", WPL_BUF_TO_CLIENT, WPL_FIELD_CONTENT_RANGE),
		WPL_HEADER("content-disposition", WPL_BUF_TO_CLIENT, WPL_FIELD_DISPOSITION),
		WPL_HEADER("connection", WPL_BUF_BOTH_WAYS, WPL_BUF_HTTP_CONNECTION),
		WPL_HEADER("content-type", WPL_BUF_BOTH_WAYS, WPL_BUF_HTTP_CONTENT_TYPE),
		WPL_HEADER("content-length", WPL_BUF_BOTH_WAYS, WPL_BUF_HTTP_CONTENT_LEN),
		WPL_HEADER("content-encoding", WPL_BUF_BOTH_WAYS, WPL_FIELD_CONTENT_ENCODING),
		WPL_HEADER("transfer-encoding", WPL_BUF_BOTH_WAYS, WPL_FIELD_TRANSFER_ENCODING),
	};
#undef WPL_HEADER
	uint32_t n = sizeof(known) / sizeof(known[0]), found, odd;

	if (!len || len > sizeof(known[0].name))
		return WPL_FIELDS;
	/* The length and both ends tell these names apart. */
	WPL_FIND(found, i, 0, n,
	         known[i].len == len && known[i].name[0] == wpl_to_lower(name[0]) &&
	                 known[i].name[len - 1] == wpl_to_lower(name[len - 1]));
	if (found == n || !(known[found].directions >> direction & 1))
		return WPL_FIELDS;
	WPL_FIND(odd, i, 0, len, known[found].name[i] != wpl_to_lower(name[i]));
	return odd == len ? known[found].field : (uint32_t)WPL_FIELDS;
}

/* The field is a part of the head's text. */
WPL_DP void wpl_http_name(struct wpl_http_head *head, uint32_t field, const uint8_t *data,
                          uint32_t len)
{
	wpl_draft_set(&head->draft, field,
	              (uint32_t)sizeof(struct wpl_message) + (uint32_t)(data - head->text.data),
	              len);
}

/* The line at `*at` without its ending, which is stepped over. */
WPL_DP struct wpl_text wpl_next_line(struct wpl_text text, uint32_t *at)
{
	uint32_t end = wpl_find_byte(text.data, *at, text.len, '\n');
	struct wpl_text line = wpl_text_of(text.data + *at, end - *at);

	*at = wpl_min(end + 1, text.len);
	while (line.len && line.data[line.len - 1] == '\r')
		line.len--;
	return line;
}

/* The word at or after `*at`, which moves on to the next word. */
WPL_DP struct wpl_text wpl_next_word(struct wpl_text line, uint32_t *at)
{
	uint32_t start = wpl_find_white(line, *at, false), end = wpl_find_white(line, start, true);

	*at = wpl_find_white(line, end, false);
	return wpl_text_of(line.data + start, end - start);
}

/* The target runs up to the last word, so it may hold spaces. */
WPL_DP void wpl_http_request_line(struct wpl_http_head *head)
{
	struct wpl_draft *draft = &head->draft;
	struct wpl_text line = head->first_line, target;
	uint32_t at = 0, last = line.len;
	struct wpl_text method = wpl_next_word(line, &at);

	wpl_http_name(head, WPL_BUF_HTTP_REQUEST_LINE, line.data, line.len);
	wpl_http_name(head, WPL_BUF_HTTP_METHOD, method.data, method.len);
	if (wpl_text_is(method, WPL_TEXT("HEAD")))
		head->flags = WPL_HTTP_IS_HEAD;
	else if (wpl_text_is(method, WPL_TEXT("CONNECT")))
		head->flags = WPL_HTTP_IS_CONNECT;
	else if (wpl_text_is(method, WPL_TEXT("POST")) || wpl_text_is(method, WPL_TEXT("PUT")))
		head->flags = WPL_HTTP_IS_UPLOAD;
	if (at == line.len)
		return;
	while (wpl_is_white(line.data[last - 1]))
		last--;
	target = wpl_text_of(line.data + at, last - at);
	while (last > at && !wpl_is_white(line.data[last - 1]))
		last--;
	if (last > at) {
		wpl_http_name(head, WPL_BUF_HTTP_PROTOCOL, line.data + last, line.len - last);
		for (target.len = last - at; wpl_is_white(target.data[target.len - 1]);)
			target.len--;
	}
	wpl_http_name(head, WPL_BUF_HTTP_URI_RAW, target.data, target.len);
	if (head->flags == WPL_HTTP_IS_CONNECT && target.data[0] != '/')
		head->authority = target;
	else
		head->authority = wpl_draft_uri(draft, target);
}

WPL_DP void wpl_http_status_line(struct wpl_http_head *head)
{
	struct wpl_text line = head->first_line;
	uint32_t at = 0;
	struct wpl_text protocol = wpl_next_word(line, &at), code = wpl_next_word(line, &at);

	wpl_http_name(head, WPL_BUF_HTTP_RESPONSE_LINE, line.data, line.len);
	wpl_http_name(head, WPL_BUF_HTTP_PROTOCOL, protocol.data, protocol.len);
	if (code.len)
		wpl_http_name(head, WPL_BUF_HTTP_STAT_CODE, code.data, code.len);
	if (at < line.len)
		wpl_http_name(head, WPL_BUF_HTTP_STAT_MSG, line.data + at, line.len - at);
	for (uint32_t i = 0; i < code.len && head->status < 1000; i++)
		head->status = wpl_is_decimal(code.data[i]) ? head->status * 10 + code.data[i] - '0'
		                                            : 1000;
	if (head->status < 100 || head->status > 999)
		head->problems |= WPL_PROTO_MALFORMED;
}

/* Add the next line to the end of the current header. */
WPL_DP void wpl_http_chain(const struct wpl_http_head *head)
{
	struct wpl_http_line *first = &head->lines[head->current],
			     *last = &head->lines[first->last];

	wpl_group_sync();
	first->last = last->next = (uint16_t)head->n_lines;
	wpl_group_sync();
}

WPL_DP void wpl_http_split(struct wpl_http_head *head, struct wpl_text line, bool folds_on)
{
	const struct wpl_http_line *lines = head->lines;
	uint32_t n = head->n_lines, start = (uint32_t)(line.data - head->text.data);
	uint32_t name = 0, name_end = 0, value = 0, earlier = head->current;
	bool folded = n && wpl_is_blank(line.data[0]);
	struct wpl_http_line entry;

	if (!folded) {
		while (name < line.len && wpl_is_blank(line.data[name]))
			name++;
		name_end = wpl_find_byte(line.data, name, line.len, ':');
		value = name_end + 1;
		if (name_end == line.len) {
			head->problems |= WPL_PROTO_MALFORMED;
			value = name_end = name;
		}
		while (name_end > name && wpl_is_blank(line.data[name_end - 1]))
			name_end--;
		WPL_FIND(earlier, i, 0, n,
		         lines[i].name_len == name_end - name && lines[i].kind == WPL_LINE_NEW &&
		                 wpl_alike(head->text.data + lines[i].name, line.data + name,
		                           name_end - name));
	}
	while ((!folded || !lines[n - 1].value_len) && value < line.len &&
	       wpl_is_blank(line.data[value]))
		value++;
	while (!folds_on && line.len > value && wpl_is_blank(line.data[line.len - 1]))
		line.len--;
	entry.name = (uint16_t)(start + name);
	entry.name_len = (uint16_t)(name_end - name);
	entry.value = (uint16_t)(start + value);
	entry.value_len = (uint16_t)(line.len - value);
	entry.next = 0;
	entry.last = (uint16_t)n;
	entry.kind = folded ? WPL_LINE_FOLDED : earlier < n ? WPL_LINE_REPEAT : WPL_LINE_NEW;
	head->lines[n] = entry;
	head->current = earlier;
	if (earlier < n)
		wpl_http_chain(head);
	head->n_lines++;
}

WPL_DP void wpl_draft_line_end(struct wpl_draft *draft)
{
	wpl_draft_put(draft, '\r');
	wpl_draft_put(draft, '\n');
}

/* Append "Name: value", and return its field. Of several lengths the first holds. */
WPL_DP uint32_t wpl_http_write_header(struct wpl_http_head *head, struct wpl_http_line line)
{
	struct wpl_draft *draft = &head->draft;
	uint32_t field =
		wpl_http_field(head->text.data + line.name, line.name_len, head->direction);
	uint32_t value;

	wpl_draft_add(draft, head->text.data + line.name, line.name_len);
	value = draft->used + 2;
	do {
		if (line.kind != WPL_LINE_FOLDED) {
			wpl_draft_put(draft, line.kind == WPL_LINE_NEW ? ':' : ',');
			wpl_draft_put(draft, ' ');
		}
		wpl_draft_add(draft, head->text.data + line.value, line.value_len);
		if (!line.next)
			break;
		line = head->lines[line.next];
	} while (field != WPL_BUF_HTTP_CONTENT_LEN || line.kind == WPL_LINE_FOLDED);
	if (field != WPL_FIELDS && !(field == WPL_BUF_HTTP_HOST_RAW && head->authority.data))
		wpl_draft_close(draft, field, value);
	return field;
}

/* http.start, which holds the value of every header, and http.header unless there is a cookie. */
WPL_DP void wpl_http_write_headers(struct wpl_http_head *head)
{
	struct wpl_draft *draft = &head->draft;
	uint32_t each =
		head->direction ? WPL_BUF_HTTP_RESPONSE_HEADER : WPL_BUF_HTTP_REQUEST_HEADER;
	struct wpl_span *list = wpl_draft_list(draft, each, head->n_lines);
	uint32_t start = wpl_draft_add(draft, head->first_line.data, head->first_line.len);
	uint32_t first = draft->used + 2, cookie = 0, after_cookie = 0, end;

	wpl_draft_line_end(draft);
	for (uint32_t i = 0; i < head->n_lines; i++) {
		uint32_t at = draft->used;

		if (head->lines[i].kind != WPL_LINE_NEW)
			continue;
		if (wpl_http_write_header(head, head->lines[i]) == WPL_BUF_HTTP_COOKIE) {
			cookie = at;
			after_cookie = draft->used + 2;
		}
		wpl_span_set(list++, at, draft->used - at);
		wpl_draft_line_end(draft);
	}
	wpl_span_set(list, 0, 0);
	end = draft->used;
	if (head->n_lines) {
		draft->present |= WPL_BUF_BIT(each);
		wpl_draft_line_end(draft);
	}
	wpl_draft_close(draft, WPL_BUF_HTTP_START, start);
	wpl_group_sync();
	if (cookie) {
		first = wpl_draft_add(draft, wpl_draft_at(draft, first), cookie - first);
		wpl_draft_add(draft, wpl_draft_at(draft, after_cookie), end - after_cookie);
		end = draft->used;
	}
	if (end > first)
		wpl_draft_set(draft, WPL_BUF_HTTP_HEADER, first, end - first);
}

WPL_DP void wpl_http_write_names(struct wpl_http_head *head)
{
	struct wpl_draft *draft = &head->draft;
	uint32_t start = draft->used;

	wpl_draft_line_end(draft);
	for (uint32_t i = 0; i < head->n_lines; i++) {
		if (head->lines[i].kind != WPL_LINE_NEW)
			continue;
		wpl_draft_add(draft, head->text.data + head->lines[i].name,
		              head->lines[i].name_len);
		wpl_draft_line_end(draft);
	}
	wpl_draft_line_end(draft);
	wpl_draft_close(draft, WPL_BUF_HTTP_HEADER_NAMES, start);
}

/* The target's host counts before the header's (RFC 9112, 3.2.2). */
WPL_DP void wpl_http_write_host(struct wpl_http_head *head)
{
	struct wpl_draft *draft = &head->draft;
	struct wpl_text host = head->authority.data ? head->authority
	                                            : wpl_draft_field(draft, WPL_BUF_HTTP_HOST_RAW);
	uint32_t colon, at;

	if (!host.len)
		return;
	colon = host.data[0] == '[' ? wpl_find_byte(host.data, 0, host.len, ']') : 0;
	colon = wpl_find_byte(host.data, colon, host.len, ':');
	if (colon < host.len)
		wpl_draft_set(draft, WPL_FIELD_PORT,
		              wpl_draft_add(draft, host.data + colon + 1, host.len - colon - 1),
		              host.len - colon - 1);
	while (colon && (wpl_is_white(host.data[colon - 1]) ||
	                 (head->authority.data && host.data[colon - 1] == '.')))
		colon--;
	at = draft->used;
	WPL_SPREAD(i, colon)
		*wpl_draft_at(draft, at + i) = wpl_to_lower(host.data[i]);
	draft->used += colon;
	wpl_draft_close(draft, WPL_BUF_HTTP_HOST, at);
	if (head->authority.data)
		wpl_draft_close(draft, WPL_BUF_HTTP_HOST_RAW, at);
}

/* The value of `name=`, quoted or not, in a header. */
WPL_DP_CALL struct wpl_text wpl_http_parameter(struct wpl_text header, const uint8_t *name,
                                               uint32_t len)
{
	uint32_t at = wpl_find_word(header, 0, name, len) + len;
	bool quoted = at < header.len && header.data[at] == '"';

	if (at > header.len)
		return wpl_text_of(NULL, 0);
	at += quoted;
	return wpl_text_of(header.data + at,
	                   wpl_find_byte(header.data, at, header.len, quoted ? '"' : ';') - at);
}

/* Room to list the body's files. One that is not in parts is named by a header or by the path. */
WPL_DP void wpl_http_prepare_files(struct wpl_http_head *head, struct wpl_text path)
{
	struct wpl_draft *draft = &head->draft;
	uint32_t most = head->flags & WPL_HTTP_IS_UPLOAD ? WPL_HTTP_MAX_FILES : 1;
	struct wpl_text name = wpl_http_parameter(wpl_draft_field(draft, WPL_FIELD_DISPOSITION),
	                                          WPL_TEXT("filename="));
	struct wpl_span *names = wpl_draft_list(draft, WPL_BUF_FILE_NAME, most);

	wpl_draft_list(draft, WPL_BUF_FILE_DATA, most);
	if (!name.data)
		name = path;
	if (name.data) {
		head->flags |= WPL_HTTP_IS_NAMED;
		wpl_span_set(names, wpl_draft_add(draft, name.data, name.len), name.len);
	}
}

WPL_DP uint32_t wpl_count_lines(struct wpl_text text)
{
	uint32_t count = 0;

	if (WPL_GROUP == 1) {
		for (uint32_t at = 0; at < text.len; count++)
			at = wpl_find_byte(text.data, at, text.len, '\n') + 1;
		return count;
	}
	WPL_SPREAD(i, text.len)
		count += text.data[i] == '\n' || i == text.len - 1;
	return wpl_group_sum(count);
}

/* Give the head its text and room for its lines. `near` already holds the text, or is NULL. */
WPL_DP void wpl_http_place(struct wpl_http_head *head, struct wpl_text text, uint32_t most,
                           uint8_t *near)
{
	uint32_t copy = wpl_draft_add(&head->draft, text.data, text.len),
		 after = (text.len + 7) & ~7u;
	uint32_t bytes = most * (uint32_t)sizeof(*head->lines);

	head->text = wpl_text_of(near ? near : wpl_draft_at(&head->draft, copy), text.len);
	head->lines = (struct wpl_http_line *)(near && after + bytes <= WPL_NEAR_BYTES
	                                               ? near + after
	                                               : wpl_draft_room(&head->draft, bytes));
}

/*
 * Make the message of a head, which may be cut short or empty, and return its block or 0. A
 * response is given its request, if there is one.
 */
WPL_DP_CALL uint32_t wpl_http_head_parse(struct wpl_parser *p, struct wpl_text text,
                                         uint32_t direction, const struct wpl_message *request)
{
	struct wpl_text path = wpl_field_of(request, WPL_FIELD_PATH);
	bool near = WPL_GROUP > 1 && text.len <= WPL_NEAR_BYTES;
	uint32_t most, at = 0, handle;
	struct wpl_http_head head;

	if (near) {
		wpl_group_sync();
		wpl_copy_bytes((uint8_t *)p->near, text.data, text.len);
		wpl_group_sync();
		text.data = (const uint8_t *)p->near;
	}
	most = wpl_min(wpl_count_lines(text), WPL_HTTP_MAX_LINES);
	memset(&head, 0, sizeof(head));
	head.direction = direction;
	/* A byte is in the copy, in http.start, and in two more buffers at most. */
	handle = wpl_draft_begin(
		p, &head.draft,
		4 * text.len + path.len + 36 * most +
			2 * (WPL_HTTP_MAX_FILES + 1) * (uint32_t)sizeof(struct wpl_span) + 64);
	if (!handle)
		return 0;
	wpl_http_place(&head, text, most, near ? (uint8_t *)p->near : NULL);
	wpl_group_sync();
	if (text.len) {
		head.first_line = wpl_next_line(head.text, &at);
		if (at < text.len)
			wpl_http_name(&head, WPL_BUF_HTTP_HEADER_RAW, head.text.data + at,
			              text.len - at);
		if (direction)
			wpl_http_status_line(&head);
		else
			wpl_http_request_line(&head);
		while (at < text.len && head.n_lines < most) {
			struct wpl_text line = wpl_next_line(head.text, &at);

			if (line.len)
				wpl_http_split(&head, line,
				               at < text.len && wpl_is_blank(head.text.data[at]));
		}
		if (at + 2 < text.len)
			head.problems |= WPL_PROTO_TOO_LARGE;
		wpl_http_write_headers(&head);
	}
	if (head.n_lines && (p->config->wanted & WPL_BUF_BIT(WPL_BUF_HTTP_HEADER_NAMES)))
		wpl_http_write_names(&head);
	if (!direction)
		wpl_http_write_host(&head);
	wpl_http_prepare_files(&head,
	                       direction ? path : wpl_draft_field(&head.draft, WPL_FIELD_PATH));
	wpl_draft_end(&head.draft, request ? request->tx : p->flow.transactions, head.status,
	              head.flags);
	p->problems |= head.problems;
	return handle;
}

#endif
