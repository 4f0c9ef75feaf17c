/* SPDX-License-Identifier: BSD-3-Clause */

/* What the program does about links that change, and about an engine that has failed. */
#ifndef APP_FAULTS_H
#define APP_FAULTS_H

#include "outputs.h"
#include "ports.h"

struct links {
	uint64_t looked_ms; /* 0: never */
	bool up[RTE_MAX_ETHPORTS];
};

/* Call it often. Each link that has gone down or come up gets a message and an event. */
void faults_watch_links(struct links *links, const struct ports *ports, struct outputs *outputs);

/* wpl_engine_stop(). If a failed engine does not stop either, the process exits with status 1. */
int faults_stop_engine(struct wpl_engine *engine);

/* After the stop. If one is, it still uses the pools and the EAL's memory. */
bool faults_lcore_is_stuck(void);

#endif
