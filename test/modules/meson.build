# SPDX-License-Identifier: BSD-3-Clause

# ../meson.build explains the keys.
