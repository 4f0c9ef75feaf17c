/* SPDX-License-Identifier: BSD-3-Clause */

/* The buffers of TLS hellos and certificate chains (RFC 5246, 7.4; RFC 8446, 4.1), with JA3. */
#ifndef WPL_PROTO_TLS_HANDSHAKE_H
#define WPL_PROTO_TLS_HANDSHAKE_H

#include "x509.h"

#define WPL_TLS_SSL2 0x0002u
#define WPL_TLS_1_2 0x0303u
#define WPL_TLS_MAX_CERTIFICATES 32u

/* A message's flags. */
#define WPL_TLS_HAS_HELLO 1u
#define WPL_TLS_HAS_CERTIFICATES 2u
#define WPL_TLS_OFFERS_RESUMING 4u /* by a session's id or ticket */

#define WPL_CERTIFICATE_BUFFERS                                                                    \
	(WPL_BUF_BIT(WPL_BUF_TLS_CERTS) | WPL_BUF_BIT(WPL_BUF_TLS_CERT_SUBJECT) |                  \
	 WPL_BUF_BIT(WPL_BUF_TLS_CERT_ISSUER) | WPL_BUF_BIT(WPL_BUF_TLS_CERT_SERIAL) |             \
	 WPL_BUF_BIT(WPL_BUF_TLS_CERT_FINGERPRINT))

enum wpl_tls_extension {
	WPL_TLS_SERVER_NAME = 0,
	WPL_TLS_GROUPS = 10,
	WPL_TLS_POINT_FORMATS = 11,
	WPL_TLS_TICKET = 35,
	WPL_TLS_VERSIONS = 43,
};

struct wpl_tls_hello {
	struct wpl_text random, ciphers, extensions, name, groups, formats;
	uint32_t legacy_version, version, flags;
	bool server;
};

/* RFC 8701: values that are sent only to keep peers tolerant. */
WPL_DP bool wpl_tls_is_grease(uint32_t value)
{
	return (value & 0x0f0f) == 0x0a0a && value >> 8 == (value & 0xff);
}

WPL_DP void wpl_tls_extension(struct wpl_tls_hello *hello, uint32_t type, struct wpl_text body)
{
	if (type == WPL_TLS_SERVER_NAME && !hello->server && !hello->name.len) {
		wpl_read_bytes(&body, 3); /* the list's length, and the kind of its one name */
		hello->name = wpl_read_vector(&body, 2);
	} else if (type == WPL_TLS_GROUPS) {
		hello->groups = wpl_read_vector(&body, 2);
	} else if (type == WPL_TLS_POINT_FORMATS) {
		hello->formats = wpl_read_vector(&body, 1);
	} else if (type == WPL_TLS_TICKET) {
		hello->flags |= WPL_TLS_OFFERS_RESUMING;
	} else if (type == WPL_TLS_VERSIONS) {
		struct wpl_text versions = hello->server ? body : wpl_read_vector(&body, 1);
		uint32_t version = wpl_read_number(&versions, 2);

		while (wpl_tls_is_grease(version))
			version = wpl_read_number(&versions, 2);
		hello->version = version ? version : hello->version;
	}
}

/* False if it is malformed; what was read until then holds. */
WPL_DP bool wpl_tls_hello_read(struct wpl_tls_hello *hello, struct wpl_text text)
{
	struct wpl_text rest;
	bool early_draft;

	hello->version = hello->legacy_version = wpl_read_number(&text, 2);
	hello->random = wpl_read_bytes(&text, 32);
	/* In drafts of TLS 1.3 a server named the version here, and sent no session or compression.
	 */
	early_draft = hello->server && hello->version > WPL_TLS_1_2;
	if (!early_draft && wpl_read_vector(&text, 1).len)
		hello->flags |= WPL_TLS_OFFERS_RESUMING;
	hello->ciphers = hello->server ? wpl_read_bytes(&text, 2) : wpl_read_vector(&text, 2);
	if (!early_draft)
		wpl_read_bytes(&text, hello->server ? 1 : wpl_read_number(&text, 1));
	if (!text.len)
		return text.data != NULL;
	hello->extensions = rest = wpl_read_vector(&text, 2);
	while (rest.len) {
		uint32_t type = wpl_read_number(&rest, 2);

		wpl_tls_extension(hello, type, wpl_read_vector(&rest, 2));
	}
	return rest.data != NULL;
}

/* A comma, and the list's numbers joined by dashes. Those of extensions are followed by a body. */
WPL_DP_CALL void wpl_ja3_list(struct wpl_draft *draft, struct wpl_text list, uint32_t width,
                              bool bodies)
{
	uint32_t start = draft->used + 1;

	wpl_draft_put(draft, ',');
	while (list.len >= width) {
		uint32_t value = wpl_read_number(&list, width);

		if (bodies)
			wpl_read_vector(&list, 2);
		if (wpl_tls_is_grease(value))
			continue;
		if (draft->used > start)
			wpl_draft_put(draft, '-');
		wpl_draft_decimal(draft, value);
	}
}

WPL_DP void wpl_ja3(struct wpl_draft *draft, const struct wpl_tls_hello *hello, uint64_t wanted)
{
	uint32_t string = hello->server ? WPL_BUF_JA3S_STRING : WPL_BUF_JA3_STRING;
	uint32_t hash = hello->server ? WPL_BUF_JA3S_HASH : WPL_BUF_JA3_HASH, at = draft->used;

	if (!(wanted & (WPL_BUF_BIT(string) | WPL_BUF_BIT(hash))))
		return;
	wpl_draft_decimal(draft, hello->legacy_version);
	wpl_ja3_list(draft, hello->ciphers, 2, false);
	wpl_ja3_list(draft, hello->extensions, 2, true);
	if (!hello->server) {
		wpl_ja3_list(draft, hello->groups, 2, false);
		wpl_ja3_list(draft, hello->formats, 1, false);
	}
	wpl_draft_close(draft, string, at);
	if (wanted & WPL_BUF_BIT(hash))
		wpl_draft_digest(draft, hash, WPL_MD5, wpl_draft_field(draft, string), 0);
}

/* Returns the message's block, or 0. An SSLv2 hello, given as NULL, has only its version. */
WPL_DP_CALL uint32_t wpl_tls_hello_parse(struct wpl_parser *p, struct wpl_text text, bool server)
{
	struct wpl_tls_hello hello;
	struct wpl_draft draft;
	uint32_t handle;
	bool whole;

	memset(&hello, 0, sizeof(hello));
	hello.server = server;
	whole = wpl_tls_hello_read(&hello, text);
	if (!whole && text.data)
		p->problems |= WPL_PROTO_MALFORMED;
	/* In JA3 a number of one byte takes four, and one of two bytes six. */
	handle = wpl_draft_begin(p, &draft,
	                         hello.name.len + 3 * (hello.ciphers.len + hello.groups.len) +
	                                 4 * hello.formats.len + 3 * hello.extensions.len / 2 + 96);
	if (!handle)
		return 0;
	if (hello.random.data)
		wpl_draft_set(&draft, WPL_BUF_TLS_RANDOM,
		              wpl_draft_add(&draft, hello.random.data, 32), 32);
	if (hello.name.len)
		wpl_draft_set(&draft, WPL_BUF_TLS_SNI,
		              wpl_draft_add(&draft, hello.name.data, hello.name.len),
		              hello.name.len);
	if (whole)
		wpl_ja3(&draft, &hello, p->config->wanted);
	wpl_draft_end(&draft, 0, text.data ? hello.version : WPL_TLS_SSL2,
	              hello.flags | WPL_TLS_HAS_HELLO);
	return handle;
}

/* A new message, with the chain added to what the hello's has. Returns its block, or 0. */
WPL_DP_CALL uint32_t wpl_tls_chain_parse(struct wpl_parser *p, struct wpl_text text,
                                         const struct wpl_message *hello)
{
	struct wpl_text chain = wpl_read_vector(&text, 3), rest = chain,
			leaf = wpl_read_vector(&rest, 3);
	uint32_t handle, n = 0;
	struct wpl_draft draft;
	struct wpl_span *list;

	if (!leaf.data) {
		p->problems |= chain.data && !chain.len ? 0 : WPL_PROTO_MALFORMED;
		return 0;
	}
	handle =
		wpl_draft_begin(p, &draft,
	                        (hello ? hello->used : 0) + chain.len + WPL_X509_GROWTH * leaf.len +
	                                WPL_TLS_MAX_CERTIFICATES * 8 + 96);
	if (!handle)
		return 0;
	if (hello) {
		wpl_copy_bytes(wpl_draft_at(&draft, 0), (const uint8_t *)hello, hello->used);
		draft.present = hello->present;
		draft.used = hello->used;
	}
	rest = wpl_text_of(wpl_draft_at(&draft, wpl_draft_add(&draft, chain.data, chain.len)),
	                   chain.len);
	leaf.data = rest.data + 3;
	wpl_group_sync();
	list = wpl_draft_list(&draft, WPL_BUF_TLS_CERTS, WPL_TLS_MAX_CERTIFICATES);
	while (rest.len && n < WPL_TLS_MAX_CERTIFICATES) {
		struct wpl_text der = wpl_read_vector(&rest, 3);

		if (der.data)
			wpl_span_set(&list[n++], (uint32_t)(der.data - wpl_draft_at(&draft, 0)),
			             der.len);
	}
	wpl_span_set(&list[n], 0, 0);
	draft.present |= WPL_BUF_BIT(WPL_BUF_TLS_CERTS);
	if (!wpl_x509_parse(&draft, leaf) || !rest.data)
		p->problems |= WPL_PROTO_MALFORMED;
	if (rest.len)
		p->problems |= WPL_PROTO_TOO_LARGE;
	if (p->config->wanted & WPL_BUF_BIT(WPL_BUF_TLS_CERT_FINGERPRINT))
		wpl_draft_digest(&draft, WPL_BUF_TLS_CERT_FINGERPRINT, WPL_SHA1, leaf, ':');
	wpl_draft_end(&draft, 0, hello ? hello->number : 0,
	              (hello ? hello->flags : 0) | WPL_TLS_HAS_CERTIFICATES);
	return handle;
}

#endif
