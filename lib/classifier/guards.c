/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Nests the rules of a leaf that has too many under guards: a hierarchy of bounding boxes.
 *
 * Each rule is in it once, so its size is linear whatever the overlaps. A group is split by
 * one bit of the key or by one end of a range, whichever leaves a key that entered the group the
 * fewest rules to expect below the guards that it then passes.
 */
#include "classifier/internal.h"

#define LONGEST_CHAIN 8u /* without guards */
#define LEAF_RULES 4u
#define MAX_DEPTH 96u /* from here on groups are halved, which bounds the recursion */
#define BIT_SAMPLE 32u
#define PARTS 3u

struct split {
	enum {
		BY_RANK,
		BY_END,
		BY_BIT
	} kind;
	uint32_t index; /* of the end (field * 2, + 1 for the high one) or the bit */
	uint32_t pivot;
	double cost;
};

struct group {
	const struct wpl_draft **drafts;
	uint32_t count;
	uint32_t words;
};

static uint32_t end_of(const struct wpl_draft *draft, uint32_t end)
{
	return end % 2 ? draft->range[end / 2].high : draft->range[end / 2].low;
}

static uint32_t part_of(const struct split *split, const struct group *group, uint32_t i)
{
	const struct wpl_draft *draft = group->drafts[i];
	uint32_t word = split->index / 64, bit = split->index % 64;

	if (split->kind == BY_RANK)
		return i >= group->count / 2;
	if (split->kind == BY_END)
		return end_of(draft, split->index) > split->pivot;
	return draft->word[word].mask >> bit & 1 ? draft->word[word].value >> bit & 1 : 2;
}

static void widen(struct wpl_range *box, const struct wpl_range *ranges)
{
	for (uint32_t i = 0; i < 2; i++) {
		box[i].low = (uint16_t)wpl_min(box[i].low, ranges[i].low);
		box[i].high = (uint16_t)wpl_max(box[i].high, ranges[i].high);
	}
}

static double area(const struct wpl_range *box)
{
	return (box[0].high - box[0].low + 1.0) * (box[1].high - box[1].low + 1.0);
}

static void try_end(const struct group *group, uint32_t end, struct split *best)
{
	struct wpl_range boxes[2][2] = {{{UINT16_MAX, 0}, {UINT16_MAX, 0}},
	                                {{UINT16_MAX, 0}, {UINT16_MAX, 0}}};
	uint32_t least = UINT16_MAX, most = 0, counts[2] = {0, 0};
	struct split split = {.kind = BY_END, .index = end};

	for (uint32_t i = 0; i < group->count; i++) {
		least = wpl_min(least, end_of(group->drafts[i], end));
		most = wpl_max(most, end_of(group->drafts[i], end));
	}
	if (least == most)
		return;
	split.pivot = (least + most) / 2;
	for (uint32_t i = 0; i < group->count; i++) {
		uint32_t part = part_of(&split, group, i);

		widen(boxes[part], group->drafts[i]->range);
		counts[part]++;
	}
	split.cost = counts[0] * area(boxes[0]) + counts[1] * area(boxes[1]);
	widen(boxes[0], boxes[1]);
	split.cost /= area(boxes[0]) * group->count;
	if (split.cost < best->cost)
		*best = split;
}

static void try_bits(const struct group *group, uint32_t word, struct split *best)
{
	uint32_t step = (group->count + BIT_SAMPLE - 1) / BIT_SAMPLE;
	uint64_t ones = 0, zeros = 0, open = 0, bits;

	for (uint32_t i = 0; i < group->count; i++) {
		ones |= group->drafts[i]->word[word].value;
		zeros |= group->drafts[i]->word[word].mask & ~group->drafts[i]->word[word].value;
		open |= ~group->drafts[i]->word[word].mask;
	}
	bits = (ones & zeros) | ((ones | zeros) & open);
	for (bits = word ? bits : bits >> 32 << 32; bits; bits &= bits - 1) {
		struct split split = {BY_BIT, word * 64 + (uint32_t)__builtin_ctzll(bits), 0, 0};
		double counts[PARTS] = {0};

		for (uint32_t i = 0; i < group->count; i += step)
			counts[part_of(&split, group, i)]++;
		/* Keys are taken to have the bit set as often as the rules do. */
		split.cost =
			(counts[2] + (counts[0] * (counts[0] + 1) + counts[1] * (counts[1] + 1)) /
		                             (counts[0] + counts[1] + 2)) /
			(counts[0] + counts[1] + counts[2]);
		if (split.cost < best->cost)
			*best = split;
	}
}

/* Sort the group into parts, ordered by their best ranks and within by rank, and give their sizes.
 */
static void divide(const struct group *group, const struct wpl_draft **scratch, uint32_t depth,
                   uint32_t *sizes)
{
	struct split split = {.kind = BY_RANK, .cost = 2};
	uint32_t places[PARTS] = {PARTS, PARTS, PARTS}, starts[PARTS], n_parts = 0;

	for (uint32_t end = 0; end < 4 && depth < MAX_DEPTH; end++)
		try_end(group, end, &split);
	for (uint32_t word = 0; word < group->words && depth < MAX_DEPTH; word++)
		try_bits(group, word, &split);

	for (uint32_t i = 0; i < group->count; i++) {
		uint32_t part = part_of(&split, group, i);

		if (places[part] == PARTS)
			places[part] = n_parts++;
		sizes[places[part]]++;
	}
	starts[0] = 0;
	starts[1] = sizes[0];
	starts[2] = sizes[0] + sizes[1];
	for (uint32_t i = 0; i < group->count; i++)
		scratch[starts[places[part_of(&split, group, i)]]++] = group->drafts[i];
	memcpy(group->drafts, scratch, group->count * sizeof(struct wpl_draft *));
}

static uint32_t list_rules(const struct group *group, struct wpl_node *nodes)
{
	for (uint32_t i = 0; i < group->count; i++)
		nodes[i] = (struct wpl_node){.draft = group->drafts[i], .size = 1};
	return group->count;
}

static uint32_t nest(struct group group, const struct wpl_draft **scratch, uint32_t depth,
                     struct wpl_node *nodes)
{
	uint32_t sizes[PARTS] = {0}, size = 1;

	if (group.count == 1)
		return list_rules(&group, nodes);
	if (group.count <= LEAF_RULES) {
		size += list_rules(&group, nodes + 1);
	} else {
		divide(&group, scratch, depth, sizes);
		for (uint32_t part = 0; part < PARTS && sizes[part]; part++) {
			group.count = sizes[part];
			size += nest(group, scratch, depth + 1, nodes + size);
			group.drafts += sizes[part];
		}
	}
	nodes[0] = (struct wpl_node){.size = size};
	return size;
}

uint32_t wpl_classifier_arrange(const struct wpl_draft **drafts, const struct wpl_draft **scratch,
                                uint32_t count, uint32_t words, struct wpl_node *nodes)
{
	struct group group = {drafts, count, words};

	return count <= LONGEST_CHAIN ? list_rules(&group, nodes) : nest(group, scratch, 0, nodes);
}

void wpl_classifier_bound(const struct wpl_node *node, uint32_t words, struct wpl_draft *guard)
{
	*guard = (struct wpl_draft){.rank = WPL_CLASSIFY_MISS,
	                            .range = {{UINT16_MAX, 0}, {UINT16_MAX, 0}}};
	for (uint32_t i = 1; i < node->size; i++) {
		const struct wpl_draft *draft = node[i].draft;

		if (!draft)
			continue;
		/* The first rule below a guard is its best. */
		if (guard->rank == WPL_CLASSIFY_MISS) {
			guard->rank = draft->rank;
			memcpy(guard->word, draft->word, words * sizeof(*guard->word));
		}
		widen(guard->range, draft->range);
		for (uint32_t word = 0; word < words; word++)
			guard->word[word].mask &=
				draft->word[word].mask &
				~(draft->word[word].value ^ guard->word[word].value);
	}
}
