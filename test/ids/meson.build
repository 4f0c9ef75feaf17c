# SPDX-License-Identifier: BSD-3-Clause

# ../meson.build explains the keys.
tests += {'file': files('test_ids_actions.py'), 'engine': true}
tests += {'file': files('test_ids_bodies.py'), 'engine': true}
tests += {'file': files('test_ids_cases.py'), 'engine': true, 'timeout_s': 400}
tests += {'file': files('test_ids_keywords.py'), 'engine': true}
tests += {'file': files('test_ids_live.py'), 'engine': true}
tests += {'file': files('test_ids_loading.py')}
tests += {'file': files('test_ids_reload.c'), 'engine': true}
tests += {'file': files('test_ids_streams.py'), 'engine': true}
