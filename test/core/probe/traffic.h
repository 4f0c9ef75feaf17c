/* SPDX-License-Identifier: BSD-3-Clause */

/* Packets for the probes, and what the probes should make of them. */
#ifndef TEST_CORE_TRAFFIC_H
#define TEST_CORE_TRAFFIC_H

#include "probe.h"
#include "support/rig.h"

extern const struct wpl_catalog probe_catalog;

struct traffic {
	struct rig_packet *packets;
	uint32_t count;
	uint64_t random;
};

struct traffic traffic_create(uint32_t room);
void traffic_destroy(struct traffic *traffic);

/* A random number below `bound`. */
uint32_t traffic_below(struct traffic *traffic, uint32_t bound);

/* Add a packet of random bytes, with as much of a probe's header as fits. Its serial is its index.
 */
uint8_t *traffic_add(struct traffic *traffic, uint32_t len, uint32_t key, enum probe_op op,
                     uint32_t arg);

uint32_t probe_serial(const uint8_t *bytes);

/* Take one packet through the count stage, serially, and return its line. */
uint32_t expect_count(struct probe_flows *flows, const uint8_t *bytes, uint32_t len);

/* The number after "name": in a probe's event. */
uint64_t event_field(const char *json, const char *name);

void check_bytes(const struct rig_output *output, const uint8_t *bytes, uint32_t len);

#endif
