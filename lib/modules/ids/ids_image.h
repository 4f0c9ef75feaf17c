/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Intrusion detection: the compiled rules, and the events they raise. ids_dp.h has the design.
 *
 * A rule is a header and a short program. It is found through one *group*: a set of literals that
 * is run over one buffer, and a list of the rules that have no literal. Both lead to *screens*,
 * which repeat the rule's cheapest conditions, so that most candidates go without being read.
 *
 * All references are offsets from the start of the image, with 0 for none.
 */
#ifndef WPL_IDS_IMAGE_H
#define WPL_IDS_IMAGE_H

#include "dp/layout.h"
#include "proto/parser.h"

enum wpl_ids_counter {
	WPL_IDS_DROPPED,
	WPL_IDS_FLOW_DROPPED,
	WPL_IDS_UNINSPECTED,
	WPL_IDS_CONFLICT,
	WPL_IDS_RULES_LOADED,
	WPL_IDS_RULES_REFUSED,
	WPL_IDS_RULES_SET_ASIDE,
	WPL_IDS_MATCHES,
	WPL_IDS_CANDIDATES,
	WPL_IDS_BYTES,
	WPL_IDS_BYTES_ENCRYPTED,
	WPL_IDS_BYTES_INFLATED,
	WPL_IDS_HTTP_TRANSACTIONS,
	WPL_IDS_DNS_MESSAGES,
	WPL_IDS_TLS_HANDSHAKES,
	WPL_IDS_MALFORMED,
	WPL_IDS_TOO_LARGE,
	WPL_IDS_BOMBS,
	WPL_IDS_OVER_BUDGET,
	WPL_IDS_NO_MEMORY,
	WPL_IDS_AMBIGUOUS,
	WPL_IDS_TRACKERS_EVICTED,
	WPL_IDS_JOBS,
	WPL_IDS_NS_SLICES,
	WPL_IDS_NS_SESSIONS,
	WPL_IDS_NS_WINDOWS,
	WPL_IDS_NS_PARSERS,
	WPL_IDS_NS_PREFILTER_PACKETS,
	WPL_IDS_NS_PREFILTER_STREAMS,
	WPL_IDS_NS_PREFILTER_BUFFERS,
	WPL_IDS_NS_RULES,
	WPL_IDS_N_COUNTERS
};

#define WPL_IDS_MAX_RULES (1u << 24)
#define WPL_IDS_MAX_OPS 96u
#define WPL_IDS_MAX_VARIABLES 16u
#define WPL_IDS_MAX_DIGITS 23
/* Of a literal in the stream: what a search that goes on must read again. */
#define WPL_IDS_MAX_RAW_LITERAL 48u
#define WPL_IDS_MAX_SERVICES 6u

/* What a group scans and a rule's clause reads: an enum wpl_buffer, or one of these. */
enum wpl_ids_source {
	WPL_IDS_RAW = WPL_BUFFERS, /* the payload or the stream */
	WPL_IDS_UNIT_SOURCES,
	WPL_IDS_DECODED = WPL_IDS_UNIT_SOURCES, /* what base64_decode made */
};

enum wpl_ids_opcode {
	/* Checks, which come first. */
	WPL_IDS_OP_FIELD,   /* field `slot` lies in [data, size] */
	WPL_IDS_OP_BITS,    /* field `slot` under mask `size` against `data`, by `compare` */
	WPL_IDS_OP_FLOWBIT, /* `data` is set; with WPL_IDS_OR, this or the next op will do */
	WPL_IDS_OP_FLOWINT, /* `data` against `value`, or against the flowint `size` */
	/* Clauses: a buffer, its transforms, and then what must be found there. */
	WPL_IDS_OP_BUFFER,    /* `slot` names it; `size` ops belong to it */
	WPL_IDS_OP_TRANSFORM, /* `slot` names it; `data` and `size` are xor's key */
	WPL_IDS_OP_CONTENT,   /* `size` bytes at `data`; offset and depth, or distance and within */
	WPL_IDS_OP_REGEX,     /* at `data` */
	WPL_IDS_OP_LENGTH,    /* the buffer's lies in [data, size] */
	WPL_IDS_OP_DATA_AT,   /* there are `offset` bytes */
	WPL_IDS_OP_BYTE_TEST, /* these four read `size` bytes at `offset`, under the mask `data` */
	WPL_IDS_OP_BYTE_JUMP, /* `value` multiplies, `limit` is added */
	WPL_IDS_OP_BYTE_STORE, /* to variable `slot`; `value` multiplies, `limit` aligns */
	WPL_IDS_OP_BYTE_MATH,  /* likewise, after the operator `compare` with `value` */
	WPL_IDS_OP_BASE64,     /* decode `size` bytes at `offset` */
	/* Effects on the flow. */
	WPL_IDS_OP_SET_FLOWBIT, /* `compare` is a wpl_ids_change */
	WPL_IDS_OP_SET_FLOWINT,
	/* Gates, whose state crosses flows. `slot` is a wpl_ids_track, and `limit` seconds. */
	WPL_IDS_OP_XBIT,
	WPL_IDS_OP_SET_XBIT,
	WPL_IDS_OP_SUPPRESS,  /* the addresses at `data` */
	WPL_IDS_OP_THRESHOLD, /* `compare` is a wpl_ids_threshold, and `size` the count */
};

enum wpl_ids_op_flags {
	WPL_IDS_NOT = 1 << 0,
	WPL_IDS_RELATIVE = 1 << 1,
	WPL_IDS_NOCASE = 1 << 2,
	WPL_IDS_LIMITED = 1 << 3, /* a content's `limit` counts */
	WPL_IDS_ENDS = 1 << 4,
	WPL_IDS_LITTLE = 1 << 5,
	WPL_IDS_TEXT = 1 << 6, /* a number in digits of `base` */
	WPL_IDS_ALIGN = 1 << 7,
	WPL_IDS_FROM_START = 1 << 8,
	WPL_IDS_FROM_END = 1 << 9,
	WPL_IDS_OR = 1 << 10,
	WPL_IDS_FOLLOWED = 1 << 11, /* a later op depends on where this one matched */
	WPL_IDS_CUT = 1 << 12,      /* if it fails, no other match of an earlier op can help */
};

/* Which of an op's numbers are those of variables. */
enum wpl_ids_operand {
	WPL_IDS_OFFSET_VARIES = 1 << 0,
	WPL_IDS_LIMIT_VARIES = 1 << 1,
	WPL_IDS_SIZE_VARIES = 1 << 2,
	WPL_IDS_VALUE_VARIES = 1 << 3,
};

enum wpl_ids_field {
	WPL_IDS_DSIZE,
	WPL_IDS_TTL,
	WPL_IDS_TOS,
	WPL_IDS_IP_ID,
	WPL_IDS_IP_PROTO,
	WPL_IDS_IP_OPTION, /* the check's `data`, if the packet has that option */
	WPL_IDS_FRAGMENT_BITS,
	WPL_IDS_FRAGMENT_OFFSET,
	WPL_IDS_SAME_IP,
	WPL_IDS_TCP_FLAGS,
	WPL_IDS_TCP_SEQ,
	WPL_IDS_TCP_ACK,
	WPL_IDS_TCP_WINDOW,
	WPL_IDS_TCP_MSS,
	WPL_IDS_ICMP_TYPE,
	WPL_IDS_ICMP_CODE,
	WPL_IDS_ICMP_ID,
	WPL_IDS_ICMP_SEQ,
	/* Those from here on are not in the packet. */
	WPL_IDS_APP,
	WPL_IDS_CLIENT_BYTES,
	WPL_IDS_SERVER_BYTES,
	WPL_IDS_TLS_VERSION,
	WPL_IDS_TLS_HELLO, /* 1 from the client, 2 from the server */
};

#define WPL_IDS_ANY_IP_OPTION 256u

enum wpl_ids_transform {
	WPL_IDS_DOTPREFIX,
	WPL_IDS_LOWERCASE,
	WPL_IDS_UPPERCASE,
	WPL_IDS_HEADER_LOWERCASE,
	WPL_IDS_STRIP_WHITESPACE,
	WPL_IDS_COMPRESS_WHITESPACE,
	WPL_IDS_URL_DECODE,
	WPL_IDS_XOR,
	WPL_IDS_MD5,
	WPL_IDS_SHA1,
	WPL_IDS_SHA256,
};

enum wpl_ids_change {
	WPL_IDS_SET,
	WPL_IDS_UNSET,
	WPL_IDS_TOGGLE,
	WPL_IDS_ADD,
	WPL_IDS_SUBTRACT,
};

enum wpl_ids_track {
	WPL_IDS_BY_SRC,
	WPL_IDS_BY_DST,
	WPL_IDS_BY_BOTH,
	WPL_IDS_BY_EITHER,
	WPL_IDS_BY_RULE,
	WPL_IDS_BY_FLOW,
};

enum wpl_ids_threshold {
	WPL_IDS_LIMIT,
	WPL_IDS_EVERY,
	WPL_IDS_ONCE,
	WPL_IDS_BEYOND, /* detection_filter */
};

struct WPL_ALIGNED(16) wpl_ids_op {
	uint8_t code;
	uint8_t slot;
	uint8_t compare; /* the operator's character, with 'l' for <= and 'g' for >= */
	uint8_t base;
	uint16_t flags;
	uint16_t varies;
	int32_t offset;
	int32_t limit;
	uint32_t data;
	uint32_t size;
	uint64_t value;
};

/* In the order in which rules are tried. */
enum wpl_ids_action {
	WPL_IDS_PASS,
	WPL_IDS_DROP,
	WPL_IDS_ALERT,
};

/* What a packet is. A rule names the traits that it needs. */
enum wpl_ids_trait {
	WPL_IDS_TO_SERVER = 1 << 0,
	WPL_IDS_TO_CLIENT = 1 << 1,
	WPL_IDS_ESTABLISHED = 1 << 2,
	WPL_IDS_NOT_ESTABLISHED = 1 << 3,
	WPL_IDS_FIRST = 1 << 4, /* of its flow in this direction, or in no flow */
	WPL_IDS_V4 = 1 << 5,
	WPL_IDS_V6 = 1 << 6,
	WPL_IDS_TCP = 1 << 7,
	WPL_IDS_UDP = 1 << 8,
	WPL_IDS_ICMP = 1 << 9,
	WPL_IDS_PORTS = 1 << 10,
	WPL_IDS_STREAM = 1 << 11, /* the bytes at hand are reassembled */
	WPL_IDS_SYN = 1 << 12,
	WPL_IDS_DEFRAGMENTED = 1 << 13,
	WPL_IDS_NOT_DEFRAGMENTED = 1 << 14,
	WPL_IDS_RARE_PROTO = 1 << 15, /* none of TCP, UDP and ICMP */
};

enum wpl_ids_rule_flags {
	WPL_IDS_EITHER_WAY = 1 << 0,
	WPL_IDS_SILENT = 1 << 1,
	WPL_IDS_ON_PACKET = 1 << 2, /* it reads single packets, never the stream */
	WPL_IDS_ON_UNIT = 1 << 3,   /* it reads what a parser yields */
	WPL_IDS_READS_RAW = 1 << 4,
	WPL_IDS_ANCHORED = 1 << 5, /* it counts from the start of a message */
	WPL_IDS_FICKLE = 1 << 6,   /* more bytes could undo its match */
	WPL_IDS_PLAIN = 1 << 7,    /* a match in part of the bytes is a match in all of them */
	WPL_IDS_OTHER_SERVICES = 1 << 8, /* it lists a service that has no name here */
	WPL_IDS_BOTH_PHASES = 1 << 9,    /* it is tried on a message's head, and again later */
};

struct WPL_ALIGNED(16) wpl_ids_rule {
	uint32_t id; /* from gid and sid: the same after a reload */
	uint32_t line;
	uint32_t addresses[2]; /* struct wpl_ids_ranges; 0: any */
	uint32_t ports[2];
	uint32_t ops;
	/* Where the clauses, the effects and the gates begin among its ops. */
	uint8_t clauses;
	uint8_t effects;
	uint8_t gates;
	uint8_t n_ops;
	uint16_t traits;
	uint16_t flags;
	uint8_t action;
	uint8_t n_services;
	uint16_t services[WPL_IDS_MAX_SERVICES];
};

/* Sorted, and apart. Pairs of words follow for ports or IPv4, and then pairs of four for IPv6. */
struct wpl_ids_ranges {
	uint32_t n_short;
	uint32_t n_long;
};

struct WPL_ALIGNED(16) wpl_ids_screen {
	/* The rule's number above 8 bits: 0, or 1 + the place in the summary of a flowbit it needs.
	 */
	uint32_t candidate;
	uint16_t ports[2][2]; /* lowest and highest */
	uint16_t lengths[2];  /* of the buffer, likewise; UINT16_MAX stands for all above */
	uint16_t traits;
	uint16_t app;       /* 0: any */
	uint32_t following; /* screens of the same list */
	uint32_t barred[2]; /* a bit for each remainder by 32 that none of the ports has */
};

struct WPL_ALIGNED(16) wpl_ids_group {
	uint32_t literals; /* whose ids are the offsets of lists of screens */
	uint32_t others;   /* a list of screens */
	uint32_t shortest; /* of the literals */
	uint32_t app;      /* that all its rules name, or 0 */
};

/* The groups of one direction. */
enum wpl_ids_group_index {
	WPL_IDS_GROUP_STREAM,
	WPL_IDS_GROUP_TCP,
	WPL_IDS_GROUP_UDP,
	WPL_IDS_GROUP_IP,
	WPL_IDS_GROUP_EMPTY, /* packets without payload */
	WPL_IDS_GROUP_UNITS, /* for each phase, for each source */
	WPL_IDS_N_GROUPS = WPL_IDS_GROUP_UNITS + 2 * WPL_IDS_UNIT_SOURCES
};

/*
 * Rules that list addresses and read no bytes are found by an address's first 32 bits. The index
 * has a word for each /16 and one more: the offsets of its entries.
 */
#define WPL_IDS_INDEX_SLOTS 65536u

struct wpl_ids_listed {
	uint16_t low; /* within the /16 */
	uint16_t high;
	uint32_t screen;
};

/* The sizes of the state. ids_slots.h has its layout. */
struct wpl_ids_memory {
	uint64_t heap;
	uint32_t slots;           /* in a lane; a power of two */
	uint32_t tracker_buckets; /* likewise */
};

struct wpl_ids_image {
	struct wpl_proto_config parsing;
	struct wpl_ids_memory memory;
	uint64_t unit_groups[2][2]; /* by direction and phase: a bit for each source with rules */
	uint32_t rules;
	uint32_t n_rules;
	uint32_t by_address[2];
	uint32_t budget;        /* steps for one rule on one buffer */
	uint32_t unacked_bytes; /* that are kept of a stream; 0 unless rules drop */
	uint32_t logged;        /* a bit for each enum wpl_proto whose transactions are events */
	uint16_t mail_apps[2];  /* IMAP and POP3, which have STARTTLS */
	bool profiles;
	bool counts_tries;
	bool prevents;
	bool logs_packets;
	bool inspects_encrypted;
	bool trusts_urgent;
	bool host_gates; /* gates are passed as events are written, in the order of the capture */
	bool one_strand; /* verdicts depend on gates, so a capture's packets are taken one by one */
	struct wpl_ids_group groups[2][WPL_IDS_N_GROUPS];
};

/* The two ends of a packet. Addresses are as in struct wpl_headers. */
struct wpl_ids_ends {
	uint32_t addresses[2][4];
	uint64_t flow_id; /* 0: in no flow */
	uint16_t ports[2];
	uint16_t traits;
	uint16_t app;
	uint16_t vlan[2];
	uint8_t proto;
	uint8_t direction;
};

/* A parser's details follow, and then the packet. */
struct wpl_ids_event {
	struct wpl_ids_ends ends;
	uint32_t rule; /* WPL_NONE: a transaction's record */
	uint32_t details_bytes;
	uint32_t packet_bytes;
	uint32_t link;
	uint32_t blocked;
};

WPL_DP bool wpl_ids_is_rare(uint32_t proto)
{
	return proto != 1 && proto != 6 && proto != 17 && proto != 58;
}

WPL_DP const void *wpl_ids_at(const struct wpl_ids_image *image, uint32_t offset)
{
	return (const uint8_t *)image + offset;
}

WPL_DP const struct wpl_ids_rule *wpl_ids_rule(const struct wpl_ids_image *image, uint32_t number)
{
	return (const struct wpl_ids_rule *)wpl_ids_at(image, image->rules) + number;
}

WPL_DP const struct wpl_ids_op *wpl_ids_ops(const struct wpl_ids_image *image,
                                            const struct wpl_ids_rule *rule)
{
	return (const struct wpl_ids_op *)wpl_ids_at(image, rule->ops);
}

#endif
