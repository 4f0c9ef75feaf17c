# SPDX-License-Identifier: BSD-3-Clause

# ../meson.build explains the keys.
tests += {'file': files('test_l7_files.c'), 'engine': true, 'sources': subject_maker}
tests += {'file': files('test_l7.py'), 'engine': true}
tests += {'file': files('test_l7_suricata.py'), 'engine': true}
