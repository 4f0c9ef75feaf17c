/* SPDX-License-Identifier: BSD-3-Clause */

/* The pcap format, with the oddities of old files read as libpcap reads them. */

#include "error.h"
#include "link.h"
#include "parser.h"

#define HEADER_FIELD(name) offsetof(struct pcap_file_header, name)
#define RECORD_FIELD(name) offsetof(struct pcap_record, name)

static enum capture_status parse_version(struct parser *parser, struct capture_error *error)
{
	const uint32_t dg_ux_major = 543;
	uint32_t major = parser_u16(parser, HEADER_FIELD(version_major));
	uint32_t minor = parser_u16(parser, HEADER_FIELD(version_minor));

	if (major == PCAP_VERSION_MAJOR && minor == PCAP_VERSION_MINOR)
		parser->pcap.lengths = LENGTHS_IN_ORDER;
	else if (major == PCAP_VERSION_MAJOR && minor == 3)
		parser->pcap.lengths = LENGTHS_EITHER_WAY;
	else if ((major == PCAP_VERSION_MAJOR && minor < 3) || (major == dg_ux_major && minor == 0))
		parser->pcap.lengths = LENGTHS_REVERSED;
	else
		return capture_fail(error, CAPTURE_FOREIGN, parser->source.name,
		                    "pcap version %u.%u is not one of 2.0 to 2.4; "
		                    "`editcap -F pcapng IN OUT` may convert it",
		                    major, minor);
	return CAPTURE_OK;
}

static enum capture_status parse_header(struct parser *parser, struct capture_error *error)
{
	const size_t header_bytes = sizeof(struct pcap_file_header);
	enum capture_status status = parser_need(parser, header_bytes, "its header", error);
	struct pcap_state *pcap = &parser->pcap;
	uint32_t link_field;
	uint32_t magic;

	if (status == CAPTURE_OK)
		status = parse_version(parser, error);
	if (status != CAPTURE_OK)
		return status;

	magic = parser_u32(parser, HEADER_FIELD(magic));
	link_field = parser_u32(parser, HEADER_FIELD(linktype));
	parser->declared.link = capture_link_of(link_field & WPL_LINK_TYPE_MASK, parser->swapped);
	parser->declared.fcs_bits = link_field & PCAP_FCS_MASK;
	pcap->ns_per_tick = magic == PCAP_MAGIC_NANO ? 1 : 1000;
	pcap->record_bytes = sizeof(struct pcap_record);
	pcap->snap_len = parser_u32(parser, HEADER_FIELD(snaplen));
	if (pcap->snap_len == 0 || pcap->snap_len > WPL_MAX_FRAME_BYTES)
		pcap->snap_len = WPL_MAX_FRAME_BYTES;
	if (magic == PCAP_MAGIC_PATCHED) {
		pcap->record_bytes += 8;
		/* Such builds made up the Ethernet header after the cut. */
		if (parser->declared.link == WPL_LINK_ETHERNET)
			pcap->snap_len += 14;
	}
	parser->source.at += header_bytes;
	return CAPTURE_LINK;
}

/*
 * Whether the header of another file stands in the place of a record, as after `cat`. Read as a
 * record, it would be a packet of no length at one given microsecond.
 */
static bool at_another_file(const struct parser *parser)
{
	uint32_t magic = parser_u32(parser, HEADER_FIELD(magic));
	uint32_t major = parser_u16(parser, HEADER_FIELD(version_major));

	if (parser_u32(parser, RECORD_FIELD(len)) != 0 ||
	    parser_u32(parser, RECORD_FIELD(wire_len)) != 0)
		return false;
	return (pcap_is_magic(magic) && major == PCAP_VERSION_MAJOR) ||
	       (pcap_is_magic(bswap_32(magic)) && bswap_16(major) == PCAP_VERSION_MAJOR);
}

enum capture_status parse_pcap(struct parser *parser, struct capture_packet *packet,
                               struct capture_error *error)
{
	const struct pcap_state *pcap = &parser->pcap;
	enum capture_status status;
	uint32_t wire_len;
	uint32_t len;

	if (pcap->record_bytes == 0)
		return parse_header(parser, error);
	status = parser_need_record(parser, pcap->record_bytes, "a packet", error);
	if (status != CAPTURE_OK)
		return status;
	if (at_another_file(parser)) {
		if (!pcap_is_magic(parser_u32(parser, HEADER_FIELD(magic))))
			parser->swapped = !parser->swapped;
		parser->pcap.record_bytes = 0;
		return parse_header(parser, error);
	}

	len = parser_u32(parser, RECORD_FIELD(len));
	wire_len = parser_u32(parser, RECORD_FIELD(wire_len));
	if (pcap->lengths == LENGTHS_REVERSED ||
	    (pcap->lengths == LENGTHS_EITHER_WAY && len > wire_len)) {
		len = wire_len;
		wire_len = parser_u32(parser, RECORD_FIELD(len));
	}
	if (len > WPL_MAX_FRAME_BYTES)
		return parser_too_long(parser, len, error);
	status = parser_need(parser, pcap->record_bytes + len, "a packet", error);
	if (status != CAPTURE_OK)
		return status;

	*packet = (struct capture_packet){
		.data = parser->source.at + pcap->record_bytes,
		.time_ns = (uint64_t)parser_u32(parser, RECORD_FIELD(seconds)) * NS_PER_S +
	                   (uint64_t)parser_u32(parser, RECORD_FIELD(fraction)) * pcap->ns_per_tick,
		/* tcpdump too sees no more than the snap length, whatever the record holds. */
		.len = len < pcap->snap_len ? len : pcap->snap_len,
		.wire_len = wire_len,
		.link = parser->declared.link,
	};
	parser->source.at += pcap->record_bytes + len;
	return CAPTURE_PACKET;
}
