/* SPDX-License-Identifier: BSD-3-Clause */

/* A list of modules together with the data paths built from it. cpu/catalog.h makes one. */
#ifndef WPL_CORE_CATALOG_H
#define WPL_CORE_CATALOG_H

#include <warpline/module.h>

#include "core/device.h"

struct wpl_lane_view;
struct wpl_slice;

#define WPL_JOIN_(a, b) a##b
#define WPL_JOIN(a, b) WPL_JOIN_(a, b)

/* What one thread of the cpu engine works with. */
struct wpl_cpu_team {
	const struct wpl_frame *frame;
	struct wpl_slice *slice;
	uint32_t index; /* of its arena, and of its copy of the counters */
};

struct wpl_catalog {
	const struct wpl_module *const *modules;
	uint32_t n_modules;
	/* Serve the lane's next slice, or run one of its jobs. False if there was none. */
	bool (*serve_slice)(const struct wpl_cpu_team *team, const struct wpl_lane_view *lane);
	bool (*serve_job)(const struct wpl_cpu_team *team, const struct wpl_lane_view *lane);
	/* NULL if the catalog was built without CUDA. */
	const struct wpl_kernel *kernel;
	uint64_t kit; /* WPL_KIT, as it was when the catalog was built */
};

/* Nearly every change to what the library and a catalog share changes this. Needs dp/layout.h. */
#define WPL_KIT                                                                                    \
	(sizeof(struct wpl_frame) ^ sizeof(struct wpl_lane_view) << 8 ^                            \
	 sizeof(struct wpl_slice) << 16 ^ sizeof(struct wpl_generation) << 28 ^                    \
	 sizeof(struct wpl_module) << 40 ^ sizeof(struct wpl_compiled) << 48 ^                     \
	 (uint64_t)WPL_N_FRAME_COUNTERS << 56)

#endif
