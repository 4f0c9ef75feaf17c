# SPDX-License-Identifier: BSD-3-Clause

executable(
  'proto-transcribe',
  files('play_cpu.c', 'play_warp.c', 'script.c', 'transcribe.c'),
  have_cuda ? custom_target('play_gpu', input: 'play_gpu.cu', kwargs: cuda_object) : [],
  dependencies: warpline_internal,
)

# ../meson.build explains the keys.
tests += {'file': files('test_proto_binary.py'), 'engine': true}
tests += {'file': files('test_proto_digest.c'), 'deps': dependency('libcrypto')}
tests += {'file': files('test_proto_events.py'), 'engine': true}
tests += {'file': files('test_proto_heap.c')}
tests += {'file': files('test_proto_http.py'), 'engine': true}
tests += {'file': files('test_proto_inflate.py'), 'engine': true}
tests += {'file': files('test_proto_mutation.py'), 'engine': true}
tests += {'file': files('test_proto_smtp.py'), 'engine': true}
tests += {'file': files('test_proto_suricata.py')}
