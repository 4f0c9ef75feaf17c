/* SPDX-License-Identifier: BSD-3-Clause */

#include "feeder.h"

#include <sched.h>
#include <string.h>
#include <unistd.h>

#include <rte_errno.h>
#include <rte_mbuf.h>

#include "captures.h"
#include "setup.h"
#include "trace.h"

#define LANE 0
#define SEGMENT_BYTES RTE_MBUF_DEFAULT_DATAROOM
#define POOL_CACHE 256
/* Bounds on the mbufs in flight: several of the largest frames; more than one reader can fill. */
#define MIN_IN_FLIGHT 2048u
#define MAX_IN_FLIGHT 16384u
/* Left in the pool for the packets that stages make or enlarge. */
#define ENGINE_RESERVE 4096u
/* A wait yields the CPU this often before it starts to sleep. */
#define YIELDS 200
#define SLEEP_US 50

enum status feeder_create_pool(struct feeder *feeder)
{
	uint32_t in_flight = wpl_engine_mbufs_needed(feeder->engine);

	in_flight = RTE_MIN(in_flight, MAX_IN_FLIGHT);
	in_flight = RTE_MAX(in_flight, MIN_IN_FLIGHT);
	feeder->pool = rte_pktmbuf_pool_create("captured", in_flight + ENGINE_RESERVE, POOL_CACHE,
	                                       0, RTE_MBUF_DEFAULT_BUF_SIZE, SOCKET_ID_ANY);
	if (feeder->pool == NULL)
		return fail(STATUS_FAILED,
		            "cannot create the mbuf pool: %s; the EAL needs about 128 MB (-m), and "
		            "its mempool_ring driver",
		            rte_strerror(rte_errno));

	int error = wpl_engine_add_pool(feeder->engine, feeder->pool);

	return error == 0 ? STATUS_OK : engine_failure(feeder->engine, error);
}

static void on_engine_error(struct feeder *feeder, int error)
{
	if (!feeder->engine_failed)
		feeder->status =
			first_failure(feeder->status, engine_failure(feeder->engine, error));
	feeder->engine_failed = true;
}

static void on_writer_status(struct feeder *feeder, enum capture_status status,
                             const struct capture_error *error)
{
	if (status == CAPTURE_OK)
		return;
	feeder->status = first_failure(feeder->status, capture_failure(status, error));
	feeder->writer = NULL;
}

static void write_packet(struct feeder *feeder, const struct wpl_result *result)
{
	static uint8_t joined[WPL_MAX_FRAME_BYTES];
	uint32_t len = RTE_MIN(rte_pktmbuf_pkt_len(result->mbuf), (uint32_t)sizeof(joined));
	struct capture_packet packet = {
		.data = rte_pktmbuf_read(result->mbuf, 0, len, joined),
		.time_ns = result->time_ns,
		.len = len,
		.wire_len = result->wire_len,
		.link = result->link,
	};
	struct capture_error error;

	on_writer_status(feeder, capture_writer_put(feeder->writer, &packet, &error), &error);
}

/* Write the results that are ready. Returns whether there were any. */
static bool collect(struct feeder *feeder)
{
	struct wpl_result results[FEEDER_BATCH];
	int count = wpl_engine_collect(feeder->engine, LANE, results, RTE_DIM(results));

	if (count < 0) {
		on_engine_error(feeder, count);
		return false;
	}
	trace_results(&feeder->outputs->trace, &feeder->frames_traced, results, count);
	for (int i = 0; i < count; i++) {
		if (results[i].reason == NULL && feeder->writer != NULL)
			write_packet(feeder, &results[i]);
		rte_pktmbuf_free(results[i].mbuf);
	}
	outputs_take_events(feeder->outputs, feeder->engine);
	if (outputs_failed(feeder->outputs))
		feeder->status = first_failure(feeder->status, STATUS_FAILED);
	return count > 0;
}

/* Wait until there are results, the lane is empty, or the engine has failed. */
static void await_results(struct feeder *feeder)
{
	for (uint32_t tries = 0; !collect(feeder) && !feeder->engine_failed; tries++) {
		if (wpl_engine_pending(feeder->engine, LANE) == 0)
			return;
		wpl_engine_flush(feeder->engine, LANE);
		if (tries < YIELDS) {
			sched_yield();
			continue;
		}
		usleep(SLEEP_US);
		int error = wpl_engine_check(feeder->engine);

		if (error != 0)
			on_engine_error(feeder, error);
	}
}

static void submit_batch(struct feeder *feeder)
{
	uint32_t done = 0;

	while (done < feeder->n_batched && !feeder->engine_failed) {
		int taken = wpl_engine_submit(feeder->engine, LANE, feeder->batch + done,
		                              feeder->n_batched - done);

		if (taken < 0) {
			on_engine_error(feeder, taken);
			break;
		}
		done += (uint32_t)taken;
		if (done < feeder->n_batched)
			await_results(feeder);
	}
	while (done < feeder->n_batched)
		rte_pktmbuf_free(feeder->batch[done++].mbuf);
	feeder->n_batched = 0;
	while (collect(feeder))
		;
}

static uint32_t spare_mbufs(const struct feeder *feeder)
{
	uint32_t available = rte_mempool_avail_count(feeder->pool);

	return available > ENGINE_RESERVE ? available - ENGINE_RESERVE : 0;
}

/* Wait for results until `count` mbufs can be spared. An empty lane needs no reserve. */
static void make_room(struct feeder *feeder, uint32_t count)
{
	while ((feeder->mbufs_left = spare_mbufs(feeder)) < count && !feeder->engine_failed) {
		if (feeder->n_batched != 0)
			submit_batch(feeder);
		else if (wpl_engine_pending(feeder->engine, LANE) != 0)
			await_results(feeder);
		else
			break;
	}
	feeder->mbufs_left = RTE_MAX(feeder->mbufs_left, count);
}

static struct rte_mbuf *copy_to_mbufs(struct rte_mempool *pool, const struct capture_packet *packet,
                                      uint32_t n_segments)
{
	struct rte_mbuf *segments[WPL_MAX_FRAME_BYTES / SEGMENT_BYTES];

	if (rte_pktmbuf_alloc_bulk(pool, segments, n_segments) != 0)
		return NULL;
	for (uint32_t i = 0; i < n_segments; i++) {
		uint32_t offset = i * SEGMENT_BYTES;
		uint32_t len = RTE_MIN(packet->len - offset, (uint32_t)SEGMENT_BYTES);

		memcpy(rte_pktmbuf_mtod(segments[i], void *), packet->data + offset, len);
		segments[i]->data_len = (uint16_t)len;
		segments[i]->next = i + 1 < n_segments ? segments[i + 1] : NULL;
	}
	segments[0]->nb_segs = (uint16_t)n_segments;
	segments[0]->pkt_len = packet->len;
	return segments[0];
}

void feeder_put(struct feeder *feeder, const struct capture_packet *packet)
{
	uint32_t n_segments = packet->len == 0 ? 1 : (packet->len - 1) / SEGMENT_BYTES + 1;

	if (feeder->mbufs_left < n_segments)
		make_room(feeder, n_segments);
	feeder->mbufs_left -= n_segments;

	struct rte_mbuf *mbuf = copy_to_mbufs(feeder->pool, packet, n_segments);

	if (mbuf == NULL) {
		if (feeder->status == STATUS_OK)
			feeder->status = fail(STATUS_FAILED, "the engine has kept all the mbufs");
		return;
	}
	feeder->batch[feeder->n_batched++] = (struct wpl_input){
		.mbuf = mbuf,
		.time_ns = packet->time_ns,
		.wire_len = packet->wire_len,
		.link = packet->link,
		.port = feeder->port,
	};
	if (feeder->n_batched == FEEDER_BATCH)
		submit_batch(feeder);
}

void feeder_drain(struct feeder *feeder)
{
	struct capture_error error;

	submit_batch(feeder);
	while (wpl_engine_pending(feeder->engine, LANE) != 0 && !feeder->engine_failed)
		await_results(feeder);

	outputs_flush(feeder->outputs);
	if (outputs_failed(feeder->outputs))
		feeder->status = first_failure(feeder->status, STATUS_FAILED);
	if (feeder->writer != NULL)
		on_writer_status(feeder, capture_writer_flush(feeder->writer, &error), &error);
}
