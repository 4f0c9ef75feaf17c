/* SPDX-License-Identifier: BSD-3-Clause */

/* What can be typed at the prompt. */
#ifndef APP_PROMPT_COMMANDS_H
#define APP_PROMPT_COMMANDS_H

#include "forwarder.h"

#define PROMPT_MAX_WORDS 4
#define PROMPT_TRACE_COUNT 20

struct prompt_session {
	struct forwarder *forwarder;
	/* What was typed for the command's words in capitals. Empty where that was left out. */
	const char *stage;
	const char *port;
	const char *text;
	uint32_t trace_count;
	bool awaits_reload;
	bool done;
	enum status status;
};

/*
 * STAGE stands for a stage that is on, and PORT for a port or "all". Any other word in capitals
 * stands for the rest of the line. In brackets, the last word may be left out.
 */
struct prompt_command {
	const char *words[PROMPT_MAX_WORDS];
	const char *help;
	void (*run)(struct prompt_session *session);
};

/* The first row that fits is taken. Ends with a row without `run`. */
extern const struct prompt_command prompt_commands[];

/* Its words, in a text to free. */
char *prompt_command_usage(const struct prompt_command *command);

/* Its line of the help. */
void prompt_command_describe(const struct prompt_command *command, FILE *console);

#endif
