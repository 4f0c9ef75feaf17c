/* SPDX-License-Identifier: BSD-3-Clause */

/* Grows the trees, one after the other, each from the rules that the one before could not place. */
#include <errno.h>
#include <stdlib.h>

#include "classifier/cut.h"

#define LEAF_RULES 3u
#define GROWTH 8.0f /* entries that a tree may spend on a rule, on average */
#define MAX_DEPTH 8u

struct grower {
	struct wpl_forest *forest;
	uint32_t words;
	uint64_t best;   /* in the present tree */
	bool *passed_on; /* by the draft's number: it goes to the next tree */
	const struct wpl_draft **scratch;
	struct wpl_cutter cutter;
};

/* Rules in the order of their ranks. */
struct group {
	const struct wpl_draft **drafts;
	uint32_t count;
};

/* A group dealt out to the children of a cut. */
struct deal {
	const struct wpl_draft **placed; /* child after child */
	size_t *starts;                  /* in `placed`, for each child and after the last */
	struct group wide;               /* in every child */
};

static int grow(struct grower *grower, struct group group, uint32_t depth, float growth,
                struct wpl_classify_link *link);

/* Keep either the rules that were passed on or the others. */
static void sift(const struct grower *grower, struct group *group, bool passed_on)
{
	uint32_t kept = 0;

	for (uint32_t i = 0; i < group->count; i++)
		if (grower->passed_on[group->drafts[i]->number] == passed_on)
			group->drafts[kept++] = group->drafts[i];
	group->count = kept;
}

static int add_leaf(struct grower *grower, struct group group, struct wpl_classify_link *link)
{
	struct wpl_forest *forest = grower->forest;
	size_t most = forest->n_nodes + 2 * (size_t)group.count;
	struct wpl_node *nodes;

	*link = (struct wpl_classify_link){0};
	if (!group.count)
		return 0;
	if (most > WPL_CLASSIFY_LINK)
		return -E2BIG;
	nodes = wpl_classifier_grow(forest->nodes, &forest->node_room, most * sizeof(*nodes));
	if (!nodes)
		return -ENOMEM;
	forest->nodes = nodes;
	if (group.drafts[0]->rank < grower->best)
		grower->best = group.drafts[0]->rank;
	link->at = forest->n_nodes + 1;
	forest->n_nodes += wpl_classifier_arrange(group.drafts, grower->scratch, group.count,
	                                          grower->words, nodes + forest->n_nodes);
	nodes[forest->n_nodes - 1].ends_leaf = true;
	return 0;
}

static int deal_out(struct grower *grower, struct group group, const struct wpl_cut *cut,
                    struct deal *deal)
{
	size_t *starts = deal->starts = calloc((size_t)cut->mask + 3, sizeof(*starts));

	deal->wide.drafts = calloc(group.count + 1, sizeof(struct wpl_draft *));
	if (!starts || !deal->wide.drafts)
		return -ENOMEM;
	for (uint32_t i = 0; i < group.count; i++) {
		const struct wpl_draft *draft = group.drafts[i];
		struct wpl_spot spot = wpl_cut_spot(cut, draft->word[cut->word]);

		if (wpl_cut_places(cut, spot)) {
			WPL_EACH_CHILD(child, spot)
				starts[child + 2]++;
		} else if (cut->keeps_wide && deal->wide.count < WPL_MAX_WIDE_RULES) {
			deal->wide.drafts[deal->wide.count++] = draft;
		} else {
			grower->passed_on[draft->number] = true;
		}
	}
	for (uint32_t child = 0; child <= cut->mask; child++)
		starts[child + 2] += starts[child + 1];
	deal->placed = calloc(starts[cut->mask + 2] + 1, sizeof(struct wpl_draft *));
	if (!deal->placed)
		return -ENOMEM;
	for (uint32_t i = 0; i < group.count; i++) {
		struct wpl_spot spot = wpl_cut_spot(cut, group.drafts[i]->word[cut->word]);

		if (wpl_cut_places(cut, spot))
			WPL_EACH_CHILD(child, spot)
				deal->placed[starts[child + 1]++] = group.drafts[i];
	}
	return 0;
}

static struct group own_rules(const struct deal *deal, uint32_t child)
{
	return (struct group){deal->placed + deal->starts[child],
	                      (uint32_t)(deal->starts[child + 1] - deal->starts[child])};
}

/* Whether the child has the rules of the one before it, as below a short prefix. */
static bool repeats(const struct deal *deal, uint32_t child)
{
	struct group own = own_rules(deal, child), before = own_rules(deal, child - !!child);

	return child && own.count == before.count &&
	       !memcmp(own.drafts, before.drafts, own.count * sizeof(struct wpl_draft *));
}

static struct group merge(struct group a, struct group b, const struct wpl_draft **into)
{
	for (uint32_t i = 0, j = 0; i + j < a.count + b.count;) {
		const struct wpl_draft **next = &into[i + j];

		if (j == b.count || (i < a.count && a.drafts[i]->number < b.drafts[j]->number))
			*next = a.drafts[i++];
		else
			*next = b.drafts[j++];
	}
	return (struct group){into, a.count + b.count};
}

/* The children's links go where `parent` points. The group's array is free for their rules. */
static int grow_children(struct grower *grower, struct group group, const struct deal *deal,
                         struct wpl_classify_link parent, uint32_t depth, float growth)
{
	struct wpl_classify_link bare, link = {0};
	size_t copies = deal->wide.count;
	int error;

	for (uint32_t child = 0; child <= parent.mask; child++)
		if (own_rules(deal, child).count && !repeats(deal, child))
			copies += own_rules(deal, child).count + deal->wide.count;
	if (copies > group.count)
		growth *= (float)group.count / (float)copies;

	error = grow(grower, merge(deal->wide, (struct group){0}, group.drafts), depth, growth,
	             &bare);
	for (uint32_t child = 0; child <= parent.mask && !error; child++) {
		struct group own = own_rules(deal, child);

		if (!own.count)
			link = bare;
		else if (!repeats(deal, child))
			error = grow(grower, merge(own, deal->wide, group.drafts), depth, growth,
			             &link);
		grower->forest->links[parent.at + child] = link;
	}
	return error;
}

static int add_links(struct wpl_forest *forest, uint32_t count)
{
	struct wpl_classify_link *links;

	if (forest->n_links + count > WPL_CLASSIFY_LINK)
		return -E2BIG;
	links = wpl_classifier_grow(forest->links, &forest->link_room,
	                            ((size_t)forest->n_links + count) * sizeof(*links));
	if (!links)
		return -ENOMEM;
	forest->links = links;
	forest->n_links += count;
	return 0;
}

/* Make a subtree. This spoils the group's array. */
static int grow(struct grower *grower, struct group group, uint32_t depth, float growth,
                struct wpl_classify_link *link)
{
	struct wpl_cut cut = {0};
	struct deal deal = {0};
	int error;

	sift(grower, &group, false);
	if (group.count > LEAF_RULES && depth < MAX_DEPTH)
		cut = wpl_cut_choose(&grower->cutter, group.drafts, group.count, grower->words,
		                     growth);
	if (!cut.mask)
		return add_leaf(grower, group, link);

	*link = (struct wpl_classify_link){grower->forest->n_links, cut.mask, cut.shift, cut.word};
	error = add_links(grower->forest, cut.mask + 1u);
	if (!error)
		error = deal_out(grower, group, &cut, &deal);
	if (!error)
		error = grow_children(grower, group, &deal, *link, depth + 1, growth);
	free(deal.placed);
	free(deal.starts);
	free(deal.wide.drafts);
	return error;
}

static int by_best(const void *left, const void *right)
{
	uint64_t a = ((const struct wpl_classify_tree *)left)->best;
	uint64_t b = ((const struct wpl_classify_tree *)right)->best;

	return (a > b) - (a < b);
}

static int grow_trees(struct grower *grower, struct group left, const struct wpl_draft **copy)
{
	struct wpl_classify_tree *trees = grower->forest->trees;

	for (uint32_t i = 0; i < WPL_CLASSIFY_MAX_TREES; i++) {
		/* The last is one leaf, so it passes nothing on. */
		uint32_t depth = i + 1 < WPL_CLASSIFY_MAX_TREES ? 0 : MAX_DEPTH;
		int error;

		for (uint32_t j = 0; j < left.count; j++) {
			copy[j] = left.drafts[j];
			grower->passed_on[copy[j]->number] = false;
		}
		grower->best = WPL_CLASSIFY_MISS;
		error = grow(grower, (struct group){copy, left.count}, depth, GROWTH,
		             &trees[i].root);
		if (error)
			return error;
		trees[i].best = grower->best;
		sift(grower, &left, true);
	}
	qsort(trees, WPL_CLASSIFY_MAX_TREES, sizeof(*trees), by_best);
	return 0;
}

int wpl_forest_grow(struct wpl_forest *forest, const struct wpl_draft **drafts, uint32_t count,
                    uint32_t words)
{
	struct grower *grower = calloc(1, sizeof(*grower));
	const struct wpl_draft **arrays = calloc(2 * (size_t)count + 1, sizeof(struct wpl_draft *));
	bool *passed_on = calloc(count + 1, sizeof(*passed_on));
	int error = -ENOMEM;

	if (grower && arrays && passed_on) {
		grower->forest = forest;
		grower->words = words;
		grower->passed_on = passed_on;
		grower->scratch = arrays + count;
		error = grow_trees(grower, (struct group){drafts, count}, arrays);
	}
	free(grower);
	free(arrays);
	free(passed_on);
	return error;
}
