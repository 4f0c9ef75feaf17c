/* SPDX-License-Identifier: BSD-3-Clause */

/* The pcapng format. A block is its type, its size, a body, and its size again. */

#include <stdlib.h>

#include "error.h"
#include "link.h"
#include "parser.h"

#define BYTE_ORDER_MAGIC 0x1a2b3c4du
#define BODY 8u
#define TRAILER_BYTES 4u
#define MAX_INTERFACES (1u << 20)

enum block_type {
	BLOCK_INTERFACE = 1,
	BLOCK_OLD_PACKET = 2,
	BLOCK_SIMPLE_PACKET = 3,
	BLOCK_PACKET = 6,
};

enum option_code {
	OPTION_END = 0,
	OPTION_RESOLUTION = 9,
	OPTION_OFFSET = 14,
};

struct pcapng_interface {
	uint64_t ticks_per_s;
	uint64_t offset_s; /* signed, in two's complement */
	uint32_t link;
	uint32_t snap_len;
};

/* The fields that a block of this type must have, or 0 if we have no use for it. */
static uint32_t fixed_body_bytes(uint32_t type)
{
	switch (type) {
	case BLOCK_PACKET:
	case BLOCK_OLD_PACKET:
		return 20;
	case BLOCK_SIMPLE_PACKET:
		return 4;
	case BLOCK_INTERFACE:
		return 8;
	case PCAPNG_SECTION:
		return 16;
	default:
		return 0;
	}
}

static enum capture_status take_byte_order(struct parser *parser, struct capture_error *error)
{
	uint32_t magic = parser_u32(parser, BODY);

	if (magic == bswap_32(BYTE_ORDER_MAGIC))
		parser->swapped = !parser->swapped;
	else if (magic != BYTE_ORDER_MAGIC)
		return parser_corrupt(parser, error, "a section header has no byte-order mark");
	return CAPTURE_OK;
}

static enum capture_status parse_section(struct parser *parser, struct capture_error *error)
{
	uint32_t major = parser_u16(parser, BODY + 4);

	if (major != 1)
		return capture_fail(error, CAPTURE_FOREIGN, parser->source.name,
		                    "pcapng version %u is not 1; "
		                    "`editcap -F pcapng IN OUT` may convert it",
		                    major);
	parser->pcapng.n_interfaces = 0;
	return CAPTURE_OK;
}

/* A negative power of ten, or with the top bit set, of two. Zero if that is out of range. */
static uint64_t ticks_per_second(uint8_t resolution)
{
	uint32_t exponent = resolution & 0x7f;
	uint64_t ticks = 1;

	if (resolution & 0x80)
		return exponent < 64 ? ticks << exponent : 0;
	if (exponent > 19)
		return 0;
	while (exponent--)
		ticks *= 10;
	return ticks;
}

static enum capture_status parse_options(struct parser *parser, uint32_t at, uint32_t end,
                                         struct pcapng_interface *interface,
                                         struct capture_error *error)
{
	while (at < end && parser_u16(parser, at) != OPTION_END) {
		uint32_t code = parser_u16(parser, at);
		uint32_t bytes = parser_u16(parser, at + 2);
		const uint8_t *value = parser->source.at + at + 4;

		at += 4 + ((bytes + 3) & ~3u);
		if (at > end)
			return parser_corrupt(parser, error, "an option runs past its block");
		if (code == OPTION_RESOLUTION) {
			interface->ticks_per_s = bytes == 1 ? ticks_per_second(*value) : 0;
			if (interface->ticks_per_s == 0)
				return parser_corrupt(parser, error, "impossible time resolution");
		} else if (code == OPTION_OFFSET) {
			if (bytes != sizeof(interface->offset_s))
				return parser_corrupt(parser, error, "malformed time offset");
			memcpy(&interface->offset_s, value, bytes);
			if (parser->swapped)
				interface->offset_s = bswap_64(interface->offset_s);
		}
	}
	return CAPTURE_OK;
}

static enum capture_status parse_interface(struct parser *parser, uint32_t body_end,
                                           struct capture_error *error)
{
	struct pcapng_state *state = &parser->pcapng;
	struct pcapng_interface interface = {
		.ticks_per_s = 1000000,
		.link = capture_link_of(parser_u16(parser, BODY), parser->swapped),
		.snap_len = parser_u32(parser, BODY + 4),
	};
	enum capture_status status = parse_options(parser, BODY + 8, body_end, &interface, error);

	if (status != CAPTURE_OK)
		return status;
	if (state->n_interfaces == MAX_INTERFACES)
		return parser_corrupt(parser, error, "more than %u interfaces", MAX_INTERFACES);
	if (state->n_interfaces == state->max_interfaces) {
		uint32_t max = state->max_interfaces ? 2 * state->max_interfaces : 8;
		void *grown = reallocarray(state->interfaces, max, sizeof(interface));

		if (!grown)
			return capture_no_memory(error, parser->source.name);
		state->interfaces = grown;
		state->max_interfaces = max;
	}
	state->interfaces[state->n_interfaces++] = interface;
	parser->declared = (struct capture_link){.link = interface.link};
	return CAPTURE_LINK;
}

static uint64_t time_ns(const struct pcapng_interface *interface, uint64_t ticks)
{
	uint64_t seconds = ticks / interface->ticks_per_s + interface->offset_s;
	uint64_t fraction = ticks % interface->ticks_per_s;

	/* Before 1970 or after 2554, keep as much as a pcap file would. */
	if (seconds >= UINT64_MAX / NS_PER_S)
		seconds &= UINT32_MAX;
	return seconds * NS_PER_S +
	       (uint64_t)((__uint128_t)fraction * NS_PER_S / interface->ticks_per_s);
}

static enum capture_status parse_packet(struct parser *parser, uint32_t type, uint32_t body_end,
                                        struct capture_packet *packet, struct capture_error *error)
{
	uint32_t data_at = BODY + fixed_body_bytes(type);
	uint32_t index = type == BLOCK_PACKET       ? parser_u32(parser, BODY)
	                 : type == BLOCK_OLD_PACKET ? parser_u16(parser, BODY)
	                                            : 0;
	const struct pcapng_interface *interface;

	if (index >= parser->pcapng.n_interfaces)
		return parser_corrupt(parser, error, "interface %u is not described", index);
	interface = &parser->pcapng.interfaces[index];
	packet->data = parser->source.at + data_at;
	packet->link = interface->link;
	packet->wire_len = parser_u32(parser, data_at - 4);
	if (type == BLOCK_SIMPLE_PACKET) {
		bool cut = interface->snap_len && interface->snap_len < packet->wire_len;

		packet->len = cut ? interface->snap_len : packet->wire_len;
		packet->time_ns = time_ns(interface, 0);
	} else {
		packet->len = parser_u32(parser, BODY + 12);
		packet->time_ns = time_ns(interface, (uint64_t)parser_u32(parser, BODY + 4) << 32 |
		                                             parser_u32(parser, BODY + 8));
	}
	if (packet->len > body_end - data_at)
		return parser_corrupt(parser, error, "a packet is longer than its block");
	if (packet->len > WPL_MAX_FRAME_BYTES)
		return parser_too_long(parser, packet->len, error);
	return CAPTURE_PACKET;
}

static enum capture_status check_trailer(const struct parser *parser, uint32_t at, uint32_t bytes,
                                         struct capture_error *error)
{
	if (parser_u32(parser, at) != bytes)
		return parser_corrupt(parser, error, "the two sizes of a block differ");
	return CAPTURE_OK;
}

/* Blocks that we have no use for may be of any size, so they are never in view as a whole. */
static enum capture_status skip_block(struct parser *parser, struct capture_error *error)
{
	struct pcapng_state *state = &parser->pcapng;
	enum capture_status status;

	while ((status = parser_need(parser, TRAILER_BYTES, "a block", error)) == CAPTURE_OK &&
	       state->bytes_to_skip) {
		size_t in_view = source_in_view(&parser->source);
		uint32_t bytes =
			in_view < state->bytes_to_skip ? (uint32_t)in_view : state->bytes_to_skip;

		parser->source.at += bytes;
		state->bytes_to_skip -= bytes;
	}
	if (status != CAPTURE_OK)
		return status;
	status = check_trailer(parser, 0, state->skipped_block_bytes, error);
	parser->source.at += TRAILER_BYTES;
	state->skipped_block_bytes = 0;
	return status;
}

/* CAPTURE_OK for a block that gives the caller nothing. */
static enum capture_status parse_block(struct parser *parser, struct capture_packet *packet,
                                       struct capture_error *error)
{
	enum capture_status status =
		parser_need_record(parser, BODY + TRAILER_BYTES, "a block", error);
	uint32_t type;
	uint32_t bytes;
	bool is_packet;

	if (status != CAPTURE_OK)
		return status;
	type = parser_u32(parser, 0);
	if (type == PCAPNG_SECTION && take_byte_order(parser, error) != CAPTURE_OK)
		return CAPTURE_CORRUPT;
	bytes = parser_u32(parser, 4);
	if (bytes % 4 || bytes < BODY + fixed_body_bytes(type) + TRAILER_BYTES ||
	    (fixed_body_bytes(type) && bytes > SOURCE_MAX_VIEW))
		return parser_corrupt(parser, error, "a block claims %u bytes", bytes);
	if (!fixed_body_bytes(type)) {
		parser->pcapng.skipped_block_bytes = bytes;
		parser->pcapng.bytes_to_skip = bytes - TRAILER_BYTES;
		return CAPTURE_OK;
	}

	is_packet = type != PCAPNG_SECTION && type != BLOCK_INTERFACE;
	status = parser_need(parser, bytes, is_packet ? "a packet" : "a header", error);
	if (status == CAPTURE_OK)
		status = check_trailer(parser, bytes - TRAILER_BYTES, bytes, error);
	if (status != CAPTURE_OK)
		return status;
	if (is_packet)
		status = parse_packet(parser, type, bytes - TRAILER_BYTES, packet, error);
	else if (type == BLOCK_INTERFACE)
		status = parse_interface(parser, bytes - TRAILER_BYTES, error);
	else
		status = parse_section(parser, error);
	parser->source.at += bytes;
	return status;
}

enum capture_status parse_pcapng(struct parser *parser, struct capture_packet *packet,
                                 struct capture_error *error)
{
	enum capture_status status;

	do {
		status = parser->pcapng.skipped_block_bytes ? skip_block(parser, error)
		                                            : parse_block(parser, packet, error);
	} while (status == CAPTURE_OK);
	return status;
}
