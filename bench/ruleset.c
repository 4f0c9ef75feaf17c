/* SPDX-License-Identifier: BSD-3-Clause */

#include "ruleset.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <zlib.h>

#include "util.h"

#define SYNTHETIC_RULES 10000u
#define SYNTHETIC_HEADERS 65536u

static uint32_t mask(uint32_t bits)
{
	return bits ? UINT32_MAX << (32 - bits) : 0;
}

static bool proto_has_ports(int proto)
{
	return proto == IPPROTO_TCP || proto == IPPROTO_UDP || proto == IPPROTO_SCTP;
}

static bool is_all(const uint16_t range[2])
{
	return range[0] == 0 && range[1] == UINT16_MAX;
}

bool rule_has_ports(const struct rule *rule)
{
	return !is_all(rule->sport) || !is_all(rule->dport);
}

static bool rest_matches(const struct rule *rule, const struct tuple *tuple)
{
	if (rule->proto >= 0 && rule->proto != tuple->proto)
		return false;
	return !rule_has_ports(rule) ||
	       (proto_has_ports(tuple->proto) && tuple->sport >= rule->sport[0] &&
	        tuple->sport <= rule->sport[1] && tuple->dport >= rule->dport[0] &&
	        tuple->dport <= rule->dport[1]);
}

static bool same_tuple(const struct tuple *a, const struct tuple *b)
{
	return a->src == b->src && a->dst == b->dst && a->sport == b->sport &&
	       a->dport == b->dport && a->proto == b->proto;
}

static void find_matches(struct ruleset *set)
{
	/* Both prefixes in one word, since this loop runs some hundred million times. */
	struct {
		uint64_t value;
		uint64_t mask;
	} *pairs = allocate(set->n_rules, sizeof(*pairs));

	for (uint32_t i = 0; i < set->n_rules; i++) {
		const struct rule *rule = &set->rules[i];

		pairs[i].value = (uint64_t)rule->src << 32 | rule->dst;
		pairs[i].mask = (uint64_t)mask(rule->src_bits) << 32 | mask(rule->dst_bits);
	}
	set->matches = allocate(set->n_trace, sizeof(*set->matches));
	for (uint32_t i = 0; i < set->n_trace; i++) {
		const struct tuple *tuple = &set->trace[i];
		uint64_t pair = (uint64_t)tuple->src << 32 | tuple->dst;
		uint32_t at = i && same_tuple(tuple, tuple - 1) ? set->matches[i - 1] : 0;

		while (at < set->n_rules && ((pair & pairs[at].mask) != pairs[at].value ||
		                             !rest_matches(&set->rules[at], tuple)))
			at++;
		set->matches[i] = at;
	}
	free(pairs);
}

static void add_rule(struct ruleset *set, struct rule rule)
{
	if (rule.proto >= 0 && !proto_has_ports(rule.proto)) {
		rule.sport[0] = rule.dport[0] = 0;
		rule.sport[1] = rule.dport[1] = UINT16_MAX;
	}
	rule.src &= mask(rule.src_bits);
	rule.dst &= mask(rule.dst_bits);
	rule.allow = set->n_rules % 2 == 0;
	if (set->n_rules % 4096 == 0)
		set->rules = reallocate(set->rules, set->n_rules + 4096, sizeof(rule));
	set->rules[set->n_rules++] = rule;
}

static void add_header(struct ruleset *set, struct tuple tuple)
{
	if (set->n_trace % 65536 == 0)
		set->trace = reallocate(set->trace, set->n_trace + 65536, sizeof(tuple));
	set->trace[set->n_trace++] = tuple;
}

/* Read a number after the punctuation at *text, which becomes NULL if there is none in range. */
static uint32_t field(const char **text, uint32_t max)
{
	char *end;

	if (!*text)
		return 0;
	*text += strspn(*text, "@./: \t");

	unsigned long value = strtoul(*text, &end, strncmp(*text, "0x", 2) ? 10 : 16);

	*text = isdigit((unsigned char)**text) && value <= max ? end : NULL;
	return (uint32_t)value;
}

static uint32_t address_field(const char **text)
{
	uint32_t address = 0;

	for (int i = 0; i < 4; i++)
		address = address << 8 | field(text, UINT8_MAX);
	return address;
}

static bool parse_rule(struct ruleset *set, const char *text)
{
	struct rule rule = {0};

	if (*text != '@')
		return false;
	rule.src = address_field(&text);
	rule.src_bits = (uint8_t)field(&text, 32);
	rule.dst = address_field(&text);
	rule.dst_bits = (uint8_t)field(&text, 32);
	for (int i = 0; i < 2; i++)
		rule.sport[i] = (uint16_t)field(&text, UINT16_MAX);
	for (int i = 0; i < 2; i++)
		rule.dport[i] = (uint16_t)field(&text, UINT16_MAX);
	rule.proto = (int16_t)field(&text, UINT8_MAX);
	if (field(&text, UINT8_MAX) == 0)
		rule.proto = -1;
	if (!text || rule.sport[0] > rule.sport[1] || rule.dport[0] > rule.dport[1])
		return false;
	add_rule(set, rule);
	return true;
}

static bool parse_header(struct ruleset *set, const char *text)
{
	struct tuple tuple;

	tuple.src = field(&text, UINT32_MAX);
	tuple.dst = field(&text, UINT32_MAX);
	tuple.sport = (uint16_t)field(&text, UINT16_MAX);
	tuple.dport = (uint16_t)field(&text, UINT16_MAX);
	tuple.proto = (uint8_t)field(&text, UINT8_MAX);
	if (text)
		add_header(set, tuple);
	return text != NULL;
}

static void read_lines(struct ruleset *set, const char *stem,
                       bool (*parse)(struct ruleset *set, const char *text), const char *form)
{
	char path[PATH_MAX + 4];
	char line[512];
	uint32_t parsed = 0;
	int status;

	snprintf(path, sizeof(path), "%s%s", stem, access(stem, F_OK) ? ".gz" : "");

	gzFile file = gzopen(path, "re");

	if (!file)
		die(EXIT_USAGE, "%s[.gz]: %s: check --classbench and --sets", stem,
		    strerror(errno));
	for (uint32_t number = 1; gzgets(file, line, sizeof(line)); number++) {
		if (!line[strspn(line, " \t\r\n")])
			continue;
		if (!parse(set, line))
			die(EXIT_USAGE, "%s:%u: expected '%s'", path, number, form);
		parsed++;
	}

	const char *message = gzerror(file, &status);

	if (status != Z_OK)
		die(EXIT_USAGE, "%s", message);
	if (!parsed)
		die(EXIT_USAGE, "%s: the file is empty", path);
	gzclose(file);
}

void ruleset_read_rules(struct ruleset *set, const char *folder, const char *name)
{
	char stem[PATH_MAX];

	*set = (struct ruleset){0};
	snprintf(stem, sizeof(stem), "%s/%s", folder, name);
	read_lines(set, stem, parse_rule, "@SRC/LEN DST/LEN LOW : HIGH LOW : HIGH PROTO/MASK");
}

void ruleset_read(struct ruleset *set, const char *folder, const char *name)
{
	char stem[PATH_MAX];

	ruleset_read_rules(set, folder, name);
	snprintf(stem, sizeof(stem), "%s/%s_trace", folder, name);
	read_lines(set, stem, parse_header, "SRC DST SPORT DPORT PROTO");
	find_matches(set);
}

static uint32_t draw(uint64_t *state, uint64_t below)
{
	return (uint32_t)(mix(++*state) % below);
}

/* Addresses cluster in a few sites, so that prefixes nest and rules overlap. */
static uint32_t invent_address(uint64_t *state)
{
	uint32_t site = (uint32_t)mix(1 + draw(state, 64)) & 0xffff0000;

	return site | draw(state, 1 << 16);
}

static void invent_ports(uint64_t *state, uint32_t any_in_8, uint16_t range[2])
{
	uint32_t kind = draw(state, 8) < any_in_8 ? 0 : 1 + draw(state, 6);

	range[0] = (uint16_t)(kind == 0 ? 0 : kind == 1 ? 1024 : draw(state, 10000));
	range[1] =
		(uint16_t)(kind <= 1 ? UINT16_MAX : range[0] + (kind == 2 ? draw(state, 200) : 0));
}

static uint16_t port_within(uint64_t *state, const uint16_t range[2])
{
	return (uint16_t)(range[0] + draw(state, range[1] - range[0] + 1u));
}

void ruleset_invent_sized(struct ruleset *set, uint64_t seed, uint32_t rules, uint32_t headers)
{
	static const uint8_t lengths[] = {32, 32, 32, 32, 30, 28, 27, 24, 24, 24, 22, 20, 16, 8, 0};
	static const int16_t protos[] = {6, 6, 6, 6, 17, 17, 1, -1};
	uint64_t state = seed << 32;

	*set = (struct ruleset){0};
	while (set->n_rules < rules) {
		struct rule rule = {.src = invent_address(&state)};

		rule.dst = invent_address(&state);
		rule.src_bits = lengths[draw(&state, sizeof(lengths))];
		rule.dst_bits = lengths[draw(&state, sizeof(lengths))];
		rule.proto = protos[draw(&state, 8)];
		invent_ports(&state, 7, rule.sport);
		invent_ports(&state, 2, rule.dport);
		/* A broad rule would hide most of those behind it. */
		if (rule.src_bits + rule.dst_bits >= 28)
			add_rule(set, rule);
	}
	while (set->n_trace < headers) {
		const struct rule *rule = &set->rules[draw(&state, set->n_rules)];
		struct tuple tuple = {.proto =
		                              rule->proto < 0 ? IPPROTO_UDP : (uint8_t)rule->proto};

		tuple.src = rule->src | (draw(&state, UINT32_MAX) & ~mask(rule->src_bits));
		tuple.dst = rule->dst | (draw(&state, UINT32_MAX) & ~mask(rule->dst_bits));
		tuple.sport = port_within(&state, rule->sport);
		tuple.dport = port_within(&state, rule->dport);
		add_header(set, tuple);
	}
	find_matches(set);
}

void ruleset_invent(struct ruleset *set, uint64_t seed)
{
	ruleset_invent_sized(set, seed, SYNTHETIC_RULES, SYNTHETIC_HEADERS);
}

void ruleset_allow(struct ruleset *set, struct tuple *headers, uint32_t count)
{
	free(set->trace);
	free(set->matches);
	set->trace = headers;
	set->n_trace = count;
	find_matches(set);
	for (uint32_t i = 0; i < count; i++) {
		if (set->matches[i] < set->n_rules)
			set->rules[set->matches[i]].allow = true;
	}
}

void ruleset_free(struct ruleset *set)
{
	free(set->rules);
	free(set->trace);
	free(set->matches);
}

void ruleset_frames(const struct ruleset *set, struct frames *frames)
{
	for (uint32_t i = 0; i < set->n_trace; i++) {
		bool passes = set->matches[i] < set->n_rules && set->rules[set->matches[i]].allow;

		frame_write_headers(frames_add(frames, 64, passes), 64, &set->trace[i]);
	}
}

static void write_side(FILE *out, uint32_t address, uint32_t bits, const uint16_t ports[2])
{
	fprintf(out, "%u.%u.%u.%u/%u", address >> 24, address >> 16 & 255, address >> 8 & 255,
	        address & 255, bits);
	if (!is_all(ports))
		fprintf(out, " port %u-%u", ports[0], ports[1]);
}

FILE *rule_file_begin(struct rule_file *file)
{
	file->fd = memfd_create("rules", MFD_CLOEXEC);
	snprintf(file->path, sizeof(file->path), "/proc/self/fd/%d", file->fd);

	FILE *out = fopen(file->path, "we");

	if (!out)
		die(EXIT_FAILED, "cannot make a rule file: %s", strerror(errno));
	return out;
}

void rule_file_end(FILE *out)
{
	if (fclose(out))
		die(EXIT_FAILED, "cannot write a rule file: %s", strerror(errno));
}

void rules_write(const struct rule *rules, uint32_t count, FILE *out)
{
	for (const struct rule *rule = rules; rule < rules + count; rule++) {
		fputs(rule->allow ? "allow " : "drop ", out);
		if (rule->proto < 0)
			fputs("any from ", out);
		else
			fprintf(out, "%d from ", rule->proto);
		write_side(out, rule->src, rule->src_bits, rule->sport);
		fputs(" to ", out);
		write_side(out, rule->dst, rule->dst_bits, rule->dport);
		fputc('\n', out);
	}
}

struct rule_file rule_file_open(const struct rule *rules, uint32_t count)
{
	struct rule_file file;
	FILE *out = rule_file_begin(&file);

	rules_write(rules, count, out);
	rule_file_end(out);
	return file;
}

void rule_file_close(struct rule_file *file)
{
	close(file->fd);
}
