# SPDX-License-Identifier: BSD-3-Clause

support_sources += files(
  'rig.c',
)
