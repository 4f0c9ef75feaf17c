/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef APP_PORT_START_H
#define APP_PORT_START_H

#include "ports.h"

/* Configure and start one of `ports` as planned, and set its `symmetric_rss`. */
enum status port_start(struct port *port, const struct ports *ports, const struct options *options);

#endif
