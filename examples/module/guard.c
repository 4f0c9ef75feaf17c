/* SPDX-License-Identifier: BSD-3-Clause */

/* A filter and the hops stage between ports 0 and 1, whose queues the engine owns. */
#include <unistd.h>

#include "../common/ports.h"

extern const struct wpl_catalog hops_catalog;

int main(int argc, char **argv)
{
	char **args = start_eal(argc, argv, 2, 3, "FILTER PORT:HOPS [ENGINE]");
	struct wpl_engine_opts opts = {
		.size = sizeof(opts), .engine = args[2], .catalog = &hops_catalog};
	unsigned int lcore = rte_get_next_lcore(-1, 1, 0);
	struct wpl_engine *engine;

	must(NULL, wpl_engine_create(&opts, &engine));
	must(engine, wpl_engine_load(engine, "filter", (const char *[]){args[0]}, 1));
	must(engine, wpl_engine_load(engine, "hops", (const char *[]){args[1]}, 1));
	must(engine, wpl_engine_add_pool(engine, start_ports(engine)));
	for (uint16_t port = 0; port < 2; port++) {
		struct wpl_port_opts queues = {
			.size = sizeof(queues), .port = port, .peer = port ^ 1};

		must(engine, wpl_engine_attach_port(engine, &queues));
	}
	must(engine, wpl_engine_start(engine, &lcore, lcore < RTE_MAX_LCORE));
	printf("forwarding on the %s engine\n", wpl_engine_name(engine));

	while (!quit) {
		must(engine, wpl_engine_check(engine));
		must(engine, wpl_engine_poll_events(engine, print_event, NULL));
		usleep(10000);
	}
	return finish(engine);
}
