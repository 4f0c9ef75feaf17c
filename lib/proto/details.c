/* SPDX-License-Identifier: BSD-3-Clause */

#include "details.h"

#include "details_dns.h"
#include "dns.h"
#include "tls_handshake.h"

struct transaction {
	struct wpl_details header;
	struct wpl_text client[WPL_FIELDS];
	struct wpl_text server[WPL_FIELDS];
};

/* A field that was cut is kept only where a part of it is of use. */
static void unpack(struct transaction *tx, const uint8_t *packed, size_t len)
{
	memset(tx, 0, sizeof(*tx));
	memcpy(&tx->header, packed, sizeof(tx->header));
	for (size_t at = sizeof(tx->header); at < len;) {
		uint32_t word, field, bytes;

		memcpy(&word, packed + at, sizeof(word));
		field = word >> WPL_DETAIL_FIELD_SHIFT & 0xff;
		bytes = word & 0xffff;
		at += sizeof(word);
		if (!(word & WPL_DETAIL_IS_CUT) || tx->header.proto != WPL_PROTO_TLS ||
		    field == WPL_BUF_TLS_SNI)
			(word & WPL_DETAIL_OF_SERVER ? tx->server : tx->client)[field] =
				wpl_text_of(packed + at, bytes);
		at += (bytes + 3) & ~3u;
	}
}

/* The digits at the text's front, which are stepped over. False if there are none. */
static bool read_decimal(struct wpl_text *text, uint64_t *value)
{
	uint32_t len = text->len;

	for (*value = 0; text->len && wpl_is_decimal(text->data[0]) && !(*value >> 59);)
		*value = *value * 10 + (wpl_read_number(text, 1) - '0');
	return text->len < len;
}

/* "bytes 0-99/1000", in which either part may be a star. */
static void print_range(struct wpl_json *json, struct wpl_text range)
{
	struct wpl_text size = range;
	uint64_t value;

	wpl_json_open(json, "content_range", '{');
	wpl_json_text(json, "raw", range);
	wpl_read_bytes(&size, wpl_find_byte(range.data, 0, range.len, '/') + 1);
	wpl_read_bytes(&range, wpl_find_byte(range.data, 0, range.len, ' ') + 1);
	if (read_decimal(&range, &value)) {
		wpl_json_number(json, "start", value);
		if (wpl_read_number(&range, 1) == '-' && read_decimal(&range, &value))
			wpl_json_number(json, "end", value);
	}
	if (read_decimal(&size, &value))
		wpl_json_number(json, "size", value);
	wpl_json_close(json, '}');
}

static void print_http(struct wpl_json *json, const struct transaction *tx)
{
	struct wpl_text type = tx->server[WPL_BUF_HTTP_CONTENT_TYPE],
			port = tx->client[WPL_FIELD_PORT];
	uint64_t number;

	type.len = wpl_find_byte(type.data, 0, type.len, ';');
	wpl_json_text(json, "hostname", tx->client[WPL_BUF_HTTP_HOST]);
	if (read_decimal(&port, &number) && number && number <= UINT16_MAX)
		wpl_json_number(json, "http_port", number);
	wpl_json_text(json, "url", tx->client[WPL_BUF_HTTP_URI_RAW]);
	wpl_json_text(json, "http_user_agent", tx->client[WPL_BUF_HTTP_USER_AGENT]);
	wpl_json_text(json, "xff", tx->client[WPL_FIELD_FORWARDED_FOR]);
	wpl_json_text(json, "http_content_type", type);
	if (tx->server[WPL_FIELD_CONTENT_RANGE].data)
		print_range(json, tx->server[WPL_FIELD_CONTENT_RANGE]);
	wpl_json_text(json, "http_refer", tx->client[WPL_BUF_HTTP_REFERER]);
	wpl_json_text(json, "http_method", tx->client[WPL_BUF_HTTP_METHOD]);
	wpl_json_text(json, "protocol", tx->client[WPL_BUF_HTTP_PROTOCOL]);
	if (tx->server[WPL_BUF_HTTP_STAT_CODE].data) {
		struct wpl_text status = tx->server[WPL_BUF_HTTP_STAT_CODE];

		read_decimal(&status, &number);
		wpl_json_number(json, "status", number);
	}
	wpl_json_text(json, "redirect", tx->server[WPL_BUF_HTTP_LOCATION]);
	wpl_json_number(json, "length",
	                (uint64_t)tx->header.length_high << 32 | tx->header.length_low);
}

static void print_digest(struct wpl_json *json, const char *key, enum wpl_digest_kind kind,
                         struct wpl_text text)
{
	uint8_t digest[WPL_DIGEST_MAX_BYTES];

	wpl_digest(kind, text.data, text.len, digest);
	wpl_json_hex(json, key, wpl_text_of(digest, kind), kind == WPL_SHA1);
}

/* YYMMDDHHMMSSZ or YYYYMMDDHHMMSSZ (RFC 5280, 4.1.2.5). */
static void print_date(struct wpl_json *json, const char *key, struct wpl_text date)
{
	const char *text = (const char *)date.data, *century = text;
	char iso[20];

	if (date.len != 13 && date.len != 15)
		return;
	if (date.len == 13)
		century = text[0] < '5' ? "20" : "19";
	else
		text += 2;
	snprintf(iso, sizeof(iso), "%.2s%.2s-%.2s-%.2sT%.2s:%.2s:%.2s", century, text, text + 2,
	         text + 4, text + 6, text + 8, text + 10);
	wpl_json_string(json, key, iso);
}

static void print_certificate(struct wpl_json *json, const struct wpl_text *fields)
{
	wpl_json_text(json, "subject", fields[WPL_BUF_TLS_CERT_SUBJECT]);
	wpl_json_text(json, "issuerdn", fields[WPL_BUF_TLS_CERT_ISSUER]);
	wpl_json_text(json, "serial", fields[WPL_BUF_TLS_CERT_SERIAL]);
	if (fields[WPL_BUF_TLS_CERTS].data)
		print_digest(json, "fingerprint", WPL_SHA1, fields[WPL_BUF_TLS_CERTS]);
	print_date(json, "notbefore", fields[WPL_FIELD_NOT_BEFORE]);
	print_date(json, "notafter", fields[WPL_FIELD_NOT_AFTER]);
}

static void print_version(struct wpl_json *json, uint32_t version)
{
	static const char *const names[] = {"SSLv3", "TLSv1", "TLS 1.1", "TLS 1.2", "TLS 1.3"};
	char text[24];

	if (version >> 8 == 3 && (version & 0xff) < 5)
		snprintf(text, sizeof(text), "%s", names[version & 0xff]);
	else if (version >> 8 == 0x7f)
		snprintf(text, sizeof(text), "TLS 1.3 draft-%u", version & 0xff);
	else if (version == WPL_TLS_SSL2 || !version)
		snprintf(text, sizeof(text), version ? "SSLv2" : "UNDETERMINED");
	else
		snprintf(text, sizeof(text), "0x%04x", version);
	wpl_json_string(json, "version", text);
}

static void print_ja3(struct wpl_json *json, const char *key, struct wpl_text string)
{
	if (!string.data)
		return;
	wpl_json_open(json, key, '{');
	print_digest(json, "hash", WPL_MD5, string);
	wpl_json_text(json, "string", string);
	wpl_json_close(json, '}');
}

static void print_tls(struct wpl_json *json, const struct transaction *tx, bool record)
{
	uint32_t version = tx->header.numbers >> 16, server = tx->header.flags >> 16;

	print_certificate(json, tx->server);
	wpl_json_flag(json, "session_resumed",
	              record && (tx->header.flags & WPL_TLS_OFFERS_RESUMING) &&
	                      !(server & WPL_TLS_HAS_CERTIFICATES) && version <= WPL_TLS_1_2);
	wpl_json_text(json, "sni", tx->client[WPL_BUF_TLS_SNI]);
	print_version(json, version);
	print_ja3(json, "ja3", tx->client[WPL_BUF_JA3_STRING]);
	print_ja3(json, "ja3s", tx->server[WPL_BUF_JA3S_STRING]);
	if (tx->header.flags & WPL_TLS_HAS_CERTIFICATES) {
		wpl_json_open(json, "client", '{');
		print_certificate(json, tx->client);
		wpl_json_close(json, '}');
	}
}

static void print_banner(struct wpl_json *json, const char *key, const struct wpl_text *fields)
{
	if (!fields[WPL_BUF_SSH_PROTO].data)
		return;
	wpl_json_open(json, key, '{');
	wpl_json_text(json, "proto_version", fields[WPL_BUF_SSH_PROTO]);
	wpl_json_text(json, "software_version", fields[WPL_BUF_SSH_SOFTWARE]);
	wpl_json_close(json, '}');
}

const char *wpl_details_type(const void *packed)
{
	static const char *const names[] = {[WPL_PROTO_HTTP] = "http",
	                                    [WPL_PROTO_DNS] = "dns",
	                                    [WPL_PROTO_TLS] = "tls",
	                                    [WPL_PROTO_SSH] = "ssh"};

	return names[((const struct wpl_details *)packed)->proto];
}

static void format(FILE *out, const void *packed, size_t len, bool record)
{
	struct wpl_json json = {.out = out};
	struct transaction tx;

	if (!len)
		return;
	unpack(&tx, packed, len);
	if (!record || tx.header.proto == WPL_PROTO_HTTP)
		wpl_json_number(&json, "tx_id", tx.header.tx);
	wpl_json_open(&json, wpl_details_type(packed), '{');
	if (tx.header.proto == WPL_PROTO_HTTP) {
		print_http(&json, &tx);
	} else if (tx.header.proto == WPL_PROTO_TLS) {
		print_tls(&json, &tx, record);
	} else if (tx.header.proto == WPL_PROTO_SSH) {
		print_banner(&json, "client", tx.client);
		print_banner(&json, "server", tx.server);
	} else if (tx.client[WPL_FIELD_DNS_MESSAGE].len >= WPL_DNS_HEADER_BYTES) {
		wpl_details_dns(&json, tx.client[WPL_FIELD_DNS_MESSAGE], tx.header.tx, record);
	}
	wpl_json_close(&json, '}');
}

void wpl_details_format(FILE *out, const void *packed, size_t len)
{
	format(out, packed, len, false);
}

void wpl_details_format_record(FILE *out, const void *packed, size_t len)
{
	format(out, packed, len, true);
}
