/* SPDX-License-Identifier: BSD-3-Clause */

/* The decoder on every link type. An input is the link's number, the bytes snapped, and a frame. */
#include <stdlib.h>
#include <string.h>

#include "dp/decode.h"
#include "fuzz.h"

void fuzz_decode(struct input input)
{
	uint32_t link = take_number(&input, 3) & (WPL_LINK_SWAPPED | 0x1ff);
	uint32_t snapped = take_number(&input, 1);
	struct wpl_pkt pkt = {.data = exact_copy(input),
	                      .len = input.len,
	                      .wire_len = input.len + snapped * snapped,
	                      .link = link};
	struct wpl_pkt steered = pkt;
	const struct wpl_headers *hdr = &pkt.hdr;

	wpl_decode(&pkt);
	REQUIRE(hdr->l3 <= pkt.len && hdr->end <= pkt.len);
	REQUIRE(!hdr->l4 || (hdr->l3 < hdr->l4 && hdr->l4 <= hdr->end));
	REQUIRE(!(hdr->flags & WPL_HDR_L4) ||
	        (hdr->l4 <= hdr->payload && hdr->payload <= hdr->end));
	REQUIRE(!(hdr->flags & WPL_HDR_PORTS) || hdr->l4 + 4 <= pkt.len);

	wpl_decode_network(&steered);
	REQUIRE(steered.hdr.ip_version == hdr->ip_version);
	REQUIRE(!memcmp(steered.hdr.src, hdr->src, sizeof(hdr->src)));
	REQUIRE(!memcmp(steered.hdr.dst, hdr->dst, sizeof(hdr->dst)));
	free(pkt.data);
}
