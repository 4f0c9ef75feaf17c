/* SPDX-License-Identifier: BSD-3-Clause */

/* Run by the build: fills the manual page's template from the tables that the program uses. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "prompt_commands.h"

static void put_text(const char *text)
{
	fputs("\\&", stdout);
	for (; *text != '\0'; text++) {
		if (*text == '-')
			fputs("\\-", stdout);
		else if (*text == '\'')
			fputs("\\(aq", stdout);
		else if (*text == '\\')
			fputs("\\e", stdout);
		else
			putchar(*text);
	}
}

/* Frees `name` and `value`. */
static void put_entry(char *name, char *value, const char *help)
{
	fputs(".TP\n\\fB", stdout);
	put_text(name);
	fputs("\\fR", stdout);
	put_text(value != NULL ? value : "");
	putchar('\n');
	put_text(help);
	putchar('\n');
	free(name);
	free(value);
}

static void put_options(void)
{
	for (const struct option_def *def = option_table; def->name != NULL; def++) {
		if (def->heading != NULL)
			printf(".SS %s\n", def->heading);
		put_entry(def->letter != '\0' ? text_of("-%c, --%s", def->letter, def->name)
		                              : text_of("--%s", def->name),
		          def->value != NULL ? text_of(" %s", def->value) : NULL, def->help);
	}
}

static void put_tunables(void)
{
	const struct wpl_setting *setting;
	struct wpl_engine *engine;

	if (wpl_engine_create(NULL, &engine) != 0)
		exit(fail(STATUS_FAILED, "%s", wpl_engine_error(NULL)));
	for (uint32_t i = 0; (setting = wpl_engine_setting(engine, i)) != NULL; i++) {
		char *values =
			setting->choices == NULL
				? text_of("%" PRIu64 "..%" PRIu64, setting->min, setting->max)
				: text_of("%s", *setting->choices ? setting->choices : "TEXT");

		put_entry(text_of("%s", setting->key),
		          *setting->fallback ? text_of("=%s (%s)", values, setting->fallback)
		                             : text_of("=%s", values),
		          setting->help);
		free(values);
	}
	wpl_engine_destroy(engine);
}

static void put_commands(void)
{
	for (const struct prompt_command *command = prompt_commands; command->run != NULL;
	     command++)
		put_entry(prompt_command_usage(command), NULL, command->help);
}

int main(void)
{
	char line[1024];

	while (fgets(line, sizeof(line), stdin) != NULL) {
		if (strcmp(line, ".\\\" OPTIONS\n") == 0)
			put_options();
		else if (strcmp(line, ".\\\" TUNABLES\n") == 0)
			put_tunables();
		else if (strcmp(line, ".\\\" COMMANDS\n") == 0)
			put_commands();
		else
			fputs(line, stdout);
	}
	return fflush(stdout) == 0 && !ferror(stdin) ? STATUS_OK : STATUS_FAILED;
}
