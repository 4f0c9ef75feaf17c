# SPDX-License-Identifier: BSD-3-Clause

lib_sources += files(
  'ids.c',
  'ids_alert.c',
  'ids_bytes.c',
  'ids_checks.c',
  'ids_classes.c',
  'ids_gates.c',
  'ids_groups.c',
  'ids_load.c',
  'ids_parse.c',
  'ids_payload.c',
  'ids_program.c',
  'ids_sets.c',
  'ids_store.c',
  'ids_words.c',
)
