/* SPDX-License-Identifier: BSD-3-Clause */

/* The host's side of the flow table: it carries out commands on the image, and reads the counts. */
#ifndef WPL_OPENFLOW_TABLE_H
#define WPL_OPENFLOW_TABLE_H

#include <warpline/module.h>

#include "classifier/classifier.h"
#include "openflow_flow.h"

#define WPL_OF_MAX_FLOWS (1u << 24)
/* How often a file's commands may look at other flows than their own. */
#define WPL_OF_MAX_LOOKS 200000000u

/* What the image does not say of a flow. */
struct wpl_openflow_note {
	struct wpl_openflow_match match;
	uint64_t cookie;
	char *text;    /* its match, a zero, and its actions; NULL: the record is free */
	uint32_t next; /* + 1: in its bucket, or among the free */
	uint16_t priority;
	bool retired; /* it has expired, and left the classifier */
};

struct wpl_openflow_table {
	struct wpl_openflow_image *image; /* the engine frees it */
	size_t image_bytes;
	struct wpl_classifier *classifier;
	struct wpl_openflow_note *notes;
	uint32_t *buckets; /* flow + 1, by a hash of priority and match */
	uint32_t bucket_mask;
	uint32_t max_flows;
	uint32_t n_used; /* records that have had a flow */
	uint32_t n_flows;
	uint32_t n_timed;
	uint32_t free_flow; /* + 1 */
	uint32_t max_steps;
	uint32_t steps_used;
	uint32_t n_steps;
	uint32_t free_step;
	uint32_t serial;
	uint32_t most_outputs; /* that a flow has had */
	uint32_t tidied;       /* the flows before this one, in the present round */
};

/* A table at work. `edit` is NULL while the image is first made. */
struct wpl_openflow_change {
	struct wpl_openflow_table *table;
	const struct wpl_build *build;
	struct wpl_edit *edit;
	uint64_t looks;
	struct wpl_why why;
};

struct wpl_openflow_room {
	uint32_t flows;
	uint32_t steps; /* beyond each flow's first */
	uint32_t patterns;
};

/* 0 or a negative errno. Either way, the image is the caller's to free. */
int wpl_openflow_table_init(struct wpl_openflow_table *table, struct wpl_openflow_room room);
void wpl_openflow_table_free(struct wpl_openflow_table *table);

/* False with the reason in change->why. An add that fails changes no flow. */
bool wpl_openflow_apply(struct wpl_openflow_change *change,
                        const struct wpl_openflow_command *command);

/* Look at some of the flows, and spare lookups those that packets have found expired. */
void wpl_openflow_tidy(struct wpl_openflow_change *change);

/* openflow_survey.c */

#define WPL_OF_FLOWS_PER_READ 16384u

/* The data path's time. 0 or a negative errno. */
int wpl_openflow_read_clock(const struct wpl_build *build, const struct wpl_openflow_table *table,
                            struct wpl_openflow_clock *clock);

struct wpl_openflow_sighting {
	uint32_t number;
	struct wpl_openflow_use use;
	uint64_t age_ns;
	bool expired;
};

/* Show `visit` each flow from number `first` to before `end`. 0 or a negative errno. */
int wpl_openflow_survey(const struct wpl_build *build, const struct wpl_openflow_table *table,
                        uint32_t first, uint32_t end,
                        void (*visit)(void *user, const struct wpl_openflow_sighting *flow),
                        void *user);

/* Write the flows that have not expired, as `ovs-ofctl dump-flows` would. */
int wpl_openflow_dump(const struct wpl_build *build, const struct wpl_openflow_table *table,
                      FILE *out);

int wpl_openflow_hits(const struct wpl_build *build, const struct wpl_openflow_table *table,
                      struct wpl_rule_hits *hits, uint32_t max);

#endif
