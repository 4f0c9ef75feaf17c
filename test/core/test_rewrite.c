/* SPDX-License-Identifier: BSD-3-Clause */

/* Stages that change, grow, shrink and emit packets, in place and through the spill area. */
#include <stdlib.h>

#include <rte_mbuf.h>

#include "probe/traffic.h"

#define MOST_GROWTH 128

/* What the reshape stage should make of a packet. Returns the new length. */
static uint32_t expect_reshaped(const struct rig_packet *packet, uint8_t *out)
{
	uint32_t op = packet->bytes[PROBE_OP], arg = packet->bytes[PROBE_ARG];
	uint32_t front = op == PROBE_PUSH ? arg : 0, back = op == PROBE_APPEND ? arg : 0;
	uint32_t skip = op == PROBE_PULL ? arg : 0;
	uint32_t kept = packet->len - skip - (op == PROBE_TRIM ? arg : 0);

	memset(out, 0xaa, front);
	memcpy(out + front, packet->bytes + skip, kept);
	memset(out + front + kept, 0xbb, back);
	out[front + kept - 1] ^= op == PROBE_INVERT ? 0xff : 0;
	return front + kept + back;
}

static void check_reshaped(const struct rig *rig, const struct traffic *traffic)
{
	static uint8_t expected[WPL_MAX_FRAME_BYTES + MOST_GROWTH];
	const struct rig_output *output = rig->outputs;

	for (const struct rig_packet *packet = traffic->packets;
	     packet < traffic->packets + traffic->count; packet++, output++) {
		uint32_t len = expect_reshaped(packet, expected);

		assert_true(output < rig->outputs + rig->n_outputs);
		assert_null(output->result.reason);
		assert_int_equal(output->result.flags, 0);
		assert_int_equal(output->result.wire_len, len);
		check_bytes(output, expected, len);
		if (packet->bytes[PROBE_OP] != PROBE_EMIT)
			continue;
		output++;
		assert_int_equal(output->result.flags, WPL_RESULT_EMITTED);
		assert_int_equal(output->result.frame, output[-1].result.frame);
		assert_int_equal(output->result.ports, (uint64_t)1 << packet->bytes[PROBE_ARG]);
		check_bytes(output, packet->bytes, packet->len);
	}
	assert_ptr_equal(output, rig->outputs + rig->n_outputs);
}

static struct traffic random_ops(uint32_t count, uint32_t most_bytes)
{
	struct traffic traffic = traffic_create(count);

	for (uint32_t i = 0; i < count; i++) {
		enum probe_op op = traffic_below(&traffic, PROBE_EMIT + 1);

		traffic_add(&traffic, 65 + traffic_below(&traffic, most_bytes - 64), 0, op,
		            traffic_below(&traffic, op == PROBE_PUSH ? MOST_GROWTH + 1 : 64));
	}
	return traffic;
}

static void packets_change_as_told(void **state)
{
	/* In one mbuf, full ones among them, and chained. */
	static const uint32_t most_bytes[] = {200, 2048, 70000};

	(void)state;
	for (uint32_t i = 0; i < RTE_DIM(most_bytes); i++) {
		struct rig *rig =
			rig_create(&probe_catalog,
		                   (const char *[]){"batch.max_packets", i ? "256" : "1000", NULL});
		struct traffic traffic = random_ops(i == 2 ? 300 : 4000, most_bytes[i]);

		rig->workers = i;
		rig_load(rig->engine, "reshape", NULL);
		rig_run(rig, traffic.packets, traffic.count);
		check_reshaped(rig, &traffic);
		traffic_destroy(&traffic);
		rig_destroy(rig);
	}
}

static void any_headroom_serves_and_shared_mbufs_stay_as_they_were(void **state)
{
	struct rig *rig = rig_create(&probe_catalog, NULL);
	struct traffic traffic = random_ops(1000, 1500);
	struct rte_mbuf *shared[100];

	(void)state;
	rig_load(rig->engine, "reshape", NULL);
	rig_ok(rig->engine, wpl_engine_add_link(rig->engine, WPL_LINK_ETHERNET));
	for (uint32_t i = 0; i < traffic.count; i++) {
		struct rte_mbuf *mbuf = rte_pktmbuf_alloc(rig->pool);

		assert_non_null(mbuf);
		mbuf->data_off = (uint16_t)traffic_below(&traffic, 400);
		memcpy(rte_pktmbuf_append(mbuf, (uint16_t)traffic.packets[i].len),
		       traffic.packets[i].bytes, traffic.packets[i].len);
		if (i < RTE_DIM(shared)) {
			rte_mbuf_refcnt_update(mbuf, 1);
			shared[i] = mbuf;
		}
		rig_submit(rig, (struct wpl_input){.mbuf = mbuf, .link = WPL_LINK_ETHERNET});
	}
	rig_finish(rig);
	check_reshaped(rig, &traffic);
	for (uint32_t i = 0; i < RTE_DIM(shared); i++) {
		assert_int_equal(shared[i]->pkt_len, traffic.packets[i].len);
		assert_memory_equal(rte_pktmbuf_mtod(shared[i], void *), traffic.packets[i].bytes,
		                    traffic.packets[i].len);
		rte_pktmbuf_free(shared[i]);
	}
	traffic_destroy(&traffic);
	rig_destroy(rig);
}

static void growth_past_the_room_and_empty_port_sets_are_drops(void **state)
{
	struct rig *rig = rig_create(&probe_catalog, NULL);
	struct traffic traffic = traffic_create(4);

	(void)state;
	traffic_add(&traffic, 64, 0, PROBE_PUSH, MOST_GROWTH + 1);
	traffic_add(&traffic, 64, 0, PROBE_TRIM, 64);
	traffic_add(&traffic, 64, 0, PROBE_PORTS, 0);
	traffic_add(&traffic, 64, 0, PROBE_PORTS, 0xa5);
	rig_load(rig->engine, "reshape", NULL);
	rig_run(rig, traffic.packets, traffic.count);
	assert_string_equal(rig->outputs[0].result.reason, "reshape.no_room");
	assert_string_equal(rig->outputs[1].result.reason, "reshape.no_room");
	assert_string_equal(rig->outputs[2].result.reason, "tx.no_port");
	assert_int_equal(rig->outputs[3].result.ports, 0xa5);
	traffic_destroy(&traffic);
	rig_destroy(rig);
}

static void an_unwrapped_packet_is_decoded_again(void **state)
{
	/* Ethernet, then IPv4 and UDP from 192.0.2.1 port 7 to 192.0.2.2 port 4242. */
	static const uint8_t inner[] = {2,    0, 0,   0,  0, 1, 2, 0, 0,    0,    0, 2, 8,   0,
	                                0x45, 0, 0,   28, 0, 0, 0, 0, 64,   17,   0, 0, 192, 0,
	                                2,    1, 192, 0,  2, 2, 0, 7, 0x10, 0x92, 0, 8, 0,   0};
	struct rig *rig = rig_create(&probe_catalog, NULL);
	struct traffic traffic = traffic_create(256);

	(void)state;
	/* Up to well past the bytes that are fetched unasked. */
	for (uint32_t wrap = PROBE_BYTES; wrap < 256; wrap++)
		memcpy(traffic_add(&traffic, wrap + sizeof(inner), 0, PROBE_PULL, wrap) + wrap,
		       inner, sizeof(inner));
	rig_load(rig->engine, "reshape", NULL);
	rig_load(rig->engine, "port", NULL);
	rig_run(rig, traffic.packets, traffic.count);
	for (uint32_t i = 0; i < traffic.count; i++) {
		check_bytes(&rig->outputs[i], inner, sizeof(inner));
		assert_int_equal(rig->outputs[i].result.line, 4242);
	}
	traffic_destroy(&traffic);
	rig_destroy(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(packets_change_as_told),
		cmocka_unit_test(any_headroom_serves_and_shared_mbufs_stay_as_they_were),
		cmocka_unit_test(growth_past_the_room_and_empty_port_sets_are_drops),
		cmocka_unit_test(an_unwrapped_packet_is_decoded_again),
	};

	return cmocka_run_group_tests_name(rig_init(), tests, NULL, NULL);
}
