/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Decides how port lists enter the classifier.
 *
 * An entry for every pair of ranges would square a rule's size. One entry that searches the lists
 * is small, but only addresses can tell it from others. So lists stay lists where few rules share
 * the addresses; where many do, the side on which they overlap least is spread over entries.
 */
#include <errno.h>
#include <stdlib.h>

#include "firewall_rules.h"

#define FEW_RULES 4u /* with the same addresses and protocol */
#define FEW_PAIRS 4u /* of ranges in a rule, which are always spread */
#define PORT_WORDS (65536 / 64)

struct study {
	struct wpl_firewall_rules *file;
	uint32_t side;
	uint64_t covered[PORT_WORDS];
};

static int compare(uint32_t a, uint32_t b)
{
	return (a > b) - (a < b);
}

static int compare_addresses(const struct wpl_firewall_rule *a, const struct wpl_firewall_rule *b)
{
	int order = compare((uint32_t)a->app << 16 | a->proto, (uint32_t)b->app << 16 | b->proto);

	for (uint32_t i = 0; i < 2 && !order; i++) {
		const struct wpl_prefix *p = &a->sides[i].prefix, *q = &b->sides[i].prefix;

		order = compare((uint32_t)p->ip_version << 8 | p->length,
		                (uint32_t)q->ip_version << 8 | q->length);
		order = order ? order : memcmp(p->words, q->words, sizeof(p->words));
	}
	return order;
}

/* By the ports of the side that is not being studied. */
static int compare_other_side(const struct study *study, const struct wpl_firewall_rule *a,
                              const struct wpl_firewall_rule *b)
{
	const struct wpl_firewall_side *p = &a->sides[!study->side], *q = &b->sides[!study->side];
	const struct wpl_range *ranges = study->file->ranges;

	if (p->n_ranges != q->n_ranges)
		return compare(p->n_ranges, q->n_ranges);
	return memcmp(ranges + p->first_range, ranges + q->first_range,
	              p->n_ranges * sizeof(*ranges));
}

static int by_addresses(const void *left, const void *right)
{
	const struct wpl_firewall_rule *a = *(struct wpl_firewall_rule *const *)left;
	const struct wpl_firewall_rule *b = *(struct wpl_firewall_rule *const *)right;
	int order = compare_addresses(a, b);

	return order ? order : compare(a->line, b->line);
}

static int by_other_side(const void *left, const void *right, void *study)
{
	const struct wpl_firewall_rule *a = *(struct wpl_firewall_rule *const *)left;
	const struct wpl_firewall_rule *b = *(struct wpl_firewall_rule *const *)right;
	int order = compare_other_side(study, a, b);

	return order ? order : compare(a->line, b->line);
}

/* Mark the range's ports, and return how many were not marked yet. */
static uint32_t cover(struct study *study, struct wpl_range range)
{
	uint32_t fresh = 0;

	for (uint32_t word = range.low / 64; word <= range.high / 64u; word++) {
		uint64_t bits = ~study->covered[word];

		if (word == range.low / 64)
			bits &= UINT64_MAX << range.low % 64;
		if (word == range.high / 64)
			bits &= UINT64_MAX >> (63 - range.high % 64);
		if (bits)
			fresh += (uint32_t)__builtin_popcountll(bits);
		study->covered[word] |= bits;
	}
	return fresh;
}

/* Among rules that differ only on one side, strike the ranges that earlier ones cover. */
static void strike_covered(struct study *study, struct wpl_firewall_rule **group, uint32_t count)
{
	qsort_r(group, count, sizeof(struct wpl_firewall_rule *), by_other_side, study);
	for (uint32_t i = 0; i < count; i++) {
		struct wpl_firewall_side *side = &group[i]->sides[study->side];
		struct wpl_range *ranges = study->file->ranges + side->first_range;
		uint32_t kept = 0;

		if (!i || compare_other_side(study, group[i - 1], group[i])) {
			if (i + 1 == count || compare_other_side(study, group[i], group[i + 1]))
				continue;
			memset(study->covered, 0, sizeof(study->covered));
		}
		for (uint32_t j = 0; j < side->n_ranges; j++)
			if (cover(study, ranges[j]))
				ranges[kept++] = ranges[j];
		side->n_ranges = kept;
	}
}

/* How many of the rules name a port on this side, on average over the ports that any names. */
static double overlap(struct study *study, struct wpl_firewall_rule **group, uint32_t count,
                      uint32_t which)
{
	double named = 0, distinct = 1;

	memset(study->covered, 0, sizeof(study->covered));
	for (uint32_t i = 0; i < count; i++) {
		const struct wpl_firewall_side *side = &group[i]->sides[which];
		const struct wpl_range *ranges = study->file->ranges + side->first_range;

		/* The others are spread whatever is chosen. */
		if (group[i]->sides[0].n_ranges < 2 || group[i]->sides[1].n_ranges < 2)
			continue;
		for (uint32_t j = 0; j < side->n_ranges; j++) {
			named += ranges[j].high - ranges[j].low + 1;
			distinct += cover(study, ranges[j]);
		}
	}
	return named / distinct;
}

/* The rules have the same addresses, protocol and app, and come in the file's order. */
static void study_group(struct study *study, struct wpl_firewall_rule **group, uint32_t count)
{
	bool crowded = count > FEW_RULES, seen[2] = {false, false};
	uint32_t best_side = 1;

	for (uint32_t i = 0; i < count; i++) {
		group[i]->repeats = seen[group[i]->allows];
		seen[group[i]->allows] = true;
	}
	if (crowded) {
		for (study->side = 0; study->side < 2; study->side++)
			strike_covered(study, group, count);
		best_side = overlap(study, group, count, 1) <= overlap(study, group, count, 0);
	}
	for (uint32_t i = 0; i < count; i++) {
		uint32_t sources = group[i]->sides[0].n_ranges,
			 targets = group[i]->sides[1].n_ranges;
		bool both = sources * targets <= FEW_PAIRS ||
		            (crowded && wpl_min(sources, targets) == 1);

		group[i]->spread[best_side] = both || crowded;
		group[i]->spread[!best_side] = both;
	}
}

int wpl_firewall_study_ports(struct wpl_firewall_rules *file)
{
	struct wpl_firewall_rule **sorted =
		calloc(file->n_rules + 1, sizeof(struct wpl_firewall_rule *));
	struct study study = {.file = file};
	uint32_t count = 0;

	if (!sorted)
		return -ENOMEM;
	for (uint32_t i = 0; i < file->n_rules; i++)
		if (file->rules[i].has_ports)
			sorted[count++] = &file->rules[i];
	qsort(sorted, count, sizeof(struct wpl_firewall_rule *), by_addresses);
	for (uint32_t first = 0, end = 0; first < count; first = end) {
		while (end < count && !compare_addresses(sorted[first], sorted[end]))
			end++;
		study_group(&study, sorted + first, end - first);
	}
	free(sorted);
	return 0;
}
