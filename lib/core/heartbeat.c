/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The thread that watches a live engine. It takes no control lock, so neither a slow reload nor an
 * application that is busy elsewhere delays it.
 */
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/lane.h"
#include "core/watch.h"

#define NS_PER_MS 1000000u
#define BEAT_NS ((uint64_t)5 * NS_PER_MS)
/* A beat that comes later counts for no more: the whole process may have been stopped. */
#define LONGEST_BEAT_NS (2 * BEAT_NS)
#define NAP_US 100

/* What fault.timeout_ms=auto means. With two beats, this makes less than 100 ms. */
#define TIMEOUT_MS 80u

struct wpl_heartbeat {
	struct wpl_engine *engine;
	struct wpl_watch watch; /* if stalls are looked for */
	pthread_t thread;
	uint32_t quit;
};

/* compute-sanitizer and NVIDIA's profilers slow a kernel by any factor. */
static bool is_under_a_cuda_tool(void)
{
	return getenv("CUDA_INJECTION64_PATH") || getenv("NV_SANITIZER_INJECTION_PORT_BASE");
}

/* What the settings let a burst wait for its jobs, beyond what a single slice may by default. */
static uint64_t count_waits_ms(const struct wpl_engine *engine)
{
	const struct wpl_frame *frame = &engine->frame;

	if (!frame->n_jobs)
		return 0;
	return (((frame->hold_after_ns + WPL_PACE_NS) << frame->slice_bits) - WPL_PACE_NS) /
	       NS_PER_MS;
}

static uint64_t timeout_ms_of(const struct wpl_engine *engine)
{
	uint64_t asked = engine->values[WPL_SET_FAULT_TIMEOUT_MS];

	if (engine->teams && !engine->n_workers)
		return 0; /* the application's own thread does the work */
	if (asked != WPL_SETTING_AUTO)
		return asked;
	/* Other work on a shared GPU may keep a launch waiting for any time. */
	return !engine->teams && (engine->streams || is_under_a_cuda_tool())
	               ? 0
	               : TIMEOUT_MS + count_waits_ms(engine);
}

static void judge(struct wpl_watch *watch, uint64_t elapsed_ns)
{
	struct wpl_engine *engine = watch->engine;
	const struct wpl_watched *worst = wpl_watch_look(watch, elapsed_ns);
	uint32_t index = (uint32_t)(worst - watch->watched);
	const char *what = engine->teams ? "lcore" : "lane";
	uint32_t which = engine->teams ? engine->workers[index].lcore : engine->first_lane + index;
	uint64_t stuck_ms = worst->stuck_ns / NS_PER_MS;
	uint32_t health = wpl_load(&engine->health);

	if (worst->stuck_ns < watch->timeout_ns) {
		if (health == WPL_STALLED)
			wpl_health_set(engine, WPL_SOUND, "the engine has resumed");
	} else if (health == WPL_SOUND) {
		wpl_tally_one(&engine->lanes[0]->rx.counts[WPL_C_STALLS]);
		wpl_health_set(engine, WPL_STALLED,
		               "the engine has stalled: %s %u has made no progress for %" PRIu64
		               " ms",
		               what, which, stuck_ms);
	} else if (worst->stuck_ns - watch->timeout_ns >=
	           engine->values[WPL_SET_FAULT_PATIENCE_MS] * NS_PER_MS) {
		wpl_health_set(engine, WPL_FAILED,
		               "the engine hangs: %s %u has made no progress for %" PRIu64 " ms",
		               what, which, stuck_ms);
	}
}

/* The lcores of the cpu engine also serve the ports, so those that are stuck need a stand-in. */
static bool relieve_lcores(const struct wpl_watch *watch)
{
	bool worked = false;

	for (uint32_t i = 0; i < watch->count; i++)
		if (watch->watched[i].same)
			worked |= wpl_worker_relieve(&watch->engine->workers[i],
			                             (uint32_t)watch->watched[i].work);
	return worked;
}

static void await_beat(const struct wpl_heartbeat *heartbeat)
{
	const struct wpl_engine *engine = heartbeat->engine;
	uint64_t until_ns = wpl_clock_ns() + BEAT_NS;

	if (!engine->teams || wpl_load(&engine->health) == WPL_SOUND) {
		usleep(BEAT_NS / 1000);
		return;
	}
	while (wpl_clock_ns() < until_ns)
		if (!relieve_lcores(&heartbeat->watch))
			usleep(NAP_US);
}

static void *beat(void *argument)
{
	struct wpl_heartbeat *heartbeat = argument;
	uint64_t last_ns = wpl_clock_ns();

	while (!wpl_load(&heartbeat->quit)) {
		uint64_t now_ns = wpl_clock_ns();

		wpl_health_poll_kernel(heartbeat->engine);
		wpl_fire_shift(heartbeat->engine); /* the lanes may not be polled */
		if (heartbeat->watch.count)
			judge(&heartbeat->watch, RTE_MIN(now_ns - last_ns, LONGEST_BEAT_NS));
		last_ns = now_ns;
		await_beat(heartbeat);
	}
	return NULL;
}

/* Signals are the application's, so the thread starts with all of them blocked. */
static int spawn(struct wpl_heartbeat *heartbeat)
{
	sigset_t all, before;
	int error;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	error = pthread_create(&heartbeat->thread, NULL, beat, heartbeat);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (error)
		return wpl_fail(-error, "cannot start the heartbeat's thread: %s", strerror(error));
	pthread_setname_np(heartbeat->thread, "wpl-heartbeat");
	return 0;
}

static void destroy(struct wpl_heartbeat *heartbeat)
{
	wpl_watch_free(&heartbeat->watch);
	free(heartbeat);
}

int wpl_heartbeat_start(struct wpl_engine *engine)
{
	uint64_t timeout_ms = timeout_ms_of(engine);
	struct wpl_heartbeat *heartbeat;
	int error = 0;

	/* An ordered engine has all the time it needs, and its reader finds a crash. */
	if (engine->opts.ordered || (!timeout_ms && !engine->launch))
		return 0;
	heartbeat = calloc(1, sizeof(*heartbeat));
	if (!heartbeat)
		return wpl_fail(-ENOMEM, "out of memory");
	heartbeat->engine = engine;
	if (timeout_ms)
		error = wpl_watch_init(&heartbeat->watch, engine, timeout_ms * NS_PER_MS);
	if (!error)
		error = spawn(heartbeat);
	if (error)
		destroy(heartbeat);
	else
		engine->heartbeat = heartbeat;
	return error;
}

void wpl_heartbeat_stop(struct wpl_engine *engine)
{
	if (!engine->heartbeat)
		return;
	wpl_store(&engine->heartbeat->quit, 1);
	pthread_join(engine->heartbeat->thread, NULL);
	destroy(engine->heartbeat);
	engine->heartbeat = NULL;
}
