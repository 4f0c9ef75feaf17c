/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Forwarding on live ports, which the prompt may stop and start again. An engine starts only once,
 * so each start makes a new one and reads the rule files anew. The ports stay up in between.
 */
#ifndef APP_FORWARDER_H
#define APP_FORWARDER_H

#include "faults.h"
#include "outputs.h"
#include "port_stats.h"
#include "recorder.h"
#include "reloader.h"
#include "tracer.h"

/* Starts zeroed, but for `options`. */
struct forwarder {
	const struct options *options;
	struct ports ports;
	struct links links;
	struct outputs outputs;
	struct recorder *recorder;
	struct tracer *tracer; /* with a prompt */
	struct reloader reloader;
	FILE *console; /* for people: standard output, unless an output has it */

	struct wpl_engine *engine;
	bool running;
	bool spent; /* the engine has run, and is kept for its counters */
	bool stale; /* a reload was asked for before the start */
	bool observing;
	bool observed_from_start;

	struct stats earlier; /* of the engines before this one */
	struct port_rates rates;
	uint64_t frames_traced;
	uint64_t stats_periods; /* that had passed at the last stats record */
};

/* Load the rules. It needs no EAL. */
enum status forwarder_load(struct forwarder *forwarder);

/* With the ports and outputs open. After a failure it is still stopped. */
enum status forwarder_start(struct forwarder *forwarder);

/* Drain the engine, and show the ports' totals. */
enum status forwarder_stop(struct forwarder *forwarder);

/* Begin to read the rule files again. forwarder_poll() reports the end. */
void forwarder_reload(struct forwarder *forwarder);

/* Have the lanes show us their packets if, and only if, something wants them. */
void forwarder_observe(struct forwarder *forwarder);

/* Write the waiting events, and look for a failure. Call it often. */
enum status forwarder_poll(struct forwarder *forwarder);

/* The counters of all engines so far, and of the ports. The caller frees them. */
struct stats forwarder_stats(const struct forwarder *forwarder);

/* The ports' statistics and the engine's, on the console. */
void forwarder_show_stats(struct forwarder *forwarder, uint64_t which_ports);
void forwarder_show_totals(const struct forwarder *forwarder);

/* Free the engine and the counters. */
void forwarder_free(struct forwarder *forwarder);

#endif
