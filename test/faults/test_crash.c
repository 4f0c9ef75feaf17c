/* SPDX-License-Identifier: BSD-3-Clause */

/* A kernel that traps. That ends CUDA for the process, so the test has a program of its own. */
#include <string.h>

#include "scene.h"

static void a_crash_is_noticed_unasked_and_traffic_follows_on_fault(void **state)
{
	struct scene scene = scene_create(
		state, (struct wpl_engine_opts){0}, 2,
		(const char *[]){"on_fault", "forward", "fault.timeout_ms", "0", NULL});

	rig_start(scene.rig);
	scene_send(&scene, 0, 10);
	scene_expect_sent(&scene, 1, 10);
	scene_provoke(&scene, PROBE_TRAP);
	scene_expect_failure(&scene, "the kernel crashed");
	rig_destroy(scene.rig);
}

int main(void)
{
	const char *engine = rig_init();
	const struct CMUnitTest real[] = {
		SCENE_TEST(a_crash_is_noticed_unasked_and_traffic_follows_on_fault, real)};
	const struct CMUnitTest simulated[] = {
		SCENE_TEST(a_crash_is_noticed_unasked_and_traffic_follows_on_fault, simulated)};

	/* A crash of the cpu engine is one of the process. */
	if (!strcmp(engine, "cpu"))
		return cmocka_run_group_tests_name(engine, simulated, scene_set_up, NULL);
	return cmocka_run_group_tests_name(engine, real, scene_set_up, NULL);
}
