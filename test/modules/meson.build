# SPDX-License-Identifier: BSD-3-Clause

# ../meson.build explains the keys.
tests += {'file': files('test_filter.c'), 'engine': true}
tests += {'file': files('test_filter_steps.c')}
