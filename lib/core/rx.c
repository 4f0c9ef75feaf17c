/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Reading the ports. While a lane is full it reads nothing more, so overload shows in the ports'
 * own counters, from which shedding.h learns of it.
 */
#include <rte_ethdev.h>

#include "core/ports.h"

static void note_full(struct wpl_lane_io *io)
{
	if (!wpl_load(&io->was_full))
		wpl_store(&io->was_full, 1);
}

/* Move the waiting packets into the list. False while some remain. */
static bool place_waiting(struct wpl_lane *lane)
{
	struct wpl_waiting *waiting = &lane->io->waiting;

	if (waiting->first < waiting->end)
		waiting->first += wpl_lane_receive(lane, waiting->mbufs + waiting->first,
		                                   waiting->end - waiting->first, waiting->port);
	if (waiting->first == waiting->end)
		return true;
	note_full(lane->io);
	return false;
}

static void take(struct wpl_lane *lane, uint32_t count, uint32_t port)
{
	if (unlikely(wpl_load(&lane->io->shed_below) || lane->rx.shedding) && count)
		count = wpl_shed(lane, lane->io->waiting.mbufs, count);
	lane->io->waiting.first = 0;
	lane->io->waiting.end = count;
	lane->io->waiting.port = port;
	place_waiting(lane);
}

/* Each of these returns the most packets that one call gave. */

static uint32_t read_directly(struct wpl_lane *lane, bool stopping)
{
	struct wpl_lane_io *io = lane->io;
	uint32_t most = 0;

	for (uint32_t i = 0; place_waiting(lane) && !stopping && i < io->n_sources; i++) {
		struct wpl_source source = wpl_next_source(io);
		uint32_t count = rte_eth_rx_burst(source.port, source.queue, io->waiting.mbufs,
		                                  (uint16_t)io->port_burst);

		take(lane, count, source.port);
		most = wpl_max(most, count);
	}
	return most;
}

static uint32_t read_and_steer(struct wpl_lane *lane, bool stopping)
{
	struct wpl_lane_io *io = lane->io;
	uint32_t most = 0;

	for (uint32_t i = 0; wpl_steer_deliver(lane) && !stopping && i < io->n_sources; i++) {
		struct wpl_source source = wpl_next_source(io);

		io->n_unsteered = rte_eth_rx_burst(source.port, source.queue, io->unsteered,
		                                   (uint16_t)io->port_burst);
		most = wpl_max(most, io->n_unsteered);
		wpl_steer_choose(lane, source.port);
	}
	if (place_waiting(lane)) {
		uint32_t count = rte_ring_sc_dequeue_burst(io->inbox, (void **)io->waiting.mbufs,
		                                           WPL_MAX_PORT_BURST, NULL);

		take(lane, count, WPL_NONE);
		most = wpl_max(most, count);
	}
	return most;
}

/* A lane has drained once no lane can send it more, and all that it had is gone. */
static void wind_down(struct wpl_lane *lane)
{
	struct wpl_engine *engine = lane->engine;
	struct wpl_lane_io *io = lane->io;

	if (!io->stopped && !io->n_unsteered) {
		io->stopped = true;
		wpl_fetch_add(&engine->lanes_stopped, 1);
	}
	wpl_lane_flush(lane);
	/* In this order: the tx side parks a burst's held packets before it retires the burst. */
	if (wpl_load(&engine->lanes_stopped) == engine->opts.lanes &&
	    (!io->inbox || rte_ring_empty(io->inbox)) && io->waiting.first == io->waiting.end &&
	    !wpl_lane_in_flight(lane) && !wpl_held_count(lane->held) && wpl_lane_finish(lane))
		wpl_store(&io->drained, 1);
}

/*
 * A port loses what arrives while its queue is full, and a flow with many gaps costs more to
 * inspect and shows less. So a full lane lets its list run down, and the port loses long runs of
 * packets.
 */
static bool is_resting(struct wpl_lane *lane)
{
	uint32_t in_flight = wpl_lane_in_flight(lane);

	lane->io->resting =
		in_flight > lane->rest_until && (lane->io->resting || in_flight == lane->depth);
	if (lane->io->resting)
		note_full(lane->io);
	return lane->io->resting;
}

bool wpl_rx_step(struct wpl_lane *lane)
{
	bool stopping = wpl_load(&lane->engine->stopping);
	uint32_t most;

	if (lane->held)
		wpl_lane_resume(lane);
	most = lane->io->inbox    ? read_and_steer(lane, stopping)
	       : is_resting(lane) ? 0
	                          : read_directly(lane, stopping);
	wpl_lane_poll(lane, most < lane->io->port_burst);
	if (unlikely(stopping))
		wind_down(lane);
	return most;
}

uint32_t wpl_rx_abandon(struct wpl_lane *lane)
{
	struct wpl_lane_io *io = lane->io;
	uint32_t count = io->waiting.end - io->waiting.first;
	void *mbuf;

	rte_pktmbuf_free_bulk(io->waiting.mbufs + io->waiting.first, count);
	rte_pktmbuf_free_bulk(io->unsteered, io->n_unsteered);
	count += io->n_unsteered;
	io->waiting.first = io->waiting.end = io->n_unsteered = 0;
	for (; io->inbox && !rte_ring_sc_dequeue(io->inbox, &mbuf); count++)
		rte_pktmbuf_free(mbuf);
	return count;
}
