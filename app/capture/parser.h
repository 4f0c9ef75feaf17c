/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Parses one capture file. parser.c tells the format, and parse_pcap.c or parse_pcapng.c reads it.
 *
 * A record is consumed only once all of it is in view, so a call that ends with CAPTURE_IDLE has
 * changed nothing and can be made again.
 */
#ifndef CAPTURE_PARSER_H
#define CAPTURE_PARSER_H

#include <string.h>

#include "pcap_layout.h"
#include "source.h"

#define PCAPNG_SECTION 0x0a0d0d0au

struct pcap_state {
	uint32_t record_bytes; /* 0 before the file header */
	uint32_t ns_per_tick;
	uint32_t snap_len;
	enum {
		LENGTHS_IN_ORDER,
		LENGTHS_REVERSED,
		LENGTHS_EITHER_WAY
	} lengths;
};

struct pcapng_state {
	struct pcapng_interface *interfaces; /* of the current section */
	uint32_t n_interfaces;
	uint32_t max_interfaces;
	uint32_t skipped_block_bytes; /* the size of the block being passed over, or 0 */
	uint32_t bytes_to_skip;       /* of that block, up to its trailer */
};

struct parser {
	struct source source;
	enum capture_status (*next)(struct parser *parser, struct capture_packet *packet,
	                            struct capture_error *error);
	struct capture_link declared;
	uint64_t packets;
	bool swapped;
	struct pcap_state pcap;
	struct pcapng_state pcapng;
};

/* Close the parser whatever the result. */
enum capture_status parser_open(struct parser *parser, const char *path,
                                struct capture_error *error);

/* Tell the format from the first bytes. parser_next() does so by itself. */
enum capture_status parser_identify(struct parser *parser, struct capture_error *error);

/* As capture_reader_next(), but with CAPTURE_LINK for every interface; see `declared`. */
enum capture_status parser_next(struct parser *parser, struct capture_packet *packet,
                                struct capture_error *error);

/* Also takes a parser that is all zero, and leaves it so. */
void parser_close(struct parser *parser);

/* ---- For the formats ---- */

enum capture_status parse_pcap(struct parser *parser, struct capture_packet *packet,
                               struct capture_error *error);
enum capture_status parse_pcapng(struct parser *parser, struct capture_packet *packet,
                                 struct capture_error *error);

enum capture_status parser_cut_short(const struct parser *parser, const char *inside,
                                     struct capture_error *error);
enum capture_status parser_corrupt(const struct parser *parser, struct capture_error *error,
                                   const char *format, ...) __attribute__((format(printf, 3, 4)));
enum capture_status parser_too_long(const struct parser *parser, uint32_t len,
                                    struct capture_error *error);

/* Bring `bytes` into view. The file must not end first, since they are part of `inside`. */
static inline enum capture_status parser_need(struct parser *parser, size_t bytes,
                                              const char *inside, struct capture_error *error)
{
	enum capture_status status = source_need(&parser->source, bytes, error);

	return status == CAPTURE_END ? parser_cut_short(parser, inside, error) : status;
}

/* The same at the start of a record, where the file may well end. */
static inline enum capture_status parser_need_record(struct parser *parser, size_t bytes,
                                                     const char *inside,
                                                     struct capture_error *error)
{
	enum capture_status status = source_need(&parser->source, bytes, error);

	if (status == CAPTURE_END && source_in_view(&parser->source))
		return parser_cut_short(parser, inside, error);
	return status;
}

/* Numbers in the file's byte order, at an offset into the bytes in view. */
static inline uint32_t parser_u32(const struct parser *parser, size_t offset)
{
	uint32_t value;

	memcpy(&value, parser->source.at + offset, sizeof(value));
	return swap32_if(parser->swapped, value);
}

static inline uint16_t parser_u16(const struct parser *parser, size_t offset)
{
	uint16_t value;

	memcpy(&value, parser->source.at + offset, sizeof(value));
	return swap16_if(parser->swapped, value);
}

#endif
