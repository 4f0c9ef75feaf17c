/* SPDX-License-Identifier: BSD-3-Clause */

#include "scene.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <jansson.h>
#include <rte_ethdev.h>

#include "simulated_gpu.h"

#define PATIENCE_S 60
#define PACKET_BYTES 64

char scene_real[] = "real", scene_simulated[] = "simulated";

static uint32_t polls;

static uint16_t count_poll(uint16_t port __rte_unused, uint16_t queue __rte_unused,
                           struct rte_mbuf **mbufs __rte_unused, uint16_t count,
                           uint16_t max __rte_unused, void *user __rte_unused)
{
	__atomic_fetch_add(&polls, 1, __ATOMIC_RELAXED);
	return count;
}

int scene_set_up(void **state)
{
	return rings_create(state) || !rte_eth_add_rx_callback(0, 0, count_poll, NULL);
}

/* An lcore looks at the engine's health once in a round, in which it polls each port once. */
static void await_a_whole_round(void)
{
	uint32_t first = __atomic_load_n(&polls, __ATOMIC_RELAXED);

	for (time_t deadline = time(NULL) + PATIENCE_S;
	     __atomic_load_n(&polls, __ATOMIC_RELAXED) - first < 2; usleep(500))
		assert_true(time(NULL) < deadline);
}

struct scene scene_create(void **state, struct wpl_engine_opts opts, uint32_t workers,
                          const char *const *settings)
{
	const char *under_test = getenv("WARPLINE_TEST_ENGINE");
	bool has_gpu = under_test && strcmp(under_test, "cpu") != 0;
	bool simulated = *state == scene_simulated;
	/* A simulated GPU, unlike a real one, has to wait for a CPU. */
	struct scene scene = {.on_cpu = !has_gpu && !simulated, .timeout_ms = simulated ? 300 : 80};

	if (simulated && has_gpu)
		skip();
	opts.catalog = opts.catalog ? opts.catalog : &probe_catalog;
	if (simulated) {
		opts.engine = "gpu";
		opts.catalog = simulate_gpu(opts.catalog);
	}
	scene.rig = rig_create_with(opts, (const char *[]){"fault.patience_ms", "600000", NULL});
	scene.rig->workers = workers;
	scene.engine = scene.rig->engine;
	if (simulated || (has_gpu && strcmp(under_test, "gpu-streams") == 0))
		rig_ok(scene.engine,
		       wpl_engine_set(scene.engine, "fault.timeout_ms", simulated ? "300" : "80"));
	for (; settings && *settings; settings += 2)
		rig_ok(scene.engine, wpl_engine_set(scene.engine, settings[0], settings[1]));
	rig_load(scene.engine, "table", "1");
	rig_load(scene.engine, "stuck", NULL);
	rig_load(scene.engine, "count", NULL);
	if (!opts.ordered)
		rings_attach_pair(scene.engine);
	return scene;
}

/* A packet that provokes is a flow of its own, since a GPU's copy misses its release. */
static struct rte_mbuf *make_packet(struct scene *scene, enum probe_op op)
{
	uint8_t bytes[PACKET_BYTES] = {
		[PROBE_KEY] = op != PROBE_PLAIN, [PROBE_OP] = op, [PROBE_HOLD] = 1};
	rte_be32_t serial = rte_cpu_to_be_32(scene->serial++);
	struct rte_mbuf *mbuf;

	memcpy(bytes + PROBE_SERIAL, &serial, sizeof(serial));
	mbuf = rig_mbuf(scene->rig->pool, bytes, sizeof(bytes));
	assert_non_null(mbuf);
	return mbuf;
}

void scene_send(struct scene *scene, uint16_t port, uint32_t count)
{
	while (count--)
		assert_int_equal(rte_ring_enqueue(to_port[port], make_packet(scene, PROBE_PLAIN)),
		                 0);
}

uint32_t *scene_provoke(struct scene *scene, enum probe_op op)
{
	struct rte_mbuf *mbuf = make_packet(scene, op);
	uint32_t *hold = rte_pktmbuf_mtod_offset(mbuf, uint32_t *, PROBE_HOLD);

	assert_int_equal(rte_ring_enqueue(to_port[0], mbuf), 0);
	return hold;
}

void scene_release(uint32_t *hold) /* NOLINT(readability-non-const-parameter): it is written */
{
	__atomic_store_n(hold, 0, __ATOMIC_RELEASE);
}

void scene_expect_sent(struct scene *scene, uint16_t port, uint32_t count)
{
	struct rig *rig = scene->rig;

	rings_await(from_port[port], count);
	assert_int_equal(rings_take(rig, port), count);
	for (uint32_t back = count; back; back--)
		assert_int_equal(probe_serial(rig->outputs[rig->n_outputs - back].bytes),
		                 scene->serial - back);
}

const char *scene_expect_event(struct scene *scene, const char *name)
{
	struct rig *rig = scene->rig;
	const char *timestamp, *type, *found, *engine, *message, *line;
	json_t *event;

	for (time_t deadline = time(NULL) + PATIENCE_S; rig->n_events == scene->n_events_seen;
	     usleep(500)) {
		assert_true(time(NULL) < deadline);
		rig_take_events(rig);
	}
	line = rig->events[scene->n_events_seen++];
	event = json_loads(line, 0, NULL);
	assert_int_equal(json_unpack(event, "{ss ss s{ss ss ss}}", "timestamp", &timestamp,
	                             "event_type", &type, "fault", "event", &found, "engine",
	                             &engine, "message", &message),
	                 0);
	assert_string_equal(type, "fault");
	assert_string_equal(found, name);
	assert_string_equal(engine, wpl_engine_name(scene->engine));
	json_decref(event);
	await_a_whole_round();
	return line;
}

void scene_await_counter(const struct scene *scene, const char *name, uint64_t value)
{
	for (time_t deadline = time(NULL) + PATIENCE_S;
	     rig_counter(scene->engine, name) < value && time(NULL) < deadline;)
		usleep(500);
	assert_int_equal(rig_counter(scene->engine, name), value);
}

void scene_expect_failure(struct scene *scene, const char *cause)
{
	struct wpl_engine *engine = scene->engine;

	assert_non_null(strstr(scene_expect_event(scene, "failed"), cause));
	assert_int_equal(wpl_engine_check(engine), -EIO);
	assert_non_null(strstr(wpl_engine_error(engine), cause));
	assert_int_equal(wpl_engine_edit(engine, "table", (const char *[]){"1 2"}, 1), -EIO);

	scene_send(scene, 1, 100);
	scene_expect_sent(scene, 0, 100);
	assert_int_equal(wpl_engine_stop(engine), -EIO);
	assert_non_null(strstr(wpl_engine_error(engine), cause));
	scene->rig->started = false;
	assert_int_equal(rig_counter(engine, "engine.stopped"), 1);
	assert_int_equal(rig_counter(engine, "fault.forwarded"), 100);
	rig_check_totals(engine);
}
