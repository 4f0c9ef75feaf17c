/* SPDX-License-Identifier: BSD-3-Clause */

#include "rows.h"

#include <stdio.h>
#include <stdlib.h>

#include <rte_common.h>

#include "util.h"

#define GROUP_ADDRESS(name) &name##_rows,
static const struct row_group *const groups[] = {ROW_GROUPS(GROUP_ADDRESS)};
static void *inputs[RTE_DIM(groups)];

char *rows_names(bool standard)
{
	char *names = NULL;
	size_t len;
	FILE *out = open_memstream(&names, &len);

	for (size_t i = 0; out && i < RTE_DIM(groups); i++) {
		const char *own = standard ? groups[i]->standard : groups[i]->rows;

		if (own)
			fprintf(out, "%s%s", ftell(out) ? "," : "", own);
	}
	if (!out || fclose(out))
		die(EXIT_FAILED, "out of memory");
	return names;
}

uint64_t rows_prepare(const struct options *options)
{
	uint64_t largest = 0;

	for (size_t i = 0; i < RTE_DIM(groups); i++) {
		uint64_t memory = 0;

		if (options_has_row(options, groups[i]->rows))
			inputs[i] = groups[i]->prepare(options, &memory);
		largest = RTE_MAX(largest, memory);
	}
	return largest;
}

/* The full chain's group leaves out its results one by one, and the others as a whole. */
static bool has_run(const struct row_group *group, const struct report *report)
{
	const json_t *entry;
	size_t i;

	json_array_foreach(json_object_get(report->root, "results"), i, entry)
	{
		const char *row = json_string_value(json_object_get(entry, "row"));

		if (group != &chain_rows && row && is_among(row, group->rows))
			return true;
	}
	return false;
}

void rows_run(const struct bench *bench)
{
	for (size_t i = 0; i < RTE_DIM(groups); i++) {
		if (options_has_row(bench->options, groups[i]->rows) &&
		    !has_run(groups[i], bench->report))
			groups[i]->run(inputs[i], bench);
	}
}
