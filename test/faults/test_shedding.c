/* SPDX-License-Identifier: BSD-3-Clause */

/* Under lasting overload, whole address pairs are dropped by turns; otherwise none is. */
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <rte_ethdev.h>

#include "core/ports.h"
#include "core/probe/rings.h"

#define PAIRS 64u
#define PER_PAIR 4u /* there, back, and two frames that are not IP */
#define PATIENCE_S 60
#define PERIOD_MS 10u

static uint64_t missed;
/* More frames in each round, which are all alike. */
static uint32_t flood;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's name. */
int __wrap_rte_eth_stats_get(uint16_t port, struct rte_eth_stats *stats);

int __wrap_rte_eth_stats_get(uint16_t port, struct rte_eth_stats *stats)
{
	*stats = (struct rte_eth_stats){.imissed = port ? 0 : missed};
	return 0;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* The lowest share of its top rate that a lane is given in the last half of so many periods. */
static double serve(struct wpl_shedder *shedder, double offered, uint32_t periods)
{
	double least = 1;

	for (uint32_t i = 0; i < periods; i++) {
		double wanted = offered * (1 - shedder->share);
		double loss = wanted > 1 ? 1 - 1 / wanted : 0;

		if (i >= periods / 2)
			least = RTE_MIN(least, wanted);
		wpl_shedder_note(shedder, (uint64_t)(1e5 * wanted * (1 - loss)), loss, PERIOD_MS);
	}
	return least;
}

static void the_share_follows_the_excess_and_keeps_the_lane_busy(void **state)
{
	static const double loads[] = {2, 10, 1.25, 4};
	struct wpl_shedder shedder = {0};

	(void)state;
	for (size_t i = 0; i < RTE_DIM(loads); i++) {
		assert_float_equal(serve(&shedder, loads[i], 100), 1, 0);
		assert_float_equal(loads[i] * (1 - shedder.share), 1.01, 0.01);
	}
	serve(&shedder, 0.7, 10);
	assert_float_equal(shedder.share, 0, 0);
}

static void shedding_ends_within_a_second_of_a_standstill(void **state)
{
	static const uint32_t periods_ms[] = {PERIOD_MS, 100};

	(void)state;
	for (size_t i = 0; i < RTE_DIM(periods_ms); i++) {
		struct wpl_shedder shedder = {0};

		for (uint32_t ms = 0; ms < 1000; ms += periods_ms[i])
			wpl_shedder_note(&shedder, 1, 1, periods_ms[i]);
		assert_true(shedder.share > 0.9);
		for (uint32_t ms = 0; ms < 1000; ms += periods_ms[i])
			wpl_shedder_note(&shedder, 1000, 0, periods_ms[i]);
		assert_float_equal(shedder.share, 0, 0);
	}
}

static void bursts_and_slight_loss_shed_nothing(void **state)
{
	struct wpl_shedder shedder = {0};

	(void)state;
	for (uint32_t i = 0; i < 20; i++) {
		serve(&shedder, 10, 8);
		assert_float_equal(shedder.share, 0, 0);
		serve(&shedder, 1.02, 10);
	}
	assert_float_equal(shedder.share, 0, 0);
}

/* Its list is so short that each round fills it. */
static struct rig *start(struct wpl_engine_opts opts, const char *shed)
{
	struct rig *rig;

	opts.catalog = &probe_catalog;
	rig = rig_create_with(opts, (const char *[]){"lane.depth", "2", "batch.max_packets", "4",
	                                             "overload.shed", shed, NULL});
	rig->workers = 2;
	rig_load(rig->engine, "slow", NULL);
	rings_attach_pair(rig->engine);
	rig_start(rig);
	return rig;
}

static void offer_round(const struct rig *rig)
{
	struct traffic traffic = traffic_create(PAIRS * PER_PAIR);
	void *mbufs[PAIRS * PER_PAIR];

	for (uint32_t i = 0; i < RTE_DIM(mbufs); i++) {
		if (i % PER_PAIR < 2)
			add_ip_packet(&traffic, i / PER_PAIR, i % 2);
		else
			memset(traffic_add(&traffic, 64, 0, PROBE_PLAIN, 0) + 12, 0x99, 2);
		mbufs[i] = rig_mbuf(rig->pool, traffic.packets[i].bytes, 64);
		assert_non_null(mbufs[i]);
	}
	assert_true(rte_ring_enqueue_bulk(to_port[0], mbufs, RTE_DIM(mbufs), NULL));
	for (uint32_t i = 0; i < flood; i++)
		assert_int_equal(
			rte_ring_enqueue(to_port[0],
		                         rig_mbuf(rig->pool, traffic.packets[0].bytes, 64)),
			0);
	traffic_destroy(&traffic);
}

/* Returns a bit for each pair that has passed. The port then tells of `lost` more packets. */
static uint64_t run_round(const struct rig *rig, uint32_t lost)
{
	uint64_t shed_before = rig_counter(rig->engine, "overload.shed"), ways[2] = {0, 0};
	time_t deadline = time(NULL) + PATIENCE_S;
	uint32_t others = 0;

	offer_round(rig);
	while (rte_ring_count(from_port[1]) + rig_counter(rig->engine, "overload.shed") <
	       shed_before + (uint64_t)PAIRS * PER_PAIR + flood) {
		assert_true(time(NULL) < deadline);
		usleep(200);
	}
	for (void *mbuf; !rte_ring_dequeue(from_port[1], &mbuf); rte_pktmbuf_free(mbuf)) {
		const uint8_t *bytes = rte_pktmbuf_mtod((struct rte_mbuf *)mbuf, const uint8_t *);

		if (bytes[12] == 8)
			ways[bytes[19] % 2] |= (uint64_t)1 << bytes[19] / PER_PAIR;
		else
			others++;
	}
	assert_int_equal(others, 2 * PAIRS);
	assert_true(flood || ways[0] == ways[1]);
	missed += lost;
	usleep(PERIOD_MS * 1000);
	rig_ok(rig->engine, wpl_engine_check(rig->engine));
	return ways[0];
}

static void each_pair_has_its_turns_until_the_overload_ends(void **state)
{
	struct rig *rig = start((struct wpl_engine_opts){0}, "true");
	time_t deadline = time(NULL) + PATIENCE_S;
	uint64_t spared = 0, shed = 0;

	(void)state;
	while (~spared || ~shed) {
		uint64_t passed = run_round(rig, shed ? 6 : PAIRS * PER_PAIR);

		spared |= shed ? passed : 0;
		shed |= ~passed;
		assert_true(time(NULL) < deadline);
	}
	for (uint32_t whole = 0; whole < 30; whole = ~run_round(rig, 0) ? 0 : whole + 1)
		assert_true(time(NULL) < deadline);
	rig_destroy(rig);
}

static void shedding_lapses_when_nobody_checks_the_engine(void **state)
{
	struct rig *rig = start((struct wpl_engine_opts){0}, "true");

	(void)state;
	for (uint32_t round = 0; __builtin_popcountll(run_round(rig, 1000)) > 8; round++)
		assert_in_range(round, 0, 1000);
	usleep(1100000);
	assert_int_equal(run_round(rig, 0), UINT64_MAX);
	rig_destroy(rig);
}

static void a_flood_of_one_pair_soon_sheds_no_other(void **state)
{
	struct rig *rig = start((struct wpl_engine_opts){0}, "true");
	uint32_t round = 0;

	(void)state;
	flood = 1024;
	while (!rig_counter(rig->engine, "overload.shed") && round++ < 1000)
		run_round(rig, 1000);
	for (round = 0; round < 30; round++) {
		assert_true(run_round(rig, 1000) == UINT64_MAX || round < 4);
		assert_true(rig->engine->lanes[0]->io->shedder.share < 0.5 || round < 4);
	}
	flood = 0;
	rig_destroy(rig);
}

static void ignore(void *user __rte_unused, uint32_t lane __rte_unused,
                   const struct wpl_result *results __rte_unused, uint32_t count __rte_unused)
{
}

static void expect_no_shedding(struct rig *rig, uint32_t lost)
{
	for (uint32_t round = 0; round < 30; round++)
		assert_int_equal(run_round(rig, lost), UINT64_MAX);
	rig_destroy(rig);
}

static void nothing_is_shed_without_misses_or_leave_or_before_an_observer(void **state)
{
	(void)state;
	expect_no_shedding(start((struct wpl_engine_opts){0}, "true"), 0);
	expect_no_shedding(start((struct wpl_engine_opts){0}, "false"), 1000);
	expect_no_shedding(start((struct wpl_engine_opts){.observe = ignore}, "true"), 1000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_share_follows_the_excess_and_keeps_the_lane_busy),
		cmocka_unit_test(shedding_ends_within_a_second_of_a_standstill),
		cmocka_unit_test(bursts_and_slight_loss_shed_nothing),
		cmocka_unit_test(each_pair_has_its_turns_until_the_overload_ends),
		cmocka_unit_test(shedding_lapses_when_nobody_checks_the_engine),
		cmocka_unit_test(a_flood_of_one_pair_soon_sheds_no_other),
		cmocka_unit_test(nothing_is_shed_without_misses_or_leave_or_before_an_observer),
	};

	return cmocka_run_group_tests_name(rig_init(), tests, rings_create, NULL);
}
