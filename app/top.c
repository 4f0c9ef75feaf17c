/* SPDX-License-Identifier: BSD-3-Clause */

/* The terminal and the keys of --top. The monitor sorts and narrows; top_draw.c draws. */
#include "top.h"

#include <ctype.h>
#include <curses.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "clock.h"
#include "output.h"
#include "signals.h"
#include "top_draw.h"

#define KEYS_MS 20
#define SAMPLE_MS 1000
/* With large tables, it waits this many times as long as the last sample took. */
#define REST_FACTOR UINT64_C(4)
#define ESCAPE 27

static const char *const orders[] = {"rate", "packet-rate", "bytes", "packets", "sent", "received"};
#define N_ORDERS (sizeof(orders) / sizeof(*orders))
#define ORDER_OF_CAPTURES 2

struct top {
	SCREEN *screen;
	FILE *keyboard;
	int real_stderr; /* while a memory file stands in for it; or -1 */
	struct top_view view;
	uint32_t order;
	bool paused;
	bool ended;
	bool quit;
	uint64_t next_keys_ms;
	uint64_t next_sample_ms;
};

enum status top_check(const struct options *options)
{
	if (!options->top)
		return STATUS_OK;
	if (!options_offline(options) && (options->interactive || options->stats_period_s != 0))
		return fail(STATUS_BAD_INPUT,
		            "--top and %s both need the terminal; keep one of them",
		            options->interactive ? "-i" : "--stats-period");
	if (output_is_stdout(options->events) || output_is_stdout(options->trace))
		return fail(STATUS_BAD_INPUT, "--top needs standard output; send --%s to a file",
		            output_is_stdout(options->events) ? "events" : "trace");
	if (!options->check && !isatty(STDOUT_FILENO))
		return fail(STATUS_BAD_INPUT, "--top needs a terminal on standard output; "
		                              "--monitor FILE writes the same lists as JSON");
	return STATUS_OK;
}

/* Written to the screen, they would spoil it and vanish with it. */
static void hold_messages(struct top *top)
{
	int held = isatty(STDERR_FILENO) ? memfd_create("messages", MFD_CLOEXEC) : -1;

	if (held < 0)
		return;
	top->real_stderr = dup(STDERR_FILENO);
	if (top->real_stderr >= 0)
		dup2(held, STDERR_FILENO);
	close(held);
}

static void release_messages(const struct top *top)
{
	char text[4096];
	ssize_t len;

	if (top->real_stderr < 0)
		return;
	for (off_t at = 0; (len = pread(STDERR_FILENO, text, sizeof(text), at)) > 0; at += len)
		if (write(top->real_stderr, text, (size_t)len) != len)
			break;
	dup2(top->real_stderr, STDERR_FILENO);
	close(top->real_stderr);
}

/* Standard input may be a capture. */
static FILE *open_keyboard(void)
{
	const char *terminal = ttyname(STDOUT_FILENO);
	FILE *keyboard = fopen("/dev/tty", "re");

	return keyboard == NULL && terminal != NULL ? fopen(terminal, "re") : keyboard;
}

enum status top_open(const struct options *options, struct top **top)
{
	*top = NULL;
	if (!options->top)
		return STATUS_OK;

	FILE *keyboard = isatty(STDIN_FILENO) ? stdin : open_keyboard();

	if (keyboard == NULL)
		return fail(STATUS_FAILED, "--top cannot read the terminal: %s", strerror(errno));

	SCREEN *screen = newterm(NULL, stdout, keyboard);

	*top = must(malloc(sizeof(**top)));
	**top = (struct top){.screen = screen,
	                     .keyboard = keyboard,
	                     .real_stderr = -1,
	                     .order = options_offline(options) ? ORDER_OF_CAPTURES : 0};
	if (screen == NULL || tigetstr("cup") == NULL) {
		top_close(*top);
		*top = NULL;
		return fail(
			STATUS_BAD_INPUT,
			"--top cannot draw on this kind of terminal; set TERM, as in TERM=xterm");
	}
	hold_messages(*top);
	cbreak();
	noecho();
	nodelay(stdscr, TRUE);
	keypad(stdscr, TRUE);
	set_escdelay(KEYS_MS);
	top_draw_start();
	return STATUS_OK;
}

/* The monitor's answer, or NULL; a failure is shown on the last line. */
static json_t *ask(struct top *top, struct wpl_engine *engine, const char *request)
{
	char *text;
	size_t len;
	FILE *out = must(open_memstream(&text, &len));
	int error = wpl_engine_report(engine, "monitor", request, out);

	fclose(out);
	json_t *report = error == 0 ? json_loadb(text, len, 0, NULL) : NULL;

	if (error != 0)
		snprintf(top->view.complaint, sizeof(top->view.complaint), "%s",
		         wpl_engine_error(engine));
	free(text);
	return report;
}

static json_t *ask_for_page(struct top *top, struct wpl_engine *engine, const char *within)
{
	const struct top_view *view = &top->view;
	const char *const *lists = top_pages[view->page].lists;
	char *request = text_of("sampled %s %s sort=%s limit=%u%s%s", lists[0],
	                        lists[1] != NULL ? lists[1] : "", orders[top->order],
	                        view->first_row + top_draw_rows(view),
	                        within[0] != '\0' ? " within=" : "", within);
	json_t *report = ask(top, engine, request);

	free(request);
	return report;
}

static void draw(struct top *top, struct wpl_engine *engine)
{
	struct top_view *view = &top->view;
	json_t *report = ask_for_page(top, engine, view->within);
	size_t rows = 0;

	for (int i = 0; i < 2 && top_pages[view->page].lists[i] != NULL; i++)
		rows = MAX(rows, json_array_size(
					 json_object_get(report, top_pages[view->page].lists[i])));
	view->first_row = MIN(view->first_row, rows - MIN(rows, top_draw_rows(view)));
	view->order = orders[top->order];
	view->engine = wpl_engine_name(engine);
	view->state = top->ended ? "end of input" : top->paused ? "paused" : NULL;
	top_draw(view, report);
	json_decref(report);
}

static void type(struct top *top, struct wpl_engine *engine, int key)
{
	struct top_view *view = &top->view;
	size_t len = strlen(view->typed);

	if (key == '\n' || key == KEY_ENTER) {
		json_t *report = ask_for_page(top, engine, view->typed);

		if (report != NULL)
			memcpy(view->within, view->typed, sizeof(view->within));
		json_decref(report);
		view->typing = false;
		view->first_row = 0;
	} else if (key == ESCAPE) {
		view->typing = false;
	} else if ((key == KEY_BACKSPACE || key == '\b' || key == 0x7f) && len > 0) {
		view->typed[len - 1] = '\0';
	} else if (isascii(key) && isgraph(key) && len + 1 < sizeof(view->typed)) {
		view->typed[len] = (char)key;
	}
}

static void press(struct top *top, int key)
{
	struct top_view *view = &top->view;
	uint32_t step = key == KEY_UP || key == KEY_DOWN ? 1 : top_draw_rows(view);

	switch (key) {
	case KEY_UP:
	case KEY_PPAGE:
		view->first_row -= MIN(view->first_row, step);
		return;
	case KEY_DOWN:
	case KEY_NPAGE:
		view->first_row += step;
		return;
	case 'p':
		top->paused = !top->paused;
		return;
	case 'q':
		top->quit = true;
		return;
	case '/':
		view->typing = true;
		memset(view->typed, 0, sizeof(view->typed));
		return;
	case 'a':
		view->within[0] = '\0';
		break;
	case 's':
	case 'S':
		top->order = (top->order + (key == 's' ? 1 : N_ORDERS - 1)) % N_ORDERS;
		break;
	case '\t':
		view->page = (view->page + 1) % TOP_N_PAGES;
		break;
	default:
		if (key < '1' || key >= '1' + TOP_N_PAGES)
			return;
		view->page = (uint32_t)(key - '1');
	}
	view->first_row = 0;
}

static void serve(struct top *top, struct wpl_engine *engine)
{
	uint64_t now_ms = clock_ms();
	bool sample = now_ms >= top->next_sample_ms && !top->paused;
	bool changed = sample;

	top->next_keys_ms = now_ms + KEYS_MS;
	for (int key; (key = getch()) != ERR; changed = true) {
		top->view.complaint[0] = '\0';
		if (top->view.typing)
			type(top, engine, key);
		else
			press(top, key);
	}
	if (sample)
		ask(top, engine, "sample");
	if (changed)
		draw(top, engine);
	if (sample)
		top->next_sample_ms = now_ms + MAX(SAMPLE_MS, REST_FACTOR * (clock_ms() - now_ms));
}

void top_serve(struct top *top, struct wpl_engine *engine)
{
	if (top == NULL || top->quit || clock_ms() < top->next_keys_ms)
		return;
	serve(top, engine);
	top->quit |= !isatty(STDOUT_FILENO); /* it has hung up, and SIGHUP only reloads */
	if (top->quit)
		raise(SIGINT);
}

void top_linger(struct top *top, struct wpl_engine *engine)
{
	if (top == NULL)
		return;
	top->ended = true;
	top->paused = false;
	top->next_sample_ms = 0;
	while (!top->quit && !signals_stop_asked() && isatty(STDOUT_FILENO)) {
		serve(top, engine);
		top->next_sample_ms = UINT64_MAX;
		napms(KEYS_MS);
	}
}

void top_close(struct top *top)
{
	if (top == NULL)
		return;
	if (top->screen != NULL) {
		endwin();
		delscreen(top->screen);
	}
	if (top->keyboard != stdin)
		fclose(top->keyboard);
	release_messages(top);
	free(top);
}
