# SPDX-License-Identifier: BSD-3-Clause

# Reading and writing capture files, for the program, the benchmark and the tests.
capture_sources = files(
  'error.c',
  'inputs.c',
  'link.c',
  'parse_pcap.c',
  'parse_pcapng.c',
  'parser.c',
  'reader.c',
  'source.c',
  'writer.c',
)

capture = declare_dependency(
  link_with: static_library(
    'capture',
    capture_sources,
    include_directories: [app_include, public_include],
    dependencies: [pcap, zlib],
  ),
  include_directories: app_include,
  dependencies: [pcap, zlib],
)
