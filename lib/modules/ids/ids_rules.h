/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What the parts of the rule compiler share.
 *
 *   ids_load.c      files, refusals and the summary    ids_sets.c       addresses, ports, variables
 *   ids_parse.c     a rule's header and options        ids_payload.c    keywords that read bytes
 *   ids_checks.c    keywords on headers and flows      ids_gates.c      thresholds and xbits
 *   ids_classes.c   classification.config              ids_program.c    from options to a program
 *   ids_groups.c    how rules are found                ids_alert.c      EVE
 *
 * A function that returns false has refused the rule, and left the cause in `why`.
 */
#ifndef WPL_IDS_RULES_H
#define WPL_IDS_RULES_H

#include <warpline/module.h>

#include "ids_image.h"
#include "ids_store.h"
#include "text/parse.h"

#define WPL_IDS_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define WPL_IDS_MAX_CLAUSES 24u

/* The literal by which a rule is found. */
struct wpl_ids_pattern {
	uint32_t text; /* in the image */
	uint32_t len;  /* 0: none */
	uint32_t offset;
	uint32_t depth;
	uint32_t nocase;
};

/* What an alert says of its rule. Strings are offsets in `texts`. */
struct wpl_ids_label {
	uint32_t gid;
	uint32_t sid;
	uint32_t rev;
	uint32_t severity;
	uint32_t message;
	uint32_t category;
	uint32_t metadata; /* "key value" pairs between commas */
	uint32_t target;   /* 0, or 1 + the end that is attacked */
};

/* A rule that has been accepted. */
struct wpl_ids_entry {
	struct wpl_ids_rule rule;
	struct wpl_ids_label label;
	struct wpl_ids_screen screen;
	struct wpl_ids_pattern pattern;
	uint32_t arrival;
	uint8_t source;     /* of the group that finds it */
	uint8_t phases;     /* a bit for each phase of a unit in which it runs */
	uint8_t flow_order; /* rules that write a flow's marks run before those that read them */
	bool needs_payload;
};

struct wpl_ids_compiler {
	const struct wpl_build *build;
	struct wpl_ids_vector image;
	struct wpl_ids_vector entries;
	struct wpl_ids_vector texts;
	struct wpl_ids_vector classes; /* struct wpl_ids_class */
	struct wpl_ids_vector filters; /* what threshold.config says, for each gid and sid */
	struct wpl_ids_map variables;  /* to offsets in `texts` */
	struct wpl_ids_map shared;     /* the text of a set or an expression, to its offset */
	struct wpl_ids_map class_names;
	struct wpl_ids_map sids;
	struct wpl_ids_map mark_names; /* a hash, to the name in `texts` */
	struct wpl_ids_map marks_written;
	uint64_t buffers; /* that any rule reads */
	uint32_t refused;
	uint32_t set_aside;
	uint32_t list_items; /* read so far, with those of a variable at each use */
	uint32_t syntax;
	bool strict;
	bool past_limit; /* so that the next refusal ends the load */
	bool prevents;
	bool verdicts_need_gates;
};

enum wpl_ids_syntax {
	WPL_IDS_SYNTAX_AUTO,
	WPL_IDS_SYNTAX_SURICATA,
	WPL_IDS_SYNTAX_SNORT3,
};

struct wpl_ids_class {
	uint32_t description;
	uint32_t priority;
};

struct wpl_ids_step {
	struct wpl_ids_op op;
	uint8_t clause; /* of an op that reads bytes */
	bool fast;      /* marked fast_pattern */
	bool placed;    /* a content with a modifier of place */
	bool fickle;
	bool anchored;
};

struct wpl_ids_clause {
	uint8_t source;
	bool transformed;
};

/* A rule while it is being read. */
struct wpl_ids_draft {
	struct wpl_ids_compiler *compiler;
	struct wpl_why why;
	const char *keyword; /* being read */
	struct wpl_ids_entry entry;
	struct wpl_ids_step steps[WPL_IDS_MAX_OPS];
	struct wpl_ids_clause clauses[WPL_IDS_MAX_CLAUSES];
	const char *variables[WPL_IDS_MAX_VARIABLES];
	struct wpl_ids_step *content; /* the last one */
	uint32_t n_steps;
	uint32_t n_clauses;
	uint32_t n_variables;
	int sticky;           /* the clause that a buffer keyword opened, or -1 */
	enum wpl_proto proto; /* whose parser it needs */
	uint8_t directions;   /* that its buffers exist in */
	bool snort3;
	bool sticky_unused;
	bool has_priority;
	bool has_flow;
	bool serves_files; /* its `service` option has http or smtp */
};

/* ---- ids_load.c ---- */

/* Read the files and folders that the build names. Returns 0, or the build's error. */
int wpl_ids_load(struct wpl_ids_compiler *compiler);

/* Call `take` for each line of a file of settings. */
int wpl_ids_read_lines(struct wpl_ids_compiler *compiler, const char *path,
                       bool (*take)(struct wpl_ids_compiler *, char *line, struct wpl_why *));

/* ---- ids_parse.c ---- */

enum wpl_ids_outcome {
	WPL_IDS_ACCEPTED,
	WPL_IDS_REFUSED,
	WPL_IDS_SET_ASIDE,
	WPL_IDS_NOT_A_RULE,
};

bool wpl_ids_starts_rule(const char *line);

/* Fills in draft->entry, of which a refused rule has at least the sid, if it can be found. */
enum wpl_ids_outcome wpl_ids_parse(struct wpl_ids_draft *draft, char *line);

struct wpl_ids_keyword {
	const char *name;
	bool (*parse)(struct wpl_ids_draft *draft, char *value, uint32_t variant);
	uint32_t variant;
	enum {
		WPL_IDS_VALUE,
		WPL_IDS_NO_VALUE,
		WPL_IDS_MAYBE_VALUE
	} takes;
};

/* Tables that end in a null name. */
extern const struct wpl_ids_keyword wpl_ids_payload_keywords[];
extern const struct wpl_ids_keyword wpl_ids_byte_keywords[];
extern const struct wpl_ids_keyword wpl_ids_check_keywords[];
extern const struct wpl_ids_keyword wpl_ids_gate_keywords[];

/* NULL if the rule is too long. */
struct wpl_ids_step *wpl_ids_add(struct wpl_ids_draft *draft, struct wpl_ids_op op);

/* The rule reads what this parser yields. */
bool wpl_ids_need_parser(struct wpl_ids_draft *draft, enum wpl_proto proto);

/* The flow stage's number for a protocol as rules name it, or 0. */
uint16_t wpl_ids_app(const char *name);

/* ---- ids_words.c ---- */

char *wpl_ids_trim(char *text);

/* Cut off the text before the next separator, and trim it. NULL at the end. */
char *wpl_ids_item(char **cursor, char separator);

/* Step over this word or sign, and the spaces behind it, if the text begins with it. */
bool wpl_ids_skip(char **text, const char *prefix);

/* Take off the quotes, if there are any. */
char *wpl_ids_unquote(char *text);

/* The place of the word in a list that ends in NULL, or -1. */
int wpl_ids_choice(const char *word, const char *const *choices);

/* Decimal, or hexadecimal behind 0x. The word may be NULL. */
bool wpl_ids_number(const char *word, const char *what, int64_t min, int64_t max, int64_t *value,
                    struct wpl_why *why);

/* N, <N, >N, <=N, >=N, !N, N<>M or N<=>M, as an op's `data`, `size` and WPL_IDS_NOT. */
bool wpl_ids_range(struct wpl_ids_draft *draft, char *text, uint32_t max, struct wpl_ids_op *op);

uint32_t wpl_ids_keep_text(struct wpl_ids_compiler *compiler, const char *text);

/* The number by which a flowbit, a flowint or an xbit is known, whatever other rules are loaded. */
bool wpl_ids_mark_name(struct wpl_ids_draft *draft, const char *name, uint32_t *hash);

/* ---- ids_sets.c ---- */

/* Suricata's defaults, and then lines of NAME=VALUE. */
bool wpl_ids_define_variables(struct wpl_ids_compiler *compiler, const char *lines,
                              struct wpl_why *why);

/* Compile a list of addresses or ports into the image. */
bool wpl_ids_set(struct wpl_ids_compiler *compiler, const char *text, bool ports, uint32_t *offset,
                 struct wpl_why *why);

/* ---- ids_payload.c ---- */

bool wpl_ids_buffer_keyword(struct wpl_ids_draft *draft, const struct wpl_buffer_keyword *keyword,
                            char *value);

/* Add an op to the clause that it continues. */
struct wpl_ids_step *wpl_ids_add_reader(struct wpl_ids_draft *draft, struct wpl_ids_op op);

/* ---- ids_bytes.c ---- */

/* A number, or the name of a variable, which sets `operand` in op->varies. */
bool wpl_ids_operand(struct wpl_ids_draft *draft, const char *word, int64_t min, int64_t max,
                     struct wpl_ids_op *op, enum wpl_ids_operand operand, int64_t *value);

/* ---- ids_gates.c ---- */

int wpl_ids_read_thresholds(struct wpl_ids_compiler *compiler, const char *path);

/* Add to a rule what that file says of it. */
bool wpl_ids_apply_thresholds(struct wpl_ids_draft *draft);

/* ---- ids_classes.c ---- */

/* From the file, or with NULL the built-in table. A later definition replaces an earlier one. */
int wpl_ids_read_classes(struct wpl_ids_compiler *compiler, const char *path);

/* ---- ids_program.c ---- */

/* Check the rule as a whole, choose its literal, and write its program to the image. */
bool wpl_ids_finish(struct wpl_ids_draft *draft);

/* ---- ids_groups.c ---- */

/* Put the entries in order, and write them and their groups. Returns 0 or a negative errno. */
int wpl_ids_link(struct wpl_ids_compiler *compiler, struct wpl_ids_image *header);

/* ---- ids_alert.c ---- */

/* What the stage keeps on the host. */
struct wpl_ids_host {
	struct wpl_ids_label *labels;
	char *texts;
	void *tracker_memory; /* with image->host_gates: buckets, once aligned */
	uint64_t counts[WPL_IDS_N_COUNTERS];
};

void wpl_ids_format_event(const struct wpl_compiled *stage, const struct wpl_event *event,
                          FILE *out);

#endif
