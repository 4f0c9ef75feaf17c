/* SPDX-License-Identifier: BSD-3-Clause */

/* A parsed regular expression. Flags are already applied: a caseless letter is a set of two. */
#ifndef WPL_REGEX_TREE_H
#define WPL_REGEX_TREE_H

#include "regex.h"

enum wpl_node_kind {
	WPL_NODE_SET,
	WPL_NODE_SEQUENCE, /* of no children, too */
	WPL_NODE_CHOICE,
	WPL_NODE_REPEAT,
	WPL_NODE_ASSERT,
	WPL_NODE_CAPTURE,
	WPL_NODE_REFERENCE,
	WPL_NODE_ATOMIC,
	WPL_NODE_AHEAD,
	WPL_NODE_BEHIND, /* its child is a choice, each branch of a fixed length */
};

struct wpl_node {
	enum wpl_node_kind kind;
	struct wpl_node *child;
	struct wpl_node *next;
	struct wpl_node *older;  /* all of the tree's nodes are on this list */
	struct wpl_byte_set set; /* SET */
	uint32_t min, max;       /* REPEAT */
	enum wpl_regex_greed greed;
	uint32_t truth;   /* ASSERT: WPL_REGEX_BETWEEN() bits */
	uint32_t group;   /* CAPTURE, REFERENCE: from 1 */
	const char *name; /* CAPTURE, REFERENCE: in the pattern, or NULL */
	uint32_t name_length;
	bool referenced;            /* CAPTURE */
	bool caseless;              /* REFERENCE */
	bool negated;               /* AHEAD, BEHIND */
	uint32_t shortest, longest; /* of what it matches; they stop at WPL_REGEX_UNBOUNDED */
};

struct wpl_tree {
	struct wpl_node *root;
	struct wpl_node *newest;
	uint32_t groups;
	bool anchored; /* a match can begin only where the search does */
	bool regular;  /* no reference, lookaround or atomic part */
};

/* The tree points into the pattern. Free it whether or not this succeeds. */
bool wpl_tree_parse(struct wpl_tree *tree, const char *pattern, size_t length, uint32_t flags,
                    struct wpl_why *why);

/* The parser's last step: bind the references, and fill in lengths, `anchored` and `regular`. */
bool wpl_tree_study(struct wpl_tree *tree, struct wpl_why *why);

void wpl_tree_free(struct wpl_tree *tree);

/* The truth table of an assertion that holds after any of `before` and before any of `after`. */
static inline uint32_t wpl_truth_of(uint32_t before, uint32_t after)
{
	uint32_t truth = 0;

	for (uint32_t side = 0; side < WPL_SIDE_LAST_NEWLINE; side++)
		if (before >> side & 1)
			truth |= after << side * WPL_N_SIDES;
	return truth;
}

#define WPL_SIDE(name) (1u << WPL_SIDE_##name)
#define WPL_ANY_SIDE ((1u << WPL_N_SIDES) - 1)

static inline void wpl_byte_set_add(struct wpl_byte_set *set, uint32_t low, uint32_t high)
{
	for (uint32_t byte = low; byte <= high; byte++)
		set->words[byte / 32] |= 1u << byte % 32;
}

static inline void wpl_byte_set_join(struct wpl_byte_set *set, const struct wpl_byte_set *other)
{
	for (uint32_t i = 0; i < 8; i++)
		set->words[i] |= other->words[i];
}

static inline void wpl_byte_set_invert(struct wpl_byte_set *set)
{
	for (uint32_t i = 0; i < 8; i++)
		set->words[i] = ~set->words[i];
}

/* Add the other case of each letter. Capitals are in word 2, small letters in word 3. */
static inline void wpl_byte_set_fold(struct wpl_byte_set *set)
{
	uint32_t letters = (set->words[2] | set->words[3]) & 0x07fffffe;

	set->words[2] |= letters;
	set->words[3] |= letters;
}

#endif
