# SPDX-License-Identifier: BSD-3-Clause

# ../meson.build explains the keys.
tests += {'file': files('test_ipfix.py'), 'engine': true}
tests += {'file': files('test_live_capture.py'), 'engine': true}
tests += {'file': files('test_monitor.py'), 'engine': true}
tests += {'file': files('test_monitor_tshark.py'), 'engine': true}
tests += {'file': files('test_top.py'), 'engine': true}
