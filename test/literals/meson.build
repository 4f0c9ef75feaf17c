# SPDX-License-Identifier: BSD-3-Clause

seek_sources = files('seek.c')
if have_cuda
  seek_sources += custom_target('seek_kernel', input: 'seek_kernel.cu', kwargs: cuda_object)
endif

tests += {'file': files('test_literals.c'), 'engine': true, 'sources': seek_sources}
