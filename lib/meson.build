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

lib_packages = [pcap, libcrypto, zlib, jansson]
lib_deps = [dpdk, driver_sdk, cuda_runtime, lib_packages, threads, libm]
kit_args = ['-D_GNU_SOURCE', '-fno-strict-aliasing'] + (have_cuda ? ['-DWPL_HAVE_CUDA=1'] : [])

# Tests and benchmarks link this archive, in which internal symbols are within reach.
internal_archive = static_library(
  'warpline-internal',
  lib_sources,
  gpu_sources,
  include_directories: internal_include,
  dependencies: lib_deps,
  c_args: '-fno-semantic-interposition',
  pic: true,
  # A subproject does not get its own defaults for these.
  override_options: meson.is_subproject() ? ['c_std=gnu11', 'optimization=3'] : [],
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

meson.override_dependency('warpline', warpline)

# The module kit: with the archive and these headers, a catalog is built outside this tree.
meson.override_dependency('warpline-kit', declare_dependency(
  compile_args: kit_args,
  include_directories: include_directories('../gpu'),
  dependencies: warpline_internal,
))

static_library('warpline', link_whole: internal_archive, install: true)
install_subdir('include/warpline', install_dir: get_option('includedir'))

kit_dir = get_option('includedir') / 'warpline' / 'kit'
foreach folder : ['cipher', 'cpu', 'dp', 'eve', 'literals', 'modules', 'proto', 'regex', 'text']
  others = run_command('find', meson.current_source_dir() / folder, '-type', 'f', '!', '-name', '*.h',
                       '-printf', '%P\n', check: true)
  install_subdir(folder, install_dir: kit_dir, exclude_files: others.stdout().split())
endforeach
install_data('core/catalog.h', 'core/device.h', install_dir: kit_dir / 'core')
install_data(
  '../gpu/catalog.cuh',
  '../gpu/crews.cuh',
  '../gpu/errands.cuh',
  '../gpu/fetch.cuh',
  '../gpu/mailbox.cuh',
  '../gpu/persistent.cuh',
  '../gpu/seats.cuh',
  install_dir: kit_dir,
)

# No folder is named for the CUDA runtime: whoever links the archive has a toolkit of their own.
archive_libs = ['-pthread', '-lm'] + (have_cuda ? ['-lcudart_static', '-ldl', '-lrt', '-lstdc++'] : [])
pkgconfig = import('pkgconfig')
pkgconfig.generate(
  name: 'warpline',
  description: 'Packet processing on DPDK and a persistent CUDA kernel',
  libraries: ['-L${libdir}', '-lwarpline'],
  libraries_private: archive_libs,
  requires: 'libdpdk',
  requires_private: lib_packages,
)
pkgconfig.generate(
  name: 'warpline-kit',
  description: 'The warpline archive, and the headers for a catalog of modules',
  libraries: ['-L${libdir}', '-l:libwarpline.a'] + archive_libs,
  requires: ['libdpdk'] + lib_packages,
  subdirs: ['.', 'warpline/kit'],
  extra_cflags: kit_args,
  unescaped_variables: {
    'cuda': have_cuda.to_string(),
    'nvcc_flags': '-std=c++17 -Xcompiler=-fPIC,-fno-strict-aliasing -DWPL_HAVE_CUDA=1 ' +
                  '-I${prefix}/@0@ -I${prefix}/@1@'.format(get_option('includedir'), kit_dir),
  },
)
