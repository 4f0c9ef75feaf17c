/* SPDX-License-Identifier: BSD-3-Clause */

/* A run on live ports. The workers forward; the main lcore writes events and serves the prompt. */
#include <unistd.h>

#include <rte_eal.h>
#include <rte_lcore.h>

#include "clock.h"
#include "commands.h"
#include "eal.h"
#include "forwarder.h"
#include "hits.h"
#include "metrics.h"
#include "prompt.h"
#include "service.h"
#include "signals.h"
#include "snapshot.h"
#include "telemetry.h"
#include "top.h"

#define POLL_MS 5

static enum status check_lcores(const struct options *options)
{
	uint32_t workers = rte_lcore_count() - 1;

	if (workers == 0)
		return fail(STATUS_BAD_INPUT,
		            "live ports need a worker lcore beside the main one: give the EAL "
		            "'-l 0-1', or on a single CPU \"--lcores '(0-1)@0'\"");
	if (options->nb_cores != OPTION_UNSET &&
	    (options->nb_cores == 0 || options->nb_cores > workers))
		return fail(STATUS_BAD_INPUT,
		            "--nb-cores must be from 1 to %u, the EAL's worker lcores; its -l "
		            "gives more",
		            workers);
	return STATUS_OK;
}

static enum status tend(struct forwarder *forwarder)
{
	unsigned int requests = signals_take_requests();

	if (requests & SIGNAL_REOPEN)
		outputs_reopen(&forwarder->outputs);
	if (requests & SIGNAL_RELOAD)
		forwarder_reload(forwarder);
	snapshot_refresh(forwarder);
	return forwarder_poll(forwarder);
}

static enum status serve_unattended(struct forwarder *forwarder)
{
	uint64_t period_ms = forwarder->options->stats_period_s * UINT64_C(1000);
	uint64_t next_ms = 0;
	struct top *top;
	enum status status = top_open(forwarder->options, &top);

	while (status == STATUS_OK && !signals_stop_asked()) {
		if (period_ms != 0 && clock_ms() >= next_ms) {
			next_ms = clock_ms() + period_ms;
			forwarder_show_stats(forwarder, ALL_PORTS);
		}
		top_serve(top, forwarder->engine);
		usleep(POLL_MS * 1000);
		status = tend(forwarder);
	}
	top_close(top);
	return status;
}

static enum status serve_prompt(struct forwarder *forwarder)
{
	struct prompt *prompt = prompt_open(forwarder);
	enum status status = STATUS_OK;

	while (status == STATUS_OK && !signals_stop_asked() && prompt_serve(prompt, POLL_MS))
		status = tend(forwarder);
	return first_failure(status, prompt_close(prompt));
}

/* With the ports and the outputs open. */
static enum status forward(struct forwarder *forwarder, struct metrics *metrics)
{
	const struct options *options = forwarder->options;

	forwarder->tracer = options->interactive ? tracer_create() : NULL;
	forwarder->console = outputs_use_stdout(options) ? stderr : stdout;
	port_stats_describe(&forwarder->ports, ALL_PORTS, forwarder->console);
	fflush(forwarder->console);
	snapshot_refresh(forwarder);
	telemetry_register();

	enum status status = metrics_start(metrics);

	if (status == STATUS_OK && (!options->interactive || options->auto_start))
		status = forwarder_start(forwarder);
	if (status != STATUS_OK)
		return status;

	service_notify("READY=1");
	status = options->interactive ? serve_prompt(forwarder) : serve_unattended(forwarder);
	service_notify("STOPPING=1");
	if (forwarder->running)
		status = first_failure(status, forwarder_stop(forwarder));

	struct stats stats = forwarder_stats(forwarder);

	stats_write(&stats, &forwarder->outputs.stats);
	stats_free(&stats);
	hits_write(options, forwarder->engine, &forwarder->outputs.hits);
	return first_failure(status, outputs_write_reports(&forwarder->outputs, forwarder->engine));
}

static enum status run_in_eal(struct forwarder *forwarder, struct metrics *metrics)
{
	const struct options *options = forwarder->options;
	enum status status = eal_start(options);

	if (status != STATUS_OK)
		return status;
	status = check_lcores(options);
	if (status == STATUS_OK)
		status = ports_open(&forwarder->ports, options,
		                    wpl_engine_mbufs_needed(forwarder->engine));
	if (status == STATUS_OK)
		status = outputs_open(&forwarder->outputs, options);
	if (status == STATUS_OK)
		status = recorder_open(options, &forwarder->recorder);
	if (status == STATUS_OK)
		status = forward(forwarder, metrics);

	snapshot_withdraw();
	forwarder_free(forwarder);
	status = first_failure(status, recorder_close(forwarder->recorder));
	status = first_failure(status, outputs_close(&forwarder->outputs));
	if (faults_lcore_is_stuck()) {
		ports_close_devices(&forwarder->ports);
		return STATUS_FAILED;
	}
	ports_close(&forwarder->ports);
	rte_eal_cleanup();
	return status;
}

enum status run_live(const struct options *options)
{
	struct forwarder forwarder = {.options = options};
	struct metrics *metrics = NULL;
	struct pidfile pidfile = {0};

	signals_catch_requests();
	enum status status = forwarder_load(&forwarder);

	if (status == STATUS_OK)
		status = outputs_check(options, NULL);
	if (status == STATUS_OK)
		status = pidfile_create(&pidfile, options->pidfile);
	if (status == STATUS_OK)
		status = metrics_open(options->metrics, &metrics);
	if (status == STATUS_OK)
		status = run_in_eal(&forwarder, metrics);
	forwarder_free(&forwarder);
	metrics_close(metrics);
	pidfile_remove(&pidfile);
	return status;
}
