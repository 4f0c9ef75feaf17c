# SPDX-License-Identifier: BSD-3-Clause

support_sources += files(
  'handover.c',
  'packets.c',
  'rig.c',
  'samples.c',
)
