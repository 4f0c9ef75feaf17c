# SPDX-License-Identifier: BSD-3-Clause

# ../meson.build explains the keys.
tests += {'file': files('test_bench.py'), 'engine': true}
tests += {'file': files('test_replay.c'), 'sources': replay_sources}
tests += {'file': files('test_bench_streams.py'), 'engine': true}
tests += {'file': files('test_bench_ipsec.py'), 'engine': true}
tests += {'file': files('test_bench_chain.py'), 'engine': true, 'timeout_s': 400}
tests += {'file': files('test_bench_stress.py'), 'engine': true}
