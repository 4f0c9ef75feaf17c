/* SPDX-License-Identifier: BSD-3-Clause */

/* A rule's header, the walk over its options, and the options that only describe it. */
#include <netinet/in.h>
#include <stdlib.h>

#include "ids_rules.h"
#include "modules/flow/apps.h"

#define MAX_OPTIONS 512u
#define HEADER_WORDS 7u

struct option {
	char *name;
	char *value; /* NULL: none */
};

static const char *const actions[] = {"pass",       "alert",  "log",       "drop",
                                      "block",      "reject", "rejectsrc", "rejectdst",
                                      "rejectboth", "sdrop",  NULL};

/* Keywords on what Suricata's own decoders and parsers think of a packet. */
static const char *const engine_events[] = {"decode-event", "stream-event", "app-layer-event",
                                            "engine-event", "ipv4-csum",    "tcpv4-csum",
                                            "tcpv6-csum",   "udpv4-csum",   "udpv6-csum",
                                            "icmpv4-csum",  "icmpv6-csum",  NULL};

static const char *const parser_names[] = {[WPL_PROTO_HTTP] = "http",
                                           [WPL_PROTO_DNS] = "dns",
                                           [WPL_PROTO_TLS] = "tls",
                                           [WPL_PROTO_SSH] = "ssh",
                                           [WPL_PROTO_SMTP] = "smtp"};

struct wpl_ids_step *wpl_ids_add(struct wpl_ids_draft *draft, struct wpl_ids_op op)
{
	/* Each clause adds an op of its own. */
	if (draft->n_steps == WPL_IDS_MAX_OPS - WPL_IDS_MAX_CLAUSES) {
		wpl_refuse(&draft->why, "too many conditions: at most %u", draft->n_steps);
		return NULL;
	}
	draft->steps[draft->n_steps] = (struct wpl_ids_step){.op = op};
	return &draft->steps[draft->n_steps++];
}

uint16_t wpl_ids_app(const char *name)
{
	/* Suricata's names that the l7 stage gives too, and then Snort's and other spellings. */
	static const char *const names[] = {"http",  "tls",    "dns",
	                                    "ssh",   "smtp",   "ftp",
	                                    "smb",   "imap",   "pop3",
	                                    "sip",   "http2",  "dcerpc",
	                                    "rdp",   "rfb",    "telnet",
	                                    "mqtt",  "pgsql",  "ldap",
	                                    "krb5",  "nfs",    "dhcp",
	                                    "quic",  "snmp",   "ike",
	                                    "tftp",  "ntp",    "bittorrent-dht",
	                                    "irc",   "nntp",   "rtsp",
	                                    "mysql", "failed", NULL};
	static const char *const aliases[][2] = {{"http1", "http"},
	                                         {"ssl", "tls"},
	                                         {"netbios-ssn", "smb"},
	                                         {"kerberos", "krb5"},
	                                         {"ikev2", "ike"}};
	int choice;

	for (size_t i = 0; i < WPL_IDS_COUNT(aliases); i++)
		if (wpl_is_keyword(name, aliases[i][0]))
			name = aliases[i][1];
	choice = wpl_ids_choice(name, names);
	return choice < 0 ? WPL_APP_UNKNOWN : wpl_app_id(names[choice]);
}

bool wpl_ids_need_parser(struct wpl_ids_draft *draft, enum wpl_proto proto)
{
	uint16_t app = draft->entry.screen.app;

	if ((draft->proto && draft->proto != proto) ||
	    (app && app != wpl_ids_app(parser_names[proto])))
		return wpl_refuse(&draft->why, "%s is read from %s only", draft->keyword,
		                  parser_names[proto]);
	draft->proto = proto;
	return true;
}

/* ---- Options that describe ---- */

static bool parse_message(struct wpl_ids_draft *draft, char *value, uint32_t variant)
{
	char *to = value = wpl_ids_unquote(value);

	(void)variant;
	for (const char *from = value; *from; from++) {
		from += from[0] == '\\' && from[1] && strchr("\\\";:", from[1]);
		*to++ = *from;
	}
	*to = '\0';
	draft->entry.label.message = wpl_ids_keep_text(draft->compiler, value);
	return true;
}

static bool parse_label_number(struct wpl_ids_draft *draft, char *value, uint32_t field)
{
	bool priority = field == offsetof(struct wpl_ids_label, severity);
	int64_t number;

	if (!wpl_ids_number(wpl_ids_unquote(value), draft->keyword, priority, UINT32_MAX, &number,
	                    &draft->why))
		return false;
	*(uint32_t *)((char *)&draft->entry.label + field) = (uint32_t)number;
	draft->has_priority |= priority;
	return true;
}

/* A class that no table has leaves the alert without a category, as in Suricata. */
static bool parse_classtype(struct wpl_ids_draft *draft, char *value, uint32_t variant)
{
	const struct wpl_ids_compiler *compiler = draft->compiler;
	const uint32_t *at =
		wpl_ids_map_find(&compiler->class_names, wpl_lower(value), strlen(value));
	const struct wpl_ids_class *class;

	(void)variant;
	if (!at || compiler->classes.failed)
		return true;
	class = (const void *)((char *)compiler->classes.data + *at);
	draft->entry.label.category = class->description;
	if (!draft->has_priority)
		draft->entry.label.severity = class->priority;
	return true;
}

static bool parse_target(struct wpl_ids_draft *draft, char *value, uint32_t variant)
{
	(void)variant;
	draft->entry.label.target =
		1 + wpl_ids_choice(value, (const char *const[]){"src_ip", "dest_ip", NULL});
	return draft->entry.label.target ||
	       wpl_refuse(&draft->why, "target takes src_ip or dest_ip");
}

static bool parse_service(struct wpl_ids_draft *draft, char *value, uint32_t variant)
{
	struct wpl_ids_rule *rule = &draft->entry.rule;

	(void)variant;
	for (char *name; (name = wpl_ids_item(&value, ','));) {
		uint16_t app = wpl_ids_app(wpl_ids_unquote(name));

		if (app && rule->n_services < WPL_IDS_MAX_SERVICES)
			rule->services[rule->n_services++] = app;
		else
			rule->flags |= WPL_IDS_OTHER_SERVICES;
		draft->serves_files |= app == wpl_ids_app("http") || app == wpl_ids_app("smtp");
	}
	return true;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the type of all keywords' parsers */
static bool set_flags(struct wpl_ids_draft *draft, char *value, uint32_t flags)
{
	(void)value;
	draft->entry.rule.flags |= flags;
	return true;
}

static const struct wpl_ids_keyword general_keywords[] = {
	{"msg", parse_message, 0, WPL_IDS_VALUE},
	{"sid", parse_label_number, offsetof(struct wpl_ids_label, sid), WPL_IDS_VALUE},
	{"rev", parse_label_number, offsetof(struct wpl_ids_label, rev), WPL_IDS_VALUE},
	{"gid", parse_label_number, offsetof(struct wpl_ids_label, gid), WPL_IDS_VALUE},
	{"priority", parse_label_number, offsetof(struct wpl_ids_label, severity), WPL_IDS_VALUE},
	{"classtype", parse_classtype, 0, WPL_IDS_VALUE},
	{"metadata", set_flags, 0, WPL_IDS_VALUE}, /* see keep_metadata() */
	{"target", parse_target, 0, WPL_IDS_VALUE},
	{"service", parse_service, 0, WPL_IDS_VALUE},
	{"noalert", set_flags, WPL_IDS_SILENT, WPL_IDS_NO_VALUE},
	/* These are no conditions, and change no alert. */
	{"reference", set_flags, 0, WPL_IDS_VALUE},
	{"rem", set_flags, 0, WPL_IDS_VALUE},
	{"tag", set_flags, 0, WPL_IDS_VALUE},
	{"prefilter", set_flags, 0, WPL_IDS_NO_VALUE},
	{"rawbytes", set_flags, 0, WPL_IDS_NO_VALUE},
	{0},
};

static bool parse_option(struct wpl_ids_draft *draft, const struct option *option)
{
	static const struct wpl_ids_keyword *const tables[] = {
		general_keywords, wpl_ids_payload_keywords, wpl_ids_check_keywords,
		wpl_ids_byte_keywords, wpl_ids_gate_keywords};
	const struct wpl_buffer_keyword *buffer;

	draft->keyword = option->name;
	for (size_t i = 0; i < WPL_IDS_COUNT(tables); i++)
		for (const struct wpl_ids_keyword *keyword = tables[i]; keyword->name; keyword++) {
			if (*keyword->name != *option->name ||
			    strcmp(keyword->name, option->name) != 0)
				continue;
			if (keyword->takes == WPL_IDS_VALUE && !(option->value && *option->value))
				return wpl_refuse(&draft->why, "%s needs a value", option->name);
			if (keyword->takes == WPL_IDS_NO_VALUE && option->value)
				return wpl_refuse(&draft->why, "%s takes no value", option->name);
			return keyword->parse(draft, option->value, keyword->variant);
		}
	buffer = wpl_buffer_keyword(option->name);
	if (buffer)
		return wpl_ids_buffer_keyword(draft, buffer, option->value);
	return wpl_refuse(&draft->why, "keyword %s is not supported", wpl_quote(option->name).text);
}

/* ---- The header ---- */

static bool parse_protocol(struct wpl_ids_draft *draft, const char *word)
{
	static const struct {
		const char *name;
		uint16_t traits;
		uint16_t flags;
		uint8_t number;
	} protocols[] = {
		{"ip", 0, 0, 0},
		{"any", 0, 0, 0},
		{"ipv4", WPL_IDS_V4, 0, 0},
		{"ip4", WPL_IDS_V4, 0, 0},
		{"ipv6", WPL_IDS_V6, 0, 0},
		{"ip6", WPL_IDS_V6, 0, 0},
		{"tcp", WPL_IDS_TCP, 0, 0},
		{"tcp-pkt", WPL_IDS_TCP, WPL_IDS_ON_PACKET, 0},
		{"tcp-stream", WPL_IDS_TCP | WPL_IDS_STREAM, 0, 0},
		{"udp", WPL_IDS_UDP, 0, 0},
		{"icmp", WPL_IDS_ICMP, 0, 0},
		{"icmpv4", WPL_IDS_ICMP | WPL_IDS_V4, 0, 0},
		{"icmpv6", WPL_IDS_ICMP | WPL_IDS_V6, 0, 0},
		{"sctp", 0, 0, IPPROTO_SCTP},
	};

	for (size_t i = 0; i < WPL_IDS_COUNT(protocols); i++) {
		uint32_t number = protocols[i].number;

		if (!wpl_is_keyword(word, protocols[i].name))
			continue;
		draft->entry.rule.traits |= protocols[i].traits;
		draft->entry.rule.flags |= protocols[i].flags;
		return !number || wpl_ids_add(draft, (struct wpl_ids_op){.code = WPL_IDS_OP_FIELD,
		                                                         .slot = WPL_IDS_IP_PROTO,
		                                                         .data = number,
		                                                         .size = number});
	}
	draft->entry.screen.app = wpl_ids_app(word);
	return draft->entry.screen.app ||
	       wpl_refuse(&draft->why, "protocol %s is not supported", wpl_quote(word).text);
}

/* Spaces part the words, but not inside brackets. */
static uint32_t split_header(char *text, char **words)
{
	uint32_t count = 0;

	while (*(text += strspn(text, " ")) && count <= HEADER_WORDS) {
		words[count++] = text;
		for (int open = 0; *text && (open > 0 || *text != ' '); text++)
			open += (*text == '[') - (*text == ']');
		if (*text)
			*text++ = '\0';
	}
	return count;
}

static bool parse_header(struct wpl_ids_draft *draft, char *text)
{
	struct wpl_ids_rule *rule = &draft->entry.rule;
	char *words[HEADER_WORDS + 1];
	uint32_t count = split_header(text, words);
	int action = count ? wpl_ids_choice(words[0], actions) : -1;

	if (action < 0 || (count != 2 && count != HEADER_WORDS))
		return wpl_refuse(&draft->why,
		                  "bad header: write ACTION PROTOCOL ADDRESSES PORTS -> "
		                  "ADDRESSES PORTS");
	rule->action = action == 0 ? WPL_IDS_PASS : action <= 2 ? WPL_IDS_ALERT : WPL_IDS_DROP;
	if (wpl_is_keyword(words[0], "sdrop"))
		rule->flags |= WPL_IDS_SILENT;
	if (!parse_protocol(draft, words[1]))
		return false;
	if (count == 2) {
		draft->snort3 = true;
		return true;
	}
	if (strcmp(words[4], "<>") == 0)
		rule->flags |= WPL_IDS_EITHER_WAY;
	else if (strcmp(words[4], "->") != 0)
		return wpl_refuse(&draft->why, "bad header: the direction is -> or <>, not %s",
		                  wpl_quote(words[4]).text);
	for (uint32_t end = 0; end < 2; end++)
		if (!wpl_ids_set(draft->compiler, words[2 + 3 * end], false, &rule->addresses[end],
		                 &draft->why) ||
		    !wpl_ids_set(draft->compiler, words[3 + 3 * end], true, &rule->ports[end],
		                 &draft->why))
			return false;
	return true;
}

/* ---- The rule ---- */

/* Suricata wants a semicolon escaped even between quotes. Snort 3 does not. */
static char *option_end(char *text)
{
	char *first = NULL;
	bool quoted = false;

	for (; *text; text++) {
		if (*text == '\\' && text[1])
			text++;
		else if (*text == '"')
			quoted = !quoted;
		else if (*text == ';' && (!quoted || text[-1] == '"'))
			return text;
		else if (*text == ';' && !first)
			first = text;
	}
	return quoted && first ? first : text;
}

static uint32_t split_options(char *text, struct option *options)
{
	uint32_t count = 0;

	while (*(text += strspn(text, " ;")) && count < MAX_OPTIONS) {
		char *end = option_end(text), *value = text;

		text = end + (*end != '\0');
		*end = '\0';
		options[count].name = wpl_lower(wpl_ids_item(&value, ':'));
		options[count++].value = value ? wpl_ids_trim(value) : NULL;
	}
	return count;
}

/* In Snort 3 the http_ keywords stand before their content, and in the other two behind it. */
static bool looks_like_snort3(const struct option *options, uint32_t count)
{
	bool content = false;

	for (uint32_t i = 0; i < count; i++) {
		const char *name = options[i].name, *value = options[i].value;
		const struct wpl_buffer_keyword *buffer;

		if (strcmp(name, "content") == 0) {
			const char *quote = value ? strrchr(value, '"') : NULL;

			if (quote && strchr(quote, ','))
				return true;
			content = true;
		} else if (strcmp(name, "service") == 0 || strcmp(name, "bufferlen") == 0) {
			return true;
		} else if (strncmp(name, "http_", 5) == 0) {
			buffer = wpl_buffer_keyword(name);
			if (buffer && buffer->modifier && (!content || value))
				return true;
		}
	}
	return false;
}

bool wpl_ids_starts_rule(const char *line)
{
	size_t len = strcspn(line, " ");

	for (int i = 0; actions[i]; i++)
		if (strlen(actions[i]) == len && strncasecmp(line, actions[i], len) == 0)
			return true;
	return false;
}

/* The values of all the rule's metadata options, as one text. */
static void keep_metadata(struct wpl_ids_draft *draft, const struct option *options, uint32_t count)
{
	struct wpl_ids_vector *texts = &draft->compiler->texts;
	size_t start = texts->bytes;

	for (uint32_t i = 0; i < count; i++) {
		if (strcmp(options[i].name, "metadata") != 0)
			continue;
		wpl_ids_append(texts, ",", 1, 1);
		wpl_ids_append(texts, options[i].value, strlen(options[i].value), 1);
	}
	if (texts->bytes == start)
		return;
	wpl_ids_append(texts, "", 1, 1);
	draft->entry.label.metadata = (uint32_t)start;
}

static bool parse_rule(struct wpl_ids_draft *draft, char *header, const struct option *options,
                       uint32_t count)
{
	uint32_t syntax = draft->compiler->syntax;

	if (count == MAX_OPTIONS)
		return wpl_refuse(&draft->why, "too many options: at most %u", MAX_OPTIONS - 1);
	draft->snort3 = syntax == WPL_IDS_SYNTAX_SNORT3 ||
	                (syntax == WPL_IDS_SYNTAX_AUTO && looks_like_snort3(options, count));
	if (!parse_header(draft, header))
		return false;
	for (uint32_t i = 0; i < count; i++)
		if (!parse_option(draft, &options[i]))
			return false;
	if (!draft->entry.label.sid)
		return wpl_refuse(&draft->why, "the rule has no sid");
	keep_metadata(draft, options, count);
	return wpl_ids_apply_thresholds(draft) && wpl_ids_finish(draft);
}

enum wpl_ids_outcome wpl_ids_parse(struct wpl_ids_draft *draft, char *line)
{
	struct option options[MAX_OPTIONS];
	char *body = strchr(line, '('), *end = strrchr(line, ')');
	bool set_aside = false,
	     closed = end && end > body && strchr("#", end[1 + strspn(end + 1, " ")]);
	uint32_t count;

	draft->entry.label = (struct wpl_ids_label){.gid = 1, .severity = 3};
	draft->sticky = -1;
	draft->directions = WPL_BUF_TO_SERVER | WPL_BUF_TO_CLIENT;
	if (!body) {
		wpl_refuse(&draft->why, "not a rule: a rule is a header and (options)");
		return wpl_ids_starts_rule(line) ? WPL_IDS_REFUSED : WPL_IDS_NOT_A_RULE;
	}
	*body++ = '\0';
	if (closed)
		*end = '\0';
	count = split_options(body, options);
	for (uint32_t i = 0; i < count; i++) {
		if (strcmp(options[i].name, "sid") == 0 && options[i].value)
			draft->entry.label.sid = (uint32_t)strtoul(options[i].value, NULL, 10);
		set_aside |= wpl_ids_choice(options[i].name, engine_events) >= 0;
	}
	if (!closed) {
		wpl_refuse(&draft->why, "the rule lacks its closing parenthesis");
		return WPL_IDS_REFUSED;
	}
	if (set_aside)
		return WPL_IDS_SET_ASIDE;
	return parse_rule(draft, line, options, count) ? WPL_IDS_ACCEPTED : WPL_IDS_REFUSED;
}
