/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The template of a catalog, with the cpu engine's loop. Include it in one C file, after a header
 * that includes the modules' data paths and says:
 *
 *     #define WPL_CATALOG my_catalog
 *     #define WPL_MODULES(X) X(filter) X(mine)
 *     #define WPL_JOB_MODULES(X) X(mine)        (if any module defers)
 *
 * That defines `const struct wpl_catalog my_catalog`. A CUDA file with the same header and
 * catalog.cuh adds the kernel.
 */
#ifndef WPL_CPU_CATALOG_H
#define WPL_CPU_CATALOG_H

#include "core/catalog.h"
#include "dp/slice.h"

/* Copy a packet that cannot be worked on in place, and return the arena's next free byte. */
static uint8_t *wpl_cpu_gather(struct wpl_pkt *pkt, uint8_t *arena)
{
	struct wpl_segment whole = {pkt->source, pkt->len};
	const struct wpl_segment *segment =
		pkt->flags & WPL_PKT_CHAINED ? (const struct wpl_segment *)pkt->source : &whole;

	pkt->data = arena + WPL_HEADROOM;
	for (size_t at = 0; at < pkt->len; at += segment++->len)
		memcpy(pkt->data + at, (const void *)segment->addr, segment->len);
	return arena + pkt->len + WPL_ARENA_OVERHEAD;
}

static void wpl_cpu_open_packets(const struct wpl_ctx *ctx, uint8_t *arena)
{
	struct wpl_slice *slice = ctx->slice;
	const struct wpl_desc *descs = ctx->lane->descs[slice->item] + slice->first;
	const struct wpl_origin *origins = ctx->lane->origins;

	WPL_EACH(i, slice->count) {
		struct wpl_pkt *pkt = &slice->pkts[i];

		__builtin_prefetch((const void *)descs[i].addr);
		wpl_pkt_open(ctx, i, &descs[i], origins ? &origins[wpl_side_index(ctx, i)] : NULL);
		pkt->data = (uint8_t *)pkt->source;
		pkt->have = pkt->len;
		if (WPL_UNLIKELY(pkt->flags & (WPL_PKT_CHAINED | WPL_PKT_NO_ROOM)))
			arena = wpl_cpu_gather(pkt, arena);
	}
}

static bool wpl_cpu_serve_slice(const struct wpl_cpu_team *team, const struct wpl_lane_view *lane)
{
	const struct wpl_frame *frame = team->frame;
	struct wpl_ctx ctx = {frame, lane, NULL, team->slice, NULL, 0, team->index, 0};
	uint32_t number = wpl_load(&lane->state->claimed.value);
	const struct wpl_burst *burst = &lane->bursts[wpl_item_of(frame, number)];
	/* Acquire: pairs with the release in wpl_lane_submit(). */
	uint64_t gate = wpl_load_host64(&burst->gate.both);

	if (!wpl_gate_announces(frame, gate, number) ||
	    !wpl_compare_swap(&lane->state->claimed.value, number, number + 1))
		return false;

	wpl_slice_open(frame, lane, team->slice, number, gate);
	team->slice->generation = (struct wpl_generation *)burst->generation;
	team->slice->time_ns = burst->time_ns;
	team->slice->first_frame = burst->first_frame;
	team->slice->bin_bytes = burst->bin_bytes;
	wpl_cpu_open_packets(&ctx, frame->arenas + (size_t)team->index * WPL_ARENA_BYTES);
	wpl_slice_serve(&ctx);
	return true;
}

static bool wpl_cpu_serve_job(const struct wpl_cpu_team *team, const struct wpl_lane_view *lane)
{
	return wpl_jobs_work(team->frame, lane, team->index);
}

#define WPL_DECLARE(name) extern const struct wpl_module wpl_##name##_module;
WPL_MODULES(WPL_DECLARE)
#undef WPL_DECLARE

#define WPL_ADDRESS(name) &wpl_##name##_module,
static const struct wpl_module *const wpl_catalog_modules[] = {WPL_MODULES(WPL_ADDRESS)};
#undef WPL_ADDRESS

#ifdef WPL_HAVE_CUDA
extern const struct wpl_kernel WPL_JOIN(WPL_CATALOG, _kernel);
#endif

const struct wpl_catalog WPL_CATALOG = {
	.modules = wpl_catalog_modules,
	.n_modules = WPL_N_MODULES,
	.serve_slice = wpl_cpu_serve_slice,
	.serve_job = wpl_cpu_serve_job,
	.kit = WPL_KIT,
#ifdef WPL_HAVE_CUDA
	.kernel = &WPL_JOIN(WPL_CATALOG, _kernel),
#endif
};

#endif
