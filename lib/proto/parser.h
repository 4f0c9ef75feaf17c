/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The types of the application parsers, for both compilers. proto.h has the calls.
 *
 * A flow's bytes go in, a direction at a time, and *units* come out: a message's head, its body, a
 * hello, a certificate chain. A unit offers all the buffers that its direction of the transaction
 * has so far. Units do not depend on how the stream was cut, unless `eager` asks for that.
 */
#ifndef WPL_PROTO_PARSER_H
#define WPL_PROTO_PARSER_H

#include "buffers.h"
#include "dp/team.h"

/* Suricata's request-body-limit and response-body-limit. */
#define WPL_PROTO_DEFAULT_BODY_BYTES (100u * 1024)
#define WPL_PROTO_MAX_BODY_BYTES (8u << 20)

/* What the caller wants. It may change between two inputs, as at a reload. */
struct wpl_proto_config {
	uint64_t wanted;     /* WPL_BUF_BIT()s; the others may be left out */
	uint64_t heap_bytes; /* of the heap: zeroed memory, aligned to 128 bytes, at most 64 GB */
	uint32_t body_bytes[2]; /* how much of a decoded body is kept, by direction */
	/* At each input's end, also yield a request line or a body so far, to judge the packet by.
	 */
	uint32_t eager;
};

enum wpl_unit_kind {
	WPL_UNIT_HTTP_HEAD,
	WPL_UNIT_HTTP_BODY, /* from the body's first byte; none for an empty body */
	WPL_UNIT_HTTP_END,  /* of a transaction: nothing is fresh */
	WPL_UNIT_DNS,
	WPL_UNIT_TLS_HELLO,
	WPL_UNIT_TLS_CERTIFICATES,
	WPL_UNIT_TLS_END, /* of the handshake: nothing is fresh */
	WPL_UNIT_SSH_BANNER,
	WPL_UNIT_SMTP_FILE, /* an attachment, like a body */
};

#define WPL_UNIT_FIRST 1u /* of its transaction in this direction */
#define WPL_UNIT_MORE 2u  /* eager: these buffers will come again */
#define WPL_UNIT_LOG 4u   /* the transaction is complete: time for its record */

/* Valid until the parser's next call. */
struct wpl_unit {
	uint64_t present; /* WPL_BUF_BIT()s */
	uint64_t fresh;   /* those that are new or have grown */
	WPL_FAR(const struct wpl_message) message;
	WPL_FAR(const uint8_t) body;
	uint32_t body_len;
	uint32_t body_seen; /* of these bytes, by earlier units; 0 unless eager */
	uint32_t tx;        /* the transaction's number in the flow, from 0 */
	uint16_t version;   /* TLS: as on the wire, 0x0002 for SSLv2. DNS: the header's flags */
	uint8_t kind;
	uint8_t flags;
	uint8_t direction; /* by its sender's role, which may not be the input's direction */
};

/* One instance of a buffer. `data` is NULL if there is none; 16 bytes past its end may be read. */
struct wpl_bytes {
	const uint8_t *data;
	uint32_t len;
	uint32_t next;
};

/* What went wrong during an input. The caller counts these. */
#define WPL_PROTO_MALFORMED 1u
#define WPL_PROTO_NO_MEMORY 2u /* something was not inspected, for a full heap */
#define WPL_PROTO_TOO_LARGE 4u /* likewise, for a head or a handshake message beyond its limit */
#define WPL_PROTO_BOMB 8u      /* inflating stopped at its budget */

#define WPL_INPUT_DATAGRAM 1u  /* UDP: a whole message */
#define WPL_INPUT_DNS_PORT 2u  /* either port is 53 */
#define WPL_INPUT_END 4u       /* of this direction, after these bytes */
#define WPL_INPUT_MIDSTREAM 8u /* the handshake was not seen, so the directions are a guess */

/* The parser moves `data` and `len` on, and clears `gap`. It may read 16 bytes past the end. */
struct wpl_proto_input {
	const uint8_t *data;
	uint32_t len;
	uint32_t gap; /* bytes lost before these */
	uint8_t direction;
	uint8_t flags;
};

#define WPL_PROTO_PREFIX_BYTES 20u

/* One direction of a flow. Blocks are named by their handles in the heap, 0 for none. */
struct wpl_proto_side {
	uint64_t left;    /* of the body, chunk or record */
	uint64_t length;  /* of the body so far, as sent */
	uint32_t pending; /* the block that gathers a message, or a body */
	uint32_t pending_len;
	uint32_t mark; /* the protocol's own note of how far it has come */
	uint32_t message;
	union {
		uint32_t inflater;
		uint32_t mail;
		uint32_t preview; /* the message of a request line, while its head is incomplete */
	};
	uint8_t state; /* the protocol's own, from 0; or WPL_SIDE_STOPPED */
	uint8_t flags;
	uint8_t prefix_len;
	uint8_t prefix_used;
	uint8_t prefix[WPL_PROTO_PREFIX_BYTES]; /* the first bytes, while they name no protocol */
	uint8_t header[9];                      /* a record's and a message's, while incomplete */
	uint8_t header_len;
	uint8_t inner_len;
	uint8_t unnamed; /* its first bytes named no protocol */
};

#define WPL_SIDE_STOPPED 0xffu

/* A flow's state: all zero at first. wpl_parser_reset() gives its blocks back. */
struct wpl_proto_flow {
	struct wpl_proto_side sides[2];
	uint32_t oldest, newest; /* HTTP requests that await their responses */
	uint32_t transactions;
	uint16_t waiting;
	uint8_t proto;      /* enum wpl_proto */
	bool reversed : 1;  /* the flow was picked up midway, and its "client" is the server */
	bool abandoned : 1; /* the oldest request has been given up */
};

enum wpl_parsed {
	WPL_PARSED_ALL,   /* the input is used up */
	WPL_PARSED_UNIT,  /* see `unit`, and call again */
	WPL_PARSED_PAUSE, /* enough work for one turn: come back with what is left of `in` */
	WPL_PARSED_STEP,  /* only among the parsers: not yet any of these */
};

/* Room that one group has to itself during a call. On the GPU it should be in shared memory. */
#define WPL_NEAR_BYTES 2880u

struct wpl_near {
	uint64_t words[WPL_NEAR_BYTES / 8 + 2];
};

/* A local variable of each thread of the group, with the same contents in all; or one for all. */
struct wpl_parser {
	struct wpl_proto_flow flow;
	struct wpl_proto_input in;
	struct wpl_proto_input prefix; /* a side's, while it is taken ahead of that */
	struct wpl_unit unit;
	WPL_FAR(const struct wpl_proto_config) config;
	WPL_FAR(uint8_t) heap;
	struct wpl_near *near; /* the caller sets it before wpl_parser_next() */
	uint32_t problems;     /* WPL_PROTO_MALFORMED and so on, since wpl_parser_open() */
	uint32_t inflated;     /* bytes, likewise */
	uint32_t work;
	uint32_t shard; /* names the heap's stacks: the same for all who take and free for a flow */
};

#endif
