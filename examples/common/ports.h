/* SPDX-License-Identifier: BSD-3-Clause */

/* What the example programs share: two ports with one queue each, Ctrl-C, and the engine's output.
 */
#ifndef EXAMPLES_PORTS_H
#define EXAMPLES_PORTS_H

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>

#include <rte_ethdev.h>

#include <warpline/warpline.h>

#define DESCRIPTORS 1024

static volatile sig_atomic_t quit;

static void on_signal(int number __rte_unused)
{
	quit = 1;
}

/* Starts the EAL, and returns the program's own arguments: from `least` to `most`, then NULL. */
static char **start_eal(int argc, char **argv, int least, int most, const char *usage)
{
	int used = rte_eal_init(argc, argv);

	if (used < 0 || argc - used - 1 < least || argc - used - 1 > most)
		rte_exit(EXIT_FAILURE, "usage: [EAL options] -- %s\n", usage);
	signal(SIGINT, on_signal);
	signal(SIGTERM, on_signal);
	setlinebuf(stdout);
	return argv + used + 1;
}

/* Starts ports 0 and 1 on a new pool, which also has the mbufs that the engine may hold. */
static struct rte_mempool *start_ports(const struct wpl_engine *engine)
{
	struct rte_mempool *pool = rte_pktmbuf_pool_create(
		"packets", 6 * DESCRIPTORS + wpl_engine_mbufs_needed(engine), 256, 0,
		RTE_MBUF_DEFAULT_BUF_SIZE, (int)rte_socket_id());

	if (!pool)
		rte_exit(EXIT_FAILURE, "no memory for the mbufs\n");
	for (uint16_t port = 0; port < 2; port++) {
		if (rte_eth_dev_configure(port, 1, 1, &(struct rte_eth_conf){0}) ||
		    rte_eth_rx_queue_setup(port, 0, DESCRIPTORS, rte_socket_id(), NULL, pool) ||
		    rte_eth_tx_queue_setup(port, 0, DESCRIPTORS, rte_socket_id(), NULL) ||
		    rte_eth_dev_start(port))
			rte_exit(EXIT_FAILURE, "cannot start port %u\n", port);
		if (rte_eth_promiscuous_enable(port))
			fprintf(stderr, "port %u cannot be promiscuous\n", port);
	}
	return pool;
}

static void must(const struct wpl_engine *engine, int result)
{
	if (result < 0)
		rte_exit(EXIT_FAILURE, "%s\n", wpl_engine_error(engine));
}

static void print_event(void *user __rte_unused, const char *json, size_t len __rte_unused)
{
	puts(json);
}

/* Stops and frees everything, and prints the last events and the counters. */
static int finish(struct wpl_engine *engine)
{
	struct wpl_counter counters[512];
	int count;

	must(engine, wpl_engine_stop(engine));
	wpl_engine_poll_events(engine, print_event, NULL);
	count = wpl_engine_counters(engine, counters, RTE_DIM(counters));
	for (int i = 0; i < count && i < (int)RTE_DIM(counters); i++)
		if (counters[i].value)
			printf("%s: %" PRIu64 "\n", counters[i].name, counters[i].value);
	wpl_engine_destroy(engine);
	for (uint16_t port = 0; port < 2; port++)
		if (!rte_eth_dev_stop(port))
			rte_eth_dev_close(port);
	return rte_eal_cleanup() ? EXIT_FAILURE : EXIT_SUCCESS;
}

#endif
