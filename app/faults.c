/* SPDX-License-Identifier: BSD-3-Clause */

#include "faults.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include <rte_launch.h>
#include <rte_lcore.h>

#include "clock.h"
#include "event_types.h"

/* Some drivers ask the NIC's firmware each time. */
#define LINK_PERIOD_MS 100
#define STOP_PATIENCE_S 10

void faults_watch_links(struct links *links, const struct ports *ports, struct outputs *outputs)
{
	if (links->looked_ms != 0 && clock_ms() < links->looked_ms + LINK_PERIOD_MS)
		return;
	PORTS_FOREACH(port, ports) {
		struct rte_eth_link link;

		if (rte_eth_link_get_nowait(port->id, &link) != 0)
			continue;
		if (links->looked_ms != 0 && link.link_status != links->up[port->id]) {
			note("port %u: the link is %s", port->id, link.link_status ? "up" : "down");
			event_types_write_link(outputs, port->id, link.link_status);
		}
		links->up[port->id] = link.link_status;
	}
	links->looked_ms = clock_ms();
}

static void give_up(int number)
{
	static const char message[] = "warpline: the engine has failed, and does not stop\n";

	(void)number;
	(void)!write(STDERR_FILENO, message, sizeof(message) - 1);
	_exit(STATUS_FAILED);
}

int faults_stop_engine(struct wpl_engine *engine)
{
	int error;

	/* A GPU that hangs may not even take the abort. */
	if (wpl_engine_check(engine) != 0) {
		signal(SIGALRM, give_up);
		alarm(STOP_PATIENCE_S);
	}
	error = wpl_engine_stop(engine);
	alarm(0);
	return error;
}

bool faults_lcore_is_stuck(void)
{
	unsigned int lcore;

	RTE_LCORE_FOREACH_WORKER(lcore)
		if (rte_eal_get_lcore_state(lcore) != WAIT)
			return true;
	return false;
}
