/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Pattern files against the C library's regexec(), used as l7-filter uses it: on all that a flow
 * has carried so far, without NUL bytes, each time that a side has had its say.
 */
#include <arpa/inet.h>
#include <jansson.h>
#include <regex.h>
#include <stdlib.h>

#include "../regex/subjects.h"

#include "support/samples.h"

#define MAX_FILES 200u
#define MAX_FLOWS 20000u
#define MAX_TEXT 1400u
#define HEADERS 54u

struct reference {
	char path[4200];
	char name[64];
	char pattern[8192];
	int flags;
	regex_t regex;
	struct wpl_tree tree; /* only to make subjects */
	bool matched, missed;
};

struct talk {
	uint32_t number;
	bool tcp;
	uint32_t sent[2];
};

static struct rig *rig;
static uint64_t seed;
static struct reference references[MAX_FILES];
static uint32_t n_references;
static struct packets packets;
static const char *expected[MAX_FLOWS];
static uint32_t n_flows;

static uint32_t below(uint32_t limit)
{
	return rig_random(&seed) % limit;
}

static void unescape(char *to, const char *from)
{
	while (*from) {
		if (from[0] == '\\' && from[1] == 'x') {
			*to++ = (char)strtoul((char[]){from[2], from[3], '\0'}, NULL, 16);
			from += 4;
		} else {
			*to++ = *from++;
		}
	}
	*to = '\0';
}

static void read_reference(struct reference *file, const char *path)
{
	FILE *in = fopen(path, "r");
	char line[16384];
	struct wpl_why why;

	assert_non_null(in);
	*file = (struct reference){.flags = REG_EXTENDED | REG_ICASE};
	snprintf(file->path, sizeof(file->path), "%s", path);
	while (fgets(line, sizeof(line), in)) {
		line[strcspn(line, "\n")] = '\0';
		if (line[0] == '#' || !line[strspn(line, " \t")])
			continue;
		if (!*file->name)
			snprintf(file->name, sizeof(file->name), "%.63s", line);
		else if (!strncmp(line, "userspace flags=", 16))
			file->flags = (strstr(line, "EXTENDED") ? REG_EXTENDED : 0) |
			              (strstr(line, "ICASE") ? REG_ICASE : 0);
		else
			unescape(file->pattern,
			         line + (strncmp(line, "userspace pattern=", 18) ? 0 : 18));
	}
	fclose(in);
	assert_int_equal(regcomp(&file->regex, file->pattern, file->flags | REG_NOSUB), 0);
	assert_true(wpl_tree_parse(
		&file->tree, file->pattern, strlen(file->pattern),
		WPL_REGEX_POSIX | (file->flags & REG_ICASE ? WPL_REGEX_CASELESS : 0), &why));
}

static void forget_reference(struct reference *file)
{
	regfree(&file->regex);
	wpl_tree_free(&file->tree);
}

/* The client's address is the flow's number. */
static void send_packet(struct talk *talk, bool to_client, const uint8_t *bytes, uint32_t length)
{
	uint8_t frame[HEADERS + MAX_TEXT] = {[12] = 8, [14] = 0x45, [22] = 64};
	uint32_t headers = talk->tcp ? HEADERS : 42;
	uint32_t *words = (uint32_t[]){htonl(10u << 24 | talk->number), htonl(0xc0000201)};
	uint16_t *ports = (uint16_t[]){htons(40000), htons(7777)};

	memcpy(frame + 16, &(uint16_t){htons(headers - 14 + length)}, 2);
	frame[23] = talk->tcp ? IPPROTO_TCP : IPPROTO_UDP;
	memcpy(frame + 26, &words[to_client], 4);
	memcpy(frame + 30, &words[!to_client], 4);
	memcpy(frame + 34, &ports[to_client], 2);
	memcpy(frame + 36, &ports[!to_client], 2);
	if (talk->tcp) {
		memcpy(frame + 38, &(uint32_t){htonl(talk->sent[to_client])}, 4);
		memcpy(frame + 42, &(uint32_t){htonl(talk->sent[!to_client])}, 4);
		memcpy(frame + 46, (uint8_t[]){0x50, 0x10, 0xff, 0xff}, 4);
	} else {
		memcpy(frame + 38, &(uint16_t){htons(8 + length)}, 2);
	}
	memcpy(frame + headers, bytes, length);
	talk->sent[to_client] += length;
	packets_add(&packets, WPL_LINK_ETHERNET, frame, headers + length, 0);
}

static void send_turn(struct talk *talk, bool to_client, const uint8_t *bytes, uint32_t length)
{
	for (uint32_t part; length; bytes += part, length -= part) {
		part = talk->tcp && below(2) ? 1 + below(length) : length;
		send_packet(talk, to_client, bytes, part);
	}
}

static struct reference *first_to_match(struct reference *files, uint32_t count,
                                        const uint8_t *bytes, uint32_t length)
{
	char text[MAX_TEXT + 1], *end = text;

	for (uint32_t i = 0; i < length; i++)
		if (bytes[i])
			*end++ = (char)bytes[i];
	*end = '\0';
	for (uint32_t i = 0; i < count; i++)
		if (!regexec(&files[i].regex, text, 0, NULL, 0))
			return &files[i];
	return NULL;
}

/* A flow made for `model`, and judged by all of `files`. A last NUL ends the last turn. */
static void add_flow(struct reference *model, struct reference *files, uint32_t count)
{
	struct talk talk = {.number = n_flows, .tcp = below(2)};
	struct reference *match = NULL;
	struct subject subject;
	uint32_t turn = 0;

	subject_make(&subject, &model->tree, &seed);
	for (uint32_t faults = below(4); faults; faults--)
		subject_spoil(&subject, &seed);
	subject.length = wpl_min(subject.length, MAX_TEXT);
	for (uint32_t at = 0, end; at < subject.length; at = end, turn++) {
		end = turn < 5 && !below(3) ? at + 1 + below(subject.length - at) : subject.length;
		send_turn(&talk, turn % 2, subject.bytes + at, end - at);
		match = match ? match : first_to_match(files, count, subject.bytes, end);
	}
	send_turn(&talk, turn % 2, (const uint8_t *)"", 1);
	*(match ? &model->matched : &model->missed) = true;
	assert_true(n_flows < MAX_FLOWS);
	expected[n_flows++] = match ? match->name : "failed";
}

static void run_packets(void)
{
	rig_run(rig, packets.at, packets.count);
	assert_int_equal(rig->n_events, 0);
	packets_free(&packets);
}

static void check_names(void)
{
	uint32_t wrong = 0;

	rig_ok(rig->engine, wpl_engine_stop(rig->engine));
	rig_take_events(rig);
	assert_int_equal(rig->n_events, n_flows);
	for (uint32_t i = 0; i < n_flows; i++) {
		json_t *event = json_loads(rig->events[i], 0, NULL);
		const char *name = json_string_value(json_object_get(event, "app_proto"));
		const char *client = json_string_value(json_object_get(event, "src_ip"));
		const char *wanted = expected[ntohl(inet_addr(client)) & 0xffffff];

		wanted = !strcmp(wanted, "ssl") ? "tls" : !strcmp(wanted, "vnc") ? "rfb" : wanted;
		if ((!name || strcmp(name, wanted) != 0) && wrong++ < 10)
			print_error("not %s: %s\n", wanted, rig->events[i]);
		json_decref(event);
	}
	assert_int_equal(wrong, 0);
}

static void try_alone(const char *path)
{
	struct reference *file = &references[n_references++];

	read_reference(file, path);
	for (uint32_t i = 0; i < 50 || (i < 500 && !(file->matched && file->missed)); i++)
		add_flow(file, file, 1);
	if (!file->matched || !file->missed)
		fail_msg("%s: no subject that %s", path, file->matched ? "misses" : "matches");
	run_packets();
}

static void try_together(void)
{
	const char *paths[MAX_FILES];

	for (uint32_t i = 0; i < n_references; i++)
		paths[i] = references[i].path;
	rig_ok(rig->engine, wpl_engine_load(rig->engine, "l7", paths, n_references));
	for (uint32_t i = 0; i < 8 * n_references; i++)
		add_flow(&references[i % n_references], references, n_references);
	run_packets();
	check_names();
}

static void the_public_files_alone_and_together(void **state)
{
	char wildcard[4200];
	glob_t found;

	(void)state;
	snprintf(wildcard, sizeof(wildcard), "%s/*/*.pat", rig_data("l7"));
	assert_int_equal(glob(wildcard, 0, NULL, &found), 0);
	assert_true(found.gl_pathc <= MAX_FILES);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *path = found.gl_pathv[i];

		if (!wpl_engine_load(rig->engine, "l7", &path, 1))
			try_alone(path);
		else
			print_message("%s\n", wpl_engine_error(rig->engine));
	}
	print_message("%u of %zu files load\n", n_references, found.gl_pathc);
	assert_true(n_references + 3 >= found.gl_pathc);
	globfree(&found);
	try_together();
}

static void write_random_pattern(FILE *out, uint32_t depth)
{
	static const char *const atoms[] = {
		"a",   "b",     "ab",    "C",           ".",     "\\x0a",
		"\\.", "[a-c]", "[^a]",  "[]a]",        "[a\\]", "\\w",
		"\\W", "\\s",   "[ -~]", "[[:digit:]]", "\\xff", "[\\x01-\\x20]",
	};
	static const char *const counts[] = {"*", "+", "?", "{2}", "{1,3}", "{2,}", "{,2}", "+?"};

	for (uint32_t terms = 1 + below(3); terms; terms--) {
		if (depth < 2 && !below(4)) {
			fputs("(", out);
			write_random_pattern(out, depth + 1);
			fputs("|", out);
			write_random_pattern(out, depth + 1);
			fputs(")", out);
		} else {
			fputs(atoms[below(sizeof(atoms) / sizeof(atoms[0]))], out);
		}
		if (!below(3))
			fputs(counts[below(sizeof(counts) / sizeof(counts[0]))], out);
	}
}

static void random_files_alone_and_together(void **state)
{
	(void)state;
	while (n_references < 40) {
		char text[2048] = "";
		FILE *out = fmemopen(text, sizeof(text), "w");
		const char *path;

		fprintf(out, "random%u\n%sx", n_references, below(2) ? "^" : "");
		write_random_pattern(out, 0);
		fputs(below(3) ? "y\n" : "y$\n", out);
		fclose(out);
		path = rig_file(text);
		if (!wpl_engine_load(rig->engine, "l7", &path, 1))
			try_alone(path);
		else
			assert_non_null(strstr(wpl_engine_error(rig->engine), "too large"));
	}
	try_together();
}

static int set_up(void **state)
{
	static const char *const settings[] = {"flow.events", "true", "flow.max_flows", "65536",
	                                       NULL};

	(void)state;
	rig = rig_create(NULL, settings);
	return 0;
}

static int tear_down(void **state)
{
	(void)state;
	while (n_references)
		forget_reference(&references[--n_references]);
	n_flows = 0;
	rig_destroy(rig);
	return 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(the_public_files_alone_and_together, set_up,
	                                        tear_down),
		cmocka_unit_test_setup_teardown(random_files_alone_and_together, set_up, tear_down),
	};
	const char *engine = rig_init();

	seed = rig_seed();
	return cmocka_run_group_tests_name(engine, tests, NULL, NULL);
}
