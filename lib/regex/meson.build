# SPDX-License-Identifier: BSD-3-Clause

lib_sources += files(
  'dfa.c',
  'emit.c',
  'guards.c',
  'nfa.c',
  'parse.c',
  'parse_bytes.c',
  'regex.c',
  'subsets.c',
  'tree.c',
)
