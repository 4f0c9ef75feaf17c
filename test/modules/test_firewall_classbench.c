/* SPDX-License-Identifier: BSD-3-Clause */

/* The firewall on the ClassBench sets: its deciding lines, and the work of a lookup. */
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <warpline/module.h>
#include <zlib.h>

#include "firewall_model.h"
#include "modules/firewall/firewall_dp.h"

#define MAX_RULES 20000u
#define MAX_PACKETS 200000u
#define EXTRA_PACKETS 5000u

extern const struct wpl_module wpl_firewall_module;

static struct model_rule rules[MAX_RULES];
static struct model_packet packets[MAX_PACKETS + EXTRA_PACKETS];

/* Read the next line's first numbers, decimal or 0x, whatever stands between them. */
static bool read_numbers(gzFile file, uint32_t *numbers, uint32_t count)
{
	char line[256], *at = line;

	if (!gzgets(file, line, sizeof(line)))
		return false;
	for (uint32_t i = 0; i < count; i++) {
		at = strpbrk(at, "0123456789");
		assert_non_null(at);
		numbers[i] = strtoul(at, &at, 0);
	}
	return true;
}

/* @a.b.c.d/length a.b.c.d/length low : high low : high protocol/mask */
static struct model read_rules(const char *path)
{
	struct model model = {.rules = rules};
	gzFile file = gzopen(path, "r");

	assert_non_null(file);
	for (uint32_t numbers[16]; read_numbers(file, numbers, 16); model.n_rules++) {
		struct model_rule *rule = &rules[model.n_rules];

		assert_true(model.n_rules < MAX_RULES);
		*rule = (struct model_rule){.proto = numbers[15] ? (int)numbers[14] : MODEL_ANY,
		                            .family = 4,
		                            .allows = model.n_rules % 2 == 0};
		for (uint32_t i = 0; i < 2; i++) {
			const uint32_t *prefix = &numbers[5 * i], *range = &numbers[10 + 2 * i];
			uint32_t address =
				prefix[0] << 24 | prefix[1] << 16 | prefix[2] << 8 | prefix[3];
			struct model_side *side = &rule->sides[i];

			model_set_prefix(side, (__uint128_t)address << 96, prefix[4]);
			side->ports[0][0] = range[0];
			side->ports[0][1] = range[1];
			side->n_ranges =
				range[1] - range[0] < UINT16_MAX &&
				(rule->proto == MODEL_ANY || model_proto_has_ports(rule->proto));
		}
	}
	gzclose(file);
	return model;
}

/* The trace that goes with the set, if it has one. */
static uint32_t read_trace(const char *set)
{
	char path[PATH_MAX];
	uint32_t count = 0;
	gzFile file;

	snprintf(path, sizeof(path), "%.*s_trace.gz", (int)(strlen(set) - strlen(".gz")), set);
	file = gzopen(path, "r");
	if (!file)
		return 0;
	for (uint32_t numbers[5]; read_numbers(file, numbers, 5); count++) {
		assert_true(count < MAX_PACKETS);
		packets[count] = (struct model_packet){
			.addresses = {(__uint128_t)numbers[0] << 96, (__uint128_t)numbers[1] << 96},
			.ports = {numbers[2], numbers[3]},
			.proto = numbers[4],
			.family = 4};
	}
	gzclose(file);
	return count;
}

static void every_set_equals_a_linear_search(void **state)
{
	char pattern[PATH_MAX];
	uint64_t seed = rig_seed();
	struct rig *rig;
	glob_t sets;

	(void)state;
	snprintf(pattern, sizeof(pattern), "%s/*k.gz", rig_data("classbench"));
	assert_int_equal(glob(pattern, 0, NULL, &sets), 0);
	rig = rig_create(NULL, NULL);
	for (size_t set = 0; set < sets.gl_pathc; set++) {
		struct model model = read_rules(sets.gl_pathv[set]);
		uint32_t count = read_trace(sets.gl_pathv[set]);

		for (uint32_t i = 0; i < EXTRA_PACKETS; i++)
			packets[count++] =
				model_packet_near(&rules[rig_random(&seed) % model.n_rules], &seed);
		print_message("%s: %u rules, %u packets\n", strrchr(sets.gl_pathv[set], '/') + 1,
		              model.n_rules, count);
		model_compare(rig, &model, packets, count);
	}
	rig_destroy(rig);
	globfree(&sets);
}

static double reads_per_lookup(const struct wpl_firewall_image *image, uint32_t count)
{
	double reads = 0;

	for (const struct model_packet *packet = packets; packet < packets + count; packet++) {
		struct wpl_headers hdr = {
			.src = {packet->addresses[0] >> 96},
			.dst = {packet->addresses[1] >> 96},
			.sport = packet->ports[0],
			.dport = packet->ports[1],
			.ip_version = 4,
			.proto = packet->proto,
			.flags = model_proto_has_ports(packet->proto) ? WPL_HDR_PORTS : 0};
		struct wpl_classify_search search = wpl_firewall_search(
			image, WPL_FIREWALL_V4, &hdr, false, wpl_firewall_transport(&hdr), 1);

		reads += search.probes + search.entries;
	}
	return reads / count;
}

static void a_lookup_takes_few_reads(void **state)
{
	static const char *const sets[] = {"classbench/acl3_10k.gz", "classbench/fw1_10k.gz",
	                                   "classbench/ipc1_10k.gz"};

	(void)state;
	for (size_t set = 0; set < 3; set++) {
		struct model model = read_rules(rig_data(sets[set]));
		uint32_t count = read_trace(rig_data(sets[set]));
		const char *path = model_file(&model);
		struct wpl_build build = {.engine = rig_engine((struct wpl_engine_opts){0}),
		                          .args = &path,
		                          .n_args = 1,
		                          .lanes = 1};
		struct wpl_compiled compiled = {0};
		struct wpl_firewall_image *image;
		double reads;

		assert_int_equal(wpl_firewall_module.compile(&build, &compiled), 0);
		image = aligned_alloc(128, compiled.image_bytes);
		reads = reads_per_lookup(memcpy(image, compiled.image, compiled.image_bytes),
		                         count);
		print_message("%s: %.1f reads, %zu KiB\n", sets[set], reads,
		              compiled.image_bytes >> 10);
		assert_true(reads < 12);
		assert_true(compiled.image_bytes < 2560 << 10);
		free(image);
		free(compiled.image);
		free(compiled.rule_lines);
		wpl_engine_destroy(build.engine);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_set_equals_a_linear_search),
		cmocka_unit_test(a_lookup_takes_few_reads),
	};

	return cmocka_run_group_tests_name(rig_init(), tests, NULL, NULL);
}
