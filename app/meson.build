# SPDX-License-Identifier: BSD-3-Clause

# The program sees the library as any embedder does: the public headers and the shared object.

app_include = include_directories('.')
subdir('capture')

app_sources = files(
)

if app_sources.length() > 0
  executable(
    'warpline',
    app_sources,
    dependencies: [warpline, capture, pcap, jansson, inih, libm],
    install: true,
  )
endif
