# SPDX-License-Identifier: BSD-3-Clause

lib_sources += files(
  'classifier.c',
  'edit.c',
  'plan.c',
  'tree.c',
)
