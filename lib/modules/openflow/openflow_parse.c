/* SPDX-License-Identifier: BSD-3-Clause */

/* Parses a flow as ovs-ofctl writes it, up to its actions. */
#include <stdlib.h>
#include <strings.h>

#include "openflow_flow.h"
#include "text/unicode.h"

#define SEPARATORS ", \t\n\v\f\r"
#define DEFAULT_PRIORITY 32768
#define ANY_PROTO 256u
#define COUNT(array) (sizeof(array) / sizeof(*(array)))

struct reading {
	const struct wpl_openflow_ports *ports;
	struct wpl_openflow_command *command;
	struct wpl_why *why;
	char *text_end;                     /* of command->match_text */
	const char *needed[WPL_OF_N_NEEDS]; /* by which field */
};

static bool is_separator(char c)
{
	return c == ',' || c == ' ' || (c >= '\t' && c <= '\r');
}

/* The end of a value: a separator outside quotes and brackets, or the last closing bracket. */
static char *skip_value(char *at, bool bracketed)
{
	bool quoted = false;

	for (uint32_t depth = bracketed; *at; at++) {
		if (*at > ',') /* all that matters here comes before it */
			continue;
		quoted ^= *at == '"';
		if (quoted)
			continue;
		depth += (*at == '(') - (*at == ')' && depth);
		if (!depth && (bracketed || is_separator(*at)))
			break;
	}
	return at;
}

char *wpl_openflow_next_item(char **cursor, char **value)
{
	char *name = *cursor, *at, sign;

	while (is_separator(*name))
		name++;
	if (!*name)
		return NULL;
	for (at = name; *at && *at != ':' && *at != '=' && *at != '(' && !is_separator(*at);)
		at++;
	sign = *at;
	if (sign == ':' || sign == '=' || sign == '(')
		*at++ = 0;
	*value = at;
	at = skip_value(at, sign == '(');
	*cursor = *at ? at + 1 : at;
	*at = 0;
	return name;
}

/* Fields that share bits, such as dl_vlan and dl_vlan_pcp, must agree on them. */
static bool put(struct reading *reading, const char *name, uint32_t place,
                struct wpl_openflow_bits bits)
{
	struct wpl_openflow_match *match = &reading->command->match;

	bits.value <<= place % 64;
	bits.mask <<= place % 64;
	for (uint32_t word = place / 64; bits.mask; word++, bits.value >>= 64, bits.mask >>= 64) {
		if ((match->value[word] ^ bits.value) & match->mask[word] & bits.mask)
			return wpl_refuse(reading->why, "%s contradicts what stands before it",
			                  name);
		match->value[word] |= (uint64_t)bits.value;
		match->mask[word] |= (uint64_t)bits.mask;
	}
	return true;
}

static bool put_exact(struct reading *reading, const char *name, uint32_t place, uint32_t value,
                      uint32_t mask)
{
	return put(reading, name, place, (struct wpl_openflow_bits){value, mask});
}

static bool read_in_port(struct reading *reading, char *value)
{
	uint32_t port;

	if (!wpl_openflow_parse_port(reading->ports, value, &port, reading->why))
		return false;
	if (port < WPL_MAX_PORTS)
		reading->command->named_ports |= (uint64_t)1 << port;
	return put_exact(reading, "in_port", WPL_OF_AT_IN_PORT, port, UINT16_MAX);
}

static bool read_field(struct reading *reading, const struct wpl_openflow_field *field,
                       const char *name, char *value)
{
	struct wpl_openflow_bits bits;

	if (!strcmp(value, "*"))
		return true;
	if (field->format == WPL_OF_PORT)
		return read_in_port(reading, value);
	if (field->format == WPL_OF_VLAN && strtoul(value, NULL, 0) == UINT16_MAX &&
	    !strchr(value, '/'))
		return put_exact(reading, name, WPL_OF_AT_TCI, 0, UINT16_MAX);
	if (!wpl_openflow_parse_bits(field, value, &bits, reading->why))
		return false;
	if (field->place == WPL_OF_AT_TYPE && bits.mask != UINT16_MAX)
		return wpl_refuse(reading->why, "%s takes no mask", name);
	if (field->needs == WPL_OF_NEEDS_ICMP && bits.mask)
		bits.mask |= 0xff00; /* so that it is the same flow as with tp_src or tp_dst */
	if (bits.mask)
		reading->needed[field->needs] = name;
	if ((field->format == WPL_OF_VLAN || field->format == WPL_OF_PRIORITY) &&
	    !put_exact(reading, name, WPL_OF_AT_TCI, WPL_OF_TAGGED, WPL_OF_TAGGED))
		return false;
	return put(reading, name, field->place, bits);
}

static const struct protocol {
	const char *name;
	uint32_t type;
	uint32_t proto;
} protocols[] = {
	{"ip", WPL_ETHER_IPV4, ANY_PROTO},
	{"tcp", WPL_ETHER_IPV4, WPL_IP_TCP},
	{"udp", WPL_ETHER_IPV4, WPL_IP_UDP},
	{"sctp", WPL_ETHER_IPV4, WPL_IP_SCTP},
	{"icmp", WPL_ETHER_IPV4, WPL_IP_ICMP},
	{"ipv6", WPL_ETHER_IPV6, ANY_PROTO},
	{"tcp6", WPL_ETHER_IPV6, WPL_IP_TCP},
	{"udp6", WPL_ETHER_IPV6, WPL_IP_UDP},
	{"sctp6", WPL_ETHER_IPV6, WPL_IP_SCTP},
	{"icmp6", WPL_ETHER_IPV6, WPL_IP_ICMPV6},
	{"ipv4", WPL_ETHER_IPV4, ANY_PROTO},
	{"ip4", WPL_ETHER_IPV4, ANY_PROTO},
	{"ip6", WPL_ETHER_IPV6, ANY_PROTO},
	{"arp", WPL_ETHER_ARP, ANY_PROTO},
	{"rarp", WPL_OF_TYPE_RARP, ANY_PROTO},
	{"mpls", WPL_ETHER_MPLS, ANY_PROTO},
	{"mplsm", WPL_ETHER_MPLS_MULTICAST, ANY_PROTO},
};

static bool read_protocol(struct reading *reading, const struct protocol *protocol)
{
	return put_exact(reading, protocol->name, WPL_OF_AT_TYPE, protocol->type, UINT16_MAX) &&
	       (protocol->proto == ANY_PROTO ||
	        put_exact(reading, protocol->name, WPL_OF_AT_PROTO, protocol->proto, UINT8_MAX));
}

static bool read_short(struct reading *reading, const char *name, const char *value, uint16_t *to)
{
	uint64_t number;
	bool parsed = wpl_openflow_parse_number(value, name, UINT16_MAX, &number, reading->why);

	*to = (uint16_t)number;
	return parsed;
}

/* With a mask it chooses flows; without, it is the flow's own. */
static bool read_cookie(struct reading *reading, char *value)
{
	struct wpl_openflow_command *command = reading->command;
	char *mask = strchr(value, '/');

	if (!mask) {
		command->sets_cookie = true;
		return (command->verb != WPL_OF_DELETE ||
		        wpl_refuse(reading->why, "to delete by cookie, write cookie=VALUE/-1")) &&
		       wpl_openflow_parse_number(value, "cookie", UINT64_MAX, &command->cookie,
		                                 reading->why);
	}
	if (command->verb == WPL_OF_ADD)
		return wpl_refuse(reading->why, "a new flow's cookie takes no mask");
	*mask++ = 0;
	command->cookie_filter[1] = UINT64_MAX;
	return wpl_openflow_parse_number(value, "cookie", UINT64_MAX, &command->cookie_filter[0],
	                                 reading->why) &&
	       (!strcmp(mask, "-1") ||
	        wpl_openflow_parse_number(mask, "cookie", UINT64_MAX, &command->cookie_filter[1],
	                                  reading->why));
}

static bool read_out_port(struct reading *reading, char *value)
{
	uint32_t port;

	if (!wpl_openflow_parse_port(reading->ports, value, &port, reading->why))
		return false;
	if (reading->command->verb != WPL_OF_DELETE || port >= WPL_MAX_PORTS)
		return wpl_refuse(reading->why, "out_port is only for delete, and a numbered port");
	reading->command->out_ports = (uint64_t)1 << port;
	return true;
}

/* What says something about the flow, and matches nothing. */
static bool read_property(struct reading *reading, const char *name, char *value)
{
	/* What dump-flows adds, and what only a controller would notice. */
	static const char *const idle[] = {
		"duration",
		"n_packets",
		"n_bytes",
		"idle_age",
		"hard_age",
		"importance",
		"eth",
		"n_offload_packets",
		"send_flow_rem",
		"no_packet_counts",
		"no_byte_counts",
		"n_offload_bytes",
	};
	struct wpl_openflow_command *command = reading->command;

	if (!strcmp(name, "priority"))
		return read_short(reading, name, value, &command->priority);
	if (!strcmp(name, "idle_timeout"))
		return read_short(reading, name, value, &command->terms.idle_s);
	if (!strcmp(name, "hard_timeout"))
		return read_short(reading, name, value, &command->terms.hard_s);
	if (!strcmp(name, "cookie"))
		return read_cookie(reading, value);
	if (!strcmp(name, "out_port"))
		return read_out_port(reading, value);
	if (!strcmp(name, "table"))
		return !strcmp(value, "0") ||
		       wpl_refuse(reading->why, "table %s is not supported: there is only table 0",
		                  wpl_quote(value).text);
	if (!strcmp(name, "check_overlap"))
		return command->checks_overlap = true;
	if (!strcmp(name, "reset_counts"))
		return command->resets_counts = true;
	for (size_t i = 0; i < COUNT(idle); i++)
		if (!strcmp(name, idle[i]))
			return true;
	return wpl_refuse(reading->why, "the field %s is unknown or not supported",
	                  wpl_quote(name).text);
}

static void keep_text(struct reading *reading, const char *name, const char *value)
{
	char *at = stpcpy(stpcpy(reading->text_end, ","), name);

	reading->text_end = *value ? stpcpy(stpcpy(at, "="), value) : at;
}

static bool read_item(struct reading *reading, const char *name, char *value)
{
	const struct wpl_openflow_field *field;

	for (size_t i = 0; !*value && i < COUNT(protocols); i++) {
		if (*name == *protocols[i].name && !strcmp(name, protocols[i].name)) {
			keep_text(reading, name, value);
			return read_protocol(reading, &protocols[i]);
		}
	}
	field = strchr(name, '_') ? wpl_openflow_field(name) : NULL;
	if (!field)
		return read_property(reading, name, value);
	keep_text(reading, name, value);
	return read_field(reading, field, name, value);
}

/* Open vSwitch drops a field whose protocol is not matched, and so widens the flow. We refuse. */
static bool check_needs(const struct reading *reading)
{
	const struct wpl_openflow_match *match = &reading->command->match;
	uint32_t type = (uint16_t)match->value[WPL_OF_AT_TYPE / 64];
	uint32_t proto = (uint8_t)(match->value[WPL_OF_AT_PROTO / 64] >> WPL_OF_AT_PROTO % 64);
	bool v4 = type == WPL_ETHER_IPV4, v6 = type == WPL_ETHER_IPV6, ip = v4 || v6;
	bool arp = type == WPL_ETHER_ARP || type == WPL_OF_TYPE_RARP;
	bool icmp = (v4 && proto == WPL_IP_ICMP) || (v6 && proto == WPL_IP_ICMPV6);
	bool tcp = ip && proto == WPL_IP_TCP;
	bool ports = tcp || (ip && (proto == WPL_IP_UDP || proto == WPL_IP_SCTP));
	const struct {
		bool met;
		const char *words;
	} needs[WPL_OF_N_NEEDS] = {
		[WPL_OF_NEEDS_NOTHING] = {true, NULL},
		[WPL_OF_NEEDS_IP] = {ip, "ip or ipv6"},
		[WPL_OF_NEEDS_IP_OR_ARP] = {ip || arp, "ip, ipv6 or arp"},
		[WPL_OF_NEEDS_IPV4_OR_ARP] = {v4 || arp, "ip or arp"},
		[WPL_OF_NEEDS_IPV6] = {v6, "ipv6"},
		[WPL_OF_NEEDS_ARP] = {arp, "arp"},
		[WPL_OF_NEEDS_PORTS] = {ports || icmp, "tcp, udp or sctp (or tcp6, udp6, sctp6)"},
		[WPL_OF_NEEDS_TCP] = {tcp, "tcp or tcp6"},
		[WPL_OF_NEEDS_ICMP] = {icmp, "icmp or icmp6"},
	};

	for (size_t i = 0; i < WPL_OF_N_NEEDS; i++)
		if (reading->needed[i] && !needs[i].met)
			return wpl_refuse(reading->why, "%s needs its protocol: add %s to the flow",
			                  reading->needed[i], needs[i].words);
	return true;
}

static const char *read_verb(const char *line, struct wpl_openflow_command *command)
{
	static const char *const verbs[] = {"add",           "",       "modify",
	                                    "modify_strict", "delete", "delete_strict"};
	size_t len;

	line += strspn(line, SEPARATORS);
	len = strcspn(line, SEPARATORS);
	for (uint32_t i = 0; len && i < COUNT(verbs); i++) {
		if (strlen(verbs[i]) == len && !strncasecmp(line, verbs[i], len)) {
			command->verb = i / 2;
			command->strict = i % 2;
			return line + len;
		}
	}
	return line;
}

/* Where "actions=" begins, or NULL. */
static char *find_actions(char *text)
{
	for (char *at = text; (at = strcasestr(at, "action")); at++) {
		char sign = at[strlen("action") + ((at[strlen("action")] | 32) == 's')];

		if ((at == text || strchr(SEPARATORS, at[-1])) && (sign == '=' || sign == ':'))
			return at;
	}
	return NULL;
}

/* A flow's text is shown again when the table is dumped. */
static bool has_controls(const char *line)
{
	size_t left = strlen(line);

	for (size_t len; left; line += len, left -= len) {
		len = is_separator(*line) ? 1 : wpl_printable_length(line, left);
		if (!len)
			return true;
	}
	return false;
}

bool wpl_openflow_parse(struct wpl_openflow_parser *parser, const char *line,
                        struct wpl_openflow_command *command, struct wpl_why *why)
{
	struct reading reading = {.ports = &parser->ports, .command = command, .why = why};
	char *rest, *actions, *name, *value;
	size_t size;

	*command = (struct wpl_openflow_command){
		.priority = DEFAULT_PRIORITY, .steps = parser->steps, .action_text = ""};
	if (has_controls(line))
		return wpl_refuse(why, "%s has control characters, or is not UTF-8",
		                  wpl_quote(line).text);
	line = read_verb(line, command);
	size = strlen(line) + 2;
	if (parser->room < 2 * size) {
		free(parser->buffer);
		parser->buffer = malloc(4 * size);
		parser->room = parser->buffer ? 4 * size : 0;
	}
	if (!parser->buffer)
		return wpl_refuse(why, "out of memory");
	rest = memcpy(parser->buffer, line, size - 1);
	command->match_text = reading.text_end = parser->buffer + size;
	*command->match_text = 0;
	actions = find_actions(rest);
	if (actions) {
		*actions = 0;
		actions = strpbrk(actions + 1, "=:") + 1;
		command->action_text = line + (actions - parser->buffer);
	}
	while ((name = wpl_openflow_next_item(&rest, &value)))
		if (!read_item(&reading, wpl_lower(name), value))
			return false;
	if (!actions != (command->verb == WPL_OF_DELETE))
		return wpl_refuse(why,
		                  actions ? "delete takes no actions"
		                          : "the flow has no actions: end it with actions=...");
	return check_needs(&reading) &&
	       (!actions || wpl_openflow_parse_actions(&parser->ports, actions, command, why));
}

void wpl_openflow_parser_free(struct wpl_openflow_parser *parser)
{
	free(parser->ports.text);
	free(parser->buffer);
}
