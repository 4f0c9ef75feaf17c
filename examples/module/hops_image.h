/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The hops stage: TTL security (RFC 5082). Neighbours send with a TTL of 255, so a packet for a
 * guarded port that has come over more hops than its rule allows is forged, and is dropped.
 *
 * This file is what the rule compiler and the data path share.
 */
#ifndef HOPS_IMAGE_H
#define HOPS_IMAGE_H

#include <stdbool.h>
#include <stdint.h>

#define HOPS_MAX_RULES 255

/* Flat: the engine copies it to the GPU. */
struct hops_image {
	uint8_t rule_of_port[65536]; /* from 1; 0: the port is not guarded */
	uint8_t least_ttl[HOPS_MAX_RULES];
	bool events;
};

struct hops_event {
	uint32_t port;
	uint32_t ttl;
};

enum hops_counter {
	HOPS_TOO_FAR,
	HOPS_CHECKED
};

#endif
