/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Invented OpenFlow tables. A wildcard pattern is a prefix length for each IPv4 address, and a
 * choice among both MAC addresses, both ports, the protocol, the ToS and the arrival port. Values
 * and priorities are random. Every pattern fixes enough bits that no frame meets a second flow.
 */
#ifndef BENCH_FLOWSET_H
#define BENCH_FLOWSET_H

#include <stdio.h>

#include "frames.h"

#define MAX_PATTERNS 4096u
#define FLOW_FRAME_BYTES 64u

struct flowset {
	uint64_t seed;
	uint32_t n_patterns;
	uint16_t patterns[MAX_PATTERNS];
};

void flowset_invent(struct flowset *set, uint32_t n_patterns, uint64_t seed);

/* Write the priority and match of the flow with this number, which may be any. */
void flowset_write(const struct flowset *set, uint32_t number, FILE *out);

/* Add a frame that this flow matches. */
void flowset_frame(const struct flowset *set, uint32_t number, struct frames *frames);

/* An address is a number with its first byte on top. */
void mac_write(uint64_t mac, FILE *out);
void mac_store(uint64_t mac, uint8_t *bytes);

#endif
