/* SPDX-License-Identifier: BSD-3-Clause */

#include "pools.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include <rte_lcore.h>

#include <warpline/gpu_pool.h>

#include "setup.h"

/* An lcore's cache grows to half as much again before it is flushed. */
#define CACHE_PEAK(size) ((size)*3 / 2)

const struct port *pools_owner(const struct ports *ports, int socket)
{
	PORTS_FOREACH(port, ports)
		if (port->socket == socket)
			return port;
	return NULL;
}

/* A socket's packets may wait in the tx queues of any port. */
static uint32_t mbufs_needed(const struct ports *ports, const struct options *options, int socket,
                             uint32_t engine_mbufs)
{
	uint64_t count = (uint64_t)engine_mbufs * ports_segments(ports) +
	                 (uint64_t)rte_lcore_count() * CACHE_PEAK(options->mbcache);

	PORTS_FOREACH(port, ports) {
		count += (uint64_t)port->tx_queues * port->tx_descriptors;
		if (port->socket == socket)
			count += (uint64_t)port->rx_queues * port->rx_descriptors;
	}
	return (uint32_t)RTE_MIN(count, (uint64_t)INT32_MAX);
}

static bool socket_exists(int socket)
{
	for (unsigned int i = 0; i < rte_socket_count(); i++)
		if (rte_socket_id_by_idx(i) == socket)
			return true;
	return false;
}

static enum status create(struct port *owner, const struct ports *ports,
                          const struct options *options, uint32_t count)
{
	char name[RTE_MEMPOOL_NAMESIZE];

	if (!socket_exists(owner->socket))
		return fail(STATUS_BAD_INPUT, "there is no NUMA node %d: correct --socket-num",
		            owner->socket);
	snprintf(name, sizeof(name), "mb_pool_%d", owner->socket);
	owner->pool = rte_pktmbuf_pool_create(name, count, options->mbcache, 0, ports->mbuf_bytes,
	                                      owner->socket);
	if (owner->pool != NULL)
		return STATUS_OK;

	uint64_t bytes = (uint64_t)count * (sizeof(struct rte_mbuf) + ports->mbuf_bytes);

	return fail(STATUS_FAILED,
	            "cannot create a pool of %u mbufs (%" PRIu64 " MB) on NUMA node %d: %s; %s, or "
	            "lower --total-num-mbufs",
	            count, (bytes >> 20) + 1, owner->socket, rte_strerror(rte_errno),
	            rte_eal_has_hugepages() ? "reserve more hugepages with dpdk-hugepages.py"
	                                    : "give the EAL more memory with -m");
}

/* The first that gpu.device names; else the first on the port's node; else GPU 0. */
static uint32_t choose_gpu(const struct port *port, const struct options *options)
{
	static const char key[] = "gpu.device=";
	struct wpl_gpu_info info = {.size = sizeof(info)};

	for (const struct option_use *use = options->uses; use < options->uses + options->n_uses;
	     use++) {
		if (use->def != option_find("set") ||
		    strncasecmp(use->value, key, strlen(key)) != 0)
			continue;
		if (strcasecmp(use->value + strlen(key), "auto") == 0)
			break;
		return (uint32_t)strtoul(use->value + strlen(key), NULL, 10);
	}
	for (uint32_t gpu = 0; wpl_gpu_describe(gpu, &info, NULL, 0) == 0; gpu++)
		if (info.numa_node == port->socket)
			return gpu;
	return 0;
}

/* As many mbufs as the host's pools have together, which take the headers, copies and new packets.
 */
static enum status create_on_gpu(struct ports *ports, const struct options *options)
{
	struct wpl_gpu_pool_opts opts = {
		.size = sizeof(opts),
		.name = "mb_pool_gpu",
		.cache = options->mbcache,
		.mbuf_bytes = ports->mbuf_bytes,
		.for_cpu_engine = options->engine != NULL && strcmp(options->engine, "cpu") == 0,
	};

	if (!opts.for_cpu_engine)
		opts.gpu = choose_gpu(&ports->list[0], options);
	PORTS_FOREACH(port, ports)
		if (port->pool != NULL && pools_owner(ports, port->socket) == port)
			opts.mbufs += port->pool->size;

	int error = wpl_gpu_pool_create(&opts, &ports->gpu_pool);

	PORTS_FOREACH(port, ports)
		if (error == 0)
			error = wpl_gpu_pool_map(ports->gpu_pool, port->id);
	return error == 0 ? STATUS_OK : engine_failure(NULL, error);
}

enum status pools_create(struct ports *ports, const struct options *options, uint32_t engine_mbufs)
{
	PORTS_FOREACH(port, ports) {
		port->pool = pools_owner(ports, port->socket)->pool;
		if (port->pool != NULL)
			continue;

		uint32_t count = options->total_mbufs != 0
		                         ? options->total_mbufs
		                         : mbufs_needed(ports, options, port->socket, engine_mbufs);
		enum status status = create(port, ports, options, count);

		if (status != STATUS_OK)
			return status;
	}
	return options->pool_memory == POOL_GPU ? create_on_gpu(ports, options) : STATUS_OK;
}

void pools_unmap(struct ports *ports)
{
	wpl_gpu_pool_unmap(ports->gpu_pool);
}

void pools_free(struct ports *ports)
{
	wpl_gpu_pool_free(ports->gpu_pool);
	PORTS_FOREACH(port, ports)
		if (pools_owner(ports, port->socket) == port)
			rte_mempool_free(port->pool);
}
