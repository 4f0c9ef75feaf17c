# SPDX-License-Identifier: BSD-3-Clause

lib_sources += files(
  'l7.c',
  'l7_builtin.c',
  'l7_compile.c',
  'l7_file.c',
  'l7_patterns.c',
)
