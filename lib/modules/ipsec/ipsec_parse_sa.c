/* SPDX-License-Identifier: BSD-3-Clause */

/* The `sa` line. */
#include <ctype.h>
#include <stdio.h>
#include <strings.h>

#include "ipsec_words.h"

/* clang-format off */
#define OPTIONS \
	"cipher_algo|cipher_key|auth_algo|auth_key|aead_algo|aead_key|mode|src|dst|udp-encap|" \
	"udp_sport|udp_dport|esn|seq|for|soft_seconds|soft_bytes|soft_packets|hard_seconds|" \
	"hard_bytes|hard_packets|type|port_id|flow-direction|fallback|mss|telemetry|reassembly_en"

enum option {
	CIPHER_ALGO, CIPHER_KEY, AUTH_ALGO, AUTH_KEY, AEAD_ALGO, AEAD_KEY, MODE, SRC, DST, UDP_ENCAP,
	UDP_SPORT, UDP_DPORT, ESN, SEQ, FOR, FIRST_LIMIT, FIRST_SKIPPED = FIRST_LIMIT + WPL_ESP_N_LIMITS
};
/* clang-format on */

/* Those of ipsec-secgw that choose its hardware, in the order of OPTIONS. */
static const struct {
	const char *name;
	uint32_t n_values;
} skipped[] = {
	{"type", 1}, {"port_id", 1},   {"flow-direction", 2}, {"fallback", 1},
	{"mss", 1},  {"telemetry", 0}, {"reassembly_en", 0},
};

struct parser {
	struct wpl_ipsec_words *words;
	struct wpl_esp_terms *terms;
	struct wpl_esp_secret *secret;
	uint8_t versions[2]; /* of src and dst */
};

const char *wpl_ipsec_cipher_name(const struct wpl_esp_secret *secret)
{
	static const char *const names[][3] = {
		[WPL_ESP_GCM] = {"aes-128-gcm", "aes-192-gcm", "aes-256-gcm"},
		[WPL_ESP_CBC] = {"aes-128-cbc", "aes-192-cbc", "aes-256-cbc"},
		[WPL_ESP_CTR] = {"aes-128-ctr", "aes-192-ctr", "aes-256-ctr"},
	};

	return secret->cipher == WPL_ESP_NULL
	               ? "null"
	               : names[secret->cipher][secret->cipher_key_bytes / 8 - 2];
}

static bool has(const struct parser *parser, enum option option)
{
	return parser->words->seen >> option & 1;
}

static bool parse_cipher(const struct parser *parser, bool aead)
{
	const char *word = wpl_next_word(&parser->words->cursor);
	uint32_t choice;

	if (has(parser, AEAD_ALGO) && has(parser, CIPHER_ALGO))
		return wpl_refuse(parser->words->why, "give aead_algo or cipher_algo, not both");
	if (wpl_is_keyword(word, "3des-cbc") || wpl_is_keyword(word, "des-cbc"))
		return wpl_refuse(parser->words->why,
		                  "%s is refused: DES and 3DES are no longer safe; use aead_algo "
		                  "aes-128-gcm",
		                  word);
	if (!wpl_ipsec_match(word,
	                     aead ? "aes-128-gcm|aes-192-gcm|aes-256-gcm"
	                          : "aes-128-cbc|aes-192-cbc|aes-256-cbc|aes-128-ctr|aes-192-ctr|"
	                            "aes-256-ctr|null",
	                     &choice, parser->words->why))
		return false;
	if (choice == 6)
		return true;
	parser->secret->cipher = aead ? WPL_ESP_GCM : choice < 3 ? WPL_ESP_CBC : WPL_ESP_CTR;
	parser->secret->cipher_key_bytes = (uint8_t)(16 + choice % 3 * 8);
	parser->terms->iv_bytes = parser->secret->cipher == WPL_ESP_CBC ? 16 : 8;
	if (aead)
		parser->terms->icv_bytes = 16;
	return true;
}

static bool parse_auth(const struct parser *parser)
{
	static const uint8_t key_bytes[] = {20, 32, 0}, icv_bytes[] = {12, 16, 0};
	uint32_t choice;

	if (!wpl_ipsec_choose(parser->words, "sha1-hmac|sha256-hmac|null", &choice))
		return false;
	parser->secret->auth_key_bytes = key_bytes[choice];
	parser->terms->icv_bytes = icv_bytes[choice];
	return true;
}

/* Each key's option follows that of its algorithm. */
static bool parse_key(const struct parser *parser, enum option option, const char *name)
{
	struct wpl_esp_secret *secret = parser->secret;
	uint32_t bytes = option == AUTH_KEY ? secret->auth_key_bytes : secret->cipher_key_bytes;
	bool salted = option != AUTH_KEY && secret->cipher != WPL_ESP_CBC;
	char what[80];

	if (!has(parser, option - 1) || !bytes)
		return wpl_refuse(parser->words->why, "%s must follow an algorithm that takes it",
		                  name);
	snprintf(what, sizeof(what), "%s%s", name,
	         salted ? ", which ends with a 4-byte salt," : "");
	return wpl_ipsec_bytes(parser->words, what,
	                       option == AUTH_KEY ? secret->auth_key : secret->cipher_key,
	                       bytes + (salted ? WPL_ESP_SALT_BYTES : 0));
}

static bool parse_endpoint(struct parser *parser, bool is_dst)
{
	const char *word = wpl_next_word(&parser->words->cursor);
	struct wpl_prefix address;

	if (!word || !wpl_parse_address(word, &address, parser->words->why))
		return wpl_refuse(parser->words->why, "%s must be an IPv4 or IPv6 address",
		                  is_dst ? "dst" : "src");
	memcpy(is_dst ? parser->terms->dst : parser->terms->src, address.words,
	       sizeof(address.words));
	parser->versions[is_dst] = address.ip_version;
	return true;
}

static bool parse_number(const struct parser *parser, enum option option, const char *name)
{
	struct wpl_esp_terms *terms = parser->terms;
	bool is_port = option == UDP_SPORT || option == UDP_DPORT;
	bool is_sequence = option == ESN || option == SEQ;
	uint64_t value;

	if (!wpl_ipsec_number(parser->words, name, !is_sequence,
	                      is_port         ? UINT16_MAX
	                      : option == FOR ? UINT32_MAX
	                                      : UINT64_MAX,
	                      &value))
		return false;
	if (is_port)
		terms->udp_ports[option == UDP_DPORT] = (uint16_t)value;
	else if (is_sequence)
		terms->used_sequence = value;
	else if (option == FOR)
		terms->name = (uint32_t)value;
	else
		terms->limits[option - FIRST_LIMIT] = value;
	terms->has_limits |= option >= FIRST_LIMIT;
	return true;
}

static bool parse_option(struct parser *parser, enum option option, const char *name)
{
	const char *rest = parser->words->cursor;
	uint32_t mode;

	switch (option) {
	case CIPHER_ALGO:
	case AEAD_ALGO:
		return parse_cipher(parser, option == AEAD_ALGO);
	case AUTH_ALGO:
		return parse_auth(parser);
	case CIPHER_KEY:
	case AUTH_KEY:
	case AEAD_KEY:
		return parse_key(parser, option, name);
	case MODE:
		if (!wpl_ipsec_choose(parser->words, "transport|ipv4-tunnel|ipv6-tunnel", &mode))
			return false;
		parser->terms->tunnel = (uint8_t)(mode ? 2 + 2 * mode : 0);
		return true;
	case SRC:
	case DST:
		return parse_endpoint(parser, option == DST);
	case UDP_ENCAP:
		return parser->terms->udp = true;
	case ESN:
		parser->terms->esn = true;
		return !isdigit((unsigned char)rest[strspn(rest, " ")]) ||
		       parse_number(parser, option, name);
	default:
		return parse_number(parser, option, name);
	}
}

static bool skip_option(struct wpl_ipsec_words *words, uint32_t index, struct wpl_ipsec_sa_rule *sa)
{
	size_t used = strlen(sa->skipped);

	for (uint32_t i = 0; i < skipped[index].n_values; i++)
		if (!wpl_next_word(&words->cursor))
			return wpl_refuse(words->why, "%s lacks its value", skipped[index].name);
	snprintf(sa->skipped + used, sizeof(sa->skipped) - used, " %s", skipped[index].name);
	return true;
}

static const char *find_lack(const struct parser *parser)
{
	const struct wpl_esp_terms *terms = parser->terms;
	const struct wpl_esp_secret *secret = parser->secret;

	if (has(parser, AEAD_ALGO) && has(parser, AUTH_ALGO))
		return "aead_algo authenticates by itself: leave out auth_algo";
	if (!has(parser, AEAD_ALGO) && !(has(parser, CIPHER_ALGO) && has(parser, AUTH_ALGO)))
		return "an SA needs aead_algo, or both cipher_algo and auth_algo";
	if (secret->cipher_key_bytes && !has(parser, CIPHER_KEY) && !has(parser, AEAD_KEY))
		return secret->cipher == WPL_ESP_GCM ? "aead_key is missing"
		                                     : "cipher_key is missing";
	if (secret->auth_key_bytes && !has(parser, AUTH_KEY))
		return "auth_key is missing";
	if (!has(parser, MODE))
		return "an SA needs a mode: transport, ipv4-tunnel or ipv6-tunnel";
	if (parser->versions[0] != terms->tunnel || parser->versions[1] != terms->tunnel)
		return terms->tunnel ? "a tunnel needs src and dst, of its own IP version"
		                     : "transport mode takes no src or dst";
	if (!terms->udp && (has(parser, UDP_SPORT) || has(parser, UDP_DPORT)))
		return "udp_sport and udp_dport need udp-encap";
	if (!terms->esn && terms->used_sequence > UINT32_MAX)
		return "a sequence number above 4294967295 needs esn";
	return NULL;
}

bool wpl_ipsec_parse_sa(struct wpl_ipsec_words *words, bool deletes, struct wpl_ipsec_sa_rule *sa)
{
	struct parser parser = {words, &sa->terms, &sa->secret, {0, 0}};
	uint32_t outbound, option;
	const char *word, *lack;
	uint64_t spi;

	if (!wpl_ipsec_choose(words, "in|out", &outbound) ||
	    !wpl_ipsec_number(words, "the SPI", 1, UINT32_MAX, &spi))
		return false;
	sa->terms.outbound = outbound;
	sa->terms.spi = sa->terms.name = (uint32_t)spi;
	sa->terms.udp_ports[0] = sa->terms.udp_ports[1] = WPL_ESP_UDP_PORT;
	if (deletes)
		return true;
	while ((word = wpl_next_word(&words->cursor))) {
		if (!wpl_ipsec_option(words, word, OPTIONS, &option))
			return false;
		if (!(option < FIRST_SKIPPED ? parse_option(&parser, option, word)
		                             : skip_option(words, option - FIRST_SKIPPED, sa)))
			return false;
	}
	sa->terms.cipher = sa->secret.cipher;
	sa->secret.outbound = sa->terms.outbound;
	sa->secret.esn = sa->terms.esn;
	lack = find_lack(&parser);
	return !lack || wpl_refuse(words->why, "%s", lack);
}
