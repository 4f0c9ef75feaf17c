/* SPDX-License-Identifier: BSD-3-Clause */

/* Fitting typed lines to the prompt's commands: to run them, to complete them, or to help. */
#ifndef APP_PROMPT_GRAMMAR_H
#define APP_PROMPT_GRAMMAR_H

#include "prompt_commands.h"

/* Run the line's command. If it has none, show the commands that come nearest. */
void prompt_grammar_run(struct prompt_session *session, const char *line);

/* What certainly comes next in the line, in a text to free. It may be empty. */
char *prompt_grammar_complete(const struct prompt_session *session, const char *line);

/* Show the commands that the line may become, and the stages or ports that may come next. */
void prompt_grammar_show_choices(const struct prompt_session *session, const char *line);

#endif
