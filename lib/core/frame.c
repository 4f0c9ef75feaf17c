/* SPDX-License-Identifier: BSD-3-Clause */

/* Sizing and allocating what the data path runs on: lanes, teams, counters and the mailbox. */
#include <stdlib.h>

#include <rte_random.h>

#include "core/ports.h"
#include "core/sites.h"

/* On the GPU, teams share this many copies of each counter, so that a popular rule is no
 * bottleneck. */
#define GPU_COPIES 8u
#define STRANDS_PER_JOB 4u
#define LANE_JOBS 16384u
/*
 * Over all lanes. A warp takes a flow's packets far more slowly than a burst of them arrives, so
 * only a long queue holds enough different flows to keep all warps busy.
 */
#define GPU_LOOSE_JOBS (1u << 20)
/* In a block. */
#define GPU_GROUPS (WPL_SLICE / 32)

/* With one or two live lanes, each has many small bursts in flight and on their way. */
static uint32_t depth_of(const struct wpl_engine *engine)
{
	uint64_t asked = engine->values[WPL_SET_DEPTH];

	if (asked != WPL_SETTING_AUTO)
		return rte_align32pow2((uint32_t)asked);
	return engine->opts.lanes <= 2 && !engine->opts.ordered && engine->kind != WPL_ENGINE_CPU
	               ? 64
	               : 32;
}

static uint32_t poll_ahead_of(const struct wpl_engine *engine)
{
	uint64_t asked = engine->values[WPL_SET_POLL_AHEAD];

	return asked == WPL_SETTING_AUTO ? wpl_max(16 / engine->opts.lanes, 4) : (uint32_t)asked;
}

bool wpl_holds_packets(const struct wpl_engine *engine)
{
	for (uint32_t i = 0; i < engine->n_places; i++)
		if ((engine->places[i].module->flags & WPL_MODULE_DEFERS) &&
		    !engine->places[i].rules->compiled.jobs_are_loose)
			return true;
	return false;
}

static uint32_t count_jobs(const struct wpl_engine *engine)
{
	uint64_t asked = engine->values[WPL_SET_JOBS_MAX];

	if (!wpl_count_stages(engine, WPL_MODULE_DEFERS))
		return 0;
	/*
	 * An ordered lane never turns a job away, and twice the room keeps its search short.
	 * However small its bursts, a tick may bring a whole slice of ghosts.
	 */
	if (engine->opts.ordered)
		return rte_align32pow2(2 * depth_of(engine) *
		                       wpl_max(wpl_burst_packets(engine), WPL_SLICE));
	if (asked != WPL_SETTING_AUTO)
		return rte_align32pow2((uint32_t)asked);
	if (engine->kind == WPL_ENGINE_CPU)
		return LANE_JOBS;
	return wpl_max(rte_align32prevpow2(GPU_LOOSE_JOBS / engine->opts.lanes), LANE_JOBS);
}

uint32_t wpl_most_held(const struct wpl_engine *engine)
{
	return engine->values[WPL_SET_JOBS_MAX] == WPL_SETTING_AUTO ? LANE_JOBS
	                                                            : count_jobs(engine);
}

uint32_t wpl_engine_mbufs_needed(const struct wpl_engine *engine)
{
	uint32_t in_lane;

	if (!engine)
		return 0;
	/* One burst more than the list holds: the one that is being sent or collected. */
	in_lane = (depth_of(engine) + 1) * wpl_burst_packets(engine);
	if (!engine->opts.ordered)
		in_lane += 2 * WPL_MAX_PORT_BURST +
		           (wpl_holds_packets(engine) ? wpl_most_held(engine) : 0) +
		           (engine->opts.lanes > 1 ? WPL_INBOX_PACKETS : 0);
	return in_lane * engine->opts.lanes * wpl_sites_of_pool(engine);
}

static bool rewrites_whole_packets(const struct wpl_engine *engine)
{
	for (uint32_t i = 0; i < engine->n_places; i++)
		if ((engine->places[i].module->flags & WPL_MODULE_REWRITES) &&
		    engine->places[i].rules->compiled.fetch_bytes == WPL_FETCH_ALL)
			return true;
	return false;
}

/* Where whole packets go back, reads wait behind writes, and more must be in flight. */
static uint32_t read_window_of(const struct wpl_engine *engine)
{
	uint64_t kb = engine->values[WPL_SET_READ_WINDOW_KB];

	if (kb == WPL_SETTING_AUTO)
		kb = rewrites_whole_packets(engine) ? 1024 : 512;
	return (uint32_t)kb * 1024;
}

static void describe(struct wpl_engine *engine)
{
	const uint64_t *values = engine->values;
	struct wpl_frame *frame = &engine->frame;

	*frame = (struct wpl_frame){
		.drain_events = wpl_events_drain,
		.engine = engine,
		.deadline_ns = values[WPL_SET_GPU_DEADLINE_S] * 1000000000u,
		.hold_after_ns = values[WPL_SET_HOLD_AFTER_US] * 1000,
		.hash_key = rte_rand(),
		.n_lanes = engine->opts.lanes,
		.depth = depth_of(engine),
		.slice_bits = rte_log2_u32((wpl_burst_packets(engine) + WPL_SLICE - 1) / WPL_SLICE),
		.burst_packets = wpl_burst_packets(engine),
		.n_jobs = count_jobs(engine),
		.n_strands = count_jobs(engine) * STRANDS_PER_JOB,
		.event_bytes = rte_align32pow2((uint32_t)values[WPL_SET_EVENTS_KB]) * 1024,
		.read_window = read_window_of(engine),
		.poll_ahead = poll_ahead_of(engine),
		.beat_us = engine->opts.ordered || engine->kind == WPL_ENGINE_CPU
	                           ? 0
	                           : (uint32_t)values[WPL_SET_BEAT_US],
		.ordered = engine->opts.ordered,
		.long_verdicts = !wpl_has_ports(engine) || engine->observing,
		.ticks = wpl_count_stages(engine, WPL_MODULE_TICKS),
		.forward_on_fault = values[WPL_SET_ON_FAULT],
	};
	for (uint32_t i = 0; i < engine->n_places; i++) {
		frame->takes_edits |= engine->places[i].module->edit != NULL;
		frame->has_events |= engine->places[i].module->format_event != NULL;
	}
	for (uint32_t port = 0; port < WPL_MAX_PORTS; port++)
		frame->peers[port] =
			(uint8_t)(engine->ports[port] ? engine->ports[port]->opts.peer : port ^ 1);
}

/* Every lane gets as many teams as the next. By default half the GPU stays free for another
 * engine, unless jobs do heavy work. */
static int plan_blocks(struct wpl_engine *engine, uint32_t *blocks)
{
	struct wpl_frame *frame = &engine->frame;
	uint64_t asked = engine->values[WPL_SET_GPU_BLOCKS];
	uint32_t kinds = frame->n_jobs ? 2 : 1;
	bool heavy = frame->worker_bytes || rewrites_whole_packets(engine);
	uint32_t shares = wpl_max(heavy ? 1 : 2, engine->gpu_sharers);
	uint32_t least = 1 + kinds * frame->n_lanes;
	uint32_t room =
		asked == WPL_SETTING_AUTO
			? wpl_min(wpl_max(engine->gpu_capacity / shares, least), engine->gpu_vacant)
			: (uint32_t)asked;
	uint32_t per_lane, teams;

	if (room < least || room > engine->gpu_vacant)
		return wpl_fail(
			-ENOSPC,
			"these lanes need at least %u blocks, and the %s has room for %u: use "
			"fewer lanes, or change gpu.blocks",
			least, engine->device->name, engine->gpu_vacant);
	per_lane = (room - 1) / frame->n_lanes;
	teams = wpl_min(per_lane, frame->depth << frame->slice_bits);
	/* Jobs are the larger part of the work, and slices in flight must find room for theirs. */
	if (frame->n_jobs)
		teams = wpl_min(teams, wpl_max(wpl_min(per_lane * (frame->ordered ? 4 : 3) / 8,
		                                       frame->n_jobs / 2 / WPL_SLICE),
		                               1));
	frame->n_teams = teams * frame->n_lanes;
	frame->n_copies = GPU_COPIES;
	*blocks = frame->n_jobs ? room : 1 + frame->n_teams;
	return 0;
}

/* The bursts' launches need room beside them. */
static uint32_t count_shift_blocks(const struct wpl_engine *engine)
{
	uint64_t asked = engine->values[WPL_SET_GPU_BLOCKS];

	return (uint32_t)RTE_MIN(asked, (uint64_t)wpl_max(engine->gpu_vacant / 4 * 3, 1));
}

/* Each stream has its own teams, since it runs one launch at a time. */
static uint32_t plan_streams(struct wpl_engine *engine)
{
	struct wpl_frame *frame = &engine->frame;
	uint32_t per_lane = (uint32_t)engine->values[WPL_SET_GPU_STREAMS] / frame->n_lanes;

	/* The slices in flight must find room for their jobs. */
	if (frame->n_jobs)
		per_lane = wpl_min(per_lane, frame->n_jobs / 2 / frame->burst_packets);
	engine->streams_per_lane = wpl_max(wpl_min(per_lane, frame->depth), 1);
	frame->n_teams = engine->streams_per_lane * frame->n_lanes << frame->slice_bits;
	frame->n_copies = GPU_COPIES;
	frame->errand = WPL_ERRAND_BURST;
	engine->shift_blocks = frame->n_jobs ? count_shift_blocks(engine) : 0;
	return frame->n_teams + WPL_SHIFT_STREAMS * engine->shift_blocks;
}

static int create_cpu_teams(struct wpl_engine *engine, uint32_t n_lcores)
{
	struct wpl_frame *frame = &engine->frame;

	frame->n_teams = frame->n_copies = n_lcores ? n_lcores : frame->n_lanes;
	engine->teams = calloc(frame->n_teams, sizeof(*engine->teams));
	if (!engine->teams)
		return wpl_fail(-ENOMEM, "out of memory");
	for (uint32_t i = 0; i < frame->n_teams; i++) {
		engine->teams[i] = (struct wpl_cpu_team){
			frame, wpl_device_alloc(engine, sizeof(struct wpl_slice)), i};
		if (!engine->teams[i].slice)
			return -ENOMEM;
	}
	return 0;
}

static int create_lanes(struct wpl_engine *engine)
{
	struct wpl_lane_view *views_dev =
		wpl_device_alloc(engine, sizeof(*views_dev) * engine->opts.lanes);
	int error = views_dev ? 0 : -ENOMEM;

	engine->frame.lanes = views_dev;
	for (uint32_t i = 0; !error && i < engine->opts.lanes; i++) {
		error = wpl_lane_create(engine, i);
		if (!error)
			error = wpl_device_copy(engine, &views_dev[i], &engine->lanes[i]->view,
			                        sizeof(*views_dev));
	}
	return error;
}

int wpl_frame_create(struct wpl_engine *engine, uint32_t n_lcores, uint32_t *blocks)
{
	struct wpl_frame *frame = &engine->frame;
	int error;

	describe(engine);
	engine->bin_bytes = wpl_bin_bytes(engine);
	*blocks = 0;
	error = wpl_chain_plan(engine);
	if (!error && engine->streams)
		*blocks = plan_streams(engine);
	else if (!error)
		error = engine->kind == WPL_ENGINE_GPU ? plan_blocks(engine, blocks)
		                                       : create_cpu_teams(engine, n_lcores);
	if (error)
		return error;
	frame->shared = wpl_device_alloc(engine, sizeof(*frame->shared));
	frame->mailbox = wpl_host_alloc(engine, sizeof(*frame->mailbox));
	frame->counters =
		wpl_device_alloc(engine, sizeof(uint64_t) * WPL_MAX_COUNTERS * frame->n_copies);
	frame->profile =
		wpl_device_alloc(engine, sizeof(*frame->profile) * WPL_N_PARTS * frame->n_copies);
	frame->arenas = wpl_device_alloc(engine, (size_t)WPL_ARENA_BYTES * frame->n_teams);
	frame->scratch = wpl_device_alloc(
		engine, (size_t)(frame->scratch_bytes + frame->fast_bytes) * frame->n_teams);
	frame->job_data =
		wpl_device_alloc(engine, (size_t)frame->job_bytes * frame->n_jobs * frame->n_lanes);
	frame->workers =
		wpl_device_alloc(engine, (size_t)frame->worker_bytes *
	                                         (*blocks ? *blocks * GPU_GROUPS : frame->n_teams));
	if (!frame->mailbox)
		return -ENOMEM;
	if (!frame->job_data)
		return wpl_fail(-ENOMEM, "%s for jobs: lower %s", wpl_engine_error(engine),
		                frame->ordered ? "lane.depth" : "jobs.max");
	if (!frame->shared || !frame->counters || !frame->profile || !frame->arenas ||
	    !frame->scratch || !frame->workers)
		return wpl_fail(-ENOMEM, "%s: lower %s", wpl_engine_error(engine),
		                engine->streams ? "gpu.streams"
		                : *blocks       ? "gpu.blocks"
		                                : "the number of lcores");
	for (uint32_t i = 0; engine->teams && i < frame->n_teams; i++)
		wpl_slice_init(frame, engine->teams[i].slice, i);
	return create_lanes(engine);
}

void wpl_frame_destroy(struct wpl_engine *engine)
{
	for (uint32_t i = 0; i < engine->opts.lanes; i++) {
		wpl_lane_destroy(engine->lanes[i]);
		engine->lanes[i] = NULL;
	}
	free(engine->teams);
	engine->teams = NULL;
	engine->frame = (struct wpl_frame){0};
}
