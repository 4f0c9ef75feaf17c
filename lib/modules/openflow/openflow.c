/* SPDX-License-Identifier: BSD-3-Clause */

/* OpenFlow's descriptor: from a file to a table, and from commands to its changes. */
#include <errno.h>
#include <stdlib.h>
#include <strings.h>

#include "modules/l2/named_ports.h"
#include "openflow_table.h"
#include "text/reader.h"

#define SPARE_STEPS_PER_FLOW 8u
#define MAX_FILE_FLOWS 2000000u
#define MAX_FILE_STEPS 16000000u /* beyond each flow's first */
#define TEND_EVERY_NS 100000000u

struct host {
	struct wpl_openflow_table table;
	struct wpl_openflow_parser parser;
	struct wpl_named_ports named;
	uint64_t tended_ns;
};

/* The file's commands wait here until the table's size is known, each as this and what follows. */
struct waiting {
	struct wpl_openflow_command command;
	struct waiting *next;
	struct wpl_openflow_step steps[];
};

struct file {
	struct waiting *first;
	struct waiting **end;
	uint64_t n_flows;
	uint64_t n_steps;
};

/* Such as "NXST_FLOW reply (xid=0x4):", with which dump-flows begins. */
static bool is_heading(const char *line)
{
	return !strncasecmp(line, "NXST_FLOW ", strlen("NXST_FLOW ")) ||
	       !strncasecmp(line, "OFPST_FLOW ", strlen("OFPST_FLOW "));
}

static bool keep(struct file *file, const struct wpl_openflow_command *command, struct wpl_why *why)
{
	size_t steps = command->n_steps * sizeof(*command->steps);
	size_t match = strlen(command->match_text) + 1, actions = strlen(command->action_text) + 1;
	struct waiting *copy;

	file->n_flows += command->verb != WPL_OF_DELETE;
	file->n_steps += command->n_steps - (command->n_steps > 0);
	if (file->n_steps > MAX_FILE_STEPS)
		return wpl_refuse(why, "more than %u further actions in all, which is the limit",
		                  MAX_FILE_STEPS);
	copy = malloc(sizeof(*copy) + steps + match + actions);
	if (!copy)
		return wpl_refuse(why, "out of memory");
	copy->command = *command;
	copy->next = NULL;
	copy->command.steps = memcpy(copy->steps, command->steps, steps);
	copy->command.match_text = memcpy((char *)copy->steps + steps, command->match_text, match);
	copy->command.action_text =
		memcpy(copy->command.match_text + match, command->action_text, actions);
	*file->end = copy;
	file->end = &copy->next;
	return true;
}

static int read_file(const struct wpl_build *build, struct host *host, struct file *file)
{
	struct wpl_text *text = wpl_text_open(build->args[0], WPL_COMMENTS_ANYWHERE);
	struct wpl_openflow_command command;
	const char *problem = NULL, *line;
	struct wpl_why why;
	int error = 0;

	if (!text)
		return -ENOMEM;
	wpl_text_limit(text, MAX_FILE_FLOWS, "flows");
	while (!problem && (line = wpl_text_next(text))) {
		if (is_heading(line))
			continue;
		if (!wpl_openflow_parse(&host->parser, line, &command, &why)) {
			problem = why.text;
			continue;
		}
		command.terms.line = wpl_text_line(text);
		if (!keep(file, &command, &why))
			problem = why.text;
	}
	if (problem || (problem = wpl_text_error(text)))
		error = wpl_build_error(build, build->args[0], wpl_text_line(text), "%s", problem);
	wpl_text_close(text);
	return error;
}

static int make_image(const struct wpl_build *build, const struct file *file,
                      struct wpl_compiled *out)
{
	struct host *host = out->host;
	struct wpl_openflow_change change = {.table = &host->table, .build = build};
	uint64_t spare = wpl_build_setting(build, "openflow.spare_flows");
	struct wpl_openflow_room room = {
		.flows = (uint32_t)(file->n_flows + spare),
		.steps = (uint32_t)(file->n_steps + SPARE_STEPS_PER_FLOW * spare),
		.patterns = (uint32_t)wpl_build_setting(build, "openflow.max_patterns"),
	};
	int error = wpl_openflow_table_init(&host->table, room);

	out->image = host->table.image;
	out->image_bytes = host->table.image_bytes;
	if (error)
		return wpl_build_error(build, build->args[0], 0, "no table for %u flows: %s",
		                       room.flows, strerror(-error));
	out->shared_state_bytes = wpl_learn_plan(&host->table.image->learned,
	                                         wpl_build_setting(build, "openflow.max_learned"),
	                                         wpl_build_setting(build, "openflow.ageing_s"));
	for (const struct waiting *at = file->first; at; at = at->next) {
		if (!wpl_openflow_apply(&change, &at->command))
			return wpl_build_error(build, build->args[0], at->command.terms.line, "%s",
			                       change.why.text);
		wpl_name_ports(&host->named, at->command.named_ports, at->command.terms.line);
	}
	out->most_copies = wpl_max(host->table.most_outputs, 1) - 1;
	return 0;
}

static int compile(const struct wpl_build *build, struct wpl_compiled *out)
{
	struct host *host = out->host = calloc(1, sizeof(*host));
	struct file file = {.end = &file.first};
	struct wpl_why why;
	int error;

	if (!host)
		return -ENOMEM;
	if (build->n_args != 1)
		return wpl_build_error(build, NULL, 0, "the openflow stage takes one file, not %u",
		                       build->n_args);
	if (wpl_build_stage(build, "l2"))
		return wpl_build_error(build, NULL, 0, WPL_ONE_SWITCH);
	if (!wpl_openflow_map_ports(&host->parser.ports, wpl_build_text(build, "openflow.ports"),
	                            &why))
		return wpl_build_error(build, NULL, 0, "openflow.ports: %s", why.text);
	error = read_file(build, host, &file);
	if (!error)
		error = make_image(build, &file, out);
	if (!error && !host->table.n_flows)
		wpl_build_log(build, WPL_LOG_WARNING,
		              "%s has no flows, and what no flow matches is dropped",
		              build->args[0]);
	for (struct waiting *next; file.first; file.first = next) {
		next = file.first->next;
		free(file.first);
	}
	return error;
}

static int start(const struct wpl_build *build, struct wpl_compiled *stage)
{
	struct host *host = stage->host;
	struct wpl_openflow_image *image = host->table.image;

	for (uint32_t i = 0; i < host->parser.ports.count; i++)
		wpl_name_ports(&host->named, (uint64_t)1 << host->parser.ports.names[i].port, 0);
	image->keeps_time = !build->wall_clock;
	if (build->wall_clock)
		wpl_openflow_read_clock(build, &host->table, &image->clock);
	return wpl_settle_ports(build, &host->named, build->args[0], &image->ports);
}

static void release(void *opaque)
{
	struct host *host = opaque;

	wpl_openflow_table_free(&host->table);
	wpl_openflow_parser_free(&host->parser);
	free(host);
}

static int edit(const struct wpl_build *build, struct wpl_compiled *stage, const char *text,
                struct wpl_edit *changes)
{
	struct host *host = stage->host;
	struct wpl_openflow_image *image = host->table.image;
	struct wpl_named_ports *named = &host->named;
	struct wpl_openflow_change change = {
		.table = &host->table, .build = build, .edit = changes};
	struct wpl_openflow_command command;

	if (!wpl_openflow_parse(&host->parser, text, &command, &change.why) ||
	    (command.verb != WPL_OF_DELETE &&
	     !wpl_admit_ports(build, named, command.named_ports, &change.why)) ||
	    !wpl_openflow_apply(&change, &command))
		return wpl_build_error(build, NULL, 0, "%s: %s", wpl_quote(text).text,
		                       change.why.text);
	stage->most_copies = wpl_max(host->table.most_outputs, 1) - 1;
	if (named->ports & ~image->ports) {
		image->ports |= named->ports;
		wpl_edit_touch(changes, offsetof(struct wpl_openflow_image, ports),
		               sizeof(image->ports));
	}
	return 0;
}

static void tend(const struct wpl_build *build, struct wpl_compiled *stage,
                 struct wpl_edit *changes)
{
	struct host *host = stage->host;
	struct wpl_openflow_change change = {
		.table = &host->table, .build = build, .edit = changes};

	if (!host->table.n_timed || wpl_clock_ns() - host->tended_ns < TEND_EVERY_NS)
		return;
	host->tended_ns = wpl_clock_ns();
	wpl_openflow_tidy(&change);
}

static int report(const struct wpl_build *build, struct wpl_compiled *stage, const char *request,
                  FILE *out)
{
	if (*request && strcmp(request, "flows") != 0)
		return wpl_build_error(build, NULL, 0,
		                       "the openflow stage reports only its 'flows'");
	return wpl_openflow_dump(build, &((struct host *)stage->host)->table, out);
}

static int hits(const struct wpl_build *build, struct wpl_compiled *stage,
                struct wpl_rule_hits *rules, uint32_t max)
{
	return wpl_openflow_hits(build, &((struct host *)stage->host)->table, rules, max);
}

static const struct wpl_counter_def counters[WPL_OF_N_COUNTERS] = {
	[WPL_OF_MISS] = {"openflow.miss", "no flow matches", true},
	[WPL_OF_DROPPED] = {"openflow.drop", "the flow has no output", true},
	[WPL_OF_LOCAL] = {"openflow.local", "sent only to LOCAL", true},
	[WPL_OF_CONTROLLER] = {"openflow.controller", "sent only to CONTROLLER", true},
	[WPL_OF_NO_PORT] = {"openflow.no_port", "the outputs name no port but the arrival port",
                            true},
	[WPL_OF_RESERVED] = {"openflow.reserved", "NORMAL, to an address that bridges keep local",
                             true},
	[WPL_OF_TTL] = {"openflow.ttl_expired", "dec_ttl met a TTL of 0 or 1", true},
	[WPL_OF_RUNT] = {"openflow.runt", "shorter than an Ethernet header", true},
	[WPL_OF_NO_ROOM] = {"openflow.no_room", "the frame cannot grow by a tag", true},
	[WPL_OF_EXPIRED] = {"openflow.expired", "flows that a packet found past their timeout",
                            false},
	[WPL_OF_LEARN_FULL] = {"openflow.learn_full", "sources that NORMAL had no room to learn",
                               false},
};

static const struct wpl_setting settings[] = {
	{"openflow.ports", "", "DPDK's ports for numbers and names: 10=0,eth1=1", WPL_SETTING_TEXT,
         0, 0},
	{"openflow.spare_flows", "65536", "room for flows that are added while running", NULL, 0,
         WPL_OF_MAX_FLOWS},
	{"openflow.max_patterns", "16384", "hash tables for the flows' wildcard patterns", NULL, 1,
         1 << 20},
	{"openflow.max_learned", "65536", "addresses that NORMAL is sure to have room for", NULL, 1,
         1 << 26},
	{"openflow.ageing_s", "300", "how long such an address lasts in silence", NULL, 1, 1000000},
};

const struct wpl_module wpl_openflow_module = {
	.name = "openflow",
	.rank = WPL_RANK_SWITCH,
	.flags = WPL_MODULE_DECODES | WPL_MODULE_ETHERNET | WPL_MODULE_REWRITES |
                 WPL_MODULE_READS_FILES | WPL_MODULE_COMPILES_APART,
	.counters = counters,
	.n_counters = WPL_OF_N_COUNTERS,
	.settings = settings,
	.n_settings = sizeof(settings) / sizeof(*settings),
	.sized_by = "openflow.spare_flows or openflow.max_learned",
	.compile = compile,
	.start = start,
	.release = release,
	.edit = edit,
	.tend = tend,
	.report = report,
	.hits = hits,
};
