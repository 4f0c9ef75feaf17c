# SPDX-License-Identifier: BSD-3-Clause

install_subdir(
  '.',
  install_dir: get_option('datadir') / 'warpline' / 'examples',
  strip_directory: true,
  exclude_files: 'meson.build',
)

# Their Makefiles build them against an installed warpline. These copies are for bundles.
if get_option('tests')
  executable('forwarder-example', 'forwarder/forwarder.c', dependencies: warpline)
  executable('graph-example', 'graph/graph.c', 'graph/node.c', dependencies: warpline)
  guard_sources = files('module/catalog.c', 'module/guard.c', 'module/hops.c')
  if have_cuda
    guard_sources += custom_target('guard_kernel', input: 'module/kernel.cu', kwargs: cuda_object)
  endif
  # A test compiles its kernel anyway, and once is enough.
  executable('guard-example', guard_sources, dependencies: warpline_internal, build_by_default: not have_cuda)
endif
