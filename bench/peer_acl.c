/* SPDX-License-Identifier: BSD-3-Clause */

#include <netinet/in.h>
#include <stdlib.h>

#include <rte_acl.h>
#include <rte_errno.h>
#include <rte_vect.h>

#include "peers.h"
#include "util.h"

#define N_FIELDS 5
#define BURST 256u

/* In network byte order. */
struct key {
	uint8_t proto;
	uint32_t src;
	uint32_t dst;
	uint16_t sport;
	uint16_t dport;
};

RTE_ACL_RULE_DEF(acl_rule, N_FIELDS);

struct lookups {
	struct rte_acl_ctx *acl;
	const uint8_t **keys;
	uint32_t *matches; /* rule + 1, or 0 */
	uint32_t count;
};

static int add_rule(struct rte_acl_ctx *acl, const struct rule *rule, uint32_t index, int proto)
{
	struct acl_rule entry = {
		.data = {.category_mask = 1,
	                 .priority = RTE_ACL_MAX_PRIORITY - (int32_t)index,
	                 .userdata = index + 1},
		.field =
			{
				{.value.u8 = proto < 0 ? 0 : proto,
	                         .mask_range.u8 = proto < 0 ? 0 : 0xff},
				{.value.u32 = rule->src, .mask_range.u32 = rule->src_bits},
				{.value.u32 = rule->dst, .mask_range.u32 = rule->dst_bits},
				{.value.u16 = rule->sport[0], .mask_range.u16 = rule->sport[1]},
				{.value.u16 = rule->dport[0], .mask_range.u16 = rule->dport[1]},
			},
	};

	return rte_acl_add_rules(acl, (const struct rte_acl_rule *)&entry, 1);
}

static int build(struct rte_acl_ctx *acl, const struct ruleset *set)
{
	static const int with_ports[] = {IPPROTO_TCP, IPPROTO_UDP, IPPROTO_SCTP};
	static const struct rte_acl_config config = {
		.num_categories = 1,
		.num_fields = N_FIELDS,
		.defs =
			{
				{RTE_ACL_FIELD_TYPE_BITMASK, 1, 0, 0, offsetof(struct key, proto)},
				{RTE_ACL_FIELD_TYPE_MASK, 4, 1, 1, offsetof(struct key, src)},
				{RTE_ACL_FIELD_TYPE_MASK, 4, 2, 2, offsetof(struct key, dst)},
				{RTE_ACL_FIELD_TYPE_RANGE, 2, 3, 3, offsetof(struct key, sport)},
				{RTE_ACL_FIELD_TYPE_RANGE, 2, 4, 3, offsetof(struct key, dport)},
			},
	};
	int error = 0;

	for (uint32_t i = 0; i < set->n_rules && !error; i++) {
		const struct rule *rule = &set->rules[i];

		if (rule->proto >= 0 || !rule_has_ports(rule)) {
			error = add_rule(acl, rule, i, rule->proto);
			continue;
		}
		for (size_t j = 0; j < RTE_DIM(with_ports) && !error; j++)
			error = add_rule(acl, rule, i, with_ports[j]);
	}
	return error ? error : rte_acl_build(acl, &config);
}

static double time_mpps(const struct lookups *lookups, double seconds)
{
	double start = now_s();
	double done = 0;

	do {
		for (uint32_t at = 0; at < lookups->count; at += BURST)
			rte_acl_classify(lookups->acl, lookups->keys + at, lookups->matches + at,
			                 RTE_MIN(BURST, lookups->count - at), 1);
		done += lookups->count;
	} while (now_s() - start < seconds);
	return done / (now_s() - start) / 1e6;
}

static const char *choose_algorithm(const struct lookups *lookups)
{
	static const char *const names[] = {
		[RTE_ACL_CLASSIFY_SCALAR] = "scalar",
		[RTE_ACL_CLASSIFY_SSE] = "sse",
		[RTE_ACL_CLASSIFY_AVX2] = "avx2",
		[RTE_ACL_CLASSIFY_NEON] = "neon",
		[RTE_ACL_CLASSIFY_ALTIVEC] = "altivec",
		[RTE_ACL_CLASSIFY_AVX512X16] = "avx512x16",
		[RTE_ACL_CLASSIFY_AVX512X32] = "avx512x32",
	};
	enum rte_acl_classify_alg best = RTE_ACL_CLASSIFY_SCALAR;
	uint16_t width = rte_vect_get_max_simd_bitwidth();
	double best_mpps = 0;

	rte_vect_set_max_simd_bitwidth(RTE_VECT_SIMD_512);
	for (enum rte_acl_classify_alg alg = best; alg < RTE_DIM(names); alg++) {
		double mpps =
			rte_acl_set_ctx_classify(lookups->acl, alg) ? 0 : time_mpps(lookups, 0.04);

		if (mpps > best_mpps) {
			best = alg;
			best_mpps = mpps;
		}
	}
	rte_acl_set_ctx_classify(lookups->acl, best);
	rte_vect_set_max_simd_bitwidth(width);
	return names[best];
}

static void measure(struct rte_acl_ctx *acl, const struct ruleset *set, uint32_t runs,
                    struct result *result)
{
	struct key *keys = allocate(set->n_trace, sizeof(*keys));
	struct lookups lookups = {
		.acl = acl,
		.keys = allocate(set->n_trace, sizeof(*lookups.keys)),
		.matches = allocate(set->n_trace, sizeof(*lookups.matches)),
		.count = set->n_trace,
	};

	for (uint32_t i = 0; i < set->n_trace; i++) {
		const struct tuple *tuple = &set->trace[i];

		keys[i] = (struct key){tuple->proto, htonl(tuple->src), htonl(tuple->dst),
		                       htons(tuple->sport), htons(tuple->dport)};
		lookups.keys[i] = (const uint8_t *)&keys[i];
	}
	result->note = choose_algorithm(&lookups);
	for (; result->runs < runs; result->runs++)
		result->mpps[result->runs] = time_mpps(&lookups, result->seconds);
	result->verdicts_checked = true;
	result->packets = set->n_trace;
	for (uint32_t i = 0; i < set->n_trace; i++) {
		if (lookups.matches[i] != (set->matches[i] + 1) % (set->n_rules + 1))
			result_fail(result, "header %u: rte_acl and a linear search differ", i + 1);
	}
	free(lookups.matches);
	free(lookups.keys);
	free(keys);
}

void peer_acl(const struct ruleset *set, uint32_t runs, struct result *result)
{
	struct rte_acl_param param = {
		.name = "peer",
		.socket_id = SOCKET_ID_ANY,
		.rule_size = RTE_ACL_RULE_SZ(N_FIELDS),
		.max_rule_num = 3 * set->n_rules,
	};
	struct rte_acl_ctx *acl = rte_acl_create(&param);
	int error = acl ? build(acl, set) : -ENOMEM;

	result->cores = 1;
	if (error)
		result_fail(result, "rte_acl cannot build these rules: %s", rte_strerror(-error));
	else
		measure(acl, set, runs, result);
	rte_acl_free(acl);
}
