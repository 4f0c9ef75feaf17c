/* SPDX-License-Identifier: BSD-3-Clause */

/* Traffic in ordinary memory: making Ethernet frames, reading captures, changing addresses. */
#ifndef BENCH_FRAMES_H
#define BENCH_FRAMES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define FRAME_L3 14
#define FRAME_L4 34
#define FRAME_TTL 64
#define FRAME_ADDRESS_CYCLE 65535u

struct tuple {
	uint32_t src;
	uint32_t dst;
	uint16_t sport;
	uint16_t dport;
	uint8_t proto;
};

struct frame {
	size_t offset;
	uint32_t len;
	bool passes; /* the chain that goes with the traffic */
	bool marked; /* its latency is counted apart */
};

/* Zero it first. */
struct frames {
	struct frame *list;
	uint8_t *bytes;
	size_t n_bytes;
	size_t room_bytes;
	uint32_t count;
	uint32_t room;
};

/* Room for one more frame, valid until the next call. */
uint8_t *frames_add(struct frames *frames, uint32_t len, bool passes);

/* Add the Ethernet frames of a capture that are at most `max_len` long, and say what is left out.
 */
void frames_read(struct frames *frames, const char *path, uint32_t max_len);

void frames_free(struct frames *frames);

/* Write the Ethernet, IPv4 and transport headers of a frame of 54 bytes or more. */
void frame_write_headers(uint8_t *frame, uint32_t len, const struct tuple *tuple);

/* Write the sum that the touch stage checks. */
void frame_seal(uint8_t *frame, uint32_t len);

/* A hash of the IP addresses that is the same in both directions; zero if there are none. */
uint32_t frame_hash(const uint8_t *frame, uint32_t len);

/* The same with the ports of TCP and UDP, and 64 bits wide. */
uint64_t frame_flow_hash(const uint8_t *frame, uint32_t len);

/* False unless it is IPv4. */
bool frame_tuple(const uint8_t *frame, uint32_t len, struct tuple *tuple);

/* What a TCP or UDP header that directly follows the IP header has behind it; else 0. */
uint32_t frame_payload_bytes(const uint8_t *frame, uint32_t len);

/* Move both IP addresses `steps` places along their cycle. Every checksum stays valid. */
void frame_move_addresses(uint8_t *frame, uint32_t len, uint32_t steps);

#endif
