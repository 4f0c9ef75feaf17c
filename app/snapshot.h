/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What the metrics server and the telemetry commands know of a live run. The main lcore publishes
 * a copy several times a second, so no client ever reaches the engine or the ports.
 */
#ifndef APP_SNAPSHOT_H
#define APP_SNAPSHOT_H

#include "forwarder.h"
#include "stages.h"

struct snapshot_port {
	uint16_t id;
	bool link_up;
	char device[RTE_ETH_NAME_MAX_LEN];
};

struct snapshot {
	struct stats stats;
	struct stages stages;
	struct snapshot_port ports[WPL_MAX_PORTS];
	uint32_t n_ports;
	uint32_t lanes;
	uint64_t uptime_ms;
	uint64_t alerts;
	uint64_t reloads_succeeded;
	uint64_t reloads_failed;
	bool last_reload_failed;
	bool reloading;
	bool forwarding;
	uint32_t users;
};

/* Publish a new one if the last is old. Call it often. */
void snapshot_refresh(const struct forwarder *forwarder);

/* At the end of the run. */
void snapshot_withdraw(void);

/* From any thread: the latest, to be given back; or NULL while there is none. */
struct snapshot *snapshot_take(void);
void snapshot_give_back(struct snapshot *snapshot);

#endif
