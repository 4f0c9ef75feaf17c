# SPDX-License-Identifier: BSD-3-Clause

# scripts/build.sh configures this. By hand: meson setup build [-Dcuda=disabled | -Dgpu_arch=sm_90]

project(
  'warpline',
  'c',
  version: '0.1.0',
  license: 'BSD-3-Clause',
  meson_version: '>= 1.0.0',
  default_options: [
    'c_std=gnu11',
    'optimization=3',
    'debug=true',
    'warning_level=2',
    'werror=true',
    # Without dpkg-dev, Meson picks lib64, where Debian's loader and pkg-config do not look.
    'libdir=lib',
  ],
)

cc = meson.get_compiler('c')
fs = import('fs')

dpdk = dependency('libdpdk', version: '>= 22.11', include_type: 'system')
pcap = dependency('libpcap', include_type: 'system')
libcrypto = dependency('libcrypto', version: '>= 3.0', include_type: 'system')
zlib = dependency('zlib')
jansson = dependency('jansson')
inih = dependency('inih')
curses = dependency('ncurses', include_type: 'system')
threads = dependency('threads')
libm = cc.find_library('m', required: false)

# A gpudev driver needs headers that distributions leave out.
driver_sdk = declare_dependency()
if not cc.has_header('gpudev_driver.h', dependencies: dpdk)
  driver_sdk_dir = meson.current_source_dir() / '.deps' / 'dpdk-driver-sdk'
  if not fs.exists(driver_sdk_dir / 'gpudev_driver.h')
    error('gpudev_driver.h is missing: run scripts/build.sh --prepare, or build DPDK with enable_driver_sdk')
  endif
  driver_sdk = declare_dependency(compile_args: ['-isystem', driver_sdk_dir])
endif

nvcc = find_program(
  get_option('nvcc') != '' ? [get_option('nvcc')] : ['nvcc', '/usr/local/cuda/bin/nvcc'],
  required: get_option('cuda'),
)
have_cuda = nvcc.found()

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DALLOW_EXPERIMENTAL_API',
  '-DALLOW_INTERNAL_API',
  '-DWPL_VERSION="@0@"'.format(meson.project_version()),
  have_cuda ? ['-DWPL_HAVE_CUDA=1'] : [],
  # The data path reads packet bytes and images through wider types.
  '-fno-strict-aliasing',
  '-Wmissing-prototypes',
  '-Wstrict-prototypes',
  '-Wvla',
  language: 'c',
)

if get_option('fuzz')
  add_project_arguments(
    '-fsanitize=address,undefined,fuzzer-no-link',
    # It objects to NULL + 0, which the empty packets of ticks give, and which C++ defines.
    '-fno-sanitize=pointer-overflow',
    '-fno-sanitize-recover=all',
    '-fprofile-instr-generate',
    '-fcoverage-mapping',
    '-gline-tables-only',
    '-D__SANITIZE_ADDRESS__', # as gcc does by itself
    language: 'c',
  )
  add_project_link_arguments(
    '-fsanitize=address,undefined',
    '-fprofile-instr-generate',
    language: 'c',
  )
endif

public_include = include_directories('lib/include')
internal_include = include_directories('lib', 'lib/include', '.')

subdir('gpu')
subdir('lib')
if not meson.is_subproject()
  subdir('app')
  subdir('bench')
  subdir('examples')
  if get_option('tests')
    subdir('test')
  endif
endif

summary({'DPDK': dpdk.version(), 'CUDA': have_cuda ? nvcc.full_path() : 'no: cpu engine only'})
