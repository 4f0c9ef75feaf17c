/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef APP_SIGNALS_H
#define APP_SIGNALS_H

#include <stdbool.h>

/* From now on SIGINT and SIGTERM ask for a stop, and a closed pipe is a write error. */
void signals_catch(void);

bool signals_stop_asked(void);

#endif
