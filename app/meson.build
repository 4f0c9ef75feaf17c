# SPDX-License-Identifier: BSD-3-Clause

# The program sees the library as any embedder does: the public headers and the shared object.

app_include = include_directories('.')
subdir('capture')

app_sources = files(
  'captures.c',
  'check.c',
  'command_line.c',
  'config.c',
  'doctor.c',
  'eal.c',
  'event_types.c',
  'faults.c',
  'feeder.c',
  'forwarder.c',
  'help.c',
  'hits.c',
  'live.c',
  'offline.c',
  'option_refusals.c',
  'option_table.c',
  'option_values.c',
  'options.c',
  'output.c',
  'outputs.c',
  'pools.c',
  'port_start.c',
  'port_stats.c',
  'ports.c',
  'profile.c',
  'progress.c',
  'prompt.c',
  'prompt_commands.c',
  'recorder.c',
  'report.c',
  'setup.c',
  'signals.c',
  'stats.c',
  'suggest.c',
  'top.c',
  'top_draw.c',
  'trace.c',
)

# All but main(), so that tests can link it.
program = declare_dependency(
  link_with: static_library(
    'program',
    app_sources,
    include_directories: public_include,
    dependencies: [dpdk, capture, curses, jansson, inih],
  ),
  dependencies: [capture, curses, jansson, inih],
)

executable(
  'warpline',
  'main.c',
  dependencies: [program, warpline],
  install: true,
  install_rpath: get_option('prefix') == '/usr' ? '' : get_option('prefix') / get_option('libdir'),
)
