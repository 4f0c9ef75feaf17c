# SPDX-License-Identifier: BSD-3-Clause

tests += {'file': files('test_suricata.py'), 'engine': true, 'timeout_s': 400}
