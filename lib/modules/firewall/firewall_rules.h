/* SPDX-License-Identifier: BSD-3-Clause */

/* A rule file between the parser and the image. */
#ifndef WPL_FIREWALL_RULES_H
#define WPL_FIREWALL_RULES_H

#include <warpline/module.h>

#include "classifier/classifier.h"
#include "text/parse.h"

#define WPL_FIREWALL_ANY_PROTO 256u

/* The source (0) or the destination (1). */
struct wpl_firewall_side {
	struct wpl_prefix prefix; /* `any` is all zero */
	/* Rising and disjoint, in the file's `ranges`. Without `port`, one range of all ports. */
	uint32_t first_range;
	uint32_t n_ranges;
};

struct wpl_firewall_rule {
	struct wpl_firewall_side sides[2];
	uint32_t line;
	uint16_t proto;
	uint16_t app;       /* 0: the rule names none */
	uint8_t ip_version; /* 0: both */
	bool established;   /* and nothing else */
	bool allows;
	bool has_ports;
	bool inert; /* it gives ports to a protocol that has none */
	/* Set by wpl_firewall_study_ports(): whether each range of a side gets its own entry. */
	bool spread[2];
	/* Likewise: without its ports, it would repeat an earlier rule without that one's. */
	bool repeats;
};

struct wpl_firewall_rules {
	struct wpl_firewall_rule *rules;
	uint32_t n_rules;
	struct wpl_range *ranges;
	uint32_t n_ranges;
	uint32_t default_line;
	bool default_allows;
	bool early_fragments_pass;
};

/* Returns 0 or the result of wpl_build_error(). The caller frees both arrays either way. */
int wpl_firewall_parse(const struct wpl_build *build, const char *path,
                       struct wpl_firewall_rules *file);

/* Strike ranges that can never decide, and choose how lists become entries. 0 or -ENOMEM. */
int wpl_firewall_study_ports(struct wpl_firewall_rules *file);

#endif
