# SPDX-License-Identifier: BSD-3-Clause

# ../meson.build explains the keys.
tests += {'file': files('test_connections.py'), 'engine': true}
tests += {'file': files('test_flows_live.py'), 'engine': true}
tests += {'file': files('test_flows_tshark.py'), 'engine': true}
tests += {'file': files('test_fragments.py'), 'engine': true}
tests += {'file': files('test_stateful_firewall.py'), 'engine': true}
tests += {'file': files('test_stream_properties.py'), 'engine': true}
tests += {'file': files('test_tunnels.py'), 'engine': true}
