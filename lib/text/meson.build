# SPDX-License-Identifier: BSD-3-Clause

lib_sources += files(
  'distance.c',
  'parse.c',
  'reader.c',
  'unicode.c',
)

# The program has messages and a file format of its own, and builds this in too.
unicode = declare_dependency(sources: 'unicode.c', include_directories: '..')
