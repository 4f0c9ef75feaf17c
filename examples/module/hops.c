/* SPDX-License-Identifier: BSD-3-Clause */

/* The host half: the descriptor, and a compiler for rules of the form PORT:HOPS. */
#include <errno.h>
#include <stdlib.h>

#include <warpline/module.h>

#include "hops_image.h"

static bool parse_rule(const char *text, unsigned long *port, unsigned long *hops)
{
	char *end;

	*port = strtoul(text, &end, 10);
	if (end == text || *end != ':')
		return false;
	text = end + 1;
	*hops = strtoul(text, &end, 10);
	return end != text && !*end && *port <= UINT16_MAX && *hops <= UINT8_MAX;
}

static int compile(const struct wpl_build *build, struct wpl_compiled *out)
{
	struct hops_image *image = out->image = calloc(1, sizeof(*image));

	out->image_bytes = sizeof(*image);
	out->rule_lines = calloc(HOPS_MAX_RULES, sizeof(*out->rule_lines));
	if (!image || !out->rule_lines)
		return -ENOMEM;
	if (build->n_args > HOPS_MAX_RULES)
		return wpl_build_error(build, NULL, 0, "more than %d rules", HOPS_MAX_RULES);
	image->events = wpl_build_setting(build, "hops.events");
	for (uint32_t i = 0; i < build->n_args; i++) {
		unsigned long port, hops;

		if (!parse_rule(build->args[i], &port, &hops))
			return wpl_build_error(build, NULL, 0, "'%s' is no rule: write PORT:HOPS",
			                       build->args[i]);
		image->rule_of_port[port] = (uint8_t)(i + 1);
		image->least_ttl[i] = (uint8_t)(UINT8_MAX - hops);
		out->rule_lines[out->n_rules++] = i + 1;
	}
	return 0;
}

static void format_event(const struct wpl_compiled *stage, const struct wpl_event *event, FILE *out)
{
	const struct hops_event *body = event->body;

	(void)stage;
	fprintf(out, "{\"event_type\":\"hops\",\"dest_port\":%u,\"ttl\":%u}", body->port,
	        body->ttl);
}

static const struct wpl_counter_def counters[] = {
	[HOPS_TOO_FAR] = {"hops.too_far", "the packet came over too many hops", true},
	[HOPS_CHECKED] = {"hops.checked", "packets for a guarded port", false},
};

static const struct wpl_setting settings[] = {
	{"hops.events", "true", "raise an event for each drop", "false|true", 0, 0},
};

const struct wpl_module wpl_hops_module = {
	.name = "hops",
	.rank = WPL_RANK_FILTER + 10,
	.flags = WPL_MODULE_DECODES | WPL_MODULE_STATELESS,
	.counters = counters,
	.n_counters = sizeof(counters) / sizeof(counters[0]),
	.settings = settings,
	.n_settings = sizeof(settings) / sizeof(settings[0]),
	.compile = compile,
	.format_event = format_event,
};
