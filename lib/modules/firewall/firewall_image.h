/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The firewall: the first rule that matches a packet's protocol, addresses and ports decides.
 *
 * The image holds classifiers (dp/classify.h) in pairs, one for each IP version. A later fragment
 * has its first fragment's ports from the unpack stage. A packet that still hides its ports or its
 * protocol must not slip past a drop rule that asks for them, so the doubts hold those rules
 * without what they ask for. The hopes hold the allow rules likewise, and are empty unless
 * fragments that come before their first are to pass.
 *
 * Rules with `established` or `app` need the flow, which comes later in the chain. A packet that
 * one of them may decide keeps its best plain rank in the team's scratch, and is marked so that it
 * opens a flow only if it could be allowed as a first packet. The late half then decides.
 */
#ifndef WPL_FIREWALL_IMAGE_H
#define WPL_FIREWALL_IMAGE_H

#include "dp/classify.h"

enum wpl_firewall_counter {
	WPL_FIREWALL_DENIED,
	WPL_FIREWALL_MALFORMED,
	WPL_FIREWALL_NO_PORTS,
	WPL_FIREWALL_NO_FLOW,
	WPL_FIREWALL_N_COUNTERS
};

/*
 * The key. Word 0, from the lowest bit: source port, destination port, protocol, a flag. Then
 * the addresses: a word with both of IPv4's, or two for each of IPv6's; the source comes first.
 */
#define WPL_FIREWALL_PROTO_SHIFT 32
#define WPL_FIREWALL_HAS_PORTS (1ull << 40)
/* In the apps: the flow's name. Each rule has a second entry, under one of these two. */
#define WPL_FIREWALL_APP_SHIFT 48
#define WPL_FIREWALL_SOME_ALLOWED_APP 0xfffeu
#define WPL_FIREWALL_SOME_DROPPED_APP 0xffffu
/* In doubts: the protocol is behind an IPv6 extension header in another fragment. */
#define WPL_FIREWALL_HIDDEN_PROTO 60u
#define WPL_FIREWALL_V4_WORDS 2u
#define WPL_FIREWALL_V6_WORDS 5u

/* A rank is the whole answer: the rule's number, then its line, then whether it allows. */
#define WPL_FIREWALL_RANK(rule, line, allows)                                                      \
	((uint64_t)(rule) << 32 | (uint64_t)(line) << 1 | (allows))

enum wpl_firewall_classifier {
	WPL_FIREWALL_V4,
	WPL_FIREWALL_V6,
	WPL_FIREWALL_V4_DOUBTS,
	WPL_FIREWALL_V6_DOUBTS,
	WPL_FIREWALL_V4_HOPES,
	WPL_FIREWALL_V6_HOPES,
	WPL_FIREWALL_V4_APPS,
	WPL_FIREWALL_V6_APPS,
	WPL_FIREWALL_N_CLASSIFIERS
};

/* The classifiers follow, IPv4's at once: finding that one takes no read. */
struct WPL_ALIGNED(128) wpl_firewall_image {
	uint64_t default_rank; /* its line is 0 if the file has no default line */
	/* The first rule of each kind, or WPL_CLASSIFY_MISS. */
	uint64_t stateful_rank;
	uint64_t established_rank;
	uint64_t app_rank;
	uint64_t offsets[WPL_FIREWALL_N_CLASSIFIERS];
	bool early_fragments_pass;
};

struct wpl_firewall_scratch {
	uint64_t ranks[WPL_SLICE]; /* of packets with WPL_VIEW_UNDECIDED */
};

WPL_DP bool wpl_firewall_proto_has_ports(uint32_t proto)
{
	return proto == 6 || proto == 17 || proto == 132;
}

#endif
