/* SPDX-License-Identifier: BSD-3-Clause */

/* A firewall between ports 0 and 1, in an application that keeps its own rx and tx loop. */
#include <rte_cycles.h>

#include "../common/ports.h"
#include "forward.h"

int main(int argc, char **argv)
{
	char **args = start_eal(argc, argv, 1, 2, "FIREWALL-FILE [ENGINE]");
	struct wpl_engine_opts opts = {.size = sizeof(opts), .engine = args[1], .burst_ports = 3};
	struct forwarder forwarder = {.ports = {0, 1}};
	struct wpl_engine *engine;

	must(NULL, wpl_engine_create(&opts, &engine));
	must(engine, wpl_engine_load(engine, "firewall", (const char *[]){args[0]}, 1));
	must(engine, wpl_engine_add_pool(engine, start_ports(engine)));
	must(engine, wpl_engine_start(engine, NULL, 0));
	printf("forwarding on the %s engine\n", wpl_engine_name(engine));

	forwarder.engine = engine;
	while (!quit) {
		uint64_t until = rte_get_timer_cycles() + rte_get_timer_hz() / 10;

		while (rte_get_timer_cycles() < until) {
			must(engine, forward_in(&forwarder));
			must(engine, forward_out(&forwarder));
		}
		must(engine, wpl_engine_check(engine));
		must(engine, wpl_engine_poll_events(engine, print_event, NULL));
	}
	must(engine, forward_rest(&forwarder));
	return finish(engine);
}
