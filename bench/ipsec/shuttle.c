/* SPDX-License-Identifier: BSD-3-Clause */

#include "shuttle.h"

#include <stdlib.h>
#include <string.h>

#include <rte_cycles.h>

#include "../port.h"
#include "../util.h"

/* The engine rewrites in place only behind a whole headroom, and a tunnel's headers take some. */
#define EXTRA_HEADROOM 64u
#define SPARE_MBUFS 64u
#define PATIENCE_S 20.0
#define POLL_S 0.0002
#define CHECK_ONE_IN 61u

#define LOAD(word) __atomic_load_n(&(word), __ATOMIC_ACQUIRE)
#define STORE(word, value) __atomic_store_n(&(word), value, __ATOMIC_RELEASE)

/* One queue of one port. */
struct queue {
	struct rte_mbuf **mbufs;
	uint32_t count;
	__rte_aligned(128) uint32_t left; /* to hand out in this pass */
	__rte_aligned(128) uint32_t due;  /* to be sent */
	uint64_t end_cycles;
};

struct shuttle {
	struct wpl_engine *engine;
	struct queue *queues[N_DIRECTIONS]; /* of the port where that direction's packets arrive */
	uint16_t ports[N_DIRECTIONS];
	uint32_t n_queues;
	uint64_t passes;
};

void shuttle_load(struct traffic *traffic, const struct bench *bench)
{
	struct workload *workload = &traffic->workload;

	workload_create(workload, &traffic->frames, traffic->copies, traffic->mbuf_bytes,
	                &traffic->novelty);
	for (uint32_t i = 0; i < workload->count; i++) {
		struct rte_mbuf *mbuf = workload->mbufs[i];
		uint8_t *data = rte_pktmbuf_mtod(mbuf, uint8_t *);

		memmove(data + EXTRA_HEADROOM, data, mbuf->data_len);
		mbuf->data_off += EXTRA_HEADROOM;
	}
	machine_pin(bench->machine, workload->pool, true);
}

void shuttle_check(const struct traffic *traffic, struct result *result)
{
	const struct frames *frames = &traffic->frames;

	for (uint32_t i = 0; i < traffic->workload.count; i += CHECK_ONE_IN) {
		const struct rte_mbuf *mbuf = traffic->workload.mbufs[i];
		const struct frame *frame = &frames->list[i % frames->count];

		if (mbuf->pkt_len != frame->len ||
		    memcmp(rte_pktmbuf_mtod(mbuf, void *), frames->bytes + frame->offset,
		           frame->len) != 0)
			result_fail(result, "packet %u did not come back as it went", i);
	}
}

static uint16_t receive(void *opaque, struct rte_mbuf **mbufs, uint16_t max)
{
	struct queue *queue = opaque;
	uint32_t left = LOAD(queue->left), count = RTE_MIN(left, (uint32_t)max);
	struct rte_mbuf **next = queue->mbufs + queue->count - left;

	if (!count)
		return 0;
	memcpy(mbufs, next, count * sizeof(struct rte_mbuf *));
	/* A NIC's driver has just written the mbufs that it gives, so they are in the cache. */
	for (uint32_t i = count; i < RTE_MIN(2 * count, left); i++)
		rte_prefetch0(next[i]);
	STORE(queue->left, left - count);
	return (uint16_t)count;
}

static uint16_t transmit(void *opaque, struct rte_mbuf **mbufs __rte_unused, uint16_t count)
{
	struct queue *queue = opaque;
	uint32_t due = LOAD(queue->due) - count;

	if (!due)
		queue->end_cycles = rte_rdtsc();
	STORE(queue->due, due);
	return count;
}

static void create_ports(struct shuttle *shuttle, const struct workload *workload, uint32_t groups)
{
	struct queue *queues = allocate(shuttle->n_queues, sizeof(*queues));

	for (uint32_t i = 0; i < shuttle->n_queues; i++)
		queues[i].mbufs = allocate(workload->count, sizeof(struct rte_mbuf *));
	for (uint32_t i = 0; i < workload->count; i++) {
		/* Neighbours stay together, as they would in a queue's own ring of buffers. */
		struct queue *queue = &queues[i % groups * shuttle->n_queues / groups];

		queue->mbufs[queue->count++] = workload->mbufs[i];
	}
	shuttle->queues[OUTBOUND] = queues;
	shuttle->queues[INBOUND] = memcpy(allocate(shuttle->n_queues, sizeof(*queues)), queues,
	                                  shuttle->n_queues * sizeof(*queues));
	for (int i = 0; i < N_DIRECTIONS; i++)
		shuttle->ports[i] =
			port_create(receive, transmit, shuttle->queues[i], sizeof(*queues),
		                    (uint16_t)shuttle->n_queues, workload->pool);
}

static void destroy_ports(struct shuttle *shuttle)
{
	for (uint32_t i = 0; i < shuttle->n_queues; i++)
		free(shuttle->queues[OUTBOUND][i].mbufs);
	for (int i = 0; i < N_DIRECTIONS; i++) {
		port_destroy(shuttle->ports[i]);
		free(shuttle->queues[i]);
	}
}

/* Returns how many seconds it took. */
static double pass(struct shuttle *shuttle, enum direction direction, struct result *result)
{
	struct queue *from = shuttle->queues[direction], *to = shuttle->queues[!direction];
	uint64_t start = rte_rdtsc(), end = start;
	double deadline = now_s() + PATIENCE_S;

	for (uint32_t i = 0; i < shuttle->n_queues; i++) {
		STORE(to[i].due, from[i].count);
		STORE(from[i].left, from[i].count);
	}
	for (uint32_t i = 0; i < shuttle->n_queues; i++) {
		while (LOAD(to[i].due) && trial_wait(shuttle->engine, POLL_S, result))
			if (now_s() > deadline) {
				result_fail(result, "%u packets of a pass were lost",
				            LOAD(to[i].due));
				return 0;
			}
		end = RTE_MAX(end, to[i].end_cycles);
	}
	shuttle->passes++;
	return (double)(end - start) / (double)rte_get_tsc_hz();
}

/* One run: there and back, until each direction has had its time. */
static void measure(struct shuttle *shuttle, const struct workload *workload,
                    struct result *results)
{
	double seconds[N_DIRECTIONS] = {0};
	uint64_t trips = 0;

	for (; RTE_MIN(seconds[OUTBOUND], seconds[INBOUND]) < results->seconds; trips++) {
		for (int i = 0; i < N_DIRECTIONS; i++) {
			seconds[i] += pass(shuttle, i, results);
			if (results->error[0])
				return;
		}
	}
	for (int i = 0; i < N_DIRECTIONS; i++) {
		results[i].mpps[results[i].runs] =
			(double)(trips * workload->count) / seconds[i] / 1e6;
		results[i].gbps[results[i].runs++] =
			(double)(trips * workload->bytes) * 8 / seconds[i] / 1e9;
	}
}

static bool start(struct shuttle *shuttle, const struct workload *workload,
                  struct rte_mempool *spare, struct result *result)
{
	struct wpl_engine *engine = shuttle->engine;
	const uint16_t *ports = shuttle->ports;

	if (!spare || ports[OUTBOUND] != 0 || ports[INBOUND] != 1)
		die(EXIT_FAILED, "cannot create a pool, and ports 0 and 1");
	return trial_add_pool(engine, spare, result) &&
	       trial_add_pool(engine, workload->pool, result) &&
	       trial_attach(engine, ports[OUTBOUND], ports[INBOUND], result) &&
	       trial_attach(engine, ports[INBOUND], ports[OUTBOUND], result) &&
	       trial_start(engine, result);
}

void shuttle_run(const struct options *options, const struct chain *chain,
                 const struct traffic *traffic, uint32_t groups,
                 struct result results[N_DIRECTIONS])
{
	const struct workload *workload = &traffic->workload;
	/* The faster direction sets the number of passes, so the slower may take much longer. */
	double life_s = 10 * options->runs * options->seconds + 2 * PATIENCE_S;
	struct shuttle shuttle = {.engine = trial_create(options, results->variant, chain, life_s),
	                          .n_queues = results->variant->lanes};
	struct rte_mempool *spare = rte_pktmbuf_pool_create(
		"spare", SPARE_MBUFS, 0, 0, RTE_MBUF_DEFAULT_BUF_SIZE, SOCKET_ID_ANY);

	create_ports(&shuttle, workload, groups);
	results[OUTBOUND].seconds = results[INBOUND].seconds = options->seconds;
	if (start(&shuttle, workload, spare, results)) {
		for (int i = 0; i < N_DIRECTIONS && !results->error[0]; i++)
			pass(&shuttle, i, results); /* to warm up */
		while (!results->error[0] && results->runs < options->runs)
			measure(&shuttle, workload, results);
		trial_stop(shuttle.engine, results);
		results->passes = (double)shuttle.passes;
		results->packets = results->forwarded = shuttle.passes * workload->count;
		trial_check_counters(shuttle.engine, chain, results);
		if (chain->conclude)
			chain->conclude(shuttle.engine, workload, results);
		if (options->profile)
			trial_add_profile(shuttle.engine, results);
		shuttle_check(traffic, results);
	}
	watchdog(PATIENCE_S);
	wpl_engine_destroy(shuttle.engine);
	watchdog(0);
	rte_mempool_free(spare);
	destroy_ports(&shuttle);
}
