/* SPDX-License-Identifier: BSD-3-Clause */

/* The modules of this program's kernel: one of the library's, and ours. */
#include "hops_dp.h"
#include "modules/filter/filter_dp.h"

#define WPL_CATALOG hops_catalog
#define WPL_MODULES(X) X(filter) X(hops)
