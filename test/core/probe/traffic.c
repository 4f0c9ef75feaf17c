/* SPDX-License-Identifier: BSD-3-Clause */

#include "traffic.h"

#include <stdlib.h>
#include <string.h>

#include <jansson.h>

struct traffic traffic_create(uint32_t room)
{
	struct traffic traffic = {calloc(room, sizeof(struct rig_packet)), 0, rig_seed()};

	assert_non_null(traffic.packets);
	return traffic;
}

void traffic_destroy(struct traffic *traffic)
{
	while (traffic->count)
		free((void *)traffic->packets[--traffic->count].bytes);
	free(traffic->packets);
}

uint32_t traffic_below(struct traffic *traffic, uint32_t bound)
{
	return (uint32_t)(rig_random(&traffic->random) % bound);
}

uint8_t *traffic_add(struct traffic *traffic, uint32_t len, uint32_t key, enum probe_op op,
                     uint32_t arg)
{
	uint8_t *bytes = malloc(len + PROBE_BYTES);
	uint32_t serial = traffic->count;

	assert_non_null(bytes);
	for (uint32_t i = 0; i < len + PROBE_BYTES; i++)
		bytes[i] = (uint8_t)rig_random(&traffic->random);
	bytes[12] = 0x88; /* the ether type for experiments */
	bytes[13] = 0xb5;
	bytes[PROBE_KEY] = (uint8_t)key;
	bytes[PROBE_OP] = op;
	bytes[PROBE_ARG] = (uint8_t)arg;
	for (uint32_t i = 0; i < 4; i++)
		bytes[PROBE_SERIAL + i] = (uint8_t)(serial >> (24 - 8 * i));
	traffic->packets[traffic->count++] =
		(struct rig_packet){.bytes = bytes, .len = len, .time_ns = 1000000007ull * serial};
	return bytes;
}

uint32_t probe_serial(const uint8_t *bytes)
{
	uint32_t serial = 0;

	for (uint32_t i = 0; i < 4; i++)
		serial = serial << 8 | bytes[PROBE_SERIAL + i];
	return serial;
}

uint32_t expect_count(struct probe_flows *flows, const uint8_t *bytes, uint32_t len)
{
	uint32_t *hash = &flows->hashes[len < PROBE_BYTES ? 0 : bytes[PROBE_KEY]];
	uint32_t sum = 0;

	for (uint32_t i = 0; i < len; i++)
		sum += bytes[i] * (i + 1);
	return *hash = PROBE_MIX(*hash, sum);
}

uint64_t event_field(const char *json, const char *name)
{
	json_t *event = json_loads(json, 0, NULL);
	json_t *field = json_object_get(event, name);
	uint64_t value = (uint64_t)json_integer_value(field);

	assert_true(json_is_integer(field));
	json_decref(event);
	return value;
}

void check_bytes(const struct rig_output *output, const uint8_t *bytes, uint32_t len)
{
	assert_int_equal(output->len, len);
	assert_int_equal(memcmp(output->bytes, bytes, len), 0);
}
