/* SPDX-License-Identifier: BSD-3-Clause */

/* A firewall as a linear search, which shares no code with the real one, and their comparison. */
#ifndef TEST_MODULES_FIREWALL_MODEL_H
#define TEST_MODULES_FIREWALL_MODEL_H

#include "support/rig.h"

#define MODEL_ANY (-1)
#define MODEL_MAX_RANGES 6

/* The source (0) or the destination (1). An address begins at the top bit in both families. */
struct model_side {
	__uint128_t address;
	__uint128_t mask;
	uint16_t ports[MODEL_MAX_RANGES][2];
	uint8_t n_ranges;
	uint8_t length;
	bool has_prefix;
};

struct model_rule {
	struct model_side sides[2];
	int proto;
	int family; /* 4, 6 or, with no prefix, MODEL_ANY */
	bool allows;
};

struct model_packet {
	__uint128_t addresses[2];
	uint16_t ports[2];
	uint8_t proto;
	uint8_t family;
	bool later_fragment;
};

/* Rule N stands on line N + 1, and the default on the line after the last. */
struct model {
	struct model_rule *rules;
	uint32_t n_rules;
	bool default_allows;
};

bool model_proto_has_ports(int proto);

void model_set_prefix(struct model_side *side, __uint128_t address, uint32_t length);

/* A packet at a corner of the rule, inside it or just outside. */
struct model_packet model_packet_near(const struct model_rule *rule, uint64_t *seed);

/* Write the rule file, and return its path as rig_file() does. */
const char *model_file(const struct model *model);

/* Load the rules and send the packets. Every verdict, line and hit counter must be the model's. */
void model_compare(struct rig *rig, const struct model *model, const struct model_packet *packets,
                   uint32_t count);

#endif
