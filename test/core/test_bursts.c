/* SPDX-License-Identifier: BSD-3-Clause */

/* An application's own loop: enqueue and dequeue, with its pools, threads and several engines. */
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <time.h>
#include <unistd.h>

#include <rte_mbuf.h>

#include "dp/atomic.h"
#include "probe/traffic.h"

#define PATIENCE_S 100
#define MOST 300u
#define FLOWS 20

static struct rig *burst_rig(uint32_t workers, const char *const *settings)
{
	struct rig *rig = rig_create_with(
		(struct wpl_engine_opts){.catalog = &probe_catalog, .burst_ports = 0xf}, settings);

	rig->workers = workers;
	return rig;
}

/* Offer the packets from `*next` on, as an rx call of up to `most` would bring them. */
static int offer(struct rig *rig, struct rte_mempool *pool, const struct traffic *traffic,
                 uint32_t *next, uint32_t most)
{
	struct rte_mbuf *mbufs[MOST];
	uint32_t count = RTE_MIN(most, traffic->count - *next);
	int taken;

	for (uint32_t i = 0; i < count; i++) {
		const struct rig_packet *packet = &traffic->packets[*next + i];

		mbufs[i] = rig_mbuf(pool, packet->bytes, packet->len);
		count = mbufs[i] ? count : i;
	}
	taken = wpl_engine_enqueue(rig->engine, 0, 2, mbufs, count);
	for (uint32_t i = (uint32_t)RTE_MAX(taken, 0); i < count; i++)
		rte_pktmbuf_free(mbufs[i]);
	*next += (uint32_t)RTE_MAX(taken, 0);
	return taken;
}

static void take(struct rig *rig, uint32_t most)
{
	struct rte_mbuf *mbufs[MOST];
	uint64_t exits[MOST];
	int count = rig_ok(rig->engine, wpl_engine_dequeue(rig->engine, 0, mbufs, exits, most));

	assert_in_range(count, 0, most);
	for (int i = 0; i < count; i++)
		rig_keep(rig, &(struct wpl_result){.mbuf = mbufs[i], .ports = exits[i]});
	if (!count)
		sched_yield();
}

static void pump(struct rig *rig, struct rte_mempool *pool, const struct traffic *traffic,
                 uint32_t most)
{
	time_t deadline = time(NULL) + PATIENCE_S;

	rig_start(rig);
	for (uint32_t next = 0; next < traffic->count || wpl_engine_pending(rig->engine, 0);) {
		rig_ok(rig->engine, offer(rig, pool, traffic, &next, most));
		take(rig, most);
		assert_true(time(NULL) < deadline);
	}
}

static struct traffic plain_traffic(uint32_t count)
{
	struct traffic traffic = traffic_create(count);

	while (traffic.count < count)
		traffic_add(&traffic, 64 + traffic_below(&traffic, 200),
		            traffic_below(&traffic, 256), PROBE_PLAIN, 0);
	return traffic;
}

/* The filter is `ether[14] < limit`. */
static void check_filtered(struct rig *rig, const struct traffic *traffic, uint32_t limit)
{
	uint32_t passed = 0;

	assert_int_equal(rig->n_outputs, traffic->count);
	for (uint32_t i = 0; i < traffic->count; i++) {
		bool passes = traffic->packets[i].bytes[PROBE_KEY] < limit;

		check_bytes(&rig->outputs[i], traffic->packets[i].bytes, traffic->packets[i].len);
		assert_int_equal(rig->outputs[i].result.ports, passes ? 1 << 3 : 0);
		passed += passes;
	}
	assert_int_equal(rig_counter(rig->engine, "forwarded"), passed);
}

static void packets_return_in_order_at_every_burst_size(void **state)
{
	static const uint32_t sizes[] = {1, 31, 32, 33, MOST};
	struct traffic traffic = plain_traffic(1500);

	(void)state;
	for (uint32_t i = 0; i < RTE_DIM(sizes); i++) {
		struct rig *rig = burst_rig(i % 2, NULL);

		rig_load(rig->engine, "filter", "ether[14] < 100");
		pump(rig, rig->pool, &traffic, sizes[i]);
		check_filtered(rig, &traffic, 100);
		rig_destroy(rig);
	}
	traffic_destroy(&traffic);
}

static void the_drops_of_a_burst_count_under_their_own_reasons(void **state)
{
	struct rig *rig = burst_rig(0, (const char *[]){"jobs.hold_after_us", "1000000", NULL});
	struct traffic traffic = traffic_create(1500);
	uint32_t filtered = 0, denied = 0;

	(void)state;
	while (traffic.count < 1500) {
		uint32_t key = traffic_below(&traffic, 150);
		bool denies = traffic_below(&traffic, 3) == 0;

		traffic_add(&traffic, 80, key, denies ? PROBE_DENY : PROBE_PLAIN, 1);
		filtered += key >= 100;
		denied += key < 100 && denies;
	}
	rig_load(rig->engine, "filter", "ether[14] < 100");
	rig_load(rig->engine, "slow", NULL);
	pump(rig, rig->pool, &traffic, MOST);
	assert_int_equal(rig_counter(rig->engine, "filter.no_match"), filtered);
	assert_int_equal(rig_counter(rig->engine, "slow.denied"), denied);
	assert_int_equal(rig_counter(rig->engine, "forwarded"), traffic.count - filtered - denied);
	rig_destroy(rig);
	traffic_destroy(&traffic);
}

static void rewritten_emitted_and_held_packets_are_as_from_collect(void **state)
{
	static const enum probe_op ops[] = {PROBE_PLAIN, PROBE_INVERT, PROBE_APPEND, PROBE_TRIM,
	                                    PROBE_EMIT,  PROBE_PORTS,  PROBE_AWAIT,  PROBE_DENY};
	struct rig *rigs[] = {rig_create(&probe_catalog, NULL),
	                      burst_rig(0, (const char *[]){"jobs.hold_after_us", "0", NULL})};
	struct traffic traffic = traffic_create(2000);
	bool seen[2000] = {false};
	uint32_t first[2000], last[FLOWS] = {0};

	(void)state;
	for (uint32_t i = 0; i < RTE_DIM(first); i++) {
		traffic_add(&traffic, i % 100 ? 80 : 5000, traffic_below(&traffic, FLOWS),
		            ops[traffic_below(&traffic, RTE_DIM(ops))],
		            1 + traffic_below(&traffic, 3));
		traffic.packets[i].port = 2;
	}
	for (uint32_t i = 0; i < RTE_DIM(rigs); i++) {
		rig_load(rigs[i]->engine, "reshape", NULL);
		rig_load(rigs[i]->engine, "slow", NULL);
	}
	rig_run(rigs[0], traffic.packets, traffic.count);
	pump(rigs[1], rigs[1]->pool, &traffic, 50);

	/* A held packet may follow the copy that it emitted, so of those two only one is compared.
	 */
	assert_int_equal(rigs[1]->n_outputs, rigs[0]->n_outputs);
	for (uint32_t i = rigs[0]->n_outputs; i--;)
		first[probe_serial(rigs[0]->outputs[i].bytes)] = i;
	for (uint32_t i = 0; i < rigs[1]->n_outputs; i++) {
		const struct rig_output *output = &rigs[1]->outputs[i];
		uint32_t serial = probe_serial(output->bytes);
		const struct rig_output *expected = &rigs[0]->outputs[first[serial]];

		seen[serial] |= output->result.ports == expected->result.ports;
		check_bytes(output, expected->bytes, expected->len);
		if (output->bytes[PROBE_OP] == PROBE_EMIT)
			continue;
		assert_true(serial >= last[output->bytes[PROBE_KEY]]);
		last[output->bytes[PROBE_KEY]] = serial;
	}
	for (uint32_t i = 0; i < traffic.count; i++)
		assert_true(seen[i]);
	assert_int_equal(rig_counter(rigs[1]->engine, "forwarded"),
	                 rig_counter(rigs[0]->engine, "forwarded"));
	rig_destroy(rigs[0]);
	rig_destroy(rigs[1]);
	traffic_destroy(&traffic);
}

/* The job lasts until a packet that is never sent, so a call that waited for it would not return.
 */
static void no_call_waits_for_a_slow_packet_or_for_room(void **state)
{
	struct rig *rig = burst_rig(0, (const char *[]){"lane.depth", "4", NULL});
	struct traffic stall = traffic_create(2), flood = plain_traffic(3000);
	uint32_t next = 0;

	(void)state;
	traffic_add(&stall, 64, 0, PROBE_STALL, 1);
	rig_load(rig->engine, "slow", NULL);
	rig_start(rig);
	assert_int_equal(offer(rig, rig->pool, &stall, &next, 1), 1);
	for (int i = 0; i < 200; i++) {
		assert_int_equal(offer(rig, rig->pool, &stall, &next, 1), 0);
		take(rig, MOST);
	}
	assert_int_equal(rig->n_outputs, 0);
	assert_int_equal(wpl_engine_pending(rig->engine, 0), 1);

	for (next = 0; rig_ok(rig->engine, offer(rig, rig->pool, &flood, &next, MOST));)
		assert_true(next <= 4 * 256);
	assert_int_equal(wpl_engine_pending(rig->engine, 0), 1 + next);

	traffic_destroy(&stall);
	stall = traffic_create(1);
	traffic_add(&stall, 64, 1, PROBE_GO, 1);
	pump(rig, rig->pool, &stall, MOST);
	assert_int_equal(rig->n_outputs, next + 2);
	rig_destroy(rig);
	traffic_destroy(&stall);
	traffic_destroy(&flood);
}

static void packets_of_other_pools_are_copied(void **state)
{
	struct rte_mempool *private =
		rte_pktmbuf_pool_create("private", 2047, 32, 64, 300, SOCKET_ID_ANY);
	struct traffic traffic = plain_traffic(1000);

	(void)state;
	for (int added = 0; added < 2; added++) {
		struct rig *rig = burst_rig(0, NULL);

		if (added)
			rig_ok(rig->engine, wpl_engine_add_pool(rig->engine, private));
		rig_load(rig->engine, "filter", "ether[14] < 100");
		pump(rig, private, &traffic, 32);
		check_filtered(rig, &traffic, 100);
		assert_int_equal(rig_counter(rig->engine, "rx.copied"), added ? 0 : traffic.count);
		rig_destroy(rig);
		assert_int_equal(rte_mempool_in_use_count(private), 0);
	}
	rte_mempool_free(private);
	traffic_destroy(&traffic);
}

static void two_engines_share_a_pool_and_one_outlives_the_other(void **state)
{
	struct rig *rigs[] = {burst_rig(0, NULL), burst_rig(0, NULL)};
	struct rte_mempool *pool = rig_pool(4095, RTE_MBUF_DEFAULT_BUF_SIZE);
	struct traffic traffic = plain_traffic(2000);
	time_t deadline = time(NULL) + PATIENCE_S;
	uint32_t next[2] = {0, 0};

	(void)state;
	for (int i = 0; i < 2; i++) {
		rig_ok(rigs[i]->engine, wpl_engine_add_pool(rigs[i]->engine, pool));
		rig_load(rigs[i]->engine, "filter", i ? "ether[14] < 200" : "ether[14] < 50");
		rig_start(rigs[i]);
	}
	while (rigs[0]->n_outputs < traffic.count) {
		for (int i = 0; i < 2; i++) {
			rig_ok(rigs[i]->engine,
			       offer(rigs[i], pool, &traffic, &next[i], i ? 1 : 32));
			take(rigs[i], MOST);
		}
		assert_true(time(NULL) < deadline);
	}
	check_filtered(rigs[0], &traffic, 50);
	rig_destroy(rigs[0]);
	pump(rigs[1], pool,
	     &(struct traffic){traffic.packets + next[1], traffic.count - next[1], 0}, 32);
	check_filtered(rigs[1], &traffic, 200);
	assert_int_equal(rig_counter(rigs[1]->engine, "rx.copied"), 0);
	rig_destroy(rigs[1]);
	assert_int_equal(rte_mempool_in_use_count(pool), 0);
	rte_mempool_free(pool);
	traffic_destroy(&traffic);
}

struct loop {
	struct rig *rig;
	const struct traffic *traffic;
	uint32_t count;
	bool out_of_order;
	int ended_with;
};

static void *enqueue_until_refused(void *argument)
{
	struct loop *loop = argument;

	for (uint32_t next = 0; loop->ended_with >= 0; next %= loop->traffic->count) {
		loop->ended_with = offer(loop->rig, loop->rig->pool, loop->traffic, &next, 32);
		if (!loop->ended_with)
			sched_yield();
	}
	return NULL;
}

static void *dequeue_until_refused(void *argument)
{
	struct loop *loop = argument;
	struct rte_mbuf *mbufs[100];
	uint64_t exits[100];

	while ((loop->ended_with = wpl_engine_dequeue(loop->rig->engine, 0, mbufs, exits, 100)) >=
	       0) {
		for (int i = 0; i < loop->ended_with; i++) {
			loop->out_of_order |= probe_serial(rte_pktmbuf_mtod(mbufs[i], uint8_t *)) !=
			                      wpl_fetch_add(&loop->count, 1) % loop->traffic->count;
			rte_pktmbuf_free(mbufs[i]);
		}
		if (!loop->ended_with)
			sched_yield();
	}
	return NULL;
}

static void two_threads_share_a_lane_until_it_is_stopped_under_them(void **state)
{
	struct traffic traffic = plain_traffic(1000);

	(void)state;
	for (uint32_t round = 0; round < 4; round++) {
		struct rig *rig = burst_rig(round % 2, NULL);
		struct loop rx = {.rig = rig, .traffic = &traffic}, tx = rx;
		time_t deadline = time(NULL) + PATIENCE_S;
		pthread_t threads[2];

		rig_load(rig->engine, "count", NULL);
		rig_start(rig);
		assert_int_equal(pthread_create(&threads[0], NULL, enqueue_until_refused, &rx), 0);
		assert_int_equal(pthread_create(&threads[1], NULL, dequeue_until_refused, &tx), 0);
		while (wpl_load(&tx.count) < 20000 && time(NULL) < deadline)
			usleep(1000);
		rig_ok(rig->engine, wpl_engine_stop(rig->engine));
		pthread_join(threads[0], NULL);
		pthread_join(threads[1], NULL);
		assert_int_equal(rx.ended_with, -EBUSY);
		assert_int_equal(tx.ended_with, -EBUSY);
		assert_true(tx.count >= 20000);
		assert_false(tx.out_of_order);
		assert_int_equal(rig_counter(rig->engine, "forwarded"), tx.count);
		rig_destroy(rig);
	}
	traffic_destroy(&traffic);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(packets_return_in_order_at_every_burst_size),
		cmocka_unit_test(the_drops_of_a_burst_count_under_their_own_reasons),
		cmocka_unit_test(rewritten_emitted_and_held_packets_are_as_from_collect),
		cmocka_unit_test(no_call_waits_for_a_slow_packet_or_for_room),
		cmocka_unit_test(packets_of_other_pools_are_copied),
		cmocka_unit_test(two_engines_share_a_pool_and_one_outlives_the_other),
		cmocka_unit_test(two_threads_share_a_lane_until_it_is_stopped_under_them),
	};

	return cmocka_run_group_tests_name(rig_init(), tests, NULL, NULL);
}
