# SPDX-License-Identifier: BSD-3-Clause

replay_sources = files('frames.c', 'port.c', 'replay.c', 'rx_ring.c', 'util.c')
bench_sources = replay_sources + files(
  'browsing.c',
  'connections.c',
  'endurance.c',
  'exits.c',
  'flowset.c',
  'fullchain.c',
  'machine.c',
  'main.c',
  'options.c',
  'peer_acl.c',
  'peer_suricata.c',
  'plots_capture.c',
  'plots_invented.c',
  'point.c',
  'precompiled.c',
  'reader/reader.c',
  'report.c',
  'resident.c',
  'restorers.c',
  'rows.c',
  'rows_chain.c',
  'rows_embed.c',
  'rows_flow.c',
  'rows_frame.c',
  'rows_ids.c',
  'rows_monitor.c',
  'rows_stress.c',
  'rows_switch.c',
  'ruleset.c',
  'shapes.c',
  'signatures.c',
  'soak.c',
  'sweep.c',
  'touch/touch.c',
  'touch/touch_catalog.c',
  'trial.c',
  'worst.c',
)
if have_cuda
  bench_sources += files('peer_link.c')
  bench_sources += custom_target('touch_kernel', input: 'touch/touch_kernel.cu', kwargs: cuda_object)
  bench_sources += custom_target('reader_kernel', input: 'reader/reader_kernel.cu', kwargs: cuda_object)
endif

subdir('ipsec')

executable('warpline-bench', bench_sources, dependencies: [warpline_internal, capture, ipsec_mb])
