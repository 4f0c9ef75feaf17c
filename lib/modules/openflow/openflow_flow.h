/* SPDX-License-Identifier: BSD-3-Clause */

/* A line of a flow file, or a command, between the parser and the table. */
#ifndef WPL_OPENFLOW_FLOW_H
#define WPL_OPENFLOW_FLOW_H

#include "openflow_image.h"
#include "text/parse.h"

#define WPL_OF_MAX_STEPS 256u

/* OpenFlow 1.0's numbers for ports that are none of DPDK's. */
enum wpl_openflow_port {
	WPL_OF_PORT_IN_PORT = 0xfff8,
	WPL_OF_PORT_TABLE,
	WPL_OF_PORT_NORMAL,
	WPL_OF_PORT_FLOOD,
	WPL_OF_PORT_ALL,
	WPL_OF_PORT_CONTROLLER,
	WPL_OF_PORT_LOCAL,
	WPL_OF_PORT_NONE,
};

#define WPL_OF_MAX_PORT_NAMES (4 * WPL_MAX_PORTS)

/* The setting openflow.ports. */
struct wpl_openflow_ports {
	struct {
		const char *name;
		uint32_t number; /* of a name that is one; else 0 */
		uint32_t port;
	} names[WPL_OF_MAX_PORT_NAMES];
	uint32_t count;
	char *text; /* that the names point into; the caller frees it */
};

struct wpl_openflow_match {
	uint64_t value[WPL_OF_KEY_WORDS];
	uint64_t mask[WPL_OF_KEY_WORDS];
};

enum wpl_openflow_verb {
	WPL_OF_ADD,
	WPL_OF_MODIFY,
	WPL_OF_DELETE,
};

struct wpl_openflow_command {
	struct wpl_openflow_match match;
	enum wpl_openflow_verb verb;
	bool strict;
	bool checks_overlap;
	bool resets_counts;
	bool sets_cookie;
	uint16_t priority;
	struct wpl_openflow_terms terms;
	uint64_t cookie;
	/* These two choose among the flows to modify or delete. */
	uint64_t cookie_filter[2]; /* value and mask */
	uint64_t out_ports;
	uint64_t named_ports;
	uint32_t n_steps; /* at least 1 */
	struct wpl_openflow_step *steps;
	/* As they were written, for the dump. */
	char *match_text;
	const char *action_text;
};

/* A field's value and mask. */
struct wpl_openflow_bits {
	__uint128_t value;
	__uint128_t mask;
};

enum wpl_openflow_format {
	WPL_OF_NUMBER,
	WPL_OF_PORT,
	WPL_OF_MAC,
	WPL_OF_IPV4,
	WPL_OF_IPV6,
	WPL_OF_TCP_FLAGS,
	WPL_OF_FRAGMENTS,
	WPL_OF_VLAN,     /* a number, or 0xffff for no tag */
	WPL_OF_PRIORITY, /* a number, which implies a tag */
	WPL_OF_TOS,      /* a number, of which the two bits of ECN do not count */
};

/* What a flow must match for a field to mean something. */
enum wpl_openflow_needs {
	WPL_OF_NEEDS_NOTHING,
	WPL_OF_NEEDS_IP,
	WPL_OF_NEEDS_IP_OR_ARP,
	WPL_OF_NEEDS_IPV4_OR_ARP,
	WPL_OF_NEEDS_IPV6,
	WPL_OF_NEEDS_ARP,
	WPL_OF_NEEDS_PORTS,
	WPL_OF_NEEDS_TCP,
	WPL_OF_NEEDS_ICMP,
	WPL_OF_N_NEEDS
};

struct wpl_openflow_field {
	const char *name;
	enum wpl_openflow_format format;
	uint32_t width;
	uint32_t place; /* in the key */
	enum wpl_openflow_needs needs;
	/* The kinds of step that set it, each with the bit of its header at which the field ends.
	 */
	struct {
		uint8_t kind;
		uint16_t end;
	} homes[2];
};

/* openflow_fields.c */

/* By any of its names, or NULL. */
const struct wpl_openflow_field *wpl_openflow_field(const char *name);
/* Decimal, or as in C. `what` names the number in the message. */
bool wpl_openflow_parse_number(const char *word, const char *what, uint64_t max, uint64_t *value,
                               struct wpl_why *why);
/* VALUE or VALUE/MASK, of any format but WPL_OF_PORT. It may change `text`. */
bool wpl_openflow_parse_bits(const struct wpl_openflow_field *field, char *text,
                             struct wpl_openflow_bits *bits, struct wpl_why *why);

/* openflow_ports.c */

bool wpl_openflow_map_ports(struct wpl_openflow_ports *ports, const char *setting,
                            struct wpl_why *why);
/* Gives DPDK's number, or an enum wpl_openflow_port. */
bool wpl_openflow_parse_port(const struct wpl_openflow_ports *ports, char *word, uint32_t *port,
                             struct wpl_why *why);

/* openflow_parse.c */

/* Cut NAME, NAME=VALUE, NAME:VALUE or NAME(VALUE) out of a list. NULL at its end. */
char *wpl_openflow_next_item(char **cursor, char **value);

/* The memory of a command. It is zero at first; wpl_openflow_parser_free() empties it. */
struct wpl_openflow_parser {
	struct wpl_openflow_ports ports;
	struct wpl_openflow_step steps[WPL_OF_MAX_STEPS];
	char *buffer;
	size_t room;
};

/* The command is valid until the parser's next one, and while `line` is. */
bool wpl_openflow_parse(struct wpl_openflow_parser *parser, const char *line,
                        struct wpl_openflow_command *command, struct wpl_why *why);
void wpl_openflow_parser_free(struct wpl_openflow_parser *parser);

/* openflow_steps.c: compile a list of actions, which this changes, to the command's steps. */
bool wpl_openflow_parse_actions(const struct wpl_openflow_ports *ports, char *text,
                                struct wpl_openflow_command *command, struct wpl_why *why);

#endif
