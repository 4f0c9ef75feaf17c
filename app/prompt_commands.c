/* SPDX-License-Identifier: BSD-3-Clause */

#include "prompt_commands.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "hits.h"
#include "profile.h"
#include "stages.h"

#define USAGE_COLUMNS 26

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
	struct forwarder *forwarder = session->forwarder;

	if (forwarder->running) {
		fputs("Already forwarding.\n", forwarder->console);
		return;
	}
	end_on_failure(session, forwarder_start(forwarder));
	if (!forwarder->running && !session->done)
		fputs("Not forwarding: correct that, and 'start' again.\n", forwarder->console);
}

static void stop(struct prompt_session *session)
{
	struct forwarder *forwarder = session->forwarder;

	if (!forwarder->running) {
		fputs("Not forwarding.\n", forwarder->console);
		return;
	}
	end_on_failure(session, forwarder_stop(forwarder));
	tracer_show(forwarder->tracer, forwarder->console);
}

static void reload(struct prompt_session *session)
{
	forwarder_reload(session->forwarder);
	session->awaits_reload = true;
}

static uint64_t named_ports(const struct prompt_session *session)
{
	return strcmp(session->port, "all") == 0 ? ALL_PORTS
	                                         : UINT64_C(1) << strtoul(session->port, NULL, 10);
}

static void show_stats(struct prompt_session *session)
{
	forwarder_show_stats(session->forwarder, ALL_PORTS);
}

static void show_port_stats(struct prompt_session *session)
{
	forwarder_show_stats(session->forwarder, named_ports(session));
}

static void show_port_xstats(struct prompt_session *session)
{
	port_stats_show_extended(&session->forwarder->ports, named_ports(session),
	                         session->forwarder->console);
}

static void show_port_summary(struct prompt_session *session)
{
	port_stats_describe(&session->forwarder->ports, named_ports(session),
	                    session->forwarder->console);
}

static void clear_port_stats(struct prompt_session *session)
{
	struct forwarder *forwarder = session->forwarder;

	port_stats_clear(&forwarder->ports, named_ports(session), &forwarder->rates);
}

static void show_fwd_stats(struct prompt_session *session)
{
	forwarder_show_totals(session->forwarder);
}

static void show_counters(struct prompt_session *session)
{
	struct stats stats = forwarder_stats(session->forwarder);
	FILE *console = session->forwarder->console;
	const char *part = session->text;
	bool any = false;

	for (const struct stat_entry *entry = stats.entries; entry < stats.entries + stats.count;
	     entry++) {
		if (part[0] != '\0' ? strstr(entry->name, part) == NULL : entry->value == 0)
			continue;
		fprintf(console, "  %-26s %14" PRIu64 "  %s\n", entry->name, entry->value,
		        entry->help != NULL ? entry->help : "");
		any = true;
	}
	if (!any)
		fputs(part[0] != '\0' ? "No counter has that in its name.\n" : "All are zero.\n",
		      console);
	stats_free(&stats);
}

static void show_stages(struct prompt_session *session)
{
	struct stages stages = stages_read(session->forwarder->options, session->forwarder->engine);

	stages_show(&stages, session->forwarder->console);
	stages_free(&stages);
}

static void show_profile(struct prompt_session *session)
{
	profile_show(session->forwarder->engine, session->forwarder->console);
}

static void show_hits(struct prompt_session *session)
{
	struct forwarder *forwarder = session->forwarder;

	hits_show(forwarder->options, forwarder->engine, session->stage, forwarder->console);
}

static void show_error(const struct forwarder *forwarder, int error)
{
	if (error != 0)
		fprintf(forwarder->console, "%s\n", wpl_engine_error(forwarder->engine));
}

static void edit(struct prompt_session *session)
{
	show_error(session->forwarder,
	           wpl_engine_edit(session->forwarder->engine, session->stage, &session->text, 1));
}

static void report(struct prompt_session *session)
{
	const struct forwarder *forwarder = session->forwarder;

	show_error(forwarder, wpl_engine_report(forwarder->engine, session->stage, session->text,
	                                        forwarder->console));
}

static void show_flows(struct prompt_session *session)
{
	session->stage = "flow";
	if (wpl_engine_rule_hits(session->forwarder->engine, session->stage, NULL, 0) >= 0)
		report(session);
	else
		fputs("No stage tracks flows: give --flows, --l7 or --ids. For OpenFlow's, type "
		      "'report openflow'.\n",
		      session->forwarder->console);
}

static void trace(struct prompt_session *session)
{
	struct forwarder *forwarder = session->forwarder;

	if (!tracer_begin(forwarder->tracer, session->text, session->trace_count,
	                  forwarder->console))
		return;
	forwarder_observe(forwarder);
	fprintf(forwarder->console, "Tracing the next %u matching packet%s.\n",
	        session->trace_count, plural(session->trace_count));
	if (forwarder->running && !forwarder->observed_from_start &&
	    strcmp(wpl_engine_name(forwarder->engine), "gpu") == 0)
		fputs("The gpu engine names the deciding rule only if a trace is on at 'start'.\n",
		      forwarder->console);
}

static void trace_off(struct prompt_session *session)
{
	tracer_show(session->forwarder->tracer, session->forwarder->console);
	tracer_end(session->forwarder->tracer);
}

static void set_trace_count(struct prompt_session *session)
{
	const char *text = session->text;
	unsigned long count =
		text[strspn(text, "0123456789")] == '\0' ? strtoul(text, NULL, 10) : 0;

	if (count >= 1 && count <= TRACER_MAX_COUNT)
		session->trace_count = (uint32_t)count;
	else
		fprintf(session->forwarder->console, "The count is a number from 1 to %u.\n",
		        TRACER_MAX_COUNT);
}

char *prompt_command_usage(const struct prompt_command *command)
{
	char *usage = must(strdup(command->words[0]));

	for (size_t i = 1; i < PROMPT_MAX_WORDS && command->words[i] != NULL; i++) {
		char *earlier = usage;

		usage = text_of("%s %s", earlier, command->words[i]);
		free(earlier);
	}
	return usage;
}

void prompt_command_describe(const struct prompt_command *command, FILE *console)
{
	char *usage = prompt_command_usage(command);

	fprintf(console, "  %-*s %s\n", USAGE_COLUMNS, usage, command->help);
	free(usage);
}

static bool describe_those_with(const char *words, FILE *console)
{
	bool any = false;

	for (const struct prompt_command *command = prompt_commands; command->run != NULL;
	     command++) {
		char *usage = prompt_command_usage(command);

		if (strstr(usage, words) != NULL) {
			prompt_command_describe(command, console);
			any = true;
		}
		free(usage);
	}
	return any;
}

static void help(struct prompt_session *session)
{
	if (!describe_those_with(session->text, session->forwarder->console))
		describe_those_with("", session->forwarder->console);
}

static void quit(struct prompt_session *session)
{
	session->done = true;
}

/* clang-format off */
const struct prompt_command prompt_commands[] = {
	{{"start"}, "forward; after a stop, read the rule files first", start},
	{{"stop"}, "drain the engine, and show the totals", stop},
	{{"reload"}, "switch to the rule files as they are now", reload},
	{{"show", "stats"}, "the counters of the ports and the engine", show_stats},
	{{"show", "port", "stats", "PORT"}, "the same, for one port or 'all'", show_port_stats},
	{{"show", "port", "xstats", "PORT"}, "the driver's own counters", show_port_xstats},
	{{"show", "port", "summary", "PORT"}, "device, address, link and peer", show_port_summary},
	{{"show", "fwd", "stats", "all"}, "the totals that a stop shows", show_fwd_stats},
	{{"clear", "port", "stats", "PORT"}, "count 'show port stats' from now", clear_port_stats},
	{{"show", "counters", "[TEXT]"}, "those above zero, or with TEXT in their name", show_counters},
	{{"show", "stages"}, "the stages, their rules and their memory", show_stages},
	{{"show", "profile"}, "the time that each stage takes", show_profile},
	{{"show", "hits", "[STAGE]"}, "the rules that have decided a packet", show_hits},
	{{"show", "flows", "[COUNT] [NET]"}, "the largest open flows, or those of a network", show_flows},
	{{"trace", "off"}, "end the trace", trace_off},
	{{"trace", "EXPR"}, "verdicts of packets that a tcpdump filter matches", trace},
	{{"set", "trace", "count", "N"}, "packets that a trace shows (" RTE_STR(PROMPT_TRACE_COUNT) ")", set_trace_count},
	{{"edit", "STAGE", "COMMAND"}, "change a table's entry, until a reload or stop", edit},
	{{"report", "STAGE", "[REQUEST]"}, "what a stage knows, such as its table", report},
	{{"help", "[WORD]"}, "this list, or the commands with that word", help},
	{{"quit"}, "stop and exit", quit},
	{{"exit"}, "the same", quit},
	{{NULL}, NULL, NULL},
};
/* clang-format on */
