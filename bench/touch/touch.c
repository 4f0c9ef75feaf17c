/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdlib.h>

#include <warpline/module.h>

#include "touch_image.h"

static int compile(const struct wpl_build *build, struct wpl_compiled *out)
{
	out->fetch_bytes = WPL_FETCH_ALL;
	out->image_bytes = 16;
	out->image = calloc(1, out->image_bytes);
	return out->image ? 0 : wpl_build_error(build, NULL, 0, "out of memory");
}

static const struct wpl_counter_def counters[] = {
	[WPL_TOUCH_BAD_SUM] = {"touch.bad_sum", "the bytes do not add up to the packet's sum",
                               true},
};

const struct wpl_module wpl_touch_module = {
	.name = "touch",
	.rank = WPL_RANK_FIREWALL + 1,
	.counters = counters,
	.n_counters = sizeof(counters) / sizeof(counters[0]),
	.compile = compile,
};
