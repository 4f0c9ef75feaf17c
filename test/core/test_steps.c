/* SPDX-License-Identifier: BSD-3-Clause */

/* Bursts, the unordered and the lane-ordered step, schedules and events, against a serial walk. */
#include <stdio.h>
#include <stdlib.h>

#include <rte_mbuf.h>

#include "probe/traffic.h"

static void check_counted(const struct rig *rig, const struct rig_packet *packets, uint32_t count,
                          struct probe_flows *flows, uint64_t frames_before)
{
	assert_int_equal(rig->n_outputs, count);
	for (uint32_t i = 0; i < count; i++) {
		const struct wpl_result *result = &rig->outputs[i].result;

		check_bytes(&rig->outputs[i], packets[i].bytes, packets[i].len);
		assert_int_equal(result->frame, frames_before + i + 1);
		assert_int_equal(result->time_ns, packets[i].time_ns);
		assert_int_equal(result->wire_len, packets[i].len);
		assert_int_equal(result->ports, 1u << (packets[i].port ^ 1));
		assert_string_equal(result->stage, "count");
		assert_int_equal(result->line,
		                 expect_count(flows, packets[i].bytes, packets[i].len));
	}
}

static void results_are_serial_at_any_burst_size(void **state)
{
	static const char *const sizes[] = {"1", "31", "32", "33", "256", "257", "700", "1024"};
	struct traffic traffic = traffic_create(6000);
	uint64_t bytes = 0;

	(void)state;
	for (uint32_t i = 0; i < 6000; i++) {
		/* One elephant among the flows. */
		traffic_add(&traffic, i < 200 ? i : traffic_below(&traffic, 1600),
		            i % 2 ? 7 : traffic_below(&traffic, 40), PROBE_PLAIN, 0);
		traffic.packets[i].port = i % 5;
		bytes += traffic.packets[i].len;
	}
	for (uint32_t i = 0; i < RTE_DIM(sizes); i++) {
		struct rig *rig = rig_create(
			&probe_catalog, (const char *[]){"batch.max_packets", sizes[i], "schedule",
		                                         i % 3 ? "none" : "sort", NULL});
		struct probe_flows flows = {0};

		rig->workers = i % 2 ? 3 : 0;
		rig_load(rig->engine, "count", NULL);
		rig_run(rig, NULL, 0);
		assert_int_equal(rig->n_outputs, 0);
		rig_run(rig, traffic.packets, traffic.count);
		check_counted(rig, traffic.packets, traffic.count, &flows, 0);
		assert_int_equal(rig_counter(rig->engine, "count.bytes"), bytes);
		rig_destroy(rig);
	}
	traffic_destroy(&traffic);
}

static void jumbo_frames_are_read_whole(void **state)
{
	static const uint32_t sizes[] = {
		2048, 2049, 9018, 65535, 65536, 200001, WPL_MAX_FRAME_BYTES};
	struct rig *rig = rig_create(&probe_catalog, NULL);
	struct traffic traffic = traffic_create(400);
	struct probe_flows flows = {0};

	(void)state;
	for (uint32_t i = 0; i < 400; i++)
		traffic_add(&traffic, i % 3 ? sizes[traffic_below(&traffic, RTE_DIM(sizes))] : 60,
		            i % 4, PROBE_PLAIN, 0);
	rig_load(rig->engine, "count", NULL);
	rig_run(rig, traffic.packets, traffic.count);
	check_counted(rig, traffic.packets, traffic.count, &flows, 0);
	traffic_destroy(&traffic);
	rig_destroy(rig);
}

/* Segments of any length, empty ones too, that begin at any byte. */
static struct rte_mbuf *scatter(struct traffic *traffic, struct rte_mempool *pool,
                                const struct rig_packet *packet, uint32_t most)
{
	struct rte_mbuf *first = NULL;

	for (uint32_t at = 0; at < packet->len;) {
		uint32_t len = traffic_below(traffic, most);
		struct rte_mbuf *segment = rte_pktmbuf_alloc(pool);

		assert_non_null(segment);
		len = RTE_MIN(len, packet->len - at);
		segment->data_off = (uint16_t)traffic_below(traffic, 200);
		memcpy(rte_pktmbuf_append(segment, (uint16_t)len), packet->bytes + at, len);
		at += len;
		if (first)
			assert_int_equal(rte_pktmbuf_chain(first, segment), 0);
		else
			first = segment;
	}
	return first;
}

static void any_mbuf_layout_gives_the_same_bytes(void **state)
{
	struct rte_mempool *foreign = rig_pool(1023, RTE_MBUF_DEFAULT_BUF_SIZE);
	struct rig *rig = rig_create(&probe_catalog, NULL);
	struct traffic traffic = traffic_create(900);
	struct probe_flows flows = {0};

	(void)state;
	rig_load(rig->engine, "count", NULL);
	rig_ok(rig->engine, wpl_engine_add_link(rig->engine, WPL_LINK_ETHERNET));
	for (uint32_t i = 0; i < 900; i++) {
		const struct rig_packet *packet = &traffic.packets[i];
		struct rte_mbuf *mbuf;

		/* The last has more segments than a burst can describe. */
		traffic_add(&traffic, i == 899 ? 3000 : 30 + traffic_below(&traffic, 400), i % 9,
		            PROBE_PLAIN, 0);
		mbuf = scatter(&traffic, i % 9 ? rig->pool : foreign, packet,
		               i == 899 ? 3
		               : i % 2  ? 70
		                        : 1900);
		rig_submit(rig,
		           (struct wpl_input){mbuf, packet->time_ns, 0, WPL_LINK_ETHERNET, 0, {0}});
	}
	rig_finish(rig);
	check_counted(rig, traffic.packets, traffic.count, &flows, 0);
	assert_int_equal(rig_counter(rig->engine, "rx.copied"), 101);
	assert_int_equal(rte_mempool_in_use_count(foreign), 0);
	traffic_destroy(&traffic);
	rig_destroy(rig);
	rte_mempool_free(foreign);
}

static void an_overlong_frame_is_dropped_in_its_place(void **state)
{
	struct rig *rig = rig_create(&probe_catalog, NULL);
	struct traffic traffic = traffic_create(3);

	(void)state;
	for (uint32_t i = 0; i < 3; i++)
		traffic_add(&traffic, i == 1 ? WPL_MAX_FRAME_BYTES + 1 : 60, 0, PROBE_PLAIN, 0);
	rig_load(rig->engine, "count", NULL);
	rig_run(rig, traffic.packets, 3);
	assert_null(rig->outputs[0].result.reason);
	assert_string_equal(rig->outputs[1].result.reason, "rx.too_long");
	assert_null(rig->outputs[2].result.reason);
	traffic_destroy(&traffic);
	rig_destroy(rig);
}

/* The place of a packet that the filter passes: behind those with a lower bin, or there earlier. */
static uint32_t expected_place(const struct traffic *traffic, uint32_t packet, uint32_t bin_bytes)
{
	uint32_t bin = traffic->packets[packet].len / bin_bytes, place = 1;

	for (uint32_t i = 0; i < traffic->count; i++) {
		uint32_t other = traffic->packets[i].len / bin_bytes;

		place += traffic->packets[i].bytes[PROBE_KEY] &&
		         (other < bin || (other == bin && i < packet));
	}
	return place;
}

static void check_schedule(const char *schedule, uint32_t bin_bytes)
{
	struct rig *rig =
		rig_create(&probe_catalog, (const char *[]){"schedule", schedule,
	                                                    "batch.max_delay_us", "1000000", NULL});
	struct traffic traffic = traffic_create(250);

	for (uint32_t i = 0; i < 250; i++)
		traffic_add(&traffic, 60 + traffic_below(&traffic, 1400), bin_bytes ? i % 5 : 1,
		            PROBE_PLAIN, 0);
	rig_load(rig->engine, "filter", "ether[14] != 0");
	rig_load(rig->engine, "place", NULL);
	rig_run(rig, traffic.packets, traffic.count);
	assert_int_equal(rig_counter(rig->engine, "engine.bursts"), 1);
	for (uint32_t i = 0; i < traffic.count; i++) {
		check_bytes(&rig->outputs[i], traffic.packets[i].bytes, traffic.packets[i].len);
		if (traffic.packets[i].bytes[PROBE_KEY])
			assert_int_equal(rig->outputs[i].result.line,
			                 bin_bytes ? expected_place(&traffic, i, bin_bytes)
			                           : i + 1);
		else
			assert_string_equal(rig->outputs[i].result.stage, "filter");
	}
	traffic_destroy(&traffic);
	rig_destroy(rig);
}

static void the_warps_see_the_schedule_and_the_output_does_not(void **state)
{
	(void)state;
	check_schedule("none", 0);
	check_schedule("sort", 1);
	check_schedule("bins:256", 256);
	check_schedule("bins:100000", 100000);
}

static void ordered_events_survive_a_small_queue(void **state)
{
	struct traffic traffic = traffic_create(5000);

	(void)state;
	for (uint32_t i = 0; i < 5000; i++)
		traffic_add(&traffic, 64, i % 11, i % 4 ? PROBE_EVENT : PROBE_PLAIN,
		            traffic_below(&traffic, 256));
	for (uint32_t workers = 0; workers <= 2; workers += 2) {
		struct rig *rig = rig_create(&probe_catalog,
		                             (const char *[]){"events.queue_kb", "128", NULL});
		uint32_t seen = 0;

		rig->workers = workers;
		rig_load(rig->engine, "count", NULL);
		rig_run(rig, traffic.packets, traffic.count);
		assert_int_equal(rig->n_events, 3750);
		for (uint32_t i = 0; i < traffic.count; i++) {
			if (i % 4 == 0)
				continue;
			assert_int_equal(event_field(rig->events[seen], "frame"), i + 1);
			assert_int_equal(event_field(rig->events[seen++], "hash"),
			                 rig->outputs[i].result.line);
		}
		rig_destroy(rig);
	}
	traffic_destroy(&traffic);
}

static void live_events_that_do_not_fit_are_counted(void **state)
{
	struct rig *rig = rig_create_with(
		(struct wpl_engine_opts){.catalog = &probe_catalog},
		(const char *[]){"events.queue_kb", "128", "batch.max_delay_us", "1000000", NULL});
	struct traffic traffic = traffic_create(200);

	(void)state;
	for (uint32_t i = 0; i < 200; i++)
		traffic_add(&traffic, 64, 0, PROBE_EVENT, 255);
	rig_load(rig->engine, "count", NULL);
	rig_run(rig, traffic.packets, traffic.count);
	assert_in_range(rig->n_events, 1, 31);
	assert_int_equal(rig->n_events + rig_counter(rig->engine, "events.lost"), 200);
	assert_int_equal(rig_counter(rig->engine, "forwarded"), 200);
	traffic_destroy(&traffic);
	rig_destroy(rig);
}

static void two_engines_share_a_process(void **state)
{
	struct rig *rigs[] = {rig_create(&probe_catalog, NULL), rig_create(NULL, NULL)};
	struct traffic traffic = traffic_create(1000);
	struct probe_flows flows = {0};

	(void)state;
	for (uint32_t i = 0; i < 1000; i++)
		traffic_add(&traffic, 64 + i, i % 3, PROBE_PLAIN, 0);
	rig_load(rigs[0]->engine, "count", NULL);
	rig_load(rigs[1]->engine, "filter", "len < 100");
	rig_run(rigs[0], traffic.packets, traffic.count);
	check_counted(rigs[0], traffic.packets, traffic.count, &flows, 0);
	rig_run(rigs[1], traffic.packets, traffic.count);
	assert_int_equal(rig_counter(rigs[1]->engine, "forwarded"), 36);
	rig_destroy(rigs[1]);
	rig_run(rigs[0], traffic.packets, traffic.count);
	check_counted(rigs[0], traffic.packets, traffic.count, &flows, 1000);
	rig_destroy(rigs[0]);
	traffic_destroy(&traffic);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(results_are_serial_at_any_burst_size),
		cmocka_unit_test(jumbo_frames_are_read_whole),
		cmocka_unit_test(any_mbuf_layout_gives_the_same_bytes),
		cmocka_unit_test(an_overlong_frame_is_dropped_in_its_place),
		cmocka_unit_test(the_warps_see_the_schedule_and_the_output_does_not),
		cmocka_unit_test(ordered_events_survive_a_small_queue),
		cmocka_unit_test(live_events_that_do_not_fit_are_counted),
		cmocka_unit_test(two_engines_share_a_process),
	};

	return cmocka_run_group_tests_name(rig_init(), tests, NULL, NULL);
}
