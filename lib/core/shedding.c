/* SPDX-License-Identifier: BSD-3-Clause */

#include "core/shedding.h"

#include <rte_cycles.h>
#include <rte_ethdev.h>

#include "core/ports.h"

#define PERIOD_MS 10u
/* Shedding begins after so much loss for so long. A burst is over before it could help. */
#define BEARABLE_LOSS (1.0 / 32)
#define LASTING_MS 100u
#define AIMED_LOSS (1.0 / 64)
/* Loss comes in lumps, and each change of the share cuts some flows, so it follows slowly. */
#define SETTLING_MS 40.0
#define LEAST_PASSED (1.0 / 64)
/*
 * Without loss the share falls: quickly up to this part of the rate at which the lane was last
 * full, and beyond that at a pace that doubles in this time.
 */
#define SAFE_RATE 0.95
#define DOUBLING_MS 100u
#define MOST_DOUBLINGS 8u
#define MOST_ROOM 4.0
/* Of so many packets, it is asked whether most are of one pair. */
#define VOTES 4096u
/* In this time, each pair has its turn at being shed. */
#define ROUND_S 2u
/* A share that the control thread has not renewed lapses. */
#define LAPSE_S 1u

/* By what part a lane that has lost nothing may pass more. */
static double room_of(const struct wpl_shedder *shedder, double rate)
{
	double known = rate > 0 ? SAFE_RATE * shedder->full_rate / rate - 1 : MOST_ROOM;
	double guessed = AIMED_LOSS * (1u << shedder->calm_ms / DOUBLING_MS);

	return RTE_MAX(known, guessed);
}

void wpl_shedder_note(struct wpl_shedder *shedder, uint64_t passed, double loss,
                      uint32_t elapsed_ms)
{
	double rate = (double)passed / elapsed_ms, gain = RTE_MIN(elapsed_ms / SETTLING_MS, 1.0);
	double change, part;

	shedder->strained_ms =
		loss > BEARABLE_LOSS
			? wpl_min(shedder->strained_ms + elapsed_ms, LASTING_MS)
			: shedder->strained_ms - wpl_min(shedder->strained_ms, elapsed_ms);
	shedder->calm_ms =
		loss > 0 ? 0 : wpl_min(shedder->calm_ms + elapsed_ms, MOST_DOUBLINGS * DOUBLING_MS);
	if (loss > 0)
		shedder->full_rate = rate;
	if (shedder->share <= 0 && shedder->strained_ms < LASTING_MS)
		return;
	change = loss > 0 ? AIMED_LOSS - loss : room_of(shedder, rate);
	part = (1 - shedder->share) * (1 + gain * RTE_MIN(change, MOST_ROOM));
	part = RTE_MAX(part, LEAST_PASSED);
	shedder->share = 1 - RTE_MIN(part, 1.0);
}

/* An observer is promised every packet, and the host cannot quickly read a GPU's pool. */
static bool may_shed(const struct wpl_engine *engine)
{
	return engine->values[WPL_SET_SHED] && engine->n_attached && engine->frame.n_jobs &&
	       !engine->has_gpu_pool && !wpl_load(&engine->observing);
}

static bool is_shedding(const struct wpl_engine *engine)
{
	for (uint32_t i = 0; i < engine->opts.lanes; i++)
		if (engine->lanes[i]->io->shedder.share > 0)
			return true;
	return false;
}

static uint64_t count_missed(const struct wpl_engine *engine)
{
	uint64_t missed = 0;

	for (uint32_t i = 0; i < engine->n_attached; i++) {
		struct rte_eth_stats stats;

		if (!rte_eth_stats_get(engine->attached[i], &stats))
			missed += stats.imissed;
	}
	return missed;
}

/* Tell what each lane has taken in this period, and return a bit for each that was full. */
static uint64_t end_period(const struct wpl_engine *engine, struct wpl_intake *intakes)
{
	uint64_t full = 0;

	for (uint32_t i = 0; i < engine->opts.lanes; i++) {
		struct wpl_lane *lane = engine->lanes[i];
		struct wpl_intake before = lane->io->intake, *total = &lane->io->intake;

		total->shed = wpl_load64(&lane->rx.counts[WPL_C_SHED]);
		total->received = wpl_load64(&lane->rx.counts[WPL_C_RECEIVED]);
		intakes[i].received = total->received - before.received;
		intakes[i].shed = RTE_MIN(total->shed - before.shed, intakes[i].received);
		if (wpl_exchange(&lane->io->was_full, 0))
			full |= (uint64_t)1 << i;
	}
	return full;
}

/* The ports do not say whose packets they have missed, but only a full lane leaves any. */
static double loss_of(uint64_t missed, uint64_t full, const struct wpl_intake *intakes)
{
	uint64_t offered = missed;

	for (; full; full &= full - 1)
		offered += intakes[wpl_lowest_bit(full)].received;
	return (double)missed / (double)offered;
}

void wpl_shedding_tune(struct wpl_engine *engine)
{
	struct wpl_losses before = engine->losses, *now = &engine->losses;
	uint64_t tsc = rte_rdtsc(), hz = rte_get_tsc_hz(), full;
	struct wpl_intake intakes[WPL_MAX_LANES] = {0};
	uint32_t elapsed_ms = (uint32_t)RTE_MIN((tsc - before.tsc) / (hz / MS_PER_S), INT32_MAX);
	double loss = 0;

	if (!engine->n_attached || elapsed_ms < PERIOD_MS)
		return;
	full = end_period(engine, intakes);
	/* Some drivers are slow to count, so they are asked only while lanes fill up. */
	now->known = may_shed(engine) && (full || is_shedding(engine));
	now->missed = now->known ? count_missed(engine) : 0;
	now->tsc = tsc;
	if (before.known && now->missed > before.missed)
		loss = loss_of(now->missed - before.missed, full, intakes);
	for (uint32_t i = 0; i < engine->opts.lanes; i++) {
		struct wpl_lane_io *io = engine->lanes[i]->io;

		wpl_shedder_note(&io->shedder, intakes[i].received - intakes[i].shed,
		                 full >> i & 1 ? loss : 0, elapsed_ms);
		/* That loss was no answer to the share, which would rise without end. */
		if (wpl_exchange(&io->had_majority, 0))
			io->shedder = (struct wpl_shedder){0};
		wpl_store64(&io->shed_until_tsc, tsc + LAPSE_S * hz);
		wpl_store(&io->shed_below, (uint32_t)(io->shedder.share * UINT32_MAX));
	}
}

/* Boyer and Moore's vote for a majority. */
static void vote(struct wpl_poll *poll, uint32_t hash)
{
	if (!poll->lead)
		poll->leader = hash;
	poll->lead += hash == poll->leader ? 1 : UINT32_MAX;
	if (++poll->votes == VOTES)
		*poll = (struct wpl_poll){.has_majority = poll->lead > VOTES / 4};
}

uint32_t wpl_shed(struct wpl_lane *lane, struct rte_mbuf **mbufs, uint32_t count)
{
	struct rte_mbuf *shed[WPL_MAX_PORT_BURST];
	uint32_t below = wpl_load(&lane->io->shed_below), kept = 0, turn;
	uint64_t tsc = rte_rdtsc(), round = ROUND_S * rte_get_tsc_hz();

	lane->rx.shedding =
		below && tsc <= wpl_load64(&lane->io->shed_until_tsc) && may_shed(lane->engine);
	if (!lane->rx.shedding)
		return count;
	turn = (uint32_t)((double)(tsc % round) / (double)round * UINT32_MAX);
	for (uint32_t i = 0; i < count; i++)
		rte_prefetch0(rte_pktmbuf_mtod(mbufs[i], void *));
	for (uint32_t i = 0; i < count; i++) {
		uint32_t hash = wpl_pair_hash(lane->engine, mbufs[i]);

		vote(&lane->io->poll, hash);
		/* The highest bits have chosen the lane. */
		if (!lane->io->poll.has_majority && hash && hash * 0x85ebca6bu + turn < below)
			shed[i - kept] = mbufs[i];
		else
			mbufs[kept++] = mbufs[i];
	}
	if (lane->io->poll.has_majority)
		wpl_store(&lane->io->had_majority, 1);
	rte_pktmbuf_free_bulk(shed, count - kept);
	wpl_tally(&lane->rx.counts[WPL_C_RECEIVED], count - kept);
	wpl_tally(&lane->rx.counts[WPL_C_SHED], count - kept);
	return kept;
}
