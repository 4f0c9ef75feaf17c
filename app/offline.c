/* SPDX-License-Identifier: BSD-3-Clause */

/* A run over captures. */
#include <stdlib.h>

#include <rte_eal.h>
#include <rte_mempool.h>

#include "captures.h"
#include "clock.h"
#include "commands.h"
#include "eal.h"
#include "event_types.h"
#include "feeder.h"
#include "hits.h"
#include "progress.h"
#include "setup.h"
#include "signals.h"
#include "stats.h"
#include "top.h"

/* One thread reads and writes the captures, and it cannot keep more workers busy. */
#define DEFAULT_MAX_WORKERS 4u
#define PACKETS_PER_LOOK_AT_PROGRESS 1024

struct offline {
	const struct options *options;
	struct wpl_engine *engine;
	struct capture_reader *reader;
	struct capture_writer *writer;
	struct outputs outputs;
	struct feeder feeder;
	struct top *top;

	/* The reader's last answer. */
	enum capture_status got;
	struct capture_packet packet;
	struct capture_error error;
};

static uint32_t wanted_workers(const struct options *options)
{
	if (options->nb_cores != OPTION_UNSET)
		return options->nb_cores;
	if (options->rxq != 0)
		return options->rxq;

	/* With two CPUs, handing bursts over costs what it gains. */
	uint32_t spare_cpus = eal_allowed_cpus() - 1;

	return spare_cpus < 2 ? 0 : RTE_MIN(spare_cpus, DEFAULT_MAX_WORKERS);
}

static void read_next(struct offline *run)
{
	run->got = capture_reader_next(run->reader, &run->packet, &run->error);
}

/* The first link is tried before any output is emptied, since a filter may not suit it. */
static enum status read_first_link(struct offline *run)
{
	do
		read_next(run);
	while (run->got == CAPTURE_IDLE && !signals_stop_asked());

	if (run->got < 0)
		return capture_failure(run->got, &run->error);
	return run->got == CAPTURE_LINK ? captures_add_link(run->reader, run->engine) : STATUS_OK;
}

static enum status open_outputs(struct offline *run)
{
	enum status status = outputs_open(&run->outputs, run->options);

	if (status == STATUS_OK)
		status = captures_create(run->options, &run->writer);
	run->feeder.writer = run->writer;
	return status == STATUS_OK ? top_open(run->options, &run->top) : status;
}

static enum status close_outputs(struct offline *run)
{
	struct capture_error error;
	enum capture_status closed = capture_writer_close(run->writer, &error);
	/* The feeder lets go of a writer whose failure it has reported. */
	bool unreported = closed != CAPTURE_OK && run->feeder.writer != NULL;
	enum status status = unreported ? capture_failure(closed, &error) : STATUS_OK;

	return first_failure(status, outputs_close(&run->outputs));
}

static void declare_link(struct offline *run)
{
	if (run->writer != NULL)
		capture_writer_declare(run->writer, capture_reader_link(run->reader));
}

static void show_progress(struct offline *run, struct progress *progress, uint64_t packets)
{
	progress_update(progress, run->reader, packets);
	top_serve(run->top, run->engine);
}

static enum status feed_all(struct offline *run)
{
	const struct options *options = run->options;
	enum status status = STATUS_OK;
	struct progress progress;
	uint64_t packets = 0;

	progress_start(&progress,
	               output_is_stdout(options->trace) || output_is_stdout(options->events));
	if (run->got == CAPTURE_LINK)
		declare_link(run);

	while (run->got >= 0 && run->got != CAPTURE_END && status == STATUS_OK &&
	       run->feeder.status == STATUS_OK && !signals_stop_asked()) {
		read_next(run);
		if (run->got == CAPTURE_PACKET) {
			feeder_put(&run->feeder, &run->packet);
			if (packets++ % PACKETS_PER_LOOK_AT_PROGRESS == 0)
				show_progress(run, &progress, packets);
		} else if (run->got == CAPTURE_LINK) {
			status = captures_add_link(run->reader, run->engine);
			declare_link(run);
		} else if (run->got == CAPTURE_IDLE) {
			feeder_drain(&run->feeder);
			show_progress(run, &progress, packets);
		}
	}
	feeder_drain(&run->feeder);
	progress_end();
	return first_failure(status, run->feeder.status);
}

static void report_stats(struct offline *run, uint64_t elapsed_ms)
{
	struct stats stats = {0};

	stats_add_engine(&stats, run->engine);
	if (run->options->event_types & EVENT_STATS)
		event_types_write_stats(&run->outputs, &stats, run->packet.time_ns);
	stats_write(&stats, &run->outputs.stats);
	hits_write(run->options, run->engine, &run->outputs.hits);

	char *summary = stats_summary(&stats);

	note("%s%s in %.2f s on the %s engine", signals_stop_asked() ? "interrupted after " : "",
	     summary, (double)elapsed_ms / 1e3, stats.engine);
	free(summary);
	stats_free(&stats);
}

/* With the engine started. */
static enum status process(struct offline *run)
{
	uint64_t started_ms = clock_ms();
	enum status status = open_outputs(run);
	bool opened = status == STATUS_OK;

	if (opened)
		status = feed_all(run);

	int error = wpl_engine_stop(run->engine);

	if (error != 0 && !run->feeder.engine_failed)
		status = first_failure(status, engine_failure(run->engine, error));
	if (opened) {
		status = first_failure(status,
		                       outputs_take_last(&run->outputs, run->engine, run->options));
		uint64_t elapsed_ms = clock_ms() - started_ms;

		if (status == STATUS_OK && run->got == CAPTURE_END)
			top_linger(run->top, run->engine);
		top_close(run->top);
		status = first_failure(status, outputs_write_reports(&run->outputs, run->engine));
		report_stats(run, elapsed_ms);
	}
	status = first_failure(status, close_outputs(run));
	if (run->got < 0)
		status = first_failure(status, capture_failure(run->got, &run->error));
	return status;
}

static enum status run_in_eal(struct offline *run)
{
	const struct options *options = run->options;
	uint32_t n_workers = wanted_workers(options);
	unsigned int lcores[RTE_MAX_LCORE];
	enum status status =
		options->n_eal_args > 0 ? eal_start(options) : eal_start_private(n_workers);

	if (status != STATUS_OK)
		return status;

	run->feeder.engine = run->engine;
	run->feeder.outputs = &run->outputs;
	run->feeder.port = (uint16_t)options->in_port;
	status = feeder_create_pool(&run->feeder);
	if (status == STATUS_OK) {
		int error = wpl_engine_start(run->engine, lcores, eal_workers(lcores, n_workers));

		status = error == 0 ? process(run) : engine_failure(run->engine, error);
	}

	wpl_engine_destroy(run->engine);
	run->engine = NULL;
	rte_mempool_free(run->feeder.pool);
	rte_eal_cleanup();
	return status;
}

enum status run_offline(const struct options *options)
{
	struct offline run = {.options = options};
	enum status status =
		setup_engine(options, (struct wpl_engine_opts){.ordered = true}, &run.engine);

	if (status == STATUS_OK)
		status = captures_open(options, &run.reader);
	if (status == STATUS_OK)
		status = outputs_check(options, run.reader);
	if (status == STATUS_OK)
		status = read_first_link(&run);
	if (status == STATUS_OK)
		status = run_in_eal(&run);

	capture_reader_close(run.reader);
	wpl_engine_destroy(run.engine);
	return status;
}
