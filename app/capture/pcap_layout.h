/* SPDX-License-Identifier: BSD-3-Clause */

/* The pcap format, as pcap-savefile(5) gives it. */
#ifndef CAPTURE_PCAP_LAYOUT_H
#define CAPTURE_PCAP_LAYOUT_H

#include <byteswap.h>
#include <stdbool.h>
#include <stdint.h>

#include <pcap/pcap.h>

#include <warpline/warpline.h>

#define PCAP_MAGIC_MICRO 0xa1b2c3d4u
#define PCAP_MAGIC_NANO 0xa1b23c4du
#define PCAP_MAGIC_PATCHED 0xa1b2cd34u /* old Linux builds, whose records have 8 more bytes */
#define PCAP_FCS_MASK 0xfc000000u

#define NS_PER_S 1000000000u

struct pcap_record {
	uint32_t seconds;
	uint32_t fraction;
	uint32_t len;
	uint32_t wire_len;
};

static inline uint32_t swap32_if(bool swapped, uint32_t value)
{
	return swapped ? bswap_32(value) : value;
}

static inline uint16_t swap16_if(bool swapped, uint16_t value)
{
	return swapped ? bswap_16(value) : value;
}

/* The header of the files that we write. */
static inline struct pcap_file_header pcap_layout_header(uint32_t link_field, bool swapped)
{
	return (struct pcap_file_header){
		.magic = swap32_if(swapped, PCAP_MAGIC_NANO),
		.version_major = swap16_if(swapped, PCAP_VERSION_MAJOR),
		.version_minor = swap16_if(swapped, PCAP_VERSION_MINOR),
		.snaplen = swap32_if(swapped, WPL_MAX_FRAME_BYTES),
		.linktype = swap32_if(swapped, link_field),
	};
}

static inline bool pcap_is_magic(uint32_t magic)
{
	return magic == PCAP_MAGIC_MICRO || magic == PCAP_MAGIC_NANO || magic == PCAP_MAGIC_PATCHED;
}

#endif
