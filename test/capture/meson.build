# SPDX-License-Identifier: BSD-3-Clause

# ../meson.build explains the keys.
tests += {'file': files('test_capture_formats.c'), 'sources': files('files.c')}
tests += {'file': files('test_capture_inputs.c'), 'sources': files('files.c')}
tests += {'file': files('test_capture_writer.c'), 'sources': files('files.c')}
