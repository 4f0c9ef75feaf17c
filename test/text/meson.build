# SPDX-License-Identifier: BSD-3-Clause

# ../meson.build explains the keys.
tests += {'file': files('test_text_parse.c')}
tests += {'file': files('test_text_reader.c')}
