/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef APP_SIGNALS_H
#define APP_SIGNALS_H

#include <stdbool.h>

enum signal_request {
	SIGNAL_RELOAD = 1 << 0, /* SIGHUP and SIGUSR2 */
	SIGNAL_REOPEN = 1 << 1, /* SIGHUP and SIGUSR1 */
};

/* From now on SIGINT and SIGTERM ask for a stop, and a closed pipe is a write error. */
void signals_catch(void);

bool signals_stop_asked(void);

/* For a live run: also catch the signals that make requests. */
void signals_catch_requests(void);

/* The requests since the last call. */
unsigned int signals_take_requests(void);

#endif
