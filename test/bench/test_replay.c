/* SPDX-License-Identifier: BSD-3-Clause */

/* The replay port, with this test in the engine's place. */
#include <netinet/in.h>

#include <rte_ethdev.h>
#include <rte_ip.h>

#include "bench/replay.h"
#include "support/rig.h"

#define FRAMES 1000u

static struct workload workload;

/* Frames 2N and 2N+1 are the two directions of a pair. The first passes. */
static int set_up(void **state __rte_unused)
{
	struct frames frames = {0};

	for (uint32_t i = 0; i < FRAMES; i++) {
		uint32_t ends[2] = {0x0a000000 + i / 2, 0xc0a8ff00 + i / 2};
		struct tuple tuple = {ends[i % 2], ends[!(i % 2)], (uint16_t)i, 9, IPPROTO_UDP};

		frame_write_headers(frames_add(&frames, 64 + i % 2, i % 2 == 0), 64 + i % 2,
		                    &tuple);
	}
	workload_create(&workload, &frames, 1, 512, &(struct novelty){.fresh = true});
	frames_free(&frames);
	return 0;
}

static int tear_down(void **state __rte_unused)
{
	workload_destroy(&workload);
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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_an_mbuf_that_is_held_is_not_given_again),
		cmocka_unit_test(test_wrong_verdicts_are_counted),
		cmocka_unit_test(test_both_directions_share_a_queue_and_fresh_addresses),
	};

	rig_init();
	return cmocka_run_group_tests(tests, set_up, tear_down);
}
