# SPDX-License-Identifier: BSD-3-Clause

# ../meson.build explains the keys.
frames = files('frames.c')
tests += {'file': files('test_l2.c'), 'engine': true, 'sources': frames}
tests += {'file': files('test_openflow.c'), 'engine': true, 'sources': frames}
tests += {'file': files('test_openflow_edits.c'), 'engine': true, 'sources': frames}
tests += {'file': files('test_openflow_ovs.py'), 'engine': true, 'timeout_s': 400}
tests += {'file': files('test_switch_cli.py'), 'engine': true}
