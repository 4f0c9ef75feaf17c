/* SPDX-License-Identifier: BSD-3-Clause */

#include "resident.h"

#include <stdlib.h>

#include <rte_gpudev.h>

#include "core/device.h"
#include "util.h"

/* Frames are aligned as in mbufs, and the kernel reads whole lines. */
#define ALIGNMENT 64u
#define MARGIN 256u
#define STAGING_BYTES (4u << 20)
/* Longer than every timeout. */
#define PAUSE_S UINT64_C(4000)

static bool upload(struct resident *resident)
{
	const struct workload *workload = resident->workload;
	uint8_t *staging = allocate(STAGING_BYTES + UINT16_MAX + ALIGNMENT, 1);
	uint8_t *to_dev = resident->bytes_dev + MARGIN;
	size_t staged = 0;
	int error = 0;

	for (uint32_t i = 0; i < workload->count && !error; i++) {
		struct rte_mbuf *mbuf = workload->mbufs[i];

		memcpy(staging + staged, rte_pktmbuf_mtod(mbuf, void *), mbuf->data_len);
		mbuf->buf_addr = to_dev + staged - mbuf->data_off;
		staged += RTE_ALIGN_CEIL((size_t)mbuf->data_len, ALIGNMENT);
		if (staged >= STAGING_BYTES || i + 1 == workload->count) {
			error = resident->device->ops->copy(resident->device, to_dev, staging,
			                                    staged);
			to_dev += staged;
			staged = 0;
		}
	}
	free(staging);
	return !error;
}

bool resident_begin(struct resident *resident, const struct bench *bench, struct traffic *traffic)
{
	struct workload *workload = &traffic->workload;
	char why[256];

	traffic_load(traffic, bench);
	*resident = (struct resident){workload, workload->novelty, bench->machine->device,
	                              !bench->machine->device, NULL};
	if (resident->own_device && wpl_host_device_open(&resident->device, why, sizeof(why)))
		die(EXIT_FAILED, "%s", why);
	resident->bytes_dev = rte_gpu_mem_alloc(
		resident->device->id,
		workload->bytes + (uint64_t)workload->count * ALIGNMENT + MARGIN + MARGIN, MARGIN);
	workload->novelty.fresh = false;
	workload->novelty.pause_ns = PAUSE_S * 1000000000;
	if (resident->bytes_dev && upload(resident))
		return true;
	resident_end(resident);
	return false;
}

void resident_end(struct resident *resident)
{
	struct workload *workload = resident->workload;

	for (uint32_t i = 0; i < workload->count; i++)
		workload->mbufs[i]->buf_addr = workload->mbufs[i] + 1;
	workload->novelty = resident->novelty;
	if (resident->bytes_dev)
		rte_gpu_mem_free(resident->device->id, resident->bytes_dev);
	if (resident->own_device)
		resident->device->ops->close(resident->device);
}
