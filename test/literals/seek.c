/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdlib.h>

#include "seek_dp.h"

#include "cpu/catalog.h"

const struct wpl_literal_set *seek_set;

static int compile(const struct wpl_build *build, struct wpl_compiled *out)
{
	(void)build;
	out->fetch_bytes = WPL_FETCH_ALL;
	out->image_bytes = seek_set->bytes;
	out->image = malloc(seek_set->bytes);
	if (!out->image)
		return -ENOMEM;
	memcpy(out->image, seek_set, seek_set->bytes);
	return 0;
}

const struct wpl_module wpl_seek_module = {.name = "seek", .rank = 310, .compile = compile};
