/* SPDX-License-Identifier: BSD-3-Clause */

#include "snapshot.h"

#include <stdlib.h>

#include "clock.h"

#define PERIOD_MS 250

/* Not in the forwarder, because DPDK gives a telemetry command no argument of ours. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct snapshot *latest;

static void publish(struct snapshot *snapshot)
{
	pthread_mutex_lock(&lock);
	struct snapshot *old = latest;

	latest = snapshot;
	pthread_mutex_unlock(&lock);
	snapshot_give_back(old);
}

void snapshot_refresh(const struct forwarder *forwarder)
{
	uint64_t uptime_ms = clock_ms() - forwarder->outputs.opened_ms;

	if (latest != NULL && uptime_ms < latest->uptime_ms + PERIOD_MS)
		return;

	struct snapshot *snapshot = must(malloc(sizeof(*snapshot)));

	*snapshot = (struct snapshot){
		.stats = forwarder_stats(forwarder),
		.stages = stages_read(forwarder->options, forwarder->engine),
		.lanes = forwarder->ports.lanes,
		.uptime_ms = uptime_ms,
		.alerts = forwarder->outputs.alerts,
		.reloads_succeeded = forwarder->reloader.succeeded,
		.reloads_failed = forwarder->reloader.failed,
		.last_reload_failed = forwarder->reloader.last_failed,
		.reloading = forwarder->reloader.busy,
		.forwarding = forwarder->running,
		.users = 1,
	};
	PORTS_FOREACH(port, &forwarder->ports) {
		struct snapshot_port *copy = &snapshot->ports[snapshot->n_ports++];
		struct rte_eth_link link;

		copy->id = port->id;
		copy->link_up = rte_eth_link_get_nowait(port->id, &link) == 0 && link.link_status;
		rte_eth_dev_get_name_by_port(port->id, copy->device);
	}
	publish(snapshot);
}

void snapshot_withdraw(void)
{
	publish(NULL);
}

struct snapshot *snapshot_take(void)
{
	pthread_mutex_lock(&lock);
	struct snapshot *snapshot = latest;

	if (snapshot != NULL)
		snapshot->users++;
	pthread_mutex_unlock(&lock);
	return snapshot;
}

void snapshot_give_back(struct snapshot *snapshot)
{
	if (snapshot == NULL)
		return;
	pthread_mutex_lock(&lock);
	bool last = --snapshot->users == 0;

	pthread_mutex_unlock(&lock);
	if (!last)
		return;
	stats_free(&snapshot->stats);
	stages_free(&snapshot->stages);
	free(snapshot);
}
