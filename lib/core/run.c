/* SPDX-License-Identifier: BSD-3-Clause */

/* Starting, watching and stopping an engine. */
#include <unistd.h>

#include "core/bypass.h"
#include "core/door.h"
#include "core/sites.h"

#define WHY_BYTES 512
/* For the kernel's blocks to start, and for a burst to end at the stop. */
#define PATIENCE_S 30u
#define NAP_US 100

static uint64_t deadline_ns(void)
{
	return wpl_clock_ns() + (uint64_t)PATIENCE_S * 1000000000u;
}

static int open_gpu(struct wpl_engine *engine, char *why)
{
	const struct wpl_kernel *kernel = engine->opts.catalog->kernel;
	uint32_t index = engine->gpu;
	struct wpl_gpu_info info = {.size = sizeof(info)};
	int error = wpl_gpu_describe(index, &info, why, WHY_BYTES);

	if (error)
		return error;
	if (!kernel) {
		snprintf(why, WHY_BYTES, "the modules were built without CUDA: build them with it");
		return -ENODEV;
	}
	error = wpl_cuda_device_open(index, &engine->device, why, WHY_BYTES);
	if (error)
		return error;
	error = engine->device->ops->load(engine->device, kernel, &engine->gpu_capacity,
	                                  &engine->gpu_vacant, why, WHY_BYTES);
	if (error) {
		engine->device->ops->close(engine->device);
		engine->device = NULL;
	} else if (engine->kind == WPL_ENGINE_AUTO) {
		engine->streams = info.watchdog;
	}
	return error;
}

static int open_device(struct wpl_engine *engine)
{
	bool chosen = engine->kind == WPL_ENGINE_AUTO;
	char why[WHY_BYTES];
	int error;

	if (engine->kind != WPL_ENGINE_CPU) {
		error = open_gpu(engine, why);
		if (error && (!chosen || engine->has_gpu_pool))
			return wpl_fail(error, "the %s engine cannot start: %s",
			                wpl_engine_name(engine), why);
		engine->kind = error ? WPL_ENGINE_CPU : WPL_ENGINE_GPU;
		if (error)
			wpl_log(engine, WPL_LOG_INFO, "chose the cpu engine: %s", why);
		else if (chosen && engine->streams)
			wpl_log(engine, WPL_LOG_INFO,
			        "chose the gpu-streams engine: the %s drives a display, whose "
			        "watchdog ends long kernels",
			        engine->device->name);
		else if (chosen)
			wpl_log(engine, WPL_LOG_INFO, "chose the gpu engine: found %s",
			        engine->device->name);
	}
	if (engine->kind == WPL_ENGINE_GPU)
		return 0;
	error = wpl_host_device_open(&engine->device, why, sizeof(why));
	return error ? wpl_fail(error, "the cpu engine cannot start: %s", why) : 0;
}

int wpl_check_kernel(struct wpl_engine *engine)
{
	wpl_health_poll_kernel(engine);
	return wpl_health_check(engine);
}

static int launch_kernel(struct wpl_engine *engine, uint32_t blocks)
{
	uint64_t deadline = deadline_ns();
	char why[WHY_BYTES];
	int error = engine->device->ops->launch(engine->device, engine->opts.catalog->kernel,
	                                        &engine->frame, blocks, &engine->launch, why,
	                                        sizeof(why));

	if (error)
		return wpl_fail(error, "%s", why);
	while (!error && !wpl_load(&engine->frame.mailbox->running)) {
		error = wpl_clock_ns() < deadline
		                ? wpl_check_kernel(engine)
		                : wpl_fail(-EBUSY,
		                           "the %s is busy with other work: lower gpu.blocks",
		                           engine->device->name);
		usleep(NAP_US);
	}
	return error;
}

/* The lanes' streams come before it, and those of the shifts after. */
static uint32_t mail_stream(const struct wpl_engine *engine)
{
	return engine->streams_per_lane * engine->opts.lanes;
}

static int open_streams(struct wpl_engine *engine)
{
	char why[WHY_BYTES];
	int error = engine->device->ops->open_streams(engine->device, engine->opts.catalog->kernel,
	                                              mail_stream(engine) + 1 + WPL_SHIFT_STREAMS,
	                                              &engine->launch, why, sizeof(why));

	return error ? wpl_fail(error, "%s", why) : 0;
}

void wpl_fire_mail(struct wpl_engine *engine)
{
	struct wpl_frame frame = engine->frame;

	frame.errand = WPL_ERRAND_MAIL;
	engine->device->ops->fire(engine->launch, mail_stream(engine), &frame, 1);
}

void wpl_fire_shift(struct wpl_engine *engine)
{
	uint32_t *called = &engine->frame.mailbox->shift_called, shift, turn;
	struct wpl_frame frame;

	if (!engine->launch || !wpl_load(called) || !(shift = wpl_exchange(called, 0)))
		return;
	turn = shift / 2 % WPL_SHIFT_STREAMS;
	frame = engine->frame;
	frame.errand = WPL_ERRAND_JOBS;
	frame.shift = shift;
	frame.first_team = frame.n_teams + turn * engine->shift_blocks;
	engine->device->ops->fire(engine->launch, mail_stream(engine) + 1 + turn, &frame,
	                          engine->shift_blocks);
}

/* End the lcores' loops and the kernel. An abort also ends blocks that are stuck. */
static int halt(struct wpl_engine *engine, enum wpl_command command)
{
	char why[WHY_BYTES];
	int error = 0;

	wpl_heartbeat_stop(engine);
	wpl_workers_join(engine, command == WPL_ABORT);
	if (engine->launch) {
		wpl_store(&engine->frame.mailbox->command, command);
		if (engine->streams && command == WPL_ABORT)
			wpl_fire_mail(engine);
		error = engine->device->ops->join(engine->launch, why, sizeof(why));
		engine->launch = NULL;
	}
	wpl_bypass_abandon(engine);
	for (uint32_t i = 0; engine->chain && i < engine->opts.lanes; i++)
		wpl_lane_abandon(engine->lanes[i]);
	engine->phase = WPL_STOPPED;
	return error && command == WPL_QUIT && !engine->failed ? wpl_fail(error, "%s", why) : error;
}

void wpl_run_release(struct wpl_engine *engine)
{
	if (!engine->device)
		return;
	wpl_bypass_destroy(engine);
	wpl_events_destroy(engine);
	wpl_chain_reap(engine, true);
	engine->chain = NULL;
	for (uint32_t i = 0; i < engine->n_places; i++)
		wpl_rules_unload(engine, engine->places[i].rules);
	wpl_frame_destroy(engine);
	wpl_memory_release(engine);
	engine->device->ops->close(engine->device);
	engine->device = NULL;
}

/* All that takes memory. */
static int furnish(struct wpl_engine *site, uint32_t *blocks)
{
	struct wpl_chain *chain = NULL;
	int error = wpl_pools_register(site);

	if (!error)
		error = wpl_frame_create(site, site->n_lcores, blocks);
	if (!error)
		error = wpl_events_create(site);
	if (!error)
		error = wpl_chain_prepare(site);
	if (!error)
		error = wpl_chain_build(site, &chain);
	if (!error)
		wpl_chain_switch(site, chain);
	return error ? error : wpl_bypass_create(site);
}

/* No site reads a port until all have their kernels. */
static int bring_up(struct wpl_engine *engine)
{
	int error = 0;

	WPL_EACH_SITE(engine, site) {
		uint32_t blocks = 0;

		if (!error && site != engine) {
			site->kind = engine->kind;
			site->streams = engine->streams;
			error = open_device(site);
		}
		if (error)
			break;
		site->phase = WPL_RUNNING;
		wpl_site_announce(site);
		error = wpl_ports_prepare(site);
		if (!error)
			error = furnish(site, &blocks);
		if (!error && blocks)
			error = site->streams ? open_streams(site) : launch_kernel(site, blocks);
	}
	WPL_EACH_SITE(engine, site) {
		if (!error)
			error = wpl_workers_launch(site, site->lcores, site->n_lcores);
		if (!error)
			error = wpl_heartbeat_start(site);
	}
	return error;
}

int wpl_engine_start(struct wpl_engine *engine, const unsigned int *lcores, uint32_t n_lcores)
{
	WPL_CONTROL_CALL(engine);
	int error;

	if (engine->phase != WPL_CREATED)
		return wpl_fail(-EBUSY, "an engine starts only once");
	if (!engine->n_pools)
		return wpl_fail(-EINVAL,
		                "the engine has no pool: call wpl_engine_add_pool() first");
	error = wpl_workers_check(engine, lcores, n_lcores);
	if (!error)
		error = wpl_ports_prepare(engine);
	for (uint32_t i = 0; !error && i < engine->n_places; i++)
		error = wpl_rules_start(engine, engine->places[i].rules);
	if (!error)
		error = wpl_sites_create(engine, lcores, n_lcores);
	if (!error)
		error = open_device(engine);
	if (!error)
		error = bring_up(engine);
	if (!error) {
		wpl_store(&engine->open, 1);
		return 0;
	}
	WPL_EACH_SITE(engine, site) {
		if (site->phase != WPL_RUNNING)
			continue;
		wpl_store(&site->failed, 1);
		halt(site, WPL_QUIT);
	}
	wpl_sites_destroy(engine);
	wpl_run_release(engine);
	return error;
}

static bool has_drained(struct wpl_engine *engine)
{
	bool drained = true;

	for (uint32_t i = 0; i < engine->opts.lanes; i++) {
		struct wpl_lane *lane = engine->lanes[i];

		drained &= lane->io ? wpl_load(&lane->io->drained) != 0 : wpl_lane_discard(lane);
	}
	return drained && !wpl_chain_jobs(engine);
}

/* It changes as bursts are retired and as jobs end. */
static uint32_t mark_progress(struct wpl_engine *engine)
{
	uint32_t count = 0 - wpl_chain_jobs(engine);

	for (uint32_t i = 0; i < engine->opts.lanes; i++)
		count += wpl_load(&engine->lanes[i]->tx.tail);
	return count;
}

static int drain(struct wpl_engine *engine)
{
	uint64_t deadline = deadline_ns();
	uint32_t progress = mark_progress(engine);
	int error;

	while (!(error = wpl_check_kernel(engine)) && !has_drained(engine)) {
		uint32_t before = progress;

		progress = mark_progress(engine);
		if (progress != before) {
			deadline = deadline_ns();
		} else if (wpl_clock_ns() > deadline) {
			wpl_health_set(engine, WPL_FAILED,
			               "packets were still in the engine after %u s", PATIENCE_S);
		}
		wpl_events_drain(engine);
		usleep(NAP_US);
	}
	return error;
}

int wpl_engine_stop(struct wpl_engine *engine)
{
	WPL_CONTROL_CALL(engine);
	int first = 0;

	if (engine->phase != WPL_RUNNING)
		return engine->phase == WPL_STOPPED
		               ? 0
		               : wpl_fail(-EBUSY, "the engine has not started");
	wpl_doors_close(engine);
	WPL_EACH_SITE(engine, site)
		wpl_store(&site->stopping, 1);
	WPL_EACH_SITE(engine, site) {
		int error = drain(site), halted = halt(site, error ? WPL_ABORT : WPL_QUIT);

		wpl_faults_log(site);
		first = first ? first : error ? error : halted;
	}
	return first;
}

int wpl_engine_check(struct wpl_engine *engine)
{
	WPL_CONTROL_CALL(engine);
	int error = 0;

	WPL_EACH_SITE(engine, site) {
		wpl_faults_log(site);
		error = error ? error : wpl_check_kernel(site);
	}
	if (error || engine->phase != WPL_RUNNING)
		return error;
	WPL_EACH_SITE(engine, site) {
		wpl_chain_reap(site, false);
		wpl_schedule_tune(site);
		wpl_shedding_tune(site);
	}
	return wpl_stages_tend(engine);
}
