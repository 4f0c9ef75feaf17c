# SPDX-License-Identifier: BSD-3-Clause

# Reading and writing capture files, for the program, the benchmark and the tests.
capture_sources = files(
)

capture = declare_dependency(include_directories: app_include)
if capture_sources.length() > 0
  capture = declare_dependency(
    link_with: static_library(
      'capture',
      capture_sources,
      include_directories: [app_include, public_include],
      dependencies: [pcap, zlib, threads],
    ),
    include_directories: app_include,
    dependencies: [pcap, zlib, threads],
  )
endif
