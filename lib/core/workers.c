/* SPDX-License-Identifier: BSD-3-Clause */

/* The engine's lcores: who does what, and their loop. */
#include <stdlib.h>
#include <unistd.h>

#include <rte_launch.h>
#include <rte_lcore.h>

#include "core/bypass.h"
#include "core/workers.h"

/* Empty rounds before an lcore offers its CPU to another thread; without ports, before it sleeps.
 */
#define ROUNDS_BEFORE_YIELD 4096u
#define ROUNDS_BEFORE_SLEEP 256u
#define SLEEP_US 50
/* How long a failed engine waits for an lcore to come out of the data path. */
#define STUCK_NS 200000000u

/* Call the data path in the heartbeat's sight, unless `worker` is NULL. */
static bool call(struct wpl_worker *worker,
                 bool (*step)(const struct wpl_cpu_team *team, const struct wpl_lane_view *lane),
                 const struct wpl_cpu_team *team, const struct wpl_lane *lane)
{
	bool worked;

	if (!worker)
		return step(team, &lane->view);
	if (wpl_load(&worker->engine->drained))
		return false;
	wpl_store(&worker->call_lane, lane->view.index);
	wpl_store(&worker->call, wpl_load(&worker->call) + WPL_CALL_STEP + WPL_CALL_INSIDE);
	worked = step(team, &lane->view);
	wpl_fetch_sub(&worker->call, WPL_CALL_INSIDE);
	/* Acquire: pairs with the end of wpl_worker_relieve(). */
	while (unlikely(wpl_load(&worker->call) & WPL_CALL_RELIEVED))
		sched_yield();
	return worked;
}

static bool serve(struct wpl_worker *worker, const struct wpl_cpu_team *team,
                  const struct wpl_lane *lane)
{
	const struct wpl_catalog *catalog = lane->engine->opts.catalog;
	bool worked = call(worker, catalog->serve_slice, team, lane);

	/* As many jobs as a slice can bring, or they would pile up behind a busy lane. */
	for (uint32_t i = 0;
	     lane->view.jobs && i < WPL_SLICE && call(worker, catalog->serve_job, team, lane); i++)
		worked = true;
	return worked;
}

static __thread const struct wpl_engine *working_for;

bool wpl_serve(const struct wpl_cpu_team *team, const struct wpl_lane *lane)
{
	return serve(NULL, team, lane);
}

static bool receive(const struct wpl_worker *worker)
{
	struct wpl_engine *engine = worker->engine;
	bool sound = wpl_load(&engine->health) == WPL_SOUND, worked = false;

	for (uint64_t lanes = worker->receives; lanes; lanes &= lanes - 1) {
		struct wpl_lane *lane = engine->lanes[wpl_lowest_bit(lanes)];

		worked |= likely(sound) ? wpl_rx_step(lane) : wpl_bypass_receive(lane);
	}
	return worked;
}

static bool transmit(const struct wpl_worker *worker)
{
	bool worked = false;

	for (uint64_t lanes = worker->sends; lanes; lanes &= lanes - 1) {
		struct wpl_lane *lane = worker->engine->lanes[wpl_lowest_bit(lanes)];

		worked |= wpl_tx_step(lane);
		worked |= wpl_bypass_send(lane);
	}
	return worked;
}

bool wpl_worker_relieve(struct wpl_worker *worker, uint32_t stuck_call)
{
	bool worked;

	if (!wpl_compare_swap(&worker->call, stuck_call, stuck_call | WPL_CALL_RELIEVED))
		return false;
	worked = receive(worker);
	worked |= transmit(worker);
	wpl_fetch_sub(&worker->call, WPL_CALL_RELIEVED);
	return worked;
}

static void rest(const struct wpl_engine *engine, uint32_t idle_rounds)
{
	if (engine->n_attached) {
		if (idle_rounds % ROUNDS_BEFORE_YIELD == 0)
			sched_yield();
	} else if (idle_rounds < ROUNDS_BEFORE_SLEEP) {
		sched_yield();
	} else {
		usleep(SLEEP_US);
	}
}

static int work(void *argument)
{
	struct wpl_worker *worker = argument;
	struct wpl_engine *engine = worker->engine;
	uint32_t idle_rounds = 0;

	working_for = engine->first_site;
	pthread_getcpuclockid(pthread_self(), &worker->cpu_clock);
	for (;;) {
		bool worked = receive(worker);

		for (uint64_t lanes = worker->serves; lanes; lanes &= lanes - 1)
			worked |= serve(worker, worker->team, engine->lanes[wpl_lowest_bit(lanes)]);
		/* Here, because a stop may have given up on this lcore while it served. */
		if (wpl_load(&engine->drained))
			break;
		worked |= transmit(worker);
		idle_rounds = worked ? 0 : idle_rounds + 1;
		if (idle_rounds)
			rest(engine, idle_rounds);
	}
	working_for = NULL;
	wpl_store(&worker->ended, 1);
	return 0;
}

int wpl_workers_check(const struct wpl_engine *engine, const unsigned int *lcores,
                      uint32_t n_lcores)
{
	if (n_lcores && !lcores)
		return wpl_fail(-EINVAL, "the lcores are NULL");
	if (engine->n_attached && !n_lcores)
		return wpl_fail(-EINVAL,
		                "ports need a worker lcore: give the EAL at least two (-l 0-1)");
	for (uint32_t i = 0; i < n_lcores; i++) {
		if (lcores[i] >= RTE_MAX_LCORE || !rte_lcore_is_enabled(lcores[i]) ||
		    lcores[i] == rte_get_main_lcore())
			return wpl_fail(-EINVAL, "lcore %u is not a worker of the EAL", lcores[i]);
		if (rte_eal_get_lcore_state(lcores[i]) != WAIT)
			return wpl_fail(-EBUSY, "lcore %u is busy", lcores[i]);
		for (uint32_t other = 0; other < i; other++)
			if (lcores[other] == lcores[i])
				return wpl_fail(-EINVAL, "lcore %u is named twice", lcores[i]);
	}
	return 0;
}

static void share_out(const struct wpl_engine *engine, struct wpl_worker *workers, uint32_t count)
{
	uint32_t lanes = engine->opts.lanes;
	uint64_t all = lanes < WPL_MAX_LANES ? ((uint64_t)1 << lanes) - 1 : UINT64_MAX;
	bool apart = !engine->teams && count >= 2 * lanes;

	for (uint32_t lane = 0; engine->n_attached && lane < lanes; lane++) {
		workers[apart ? 2 * lane : lane % count].receives |= (uint64_t)1 << lane;
		workers[apart ? 2 * lane + 1 : lane % count].sends |= (uint64_t)1 << lane;
	}
	for (uint32_t i = 0; engine->teams && i < count; i++) {
		workers[i].team = &engine->teams[i];
		workers[i].serves = workers[i].receives ? workers[i].receives : all;
	}
}

int wpl_workers_launch(struct wpl_engine *engine, const unsigned int *lcores, uint32_t n_lcores)
{
	if (!n_lcores)
		return 0;
	engine->workers =
		aligned_alloc(_Alignof(struct wpl_worker), n_lcores * sizeof(*engine->workers));
	if (!engine->workers)
		return wpl_fail(-ENOMEM, "out of memory");
	memset(engine->workers, 0, n_lcores * sizeof(*engine->workers));
	share_out(engine, engine->workers, n_lcores);
	for (; engine->n_workers < n_lcores; engine->n_workers++) {
		struct wpl_worker *worker = &engine->workers[engine->n_workers];

		if (!(worker->receives | worker->serves | worker->sends))
			break;
		worker->engine = engine;
		worker->lcore = lcores[engine->n_workers];
		if (rte_eal_remote_launch(work, worker, worker->lcore))
			return wpl_fail(-EBUSY, "lcore %u is busy", worker->lcore);
	}
	return 0;
}

bool wpl_on_worker(const struct wpl_engine *engine)
{
	return working_for == engine;
}

void wpl_workers_join(struct wpl_engine *engine, bool may_be_stuck)
{
	uint64_t give_up_ns = may_be_stuck ? wpl_clock_ns() + STUCK_NS : UINT64_MAX;
	bool all = true;

	wpl_store(&engine->drained, 1);
	for (uint32_t i = 0; i < engine->n_workers; i++) {
		struct wpl_worker *worker = &engine->workers[i];

		while (!wpl_load(&worker->ended) && (wpl_clock_ns() < give_up_ns ||
		                                     !(wpl_load(&worker->call) & WPL_CALL_INSIDE)))
			usleep(SLEEP_US);
		all &= wpl_load(&worker->ended);
	}
	if (!all)
		return;
	for (; engine->n_workers; engine->n_workers--) {
		unsigned int lcore = engine->workers[engine->n_workers - 1].lcore;

		/* The EAL's own wait spins, and the lcore may share this CPU. */
		while (rte_eal_get_lcore_state(lcore) != WAIT)
			usleep(SLEEP_US);
		rte_eal_wait_lcore(lcore);
	}
	free(engine->workers);
	engine->workers = NULL;
}
