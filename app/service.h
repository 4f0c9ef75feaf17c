/* SPDX-License-Identifier: BSD-3-Clause */

/* What a service manager looks for: a pid file, and systemd's notifications. */
#ifndef APP_SERVICE_H
#define APP_SERVICE_H

#include "report.h"

/* Starts zeroed. */
struct pidfile {
	const char *path;
	int fd;
};

/* Write the file and hold its lock; a NULL `path` is none. Refused while another run holds it. */
enum status pidfile_create(struct pidfile *pidfile, const char *path);

void pidfile_remove(struct pidfile *pidfile);

/* Send a state such as "READY=1" to $NOTIFY_SOCKET, if that is set: see sd_notify(3). */
void service_notify(const char *state);

#endif
