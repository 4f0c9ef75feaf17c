/* SPDX-License-Identifier: BSD-3-Clause */

/* A catalog whose cpu engine runs the kernel's ciphers in place of OpenSSL's. It has no kernel. */
#undef WPL_HAVE_CUDA
#define WPL_ESP_KERNEL_CIPHERS

#include "modules/ipsec/ipsec_dp.h"

#define WPL_CATALOG kernel_ciphers_catalog
#define WPL_MODULES(X) X(ipsec)

#include "cpu/catalog.h"
