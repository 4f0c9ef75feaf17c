/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdlib.h>

#include "rewrite_dp.h"

#include "cpu/catalog.h"

static int compile(const struct wpl_build *build, struct wpl_compiled *out)
{
	out->fetch_bytes = WPL_FETCH_ALL;
	out->image_bytes = 16;
	out->image = calloc(1, out->image_bytes);
	return out->image ? 0 : wpl_build_error(build, NULL, 0, "out of memory");
}

const struct wpl_module wpl_rewrite_module = {
	.name = "rewrite",
	.rank = WPL_RANK_IPSEC_OUT,
	.flags = WPL_MODULE_REWRITES,
	.compile = compile,
};
