/* SPDX-License-Identifier: BSD-3-Clause */

/* The replay port, with this test in the engine's place. */
#include <netinet/in.h>
#include <stdlib.h>
#include <unistd.h>

#include <rte_ethdev.h>
#include <rte_ip.h>

#include "bench/replay.h"
#include "bench/rx_ring.h"
#include "support/rig.h"

#define FRAMES 1000u

static struct frames frames;
static struct workload workload;

/* Frames 2N and 2N+1 are the two directions of a pair. The first passes. */
static int set_up(void **state __rte_unused)
{
	for (uint32_t i = 0; i < FRAMES; i++) {
		uint32_t ends[2] = {0x0a000000 + i / 2, 0xc0a8ff00 + i / 2};
		struct tuple tuple = {ends[i % 2], ends[!(i % 2)], (uint16_t)i, 9, IPPROTO_UDP};

		frame_write_headers(frames_add(&frames, 64 + i % 2, i % 2 == 0), 64 + i % 2,
		                    &tuple);
		frames.list[i].marked = i % 10 == 0;
	}
	workload_create(&workload, &frames, 1, 512, &(struct novelty){.fresh = true});
	return 0;
}

static int tear_down(void **state __rte_unused)
{
	workload_destroy(&workload);
	frames_free(&frames);
	return 0;
}

static struct replay *start(uint32_t queues)
{
	struct replay *replay = replay_create(
		&workload, &(struct replay_opts){.queues = queues, .steering = STEER_HASH});

	replay_run(replay, true);
	return replay;
}

static uint32_t take_all(const struct replay *replay, uint16_t queue, struct rte_mbuf **mbufs)
{
	uint32_t count = 0;

	for (uint16_t got = 1; got && count <= FRAMES; count += got)
		got = rte_eth_rx_burst(replay_port(replay), queue, mbufs + count, 32);
	return count;
}

static uint32_t number_of(const struct rte_mbuf *mbuf)
{
	return ntohs(*rte_pktmbuf_mtod_offset(mbuf, const uint16_t *, FRAME_L4));
}

static void test_an_mbuf_that_is_held_is_not_given_again(void **state __rte_unused)
{
	struct replay *replay = start(1);
	struct rte_mbuf *mbufs[FRAMES + 32];

	assert_int_equal(take_all(replay, 0, mbufs), FRAMES);

	struct rte_mbuf *held = mbufs[600];

	rte_pktmbuf_free_bulk(mbufs, 600);
	rte_pktmbuf_free_bulk(mbufs + 601, FRAMES - 601);

	uint32_t count = take_all(replay, 0, mbufs);

	assert_in_range(count, 1, 600);
	rte_pktmbuf_free(held);
	assert_int_equal(count + take_all(replay, 0, mbufs), FRAMES);
	replay_destroy(replay);
}

static void test_wrong_verdicts_are_counted(void **state __rte_unused)
{
	struct replay *replay = start(1);
	struct rte_mbuf *mbufs[FRAMES + 32];

	assert_int_equal(take_all(replay, 0, mbufs), FRAMES);
	for (uint32_t i = 0; i < FRAMES; i++) {
		if ((i % 2 == 0) != (i == 10 || i == 501 || i == 999))
			assert_int_equal(rte_eth_tx_burst(replay_port(replay), 0, &mbufs[i], 1), 1);
		else
			rte_pktmbuf_free(mbufs[i]);
	}

	struct replay_totals totals = replay_totals(replay);

	assert_int_equal(totals.unexpected, 3);
	assert_int_equal(totals.forwarded, FRAMES / 2 + 1);
	assert_int_equal(totals.returned, FRAMES);
	assert_int_equal(totals.returned_bytes, FRAMES * 64 + FRAMES / 2);
	replay_destroy(replay);
}

static void test_both_directions_share_a_queue_and_fresh_addresses(void **state __rte_unused)
{
	struct replay *replay = start(5);
	struct rte_mbuf *mbufs[FRAMES + 32];
	uint32_t total = 0;

	for (uint16_t queue = 0; queue < 5; queue++) {
		uint32_t count = take_all(replay, queue, mbufs);

		assert_in_range(count, FRAMES / 10, FRAMES / 3);
		for (uint32_t i = 0; i < count; i += 2) {
			const struct rte_ipv4_hdr *out =
				rte_pktmbuf_mtod_offset(mbufs[i], void *, FRAME_L3);
			const struct rte_ipv4_hdr *back =
				rte_pktmbuf_mtod_offset(mbufs[i + 1], void *, FRAME_L3);

			assert_int_equal(number_of(mbufs[i + 1]), number_of(mbufs[i]) + 1);
			assert_int_not_equal(ntohl(out->src_addr),
			                     0x0a000000 + number_of(mbufs[i]) / 2);
			assert_int_equal(out->src_addr, back->dst_addr);
			assert_int_equal(out->dst_addr, back->src_addr);
			assert_int_equal(rte_raw_cksum(out, sizeof(*out)), 0xffff);
		}
		total += count;
	}
	assert_int_equal(total, FRAMES);
	replay_destroy(replay);
}

static const struct rte_ipv4_hdr *ip_of(uint32_t number)
{
	return rte_pktmbuf_mtod_offset(workload.mbufs[number], void *, FRAME_L3);
}

static void test_a_pass_that_is_cut_short_splits_no_flow(void **state __rte_unused)
{
	struct replay *replay = start(1);
	struct rte_mbuf *mbufs[32];

	assert_int_equal(rte_eth_rx_burst(replay_port(replay), 0, mbufs, 7), 7);
	assert_int_not_equal(ip_of(6)->src_addr, ip_of(7)->dst_addr);
	assert_int_equal(replay_payload_bytes(replay), 7 * (64 - 42) + 3);
	replay_destroy(replay);
	for (uint32_t i = 0; i < FRAMES; i += 2)
		assert_int_equal(ip_of(i)->src_addr, ip_of(i + 1)->dst_addr);
}

static void test_a_rewritten_packet_is_restored_before_it_is_given_again(void **state __rte_unused)
{
	struct replay *replay = replay_create(
		&workload,
		&(struct replay_opts){.queues = 1, .steering = STEER_HASH, .restored = true});
	struct rte_mbuf *mbufs[FRAMES + 32];
	rte_be32_t last_address = 0;

	replay_run(replay, true);
	for (int pass = 0; pass < 3; pass++) {
		assert_int_equal(take_all(replay, 0, mbufs), FRAMES);
		assert_int_not_equal(ip_of(0)->src_addr, last_address);
		last_address = ip_of(0)->src_addr;
		for (uint32_t i = 0; i < FRAMES; i++) {
			assert_int_equal(number_of(mbufs[i]), i);
			assert_int_equal(mbufs[i]->pkt_len, 64 + i % 2);
			assert_int_equal(rte_raw_cksum(ip_of(i), sizeof(*ip_of(i))), 0xffff);
			memset(rte_pktmbuf_prepend(mbufs[i], 40), 0xee, 100);
		}
		assert_false(replay_restore(replay, 0));
		rte_pktmbuf_free_bulk(mbufs, FRAMES);
		assert_int_equal(take_all(replay, 0, mbufs), 0);
		while (replay_restore(replay, 0))
			;
	}
	replay_destroy(replay);
}

static void test_marked_frames_are_timed_apart(void **state __rte_unused)
{
	struct replay *replay = replay_create(
		&workload,
		&(struct replay_opts){.queues = 1, .steering = STEER_HASH, .pace_pps = 1e9});
	struct latencies *latencies = malloc(sizeof(*latencies));
	struct rte_mbuf *mbufs[FRAMES + 32];
	uint64_t timed[2] = {0};

	replay_run(replay, true);
	for (uint32_t count = 0; count < FRAMES;)
		count += rte_eth_rx_burst(replay_port(replay), 0, mbufs + count, 32);
	assert_int_equal(rte_eth_tx_burst(replay_port(replay), 0, mbufs, FRAMES), FRAMES);
	replay_latencies(replay, latencies);
	for (uint32_t i = 0; i < 2 * LATENCY_BINS; i++)
		timed[i % 2] += latencies->bins[i % 2][i / 2];
	assert_int_equal(timed[0], FRAMES - FRAMES / 10);
	assert_int_equal(timed[1], FRAMES / 10);
	free(latencies);
	replay_destroy(replay);
}

static void test_a_backlog_is_missed_and_leaves_gaps(void **state __rte_unused)
{
	struct replay *replay = replay_create(
		&workload,
		&(struct replay_opts){.queues = 1, .steering = STEER_HASH, .pace_pps = 1e12});
	struct rte_mbuf *mbufs[8];
	struct replay_totals totals;
	uint64_t bytes = 0;

	replay_limit_backlog(replay, 16);
	replay_run(replay, true);
	usleep(10);
	for (uint32_t burst = 0; burst < 2; burst++) {
		assert_int_equal(rte_eth_rx_burst(replay_port(replay), 0, mbufs, 8), 8);
		assert_int_equal(number_of(mbufs[0]), 8 * burst);
		for (uint32_t i = 0; i < 8; i++)
			bytes += mbufs[i]->pkt_len;
		rte_eth_tx_burst(replay_port(replay), 0, mbufs, 8);
	}
	assert_int_equal(rte_eth_rx_burst(replay_port(replay), 0, mbufs, 8), 0);
	totals = replay_totals(replay);
	/* A call passes over 256 bursts, and each of a pass's eight parts takes four. */
	assert_int_equal(totals.missed, 8 * FRAMES - 16);
	assert_int_equal(totals.received, 16);
	assert_int_equal(totals.returned, 16);
	assert_int_equal(totals.returned_bytes, bytes);
	replay_destroy(replay);
}

static void expect_run(const struct rx_ring *ring, uint32_t kept, uint64_t lost)
{
	assert_int_equal(rx_ring_peek(ring).kept, kept);
	assert_int_equal(rx_ring_peek(ring).lost, lost);
}

static void test_a_ring_keeps_what_arrives_while_it_has_room(void **state __rte_unused)
{
	struct rx_ring *ring = rx_ring_create(4);

	rx_ring_fill(ring, 10); /* 0 to 3 stay */
	rx_ring_advance(ring, 3);
	rx_ring_fill(ring, 12);
	rx_ring_fill(ring, 20); /* 10 to 12 stay */
	expect_run(ring, 1, 6);
	rx_ring_advance(ring, 1);
	rx_ring_advance(ring, 6);
	expect_run(ring, 3, 7);
	rx_ring_advance(ring, 3);
	rx_ring_advance(ring, 7);
	expect_run(ring, 0, 0);
	rx_ring_fill(ring, 22);
	expect_run(ring, 2, 0);
	free(ring);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_an_mbuf_that_is_held_is_not_given_again),
		cmocka_unit_test(test_wrong_verdicts_are_counted),
		cmocka_unit_test(test_both_directions_share_a_queue_and_fresh_addresses),
		cmocka_unit_test(test_a_pass_that_is_cut_short_splits_no_flow),
		cmocka_unit_test(test_a_rewritten_packet_is_restored_before_it_is_given_again),
		cmocka_unit_test(test_marked_frames_are_timed_apart),
		cmocka_unit_test(test_a_backlog_is_missed_and_leaves_gaps),
		cmocka_unit_test(test_a_ring_keeps_what_arrives_while_it_has_room),
	};

	rig_init();
	return cmocka_run_group_tests(tests, set_up, tear_down);
}
