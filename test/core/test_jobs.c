/* SPDX-License-Identifier: BSD-3-Clause */

/* The step that is ordered within one flow: jobs, and the packets that are held for them. */
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <rte_mbuf.h>

#include "probe/traffic.h"

#define FLOWS 50

static struct rig *live_rig(const char *const *settings, uint32_t workers)
{
	struct rig *rig =
		rig_create_with((struct wpl_engine_opts){.catalog = &probe_catalog}, settings);

	rig->workers = workers;
	rig_load(rig->engine, "slow", NULL);
	return rig;
}

static struct traffic random_jobs(uint32_t count)
{
	static const enum probe_op ops[] = {PROBE_PLAIN, PROBE_JOB, PROBE_AWAIT, PROBE_DENY,
	                                    PROBE_INVERT};
	struct traffic traffic = traffic_create(count);

	for (uint32_t i = 0; i < count; i++)
		traffic_add(&traffic, i % 100 ? 64 : 5000,
		            i % 3 ? traffic_below(&traffic, FLOWS) : 0,
		            ops[traffic_below(&traffic, RTE_DIM(ops))],
		            i % 50 ? traffic_below(&traffic, 3) : 30);
	return traffic;
}

/* Take each flow's outputs in the order they came: it must be the input's, with a serial walk's
 * lines. */
static void check_flows(const struct rig *rig, const struct traffic *traffic)
{
	struct probe_flows jobs = {0}, counts = {0};
	uint32_t next[FLOWS] = {0}, n_events = 0;

	assert_int_equal(rig->n_outputs, traffic->count);
	for (const struct rig_output *output = rig->outputs; output < rig->outputs + rig->n_outputs;
	     output++) {
		uint32_t serial = probe_serial(output->bytes), key = output->bytes[PROBE_KEY];
		const struct rig_packet *packet = &traffic->packets[serial];
		uint32_t op = packet->bytes[PROBE_OP];

		assert_true(serial >= next[key]);
		next[key] = serial + 1;
		assert_int_equal(output->result.frame, serial + 1);
		assert_int_equal(output->result.time_ns, packet->time_ns);
		assert_int_equal(output->bytes[output->len - 1],
		                 packet->bytes[packet->len - 1] ^ (op == PROBE_INVERT ? 0xff : 0));
		if (op >= PROBE_JOB)
			jobs.hashes[key] = PROBE_MIX(jobs.hashes[key], serial);
		n_events += op == PROBE_JOB;
		if (op == PROBE_DENY) {
			assert_string_equal(output->result.reason, "slow.denied");
			assert_int_equal(output->result.line, jobs.hashes[key]);
		} else {
			assert_null(output->result.reason);
			assert_int_equal(output->result.line,
			                 expect_count(&counts, output->bytes, output->len));
		}
	}
	assert_int_equal(rig->n_events, n_events);
}

static void run_to_the_end(struct rig *rig, const struct traffic *traffic)
{
	rig_load(rig->engine, "reshape", NULL);
	rig_load(rig->engine, "count", NULL);
	rig_run(rig, traffic->packets, traffic->count);
	rig_ok(rig->engine, wpl_engine_stop(rig->engine));
	rig_take_events(rig);
	check_flows(rig, traffic);
}

static void an_ordered_lane_waits_for_every_job(void **state)
{
	struct traffic traffic = random_jobs(8000);

	(void)state;
	for (uint32_t workers = 0; workers <= 3; workers += 3) {
		struct rig *rig =
			rig_create(&probe_catalog, (const char *[]){"batch.max_packets",
		                                                    workers ? "600" : "33", NULL});

		rig->workers = workers;
		rig_load(rig->engine, "slow", NULL);
		run_to_the_end(rig, &traffic);
		for (uint32_t i = 0; i < traffic.count; i++)
			assert_int_equal(rig->outputs[i].result.frame, i + 1);
		for (uint32_t i = 1; i < rig->n_events; i++)
			assert_true(event_field(rig->events[i - 1], "frame") <
			            event_field(rig->events[i], "frame"));
		assert_int_equal(rig_counter(rig->engine, "jobs.held"), 0);
		rig_destroy(rig);
	}
	traffic_destroy(&traffic);
}

static void held_packets_keep_their_flows_order(void **state)
{
	static const char *const waits_us[] = {"0", "20", "0"};
	struct traffic traffic = random_jobs(8000);

	(void)state;
	for (uint32_t i = 0; i < RTE_DIM(waits_us); i++) {
		struct rig *rig =
			live_rig((const char *[]){"jobs.hold_after_us", waits_us[i],
		                                  "batch.max_packets", i == 1 ? "32" : "512", NULL},
		                 i);

		run_to_the_end(rig, &traffic);
		/* Another lcore may finish every job in time; the lane's own cannot. */
		assert_true(i || rig_counter(rig->engine, "jobs.held") > 0);
		rig_destroy(rig);
	}
	traffic_destroy(&traffic);
}

static void submit_from(struct rig *rig, const struct traffic *traffic, uint32_t first)
{
	for (uint32_t i = first; i < traffic->count; i++)
		rig_submit(rig,
		           (struct wpl_input){.mbuf = rig_mbuf(rig->pool, traffic->packets[i].bytes,
		                                               traffic->packets[i].len),
		                              .link = WPL_LINK_ETHERNET});
}

static void collect_until(struct rig *rig, uint32_t n_outputs)
{
	time_t deadline = time(NULL) + 30;
	struct wpl_result result;

	while (rig->n_outputs < n_outputs) {
		assert_true(time(NULL) < deadline);
		if (rig_ok(rig->engine, wpl_engine_collect(rig->engine, 0, &result, 1)))
			rig_keep(rig, &result);
		sched_yield();
	}
}

static void a_stalled_flow_delays_no_other_and_outlives_a_reload(void **state)
{
	struct rig *rig = live_rig(NULL, 0);
	struct traffic traffic = traffic_create(2001);

	(void)state;
	rig_load(rig->engine, "filter", "len > 0");
	traffic_add(&traffic, 64, 1, PROBE_STALL, 9);
	for (uint32_t i = 1; i < 2000; i++)
		traffic_add(&traffic, 64, i % 2 ? 2 : 1, PROBE_PLAIN, 0);
	submit_from(rig, &traffic, 0);
	collect_until(rig, 1000);
	for (uint32_t i = 0; i < 1000; i++)
		assert_int_equal(rig->outputs[i].result.frame, 2 * i + 2);
	assert_int_equal(wpl_engine_pending(rig->engine, 0), 1000);

	rig_load(rig->engine, "filter", "ether[14] != 1");
	rig_ok(rig->engine, wpl_engine_check(rig->engine));
	traffic_add(&traffic, 64, 3, PROBE_GO, 9);
	submit_from(rig, &traffic, 2000);
	rig_finish(rig);
	for (uint32_t i = 0; i < 1000; i++) {
		assert_int_equal(rig->outputs[1001 + i].result.frame, 2 * i + 1);
		assert_null(rig->outputs[1001 + i].result.reason);
	}
	assert_int_equal(rig_counter(rig->engine, "jobs.held"), 1000);
	traffic_destroy(&traffic);
	rig_destroy(rig);
}

static void a_full_job_table_gives_a_named_drop(void **state)
{
	struct rig *rig = live_rig((const char *[]){"jobs.max", "16", NULL}, 0);
	struct traffic traffic = traffic_create(101);

	(void)state;
	for (uint32_t i = 0; i < 100; i++)
		traffic_add(&traffic, 64, 1, PROBE_STALL, 9);
	submit_from(rig, &traffic, 0);
	collect_until(rig, 84);
	traffic_add(&traffic, 64, 3, PROBE_GO, 9);
	submit_from(rig, &traffic, 100);
	rig_finish(rig);
	assert_int_equal(rig_counter(rig->engine, "jobs.full"), 84);
	assert_int_equal(rig_counter(rig->engine, "forwarded"), 17);
	traffic_destroy(&traffic);
	rig_destroy(rig);
}

/* Held packets come back behind those in the list, which must not take all the slots first. */
static void a_flood_of_held_packets_slows_the_lane_and_loses_none(void **state)
{
	struct rig *rig = live_rig((const char *[]){"jobs.max", "512", "jobs.hold_after_us", "0",
	                                            "batch.max_packets", "64", NULL},
	                           1);
	struct traffic traffic = traffic_create(8000);

	(void)state;
	for (uint32_t i = 0; i < 8000; i++)
		traffic_add(&traffic, 64, 1, PROBE_AWAIT, 3);
	run_to_the_end(rig, &traffic);
	assert_int_equal(rig_counter(rig->engine, "jobs.full"), 0);
	rig_destroy(rig);
	traffic_destroy(&traffic);
}

static void a_flow_too_fast_for_a_warp_costs_no_other_its_jobs(void **state)
{
	const char *engine = getenv("WARPLINE_TEST_ENGINE");
	uint32_t others = 0, excess = 0;
	struct traffic traffic;
	struct rig *rig;

	(void)state;
	if (!engine || strcmp(engine, "gpu") != 0)
		skip(); /* there the lane runs the jobs itself */
	rig = live_rig((const char *[]){"jobs.max", "1024", NULL}, 1);
	traffic = traffic_create(8000);
	for (uint32_t i = 0; i < 8000; i++)
		traffic_add(&traffic, 64, i % 16 ? 1 : 2 + i / 16 % FLOWS, PROBE_JOB,
		            i % 16 ? 250 : 0);
	rig_run(rig, traffic.packets, traffic.count);
	rig_ok(rig->engine, wpl_engine_stop(rig->engine));
	for (uint32_t i = 0; i < rig->n_outputs; i++) {
		const struct rig_output *output = &rig->outputs[i];

		others += output->bytes[PROBE_KEY] != 1 && !output->result.reason;
		excess += output->result.reason != NULL;
	}
	assert_int_equal(others, 500);
	assert_in_range(excess, 1, 7500 - 1024 / 4);
	assert_int_equal(rig_counter(rig->engine, "jobs.full"), excess);
	rig_destroy(rig);
	traffic_destroy(&traffic);
}

static void a_stop_frees_what_was_never_collected(void **state)
{
	struct rig *rig = live_rig(
		(const char *[]){"jobs.hold_after_us", "0", "batch.max_delay_us", "1000000", NULL},
		1);
	struct traffic traffic = random_jobs(2000);

	(void)state;
	submit_from(rig, &traffic, 0);
	rig_ok(rig->engine, wpl_engine_stop(rig->engine));
	assert_int_equal(rig_counter(rig->engine, "engine.stopped"), 2000);
	traffic_destroy(&traffic);
	rig_destroy(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_ordered_lane_waits_for_every_job),
		cmocka_unit_test(held_packets_keep_their_flows_order),
		cmocka_unit_test(a_stalled_flow_delays_no_other_and_outlives_a_reload),
		cmocka_unit_test(a_full_job_table_gives_a_named_drop),
		cmocka_unit_test(a_flood_of_held_packets_slows_the_lane_and_loses_none),
		cmocka_unit_test(a_flow_too_fast_for_a_warp_costs_no_other_its_jobs),
		cmocka_unit_test(a_stop_frees_what_was_never_collected),
	};

	return cmocka_run_group_tests_name(rig_init(), tests, NULL, NULL);
}
