/* SPDX-License-Identifier: BSD-3-Clause */

/* Engines on ports, which here are rings: steering, flooding, full queues and the stop. */
#include <rte_mbuf.h>
#include <rte_thash.h>

#include "probe/rings.h"

#define PORTS 3
#define PAIRS 64

/* Ports 0 and 1 are peers, and port 2 is its own. */
static struct rig *port_rig(struct wpl_engine_opts opts, uint32_t workers, const char *stage)
{
	struct rig *rig;

	opts.catalog = &probe_catalog;
	rig = rig_create_with(opts, (const char *[]){"events.queue_kb", "4096", NULL});
	rig->workers = workers;
	rig_load(rig->engine, stage, NULL);
	for (uint16_t port = 0; port < PORTS; port++) {
		struct wpl_port_opts attach = {
			.size = sizeof(attach),
			.port = port,
			.peer = port == 2 ? 2 : port ^ 1,
			.rewrite_macs = port == 2,
			.src_mac = {2, 2, 2, 2, 2, 2},
			.dst_mac = {4, 4, 4, 4, 4, 4},
		};

		rig_ok(rig->engine, wpl_engine_attach_port(rig->engine, &attach));
	}
	return rig;
}

static void note_lanes(void *user, uint32_t lane, const struct wpl_result *results, uint32_t count)
{
	uint32_t *lanes_of_pair = user;

	for (uint32_t i = 0; i < count; i++) {
		const uint8_t *bytes = rte_pktmbuf_mtod(results[i].mbuf, uint8_t *);

		__atomic_fetch_or(&lanes_of_pair[bytes[results[i].port ? 33 : 29]], 1u << lane,
		                  __ATOMIC_RELAXED);
	}
}

static void check_steering(uint32_t lanes, uint32_t workers)
{
	uint32_t lanes_of_pair[PAIRS] = {0}, next[2][PAIRS] = {0}, used = 0;
	struct rig *rig = port_rig((struct wpl_engine_opts){.lanes = lanes,
	                                                    .observe = note_lanes,
	                                                    .user = lanes_of_pair},
	                           workers, "count");
	struct traffic traffic = traffic_create(12000);

	for (uint32_t i = 0; i < 12000; i++)
		add_ip_packet(&traffic, traffic_below(&traffic, PAIRS), traffic_below(&traffic, 2));
	rings_run(rig, &traffic);
	assert_int_equal(rings_take(rig, 0) + rings_take(rig, 1), traffic.count);
	for (const struct rig_output *output = rig->outputs; output < rig->outputs + rig->n_outputs;
	     output++) {
		uint32_t index = output->bytes[18] << 8 | output->bytes[19];
		const struct rig_packet *packet = &traffic.packets[index];
		uint32_t *in_turn = &next[packet->port][packet->bytes[packet->port ? 33 : 29]];

		check_bytes(output, packet->bytes, packet->len);
		assert_int_equal(output->result.port, packet->port ^ 1);
		assert_true(index >= *in_turn);
		*in_turn = index + 1;
	}
	for (uint32_t pair = 0; pair < PAIRS; pair++) {
		assert_int_equal(__builtin_popcount(lanes_of_pair[pair]), 1);
		used |= lanes_of_pair[pair];
	}
	assert_int_equal(used, (1u << lanes) - 1);
	traffic_destroy(&traffic);
	rig_destroy(rig);
}

static void both_directions_meet_in_one_lane_and_keep_their_order(void **state)
{
	(void)state;
	check_steering(1, 1);
	check_steering(2, 4);
	check_steering(3, 2);
}

static void the_rss_key_is_symmetric_and_spreads(void **state)
{
	uint64_t random = rig_seed();
	uint32_t key[13], queues = 0;

	(void)state;
	wpl_rss_key((uint8_t *)key, sizeof(key));
	for (int i = 0; i < 1000; i++) {
		uint32_t words = i % 2 ? 4 : 1, there[8], back[8], hash;

		for (uint32_t word = 0; word < 2 * words; word++)
			there[word] = back[(word + words) % (2 * words)] =
				(uint32_t)rig_random(&random);
		hash = rte_softrss(there, 2 * words, (uint8_t *)key);
		assert_int_equal(hash, rte_softrss(back, 2 * words, (uint8_t *)key));
		queues |= 1u << hash % 16;
	}
	assert_int_equal(queues, 0xffff);
}

static void shared_state_is_one_for_all_lanes(void **state)
{
	struct rig *rig = port_rig((struct wpl_engine_opts){.lanes = 4}, 2, "count");
	struct traffic traffic = traffic_create(3000);
	bool seen[3000] = {false};

	(void)state;
	for (uint32_t i = 0; i < 3000; i++) {
		add_ip_packet(&traffic, i % PAIRS, false);
		((uint8_t *)traffic.packets[i].bytes)[PROBE_OP] = PROBE_EVENT;
	}
	rings_run(rig, &traffic);
	rings_take(rig, 1);
	rig_take_events(rig);
	assert_int_equal(rig->n_events, 3000);
	for (uint32_t i = 0; i < 3000; i++) {
		uint64_t n = event_field(rig->events[i], "n");

		assert_true(n < 3000 && !seen[n]);
		seen[n] = true;
	}
	traffic_destroy(&traffic);
	rig_destroy(rig);
}

static void a_lone_packet_leaves_without_company(void **state)
{
	struct rig *rig = port_rig((struct wpl_engine_opts){0}, 1, "count");
	struct traffic traffic = traffic_create(1);

	(void)state;
	traffic_add(&traffic, 60, 0, PROBE_PLAIN, 0);
	rig_start(rig);
	rings_offer(rig, &traffic);
	rings_await(from_port[1], 1);
	assert_int_equal(rings_take(rig, 1), 1);
	traffic_destroy(&traffic);
	rig_destroy(rig);
}

static void floods_and_emitted_packets_reach_their_ports(void **state)
{
	struct rig *rig = port_rig((struct wpl_engine_opts){0}, 1, "reshape");
	struct traffic traffic = traffic_create(3000);

	(void)state;
	for (uint32_t i = 0; i < 1000; i++) {
		traffic_add(&traffic, i % 100 ? 64 : 5000, 0, PROBE_PORTS,
		            0x0f); /* there is no port 3 */
		traffic_add(&traffic, 64, 0, PROBE_PORTS, 0x08);
		traffic_add(&traffic, 64, 0, PROBE_EMIT, 1);
	}
	rings_run(rig, &traffic);
	assert_int_equal(rings_take(rig, 0), 1000);
	assert_int_equal(rings_take(rig, 2), 1000);
	assert_int_equal(rings_take(rig, 1), 3000);
	for (size_t i = 0; i < 1000; i++) {
		const struct rig_packet *flooded = &traffic.packets[3 * i];

		check_bytes(&rig->outputs[i], flooded->bytes, flooded->len);
		assert_memory_equal(rig->outputs[1000 + i].bytes,
		                    "\4\4\4\4\4\4\2\2\2\2\2\2\x88\xb5", 14);
		check_bytes(&rig->outputs[2000 + 3 * i], flooded->bytes, flooded->len);
		check_bytes(&rig->outputs[2002 + 3 * i], flooded[2].bytes, flooded[2].len);
	}
	assert_int_equal(rig_counter(rig->engine, "forwarded"), 2000);
	assert_int_equal(rig_counter(rig->engine, "tx.no_port"), 1000);
	assert_int_equal(rig_counter(rig->engine, "tx.emitted"), 1000);
	traffic_destroy(&traffic);
	rig_destroy(rig);
}

static void held_packets_are_sent_before_the_stop_returns(void **state)
{
	struct rig *rig = port_rig((struct wpl_engine_opts){0}, 2, "slow");
	struct traffic traffic = traffic_create(3001);

	(void)state;
	for (uint32_t i = 0; i < 3000; i++)
		traffic_add(&traffic, 64, 1, i ? PROBE_AWAIT : PROBE_STALL, 1);
	traffic_add(&traffic, 64, 2, PROBE_GO, 1);
	rings_run(rig, &traffic);
	assert_int_equal(rings_take(rig, 1), 3001);
	for (uint32_t i = 0, next = 0; i < 3001; i++)
		if (rig->outputs[i].bytes[PROBE_KEY] == 1)
			assert_int_equal(probe_serial(rig->outputs[i].bytes), next++);
	traffic_destroy(&traffic);
	rig_destroy(rig);
}

static void a_full_queue_drops_and_a_tap_sends_nothing(void **state)
{
	struct traffic traffic = traffic_create(RING_PACKETS);

	(void)state;
	for (uint32_t i = 0; i < RING_PACKETS - 1; i++)
		traffic_add(&traffic, 64, 0, PROBE_PLAIN, 0);
	for (int tap = 0; tap < 2; tap++) {
		struct rig *rig = port_rig((struct wpl_engine_opts){.rx_only = tap}, 1, "place");

		for (int i = 0; i < 1000; i++)
			rte_ring_enqueue(from_port[1], rte_pktmbuf_alloc(rig->pool));
		rings_run(rig, &traffic);
		assert_int_equal(rig_counter(rig->engine, "tx.full"), tap ? 0 : 1000);
		assert_int_equal(rig_counter(rig->engine, "forwarded"),
		                 traffic.count - (tap ? 0 : 1000));
		assert_int_equal(rings_take(rig, 1), tap ? 1000 : traffic.count);
		rig_destroy(rig);
	}
	traffic_destroy(&traffic);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(both_directions_meet_in_one_lane_and_keep_their_order),
		cmocka_unit_test(the_rss_key_is_symmetric_and_spreads),
		cmocka_unit_test(shared_state_is_one_for_all_lanes),
		cmocka_unit_test(a_lone_packet_leaves_without_company),
		cmocka_unit_test(floods_and_emitted_packets_reach_their_ports),
		cmocka_unit_test(held_packets_are_sent_before_the_stop_returns),
		cmocka_unit_test(a_full_queue_drops_and_a_tap_sends_nothing),
	};

	return cmocka_run_group_tests_name(rig_init(), tests, rings_create, NULL);
}
