/* SPDX-License-Identifier: BSD-3-Clause */

/* The firewall's descriptor, and the compiler from rules to its image. */
#include <errno.h>
#include <stdlib.h>

#include "core/image.h"
#include "firewall_image.h"
#include "firewall_rules.h"
#include "modules/flow/apps.h"
#include "modules/l7/l7_image.h"

/* Everything but the ports. */
static struct wpl_classifier_rule entry_for(const struct wpl_firewall_rule *rule, uint32_t number,
                                            bool v6)
{
	struct wpl_classifier_rule entry = {
		.rank = WPL_FIREWALL_RANK(number, rule->line, rule->allows),
		.range = {{0, UINT16_MAX}, {0, UINT16_MAX}},
	};
	uint32_t per_address = v6 ? 4 : 1;

	if (rule->proto != WPL_FIREWALL_ANY_PROTO) {
		entry.value[0] = (uint64_t)rule->proto << WPL_FIREWALL_PROTO_SHIFT;
		entry.mask[0] = (uint64_t)UINT8_MAX << WPL_FIREWALL_PROTO_SHIFT;
	}
	for (uint32_t i = 0; i < 2 * per_address; i++) {
		const struct wpl_prefix *prefix = &rule->sides[i / per_address].prefix;
		uint32_t shift = i % 2 ? 0 : 32;

		entry.value[1 + i / 2] |= (uint64_t)prefix->words[i % per_address] << shift;
		entry.mask[1 + i / 2] |= (uint64_t)wpl_prefix_mask(prefix, i % per_address)
		                         << shift;
	}
	return entry;
}

static int add_with_ports(struct wpl_classifier *classifier, const struct wpl_firewall_rules *file,
                          const struct wpl_firewall_rule *rule, struct wpl_classifier_rule *entry)
{
	const struct wpl_range *ranges[2];
	struct wpl_range whole[2];
	uint32_t counts[2];
	int error = 0;

	if (!rule->has_ports)
		return wpl_classifier_add(classifier, entry);
	entry->value[0] |= WPL_FIREWALL_HAS_PORTS;
	entry->mask[0] |= WPL_FIREWALL_HAS_PORTS;
	for (uint32_t i = 0; i < 2; i++) {
		ranges[i] = file->ranges + rule->sides[i].first_range;
		counts[i] = rule->sides[i].n_ranges;
		if (error || rule->spread[i] || counts[i] < 2)
			continue;
		error = wpl_classifier_add_list(classifier, ranges[i], counts[i], &entry->list[i]);
		whole[i] = (struct wpl_range){ranges[i][0].low, ranges[i][counts[i] - 1].high};
		ranges[i] = &whole[i];
		counts[i] = 1;
	}
	for (uint32_t pair = 0; pair < counts[0] * counts[1] && !error; pair++) {
		entry->range[0] = ranges[0][pair / counts[1]];
		entry->range[1] = ranges[1][pair % counts[1]];
		error = wpl_classifier_add(classifier, entry);
	}
	return error;
}

/* The rule without what a packet can hide. */
static int add_blind(struct wpl_classifier *classifier, const struct wpl_firewall_rule *rule,
                     bool v6, struct wpl_classifier_rule *entry)
{
	int error = 0;

	if (rule->repeats)
		return 0;
	if (rule->has_ports)
		error = wpl_classifier_add(classifier, entry);
	if (error || !v6 || rule->proto == WPL_FIREWALL_ANY_PROTO)
		return error;
	entry->value[0] = (uint64_t)WPL_FIREWALL_HIDDEN_PROTO << WPL_FIREWALL_PROTO_SHIFT;
	return wpl_classifier_add(classifier, entry);
}

static int add_for_app(struct wpl_classifier *classifier, const struct wpl_firewall_rules *file,
                       const struct wpl_firewall_rule *rule, struct wpl_classifier_rule entry,
                       uint64_t app)
{
	entry.value[0] |= app << WPL_FIREWALL_APP_SHIFT;
	entry.mask[0] |= (uint64_t)UINT16_MAX << WPL_FIREWALL_APP_SHIFT;
	return add_with_ports(classifier, file, rule, &entry);
}

static int add_app(struct wpl_classifier *classifier, const struct wpl_firewall_rules *file,
                   const struct wpl_firewall_rule *rule, const struct wpl_classifier_rule *entry)
{
	int error = add_for_app(classifier, file, rule, *entry, rule->app);

	return error ? error
	             : add_for_app(classifier, file, rule, *entry,
	                           rule->allows ? WPL_FIREWALL_SOME_ALLOWED_APP
	                                        : WPL_FIREWALL_SOME_DROPPED_APP);
}

/* A rule with an app matches both directions. */
static int add_hopes(struct wpl_classifier *classifier, const struct wpl_firewall_rule *rule,
                     uint32_t number, bool v6)
{
	struct wpl_firewall_rule both = *rule;
	int error = 0;

	both.has_ports |= rule->app != 0;
	for (uint32_t way = 0; way < (rule->app ? 2 : 1) && !error; way++) {
		struct wpl_classifier_rule entry;

		both.sides[0] = rule->sides[way];
		both.sides[1] = rule->sides[!way];
		entry = entry_for(&both, number, v6);
		error = add_blind(classifier, &both, v6, &entry);
	}
	return error;
}

static int add_rule(struct wpl_classifier *classifier, const struct wpl_firewall_rules *file,
                    uint32_t number, uint32_t which)
{
	const struct wpl_firewall_rule *rule = &file->rules[number];
	bool v6 = which % 2;
	struct wpl_classifier_rule entry;

	if (rule->inert || rule->established || rule->ip_version == (v6 ? 4 : 6))
		return 0;
	entry = entry_for(rule, number, v6);
	switch (which - v6) {
	case WPL_FIREWALL_V4_DOUBTS:
		return rule->allows || rule->app ? 0 : add_blind(classifier, rule, v6, &entry);
	case WPL_FIREWALL_V4_HOPES:
		return rule->allows && file->early_fragments_pass
		               ? add_hopes(classifier, rule, number, v6)
		               : 0;
	case WPL_FIREWALL_V4_APPS:
		return rule->app ? add_app(classifier, file, rule, &entry) : 0;
	default:
		return rule->app ? 0 : add_with_ports(classifier, file, rule, &entry);
	}
}

/* Build a classifier at the end of the image. */
static int append_classifier(const struct wpl_firewall_rules *file, uint32_t which,
                             struct wpl_compiled *out)
{
	struct wpl_classifier *classifier =
		wpl_classifier_create(which % 2 ? WPL_FIREWALL_V6_WORDS : WPL_FIREWALL_V4_WORDS, 0);
	size_t bytes = 0;
	int error = classifier ? 0 : -ENOMEM;

	for (uint32_t i = 0; i < file->n_rules && !error; i++)
		error = add_rule(classifier, file, i, which);
	if (!error)
		error = wpl_classifier_plan(classifier, (struct wpl_classifier_room){0}, &bytes);
	if (!error) {
		uint8_t *image =
			wpl_image_grow(out->image, out->image_bytes, out->image_bytes + bytes);

		if (image) {
			wpl_classifier_write(classifier, image + out->image_bytes);
			out->image = image;
			out->image_bytes += bytes;
		} else {
			error = -ENOMEM;
		}
	}
	wpl_classifier_destroy(classifier);
	return error;
}

static void find_stateful_rules(const struct wpl_firewall_rules *file,
                                struct wpl_firewall_image *header)
{
	header->stateful_rank = header->established_rank = header->app_rank = WPL_CLASSIFY_MISS;
	for (uint32_t i = file->n_rules; i--;) {
		const struct wpl_firewall_rule *rule = &file->rules[i];
		uint64_t rank = WPL_FIREWALL_RANK(i, rule->line, rule->allows);

		if (rule->established)
			header->stateful_rank = header->established_rank = rank;
		else if (rule->app)
			header->stateful_rank = header->app_rank = rank;
	}
}

static int make_image(const struct wpl_firewall_rules *file, struct wpl_compiled *out)
{
	struct wpl_firewall_image header;

	memset(&header, 0, sizeof(header));
	header.default_rank =
		WPL_FIREWALL_RANK(file->n_rules, file->default_line, file->default_allows);
	header.early_fragments_pass = file->early_fragments_pass;
	find_stateful_rules(file, &header);
	out->image_bytes = sizeof(header);
	for (uint32_t which = 0; which < WPL_FIREWALL_N_CLASSIFIERS; which++) {
		int error;

		header.offsets[which] = out->image_bytes;
		error = append_classifier(file, which, out);
		if (error)
			return error;
	}
	memcpy(out->image, &header, sizeof(header));
	return 0;
}

/* The default line is counted after the rules. */
static int list_lines(const struct wpl_firewall_rules *file, struct wpl_compiled *out)
{
	out->rule_lines = calloc(file->n_rules + 1, sizeof(*out->rule_lines));
	if (!out->rule_lines)
		return -ENOMEM;
	for (uint32_t i = 0; i < file->n_rules; i++)
		out->rule_lines[i] = file->rules[i].line;
	out->rule_lines[file->n_rules] = file->default_line;
	out->n_rules = file->n_rules + (file->default_line != 0);
	return 0;
}

static int build_rules(struct wpl_firewall_rules *file, struct wpl_compiled *out)
{
	int error = wpl_firewall_study_ports(file);

	if (!error)
		error = make_image(file, out);
	return error ? error : list_lines(file, out);
}

/* Pattern files replace the built-in patterns, unless a rule has a name that only those give. */
static bool needs_builtin_names(const struct wpl_build *build,
                                const struct wpl_firewall_rules *file)
{
	const struct wpl_compiled *l7 = wpl_build_stage(build, "l7");
	const struct wpl_l7_image *image = l7 ? l7->image : NULL;
	bool given[WPL_MAX_APPS] = {[WPL_APP_UNKNOWN] = true, [WPL_APP_FAILED] = true};

	for (uint32_t i = 0; image && i < image->n_file_names; i++)
		given[((const struct wpl_l7_name *)((const uint8_t *)image + image->file_names))[i]
		              .app] = true;
	for (uint32_t i = 0; i < file->n_rules; i++)
		if (!given[file->rules[i].app])
			return true;
	return false;
}

/* Once it has a late half, the firewall keeps it, so that any rules can be reloaded. */
static int load_helpers(const struct wpl_build *build, struct wpl_compiled *out)
{
	const struct wpl_firewall_image *image = out->image;
	const struct wpl_compiled *before = wpl_build_stage(build, build->stage);

	if (image->stateful_rank == WPL_CLASSIFY_MISS && !(before && before->late_rank) &&
	    !wpl_build_setting(build, "firewall.stateful"))
		return wpl_build_need(build, "unpack");
	out->late_rank = WPL_RANK_FIREWALL_LATE;
	out->scratch_bytes = sizeof(struct wpl_firewall_scratch);
	if (!wpl_build_need(build, "flow"))
		return 0;
	if (!before)
		return -EINVAL;
	return wpl_build_error(build, build->args[0], 0,
	                       "these rules need flows, which the engine has started without: "
	                       "restart it, with firewall.stateful=always to be ready next time");
}

static int compile(const struct wpl_build *build, struct wpl_compiled *out)
{
	struct wpl_firewall_rules file = {0};
	int error;

	if (build->n_args != 1)
		return wpl_build_error(build, NULL, 0, "the firewall takes one rule file, not %u",
		                       build->n_args);
	file.early_fragments_pass = wpl_build_setting(build, "firewall.early_fragments");
	error = wpl_firewall_parse(build, build->args[0], &file);
	if (!error) {
		out->wants = needs_builtin_names(build, &file) ? WPL_WANT_BUILTIN_NAMES : 0;
		error = build_rules(&file, out);
		if (error)
			error = wpl_build_error(build, build->args[0], 0,
			                        "cannot compile %u rules: %s", file.n_rules,
			                        error == -E2BIG ? "their tables would pass 8 GiB"
			                                        : strerror(-error));
	}
	free(file.rules);
	free(file.ranges);
	return error ? error : load_helpers(build, out);
}

static const struct wpl_setting settings[] = {
	{"firewall.early_fragments", "strict",
         "a fragment before its first passes if any ports would (strict) or if some would (loose)",
         "strict|loose", 0, 0},
	{"firewall.stateful", "auto",
         "track flows when the rules need them, or always, for reloads", "auto|always", 0, 0},
};

static const struct wpl_counter_def counters[WPL_FIREWALL_N_COUNTERS] = {
	[WPL_FIREWALL_DENIED] = {"firewall.denied", "dropped by a rule or by the default", true},
	[WPL_FIREWALL_MALFORMED] = {"firewall.malformed",
                                    "the link or IP headers could not be decoded", true},
	[WPL_FIREWALL_NO_PORTS] =
		{"firewall.no_ports",
                 "a drop rule may apply, but the packet hides its ports or protocol", true},
	[WPL_FIREWALL_NO_FLOW] = {"firewall.no_flow",
                                  "an app rule may apply, but the flow table is full", true},
};

const struct wpl_module wpl_firewall_module = {
	.name = "firewall",
	.rank = WPL_RANK_FIREWALL,
	.flags = WPL_MODULE_STATELESS | WPL_MODULE_DECODES | WPL_MODULE_READS_FILES |
                 WPL_MODULE_COMPILES_APART,
	.counters = counters,
	.n_counters = WPL_FIREWALL_N_COUNTERS,
	.settings = settings,
	.n_settings = sizeof(settings) / sizeof(*settings),
	.compile = compile,
};
