/* SPDX-License-Identifier: BSD-3-Clause */

/* A stage that hangs: what the heartbeat says, where the traffic goes, and how it ends. */
#include <stdlib.h>
#include <string.h>

#include <rte_launch.h>

#include "core/engine.h"
#include "scene.h"

#define PACKETS 3000u

/* Returns the packet's hold. */
static uint32_t *stall(struct scene *scene, const char *traffic)
{
	uint32_t *hold = scene_provoke(scene, PROBE_HANG);
	const char *event = scene_expect_event(scene, "stalled");

	assert_non_null(strstr(event, traffic));
	assert_in_range(strtoul(strstr(event, " for ") + strlen(" for "), NULL, 10),
	                scene->timeout_ms, scene->timeout_ms + 10);
	return hold;
}

/* The packet that hung gets its verdict after all. */
static void resume(struct scene *scene, uint32_t *hold)
{
	scene_release(hold);
	scene_expect_event(scene, "resumed");
	rings_await(from_port[1], 1);
	assert_int_equal(rings_take(scene->rig, 1), 1);
}

struct observed {
	uint32_t dropped;
	uint32_t last_line;
};

static void observe(void *user, uint32_t lane __rte_unused, const struct wpl_result *results,
                    uint32_t count)
{
	struct observed *observed = user;

	for (const struct wpl_result *result = results; result < results + count; result++) {
		observed->dropped += result->reason && !strcmp(result->reason, "fault.dropped") &&
		                     result->port == 1 && result->time_ns && !result->ports;
		observed->last_line = result->line;
	}
}

static void a_stall_drops_traffic_and_the_engine_resumes_with_its_state(void **state)
{
	struct observed observed = {0, 0};
	struct scene scene = scene_create(
		state, (struct wpl_engine_opts){.observe = observe, .user = &observed}, 1, NULL);
	struct probe_flows flows = {0};
	struct rig *rig = scene.rig;
	uint32_t *hold, line = 0;

	rig_start(rig);
	scene_send(&scene, 0, 10);
	scene_expect_sent(&scene, 1, 10);
	/* As a slow control call would. */
	pthread_mutex_lock(&scene.engine->lock);
	hold = stall(&scene, "\"traffic\":\"drop\"");
	pthread_mutex_unlock(&scene.engine->lock);
	scene_send(&scene, 1, PACKETS);
	scene_await_counter(&scene, "fault.dropped", PACKETS);
	assert_int_equal(wpl_engine_check(scene.engine), 0);
	resume(&scene, hold);
	scene_send(&scene, 1, 10);
	scene_expect_sent(&scene, 0, 10);
	rig_ok(scene.engine, wpl_engine_stop(scene.engine));

	/* The count stage's line is a hash of all that it has seen. */
	for (uint32_t i = 0; i < rig->n_outputs; i++)
		line = expect_count(&flows, rig->outputs[i].bytes, rig->outputs[i].len);
	assert_int_equal(observed.last_line, line);
	assert_int_equal(observed.dropped, PACKETS);
	assert_int_equal(rig_counter(scene.engine, "received"), PACKETS + 21);
	assert_int_equal(rig_counter(scene.engine, "engine.stalls"), 1);
	rig_destroy(rig);
}

static void a_stall_forwards_traffic_in_order_if_asked_to(void **state)
{
	struct scene scene = scene_create(state, (struct wpl_engine_opts){0}, 2,
	                                  (const char *[]){"on_fault", "forward", NULL});

	rig_start(scene.rig);
	for (uint32_t round = 1; round <= 2; round++) {
		uint32_t *hold = stall(&scene, "\"traffic\":\"forward\"");

		for (uint16_t port = 0; port < 2; port++) {
			scene_send(&scene, port, PACKETS);
			scene_expect_sent(&scene, !port, PACKETS);
		}
		resume(&scene, hold);
		assert_int_equal(rig_counter(scene.engine, "fault.forwarded"), round * 2 * PACKETS);
		assert_int_equal(rig_counter(scene.engine, "engine.stalls"), round);
	}
	rig_destroy(scene.rig);
}

/* On a real GPU this ends CUDA for the process, so it comes last. */
static void a_stall_that_lasts_is_a_failure(void **state)
{
	struct scene scene = scene_create(
		state, (struct wpl_engine_opts){0}, 1,
		(const char *[]){"on_fault", "forward", "fault.patience_ms", "20", NULL});
	uint32_t *hold;

	rig_start(scene.rig);
	hold = stall(&scene, "\"traffic\":\"forward\"");
	scene_expect_failure(&scene, "the engine hangs");
	assert_int_equal(rte_eal_get_lcore_state(1), scene.on_cpu ? RUNNING : WAIT);
	/* An lcore that comes back after the stop must leave the ports alone. */
	scene_release(hold);
	rte_eal_wait_lcore(1);
	assert_int_equal(rings_take(scene.rig, 1), 0);
	rig_destroy(scene.rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(a_stall_drops_traffic_and_the_engine_resumes_with_its_state, real),
		SCENE_TEST(a_stall_forwards_traffic_in_order_if_asked_to, real),
		SCENE_TEST(a_stall_that_lasts_is_a_failure, real),
		SCENE_TEST(a_stall_drops_traffic_and_the_engine_resumes_with_its_state, simulated),
		SCENE_TEST(a_stall_forwards_traffic_in_order_if_asked_to, simulated),
		SCENE_TEST(a_stall_that_lasts_is_a_failure, simulated),
	};

	return cmocka_run_group_tests_name(rig_init(), tests, scene_set_up, NULL);
}
