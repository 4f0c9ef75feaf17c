/* SPDX-License-Identifier: BSD-3-Clause */

#include "prompt.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include <cmdline_rdline.h>

#include "prompt_grammar.h"

#define PROMPT "warpline> "
#define CLEAR_LINE "\r\033[K"
/* DPDK's editor ignores what is typed beyond this. */
#define TERMINAL_LINE_BYTES 512
#define SCRIPT_LINE_BYTES 65536

struct prompt {
	struct prompt_session session;
	FILE *console;
	struct rdline *editor; /* NULL for a script */
	struct termios saved_terminal;
	bool shares_terminal; /* with the messages */
	bool shown;
	bool entered; /* the line is whole */
	bool spoilt;  /* it is too long, or has a NUL */
	char last_read;
	size_t len;
	char line[SCRIPT_LINE_BYTES];
};

static int on_echo(struct rdline *editor, char c)
{
	struct prompt *prompt = rdline_get_opaque(editor);

	return fputc(c, prompt->console) != EOF;
}

static void on_line(struct rdline *editor, const char *line, unsigned int size)
{
	struct prompt *prompt = rdline_get_opaque(editor);

	prompt->len = strnlen(line, RTE_MIN((size_t)size, sizeof(prompt->line) - 1));
	memcpy(prompt->line, line, prompt->len);
	prompt->spoilt = prompt->len >= TERMINAL_LINE_BYTES;
	prompt->entered = true;
}

/* Tab, and for '?' a `state` of -1. */
static int on_complete(struct rdline *editor, const char *line, char *ending, unsigned int size,
                       int *state) /* NOLINT(readability-non-const-parameter) */
{
	struct prompt *prompt = rdline_get_opaque(editor);
	char *certain = prompt_grammar_complete(&prompt->session, line);

	snprintf(ending, size, "%s", *state == 0 ? certain : "");
	free(certain);
	if (ending[0] != '\0')
		return RDLINE_RES_COMPLETE;
	fputc('\n', prompt->console);
	prompt_grammar_show_choices(&prompt->session, line);
	rdline_redisplay(editor);
	return 0;
}

/* The editor echoes for itself. Ctrl-C stays a signal. */
static void take_terminal(struct prompt *prompt)
{
	if (tcgetattr(STDIN_FILENO, &prompt->saved_terminal) != 0)
		return;

	struct termios keys = prompt->saved_terminal;

	keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
	keys.c_cc[VMIN] = 1;
	keys.c_cc[VTIME] = 0;
	tcsetattr(STDIN_FILENO, TCSANOW, &keys);
	prompt->editor = must(rdline_new(on_echo, on_line, on_complete, prompt));
	prompt->shares_terminal = isatty(STDERR_FILENO) && isatty(fileno(prompt->console));
}

struct prompt *prompt_open(struct forwarder *forwarder)
{
	struct prompt *prompt = must(calloc(1, sizeof(*prompt)));

	prompt->session.forwarder = forwarder;
	prompt->session.trace_count = PROMPT_TRACE_COUNT;
	prompt->console = forwarder->console;
	fprintf(prompt->console, "Type 'help' for the commands%s.\n",
	        forwarder->running ? "" : ", or 'start' to forward");
	take_terminal(prompt);
	return prompt;
}

static void show_prompt(struct prompt *prompt)
{
	if (prompt->editor != NULL)
		rdline_newline(prompt->editor, PROMPT);
	else
		fputs(PROMPT, prompt->console);
	prompt->shown = true;
	report_hold_line(prompt->shares_terminal);
}

/* After a message has taken the place of the line that is being typed. */
static void restore_prompt(struct prompt *prompt)
{
	if (!prompt->shown || !prompt->shares_terminal || report_hold_line(true))
		return;
	fputs(CLEAR_LINE, prompt->console);
	rdline_redisplay(prompt->editor);
}

/* Above the line that is being typed. */
static void show_trace(struct prompt *prompt)
{
	bool redraw = prompt->shown && prompt->editor != NULL;

	if (prompt->shown)
		fputs(redraw ? CLEAR_LINE : "\n", prompt->console);
	tracer_show(prompt->session.forwarder->tracer, prompt->console);
	if (redraw)
		rdline_redisplay(prompt->editor);
	prompt->shown = redraw;
}

/* A script's echo ends up in logs, so that of a line stops at aead_key and its like. */
static void echo_script(const struct prompt *prompt)
{
	const char *key = strcasestr(prompt->line, "_key");

	if (key != NULL)
		print_line(prompt->console, "%.*s ...", (int)(key + strlen("_key") - prompt->line),
		           prompt->line);
	else
		print_line(prompt->console, "%s", prompt->line);
}

static void take_from_script(struct prompt *prompt, char c)
{
	if (c == '\r' || c == '\n')
		prompt->entered = c == '\r' || prompt->last_read != '\r';
	else if (c == '\0' || prompt->len == sizeof(prompt->line) - 1)
		prompt->spoilt = true;
	else
		prompt->line[prompt->len++] = c;
	prompt->last_read = c;
}

static void run_line(struct prompt *prompt)
{
	report_hold_line(false);
	while (prompt->len != 0 && strchr(" \t\n", prompt->line[prompt->len - 1]) != NULL)
		prompt->len--;
	prompt->line[prompt->len] = '\0';
	if (prompt->editor == NULL)
		echo_script(prompt);
	else if (prompt->len != 0 && !prompt->spoilt)
		rdline_add_history(prompt->editor, prompt->line);
	fflush(prompt->console);
	if (prompt->spoilt)
		fprintf(prompt->console, "A line is text of under %d bytes; nothing was done.\n",
		        prompt->editor != NULL ? TERMINAL_LINE_BYTES : SCRIPT_LINE_BYTES);
	else
		prompt_grammar_run(&prompt->session, prompt->line);
	explicit_bzero(prompt->line, prompt->len);
	prompt->len = 0;
	prompt->shown = prompt->entered = prompt->spoilt = false;
}

/* Up to the end of a line, or of what is there. False at the end of the input. */
static bool read_line(struct prompt *prompt, int timeout_ms)
{
	struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};

	for (int count = 0; count < TERMINAL_LINE_BYTES && !prompt->entered &&
	                    poll(&input, 1, count == 0 ? timeout_ms : 0) > 0;
	     count++) {
		char c;
		ssize_t got = read(STDIN_FILENO, &c, 1);

		if (got < 0 && (errno == EINTR || errno == EAGAIN))
			break;
		if (got <= 0 && (prompt->editor != NULL || prompt->len == 0))
			return false;
		if (got <= 0)
			prompt->entered = true; /* a script's last line may lack its newline */
		else if (prompt->editor == NULL)
			take_from_script(prompt, c);
		else if (rdline_char_in(prompt->editor, c) == RDLINE_RES_EOF)
			return false;
	}
	return true;
}

bool prompt_serve(struct prompt *prompt, int timeout_ms)
{
	struct prompt_session *session = &prompt->session;

	if (tracer_has_news(session->forwarder->tracer))
		show_trace(prompt);
	restore_prompt(prompt);
	session->awaits_reload &= session->forwarder->reloader.busy;
	if (!prompt->shown && !session->awaits_reload)
		show_prompt(prompt);
	fflush(prompt->console);
	if (session->awaits_reload) {
		poll(NULL, 0, timeout_ms);
		return true;
	}
	if (!read_line(prompt, timeout_ms))
		return false;
	if (prompt->entered)
		run_line(prompt);
	fflush(prompt->console);
	return !session->done;
}

enum status prompt_close(struct prompt *prompt)
{
	enum status status = prompt->session.status;

	report_hold_line(false);
	if (prompt->shown)
		fputc('\n', prompt->console);
	if (prompt->editor != NULL) {
		tcsetattr(STDIN_FILENO, TCSANOW, &prompt->saved_terminal);
		rdline_free(prompt->editor);
	}
	free(prompt);
	return status;
}
