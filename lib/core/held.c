/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Held packets (see dp/jobs.h). The tx side keeps them in arrival order, and passes one to the rx
 * side once its job is done and no earlier packet of its strand still waits.
 */
#include <stdlib.h>

#include <rte_cycles.h>

#include "core/lane.h"

/* A scan costs about 5 ns for each packet; this keeps scanning under a tenth of the lcore's time.
 */
#define TSC_BETWEEN_SCANS_PER_PACKET 128u
/* If no held packet has come back for this long, new ones no longer wait for their slots. */
#define PATIENCE_MS 100u

struct wpl_held {
	struct wpl_parked *packets; /* by job */
	uint64_t *frames;           /* for the items */
	uint32_t mask;
	uint32_t most; /* that the pools have mbufs for */

	/* The tx side's. */
	WPL_ALIGNED(64) uint32_t *waiting;
	uint32_t n_waiting;
	uint32_t
		*blocked_in; /* for each strand, the last scan in which one of its packets stayed */
	uint32_t scans;
	uint64_t next_scan_tsc;
	uint32_t parked;

	/* A ring from the tx side to the rx side. It has a cell for every job. */
	uint32_t *going;
	uint32_t pushed;
	WPL_ALIGNED(64) uint32_t popped;
	uint32_t popped_seen; /* when the lane last had room, or made some */
	uint64_t seen_tsc;
};

int wpl_held_create(struct wpl_lane *lane)
{
	const struct wpl_frame *frame = &lane->engine->frame;
	struct wpl_held *held = aligned_alloc(_Alignof(struct wpl_held), sizeof(*held));

	if (!held)
		return wpl_fail(-ENOMEM, "out of memory");
	*held = (struct wpl_held){
		.packets = calloc(frame->n_jobs, sizeof(*held->packets)),
		.frames = calloc((size_t)lane->depth * lane->burst_packets, sizeof(*held->frames)),
		.mask = frame->n_jobs - 1,
		.most = wpl_most_held(lane->engine),
		.waiting = calloc(frame->n_jobs, sizeof(uint32_t)),
		.blocked_in = calloc((size_t)frame->n_strands *
	                                     wpl_count_stages(lane->engine, WPL_MODULE_DEFERS),
	                             sizeof(uint32_t)),
		.going = calloc(frame->n_jobs, sizeof(uint32_t)),
	};
	lane->held = held;
	if (!held->packets || !held->frames || !held->waiting || !held->blocked_in || !held->going)
		return wpl_fail(-ENOMEM, "out of memory: lower jobs.max");
	for (uint32_t i = 0; i < lane->depth; i++)
		lane->items[i].frames = held->frames + wpl_lane_side(lane, &lane->items[i]);
	return 0;
}

void wpl_held_destroy(struct wpl_held *held)
{
	if (!held)
		return;
	free(held->packets);
	free(held->frames);
	free(held->waiting);
	free(held->blocked_in);
	free(held->going);
	free(held);
}

void wpl_held_park(struct wpl_lane *lane, uint32_t job, const struct wpl_parked *packet)
{
	struct wpl_held *held = lane->held;

	held->packets[job] = *packet;
	held->waiting[held->n_waiting++] = job;
	wpl_store(&held->parked, held->parked + 1);
}

void wpl_held_scan(struct wpl_lane *lane)
{
	struct wpl_held *held = lane->held;
	uint32_t kept = 0, pushed = held->pushed;

	if (!held->n_waiting || rte_rdtsc() < held->next_scan_tsc)
		return;
	held->scans++;
	for (uint32_t i = 0; i < held->n_waiting; i++) {
		uint32_t job = held->waiting[i];
		uint32_t *blocked_in = &held->blocked_in[held->packets[job].strand];

		/* Acquire: pairs with the release in wpl_job_announce(). */
		if (*blocked_in != held->scans && wpl_load(&lane->view.released[job])) {
			wpl_store(&lane->view.released[job], 0);
			held->going[pushed++ & held->mask] = job;
		} else {
			*blocked_in = held->scans;
			held->waiting[kept++] = job;
		}
	}
	held->n_waiting = kept;
	held->next_scan_tsc = rte_rdtsc() + (uint64_t)kept * TSC_BETWEEN_SCANS_PER_PACKET;
	wpl_store(&held->pushed, pushed);
}

const struct wpl_parked *wpl_held_peek(const struct wpl_held *held, uint32_t *job)
{
	if (held->popped == wpl_load(&held->pushed))
		return NULL;
	*job = held->going[held->popped & held->mask];
	return &held->packets[*job];
}

void wpl_held_pop(struct wpl_held *held)
{
	wpl_store(&held->popped, held->popped + 1);
}

uint32_t wpl_held_count(const struct wpl_held *held)
{
	return held ? wpl_load(&held->parked) - wpl_load(&held->popped) : 0;
}

bool wpl_held_admits(struct wpl_lane *lane)
{
	struct wpl_held *held = lane->held;
	uint32_t in_flight = wpl_lane_in_flight(lane), count = wpl_held_count(held);
	uint32_t needed = count + (in_flight + 1) * lane->burst_packets;
	bool room = needed <= held->most / 4 * 3;

	if (room || !count || held->popped != held->popped_seen) {
		held->popped_seen = held->popped;
		held->seen_tsc = rte_rdtsc();
		return room || (!count && !in_flight);
	}
	/* The table of jobs may not be what stops them from taking the pool's last mbufs. */
	if (held->most <= held->mask && count >= held->most)
		return false;
	return rte_rdtsc() - held->seen_tsc > rte_get_tsc_hz() / MS_PER_S * PATIENCE_MS;
}

uint32_t wpl_held_abandon(struct wpl_held *held)
{
	uint32_t count = wpl_held_count(held);

	if (!count)
		return 0;
	while (held->n_waiting)
		held->going[held->pushed++ & held->mask] = held->waiting[--held->n_waiting];
	for (; held->popped != held->pushed; held->popped++)
		rte_pktmbuf_free(held->packets[held->going[held->popped & held->mask]].result.mbuf);
	return count;
}
