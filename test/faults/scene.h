/* SPDX-License-Identifier: BSD-3-Clause */

/* An engine between ring ports 0 and 1, with a stage that packets can make hang or trap. */
#ifndef TEST_FAULTS_SCENE_H
#define TEST_FAULTS_SCENE_H

#include "core/probe/rings.h"

/* A test's state: the engine under test, or the gpu engine on a simulated GPU. */
extern char scene_real[], scene_simulated[];

#define SCENE_TEST(function, side)                                                                 \
	{                                                                                          \
#function " (" #side ")", function, NULL, NULL, scene_##side                       \
	}

struct scene {
	struct rig *rig;
	struct wpl_engine *engine;
	bool on_cpu;
	uint32_t timeout_ms;
	uint32_t n_events_seen;
	uint32_t serial;
};

/* A group's set-up. */
int scene_set_up(void **state);

/*
 * Loaded, and not yet started. `settings` are KEY, VALUE, ..., NULL, or NULL. Skips a simulated
 * test where there is a real GPU to test.
 */
struct scene scene_create(void **state, struct wpl_engine_opts opts, uint32_t workers,
                          const char *const *settings);

/* Let packets arrive at a port. Their serials run on from those before. */
void scene_send(struct scene *scene, uint16_t port, uint32_t count);

/* Let one packet with this op arrive at port 0. A hang lasts until scene_release() of the result.
 */
uint32_t *scene_provoke(struct scene *scene, enum probe_op op);
void scene_release(uint32_t *hold);

/* Wait until the last `count` packets have left by a port, and nothing else has. */
void scene_expect_sent(struct scene *scene, uint16_t port, uint32_t count);

/* Wait for the next event, which must be this fault, and for the lcores to act on it. */
const char *scene_expect_event(struct scene *scene, const char *name);

void scene_await_counter(const struct scene *scene, const char *name, uint64_t value);

/* After a failure: the engine must give this cause, forward what arrives, and stop. */
void scene_expect_failure(struct scene *scene, const char *cause);

#endif
