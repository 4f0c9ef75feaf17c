# SPDX-License-Identifier: BSD-3-Clause

subject_maker = files('subjects.c')
seek_kernel = []
if have_cuda
  seek_kernel = custom_target('seek_kernel', input: 'seek_kernel.cu', kwargs: cuda_object)
endif

# ../meson.build explains the keys.
tests += {
  'file': files('test_regex.c'),
  'engine': true,
  'sources': [subject_maker, seek_kernel],
  'deps': dependency('libpcre2-8'),
}
