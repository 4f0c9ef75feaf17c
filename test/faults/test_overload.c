/* SPDX-License-Identifier: BSD-3-Clause */

/* Whatever runs short, each packet either leaves or is counted under its reason. */
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <rte_mbuf.h>

#include "core/probe/rings.h"

#define PACKETS 8000u
#define TX_ROOM 1000u
#define PATIENCE_S 60

static struct rig *create(struct wpl_engine_opts opts, const char *const *settings,
                          const char *stage)
{
	struct rig *rig;

	opts.catalog = &probe_catalog;
	rig = rig_create_with(opts, settings);
	rig->workers = 2;
	rig_load(rig->engine, stage, NULL);
	rings_attach_pair(rig->engine);
	return rig;
}

static struct traffic plain_traffic(uint32_t count)
{
	struct traffic traffic = traffic_create(count);

	while (traffic.count < count)
		traffic_add(&traffic, 64, 0, PROBE_PLAIN, 0);
	return traffic;
}

static void await_counter(const struct rig *rig, const char *name, uint64_t value)
{
	for (time_t deadline = time(NULL) + PATIENCE_S;
	     rig_counter(rig->engine, name) < value && time(NULL) < deadline;)
		usleep(500);
	assert_int_equal(rig_counter(rig->engine, name), value);
}

static void free_all(struct rte_ring *ring, uint32_t count)
{
	for (void *mbuf = NULL; count--; rte_pktmbuf_free(mbuf))
		assert_int_equal(rte_ring_dequeue(ring, &mbuf), 0);
}

/* Fill port 1's tx queue but for `room`, and return how many packets that took. */
static uint32_t congest(const struct rig *rig, uint32_t room)
{
	uint32_t count = rte_ring_free_count(from_port[1]) - room;

	for (uint32_t i = 0; i < count; i++)
		assert_int_equal(rte_ring_enqueue(from_port[1], rte_pktmbuf_alloc(rig->pool)), 0);
	return count;
}

static void a_full_tx_queue_holds_up_no_other_port_and_recovers(void **state)
{
	struct rig *rig = create((struct wpl_engine_opts){0}, NULL, "place");
	struct traffic traffic = plain_traffic(2000);
	uint32_t clogged = congest(rig, 0);

	(void)state;
	for (uint32_t i = 0; i < traffic.count; i++)
		traffic.packets[i].port = i % 2;
	rig_start(rig);
	rings_offer(rig, &traffic);
	await_counter(rig, "tx.full", 1000);
	rings_await(from_port[0], 1000);

	free_all(from_port[1], clogged);
	rings_offer(rig, &traffic);
	await_counter(rig, "forwarded", 3000);
	assert_int_equal(rings_take(rig, 0), 2000);
	assert_int_equal(rings_take(rig, 1), 1000);
	assert_int_equal(rig_counter(rig->engine, "tx.full"), 1000);
	traffic_destroy(&traffic);
	rig_destroy(rig);
}

/* A packet from a pool that the engine was not given must be copied into one that it was. */
static void an_empty_pool_drops_what_needs_an_mbuf_and_recovers(void **state)
{
	struct rig *rig = create((struct wpl_engine_opts){0}, NULL, "place");
	struct rig elsewhere = {.pool = rig_pool(1000, RTE_MBUF_DEFAULT_BUF_SIZE)};
	struct traffic traffic = plain_traffic(500);
	struct rte_mbuf *hoard = NULL;

	(void)state;
	rings_offer(rig, &traffic);
	rings_offer(&elsewhere, &traffic);
	for (struct rte_mbuf *mbuf; (mbuf = rte_pktmbuf_alloc(rig->pool)); hoard = mbuf)
		*rte_pktmbuf_mtod(mbuf, struct rte_mbuf **) = hoard;
	rig_start(rig);
	await_counter(rig, "pool.empty", 500);
	await_counter(rig, "forwarded", 500);

	for (struct rte_mbuf *next; hoard; hoard = next) {
		next = *rte_pktmbuf_mtod(hoard, struct rte_mbuf **);
		rte_pktmbuf_free(hoard);
	}
	rings_offer(&elsewhere, &traffic);
	await_counter(rig, "forwarded", 1000);
	assert_int_equal(rings_take(rig, 1), 1000);
	assert_int_equal(rig_counter(rig->engine, "pool.empty"), 500);
	assert_int_equal(rte_mempool_in_use_count(elsewhere.pool), 0);
	traffic_destroy(&traffic);
	rig_destroy(rig);
	rte_mempool_free(elsewhere.pool);
}

static void note_fates(void *user, uint32_t lane __rte_unused, const struct wpl_result *results,
                       uint32_t count)
{
	const char **fates = user;

	for (const struct wpl_result *result = results; result < results + count; result++) {
		const char **fate = &fates[probe_serial(rte_pktmbuf_mtod(result->mbuf, uint8_t *))];

		*fate = *fate ? "twice" : result->reason ? result->reason : "passed";
	}
}

static uint32_t count_fates(const char *const *fates, const char *name)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < PACKETS; i++)
		count += fates[i] && !strcmp(fates[i], name);
	return count;
}

/* A flow that stalls takes all the room for jobs, in a short list, before a queue that fills. */
static void a_flood_beyond_every_limit_is_accounted_for(void **state)
{
	const char *fates[PACKETS] = {NULL};
	struct rig *rig =
		create((struct wpl_engine_opts){.observe = note_fates, .user = fates},
	               (const char *[]){"jobs.max", "64", "lane.depth", "2", NULL}, "slow");
	struct traffic traffic = traffic_create(PACKETS);
	uint32_t clogged = congest(rig, TX_ROOM), denied, turned_away, passed;

	(void)state;
	for (uint32_t i = 0; i < PACKETS - 1; i++) {
		if (i < 16)
			traffic_add(&traffic, 64, 2, PROBE_DENY, 0);
		else if (i % 16 == 0)
			traffic_add(&traffic, 64, 1, PROBE_STALL, 1);
		else
			traffic_add(&traffic, 64, 3 + traffic_below(&traffic, 100), PROBE_PLAIN, 0);
	}
	traffic_add(&traffic, 64, 0, PROBE_GO, 1);
	rings_run(rig, &traffic);

	denied = count_fates(fates, "slow.denied");
	turned_away = count_fates(fates, "jobs.full");
	passed = count_fates(fates, "passed");
	assert_int_equal(denied + turned_away + passed, PACKETS);
	assert_true(denied && turned_away);
	assert_int_equal(rig_counter(rig->engine, "slow.denied"), denied);
	assert_int_equal(rig_counter(rig->engine, "jobs.full"), turned_away);
	assert_int_equal(rig_counter(rig->engine, "tx.full"), passed - TX_ROOM);
	assert_int_equal(rig_counter(rig->engine, "forwarded"), TX_ROOM);
	free_all(from_port[1], clogged);
	assert_int_equal(rings_take(rig, 1), TX_ROOM);
	for (uint32_t i = 0; i < TX_ROOM; i++)
		assert_string_equal(fates[probe_serial(rig->outputs[i].bytes)], "passed");
	traffic_destroy(&traffic);
	rig_destroy(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_full_tx_queue_holds_up_no_other_port_and_recovers),
		cmocka_unit_test(an_empty_pool_drops_what_needs_an_mbuf_and_recovers),
		cmocka_unit_test(a_flood_beyond_every_limit_is_accounted_for),
	};

	return cmocka_run_group_tests_name(rig_init(), tests, rings_create, NULL);
}
