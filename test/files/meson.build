# SPDX-License-Identifier: BSD-3-Clause

# ../meson.build explains the keys.
tests += {'file': files('test_limits.py'), 'timeout_s': 400}
tests += {'file': files('test_text_stays_text.py'), 'engine': true}
tests += {'file': files('test_untidy_files.py'), 'timeout_s': 400}
