/* SPDX-License-Identifier: BSD-3-Clause */

/* From patterns to the image. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <zlib.h>

#include "l7_builtin.h"
#include "l7_patterns.h"
#include "modules/flow/apps.h"

/* Zeroed room at the end of the image, which may move. Its offset, or 0 without memory. */
static uint32_t extend(struct wpl_compiled *out, size_t bytes)
{
	size_t offset = out->image_bytes;
	uint8_t *image;

	bytes += -bytes % sizeof(uint32_t);
	image = realloc(out->image, offset + bytes);
	if (!image)
		return 0;
	memset(image + offset, 0, bytes);
	out->image = image;
	out->image_bytes += bytes;
	return offset;
}

static void *at(const struct wpl_compiled *out, uint32_t offset)
{
	return (uint8_t *)out->image + offset;
}

static int add_automaton(struct wpl_compiled *out, struct wpl_l7_automaton *automaton,
                         const struct wpl_dfa *dfa)
{
	size_t cells = (size_t)dfa->n_states * dfa->n_columns;
	struct wpl_l7_output *outputs;
	uint16_t *rows;

	automaton->rows = extend(out, cells * sizeof(*rows));
	automaton->outputs = extend(out, dfa->n_states * sizeof(*outputs));
	if (!automaton->rows || !automaton->outputs)
		return -ENOMEM;
	automaton->columns = dfa->n_columns;
	automaton->start = dfa->start[WPL_SIDE_EDGE];
	memcpy(automaton->column_of, dfa->column_of, sizeof(automaton->column_of));
	rows = at(out, automaton->rows);
	outputs = at(out, automaton->outputs);
	for (size_t i = 0; i < cells; i++)
		rows[i] = dfa->next[i] |
		          (dfa->outputs[dfa->next[i]].now == WPL_DFA_NONE ? 0 : WPL_L7_MATCHES);
	for (uint32_t i = 0; i < dfa->n_states; i++)
		outputs[i] = (struct wpl_l7_output){dfa->outputs[i].now, dfa->outputs[i].at_end};
	return 0;
}

/* A built-in pattern is given the transport and a port to read first, as three bytes. */
static int compile_builtin(uint32_t number, struct wpl_dfa *dfa)
{
	const struct wpl_l7_builtin *builtin = &wpl_l7_builtins[number];
	char pattern[1024], port[16] = "..";
	struct wpl_why why;
	int length;

	if (builtin->port)
		snprintf(port, sizeof(port), "\\x%02x\\x%02x", builtin->port >> 8,
		         builtin->port & 0xff);
	length = snprintf(pattern, sizeof(pattern), "^\\x%02x%s(?:%s)", builtin->proto, port,
	                  builtin->pattern);
	if (!wpl_dfa_compile(dfa, pattern, length, WPL_REGEX_DOTALL, number, 2048, &why))
		return -ENOMEM; /* the patterns themselves are sound */
	return 0;
}

/* By halves, so that the large automata are made only a few times. */
static int unite_builtins(uint32_t first, uint32_t count, struct wpl_dfa *dfa)
{
	struct wpl_dfa low = {0}, high = {0};
	int error;

	if (count == 1)
		return compile_builtin(first, dfa);
	error = unite_builtins(first, count / 2, &low);
	if (!error)
		error = unite_builtins(first + count / 2, count - count / 2, &high);
	if (!error)
		error = wpl_dfa_unite(dfa, &low, &high, WPL_L7_STATE);
	wpl_dfa_free(&low);
	wpl_dfa_free(&high);
	return error;
}

/* Made once and kept, so that a reload need not wait for it. NULL without memory. */
static const struct wpl_dfa *builtin_automaton(void)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static struct wpl_dfa dfa;
	int error;

	pthread_mutex_lock(&lock);
	error = dfa.n_states ? 0 : unite_builtins(0, wpl_l7_n_builtins, &dfa);
	pthread_mutex_unlock(&lock);
	return error ? NULL : &dfa;
}

static uint16_t start_for(const struct wpl_dfa *dfa, uint8_t proto, uint16_t port)
{
	const uint8_t bytes[] = {proto, port >> 8, port & 0xff};
	uint16_t state = dfa->start[WPL_SIDE_EDGE];

	for (size_t i = 0; i < sizeof(bytes); i++)
		state = dfa->next[state * dfa->n_columns + dfa->column_of[bytes[i]]];
	return state;
}

static void list_starts(struct wpl_l7_starts *starts, const struct wpl_dfa *dfa, uint8_t proto)
{
	starts->otherwise = start_for(dfa, proto, 0);
	for (uint32_t i = 0; i < wpl_l7_n_builtins && starts->n_ports < WPL_L7_MAX_PORTS; i++) {
		uint16_t port = wpl_l7_builtins[i].port;

		if (!port || wpl_l7_builtins[i].proto != proto)
			continue;
		starts->by_port[starts->n_ports].port = port;
		starts->by_port[starts->n_ports++].state = start_for(dfa, proto, port);
	}
}

static int add_builtins(struct wpl_compiled *out, struct wpl_l7_image *head)
{
	const struct wpl_dfa *dfa = builtin_automaton();
	struct wpl_l7_name *names;

	if (!dfa || add_automaton(out, &head->builtin, dfa))
		return -ENOMEM;
	list_starts(&head->tcp, dfa, WPL_L7_TCP);
	list_starts(&head->udp, dfa, WPL_L7_UDP);
	head->builtin_names = extend(out, wpl_l7_n_builtins * sizeof(*names));
	if (!head->builtin_names)
		return -ENOMEM;
	names = at(out, head->builtin_names);
	for (uint32_t i = 0; i < wpl_l7_n_builtins; i++)
		names[i] = (struct wpl_l7_name){wpl_app_id(wpl_l7_builtins[i].name),
		                                wpl_l7_builtins[i].renames};
	return 0;
}

static int add_files(struct wpl_compiled *out, struct wpl_l7_image *head,
                     const struct wpl_l7_patterns *patterns)
{
	struct wpl_l7_name *names;

	head->file_names = extend(out, patterns->n_patterns * sizeof(*names));
	if (!head->file_names)
		return -ENOMEM;
	head->n_file_names = patterns->n_patterns;
	names = at(out, head->file_names);
	for (uint32_t i = 0; i < patterns->n_patterns; i++)
		names[i].app = patterns->apps[i];
	for (; head->n_groups < patterns->n_groups; head->n_groups++)
		if (add_automaton(out, &head->groups[head->n_groups],
		                  &patterns->groups[head->n_groups]))
			return -ENOMEM;
	for (uint32_t i = head->n_groups; i < WPL_L7_MAX_GROUPS; i++)
		head->groups[i].rows = head->builtin.rows; /* any dead row will do */
	head->checksum = crc32_z(0, at(out, head->file_names), out->image_bytes - head->file_names);
	return 0;
}

int wpl_l7_make_image(struct wpl_l7_image *head, const struct wpl_l7_patterns *patterns,
                      struct wpl_compiled *out)
{
	int error;

	out->image_bytes = sizeof(*head);
	error = add_builtins(out, head);
	if (!error)
		error = add_files(out, head, patterns);
	if (!error)
		memcpy(out->image, head, sizeof(*head));
	return error;
}
