# SPDX-License-Identifier: BSD-3-Clause

# ../meson.build explains the keys.
tests += {'file': files('test_runner.py')}
tests += {'file': files('test_abi.py')}
