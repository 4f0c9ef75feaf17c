/* SPDX-License-Identifier: BSD-3-Clause */

/* From options to an engine with its tunables set and its stages loaded. */
#ifndef APP_SETUP_H
#define APP_SETUP_H

#include "options.h"

/* `opts` says what kind of engine the mode needs. On failure `*engine` is NULL. */
enum status setup_engine(const struct options *options, struct wpl_engine_opts opts,
                         struct wpl_engine **engine);

/* Report the engine's last failure, which returned `error`. */
enum status engine_failure(const struct wpl_engine *engine, int error);

#endif
