/* SPDX-License-Identifier: BSD-3-Clause */

#include <string.h>

#include <cuda_runtime_api.h>

#include "peers.h"
#include "util.h"

#define COPY_BYTES ((size_t)256 << 20)

static bool succeeded(cudaError_t status, struct result *result)
{
	if (status != cudaSuccess)
		result_fail(result, "%s", cudaGetErrorString(status));
	return status == cudaSuccess;
}

static double copy_gbps(void *to, const void *from, cudaStream_t stream, double seconds,
                        struct result *result)
{
	double start = now_s();
	double bytes = 0;

	do {
		succeeded(cudaMemcpyAsync(to, from, COPY_BYTES, cudaMemcpyHostToDevice, stream),
		          result);
		succeeded(cudaStreamSynchronize(stream), result);
		bytes += COPY_BYTES;
	} while (!result->error[0] && now_s() - start < seconds);
	return result->error[0] ? 0 : bytes * 8 / (now_s() - start) / 1e9;
}

void peer_link(const struct machine *machine, uint32_t runs, struct result *result)
{
	cudaStream_t stream = NULL;
	void *from = NULL;
	void *to = NULL;

	if (succeeded(cudaSetDevice((int)machine->gpu_index), result) &&
	    succeeded(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), result) &&
	    succeeded(cudaMallocHost(&from, COPY_BYTES), result) &&
	    succeeded(cudaMalloc(&to, COPY_BYTES), result)) {
		memset(from, 0xa5, COPY_BYTES);
		copy_gbps(to, from, stream, 0.02, result);
		for (; result->runs < runs; result->runs++)
			result->gbps[result->runs] =
				copy_gbps(to, from, stream, result->seconds, result);
	}
	succeeded(cudaFree(to), result);
	succeeded(cudaFreeHost(from), result);
	if (stream)
		succeeded(cudaStreamDestroy(stream), result);
}
