# SPDX-License-Identifier: BSD-3-Clause

# gpu/meson.build says how a kernel is added.
bench_sources = files(
)

if bench_sources.length() > 0
  executable('warpline-bench', bench_sources, dependencies: [warpline_internal, capture])
endif
