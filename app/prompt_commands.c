/* SPDX-License-Identifier: BSD-3-Clause */

#include "prompt_commands.h"

#include <string.h>

#include "hits.h"

#define HELP_COLUMN 24

/* A bad rule file can be corrected for the next start; a failed engine or device cannot. */
static void end_on_failure(struct prompt_session *session, enum status status)
{
	if (status == STATUS_FAILED) {
		session->status = status;
		session->done = true;
	}
}

static void start(struct prompt_session *session)
{
	if (session->forwarder->running)
		fputs("Already forwarding.\n", session->forwarder->console);
	else
		end_on_failure(session, forwarder_start(session->forwarder));
}

static void stop(struct prompt_session *session)
{
	if (session->forwarder->running)
		end_on_failure(session, forwarder_stop(session->forwarder));
	else
		fputs("Not forwarding.\n", session->forwarder->console);
}

static void show_stats(struct prompt_session *session)
{
	forwarder_show_stats(session->forwarder);
}

static void show_hits(struct prompt_session *session)
{
	struct forwarder *forwarder = session->forwarder;

	hits_show(forwarder->options, forwarder->engine, forwarder->console);
}

/* Cut the stage's name off the typed text. */
static const char *take_stage(struct prompt_session *session)
{
	char *stage = session->text, *end = stage + strcspn(stage, " \t");

	session->text = end + strspn(end, " \t");
	*end = 0;
	return stage;
}

static void show_error(const struct forwarder *forwarder, int error)
{
	if (error != 0)
		fprintf(forwarder->console, "%s\n", wpl_engine_error(forwarder->engine));
}

static void edit(struct prompt_session *session)
{
	const char *stage = take_stage(session), *command = session->text;

	show_error(session->forwarder,
	           wpl_engine_edit(session->forwarder->engine, stage, &command, 1));
}

static void report(struct prompt_session *session)
{
	const struct forwarder *forwarder = session->forwarder;
	const char *stage = take_stage(session);

	show_error(forwarder,
	           wpl_engine_report(forwarder->engine, stage, session->text, forwarder->console));
}

static void help(struct prompt_session *session)
{
	FILE *console = session->forwarder->console;

	for (const struct prompt_command *command = prompt_commands; command->run != NULL;
	     command++) {
		int width = fprintf(console, " ");

		for (size_t i = 0; i < PROMPT_MAX_WORDS && command->words[i] != NULL; i++)
			width += fprintf(console, " %s", command->words[i]);
		fprintf(console, "%*s%s\n", HELP_COLUMN - width, "", command->help);
	}
}

static void quit(struct prompt_session *session)
{
	session->done = true;
}

const struct prompt_command prompt_commands[] = {
	{{"start"}, "forward; after a stop, with the rule files as they are now", start},
	{{"stop"}, "drain the engine, and show the totals", stop},
	{{"show", "stats"}, "the counters of the ports and the engine", show_stats},
	{{"show", "port", "stats", "all"}, "the same", show_stats},
	{{"show", "hits"}, "the rules that have decided a packet since the start", show_hits},
	{{"edit", "STAGE COMMAND"},
         "change an entry of a stage's table, until the next stop",
         edit},
	{{"report", "STAGE"}, "what a stage knows, such as its flows with their counters", report},
	{{"help"}, "this list", help},
	{{"quit"}, "stop and exit", quit},
	{{NULL}, NULL, NULL},
};
