/* SPDX-License-Identifier: BSD-3-Clause */

#include "prompt.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include <cmdline.h>
#include <cmdline_parse_string.h>

#include "prompt_commands.h"

struct prompt {
	struct prompt_session session;
	struct cmdline *editor;
	/* A rule of the grammar for each command, then NULL. */
	cmdline_parse_inst_t **grammar;
	bool on_terminal;
	struct termios saved_terminal;
	char last_typed;
	int echo; /* the editor's output: the console, or nowhere while it is muted */
	bool muted;
	char tail[4]; /* the last that was typed, in lower case */
};

/* What a rule of the grammar stands for. */
struct binding {
	struct prompt *prompt;
	const struct prompt_command *command;
	cmdline_parse_token_string_t words[PROMPT_MAX_WORDS];
};

static void on_command(void *parsed, struct cmdline *editor, void *data)
{
	struct binding *binding = data;
	struct prompt_session *session = &binding->prompt->session;

	session->text = parsed;
	binding->command->run(session);
	fflush(session->forwarder->console);
	if (session->done)
		cmdline_quit(editor);
}

static cmdline_parse_inst_t *make_rule(struct prompt *prompt, const struct prompt_command *command)
{
	struct binding *binding = must(calloc(1, sizeof(*binding)));
	cmdline_parse_inst_t *rule =
		must(calloc(1, sizeof(*rule) + (PROMPT_MAX_WORDS + 1) * sizeof(void *)));

	binding->prompt = prompt;
	binding->command = command;
	rule->f = on_command;
	rule->data = binding;
	rule->help_str = command->help;
	for (size_t i = 0; i < PROMPT_MAX_WORDS && command->words[i] != NULL; i++) {
		binding->words[i].hdr.ops = &cmdline_token_string_ops;
		binding->words[i].string_data.str = isupper((unsigned char)*command->words[i])
		                                            ? TOKEN_STRING_MULTI
		                                            : command->words[i];
		rule->tokens[i] = &binding->words[i].hdr;
	}
	return rule;
}

/* The editor echoes for itself. Ctrl-C stays a signal. */
static void take_terminal(struct prompt *prompt)
{
	prompt->on_terminal = tcgetattr(STDIN_FILENO, &prompt->saved_terminal) == 0;
	if (!prompt->on_terminal)
		return;

	struct termios keys = prompt->saved_terminal;

	keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
	keys.c_cc[VMIN] = 1;
	keys.c_cc[VTIME] = 0;
	tcsetattr(STDIN_FILENO, TCSANOW, &keys);
}

struct prompt *prompt_open(struct forwarder *forwarder)
{
	struct prompt *prompt = must(calloc(1, sizeof(*prompt)));
	size_t count = 0;

	while (prompt_commands[count].run != NULL)
		count++;
	prompt->grammar = must(calloc(count + 1, sizeof(void *)));
	for (size_t i = 0; i < count; i++)
		prompt->grammar[i] = make_rule(prompt, &prompt_commands[i]);
	prompt->session.forwarder = forwarder;
	prompt->last_typed = '\n';

	fprintf(forwarder->console, "Type 'help' for the commands%s.\n",
	        forwarder->running ? "" : ", or 'start' to forward");
	fflush(forwarder->console);
	take_terminal(prompt);
	prompt->echo = dup(fileno(forwarder->console)); /* the editor closes it */
	prompt->editor =
		must(cmdline_new(prompt->grammar, "warpline> ", STDIN_FILENO, prompt->echo));
	return prompt;
}

/* A script's echo ends up in logs, so that of a line stops at aead_key and its like. */
static void hide_keys(struct prompt *prompt, char typed)
{
	int console = fileno(prompt->session.forwarder->console);

	if (prompt->muted && (typed == '\n' || typed == '\r')) {
		prompt->muted = dup2(console, prompt->echo) < 0;
	} else if (!prompt->muted && memcmp(prompt->tail, "_key", sizeof(prompt->tail)) == 0) {
		int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);

		cmdline_printf(prompt->editor, " ...");
		prompt->muted = nowhere >= 0 && dup2(nowhere, prompt->echo) >= 0;
		if (nowhere >= 0)
			close(nowhere);
	}
	memmove(prompt->tail, prompt->tail + 1, sizeof(prompt->tail) - 1);
	prompt->tail[sizeof(prompt->tail) - 1] = (char)tolower((unsigned char)typed);
}

bool prompt_serve(struct prompt *prompt, int timeout_ms)
{
	struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
	char typed;

	if (poll(&input, 1, timeout_ms) <= 0)
		return true;

	ssize_t got = read(STDIN_FILENO, &typed, 1);

	if (got < 0 && (errno == EINTR || errno == EAGAIN))
		return true;
	if (got <= 0 && (prompt->last_typed == '\n' || prompt->on_terminal))
		return false;
	/* A script's last line may lack its newline. */
	if (got <= 0)
		typed = '\n';
	prompt->last_typed = typed;
	if (!prompt->on_terminal)
		hide_keys(prompt, typed);
	return cmdline_in(prompt->editor, &typed, 1) >= 0 && !prompt->session.done;
}

enum status prompt_close(struct prompt *prompt)
{
	enum status status = prompt->session.status;

	if (!prompt->session.done)
		fputc('\n', prompt->session.forwarder->console);
	if (prompt->on_terminal)
		tcsetattr(STDIN_FILENO, TCSANOW, &prompt->saved_terminal);
	cmdline_free(prompt->editor);
	for (cmdline_parse_inst_t **rule = prompt->grammar; *rule != NULL; rule++) {
		free((*rule)->data);
		free(*rule);
	}
	free(prompt->grammar);
	free(prompt);
	return status;
}
