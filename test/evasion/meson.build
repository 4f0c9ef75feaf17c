# SPDX-License-Identifier: BSD-3-Clause

# ../meson.build explains the keys.
tests += {'file': files('test_evasion.py'), 'engine': true, 'timeout_s': 400}
tests += {'file': files('test_evasion_limits.py'), 'engine': true}
