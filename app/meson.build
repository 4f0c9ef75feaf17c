# SPDX-License-Identifier: BSD-3-Clause

# The program sees the library as any embedder does: the public headers and the shared object.

app_include = include_directories('.')
microhttpd = dependency('libmicrohttpd', version: '>= 0.9.71', include_type: 'system')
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
  'metrics.c',
  'metrics_text.c',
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
  'prompt_grammar.c',
  'recorder.c',
  'reloader.c',
  'report.c',
  'service.c',
  'setup.c',
  'signals.c',
  'snapshot.c',
  'stages.c',
  'stats.c',
  'suggest.c',
  'telemetry.c',
  'top.c',
  'top_draw.c',
  'trace.c',
  'tracer.c',
)

# All but main(), so that tests can link it.
program = declare_dependency(
  link_with: static_library(
    'program',
    app_sources,
    include_directories: public_include,
    dependencies: [dpdk, capture, curses, jansson, inih, microhttpd, threads, unicode],
  ),
  dependencies: [capture, curses, jansson, inih, microhttpd, threads],
)

executable(
  'warpline',
  'main.c',
  dependencies: [program, warpline],
  install: true,
  install_rpath: get_option('prefix') == '/usr' ? '' : get_option('prefix') / get_option('libdir'),
)

paths = {
  'VERSION': meson.project_version(),
  'BINDIR': get_option('prefix') / get_option('bindir'),
  'CONFIG': get_option('prefix') / get_option('datadir') / 'warpline' / 'config',
}
configure_file(
  input: 'warpline.service.in',
  output: 'warpline.service',
  configuration: paths,
  install_dir: 'lib/systemd/system',
)
install_subdir('../config', install_dir: get_option('datadir') / 'warpline')
if meson.can_run_host_binaries()
  custom_target(
    'manual_page',
    input: configure_file(input: 'warpline.1.in', output: 'template.1', configuration: paths),
    output: 'warpline.1',
    command: executable('manual', 'manual.c', dependencies: [program, warpline]),
    depends: libwarpline,
    feed: true,
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man1',
  )
endif
