/* SPDX-License-Identifier: BSD-3-Clause */

/* The cpu engine for the library's own modules. */
#include "modules/builtin.h"

#include "cpu/catalog.h"
