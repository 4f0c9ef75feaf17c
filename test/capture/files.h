/* SPDX-License-Identifier: BSD-3-Clause */

/* For the tests of captures: a scratch folder, and files put together field by field. */
#ifndef TEST_CAPTURE_FILES_H
#define TEST_CAPTURE_FILES_H

#include "capture/reader.h"
#include "support/samples.h"

/* Fixtures: each test works in an empty folder of its own. */
int enter_scratch(void **state);
int leave_scratch(void **state);

#define SCRATCH_TEST(test) cmocka_unit_test_setup_teardown(test, enter_scratch, leave_scratch)

/* A file in the making. Start from zero, but for the byte order. */
struct blob {
	bool big_endian;
	uint8_t *bytes;
	size_t len;
};

void put_bytes(struct blob *blob, const void *bytes, size_t count);
void put_number(struct blob *blob, size_t bytes, uint64_t value);

void put_pcap_header(struct blob *blob, bool nano, uint32_t snap_len, uint32_t link);
void put_pcap_record(struct blob *blob, bool nano, const struct rig_packet *packet);

/* Returns where the block starts, for end_block(). */
size_t begin_block(struct blob *blob, uint32_t type);
void end_block(struct blob *blob, size_t start);
void put_section(struct blob *blob);
void put_interface(struct blob *blob, uint32_t link, uint8_t resolution, int64_t offset_s);
void put_packet_block(struct blob *blob, uint32_t interface, uint64_t ticks,
                      const struct rig_packet *packet);

/* The bytes as one gzip member, appended to `into`. */
void put_gzip(struct blob *into, const uint8_t *bytes, size_t count);

void save(const char *path, const void *bytes, size_t count);

/* Also empties the blob. */
void save_blob(const char *path, struct blob *blob);

/* Ethernet packets of many lengths up to `max_len`, the last of that, at whole microseconds. */
struct packets numbered_packets(uint32_t count, uint32_t max_len);

struct reading {
	struct packets packets;
	enum capture_status status;
	struct capture_error error;
	uint32_t links_declared;
	uint32_t idles;
	uint32_t warnings;
};

/* Read the paths, up to a NULL, to their end. The result lasts until the next call. */
const struct reading *read_all(const char *path, ...) __attribute__((sentinel));

/* `got` is exactly the first `count` of `wanted`. */
void assert_packets(const struct packets *got, const struct packets *wanted, uint32_t count);

/* Whether libpcap reads the whole file. As far as it does, it must find these packets. */
bool libpcap_agrees(const char *path, const struct packets *packets);

/* The error names the file first, and has these words. */
void assert_message(const struct capture_error *error, const char *path, const char *words);

#endif
