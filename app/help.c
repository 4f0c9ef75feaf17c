/* SPDX-License-Identifier: BSD-3-Clause */

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "commands.h"

#define HELP_COLUMN 28

static void print_row(char *name, const char *help)
{
	int width = printf("  %s", name);

	if (width >= HELP_COLUMN) {
		putchar('\n');
		width = 0;
	}
	printf("%*s%s\n", HELP_COLUMN - width, "", help);
	free(name);
}

static void print_options(void)
{
	for (const struct option_def *def = option_table; def->name != NULL; def++) {
		const char letter[] = {'-', def->letter, ',', ' ', '\0'};

		if (def->heading != NULL)
			printf("\n%s:\n", def->heading);
		print_row(text_of("%s--%s%s%s", def->letter != '\0' ? letter : "", def->name,
		                  def->value != NULL ? " " : "",
		                  def->value != NULL ? def->value : ""),
		          def->help);
	}
}

static enum status print_tunables(void)
{
	const struct wpl_setting *setting;
	struct wpl_engine *engine;

	if (wpl_engine_create(NULL, &engine) != 0)
		return fail(STATUS_FAILED, "cannot create an engine to list its tunables");
	puts("\nTunables, for --set:");
	for (uint32_t i = 0; (setting = wpl_engine_setting(engine, i)) != NULL; i++) {
		if (setting->choices != NULL && setting->choices[0] == '\0')
			printf("  %s=TEXT", setting->key);
		else if (setting->choices != NULL)
			printf("  %s=%s", setting->key, setting->choices);
		else
			printf("  %s=%" PRIu64 "..%" PRIu64, setting->key, setting->min,
			       setting->max);
		printf(" (%s)\n      %s\n", setting->fallback, setting->help);
	}
	wpl_engine_destroy(engine);
	return STATUS_OK;
}

enum status run_help(void)
{
	puts("Usage: warpline [EAL options] -- [options]   live, on DPDK ports\n"
	     "       warpline --read FILE [options]        offline, on captures\n"
	     "\n"
	     "Takes packets through a chain of stages, on a GPU or on the CPU.\n"
	     "Defaults are in brackets. As a capture or an output, '-' is standard input or "
	     "output.");
	print_options();
	enum status status = print_tunables();

	puts("\nExit status: 0 done, 1 failure while running, 2 bad usage or a bad file.");
	return status;
}
