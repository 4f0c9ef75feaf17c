/* SPDX-License-Identifier: BSD-3-Clause */

/* The benchmark's catalog: the library's modules that it uses, and the touch stage. */
#ifndef BENCH_TOUCH_MODULES_H
#define BENCH_TOUCH_MODULES_H

#include "modules/filter/filter_dp.h"
#include "modules/firewall/firewall_dp.h"
#include "modules/unpack/unpack_dp.h"
#include "touch_dp.h"

#define WPL_MODULES(X) X(filter) X(firewall) X(unpack) X(touch)
#define WPL_CATALOG touch_catalog

#endif
