/* SPDX-License-Identifier: BSD-3-Clause */

#include "cipher_case.h"

static __global__ void __launch_bounds__(WPL_TEAM)
	run(struct cipher_case *cases, uint32_t count, const uint32_t *table)
{
	__shared__ uint32_t copies[WPL_AES_TABLE_WORDS * WPL_GROUP];

	wpl_aes_spread(copies, table);
	wpl_sync();
	WPL_EACH(i, count)
		case_run(&cases[i], copies);
}

int cases_run_on_gpu(struct cipher_case *cases, uint32_t count, const uint32_t *table)
{
	const size_t table_bytes = WPL_AES_TABLE_WORDS * sizeof(*table);
	size_t bytes = count * sizeof(*cases);
	struct cipher_case *cases_dev = NULL;
	cudaError_t error = cudaMalloc(&cases_dev, bytes + table_bytes);

	if (!error)
		error = cudaMemcpy(cases_dev, cases, bytes, cudaMemcpyDefault);
	if (!error)
		error = cudaMemcpy(cases_dev + count, table, table_bytes, cudaMemcpyDefault);
	if (!error) {
		run<<<1, WPL_TEAM>>>(cases_dev, count, (const uint32_t *)(cases_dev + count));
		error = cudaGetLastError();
	}
	if (!error)
		error = cudaMemcpy(cases, cases_dev, bytes, cudaMemcpyDefault);
	cudaFree(cases_dev);
	return error;
}
