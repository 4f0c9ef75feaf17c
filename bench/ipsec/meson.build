# SPDX-License-Identifier: BSD-3-Clause

bench_sources += files('rewrite.c', 'rows_ipsec.c', 'shuttle.c')
if have_cuda
  bench_sources += custom_target('rewrite_kernel', input: 'rewrite_kernel.cu', kwargs: cuda_object)
endif

# The peer exists only for x86.
ipsec_mb = cc.find_library('IPSec_MB', has_headers: 'intel-ipsec-mb.h', required: false)
if ipsec_mb.found()
  bench_sources += files('peer_ipsec_mb.c')
  ipsec_mb = declare_dependency(dependencies: ipsec_mb, compile_args: '-DHAVE_IPSEC_MB')
endif
