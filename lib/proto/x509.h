/* SPDX-License-Identifier: BSD-3-Clause */

/* The fields of a certificate (RFC 5280, 4.1), written as Suricata writes them. */
#ifndef WPL_PROTO_X509_H
#define WPL_PROTO_X509_H

#include "reader.h"

/* The text of all fields is at most this many times the certificate's size, plus the fingerprint.
 */
#define WPL_X509_GROWTH 5u

enum wpl_der_tag {
	WPL_DER_ANY = 0,
	WPL_DER_INTEGER = 2,
	WPL_DER_OID = 6,
	WPL_DER_UTF8 = 12,
	WPL_DER_NUMERIC = 18,
	WPL_DER_IA5 = 22, /* with the printable and teletex strings before it */
	WPL_DER_VISIBLE = 26,
	WPL_DER_GENERAL = 27,
	WPL_DER_SEQUENCE = 0x30,
	WPL_DER_SET = 0x31,
	WPL_DER_VERSION = 0xa0,
};

/* The contents of the next element. Another tag breaks the text. */
WPL_DP_CALL struct wpl_text wpl_read_der(struct wpl_text *from, enum wpl_der_tag tag)
{
	uint32_t found = wpl_read_number(from, 1), len = wpl_read_number(from, 1);

	if (len > 0x80 && len <= 0x84)
		len = wpl_read_number(from, len - 0x80);
	else if (len >= 0x80)
		len = UINT32_MAX;
	return wpl_read_bytes(from, tag && found != (uint32_t)tag ? UINT32_MAX : len);
}

WPL_DP void wpl_x509_dotted(struct wpl_draft *draft, struct wpl_text oid)
{
	uint32_t arc = 0, start;

	wpl_draft_add(draft, WPL_TEXT("OID("));
	start = draft->used;
	for (uint32_t i = 0; i < oid.len; i++) {
		arc = arc << 7 | (oid.data[i] & 0x7f);
		if (oid.data[i] & 0x80)
			continue;
		if (draft->used == start) {
			wpl_draft_decimal(draft, wpl_min(arc / 40, 2));
			arc -= 40 * wpl_min(arc / 40, 2);
		}
		wpl_draft_put(draft, '.');
		wpl_draft_decimal(draft, arc);
		arc = 0;
	}
	wpl_draft_put(draft, ')');
}

WPL_DP void wpl_x509_attribute_type(struct wpl_draft *draft, struct wpl_text oid)
{
#define WPL_OID(bytes, name)                                                                       \
	{                                                                                          \
		bytes, name, sizeof(bytes) - 1, sizeof(name) - 1                                   \
	}
	static const struct {
		char oid[12], name[34];
		uint8_t oid_len, name_len;
	} known[] = {
		WPL_OID("\x55\x04\x03", "CN"),
		WPL_OID("\x55\x04\x04", "surname"),
		WPL_OID("\x55\x04\x05", "serialNumber"),
		WPL_OID("\x55\x04\x06", "C"),
		WPL_OID("\x55\x04\x07", "L"),
		WPL_OID("\x55\x04\x08", "ST"),
		WPL_OID("\x55\x04\x09", "streetAddress"),
		WPL_OID("\x55\x04\x0a", "O"),
		WPL_OID("\x55\x04\x0b", "OU"),
		WPL_OID("\x55\x04\x0c", "title"),
		WPL_OID("\x55\x04\x0d", "description"),
		WPL_OID("\x55\x04\x0e", "searchGuide"),
		WPL_OID("\x55\x04\x0f", "businessCategory"),
		WPL_OID("\x55\x04\x10", "postalAddress"),
		WPL_OID("\x55\x04\x11", "postalCode"),
		WPL_OID("\x55\x04\x29", "name"),
		WPL_OID("\x55\x04\x2a", "givenName"),
		WPL_OID("\x55\x04\x2b", "initials"),
		WPL_OID("\x55\x04\x2c", "generationQualifier"),
		WPL_OID("\x55\x04\x2d", "uniqueIdentifier"),
		WPL_OID("\x55\x04\x2e", "dnQualifier"),
		WPL_OID("\x2a\x86\x48\x86\xf7\x0d\x01\x09\x01", "Email"),
		WPL_OID("\x2a\x86\x48\x86\xf7\x0d\x01\x09\x02", "unstructuredName"),
		WPL_OID("\x09\x92\x26\x89\x93\xf2\x2c\x64\x01\x01", "uid"),
		WPL_OID("\x09\x92\x26\x89\x93\xf2\x2c\x64\x01\x19", "DC"),
		WPL_OID("\x2b\x06\x01\x04\x01\x82\x37\x3c\x02\x01\x01", "msJurisdictionLocality"),
		WPL_OID("\x2b\x06\x01\x04\x01\x82\x37\x3c\x02\x01\x02",
	                "msJurisdictionStateOrProvince"),
		WPL_OID("\x2b\x06\x01\x04\x01\x82\x37\x3c\x02\x01\x03", "msJurisdictionCountry"),
	};
#undef WPL_OID
	uint32_t n = sizeof(known) / sizeof(known[0]), found;

	WPL_FIND(found, i, 0, n,
	         known[i].oid_len == oid.len &&
	                 wpl_same(oid.data, (const uint8_t *)known[i].oid, oid.len));
	if (found < n)
		wpl_draft_add(draft, (const uint8_t *)known[found].name, known[found].name_len);
	else
		wpl_x509_dotted(draft, oid);
}

WPL_DP bool wpl_x509_attribute(struct wpl_draft *draft, struct wpl_text pair)
{
	struct wpl_text oid = wpl_read_der(&pair, WPL_DER_OID);
	uint32_t tag = pair.len ? pair.data[0] : 0;
	struct wpl_text value = wpl_read_der(&pair, WPL_DER_ANY);

	if (!value.data)
		return false;
	wpl_x509_attribute_type(draft, oid);
	wpl_draft_put(draft, '=');
	if (tag == WPL_DER_UTF8 || (tag >= WPL_DER_NUMERIC && tag <= WPL_DER_IA5) ||
	    tag == WPL_DER_VISIBLE || tag == WPL_DER_GENERAL)
		wpl_draft_add(draft, value.data, value.len);
	else
		wpl_draft_hex(draft, value, 'A', 0);
	return true;
}

/* "C=US, O=Example + OU=Both in one set, CN=example.org" */
WPL_DP_CALL bool wpl_x509_name(struct wpl_draft *draft, uint32_t field, struct wpl_text name)
{
	uint32_t start = draft->used;

	while (name.len) {
		struct wpl_text set = wpl_read_der(&name, WPL_DER_SET);

		for (bool first = true; set.len; first = false) {
			if (!first)
				wpl_draft_add(draft, WPL_TEXT(" + "));
			else if (draft->used > start)
				wpl_draft_add(draft, WPL_TEXT(", "));
			if (!wpl_x509_attribute(draft, wpl_read_der(&set, WPL_DER_SEQUENCE)))
				return false;
		}
	}
	if (name.data)
		wpl_draft_close(draft, field, start);
	return name.data != NULL;
}

/* The certificate lies in the draft. False if it is malformed. */
WPL_DP bool wpl_x509_parse(struct wpl_draft *draft, struct wpl_text der)
{
	struct wpl_text whole = wpl_read_der(&der, WPL_DER_SEQUENCE);
	struct wpl_text fields = wpl_read_der(&whole, WPL_DER_SEQUENCE);
	struct wpl_text serial, issuer, validity, subject;
	uint32_t at = draft->used;

	if (fields.len && fields.data[0] == WPL_DER_VERSION)
		wpl_read_der(&fields, WPL_DER_VERSION);
	serial = wpl_read_der(&fields, WPL_DER_INTEGER);
	wpl_read_der(&fields, WPL_DER_SEQUENCE);
	issuer = wpl_read_der(&fields, WPL_DER_SEQUENCE);
	validity = wpl_read_der(&fields, WPL_DER_SEQUENCE);
	subject = wpl_read_der(&fields, WPL_DER_SEQUENCE);
	if (!subject.data)
		return false;
	wpl_draft_hex(draft, serial, 'A', ':');
	wpl_draft_close(draft, WPL_BUF_TLS_CERT_SERIAL, at);
	for (uint32_t field = WPL_FIELD_NOT_BEFORE; field <= WPL_FIELD_NOT_AFTER; field++) {
		struct wpl_text time = wpl_read_der(&validity, WPL_DER_ANY);

		if (time.data)
			wpl_draft_name(draft, field, time.data, time.len);
	}
	return wpl_x509_name(draft, WPL_BUF_TLS_CERT_SUBJECT, subject) &&
	       wpl_x509_name(draft, WPL_BUF_TLS_CERT_ISSUER, issuer);
}

#endif
