/* SPDX-License-Identifier: BSD-3-Clause */

#include "modules.h"

#include "cpu/catalog.h"

static int compile(const struct wpl_build *build, struct wpl_compiled *out)
{
	out->fetch_bytes = WPL_FETCH_ALL;
	out->wants = WPL_WANT_STREAMS;
	return wpl_build_need(build, "flow");
}

static const struct wpl_counter_def counters[] = {
	[WPL_READER_BYTES] = {"reader.bytes", "bytes of streams and datagrams", false},
	[WPL_READER_SUM] = {"reader.sum", "the sum of their values", false},
	[WPL_READER_GAPS] = {"reader.gaps", "places where bytes of a stream were missing", false},
};

const struct wpl_module wpl_reader_module = {
	.name = "reader",
	.rank = WPL_RANK_IDS,
	.counters = counters,
	.n_counters = sizeof(counters) / sizeof(counters[0]),
	.compile = compile,
};
