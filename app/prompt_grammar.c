/* SPDX-License-Identifier: BSD-3-Clause */

#include "prompt_grammar.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "stages.h"
#include "suggest.h"

#define SPACES " \t"
#define WORD_SIZE 32
#define MAX_CHOICES (WPL_MAX_PORTS + 1)

/* What may be typed for a word of a command. */
struct choices {
	char words[MAX_CHOICES][WORD_SIZE];
	uint32_t count;
};

/* How far a line follows a command. */
struct fit {
	uint32_t n_words;
	const char *next; /* the command's word after those, or NULL */
	const char *rest; /* of the line */
	char stage[WORD_SIZE];
	char port[WORD_SIZE];
};

static bool is_stage(const char *word)
{
	return strcmp(word, "STAGE") == 0 || strcmp(word, "[STAGE]") == 0;
}

static bool is_port(const char *word)
{
	return strcmp(word, "PORT") == 0;
}

static bool is_text(const char *word)
{
	return !islower((unsigned char)word[0]) && !is_stage(word) && !is_port(word);
}

static void add_choice(struct choices *choices, const char *word)
{
	if (choices->count < MAX_CHOICES)
		snprintf(choices->words[choices->count++], WORD_SIZE, "%s", word);
}

static struct choices choices_for(const struct forwarder *forwarder, const char *word)
{
	struct choices choices = {.count = 0};

	if (word == NULL || is_text(word))
		return choices;
	if (is_stage(word)) {
		struct stages stages = stages_read(forwarder->options, forwarder->engine);

		for (uint32_t i = 0; i < stages.count; i++)
			add_choice(&choices, stages.list[i].name);
		stages_free(&stages);
	} else if (is_port(word)) {
		add_choice(&choices, "all");
		PORTS_FOREACH(port, &forwarder->ports)
			snprintf(choices.words[choices.count++], WORD_SIZE, "%u", port->id);
	} else {
		add_choice(&choices, word);
	}
	return choices;
}

/* While the line is still being typed, its last word counts only once a space follows. */
static struct fit fit_line(const struct forwarder *forwarder, const struct prompt_command *command,
                           const char *line, bool typing)
{
	struct fit fit = {.next = command->words[0], .rest = line + strspn(line, SPACES)};

	while (fit.next != NULL) {
		struct choices choices = choices_for(forwarder, fit.next);
		size_t len = strcspn(fit.rest, SPACES);
		uint32_t i = 0;

		while (i < choices.count && (strlen(choices.words[i]) != len ||
		                             strncmp(choices.words[i], fit.rest, len) != 0))
			i++;
		if (i == choices.count || (typing && fit.rest[len] == '\0'))
			break;
		if (is_stage(fit.next) || is_port(fit.next))
			memcpy(is_port(fit.next) ? fit.port : fit.stage, choices.words[i],
			       WORD_SIZE);
		fit.rest += len + strspn(fit.rest + len, SPACES);
		fit.next = ++fit.n_words < PROMPT_MAX_WORDS ? command->words[fit.n_words] : NULL;
	}
	return fit;
}

static bool is_whole(const struct fit *fit)
{
	if (fit->rest[0] == '\0')
		return fit->next == NULL || fit->next[0] == '[';
	return fit->next != NULL && is_text(fit->next);
}

static void show_values(const struct forwarder *forwarder, const char *word)
{
	struct choices choices = choices_for(forwarder, word);

	if (word == NULL || (!is_stage(word) && !is_port(word)))
		return;
	fputs(is_port(word) ? "Ports:" : "Stages:", forwarder->console);
	for (uint32_t i = 0; i < choices.count; i++)
		fprintf(forwarder->console, " %s", choices.words[i]);
	fputs(choices.count != 0 ? "\n" : " none is on\n", forwarder->console);
}

/* The line is not repeated, since it may hold a key. */
static void explain(const struct forwarder *forwarder, const char *line, uint32_t n_words)
{
	char typed[WORD_SIZE];
	struct suggestion suggestion = {.word = typed};
	const char *next = NULL;

	for (const struct prompt_command *row = prompt_commands; row->run != NULL; row++) {
		struct fit fit = fit_line(forwarder, row, line, false);

		snprintf(typed, sizeof(typed), "%.*s", (int)strcspn(fit.rest, SPACES), fit.rest);
		if (fit.n_words == n_words && fit.next != NULL && typed[0] != '\0' &&
		    islower((unsigned char)fit.next[0]))
			suggest(&suggestion, fit.next);
	}
	fprintf(forwarder->console, "%s; nothing was done. %s:\n",
	        n_words == 0 ? "Command not found" : "Bad arguments",
	        n_words == 0 && suggestion.nearest == NULL ? "The commands are" : "Did you mean");
	for (const struct prompt_command *row = prompt_commands; row->run != NULL; row++) {
		struct fit fit = fit_line(forwarder, row, line, false);

		if (fit.n_words != n_words ||
		    (suggestion.nearest != NULL &&
		     (fit.next == NULL || strcmp(fit.next, suggestion.nearest) != 0)))
			continue;
		prompt_command_describe(row, forwarder->console);
		next = fit.next;
	}
	show_values(forwarder, next);
}

void prompt_grammar_run(struct prompt_session *session, const char *line)
{
	uint32_t most_words = 0;

	line += strspn(line, SPACES);
	if (line[0] == '\0' || line[0] == '#')
		return;
	for (const struct prompt_command *row = prompt_commands; row->run != NULL; row++) {
		struct fit fit = fit_line(session->forwarder, row, line, false);

		most_words = RTE_MAX(most_words, fit.n_words);
		if (!is_whole(&fit))
			continue;
		session->stage = fit.stage;
		session->port = fit.port;
		session->text = fit.rest;
		row->run(session);
		session->stage = session->port = session->text = NULL;
		return;
	}
	explain(session->forwarder, line, most_words);
}

static bool begins_with(const char *word, const char *start)
{
	return strncmp(word, start, strlen(start)) == 0;
}

/* `common` is NULL at first. */
static void narrow(char **common, const char *ending)
{
	char *spaced = text_of("%s ", ending);
	size_t same = 0;

	while (*common != NULL && spaced[same] != '\0' && spaced[same] == (*common)[same])
		same++;
	if (*common != NULL)
		spaced[same] = '\0';
	free(*common);
	*common = spaced;
}

char *prompt_grammar_complete(const struct prompt_session *session, const char *line)
{
	char *common = NULL;
	bool open = false; /* any text may come next */

	for (const struct prompt_command *row = prompt_commands; row->run != NULL; row++) {
		struct fit fit = fit_line(session->forwarder, row, line, true);
		struct choices choices = choices_for(session->forwarder, fit.next);

		for (uint32_t i = 0; i < choices.count; i++)
			if (begins_with(choices.words[i], fit.rest))
				narrow(&common, choices.words[i] + strlen(fit.rest));
		open |= fit.next != NULL && is_text(fit.next) && fit.rest[0] == '\0';
	}
	if (common != NULL && !open)
		return common;
	free(common);
	return must(strdup(""));
}

void prompt_grammar_show_choices(const struct prompt_session *session, const char *line)
{
	const char *next = NULL;

	for (const struct prompt_command *row = prompt_commands; row->run != NULL; row++) {
		struct fit fit = fit_line(session->forwarder, row, line, true);

		if (fit.next == NULL ? fit.rest[0] != '\0'
		                     : islower((unsigned char)fit.next[0]) &&
		                               !begins_with(fit.next, fit.rest))
			continue;
		prompt_command_describe(row, session->forwarder->console);
		next = fit.next;
	}
	show_values(session->forwarder, next);
}
