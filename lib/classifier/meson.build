# SPDX-License-Identifier: BSD-3-Clause

lib_sources += files(
  'classifier.c',
  'cut.c',
  'edit.c',
  'forest.c',
  'guards.c',
)
