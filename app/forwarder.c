/* SPDX-License-Identifier: BSD-3-Clause */

#include "forwarder.h"

#include <inttypes.h>
#include <stdlib.h>

#include <rte_lcore.h>

#include "clock.h"
#include "eal.h"
#include "event_types.h"
#include "setup.h"
#include "trace.h"

static void on_results(void *user, uint32_t lane, const struct wpl_result *results, uint32_t count)
{
	struct forwarder *forwarder = user;
	struct output *trace = &forwarder->outputs.trace;

	recorder_take(forwarder->recorder, lane, results, count);
	tracer_take(forwarder->tracer, results, count);
	if (trace->file == NULL)
		return;
	/* The lanes share one numbering. */
	flockfile(trace->file);
	trace_results(trace, &forwarder->frames_traced, results, count);
	funlockfile(trace->file);
}

static bool writes_packets(const struct options *options)
{
	return options->trace != NULL || options->write != NULL;
}

void forwarder_observe(struct forwarder *forwarder)
{
	bool wanted = writes_packets(forwarder->options) || tracer_is_on(forwarder->tracer);

	if (wanted != forwarder->observing)
		wpl_engine_observe(forwarder->engine, wanted);
	forwarder->observing = wanted;
}

enum status forwarder_load(struct forwarder *forwarder)
{
	const struct options *options = forwarder->options;
	struct wpl_engine_opts opts = {
		.lanes = options_lanes(options),
		.max_gpus = MAX_GPUS,
		.rx_only = options->forward_mode == FORWARD_RXONLY,
		.observe = writes_packets(options) || options->interactive ? on_results : NULL,
		.user = forwarder,
	};
	struct wpl_engine *fresh;
	enum status status = setup_engine(options, opts, &fresh);

	if (status != STATUS_OK)
		return status;
	if (forwarder->engine != NULL) {
		stats_add_engine(&forwarder->earlier, forwarder->engine);
		wpl_engine_destroy(forwarder->engine);
	}
	forwarder->engine = fresh;
	forwarder->spent = forwarder->stale = false;
	forwarder->observing = opts.observe != NULL;
	return STATUS_OK;
}

static void announce(const struct forwarder *forwarder, uint32_t n_lcores)
{
	const struct ports *ports = &forwarder->ports;
	const char *steering = " steered by RSS";

	PORTS_FOREACH(port, ports)
		if (!port->symmetric_rss)
			steering = " steered in software";
	note("forwarding on %u port%s with the %s engine: %u lane%s%s, %u lcore%s", ports->count,
	     plural(ports->count), wpl_engine_name(forwarder->engine), ports->lanes,
	     plural(ports->lanes), ports->lanes > 1 ? steering : "", n_lcores, plural(n_lcores));
}

enum status forwarder_start(struct forwarder *forwarder)
{
	unsigned int lcores[RTE_MAX_LCORE];
	uint32_t n_lcores = eal_workers(lcores, forwarder->options->nb_cores);
	bool again = forwarder->spent;
	enum status status = again || forwarder->stale ? forwarder_load(forwarder) : STATUS_OK;

	if (status != STATUS_OK)
		return status;
	if (again && wpl_engine_rule_hits(forwarder->engine, "ipsec", NULL, 0) >= 0)
		note("warning: the SAs begin again, with empty replay windows: they should have "
		     "new keys");
	forwarder->spent = true;
	forwarder->reloader.last_failed = false;
	forwarder_observe(forwarder);
	forwarder->observed_from_start = forwarder->observing;
	status = ports_attach(&forwarder->ports, forwarder->options, forwarder->engine);
	if (status != STATUS_OK)
		return status;

	int error = wpl_engine_start(forwarder->engine, lcores, n_lcores);

	if (error != 0)
		return engine_failure(forwarder->engine, error);
	forwarder->running = true;
	announce(forwarder, n_lcores);
	return STATUS_OK;
}

static void show_summary(const struct forwarder *forwarder, struct stats *stats)
{
	char *summary = stats_summary(stats);

	fprintf(forwarder->console, "\n  Engine: %s\n", summary);
	fflush(forwarder->console);
	free(summary);
	stats_free(stats);
}

static void record_stats(struct forwarder *forwarder)
{
	struct timespec now;

	if (!(forwarder->options->event_types & EVENT_STATS))
		return;

	struct stats stats = forwarder_stats(forwarder);

	clock_gettime(CLOCK_REALTIME, &now);
	event_types_write_stats(&forwarder->outputs, &stats,
	                        (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec);
	stats_free(&stats);
}

void forwarder_show_totals(const struct forwarder *forwarder)
{
	struct stats stats = forwarder_stats(forwarder);

	port_stats_show_totals(&forwarder->ports, stats_value(&stats, "tx.full"),
	                       forwarder->console);
	show_summary(forwarder, &stats);
}

static void warn_of_lost_events(const struct forwarder *forwarder)
{
	struct stats stats = {0};

	stats_add_engine(&stats, forwarder->engine);

	uint64_t lost = stats_value(&stats, "events.lost");

	if (lost != 0)
		note("warning: %" PRIu64
		     " event%s found the queue full, so alerts, flow records or "
		     "dumped streams are incomplete: raise events.queue_kb",
		     lost, plural(lost));
	stats_free(&stats);
}

enum status forwarder_stop(struct forwarder *forwarder)
{
	int error = faults_stop_engine(forwarder->engine);
	enum status status = error == 0 ? STATUS_OK : engine_failure(forwarder->engine, error);

	forwarder->running = false;
	status = first_failure(status, outputs_take_last(&forwarder->outputs, forwarder->engine,
	                                                 forwarder->options));
	record_stats(forwarder);
	status = first_failure(status, recorder_write(forwarder->recorder));
	warn_of_lost_events(forwarder);
	forwarder_show_totals(forwarder);
	reloader_finish(&forwarder->reloader);
	return status;
}

void forwarder_reload(struct forwarder *forwarder)
{
	if (forwarder->running) {
		reloader_ask(&forwarder->reloader, forwarder->engine);
		return;
	}
	forwarder->stale = true;
	note("not forwarding: 'start' will read the rule files");
}

enum status forwarder_poll(struct forwarder *forwarder)
{
	uint64_t periods = (clock_ms() - forwarder->outputs.opened_ms) / EVENT_STATS_PERIOD_MS;

	faults_watch_links(&forwarder->links, &forwarder->ports, &forwarder->outputs);
	if (!forwarder->running)
		return STATUS_OK;
	reloader_poll(&forwarder->reloader);
	forwarder_observe(forwarder);
	outputs_take_events(&forwarder->outputs, forwarder->engine);
	if (periods != forwarder->stats_periods)
		record_stats(forwarder);
	forwarder->stats_periods = periods;
	outputs_flush(&forwarder->outputs);
	/* Stopping the engine and closing the outputs say what went wrong. */
	if (wpl_engine_check(forwarder->engine) != 0 || outputs_failed(&forwarder->outputs))
		return STATUS_FAILED;
	return recorder_write(forwarder->recorder);
}

struct stats forwarder_stats(const struct forwarder *forwarder)
{
	struct stats stats = {0};

	stats_add_all(&stats, &forwarder->earlier);
	stats_add_engine(&stats, forwarder->engine);
	port_stats_add(&forwarder->ports, &stats);
	if (forwarder->recorder != NULL)
		stats_add(&stats, "write.lost", WPL_COUNTER_OTHER,
		          recorder_lost(forwarder->recorder));
	return stats;
}

void forwarder_show_stats(struct forwarder *forwarder, uint64_t which_ports)
{
	struct stats stats = forwarder_stats(forwarder);

	port_stats_show(&forwarder->ports, which_ports, &forwarder->rates, forwarder->console);
	show_summary(forwarder, &stats);
}

void forwarder_free(struct forwarder *forwarder)
{
	wpl_engine_destroy(forwarder->engine);
	forwarder->engine = NULL;
	tracer_destroy(forwarder->tracer);
	forwarder->tracer = NULL;
	stats_free(&forwarder->earlier);
}
