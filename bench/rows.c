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

static bool is_wanted(const struct row_group *group, const struct options *options)
{
	for (uint32_t i = 0; i < options->rows.count; i++) {
		if (is_among(options->rows.items[i], group->rows))
			return true;
	}
	return false;
}

uint64_t rows_prepare(const struct options *options)
{
	uint64_t largest = 0;

	for (size_t i = 0; i < RTE_DIM(groups); i++) {
		uint64_t memory = 0;

		if (is_wanted(groups[i], options))
			inputs[i] = groups[i]->prepare(options, &memory);
		largest = RTE_MAX(largest, memory);
	}
	return largest;
}

void rows_run(const struct bench *bench)
{
	for (size_t i = 0; i < RTE_DIM(groups); i++) {
		if (is_wanted(groups[i], bench->options))
			groups[i]->run(inputs[i], bench);
	}
}
