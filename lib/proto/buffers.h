/* SPDX-License-Identifier: BSD-3-Clause */

/* The application buffers that the parsers fill, and the rule keywords that name them. */
#ifndef WPL_PROTO_BUFFERS_H
#define WPL_PROTO_BUFFERS_H

#include <stdbool.h>
#include <stdint.h>

enum wpl_proto {
	WPL_PROTO_UNKNOWN, /* too few bytes so far */
	WPL_PROTO_OTHER,
	WPL_PROTO_HTTP,
	WPL_PROTO_DNS,
	WPL_PROTO_TLS,
	WPL_PROTO_SSH,
	WPL_PROTO_SMTP,
};

/* A buffer that both directions have has one number, and is that of the unit's direction. */
enum wpl_buffer {
	WPL_BUF_HTTP_METHOD,
	WPL_BUF_HTTP_URI,
	WPL_BUF_HTTP_URI_RAW,
	WPL_BUF_HTTP_REQUEST_LINE,
	WPL_BUF_HTTP_RESPONSE_LINE,
	WPL_BUF_HTTP_STAT_CODE,
	WPL_BUF_HTTP_STAT_MSG,
	WPL_BUF_HTTP_PROTOCOL,
	WPL_BUF_HTTP_START,
	WPL_BUF_HTTP_HEADER,
	WPL_BUF_HTTP_HEADER_RAW,
	WPL_BUF_HTTP_HEADER_NAMES,
	WPL_BUF_HTTP_REQUEST_HEADER,
	WPL_BUF_HTTP_RESPONSE_HEADER,
	WPL_BUF_HTTP_HOST,
	WPL_BUF_HTTP_HOST_RAW,
	WPL_BUF_HTTP_COOKIE,
	WPL_BUF_HTTP_USER_AGENT,
	WPL_BUF_HTTP_ACCEPT,
	WPL_BUF_HTTP_ACCEPT_ENC,
	WPL_BUF_HTTP_ACCEPT_LANG,
	WPL_BUF_HTTP_REFERER,
	WPL_BUF_HTTP_CONNECTION,
	WPL_BUF_HTTP_CONTENT_TYPE,
	WPL_BUF_HTTP_CONTENT_LEN,
	WPL_BUF_HTTP_LOCATION,
	WPL_BUF_HTTP_SERVER,
	WPL_BUF_HTTP_REQUEST_BODY,
	WPL_BUF_FILE_DATA, /* a response's body; a request's, or each file in it; an attachment */
	WPL_BUF_FILE_NAME,
	WPL_BUF_DNS_QUERY,
	WPL_BUF_TLS_SNI,
	WPL_BUF_TLS_RANDOM,
	WPL_BUF_TLS_CERTS,
	WPL_BUF_TLS_CERT_SUBJECT,
	WPL_BUF_TLS_CERT_ISSUER,
	WPL_BUF_TLS_CERT_SERIAL,
	WPL_BUF_TLS_CERT_FINGERPRINT,
	WPL_BUF_JA3_HASH,
	WPL_BUF_JA3_STRING,
	WPL_BUF_JA3S_HASH,
	WPL_BUF_JA3S_STRING,
	WPL_BUF_SSH_PROTO,
	WPL_BUF_SSH_SOFTWARE,
	WPL_BUFFERS,
};

#define WPL_BUF_BIT(buffer) ((uint64_t)1 << (buffer))

/* Directions, as a set. A direction alone is 0 (to the server) or 1, the number of its bit. */
#define WPL_BUF_TO_SERVER 1u
#define WPL_BUF_TO_CLIENT 2u
#define WPL_BUF_BOTH_WAYS 3u

struct wpl_buffer_info {
	const char *name; /* Suricata's present keyword */
	enum wpl_proto proto;
	uint8_t directions;
	/* 0, or 1 if it comes in a later unit than the others of its direction: bodies,
	 * certificates. */
	uint8_t phase;
	bool multiple;  /* may have several instances, of which any one may match */
	bool lowercase; /* never holds a capital letter */
};

struct wpl_buffer_keyword {
	const char *name;
	enum wpl_buffer buffer;
	/* Suricata and Snort 2 write it after a content; Snort 3 before, like all the others. */
	bool modifier;
	uint8_t directions; /* the buffer's, or fewer */
};

extern const struct wpl_buffer_info wpl_buffers[WPL_BUFFERS];

/* NULL if the word names no buffer. */
const struct wpl_buffer_keyword *wpl_buffer_keyword(const char *name);

#endif
