/* SPDX-License-Identifier: BSD-3-Clause */

/* Acting on the verdicts: a finished burst is sorted into outlets, which are then sent or freed. */
#include <rte_cycles.h>
#include <rte_ethdev.h>

#include "core/gpu_pool.h"
#include "core/ports.h"

static void rewrite_macs(const struct wpl_outlet *outlet)
{
	for (uint32_t i = 0; i < outlet->count; i++) {
		uint8_t *frame = rte_pktmbuf_mtod(outlet->mbufs[i], uint8_t *);

		if (outlet->mbufs[i]->data_len < 2 * RTE_ETHER_ADDR_LEN)
			continue;
		if (unlikely(RTE_MBUF_HAS_EXTBUF(outlet->mbufs[i]))) {
			wpl_mbuf_write(outlet->mbufs[i], 0, RTE_ETHER_ADDR_LEN,
			               outlet->port->dst_mac);
			wpl_mbuf_write(outlet->mbufs[i], RTE_ETHER_ADDR_LEN, RTE_ETHER_ADDR_LEN,
			               outlet->port->src_mac);
			continue;
		}
		memcpy(frame, outlet->port->dst_mac, RTE_ETHER_ADDR_LEN);
		memcpy(frame + RTE_ETHER_ADDR_LEN, outlet->port->src_mac, RTE_ETHER_ADDR_LEN);
	}
}

/* Returns how many of the outlet's packets its port took. */
static uint32_t transmit(const struct wpl_lane_io *io, struct wpl_outlet *outlet)
{
	uint64_t give_up_tsc = 0;
	uint32_t sent = 0;

	if (outlet->port->rewrite_macs)
		rewrite_macs(outlet);
	if (outlet->lock)
		rte_spinlock_lock(outlet->lock);
	while (sent < outlet->count) {
		uint32_t taken =
			rte_eth_tx_burst(outlet->port->port, outlet->queue, outlet->mbufs + sent,
		                         (uint16_t)wpl_min(outlet->count - sent, io->port_burst));

		sent += taken;
		if (likely(taken)) {
			give_up_tsc = 0;
			outlet->stalled = false;
		} else if (outlet->stalled) {
			break;
		} else if (!give_up_tsc) {
			give_up_tsc = rte_rdtsc() + io->retry_tsc;
		} else {
			outlet->stalled = rte_rdtsc() >= give_up_tsc;
		}
	}
	if (outlet->lock)
		rte_spinlock_unlock(outlet->lock);
	return sent;
}

static uint32_t count_extras(const struct wpl_outlet *outlet, uint32_t first)
{
	uint32_t count = 0;

	for (uint32_t i = first; outlet->n_extras && i < outlet->count; i++)
		count += outlet->extras[i];
	return count;
}

static void empty(struct wpl_lane *lane, struct wpl_outlet *outlet)
{
	uint64_t *counts = lane->tx.counts;
	uint32_t sent = outlet->port ? transmit(lane->io, outlet) : 0;
	uint32_t extras_lost = count_extras(outlet, sent);
	uint32_t lost = outlet->count - sent - extras_lost;

	rte_pktmbuf_free_bulk(outlet->mbufs + sent, outlet->count - sent);
	if (outlet->port) {
		wpl_tally(&counts[WPL_C_FORWARDED], outlet->count - outlet->n_extras - lost);
		wpl_tally(&counts[WPL_C_TX_FULL], lost);
	} else if (outlet == &lane->io->outlets[WPL_OUTLET_NOWHERE]) {
		wpl_tally(&counts[lane->engine->opts.rx_only ? WPL_C_FORWARDED : WPL_C_TX_NO_PORT],
		          lost);
	}
	if (outlet->n_extras) {
		wpl_tally(&counts[WPL_C_TX_COPIES_LOST], extras_lost);
		memset(outlet->extras, 0, outlet->count);
	}
	outlet->count = outlet->n_extras = 0;
}

/* Without a branch on the verdict, which under a firewall is as good as random. */
static void sort_briefs(struct wpl_lane *lane, const struct wpl_item *item)
{
	const uint16_t *briefs = lane->view.briefs + wpl_lane_side(lane, item);
	struct rte_mbuf *const *mbufs = item->mbufs;
	struct wpl_lane_io *io = lane->io;

	for (uint32_t i = 0, count = item->count; i < count; i++) {
		uint32_t value = briefs[i] & WPL_BRIEF_VALUE;
		uint32_t passed =
			(briefs[i] & WPL_BRIEF_DROP) / WPL_BRIEF_DROP - 1; /* all ones or 0 */
		struct wpl_outlet *outlet =
			&io->outlets[io->outlet_of[value % WPL_MAX_PORTS] & passed];

		outlet->mbufs[outlet->count++] = mbufs[i];
		wpl_tally_one(&lane->tx.counts[(value & ~passed) | (WPL_MAX_COUNTERS & passed)]);
	}
}

static void put(struct wpl_lane *lane, uint32_t index, struct rte_mbuf *mbuf, bool extra)
{
	struct wpl_outlet *outlet = &lane->io->outlets[index];

	if (outlet->count == lane->burst_packets)
		empty(lane, outlet);
	outlet->extras[outlet->count] = extra;
	outlet->n_extras += extra;
	outlet->mbufs[outlet->count++] = mbuf;
}

/* The packet itself takes the last of its ports. Copies, not clones: ports write to what they send.
 */
static void put_result(struct wpl_lane *lane, const struct wpl_result *result)
{
	uint32_t last = WPL_OUTLET_NOWHERE;

	for (uint64_t ports = result->ports; ports; ports &= ports - 1) {
		uint32_t index = lane->io->outlet_of[wpl_lowest_bit(ports)];
		struct rte_mbuf *copy;

		if (index == WPL_OUTLET_NOWHERE)
			continue;
		if (last != WPL_OUTLET_NOWHERE) {
			copy = wpl_mbuf_copy(result->mbuf, lane->engine->pools[0]);
			if (copy)
				put(lane, last, copy, true);
			else
				wpl_tally_one(&lane->tx.counts[WPL_C_TX_COPIES_LOST]);
		}
		last = index;
	}
	put(lane, last, result->mbuf, result->flags & WPL_RESULT_EMITTED);
}

static void sort_results(struct wpl_lane *lane)
{
	const struct wpl_engine_opts *opts = &lane->engine->opts;

	if (wpl_load(&lane->engine->observing) && lane->tx.n_results)
		opts->observe(opts->user, lane->engine->first_lane + lane->view.index,
		              lane->tx.results, lane->tx.n_results);
	for (; lane->tx.n_taken < lane->tx.n_results; lane->tx.n_taken++) {
		const struct wpl_result *result = &lane->tx.results[lane->tx.n_taken];

		if (result->reason) {
			wpl_tally_one(&lane->tx.counts[lane->tx.reasons[lane->tx.n_taken]]);
			put(lane, WPL_OUTLET_DROPPED, result->mbuf, false);
		} else {
			put_result(lane, result);
		}
	}
}

/* The ports first: freeing can wait. */
static void empty_outlets(struct wpl_lane *lane)
{
	struct wpl_lane_io *io = lane->io;

	for (uint32_t i = io->n_outlets; i--;)
		if (io->outlets[i].count)
			empty(lane, &io->outlets[i]);
}

void wpl_tx_results(struct wpl_lane *lane)
{
	sort_results(lane);
	empty_outlets(lane);
}

bool wpl_tx_step(struct wpl_lane *lane)
{
	struct wpl_item *item;

	if (lane->held)
		wpl_held_scan(lane);
	item = wpl_lane_done(lane);
	if (!item)
		return false;
	if (!wpl_load(&lane->engine->observing) && wpl_lane_make_plain(lane, item)) {
		sort_briefs(lane, item);
	} else {
		wpl_lane_results(lane, item);
		sort_results(lane);
	}
	empty_outlets(lane);
	wpl_lane_retire(lane, item);
	return true;
}
