/* SPDX-License-Identifier: BSD-3-Clause */

/* warpline-bench. docs/performance.md describes the method. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "rows.h"
#include "soak.h"
#include "trial.h"
#include "util.h"

static char *join_command(int argc, char **argv)
{
	char *command = NULL;
	size_t len;
	FILE *out = open_memstream(&command, &len);

	if (!out)
		die(EXIT_FAILED, "out of memory");
	fputs("warpline-bench", out);
	for (int i = 1; i < argc; i++)
		fprintf(out, strpbrk(argv[i], " ()[]&|<>!*") ? " '%s'" : " %s", argv[i]);
	if (fclose(out))
		die(EXIT_FAILED, "out of memory");
	return command;
}

/* A mistake in the last value of a sweep should not wait for its turn. */
static void check_settings(const struct options *options)
{
	static const struct chain no_stages;
	struct variant variant;

	for (uint32_t i = 0; options->n_settings && options_variant(options, i, &variant); i++)
		wpl_engine_destroy(trial_create(options, &variant, &no_stages, 0));
}

int main(int argc, char **argv)
{
	static struct machine machine;
	static struct options options;
	struct report report;
	char *command = join_command(argc, argv);

	setvbuf(stdout, NULL, _IOLBF, 0);
	machine_survey(&machine);
	options_parse(&options, argc, argv, machine.n_cpus);
	check_settings(&options);

	machine_start(&machine, &options,
	              options.soak ? soak_memory(&options) : rows_prepare(&options));
	report_begin(&report, &options, &machine, command);
	if (options.soak)
		soak_run(&options, &report);
	else
		rows_run(&(struct bench){&options, &machine, &report});
	machine_stop(&machine);
	free(command);
	return report_end(&report);
}
