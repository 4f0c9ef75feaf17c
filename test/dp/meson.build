# SPDX-License-Identifier: BSD-3-Clause

# ../meson.build explains the keys.
tests += {'file': files('test_decode.c')}
tests += {'file': files('test_decode_counters.c'), 'engine': true}
tests += {'file': files('test_decode_tshark.c')}
