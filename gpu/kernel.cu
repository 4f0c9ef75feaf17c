/* SPDX-License-Identifier: BSD-3-Clause */

/* The kernel for the library's own modules. */
#include "modules/builtin.h"

#include "catalog.cuh"
