/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Lanes that the application drives with bursts from its own ports. They take the same way as the
 * engine's own ports, with no origins and two bytes of verdict, so they are as fast.
 */
#include <rte_prefetch.h>

#include "core/door.h"

static int check_burst(const struct wpl_engine *engine, uint16_t port,
                       struct rte_mbuf *const *mbufs, uint32_t count)
{
	bool missing = false;

	if (port >= WPL_MAX_PORTS || !(engine->opts.burst_ports >> port & 1))
		return wpl_fail(-EINVAL, "port %u is not in the engine's burst_ports", port);
	if (count && !mbufs)
		return wpl_fail(-EINVAL, "the mbufs are NULL");
	for (uint32_t i = 0; i < count; i++)
		missing |= !mbufs[i];
	return missing ? wpl_fail(-EINVAL, "one of the mbufs is NULL") : 0;
}

static uint32_t enqueue(struct wpl_lane *lane, uint16_t port, struct rte_mbuf **mbufs,
                        uint32_t count)
{
	uint64_t bit = (uint64_t)1 << port;
	/* The caller has been round all its ports, and found nothing. */
	bool idle = !count && (lane->rx.empty_ports & bit);
	uint32_t taken;

	lane->rx.empty_ports = count ? 0 : lane->rx.empty_ports | bit;
	if (lane->held)
		wpl_lane_resume(lane);
	taken = wpl_lane_receive(lane, mbufs, count, port);
	wpl_lane_poll(lane, idle);
	return taken;
}

int wpl_engine_enqueue(struct wpl_engine *engine, uint32_t index, uint16_t port,
                       struct rte_mbuf **mbufs, uint32_t count)
{
	struct wpl_lane *lane;
	int result = wpl_lane_enter(engine, index, WPL_FORM_BURSTS, WPL_SIDE_RX, &lane);

	if (!lane)
		return result;
	result = check_burst(engine, port, mbufs, count);
	if (!result)
		result = (int)enqueue(lane, port, mbufs, wpl_min(count, INT32_MAX));
	wpl_lane_leave(lane, WPL_SIDE_RX);
	return result;
}

/* The drops of a burst mostly have one reason, and are then counted by vector instructions. */
static void count_briefs(struct wpl_lane *lane, const uint16_t *briefs, uint32_t count)
{
	uint16_t highest = 0, forwarded = 0, alike = 0;

	for (uint32_t i = 0; i < count; i++) {
		highest = RTE_MAX(highest, briefs[i]);
		forwarded += briefs[i] < WPL_BRIEF_DROP;
	}
	wpl_tally(&lane->tx.counts[WPL_C_FORWARDED], forwarded);
	if (forwarded == count)
		return;
	for (uint32_t i = 0; i < count; i++)
		alike += briefs[i] == highest;
	wpl_tally(&lane->tx.counts[highest & WPL_BRIEF_VALUE], alike);
	for (uint32_t i = 0; forwarded + alike < count && i < count; i++)
		if (briefs[i] >= WPL_BRIEF_DROP && briefs[i] != highest)
			wpl_tally_one(&lane->tx.counts[briefs[i] & WPL_BRIEF_VALUE]);
}

/* Without a branch on the verdict, which under a firewall is as good as random. */
static void give_briefs(struct wpl_lane *lane, const struct wpl_item *item,
                        struct rte_mbuf **restrict mbufs, uint64_t *restrict exits)
{
	const uint16_t *briefs = lane->view.briefs + wpl_lane_side(lane, item);
	uint32_t count = item->count;

	for (uint32_t i = 0; i < count; i++) {
		mbufs[i] = item->mbufs[i];
		rte_prefetch0(mbufs[i]); /* the caller is about to send or free it */
		exits[i] = (uint64_t)(briefs[i] < WPL_BRIEF_DROP) << briefs[i] % WPL_MAX_PORTS;
	}
	count_briefs(lane, briefs, count);
	lane->tx.collected += count;
}

static void give_result(struct wpl_lane *lane, struct rte_mbuf **mbuf, uint64_t *exits)
{
	uint32_t at = lane->tx.n_taken++;
	const struct wpl_result *result = &lane->tx.results[at];

	*mbuf = result->mbuf;
	*exits = result->ports;
	if (result->flags & WPL_RESULT_EMITTED)
		return;
	/* The counter of forwarded packets is number 0. */
	wpl_tally_one(&lane->tx.counts[lane->tx.reasons[at]]);
	lane->tx.collected++;
}

static uint32_t dequeue(struct wpl_lane *lane, struct rte_mbuf **mbufs, uint64_t *exits,
                        uint32_t max)
{
	uint32_t steps = WPL_STEPS_INSIDE, count = 0;

	if (lane->held)
		wpl_held_scan(lane);
	while (count < max) {
		struct wpl_item *item;

		if (lane->tx.n_taken < lane->tx.n_results) {
			give_result(lane, &mbufs[count], &exits[count]);
			count++;
			continue;
		}
		item = wpl_lane_done(lane);
		if (!item && wpl_lane_serve_inside(lane, &steps))
			continue;
		/* A burst that is handed over whole is spared the making of its results. */
		if (!item || (count && item->count > max - count))
			break;
		if (item->count <= max - count && wpl_lane_make_plain(lane, item)) {
			give_briefs(lane, item, mbufs + count, exits + count);
			count += item->count;
		} else {
			wpl_lane_results(lane, item);
		}
		wpl_lane_retire(lane, item);
	}
	return count;
}

int wpl_engine_dequeue(struct wpl_engine *engine, uint32_t index, struct rte_mbuf **mbufs,
                       uint64_t *exits, uint32_t max)
{
	struct wpl_lane *lane;
	int result = wpl_lane_enter(engine, index, WPL_FORM_BURSTS, WPL_SIDE_TX, &lane);

	if (!lane)
		return result;
	result = max && !(mbufs && exits)
	                 ? wpl_fail(-EINVAL, "no place for the mbufs or their exits")
	                 : (int)dequeue(lane, mbufs, exits, wpl_min(max, INT32_MAX));
	wpl_lane_leave(lane, WPL_SIDE_TX);
	return result;
}
