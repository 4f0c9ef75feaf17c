/* SPDX-License-Identifier: BSD-3-Clause */

#include "replay.h"

#include <stdlib.h>

#include <rte_cycles.h>
#include <rte_errno.h>
#include <rte_mbuf_dyn.h>

#include "port.h"
#include "rx_ring.h"
#include "util.h"

#define PARTS 8u
#define EVEN_RUN 64u
#define LOPSIDED 1.05 /* the busiest queue, over the mean */
/* How far a queue may run ahead of the slowest: enough to ride out an interrupt. */
#define LEAD_PACKETS 262144u
/*
 * Steps between the addresses of one copy and the next: 65,535 by the golden ratio. A capture may
 * itself be made of copies a few steps apart, and these then meet as late as can be.
 */
#define FRESH_STRIDE 40507u
#define MISSED_AT_ONCE 32u
#define MISSES_IN_A_CALL 256u
#define SETTLE_S 0.002
/* Stands beside the tag in the mbuf of a marked frame. */
#define MARK UINT32_MAX
#define START_NS 1700000000000000000u
#define FINE_BIN_NS 50u
#define FINE_BINS 100000u
#define COARSE_BIN 400u /* fine ones */
#define POOL_OPS "warpline_replay"

#define LOAD(word) __atomic_load_n(&(word), __ATOMIC_ACQUIRE)
#define STORE(word, value) __atomic_store_n(&(word), value, __ATOMIC_RELEASE)
#define APART __rte_aligned(128)

struct queue {
	struct replay *replay;
	struct rte_mbuf **mbufs;
	uint32_t *numbers;      /* of each in the workload */
	uint64_t *bytes_before; /* each mbuf, and the end */
	struct latencies *latencies;
	struct rx_ring *ring; /* NULL: any number of packets may wait */
	uint32_t count;
	double cycles_apart;
	double packet_ns;

	/* Written by the rx lcore. */
	APART uint64_t received;
	uint64_t last_pass; /* that it may begin without looking at the other queues */
	uint32_t next;
	uint32_t part;
	uint32_t part_end;
	uint64_t missed;
	uint64_t missed_bytes;
	APART uint64_t pass;

	/* Written by the lcores that send and free. */
	APART uint64_t returned[PARTS];
	uint64_t forwarded;
	uint64_t forwarded_bytes; /* if paced */

	/* Written by replay_restore(): parts, over all passes. */
	APART uint64_t restored;
};

struct replay {
	struct workload *workload;
	struct queue *queues;
	uint32_t n_queues;
	enum steering steering;
	uint64_t lead_passes;
	uint64_t final_pass;
	uint64_t start_cycles;
	double bins_per_cycle;
	int due_offset;
	uint16_t port;
	bool running;
	bool restored;
	bool finishing;
	APART uint64_t unexpected;
};

static uint32_t part_start(const struct queue *queue, uint32_t part)
{
	return (uint32_t)((uint64_t)queue->count * part / PARTS);
}

static uint32_t make_tag(uint32_t queue, uint32_t part, bool passes)
{
	return (queue * PARTS + part) << 1 | passes;
}

static __rte_always_inline void take_back(struct replay *replay, struct rte_mbuf *const *mbufs,
                                          uint32_t count, bool passed)
{
	uint32_t unexpected = 0;

	for (uint32_t i = 0; i < count;) {
		uint32_t home = mbufs[i]->hash.usr >> 1;
		uint32_t first = i;

		for (; i < count && mbufs[i]->hash.usr >> 1 == home; i++)
			unexpected += (mbufs[i]->hash.usr & 1) ^ passed;
		/* Release: enter_next_part() then knows that we are done with them. */
		__atomic_fetch_add(&replay->queues[home / PARTS].returned[home % PARTS], i - first,
		                   __ATOMIC_RELEASE);
	}
	if (unexpected)
		__atomic_fetch_add(&replay->unexpected, unexpected, __ATOMIC_RELAXED);
}

static bool may_begin_pass(struct queue *queue)
{
	const struct replay *replay = queue->replay;
	uint64_t slowest = queue->pass;

	if (replay->steering != STEER_HASH || queue->pass < queue->last_pass)
		return true;
	for (uint32_t i = 0; i < replay->n_queues; i++) {
		if (replay->queues[i].count)
			slowest = RTE_MIN(slowest, LOAD(replay->queues[i].pass));
	}
	queue->last_pass = slowest + replay->lead_passes;
	return queue->pass < queue->last_pass;
}

static uint64_t count_returned(const struct queue *queue)
{
	uint64_t returned = 0;

	for (uint32_t part = 0; part < PARTS; part++)
		returned += LOAD(queue->returned[part]);
	return returned;
}

/* Whether all that must be back before the queue's next pass is. */
static bool has_paused(const struct queue *queue)
{
	const struct replay *replay = queue->replay;

	for (uint32_t i = 0; replay->workload->novelty.lockstep && i < replay->n_queues; i++)
		if (count_returned(&replay->queues[i]) <
		    (queue->pass + 1) * replay->queues[i].count)
			return false;
	return count_returned(queue) == queue->received;
}

static bool enter_next_part(struct queue *queue)
{
	const struct replay *replay = queue->replay;

	if (queue->part == PARTS) {
		if (!queue->count || queue->pass >= LOAD(replay->final_pass) ||
		    !may_begin_pass(queue) ||
		    (replay->workload->novelty.pause_ns && !has_paused(queue)))
			return false;
		STORE(queue->pass, queue->pass + 1);
		queue->part = queue->next = queue->part_end = 0;
	}

	uint32_t end = part_start(queue, queue->part + 1);

	if (LOAD(queue->returned[queue->part]) != queue->pass * (end - queue->next))
		return false;
	if (replay->restored && LOAD(queue->restored) + PARTS <= queue->pass * PARTS + queue->part)
		return false;
	queue->part++;
	queue->part_end = end;
	return true;
}

static uint32_t fresh_steps(uint64_t copies)
{
	return (uint32_t)(copies * FRESH_STRIDE % FRAME_ADDRESS_CYCLE);
}

/* Make mbuf number `number` hold its frame, with the addresses that it has after so many passes. */
static uint8_t *write_frame(const struct workload *workload, uint32_t number, uint64_t passes)
{
	const struct frames *frames = workload->frames;
	const struct frame *frame = &frames->list[number % frames->count];
	struct rte_mbuf *mbuf = workload->mbufs[number];
	uint64_t copy = passes * workload->copies + number / frames->count;

	rte_pktmbuf_reset_headroom(mbuf);
	mbuf->pkt_len = mbuf->data_len = 0;

	uint8_t *data = (uint8_t *)rte_pktmbuf_append(mbuf, frame->len);

	if (!data)
		die(EXIT_USAGE, "frames of %u bytes need a larger --mbuf-size", frame->len);
	memcpy(data, frames->bytes + frame->offset, frame->len);
	if (workload->novelty.fresh)
		frame_move_addresses(data, frame->len, fresh_steps(copy));
	return data;
}

/* Both copies of one frame, and what leads to a later one. */
static void prefetch_frame(const struct queue *queue, uint32_t soon, uint32_t later)
{
	const struct frames *frames = queue->replay->workload->frames;
	const struct frame *frame = &frames->list[queue->numbers[soon] % frames->count];
	const uint8_t *copy = (const uint8_t *)(queue->mbufs[soon] + 1) + RTE_PKTMBUF_HEADROOM;

	rte_prefetch0(&frames->list[queue->numbers[later] % frames->count]);
	rte_prefetch0(queue->mbufs[later]);
	rte_prefetch0(&queue->mbufs[later]->cacheline1);
	for (uint32_t at = 0; at < frame->len; at += RTE_CACHE_LINE_SIZE) {
		rte_prefetch1(frames->bytes + frame->offset + at);
		rte_prefetch1(copy + at);
	}
}

bool replay_restore(struct replay *replay, uint32_t index)
{
	struct queue *queue = &replay->queues[index];
	uint32_t part = queue->restored % PARTS;
	uint64_t passes = queue->restored / PARTS + 1;
	uint32_t first = part_start(queue, part);
	uint32_t end = part_start(queue, part + 1);

	if (!queue->count || LOAD(queue->returned[part]) != passes * (end - first))
		return false;
	for (uint32_t i = first; i < end; i++) {
		prefetch_frame(queue, RTE_MIN(i + 2, end - 1), RTE_MIN(i + 8, end - 1));
		write_frame(replay->workload, queue->numbers[i], passes);
	}
	/* Release: enter_next_part() then gives whole frames. */
	STORE(queue->restored, queue->restored + 1);
	return true;
}

static void make_new(const struct queue *queue, struct rte_mbuf **mbufs, uint32_t count)
{
	const struct replay *replay = queue->replay;
	const struct novelty *novelty = &replay->workload->novelty;
	uint32_t steps = fresh_steps(replay->workload->copies);

	/* The next burst's headers, found without waiting for its mbufs. */
	for (uint32_t i = queue->next; i < RTE_MIN(queue->next + count, queue->count); i++)
		rte_prefetch0((const uint8_t *)(queue->mbufs[i] + 1) + RTE_PKTMBUF_HEADROOM);
	if (novelty->renew) {
		struct position position = {(uint32_t)(queue - replay->queues), replay->n_queues,
		                            queue->received};

		novelty->renew(novelty->plan, position, mbufs, count);
		return;
	}
	for (uint32_t i = 0; i < count; i++)
		frame_move_addresses(rte_pktmbuf_mtod(mbufs[i], uint8_t *), mbufs[i]->data_len,
		                     steps);
}

static uint16_t receive(void *opaque, struct rte_mbuf **mbufs, uint16_t max)
{
	struct queue *queue = opaque;
	const struct workload *workload = queue->replay->workload;

	if (!LOAD(queue->replay->running) ||
	    (queue->next == queue->part_end && !enter_next_part(queue)))
		return 0;

	uint32_t count = RTE_MIN((uint32_t)max, queue->part_end - queue->next);

	memcpy(mbufs, queue->mbufs + queue->next, count * sizeof(struct rte_mbuf *));
	queue->next += count;
	/* A NIC's driver has just written the mbufs that it gives, so they are in the cache. */
	for (uint32_t i = queue->next; i < RTE_MIN(queue->next + count, queue->count); i++)
		rte_prefetch0(queue->mbufs[i]);
	if ((workload->novelty.fresh && !queue->replay->restored) || workload->novelty.renew)
		make_new(queue, mbufs, count);
	STORE(queue->received, queue->received + count);
	return (uint16_t)count;
}

static uint16_t transmit(void *opaque, struct rte_mbuf **mbufs, uint16_t count)
{
	struct queue *queue = opaque;

	STORE(queue->forwarded, queue->forwarded + count);
	take_back(queue->replay, mbufs, count, true);
	return count;
}

static uint64_t *due_field(const struct replay *replay, struct rte_mbuf *mbuf)
{
	return RTE_MBUF_DYNFIELD(mbuf, replay->due_offset, uint64_t *);
}

/* Pass over up to `most` packets, which leaves gaps in their flows. Returns how many. */
static uint32_t miss(struct queue *queue, uint64_t most)
{
	struct rte_mbuf *mbufs[MISSED_AT_ONCE];
	uint32_t count = receive(queue, mbufs, (uint16_t)RTE_MIN(most, (uint64_t)MISSED_AT_ONCE));

	if (!count)
		return 0;
	STORE(queue->missed, queue->missed + count);
	STORE(queue->missed_bytes, queue->missed_bytes + queue->bytes_before[queue->next] -
	                                   queue->bytes_before[queue->next - count]);
	__atomic_fetch_add(&queue->returned[queue->part - 1], count, __ATOMIC_RELEASE);
	return count;
}

static uint16_t receive_from_ring(struct queue *queue, uint64_t arrived, struct rte_mbuf **mbufs,
                                  uint16_t max)
{
	struct rx_run run;
	uint32_t count;

	rx_ring_fill(queue->ring, arrived);
	run = rx_ring_peek(queue->ring);
	for (uint32_t i = 0; i < MISSES_IN_A_CALL && !run.kept && run.lost; i++) {
		rx_ring_advance(queue->ring, miss(queue, run.lost));
		run = rx_ring_peek(queue->ring);
	}
	if (!run.kept)
		return 0;
	count = receive(queue, mbufs, (uint16_t)RTE_MIN(run.kept, (uint32_t)max));
	rx_ring_advance(queue->ring, count);
	return (uint16_t)count;
}

/* A packet is stamped with when it was due, so the wait for a late poll counts as latency. */
static uint16_t receive_paced(void *opaque, struct rte_mbuf **mbufs, uint16_t max)
{
	struct queue *queue = opaque;
	const struct replay *replay = queue->replay;

	if (!LOAD(replay->running) || !queue->count)
		return 0;
	if (LOAD(replay->finishing))
		return receive(queue, mbufs, max);

	uint64_t now = rte_rdtsc();
	/* The queues take turns, instead of all being due at once. */
	double place =
		(double)queue->received + (double)(queue - replay->queues) / replay->n_queues;
	uint64_t first = replay->start_cycles + (uint64_t)(place * queue->cycles_apart);

	if (now < first)
		return 0;

	double due = 1 + (double)(now - first) / queue->cycles_apart;

	uint64_t before = queue->received;
	uint16_t count = queue->ring ? receive_from_ring(queue, before + (uint64_t)due, mbufs, max)
	                             : receive(queue, mbufs, due < max ? (uint16_t)due : max);

	first += (uint64_t)((double)(queue->received - before - count) * queue->cycles_apart);
	for (uint16_t i = 0; i < count; i++)
		*due_field(replay, mbufs[i]) = first + (uint64_t)(i * queue->cycles_apart);
	return count;
}

static uint16_t transmit_timed(void *opaque, struct rte_mbuf **mbufs, uint16_t count)
{
	struct queue *queue = opaque;
	uint64_t now = rte_rdtsc();

	for (uint16_t i = 0; i < count; i++) {
		int64_t cycles = (int64_t)(now - *due_field(queue->replay, mbufs[i]));
		uint64_t bin =
			(uint64_t)((double)RTE_MAX(cycles, 0) * queue->replay->bins_per_cycle);

		if (bin > FINE_BINS)
			bin = RTE_MIN(FINE_BINS + (bin - FINE_BINS) / COARSE_BIN, LATENCY_BINS - 1);

		uint64_t *total = &queue->latencies->bins[mbufs[i]->hash.fdir.hi == MARK][bin];

		STORE(*total, *total + 1);
		STORE(queue->forwarded_bytes, queue->forwarded_bytes + mbufs[i]->pkt_len);
	}
	return transmit(queue, mbufs, count);
}

/* The pool's handler. Its data is the replay, and NULL while the pool is being filled. */
static int pool_put(struct rte_mempool *pool, void *const *mbufs, unsigned int count)
{
	if (pool->pool_data)
		take_back(pool->pool_data, (struct rte_mbuf *const *)mbufs, count, false);
	return 0;
}

static int pool_get(struct rte_mempool *pool __rte_unused, void **mbufs __rte_unused,
                    unsigned int count __rte_unused)
{
	return -ENOBUFS;
}

static unsigned int pool_count(const struct rte_mempool *pool __rte_unused)
{
	return 0;
}

static int pool_open(struct rte_mempool *pool)
{
	pool->pool_data = NULL;
	return 0;
}

static const struct rte_mempool_ops pool_ops = {
	.name = POOL_OPS,
	.alloc = pool_open,
	.enqueue = pool_put,
	.dequeue = pool_get,
	.get_count = pool_count,
};

RTE_MEMPOOL_REGISTER_OPS(pool_ops);

uint64_t workload_memory(uint64_t count, uint32_t mbuf_bytes)
{
	return count * rte_mempool_calc_obj_size(sizeof(struct rte_mbuf) + mbuf_bytes, 0, NULL);
}

static void collect_mbuf(struct rte_mempool *pool, void *mbufs, void *mbuf, unsigned int index)
{
	rte_pktmbuf_init(pool, NULL, mbuf, index);
	((struct rte_mbuf **)mbufs)[index] = mbuf;
}

static struct rte_mempool *create_pool(struct rte_mbuf **mbufs, uint32_t count, uint32_t mbuf_bytes)
{
	struct rte_pktmbuf_pool_private sizes = {.mbuf_data_room_size = (uint16_t)mbuf_bytes};
	struct rte_mempool *pool = rte_mempool_create_empty(
		"replay", count, sizeof(struct rte_mbuf) + mbuf_bytes, 0, sizeof(sizes),
		SOCKET_ID_ANY, RTE_MEMPOOL_F_NO_IOVA_CONTIG);

	if (!pool || rte_mempool_set_ops_byname(pool, POOL_OPS, NULL))
		die(EXIT_FAILED, "cannot create a pool: %s", rte_strerror(rte_errno));
	rte_pktmbuf_pool_init(pool, &sizes);
	if (rte_mempool_populate_default(pool) < 0)
		die(EXIT_FAILED, "no memory for %u mbufs: lower --megabytes or --mbuf-size", count);
	rte_mempool_obj_iter(pool, collect_mbuf, mbufs);
	return pool;
}

void workload_create(struct workload *workload, const struct frames *frames, uint32_t copies,
                     uint32_t mbuf_bytes, const struct novelty *novelty)
{
	uint32_t count = frames->count * copies;

	*workload = (struct workload){
		.mbufs = allocate(count, sizeof(struct rte_mbuf *)),
		.frames = frames,
		.hashes = allocate(count, sizeof(*workload->hashes)),
		.payloads = allocate(count, sizeof(*workload->payloads)),
		.passes = allocate(count, sizeof(*workload->passes)),
		.count = count,
		.copies = copies,
		.bytes = frames->n_bytes * copies,
		.novelty = *novelty,
	};
	workload->pool = create_pool(workload->mbufs, count, mbuf_bytes);
	for (uint32_t i = 0; i < count; i++) {
		const struct frame *frame = &frames->list[i % frames->count];
		const uint8_t *data = write_frame(workload, i, 0);

		workload->mbufs[i]->hash.fdir.hi = frame->marked ? MARK : 0;
		workload->hashes[i] = frame_hash(data, frame->len);
		workload->payloads[i] = (uint16_t)frame_payload_bytes(data, frame->len);
		workload->payload_bytes += workload->payloads[i];
		workload->passes[i] = frame->passes;
	}
}

void workload_destroy(struct workload *workload)
{
	rte_mempool_free(workload->pool);
	free(workload->mbufs);
	free(workload->hashes);
	free(workload->payloads);
	free(workload->passes);
}

static uint32_t queue_of(const struct replay *replay, uint32_t index)
{
	return (replay->steering == STEER_EVEN ? index / EVEN_RUN
	                                       : replay->workload->hashes[index]) %
	       replay->n_queues;
}

/* Set the queues' counts, and return the largest. */
static uint32_t count_shares(struct replay *replay)
{
	uint32_t largest = 0;

	for (uint32_t i = 0; i < replay->n_queues; i++)
		replay->queues[i].count = 0;
	for (uint32_t i = 0; i < replay->workload->count; i++) {
		struct queue *queue = &replay->queues[queue_of(replay, i)];

		queue->count++;
		largest = RTE_MAX(largest, queue->count);
	}
	return largest;
}

static void deal(struct replay *replay, bool all_pass)
{
	const struct workload *workload = replay->workload;

	for (uint32_t i = 0; i < workload->count; i++) {
		uint32_t index = queue_of(replay, i);
		struct queue *queue = &replay->queues[index];
		struct rte_mbuf *mbuf = workload->mbufs[i];

		while (queue->next == part_start(queue, queue->part + 1))
			queue->part++;
		mbuf->port = replay->port;
		mbuf->hash.usr = make_tag(index, queue->part, all_pass || workload->passes[i]);
		queue->bytes_before[queue->next + 1] =
			queue->bytes_before[queue->next] + mbuf->pkt_len;
		queue->numbers[queue->next] = i;
		queue->mbufs[queue->next++] = mbuf;
	}
	for (uint32_t i = 0; i < replay->n_queues; i++)
		replay->queues[i].next = replay->queues[i].part = 0;
}

struct replay *replay_create(struct workload *workload, const struct replay_opts *opts)
{
	struct replay *replay = allocate(1, sizeof(*replay));
	double hz = (double)rte_get_tsc_hz();
	bool paced = opts->pace_pps > 0;

	if (rte_mbuf_dyn_rx_timestamp_register(&replay->due_offset, NULL))
		die(EXIT_FAILED, "mbufs have no room for a timestamp");
	RTE_VERIFY(opts->queues > 0);
	replay->workload = workload;
	replay->n_queues = opts->queues;
	replay->queues = allocate(opts->queues, sizeof(*replay->queues));
	replay->lead_passes = 2 + (uint64_t)LEAD_PACKETS * opts->queues / workload->count;
	replay->final_pass = UINT64_MAX;
	replay->bins_per_cycle = 1e9 / FINE_BIN_NS / hz;
	replay->restored = opts->restored;

	replay->steering = opts->steering == STEER_EVEN ? STEER_EVEN : STEER_HASH;
	if (count_shares(replay) > LOPSIDED * workload->count / opts->queues &&
	    opts->steering == STEER_AUTO) {
		replay->steering = STEER_EVEN;
		count_shares(replay);
	}
	for (struct queue *queue = replay->queues; queue < replay->queues + opts->queues; queue++) {
		queue->replay = replay;
		queue->mbufs = allocate(queue->count, sizeof(struct rte_mbuf *));
		queue->bytes_before = allocate(queue->count + 1, sizeof(*queue->bytes_before));
		queue->numbers = allocate(queue->count, sizeof(*queue->numbers));
		queue->latencies = allocate(paced, sizeof(*queue->latencies));
		if (queue->count)
			queue->packet_ns =
				workload->novelty.packet_ns * workload->count / queue->count;
		if (paced && queue->count)
			queue->cycles_apart = hz / opts->pace_pps * workload->count / queue->count;
	}
	replay->port = port_create(paced ? receive_paced : receive,
	                           paced ? transmit_timed : transmit, replay->queues,
	                           sizeof(*replay->queues), (uint16_t)opts->queues, workload->pool);
	deal(replay, opts->all_pass);
	workload->pool->pool_data = replay;
	return replay;
}

/* The queues have stopped anywhere, so one flow's packets may have addresses of two passes. */
static void even_out_addresses(const struct replay *replay)
{
	const struct queue *end = replay->queues + replay->n_queues;
	uint64_t most = 0;

	for (const struct queue *queue = replay->queues; queue < end; queue++)
		most = RTE_MAX(most, queue->pass + 1);
	for (const struct queue *queue = replay->queues; queue < end; queue++) {
		for (uint32_t i = 0; i < queue->count; i++) {
			uint64_t behind = most - queue->pass - (i < queue->next);

			if (behind)
				frame_move_addresses(
					rte_pktmbuf_mtod(queue->mbufs[i], uint8_t *),
					queue->mbufs[i]->data_len,
					fresh_steps(behind * replay->workload->copies));
		}
	}
}

void replay_destroy(struct replay *replay)
{
	if (replay->restored) {
		for (uint32_t i = 0; i < replay->workload->count; i++)
			write_frame(replay->workload, i, 0);
	} else if (replay->workload->novelty.fresh) {
		even_out_addresses(replay);
	}
	replay->workload->pool->pool_data = NULL;
	port_destroy(replay->port);
	for (uint32_t i = 0; i < replay->n_queues; i++) {
		free(replay->queues[i].mbufs);
		free(replay->queues[i].numbers);
		free(replay->queues[i].bytes_before);
		free(replay->queues[i].latencies);
		free(replay->queues[i].ring);
	}
	free(replay->queues);
	free(replay);
}

uint16_t replay_port(const struct replay *replay)
{
	return replay->port;
}

enum steering replay_steering(const struct replay *replay)
{
	return replay->steering;
}

static uint64_t count_missed(const void *replay)
{
	return replay_totals(replay).missed;
}

void replay_limit_backlog(struct replay *replay, uint32_t packets)
{
	port_count_missed(replay->port, count_missed, replay);
	for (uint32_t i = 0; i < replay->n_queues; i++)
		replay->queues[i].ring = rx_ring_create(packets);
}

void replay_run(struct replay *replay, bool running)
{
	if (running)
		replay->start_cycles = rte_rdtsc();
	STORE(replay->running, running);
}

uint64_t replay_finish(struct replay *replay)
{
	uint64_t furthest = 0;

	/* No queue begins a pass from here on, but for one that has just been allowed to. */
	STORE(replay->final_pass, 0);
	STORE(replay->finishing, true);
	sleep_s(SETTLE_S);
	for (uint32_t i = 0; i < replay->n_queues; i++)
		furthest = RTE_MAX(furthest, LOAD(replay->queues[i].pass));
	STORE(replay->final_pass, furthest);
	return (furthest + 1) * replay->workload->count;
}

uint64_t replay_time_ns(const struct replay *replay, uint32_t queue)
{
	return START_NS + replay->queues[queue].pass * replay->workload->novelty.pause_ns +
	       (uint64_t)((double)replay->queues[queue].received * replay->queues[queue].packet_ns);
}

struct replay_totals replay_totals(const struct replay *replay)
{
	struct replay_totals totals = {.unexpected = LOAD(replay->unexpected)};

	for (uint32_t i = 0; i < replay->n_queues; i++) {
		const struct queue *queue = &replay->queues[i];
		uint64_t returned = count_returned(queue);
		uint64_t missed = LOAD(queue->missed);

		totals.returned += returned - missed;
		totals.received += LOAD(queue->received) - missed;
		totals.missed += missed;
		totals.returned_bytes -= LOAD(queue->missed_bytes);
		totals.forwarded += LOAD(queue->forwarded);
		totals.forwarded_bytes += LOAD(queue->forwarded_bytes);
		if (queue->count)
			totals.returned_bytes +=
				returned / queue->count * queue->bytes_before[queue->count] +
				queue->bytes_before[returned % queue->count];
	}
	return totals;
}

uint64_t replay_payload_bytes(const struct replay *replay)
{
	const struct queue *end = replay->queues + replay->n_queues;
	uint64_t bytes = 0;

	for (const struct queue *queue = replay->queues; queue < end; queue++) {
		for (uint32_t i = 0; i < queue->count; i++)
			bytes += (queue->pass + (i < queue->next)) *
			         replay->workload->payloads[queue->numbers[i]];
	}
	return bytes;
}

void replay_latencies(const struct replay *replay, struct latencies *latencies)
{
	memset(latencies, 0, sizeof(*latencies));
	for (uint32_t i = 0; i < replay->n_queues; i++) {
		const struct latencies *own = replay->queues[i].latencies;

		for (uint32_t bin = 0; bin < LATENCY_BINS; bin++) {
			latencies->bins[0][bin] += LOAD(own->bins[0][bin]);
			latencies->bins[1][bin] += LOAD(own->bins[1][bin]);
		}
	}
}

double latency_bin_us(uint32_t bin)
{
	return (bin <= FINE_BINS ? bin : FINE_BINS + (bin - FINE_BINS) * COARSE_BIN) *
	       (FINE_BIN_NS / 1e3);
}
