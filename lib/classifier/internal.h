/* SPDX-License-Identifier: BSD-3-Clause */

/* What the parts of the classifier's host half share. */
#ifndef WPL_CLASSIFIER_INTERNAL_H
#define WPL_CLASSIFIER_INTERNAL_H

#include "classifier/classifier.h"

struct wpl_bits {
	uint64_t value;
	uint64_t mask;
};

/* A rule on its way into the image. Only the first `words` of `word` are allocated. */
struct wpl_draft {
	uint64_t rank;
	struct wpl_range range[2];
	uint32_t list[2];
	uint32_t number; /* its place in the order of ranks */
	/* The bits that are the same in every key it matches: of a range, the ends' common prefix.
	 */
	struct wpl_bits word[WPL_CLASSIFY_MAX_WORDS];
};

/* An entry of a leaf before it has an address. What is below a guard follows it. */
struct wpl_node {
	const struct wpl_draft *draft; /* NULL: a guard */
	uint32_t size;                 /* itself and all below it */
	bool ends_leaf;
};

/* The trees before they have addresses. A link counts links from 0, or nodes from 1. */
struct wpl_forest {
	struct wpl_classify_tree trees[WPL_CLASSIFY_MAX_TREES];
	struct wpl_classify_link *links;
	size_t link_room;
	uint32_t n_links;
	struct wpl_node *nodes; /* leaf after leaf */
	size_t node_room;
	uint32_t n_nodes;
};

/* One of the entries of a planned rule. */
struct wpl_copy {
	uint32_t number;
	uint32_t at;
};

/* What edits need to know of an inserted entry, and lookups do not. */
struct wpl_entry_note {
	uint32_t summary;
	uint32_t table;
};

#define WPL_NO_TABLE UINT32_MAX
/* From 1 to 0: the entry matches nothing. */
#define WPL_EMPTY_RANGE 1u

/* A table under its number, which stays while its place in the image changes. */
struct wpl_table_note {
	uint64_t mask[WPL_CLASSIFY_MAX_WORDS];
	uint64_t salt;
	uint64_t best;
	uint32_t n_rules;
};

struct wpl_classifier {
	uint64_t random;
	uint64_t hash_key;
	uint32_t words;

	/* Until the image is written. */
	uint32_t n_drafts;
	uint8_t *draft_bytes;
	size_t draft_room;
	uint32_t *lists;
	size_t list_room;
	size_t list_words;
	struct wpl_forest forest;

	struct wpl_copy *copies; /* by rising number */
	uint32_t n_copies;

	struct wpl_table_note *tables;
	uint32_t *order; /* table numbers: those in use as in the image, then the free ones */
	uint32_t n_tables;
	uint32_t max_tables;
	uint32_t slot_bits;
	uint32_t max_inserted;
	struct wpl_entry_note *notes;
	uint32_t *free_entries; /* offsets */
	uint32_t n_free;
	uint64_t crowding;

	/* Offsets in the image. */
	uint32_t slots_at;
	uint32_t lists_at;
	uint32_t links_at;
	uint32_t planned_at;
	uint32_t inserted_at;
	uint32_t end_at;
	struct wpl_classify_image *image;
};

static inline void *wpl_classifier_at(const struct wpl_classifier *classifier, uint32_t offset)
{
	return (uint8_t *)classifier->image + (size_t)offset * 16;
}

/* classifier.c */
int wpl_draft_from_rule(struct wpl_draft *draft, const struct wpl_classifier_rule *rule,
                        uint32_t words);
/* The array with room for `needed` bytes, or NULL with the array as it was. */
void *wpl_classifier_grow(void *array, size_t *room, size_t needed);
/* Everything of an entry but its links, which become 0. */
void wpl_classifier_encode(const struct wpl_classifier *classifier, const struct wpl_draft *draft,
                           struct wpl_classify_entry *entry);
/* Copy the table at this place of `order` to the image, and return its offset. */
uint32_t wpl_classifier_write_table(struct wpl_classifier *classifier, uint32_t place);

/* forest.c: the drafts come in the order of their numbers, and are left in any. */
int wpl_forest_grow(struct wpl_forest *forest, const struct wpl_draft **drafts, uint32_t count,
                    uint32_t words);

/*
 * guards.c: arrange drafts, sorted by rank, as a leaf. Returns the number of nodes, which is below
 * twice `count`. Reorders `drafts`; `scratch` has room for as many.
 */
uint32_t wpl_classifier_arrange(const struct wpl_draft **drafts, const struct wpl_draft **scratch,
                                uint32_t count, uint32_t words, struct wpl_node *nodes);
/* The draft of the guard at `node`. */
void wpl_classifier_bound(const struct wpl_node *node, uint32_t words, struct wpl_draft *guard);

#endif
