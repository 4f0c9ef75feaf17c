# SPDX-License-Identifier: BSD-3-Clause

# ../meson.build explains the keys.
spinner = have_cuda ? custom_target('spinner', input: 'spinner.cu', kwargs: cuda_object) : []
tests += {'file': files('test_device.c'), 'engine': true, 'sources': spinner}
tests += {'file': files('test_ranges.c')}
