# SPDX-License-Identifier: BSD-3-Clause

# To compile a kernel, here or in another folder:
#
#   if have_cuda
#     sources += custom_target('NAME', input: 'NAME.cu', kwargs: cuda_object)
#   endif
#
# It finds headers beside itself and under lib/, lib/include/, gpu/ and the project's root.
# Meson's own cuda language is not used, because it hands DPDK's flags to nvcc.

gpu_sources = []
cuda_runtime = declare_dependency()

if have_cuda
  # The nvcc on PATH may be a link or a wrapper, so ask it where its toolkit is.
  nvcc_plan = run_command(nvcc, '--dryrun', '-c', '-x', 'cu', '/dev/null', check: true).stderr()
  cuda_root = nvcc_plan.split('#$ _HERE_=')[1].split('\n')[0].strip() / '..'
  cuda_runtime = declare_dependency(
    compile_args: ['-isystem', cuda_root / 'include'],
    dependencies: [
      cc.find_library('cudart_static', dirs: [cuda_root / 'lib64', cuda_root / 'lib']),
      cc.find_library('dl'),
      cc.find_library('rt'),
      threads,
    ],
    link_args: '-lstdc++',
  )

  nvcc_codes = run_command(nvcc, '--list-gpu-code', check: true).stdout().split()
  if get_option('gpu_arch') == 'auto'
    # Machine code for the cards here, or else for Hopper, and PTX that any other card can run.
    cards = []
    nvidia_smi = find_program('nvidia-smi', required: false)
    if nvidia_smi.found()
      listed = run_command(nvidia_smi, '--query-gpu=compute_cap', '--format=csv,noheader', check: false)
      foreach sm : listed.stdout().replace('.', '').split()
        if 'sm_' + sm in nvcc_codes and sm not in cards
          cards += sm
        endif
      endforeach
    endif
    cuda_targets = ['-gencode=arch=compute_75,code=compute_75']
    foreach sm : cards.length() > 0 ? cards : ['90']
      cuda_targets += '-gencode=arch=compute_@0@,code=sm_@0@'.format(sm)
    endforeach
  elif get_option('gpu_arch') == 'all'
    # Machine code for each family that this nvcc knows, and PTX for whatever comes after them.
    cuda_targets = []
    foreach sm : ['75', '80', '90', '100', '120']
      if 'sm_' + sm in nvcc_codes
        cuda_targets += '-gencode=arch=compute_@0@,code=sm_@0@'.format(sm)
        newest_sm = sm
      endif
    endforeach
    cuda_targets += '-gencode=arch=compute_@0@,code=compute_@0@'.format(newest_sm)
  else
    cuda_targets = ['-arch=' + get_option('gpu_arch')]
  endif

  nvcc_command = [nvcc, '-std=c++17', '-O3', '-lineinfo', '--threads=0', cuda_targets]
  nvcc_command += ['-Xcompiler=-fPIC,-Wall,-fno-strict-aliasing', '-Xfatbin=-compress-all']
  nvcc_command += '-DWPL_HAVE_CUDA=1'
  if get_option('werror')
    nvcc_command += '-Werror=all-warnings'
  endif
  foreach folder : ['lib', 'lib/include', 'gpu', '.']
    nvcc_command += '-I' + meson.project_source_root() / folder
  endforeach
  cuda_object = {
    'output': '@BASENAME@.cu.o',
    'depfile': '@BASENAME@.cu.d',
    'command': nvcc_command + ['-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
  }

  gpu_sources += custom_target('kernel', input: 'kernel.cu', kwargs: cuda_object)
endif

subdir('driver')
