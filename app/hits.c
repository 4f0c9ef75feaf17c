/* SPDX-License-Identifier: BSD-3-Clause */

#include "hits.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* The stage's rules in an array to free. None if the option is no stage, or is not given. */
static int read_hits(const struct options *options, const struct option_def *def,
                     struct wpl_engine *engine, struct wpl_rule_hits **rules)
{
	bool loaded = def->stage != NULL && options_first(options, def) != NULL;
	int room = loaded ? wpl_engine_rule_hits(engine, def->stage, NULL, 0) : 0;

	*rules = NULL;
	if (room <= 0)
		return 0;
	*rules = must(calloc(room, sizeof(**rules)));

	int count = wpl_engine_rule_hits(engine, def->stage, *rules, room);

	return MIN(count, room);
}

void hits_write(const struct options *options, struct wpl_engine *engine, struct output *output)
{
	if (output->file == NULL)
		return;
	for (const struct option_def *def = option_table; def->name != NULL; def++) {
		struct wpl_rule_hits *rules;
		int count = read_hits(options, def, engine, &rules);

		if (count < 0)
			output->error = -count;
		for (int i = 0; i < count; i++) {
			char line[128];
			int len = snprintf(line, sizeof(line),
			                   "{\"stage\":\"%s\",\"line\":%u,\"hits\":%" PRIu64 "}",
			                   def->stage, rules[i].line, rules[i].hits);

			output_line(output, line, (size_t)len);
		}
		free(rules);
	}
}

void hits_show(const struct options *options, struct wpl_engine *engine, const char *stage,
               FILE *file)
{
	bool any = false;

	for (const struct option_def *def = option_table; def->name != NULL; def++) {
		struct wpl_rule_hits *rules;
		int count = read_hits(options, def, engine, &rules);

		for (int i = 0; i < count; i++) {
			if (rules[i].hits == 0 ||
			    (stage[0] != '\0' && strcmp(stage, def->stage) != 0))
				continue;
			fprintf(file, "  %s line %u: %" PRIu64 "\n", def->stage, rules[i].line,
			        rules[i].hits);
			any = true;
		}
		free(rules);
	}
	if (!any)
		fputs("No rule has decided a packet.\n", file);
}
