/* SPDX-License-Identifier: BSD-3-Clause */

#include "play_dp.h"

#include <vector>

static __global__ void __launch_bounds__(WPL_TEAM, 2)
	play_flows(const struct stage *stage, size_t count)
{
	__shared__ struct wpl_near near[WPL_TEAM / WPL_GROUP];
	size_t flow = (blockIdx.x * (size_t)WPL_TEAM + threadIdx.x) / WPL_GROUP;

	if (flow < count)
		play(stage, &stage->flows[flow], &near[threadIdx.x / WPL_GROUP]);
}

/* Copies of host arrays on the device, which go back when it ends. */
class mirror
{
      public:
	template <typename T> T *of(T *host, size_t count)
	{
		void *device = nullptr;

		cudaMalloc(&device, count * sizeof(T) + 1);
		cudaMemcpy(device, host, count * sizeof(T), cudaMemcpyDefault);
		arrays.push_back({host, device, count * sizeof(T)});
		return static_cast<T *>(device);
	}

	~mirror()
	{
		for (const array &a : arrays) {
			cudaMemcpy(a.host, a.device, a.bytes, cudaMemcpyDefault);
			cudaFree(a.device);
		}
	}

      private:
	struct array {
		void *host, *device;
		size_t bytes;
	};
	std::vector<array> arrays;
};

float play_on_gpu(const struct stage *host)
{
	size_t blocks = host->n_flows * WPL_GROUP / WPL_TEAM + 1;
	struct stage stage = *host, *device;
	cudaEvent_t start, end;
	mirror copies;
	float ms = -1;

	stage.flows = copies.of(host->flows, host->n_flows);
	stage.cues = copies.of(host->cues, host->n_cues);
	stage.bytes = copies.of(host->bytes, host->n_bytes);
	stage.notes = copies.of(host->notes, host->notes_bytes);
	stage.heap = copies.of(host->heap, host->config.heap_bytes);
	device = copies.of(&stage, 1);
	play_flows<<<blocks, WPL_TEAM>>>(device, 0); /* loading it is not to be timed */
	cudaEventCreate(&start);
	cudaEventCreate(&end);
	cudaEventRecord(start);
	play_flows<<<blocks, WPL_TEAM>>>(device, host->n_flows);
	cudaEventRecord(end);
	if (cudaDeviceSynchronize() == cudaSuccess && cudaGetLastError() == cudaSuccess)
		cudaEventElapsedTime(&ms, start, end);
	cudaEventDestroy(start);
	cudaEventDestroy(end);
	return ms;
}
