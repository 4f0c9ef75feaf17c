/* SPDX-License-Identifier: BSD-3-Clause */

#include "link.h"

#include <byteswap.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <pcap/pcap.h>
#include <pcap/sll.h>

#include <warpline/warpline.h>

#include "pcap_layout.h"

/* Link types that some files give by a system's own number. Of two, ours comes first. */
static const struct alias {
	uint16_t number;
	uint16_t type;
} aliases[] = {
	{DLT_ATM_RFC1483, 100}, {DLT_RAW, 101},       {14, 101},
	{DLT_SLIP_BSDOS, 102},  {DLT_PPP_BSDOS, 103}, {DLT_ATM_CLIP, 106},
};

#define N_ALIASES (sizeof(aliases) / sizeof(aliases[0]))

uint32_t capture_link_of(uint32_t type, bool swapped)
{
	for (size_t i = 0; i < N_ALIASES; i++) {
		if (aliases[i].number == type)
			return aliases[i].type;
	}
	/* OpenBSD's enc begins with an address family too, and libpcap treats it like loopback. */
	return swapped && (type == DLT_NULL || type == DLT_ENC) ? type | WPL_LINK_SWAPPED : type;
}

struct capture_link_name capture_link_name(uint32_t link)
{
	uint32_t type = link & WPL_LINK_TYPE_MASK;
	uint32_t number = type;
	struct capture_link_name name;
	const char *text;

	for (size_t i = 0; i < N_ALIASES && number == type; i++) {
		if (aliases[i].type == type)
			number = aliases[i].number;
	}
	text = pcap_datalink_val_to_name((int)number);
	snprintf(name.text, sizeof(name.text), "%u (%s)", type, text ? text : "unknown");
	return name;
}

static bool is_can(const uint8_t *protocol)
{
	return protocol[0] == 0 &&
	       (protocol[1] == LINUX_SLL_P_CAN || protocol[1] == LINUX_SLL_P_CANFD);
}

static bool has_fields_in_file_order(uint32_t link, const uint8_t *data, uint32_t len)
{
	if (link == DLT_LINUX_SLL)
		return len > SLL_HDR_LEN && is_can(data + SLL_HDR_LEN - 2);
	if (link == DLT_LINUX_SLL2)
		return len > SLL2_HDR_LEN && is_can(data);
	return link == DLT_PFLOG || link == DLT_NFLOG || link == DLT_USB_LINUX ||
	       link == DLT_USB_LINUX_MMAPPED;
}

/* libpcap knows these layouts, but turns them only while it reads a file. */
static bool reread(void *file, size_t file_bytes, uint8_t *data)
{
	char why[PCAP_ERRBUF_SIZE];
	FILE *stream = fmemopen(file, file_bytes, "r");
	pcap_t *handle = stream ? pcap_fopen_offline(stream, why) : NULL;
	struct pcap_pkthdr *header;
	const u_char *turned;
	bool done = handle && pcap_next_ex(handle, &header, &turned) == 1;

	if (done)
		memcpy(data, turned, header->caplen);
	if (handle)
		pcap_close(handle);
	else if (stream)
		fclose(stream);
	return done;
}

bool capture_link_unswap(uint32_t link, uint8_t *data, uint32_t len, uint32_t wire_len)
{
	struct {
		struct pcap_file_header header;
		struct pcap_record record;
		uint8_t data[];
	} * file;
	bool done;

	if (!has_fields_in_file_order(link, data, len))
		return true;
	file = malloc(sizeof(*file) + len);
	if (!file)
		return false;
	file->header = pcap_layout_header(link, true);
	file->record = (struct pcap_record){.len = bswap_32(len), .wire_len = bswap_32(wire_len)};
	memcpy(file->data, data, len);
	done = reread(file, sizeof(*file) + len, data);
	free(file);
	return done;
}
