/* SPDX-License-Identifier: BSD-3-Clause */

/* Telling the lines apart, and the `sp`, `rt` and `neigh` lines. */
#include "ipsec_words.h"

/* Longer than any prefix or range, and shorter than any key but one of many small bytes. */
#define LONGEST_VALUE 49u

static const char *next_value(struct wpl_ipsec_words *words, const char *what, const char *form)
{
	const char *word = wpl_next_word(&words->cursor);
	uint32_t colons = 0;

	for (const char *at = word; at && *at; at++)
		colons += *at == ':';
	if (word && colons < 8 && strlen(word) <= LONGEST_VALUE)
		return word;
	wpl_refuse(words->why, "%s must be followed by %s", what, form);
	return NULL;
}

static bool parse_version(struct wpl_ipsec_words *words, uint8_t *ip_version)
{
	uint32_t v6;

	if (!wpl_ipsec_choose(words, "ipv4|ipv6", &v6))
		return false;
	*ip_version = v6 ? 6 : 4;
	return true;
}

static bool parse_prefix(struct wpl_ipsec_words *words, const char *what, uint8_t ip_version,
                         struct wpl_prefix *prefix)
{
	const char *word = next_value(words, what, "ADDRESS/LENGTH");
	struct wpl_prefix parsed;

	if (!word || !wpl_parse_prefix(word, &parsed, words->why))
		return false;
	if (parsed.ip_version != ip_version)
		return wpl_refuse(words->why, "%s is not an IPv%u prefix", wpl_quote(word).text,
		                  ip_version);
	wpl_prefix_trim(&parsed);
	memcpy(prefix->words, parsed.words, sizeof(parsed.words));
	prefix->length = parsed.length;
	return true;
}

static bool parse_range(struct wpl_ipsec_words *words, const char *what, struct wpl_range *range)
{
	const char *word = next_value(words, what, "LOW:HIGH");

	return word && wpl_parse_port_range(word, ':', &range->low, &range->high, words->why);
}

/* The manual of ipsec-secgw calls this a range, and its code takes it as a value and a mask. */
static bool parse_protos(struct wpl_ipsec_words *words, struct wpl_range *protos)
{
	if (!parse_range(words, "proto", protos) || protos->high > UINT8_MAX)
		return wpl_refuse(words->why, "proto must be N or LOW:HIGH, from 0 to 255");
	if (protos->high == 0)
		protos->high = UINT8_MAX;
	else if (protos->high == UINT8_MAX && protos->low)
		protos->high = protos->low;
	return true;
}

enum sp_option {
	SP_ESP,
	SP_PRI,
	SP_SRC,
	SP_DST,
	SP_PROTO,
	SP_SPORT,
	SP_DPORT
};

static bool parse_sp_option(struct wpl_ipsec_words *words, enum sp_option option, const char *name,
                            struct wpl_ipsec_sp_rule *sp)
{
	uint64_t number = 0;
	uint32_t action;

	switch (option) {
	case SP_ESP:
		if (!wpl_ipsec_choose(words, "protect|bypass|discard", &action) ||
		    (action == WPL_IPSEC_PROTECT &&
		     !wpl_ipsec_number(words, "the SPI", 1, UINT32_MAX, &number)))
			return false;
		sp->action = (uint8_t)action;
		sp->name = (uint32_t)number;
		return true;
	case SP_PRI:
		if (!wpl_ipsec_number(words, name, 0, INT32_MAX, &number))
			return false;
		sp->priority = (uint32_t)number;
		return true;
	case SP_SRC:
	case SP_DST:
		return parse_prefix(words, name, sp->ip_version, &sp->prefixes[option == SP_DST]);
	case SP_PROTO:
		return parse_protos(words, &sp->protos);
	default:
		return parse_range(words, name, &sp->ports[option == SP_DPORT]);
	}
}

static bool parse_sp(struct wpl_ipsec_words *words, struct wpl_ipsec_sp_rule *sp)
{
	uint32_t outbound, option;
	const char *word;

	if (!parse_version(words, &sp->ip_version) || !wpl_ipsec_choose(words, "in|out", &outbound))
		return false;
	sp->outbound = outbound;
	sp->prefixes[0].ip_version = sp->prefixes[1].ip_version = sp->ip_version;
	sp->ports[0].high = sp->ports[1].high = UINT16_MAX;
	sp->protos.high = UINT8_MAX;
	while ((word = wpl_next_word(&words->cursor)))
		if (!wpl_ipsec_option(words, word, "esp|pri|src|dst|proto|sport|dport", &option) ||
		    !parse_sp_option(words, option, word, sp))
			return false;
	return (words->seen & 1u << SP_ESP) ||
	       wpl_refuse(words->why,
	                  "a policy needs 'esp protect SPI', 'esp bypass' or 'esp discard'");
}

static bool parse_port(struct wpl_ipsec_words *words, uint32_t *port)
{
	uint64_t number;

	if (!wpl_ipsec_number(words, "the port", 0, WPL_MAX_PORTS - 1, &number))
		return false;
	*port = (uint32_t)number;
	return true;
}

static bool parse_rt(struct wpl_ipsec_words *words, struct wpl_ipsec_rt_rule *rt)
{
	uint32_t is_port;
	const char *word;

	if (!parse_version(words, &rt->prefix.ip_version))
		return false;
	while ((word = wpl_next_word(&words->cursor)))
		if (!wpl_ipsec_option(words, word, "dst|port", &is_port) ||
		    !(is_port ? parse_port(words, &rt->port)
		              : parse_prefix(words, word, rt->prefix.ip_version, &rt->prefix)))
			return false;
	return words->seen == 3 ||
	       wpl_refuse(words->why, "a route needs 'dst PREFIX' and 'port N'");
}

static bool parse_neigh(struct wpl_ipsec_words *words, struct wpl_ipsec_neigh_rule *neigh)
{
	const char *word;
	uint32_t choice;

	if (!wpl_ipsec_choose(words, "port", &choice) || !parse_port(words, &neigh->port) ||
	    !wpl_ipsec_bytes(words, "the MAC address", neigh->neighbour.macs, 6))
		return false;
	word = wpl_next_word(&words->cursor);
	neigh->neighbour.bytes = word ? 12 : 6;
	return !word || (wpl_ipsec_match(word, "src", &choice, words->why) &&
	                 wpl_ipsec_bytes(words, "src", neigh->neighbour.macs + 6, 6));
}

static bool parse_body(struct wpl_ipsec_words *words, uint32_t line, struct wpl_ipsec_rule *rule)
{
	switch (rule->kind) {
	case WPL_IPSEC_SA:
		rule->sa.terms.line = line;
		return wpl_ipsec_parse_sa(words, rule->deletes, &rule->sa);
	case WPL_IPSEC_SP:
		rule->sp.line = line;
		return parse_sp(words, &rule->sp);
	case WPL_IPSEC_RT:
		return parse_rt(words, &rule->rt);
	default:
		return parse_neigh(words, &rule->neigh);
	}
}

bool wpl_ipsec_parse(char *text, uint32_t line, struct wpl_ipsec_rule *rule, struct wpl_why *why)
{
	struct wpl_ipsec_words words = {NULL, why, 0};
	const char *word = wpl_next_word(&text);
	uint32_t kind;

	memset(rule, 0, sizeof(*rule));
	rule->deletes = wpl_is_keyword(word, "delete");
	if (rule->deletes)
		word = wpl_next_word(&text);
	if (!wpl_ipsec_match(word, rule->deletes ? "sa|sp" : "sa|sp|rt|neigh", &kind, why))
		return false;
	rule->kind = kind;
	words.cursor = text;
	if (!parse_body(&words, line, rule))
		return false;
	word = wpl_next_word(&words.cursor);
	return !word || wpl_refuse(why, "found %s, but expected the end of the line",
	                           wpl_ipsec_quote(word).text);
}
