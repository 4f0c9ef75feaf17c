/* SPDX-License-Identifier: BSD-3-Clause */

/* Packets for tests: frames made up for every layer that is decoded, and the outside captures. */
#ifndef TEST_SUPPORT_SAMPLES_H
#define TEST_SUPPORT_SAMPLES_H

#include <glob.h>

#include "support/rig.h"

/* Ports are 1024 and 80, ICMP is an echo request, and the data is "GET ". */
struct sample {
	const char *name;
	uint32_t link;
	const char *hex; /* "(BYTES)*N" repeats */
	/* What it decodes to, as in struct wpl_headers. */
	uint8_t ip_version;
	uint8_t proto;
	uint32_t l3;
	uint32_t l4;
	uint32_t payload;
	uint8_t flags;
	uint8_t n_vlans;
	uint8_t error;
};

extern const struct sample samples[];
extern const size_t n_samples;

/* A list that owns its packets' bytes. Start from zero. */
struct packets {
	struct rig_packet *at;
	uint32_t count;
};

/* Returns the list's copy of the bytes. `link` is the pcap number, and 0 is null/loopback. */
uint8_t *packets_add(struct packets *list, uint32_t link, const uint8_t *bytes, uint32_t len,
                     uint32_t wire_len);
uint8_t *packets_add_hex(struct packets *list, uint32_t link, const char *hex);
void packets_add_samples(struct packets *list);
void packets_add_capture(struct packets *list, const char *path);

/* Every packet of `whole` at every length up to `max_len`, as a snap length leaves it. */
void packets_add_cuts(struct packets *list, const struct packets *whole, uint32_t max_len);

/* Write those of one link as a pcap file. */
void packets_save(const struct packets *list, uint32_t link, const char *path);

/* Whether packet `index` is the first of its link. */
bool packets_link_is_new(const struct packets *list, uint32_t index);

void packets_free(struct packets *list);

/* The inverse of RIG_LINK_NULL. */
uint32_t packet_link(const struct rig_packet *packet);

/* The paths of the outside captures, for globfree(). Skips the test without them. */
glob_t outside_captures(void);

#endif
