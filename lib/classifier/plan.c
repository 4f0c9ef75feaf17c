/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Chooses the tables.
 *
 * Greedily: each table gets the mask under which it can take most of the rules that are left, with
 * only a few under any one key. More bits in a mask mean fewer rules that fit it; fewer bits mean
 * more rules with the same key. The mask is found by hill climbing, 16 bits at a time, among the
 * masks that the rules themselves have there. Nothing here knows what the bits mean.
 */
#include <errno.h>
#include <stdlib.h>

#include "classifier/internal.h"

#define SAMPLE 16384u /* rules that the climb looks at */
#define COUNTER_BITS 17u
#define MAX_CHOICES 18u /* masks tried for 16 bits: all prefixes, and one more */
#define MAX_STEPS 8u
#define MAX_MERGED_TABLES 64u
#ifndef KEY_LIMIT
#define KEY_LIMIT 2u
#define SHARE 4
#define GROW 4
#define GAIN 1.5
#endif
#define MAX_UNITS (4 * WPL_CLASSIFY_MAX_WORDS)

struct tally {
	uint32_t tag;
	uint32_t count;
};

struct planner {
	uint32_t words;
	struct wpl_draft **left; /* rules without a table, by rank */
	uint32_t n_left;
	struct tally *tallies;
	uint64_t random;

	/* The sample, in columns of 16 bits. */
	uint32_t n_sample;
	uint16_t values[MAX_UNITS][SAMPLE];
	uint16_t masks[MAX_UNITS][SAMPLE];
	uint16_t choices[MAX_UNITS][MAX_CHOICES];
	uint32_t n_choices[MAX_UNITS];

	/* Under the mask so far: each rule's hash, and in how many units it does not fit. */
	uint64_t hashes[SAMPLE];
	uint8_t misfits[SAMPLE];

	/* The rules that fit in all units but the one being changed, with that one taken out. */
	uint32_t n_open;
	struct {
		uint64_t hash;
		uint16_t value;
		uint16_t mask;
	} open[SAMPLE];

	uint16_t counters[1u << COUNTER_BITS];
};

static uint64_t unit_hash(uint32_t unit, uint16_t value)
{
	return value * (wpl_classify_mix(unit + 0xa0761d6478bd642fu, 0xe7037ed1a0b428dbu) | 1);
}

/* Note the commonest masks of a unit. Where all rules agree on a value, there is nothing to try. */
static void find_choices(struct planner *planner, uint32_t unit)
{
	uint16_t distinct[256];
	uint32_t n_distinct = 0, ones = 0, zeros = 0;
	uint16_t *seen = planner->counters;

	memset(seen, 0, sizeof(*seen) << 16);
	for (uint32_t i = 0; i < planner->n_sample; i++) {
		uint16_t mask = planner->masks[unit][i];

		ones |= planner->values[unit][i];
		zeros |= mask & ~planner->values[unit][i];
		if (mask && !seen[mask]++ && n_distinct < 256)
			distinct[n_distinct++] = mask;
	}
	planner->choices[unit][0] = 0;
	planner->n_choices[unit] = 1;
	while ((ones & zeros) && n_distinct && planner->n_choices[unit] < MAX_CHOICES) {
		uint32_t top = 0;

		for (uint32_t i = 1; i < n_distinct; i++)
			if (seen[distinct[i]] > seen[distinct[top]])
				top = i;
		planner->choices[unit][planner->n_choices[unit]++] = distinct[top];
		distinct[top] = distinct[--n_distinct];
	}
}

static void take_sample(struct planner *planner)
{
	planner->n_sample = wpl_min(planner->n_left, SAMPLE);
	for (uint32_t i = 0; i < planner->n_sample; i++) {
		uint64_t from = (uint64_t)i * planner->n_left / planner->n_sample;
		uint64_t to = (uint64_t)(i + 1) * planner->n_left / planner->n_sample;
		const struct wpl_draft *draft;

		/* Not at even steps, which could fall in with a period of the rules. */
		planner->random = planner->random * 0xd1342543de82ef95u + 1;
		draft = planner->left[from + (planner->random >> 32) % (to - from)];
		for (uint32_t unit = 0; unit < 4 * planner->words; unit++) {
			uint32_t shift = unit % 4 * 16;

			planner->values[unit][i] = (uint16_t)(draft->word[unit / 4].value >> shift);
			planner->masks[unit][i] = (uint16_t)(draft->word[unit / 4].mask >> shift);
		}
	}
	for (uint32_t unit = 0; unit < 4 * planner->words; unit++)
		find_choices(planner, unit);
}

static void open_unit(struct planner *planner, uint32_t unit, uint16_t now)
{
	planner->n_open = 0;
	for (uint32_t i = 0; i < planner->n_sample; i++) {
		uint16_t value = planner->values[unit][i], mask = planner->masks[unit][i];

		planner->open[planner->n_open].hash =
			planner->hashes[i] - unit_hash(unit, value & now);
		planner->open[planner->n_open].value = value;
		planner->open[planner->n_open].mask = mask;
		planner->n_open += planner->misfits[i] == ((now & ~mask) != 0);
	}
}

/* About how many rules of the sample a table would take, with `choice` in the open unit. */
static uint32_t score(struct planner *planner, uint32_t unit, uint16_t choice, uint32_t limit)
{
	uint32_t bits = wpl_min(COUNTER_BITS, 36 - (uint32_t)__builtin_clz(planner->n_sample));
	uint32_t taken = 0;

	memset(planner->counters, 0, sizeof(*planner->counters) << bits);
	for (uint32_t i = 0; i < planner->n_open; i++) {
		uint64_t hash =
			planner->open[i].hash + unit_hash(unit, planner->open[i].value & choice);

		if (choice & ~planner->open[i].mask)
			continue;
		hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15u;
		taken += planner->counters[hash >> (64 - bits)]++ < limit;
	}
	return taken;
}

static void change_unit(struct planner *planner, uint32_t unit, uint16_t from, uint16_t to)
{
	for (uint32_t i = 0; i < planner->n_sample; i++) {
		uint16_t value = planner->values[unit][i], mask = planner->masks[unit][i];

		planner->hashes[i] += unit_hash(unit, value & to) - unit_hash(unit, value & from);
		planner->misfits[i] += ((to & ~mask) != 0) - ((from & ~mask) != 0);
	}
}

static void climb(struct planner *planner, uint32_t limit, uint64_t *mask)
{
	uint16_t units[MAX_UNITS] = {0};
	uint32_t best;

	limit = wpl_max(1, (uint32_t)((uint64_t)limit * planner->n_sample / planner->n_left));
	best = wpl_min(limit, planner->n_sample);
	memset(planner->hashes, 0, planner->n_sample * sizeof(*planner->hashes));
	memset(planner->misfits, 0, planner->n_sample);
	for (uint32_t step = 0; step < MAX_STEPS; step++) {
		uint32_t best_unit = MAX_UNITS;
		uint16_t best_choice = 0;

		best += best / 256; /* less is noise from the counters' collisions */
		for (uint32_t unit = 0; unit < 4 * planner->words; unit++) {
			if (planner->n_choices[unit] == 1)
				continue;
			open_unit(planner, unit, units[unit]);
			for (uint32_t i = 0; i < planner->n_choices[unit] && planner->n_open > best;
			     i++) {
				uint16_t choice = planner->choices[unit][i];
				uint32_t taken = score(planner, unit, choice, limit);

				if (taken > best) {
					best = taken;
					best_unit = unit;
					best_choice = choice;
				}
			}
		}
		if (best_unit == MAX_UNITS)
			break;
		change_unit(planner, best_unit, units[best_unit], best_choice);
		units[best_unit] = best_choice;
	}
	memset(mask, 0, WPL_CLASSIFY_MAX_WORDS * sizeof(*mask));
	for (uint32_t unit = 0; unit < 4 * planner->words; unit++)
		mask[unit / 4] |= (uint64_t)units[unit] << unit % 4 * 16;
}

/* Add the bits that cost nothing, since all rules that fit the mask have them. */
static void tighten(const struct planner *planner, uint64_t *mask)
{
	uint64_t common[WPL_CLASSIFY_MAX_WORDS];

	memset(common, 0xff, sizeof(common));
	for (uint32_t i = 0; i < planner->n_left; i++)
		if (wpl_draft_fits(planner->left[i], mask, planner->words))
			for (uint32_t word = 0; word < planner->words; word++)
				common[word] &= planner->left[i]->word[word].mask;
	memcpy(mask, common, planner->words * sizeof(*mask));
}

/* Mark the first `limit` rules of each key as this table's, and return how many they are. */
static uint32_t mark(struct planner *planner, const uint64_t *mask, uint32_t limit, uint32_t table)
{
	size_t size = 2 * (size_t)planner->n_left;
	uint32_t taken = 0;

	memset(planner->tallies, 0, size * sizeof(*planner->tallies));
	for (uint32_t i = 0; i < planner->n_left; i++) {
		struct wpl_draft *draft = planner->left[i];
		uint64_t hash;
		size_t at;

		draft->table = WPL_NO_TABLE;
		if (!wpl_draft_fits(draft, mask, planner->words))
			continue;
		hash = wpl_draft_hash(draft, mask, planner->words, 0xa0761d6478bd642fu,
		                      0xe7037ed1a0b428dbu);
		at = (hash >> 32) * size >> 32;
		while (planner->tallies[at].count && planner->tallies[at].tag != (uint32_t)hash)
			at = at + 1 == size ? 0 : at + 1;
		planner->tallies[at].tag = (uint32_t)hash;
		if (planner->tallies[at].count++ < limit) {
			draft->table = table;
			taken++;
		}
	}
	return taken;
}

static uint32_t try_limit(struct planner *planner, uint32_t limit, uint32_t table, uint64_t *mask)
{
	climb(planner, limit, mask);
	tighten(planner, mask);
	return mark(planner, mask, limit, table);
}

/* Fill in one table, and take its rules out of those left. It takes at least one. */
static void choose_table(struct planner *planner, struct wpl_table_note *table, uint32_t number)
{
	uint32_t limit = KEY_LIMIT, kept = 0, taken;

	take_sample(planner);
	taken = try_limit(planner, limit, number, table->mask);
	/* A table that takes little is worse than longer chains, if those take much more. */
	while (taken < planner->n_left / SHARE) {
		uint64_t mask[WPL_CLASSIFY_MAX_WORDS];
		uint32_t more = try_limit(planner, GROW * limit, number, mask);

		if (more < GAIN * taken) {
			mark(planner, table->mask, limit, number);
			break;
		}
		memcpy(table->mask, mask, sizeof(mask));
		limit *= GROW;
		taken = more;
	}

	for (uint32_t i = 0; i < planner->n_left; i++) {
		struct wpl_draft *draft = planner->left[i];

		if (draft->table == WPL_NO_TABLE)
			planner->left[kept++] = draft;
		else if (!table->n_rules++)
			table->best = draft->rank;
	}
	planner->n_left = kept;
}

static int by_mask(const void *left, const void *right, void *words)
{
	const struct wpl_draft *a = *(struct wpl_draft *const *)left;
	const struct wpl_draft *b = *(struct wpl_draft *const *)right;

	for (uint32_t i = 0; i < *(const uint32_t *)words; i++)
		if (a->word[i].mask != b->word[i].mask)
			return a->word[i].mask < b->word[i].mask ? -1 : 1;
	return 0;
}

/* Rules whose masks would not merge get a table for each pattern. */
static int add_exact_tables(struct wpl_classifier *classifier, struct wpl_draft **left,
                            uint32_t n_left)
{
	size_t count = classifier->n_tables + 1;
	struct wpl_table_note *table;

	qsort_r(left, n_left, sizeof(struct wpl_draft *), by_mask, &classifier->words);
	for (uint32_t i = 1; i < n_left; i++)
		count += by_mask(&left[i - 1], &left[i], &classifier->words) != 0;
	table = reallocarray(classifier->tables, count, sizeof(*table));
	if (!table)
		return -ENOMEM;
	classifier->tables = table;
	for (uint32_t i = 0; i < n_left; i++) {
		if (!i || by_mask(&left[i - 1], &left[i], &classifier->words)) {
			table = &classifier->tables[classifier->n_tables++];
			*table = (struct wpl_table_note){.best = WPL_CLASSIFY_MISS};
			for (uint32_t word = 0; word < classifier->words; word++)
				table->mask[word] = left[i]->word[word].mask;
		}
		left[i]->table = classifier->n_tables - 1;
		table->n_rules++;
		if (left[i]->rank < table->best)
			table->best = left[i]->rank;
	}
	return 0;
}

int wpl_classifier_choose_tables(struct wpl_classifier *classifier, struct wpl_draft *const *drafts)
{
	size_t count = classifier->n_drafts;
	struct planner *planner = calloc(1, sizeof(*planner));
	struct wpl_draft **left = calloc(count + 1, sizeof(struct wpl_draft *));
	struct tally *tallies = calloc(2 * count + 1, sizeof(*tallies));
	int error = -ENOMEM;

	classifier->tables = calloc(MAX_MERGED_TABLES, sizeof(*classifier->tables));
	if (planner && left && tallies && classifier->tables) {
		planner->words = classifier->words;
		planner->left = memcpy(left, drafts, count * sizeof(struct wpl_draft *));
		planner->n_left = classifier->n_drafts;
		planner->tallies = tallies;
		for (; planner->n_left && classifier->n_tables < MAX_MERGED_TABLES;
		     classifier->n_tables++)
			choose_table(planner, &classifier->tables[classifier->n_tables],
			             classifier->n_tables);
		error = add_exact_tables(classifier, left, planner->n_left);
	}
	free(planner);
	free(left);
	free(tallies);
	return error;
}
