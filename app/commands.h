/* SPDX-License-Identifier: BSD-3-Clause */

/* The things that one invocation can do. */
#ifndef APP_COMMANDS_H
#define APP_COMMANDS_H

#include "options.h"

enum status run_help(void);
enum status run_doctor(void);
enum status run_check(const struct options *options);
enum status run_offline(const struct options *options);
enum status run_live(const struct options *options);

#endif
