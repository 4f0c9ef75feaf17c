/* SPDX-License-Identifier: BSD-3-Clause */

#include "parser.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "error.h"
#include "link.h"

#define MAGIC_BYTES 4

static const struct packer {
	const char *magic;
	const char *name;
	const char *unpacker;
} packers[] = {
	{"\x28\xb5\x2f\xfd", "zstd", "zstdcat"}, {"\xfd\x37\x7a\x58", "xz", "xzcat"},
	{"\x04\x22\x4d\x18", "lz4", "lz4cat"},   {"BZh", "bzip2", "bzcat"},
	{"PK\x03\x04", "zip", "unzip -p"},
};

enum capture_status parser_open(struct parser *parser, const char *path,
                                struct capture_error *error)
{
	*parser = (struct parser){0};
	return source_open(&parser->source, path, error);
}

void parser_close(struct parser *parser)
{
	source_close(&parser->source);
	free(parser->pcapng.interfaces);
	*parser = (struct parser){0};
}

static enum capture_status refuse_foreign(const struct source *source, struct capture_error *error)
{
	for (size_t i = 0; i < sizeof(packers) / sizeof(packers[0]); i++) {
		const struct packer *packer = &packers[i];

		if (source_in_view(source) >= MAGIC_BYTES &&
		    memcmp(source->at, packer->magic, strlen(packer->magic)) == 0)
			return capture_fail(error, CAPTURE_FOREIGN, source->name,
			                    "is packed with %s, and only gzip is undone; pipe it "
			                    "in with `%s FILE | warpline --read -`",
			                    packer->name, packer->unpacker);
	}
	return capture_fail(error, CAPTURE_FOREIGN, source->name,
	                    "not a pcap or pcapng capture; `editcap -F pcapng IN OUT` converts "
	                    "other capture formats");
}

enum capture_status parser_identify(struct parser *parser, struct capture_error *error)
{
	struct source *source = &parser->source;
	enum capture_status status = source_need(source, MAGIC_BYTES, error);
	uint32_t magic;

	if (status == CAPTURE_END && source_in_view(source) == 0)
		return capture_fail(error, CAPTURE_EMPTY, source->name,
		                    "is empty, and even a capture of no packets has a header; "
		                    "check the program that wrote it");
	if (status == CAPTURE_END)
		return refuse_foreign(source, error);
	if (status != CAPTURE_OK)
		return status;

	magic = parser_u32(parser, 0);
	parser->swapped = pcap_is_magic(bswap_32(magic));
	if (magic == PCAPNG_SECTION)
		parser->next = parse_pcapng;
	else if (parser->swapped || pcap_is_magic(magic))
		parser->next = parse_pcap;
	else
		return refuse_foreign(source, error);
	return CAPTURE_OK;
}

enum capture_status parser_next(struct parser *parser, struct capture_packet *packet,
                                struct capture_error *error)
{
	enum capture_status status = parser->next ? CAPTURE_OK : parser_identify(parser, error);
	uint8_t *window = parser->source.window;

	if (parser->next)
		status = parser->next(parser, packet, error);
	if (status != CAPTURE_PACKET)
		return status;
	parser->packets++;
	if (parser->swapped && !capture_link_unswap(packet->link, window + (packet->data - window),
	                                            packet->len, packet->wire_len))
		return capture_no_memory(error, parser->source.name);
	return CAPTURE_PACKET;
}

enum capture_status parser_cut_short(const struct parser *parser, const char *inside,
                                     struct capture_error *error)
{
	return capture_fail(error, CAPTURE_CUT_SHORT, parser->source.name,
	                    "is cut short in the middle of %s, after %" PRIu64 " whole packet%s",
	                    inside, parser->packets, parser->packets == 1 ? "" : "s");
}

enum capture_status parser_corrupt(const struct parser *parser, struct capture_error *error,
                                   const char *format, ...)
{
	char what[160];
	va_list args;

	va_start(args, format);
	vsnprintf(what, sizeof(what), format, args);
	va_end(args);
	return capture_fail(error, CAPTURE_CORRUPT, parser->source.name,
	                    "is damaged after %" PRIu64 " whole packet%s: %s; "
	                    "pcapfix may recover the rest",
	                    parser->packets, parser->packets == 1 ? "" : "s", what);
}

enum capture_status parser_too_long(const struct parser *parser, uint32_t len,
                                    struct capture_error *error)
{
	return capture_fail(error, CAPTURE_CORRUPT, parser->source.name,
	                    "packet %" PRIu64 " claims %u bytes, and the most is %u; if the file "
	                    "is sound, cut its packets with `editcap -s %u IN OUT`",
	                    parser->packets + 1, len, WPL_MAX_FRAME_BYTES, WPL_MAX_FRAME_BYTES);
}
