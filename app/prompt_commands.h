/* SPDX-License-Identifier: BSD-3-Clause */

/* What can be typed at the prompt. */
#ifndef APP_PROMPT_COMMANDS_H
#define APP_PROMPT_COMMANDS_H

#include "forwarder.h"

#define PROMPT_MAX_WORDS 4

struct prompt_session {
	struct forwarder *forwarder;
	char *text; /* what was typed behind the command's words */
	bool done;
	enum status status;
};

/* A last word in capitals stands for the rest of the line. */
struct prompt_command {
	const char *words[PROMPT_MAX_WORDS];
	const char *help;
	void (*run)(struct prompt_session *session);
};

/* Ends with a row without `run`. */
extern const struct prompt_command prompt_commands[];

#endif
