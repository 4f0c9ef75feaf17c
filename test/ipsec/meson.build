# SPDX-License-Identifier: BSD-3-Clause

# ../meson.build explains the keys.
cipher_kernel = []
if have_cuda
  cipher_kernel = custom_target('cipher_kernel', input: 'cipher_kernel.cu', kwargs: cuda_object)
endif
tests += {'file': files('test_cipher.c'), 'engine': true, 'sources': cipher_kernel}
tests += {'file': files('test_esp.c'), 'engine': true, 'sources': files('kernel_ciphers.c', 'peer.c')}
tests += {'file': files('test_sas.c'), 'engine': true, 'sources': files('peer.c')}
