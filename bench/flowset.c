/* SPDX-License-Identifier: BSD-3-Clause */

#include "flowset.h"

#include <netinet/in.h>

#include "util.h"

/* With a million flows, at most one seed in 250 makes a frame match a second one. */
#define LEAST_BITS 48u

/* A pattern's bits. Below these are three for each prefix length. */
enum {
	SRC_MAC = 1 << 6,
	DST_MAC = 1 << 7,
	SRC_PORT = 1 << 8,
	DST_PORT = 1 << 9,
	PROTO = 1 << 10,
	TOS = 1 << 11,
	IN_PORT = 1 << 12,
	PATTERNS = 1 << 13
};

struct values {
	struct tuple tuple;
	uint64_t macs[2];
	uint16_t priority;
};

static uint32_t prefix_length(uint32_t pattern, uint32_t side)
{
	uint32_t step = pattern >> 3 * side & 7;

	return step ? 4 + 4 * step : 0;
}

static bool is_usable(uint32_t pattern)
{
	uint32_t ports = __builtin_popcount(pattern & (SRC_PORT | DST_PORT));
	uint32_t bits = prefix_length(pattern, 0) + prefix_length(pattern, 1) + 16 * ports +
	                47 * __builtin_popcount(pattern & (SRC_MAC | DST_MAC));

	return bits >= LEAST_BITS && (!ports || pattern & PROTO);
}

void flowset_invent(struct flowset *set, uint32_t n_patterns, uint64_t seed)
{
	bool taken[PATTERNS] = {false};

	set->seed = seed << 40;
	set->n_patterns = 0;
	for (uint64_t state = ~set->seed; set->n_patterns < n_patterns; state--) {
		uint32_t pattern = mix(state) % PATTERNS;

		if (is_usable(pattern) && !taken[pattern])
			set->patterns[set->n_patterns++] = (uint16_t)pattern;
		taken[pattern] = true;
	}
}

static uint64_t mac_from(uint64_t noise)
{
	return noise & 0xfeffffffffff;
}

void mac_store(uint64_t mac, uint8_t *bytes)
{
	for (uint32_t i = 0; i < 6; i++)
		bytes[i] = (uint8_t)(mac >> (40 - 8 * i));
}

void mac_write(uint64_t mac, FILE *out)
{
	uint8_t b[6];

	mac_store(mac, b);
	fprintf(out, "%02x:%02x:%02x:%02x:%02x:%02x", b[0], b[1], b[2], b[3], b[4], b[5]);
}

static struct values values_of(const struct flowset *set, uint32_t number)
{
	uint64_t state = set->seed + 4 * (uint64_t)number;
	uint64_t addresses = mix(state + 1), rest = mix(state + 2);

	return (struct values){
		.tuple = {(uint32_t)addresses, (uint32_t)(addresses >> 32), (uint16_t)rest,
	                  (uint16_t)(rest >> 16), rest >> 63 ? IPPROTO_TCP : IPPROTO_UDP},
		.macs = {mac_from(mix(state + 3)), mac_from(mix(state + 4))},
		.priority = (uint16_t)(rest >> 32),
	};
}

void flowset_write(const struct flowset *set, uint32_t number, FILE *out)
{
	static const char *const sides[] = {"src", "dst"};
	uint32_t pattern = set->patterns[number % set->n_patterns];
	struct values values = values_of(set, number);
	const char *proto = values.tuple.proto == IPPROTO_TCP ? "tcp" : "udp";

	fprintf(out, "priority=%u,%s%s%s", values.priority, pattern & PROTO ? proto : "ip",
	        pattern & IN_PORT ? ",in_port=1" : "", pattern & TOS ? ",nw_tos=0" : "");
	for (uint32_t side = 0; side < 2; side++) {
		uint32_t ip = side ? values.tuple.dst : values.tuple.src;

		if (pattern & SRC_MAC << side) {
			fprintf(out, ",dl_%s=", sides[side]);
			mac_write(values.macs[side], out);
		}
		if (prefix_length(pattern, side))
			fprintf(out, ",nw_%s=%u.%u.%u.%u/%u", sides[side], ip >> 24, ip >> 16 & 255,
			        ip >> 8 & 255, ip & 255, prefix_length(pattern, side));
		if (pattern & SRC_PORT << side)
			fprintf(out, ",tp_%s=%u", sides[side],
			        side ? values.tuple.dport : values.tuple.sport);
	}
}

void flowset_frame(const struct flowset *set, uint32_t number, struct frames *frames)
{
	struct values values = values_of(set, number);
	uint8_t *frame = frames_add(frames, FLOW_FRAME_BYTES, true);

	frame_write_headers(frame, FLOW_FRAME_BYTES, &values.tuple);
	mac_store(values.macs[1], frame);
	mac_store(values.macs[0], frame + 6);
}
