# SPDX-License-Identifier: BSD-3-Clause

support_sources += files(
  'packets.c',
  'rig.c',
  'samples.c',
)
