/* SPDX-License-Identifier: BSD-3-Clause */

#include "recorder.h"

#include <inttypes.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>

#include <rte_mbuf.h>

#include <warpline/gpu_pool.h>

#include "capture/writer.h"
#include "captures.h"

/* 13 ms of a lane at 10 Gbit/s. */
#define RING_BYTES ((size_t)16 << 20)
#define MAX_ENTRY_BYTES (sizeof(struct capture_packet) + WPL_MAX_FRAME_BYTES)

/* Packets, each behind its description. The last may run past the end, into room kept for that. */
struct ring {
	alignas(RTE_CACHE_LINE_SIZE) _Atomic uint64_t filled;
	_Atomic uint64_t lost;
	alignas(RTE_CACHE_LINE_SIZE) _Atomic uint64_t emptied;
	alignas(RTE_CACHE_LINE_SIZE) uint8_t bytes[RING_BYTES + MAX_ENTRY_BYTES];
};

struct recorder {
	struct capture_writer *writer;
	bool failed;
	uint32_t snap_len;
	uint32_t n_rings;
	struct ring *rings;
};

static size_t entry_bytes(uint32_t len)
{
	return RTE_ALIGN_CEIL(sizeof(struct capture_packet) + len, alignof(struct capture_packet));
}

enum status recorder_open(const struct options *options, struct recorder **recorder)
{
	struct capture_writer *writer;
	enum status status = captures_create(options, &writer);

	*recorder = NULL;
	if (writer == NULL)
		return status;

	struct recorder *made = must(calloc(1, sizeof(*made)));

	made->writer = writer;
	made->snap_len = options_snap_len(options);
	made->n_rings = options_lanes(options) * MAX_GPUS;
	made->rings =
		must(aligned_alloc(alignof(struct ring), made->n_rings * sizeof(struct ring)));
	for (uint32_t i = 0; i < made->n_rings; i++)
		memset(&made->rings[i], 0, offsetof(struct ring, bytes));
	*recorder = made;
	return STATUS_OK;
}

void recorder_take(struct recorder *recorder, uint32_t lane, const struct wpl_result *results,
                   uint32_t count)
{
	if (recorder == NULL)
		return;

	struct ring *ring = &recorder->rings[lane];
	uint64_t end = ring->emptied + RING_BYTES, at = ring->filled, lost = 0;

	for (const struct wpl_result *result = results; result < results + count; result++) {
		if (result->reason != NULL)
			continue;

		uint32_t len = RTE_MIN(rte_pktmbuf_pkt_len(result->mbuf), recorder->snap_len);
		struct capture_packet *packet = (void *)&ring->bytes[at % RING_BYTES];
		uint8_t *data = (uint8_t *)(packet + 1);

		if (at + entry_bytes(len) > end) {
			lost++;
			continue;
		}
		*packet = (struct capture_packet){data, result->time_ns, len, result->wire_len,
		                                  result->link};
		if (wpl_mbuf_read(result->mbuf, 0, len, data) == 0)
			at += entry_bytes(len);
		else
			lost++;
	}
	ring->filled = at;
	if (lost != 0)
		ring->lost += lost;
}

static enum capture_status write_ring(struct capture_writer *writer, struct ring *ring,
                                      struct capture_error *error)
{
	enum capture_status status = CAPTURE_OK;

	for (uint64_t at = ring->emptied, end = ring->filled; at < end && status == CAPTURE_OK;) {
		const struct capture_packet *packet = (void *)&ring->bytes[at % RING_BYTES];

		status = capture_writer_put(writer, packet, error);
		at += entry_bytes(packet->len);
		atomic_store_explicit(&ring->emptied, at, memory_order_release);
	}
	return status;
}

enum status recorder_write(struct recorder *recorder)
{
	enum capture_status status = CAPTURE_OK;
	struct capture_error error;

	if (recorder == NULL || recorder->failed)
		return STATUS_OK;
	for (uint32_t i = 0; i < recorder->n_rings && status == CAPTURE_OK; i++)
		status = write_ring(recorder->writer, &recorder->rings[i], &error);
	if (status == CAPTURE_OK)
		status = capture_writer_flush(recorder->writer, &error);
	recorder->failed = status != CAPTURE_OK;
	return recorder->failed ? capture_failure(status, &error) : STATUS_OK;
}

uint64_t recorder_lost(const struct recorder *recorder)
{
	uint64_t lost = 0;

	for (uint32_t i = 0; recorder != NULL && i < recorder->n_rings; i++)
		lost += recorder->rings[i].lost;
	return lost;
}

enum status recorder_close(struct recorder *recorder)
{
	if (recorder == NULL)
		return STATUS_OK;

	struct capture_error error;
	enum status status = recorder_write(recorder);
	enum capture_status closed = capture_writer_close(recorder->writer, &error);
	uint64_t lost = recorder_lost(recorder);

	if (closed != CAPTURE_OK && !recorder->failed)
		status = capture_failure(closed, &error);
	if (lost != 0 && !recorder->failed)
		note("warning: --write fell behind and lacks %" PRIu64 " packet%s; use --snaplen, "
		     "a narrower --filter or a faster disk",
		     lost, plural(lost));
	free(recorder->rings);
	free(recorder);
	return status;
}
