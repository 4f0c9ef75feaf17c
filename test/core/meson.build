# SPDX-License-Identifier: BSD-3-Clause

probe_sources = files('probe/probe.c', 'probe/traffic.c')
if have_cuda
  probe_sources += custom_target('probe_kernel', input: 'probe/probe_kernel.cu', kwargs: cuda_object)
endif
probe = declare_dependency(
  link_whole: static_library(
    'probe',
    probe_sources,
    include_directories: test_include,
    dependencies: test_deps,
  ),
)

rings = declare_dependency(
  sources: files('probe/rings.c'),
  dependencies: [probe, cc.find_library('rte_net_ring', dirs: dpdk.get_variable(pkgconfig: 'libdir'))],
)

# ../meson.build explains the keys.
tests += {'file': files('test_steps.c'), 'engine': true, 'deps': probe}
tests += {'file': files('test_control.c'), 'engine': true, 'deps': probe}
tests += {'file': files('test_reload.c'), 'engine': true}
tests += {'file': files('test_images.c')}
tests += {'file': files('test_jobs.c'), 'engine': true, 'deps': probe}
tests += {'file': files('test_rewrite.c'), 'engine': true, 'deps': probe}
tests += {'file': files('test_ports.c'), 'engine': true, 'deps': rings}
tests += {'file': files('test_placement.c')}
tests += {'file': files('test_tuning.c')}
tests += {'file': files('test_gpu_pool.c'), 'engine': true, 'deps': rings}
tests += {'file': files('test_bursts.c'), 'engine': true, 'deps': probe}
tests += {
  'file': files('test_misuse.c'),
  'engine': true,
  'deps': cc.find_library('rte_net_ring', dirs: dpdk.get_variable(pkgconfig: 'libdir')),
}
tests += {'file': files('test_batching.c'), 'engine': true, 'deps': rings}
tests += {'file': files('test_sites.c'), 'engine': true, 'deps': rings}
tests += {
  'file': files('test_no_room.c'),
  'engine': true,
  'deps': [rings, declare_dependency(link_args: '-Wl,--wrap=rte_gpu_mem_alloc')],
}
