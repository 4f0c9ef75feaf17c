/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Naming a flow's protocol from its first bytes.
 *
 * The built-in patterns are one automaton, run over each direction of a TCP stream, or over a
 * datagram. All are anchored, so it usually dies within a dozen bytes, and then the flow costs
 * nothing more. Its two states fit in the flow's word. Where it starts depends on the transport and
 * on a few ports.
 *
 * Patterns from files have l7-filter's meaning: they read both directions as one text, without its
 * NUL bytes. They are shared out among a few automata that run side by side, whose states take a
 * block of 128 bytes from a pool until the flow is named or given up. l7-filter decides after each
 * packet; so that cutting a stream changes nothing, we decide after each turn, which is a datagram,
 * or all that one side of a connection sends before the other does.
 *
 * The image holds two bytes for each state and column. Only the thread that has entered a flow
 * touches its word and its block.
 */
#ifndef WPL_L7_IMAGE_H
#define WPL_L7_IMAGE_H

#include "dp/pool.h"

#define WPL_L7_MAX_STATES 32768u
#define WPL_L7_MAX_GROUPS 56u
#define WPL_L7_MAX_PATTERNS 4096u
#define WPL_L7_MAX_PORTS 16u
#define WPL_L7_TCP 6u
#define WPL_L7_UDP 17u

/* What the built-in patterns read: bytes of each direction or datagram, and datagrams. */
#define WPL_L7_BUILTIN_BYTES 2048u
#define WPL_L7_DATAGRAMS 4u
/* When one side has sent this much, the other is no longer waited for. */
#define WPL_L7_PATIENCE_BYTES 16384u

/*
 * A flow's word: the client's state (UDP: the datagrams read), the server's, and flags, of which
 * BEGUN is again one for each side. It is 0 before the first byte, and once the name is final.
 */
#define WPL_L7_STATE_BITS 14u
#define WPL_L7_STATE ((1u << WPL_L7_STATE_BITS) - 1)
#define WPL_L7_WALKING ((1u << 2 * WPL_L7_STATE_BITS) - 1)
#define WPL_L7_BEGUN (1u << 28)
#define WPL_L7_BOTH_BEGUN (3 * WPL_L7_BEGUN)
#define WPL_L7_BY_BUILTIN (1u << 30)
#define WPL_L7_FILES_DONE (1u << 31)

/* In a row: the state that the other bits name has an output `now`. */
#define WPL_L7_MATCHES WPL_L7_MAX_STATES
#define WPL_L7_NO_PATTERN 0xffffu

enum wpl_l7_counter {
	WPL_L7_NAMED,
	WPL_L7_FAILED,
	WPL_L7_UPGRADED,
	WPL_L7_NO_ROOM,
	WPL_L7_N_COUNTERS
};

/* The lowest pattern that has matched on reaching a state, and that does if the text ends there. */
struct wpl_l7_output {
	uint16_t now;
	uint16_t at_end;
};

/* State 0 is dead. Offsets count from the start of the image. */
struct wpl_l7_automaton {
	uint8_t column_of[256];
	uint32_t rows;
	uint32_t outputs;
	uint16_t columns;
	uint16_t start;
};

struct wpl_l7_name {
	uint16_t app;
	uint16_t renames;
};

/* Where the built-in automaton starts for one transport. */
struct wpl_l7_starts {
	uint16_t otherwise;
	uint16_t n_ports;
	struct {
		uint16_t port;
		uint16_t state;
	} by_port[WPL_L7_MAX_PORTS];
};

struct wpl_l7_image {
	uint32_t n_groups;
	uint32_t use_builtin;
	uint32_t checksum; /* of the groups: states made with others mean nothing */
	uint32_t max_bytes;
	uint32_t max_turns;
	uint32_t n_blocks;
	uint32_t builtin_names; /* struct wpl_l7_name, by pattern */
	uint32_t file_names;
	uint32_t n_file_names;
	struct wpl_l7_starts tcp;
	struct wpl_l7_starts udp;
	struct wpl_l7_automaton builtin;
	struct wpl_l7_automaton groups[WPL_L7_MAX_GROUPS];
};

/* A flow that the files' patterns are still reading. */
struct wpl_l7_block {
	uint32_t word; /* the flow's own word holds the block's number meanwhile */
	uint32_t checksum;
	uint32_t bytes;
	uint16_t best;
	uint8_t turns;
	uint8_t to_client; /* in this turn */
	uint16_t states[WPL_L7_MAX_GROUPS];
};

#endif
