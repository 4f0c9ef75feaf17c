# SPDX-License-Identifier: BSD-3-Clause

# ../meson.build explains the keys.
tests += {'file': files('test_installed.py'), 'engine': true, 'timeout_s': 600}
