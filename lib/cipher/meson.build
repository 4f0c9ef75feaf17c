# SPDX-License-Identifier: BSD-3-Clause

lib_sources += files('keys.c')
