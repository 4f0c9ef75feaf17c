# SPDX-License-Identifier: BSD-3-Clause

# Plain C against the CUDA runtime, or what stands in for it in a build without CUDA.
if have_cuda
  gpu_sources += files(
  )
else
  gpu_sources += files(
  )
endif
