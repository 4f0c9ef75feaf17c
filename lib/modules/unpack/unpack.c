/* SPDX-License-Identifier: BSD-3-Clause */

/* The unpack stage's descriptor. It has no rules: its image is its settings. */
#include <errno.h>
#include <stdlib.h>

#include "unpack_image.h"

/* Stages may read a little past a view's end. */
#define BENCH_SLACK 128u

static const struct wpl_setting settings[] = {
	{"defrag.datagrams", "16384", "unfinished datagrams that a lane keeps", NULL,
         WPL_DEFRAG_WAYS, 1 << 22},
	{"defrag.memory_kb", "4096", "a lane's latest fragments whose bytes are kept", NULL, 128,
         1 << 20},
	{"defrag.max_fragments", "256", "fragments that a datagram may have", NULL, 2, 8192},
	{"defrag.timeout_s", "60", "how long a datagram waits for its fragments", NULL, 1, 3600},
	{"tunnel.depth", "3", "tunnels within each other that are opened (0: none)", NULL, 0,
         WPL_MAX_LEVELS - 1},
	{"tunnel.vxlan_port", "4789", "VXLAN's UDP port", NULL, 1, UINT16_MAX},
	{"tunnel.geneve_port", "6081", "Geneve's UDP port", NULL, 1, UINT16_MAX},
	{"tunnel.gtp_port", "2152", "GTP-U's UDP port", NULL, 1, UINT16_MAX},
};

/* Returns the place of a part of a lane's state. */
static uint64_t reserve(struct wpl_compiled *out, uint64_t bytes)
{
	uint64_t at = out->lane_state_bytes;

	out->lane_state_bytes += (bytes + 127) / 128 * 128;
	return at;
}

static void lay_out(struct wpl_unpack_image *image, struct wpl_compiled *out)
{
	uint64_t count = (uint64_t)image->n_sets * WPL_DEFRAG_WAYS;

	image->log_bytes = image->window + (uint64_t)WPL_ARENA_BYTES;
	reserve(out, sizeof(struct wpl_unpack_state) + count * sizeof(uint32_t));
	image->datagrams_at = reserve(out, count * sizeof(struct wpl_datagram));
	image->maps_at = reserve(out, count * WPL_DEFRAG_MAP_WORDS * sizeof(uint64_t));
	image->log_at = reserve(out, image->log_bytes + (uint64_t)WPL_DEFRAG_MAX_PIECE);
	image->bench_at = reserve(out, 2 * image->log_bytes + BENCH_SLACK);
	out->scratch_bytes = sizeof(struct wpl_unpack_scratch);
}

static int compile(const struct wpl_build *build, struct wpl_compiled *out)
{
	struct wpl_unpack_image *image;

	if (build->n_args)
		return wpl_build_error(build, NULL, 0, "the unpack stage takes no arguments");
	image = calloc(1, sizeof(*image));
	if (!image)
		return -ENOMEM;
	out->image = image;
	out->image_bytes = sizeof(*image);
	image->n_sets =
		(uint32_t)(wpl_build_setting(build, "defrag.datagrams") - 1) / WPL_DEFRAG_WAYS + 1;
	image->window = wpl_build_setting(build, "defrag.memory_kb") * 1024;
	image->max_fragments = (uint32_t)wpl_build_setting(build, "defrag.max_fragments");
	image->timeout_ns = wpl_build_setting(build, "defrag.timeout_s") * 1000000000u;
	image->depth = (uint32_t)wpl_build_setting(build, "tunnel.depth");
	image->vxlan_port = (uint16_t)wpl_build_setting(build, "tunnel.vxlan_port");
	image->geneve_port = (uint16_t)wpl_build_setting(build, "tunnel.geneve_port");
	image->gtp_port = (uint16_t)wpl_build_setting(build, "tunnel.gtp_port");
	lay_out(image, out);
	return 0;
}

#define FAULT(id, name, help)                                                                      \
	[id] = {name, help, true}, [(id) + 1] = {name "_passed", help "; on_fault passed it", false}

static const struct wpl_counter_def counters[WPL_UNPACK_N_COUNTERS] = {
	FAULT(WPL_DEFRAG_OVERLAP, "defrag.overlap",
              "a fragment overlaps another, or disagrees on the datagram's end"),
	FAULT(WPL_DEFRAG_TOO_MANY, "defrag.too_many", "a fragment beyond defrag.max_fragments"),
	FAULT(WPL_DEFRAG_MALFORMED, "defrag.malformed", "a fragment of an impossible size"),
	FAULT(WPL_DEFRAG_NO_ROOM, "defrag.no_room",
              "a fragment completes a datagram whose bytes are gone, and rules may drop"),
	FAULT(WPL_TUNNEL_TOO_DEEP, "tunnel.too_deep", "tunnels are nested beyond tunnel.depth"),
	[WPL_DEFRAG_REUSED] = {"defrag.reused",
                               "a fragment of a datagram that is complete, and rules may drop",
                               true},
	[WPL_DEFRAG_FRAGMENTS] = {"defrag.fragments", "fragments seen", false},
	[WPL_DEFRAG_DUPLICATES] = {"defrag.duplicates", "exact copies of a fragment", false},
	[WPL_DEFRAG_DATAGRAMS] = {"defrag.datagrams", "fragmented datagrams begun", false},
	[WPL_DEFRAG_COMPLETED] = {"defrag.completed", "datagrams whose fragments all came", false},
	[WPL_DEFRAG_TIMED_OUT] = {"defrag.timed_out",
                                  "datagrams with a fragment that came too late", false},
	[WPL_DEFRAG_EVICTED] = {"defrag.evicted", "datagrams given up for lack of room", false},
	[WPL_TUNNEL_OPENED] = {"tunnel.opened", "IP packets found inside tunnels", false},
	[WPL_TUNNEL_MALFORMED] = {"tunnel.malformed", "tunnels whose contents could not be decoded",
                                  false},
};

const struct wpl_module wpl_unpack_module = {
	.name = "unpack",
	.rank = WPL_RANK_UNPACK,
	.flags = WPL_MODULE_DECODES,
	.counters = counters,
	.n_counters = WPL_UNPACK_N_COUNTERS,
	.settings = settings,
	.n_settings = sizeof(settings) / sizeof(*settings),
	.sized_by = "defrag.datagrams or defrag.memory_kb",
	.compile = compile,
};
