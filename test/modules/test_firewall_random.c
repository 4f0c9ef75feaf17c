/* SPDX-License-Identifier: BSD-3-Clause */

/* The firewall against a linear search, on random rules of several shapes. */
#include <stdlib.h>

#include "dp/team.h"
#include "firewall_model.h"

struct shape {
	uint32_t n_rules;
	int family;        /* MODEL_ANY: both */
	uint32_t shortest; /* prefix, or 0 to have `any` too */
	uint32_t n_pairs;  /* if not 0, all rules have the addresses of one of the first so many */
	uint32_t max_ranges;
	uint32_t range_bits; /* of the widest range */
};

static struct rig *rig;
static uint64_t seed;

static uint32_t below(uint32_t bound)
{
	return (uint32_t)(rig_random(&seed) % bound);
}

/* Half of the prefixes lie beside, around or inside one of `kin`. */
static void choose_addresses(struct model_rule *rule, const struct model_rule *kin,
                             const struct shape *shape)
{
	int family = shape->family != MODEL_ANY ? shape->family : below(2) ? 4 : 6;
	uint32_t bits = family == 4 ? 32 : 128;

	rule->family = MODEL_ANY;
	for (uint32_t i = 0; i < 2; i++) {
		__uint128_t address = (__uint128_t)rig_random(&seed) << 64 | rig_random(&seed);

		if (!shape->shortest && !below(4))
			continue;
		if (below(2) && kin->sides[i].has_prefix)
			address = kin->sides[i].address ^ address >> below(128);
		model_set_prefix(&rule->sides[i], address,
		                 below(4) ? shape->shortest + below(bits - shape->shortest + 1)
		                          : bits);
		rule->family = family;
	}
}

static void choose_ports(struct model_side *side, const struct shape *shape)
{
	side->n_ranges = below(shape->n_pairs ? 16 : 2) ? 1 + below(shape->max_ranges) : 0;
	for (uint32_t i = 0; i < side->n_ranges; i++) {
		uint32_t low = below(below(4) ? 65536 : 64);

		side->ports[i][0] = low;
		side->ports[i][1] = wpl_min(65535, low + below(1u << below(shape->range_bits + 1)));
	}
}

static void compare(struct shape shape, uint32_t count)
{
	static const int protos[] = {MODEL_ANY, 6, 6, 17, 17, 132, 47, 50};
	struct model model = {calloc(shape.n_rules, sizeof(*model.rules)), shape.n_rules, below(2)};
	struct model_packet *packets = calloc(count, sizeof(*packets));

	for (uint32_t i = 0; i < shape.n_rules; i++) {
		struct model_rule *rule = &model.rules[i];

		if (shape.n_pairs && i >= shape.n_pairs)
			*rule = model.rules[below(shape.n_pairs)];
		else
			choose_addresses(rule, &model.rules[below(i + 1)], &shape);
		rule->allows = below(2);
		rule->proto = protos[below(shape.n_pairs ? 6 : 8)];
		if (rule->proto != MODEL_ANY && !model_proto_has_ports(rule->proto))
			continue;
		do {
			choose_ports(&rule->sides[0], &shape);
			choose_ports(&rule->sides[1], &shape);
			/* One without ports would hide all later rules for its addresses. */
		} while (shape.n_pairs && !rule->sides[0].n_ranges && !rule->sides[1].n_ranges);
	}
	for (uint32_t i = 0; i < count; i++)
		packets[i] = model_packet_near(&model.rules[below(shape.n_rules)], &seed);
	model_compare(rig, &model, packets, count);
	free(model.rules);
	free(packets);
}

static void small_files_of_both_families(void **state)
{
	(void)state;
	for (uint32_t n_rules = 1; n_rules < 3000; n_rules += 1 + n_rules / 3)
		compare((struct shape){n_rules, MODEL_ANY, 0, 0, MODEL_MAX_RANGES, 16}, 2000);
}

static void bursts_of_every_size(void **state)
{
	static const uint32_t counts[] = {1, 31, 32, 33, 255, 256, 257, 1024, 1025};

	(void)state;
	for (size_t i = 0; i < sizeof(counts) / sizeof(*counts); i++)
		compare((struct shape){100, MODEL_ANY, 4, 0, 2, 10}, counts[i]);
}

static void rules_that_differ_only_in_ports(void **state)
{
	(void)state;
	for (uint32_t max_ranges = 1; max_ranges <= MODEL_MAX_RANGES; max_ranges++) {
		compare((struct shape){3000, MODEL_ANY, 0, 1 + below(3), max_ranges, 8}, 4000);
		compare((struct shape){1000, MODEL_ANY, 8, 1 + below(100), max_ranges, 15}, 4000);
	}
}

static void a_hundred_thousand_ipv4_rules(void **state)
{
	(void)state;
	compare((struct shape){100000, 4, 8, 0, 3, 14}, 5000);
}

static void a_hundred_thousand_ipv6_rules(void **state)
{
	(void)state;
	compare((struct shape){100000, 6, 16, 0, 2, 14}, 5000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(small_files_of_both_families),
		cmocka_unit_test(bursts_of_every_size),
		cmocka_unit_test(rules_that_differ_only_in_ports),
		cmocka_unit_test(a_hundred_thousand_ipv4_rules),
		cmocka_unit_test(a_hundred_thousand_ipv6_rules),
	};
	const char *engine = rig_init();
	int failed;

	seed = rig_seed();
	rig = rig_create(NULL, NULL);
	failed = cmocka_run_group_tests_name(engine, tests, NULL, NULL);
	rig_destroy(rig);
	return failed;
}
