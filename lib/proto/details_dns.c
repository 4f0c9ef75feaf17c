/* SPDX-License-Identifier: BSD-3-Clause */

#include "details_dns.h"

#include "dns.h"
#include "reader.h"

#define FORMAT_VERSION 2
#define FLAG_Z 0x40u

enum type {
	TYPE_A = 1,
	TYPE_NS = 2,
	TYPE_CNAME = 5,
	TYPE_SOA = 6,
	TYPE_NULL = 10,
	TYPE_PTR = 12,
	TYPE_MX = 15,
	TYPE_TXT = 16,
	TYPE_AAAA = 28,
	TYPE_SRV = 33,
	TYPE_SSHFP = 44,
};

static const char *const type_names[] = {
	[1] = "A",      [2] = "NS",        [3] = "MD",          [4] = "MF",     [5] = "CNAME",
	[6] = "SOA",    [7] = "MB",        [8] = "MG",          [9] = "MR",     [10] = "NULL",
	[11] = "WKS",   [12] = "PTR",      [13] = "HINFO",      [14] = "MINFO", [15] = "MX",
	[16] = "TXT",   [17] = "RP",       [18] = "AFSDB",      [19] = "X25",   [20] = "ISDN",
	[21] = "RT",    [22] = "NSAP",     [23] = "NSAPPTR",    [24] = "SIG",   [25] = "KEY",
	[26] = "PX",    [27] = "GPOS",     [28] = "AAAA",       [29] = "LOC",   [30] = "NXT",
	[33] = "SRV",   [34] = "ATMA",     [35] = "NAPTR",      [36] = "KX",    [37] = "CERT",
	[38] = "A6",    [39] = "DNAME",    [41] = "OPT",        [42] = "APL",   [43] = "DS",
	[44] = "SSHFP", [45] = "IPSECKEY", [46] = "RRSIG",      [47] = "NSEC",  [48] = "DNSKEY",
	[49] = "DHCID", [50] = "NSEC3",    [51] = "NSEC3PARAM", [52] = "TLSA",  [55] = "HIP",
	[59] = "CDS",   [60] = "CDNSKEY",  [65] = "HTTPS",      [99] = "SPF",   [249] = "TKEY",
	[250] = "TSIG", [254] = "MAILA",   [255] = "ANY",       [256] = "URI",
};

static const char *const result_names[16] = {
	"NOERROR", "FORMERR", "SERVFAIL", "NXDOMAIN", "NOTIMP", "REFUSED", "YXDOMAIN", "YXRRSET",
	"NXRRSET", "NOTAUTH", "NOTZONE",  "11",       "12",     "13",      "14",       "15",
};

struct printer {
	struct wpl_json *json;
	struct wpl_text message;
};

/* A question, or a record. */
struct entry {
	struct wpl_text name; /* from where it starts */
	struct wpl_text data;
	uint32_t type;
	uint32_t ttl;
};

/* Step over a name. It is printed unless the key is NULL, and as an element if that is empty. */
static void read_name(const struct printer *p, const char *key, struct wpl_text *from)
{
	uint32_t at = from->data ? (uint32_t)(from->data - p->message.data) : p->message.len,
		 len = 0;
	struct wpl_dns_name name = wpl_dns_name_at(at);
	uint8_t text[WPL_DNS_NAME_BYTES + 64];
	struct wpl_text label;

	while (wpl_dns_label(p->message, &name, &label)) {
		if (len >= WPL_DNS_NAME_BYTES)
			continue;
		if (len)
			text[len++] = '.';
		memcpy(text + len, label.data, label.len);
		len += label.len;
	}
	wpl_read_bytes(from, name.end ? name.end - at : UINT32_MAX);
	if (key)
		wpl_json_text(p->json, *key ? key : NULL,
		              wpl_text_of(text, wpl_min(len, WPL_DNS_NAME_BYTES)));
}

static bool read_entry(const struct printer *p, struct wpl_text *from, struct entry *entry,
                       bool record)
{
	entry->name = *from;
	read_name(p, NULL, from);
	entry->type = wpl_read_number(from, 4) >> 16;
	if (record) {
		entry->ttl = wpl_read_number(from, 4);
		entry->data = wpl_read_vector(from, 2);
	}
	return from->data;
}

static void print_subject(const struct printer *p, struct entry entry)
{
	char number[12];

	read_name(p, "rrname", &entry.name);
	if (entry.type < sizeof(type_names) / sizeof(type_names[0]) && type_names[entry.type]) {
		wpl_json_string(p->json, "rrtype", type_names[entry.type]);
	} else {
		snprintf(number, sizeof(number), "%u", entry.type);
		wpl_json_string(p->json, "rrtype", number);
	}
}

static void print_address(struct wpl_json *json, const char *key, struct wpl_text data)
{
	uint32_t width = data.len == 4 ? 1 : 2;

	wpl_json_open(json, key, '"');
	for (uint32_t i = 0; (data.len == 4 || data.len == 16) && i < data.len; i += width)
		fprintf(json->out, width == 1 ? "%s%u" : "%s%04x",
		        !i           ? ""
		        : width == 1 ? "."
		                     : ":",
		        wpl_number_at(data.data + i, width));
	wpl_json_close(json, '"');
}

static void print_members(const struct printer *p, uint32_t type, struct wpl_text data)
{
	static const char *const times[] = {"serial", "refresh", "retry", "expire", "minimum"};
	static const char *const service[] = {"priority", "weight", "port"};

	if (type == TYPE_SOA) {
		read_name(p, "mname", &data);
		read_name(p, "rname", &data);
		for (size_t i = 0; i < 5; i++)
			wpl_json_number(p->json, times[i], wpl_read_number(&data, 4));
	} else if (type == TYPE_SRV) {
		for (size_t i = 0; i < 3; i++)
			wpl_json_number(p->json, service[i], wpl_read_number(&data, 2));
		read_name(p, "name", &data);
	} else {
		wpl_json_number(p->json, "algo", wpl_read_number(&data, 1));
		wpl_json_number(p->json, "type", wpl_read_number(&data, 1));
		wpl_json_hex(p->json, "fingerprint", data, true);
	}
}

/* As a member of its record, or else as an element of its type's group. */
static void print_data(const struct printer *p, struct entry entry, bool member)
{
	const char *key = member ? "rdata" : NULL;

	switch (entry.type) {
	case TYPE_A:
	case TYPE_AAAA:
		print_address(p->json, key, entry.data);
		break;
	case TYPE_MX:
	case TYPE_NS:
	case TYPE_CNAME:
	case TYPE_PTR:
		wpl_read_bytes(&entry.data, entry.type == TYPE_MX ? 2 : 0);
		read_name(p, member ? key : "", &entry.data);
		break;
	case TYPE_TXT:
	case TYPE_NULL:
		wpl_json_text(p->json, key, entry.data);
		break;
	case TYPE_SOA:
	case TYPE_SRV:
	case TYPE_SSHFP:
		key = entry.type == TYPE_SOA ? "soa" : entry.type == TYPE_SRV ? "srv" : "sshfp";
		wpl_json_open(p->json, member ? key : NULL, '{');
		print_members(p, entry.type, entry.data);
		wpl_json_close(p->json, '}');
		break;
	default:
		break;
	}
}

/* A walk over a section, in which each string of a TXT record counts as a record. */
struct section {
	struct wpl_text rest;
	struct wpl_text strings;
	struct entry entry;
	uint32_t left;
};

static bool next_record(const struct printer *p, struct section *section)
{
	if (!section->strings.len) {
		if (!section->left || !read_entry(p, &section->rest, &section->entry, true))
			return false;
		section->left--;
		if (section->entry.type == TYPE_TXT)
			section->strings = section->entry.data;
	}
	if (section->strings.len)
		section->entry.data = wpl_read_vector(&section->strings, 1);
	return true;
}

static void print_section(const struct printer *p, const char *key, struct section *section)
{
	bool open = false;

	while (next_record(p, section)) {
		if (!open)
			wpl_json_open(p->json, key, '[');
		open = true;
		wpl_json_open(p->json, NULL, '{');
		print_subject(p, section->entry);
		wpl_json_number(p->json, "ttl", section->entry.ttl);
		print_data(p, section->entry, true);
		wpl_json_close(p->json, '}');
	}
	if (open)
		wpl_json_close(p->json, ']');
}

static void print_groups(const struct printer *p, struct section answers)
{
	static const uint32_t types[] = {TYPE_A,    TYPE_NS,  TYPE_CNAME, TYPE_SOA,
	                                 TYPE_NULL, TYPE_PTR, TYPE_MX,    TYPE_TXT,
	                                 TYPE_AAAA, TYPE_SRV, TYPE_SSHFP};

	wpl_json_open(p->json, "grouped", '{');
	for (size_t i = 0; i < sizeof(types) / sizeof(types[0]); i++) {
		struct section section = answers;
		bool open = false;

		while (next_record(p, &section)) {
			if (section.entry.type != types[i])
				continue;
			if (!open)
				wpl_json_open(p->json, type_names[types[i]], '[');
			open = true;
			print_data(p, section.entry, false);
		}
		if (open)
			wpl_json_close(p->json, ']');
	}
	wpl_json_close(p->json, '}');
}

static uint32_t header_word(const struct printer *p, uint32_t index)
{
	return wpl_number_at(p->message.data + 2 * index, 2);
}

static struct wpl_text after_header(const struct printer *p)
{
	return wpl_text_of(p->message.data + WPL_DNS_HEADER_BYTES,
	                   p->message.len - WPL_DNS_HEADER_BYTES);
}

static void print_answer(const struct printer *p, bool record)
{
	static const struct {
		const char *name;
		uint32_t bit;
	} bits[] = {{"qr", WPL_DNS_RESPONSE},
	            {"aa", 0x400},
	            {"tc", 0x200},
	            {"rd", 0x100},
	            {"ra", 0x80},
	            {"z", FLAG_Z}};
	struct section section = {.rest = after_header(p), .left = header_word(p, 3)}, answers;
	uint32_t flags = header_word(p, 1);
	char text[12];

	snprintf(text, sizeof(text), "%x", flags);
	wpl_json_string(p->json, "type", "answer");
	wpl_json_number(p->json, "id", header_word(p, 0));
	wpl_json_string(p->json, "flags", text);
	for (size_t i = 0; i < sizeof(bits) / sizeof(bits[0]); i++)
		wpl_json_flag(p->json, bits[i].name, flags & bits[i].bit);
	wpl_json_number(p->json, "opcode", flags >> 11 & 15);
	for (uint32_t i = 0;
	     i < header_word(p, 2) && read_entry(p, &section.rest, &section.entry, false); i++)
		if (i == 0)
			print_subject(p, section.entry);
	wpl_json_string(p->json, "rcode", result_names[flags & 15]);
	answers = section;
	print_section(p, "answers", &section);
	if (record && answers.left)
		print_groups(p, answers);
	section.left = header_word(p, 4);
	print_section(p, "authorities", &section);
}

/* A record has the first question, and an alert a list of them all. */
static void print_queries(const struct printer *p, uint32_t tx, bool record)
{
	uint32_t count = wpl_min(header_word(p, 2), record ? 1 : WPL_DNS_MAX_QUESTIONS);
	struct wpl_text rest = after_header(p);
	struct entry entry = {0};

	for (uint32_t i = 0; i < count && read_entry(p, &rest, &entry, false); i++) {
		if (!record)
			wpl_json_open(p->json, NULL, '{');
		wpl_json_string(p->json, "type", "query");
		wpl_json_number(p->json, "id", header_word(p, 0));
		print_subject(p, entry);
		wpl_json_number(p->json, "tx_id", tx);
		wpl_json_flag(p->json, "z", header_word(p, 1) & FLAG_Z);
		wpl_json_number(p->json, "opcode", header_word(p, 1) >> 11 & 15);
		if (!record)
			wpl_json_close(p->json, '}');
	}
}

void wpl_details_dns(struct wpl_json *json, struct wpl_text message, uint32_t tx, bool record)
{
	struct printer p = {json, message};
	bool answer = header_word(&p, 1) & WPL_DNS_RESPONSE;

	wpl_json_number(json, "version", FORMAT_VERSION);
	if (!record)
		wpl_json_open(json, answer ? "answer" : "query", answer ? '{' : '[');
	if (!record && answer)
		wpl_json_number(json, "version", FORMAT_VERSION);
	if (answer)
		print_answer(&p, record);
	else
		print_queries(&p, tx, record);
	if (!record)
		wpl_json_close(json, answer ? '}' : ']');
}
