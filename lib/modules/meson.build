# SPDX-License-Identifier: BSD-3-Clause

# One line for each source file, in alphabetical order. builtin.h lists the modules themselves.
lib_sources += files(
  'chain/chain.c',
  'dump/dump.c',
  'filter/filter.c',
  'filter/filter_steps.c',
  'firewall/firewall.c',
  'firewall/firewall_parse.c',
  'firewall/firewall_ports.c',
  'ipfix/exporter.c',
  'ipfix/ipfix.c',
  'l2/l2.c',
  'l2/l2_table.c',
  'l2/named_ports.c',
  'monitor/monitor.c',
  'monitor/monitor_json.c',
  'monitor/monitor_merge.c',
  'monitor/monitor_rank.c',
  'monitor/monitor_sample.c',
  'openflow/openflow.c',
  'openflow/openflow_fields.c',
  'openflow/openflow_parse.c',
  'openflow/openflow_ports.c',
  'openflow/openflow_steps.c',
  'openflow/openflow_survey.c',
  'openflow/openflow_table.c',
  'flow/apps.c',
  'flow/flow.c',
  'flow/flow_event.c',
  'flow/flow_list.c',
  'unpack/unpack.c',
)
subdir('ipsec')
subdir('ids')
subdir('l7')
