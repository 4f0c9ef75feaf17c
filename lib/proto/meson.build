# SPDX-License-Identifier: BSD-3-Clause

lib_sources += files('buffers.c', 'details.c', 'details_dns.c')
