/* SPDX-License-Identifier: BSD-3-Clause */

/* The lines of an IPsec file or edit, in the syntax of DPDK's ipsec-secgw. */
#ifndef WPL_IPSEC_RULES_H
#define WPL_IPSEC_RULES_H

#include "classifier/classifier.h"
#include "esp_openssl.h"
#include "text/parse.h"

struct wpl_ipsec_sa_rule {
	struct wpl_esp_terms terms;
	struct wpl_esp_secret secret;
	char skipped[80]; /* options that mean nothing here, each behind a space */
};

/* Zeroed before it is filled, so two can be compared with memcmp() up to `line`. */
struct wpl_ipsec_sp_rule {
	struct wpl_prefix prefixes[2]; /* source and destination */
	struct wpl_range ports[2];
	struct wpl_range protos;
	uint32_t priority;
	uint32_t name;
	uint8_t action;
	uint8_t ip_version; /* 0: this place in a list is free */
	bool outbound;
	uint32_t line;
};

struct wpl_ipsec_rt_rule {
	struct wpl_prefix prefix;
	uint32_t port;
};

struct wpl_ipsec_neigh_rule {
	struct wpl_ipsec_neighbour neighbour;
	uint32_t port;
};

enum wpl_ipsec_kind {
	WPL_IPSEC_SA,
	WPL_IPSEC_SP,
	WPL_IPSEC_RT,
	WPL_IPSEC_NEIGH
};

struct wpl_ipsec_rule {
	enum wpl_ipsec_kind kind;
	bool deletes; /* it began with 'delete'; an SA then has only its direction and SPI */
	union {
		struct wpl_ipsec_sa_rule sa;
		struct wpl_ipsec_sp_rule sp;
		struct wpl_ipsec_rt_rule rt;
		struct wpl_ipsec_neigh_rule neigh;
	};
};

/* Cuts `text` into words. The caller wipes both it and the rule; `why` never has part of a key. */
bool wpl_ipsec_parse(char *text, uint32_t line, struct wpl_ipsec_rule *rule, struct wpl_why *why);

/* The name of an SA's cipher, as the file has it. */
const char *wpl_ipsec_cipher_name(const struct wpl_esp_secret *secret);

#endif
