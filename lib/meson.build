# SPDX-License-Identifier: BSD-3-Clause

lib_sources = []
subdir('cipher')
subdir('classifier')
subdir('core')
subdir('cpu')
subdir('eve')
subdir('literals')
subdir('modules')
subdir('proto')
subdir('regex')
subdir('text')

lib_deps = [dpdk, driver_sdk, cuda_runtime, pcap, libcrypto, zlib, jansson, threads, libm]

# Tests and benchmarks link this archive, in which internal symbols are within reach.
internal_archive = static_library(
  'warpline-internal',
  lib_sources,
  gpu_sources,
  include_directories: internal_include,
  dependencies: lib_deps,
  c_args: '-fno-semantic-interposition',
  pic: true,
)
warpline_internal = declare_dependency(
  link_with: internal_archive,
  include_directories: internal_include,
  dependencies: lib_deps,
)

libwarpline = shared_library(
  'warpline',
  link_whole: internal_archive,
  dependencies: lib_deps,
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'libwarpline.map',
  link_depends: 'libwarpline.map',
  version: meson.project_version(),
  install: true,
)
warpline = declare_dependency(
  link_with: libwarpline,
  include_directories: public_include,
  dependencies: [dpdk, threads],
)

install_subdir('include/warpline', install_dir: get_option('includedir'))

# The module kit, from which a catalog is built outside this tree.
kit_dir = get_option('includedir') / 'warpline' / 'kit'
install_subdir('dp', install_dir: kit_dir)
install_data('core/catalog.h', 'core/device.h', install_dir: kit_dir / 'core')
install_data('cpu/catalog.h', install_dir: kit_dir / 'cpu')
install_data('../gpu/catalog.cuh', '../gpu/fetch.cuh', '../gpu/persistent.cuh', install_dir: kit_dir)

import('pkgconfig').generate(
  libwarpline,
  description: 'Packet processing on DPDK and a persistent CUDA kernel',
  requires: 'libdpdk',
)
