/* SPDX-License-Identifier: BSD-3-Clause */

/* The pacer and the tuner steer modelled engines, in modelled time. */
#include <rte_common.h>

#include "core/pacer.h"
#include "core/tuner.h"
#include "support/rig.h"

#define US 1000u
#define BURSTS 20000
#define PERIODS 3000

/* Packets come evenly; a burst takes a fixed time, a time for each packet, and up to 5 us more. */
struct model {
	uint64_t gap_ns;
	uint64_t fixed_ns;
	uint64_t packet_ns;
	bool crowded;
};

struct outcome {
	double late_share;
	double mean_packets;
};

static struct outcome pace(struct wpl_pacer *pacer, struct model model)
{
	uint64_t random = 1, late = 0, packets = 0;

	for (int i = -BURSTS; i < BURSTS; i++) {
		uint64_t waited = RTE_MIN(pacer->delay, (pacer->packets - 1) * model.gap_ns);
		/* One rx call takes what came during the last. */
		uint64_t count = RTE_MIN((waited + 2 * (uint64_t)US) / model.gap_ns + 1,
		                         (uint64_t)pacer->packets);
		uint64_t latency = waited + model.fixed_ns + count * model.packet_ns +
		                   rig_random(&random) % (5 * (uint64_t)US);

		wpl_pacer_note(pacer, latency, model.crowded);
		late += i >= 0 && latency > pacer->target;
		packets += i >= 0 ? count : 0;
	}
	return (struct outcome){(double)late / BURSTS, (double)packets / BURSTS};
}

static void spare_time_goes_into_larger_bursts(void **state)
{
	const struct model model = {.gap_ns = US, .fixed_ns = 15 * (uint64_t)US, .packet_ns = 200};
	double before = 0;

	(void)state;
	for (uint64_t target = 40; target <= 320; target *= 2) {
		struct wpl_pacer pacer = wpl_pacer_start(target * US, 256);
		struct outcome outcome = pace(&pacer, model);

		assert_true(outcome.late_share < 0.01);
		/* Two thirds of the largest burst that is never late. */
		assert_true(outcome.mean_packets > (double)(target - 20) / 1.2 * 2 / 3);
		assert_true(outcome.mean_packets > before);
		before = outcome.mean_packets;
	}
}

static void bursts_shrink_when_they_take_too_long_and_recover(void **state)
{
	struct wpl_pacer pacer = wpl_pacer_start(60 * (uint64_t)US, 256);
	struct model model = {.gap_ns = 5, .fixed_ns = 10 * (uint64_t)US, .packet_ns = 400};
	struct outcome outcome = pace(&pacer, model);

	(void)state;
	assert_true(outcome.late_share < 0.01);
	assert_in_range(pacer.packets, 64, 112);
	model.packet_ns = 50;
	assert_true(pace(&pacer, model).mean_packets > 255);
}

static void a_target_out_of_reach_costs_no_waiting_and_no_rate(void **state)
{
	struct wpl_pacer pacer = wpl_pacer_start(5 * (uint64_t)US, 256);
	struct model model = {.gap_ns = 5, .fixed_ns = 10 * (uint64_t)US, .packet_ns = 50};

	(void)state;
	pace(&pacer, model);
	assert_int_equal(pacer.delay, 0);
	assert_int_equal(pacer.packets, 32);
	model.crowded = true;
	pace(&pacer, model);
	assert_int_equal(pacer.packets, 256);
}

/* The mean cost, given those of none, sort, bins:64 and bins:128, each measured to within 2%. */
static double tune(struct wpl_tuner *tuner, const double *costs)
{
	uint64_t random = 1;
	double sum = 0;

	for (int i = 0; i < PERIODS; i++) {
		uint32_t width = wpl_tuner_bin_bytes(tuner);
		double cost = costs[width < 2 ? width : 1 + width / 64];

		sum += cost;
		wpl_tuner_note(tuner, cost * (0.98 + (double)(rig_random(&random) % 1000) / 25000));
	}
	return sum / PERIODS;
}

static void the_schedule_stays_within_5_percent_of_the_best(void **state)
{
	/* One after the other, so that each is also a change of traffic. The best costs 1. */
	static const double costs[][4] = {
		{1, 1.2, 1.2, 1.2}, {1.3, 1, 1.1, 1.15}, {1.1, 1.2, 1.08, 1},
		{1, 1.01, 1, 1.02}, {1, 3, 3, 3},        {1.06, 1.1, 1, 1.1},
	};
	struct wpl_tuner tuner = {0};

	(void)state;
	for (size_t i = 0; i < RTE_DIM(costs); i++)
		assert_true(tune(&tuner, costs[i]) < 1.05);
}

static void a_change_of_traffic_is_not_taken_for_a_better_schedule(void **state)
{
	struct wpl_tuner tuner = {0};
	double cost = 1e6;

	(void)state;
	for (int i = 0; i < PERIODS; i++) {
		cost *= i % 200 < 100 ? 0.9 : 1 / 0.9;
		wpl_tuner_note(&tuner, cost * (wpl_tuner_bin_bytes(&tuner) ? 1.1 : 1));
		assert_int_equal(tuner.reigning, 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(spare_time_goes_into_larger_bursts),
		cmocka_unit_test(bursts_shrink_when_they_take_too_long_and_recover),
		cmocka_unit_test(a_target_out_of_reach_costs_no_waiting_and_no_rate),
		cmocka_unit_test(the_schedule_stays_within_5_percent_of_the_best),
		cmocka_unit_test(a_change_of_traffic_is_not_taken_for_a_better_schedule),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
