# SPDX-License-Identifier: BSD-3-Clause

# Declared in every configuration, so that the linter has their flags. Their own branches must not
# guide the fuzzer.
fuzz_deps = [test_deps, program, dependency('libpcre2-8')]
fuzz_targets = static_library(
  'fuzz-targets',
  files(
    '../proto/script.c',
    '../support/handover.c',
    '../support/rig.c',
    'fuzz.c',
    'fuzz_app.c',
    'fuzz_inflate.c',
    'fuzz_packets.c',
    'fuzz_proto.c',
    'fuzz_rules.c',
    'fuzz_streams.c',
    'sandbox.c',
    'traffic.c',
  ),
  c_args: get_option('fuzz') ? '-fno-sanitize=fuzzer-no-link' : [],
  include_directories: test_include,
  dependencies: fuzz_deps,
  build_by_default: false,
)

# These compile data-path headers, whose branches must.
fuzz_subjects = static_library(
  'fuzz-subjects',
  files('../proto/play_cpu.c', '../proto/play_warp.c', 'fuzz_decode.c', 'fuzz_regex.c'),
  include_directories: test_include,
  dependencies: fuzz_deps,
  build_by_default: false,
)

if get_option('fuzz')
  executable(
    'warpline-fuzz',
    link_whole: [fuzz_targets, fuzz_subjects],
    link_args: '-fsanitize=fuzzer',
    dependencies: fuzz_deps,
  )
endif
