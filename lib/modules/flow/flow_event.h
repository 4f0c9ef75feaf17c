/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef WPL_FLOW_EVENT_H
#define WPL_FLOW_EVENT_H

#include <warpline/module.h>

void wpl_flow_format_event(const struct wpl_compiled *stage, const struct wpl_event *event,
                           FILE *out);

#endif
