/* SPDX-License-Identifier: BSD-3-Clause */

/* What holds packets up for longer than fault.timeout_ms, and is no hang. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include <rte_mbuf.h>

#include "core/engine.h"
#include "dp/gate.h"
#include "scene.h"
#include "simulated_gpu.h"

static void outlast_the_timeout(const struct scene *scene)
{
	usleep(scene->timeout_ms * 1000 + 200000);
}

static void expect_no_alarm(struct scene *scene, uint32_t packets)
{
	rings_await(from_port[1], packets);
	rings_take(scene->rig, 1);
	rig_ok(scene->engine, wpl_engine_stop(scene->engine));
	assert_int_equal(rig_counter(scene->engine, "engine.stalls"), 0);
	assert_int_equal(rig_counter(scene->engine, "forwarded"), packets);
	rig_destroy(scene->rig);
}

static void skip_unless_on_cpu(struct scene *scene)
{
	if (scene->on_cpu)
		return;
	rig_destroy(scene->rig);
	skip();
}

/* One that has no CPU, in the midst of a slice, while another spins for its turn. */
static void a_descheduled_lcore(void **state)
{
	struct scene scene = scene_create(state, (struct wpl_engine_opts){0}, 3,
	                                  (const char *[]){"batch.max_packets", "1", NULL});
	uint32_t *hold;

	skip_unless_on_cpu(&scene);
	hold = scene_provoke(&scene, PROBE_DOZE);
	scene_send(&scene, 0, 10);
	rig_start(scene.rig);
	outlast_the_timeout(&scene);
	scene_release(hold);
	expect_no_alarm(&scene, 11);
}

static void stop_the_process(uint32_t ms)
{
	pid_t parent = getpid(), child = fork();
	int status;

	if (!child) {
		kill(parent, SIGSTOP);
		usleep(ms * 1000);
		_exit(kill(parent, SIGCONT));
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

/* The timeout is long, so that the test has time to stop and to go on. */
static void a_stopped_process(void **state)
{
	struct scene scene = scene_create(state, (struct wpl_engine_opts){0}, 1,
	                                  (const char *[]){"fault.timeout_ms", "1500", NULL});
	uint32_t *hold = scene_provoke(&scene, PROBE_HANG);

	rig_start(scene.rig);
	scene_await_counter(&scene, "received", 1);
	usleep(20000);
	stop_the_process(1600);
	usleep(20000);
	scene_release(hold);
	expect_no_alarm(&scene, 1);
}

/* The data path waits for the rest of an edit, whose thread has no CPU. */
static void an_edit_that_is_held_up(void **state)
{
	struct scene scene = scene_create(state, (struct wpl_engine_opts){0}, 1, NULL);
	const struct wpl_frame *frame = &scene.engine->frame;

	if (*state == scene_real)
		skip_unless_on_cpu(&scene);
	rig_start(scene.rig);
	if (scene.on_cpu)
		wpl_gate_close(frame);
	else
		wpl_store(&frame->mailbox->patches_whole, 1);
	scene_send(&scene, 0, 10);
	outlast_the_timeout(&scene);
	if (scene.on_cpu)
		wpl_gate_open(frame);
	else
		wpl_store(&frame->mailbox->patches_whole, 0);
	expect_no_alarm(&scene, 10);
}

static void a_gpu_that_another_process_has(void **state)
{
	struct scene scene = scene_create(state, (struct wpl_engine_opts){0}, 1, NULL);

	simulate_another_process(true);
	rig_start(scene.rig);
	scene_send(&scene, 0, 10);
	outlast_the_timeout(&scene);
	assert_int_equal(rig_counter(scene.engine, "forwarded"), 0);
	simulate_another_process(false);
	expect_no_alarm(&scene, 10);
}

static uint64_t cpu_time_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

static bool serve_job_slowly(const struct wpl_cpu_team *team, const struct wpl_lane_view *lane)
{
	if (wpl_load(&lane->state->backlog.value))
		for (uint64_t until = cpu_time_ms() + 250; cpu_time_ms() < until;)
			continue;
	return probe_catalog.serve_job(team, lane);
}

static void a_slow_job(void **state)
{
	struct wpl_catalog catalog = probe_catalog;
	struct scene scene;

	catalog.serve_job = serve_job_slowly;
	scene = scene_create(state, (struct wpl_engine_opts){.catalog = &catalog}, 1, NULL);
	skip_unless_on_cpu(&scene);
	rig_load(scene.engine, "slow", NULL);
	rig_start(scene.rig);
	scene_provoke(&scene, PROBE_JOB);
	expect_no_alarm(&scene, 1);
}

static void a_slow_slice_of_an_ordered_engine(void **state)
{
	struct scene scene = scene_create(state, (struct wpl_engine_opts){.ordered = true}, 1,
	                                  (const char *[]){"fault.timeout_ms", "10", NULL});
	uint8_t bytes[64] = {[PROBE_OP] = PROBE_HANG, [PROBE_HOLD] = 1};
	struct wpl_input input = {.mbuf = rig_mbuf(scene.rig->pool, bytes, sizeof(bytes)),
	                          .link = WPL_LINK_ETHERNET};
	uint32_t *hold = rte_pktmbuf_mtod_offset(input.mbuf, uint32_t *, PROBE_HOLD);

	rig_ok(scene.engine, wpl_engine_add_link(scene.engine, input.link));
	rig_submit(scene.rig, input);
	rig_ok(scene.engine, wpl_engine_flush(scene.engine, 0));
	outlast_the_timeout(&scene);
	scene_release(hold);
	rig_finish(scene.rig);
	assert_int_equal(scene.rig->n_events, 0);
	assert_int_equal(rig_counter(scene.engine, "forwarded"), 1);
	rig_destroy(scene.rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(a_descheduled_lcore, real),
		SCENE_TEST(a_slow_job, real),
		SCENE_TEST(a_slow_slice_of_an_ordered_engine, real),
		SCENE_TEST(an_edit_that_is_held_up, real),
		SCENE_TEST(a_stopped_process, real),
		SCENE_TEST(an_edit_that_is_held_up, simulated),
		SCENE_TEST(a_stopped_process, simulated),
		SCENE_TEST(a_gpu_that_another_process_has, simulated),
	};

	return cmocka_run_group_tests_name(rig_init(), tests, scene_set_up, NULL);
}
