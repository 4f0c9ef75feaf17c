/* SPDX-License-Identifier: BSD-3-Clause */

/* However bursts are cut and ordered, the results are those of one packet at a time. */
#include <rte_mbuf.h>

#include "core/engine.h"
#include "probe/rings.h"

static struct traffic mixed_sizes(uint32_t count)
{
	struct traffic traffic = traffic_create(count);

	for (uint32_t i = 0; i < count; i++)
		traffic_add(&traffic, i % 500 ? 1 + traffic_below(&traffic, 200) : 9000,
		            traffic_below(&traffic, 16), PROBE_PLAIN, 0);
	return traffic;
}

static void check_counted(const struct rig *rig, const struct traffic *traffic,
                          struct probe_flows *flows)
{
	assert_int_equal(rig->n_outputs, traffic->count);
	for (uint32_t i = 0; i < traffic->count; i++) {
		const struct rig_packet *packet = &traffic->packets[i];

		assert_int_equal(rig->outputs[i].result.line,
		                 expect_count(flows, packet->bytes, packet->len));
		check_bytes(&rig->outputs[i], packet->bytes, packet->len);
	}
}

static void any_latency_target_forwards_all_in_order(void **state)
{
	static const char *const targets[] = {"1", "200", "100000"};
	struct traffic traffic = mixed_sizes(12000), lone = mixed_sizes(1);

	(void)state;
	for (size_t target = 0; target < RTE_DIM(targets); target++) {
		struct rig *rig =
			rig_create_with((struct wpl_engine_opts){0},
		                        (const char *[]){"batch.latency_us", targets[target],
		                                         "batch.max_packets", "64", NULL});

		rig->workers = 1;
		rig_ok(rig->engine,
		       wpl_engine_attach_port(
			       rig->engine,
			       &(struct wpl_port_opts){.size = sizeof(struct wpl_port_opts)}));
		rig_start(rig);
		rings_offer(rig, &traffic);
		rings_await(from_port[0], traffic.count);
		rings_offer(rig, &lone);
		rings_await(from_port[0], traffic.count + 1);
		rings_take(rig, 0);
		for (uint32_t i = 0; i < traffic.count; i++)
			check_bytes(&rig->outputs[i], traffic.packets[i].bytes,
			            traffic.packets[i].len);
		rig_destroy(rig);
	}
	traffic_destroy(&traffic);
	traffic_destroy(&lone);
}

static uint64_t count_ordered(struct wpl_engine *engine)
{
	struct wpl_profile_part parts[16];
	int count = rig_ok(engine, wpl_engine_profile(engine, parts, RTE_DIM(parts)));

	for (int i = 0; i < count; i++)
		if (!strcmp(parts[i].step, "order"))
			return parts[i].samples;
	fail_msg("the profile has no ordering");
	return 0;
}

/* Each run is a period of the tuner, and the third is its first trial. */
static void auto_tries_other_schedules_on_full_bursts_only(void **state)
{
	static const char *const sizes[] = {"32", "33"};
	struct traffic traffic = traffic_create(64 * WPL_PROFILE_EVERY * 36);

	(void)state;
	while (traffic.count < 64 * WPL_PROFILE_EVERY * 36)
		traffic_add(&traffic, PROBE_BYTES + traffic_below(&traffic, 8),
		            traffic_below(&traffic, 16), PROBE_PLAIN, 0);
	for (size_t size = 0; size < RTE_DIM(sizes); size++) {
		struct rig *rig = rig_create(
			&probe_catalog, (const char *[]){"batch.max_packets", sizes[size],
		                                         "batch.max_delay_us", "1000000", NULL});
		struct probe_flows flows = {0};

		rig_load(rig->engine, "count", NULL);
		for (int period = 0; period < 3; period++) {
			rig_run(rig, traffic.packets, traffic.count);
			check_counted(rig, &traffic, &flows);
			rig_ok(rig->engine, wpl_engine_check(rig->engine));
		}
		assert_int_equal(count_ordered(rig->engine) != 0, size);
		rig_destroy(rig);
	}
	traffic_destroy(&traffic);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_latency_target_forwards_all_in_order),
		cmocka_unit_test(auto_tries_other_schedules_on_full_bursts_only),
	};

	return cmocka_run_group_tests_name(rig_init(), tests, rings_create, NULL);
}
