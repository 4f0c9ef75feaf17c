/* SPDX-License-Identifier: BSD-3-Clause */

/* Five-tuple rules with a trace of headers: ClassBench's, or synthetic ones of the same form. */
#ifndef BENCH_RULESET_H
#define BENCH_RULESET_H

#include <stdio.h>

#include "frames.h"

struct rule {
	uint32_t src;
	uint32_t dst;
	uint8_t src_bits;
	uint8_t dst_bits;
	uint16_t sport[2]; /* first and last */
	uint16_t dport[2];
	int16_t proto; /* -1: any */
	bool allow;
};

struct ruleset {
	struct rule *rules;
	struct tuple *trace;
	uint32_t *matches; /* for each header its first rule, or n_rules, by linear search */
	uint32_t n_rules;
	uint32_t n_trace;
};

/* FOLDER/NAME and FOLDER/NAME_trace, with or without ".gz". Rules allow and drop by turns. */
void ruleset_read(struct ruleset *set, const char *folder, const char *name);

/* The same without the trace. */
void ruleset_read_rules(struct ruleset *set, const char *folder, const char *name);

void ruleset_invent(struct ruleset *set, uint64_t seed);

/* The same, of another size. */
void ruleset_invent_sized(struct ruleset *set, uint64_t seed, uint32_t rules, uint32_t headers);

/* Make the first rule that matches each of these headers allow it. It takes `headers`. */
void ruleset_allow(struct ruleset *set, struct tuple *headers, uint32_t count);

void ruleset_free(struct ruleset *set);

/* A frame of 64 bytes for each header. */
void ruleset_frames(const struct ruleset *set, struct frames *frames);

/* A rule with ports matches only TCP, UDP and SCTP. */
bool rule_has_ports(const struct rule *rule);

/* A file that exists only while it is open. */
struct rule_file {
	char path[32];
	int fd;
};

/* Open one, to be written until rule_file_end(). */
FILE *rule_file_begin(struct rule_file *file);
void rule_file_end(FILE *out);

/* The lines of a firewall file. */
void rules_write(const struct rule *rules, uint32_t count, FILE *out);

/* A firewall file, with a default of drop. */
struct rule_file rule_file_open(const struct rule *rules, uint32_t count);
void rule_file_close(struct rule_file *file);

#endif
