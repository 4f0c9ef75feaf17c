/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef WPL_FLOW_LIST_H
#define WPL_FLOW_LIST_H

#include <warpline/module.h>

/* The stage's report: its largest flows, as a table. The request is "[COUNT] [PREFIX]". */
int wpl_flow_list(const struct wpl_build *build, struct wpl_compiled *stage, const char *request,
                  FILE *out);

#endif
