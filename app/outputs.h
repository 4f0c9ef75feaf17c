/* SPDX-License-Identifier: BSD-3-Clause */

/* The JSON outputs of a run, live or offline. */
#ifndef APP_OUTPUTS_H
#define APP_OUTPUTS_H

#include "capture/reader.h"
#include "options.h"
#include "output.h"

struct outputs {
	struct output events;
	struct output trace;
	struct output stats;
	struct output hits;
	uint64_t opened_ms;
	uint64_t alerts; /* among the events so far */
	struct output monitor;
	struct output flows;
};

/*
 * Refuse outputs, --write among them, that cannot be created or would spoil an input or each other.
 * Touches no file.
 */
enum status outputs_check(const struct options *options, const struct capture_reader *reader);

/* Whether one of them is sent to standard output by name. */
bool outputs_use_stdout(const struct options *options);

/* `outputs` starts zeroed, and is to be closed also after a failure. */
enum status outputs_open(struct outputs *outputs, const struct options *options);

/* Write the engine's waiting events. */
void outputs_take_events(struct outputs *outputs, struct wpl_engine *engine);

/* The same after the stop, and say so if a stage has failed to write its own files. */
enum status outputs_take_last(struct outputs *outputs, struct wpl_engine *engine,
                              const struct options *options);

/* The monitor's report and the flow table, if they are asked for. */
enum status outputs_write_reports(struct outputs *outputs, struct wpl_engine *engine);

void outputs_flush(struct outputs *outputs);

/* The events and the trace, after log rotation. */
void outputs_reopen(struct outputs *outputs);

/* Whether a write has failed. outputs_close() says which. */
bool outputs_failed(const struct outputs *outputs);

enum status outputs_close(struct outputs *outputs);

#endif
