# SPDX-License-Identifier: BSD-3-Clause

# ../meson.build explains the keys.
tests += {'file': files('test_filter.c'), 'engine': true}
tests += {'file': files('test_filter_steps.c')}
firewall_model = files('firewall_model.c')
tests += {'file': files('test_firewall.c'), 'engine': true}
tests += {'file': files('test_firewall_classbench.c'), 'engine': true, 'sources': firewall_model}
tests += {'file': files('test_firewall_random.c'), 'engine': true, 'sources': firewall_model}
