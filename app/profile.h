/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef APP_PROFILE_H
#define APP_PROFILE_H

#include <stdio.h>

#include <warpline/warpline.h>

/* A table of where the engine's time has gone since its start. */
void profile_show(struct wpl_engine *engine, FILE *file);

#endif
