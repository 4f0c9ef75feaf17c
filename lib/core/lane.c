/* SPDX-License-Identifier: BSD-3-Clause */

/* Making and unmaking a lane: its list, the arrays beside it, and its state on the device. */
#include "core/lane.h"

#include <stdlib.h>

#include <rte_cycles.h>
#include <rte_malloc.h>

#include "core/ports.h"

_Static_assert(sizeof(struct wpl_desc) == sizeof(struct rte_gpu_comm_pkt) &&
                       offsetof(struct wpl_desc, shape) == offsetof(struct rte_gpu_comm_pkt, size),
               "a descriptor is an entry of the list");
_Static_assert(WPL_MAX_BURST == RTE_GPU_COMM_LIST_PKTS_MAX, "a burst is one item of the list");
_Static_assert((int)WPL_STATUS_READY == RTE_GPU_COMM_LIST_READY &&
                       (int)WPL_STATUS_DONE == RTE_GPU_COMM_LIST_DONE,
               "the kernel speaks the list's statuses");

static int create_list(struct wpl_lane *lane)
{
	struct wpl_engine *engine = lane->engine;
	const struct wpl_desc *descs[WPL_MAX_DEPTH];
	struct wpl_segment *segments =
		wpl_host_alloc(engine, sizeof(*segments) * WPL_MAX_SEGMENTS * lane->depth);
	void *descs_dev = wpl_device_alloc(engine, sizeof(descs));

	lane->view.bursts = wpl_host_alloc(engine, sizeof(struct wpl_burst) * lane->depth);
	if (!segments || !descs_dev || !lane->view.bursts)
		return -ENOMEM;
	lane->items = rte_calloc("warpline", lane->depth, sizeof(*lane->items), 0);
	lane->list = lane->items ? rte_gpu_comm_create_list(engine->device->id, lane->depth) : NULL;
	if (!lane->list)
		return wpl_fail(-ENOMEM, "%s", WPL_NO_EAL_MEMORY);

	lane->list_status_h = lane->list[0].status_h;
	lane->list_status_d = lane->list[0].status_d;
	for (uint32_t i = 0; i < lane->depth; i++) {
		lane->list[i].status_h = lane->list[i].status_d =
			(enum rte_gpu_comm_list_status *)&lane->view.bursts[i].gate.half.status;
		descs[i] = lane->items[i].descs = (struct wpl_desc *)lane->list[i].pkt_list;
		lane->items[i].mbufs = lane->list[i].mbufs;
		lane->items[i].segments = segments + (size_t)i * WPL_MAX_SEGMENTS;
	}
	lane->view.descs = descs_dev;
	return wpl_device_copy(engine, descs_dev, descs, sizeof(void *) * lane->depth);
}

static int create_side_arrays(struct wpl_lane *lane)
{
	struct wpl_engine *engine = lane->engine;
	struct wpl_lane_view *view = &lane->view;
	size_t packets = (size_t)lane->depth * lane->burst_packets;
	size_t slices = (size_t)1 << engine->frame.slice_bits;
	size_t most_results = lane->burst_packets;

	lane->origins = wpl_host_alloc(engine, packets * sizeof(*lane->origins));
	view->origins = wpl_has_ports(engine) ? NULL : lane->origins;
	view->briefs = wpl_host_alloc(engine, packets * sizeof(*view->briefs));
	view->verdicts = wpl_host_alloc(engine, packets * sizeof(*view->verdicts));
	view->state = wpl_device_alloc(engine, sizeof(*view->state));
	if (!lane->origins || !view->briefs || !view->verdicts || !view->state)
		return -ENOMEM;

	lane->slice_bytes = WPL_ARENA_BYTES;
	if (wpl_count_stages(engine, WPL_MODULE_REWRITES)) {
		size_t most_spills = WPL_SPILL_BYTES / sizeof(struct wpl_spill);

		lane->tx.spills = calloc(most_spills, sizeof(const struct wpl_spill *));
		if (!lane->tx.spills)
			return wpl_fail(-ENOMEM, "out of memory");
		view->spill = wpl_host_alloc(engine, lane->depth * slices * WPL_SPILL_BYTES);
		if (!view->spill)
			return -ENOMEM;
		/* So that each packet can be both rewritten and copied. */
		lane->slice_bytes = WPL_SPILL_BYTES / 2;
		most_results += slices * most_spills;
	}
	lane->tx.results = calloc(most_results, sizeof(*lane->tx.results));
	lane->tx.reasons = calloc(most_results, sizeof(*lane->tx.reasons));
	if (!lane->tx.results || !lane->tx.reasons)
		return wpl_fail(-ENOMEM, "out of memory");

	if (engine->frame.has_events) {
		view->events =
			wpl_host_alloc(engine, engine->frame.event_bytes + 2 * WPL_MAX_EVENT_BYTES);
		view->events_read = wpl_host_alloc(engine, sizeof(uint32_t));
		if (!view->events || !view->events_read)
			return -ENOMEM;
	}
	return 0;
}

static int create_jobs(struct wpl_lane *lane)
{
	struct wpl_engine *engine = lane->engine;
	struct wpl_lane_view *view = &lane->view;
	size_t n_jobs = engine->frame.n_jobs;
	size_t kinds = engine->kind == WPL_ENGINE_CPU ? 1 : WPL_JOB_KINDS;

	view->jobs = wpl_device_alloc(engine, n_jobs * sizeof(*view->jobs));
	view->ready = wpl_device_alloc(engine, kinds * n_jobs * sizeof(*view->ready));
	view->strands =
		wpl_device_alloc(engine, sizeof(*view->strands) * engine->frame.n_strands *
	                                         wpl_count_stages(engine, WPL_MODULE_DEFERS));
	view->released = wpl_host_alloc(engine, n_jobs * sizeof(*view->released));
	if (!view->released)
		return -ENOMEM;
	if (!view->jobs || !view->ready || !view->strands)
		return wpl_fail(-ENOMEM, "%s for jobs: lower %s", wpl_engine_error(engine),
		                engine->opts.ordered ? "lane.depth" : "jobs.max");
	lane->may_hold = !engine->opts.ordered && wpl_holds_packets(engine);
	return engine->opts.ordered ? 0 : wpl_held_create(lane);
}

int wpl_lane_create(struct wpl_engine *engine, uint32_t index)
{
	struct wpl_lane *lane = rte_zmalloc("warpline", sizeof(*lane), _Alignof(struct wpl_lane));
	int error;

	if (!lane)
		return wpl_fail(-ENOMEM, "%s", WPL_NO_EAL_MEMORY);
	engine->lanes[index] = lane;
	lane->engine = engine;
	lane->view.index = index;
	lane->depth = engine->frame.depth;
	lane->burst_packets = engine->frame.burst_packets;
	lane->ns_per_tsc = (double)NS_PER_S / (double)rte_get_tsc_hz();
	lane->copy_room = rte_pktmbuf_data_room_size(engine->pools[0]) - RTE_PKTMBUF_HEADROOM;
	lane->rx.link = WPL_NONE;
	lane->rx.pool = engine->pools[0];

	error = create_list(lane);
	if (!error)
		error = create_side_arrays(lane);
	wpl_batching_plan(lane);
	if (!error && engine->frame.n_jobs)
		error = create_jobs(lane);
	if (!error && engine->n_attached)
		error = wpl_lane_io_create(lane);
	return error;
}

void wpl_lane_destroy(struct wpl_lane *lane)
{
	if (!lane)
		return;
	wpl_lane_io_destroy(lane);
	wpl_held_destroy(lane->held);
	if (lane->list) {
		lane->list[0].status_h = lane->list_status_h;
		lane->list[0].status_d = lane->list_status_d;
		rte_gpu_comm_destroy_list(lane->list, lane->depth);
	}
	free(lane->tx.results);
	free(lane->tx.reasons);
	free(lane->tx.spills);
	rte_free(lane->items);
	rte_free(lane);
}

void wpl_lane_abandon(struct wpl_lane *lane)
{
	uint64_t lost = wpl_held_abandon(lane->held);

	if (lane->io) {
		uint32_t waiting = wpl_rx_abandon(lane);

		wpl_tally(&lane->rx.counts[WPL_C_RECEIVED], waiting);
		lost += waiting;
	}
	wpl_lane_flush(lane);
	for (; lane->tx.n_taken < lane->tx.n_results; lane->tx.n_taken++) {
		const struct wpl_result *result = &lane->tx.results[lane->tx.n_taken];

		lost += !(result->flags & WPL_RESULT_EMITTED);
		rte_pktmbuf_free(result->mbuf);
	}
	while (wpl_lane_in_flight(lane)) {
		struct wpl_item *item = wpl_lane_item(lane, lane->tx.tail);

		rte_pktmbuf_free_bulk(item->mbufs, item->count);
		lost += item->count;
		wpl_lane_retire(lane, item);
	}
	wpl_tally(&lane->tx.counts[WPL_C_STOPPED], lost);
}
