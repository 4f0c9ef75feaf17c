# SPDX-License-Identifier: BSD-3-Clause

# Plain C against the CUDA runtime, or what stands in for it in a build without CUDA.
if have_cuda
  gpu_sources += files('describe.c', 'device.c', 'memory.c', 'pinning.c')
else
  gpu_sources += files('absent.c')
endif
# It calls no CUDA, so it is built and tested everywhere.
gpu_sources += files('ranges.c')
