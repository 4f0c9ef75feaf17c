/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Two ports that send a workload through an engine and back, for stages that rewrite packets.
 *
 * A pass hands out every mbuf on the first port, and the next pass hands them to the second as they
 * came out of the first. So an IPsec gateway opens what it has just protected, with new sequence
 * numbers every time, and no core has to restore the packets. Each pass is timed by itself, from
 * before its first packet to after its last.
 */
#ifndef BENCH_IPSEC_SHUTTLE_H
#define BENCH_IPSEC_SHUTTLE_H

#include "../sweep.h"

enum direction {
	OUTBOUND,
	INBOUND,
	N_DIRECTIONS
};

/* Put the traffic into mbufs, with room to grow in front. */
void shuttle_load(struct traffic *traffic, const struct bench *bench);

/*
 * Measure both directions. The results come with their names and variant set. Frame N belongs to
 * group N % groups, and a group stays in one lane. Rates count the frames as they are at the start.
 */
void shuttle_run(const struct options *options, const struct chain *chain,
                 const struct traffic *traffic, uint32_t groups,
                 struct result results[N_DIRECTIONS]);

/* Fail the result unless the mbufs hold the frames that they began with. */
void shuttle_check(const struct traffic *traffic, struct result *result);

#endif
