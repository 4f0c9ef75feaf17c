/* SPDX-License-Identifier: BSD-3-Clause */

/* Frames of 64 bytes on any number of TCP connections, written as they are received. */
#ifndef BENCH_CONNECTIONS_H
#define BENCH_CONNECTIONS_H

#include "segment.h"
#include "sweep.h"

/* Of small frames for each lane: 16,384 mbufs, as a NIC would cycle through. */
#define SMALL_MBUFS_BYTES (UINT64_C(16384) * 60)

struct connections {
	uint64_t count; /* that stay open, and take turns */
	/* If not 0: one packet in so many is instead a SYN that nothing follows. A power of two. */
	uint64_t syn_every;
};

/* Connection number `index` of a queue. */
static inline struct segment connection_of(uint32_t queue, uint64_t index)
{
	return (struct segment){
		.hosts = {RTE_IPV4(10, 0, 0, 0) + (uint32_t)(index & 0xffffff),
	                  RTE_IPV4(198, 51, 100, 1) + queue},
		.ports = {(uint16_t)(32768 | index >> 24), 7070},
		.flags = RTE_TCP_ACK_FLAG,
	};
}

/* Make the traffic, which keeps `connections`. Returns the EAL memory that it takes. */
uint64_t connections_prepare(struct traffic *traffic, const struct connections *connections,
                             const struct options *options);

/* For chain.conclude: the table must have opened the flows that were sent. */
void connections_conclude(struct wpl_engine *engine, const struct workload *workload,
                          struct result *result);

#endif
