/* SPDX-License-Identifier: BSD-3-Clause */

/* Control calls: reloads and edits under traffic, settings, and misuse. */
#include <errno.h>
#include <stdio.h>

#include <rte_mbuf.h>

#include "probe/traffic.h"

#define ROUNDS 60
#define ROUND_PACKETS 300

static void submit_round(struct rig *rig, struct traffic *traffic)
{
	for (uint32_t i = 0; i < ROUND_PACKETS; i++) {
		const uint8_t *bytes = traffic_add(traffic, 64, i % PROBE_KEYS, PROBE_PLAIN, 0);

		rig_submit(rig, (struct wpl_input){.mbuf = rig_mbuf(rig->pool, bytes, 64),
		                                   .link = WPL_LINK_ETHERNET});
	}
	rig_ok(rig->engine, wpl_engine_flush(rig->engine, 0));
}

static struct rig *table_rig(void)
{
	struct rig *rig = rig_create_with((struct wpl_engine_opts){.catalog = &probe_catalog},
	                                  (const char *[]){"lane.depth", "8", NULL});

	rig->workers = 2;
	rig_load(rig->engine, "table", "1");
	return rig;
}

static void a_reload_falls_between_two_bursts(void **state)
{
	struct traffic traffic = traffic_create(ROUNDS * ROUND_PACKETS);
	struct rig *rig = table_rig();
	char value[16];

	(void)state;
	for (uint32_t round = 1; round <= ROUNDS; round++) {
		submit_round(rig, &traffic);
		snprintf(value, sizeof(value), "%u", round + 1);
		rig_load(rig->engine, "table", value);
		assert_int_equal(wpl_engine_load(rig->engine, "table", (const char *[]){"bad"}, 1),
		                 -EINVAL);
		assert_string_equal(wpl_engine_error(rig->engine), "table:1: not a number");
	}
	rig_finish(rig);
	for (uint32_t i = 0; i < traffic.count; i++)
		assert_int_equal(rig->outputs[i].result.line, i / ROUND_PACKETS + 1);
	traffic_destroy(&traffic);
	rig_destroy(rig);
}

static void set_every_key(struct rig *rig, uint32_t value, uint32_t times)
{
	static char texts[PROBE_KEYS][32];
	static const char *commands[PROBE_KEYS * 40];

	for (uint32_t i = 0; i < PROBE_KEYS * times; i++) {
		snprintf(texts[i % PROBE_KEYS], sizeof(texts[0]), "%u %u", i % PROBE_KEYS, value);
		commands[i] = texts[i % PROBE_KEYS];
	}
	rig_ok(rig->engine, wpl_engine_edit(rig->engine, "table", commands, PROBE_KEYS * times));
}

static void an_edit_is_seen_whole_and_by_all_later_bursts(void **state)
{
	struct traffic traffic = traffic_create(ROUNDS * ROUND_PACKETS);
	struct rig *rig = table_rig();

	(void)state;
	for (uint32_t round = 1; round <= ROUNDS; round++) {
		submit_round(rig, &traffic);
		/* One edit is larger than the ring that carries it. */
		set_every_key(rig, round + 1, round == 7 ? 40 : 1);
	}
	rig_finish(rig);
	assert_int_equal(rig_counter(rig->engine, "table.torn"), 0);
	for (uint32_t i = 1; i < traffic.count; i++) {
		assert_true(rig->outputs[i].result.line > i / ROUND_PACKETS);
		assert_true(rig->outputs[i].result.line >= rig->outputs[i - 1].result.line);
	}

	assert_int_equal(wpl_engine_edit(rig->engine, "table",
	                                 (const char *[]){"0 500", "999 1", "1 500"}, 3),
	                 -EINVAL);
	rig_run(rig, traffic.packets, 2);
	assert_int_equal(rig->outputs[0].result.line, 500);
	assert_int_equal(rig->outputs[1].result.line, ROUNDS + 1);
	traffic_destroy(&traffic);
	rig_destroy(rig);
}

static void state_survives_a_reload(void **state)
{
	struct rig *rig = rig_create(&probe_catalog, NULL);
	struct traffic traffic = traffic_create(1);
	const uint8_t *bytes = traffic_add(&traffic, 64, 0, PROBE_PLAIN, 0);
	struct probe_flows flows = {0};

	(void)state;
	for (int round = 0; round < 3; round++) {
		rig_load(rig->engine, "count", NULL);
		rig_run(rig, traffic.packets, 1);
		assert_int_equal(rig->outputs[0].result.line, expect_count(&flows, bytes, 64));
	}
	traffic_destroy(&traffic);
	rig_destroy(rig);
}

static void check_refused(struct wpl_engine *engine, int result, int error, const char *words)
{
	assert_int_equal(result, error);
	if (!strstr(wpl_engine_error(engine), words))
		fail_msg("'%s' is not in '%s'", words, wpl_engine_error(engine));
}

static void bad_settings_and_options_are_explained(void **state)
{
	struct {
		struct wpl_engine_opts known;
		uint64_t newer;
	} opts = {{.size = sizeof(opts)}, 1};
	struct wpl_engine *engine;

	(void)state;
	check_refused(NULL, wpl_engine_create(&opts.known, &engine), -EINVAL, "does not have");
	opts.newer = 0;
	opts.known.engine = "tpu";
	check_refused(NULL, wpl_engine_create(&opts.known, &engine), -EINVAL,
	              "auto, gpu, gpu-streams or cpu");
	opts.known.engine = NULL;
	rig_ok(NULL, wpl_engine_create(&opts.known, &engine));
	assert_string_equal(wpl_engine_name(engine), "auto");
	check_refused(engine, wpl_engine_set(engine, "batch.max_packet", "1"), -EINVAL,
	              "'batch.max_packets'?");
	check_refused(engine, wpl_engine_set(engine, "batch.max_packets", "1025"), -EINVAL,
	              "1 to 1024");
	check_refused(engine, wpl_engine_set(engine, "batch.max_packets", "-1"), -EINVAL,
	              "1 to 1024");
	check_refused(engine, wpl_engine_set(engine, "schedule", "bins:0"), -EINVAL, "bins:N");
	check_refused(engine, wpl_engine_set(engine, "on_fault", "pass"), -EINVAL, "drop|forward");
	check_refused(engine, wpl_engine_load(engine, "nat", NULL, 0), -EINVAL, "no stage 'nat'");
	check_refused(engine, wpl_engine_start(engine, NULL, 0), -EINVAL, "no pool");
	check_refused(engine, wpl_engine_stop(engine), -EBUSY, "not started");
	wpl_engine_destroy(engine);
}

static void calls_out_of_turn_are_refused(void **state)
{
	struct rig *rig = rig_create(&probe_catalog, NULL);
	struct wpl_engine *engine = rig->engine;
	struct wpl_input input = {.mbuf = rte_pktmbuf_alloc(rig->pool), .link = WPL_LINK_ETHERNET};

	(void)state;
	rig_load(engine, "port", NULL);
	check_refused(engine, wpl_engine_submit(engine, 0, &input, 1), -EBUSY, "not running");
	check_refused(engine, wpl_engine_start(engine, (unsigned int[]){0}, 1), -EINVAL,
	              "not a worker");
	check_refused(engine, wpl_engine_start(engine, (unsigned int[]){1, 1}, 2), -EINVAL,
	              "twice");
	rig_start(rig);
	check_refused(engine, wpl_engine_start(engine, NULL, 0), -EBUSY, "only once");
	check_refused(engine, wpl_engine_set(engine, "lane.depth", "4"), -EBUSY, "before");
	check_refused(engine, wpl_engine_load(engine, "place", NULL, 0), -EBUSY,
	              "before the start");
	check_refused(engine, wpl_engine_edit(engine, "port", NULL, 0), -ENOTSUP, "no edits");
	check_refused(engine, wpl_engine_submit(engine, 1, &input, 1), -EINVAL, "no lane 1");
	check_refused(engine, wpl_engine_submit(engine, 0, &input, 1), -EINVAL,
	              "wpl_engine_add_link");
	check_refused(engine, wpl_engine_add_link(engine, 127), -EINVAL, "link type 127");
	rte_pktmbuf_free(input.mbuf);
	rig_destroy(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_reload_falls_between_two_bursts),
		cmocka_unit_test(an_edit_is_seen_whole_and_by_all_later_bursts),
		cmocka_unit_test(state_survives_a_reload),
		cmocka_unit_test(bad_settings_and_options_are_explained),
		cmocka_unit_test(calls_out_of_turn_are_refused),
	};

	return cmocka_run_group_tests_name(rig_init(), tests, NULL, NULL);
}
