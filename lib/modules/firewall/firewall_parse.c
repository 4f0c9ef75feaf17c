/* SPDX-License-Identifier: BSD-3-Clause */

/* Reads a firewall's rule file. docs/firewall.md has the grammar. */
#include <netinet/in.h>
#include <stdlib.h>
#include <strings.h>

#include "firewall_image.h"
#include "firewall_rules.h"
#include "modules/flow/apps.h"
#include "text/distance.h"
#include "text/reader.h"

#define MAX_WARNINGS 10u
#define MAX_RULES 2000000u
#define MAX_PORT_RANGES 4000000u /* as written, in all rules */
#define FORM                                                                                       \
	"a rule reads: allow|drop PROTOCOL from ADDRESS [port PORTS] to ADDRESS [port PORTS] "     \
	"[app NAME]"

struct parser {
	const struct wpl_build *build;
	const char *path;
	struct wpl_firewall_rules *file;
	uint32_t rule_room;
	uint32_t range_room;
	uint32_t n_port_ranges;
	uint32_t n_warnings;
	uint32_t line;
	char *word; /* the one at hand, or NULL at the end of the line */
	char *rest;
	struct wpl_why why;
};

static const struct {
	const char *name;
	uint16_t number;
} protocols[] = {
	{"any", WPL_FIREWALL_ANY_PROTO}, {"tcp", IPPROTO_TCP},   {"udp", IPPROTO_UDP},
	{"sctp", IPPROTO_SCTP},          {"icmp", IPPROTO_ICMP}, {"icmp6", IPPROTO_ICMPV6},
};

static void advance(struct parser *parser)
{
	parser->word = wpl_next_word(&parser->rest);
}

static bool take(struct parser *parser, const char *keyword)
{
	if (!wpl_is_keyword(parser->word, keyword))
		return false;
	advance(parser);
	return true;
}

static bool expected(struct parser *parser, const char *what, const char *remedy)
{
	if (wpl_is_keyword(parser->word, "established"))
		remedy = "it stands alone, as in 'allow established'";
	if (!parser->word)
		return wpl_refuse(&parser->why, "the line ends where %s should be; %s", what,
		                  remedy);
	return wpl_refuse(&parser->why, "expected %s, not %s; %s", what,
	                  wpl_quote(parser->word).text, remedy);
}

/* Log what `why` holds. */
static void warn(struct parser *parser)
{
	if (parser->n_warnings++ < MAX_WARNINGS)
		wpl_build_log(parser->build, WPL_LOG_WARNING, "%s:%u: %s", parser->path,
		              parser->line, parser->why.text);
}

/* The array with room for one more element, or NULL. */
static void *make_room(struct parser *parser, void *array, uint32_t count, uint32_t *room,
                       size_t size)
{
	if (count < *room)
		return array;
	array = count < INT32_MAX / 2 ? reallocarray(array, 2 * (size_t)count + 64, size) : NULL;
	if (array)
		*room = 2 * count + 64;
	else
		wpl_refuse(&parser->why, "out of memory for the rules");
	return array;
}

static bool add_range(struct parser *parser, struct wpl_range range)
{
	struct wpl_firewall_rules *file = parser->file;
	struct wpl_range *ranges =
		make_room(parser, file->ranges, file->n_ranges, &parser->range_room, sizeof(range));

	if (!ranges)
		return false;
	file->ranges = ranges;
	ranges[file->n_ranges++] = range;
	return true;
}

static int by_low_end(const void *left, const void *right)
{
	return ((const struct wpl_range *)left)->low - ((const struct wpl_range *)right)->low;
}

/* Sort the ranges, join those that touch, and return how many are left. */
static uint32_t merge_ranges(struct wpl_range *ranges, uint32_t count)
{
	uint32_t last = 0;

	qsort(ranges, count, sizeof(*ranges), by_low_end);
	for (uint32_t i = 1; i < count; i++) {
		if (ranges[i].low > ranges[last].high + 1)
			ranges[++last] = ranges[i];
		else if (ranges[i].high > ranges[last].high)
			ranges[last].high = ranges[i].high;
	}
	return last + 1;
}

/* A list may have spaces around its commas, and so span several words. */
static bool parse_ports(struct parser *parser)
{
	for (;;) {
		struct wpl_range range;
		char *after;

		if (!parser->word || *parser->word == ',' || wpl_is_keyword(parser->word, "to"))
			return expected(parser, "a port", "write a list such as 22,80,8000-8999");
		if (++parser->n_port_ranges > MAX_PORT_RANGES)
			return wpl_refuse(
				&parser->why,
				"more than %u ports and ranges in all, which is the limit",
				MAX_PORT_RANGES);
		after = strchr(parser->word, ',');
		if (after)
			*after++ = '\0';
		if (!wpl_parse_port_range(parser->word, '-', &range.low, &range.high,
		                          &parser->why) ||
		    !add_range(parser, range))
			return false;
		if (!after) {
			advance(parser);
			if (!parser->word || *parser->word != ',')
				return true;
			after = parser->word + 1;
		}
		parser->word = after;
		if (!*after)
			advance(parser);
	}
}

static bool parse_address(struct parser *parser, struct wpl_prefix *prefix)
{
	if (take(parser, "any"))
		return true;
	if (!parser->word || wpl_is_keyword(parser->word, "port") ||
	    wpl_is_keyword(parser->word, "to"))
		return expected(parser, "an address", "write an address, a prefix or 'any'");
	if (strchr(parser->word, ','))
		return expected(parser, "one address", "write a rule for each");
	if (!wpl_parse_prefix(parser->word, prefix, &parser->why))
		return false;
	if (wpl_prefix_trim(prefix)) {
		wpl_refuse(
			&parser->why,
			"%s has bits set beyond its length and matches all of %s; write that, or "
			"leave out the length to match one host",
			wpl_quote(parser->word).text, wpl_prefix_format(prefix).text);
		warn(parser);
	}
	advance(parser);
	return true;
}

static bool parse_side(struct parser *parser, struct wpl_firewall_rule *rule, uint32_t which)
{
	struct wpl_firewall_rules *file = parser->file;
	struct wpl_firewall_side *side = &rule->sides[which];
	bool has_ports;

	if (!take(parser, which ? "to" : "from"))
		return expected(parser, which ? "'to'" : "'from'", FORM);
	if (!parse_address(parser, &side->prefix))
		return false;
	side->first_range = file->n_ranges;
	has_ports = take(parser, "port");
	if (!(has_ports ? parse_ports(parser)
	                : add_range(parser, (struct wpl_range){0, UINT16_MAX})))
		return false;
	side->n_ranges =
		merge_ranges(file->ranges + side->first_range, file->n_ranges - side->first_range);
	file->n_ranges = side->first_range + side->n_ranges;
	rule->has_ports |= has_ports;
	return true;
}

static bool parse_protocol(struct parser *parser, struct wpl_firewall_rule *rule)
{
	uint64_t number = 0;

	for (size_t i = 0; i < sizeof(protocols) / sizeof(*protocols); i++) {
		if (take(parser, protocols[i].name)) {
			rule->proto = protocols[i].number;
			return true;
		}
	}
	if (!parser->word || *parser->word < '0' || *parser->word > '9')
		return expected(parser, "a protocol",
		                "write any, tcp, udp, sctp, icmp, icmp6 or a number (0-255)");
	if (!wpl_parse_number(parser->word, "protocol", UINT8_MAX, &number, &parser->why))
		return false;
	rule->proto = (uint16_t)number;
	advance(parser);
	return true;
}

static bool parse_app(struct parser *parser, struct wpl_firewall_rule *rule)
{
	const char *name, *nearest = NULL;

	if (!parser->word)
		return expected(parser, "a protocol's name", "write one such as http, tls or ssh");
	/* Loading the stage makes its names known. */
	if (wpl_build_need(parser->build, "l7"))
		return wpl_refuse(&parser->why, "'app' needs protocol names: %s",
		                  wpl_engine_error(parser->build->engine));
	for (uint16_t app = WPL_APP_FAILED; (name = wpl_app_name(app)); app++) {
		if (!strcasecmp(name, wpl_app_usual_name(parser->word))) {
			rule->app = app;
			advance(parser);
			return true;
		}
	}
	for (uint16_t app = WPL_APP_FAILED; (name = wpl_app_name(app)); app++) {
		if (!nearest || wpl_edit_distance(parser->word, name) <
		                        wpl_edit_distance(parser->word, nearest))
			nearest = name;
	}
	return wpl_refuse(
		&parser->why,
		"no pattern names a protocol %s: did you mean '%s'? For others, give --l7-patterns",
		wpl_quote(parser->word).text, nearest);
}

/* All that follows the action. */
static bool parse_match(struct parser *parser, struct wpl_firewall_rule *rule)
{
	rule->proto = WPL_FIREWALL_ANY_PROTO;
	rule->established = take(parser, "established");
	if (rule->established)
		return !parser->word ||
		       expected(parser, "the end of the line", "'established' stands alone");
	if (!wpl_is_keyword(parser->word, "app") &&
	    !(parse_protocol(parser, rule) && parse_side(parser, rule, 0) &&
	      parse_side(parser, rule, 1)))
		return false;
	if (take(parser, "app") && !parse_app(parser, rule))
		return false;
	return !parser->word || expected(parser, "the end of the line", FORM);
}

/* Refuse a rule between two families, and warn of one that will hardly or never match. */
static bool check_rule(struct parser *parser, struct wpl_firewall_rule *rule)
{
	uint8_t from = rule->sides[0].prefix.ip_version, to = rule->sides[1].prefix.ip_version;

	if (from && to && from != to)
		return wpl_refuse(
			&parser->why,
			"no packet goes from IPv%u to IPv%u; write a rule for each family", from,
			to);
	rule->ip_version = from ? from : to;
	if (rule->app && rule->proto != WPL_FIREWALL_ANY_PROTO && rule->proto != IPPROTO_TCP &&
	    rule->proto != IPPROTO_UDP)
		return wpl_refuse(&parser->why,
		                  "only TCP and UDP flows have names; write tcp, udp or any");
	/* Generated sets have such rules: ClassBench's fw2 and fw4 are full of them. */
	rule->inert = rule->has_ports && rule->proto != WPL_FIREWALL_ANY_PROTO &&
	              !wpl_firewall_proto_has_ports(rule->proto);
	if (rule->inert) {
		wpl_refuse(&parser->why,
		           "protocol %u has no ports, so this rule never matches; remove them, or "
		           "write tcp, udp, sctp or any",
		           rule->proto);
		warn(parser);
	}
	if ((rule->proto == IPPROTO_ICMP && rule->ip_version == 6) ||
	    (rule->proto == IPPROTO_ICMPV6 && rule->ip_version == 4)) {
		wpl_refuse(&parser->why, "protocol %u is not IPv%u's ICMP; for that, write %s",
		           rule->proto, rule->ip_version, rule->ip_version == 6 ? "icmp6" : "icmp");
		warn(parser);
	}
	return true;
}

static bool parse_rule(struct parser *parser)
{
	struct wpl_firewall_rules *file = parser->file;
	struct wpl_firewall_rule rule = {.line = parser->line}, *rules;

	rule.allows = take(parser, "allow");
	if (!rule.allows && !take(parser, "drop"))
		return expected(parser, "'allow', 'drop' or 'default'", FORM);
	if (!parse_match(parser, &rule) || !check_rule(parser, &rule))
		return false;
	rules = make_room(parser, file->rules, file->n_rules, &parser->rule_room, sizeof(rule));
	if (!rules)
		return false;
	file->rules = rules;
	rules[file->n_rules++] = rule;
	return true;
}

static bool parse_default(struct parser *parser)
{
	static const char remedy[] = "write 'default allow' or 'default drop'";
	struct wpl_firewall_rules *file = parser->file;

	if (file->default_line)
		return wpl_refuse(&parser->why,
		                  "line %u has set the default already; remove one of the two",
		                  file->default_line);
	file->default_line = parser->line;
	file->default_allows = take(parser, "allow");
	if (!file->default_allows && !take(parser, "drop"))
		return expected(parser, "an action", remedy);
	return !parser->word || expected(parser, "the end of the line", remedy);
}

int wpl_firewall_parse(const struct wpl_build *build, const char *path,
                       struct wpl_firewall_rules *file)
{
	struct parser parser = {.build = build, .path = path, .file = file};
	struct wpl_text *text = wpl_text_open(path, WPL_COMMENTS_ANYWHERE);
	int error = 0;

	if (!text)
		return wpl_build_error(build, path, 0, "out of memory for the rules");
	wpl_text_limit(text, MAX_RULES, "rules");
	while (!error && (parser.rest = wpl_text_next(text))) {
		parser.line = wpl_text_line(text);
		advance(&parser);
		if (!(take(&parser, "default") ? parse_default(&parser) : parse_rule(&parser)))
			error = wpl_build_error(build, path, parser.line, "%s", parser.why.text);
	}
	if (wpl_text_error(text))
		error = wpl_build_error(build, path, wpl_text_line(text), "%s",
		                        wpl_text_error(text));
	wpl_text_close(text);

	if (parser.n_warnings > MAX_WARNINGS)
		wpl_build_log(build, WPL_LOG_WARNING, "%s: %u more warnings are not shown", path,
		              parser.n_warnings - MAX_WARNINGS);
	if (!error && !file->n_rules && !file->default_line)
		wpl_build_log(build, WPL_LOG_WARNING,
		              "%s: no rules and no default line, so every IP packet is dropped",
		              path);
	return error;
}
