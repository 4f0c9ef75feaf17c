/* SPDX-License-Identifier: BSD-3-Clause */

#include "stages.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define MAX_STAGES 64

static char *source_of(const struct options *options, const char *stage)
{
	char *source = must(strdup(""));

	for (uint32_t i = 0; i < options->n_uses; i++) {
		const struct option_use *use = &options->uses[i];
		char *earlier = source;

		if (use->def->stage == NULL || strcmp(use->def->stage, stage) != 0 ||
		    use->value == NULL || (use->def->traits & OPTION_NO_ARGUMENT))
			continue;
		source = text_of("%s%s%s", earlier, earlier[0] != '\0' ? "; " : "", use->value);
		free(earlier);
	}
	return source;
}

struct stages stages_read(const struct options *options, struct wpl_engine *engine)
{
	struct wpl_stage_info infos[MAX_STAGES];
	int count = wpl_engine_stages(engine, infos, MAX_STAGES);
	struct stages stages = {.list = must(calloc(MAX_STAGES, sizeof(*stages.list)))};

	for (int i = 0; i < MIN(count, MAX_STAGES); i++) {
		int rules = wpl_engine_rule_hits(engine, infos[i].name, NULL, 0);

		stages.list[stages.count++] = (struct stage){
			.name = must(strdup(infos[i].name)),
			.source = source_of(options, infos[i].name),
			.rules = MAX(rules, 0),
			.image_bytes = infos[i].image_bytes,
			.state_bytes = infos[i].state_bytes,
		};
	}
	return stages;
}

void stages_show(const struct stages *stages, FILE *file)
{
	if (stages->count == 0) {
		fputs("No stage is on: every packet is forwarded.\n", file);
		return;
	}
	fprintf(file, "  %-9s %8s %10s %10s  %s\n", "stage", "rules", "image KiB", "state MiB",
	        "from");
	for (const struct stage *stage = stages->list; stage < stages->list + stages->count;
	     stage++)
		print_line(file, "  %-9s %8u %10" PRIu64 " %10" PRIu64 "  %s", stage->name,
		           stage->rules, howmany(stage->image_bytes, UINT64_C(1) << 10),
		           howmany(stage->state_bytes, UINT64_C(1) << 20), stage->source);
}

void stages_free(struct stages *stages)
{
	for (uint32_t i = 0; i < stages->count; i++) {
		free(stages->list[i].name);
		free(stages->list[i].source);
	}
	free(stages->list);
	*stages = (struct stages){0};
}
