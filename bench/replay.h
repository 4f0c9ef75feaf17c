/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A port that hands out preloaded mbufs, over and over.
 *
 * Packets are steered to queues beforehand, as a NIC would. Receiving copies pointers. An mbuf
 * comes back by being sent, or by being freed to its pool, whose handler is ours; its tag then says
 * which part of which queue it is from, and whether it should have passed. A part is handed out
 * again only when all its mbufs are back, so none is ever in flight twice.
 */
#ifndef BENCH_REPLAY_H
#define BENCH_REPLAY_H

#include <rte_mbuf.h>

#include "frames.h"

/* Of 50 ns up to 5 ms, and then of 20 us. The last takes all that is slower. */
#define LATENCY_BINS 150000u

/* A histogram for the packets whose frames are not marked, and one for those that are. */
struct latencies {
	uint64_t bins[2][LATENCY_BINS];
};

/* Where a burst stands in the endless traffic of its queue. */
struct position {
	uint32_t queue;
	uint32_t queues;
	uint64_t serial; /* of its first packet, from 0 */
};

/* What makes each pass new traffic to a stage that keeps state. Zero: nothing. */
struct novelty {
	/* Each copy and each pass has addresses of its own. */
	bool fresh;
	/*
	 * Or this rewrites each burst, but for its lengths, on the rx lcore. The mbufs are dealt
	 * out evenly, so it has to give each queue flows of its own.
	 */
	void (*renew)(const void *plan, struct position position, struct rte_mbuf **mbufs,
	              uint32_t count);
	const void *plan;
	/* The engine's time advances by this for each packet, however fast they go. */
	double packet_ns;
	/* Or a pass begins when all of the last is back, so much later that its flows are gone. */
	uint64_t pause_ns;
	bool lockstep;            /* with a pause: the queues wait for each other too */
	uint64_t warm_up_packets; /* at least */
	bool whole_passes;        /* a trial ends with a pass */
};

/* Frames in mbufs. It outlives the replays of it, of which there is one at a time. */
struct workload {
	struct rte_mempool *pool;
	struct rte_mbuf **mbufs;
	const struct frames *frames; /* the master copy; read only to restore packets */
	uint32_t *hashes;
	uint16_t *payloads; /* bytes of each */
	bool *passes;
	uint32_t count;
	uint32_t copies;
	uint64_t bytes;
	uint64_t payload_bytes; /* of TCP and UDP */
	struct novelty novelty;
};

enum steering {
	STEER_AUTO,
	STEER_HASH, /* by address pair; no queue runs ahead, so the busiest sets the rate */
	STEER_EVEN, /* dealt out in short runs: only for chains without state */
};

struct replay_opts {
	uint32_t queues;
	enum steering steering;
	double pace_pps; /* 0: as fast as they are taken */
	bool all_pass;   /* whatever the workload says */
	bool restored;   /* no mbuf is given again before replay_restore() has rewritten it */
};

struct replay_totals {
	uint64_t received; /* handed to the engine */
	uint64_t returned;
	uint64_t returned_bytes;
	uint64_t forwarded;
	uint64_t forwarded_bytes; /* counted only if paced */
	uint64_t missed;          /* by the port, and so in none of the others */
	uint64_t unexpected;      /* sent but should have been dropped, or the reverse */
};

struct replay;

/* EAL memory for a workload of so many mbufs. */
uint64_t workload_memory(uint64_t count, uint32_t mbuf_bytes);

void workload_create(struct workload *workload, const struct frames *frames, uint32_t copies,
                     uint32_t mbuf_bytes, const struct novelty *novelty);
void workload_destroy(struct workload *workload);

/* The port gives nothing until replay_run(). The end leaves the workload fit for another replay. */
struct replay *replay_create(struct workload *workload, const struct replay_opts *opts);
void replay_destroy(struct replay *replay);

uint16_t replay_port(const struct replay *replay);
enum steering replay_steering(const struct replay *replay);
void replay_run(struct replay *replay, bool running);

/* Before a paced run that is not finished: each queue keeps so many waiting, and misses more. */
void replay_limit_backlog(struct replay *replay, uint32_t packets);

/* Write the frames again into those of the queue's mbufs that are back. False if none were. */
bool replay_restore(struct replay *replay, uint32_t queue);

/*
 * Make all queues stop at the end of one pass, no longer paced, and return how many packets will
 * then have gone.
 */
uint64_t replay_finish(struct replay *replay);

/* By novelty.packet_ns. For the queue's rx lcore. */
uint64_t replay_time_ns(const struct replay *replay, uint32_t queue);

struct replay_totals replay_totals(const struct replay *replay);

/* Of TCP and UDP, in all that a stopped replay has given. */
uint64_t replay_payload_bytes(const struct replay *replay);

/* Of a paced replay: how many packets so far were sent how long after they were due. */
void replay_latencies(const struct replay *replay, struct latencies *latencies);

/* Where a bin begins. */
double latency_bin_us(uint32_t bin);

#endif
