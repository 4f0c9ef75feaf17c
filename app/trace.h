/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef APP_TRACE_H
#define APP_TRACE_H

#include <warpline/warpline.h>

#include "output.h"

/* Write a line for each result of an input packet. `*frames` counts them, and numbers the lines. */
void trace_results(struct output *output, uint64_t *frames, const struct wpl_result *results,
                   uint32_t count);

#endif
