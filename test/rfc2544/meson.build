# SPDX-License-Identifier: BSD-3-Clause

# ../meson.build explains the keys.
tests += {'file': files('test_rfc2544_search.py')}
tests += {'file': files('test_rfc2544_traffic.py')}
tests += {'file': files('test_rfc2544_runs.py'), 'engine': true, 'timeout_s': 400}
