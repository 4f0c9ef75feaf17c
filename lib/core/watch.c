/* SPDX-License-Identifier: BSD-3-Clause */

#include "core/watch.h"

#include <stdlib.h>

#include <rte_cycles.h>

#include "core/lane.h"
#include "dp/gate.h"

/* The cpu engine runs jobs, which may be slow, on its lcores and even in the midst of a slice. */
#define JOB_ALLOWANCE 10u
/* A kernel that does not run at all may be waiting for the GPU, or the GPU may have died. */
#define ABSENCE_ALLOWANCE 50u

int wpl_watch_init(struct wpl_watch *watch, struct wpl_engine *engine, uint64_t timeout_ns)
{
	*watch = (struct wpl_watch){
		.engine = engine,
		.timeout_ns = timeout_ns,
		.count = engine->teams ? engine->n_workers : engine->opts.lanes,
	};
	watch->watched = calloc(watch->count, sizeof(*watch->watched));
	return watch->watched ? 0 : wpl_fail(-ENOMEM, "out of memory");
}

void wpl_watch_free(struct wpl_watch *watch)
{
	free(watch->watched);
}

static void note_work(struct wpl_watched *watched, uint64_t work)
{
	watched->same = work && work == watched->work;
	watched->work = work;
	if (!watched->same)
		watched->stuck_ns = 0;
}

/* The gate of the lane's oldest unfinished burst, which has that burst's number; or 0. */
static uint64_t oldest_burst(const struct wpl_lane *lane)
{
	uint32_t tail = wpl_load(&lane->tx.tail);
	/* The lcore may be yet to make the launch for its last burst. */
	uint32_t head = wpl_load(lane->engine->streams ? &lane->rx.launches : &lane->rx.head);
	uint32_t count = (int32_t)(head - tail) > 0 ? wpl_min(head - tail, lane->depth) : 0;

	for (uint32_t i = 0; i < count; i++) {
		const struct wpl_burst *burst = &lane->view.bursts[(tail + i) & (lane->depth - 1)];
		uint64_t gate = wpl_load64(&burst->gate.both);

		if ((uint32_t)gate == WPL_STATUS_READY)
			return gate;
	}
	return 0;
}

/* Whether the kernel has been applying an edit, or awaits the rest of one. */
static bool is_patching(struct wpl_watch *watch)
{
	const struct wpl_mailbox *mailbox = watch->engine->frame.mailbox;
	uint32_t before = watch->patches_done;
	uint32_t sent = wpl_load(&mailbox->patches_sent);

	watch->patches_done = wpl_load(&mailbox->patches_done);
	return watch->patches_done != before ||
	       (watch->patches_done == sent && wpl_load(&mailbox->patches_whole) != sent);
}

static uint64_t count_gpu_time(struct wpl_watch *watch, uint64_t elapsed_ns)
{
	uint32_t before_us = watch->awake_us;
	uint64_t awake_ns;

	watch->awake_us = wpl_load(&watch->engine->frame.mailbox->awake_us);
	awake_ns = (uint64_t)(watch->awake_us - before_us) * 1000;
	return awake_ns ? RTE_MIN(awake_ns, elapsed_ns + (uint64_t)WPL_AWAKE_STEP_US * 1000)
	                : elapsed_ns / ABSENCE_ALLOWANCE;
}

static void look_at_lanes(struct wpl_watch *watch, uint64_t elapsed_ns)
{
	if (!watch->engine->streams)
		elapsed_ns = count_gpu_time(watch, elapsed_ns);
	if (is_patching(watch))
		elapsed_ns = 0;
	for (uint32_t i = 0; i < watch->count; i++) {
		note_work(&watch->watched[i], oldest_burst(watch->engine->lanes[i]));
		if (watch->watched[i].same)
			watch->watched[i].stuck_ns += elapsed_ns;
	}
}

/* Returns how much CPU time the lcore has had in the call that it was in at the last look. */
static uint64_t look_at_lcore(struct wpl_watched *watched, const struct wpl_worker *worker)
{
	uint32_t call = wpl_load(&worker->call);
	uint64_t before_ns = watched->cpu_ns;
	struct timespec now;

	note_work(watched, call & WPL_CALL_INSIDE ? call : 0);
	if (watched->work && !clock_gettime(worker->cpu_clock, &now))
		watched->cpu_ns = (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
	return watched->same ? watched->cpu_ns - before_ns : UINT64_MAX;
}

static bool may_be_in_a_job(const struct wpl_worker *worker)
{
	const struct wpl_lane *lane = worker->engine->lanes[wpl_load(&worker->call_lane)];

	return wpl_load(&lane->view.state->backlog.value);
}

static void look_at_lcores(struct wpl_watch *watch, uint64_t elapsed_ns)
{
	const struct wpl_engine *engine = watch->engine;

	for (uint32_t i = 0; i < watch->count; i++) {
		uint64_t had_ns = look_at_lcore(&watch->watched[i], &engine->workers[i]);

		elapsed_ns = RTE_MIN(elapsed_ns, had_ns);
	}
	if (wpl_load(&engine->frame.shared->gate_closed.value) && wpl_gate_is_clear(&engine->frame))
		return;
	for (uint32_t i = 0; i < watch->count; i++) {
		struct wpl_watched *watched = &watch->watched[i];

		if (!watched->same)
			continue;
		if (watched->stuck_ns < watch->timeout_ns && may_be_in_a_job(&engine->workers[i]))
			watched->stuck_ns += elapsed_ns / JOB_ALLOWANCE;
		else
			watched->stuck_ns += elapsed_ns;
	}
}

const struct wpl_watched *wpl_watch_look(struct wpl_watch *watch, uint64_t elapsed_ns)
{
	const struct wpl_watched *longest = watch->watched;

	if (watch->engine->teams)
		look_at_lcores(watch, elapsed_ns);
	else
		look_at_lanes(watch, elapsed_ns);
	for (uint32_t i = 1; i < watch->count; i++)
		if (watch->watched[i].stuck_ns > longest->stuck_ns)
			longest = &watch->watched[i];
	return longest;
}
