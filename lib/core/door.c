/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A caller marks its side of the lane and then looks whether the engine is open; the stop closes
 * the engine and then looks at the marks. Each needs a full fence between the two. A caller cannot
 * afford one for every 32 packets, so the stop has Linux run it on all threads.
 */
#include "core/door.h"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NAP_US 100
/* Where membarrier is forbidden: far longer than a store stays in a processor's buffer. */
#define SETTLE_US 10000

static int check_form(const struct wpl_engine *engine, enum wpl_form form)
{
	if (engine->n_attached)
		return wpl_fail(-EBUSY, "an engine with ports takes its packets from them");
	if (form == WPL_FORM_INPUTS && engine->opts.burst_ports)
		return wpl_fail(-EBUSY, "an engine with burst_ports takes enqueue and dequeue");
	if (form == WPL_FORM_BURSTS && !engine->opts.burst_ports)
		return wpl_fail(-EBUSY, "an engine without burst_ports takes submit and collect");
	return 0;
}

static int not_running(void)
{
	return wpl_fail(-EBUSY, "the engine is not running");
}

int wpl_lane_enter(const struct wpl_engine *engine, uint32_t index, enum wpl_form form,
                   enum wpl_side side, struct wpl_lane **lane)
{
	uint32_t *door;
	int error;

	*lane = NULL;
	if (!engine)
		return wpl_fail(-EINVAL, "the engine is NULL");
	if (index >= engine->opts.lanes)
		return wpl_fail(-EINVAL, "there is no lane %u", index);
	if (!wpl_load(&engine->open)) /* acquire: pairs with the end of wpl_engine_start() */
		return not_running();
	error = check_form(engine, form);
	if (error)
		return error;
	if (wpl_load(&engine->failed))
		return wpl_health_check(engine->lanes[index]->engine);

	/* This finds most callers that share a lane, though not two that come at one instant. */
	door = wpl_lane_door(engine->lanes[index], side);
	if (wpl_load(door))
		return wpl_fail(-EBUSY, "lane %u is in use by another call", index);
	wpl_store(door, 1);
	if (engine->opts.burst_ports)
		__atomic_signal_fence(__ATOMIC_SEQ_CST);
	else
		__atomic_exchange_n(door, 1, __ATOMIC_SEQ_CST);
	if (!__atomic_load_n(&engine->open, __ATOMIC_SEQ_CST)) {
		wpl_store(door, 0);
		return not_running();
	}
	*lane = engine->lanes[index];
	return 0;
}

bool wpl_lane_serve_inside(struct wpl_lane *lane, uint32_t *steps)
{
	const struct wpl_engine *engine = lane->engine;

	if (!engine->teams || engine->n_workers || !*steps ||
	    !wpl_serve(&engine->teams[lane->view.index], lane))
		return false;
	--*steps;
	return true;
}

void wpl_doors_close(struct wpl_engine *engine)
{
	__atomic_store_n(&engine->open, 0, __ATOMIC_SEQ_CST);
	if (engine->opts.burst_ports && syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0))
		usleep(SETTLE_US);
	for (uint32_t i = 0; i < engine->opts.lanes; i++)
		while (wpl_load(&engine->lanes[i]->rx.entered) ||
		       wpl_load(&engine->lanes[i]->tx.entered))
			usleep(NAP_US);
}
