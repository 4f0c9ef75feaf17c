# SPDX-License-Identifier: BSD-3-Clause

install_subdir(
  '.',
  install_dir: get_option('datadir') / 'warpline' / 'examples',
  strip_directory: true,
  exclude_files: 'meson.build',
)
