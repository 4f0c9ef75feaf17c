# SPDX-License-Identifier: BSD-3-Clause

# One line for each source file, in alphabetical order. builtin.h lists the modules themselves.
lib_sources += files(
  'filter/filter.c',
  'filter/filter_steps.c',
  'firewall/firewall.c',
  'firewall/firewall_parse.c',
  'firewall/firewall_ports.c',
  'unpack/unpack.c',
)
