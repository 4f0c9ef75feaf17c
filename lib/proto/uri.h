/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A request's target, normalised as by Suricata's default "IDS" personality.
 *
 * Scheme and authority are left out. In the path, %XX and %uXXXX are decoded once, UTF-8 is
 * narrowed to single bytes, backslashes become slashes, runs of slashes become one, and dot
 * segments are removed (RFC 3986, 5.2.4). In the query only %XX is decoded. Case and plus signs are
 * kept.
 */
#ifndef WPL_PROTO_URI_H
#define WPL_PROTO_URI_H

#include "message.h"

/* The byte that a server which maps Unicode to a code page would see. */
WPL_DP uint8_t wpl_narrow(uint32_t point)
{
	static const char latin_extended_a[] =
		"AaAaAaCcCcCcCcDdDdEeEeEeEeEeGgGgGgGgHhHhIiIiIiIiIi??JjKk?LlLlLl?"
		"?LlNnNnNn???OoOoOoOoRrRrRrSsSsSsSsTtTtTtUuUuUuUuUuUuWwYyYZzZzZz?";

	if (point < 0x100)
		return (uint8_t)point;
	if (point < 0x180)
		return (uint8_t)latin_extended_a[point - 0x100];
	if (point >= 0xff01 && point <= 0xff5e) /* the full-width forms of ASCII */
		return (uint8_t)(point - 0xfee0);
	if (point == 0x2044 || point == 0x2215)
		return '/';
	return point == 0x2216 ? '\\' : '?';
}

/* The value of so many hexadecimal digits at `at`, or UINT32_MAX. */
WPL_DP uint32_t wpl_hex_at(struct wpl_text text, uint32_t at, uint32_t digits)
{
	uint32_t value = 0;

	WPL_ROLLED
	for (uint32_t i = at; i < at + digits; i++) {
		if (i >= text.len || wpl_hex_value(text.data[i]) > 15)
			return UINT32_MAX;
		value = value * 16 + wpl_hex_value(text.data[i]);
	}
	return value;
}

/* The byte at `*at` or the one that is escaped there, which is stepped over. */
WPL_DP uint8_t wpl_unescape(struct wpl_text text, uint32_t *at, bool unicode)
{
	uint8_t c = text.data[(*at)++];
	uint32_t value;

	if (c != '%' || *at == text.len)
		return c;
	unicode = unicode && wpl_to_lower(text.data[*at]) == 'u';
	value = wpl_hex_at(text, *at + unicode, unicode ? 4 : 2);
	if (value == UINT32_MAX)
		return c;
	*at += unicode ? 5 : 2;
	return wpl_narrow(value);
}

WPL_DP_CALL void wpl_draft_unescaped(struct wpl_draft *draft, struct wpl_text text, bool unicode)
{
	for (uint32_t at = 0; at < text.len;) {
		uint32_t escape = wpl_find_byte(text.data, at, text.len, '%');

		wpl_draft_add(draft, text.data + at, escape - at);
		at = escape;
		if (at < text.len)
			wpl_draft_put(draft, wpl_unescape(text, &at, unicode));
	}
}

/* In place. Overlong forms count, since some servers accept them. */
WPL_DP uint32_t wpl_path_narrow(uint8_t *path, uint32_t len)
{
	uint32_t kept = 0;

	for (uint32_t at = 0; at < len;) {
		uint32_t point = path[at++];
		uint32_t more = point >= 0xf0 ? 3 : point >= 0xe0 ? 2 : point >= 0xc0;

		if (point >= 0x80 && (!more || point > 0xf7)) {
			path[kept++] = '?';
			continue;
		}
		point &= more ? 0x3fu >> more : 0x7f;
		for (; more && at < len && (path[at] & 0xc0) == 0x80; more--)
			point = point << 6 | (path[at++] & 0x3f);
		if (!more || at < len)
			path[kept++] = more ? '?' : wpl_narrow(point);
	}
	return kept;
}

/* In place. As in libhtp, a last segment of dots leaves no slash behind. */
WPL_DP uint32_t wpl_path_remove_dots(uint8_t *path, uint32_t len)
{
	uint32_t kept = 0;

	for (uint32_t at = 0, end; at < len; at = end) {
		uint32_t name = at + (path[at] == '/'), dots;

		for (end = name; end < len && path[end] != '/';)
			end++;
		dots = end > name && path[name] == '.' && path[end - 1] == '.' ? end - name : 0;
		if (dots != 1 && dots != 2) {
			while (at < end)
				path[kept++] = path[at++];
			continue;
		}
		if (name == at)
			end++; /* a relative path stays one */
		else if (end + 1 == len)
			end = len;
		while (dots == 2 && kept && path[--kept] != '/')
			;
	}
	return kept;
}

/* One thread calls. */
WPL_DP_COLD uint32_t wpl_path_normalize(struct wpl_text raw, uint8_t *path)
{
	uint32_t len = 0, kept = 0;

	for (uint32_t at = 0; at < raw.len;)
		path[len++] = wpl_unescape(raw, &at, true);
	len = wpl_path_narrow(path, len);
	for (uint32_t at = 0; at < len; at++) {
		uint8_t c = path[at] == '\\' ? '/' : path[at];

		if (c != '/' || !kept || path[kept - 1] != '/')
			path[kept++] = c;
	}
	return wpl_path_remove_dots(path, kept);
}

WPL_DP bool wpl_path_is_odd_at(const uint8_t *path, uint32_t i)
{
	uint8_t c = path[i];

	if (c == '.')
		return !i || path[i - 1] == '/';
	return c == '%' || c == '\\' || c >= 0x80 || (c == '/' && i && path[i - 1] == '/');
}

WPL_DP void wpl_draft_path(struct wpl_draft *draft, struct wpl_text raw)
{
	uint32_t at = draft->used, odd, len = 0;

	WPL_FIND(odd, i, 0, raw.len, wpl_path_is_odd_at(raw.data, i));
	if (odd == raw.len) {
		wpl_draft_add(draft, raw.data, raw.len);
	} else {
		if (wpl_group_rank() == 0)
			len = wpl_path_normalize(raw, wpl_draft_at(draft, at));
		draft->used += wpl_group_from(len, 0);
		wpl_group_sync();
	}
	wpl_draft_close(draft, WPL_FIELD_PATH, at);
}

/* Append the normalised target, no longer than it is, and return its host and port, if it has any.
 */
WPL_DP struct wpl_text wpl_draft_uri(struct wpl_draft *draft, struct wpl_text raw)
{
	const uint8_t *uri = raw.data;
	struct wpl_text authority = {NULL, 0};
	uint32_t start = draft->used, path = 0, query, fragment;

	while (raw.len && uri[raw.len - 1] == ' ')
		raw.len--;
	if (raw.len && uri[0] != '/')
		path = (wpl_find_byte(uri, 0, raw.len, ':') + 1) % (raw.len + 1);
	if (path && path + 2 < raw.len && uri[path] == '/' && uri[path + 1] == '/' &&
	    uri[path + 2] != '/') {
		uint32_t host = path + 2, user;

		WPL_FIND(path, i, host, raw.len, uri[i] == '/' || uri[i] == '?' || uri[i] == '#');
		user = wpl_find_byte(uri, host, path, '@');
		host = user < path ? user + 1 : host;
		authority = wpl_text_of(uri + host, path - host);
	}
	fragment = wpl_find_byte(uri, path, raw.len, '#');
	query = wpl_find_byte(uri, path, fragment, '?');
	wpl_draft_path(draft, wpl_text_of(uri + path, query - path));
	wpl_draft_unescaped(draft, wpl_text_of(uri + query, fragment - query), false);
	wpl_draft_unescaped(draft, wpl_text_of(uri + fragment, raw.len - fragment), true);
	wpl_draft_close(draft, WPL_BUF_HTTP_URI, start);
	return authority;
}

#endif
