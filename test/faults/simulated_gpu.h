/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A GPU whose kernel is a thread, so that the host's side of the gpu engine runs without a card. It
 * takes the place of wpl_gpu_describe() and wpl_cuda_device_open(), by the linker's --wrap.
 */
#ifndef TEST_FAULTS_SIMULATED_GPU_H
#define TEST_FAULTS_SIMULATED_GPU_H

#include "core/catalog.h"

/* From now on the gpu engine is simulated. Returns the catalog to give it in place of this one. */
const struct wpl_catalog *simulate_gpu(const struct wpl_catalog *catalog);

/* While it has the GPU, the kernel stands still. */
void simulate_another_process(bool has_the_gpu);

#endif
