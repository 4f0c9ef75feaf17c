/* SPDX-License-Identifier: BSD-3-Clause */

/* The descriptor of the stage that names protocols. Its arguments are pattern files and folders. */
#include <errno.h>
#include <stdlib.h>

#include "l7_patterns.h"

#define BUILTIN_TRUE 1

static uint32_t power_of_two_from(uint32_t least)
{
	uint32_t size = 1;

	while (size < least)
		size *= 2;
	return size;
}

static int make_stage(const struct wpl_build *build, const struct wpl_l7_patterns *patterns,
                      struct wpl_compiled *out)
{
	struct wpl_l7_image head = {
		.use_builtin =
			!build->n_args || wpl_build_setting(build, "l7.builtin") == BUILTIN_TRUE,
		.max_bytes = wpl_build_setting(build, "l7.max_bytes"),
		.max_turns = wpl_build_setting(build, "l7.max_turns"),
		.n_blocks = power_of_two_from(wpl_build_setting(build, "l7.max_flows")),
	};

	if (wpl_l7_make_image(&head, patterns, out))
		return -ENOMEM;
	out->fetch_bytes = WPL_FETCH_ALL;
	out->wants = WPL_WANT_VIEWS | WPL_WANT_STREAMS;
	if (!build->n_args)
		return 0;
	out->shared_state_bytes = sizeof(struct wpl_pool) +
	                          head.n_blocks * (sizeof(struct wpl_l7_block) + sizeof(uint32_t));
	wpl_build_log(build, WPL_LOG_INFO,
	              "l7: %u patterns loaded, %u refused; %u automata, %zu KiB",
	              patterns->n_patterns, patterns->n_refused, patterns->n_groups,
	              out->image_bytes / 1024);
	return 0;
}

static int compile(const struct wpl_build *build, struct wpl_compiled *out)
{
	struct wpl_l7_patterns *patterns = calloc(1, sizeof(*patterns));
	int error;

	if (!patterns)
		return -ENOMEM;
	error = wpl_l7_load_patterns(build, patterns);
	if (!error)
		error = make_stage(build, patterns, out);
	wpl_l7_free_patterns(patterns);
	free(patterns);
	return error ? error : wpl_build_need(build, "flow");
}

static const struct wpl_counter_def counters[WPL_L7_N_COUNTERS] = {
	[WPL_L7_NAMED] = {"l7.named", "flows whose protocol was found", false},
	[WPL_L7_FAILED] = {"l7.failed", "flows with payload that no pattern matched", false},
	[WPL_L7_UPGRADED] = {"l7.upgraded", "flows that turned to TLS", false},
	[WPL_L7_NO_ROOM] = {"l7.no_room", "flows that pattern files did not read: see l7.max_flows",
                            false},
};

static const struct wpl_setting settings[] = {
	{"l7.builtin", "auto", "use the built-in patterns (auto: unless there are pattern files)",
         "auto|true", 0, 0},
	{"l7.max_bytes", "2048", "bytes of a flow that pattern files read", NULL, 1, 65536},
	{"l7.max_turns", "10", "datagrams, or changes of speaker, that they read", NULL, 1, 255},
	{"l7.max_flows", "262144", "flows that they read at one time, rounded up to a power of two",
         NULL, 1, 1 << 25},
};

const struct wpl_module wpl_l7_module = {
	.name = "l7",
	.rank = WPL_RANK_L7,
	.flags = WPL_MODULE_DECODES | WPL_MODULE_TICKS | WPL_MODULE_READS_FILES |
                 WPL_MODULE_COMPILES_APART,
	.counters = counters,
	.n_counters = WPL_L7_N_COUNTERS,
	.settings = settings,
	.n_settings = sizeof(settings) / sizeof(settings[0]),
	.sized_by = "l7.max_flows",
	.compile = compile,
};
