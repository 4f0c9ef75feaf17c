/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef APP_CONFIG_H
#define APP_CONFIG_H

#include "options.h"

/*
 * Add the options of an INI file, except those that the command line has given. A key that is no
 * option is taken as a tunable, which the engine judges later.
 */
enum status config_read(struct options *options, const char *path);

#endif
