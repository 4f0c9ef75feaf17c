/* SPDX-License-Identifier: BSD-3-Clause */

/* The classifier against a linear search, at every key width and through edits. */
#include <errno.h>
#include <stdlib.h>

#include "classifier/classifier.h"
#include "support/rig.h"

#define MAX_RULES 4000u
#define PATTERNS 40u

enum shape {
	PREFIXES,
	SCATTERED_BITS,
	ONLY_RANGES,
	N_SHAPES
};

static struct {
	struct wpl_classifier *classifier;
	uint32_t words;
	enum shape shape;
	uint64_t patterns[PATTERNS][WPL_CLASSIFY_MAX_WORDS];
	struct wpl_classifier_rule rules[MAX_RULES];
	uint32_t n_rules;
	/* Lookups use the mirror, which gets only the bytes that the watcher is told of. */
	void *image;
	void *mirror;
	size_t bytes;
} set;

static uint64_t seed;

static uint32_t below(uint32_t bound)
{
	return (uint32_t)(rig_random(&seed) % bound);
}

static void copy_change(void *user, size_t offset, size_t bytes)
{
	(void)user;
	assert_true(offset + bytes <= set.bytes);
	memcpy((uint8_t *)set.mirror + offset, (uint8_t *)set.image + offset, bytes);
}

static const struct wpl_classifier_watcher watcher = {copy_change, NULL};

static struct wpl_range random_range(void)
{
	uint32_t low = below(65536);

	if (set.shape != ONLY_RANGES && below(2))
		return (struct wpl_range){0, UINT16_MAX};
	return (struct wpl_range){low, wpl_min(UINT16_MAX, low + below(1u << below(15)))};
}

/* Many rules overlap an earlier one, and some repeat one or share its rank. */
static struct wpl_classifier_rule random_rule(void)
{
	struct wpl_classifier_rule rule = {.rank = (uint64_t)below(20000) << 40,
	                                   .range = {random_range(), random_range()}};
	const struct wpl_classifier_rule *kin =
		set.n_rules ? &set.rules[below(set.n_rules)] : &rule;

	if (set.n_rules && !below(50))
		return *kin;
	memcpy(rule.mask, set.patterns[below(PATTERNS)], sizeof(rule.mask));
	for (uint32_t i = 0; i < set.words; i++)
		rule.value[i] = below(3) ? kin->value[i] ^ 1ull << below(64) : rig_random(&seed);
	return rule;
}

static void begin(uint32_t words, enum shape shape)
{
	memset(&set, 0, sizeof(set));
	set.classifier = wpl_classifier_create(words, rig_random(&seed));
	set.words = words;
	set.shape = shape;
	for (uint32_t i = 0; i < PATTERNS * words && shape != ONLY_RANGES; i++) {
		uint64_t bits = rig_random(&seed);

		bits = shape == PREFIXES ? UINT64_MAX << below(64) : bits & rig_random(&seed);
		set.patterns[i / words][i % words] = below(3) ? bits : 0;
	}
}

static void plan(uint32_t count, struct wpl_classifier_room room)
{
	for (; set.n_rules < count; set.n_rules++) {
		set.rules[set.n_rules] = random_rule();
		assert_int_equal(wpl_classifier_add(set.classifier, &set.rules[set.n_rules]), 0);
	}
	assert_int_equal(wpl_classifier_plan(set.classifier, room, &set.bytes), 0);
	set.image = aligned_alloc(128, set.bytes);
	set.mirror = aligned_alloc(128, set.bytes);
	wpl_classifier_write(set.classifier, set.image);
	copy_change(NULL, 0, set.bytes);
}

static void end(void)
{
	assert_memory_equal(set.image, set.mirror, set.bytes);
	wpl_classifier_destroy(set.classifier);
	free(set.image);
	free(set.mirror);
}

static uint64_t linear_search(const uint64_t *key)
{
	uint64_t best = WPL_CLASSIFY_MISS;

	for (const struct wpl_classifier_rule *rule = set.rules; rule < set.rules + set.n_rules;
	     rule++) {
		bool matches =
			rule->rank < best && !(((key[0] ^ rule->value[0]) & rule->mask[0]) >> 32);

		for (uint32_t i = 1; i < set.words && matches; i++)
			matches = !((key[i] ^ rule->value[i]) & rule->mask[i]);
		for (uint32_t i = 0; i < 2 && matches; i++)
			matches = (uint16_t)(key[0] >> 16 * i) >= rule->range[i].low &&
			          (uint16_t)(key[0] >> 16 * i) <= rule->range[i].high;
		if (matches)
			best = rule->rank;
	}
	return best;
}

/* Look up a key that the rule matches or just misses, in the CPU's way and in the GPU's. */
static void check_near(const struct wpl_classifier_rule *rule)
{
	struct wpl_classify_search batched = {.best = WPL_CLASSIFY_MISS};
	uint64_t key[WPL_CLASSIFY_MAX_WORDS] = {0}, expected;

	for (uint32_t i = 0; i < set.words; i++)
		key[i] = rule->value[i] ^ (rig_random(&seed) & ~rule->mask[i]);
	key[0] = key[0] >> 32 << 32;
	for (uint32_t i = 0; i < 2; i++) {
		uint32_t low = rule->range[i].low, high = rule->range[i].high;
		uint32_t inside = low + below(high - low + 1);
		uint32_t choices[] = {low, high, inside, inside, inside, inside, low - 1, high + 1};

		key[0] |= (uint64_t)(choices[below(8)] & 0xffff) << 16 * i;
	}
	if (!below(4))
		key[below(set.words)] ^= 1ull << below(64);

	expected = linear_search(key);
	assert_int_equal(wpl_classify(set.mirror, key, set.words), expected);
	wpl_classify_trees(set.mirror, key, set.words, WPL_CLASSIFY_MAX_BATCH, &batched);
	wpl_classify_tables(set.mirror, key, set.words, WPL_CLASSIFY_MAX_BATCH, &batched);
	assert_int_equal(batched.best, expected);
}

static void insert_one(void)
{
	struct wpl_classifier_rule rule = random_rule();

	assert_int_equal(wpl_classifier_insert(set.classifier, &rule, &watcher), 0);
	set.rules[set.n_rules++] = rule;
	check_near(&rule);
}

static void remove_one(void)
{
	uint32_t which = below(set.n_rules);
	struct wpl_classifier_rule rule = set.rules[which];

	assert_int_equal(wpl_classifier_remove(set.classifier, &rule, &watcher), 0);
	set.rules[which] = set.rules[--set.n_rules];
	for (uint32_t i = 0; i < 3; i++)
		check_near(&rule);
}

static void planned_rules_equal_a_linear_search(void **state)
{
	static const uint32_t sizes[] = {0, 1, 4, 9, 40, 300, MAX_RULES};

	(void)state;
	for (uint32_t i = 0; i < WPL_CLASSIFY_MAX_WORDS * N_SHAPES * 2; i++) {
		begin(1 + i % WPL_CLASSIFY_MAX_WORDS, i % N_SHAPES);
		plan(sizes[i % 7], (struct wpl_classifier_room){0});
		for (uint32_t j = 0; j < set.n_rules + 100; j++) {
			struct wpl_classifier_rule rule =
				j < set.n_rules ? set.rules[j] : random_rule();

			check_near(&rule);
		}
		end();
	}
}

static void edits_equal_a_linear_search(void **state)
{
	(void)state;
	for (uint32_t i = 0; i < WPL_CLASSIFY_MAX_WORDS * N_SHAPES; i++) {
		begin(1 + i % WPL_CLASSIFY_MAX_WORDS, i % N_SHAPES);
		plan(below(3) * 400, (struct wpl_classifier_room){2000, 2000});
		for (uint32_t step = 0; step < 2000; step++) {
			if (set.n_rules && !below(3))
				remove_one();
			else
				insert_one();
			if (set.n_rules)
				check_near(&set.rules[below(set.n_rules)]);
		}
		while (set.n_rules)
			remove_one();
		assert_int_equal(((struct wpl_classify_image *)set.mirror)->n_tables, 0);
		end();
	}
}

static void a_full_classifier_refuses_and_recovers(void **state)
{
	struct wpl_classifier_rule rule;

	(void)state;
	begin(2, PREFIXES);
	plan(0, (struct wpl_classifier_room){10, 10});
	while (set.n_rules < 10)
		insert_one();
	for (uint32_t i = 0; i < 100; i++) {
		rule = random_rule();
		rule.rank++;
		assert_int_equal(wpl_classifier_insert(set.classifier, &rule, &watcher), -ENOSPC);
		assert_int_equal(wpl_classifier_remove(set.classifier, &rule, &watcher), -ENOENT);
		check_near(&rule);
		remove_one();
		insert_one();
	}
	end();
}

static void a_list_matches_only_its_ranges(void **state)
{
	struct wpl_classifier_rule rule = {.rank = 7, .range = {{0, UINT16_MAX}, {10, 0}}};
	struct wpl_range ranges[33];

	(void)state;
	for (uint16_t count = 1; count <= 33; count++) {
		begin(1, PREFIXES);
		ranges[count - 1] = (struct wpl_range){10 * count, 10 * count + 3};
		rule.range[1].high = ranges[count - 1].high;
		assert_int_equal(
			wpl_classifier_add_list(set.classifier, ranges, count, &rule.list[1]), 0);
		assert_int_equal(wpl_classifier_add(set.classifier, &rule), 0);
		plan(0, (struct wpl_classifier_room){0});
		for (uint64_t field = 0; field < 400; field++) {
			uint64_t key = field << 16;
			bool listed = field >= 10 && field / 10 <= count && field % 10 <= 3;

			assert_int_equal(wpl_classify(set.mirror, &key, 1),
			                 listed ? 7 : WPL_CLASSIFY_MISS);
		}
		end();
	}
}

static void bad_rules_are_refused(void **state)
{
	const struct wpl_classifier_rule bad[] = {
		{.rank = WPL_CLASSIFY_MISS}, {.range = {{2, 1}}}, {.list = {1}}};

	(void)state;
	assert_null(wpl_classifier_create(0, 0));
	assert_null(wpl_classifier_create(WPL_CLASSIFY_MAX_WORDS + 1, 0));
	begin(1, PREFIXES);
	for (size_t i = 0; i < 3; i++)
		assert_int_equal(wpl_classifier_add(set.classifier, &bad[i]), -EINVAL);
	plan(1, (struct wpl_classifier_room){1, 1});
	for (size_t i = 0; i < 3; i++)
		assert_int_equal(wpl_classifier_insert(set.classifier, &bad[i], &watcher), -EINVAL);
	assert_int_equal(wpl_classifier_add(set.classifier, &set.rules[0]), -EINVAL);
	end();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(planned_rules_equal_a_linear_search),
		cmocka_unit_test(edits_equal_a_linear_search),
		cmocka_unit_test(a_full_classifier_refuses_and_recovers),
		cmocka_unit_test(a_list_matches_only_its_ranges),
		cmocka_unit_test(bad_rules_are_refused),
	};

	seed = rig_seed();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
