/* SPDX-License-Identifier: BSD-3-Clause */

/* The library's catalog with an IDS that compiles the same rules and settings only once. */
#ifndef BENCH_PRECOMPILED_H
#define BENCH_PRECOMPILED_H

#include <warpline/warpline.h>

/* For engines with ports: they change nothing that the IDS's compiler made. */
const struct wpl_catalog *precompiled_catalog(void);

#endif
