/* SPDX-License-Identifier: BSD-3-Clause */

/* The catalog of the rows that read streams. */
#ifndef BENCH_READER_MODULES_H
#define BENCH_READER_MODULES_H

#include "modules/flow/flow_dp.h"
#include "modules/l7/l7_dp.h"
#include "modules/unpack/unpack_dp.h"
#include "reader_dp.h"

#define WPL_MODULES(X) X(unpack) X(flow) X(l7) X(reader)
#define WPL_CATALOG reader_catalog

#endif
