# SPDX-License-Identifier: BSD-3-Clause

lib_sources += files(
  'distance.c',
  'parse.c',
  'reader.c',
)
