/* SPDX-License-Identifier: BSD-3-Clause */

/* The mbuf pools of a live run: one for each NUMA node that has a port. */
#ifndef APP_POOLS_H
#define APP_POOLS_H

#include "ports.h"

/* Set each port's `pool`, once its socket and queues are planned. */
enum status pools_create(struct ports *ports, const struct options *options, uint32_t engine_mbufs);
/* Between stopping the ports and closing them. */
void pools_unmap(struct ports *ports);

void pools_free(struct ports *ports);

/* The first port of a socket. */
const struct port *pools_owner(const struct ports *ports, int socket);

#endif
