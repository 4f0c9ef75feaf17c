/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Writing events in the format of Suricata's EVE log. wpl_eve_begin() opens the object; each field
 * after it starts with a comma, and the caller closes the object.
 */
#ifndef WPL_EVE_EVE_H
#define WPL_EVE_EVE_H

#include <warpline/module.h>

/* Who talks to whom, as in struct wpl_headers. For ICMP, the ports are the type and the code. */
struct wpl_tuple {
	uint32_t src[4];
	uint32_t dst[4];
	uint16_t sport;
	uint16_t dport;
	uint16_t vlan[2]; /* identifiers, outermost first; 0: none */
	uint8_t ip_version;
	uint8_t proto;
	uint8_t reserved[2];
};

#ifndef __CUDACC__

/* A JSON string, in valid UTF-8 whatever the bytes: those that are not UTF-8 count as Latin-1. */
void wpl_eve_string(FILE *out, const void *bytes, size_t len);
/* These two are quoted too. */
void wpl_eve_time(FILE *out, uint64_t time_ns);
void wpl_eve_address(FILE *out, const uint32_t words[4], uint32_t ip_version);

/*
 * From the timestamp to the protocol. `flow_id` may be 0 and `tuple` NULL, for none. An event whose
 * frame is 0 has no pcap_cnt.
 */
void wpl_eve_begin(FILE *out, const struct wpl_event *event, const char *type, uint64_t flow_id,
                   const struct wpl_tuple *tuple);

#endif

#endif
