/* SPDX-License-Identifier: BSD-3-Clause */

/* Makes a warpline whose cpu engine hangs for as long as a file called "hang" exists. */
#include <unistd.h>

#include "core/catalog.h"

extern const struct wpl_catalog wpl_builtin_catalog;

static bool serve_slice(const struct wpl_cpu_team *team, const struct wpl_lane_view *lane)
{
	while (!access("hang", F_OK))
		continue;
	return wpl_builtin_catalog.serve_slice(team, lane);
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names. */

__typeof__(wpl_engine_create) __real_wpl_engine_create, __wrap_wpl_engine_create;

int __wrap_wpl_engine_create(const struct wpl_engine_opts *given, struct wpl_engine **engine)
{
	static struct wpl_catalog catalog;
	struct wpl_engine_opts opts = *given;

	catalog = wpl_builtin_catalog;
	catalog.serve_slice = serve_slice;
	opts.catalog = &catalog;
	return __real_wpl_engine_create(&opts, engine);
}

/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
