# SPDX-License-Identifier: BSD-3-Clause

# ../meson.build explains the keys.
tests += {'file': files('test_chains.py'), 'engine': true}
tests += {'file': files('test_command_line.py'), 'engine': true}
tests += {'file': files('test_config.py'), 'engine': true}
tests += {'file': files('test_live_namespaces.py'), 'engine': true, 'alone': true}
tests += {'file': files('test_live_ports.py'), 'engine': true}
tests += {'file': files('test_live_testpmd.py'), 'engine': true, 'alone': true}
tests += {'file': files('test_nic_setup.c'), 'deps': program}
tests += {'file': files('test_outputs.py'), 'engine': true}
tests += {'file': files('test_prompt.py'), 'engine': true}
tests += {'file': files('test_same_results.py'), 'engine': true}
tests += {'file': files('test_signals.py'), 'engine': true}
tests += {'file': files('test_metrics.py'), 'engine': true}
tests += {'file': files('test_reload_live.py'), 'engine': true}
tests += {'file': files('test_service.py'), 'engine': true}
tests += {'file': files('test_shell.py'), 'engine': true}
tests += {'file': files('test_captures.py'), 'engine': true}
tests += {'file': files('test_filter_tcpdump.py'), 'engine': true, 'timeout_s': 400}
tests += {'file': files('test_firewall_cli.py'), 'engine': true}
tests += {'file': files('test_ipsec_cli.py'), 'engine': true}
tests += {'file': files('test_ipsec_scapy.py'), 'engine': true}
tests += {'file': files('test_ipsec_live.py'), 'engine': true, 'alone': true}
