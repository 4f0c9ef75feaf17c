/* SPDX-License-Identifier: BSD-3-Clause */

/* What the parts of the classifier's host half share. */
#ifndef WPL_CLASSIFIER_INTERNAL_H
#define WPL_CLASSIFIER_INTERNAL_H

#include "classifier/classifier.h"

/* A rule on its way into the image. Only the first `words` of `word` are allocated. */
struct wpl_draft {
	uint64_t rank;
	struct wpl_range range[2];
	uint32_t list[2];
	uint32_t table;
	/* The bits that are the same in every key it matches: of a range, the ends' common prefix.
	 */
	struct {
		uint64_t value;
		uint64_t mask;
	} word[WPL_CLASSIFY_MAX_WORDS];
};

/* An element of a chain, or of a tree in depth-first order, before it has an address. */
struct wpl_node {
	const struct wpl_draft
		*draft; /* NULL: a guard or, with nothing below it, the exit of a tree */
	uint32_t size;  /* itself and all below it */
};

/* What edits need to know of an entry, and lookups do not. */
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
	uint32_t words;
	uint64_t random;
	uint64_t hash_key;

	/* Until the image is written. */
	uint8_t *draft_bytes;
	size_t draft_room;
	uint32_t n_drafts;
	uint32_t *lists;
	size_t list_room;
	size_t list_words;
	struct wpl_node *nodes; /* the chains, slot after slot */
	uint32_t *chain_ends;   /* in `nodes`, for each slot */

	struct wpl_table_note *tables;
	uint32_t *order; /* table numbers: those in use as in the image, then the free ones */
	uint32_t n_tables;
	uint32_t max_tables;
	uint32_t slot_bits;
	struct wpl_entry_note *notes;
	uint32_t max_entries;
	uint32_t *free_entries; /* offsets */
	uint32_t n_free;

	/* Offsets in the image. */
	uint32_t slots_at;
	uint32_t lists_at;
	uint32_t entries_at;
	uint32_t end_at;
	struct wpl_classify_image *image;
};

/* Longer chains become trees. */
#define WPL_LONGEST_CHAIN 8u

static inline void *wpl_classifier_at(const struct wpl_classifier *classifier, uint32_t offset)
{
	return (uint8_t *)classifier->image + (size_t)offset * 16;
}

static inline struct wpl_entry_note *wpl_classifier_note(const struct wpl_classifier *classifier,
                                                         uint32_t offset)
{
	return &classifier->notes[(offset - classifier->entries_at) /
	                          WPL_CLASSIFY_ENTRY_UNITS(classifier->words)];
}

static inline bool wpl_draft_fits(const struct wpl_draft *draft, const uint64_t *mask,
                                  uint32_t words)
{
	for (uint32_t i = 0; i < words; i++)
		if (mask[i] & ~draft->word[i].mask)
			return false;
	return true;
}

static inline uint64_t wpl_draft_hash(const struct wpl_draft *draft, const uint64_t *mask,
                                      uint32_t words, uint64_t hash_key, uint64_t salt)
{
	uint64_t key[WPL_CLASSIFY_MAX_WORDS] = {0};

	for (uint32_t i = 0; i < words; i++)
		key[i] = draft->word[i].value;
	return wpl_classify_hash(key, mask, words, hash_key, salt);
}

/* classifier.c */
int wpl_draft_from_rule(struct wpl_draft *draft, const struct wpl_classifier_rule *rule,
                        uint32_t words);
uint64_t wpl_classifier_random(struct wpl_classifier *classifier);
/* Everything of an entry but its links, which become 0. */
void wpl_classifier_encode(const struct wpl_classifier *classifier, const struct wpl_draft *draft,
                           struct wpl_classify_entry *entry);
/* Copy the table at this place of `order` to the image, and return its offset. */
uint32_t wpl_classifier_write_table(struct wpl_classifier *classifier, uint32_t place);

/* plan.c: set `tables` and `n_tables`, and each draft's table. The drafts are sorted by rank. */
int wpl_classifier_choose_tables(struct wpl_classifier *classifier,
                                 struct wpl_draft *const *drafts);

/*
 * tree.c: arrange drafts, sorted by rank, as a chain or a tree. Returns the number of nodes, which
 * is at most twice `count`. Reorders `drafts`; `scratch` has room for as many.
 */
uint32_t wpl_classifier_arrange(const struct wpl_draft **drafts, const struct wpl_draft **scratch,
                                uint32_t count, uint32_t words, struct wpl_node *nodes);
/* The draft of the guard at `node`. */
void wpl_classifier_bound(const struct wpl_node *node, uint32_t words, struct wpl_draft *guard);

#endif
