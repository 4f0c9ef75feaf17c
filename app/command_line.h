/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef APP_COMMAND_LINE_H
#define APP_COMMAND_LINE_H

#include "options.h"

/* Part the EAL's arguments from ours, and read ours and the configuration file that they name. */
enum status command_line_read(struct options *options, int argc, char **argv);

/* The name of the option that a mistyped "--argument" is close to, or NULL. */
const char *command_line_nearest(const char *arg);

#endif
