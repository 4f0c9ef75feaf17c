/* SPDX-License-Identifier: BSD-3-Clause */

/* Keywords on a packet's headers, and on its flow. */
#include <ctype.h>
#include <netinet/in.h>

#include "ids_rules.h"

static struct wpl_ids_step *add_field(struct wpl_ids_draft *draft, uint32_t field, uint32_t value,
                                      uint16_t flags)
{
	return wpl_ids_add(draft, (struct wpl_ids_op){.code = WPL_IDS_OP_FIELD,
	                                              .slot = (uint8_t)field,
	                                              .flags = flags,
	                                              .data = value,
	                                              .size = value});
}

static bool parse_field(struct wpl_ids_draft *draft, char *value, uint32_t field)
{
	struct wpl_ids_op op = {.code = WPL_IDS_OP_FIELD, .slot = (uint8_t)field};
	bool byte = field == WPL_IDS_TTL || field == WPL_IDS_TOS || field == WPL_IDS_IP_PROTO ||
	            field == WPL_IDS_ICMP_TYPE || field == WPL_IDS_ICMP_CODE;
	bool word = field == WPL_IDS_TCP_SEQ || field == WPL_IDS_TCP_ACK || field > WPL_IDS_APP;

	return wpl_ids_range(draft, value,
	                     byte   ? UINT8_MAX
	                     : word ? UINT32_MAX
	                            : UINT16_MAX,
	                     &op) &&
	       wpl_ids_add(draft, op);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the type of all keywords' parsers */
static bool parse_same_ip(struct wpl_ids_draft *draft, char *value, uint32_t field)
{
	(void)value;
	return add_field(draft, field, 1, 0);
}

static uint16_t negation(char **value)
{
	return wpl_ids_skip(value, "!") ? WPL_IDS_NOT : 0;
}

static bool add_named(struct wpl_ids_draft *draft, char *value, uint32_t field,
                      const char *const *names, const uint16_t *numbers)
{
	uint16_t flags = negation(&value);
	int choice = wpl_ids_choice(value, names);

	if (choice < 0)
		return wpl_refuse(&draft->why, "%s is not supported with %s", draft->keyword,
		                  wpl_quote(value).text);
	return add_field(draft, field, numbers[choice], flags);
}

static bool parse_ip_proto(struct wpl_ids_draft *draft, char *value, uint32_t field)
{
	static const char *const names[] = {"icmp", "igmp", "ipip", "tcp", "udp",
	                                    "ipv6", "gre",  "esp",  "ah",  "ipv6-icmp",
	                                    "ospf", "pim",  "sctp", NULL};
	static const uint16_t numbers[] = {1, 2, 4, 6, 17, 41, 47, 50, 51, 58, 89, 103, 132};

	if (isalpha((unsigned char)value[strspn(value, "! ")]))
		return add_named(draft, value, field, names, numbers);
	return parse_field(draft, value, field);
}

static bool parse_ip_option(struct wpl_ids_draft *draft, char *value, uint32_t field)
{
	static const char *const names[] = {"eol",  "nop",  "rr",    "ts",  "sec", "esec",
	                                    "lsrr", "ssrr", "satid", "any", NULL};
	static const uint16_t numbers[] = {0,   1,   7,   68,  130,
	                                   133, 131, 137, 136, WPL_IDS_ANY_IP_OPTION};

	return add_named(draft, value, field, names, numbers);
}

/* Letters, with '+' (these and any others), '*' (any of these) or '!' (not all of these). */
static bool parse_bits(struct wpl_ids_draft *draft, char *value, uint32_t field)
{
	const char *letters = field == WPL_IDS_TCP_FLAGS ? "FSRPAUEC" : "MDR";
	struct wpl_ids_op op = {.code = WPL_IDS_OP_BITS, .slot = (uint8_t)field, .compare = '='};
	uint32_t ignored = 0, *bits = &op.data;

	for (value = wpl_ids_unquote(value); *value; value++) {
		int letter = *value == '1'   ? 'C'
		             : *value == '2' ? 'E'
		                             : toupper((unsigned char)*value);
		const char *found = strchr(letters, letter);

		if (found)
			*bits |= 1u << (found - letters);
		else if (strchr("+*!", letter))
			op.compare = (uint8_t)letter;
		else if (letter == ',')
			bits = &ignored;
		else if (letter != '0' && letter != ' ')
			return wpl_refuse(&draft->why, "%s takes the letters %s", draft->keyword,
			                  letters);
	}
	op.size = ~ignored;
	if (field == WPL_IDS_TCP_FLAGS && (op.data & 2) && strchr("=+", op.compare))
		draft->entry.rule.traits |= WPL_IDS_SYN;
	return wpl_ids_add(draft, op);
}

static bool parse_flow(struct wpl_ids_draft *draft, char *value, uint32_t variant)
{
	static const char *const words[] = {"to_server",   "from_client", "to_client",
	                                    "from_server", "established", "not_established",
	                                    "only_stream", "only_frag",   "no_frag",
	                                    "stateless",   "no_stream",   NULL};
	static const uint16_t traits[] = {WPL_IDS_TO_SERVER,
	                                  WPL_IDS_TO_SERVER,
	                                  WPL_IDS_TO_CLIENT,
	                                  WPL_IDS_TO_CLIENT,
	                                  WPL_IDS_ESTABLISHED,
	                                  WPL_IDS_NOT_ESTABLISHED,
	                                  WPL_IDS_STREAM,
	                                  WPL_IDS_DEFRAGMENTED,
	                                  WPL_IDS_NOT_DEFRAGMENTED,
	                                  0,
	                                  0};

	(void)variant;
	draft->has_flow = true;
	for (char *word; (word = wpl_ids_item(&value, ','));) {
		int choice = wpl_ids_choice(word, words);

		if (choice < 0)
			return wpl_refuse(&draft->why, "flow is not supported with %s",
			                  wpl_quote(word).text);
		draft->entry.rule.traits |= traits[choice];
		if (wpl_is_keyword(word, "no_stream"))
			draft->entry.rule.flags |= WPL_IDS_ON_PACKET;
	}
	return true;
}

static bool parse_flowbits(struct wpl_ids_draft *draft, char *value, uint32_t variant)
{
	static const char *const verbs[] = {"set",      "unset",   "toggle", "isset",
	                                    "isnotset", "noalert", NULL};
	enum {
		ISSET = WPL_IDS_TOGGLE + 1,
		ISNOTSET,
		NOALERT
	};
	int verb = wpl_ids_choice(wpl_ids_item(&value, ','), verbs);
	char *names = wpl_ids_item(&value, ',');
	char separator = names && strchr(names, '|') && verb >= ISSET ? '|' : '&';

	(void)variant;
	if (verb == NOALERT && !names) {
		draft->entry.rule.flags |= WPL_IDS_SILENT;
		return true;
	}
	/* Behind a second comma, Snort 2 names a group, which only `setx` and `reset` would use. */
	if (verb < 0 || verb == NOALERT || !names || (value && verb != WPL_IDS_SET))
		return wpl_refuse(&draft->why,
		                  "flowbits takes noalert; or set, unset, toggle, isset "
		                  "or isnotset, and a name");
	for (char *name; (name = wpl_ids_item(&names, separator));) {
		struct wpl_ids_op op = {.code = verb < ISSET ? WPL_IDS_OP_SET_FLOWBIT
		                                             : WPL_IDS_OP_FLOWBIT,
		                        .compare = (uint8_t)verb,
		                        .flags = (verb == ISNOTSET ? WPL_IDS_NOT : 0) |
		                                 (names && separator == '|' ? WPL_IDS_OR : 0)};

		if (!wpl_ids_mark_name(draft, name, &op.data) || !wpl_ids_add(draft, op))
			return false;
	}
	return true;
}

static bool parse_flowint(struct wpl_ids_draft *draft, char *value, uint32_t variant)
{
	static const char *const signs[] = {"=",  "+",  "-",     "==",     "!=",       "<", ">",
	                                    "<=", ">=", "isset", "notset", "isnotset", NULL};
	static const uint8_t compares[] = {
		WPL_IDS_SET, WPL_IDS_ADD, WPL_IDS_SUBTRACT, '=', '^', '<', '>', 'l', 'g', 'g',
		'g',         'g'};
	enum {
		COMPARES = 3,
		ISSET = 9
	};
	const char *name = wpl_ids_item(&value, ',');
	int sign = wpl_ids_choice(wpl_ids_item(&value, ','), signs);
	const char *operand = wpl_ids_item(&value, ',');
	struct wpl_ids_op op = {.code = sign < COMPARES ? WPL_IDS_OP_SET_FLOWINT
	                                                : WPL_IDS_OP_FLOWINT,
	                        .flags = sign > ISSET ? WPL_IDS_NOT : 0};
	int64_t number = 0;

	(void)variant;
	if (sign < 0 || value || !operand != (sign >= ISSET))
		return wpl_refuse(&draft->why, "flowint takes NAME, OPERATOR, VALUE");
	op.compare = compares[sign];
	if (operand && isalpha((unsigned char)*operand)) {
		op.varies = WPL_IDS_VALUE_VARIES;
		if (!wpl_ids_mark_name(draft, operand, &op.size))
			return false;
	} else if (operand &&
	           !wpl_ids_number(operand, "flowint", 0, UINT32_MAX, &number, &draft->why)) {
		return false;
	}
	op.value = (uint64_t)number;
	return wpl_ids_mark_name(draft, name, &op.data) && wpl_ids_add(draft, op);
}

static bool parse_stream_size(struct wpl_ids_draft *draft, char *value, uint32_t variant)
{
	static const char *const sides[] = {"client", "server", "both", "either", NULL};
	int side = wpl_ids_choice(wpl_ids_item(&value, ','), sides);
	char *comma = value ? strchr(value, ',') : NULL;
	struct wpl_ids_op op = {.code = WPL_IDS_OP_FIELD};

	(void)variant;
	if (side < 0 || !comma)
		return wpl_refuse(&draft->why, "stream_size takes SIDE, OPERATOR, NUMBER");
	*comma = ' ';
	if (!wpl_ids_range(draft, value, UINT32_MAX, &op))
		return false;
	draft->entry.rule.traits |= WPL_IDS_TCP;
	for (int end = 0; end < 2; end++) {
		struct wpl_ids_op one = op;

		one.slot = (uint8_t)(WPL_IDS_CLIENT_BYTES + end);
		one.flags |= side == 3 && end == 0 ? WPL_IDS_OR : 0;
		if (side != !end && !wpl_ids_add(draft, one))
			return false;
	}
	return true;
}

static bool parse_app(struct wpl_ids_draft *draft, char *value, uint32_t field)
{
	uint16_t flags = negation(&value), app = wpl_ids_app(value);

	if (!app)
		return wpl_refuse(&draft->why, "protocol %s is not supported",
		                  wpl_quote(value).text);
	return add_field(draft, field, app, flags);
}

/* Any of a list will do; or, if they are negated, none may. */
static bool parse_tls_list(struct wpl_ids_draft *draft, char *value, uint32_t field)
{
	static const char *const versions[] = {"sslv2",  "sslv3",  "tls1.0", "tls1.1",
	                                       "tls1.2", "tls1.3", "1.0",    "1.1",
	                                       "1.2",    "1.3",    NULL};
	static const uint16_t wire[] = {2,     0x300, 0x301, 0x302, 0x303,
	                                0x304, 0x301, 0x302, 0x303, 0x304};
	static const char *const states[] = {"client_hello", "server_hello", NULL};
	static const uint16_t hellos[] = {1, 2};
	char separator = strchr(value, '|') ? '|' : ',';
	int64_t number;

	value = wpl_ids_unquote(value);
	for (char *word; (word = wpl_ids_item(&value, separator));) {
		struct wpl_ids_op *op = &draft->steps[draft->n_steps].op;
		bool added;

		if (field == WPL_IDS_TLS_HELLO)
			added = add_named(draft, word, field, states, hellos);
		else if (strncmp(word, "0x", 2) != 0)
			added = add_named(draft, word, field, versions, wire);
		else
			added = wpl_ids_number(word, draft->keyword, 0, UINT16_MAX, &number,
			                       &draft->why) &&
			        add_field(draft, field, (uint32_t)number, 0);
		if (!added)
			return false;
		if (value && !op->flags)
			op->flags = WPL_IDS_OR;
	}
	return wpl_ids_need_parser(draft, WPL_PROTO_TLS);
}

const struct wpl_ids_keyword wpl_ids_check_keywords[] = {
	{"flow", parse_flow, 0, WPL_IDS_VALUE},
	{"flowbits", parse_flowbits, 0, WPL_IDS_VALUE},
	{"flowint", parse_flowint, 0, WPL_IDS_VALUE},
	{"stream_size", parse_stream_size, 0, WPL_IDS_VALUE},
	{"app-layer-protocol", parse_app, WPL_IDS_APP, WPL_IDS_VALUE},
	{"dsize", parse_field, WPL_IDS_DSIZE, WPL_IDS_VALUE},
	{"ttl", parse_field, WPL_IDS_TTL, WPL_IDS_VALUE},
	{"tos", parse_field, WPL_IDS_TOS, WPL_IDS_VALUE},
	{"id", parse_field, WPL_IDS_IP_ID, WPL_IDS_VALUE},
	{"ip_proto", parse_ip_proto, WPL_IDS_IP_PROTO, WPL_IDS_VALUE},
	{"ipopts", parse_ip_option, WPL_IDS_IP_OPTION, WPL_IDS_VALUE},
	{"fragbits", parse_bits, WPL_IDS_FRAGMENT_BITS, WPL_IDS_VALUE},
	{"fragoffset", parse_field, WPL_IDS_FRAGMENT_OFFSET, WPL_IDS_VALUE},
	{"sameip", parse_same_ip, WPL_IDS_SAME_IP, WPL_IDS_NO_VALUE},
	{"flags", parse_bits, WPL_IDS_TCP_FLAGS, WPL_IDS_VALUE},
	{"tcp.flags", parse_bits, WPL_IDS_TCP_FLAGS, WPL_IDS_VALUE},
	{"seq", parse_field, WPL_IDS_TCP_SEQ, WPL_IDS_VALUE},
	{"tcp.seq", parse_field, WPL_IDS_TCP_SEQ, WPL_IDS_VALUE},
	{"ack", parse_field, WPL_IDS_TCP_ACK, WPL_IDS_VALUE},
	{"tcp.ack", parse_field, WPL_IDS_TCP_ACK, WPL_IDS_VALUE},
	{"window", parse_field, WPL_IDS_TCP_WINDOW, WPL_IDS_VALUE},
	{"tcp.window", parse_field, WPL_IDS_TCP_WINDOW, WPL_IDS_VALUE},
	{"tcp.mss", parse_field, WPL_IDS_TCP_MSS, WPL_IDS_VALUE},
	{"itype", parse_field, WPL_IDS_ICMP_TYPE, WPL_IDS_VALUE},
	{"icode", parse_field, WPL_IDS_ICMP_CODE, WPL_IDS_VALUE},
	{"icmp_id", parse_field, WPL_IDS_ICMP_ID, WPL_IDS_VALUE},
	{"icmp_seq", parse_field, WPL_IDS_ICMP_SEQ, WPL_IDS_VALUE},
	{"tls.version", parse_tls_list, WPL_IDS_TLS_VERSION, WPL_IDS_VALUE},
	{"ssl_version", parse_tls_list, WPL_IDS_TLS_VERSION, WPL_IDS_VALUE},
	{"ssl_state", parse_tls_list, WPL_IDS_TLS_HELLO, WPL_IDS_VALUE},
	{0},
};
