# SPDX-License-Identifier: BSD-3-Clause

simulated_gpu = declare_dependency(
  link_whole: static_library('simulated_gpu', 'simulated_gpu.c', dependencies: test_deps),
  link_args: '-Wl,--wrap=wpl_gpu_describe,--wrap=wpl_cuda_device_open',
)
scene = declare_dependency(
  link_with: static_library(
    'scene',
    'scene.c',
    include_directories: test_include,
    dependencies: test_deps,
  ),
  dependencies: [rings, simulated_gpu],
)

executable(
  'warpline-hanging',
  files('hanging.c', '../../app/main.c'),
  dependencies: [program, warpline_internal],
  link_args: '-Wl,--wrap=wpl_engine_create',
)

# ../meson.build explains the keys.
tests += {'file': files('test_stalls.c'), 'engine': true, 'deps': scene}
tests += {'file': files('test_crash.c'), 'engine': true, 'deps': scene}
tests += {'file': files('test_false_alarms.c'), 'engine': true, 'deps': scene}
tests += {'file': files('test_overload.c'), 'engine': true, 'deps': rings}
tests += {'file': files('test_program_faults.py'), 'engine': true}
tests += {'file': files('test_surroundings.py'), 'engine': true}
tests += {'file': files('test_races.c'), 'engine': true, 'deps': rings}
tests += {
  'file': files('test_shedding.c'),
  'engine': true,
  'deps': [rings, declare_dependency(link_args: '-Wl,--wrap=rte_eth_stats_get')],
}
