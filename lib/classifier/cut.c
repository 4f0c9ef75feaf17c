/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Chooses the bits by which a node of a tree cuts its rules.
 *
 * Keys are taken to resemble the rules. A rule then costs the logarithm of the number of rules that
 * share its child, which is about the work left to tell them apart. The window of adjacent bits
 * with the lowest sum wins. Nothing here knows what the bits mean.
 */
#include <math.h>

#include "classifier/cut.h"

/*
 * Costs in bits. With these, the ClassBench sets acl3, fw1 and ipc1 of 10,000 rules need 3 to 5
 * trees, and a lookup reads 2 to 7 nodes and 2 to 4 entries. Cheaper leaving makes twice the trees.
 */
#define COST_OF_CUT 0.4f      /* for each rule */
#define COST_OF_CHILD 0.05f   /* memory */
#define COST_OF_OPEN_BIT 0.3f /* likewise: it doubles a rule's copies */
#define COST_OF_LEAVING 8.0f  /* for a later tree */
#define COST_OF_GUARDS 6.0f   /* for a leaf of more than LARGE_LEAF rules */
#define LARGE_LEAF 32u
#define GOOD_ENOUGH 0.25f /* for each rule: look no further */

#define MAX_OPEN_BITS 6u
#define WIDTHS 6u

struct search {
	struct wpl_cutter *cutter;
	uint32_t count;
	uint32_t n_sample;
	float scale; /* rules that each of the sample stands for */
	float growth;
	float cost;
	struct wpl_cut best;
};

/* Rough, to 0.09, and several times faster than log2f(). */
static float bits_for(float count)
{
	uint32_t pattern;

	memcpy(&pattern, &count, sizeof(pattern));
	return (float)(pattern - (127u << 23)) / (1u << 23);
}

/* Count the sample's rules of each child, by a `step` of 1, or undo that. */
static void tally(struct wpl_cutter *cutter, uint32_t count, uint16_t step)
{
	for (uint32_t i = 0; i < count; i++)
		WPL_EACH_CHILD(child, cutter->spots[i])
			cutter->counts[child] += step;
}

static void try_cut(struct search *search, struct wpl_cut cut)
{
	struct wpl_cutter *cutter = search->cutter;
	uint32_t kept = 0, wide, copies = 0, open_bits = 0;
	float everywhere = 0, sum = 0;

	for (uint32_t i = 0; i < search->n_sample; i++) {
		cutter->spots[kept] = wpl_cut_spot(&cut, cutter->column[i]);
		kept += wpl_cut_places(&cut, cutter->spots[kept]);
	}
	wide = search->n_sample - kept;
	if (kept < 2 || kept < search->n_sample / 5)
		return;
	cut.keeps_wide = cut.max_open_bits && (float)wide * search->scale <= WPL_MAX_WIDE_RULES;
	if (cut.keeps_wide) {
		everywhere = (float)wide * search->scale;
		sum = (float)wide * bits_for(everywhere + 1);
	} else {
		sum = (float)wide * (bits_for((float)search->count) + COST_OF_LEAVING);
	}
	sum += COST_OF_CHILD * (float)cut.mask / search->scale;
	if (sum >= search->cost)
		return;

	/* The tally is the dear part, and dearest for the cuts that these rule out. */
	for (uint32_t i = 0; i < kept; i++) {
		uint32_t open = (uint32_t)__builtin_popcount(cutter->spots[i].open);

		open_bits += open;
		copies += 1u << open;
	}
	if ((float)copies > search->growth * (float)search->n_sample ||
	    sum + COST_OF_OPEN_BIT * (float)open_bits > search->cost)
		return;

	tally(cutter, kept, 1);
	for (uint32_t i = 0; i < kept; i++) {
		float others = (float)(cutter->counts[cutter->spots[i].value] - 1) * search->scale;

		sum += bits_for(1 + others + everywhere) +
		       COST_OF_OPEN_BIT * (float)__builtin_popcount(cutter->spots[i].open);
	}
	tally(cutter, kept, UINT16_MAX);
	if (sum < search->cost) {
		search->cost = sum;
		search->best = cut;
	}
}

static void try_word(struct search *search, const struct wpl_draft *const *sample, uint32_t word)
{
	uint32_t widest = wpl_min(WPL_MAX_CUT_BITS, 33 - (uint32_t)__builtin_clz(search->count));
	struct wpl_cut cut = {.word = (uint8_t)word,
	                      .max_open_bits = search->growth >= 2 ? MAX_OPEN_BITS : 0};
	float enough = GOOD_ENOUGH * (float)search->n_sample;
	uint64_t ones = 0, zeros = 0;

	for (uint32_t i = 0; i < search->n_sample; i++) {
		search->cutter->column[i] = sample[i]->word[word];
		ones |= sample[i]->word[word].value;
		zeros |= sample[i]->word[word].mask & ~sample[i]->word[word].value;
	}
	for (uint32_t i = 0; i < WIDTHS && 2 * i < widest; i++) {
		uint32_t width = widest - 2 * i;

		/* Windows that begin and end with a bit in which rules differ; wide ones in steps.
		 */
		for (uint64_t tops = ones & zeros; tops && search->cost > enough;) {
			uint32_t top = 63 - (uint32_t)__builtin_clzll(tops);
			uint32_t below = top + 1 - wpl_min(width, top + 1);

			cut.shift = (uint8_t)(below +
			                      (uint32_t)__builtin_ctzll((ones & zeros) >> below));
			cut.mask = (uint16_t)((2u << (top - cut.shift)) - 1);
			try_cut(search, cut);
			tops &= (((uint64_t)1 << top) - 1) >> width / 4;
		}
	}
}

struct wpl_cut wpl_cut_choose(struct wpl_cutter *cutter, const struct wpl_draft *const *drafts,
                              uint32_t count, uint32_t words, float growth)
{
	struct search search = {.cutter = cutter,
	                        .count = count,
	                        .n_sample = wpl_min(count, WPL_CUT_SAMPLE),
	                        .growth = fmaxf(growth, 1)};
	const struct wpl_draft *sample[WPL_CUT_SAMPLE];

	search.scale = (float)count / (float)search.n_sample;
	search.cost =
		(float)search.n_sample *
		(bits_for((float)count) + (count > LARGE_LEAF ? COST_OF_GUARDS : -COST_OF_CUT));
	for (uint32_t i = 0; i < search.n_sample; i++) {
		uint64_t from = (uint64_t)i * count / search.n_sample;
		uint64_t to = (uint64_t)(i + 1) * count / search.n_sample;

		/* Not at even steps, which could fall in with a period of the rules. */
		sample[i] = drafts[from + (i * 0x9e3779b97f4a7c15u >> 40) % (to - from)];
	}
	for (uint32_t word = 0; word < words; word++)
		try_word(&search, sample, word);
	return search.best;
}
